//! Stable sorts and top-k, over keys that [`Layout`] has packed.

mod merge;
mod options;
mod radix;
mod rank;
mod top_k;
mod trial;

use arrow::datatypes::DataType;

pub use options::{FloatOrder, SortOptions};

pub(super) use rank::{are_few_strings, is_few, lesser_strings};
pub(super) use top_k::{can_prefilter, prefilter, top_k};
pub(crate) use trial::TRIAL;

use self::merge::sort_planes;
use super::keys::{Layout, Plane, bits_for, check_keys, key_column};
use super::take::permute;
use crate::column::{Array, Column, Pass, gather};
use crate::error::{Error, Result};
use crate::gpu::{ClosedSet, batch, overrides};

/// The number of 32-bit values that fit easily in a large GPU's cache.
const CACHED_ROWS: usize = 4 << 20;

/// The stable order of `rows` rows by a key of any number of planes.
pub(super) fn sort_order(
    mut key: impl Iterator<Item = Result<Plane>>,
    rows: usize,
) -> Result<Column> {
    if rows <= 1 {
        return Column::row_numbers(rows);
    }
    let mut order: Option<Column> = None;
    // Two planes are sorted together with the row numbers. Higher planes are gathered when their
    // turn comes.
    let by_rank = is_few(rows)?;
    let at_once = if by_rank { Pass::LISTED.len() } else { 2 };
    loop {
        let in_order = |plane: Result<Plane>| match &order {
            Some(order) => plane?.gathered(order),
            None => plane,
        };
        let planes = key.by_ref().take(at_once).map(in_order).collect::<Result<Vec<_>>>()?;
        if planes.is_empty() {
            return order.map_or_else(|| Column::row_numbers(rows), Ok);
        }
        order = match (by_rank, order.take()) {
            (true, None) => Some(rank::order(&planes)?),
            (true, Some(earlier)) => Some(gather(&earlier, &rank::order(&planes)?)?),
            (false, earlier) => {
                let payload = earlier.map_or_else(|| Column::row_numbers(rows), Ok)?;
                sort_planes(planes, Some(payload), false)?.pop()
            }
        };
    }
}

/// [`sort_order`] for a key whose most significant plane is `top`; and that plane, sorted.
pub(super) fn sort_order_and_top(lower: &[Plane], top: &Plane) -> Result<(Column, Column)> {
    let rows = top.column.len();
    let order = sort_order(lower.iter().cloned().map(Ok), rows)?;
    if rows == 0 {
        return Ok((order, top.column.clone()));
    }
    let top = if lower.is_empty() { top.clone() } else { top.gathered(&order)? };
    let mut sorted = sort_planes(vec![top], Some(order), true)?;
    Ok((sorted.remove(1), sorted.remove(0)))
}

/// [`permute`] for 32-bit values and a permutation with no locality. One radix pass first brings
/// together what lands close together, so that the writes meet in the cache.
pub(super) fn permute_far(source: &Column, permutation: &Column) -> Result<Column> {
    let rows = source.len();
    if rows > source.values.segment_rows()
        || rows <= CACHED_ROWS.min(source.values.segment_rows() / 2)
    {
        return permute(source, permutation);
    }
    let shift = bits_for(rows as u64).saturating_sub(8);
    let route = overrides::route(&TRIAL, rows)?;
    let (places, moved) =
        radix::sort_digit(&route, permutation, shift, std::slice::from_ref(source), true)?;
    permute(&moved[0].clone().typed_as(source), places.as_ref().unwrap_or(permutation))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    rank::declare_kernels(set);
    merge::declare_kernels(set);
    radix::declare_kernels(set);
    top_k::declare_kernels(set);
}

fn sort_layout(layout: &Layout) -> Result<Column> {
    sort_order(layout.planes(), layout.rows())
}

/// The stable order of equally long keys, most significant first.
pub(super) fn sort_columns(keys: &[(Column, SortOptions)]) -> Result<Column> {
    sort_layout(&Layout::new(keys)?)
}

fn layout_of(columns: &[&Array], options: &[SortOptions]) -> Result<Layout> {
    check_keys(columns)?;
    if options.len() != columns.len() {
        let (columns, options) = (columns.len(), options.len());
        return Err(Error::InvalidInput(format!(
            "{columns} sort keys need as many options, not {options}"
        )));
    }
    let keys =
        columns.iter().zip(options).map(|(array, &options)| Ok((key_column(array)?, options)));
    Layout::new(&keys.collect::<Result<Vec<_>>>()?)
}

