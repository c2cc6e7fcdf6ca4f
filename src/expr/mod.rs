//! The expression language of docs/expressions.md: its trees, text, builder and types.
//! src/ops/evaluate runs it.

mod agg;
mod automaton;
mod build;
mod call;
mod literal;
mod parse;
mod print;
mod promote;
mod query;
mod rewrite;
mod tokens;
pub(crate) mod types;
mod typing;
mod window;

use std::sync::Arc;

pub use agg::Agg;
pub use build::{coalesce_expr, col, concat_expr, lit};
pub use call::{DatePart, Period, Rounding};
pub use query::Query;
pub use window::WindowFunction;

pub(crate) use automaton::Pattern;
pub(crate) use call::{Call, Ends, TextCall, TextTest};
pub(crate) use literal::{Literal, Stored};
pub(crate) use promote::Argument;
pub(crate) use query::Terminal;
pub(crate) use typing::{KeyType, Signature};

use crate::error::{Error, Result};

/// Bounds every recursion over a tree.
const MOST_DEPTH: usize = 256;
const MOST_FORMS: usize = 10_000;

/// A value for each row, computed from named columns. Start one with [`col`] or [`lit`], or parse
/// its text, and run it in a [`Query`]. Mistakes are reported then, before any work is done.
///
/// ```
/// use arrowmetal::{Expr, col};
///
/// let revenue = col("price") * (1 - col("discount"));
/// assert_eq!(revenue.to_string(), r#"(mul (col "price") (sub (int 1) (col "discount")))"#);
/// assert!("(mul (int 1))".parse::<Expr>().is_err());
/// ```
#[derive(Clone)]
#[must_use]
pub struct Expr(Arc<Node>);

struct Node {
    form: Form,
    /// Where its text begins, in characters, if it was parsed.
    position: Option<usize>,
    depth: usize,
    /// Parts that a builder used twice count twice.
    forms: usize,
    has_literals: bool,
}

pub(crate) enum Form {
    Column(String),
    Literal(Literal),
    Call(Call, Vec<Expr>),
    /// What a builder was asked for cannot be an expression.
    Invalid(Error),
}

impl Expr {
    fn new(form: Form, position: Option<usize>) -> Expr {
        let (mut depth, mut forms, mut has_literals) = (1, 1, matches!(form, Form::Literal(_)));
        if let Form::Call(call, operands) = &form {
            if let Some(invalid) = operands.iter().find(|operand| operand.built().is_err()) {
                return invalid.clone();
            }
            let counted = &operands[..if matches!(call, Call::IsIn) { 1 } else { operands.len() }];
            depth += operands.iter().map(|operand| operand.0.depth).max().unwrap_or(0);
            forms += counted.iter().map(|operand| operand.0.forms).sum::<usize>();
            has_literals = call.has_literals() || operands.iter().any(Expr::has_literals);
        }
        if depth > MOST_DEPTH {
            Expr::invalid(too_deep(), position)
        } else if forms > MOST_FORMS {
            let message = format!("an expression has more than {MOST_FORMS} forms");
            Expr::invalid(Error::InvalidInput(message), position)
        } else {
            Expr(Arc::new(Node { form, position, depth, forms, has_literals }))
        }
    }

    fn invalid(error: Error, position: Option<usize>) -> Expr {
        let error = position.map_or(error.clone(), |position| at(position, error));
        Expr::new(Form::Invalid(error), None)
    }

    pub(crate) fn built(&self) -> Result<()> {
        match self.form() {
            Form::Invalid(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub(crate) fn form(&self) -> &Form {
        &self.0.form
    }

    /// The calls, columns and literals in it.
    pub(crate) fn forms(&self) -> usize {
        self.0.forms
    }

    pub(crate) fn has_literals(&self) -> bool {
        self.0.has_literals
    }

    /// Says that this form is the cause of `error`.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match self.0.position {
            Some(position) => at(position, error),
            None => error.followed_by(&format!(" in {}", excerpt(&self.to_string()))),
        }
    }

    /// Adds the names of the columns that it reads, in order of appearance.
    fn visit_columns<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match self.form() {
            Form::Column(name) => visit(name),
            Form::Call(_, operands) => operands.iter().for_each(|o| o.visit_columns(visit)),
            Form::Literal(_) | Form::Invalid(_) => {}
        }
    }
}

fn too_deep() -> Error {
    Error::InvalidInput(format!("an expression is nested more than {MOST_DEPTH} deep"))
}

fn at(position: usize, error: Error) -> Error {
    error.followed_by(&format!(" at position {position}"))
}

/// As much of a user's text as a message should repeat.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}
