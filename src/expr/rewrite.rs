//! What an optimizer asks of expressions, and the new ones that it makes.

use super::{Expr, Form, Literal};
use crate::function::PredicateKind;

impl Expr {
    pub(crate) fn of_form(form: Form) -> Expr {
        Expr::new(form, None)
    }

    pub(crate) fn of_literal(literal: Literal) -> Expr {
        Expr::of_form(Form::Literal(literal))
    }

    /// The column's name, if it only reads one.
    #[doc(hidden)]
    pub fn as_column(&self) -> Option<&str> {
        if let Form::Column(name) = self.form() { Some(name) } else { None }
    }

    pub(crate) fn as_literal(&self) -> Option<&Literal> {
        if let Form::Literal(literal) = self.form() { Some(literal) } else { None }
    }

    /// Its kind and arguments, if it is a condition that has a [`PredicateKind`].
    pub(crate) fn as_predicate(&self) -> Option<(PredicateKind, &[Expr])> {
        let Form::Call(function, arguments) = self.form() else { return None };
        Some((function.predicate()?, arguments))
    }

    /// The names that it reads, with repeats.
    #[doc(hidden)]
    pub fn columns(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.visit_columns(&mut |name| names.push(name));
        names
    }

    pub(crate) fn is_constant(&self) -> bool {
        match self.form() {
            Form::Call(_, operands) => operands.iter().all(Expr::is_constant),
            Form::Literal(_) => true,
            Form::Column(_) | Form::Analytic(_) | Form::Invalid(_) => false,
        }
    }

    /// The same expression over other names; `None` if one has no other.
    pub(crate) fn renamed<'a>(&self, name_of: &impl Fn(&str) -> Option<&'a str>) -> Option<Expr> {
        Some(match self.form() {
            Form::Column(name) => super::col(name_of(name)?),
            Form::Call(function, operands) => {
                let operands = operands.iter().map(|operand| operand.renamed(name_of));
                Expr::of_form(Form::Call(function, operands.collect::<Option<_>>()?))
            }
            Form::Analytic(_) => return None,
            Form::Literal(_) | Form::Invalid(_) => self.clone(),
        })
    }

    /// Conditions that are all true exactly where this one is.
    pub(crate) fn conjuncts(&self) -> Vec<Expr> {
        match self.as_predicate() {
            Some((PredicateKind::And, operands)) => {
                operands.iter().flat_map(Expr::conjuncts).collect()
            }
            _ => vec![self.clone()],
        }
    }
}
