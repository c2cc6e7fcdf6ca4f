//! The rows of a scan that are read together.

use std::ops::Range;

use arrow::datatypes::DataType;

use super::file::{FileColumn, ParquetFile};
use super::ranges::push_merged;
use crate::column::{Array, Column, Physical, shift_codes};
use crate::error::Result;

/// Sorted, disjoint and non-empty ranges.
pub(super) type Ranges = Vec<Range<usize>>;

/// The parts of `ranges` that lie in `window`.
pub(super) fn within(
    ranges: &[Range<usize>],
    window: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    let first = ranges.partition_point(|range| range.end <= window.start);
    let cut = ranges[first..]
        .iter()
        .map(move |range| range.start.max(window.start)..range.end.min(window.end));
    cut.take_while(|range| !range.is_empty())
}

/// Rows of one row group.
#[derive(Clone)]
pub(super) struct Group {
    pub file: usize,
    pub group: usize,
    /// The number of its first row, counted over all the files.
    pub first_row: usize,
    pub rows: Ranges,
}

impl Group {
    pub fn row_count(&self) -> usize {
        self.rows.iter().map(Range::len).sum()
    }
}

/// Rows that are read together.
#[derive(Clone, Default)]
pub(crate) struct RowSelection(pub(super) Vec<Group>);

/// The selected rows of one column in one row group.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub file: &'a ParquetFile,
    pub column: &'a FileColumn,
    pub group: usize,
    pub rows: &'a [Range<usize>],
    pub verifies_checksums: bool,
}

impl Part<'_> {
    pub fn row_count(&self) -> usize {
        self.rows.iter().map(Range::len).sum()
    }
}

impl RowSelection {
    pub fn rows(&self) -> usize {
        self.0.iter().map(Group::row_count).sum()
    }

    pub(super) fn row_groups(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|group| group.group)
    }

    fn ranges(&self) -> impl Iterator<Item = (&Group, &Range<usize>)> {
        self.0.iter().flat_map(|group| group.rows.iter().map(move |rows| (group, rows)))
    }

    /// The rows at positions `wanted` within this selection.
    pub fn slice(&self, wanted: Range<usize>) -> RowSelection {
        let mut end = 0;
        let mut cut = |rows: &Range<usize>| {
            let start = end;
            end += rows.len();
            let row = |number: usize| rows.start + number.clamp(start, end) - start;
            Some(row(wanted.start)..row(wanted.end)).filter(|range| !range.is_empty())
        };
        let groups = self.0.iter().map(|group| Group {
            rows: group.rows.iter().filter_map(&mut cut).collect(),
            ..*group
        });
        RowSelection(groups.filter(|group| !group.rows.is_empty()).collect())
    }

    /// The rows at these ascending `positions` within this selection.
    pub fn at(&self, positions: &[usize]) -> RowSelection {
        let (mut positions, mut end) = (positions.iter().peekable(), 0);
        let groups = self.0.iter().map(|group| {
            let mut rows = Ranges::new();
            for range in &group.rows {
                end += range.len();
                while let Some(position) = positions.next_if(|&&position| position < end) {
                    let row = range.end - (end - position);
                    push_merged(&mut rows, row..row + 1);
                }
            }
            Group { rows, ..*group }
        });
        RowSelection(groups.filter(|group| !group.rows.is_empty()).collect())
    }

    /// Splits it into one or more batches of at most `max_rows` rows. A row group is split only if
    /// it is larger than that.
    pub fn cut(self, max_rows: usize) -> Vec<RowSelection> {
        let (mut batches, mut rows_left) = (vec![RowSelection::default()], max_rows);
        for group in self.0.into_iter().map(|group| RowSelection(vec![group])) {
            for start in (0..group.rows()).step_by(max_rows) {
                let part = group.slice(start..start.saturating_add(max_rows));
                if part.rows() > rows_left {
                    batches.push(RowSelection::default());
                    rows_left = max_rows;
                }
                rows_left -= part.rows();
                batches.last_mut().expect("there is a first batch").0.extend(part.0);
            }
        }
        batches
    }

    /// The column of row numbers if `data_type` is theirs, and otherwise that of file numbers.
    pub(super) fn index(&self, data_type: &DataType) -> Result<Array> {
        let (rows, mut end, is_rows) = (self.rows(), 0, data_type == &DataType::UInt64);
        let shifts = self.ranges().map(|(group, range)| {
            end += range.len();
            let shift = (group.first_row + range.end).wrapping_sub(end);
            (range.len(), if is_rows { shift } else { group.file } as u64)
        });
        let start =
            if is_rows { Column::row_numbers(rows) } else { Column::zeros(Physical::INDEX, rows) };
        Ok(Array::new(data_type.clone(), shift_codes(&start?, shifts, Physical::of(data_type)?)?))
    }
}
