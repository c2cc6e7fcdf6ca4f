//! Casts, and the conversions that bring operands to a call's types.

use std::ops::RangeInclusive;

use arrow::datatypes::DataType;

use super::{Input, Scope, Value};
use crate::column::Physical;
use crate::error::Result;
use crate::formula::{CompareOp, Fault, Formula, Function, Logic};
use crate::function::Stored;
use crate::function::types::Family;

impl Scope {
    /// `input` as the type that a call's signature gives it.
    pub fn coerce(&self, input: &Input, to: &DataType) -> Result<Value> {
        let value = match input {
            Input::Value(value) => value.clone(),
            Input::Literal(literal) => {
                let (data_type, stored) = literal.beside(to);
                Value::literal(data_type, stored.as_ref())?
            }
        };
        match to {
            _ if value.data_type.is_null() => Value::literal(to.clone(), None),
            // A signature never asks for another scale.
            DataType::Decimal128(..) => {
                Ok(Value::new(to.clone(), value.formula.cast(Physical::I128)))
            }
            _ => self.cast(&value, to, false),
        }
    }

    pub fn cast(&self, value: &Value, to: &DataType, checked: bool) -> Result<Value> {
        use Family::*;
        let physical = Physical::of(to)?;
        let formula = match (value.family(), Family::of(to)) {
            (Str | Binary, _) => return Ok(Value { data_type: to.clone(), ..value.clone() }),
            // Whether two Decimal128 types are equal may depend on the digits of a literal.
            _ if value.data_type == *to && physical != Physical::I128 => return Ok(value.clone()),
            (Decimal, _) | (_, Decimal) => self.cast_decimal(value, to, physical, checked),
            (from, into) if from.is_temporal() && into.is_temporal() => {
                self.cast_temporal(value, to, physical, checked)
            }
            (Bool, _) | (_, Bool) | (Float, Float) => value.formula.cast(physical),
            _ if checked => self.cast_exactly(&value.formula, physical, Fault::LossyCast),
            _ => value.formula.cast(physical),
        };
        Ok(Value::new(to.clone(), formula))
    }

    /// A cast to or from an integer, which fails if it changes the value.
    pub fn cast_exactly(&self, value: &Formula, to: Physical, fault: Fault) -> Formula {
        if value.physical() == to || to.is_integer() && value.bounds().is_some_and(|b| b.fits(to)) {
            return value.cast(to);
        }
        self.check(value.cast(to), value.apply(Function::Holds(to)), fault)
    }

    /// A 64-bit or 128-bit signed integer, which fails outside `span`.
    pub fn within(&self, value: Formula, span: RangeInclusive<i128>) -> Formula {
        if value.bounds().is_some_and(|b| span.contains(&b.min) && span.contains(&b.max)) {
            return value;
        }
        let stored_as = if value.physical() == Physical::I64 {
            DataType::Int64
        } else {
            DataType::Decimal128(38, 0)
        };
        let bound = |op, end: i128| {
            value.compare(
                op,
                Formula::literal(value.physical(), Some(Stored::Integer(end).bits(&stored_as))),
            )
        };
        let holds = bound(CompareOp::Ge, *span.start())
            .logic(Logic::And, bound(CompareOp::Le, *span.end()));
        self.check(value.clone(), holds, Fault::OutOfRange)
    }
}
