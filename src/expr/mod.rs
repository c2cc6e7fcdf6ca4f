//! Element-wise expressions. Each tree becomes one kernel; [`Array::compare`](crate::Array::compare)
//! and the other eager calls are trees of one function.

mod function;
mod generate;

pub use function::{ArithOp, CompareOp, UnaryOp};
pub(crate) use function::{Function, Logic};

use crate::column::{Column, Physical};
use crate::error::Result;

/// A well-typed expression over fixed-width values of one or more equally long columns.
#[derive(Clone)]
pub(crate) enum Expr {
    Column(Column),
    /// The value's bits, zero-extended, or null.
    Literal(Physical, Option<u128>),
    Call(Function, Vec<Expr>),
}

impl Expr {
    /// Compares `column` with the bits of a value of its type.
    pub fn compare_literal(column: Column, op: CompareOp, bits: u128) -> Expr {
        let literal = Expr::Literal(column.physical(), Some(bits));
        Expr::Column(column).compare(op, literal)
    }

    pub fn compare_columns(left: Column, op: CompareOp, right: Column) -> Expr {
        Expr::Column(left).compare(op, Expr::Column(right))
    }

    pub fn compare(self, op: CompareOp, other: Expr) -> Expr {
        Expr::Call(Function::Compare(op), vec![self, other])
    }

    pub fn arith(self, op: ArithOp, other: Expr) -> Expr {
        Expr::Call(Function::Arith(op), vec![self, other])
    }

    /// An unchecked cast.
    pub fn cast(self, to: Physical) -> Expr {
        self.apply(Function::Cast { to, checked: false })
    }

    pub fn if_else(self, yes: Expr, no: Expr) -> Expr {
        Expr::Call(Function::IfElse, vec![self, yes, no])
    }

    pub fn is_valid(column: &Column) -> Expr {
        Expr::Column(column.opaque()).apply(Function::IsValid)
    }

    pub fn logic(self, op: Logic, other: Expr) -> Expr {
        Expr::Call(Function::Logic(op), vec![self, other])
    }

    /// A function of this one operand.
    pub fn apply(self, function: Function) -> Expr {
        Expr::Call(function, vec![self])
    }

    /// The expression's value for every row.
    pub fn evaluate(&self) -> Result<Column> {
        generate::evaluate(self)
    }
}

impl std::ops::Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        self.apply(Function::Not)
    }
}
