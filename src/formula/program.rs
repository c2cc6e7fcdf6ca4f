//! Runs formulas that fit one kernel, in whichever tier is due.

use std::cell::OnceCell;
use std::ops::Range;

use super::fit::fit_together;
use super::fused::{Fused, define_result};
use super::interpret::Interpreted;
use super::needs::Needs;
use super::{Banks, ColumnSpan, Formula, Slots, post_order, tier};
use crate::column::{Column, Pass, Physical};
use crate::error::Result;
use crate::gpu::{Dispatch, defines};

/// Formulas whose values a kernel gets as `v0`, `v1`, ... A fused kernel computes them as it goes.
/// Otherwise the interpreter stores them, a span of rows at a time, for a kernel of the closed set.
pub(crate) struct Program {
    formulas: Vec<Formula>,
    rows: usize,
    needs: Needs,
    fused: OnceCell<Fused>,
    interpreted: OnceCell<Interpreted>,
}

impl Program {
    /// The caller ensures that `formulas` would fit its kernel if all were stored columns.
    pub fn new(formulas: &[Formula], rows: usize) -> Result<Self> {
        Ok(Self::of_fitted(fit_together(formulas, rows)?, rows))
    }

    pub(super) fn of_fitted(formulas: Vec<Formula>, rows: usize) -> Self {
        let needs = Needs::of(&post_order(&formulas));
        Self { formulas, rows, needs, fused: OnceCell::new(), interpreted: OnceCell::new() }
    }

    /// The maximum loop iterations for one row.
    pub fn steps(&self) -> usize {
        self.needs.cost.steps
    }

    /// `pass` as a fused kernel over the formulas' columns, whatever the tier.
    pub fn fused(&self, pass: Pass) -> Result<Pass> {
        self.code()
            .describe(pass, &self.needs)?
            .try_with(|kernel| self.code().bind(kernel, &self.needs))
    }

    /// [`fused`](Self::fused), or `None` if the formulas are to be interpreted this time.
    pub fn fused_if_due(&self, pass: &Pass) -> Result<Option<Pass>> {
        let mut described = None;
        let kernel = || {
            let pass = described.insert(self.code().describe(pass.clone(), &self.needs)?);
            pass.launch(0..self.rows.min(1))
        };
        if self.rows == 0
            || !tier::is_fused(self.needs.shape, kernel, || {
                Ok(self.interpreted()?.overhead(self.rows))
            })?
        {
            return Ok(None);
        }
        match described {
            Some(pass) => pass.try_with(|kernel| self.code().bind(kernel, &self.needs)).map(Some),
            None => self.fused(pass.clone()).map(Some),
        }
    }

    /// Interprets the formulas, and gives `consume` their values for one span of rows after another.
    pub fn each_stored_span(
        &self,
        consume: impl FnMut(&[ColumnSpan], Range<usize>) -> Result<()>,
    ) -> Result<()> {
        self.interpreted()?.each_span(&self.needs, self.rows, consume)
    }

    /// Runs a kernel built on wgsl/lib/program/operands.wgsl and wgsl/lib/each_row.wgsl. It may write
    /// each row of `out`, which has no nulls.
    pub fn visit(&self, pass: Pass, out: Option<&Column>) -> Result<()> {
        let run = |pass: &Pass, rows| match out {
            Some(out) => pass.update(out, rows),
            None => pass.visit(rows),
        };
        if let Some(fused) = self.fused_if_due(&pass)? {
            return run(&fused, 0..self.rows);
        }
        let types: Vec<_> = self.formulas.iter().map(Formula::physical).collect();
        self.each_stored_span(|columns, rows| {
            let (mut slots, mut description) = (Slots::inputs(), Slots::ZEROS);
            let bind = |mut kernel| {
                for (index, column) in columns.iter().enumerate() {
                    (kernel, description) = slots.bind(kernel, column);
                    kernel = kernel.array(format!("v{index}_column"), vec![description]);
                }
                Self::reading_stored(kernel, &types)
            };
            run(&pass.clone().with(bind), rows)
        })
    }

    /// The variant of `pass` that [`visit`](Self::visit) runs on stored values as wide as `types`.
    pub fn declared(pass: Pass, types: &[Physical]) -> Dispatch {
        pass.with(|kernel| Self::reading_stored(kernel, types)).declared()
    }

    fn reading_stored(kernel: Dispatch, types: &[Physical]) -> Dispatch {
        let (mut banks, mut results) = (Banks::default(), Vec::new());
        for (index, physical) in types.iter().enumerate() {
            let opaque = Physical { bits: physical.bits.max(32), ..Physical::INDEX };
            banks.add(opaque, true);
            results.push(define_result(index, opaque, true));
        }
        let formula = defines! { stored: true, results: results, in_flight: 4 };
        kernel.define("formula", formula).define("slots", banks.define(1)).with_spares()
    }

    /// Writes the values to `outs`, which are new. No formula is a plain column.
    pub(super) fn fill(&self, outs: &[Column]) -> Result<()> {
        match self.fused_if_due(&Pass::new(Dispatch::new("formula/evaluate")))? {
            Some(fused) => fused.fill(outs),
            None => self.interpreted()?.fill(&self.needs, outs),
        }
    }

    fn code(&self) -> &Fused {
        self.fused.get_or_init(|| Fused::new(&self.formulas, &self.needs))
    }

    fn interpreted(&self) -> Result<&Interpreted> {
        if let Some(interpreted) = self.interpreted.get() {
            return Ok(interpreted);
        }
        let interpreted = Interpreted::new(&self.formulas, &self.needs)?;
        Ok(self.interpreted.get_or_init(|| interpreted))
    }
}
