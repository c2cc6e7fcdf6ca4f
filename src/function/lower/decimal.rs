//! Decimal arithmetic, on wgsl/lib/formula/decimal.wgsl.
//!
//! A literal's digits decide its scale, and so those of the results that it goes into. Every power
//! of ten is therefore a parameter, and is applied even if it is 1.

use arrow::datatypes::DataType;

use super::{Scope, Value, routine};
use crate::column::Physical;
use crate::error::{Error, Result};
use crate::formula::{ArithOp, CompareOp, Cost, Fault, Formula, Routine, UnaryOp};
use crate::function::Rounding;
use crate::function::types::{Family, digits, span};

/// A long division takes a step for each bit.
const DIVIDING: Cost = Cost { weight: 30, steps: 129 };

fn decimal(name: &'static str, weight: usize) -> Routine {
    routine("decimal", name, Physical::I128, weight)
}

pub fn factor(value: u128) -> Formula {
    Formula::literal(Physical::I128, Some(value))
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

fn negate(value: &Formula) -> Formula {
    decimal("decimal_negate", 1).call([value])
}

pub fn times(value: &Formula, by: u128) -> Formula {
    decimal("decimal_times", 8).call([value, &factor(by)])
}

/// `a * x op b * y`, where one factor is 1.
pub fn compare_multiples(
    (a, x): (&Formula, u128),
    op: CompareOp,
    (b, y): (&Formula, u128),
) -> Formula {
    decimal("decimal_sub", 12).call([a, &factor(x), b, &factor(y)]).compare(op, zero())
}

/// `value * 10^exponent`, rounded to an integer as `mode` does.
fn shifted(value: &Formula, exponent: i64, mode: UnaryOp) -> Formula {
    let modes = [UnaryOp::Trunc, UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::Round];
    let mode = Formula::constant(
        Physical::INDEX,
        modes.iter().take_while(|&&earlier| earlier != mode).count() as u128,
    );
    let (up, down) = (factor(ten_to(exponent)), factor(ten_to(-exponent)));
    Routine { cost: DIVIDING, ..decimal("decimal_rescale", 0) }.call([value, &up, &down, &mode])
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
        let exact = match op {
            Mul => decimal("decimal_mul", 10).call([x, y]),
            Div => {
                let divide = Routine { cost: DIVIDING, ..decimal("decimal_div", 0) };
                let quotient = divide.call([x, &factor(ten_to(r - s + t)), y]);
                self.check(quotient, y.compare(CompareOp::Ne, zero()), Fault::DivisionByZero)
            }
            Add | Sub => {
                let name = if op == Sub { "decimal_sub" } else { "decimal_add" };
                decimal(name, 12).call([x, &factor(ten_to(r - s)), y, &factor(ten_to(r - t))])
            }
            Rem | Pow | FloorDiv | FloorMod | BitAnd | BitOr | BitXor | Shl | Shr => {
                return Err(unsupported(op.name()));
            }
        };
        Ok(self.within(exact, span(result)))
    }

    pub fn quotient(&self, a: &Formula, b: &Formula, rounding: Rounding) -> Formula {
        let mode = Formula::constant(Physical::INDEX, rounding as u128);
        let whole =
            Routine { cost: DIVIDING, ..decimal("decimal_quotient", 0) }.call([a, b, &mode]);
        self.check(whole, b.compare(CompareOp::Ne, zero()), Fault::DivisionByZero)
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
                let nearest = Routine {
                    result: Physical::F64,
                    cost: DIVIDING,
                    ..decimal("decimal_to_f64", 0)
                };
                let divisor = factor(ten_to(scale(&value.data_type)));
                return nearest
                    .call([&value.formula.cast(Physical::I128), &divisor])
                    .cast(physical);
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
                if checked { self.check(result, same, Fault::LossyCast) } else { result }
            }
        };
        let result = self.within(result, span(to));
        if physical == Physical::I128 {
            return result;
        }
        routine("decimal", "decimal_low_half", Physical::U64, 1).call([&result]).cast(physical)
    }
}
