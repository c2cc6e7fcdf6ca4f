//! Loops over strings of any length.
//!
//! A fold is a routine that advances a 128-bit state by a bounded number of steps. The state starts
//! at zero; its first word is the result, and its last is 1 when that is final. Where one call is
//! enough for the longest string, the fold is part of the kernel. Otherwise the rows that remain
//! are gathered and called again, so no thread runs long and short rows do not wait.

use super::{Scope, Value};
use crate::column::{Column, Physical, Selection, gather};
use crate::error::Result;
use crate::formula::{CompareOp, Cost, Formula, Function, Routine};

/// `WINDOW` of wgsl/lib/program/memory.wgsl.
const WINDOW: usize = 1024;

#[derive(Clone, Copy)]
pub struct Fold {
    pub library: &'static str,
    pub name: &'static str,
    /// Enough for every row.
    pub steps: usize,
}

impl Fold {
    /// One that may take a step for each byte of `strings`.
    pub fn by_bytes(library: &'static str, name: &'static str, strings: &Value) -> Result<Self> {
        Ok(Self { library, name, steps: strings.strings().longest()? + 1 })
    }

    /// One that takes four bytes a step.
    pub fn by_words(library: &'static str, name: &'static str, strings: &Value) -> Result<Self> {
        Self::by_bytes(library, name, strings)
            .map(|fold| Self { steps: fold.steps / 4 + 1, ..fold })
    }

    fn advance(self, state: Formula, operands: &[Formula]) -> Formula {
        let Self { library, name, steps } = self;
        let cost = Cost { weight: 20, steps: steps.min(WINDOW) + 1 };
        let routine = Routine { library, name, result: Physical::I128, cost };
        Formula::call(Function::Routine(routine), [&[state], operands].concat())
    }

    /// The results. Rows that are not there yet get `calls` more, and then twice as many.
    fn finish(self, states: Column, operands: &[Formula], calls: usize) -> Result<Formula> {
        let held = Formula::column(states.clone());
        let open = held
            .apply(Function::Word(3))
            .compare(CompareOp::Eq, Formula::constant(Physical::INDEX, 0));
        let pending = Selection::new(&open.evaluate()?)?;
        if pending.count() == 0 {
            return Ok(held.apply(Function::Word(0)));
        }
        let of_pending = |operand: &Formula| match operand.for_any_rows() {
            None => pending.apply(&operand.evaluate_over(states.len())?).map(Formula::column),
            Some(same) => Ok(same),
        };
        let operands = operands.iter().map(of_pending).collect::<Result<Vec<_>>>()?;
        let mut later = pending.apply(&states)?;
        for _ in 0..calls {
            later = self.advance(Formula::column(later), &operands).evaluate()?;
        }
        let later = self.finish(later, &operands, 2 * calls)?.evaluate()?;
        let later = Formula::column(gather(&later, &pending.positions()?)?);
        open.if_else(later, held.apply(Function::Word(0))).evaluate().map(Formula::column)
    }
}

impl Scope {
    /// The fold's 32-bit result, which is null if an operand is.
    pub fn fold(&self, fold: Fold, operands: &[Formula]) -> Result<Formula> {
        let states = fold.advance(Formula::constant(Physical::I128, 0), operands);
        match fold.steps > WINDOW {
            true => fold.finish(states.evaluate_over(self.rows)?, operands, 1),
            false => Ok(states.apply(Function::Word(0))),
        }
    }

    /// A fold whose first operands are the views and the memory of `strings`.
    pub fn fold_text(&self, fold: Fold, strings: &Value, others: &[Formula]) -> Result<Formula> {
        self.fold(fold, &[&[strings.formula.clone(), strings.memory()], others].concat())
    }
}
