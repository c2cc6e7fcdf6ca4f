//! Takes ranges of rows from decoded columns, and joins them.

use std::ops::Range;

use crate::column::{Array, Column, Physical, shift_codes};
use crate::error::Result;
use crate::function::Scope;
use crate::ops::Frame;

/// A block of this size is sliced for any number of rows, which saves launches.
const SMALL_BLOCK_BYTES: usize = 1 << 20;
/// A heap of this size is not worth a wait for the device.
const SMALL_HEAP_BYTES: usize = 64 << 10;

/// Remembers the last row numbers that it made, since a read's columns usually need the same.
#[derive(Default)]
pub(super) struct Taker(Option<(Vec<Range<usize>>, Column)>);

impl Taker {
    /// These rows, in this order. Few rows are copied, so that they do not keep a large block's
    /// memory from being reclaimed.
    pub fn take(&mut self, block: &Array, ranges: &[Range<usize>]) -> Result<Array> {
        let rows: usize = ranges.iter().map(Range::len).sum();
        match ranges {
            [_] if rows == block.len() => return Ok(block.clone()),
            [range] if 2 * rows >= block.len() || block.held_bytes() <= SMALL_BLOCK_BYTES => {
                return Ok(block.with_moved_rows(block.stored_column()?.slice(range.clone())?));
            }
            _ => {}
        }
        let taken = block.gathered(&self.row_numbers(ranges, rows)?)?;
        let column = taken.stored_column()?;
        match column.heap.as_ref().is_some_and(|heap| heap.bytes() > SMALL_HEAP_BYTES) {
            true if 4 * rows < block.len() => Scope::new(rows).strings_of(&[taken], column),
            _ => Ok(taken),
        }
    }

    fn row_numbers(&mut self, ranges: &[Range<usize>], rows: usize) -> Result<Column> {
        if let Some((_, numbers)) = self.0.as_ref().filter(|(last, _)| last == ranges) {
            return Ok(numbers.clone());
        }
        let mut end = 0;
        let shifts = ranges.iter().map(|range| {
            end += range.len();
            (range.len(), range.end.wrapping_sub(end) as u64)
        });
        let numbers = shift_codes(&Column::row_numbers(rows)?, shifts, Physical::INDEX)?;
        Ok(self.0.insert((ranges.to_vec(), numbers)).1.clone())
    }
}

/// `pieces` end to end. Strings stay as codes if every piece has them so.
pub(super) fn concat(pieces: Vec<Array>) -> Result<Array> {
    let is_mixed = pieces.iter().any(|piece| piece.data_type() != pieces[0].data_type());
    let frame = |piece: Array| match is_mixed && piece.dictionary().is_some() {
        true => Frame::new(piece.len(), []).with_entries_of(&piece),
        false => Ok(Frame::new(piece.len(), [piece])),
    };
    let frames = pieces.into_iter().map(frame).collect::<Result<_>>()?;
    Ok(Frame::concat(frames)?.into_arrays()?.1.remove(0))
}