/// The `UInt32` row numbers that sort `columns`, the first being the most significant, with one
/// entry of `options` for each. Rows that tie keep their order.
///
/// ```
/// use arrowmetal::arrow::array::{AsArray, Int32Array, StringArray, UInt32Array};
/// use arrowmetal::{Array, SortOptions, lexsort};
///
/// let city = Array::from_arrow(&StringArray::from(vec!["Oslo", "Lima", "Oslo"]))?;
/// let year = Array::from_arrow(&Int32Array::from(vec![2020, 2021, 2022]))?;
/// let latest_first = SortOptions { descending: true, ..Default::default() };
/// let order = lexsort(&[&city, &year], &[SortOptions::default(), latest_first])?;
/// assert_eq!(order.to_arrow()?.as_primitive(), &UInt32Array::from(vec![1, 2, 0]));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn lexsort(columns: &[&Array], options: &[SortOptions]) -> Result<Array> {
    batch(|| Ok(Array::new(DataType::UInt32, sort_layout(&layout_of(columns, options)?)?)))
}

/// The first `k` entries of [`lexsort`], without sorting the other rows.
pub fn lexsort_top_k(columns: &[&Array], options: &[SortOptions], k: usize) -> Result<Array> {
    batch(|| Ok(Array::new(DataType::UInt32, top_k(&layout_of(columns, options)?, k)?)))
}

impl Array {
    /// The `UInt32` row numbers that sort the column, with nulls last.
    pub fn argsort(&self, descending: bool) -> Result<Array> {
        self.argsort_with(SortOptions { descending, ..Default::default() })
    }

    /// The `UInt32` row numbers that sort the column. Rows that tie keep their order.
    ///
    /// ```
    /// use arrowmetal::arrow::array::{AsArray, Float64Array, UInt32Array};
    /// use arrowmetal::{Array, SortOptions};
    ///
    /// let column = Array::from_arrow(&Float64Array::from(vec![Some(2.0), None, Some(f64::NAN), Some(7.0)]))?;
    /// let order = column.argsort_with(SortOptions { descending: true, ..Default::default() })?;
    /// assert_eq!(order.to_arrow()?.as_primitive(), &UInt32Array::from(vec![3, 0, 2, 1]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn argsort_with(&self, options: SortOptions) -> Result<Array> {
        lexsort(&[self], &[options])
    }

    /// The values in order, with nulls last.
    ///
    /// ```
    /// use arrowmetal::{Array, arrow::array::{AsArray, Int16Array}};
    ///
    /// let column = Array::from_arrow(&Int16Array::from(vec![5, -1, 3]))?;
    /// assert_eq!(column.sort(false)?.to_arrow()?.as_primitive(), &Int16Array::from(vec![-1, 3, 5]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn sort(&self, descending: bool) -> Result<Array> {
        self.sort_with(SortOptions { descending, ..Default::default() })
    }

    /// The values in the order of [`argsort_with`](Self::argsort_with).
    pub fn sort_with(&self, options: SortOptions) -> Result<Array> {
        batch(|| {
            let layout = layout_of(&[self], &[options])?;
            if self.dictionary().is_some() || !layout.is_reversible() || is_few(self.len())? {
                return self.gathered(&sort_layout(&layout)?);
            }
            // Recovering the values from their keys saves carrying row numbers and a gather.
            let sorted = sort_planes(layout.planes().collect::<Result<_>>()?, None, true)?;
            Ok(self.with_rows(layout.unpack(&sorted)?))
        })
    }

    /// The first `k` entries of [`argsort_with`](Self::argsort_with), or all if there are fewer.
    ///
    /// ```
    /// use arrowmetal::{Array, SortOptions, arrow::array::{AsArray, Int64Array, UInt32Array}};
    ///
    /// let scores = Array::from_arrow(&Int64Array::from(vec![3, 9, 1, 9]))?;
    /// let best = scores.top_k_with(2, SortOptions { descending: true, ..Default::default() })?;
    /// assert_eq!(best.to_arrow()?.as_primitive(), &UInt32Array::from(vec![1, 3]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn top_k_with(&self, k: usize, options: SortOptions) -> Result<Array> {
        lexsort_top_k(&[self], &[options], k)
    }
}
