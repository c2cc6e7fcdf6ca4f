//! The operators of the public API.

use std::str::FromStr;

use crate::error::{Error, Result, choose, name_of};

/// A comparison. Floats follow IEEE 754: the zeros are equal, and only `Ne` holds for a NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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

impl CompareOp {
    const WORDS: [(&str, Self); 6] = {
        use CompareOp::*;
        [("eq", Eq), ("ne", Ne), ("lt", Lt), ("le", Le), ("gt", Gt), ("ge", Ge)]
    };

    /// The name of its [function](crate::call_function).
    pub fn name(self) -> &'static str {
        name_of(self, &Self::WORDS)
    }
}

impl FromStr for CompareOp {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use CompareOp::*;
        let symbols = [("==", Eq), ("!=", Ne), ("<", Lt), ("<=", Le), (">", Gt), (">=", Ge)];
        choose("comparison", name, &[symbols, Self::WORDS].concat())
    }
}

/// An operator on two numbers of one type, which the result keeps.
///
/// Integers wrap, and dividing one by zero gives 0. Float `+ - * /` are correctly rounded,
/// subnormals included, and never fused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArithOp {
    /// `+`
    Add,
    /// `-`
    Sub,
    /// `*`
    Mul,
    /// `/`, which truncates integers.
    Div,
    /// `%`, with the dividend's sign.
    Rem,
    /// `**`, within 1 ulp for floats. An integer to a negative power is truncated.
    Pow,
    /// `//`, the floor of the quotient.
    FloorDiv,
    /// The remainder with the divisor's sign.
    FloorMod,
    /// Bitwise and of integers.
    BitAnd,
    /// Bitwise or of integers.
    BitOr,
    /// Bitwise exclusive or of integers.
    BitXor,
    /// Shifts an integer left. A count outside its width gives 0.
    Shl,
    /// Shifts an integer right, keeping its sign. A count outside its width gives 0.
    Shr,
}

impl ArithOp {
    /// The spelled-out names come before the symbols, and are the names of the WGSL functions.
    const NAMES: [(&str, Self); 20] = {
        use ArithOp::*;
        [
            ("add", Add),
            ("sub", Sub),
            ("mul", Mul),
            ("div", Div),
            ("rem", Rem),
            ("pow", Pow),
            ("floor_div", FloorDiv),
            ("floor_mod", FloorMod),
            ("bit_and", BitAnd),
            ("bit_or", BitOr),
            ("bit_xor", BitXor),
            ("shl", Shl),
            ("shr", Shr),
            ("+", Add),
            ("-", Sub),
            ("*", Mul),
            ("/", Div),
            ("%", Rem),
            ("**", Pow),
            ("//", FloorDiv),
        ]
    };

    pub(crate) fn name(self) -> &'static str {
        name_of(self, &Self::NAMES)
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().filter(|(name, op)| *name == op.name()).map(|(_, op)| op)
    }
}

impl FromStr for ArithOp {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("operator", name, &Self::NAMES)
    }
}

/// A function of one number. The result keeps its type unless the variant says otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum UnaryOp {
    /// `-x`, wrapping.
    Negate,
    /// The magnitude, wrapping.
    Abs,
    /// -1, 0, 1 or NaN.
    Sign,
    /// The correctly rounded square root; `Float64` for integers.
    Sqrt,
    /// `e^x` within 1 ulp; `Float64` for integers.
    Exp,
    /// The natural logarithm within 1 ulp; `Float64` for integers.
    Ln,
    /// As `Ln`, to base 10.
    Log10,
    /// As `Ln`, to base 2.
    Log2,
    /// Rounds down to an integer.
    Floor,
    /// Rounds up to an integer.
    Ceil,
    /// Rounds to the nearest integer, halves away from zero.
    Round,
    /// Rounds towards zero to an integer.
    Trunc,
    /// Inverts an integer's bits.
    BitNot,
    /// Whether the value is NaN, as a Boolean.
    IsNan,
}

impl UnaryOp {
    /// Also the names of the WGSL functions.
    const NAMES: [(&str, Self); 14] = {
        use UnaryOp::*;
        [
            ("negate", Negate),
            ("abs", Abs),
            ("sign", Sign),
            ("sqrt", Sqrt),
            ("exp", Exp),
            ("ln", Ln),
            ("log10", Log10),
            ("log2", Log2),
            ("floor", Floor),
            ("ceil", Ceil),
            ("round", Round),
            ("trunc", Trunc),
            ("bit_not", BitNot),
            ("is_nan", IsNan),
        ]
    };

    pub(crate) fn name(self) -> &'static str {
        name_of(self, &Self::NAMES)
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().filter(|(name, op)| *name == op.name()).map(|(_, op)| op)
    }
}

impl FromStr for UnaryOp {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("function", name, &Self::NAMES)
    }
}
