//! The public handle on a column.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::datatypes::DataType;
use parking_lot::Mutex;

use super::narrow::widened;
use super::{Allocator, Bounds, Column, Physical, Vector, small_rows};
use crate::error::{Error, Result};
use crate::gpu::{Buffer, Outcome};

/// Row numbers are 32 bits wide, with one value to spare.
pub(crate) const MAX_ROWS: usize = u32::MAX as usize;

/// An immutable Arrow column on the GPU. Cloning it is cheap.
///
/// ```
/// use arrowmetal::{Array, CompareOp, Scalar, arrow::array::Int64Array};
///
/// let amounts = Array::from_arrow(&Int64Array::from(vec![5, -2, 8]))?;
/// let credits = amounts.filter(&amounts.compare_scalar(CompareOp::Gt, 0_i64)?)?;
/// assert_eq!(credits.sum()?, Some(Scalar::Int64(13)));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
#[derive(Clone)]
pub struct Array {
    data_type: DataType,
    /// Holds the codes of a dictionary, or where each nested row is in the children.
    source: Arc<Column>,
    /// The rows of `source` that this array shows.
    rows: Range<usize>,
    dictionary: Option<Arc<Array>>,
    /// The items of a list, or the fields of a struct.
    children: Arc<[Array]>,
    null_count: Arc<OnceLock<usize>>,
    /// An upper bound on the length in bytes of the strings in `rows`.
    longest: Arc<OnceLock<usize>>,
    /// Those in any order, and those in the order of the strings.
    value_ids: Arc<[ValueIds; 2]>,
    bounds: Option<Bounds>,
    outcome: Outcome,
}

/// See [`Array::value_ids_or`].
#[derive(Default)]
struct ValueIds {
    were_wanted: AtomicBool,
    kept: Mutex<Option<Array>>,
}

impl Array {
    pub(crate) fn new(data_type: DataType, column: Column) -> Self {
        Self {
            data_type,
            rows: 0..column.len(),
            source: Arc::new(column),
            dictionary: None,
            children: Arc::default(),
            outcome: Outcome::of_queued_work(),
            null_count: Arc::default(),
            longest: Arc::default(),
            value_ids: Arc::default(),
            bounds: None,
        }
    }

    pub(crate) fn with_dictionary(self, dictionary: Option<Array>) -> Self {
        Self { dictionary: dictionary.map(Arc::new), ..self }
    }

    pub(crate) fn with_children(self, children: Vec<Array>) -> Self {
        Self { children: children.into(), ..self }
    }

    /// The same rows under another Arrow type that has the same physical layout.
    pub(crate) fn labelled(self, data_type: &DataType) -> Self {
        Self { data_type: data_type.clone(), ..self }
    }

    pub(super) fn with_null_count(self, nulls: usize) -> Self {
        Self { null_count: Arc::new(nulls.into()), ..self }
    }

    /// An array of this type, dictionary and children, over rows that were selected from this one.
    pub(crate) fn with_rows(&self, column: Column) -> Self {
        let (dictionary, children) = (self.dictionary.clone(), self.children.clone());
        Self { dictionary, children, ..Self::new(self.data_type.clone(), column) }
    }

    /// Its rows as the physical type of its data type. A narrow array is widened at each call.
    pub(crate) fn column(&self) -> Result<Column> {
        self.column_in(Vector::new)
    }

    fn column_in(&self, values: Allocator) -> Result<Column> {
        match self.is_narrow() {
            true => widened(values, &self.stored_column()?, Physical::of(&self.data_type)?),
            false => self.stored_column(),
        }
    }

    /// Its rows as they are stored, which may be [narrow](super::narrow). They order and tie as the
    /// values do. It fails if the work that made them has.
    pub(crate) fn stored_column(&self) -> Result<Column> {
        self.outcome.check()?;
        self.source.slice(self.rows.clone())
    }

    pub(crate) fn is_narrow(&self) -> bool {
        self.data_type.primitive_width().is_some_and(|bytes| self.source.values.bits() < 8 * bytes)
    }

