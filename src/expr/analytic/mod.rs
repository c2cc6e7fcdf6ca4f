//! Aggregates and window functions within an expression. They read several rows, so a plan's binder
//! hoists them into steps, and nothing that evaluates an expression meets one.

mod build;
mod spec;
mod text;

pub use spec::WindowSpec;

use super::{Agg, Expr, Form, WindowFunction};
use crate::error::{Error, Result};

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Analytic {
    /// A function with its operand, if it takes one. [`WindowFunction::Whole`] is an aggregate.
    Call(WindowFunction, Option<Expr>),
    /// Gives its partitions, order and frame to the calls in an expression.
    Over(Expr, Box<WindowSpec>),
}

impl Analytic {
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Analytic::Call(_, operand) => operand.iter().collect(),
            Analytic::Over(inner, spec) => std::iter::once(inner).chain(spec.keys()).collect(),
        }
    }

    /// The error where an expression has to be computed row by row.
    pub fn misplaced() -> Error {
        Error::InvalidInput(
            "only a plan's steps take an aggregate or window, and no join's predicate does".into(),
        )
    }
}

impl Expr {
    pub(crate) fn of_analytic(analytic: Analytic) -> Expr {
        Expr::of_form(Form::Analytic(analytic))
    }

    /// Whether each row's value depends on that row alone.
    #[doc(hidden)]
    pub fn is_row_wise(&self) -> bool {
        self.0.is_row_wise
    }

    /// Its function and operand, if it is a bare aggregate.
    pub(crate) fn as_aggregate(&self) -> Option<(Agg, Option<&Expr>)> {
        let Form::Analytic(Analytic::Call(WindowFunction::Whole(agg), operand)) = self.form()
        else {
            return None;
        };
        Some((*agg, operand.as_ref()))
    }

    /// Whether it has one value for all rows, because it reads columns only through aggregates.
    pub(crate) fn is_reduced(&self) -> bool {
        match self.form() {
            Form::Literal(_) => true,
            Form::Call(_, arguments) => arguments.iter().all(Expr::is_reduced),
            Form::Analytic(_) => self.as_aggregate().is_some(),
            Form::Column(_) | Form::Invalid(_) => false,
        }
    }

    /// A call of a scalar function with each argument changed. Any other form stays as it is.
    pub(crate) fn map_arguments(
        &self,
        mut change: impl FnMut(&Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        let Form::Call(function, arguments) = self.form() else { return Ok(self.clone()) };
        let mut changed = Vec::with_capacity(arguments.len());
        for argument in arguments {
            changed.push(change(argument)?);
        }
        Ok(Expr::new(Form::Call(function, changed), self.0.position))
    }
}
