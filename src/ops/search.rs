//! Binary search in a sorted column, and the expansion of counts into rows by a load-balanced
//! search.

use std::ops::Range;

use super::cumulative::{Running, running};
use crate::column::{Column, Form, MAX_ROWS, Pass, Physical};
use crate::error::{Error, Result};
use crate::formula::{ArithOp, Formula, Program};
use crate::function::Scope;
use crate::gpu::{ClosedSet, Dispatch, Frequency};

fn kernel() -> Pass {
    Pass::new(Dispatch::new("ops/search")).form("sorted", Form::bits(64))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    let operands = [Physical::U64, Physical::INDEX, Physical::INDEX];
    set.add(Frequency::Common, Program::declared(kernel(), &operands));
}

/// For each of `rows` rows, how many of the unsigned 64-bit values in rows `first..end` of `sorted`
/// are below `wanted`, or equal to it if `or_equal`. It is zero if `first` is null.
pub(super) fn count_below(
    sorted: &Column,
    [wanted, first, end]: [Formula; 3],
    or_equal: bool,
    rows: usize,
) -> Result<Column> {
    let out = Column::new(Physical::INDEX, rows, false)?;
    let program = Program::new(&[wanted, first, end], rows)?;
    for span in sorted.values.spans().chain((sorted.len() == 0).then_some(0..0)) {
        let pass = kernel().with(|kernel| {
            kernel
                .param("sorted_first", span.start)
                .param("sorted_end", span.end)
                .param("or_equal", or_equal.into())
        });
        program.visit(pass.window("sorted", sorted, span), Some(&out))?;
    }
    Ok(out)
}

/// The rows produced by repeating each input row some number of times.
pub(super) struct Expansion {
    /// Where each row's repeats end.
    ends: Column,
    counts: Formula,
    total: u64,
}

impl Expansion {
    /// For unsigned `counts` without nulls. Waits for the device.
    pub fn new(counts: &Formula, rows: usize) -> Result<Self> {
        let counts = counts.cast(Physical::INDEX).evaluate_over(rows)?;
        let ends = running(Running::Sum, &counts, None, Physical::U64)?;
        let last = ends.values.slice(rows.saturating_sub(1)..rows)?.read::<u64>()?;
        Ok(Self {
            ends,
            counts: Formula::column(counts),
            total: last.first().copied().unwrap_or(0),
        })
    }

    pub fn total(&self) -> usize {
        self.total as usize
    }

    pub fn ends(&self) -> &Column {
        &self.ends
    }

    /// For each of these output rows: the input row that it repeats, and that row's `starts` plus
    /// the number of its earlier repeats.
    pub fn rows(&self, rows: Range<usize>, starts: &Formula) -> Result<(Column, Formula)> {
        let index = |value: usize| Formula::literal(Physical::INDEX, Some(value as u128));
        let position = Formula::row().arith(ArithOp::Add, index(rows.start));
        let range = [position.cast(Physical::U64), index(0), index(self.ends.len())];
        let owners = count_below(&self.ends, range, true, rows.len())?;
        let before = Formula::column(self.ends.clone())
            .cast(Physical::INDEX)
            .arith(ArithOp::Sub, self.counts.clone());
        let moves = starts.arith(ArithOp::Sub, before).evaluate_over(self.ends.len())?;
        let moved = Scope::new(rows.len()).take(moves, &Formula::column(owners.clone()))?;
        Ok((owners, position.arith(ArithOp::Add, moved)))
    }
}

/// Refuses `what` if it has more rows than a column can.
pub(crate) fn check_rows(what: &str, rows: usize) -> Result<()> {
    if rows <= MAX_ROWS {
        return Ok(());
    }
    Err(Error::Unsupported(format!("{what} of {rows} rows; the limit is {MAX_ROWS}")))
}