    /// The same array, not narrow. If that takes new values, `values` allocates them.
    pub(crate) fn widened(self, values: Allocator) -> Result<Self> {
        if self.is_narrow() { Ok(self.with_moved_rows(self.column_in(values)?)) } else { Ok(self) }
    }

    pub(crate) fn bounds(&self) -> Option<Bounds> {
        self.bounds
    }

    pub(crate) fn with_bounds(self, bounds: Option<Bounds>) -> Self {
        Self { bounds, ..self }
    }

    /// As [`with_rows`](Self::with_rows), for rows that are all among its own or null, so that what is
    /// known of its values still holds.
    pub(crate) fn with_moved_rows(&self, column: Column) -> Self {
        let longest = Arc::new(OnceLock::clone(&self.longest));
        Self { longest, bounds: self.bounds, ..self.with_rows(column) }
    }

    /// Whether its device has not been lost, and none of the work that produced it is known to have
    /// failed.
    pub(crate) fn is_sound(&self) -> bool {
        let first = self.source.values.window(&(0..0));
        self.outcome.check().is_ok() && first.buffer.check_device().is_ok()
    }

    pub(crate) fn dictionary(&self) -> Option<&Array> {
        self.dictionary.as_deref()
    }

    pub(crate) fn children(&self) -> &[Array] {
        &self.children
    }

    /// The type of the values, through a dictionary if there is one.
    pub(crate) fn value_type(&self) -> &DataType {
        self.dictionary().unwrap_or(self).data_type()
    }

    /// Whether it has the same dictionary or children as `other`. True if neither has any.
    pub(crate) fn shares_contents_with(&self, other: &Array) -> bool {
        let entries = |array: &Array| array.dictionary.as_ref().map(Arc::as_ptr);
        entries(self) == entries(other)
            && (self.children.is_empty() || Arc::ptr_eq(&self.children, &other.children))
    }

    /// The approximate bytes per row as stored, including an even share of the dictionary, children and
    /// string heap.
    pub(crate) fn row_bytes(&self) -> usize {
        let contents = self.children.iter().chain(self.dictionary());
        let contents: usize = contents.map(|child| child.row_bytes() * child.len()).sum();
        let strings = self.source.heap.as_ref().map_or(0, |heap| heap.bytes());
        self.source.values.bits().div_ceil(8) + (contents + strings) / self.source.len().max(1)
    }

    /// The device memory that it holds, once its string heap has been uploaded.
    pub(crate) fn held_bytes(&self) -> usize {
        let Column { values, validity, heap, .. } = &*self.source;
        let bits = values.len() * (values.bits() + usize::from(validity.is_some()));
        let contents = self.children.iter().chain(self.dictionary()).map(Array::held_bytes);
        bits.div_ceil(8) + heap.as_ref().map_or(0, |heap| heap.bytes()) + contents.sum::<usize>()
    }

    /// Whether anything else holds its values or its strings, so that dropping it would not free them.
    pub(crate) fn is_shared(&self) -> bool {
        let Column { values, heap, .. } = &*self.source;
        Arc::strong_count(&self.source) > 1
            || values.buffers().any(Buffer::is_shared)
            || heap.as_ref().is_some_and(|heap| Arc::strong_count(heap) > 1)
    }

    pub(crate) fn wraps_host_memory(&self) -> bool {
        self.source.values.buffers().any(Buffer::wraps_host_memory)
    }

    /// Keeps every export from sharing its device memory, whichever array that is exported through.
    pub(crate) fn copy_on_export(&self) {
        let Column { values, validity, heap, .. } = &*self.source;
        let vectors = validity.iter().chain([values]);
        vectors.flat_map(|vector| vector.buffers()).for_each(Buffer::copy_on_export);
        heap.iter().for_each(|heap| heap.copy_on_export());
        self.children.iter().chain(self.dictionary()).for_each(Array::copy_on_export);
    }

