//! Decimal arithmetic, on wgsl/lib/formula/decimal.wgsl.
//!
//! A literal's digits decide its scale, and so those of the results that it goes into. Every power
//! of ten is therefore a parameter, and is applied even if it is 1.
//!
//! Operands with bounds are computed on in 64 bits, wherever the result is sure to fit.

use arrow::datatypes::DataType;

use super::{Scope, Value, routine};
use crate::column::{Bounds, Physical};
use crate::error::{Error, Result};
use crate::formula::{ArithOp, CompareOp, Cost, Fault, Formula, Routine, UnaryOp, all_as_i64};
use crate::function::Rounding;
use crate::function::types::{Family, digits, span};

/// A long division takes a step for each bit.
const DIVIDING: Cost = Cost { weight: 30, steps: 129 };

fn decimal(name: &'static str, weight: usize) -> Routine {
    routine("decimal", name, Physical::I128, weight)
}

/// The routines read it as unsigned. One that passes 127 bits is not the small negative number that
/// those bits are otherwise.
pub fn factor(value: u128) -> Formula {
    let is_huge = i128::try_from(value).is_err();
    Formula::literal(Physical::I128, Some(value))
        .bounded(is_huge.then(|| Bounds::of(Physical::I128)))
}

/// 1 for a negative exponent. A power that passes 128 bits saturates, as the routines' results do.
pub fn ten_to(exponent: i64) -> u128 {
    10u128.saturating_pow(exponent.clamp(0, 64) as u32)
}

pub fn scale(data_type: &DataType) -> i64 {
    digits(data_type).1.into()
}

/// For an operator whose signature never leaves its operands as decimals.
fn unsupported(operator: &str) -> Error {
    Error::Unsupported(format!("{operator} of decimals"))
}

fn zero() -> Formula {
    Formula::constant(Physical::I128, 0)
}

/// `a * x` and `b * y` in 64 bits, if they are known to fit.
fn small_multiples((a, x): (&Formula, u128), (b, y): (&Formula, u128)) -> Option<[Formula; 2]> {
    let small = all_as_i64(&[a, &factor(x), b, &factor(y)])?;
    Some([exact(&small[0], ArithOp::Mul, &small[1])?, exact(&small[2], ArithOp::Mul, &small[3])?])
}

/// `a op b` in 64 bits, if it is known not to wrap.
fn exact(a: &Formula, op: ArithOp, b: &Formula) -> Option<Formula> {
    let small = all_as_i64(&[a, b])?;
    Some(small[0].arith(op, small[1].clone())).filter(|result| result.bounds().is_some())
}

/// The `small` result if there is one, and otherwise the `general` one.
fn either(small: Option<Formula>, general: impl FnOnce() -> Formula) -> Formula {
    small.map_or_else(general, |small| small.cast(Physical::I128))
}

fn negate(value: &Formula) -> Formula {
    either(exact(&zero(), ArithOp::Sub, value), || decimal("decimal_negate", 1).call([value]))
}

pub fn times(value: &Formula, by: u128) -> Formula {
    let by = factor(by);
    either(exact(value, ArithOp::Mul, &by), || decimal("decimal_times", 8).call([value, &by]))
}

/// `a * x op b * y`, where one factor is 1.
pub fn compare_multiples(
    (a, x): (&Formula, u128),
    op: CompareOp,
    (b, y): (&Formula, u128),
) -> Formula {
    match small_multiples((a, x), (b, y)) {
        Some([a, b]) => a.compare(op, b),
        None => decimal("decimal_sub", 12).call([a, &factor(x), b, &factor(y)]).compare(op, zero()),
    }
}

/// `a / b` in 64 bits, if it is known to fit. `mode` is the number of a [`Rounding`].
fn small_quotient(a: &Formula, b: &Formula, mode: &Formula) -> Option<Formula> {
    let small = all_as_i64(&[a, b])?;
    let (top, bottom) = (small[0].range(), small[1].range());
    let max = top.magnitude().div_ceil(bottom.min.max(1) as u128) as i128;
    let bounds = Bounds { min: if top.min >= 0 && bottom.min >= 0 { 0 } else { -max }, max };
    let whole =
        routine("quotient", "quotient64", Physical::I64, 12).call([&small[0], &small[1], mode]);
    bounds.fits(Physical::I64).then(|| whole.bounded(Some(bounds)))
}

/// `value * 10^exponent`, rounded to an integer as `mode` does.
fn shifted(value: &Formula, exponent: i64, mode: UnaryOp) -> Formula {
    let modes = [UnaryOp::Trunc, UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::Round];
    let mode = Formula::constant(
        Physical::INDEX,
        modes.iter().take_while(|&&earlier| earlier != mode).count() as u128,
    );
    let (up, down) = (factor(ten_to(exponent)), factor(ten_to(-exponent)));
    let small = match exponent {
        0.. => exact(value, ArithOp::Mul, &up),
        _ => small_quotient(value, &down, &mode),
    };
    let rescale = Routine { cost: DIVIDING, ..decimal("decimal_rescale", 0) };
    either(small, || rescale.call([value, &up, &down, &mode]))
}

