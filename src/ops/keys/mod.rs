//! Turns key columns into the plain integers that sorting and grouping work on.
//!
//! A [`Layout`] packs any keys into one bit string that ascends in the wanted order, and hands it
//! out as 32-bit [`Plane`]s. [`Classes`] numbers the distinct values of such a key. Strings that
//! are too long to pack are first replaced by their ranks.

mod classes;
mod hash;
mod layout;
mod strings;
#[cfg(test)]
mod tests;
mod trial;

pub(super) use classes::{Classes, run_starts};
pub(super) use layout::Layout;
pub(super) use strings::{in_any_order, in_order_of_appearance, in_sorted_order, string_ids};
pub(crate) use trial::TRIAL;

use arrow::datatypes::DataType;

use crate::column::{Array, Column, Form, Kind, Pass, Physical, gather, same_length};
use crate::error::{Error, Result};
use crate::gpu::ClosedSet;

/// The numbers of planes that kernels are made for.
pub(super) const PLANE_COUNTS: [usize; 8] = [1, 2, 3, 4, 6, 8, 12, Pass::LISTED.len()];

/// 32 bits of a packed key for every row. Lists of planes start with the least significant.
#[derive(Clone)]
pub(super) struct Plane {
    pub column: Column,
    /// All values are below `2^bits`.
    pub bits: usize,
}

impl Plane {
    /// A plane of values below `limit`.
    pub fn below(column: Column, limit: usize) -> Self {
        Self { column, bits: bits_for(limit.saturating_sub(1) as u64) }
    }

    pub fn gathered(&self, rows: &Column) -> Result<Self> {
        Ok(Self { column: gather(&self.column, rows)?, bits: self.bits })
    }
}

/// A kernel whose `columns` are `count` planes.
pub(super) fn over_planes(kernel: Pass, count: usize) -> Pass {
    kernel.forms(&Pass::LISTED[..count], Form::INDEX)
}

/// Gives `kernel` at least one plane as its `columns`. The last is repeated up to one of
/// [`PLANE_COUNTS`], which changes neither order nor equality.
pub(super) fn with_planes(kernel: Pass, planes: &[Column]) -> Result<Pass> {
    let count = PLANE_COUNTS.into_iter().find(|&count| count >= planes.len()).unwrap_or(0);
    let repeats = planes.last().into_iter().cycle().take(count.saturating_sub(planes.len()));
    over_planes(kernel, count).list(planes.iter().chain(repeats))
}

/// The bits that hold every value up to `most`.
pub(super) fn bits_for(most: u64) -> usize {
    (u64::BITS - most.leading_zeros()) as usize
}

/// A column that orders and ties as the values of `array` do.
pub(super) fn key_column(array: &Array) -> Result<Column> {
    Physical::of(array.data_type())?;
    let Some(dictionary) = array.dictionary() else {
        return array.stored_column();
    };
    let mut entries = dictionary.column()?;
    if entries.kind == Kind::String {
        entries = string_ids(&entries, true)?;
    }
    gather(&entries, &array.column()?)
}

/// Checks that there is a key, and that all are equally long.
pub(super) fn check_keys(keys: &[&Array]) -> Result<()> {
    let first = keys
        .first()
        .ok_or_else(|| Error::InvalidInput("at least one key column is needed".into()))?;
    keys.iter()
        .enumerate()
        .try_for_each(|(index, key)| same_length(&format!("key {index}"), key, first.len()))
}

/// `ids` below `count`, as the `Int32` values that callers get.
pub(super) fn as_int32(ids: Column, count: usize) -> Result<Array> {
    if count > 1 << 31 {
        return Err(Error::Unsupported(format!("Int32 numbers for {count} distinct keys")));
    }
    Ok(Array::new(DataType::Int32, Column { kind: Kind::Signed, ..ids }))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    hash::declare_kernels(set);
    layout::declare_kernels(set);
    strings::declare_kernels(set);
}
