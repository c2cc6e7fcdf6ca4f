//! The expression language of docs/expressions.md: its trees, text, builder and type checking.
//! Its functions are those of the registry in src/function.

mod analytic;
mod build;
mod parse;
mod print;
mod query;
mod rewrite;
mod sort_key;
mod tokens;
mod typing;
mod window;
mod window_frame;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

pub use analytic::WindowSpec;
pub use build::{coalesce_expr, col, concat_expr, lit};
pub use parse::parse_type;
pub use query::Query;
pub use sort_key::{IntoColumn, SortKey};
pub use window::WindowFunction;
pub use window_frame::WindowFrame;

pub(crate) use crate::error::excerpt;
pub(crate) use crate::function::{Agg, KeyType, Literal, Stored, types};
pub(crate) use analytic::Analytic;
pub(crate) use query::{Aggregate, Output, Terminal};

use crate::error::{Error, Result};
use crate::function::{ParameterKind, ScalarFunction};

/// Bounds every recursion over a tree.
const MAX_DEPTH: usize = 256;
const MAX_FORMS: usize = 10_000;

/// A value for each row, computed from named columns. Start one with [`col`] or [`lit`], or parse
/// its text, and run it in a [`Query`]. Mistakes are reported then, before any work is done.
///
/// Two expressions are `==`, and hash alike, if they are the same tree; float literals compare by
/// their bits. To compare values row by row, use [`equals`](Self::equals).
///
/// ```
/// use arrowmetal::{Expr, col};
///
/// let revenue = col("price") * (1 - col("discount"));
/// assert_eq!(revenue.to_string(), r#"(mul (col "price") (sub (int 1) (col "discount")))"#);
/// assert_eq!(revenue.to_string().parse(), Ok(revenue));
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
    /// Parts that a builder used twice count twice. A function's constant arguments do not count.
    forms: usize,
    has_literals: bool,
    is_row_wise: bool,
    /// The hash of `form`.
    hash: u64,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Form {
    Column(String),
    Literal(Literal),
    /// Its arguments are of the number and kinds that the function's parameters take.
    Call(&'static ScalarFunction, Vec<Expr>),
    Analytic(Analytic),
    /// What a builder was asked for cannot be an expression.
    Invalid(Error),
}

impl Hash for Form {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Form::Column(name) => name.hash(state),
            Form::Literal(literal) => literal.hash(state),
            Form::Call(function, arguments) => (function, arguments).hash(state),
            Form::Analytic(analytic) => analytic.hash(state),
            Form::Invalid(_) => {}
        }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.hash == other.0.hash && self.0.form == other.0.form
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Expr {
    fn new(form: Form, position: Option<usize>) -> Expr {
        let (mut depth, mut forms, mut has_literals) = (1, 1, matches!(form, Form::Literal(_)));
        let mut is_row_wise = true;
        if let Form::Analytic(analytic) = &form {
            for operand in analytic.operands() {
                if operand.built().is_err() {
                    return operand.clone();
                }
                (depth, forms) = (depth.max(1 + operand.0.depth), forms + operand.0.forms);
            }
            is_row_wise = false;
        } else if let Form::Call(function, arguments) = &form {
            if let Err(error) = check_arguments(function, arguments) {
                return Expr::invalid(error, None);
            }
            for (argument, parameter) in arguments.iter().zip(function.parameters()) {
                let is_setting = argument.as_literal().is_some()
                    && !matches!(parameter.kind, ParameterKind::Value);
                depth = depth.max(1 + argument.0.depth);
                forms += if is_setting { 0 } else { argument.0.forms };
                has_literals |= argument.has_literals() && !parameter.is_compiled_in();
                is_row_wise &= argument.0.is_row_wise;
            }
        }
        if depth > MAX_DEPTH {
            Expr::invalid(too_deep(), position)
        } else if forms > MAX_FORMS {
            let message = format!("an expression has more than {MAX_FORMS} forms");
            Expr::invalid(Error::InvalidInput(message), position)
        } else {
            let mut hasher = DefaultHasher::new();
            form.hash(&mut hasher);
            Expr(Arc::new(Node {
                form,
                position,
                depth,
                forms,
                has_literals,
                is_row_wise,
                hash: hasher.finish(),
            }))
        }
    }

    fn invalid(error: Error, position: Option<usize>) -> Expr {
        let error = position.map_or(error.clone(), |position| at(position, error));
        Expr::new(Form::Invalid(error), None)
    }

    /// The mistake that was made in building it, if any.
    #[doc(hidden)]
    pub fn built(&self) -> Result<()> {
        match self.form() {
            Form::Invalid(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub(crate) fn form(&self) -> &Form {
        &self.0.form
    }

    /// The calls, columns and literals in it.
    #[doc(hidden)]
    pub fn forms(&self) -> usize {
        self.0.forms
    }

    /// Whether it has values that reach its kernel as parameters.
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
            Form::Analytic(analytic) => {
                analytic.operands().into_iter().for_each(|o| o.visit_columns(visit))
            }
            Form::Literal(_) | Form::Invalid(_) => {}
        }
    }
}

fn check_arguments(function: &ScalarFunction, arguments: &[Expr]) -> Result<()> {
    arguments.iter().try_for_each(Expr::built)?;
    function.check_arity(arguments.len())?;
    arguments.iter().zip(function.parameters()).try_for_each(|(argument, parameter)| {
        parameter.check(function, argument.as_literal()).map_err(|error| argument.blame(error))
    })
}

fn too_deep() -> Error {
    Error::InvalidInput(format!("an expression is nested more than {MAX_DEPTH} deep"))
}

fn at(position: usize, error: Error) -> Error {
    error.followed_by(&format!(" at position {position}"))
}
