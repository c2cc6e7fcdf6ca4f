//! Exact comparisons, across integers and floats, scales, units and string lengths.

use arrow::datatypes::DataType;

use super::decimal::{compare_multiples, scale, ten_to, times};
use super::fold::Fold;
use super::{Scope, Value, routine};
use crate::column::Physical;
use crate::error::Result;
use crate::formula::{CompareOp, Formula, Function, Logic};
use crate::function::types::{Family, tick};

/// `EQUAL` of wgsl/lib/program/functions.wgsl, which lies between `LESS` and `GREATER`.
const EQUAL: u128 = 2;

/// What to multiply two stored integers by, so that they count the same unit; `None` if they do.
fn factors(a: &Value, b_type: &DataType) -> Option<(u128, u128)> {
    let a_type = &a.data_type;
    if a.family() == Family::Decimal {
        let difference = scale(b_type) - scale(a_type);
        return Some((ten_to(difference), ten_to(-difference)));
    }
    let (x, y) = (tick(a_type) as u128, tick(b_type) as u128);
    (x != y).then(|| (x / x.min(y), y / x.min(y)))
}

/// A float's bits as `f64`, with one zero and one NaN.
pub fn float_key(value: &Value) -> Formula {
    routine("hash", "float_key", Physical::U64, 1).call([&value.formula.cast(Physical::F64)])
}

/// The nearest `f64` to an integer or a float, and whether that is the very number, if it may not be.
pub fn nearest_f64(value: &Value) -> (Formula, Option<Formula>) {
    let is_wide = value.family() == Family::Int && value.formula.physical().bits == 64;
    let is_exact = is_wide.then(|| value.formula.apply(Function::Holds(Physical::F64)));
    (value.formula.cast(Physical::F64), is_exact)
}

/// Two `f64` that compare as `integer` and `float` do. Rounding keeps their order unless it makes
/// them equal, and then the side from which the integer was rounded decides.
fn in_same_order(integer: &Value, float: &Value) -> [Formula; 2] {
    let ((rounded, is_exact), float) = (nearest_f64(integer), nearest_f64(float).0);
    let Some(is_exact) = is_exact else { return [rounded, float] };
    let is_false_tie = rounded.compare(CompareOp::Eq, float.clone()).logic(Logic::And, !is_exact);
    // The cast saturates, so the greatest integer comes back as itself after it was rounded up.
    let restored = rounded.cast(integer.formula.physical());
    let [above, below] = [f64::INFINITY, f64::NEG_INFINITY]
        .map(|end| Formula::constant(Physical::F64, end.to_bits().into()));
    let side = integer.formula.compare(CompareOp::Gt, restored).if_else(above, below);
    [is_false_tie.if_else(side, rounded), float]
}

impl Scope {
    pub fn compare(&self, a: &Value, op: CompareOp, b: &Value) -> Result<Formula> {
        if a.family().is_bytes() {
            // A literal's length must not decide how kernels are cut.
            let bound = if a.is_literal { b } else { a };
            let ordered = Formula::literal(
                Physical::BOOL,
                Some((!matches!(op, CompareOp::Eq | CompareOp::Ne)).into()),
            );
            let operands = [a.formula.clone(), a.memory(), b.formula.clone(), b.memory(), ordered];
            let outcome = self.fold(Fold::by_words("order", "text_compare", bound)?, &operands)?;
            return Ok(outcome.compare(op, Formula::constant(Physical::INDEX, EQUAL)));
        }
        if (a.family(), b.family()) == (Family::Int, Family::Float) {
            let [a, b] = in_same_order(a, b);
            return Ok(a.compare(op, b));
        }
        if (a.family(), b.family()) == (Family::Float, Family::Int) {
            let [b, a] = in_same_order(b, a);
            return Ok(a.compare(op, b));
        }
        Ok(match factors(a, &b.data_type) {
            Some((x, y)) => compare_multiples(
                (&a.formula.cast(Physical::I128), x),
                op,
                (&b.formula.cast(Physical::I128), y),
            ),
            None => a.formula.compare(op, b.formula.clone()),
        })
    }
}

impl Value {
    /// This operand of a comparison with type `other`, in a unit that both share. Only one side can
    /// saturate, and then equals nothing on the other.
    pub fn in_unit_of_both(&self, other: &DataType) -> Value {
        match factors(self, other) {
            Some((factor, _)) => {
                let multiple = times(&self.formula.cast(Physical::I128), factor);
                Value::new(DataType::Decimal128(38, 0), multiple)
            }
            None => self.clone(),
        }
    }
}
