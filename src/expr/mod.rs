//! Element-wise expressions. Each tree becomes one kernel; [`Array::compare`](crate::Array::compare)
//! and the other eager calls are trees of one node.

mod generate;

use std::str::FromStr;

use crate::column::Column;
use crate::error::{Error, Result, choose};

/// A comparison. Floats follow IEEE 754: the zeros are equal, and only `Ne` holds for a NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CompareOp {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

impl FromStr for CompareOp {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use CompareOp::*;
        let symbols = [("==", Eq), ("!=", Ne), ("<", Lt), ("<=", Le), (">", Gt), (">=", Ge)];
        let words = [("eq", Eq), ("ne", Ne), ("lt", Lt), ("le", Le), ("gt", Gt), ("ge", Ge)];
        choose("comparison", name, &[symbols, words].concat())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Logic {
    And,
    Or,
    AndKleene,
    OrKleene,
}

/// The right side of a comparison, of the left side's physical type.
#[derive(Clone)]
pub(crate) enum Operand {
    Column(Column),
    /// The value's bits, zero-extended.
    Literal(u128),
}

/// A Boolean expression over equally long columns.
#[derive(Clone)]
pub(crate) enum Expr {
    /// A Boolean column.
    Column(Column),
    /// Of fixed-width values.
    Compare(Column, CompareOp, Operand),
    IsValid(Column),
    Not(Box<Expr>),
    Logic(Box<Expr>, Logic, Box<Expr>),
}

impl Expr {
    pub fn logic(self, op: Logic, other: Expr) -> Expr {
        Expr::Logic(Box::new(self), op, Box::new(other))
    }

    /// The expression's value for every row.
    pub fn evaluate(&self) -> Result<Column> {
        generate::evaluate(self)
    }
}

impl std::ops::Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        Expr::Not(Box::new(self))
    }
}
