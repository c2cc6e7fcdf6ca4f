//! A column in host memory, and its import.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock, Weak};

use arrow::array::{Array as ArrowArray, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Decimal128Type};
use parking_lot::Mutex;

use super::import_cache;
use crate::column::{Array, device_bytes};
use crate::error::{Error, Result};
use crate::gpu::packed_ratio;

/// How many places of a column an estimate samples, and the bytes that a fingerprint reads at each.
const SAMPLES: usize = 64;
const SAMPLE_BYTES: usize = 16;
/// However well values pack, the cores must read them: 50 GB/s beside an H100, to the bus's 30.
const MIN_PACKED_TIME: f64 = 0.6;

/// Every column that has been imported, so that a query that is short of device memory can evict
/// it.
static IMPORTED: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// A column that is imported when a plan first reads it. It stays on the device until its last clone
/// is dropped, or a plan needs the room. Like all Arrow data, its memory must not be edited meanwhile.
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

#[derive(Debug, Default)]
struct Shared {
    chunks: Vec<ArrayRef>,
    imported: Mutex<Option<Array>>,
    fingerprint: OnceLock<u64>,
}

impl HostColumn {
    /// Of one or more chunks of one type.
    pub fn new(chunks: Vec<ArrayRef>) -> Result<Self> {
        if chunks.is_empty()
            || chunks.iter().any(|chunk| chunk.data_type() != chunks[0].data_type())
        {
            return Err(Error::InvalidInput(
                "a column needs one or more chunks of one type".into(),
            ));
        }
        Ok(Self(Arc::new(Shared { chunks, ..Shared::default() })))
    }

    /// Whether a plan would read it without an import.
    pub fn is_resident(&self) -> bool {
        self.imported().is_some() || import_cache::residency(&self.filled_chunks()) == Some(true)
    }

    /// Whether all its memory is [pinned](crate::pin).
    pub fn is_pinned(&self) -> bool {
        import_cache::residency(&self.filled_chunks()).is_some()
    }

    /// About what it takes on the device, to judge by its first rows.
    pub fn bytes(&self) -> usize {
        let first = self.filled_chunks()[0];
        let sample = first.slice(0, first.len().min(SAMPLES));
        let of_first = (device_bytes(&sample) * first.len() / sample.len().max(1))
            .min(first.get_buffer_memory_size());
        (of_first as f64 * self.rows() as f64 / first.len().max(1) as f64) as usize
    }

    /// A column over the same memory that has yet to be imported, and so sees any edits of it.
    #[must_use]
    pub fn renewed(&self) -> Self {
        Self(Arc::new(Shared { chunks: self.0.chunks.clone(), ..Shared::default() }))
    }

    /// Whether the two are the same rows of the same memory, as one type.
    /// It is for the Polars engine, and no part of the stable API.
    #[doc(hidden)]
    pub fn is_same(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&ArrayRef, &ArrayRef)| a.to_data().ptr_eq(&b.to_data());
        self.chunks().len() == other.chunks().len()
            && self.chunks().iter().zip(other.chunks()).all(is_same)
    }

    /// A hash of a sample of its first chunk. Different columns may collide, so no answer may depend
    /// on it. It is for the Polars engine, and no part of the stable API.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> u64 {
        *self.0.fingerprint.get_or_init(|| self.hash_sample())
    }

    fn hash_sample(&self) -> u64 {
        let (mut parts, mut hasher) =
            (vec![self.filled_chunks()[0].to_data()], DefaultHasher::new());
        // With no hashing between the loads, their cache misses overlap.
        let mut sample = Vec::with_capacity(SAMPLES * SAMPLE_BYTES);
        while let Some(part) = parts.pop() {
            (part.data_type(), part.len(), part.offset(), part.null_count()).hash(&mut hasher);
            for values in part.buffers().iter().take(1) {
                let blocks = values.chunks(values.len().div_ceil(SAMPLES).max(SAMPLE_BYTES));
                sample.extend(blocks.filter_map(<[u8]>::first_chunk::<SAMPLE_BYTES>).flatten());
            }
            parts.extend_from_slice(part.child_data());
        }
        hasher.write(&sample);
        hasher.finish()
    }

    /// What its upload costs, as the number of unpacked bytes that would take as long.
    pub(crate) fn upload_bytes(&self) -> f64 {
        let width = match self.chunks()[0].data_type() {
            DataType::Utf8View | DataType::BinaryView => Some(size_of::<u128>()),
            other => other.primitive_width().filter(|&width| width <= size_of::<u128>()),
        };
        let saved = width.map_or(0.0, |width| {
            let longest = self.chunks().iter().max_by_key(|chunk| chunk.len());
            let longest = longest.expect("a column has a chunk").to_data();
            let ratio = packed_ratio(&longest.buffers()[0], width).max(MIN_PACKED_TIME);
            (width * self.rows()) as f64 * (1.0 - ratio)
        });
        self.bytes() as f64 - saved
    }

    /// A new column over the same memory, with `Decimal128` values as whole numbers of their last place.
    /// It is for the Polars engine, and no part of the stable API.
    #[doc(hidden)]
    pub fn unscaled(&self) -> Result<Self> {
        let unscaled = |chunk: &ArrayRef| match chunk.as_primitive_opt::<Decimal128Type>() {
            Some(decimals) => {
                Arc::new(decimals.clone().with_data_type(DataType::Decimal128(38, 0)))
            }
            None => chunk.clone(),
        };
        Self::new(self.chunks().iter().map(unscaled).collect())
    }

    /// The chunks that an import reads: those with rows, or the first if none has any.
    fn filled_chunks(&self) -> Vec<&dyn ArrowArray> {
        let chunks = self.chunks().iter().map(AsRef::as_ref);
        let filled: Vec<_> = chunks.clone().filter(|chunk| !chunk.is_empty()).collect();
        if filled.is_empty() { chunks.take(1).collect() } else { filled }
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
        let array = Array::from_arrow_chunks(&self.filled_chunks())?;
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
    Array::import_uncached(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

/// Lets go of every imported column. The cache's copies go when their memory is needed.
pub(crate) fn release_imports() {
    let all = std::mem::take(&mut *IMPORTED.lock());
    all.iter().filter_map(Weak::upgrade).for_each(|column| drop(column.imported.lock().take()));
}
