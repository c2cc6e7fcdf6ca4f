//! What a formula's node can compute, and what that costs a kernel.

use super::{ArithOp, CompareOp, Formula, UnaryOp};
use crate::column::{Kind, Physical};
use crate::error::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Logic {
    And,
    Or,
    AndKleene,
    OrKleene,
}

/// What a node computes from its operands, which have the types that it needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Compare(CompareOp),
    Logic(Logic),
    Not,
    IsValid,
    Arith(ArithOp),
    Unary(UnaryOp),
    /// Among Booleans, integers and floats, or from an integer to 128 bits.
    Cast(Physical),
    /// Whether a cast to this type preserves the value. The source or the target is an integer.
    Holds(Physical),
    /// A condition, then the values for true and for false.
    IfElse,
    /// The first of two operands, or the second if the first is null.
    Coalesce,
    /// One of the four 32-bit words of a 128-bit value.
    Word(usize),
    /// Takes a value, a condition and a row number, and returns the value. It fails the operation
    /// if the value is not null and the condition is false.
    Check(Fault),
    /// If any operand is null, the routine is not called and the result is null.
    Routine(Routine),
}

/// A function of a WGSL file. The interpreter finds it by its signature, which must be on one line
/// and have only the types `u32`, `u64`, `vec4<u32>`, `Memory` and `Target`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Routine {
    /// A file of wgsl/lib/formula, without its extension.
    pub library: &'static str,
    pub name: &'static str,
    pub result: Physical,
    pub cost: Cost,
}

impl Routine {
    pub fn call<const N: usize>(self, operands: [&Formula; N]) -> Formula {
        Formula::call(Function::Routine(self), operands.map(Formula::clone).into())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Cost {
    /// The size of the code, in units of about ten instructions.
    pub weight: usize,
    /// The maximum loop iterations for one row.
    pub steps: usize,
}

impl Cost {
    /// Of a function that goes through a logarithm or an exponential.
    pub const TRANSCENDENTAL: Self = Self { weight: 60, steps: 64 };
}

/// Why a row fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Fault {
    LossyCast,
    OutOfRange,
    DivisionByZero,
    NegativeLength,
    Unmet,
}

impl Fault {
    pub(super) fn in_row(self, row: u32) -> Error {
        let cause = match self {
            Fault::LossyCast => "the cast would change the value",
            Fault::OutOfRange => "the result overflows its type",
            Fault::DivisionByZero => "a decimal is divided by zero",
            Fault::NegativeLength => "a length is negative",
            Fault::Unmet => "a required condition is false",
        };
        Error::InvalidInput(format!("{cause} in row {row}"))
    }
}

impl Function {
    pub(super) fn result(self, operands: &[Formula]) -> Physical {
        use Function::*;
        match self {
            Compare(_) | Logic(_) | Not | IsValid | Holds(_) | Unary(UnaryOp::IsNan) => {
                Physical::BOOL
            }
            Arith(_) | Unary(_) | Coalesce | Check(_) => operands[0].physical(),
            IfElse => operands[1].physical(),
            Cast(to) => to,
            Word(_) => Physical::INDEX,
            Routine(routine) => routine.result,
        }
    }

    pub(super) fn nullable(self, operands: &[Formula]) -> bool {
        use Function::*;
        match self {
            IsValid => false,
            Coalesce => operands.iter().all(Formula::nullable),
            Check(_) => operands[0].nullable(),
            Compare(_) | Logic(_) | Not | Arith(_) | Unary(_) | Cast(_) | Holds(_) | IfElse
            | Word(_) | Routine(_) => operands.iter().any(Formula::nullable),
        }
    }

    /// `operand` is the type of the first.
    pub(super) fn cost(self, operand: Physical) -> Cost {
        use {ArithOp::*, Function::*, UnaryOp::*};
        let is_float = |physical: Physical| physical.kind == Kind::Float;
        let (weight, steps) = match (self, is_float(operand)) {
            (Routine(routine), _) => return routine.cost,
            (Arith(Pow) | Unary(Exp | Ln | Log10 | Log2), true) => return Cost::TRANSCENDENTAL,
            (Arith(Rem | FloorMod), true) => (12, 191),
            (Unary(Sqrt), true) => (8, 55),
            (Arith(Pow), false) => (4, 64),
            (Arith(Div | Rem | FloorDiv | FloorMod), _) => (8, 0),
            (Arith(_) | Cast(_) | Holds(_), true) => (6, 0),
            (Cast(to) | Holds(to), false) if is_float(to) => (4, 0),
            (
                Arith(Add | Sub | Mul | BitAnd | BitOr | BitXor | Shl | Shr) | Cast(_) | Holds(_),
                false,
            )
            | (Unary(Sqrt | Exp | Ln | Log10 | Log2), false)
            | (Unary(Negate | Abs | Sign | Floor | Ceil | Round | Trunc | BitNot | IsNan), _)
            | (Compare(_) | Logic(_) | Not | IsValid | IfElse | Coalesce | Word(_) | Check(_), _) => {
                (1, 0)
            }
        };
        Cost { weight, steps }
    }
}
