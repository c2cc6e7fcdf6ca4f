//! Columns on the device: their types, segments and validity, and their import and export.

mod array;
mod export;
mod form;
mod gather;
mod heap;
mod heap_builder;
mod host_chunks;
mod import;
mod narrow;
mod pass;
mod scalar;
mod scan;
mod selection;
mod types;
mod vector;
mod views;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::UInt32Array;

pub use array::Array;
pub use scalar::{NativeType, Scalar};

pub(crate) use array::{MAX_ROWS, same_length};
pub(crate) use form::Form;
pub(crate) use gather::{Allocator, gather, gather_into};
pub(crate) use heap::Heap;
pub(crate) use heap_builder::HeapBuilder;
pub(crate) use host_chunks::{compacted, device_bytes, map_buffers};
pub(crate) use import::{
    check_chunks, import, import_offsets, import_validity, overlapping, shift_codes,
};
pub(crate) use narrow::Bounds;
pub(crate) use pass::{EACH_ROW_STEPS, Pass, position_or_push};
pub(crate) use scalar::power_of_ten;
pub(crate) use scan::prefix_sums;
pub(crate) use selection::Selection;
pub(crate) use types::{Kind, Physical, check_type, decimal_scale, is_nested};
pub(crate) use vector::{Identity, Vector, copy_bits, segment_rows, small_rows, spans};

use crate::error::Result;
use crate::gpu::{ClosedSet, Dispatch, Frequency};

/// What kernels read and write: values of a physical type, without their Arrow meaning.
#[derive(Clone, PartialEq)]
pub(crate) struct Column {
    pub kind: Kind,
    pub values: Vector,
    /// Absent if no row is null.
    pub validity: Option<Vector>,
    /// The bytes behind string views.
    pub heap: Option<Arc<Heap>>,
}

impl Column {
    /// A column with arbitrary contents, for a kernel to fill.
    pub fn new(physical: Physical, len: usize, nullable: bool) -> Result<Self> {
        let validity = nullable.then(|| Vector::new(1, len)).transpose()?;
        Ok(Self { validity, ..Self::plain(physical.kind, Vector::new(physical.bits, len)?) })
    }

    /// `values`, none of them null.
    pub fn plain(kind: Kind, values: Vector) -> Self {
        Self { kind, values, validity: None, heap: None }
    }

    pub fn zeros(physical: Physical, len: usize) -> Result<Self> {
        Ok(Self::plain(physical.kind, Vector::zeros(physical.bits, len)?))
    }

    pub fn nulls(physical: Physical, len: usize) -> Result<Self> {
        Ok(Self { validity: Some(Vector::zeros(1, len)?), ..Self::zeros(physical, len)? })
    }

    /// 0, 1, 2, ... as 32-bit indices.
    pub fn row_numbers(len: usize) -> Result<Self> {
        row_numbers_kernel().collect(Physical::INDEX, len, false)
    }

    /// A column of 32-bit values computed on the host, as input for the trial of an override.
    pub fn tabulated(len: usize, value: impl Fn(usize) -> u32) -> Result<Self> {
        import(&[&UInt32Array::from_iter_values((0..len).map(value))])?.column()
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn physical(&self) -> Physical {
        Physical { kind: self.kind, bits: self.values.bits() }
    }

    pub fn nullable(&self) -> bool {
        self.validity.is_some()
    }

    /// The validity bitmap as a Boolean column.
    pub fn valid_rows(&self) -> Option<Self> {
        self.validity.clone().map(|bits| Self::plain(Kind::Bool, bits))
    }

    /// The values alone, as if no row were null.
    pub fn without_validity(&self) -> Self {
        Self { validity: None, ..self.clone() }
    }

    /// For a kernel that reads no string past its view: the heap is neither uploaded nor bound.
    pub fn without_heap(&self) -> Self {
        Self { heap: None, ..self.clone() }
    }

    /// The pages of a kernel that reads its strings' bytes, for [`Form::strings`].
    pub fn declared_pages(&self) -> Result<usize> {
        self.heap.as_deref().map_or(Ok(0), Heap::declared_pages)
    }

    /// For a kernel that only moves values: all types of one width then share its code.
    pub fn opaque(&self) -> Self {
        Self { kind: Kind::Unsigned, ..self.without_heap() }
    }

    /// Undoes [`opaque`](Self::opaque) on values that were moved out of `source`.
    pub fn typed_as(self, source: &Self) -> Self {
        Self { kind: source.kind, heap: source.heap.clone(), ..self }
    }

    /// See [`Vector::slice`].
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        let validity = self.validity.as_ref().map(|bits| bits.slice(rows.clone())).transpose()?;
        Ok(Self {
            kind: self.kind,
            values: self.values.slice(rows)?,
            validity,
            heap: self.heap.clone(),
        })
    }
}

fn row_numbers_kernel() -> Pass {
    Pass::new(Dispatch::new("column/row_numbers"))
}

pub(crate) fn declare_kernels(set: &mut ClosedSet) {
    set.add(Frequency::Always, row_numbers_kernel().declared_writing(32, false));
    set.add(Frequency::Always, Dispatch::new("column/copy"));
    export::declare_kernels(set);
    gather::declare_kernels(set);
    import::declare_kernels(set);
    narrow::declare_kernels(set);
    scan::declare_kernels(set);
    selection::declare_kernels(set);
    views::declare_kernels(set);
}
