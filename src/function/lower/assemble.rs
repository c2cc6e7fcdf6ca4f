//! Strings that need new bytes: they are measured, placed by a prefix sum, and written
//! into a new heap.

use std::sync::Arc;

use super::fold::Fold;
use super::value::{Text, length_of};
use super::{Scope, Value, routine};
use crate::column::{Array, Column, Heap, Kind, Physical, prefix_sums};
use crate::error::Result;
use crate::formula::{ArithOp, CompareOp, Fault, Formula, Memory, evaluate_all};

impl Scope {
    /// See [`choose`](Self::choose). Only views are chosen if all point into the same bytes.
    pub fn choose_text(
        &self,
        branches: &[Value],
        pick: impl Fn(&[Formula]) -> Formula,
    ) -> Result<Value> {
        let views = pick(&branches.iter().map(|branch| branch.formula.clone()).collect::<Vec<_>>());
        let is_null = Value::is_null_literal;
        let first = branches.iter().find(|branch| !is_null(branch)).unwrap_or(&branches[0]);
        let memory = &first.strings().memory;
        if branches
            .iter()
            .all(|branch| is_null(branch) || branch.strings().memory.heap == memory.heap)
        {
            let text = Some(Text::new(memory.clone(), &views, self.rows));
            return Ok(Value { text, ..first.with_views(views) });
        }
        // Each branch's number, null where the branch is.
        let number = |index: usize| Formula::literal(Physical::INDEX, Some(index as u128));
        let numbered = branches.iter().enumerate().map(|(index, branch)| {
            length_of(&branch.formula)
                .arith(ArithOp::Mul, number(0))
                .arith(ArithOp::Add, number(index))
        });
        let chosen = Formula::column(pick(&numbered.collect::<Vec<_>>()).evaluate_over(self.rows)?);
        self.assemble(first, &length_of(&views), |target, start| {
            let write = |(index, branch): (usize, &Value)| {
                let is_chosen = chosen.compare(CompareOp::Eq, number(index));
                self.copy(
                    branch,
                    target,
                    is_chosen.if_else(start.clone(), Formula::literal(Physical::U64, None)),
                )
            };
            self.perform(branches.iter().enumerate().map(write).collect::<Result<_>>()?)
        })
    }

    /// The rows of a string `array`, in a `heap` that has a copy of its bytes `shift` bytes further on.
    pub fn moved_to(&self, array: &Array, heap: &Arc<Heap>, shift: usize) -> Result<Column> {
        let (strings, shift) = (self.read(array, None)?, Formula::word(shift as u64));
        let moved = routine("rewrite", "text_view_moved", Physical::VIEW, 5);
        let views = moved.call([&strings.formula, &strings.memory(), &shift]).evaluate()?;
        Ok(Column { kind: Kind::String, heap: Some(heap.clone()), ..views })
    }

    /// The strings of `parts`, whose views and validity lie end to end in `rows`, in one heap.
    pub fn strings_of(&self, parts: &[Array], rows: Column) -> Result<Array> {
        let like = self.read(&parts[0].with_rows(rows), None)?;
        self.array(self.assemble(&like, &length_of(&like.formula), |target, start| {
            let (starts, mut first) = (start.evaluate_over(self.rows)?, 0);
            parts.iter().try_for_each(|part| {
                let (scope, start) =
                    (Scope::new(part.len()), starts.slice(first..first + part.len())?);
                first += part.len();
                scope.perform(vec![scope.copy(
                    &scope.read(part, None)?,
                    target,
                    Formula::column(start),
                )?])
            })
        })?)
    }

    /// Writes each string at `start`, unless that is null.
    pub fn copy(&self, strings: &Value, target: &Formula, start: Formula) -> Result<Formula> {
        self.fold_text(
            Fold::by_words("rewrite", "text_write", strings)?,
            strings,
            &[target.clone(), start],
        )
    }

    /// Runs folds for what they write.
    pub fn perform(&self, writes: Vec<Formula>) -> Result<()> {
        let flags: Vec<_> = writes.iter().map(|written| written.cast(Physical::BOOL)).collect();
        evaluate_all(&flags, self.rows).map(drop)
    }

    /// Strings of `length` bytes, of the type of `like`. `write` gets the new heap and each string's
    /// address there, and fills it. Waits for the device.
    pub fn assemble(
        &self,
        like: &Value,
        length: &Formula,
        write: impl FnOnce(&Formula, Formula) -> Result<()>,
    ) -> Result<Value> {
        // Every row is written, so even one that a filter drops must fit.
        let every_row = Scope { kept: None, ..self.clone() };
        let length = every_row.cast_exactly(
            length,
            Physical { kind: Kind::Signed, bits: 32 },
            Fault::OutOfRange,
        );
        let lengths = length.evaluate_over(self.rows)?;
        let (ends, total) = prefix_sums(&lengths, 64)?;
        let heap = Arc::new(Heap::zeroed(total as usize)?);
        let length = Formula::column(lengths);
        let start = Formula::column(ends).arith(ArithOp::Sub, length.cast(Physical::U64));
        write(&Formula::target(&heap), start.clone())?;

        let memory = Memory { heap, literal: false };
        let view_at = routine("rewrite", "text_view_at", Physical::VIEW, 10);
        let views =
            Formula::column(view_at.call([&Formula::memory(&memory), &start, &length]).evaluate()?);
        Ok(Value { text: Some(Text::new(memory, &views, self.rows)), ..like.with_views(views) })
    }
}
