//! Chooses between reading a column for a few rows, and reading all of it, which later queries then
//! find on the device.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use arrow::datatypes::DataType;
use lru::LruCache;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::Scan;
use crate::error::Result;
use crate::ops::import_cache_limit;
use crate::parquet::selection::{Group, RowSelection, within};

/// A column is read whole if the pages of the few rows are more than this share of it.
pub(crate) const MAX_SPARSE_SHARE: f64 = 0.5;
const MAX_REMEMBERED: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

impl Scan {
    /// Whether a field is read only for its own sake, and gives the same values for some rows as for
    /// all. A dictionary does not, since its entries show.
    pub fn can_defer(&self, field: usize) -> bool {
        let is_filtered = || self.filter.leaves().iter().any(|leaf| leaf.column == field);
        self.file_field(field).is_some_and(|field| !has_dictionary(field.data_type()))
            && !is_filtered()
    }

    /// Whether to read a field for `all` rows, of which only a `few` are wanted. If it `may_stay` on
    /// the device, the rule for ski rental applies: it is read whole once sparse reads have cost as much.
    pub fn should_read_whole(
        &self,
        field: usize,
        all: &RowSelection,
        few: &RowSelection,
        may_stay: bool,
    ) -> Result<bool> {
        static SPENT: LazyLock<Mutex<LruCache<u64, f64>>> =
            LazyLock::new(|| Mutex::new(LruCache::sparse(MAX_REMEMBERED)));
        let absent = |rows| 1.0 - self.resident_share(field, rows);
        if few.rows() == 0 || absent(few) == 0.0 {
            return Ok(false);
        }
        let sparse = few.0.par_iter().map(|group| self.page_bytes(field, group));
        let whole = all.0.iter().map(|group| {
            let share =
                group.row_count() as f64 / self.files[group.file].rows_of(group.group) as f64;
            share * self.chunk_bytes(field, group)
        });
        let share = absent(few) * sparse.sum::<Result<f64>>()?
            / (absent(all) * whole.sum::<f64>()).max(1.0);
        let bytes = all.rows().saturating_mul(self.stored_row_bytes(field, all));
        if !may_stay || bytes > import_cache_limit(None) {
            return Ok(share > MAX_SPARSE_SHARE);
        }
        let (id, mut by_column) = (self.column_id(field), SPENT.lock());
        let spent = share + by_column.pop(&id).unwrap_or(0.0);
        let is_whole = share > MAX_SPARSE_SHARE || spent > 1.0;
        if !is_whole {
            by_column.put(id, spent);
        }
        Ok(is_whole)
    }

    fn chunk_bytes(&self, field: usize, group: &Group) -> f64 {
        self.sizes_in(field, group).map(|size| size.file_bytes).sum()
    }

    /// The bytes in the file of the pages that have these rows. A nested column's pages do not say
    /// which rows they have.
    fn page_bytes(&self, field: usize, group: &Group) -> Result<f64> {
        let stored = self.columns[field].origins[group.file].stored();
        let Some(flat) = stored.filter(|stored| !stored.field.data_type().is_nested()) else {
            return Ok(self.chunk_bytes(field, group));
        };
        let (file, mut end) = (&self.files[group.file], 0);
        // A file that has changed is reported as that, and not as damaged.
        let pages = file.pages(group.group, flat.leaves.start);
        let pages = pages.or_else(|error| file.check_unchanged().and(Err(error)))?;
        let wanted = pages.data.iter().filter(|page| {
            end += page.values;
            within(&group.rows, end - page.values..end).next().is_some()
        });
        Ok(wanted.chain(&pages.dictionary).map(|page| (page.lead + page.stored) as f64).sum())
    }
}

fn has_dictionary(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Dictionary(..) => true,
        Struct(fields) => fields.iter().any(|field| has_dictionary(field.data_type())),
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => {
            has_dictionary(item.data_type())
        }
        _ => false,
    }
}
