//! Exchanges a column of [row numbers](Frame::numbered) for the rows that it names.

use super::Frame;
use crate::column::Physical;
use crate::error::Result;
use crate::formula::{ArithOp, Formula};

impl Frame {
    /// If at most `max_rows` rows pass the filter, compacts and also returns the row numbers in
    /// `column`. Waits for the device.
    pub fn listing_if_few(
        self,
        column: usize,
        max_rows: usize,
    ) -> Result<(Frame, Option<Vec<usize>>)> {
        let frame = self.compact_if(|count| count <= max_rows)?;
        if frame.scope.kept.is_some() || frame.rows() > max_rows {
            return Ok((frame, None));
        }
        let numbers = frame.arrays_at([column])?[0].column()?.values.read::<u64>()?;
        Ok((frame, Some(numbers.into_iter().map(|number| number as usize).collect())))
    }

    /// Appends the rows of `other` that `column` names, as a lazy gather. `other` must have no filter,
    /// and its rows are numbered from `first`.
    pub fn append_numbered(self, column: usize, other: &Frame, first: usize) -> Result<Frame> {
        let first = Formula::literal(Physical::U64, Some(first as u128));
        let index = self.value(column)?.formula.arith(ArithOp::Sub, first).cast(Physical::INDEX);
        self.append_gathered(other, &index)
    }
}
