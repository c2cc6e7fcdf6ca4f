//! Conversions between types. Their formulas are in `lower/convert.rs`, since every call converts
//! its operands.

use arrow::datatypes::DataType;

use super::temporal::in_utc;
use crate::error::{Error, Result};
use crate::function::descriptor::{Properties, always, never, on_checked_types};
use crate::function::parameter::UNARY;
use crate::function::signature::{Signature, Typing};
use crate::function::types::{Family, check_valid, digits};
use crate::function::{FunctionCost, Parameter, ParameterKind, ScalarFunction};

const CONVERSION: Properties = Properties { keeps_values: true, ..Properties::DEFAULT };

pub(super) static FUNCTIONS: &[ScalarFunction] = &[
    ScalarFunction {
        name: "cast",
        doc: "`x` as another type, by the [rules of casts](expressions.md#casts)",
        parameters: PARAMETERS,
        signature: cast,
        can_fail: on_checked_types,
        cost: FunctionCost::Light,
        lower: |call| call.scope.cast(&call.operands[0], &call.signature.result, false),
        properties: CONVERSION,
    },
    ScalarFunction {
        name: "cast_checked",
        doc: "As `cast`, but it is an error if a value would change",
        parameters: PARAMETERS,
        signature: cast,
        can_fail: always,
        cost: FunctionCost::Light,
        lower: |call| call.scope.cast(&call.operands[0], &call.signature.result, true),
        properties: CONVERSION,
    },
    ScalarFunction {
        name: "as_views",
        doc: "The same strings or bytes, in the view layout",
        parameters: UNARY,
        signature: as_views,
        can_fail: never,
        cost: FunctionCost::Light,
        lower: |call| call.scope.cast(&call.operands[0], &call.signature.result, false),
        properties: CONVERSION,
    },
];

const PARAMETERS: &[Parameter] =
    &[Parameter::value("x"), Parameter::new("type", ParameterKind::Type)];

fn cast(call: &Typing) -> Result<Signature> {
    let [from, to] = [0, 1].map(|position| &call.arguments[position].data_type);
    let result = cast_result(from, to)?;
    Ok(Signature::new([if from.is_null() { &result } else { from }.clone()], result))
}

fn as_views(call: &Typing) -> Result<Signature> {
    call.require(call.family().is_bytes(), "strings")?;
    call.giving(if call.family() == Family::Str {
        DataType::Utf8View
    } else {
        DataType::BinaryView
    })
}

/// `to`, if the cast exists. `str` and `binary` keep the layout of a string.
pub fn cast_result(from: &DataType, to: &DataType) -> Result<DataType> {
    use {DataType as T, Family::*};
    check_valid(to)?;
    let unsupported = || Error::Unsupported(format!("a cast from {from} to {to}"));
    match (Family::of(from), Family::of(to)) {
        (Str, Str) | (Binary, Binary) => return Ok(from.clone()),
        (Str, Binary) => {
            return Ok(match from {
                T::Utf8 => T::Binary,
                T::LargeUtf8 => T::LargeBinary,
                _ => T::BinaryView,
            });
        }
        (Null, Str) => return Ok(T::Utf8),
        (Null, Binary) => return Ok(T::Binary),
        (_, Null | Other) => return Err(unsupported()),
        (Float, Decimal) if digits(to).1 < 0 => return Err(unsupported()),
        (Decimal, Float) if digits(from).1 < 0 => return Err(unsupported()),
        (Timestamp, Date | Time) => in_utc("a cast to a date or time", from)?,
        (Null, _)
        | (Bool | Int | Float, Bool | Int | Float)
        | (Time, Time)
        | (Duration, Duration) => {}
        (a, b) if a.is_number() && b.is_number() || a.is_instant() && b.is_instant() => {}
        (Int, other) | (other, Int) if other.is_temporal() => {}
        _ => return Err(unsupported()),
    }
    Ok(to.clone())
}
