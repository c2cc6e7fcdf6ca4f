//! Reads the columns that a scan of Parquet files has deferred, for the rows that are left.

use std::ops::Range;

use super::host::Table;
use super::parquet::ParquetTable;
use super::{Deferral, DeferredColumns, MAX_LISTED_ROWS};
use crate::column::{Column, small_rows};
use crate::error::Result;
use crate::ops::Frame;
use crate::parquet::{RowSelection, Scan};

/// Columns are deferred if the scan may well have this many rows for each that is left. Far fewer are
/// likely to be in every page, but an estimate cannot tell a rare value from a very rare one.
const MIN_ROWS_PER_SURVIVOR: usize = 512;
/// And if they take at least this multiple of [`small_rows`] in bytes, 16 MiB on a GPU. Reading fewer
/// takes no longer than the waits that deferring them adds.
const MIN_BYTES: usize = 4;
/// The rows that are left are listed on the host if the scan has this many for each.
const MIN_ROWS_PER_LISTED: usize = MIN_ROWS_PER_SURVIVOR / 8;

/// The positions in `projection` of the columns that are worth deferring. None is, if it is resident.
pub(super) fn worth_deferring(
    scan: &Scan,
    projection: &[usize],
    selected: &RowSelection,
    batch_rows: usize,
    offers: Vec<Deferral>,
) -> Result<Vec<usize>> {
    let (rows, mut deferred) = (selected.rows(), Vec::new());
    for Deferral { mut columns, survivors } in offers {
        let mut bytes = 0.0;
        columns.retain(|&at| {
            let field = projection[at];
            let absent = 1.0 - scan.resident_share(field, selected);
            let is_deferred = absent > 0.0 && scan.can_defer(field);
            if is_deferred {
                bytes += absent * rows as f64 * scan.stored_row_bytes(field, selected) as f64;
            }
            is_deferred
        });
        if bytes >= (MIN_BYTES * small_rows()?) as f64
            && survivors() <= batch_rows.min(rows / MIN_ROWS_PER_SURVIVOR) as f64
        {
            deferred.extend(columns);
        }
    }
    Ok(deferred)
}

pub(super) struct DeferredScan<'a> {
    table: &'a ParquetTable,
    projection: Vec<usize>,
    deferred: Vec<usize>,
    /// The scan's batches, each of which fits the budget with all its columns, and their row numbers.
    pieces: Vec<(RowSelection, Range<usize>)>,
    rows: usize,
}

impl<'a> DeferredScan<'a> {
    pub fn new(
        table: &'a ParquetTable,
        projection: Vec<usize>,
        deferred: Vec<usize>,
        pieces: Vec<RowSelection>,
    ) -> Self {
        let mut rows = 0;
        let numbered = |piece: RowSelection| {
            let first = rows;
            rows += piece.rows();
            (piece, first..rows)
        };
        let pieces = pieces.into_iter().map(numbered).collect();
        Self { table, projection, deferred, pieces, rows }
    }

    pub fn batches(&self) -> usize {
        self.pieces.len()
    }

    /// One batch, with its rows' numbers in place of each deferred column.
    pub fn batch(&self, at: usize) -> Result<Frame> {
        let (piece, numbers) = &self.pieces[at];
        let columns = 0..self.projection.len();
        let early: Vec<_> = columns.clone().filter(|&at| !self.has(at)).collect();
        let frame = self.table.read(&self.fields(&early), piece, self.rows)?;
        let position = |at| early.binary_search(&at).unwrap_or(early.len());
        Ok(frame.numbered(numbers.start).pick(columns.map(position)))
    }

    fn fields(&self, columns: &[usize]) -> Vec<usize> {
        columns.iter().map(|&at| self.projection[at]).collect()
    }

    fn piece_of(&self, row: usize) -> usize {
        self.pieces.partition_point(|(_, rows)| rows.end <= row).min(self.pieces.len() - 1)
    }

    /// The rows of these distinct `numbers`, in that order.
    fn listed(&self, fields: &[usize], numbers: &[usize]) -> Result<Frame> {
        let mut sorted = numbers.to_vec();
        sorted.sort_unstable();
        let by_piece = sorted.chunk_by(|&a, &b| self.piece_of(a) == self.piece_of(b));
        let frame = match Vec::from_iter(by_piece)[..] {
            [] | [_] => self.of_one_piece(fields, &sorted)?,
            // Spilling a piece's rows lets go of its pages.
            ref pieces => {
                let spill = |rows: &&[usize]| Table::spill(self.of_one_piece(fields, rows)?);
                Table::concat(pieces.iter().map(spill))?.import()?
            }
        };
        if sorted == numbers {
            return Ok(frame);
        }
        let rank = |at: usize| sorted.partition_point(|&row| row < numbers[at]) as u32;
        frame.take(&Column::tabulated(numbers.len(), rank)?)
    }

    /// The rows of these ascending `numbers`. Each column is read either for them, or whole.
    fn of_one_piece(&self, fields: &[usize], numbers: &[usize]) -> Result<Frame> {
        let (piece, rows) = &self.pieces[self.piece_of(numbers.first().copied().unwrap_or(0))];
        let positions: Vec<_> = numbers.iter().map(|number| number - rows.start).collect();
        let (scan, few) = (self.table.files(), piece.at(&positions));
        let (mut sparse, mut whole) = (Vec::new(), Vec::new());
        for &field in fields {
            let is_whole = scan.should_read_whole(field, piece, &few, self.pieces.len() == 1)?;
            if is_whole { &mut whole } else { &mut sparse }.push(field);
        }
        let mut frame = self.read(&sparse, &few, rows)?;
        self.table.note_late(&sparse);
        if !whole.is_empty() {
            let positions = Column::tabulated(positions.len(), |at| positions[at] as u32)?;
            frame = frame.append_columns(self.read(&whole, piece, rows)?.take(&positions)?);
        }
        let order = [sparse, whole].concat();
        let position = |field| order.iter().position(|read| read == field).expect("it was read");
        Ok(frame.pick(fields.iter().map(position)))
    }

    /// `selection` is from the piece with these `rows`.
    fn read(
        &self,
        fields: &[usize],
        selection: &RowSelection,
        rows: &Range<usize>,
    ) -> Result<Frame> {
        let scale = self.rows as f64 / rows.len() as f64;
        self.table.counted(|stats| self.table.files().read_more(fields, selection, scale, stats))
    }
}

impl DeferredColumns for DeferredScan<'_> {
    fn has(&self, column: usize) -> bool {
        self.deferred.contains(&column)
    }

    fn append_to(&self, frame: Frame, numbers: usize, columns: &[usize]) -> Result<Frame> {
        let fields = self.fields(columns);
        let max_rows = MAX_LISTED_ROWS.min(self.rows / MIN_ROWS_PER_LISTED);
        let (frame, listed) = frame.listing_if_few(numbers, max_rows)?;
        if let Some(listed) = listed {
            return Ok(frame.append_columns(self.listed(&fields, &listed)?));
        }
        // So many rows have not been sorted, and are therefore of one piece.
        let range = if self.pieces.len() > 1 { frame.integer_range(numbers)? } else { None };
        let (piece, rows) = &self.pieces[range.map_or(0, |[low, _]| self.piece_of(low as usize))];
        frame.append_numbered(numbers, &self.read(&fields, piece, rows)?, rows.start)
    }
}