/// The float nearest to `value / divisor`.
fn nearest_float(value: &Formula, divisor: u128) -> Formula {
    let is_exact = |magnitude: u128| magnitude >> f64::MANTISSA_DIGITS == 0;
    let bounds = value.bounds().filter(|bounds| is_exact(bounds.magnitude().max(divisor)));
    if let Some(small) = bounds.and_then(|_| value.as_i64()) {
        let divisor = Formula::literal(Physical::F64, Some((divisor as f64).to_bits().into()));
        return small.cast(Physical::F64).arith(ArithOp::Div, divisor);
    }
    let nearest = Routine { result: Physical::F64, cost: DIVIDING, ..decimal("decimal_to_f64", 0) };
    nearest.call([&value.cast(Physical::I128), &factor(divisor)])
}

impl Scope {
    pub fn decimal_arithmetic(
        &self,
        op: ArithOp,
        a: &Value,
        b: &Value,
        result: &DataType,
    ) -> Result<Formula> {
        use ArithOp::*;
        let (x, y) = (&a.formula, &b.formula);
        let [s, t, r] = [&a.data_type, &b.data_type, result].map(scale);
        let unchecked = match op {
            Mul => either(exact(x, Mul, y), || decimal("decimal_mul", 10).call([x, y])),
            Div => {
                let (up, divide) = (
                    factor(ten_to(r - s + t)),
                    Routine { cost: DIVIDING, ..decimal("decimal_div", 0) },
                );
                let mode = Formula::constant(Physical::INDEX, Rounding::Trunc as u128);
                let small = exact(x, Mul, &up).and_then(|top| small_quotient(&top, y, &mode));
                self.unless_by_zero(either(small, || divide.call([x, &up, y])), y)
            }
            Add | Sub => {
                let name = if op == Sub { "decimal_sub" } else { "decimal_add" };
                let (x_factor, y_factor) = (ten_to(r - s), ten_to(r - t));
                let small = small_multiples((x, x_factor), (y, y_factor));
                either(small.and_then(|[x, y]| exact(&x, op, &y)), || {
                    decimal(name, 12).call([x, &factor(x_factor), y, &factor(y_factor)])
                })
            }
            Rem | Pow | FloorDiv | FloorMod | BitAnd | BitOr | BitXor | Shl | Shr => {
                return Err(unsupported(op.name()));
            }
        };
        Ok(self.within(unchecked, span(result)))
    }

    pub fn quotient(&self, a: &Formula, b: &Formula, rounding: Rounding) -> Formula {
        let mode = Formula::constant(Physical::INDEX, rounding as u128);
        let divide = Routine { cost: DIVIDING, ..decimal("decimal_quotient", 0) };
        self.unless_by_zero(either(small_quotient(a, b, &mode), || divide.call([a, b, &mode])), b)
    }

    /// `quotient`, which fails where its `divisor` is zero.
    fn unless_by_zero(&self, quotient: Formula, divisor: &Formula) -> Formula {
        if quotient.bounds().is_some() && !divisor.range().contains(Bounds::exactly(0)) {
            return quotient;
        }
        self.check(quotient, divisor.compare(CompareOp::Ne, zero()), Fault::DivisionByZero)
    }

    pub fn decimal_function(&self, op: UnaryOp, a: &Value) -> Result<Formula> {
        use UnaryOp::*;
        let x = &a.formula;
        let is = |op| x.compare(op, zero());
        Ok(match op {
            Negate => negate(x),
            Abs => is(CompareOp::Lt).if_else(negate(x), x.clone()),
            Sign => is(CompareOp::Gt)
                .cast(Physical::I64)
                .arith(ArithOp::Sub, is(CompareOp::Lt).cast(Physical::I64)),
            IsNan => x.compare(CompareOp::Ne, x.clone()),
            Floor | Ceil | Round | Trunc => self.rounded(a, 0, op),
            Sqrt | Exp | Ln | Log10 | Log2 | BitNot => return Err(unsupported(op.name())),
        })
    }

    /// Keeps `digits` after the point, and the type.
    pub fn rounded(&self, a: &Value, digits: i64, mode: UnaryOp) -> Formula {
        let dropped = scale(&a.data_type).saturating_sub(digits).max(0);
        self.within(
            times(&shifted(&a.formula, -dropped, mode), ten_to(dropped)),
            span(&a.data_type),
        )
    }

    /// A cast to or from a decimal.
    pub fn cast_decimal(
        &self,
        value: &Value,
        to: &DataType,
        physical: Physical,
        checked: bool,
    ) -> Formula {
        let result = match (value.family(), Family::of(to)) {
            (Family::Float, _) => decimal("decimal_from_f64", 12)
                .call([&value.formula.cast(Physical::F64), &factor(ten_to(scale(to)))]),
            (_, Family::Float) => {
                let divisor = ten_to(scale(&value.data_type));
                return nearest_float(&value.formula, divisor).cast(physical);
            }
            (_, family) => {
                let (wide, exponent) =
                    (value.formula.cast(Physical::I128), scale(to) - scale(&value.data_type));
                let result = shifted(
                    &wide,
                    exponent,
                    if family == Family::Int { UnaryOp::Trunc } else { UnaryOp::Round },
                );
                let same = compare_multiples(
                    (&result, ten_to(-exponent)),
                    CompareOp::Eq,
                    (&wide, ten_to(exponent)),
                );
                if checked && (exponent < 0 || result.bounds().is_none()) {
                    self.check(result, same, Fault::LossyCast)
                } else {
                    result
                }
            }
        };
        let result = self.within(result, span(to));
        if physical == Physical::I128 {
            return result;
        }
        let low_half = || routine("decimal", "decimal_low_half", Physical::U64, 1).call([&result]);
        result.bounds().and_then(|_| result.as_i64()).unwrap_or_else(low_half).cast(physical)
    }
}
