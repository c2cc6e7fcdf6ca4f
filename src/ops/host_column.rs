//! A column in host memory, and its import.

use std::hash::{DefaultHasher, Hasher};
use std::sync::{Arc, Weak};

use arrow::array::{ArrayData, ArrayRef, AsArray};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Decimal128Type};
use parking_lot::Mutex;

use crate::column::Array;
use crate::error::{Error, Result};
use crate::gpu::packed_share;

/// The places that a fingerprint reads in a whole column, and the bytes at each. Each is a cache miss.
const SAMPLES: usize = 256;
const SAMPLE_BYTES: usize = 16;

/// Every column that has been imported, so that a query that needs the room can take it.
static IMPORTED: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// A column that is imported when a plan first reads it. It stays on the device until its last clone
/// is dropped, or a plan needs the room.
///
/// ```
/// use std::sync::Arc;
/// use arrowmetal::{HostColumn, Plan, Source, SourceColumn, arrow::array::Int32Array};
///
/// let ids = HostColumn::new(vec![Arc::new(Int32Array::from(vec![5, 4]))])?;
/// let source = Source::from_columns("t", vec![("id".into(), SourceColumn::Shared(ids.clone()))])?;
/// assert!(!ids.is_resident());
/// Plan::scan("t").sort(["id"]).run(&[&source], true)?;
/// assert!(ids.is_resident());
/// # Ok::<(), arrowmetal::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct HostColumn(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    chunks: Vec<ArrayRef>,
    imported: Mutex<Option<Array>>,
}

impl HostColumn {
    /// Of one or more chunks of one type.
    pub fn new(chunks: Vec<ArrayRef>) -> Result<Self> {
        if chunks.is_empty() || chunks.iter().any(|own| own.data_type() != chunks[0].data_type()) {
            return Err(Error::InvalidInput(
                "a column needs one or more chunks of one type".into(),
            ));
        }
        Ok(Self(Arc::new(Shared { chunks, imported: Mutex::default() })))
    }

    /// Whether a plan would read it without an import.
    pub fn is_resident(&self) -> bool {
        self.imported().is_some()
    }

    /// The size of the buffers that it keeps alive.
    pub fn bytes(&self) -> usize {
        self.parts().iter().flat_map(buffers).map(Buffer::len).sum()
    }

    /// Equal for two live columns only if they are the same rows of the same memory, as one type.
    /// It is for the Polars engine's cache, and no part of the stable API.
    #[doc(hidden)]
    pub fn identity(&self) -> Vec<u8> {
        let mut identity = self.chunks()[0].data_type().to_string().into_bytes();
        for part in self.parts() {
            let rows = [part.len(), part.offset(), part.nulls().map_or(0, |own| own.offset() + 1)];
            let places = buffers(&part).flat_map(|own| [own.as_ptr().addr(), own.len()]);
            identity.extend(rows.into_iter().chain(places).flat_map(usize::to_le_bytes));
        }
        identity
    }

    /// A hash of a sample of its memory, to notice that an owner has rewritten it.
    /// It is for the Polars engine's cache, and no part of the stable API.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> u64 {
        let (parts, mut hasher) = (self.parts(), DefaultHasher::new());
        let samples = SAMPLES.div_ceil(parts.iter().flat_map(buffers).count().max(1));
        // With no hashing between the loads, their cache misses overlap.
        let mut sample = Vec::with_capacity(SAMPLES * SAMPLE_BYTES);
        for buffer in parts.iter().flat_map(buffers) {
            for block in buffer.chunks(buffer.len().div_ceil(samples).max(SAMPLE_BYTES)) {
                // A copy of fixed length needs no call.
                match block.first_chunk::<SAMPLE_BYTES>() {
                    Some(whole) => sample.extend_from_slice(whole),
                    None => sample.extend_from_slice(block),
                }
            }
        }
        hasher.write(&sample);
        hasher.finish()
    }

    /// The bytes of its values or views, and about what share of them would cross a card's bus.
    /// It is for the Polars engine's cost model, and no part of the stable API.
    #[doc(hidden)]
    pub fn packing(&self) -> (usize, f64) {
        let width = match self.chunks()[0].data_type() {
            DataType::Utf8View | DataType::BinaryView => Some(size_of::<u128>()),
            other => other.primitive_width().filter(|&width| width <= size_of::<u128>()),
        };
        let Some(width) = width else { return (0, 1.0) };
        let longest = self.chunks().iter().max_by_key(|chunk| chunk.len());
        let longest = longest.expect("a column has a chunk").to_data();
        (width * self.rows(), packed_share(&longest.buffers()[0], width))
    }

    /// A new column over the same memory, with `Decimal128` values as whole numbers of their last place.
    /// It is for the Polars engine, and no part of the stable API.
    #[doc(hidden)]
    pub fn unscaled(&self) -> Result<Self> {
        let unscaled = |chunk: &ArrayRef| match chunk.as_primitive_opt::<Decimal128Type>() {
            Some(own) => Arc::new(own.clone().with_data_type(DataType::Decimal128(38, 0))),
            None => chunk.clone(),
        };
        Self::new(self.chunks().iter().map(unscaled).collect())
    }

    /// The chunks and all their children.
    fn parts(&self) -> Vec<ArrayData> {
        let mut parts: Vec<_> = self.chunks().iter().map(|chunk| chunk.to_data()).collect();
        for at in 0.. {
            let Some(part) = parts.get(at) else { break };
            parts.extend(part.child_data().to_vec());
        }
        parts
    }

    pub(crate) fn chunks(&self) -> &[ArrayRef] {
        &self.0.chunks
    }

    pub(crate) fn rows(&self) -> usize {
        self.chunks().iter().map(|chunk| chunk.len()).sum()
    }

    /// The whole column on the device. It is imported now, unless it is resident.
    pub fn array(&self) -> Result<Array> {
        if let Some(array) = self.imported() {
            return Ok(array);
        }
        let array = import(self.chunks())?;
        if self.0.imported.lock().replace(array.clone()).is_none() {
            let mut all = IMPORTED.lock();
            all.retain(|other| other.strong_count() > 0);
            all.push(Arc::downgrade(&self.0));
        }
        Ok(array)
    }

    /// An import that was queued with work that then failed does not count, nor one on a lost device.
    fn imported(&self) -> Option<Array> {
        self.0.imported.lock().clone().filter(Array::is_sound)
    }
}

pub(crate) fn import(chunks: &[ArrayRef]) -> Result<Array> {
    Array::from_arrow_chunks(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

fn buffers(data: &ArrayData) -> impl Iterator<Item = &Buffer> {
    data.buffers().iter().chain(data.nulls().map(|own| own.buffer()))
}

/// Lets go of every imported column.
pub(crate) fn release_imports() {
    let all = std::mem::take(&mut *IMPORTED.lock());
    all.iter().filter_map(Weak::upgrade).for_each(|column| drop(column.imported.lock().take()));
}
