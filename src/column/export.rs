//! From the device to arrow-rs.

use std::iter::once;
use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, NullArray, make_array, new_empty_array};
use arrow::buffer::{BooleanBuffer, Buffer as HostBuffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use itertools::iproduct;

use super::{Array, Column, Form, Heap, Pass, Vector, is_nested, prefix_sums, spans};
use crate::error::{Error, Result};
use crate::gpu::{self, ClosedSet, Dispatch, Frequency, batch};

/// The bytes of one workgroup in wgsl/column/views_to_bytes.wgsl.
const BYTES_TILE: usize = 256 * 128;

impl Array {
    /// [`to_arrow`](Self::to_arrow) for a column that is not nested.
    pub(crate) fn export(&self) -> Result<ArrayRef> {
        batch(|| match self.data_type() {
            _ if self.exports_as_stored() => {
                Ok(Self::export_stored(std::slice::from_ref(self))?.remove(0))
            }
            DataType::Null => {
                gpu::wait().map(|()| Arc::new(NullArray::new(self.len())) as ArrayRef)
            }
            data_type if self.is_empty() => gpu::wait().map(|()| new_empty_array(data_type)),
            data_type @ DataType::FixedSizeBinary(_) => {
                Ok(cast(&self.clone().labelled(&DataType::LargeBinary).export()?, data_type)?)
            }
            data_type => {
                let is_large = matches!(data_type, DataType::LargeUtf8 | DataType::LargeBinary);
                let column = self.column()?;
                let buffers = offsets_and_bytes(&column, if is_large { 64 } else { 32 })?;
                self.assembled(buffers, column.validity.as_ref().map(Vector::download).transpose()?)
            }
        })
    }

    /// Whether its Arrow layout is the same as its layout on the device.
    pub(crate) fn exports_as_stored(&self) -> bool {
        use DataType::*;
        match self.data_type() {
            Dictionary(..) => true,
            Null | FixedSizeBinary(_) | Utf8 | Binary | LargeUtf8 | LargeBinary => false,
            data_type => !is_nested(data_type) && !self.is_empty(),
        }
    }

    /// Exports arrays for which `exports_as_stored` holds. All the small ones share one wait for
    /// the device.
    pub(crate) fn export_stored(arrays: &[Array]) -> Result<Vec<ArrayRef>> {
        let columns = arrays.iter().map(Array::column).collect::<Result<Vec<_>>>()?;
        let vectors =
            columns.iter().flat_map(|column| once(&column.values).chain(&column.validity));
        let vectors = vectors.map(Vector::on_words).collect::<Result<Vec<_>>>()?;
        let heaps = columns.iter().flat_map(|column| &column.heap).map(|heap| heap.made_ranges());
        let ranges = Vec::from_iter(vectors.iter().map(Vector::buffer_ranges).chain(heaps));
        let mut downloaded = gpu::download_all(&ranges)?;
        let mut strings = downloaded.split_off(vectors.len()).into_iter();
        let mut downloaded = downloaded.into_iter();
        let export = |(array, column): (&Array, &Column)| {
            let mut buffers = Vec::from_iter(downloaded.next());
            for (heap, made) in column.heap.iter().zip(&mut strings) {
                buffers.extend(heap.data_buffers(made));
            }
            array.assembled(buffers, column.validity.as_ref().and_then(|_| downloaded.next()))
        };
        arrays.iter().zip(&columns).map(export).collect()
    }

    fn assembled(
        &self,
        buffers: Vec<HostBuffer>,
        validity: Option<HostBuffer>,
    ) -> Result<ArrayRef> {
        let dictionary = self.dictionary().map(Array::export).transpose()?;
        let data = ArrayData::builder(self.data_type().clone())
            .len(self.len())
            .buffers(buffers)
            .nulls(validity.map(|bits| NullBuffer::new(BooleanBuffer::new(bits, 0, self.len()))))
            .child_data(dictionary.iter().map(|values| values.to_data()).collect())
            .align_buffers(true);
        // SAFETY: the buffers have this type's layout and length. Every string, view and code
        // was moved whole out of a valid array or is zero, and a zero code is null or in range.
        Ok(make_array(unsafe { data.skip_validation(true) }.build()?))
    }
}

fn offsets_and_bytes(strings: &Column, offset_bits: usize) -> Result<Vec<HostBuffer>> {
    let (ends, total) = prefix_sums(strings, offset_bits)?;
    if offset_bits == 32 && total > i32::MAX as u64 {
        return Err(Error::Unsupported(format!(
            "{total} bytes of strings do not fit 32-bit offsets; import the column as a large or view type"
        )));
    }
    let offsets = Vector::concat(&[&Vector::zeros(offset_bits, 1)?, &ends.values])?.download()?;
    let width = offset_bits / 8;
    let offset = |row: usize| {
        offsets[row * width..][..width].iter().rfold(0, |high, &byte| high << 8 | byte as usize)
    };

    let words = Vector::new(64, (total as usize).div_ceil(8))?;
    let segment_bytes = 8 * words.segment_rows();
    let pass = bytes_kernel(strings.declared_pages()?, offset_bits)
        .input("strings", strings)
        .input("ends", &ends);
    for (launch, rows) in pass.launches(0..strings.len())? {
        for bytes in spans(offset(rows.start)..offset(rows.end), segment_bytes) {
            let origin = bytes.start / segment_bytes * segment_bytes;
            launch
                .clone()
                .bind("out", &words.window(&(origin / 8..bytes.end.div_ceil(8))).buffer)
                .param("origin", origin)
                .param("begin", bytes.start - origin)
                .param("end", bytes.end - origin)
                .run((bytes.start % 4 + bytes.len()).div_ceil(BYTES_TILE))?;
        }
    }
    let bytes = words.download()?.slice_with_length(0, total as usize);
    Ok(vec![offsets, bytes])
}

fn bytes_kernel(pages: usize, offset_bits: usize) -> Pass {
    Pass::new(Dispatch::new("column/views_to_bytes"))
        .form("strings", Form::strings(pages))
        .form("ends", Form::bits(offset_bits))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for (pages, offset_bits) in iproduct!(Heap::DECLARED_PAGES, [32, 64]) {
        set.add(Frequency::Common.only_if(pages == 1), bytes_kernel(pages, offset_bits).declared());
    }
}
