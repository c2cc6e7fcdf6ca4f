//! Divides rows into groups by their keys.

use arrow::datatypes::DataType;

use super::aggregate::{Groups, aggregate};
use super::frame::Frame;
use super::keys::{
    Classes, Layout, as_int32, bits_for, check_keys, in_any_order, in_order_of_appearance,
    key_column,
};
use super::sort::{FloatOrder, SortOptions};
use crate::column::{Array, Column, Kind};
use crate::error::{Error, Result};
use crate::expr::Agg;
use crate::expr::types::Family;
use crate::gpu::batch;

/// With fewer rows for each packed key, it pays to number the keys that occur before aggregating.
const ROWS_PER_CODE: u64 = 32;

/// Rows divided into groups, ready for any number of aggregates. Cloning it is cheap.
#[derive(Clone)]
pub struct GroupBy {
    keys: Vec<Array>,
    /// The group of each row.
    ids: Column,
    /// The first row of each group.
    first_rows: Column,
}

/// Groups rows by one or more equally long keys.
///
/// Null is a key; both zeros share a group, as do all NaNs. Groups ascend by key with null last,
/// but a string or binary key (not a dictionary) is in order of first appearance. Several keys
/// order lexicographically.
///
/// ```
/// use arrowmetal::arrow::array::{AsArray, Int64Array, StringArray};
/// use arrowmetal::{Agg, Array, group_by};
///
/// let fruit = Array::from_arrow(&StringArray::from(vec!["pear", "fig", "pear"]))?;
/// let sold = Array::from_arrow(&Int64Array::from(vec![2, 5, 4]))?;
/// let groups = group_by(&[&fruit])?;
/// assert_eq!(groups.keys(0)?.to_arrow()?.as_string(), &StringArray::from(vec!["pear", "fig"]));
/// assert_eq!(groups.agg(Agg::Max, Some(&sold))?.to_arrow()?.as_primitive(), &Int64Array::from(vec![4, 5]));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn group_by(keys: &[&Array]) -> Result<GroupBy> {
    check_keys(keys)?;
    batch(|| {
        let keys: Vec<_> = keys.iter().map(|&key| key.clone()).collect();
        let (ids, first_rows) = Keys::new(&keys)?.into_groups()?;
        Ok(GroupBy { keys, ids, first_rows })
    })
}

/// Key columns, ready to be numbered.
pub(super) enum Keys {
    Packed(Layout),
    Strings(Box<Classes>),
}

impl Keys {
    /// For equally long keys, at least one, in the order of their groups. Waits for the device.
    pub fn new(keys: &[Array]) -> Result<Self> {
        let columns = keys.iter().map(key_column).collect::<Result<Vec<_>>>()?;
        if let [strings @ Column { kind: Kind::String, .. }] = &columns[..] {
            return in_order_of_appearance(strings).map(|classes| Self::Strings(classes.into()));
        }
        let ascending = SortOptions { float_order: FloatOrder::NanLargest, ..Default::default() };
        let numbers = columns.into_iter().map(|column| match column.kind {
            Kind::String => Ok((in_order_of_appearance(&column)?.ids()?, ascending)),
            _ => Ok((column, ascending)),
        });
        Layout::new(&numbers.collect::<Result<Vec<_>>>()?).map(Self::Packed)
    }

    /// As [`new`](Self::new), for key columns whose groups may be in any order.
    pub fn in_any_order(columns: &[Column]) -> Result<Self> {
        match columns {
            [strings @ Column { kind: Kind::String, .. }] => {
                in_any_order(strings).map(|classes| Self::Strings(classes.into()))
            }
            _ => Layout::in_any_order(columns.iter().cloned()).map(Self::Packed),
        }
    }

    /// Each row's packed key and an exclusive bound on the keys, if a table with a record for every
    /// possible key is small compared with the input.
    pub fn few_codes(&self) -> Result<Option<(Column, usize)>> {
        match self {
            Self::Packed(layout)
                if !layout.packs_strings()
                    && layout.bits() <= bits_for(layout.rows() as u64 / ROWS_PER_CODE).max(8) =>
            {
                Ok(Some((layout.codes()?, 1 << layout.bits())))
            }
            _ => Ok(None),
        }
    }

    pub fn classes(self) -> Result<Classes> {
        match self {
            Self::Packed(layout) => Classes::of_keys(&layout),
            Self::Strings(classes) => Ok(*classes),
        }
    }

    /// The group of each row, and the first row of each group.
    pub fn into_groups(self) -> Result<(Column, Column)> {
        let classes = self.classes()?;
        Ok((classes.ids()?, classes.first_rows))
    }
}

impl Frame {
    /// All columns of a materialized frame as keys, ignoring its filter. Waits for the device.
    pub(super) fn as_keys(&self, is_ordered: bool) -> Result<Keys> {
        if is_ordered {
            return Keys::new(&self.arrays_at(0..self.width())?);
        }
        let columns = (0..self.width()).map(|at| self.key_column(at, false));
        Keys::in_any_order(&columns.collect::<Result<Vec<_>>>()?)
    }
}

/// Whether the groups of a key of this type are in order of first appearance, rather than ascending.
pub(crate) fn groups_by_appearance(data_type: &DataType) -> bool {
    Family::of(data_type).is_bytes()
}

impl GroupBy {
    /// The number of groups.
    pub fn group_count(&self) -> usize {
        self.first_rows.len()
    }

    /// The number of key columns.
    pub fn key_column_count(&self) -> usize {
        self.keys.len()
    }

    /// Key column `index`, with each group's value from its first row.
    pub fn keys(&self, index: usize) -> Result<Array> {
        let count = self.keys.len();
        let unknown = || {
            Error::InvalidInput(format!(
                "key index {index} is out of range for {count} key columns"
            ))
        };
        batch(|| self.keys.get(index).ok_or_else(unknown)?.gathered(&self.first_rows))
    }

    /// The group of each row, as `Int32`.
    pub fn ids(&self) -> Result<Array> {
        as_int32(self.ids.clone(), self.group_count())
    }

    /// Each group's [`Agg::Sum`].
    pub fn sum(&self, values: &Array) -> Result<Array> {
        self.agg(Agg::Sum, Some(values))
    }

    /// One aggregate of `values` for each group. Only [`Agg::CountAll`] takes no values.
    pub fn agg(&self, agg: Agg, values: Option<&Array>) -> Result<Array> {
        Ok(self.agg_many(&[(agg, values)])?.remove(0))
    }

    /// Several aggregates, which share their passes over the rows.
    ///
    /// ```
    /// use arrowmetal::{Agg, Array, arrow::array::Int32Array, group_by};
    ///
    /// let column = Array::from_arrow(&Int32Array::from(vec![1, 2, 1]))?;
    /// let results = group_by(&[&column])?.agg_many(&[(Agg::Mean, Some(&column)), (Agg::CountAll, None)])?;
    /// assert!(results.iter().all(|result| result.len() == 2));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn agg_many(&self, aggregates: &[(Agg, Option<&Array>)]) -> Result<Vec<Array>> {
        let groups = Groups::of(&self.ids, &self.first_rows);
        batch(|| aggregate(&groups, aggregates))
    }
}

impl std::fmt::Debug for GroupBy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GroupBy")
            .field("keys", &self.keys)
            .field("group_count", &self.group_count())
            .finish()
    }
}
