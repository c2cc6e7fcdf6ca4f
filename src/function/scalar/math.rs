//! Functions of one number, and the rounding of decimals.

use arrow::datatypes::DataType;

use crate::column::Physical;
use crate::error::Result;
use crate::formula::{Cost, Function, Routine, UnaryOp};
use crate::function::descriptor::{Properties, always, never, on_checked_types};
use crate::function::lower::Call;
use crate::function::parameter::UNARY;
use crate::function::signature::{Signature, Typing};
use crate::function::types::{Family, MAX_DIGITS, decimal, digits};
use crate::function::{FunctionCost, Parameter, ParameterKind, Rounding, ScalarFunction, Value};

/// A function that a formula has an operator for.
macro_rules! unary {
    ($name:literal, $op:ident, $signature:expr, $can_fail:expr, $cost:ident, $doc:literal) => {
        ScalarFunction {
            name: $name,
            doc: $doc,
            parameters: UNARY,
            signature: $signature,
            can_fail: $can_fail,
            cost: FunctionCost::$cost,
            lower: |call| lower(call, UnaryOp::$op),
            properties: Properties::DEFAULT,
        }
    };
}

pub(super) static FUNCTIONS: &[ScalarFunction] = &[
    unary!(
        "negate",
        Negate,
        of_signed,
        on_checked_types,
        Light,
        "A number or duration with the other sign"
    ),
    unary!("abs", Abs, of_signed, on_checked_types, Light, "The magnitude of a number or duration"),
    unary!(
        "sign",
        Sign,
        sign,
        never,
        Light,
        "-1, 0, 1 or NaN, in the type of `x`; `i64` for a decimal"
    ),
    unary!(
        "floor",
        Floor,
        of_number,
        on_checked_types,
        Light,
        "The nearest whole number that is not greater"
    ),
    unary!(
        "ceil",
        Ceil,
        of_number,
        on_checked_types,
        Light,
        "The nearest whole number that is not less"
    ),
    unary!(
        "round",
        Round,
        of_number,
        on_checked_types,
        Light,
        "The nearest whole number, and halves away from zero"
    ),
    unary!("trunc", Trunc, of_number, on_checked_types, Light, "The number without its fraction"),
    unary!("bit_not", BitNot, of_integer, never, Light, "An integer with every bit inverted"),
    ScalarFunction {
        properties: Properties { selectivity: 0.01, ..Properties::DEFAULT },
        ..unary!("is_nan", IsNan, is_nan, never, Light, "Whether a number is NaN")
    },
    unary!(
        "sqrt",
        Sqrt,
        of_float,
        never,
        Heavy,
        "The square root; `f64` for an integer or decimal"
    ),
    unary!(
        "exp",
        Exp,
        of_float,
        never,
        Heavy,
        "e to the power `x`; `f64` for an integer or decimal"
    ),
    unary!(
        "ln",
        Ln,
        of_float,
        never,
        Heavy,
        "The natural logarithm; `f64` for an integer or decimal"
    ),
    unary!(
        "log10",
        Log10,
        of_float,
        never,
        Heavy,
        "The logarithm to base 10; `f64` for an integer or decimal"
    ),
    unary!(
        "log2",
        Log2,
        of_float,
        never,
        Heavy,
        "The logarithm to base 2; `f64` for an integer or decimal"
    ),
    ScalarFunction {
        name: "cbrt",
        doc: "The cube root, which is negative where `x` is; `f64` for an integer or decimal",
        parameters: UNARY,
        signature: of_float,
        can_fail: never,
        cost: FunctionCost::Heavy,
        lower: |call| {
            let cost = Cost::TRANSCENDENTAL;
            let cbrt = Routine { library: "roots", name: "f64_cbrt", result: Physical::F64, cost };
            call.giving_cast(&cbrt.call([&call.operands[0].formula.cast(Physical::F64)]))
        },
        properties: Properties::DEFAULT,
    },
    ScalarFunction {
        name: "round_to",
        doc: "A decimal of the same type, rounded to DIGITS after the point (before it, if negative), and halves away from zero",
        parameters: &[Parameter::value("x"), DIGITS],
        signature: round_to,
        can_fail: always,
        cost: FunctionCost::Heavy,
        lower: |call| {
            let digits = call.integer(1)? as i64;
            call.giving(call.scope.rounded(&call.operands[0], digits, UnaryOp::Round))
        },
        properties: Properties::DEFAULT,
    },
    ScalarFunction {
        name: "quotient",
        doc: "The exact quotient of two decimals of one scale as `(decimal 38 0)`, rounded by `trunc`, `floor`, `ceil`, `half_away` or `half_even`",
        parameters: &[Parameter::value("a"), Parameter::value("b"), ROUNDING],
        signature: quotient,
        can_fail: always,
        cost: FunctionCost::Heavy,
        lower: |call| {
            let [a, b] = [0, 1].map(|side| &call.operands[side].formula);
            call.giving(call.scope.quotient(a, b, call.text(2)?.parse()?))
        },
        properties: Properties::DEFAULT,
    },
];