    /// The cached null count. If it is not known yet, `count` computes it.
    pub(crate) fn null_count_or(&self, count: impl FnOnce() -> Result<usize>) -> Result<usize> {
        self.outcome.check()?;
        match self.null_count.get() {
            Some(&nulls) => Ok(nulls),
            None if !self.source.nullable() => Ok(0),
            None => count().map(|nulls| *self.null_count.get_or_init(|| nulls)),
        }
    }

    /// The cache for the length in bytes of the longest string, which is filled once that is
    /// measured.
    pub(crate) fn longest(&self) -> &Arc<OnceLock<usize>> {
        &self.longest
    }

    /// Numbers that its equal strings share, and that order as they do if `is_ordered`, as `number`
    /// gives them. They may be kept for later queries.
    pub(crate) fn value_ids_or(
        &self,
        is_ordered: bool,
        number: impl FnOnce(&Column) -> Result<Column>,
    ) -> Result<Column> {
        let kept = &self.value_ids[usize::from(is_ordered)].kept;
        if let Some(ids) = kept.lock().clone().filter(Array::is_sound) {
            return ids.column();
        }
        let ids = number(&self.column()?)?;
        if self.keeps_value_ids()? {
            *kept.lock() = Some(Array::new(DataType::UInt32, ids.clone()));
        }
        Ok(ids)
    }

    /// Notes that an operator could use such numbers. Returns whether they would be kept, and have been
    /// wanted before.
    pub(crate) fn wants_value_ids_again(&self, is_ordered: bool) -> Result<bool> {
        let ids = &self.value_ids[usize::from(is_ordered)];
        Ok(ids.were_wanted.swap(true, Ordering::Relaxed) && self.keeps_value_ids()?)
    }

    /// Whether it is small, and its bytes are not a producer's, who could rewrite them.
    fn keeps_value_ids(&self) -> Result<bool> {
        let is_made = self.source.heap.as_ref().is_some_and(|heap| heap.was_made_on_device());
        Ok(is_made && !self.wraps_host_memory() && self.len() <= small_rows()? / 2)
    }

    /// Whether both are handles of the same rows in one column.
    pub(crate) fn is(&self, other: &Array) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
            && (&self.rows, &self.data_type) == (&other.rows, &other.data_type)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The Arrow type.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// `length` rows from `offset` on, in constant time. A range past the end is an error.
    ///
    /// ```
    /// use arrowmetal::{Array, Scalar, arrow::array::UInt8Array};
    ///
    /// let column = Array::from_arrow(&UInt8Array::from(vec![1, 2, 3, 4]))?;
    /// assert_eq!(column.slice(1, 2)?.sum()?, Some(Scalar::UInt64(5)));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn slice(&self, offset: usize, length: usize) -> Result<Array> {
        if offset.checked_add(length).is_none_or(|end| end > self.len()) {
            let rows = self.len();
            return Err(Error::InvalidInput(format!(
                "a slice of length {length} at offset {offset} is out of range for {rows} rows"
            )));
        }
        let start = self.rows.start + offset;
        let (null_count, longest, value_ids) = Default::default();
        Ok(Self { rows: start..start + length, null_count, longest, value_ids, ..self.clone() })
    }

    /// The host address at which the GPU reads the first value, or `None` on a discrete card.
    /// It is the source's own address if the import copied nothing.
    pub fn device_address(&self) -> Option<usize> {
        let values = &self.source.values;
        let first = values.window(&(self.rows.start..self.rows.start));
        Some(first.buffer.host_address()? + first.offset * values.bits() / 8)
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array")
            .field("data_type", &self.data_type)
            .field("len", &self.len())
            .finish()
    }
}

/// Checks that `array`, which the message calls `what`, has `len` rows.
pub(crate) fn same_length(what: &str, array: &Array, len: usize) -> Result<()> {
    if array.len() == len {
        return Ok(());
    }
    Err(Error::InvalidInput(format!(
        "unequal lengths: {what} has {} rows where {len} are expected",
        array.len()
    )))
}
