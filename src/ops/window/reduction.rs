//! The arithmetic that the running, rolling and framed aggregates share.

use arrow::datatypes::DataType;

use crate::column::{Kind, Physical, decimal_scale};
use crate::error::{Error, Result};
use crate::expr::Agg;
use crate::expr::types::MAX_DIGITS;
use crate::formula::{ArithOp, CompareOp, Formula, Function, Logic, UnaryOp};
use crate::function::{Input, ScalarFunction, Scope, Value};
use crate::ops::cumulative::Running;

/// A sum, mean, minimum or maximum, as a scan of totals.
pub(super) struct Reduction {
    pub op: Running,
    /// The physical type of the totals.
    pub physical: Physical,
    pub data_type: DataType,
    is_mean: bool,
}

impl Reduction {
    pub fn new(agg: Agg, operand: &DataType) -> Result<Self> {
        let (op, data_type) = match agg {
            Agg::Min => (Running::Min, operand.clone()),
            Agg::Max => (Running::Max, operand.clone()),
            Agg::Mean if !operand.is_floating() => (
                Running::Sum,
                DataType::Decimal128(MAX_DIGITS, decimal_scale(operand).unwrap_or(0)),
            ),
            Agg::Sum | Agg::Mean | Agg::Count | Agg::CountAll => {
                (Running::Sum, Agg::Sum.result_type(operand)?)
            }
            other => return Err(Error::Unsupported(format!("a running {}", other.name()))),
        };
        Ok(Self { op, physical: Physical::of(&data_type)?, data_type, is_mean: agg == Agg::Mean })
    }

    /// `values` as totals, where a null becomes a value that changes no result.
    pub fn items(&self, values: &Formula) -> Formula {
        let (values, ones) = (values.cast(self.physical), u128::MAX >> (128 - self.physical.bits));
        let neutral = match (self.physical.kind, self.op) {
            (_, Running::Sum) => return values.or_zero(),
            // A float of all ones is NaN.
            (Kind::Float, _) | (Kind::Unsigned, Running::Min) => ones,
            (Kind::Unsigned, _) => 0,
            (_, Running::Min) => ones >> 1,
            _ => ones ^ (ones >> 1),
        };
        values.or_else(Formula::literal(self.physical, Some(neutral)))
    }

    /// The total of two runs of rows, or null if either's is.
    pub fn merged(&self, scope: &Scope, early: &Formula, late: &Formula) -> Result<Formula> {
        let input =
            |total: &Formula| Input::Value(Value::new(self.data_type.clone(), total.clone()));
        Ok(match self.op {
            Running::Sum => {
                scope.apply(ScalarFunction::named("add")?, &[input(early), input(late)])?.formula
            }
            op => extreme(op, early, late),
        })
    }

    /// The aggregate of `count` values, which is a float, with this `total`.
    pub fn finish(&self, scope: &Scope, total: Formula, count: Input) -> Result<Value> {
        let total = Value::new(self.data_type.clone(), total);
        if !self.is_mean {
            return Ok(total);
        }
        let sum = Input::Value(scope.widened(total, &DataType::Float64)?);
        scope.apply(ScalarFunction::named("div")?, &[sum, count])
    }
}

/// The lesser or greater value, where NaN loses and `-0.0` is less than `0.0`.
fn extreme(op: Running, a: &Formula, b: &Formula) -> Formula {
    let least = op == Running::Min;
    let mut wins = a.compare(if least { CompareOp::Lt } else { CompareOp::Gt }, b.clone());
    if a.physical().kind == Kind::Float {
        let float = |value: f64| Formula::literal(Physical::F64, Some(value.to_bits().into()));
        let is_negative = float(1.0)
            .arith(ArithOp::Div, a.cast(Physical::F64))
            .compare(CompareOp::Lt, float(0.0));
        let wins_tie = a
            .compare(CompareOp::Eq, b.clone())
            .logic(Logic::And, if least { is_negative } else { !is_negative });
        wins = wins
            .logic(Logic::Or, wins_tie)
            .logic(Logic::Or, b.apply(Function::Unary(UnaryOp::IsNan)));
    }
    wins.if_else(a.clone(), b.clone())
}