const DIGITS: Parameter = Parameter::new(
    "digits",
    ParameterKind::Integer {
        expected: "a number of digits",
        range: i64::MIN as i128..=i64::MAX as i128,
        is_constant: true,
    },
);

const ROUNDING: Parameter = Parameter::new(
    "rounding",
    ParameterKind::Keyword {
        expected: "a rounding, such as `floor`",
        accepts: |word| word.parse::<Rounding>().is_ok(),
    },
);

/// Any number keeps its type, except that every decimal becomes a Decimal128.
fn of_number(call: &Typing) -> Result<Signature> {
    call.require(call.family().is_number(), "numbers")?;
    let operand = match call.family() {
        Family::Decimal => call.arguments[0].as_decimal(&call.first()),
        _ => call.first(),
    };
    Ok(Signature::new([operand.clone()], operand))
}

/// A number or a duration keeps its type.
fn of_signed(call: &Typing) -> Result<Signature> {
    if call.family() == Family::Duration { call.giving(call.first()) } else { of_number(call) }
}

fn of_integer(call: &Typing) -> Result<Signature> {
    call.require(call.family() == Family::Int, "integers")?;
    call.giving(call.first())
}

/// A float keeps its type, and any other number becomes a Float64.
fn of_float(call: &Typing) -> Result<Signature> {
    call.require(call.family().is_number(), "numbers")?;
    let float = if call.family() == Family::Float { call.first() } else { DataType::Float64 };
    Ok(Signature::uniform(float, call.arguments))
}

fn sign(call: &Typing) -> Result<Signature> {
    let signature = of_number(call)?;
    Ok(match call.family() {
        Family::Decimal => Signature { result: DataType::Int64, ..signature },
        _ => signature,
    })
}

fn is_nan(call: &Typing) -> Result<Signature> {
    Ok(Signature { result: DataType::Boolean, ..of_number(call)? })
}

fn round_to(call: &Typing) -> Result<Signature> {
    call.require(call.family() == Family::Decimal, "a decimal")?;
    of_number(call)
}

fn quotient(call: &Typing) -> Result<Signature> {
    let (first, sides) = (call.first(), [&call.arguments[0], &call.arguments[1]]);
    for data_type in sides.map(|side| &side.data_type) {
        if !data_type.is_decimal() || digits(data_type).1 != digits(&first).1 {
            return call.needs("two decimals of one scale", data_type);
        }
    }
    Ok(Signature::new(sides.map(|side| side.as_decimal(&first)), decimal(MAX_DIGITS.into(), 0)))
}

fn lower(call: &Call, op: UnaryOp) -> Result<Value> {
    use UnaryOp::*;
    let x = &call.operands[0];
    call.giving(match x.family() {
        Family::Decimal => call.scope.decimal_function(op, x)?,
        Family::Int if matches!(op, Floor | Ceil | Round | Trunc) => x.formula.clone(),
        _ => x.formula.apply(Function::Unary(op)),
    })
}
