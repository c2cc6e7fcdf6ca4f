//! What the footers say of a scan's columns.

use std::cmp::Ordering;

use super::Scan;
use crate::parquet::columns::Origin;
use crate::parquet::filter::FilterValue;
use crate::parquet::prune::chunk_bounds;
use crate::parquet::selection::{Group, RowSelection};

impl Scan {
    /// The null count of a field in the row groups of `selection`, and an upper bound on its
    /// distinct values.
    pub fn counts(&self, field: usize, selection: &RowSelection) -> [Option<usize>; 2] {
        [0, 1].map(|at| {
            let count = |group| self.counts_in(field, group)?[at];
            selection
                .0
                .iter()
                .try_fold(0, |sum: usize, group| sum.checked_add(count(group)? as usize))
        })
    }

    pub(super) fn counts_in(
        &self,
        field: usize,
        &Group { file, group, .. }: &Group,
    ) -> Option<[Option<u64>; 2]> {
        let origin = &self.columns[..self.selected].get(field)?.origins[file];
        let file = &self.files[file];
        Some(match origin {
            Origin::Constant(value) => {
                let nulls = value.logical_null_count() * file.rows_of(group);
                [Some(nulls as u64), Some(1)]
            }
            Origin::Stored(stored) if stored.field.data_type().is_nested() => return None,
            Origin::Stored(stored) => {
                let leaf = stored.leaves.start;
                let footer = file.metadata().row_group(group).column(leaf).statistics();
                [file.nulls(group, leaf), footer.and_then(|footer| footer.distinct_count_opt())]
            }
        })
    }

    /// The least and greatest stored value of a field in the row groups of `selection`.
    pub fn bounds(&self, field: usize, selection: &RowSelection) -> Option<[FilterValue; 2]> {
        let column = self.columns[..self.selected].get(field)?;
        let of_group = |&Group { file, group, .. }: &Group| {
            chunk_bounds((file, &self.files[file]), column, group)
        };
        let extreme =
            |a: FilterValue, b: FilterValue, side| Some(if b.compare(&a)? == side { b } else { a });
        let has_values = |group: &&Group| {
            let nulls = self.counts_in(field, group).and_then(|[nulls, _]| nulls);
            nulls != Some(self.files[group.file].rows_of(group.group) as u64)
        };
        let mut groups = selection.0.iter().filter(has_values).map(of_group);
        let first = groups.next()??;
        groups.try_fold(first, |[min, max], next| {
            let [low, high] = next?;
            Some([extreme(min, low, Ordering::Less)?, extreme(max, high, Ordering::Greater)?])
        })
    }
}
