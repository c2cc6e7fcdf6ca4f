//! Transfers of columns to the device and back.

use arrow::array::{Array as ArrowArray, ArrayRef};
use arrow::datatypes::DataType;

use super::unify::import_united;
use super::{import_cache, nested};
use crate::column::{Array, Heap, check_chunks, is_nested};
use crate::error::Result;
use crate::function::Scope;
use crate::gpu::batch;

/// A heap larger than `SPARSE_HEAP_BYTES`, plus `SPARSE_ROW_BYTES` for each row, is likely to hold
/// mostly the strings of other rows.
const SPARSE_HEAP_BYTES: usize = 4 << 20;
const SPARSE_ROW_BYTES: usize = 256;

impl Array {
    /// Brings an Arrow array to the device. On unified memory its buffers are read in place.
    ///
    /// ```
    /// use arrowmetal::{Array, arrow::array::Float64Array};
    ///
    /// let column = Array::from_arrow(&Float64Array::from(vec![Some(1.5), None]))?;
    /// assert_eq!((column.len(), column.null_count()), (2, 1));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn from_arrow(array: &dyn ArrowArray) -> Result<Array> {
        Self::from_arrow_chunks(&[array])
    }

    /// Brings one or more chunks of the same type to the device as one column.
    ///
    /// Chunks are joined as they are copied, so there is no gain in concatenating them first.
    /// Differing dictionaries become one, with each value once, in order of first appearance.
    ///
    /// ```
    /// use arrowmetal::{Array, arrow::array::StringArray};
    ///
    /// let (first, second) = (StringArray::from(vec!["a", "b"]), StringArray::from(vec!["c"]));
    /// assert_eq!(Array::from_arrow_chunks(&[&first, &second])?.len(), 3);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn from_arrow_chunks(chunks: &[&dyn ArrowArray]) -> Result<Array> {
        import_cache::get_or_import(&check_chunks(chunks)?, Self::import_uncached)
    }

    /// [`from_arrow_chunks`](Self::from_arrow_chunks) for parts of columns, which are not wanted again.
    pub(crate) fn import_uncached(chunks: &[&dyn ArrowArray]) -> Result<Array> {
        let chunks = check_chunks(chunks)?;
        if is_nested(chunks[0].data_type()) {
            return batch(|| nested::import(&chunks));
        }
        import_united(&chunks)
    }

    /// The column as an Arrow array of the type that it came in with. Waits for the device.
    ///
    /// Large buffers are not copied on the host. The result outlives this handle, and the column
    /// stays usable.
    ///
    /// ```
    /// use arrowmetal::{Array, arrow::array::{AsArray, Int32Array}};
    ///
    /// let source = Int32Array::from(vec![Some(7), None]);
    /// assert_eq!(Array::from_arrow(&source)?.to_arrow()?.as_primitive(), &source);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn to_arrow(&self) -> Result<ArrayRef> {
        match is_nested(self.data_type()) {
            true => batch(|| nested::export(self)),
            false => batch(|| self.with_compact_heap()?.export()),
        }
    }

    /// [`to_arrow`](Self::to_arrow) for each of `arrays`. Small ones share a wait.
    pub(crate) fn all_to_arrow(arrays: &[Array]) -> Result<Vec<ArrayRef>> {
        batch(|| {
            let stored = arrays.iter().filter(|array| array.exports_as_stored());
            let stored = stored.map(Array::with_compact_heap).collect::<Result<Vec<_>>>()?;
            let mut stored = Array::export_stored(&stored)?.into_iter();
            let mut next =
                |array: &Array| array.exports_as_stored().then(|| stored.next()).flatten();
            arrays.iter().map(|array| next(array).map_or_else(|| array.to_arrow(), Ok)).collect()
        })
    }

    /// Copies the strings into a new heap if the export would otherwise download a large heap for
    /// few rows.
    fn with_compact_heap(&self) -> Result<Array> {
        if !matches!(self.data_type(), DataType::Utf8View | DataType::BinaryView) {
            return Ok(self.clone());
        }
        let most = SPARSE_HEAP_BYTES + SPARSE_ROW_BYTES * self.len();
        self.with_new_heap_if(|heap| heap.was_made_on_device() && heap.bytes() > most)
    }

    /// Copies its strings into a heap of their own, if it has rows and a heap that `is_sparse`.
    pub(super) fn with_new_heap_if(&self, is_sparse: impl FnOnce(&Heap) -> bool) -> Result<Array> {
        let column = self.stored_column()?;
        match !self.is_empty() && column.heap.as_deref().is_some_and(is_sparse) {
            true => Scope::new(self.len()).strings_of(std::slice::from_ref(self), column),
            false => Ok(self.clone()),
        }
    }
}
