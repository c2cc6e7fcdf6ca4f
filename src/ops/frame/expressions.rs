//! Expressions over a frame's columns.

use std::collections::HashMap;

use super::{Frame, Lazy};
use crate::error::Result;
use crate::expr::{Analytic, Expr, Form};
use crate::formula::Formula;
use crate::function::{Input, Value};

/// If the expressions have more nodes than this, it pays to compact the frame before evaluating
/// them.
const MANY_FORMS: usize = 32;

/// Where the column of a name is in a frame.
pub(crate) type Positions<'a> = &'a dyn Fn(&str) -> Result<usize>;

impl Frame {
    /// One column for each expression. A bare column is carried, whatever its type.
    pub fn project<'a>(
        &self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        positions: Positions,
    ) -> Result<Frame> {
        let mut reader = Reader { frame: self, positions, known: HashMap::new() };
        let column = |expr: &Expr| match expr.form() {
            Form::Column(name) => Ok(self.columns[positions(name)?].clone()),
            _ => reader.value(expr).map(Lazy::Computed),
        };
        let columns = exprs.into_iter().map(column).collect::<Result<_>>()?;
        Ok(Frame { scope: self.scope.clone(), columns })
    }

    /// Compacts the frame if that would save much of the work of evaluating `exprs`.
    pub fn compact_for(self, exprs: &[&Expr]) -> Result<Frame> {
        let computed = exprs.iter().filter(|expr| expr.as_column().is_none());
        let forms: usize = computed.map(|expr| expr.forms()).sum();
        if forms > MANY_FORMS { self.compact_if_sparse() } else { Ok(self) }
    }

    pub fn filter(self, predicate: &Expr, positions: Positions) -> Result<Frame> {
        let frame = self.compact_for(&[predicate])?;
        let kept = Reader { frame: &frame, positions, known: HashMap::new() }.value(predicate)?;
        Ok(frame.keep(kept.formula))
    }

    /// Evaluates `required` now, whatever later steps read. It is true in every row that it does not
    /// fail, and the next wait reports those.
    pub fn check(self, required: &Expr, positions: Positions) -> Result<Frame> {
        let had_filter = self.scope.kept.is_some();
        let mut frame = self.filter(required, positions)?.evaluate_filter()?;
        frame.scope.kept.take_if(|_| !had_filter);
        Ok(frame)
    }

    /// The same rows, with nothing left to evaluate for the filter. It stays pending as a mask unless
    /// columns are computed, which is then done for only the rows that it keeps.
    pub fn masked(self) -> Result<Frame> {
        if self.computes() { self.compact() } else { self.evaluate_filter() }
    }

    fn evaluate_filter(mut self) -> Result<Frame> {
        let mask = self.scope.kept.take().map(|kept| kept.evaluate_over(self.rows()));
        self.scope.kept = mask.transpose()?.map(Formula::column);
        Ok(self)
    }
}

/// Turns expressions over a frame into values.
struct Reader<'a> {
    frame: &'a Frame,
    positions: Positions<'a>,
    /// The values already built, of columns and of subexpressions without literals.
    known: HashMap<Expr, Value>,
}

impl Reader<'_> {
    /// The value of an expression that stands alone.
    fn value(&mut self, expr: &Expr) -> Result<Value> {
        let (input, scope) = (self.input(expr)?, &self.frame.scope);
        scope.decoded(scope.coerce(&input, &input.argument().alone())?)
    }

    fn input(&mut self, expr: &Expr) -> Result<Input> {
        if let Some(value) = self.known.get(expr) {
            return Ok(Input::Value(value.clone()));
        }
        let value = match expr.form() {
            Form::Analytic(_) => return Err(Analytic::misplaced()),
            Form::Invalid(error) => return Err(error.clone()),
            Form::Literal(literal) => return Ok(Input::Literal(literal.clone())),
            Form::Column(name) => self.frame.value((self.positions)(name)?),
            Form::Call(function, operands) => {
                let mut inputs = Vec::with_capacity(operands.len());
                for operand in operands {
                    inputs.push(self.input(operand)?);
                }
                self.frame.scope.apply(function, &inputs)
            }
        }?;
        self.known.extend((!expr.has_literals()).then(|| (expr.clone(), value.clone())));
        Ok(Input::Value(value))
    }
}
