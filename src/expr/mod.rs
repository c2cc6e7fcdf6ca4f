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
pub(crate) enum Formula {
    Column(Column),
    /// The value's bits, zero-extended, or null.
    Literal(Physical, Option<u128>),
    Call(Function, Vec<Formula>),
}

impl Formula {
    pub fn column(column: Column) -> Formula {
        Formula::Column(column)
    }

    pub fn literal(physical: Physical, bits: Option<u128>) -> Formula {
        Formula::Literal(physical, bits)
    }

    pub fn call(function: Function, operands: Vec<Formula>) -> Formula {
        Formula::Call(function, operands)
    }

    /// Compares `column` with the bits of a value of its type.
    pub fn compare_literal(column: Column, op: CompareOp, bits: u128) -> Formula {
        let literal = Formula::literal(column.physical(), Some(bits));
        Formula::column(column).compare(op, literal)
    }

    pub fn compare_columns(left: Column, op: CompareOp, right: Column) -> Formula {
        Formula::column(left).compare(op, Formula::column(right))
    }

    pub fn compare(self, op: CompareOp, other: Formula) -> Formula {
        Formula::call(Function::Compare(op), vec![self, other])
    }

    pub fn arith(self, op: ArithOp, other: Formula) -> Formula {
        Formula::call(Function::Arith(op), vec![self, other])
    }

    /// An unchecked cast.
    pub fn cast(self, to: Physical) -> Formula {
        self.apply(Function::Cast { to, checked: false })
    }

    pub fn if_else(self, yes: Formula, no: Formula) -> Formula {
        Formula::call(Function::IfElse, vec![self, yes, no])
    }

    pub fn is_valid(column: &Column) -> Formula {
        Formula::column(column.opaque()).apply(Function::IsValid)
    }

    pub fn logic(self, op: Logic, other: Formula) -> Formula {
        Formula::call(Function::Logic(op), vec![self, other])
    }

    /// A function of this one operand.
    pub fn apply(self, function: Function) -> Formula {
        Formula::call(function, vec![self])
    }

    /// The expression's value for every row.
    pub fn evaluate(&self) -> Result<Column> {
        generate::evaluate(self)
    }
}

impl std::ops::Not for Formula {
    type Output = Formula;

    fn not(self) -> Formula {
        self.apply(Function::Not)
    }
}
