//! Value range analysis, by which formulas over [narrow](crate::column::Bounds) columns stay narrow.
//!
//! Bounds begin at a column that has them, and pass through the calls that cannot wrap. A 128-bit value
//! with bounds is a cast of a 64-bit one, so that its readers can skip the cast.

use super::{ArithOp, Formula, Function, Node, Op};
use crate::column::{Bounds, Kind, Physical};

impl Formula {
    /// The same formula, whose valid values are known to be within `bounds`.
    pub fn bounded(&self, bounds: Option<Bounds>) -> Formula {
        let Node { physical, nullable, op, operands, .. } = &*self.0;
        let (op, operands) = (op.clone(), operands.clone());
        Formula(Node { physical: *physical, nullable: *nullable, op, operands, bounds }.into())
    }

    /// `None` unless they derive from a column's.
    pub fn bounds(&self) -> Option<Bounds> {
        self.0.bounds
    }

    /// Its bounds, or else what its type or its value as a literal says.
    pub fn range(&self) -> Bounds {
        let physical = self.physical();
        self.bounds().unwrap_or_else(|| match self.0.op {
            Op::Literal(None) => Bounds::exactly(0),
            Op::Literal(Some(bits)) | Op::Constant(bits) => Bounds::exactly(physical.integer(bits)),
            _ => self.before_widening().map_or(Bounds::of(physical), Formula::range),
        })
    }

    /// If it is a cast of an integer that changes no value, that integer.
    pub(super) fn before_widening(&self) -> Option<&Formula> {
        let Op::Call(Function::Cast(to)) = self.0.op else { return None };
        let source = &self.0.operands[0];
        let is_exact = source.physical().is_integer() && is_whole(to) && source.range().fits(to);
        is_exact.then_some(source)
    }

    /// The same values as 64-bit integers with bounds, if that takes no 128-bit instruction.
    pub fn as_i64(&self) -> Option<Formula> {
        let range = Some(self.range()).filter(|range| range.fits(Physical::I64))?;
        let small = match self.0.op {
            Op::Literal(bits) => Formula::literal(Physical::I64, bits.map(|_| low_half(range))),
            Op::Constant(_) => Formula::constant(Physical::I64, low_half(range)),
            _ if self.physical().is_integer() => self.cast(Physical::I64),
            _ => self.before_widening()?.cast(Physical::I64),
        };
        Some(if small.bounds().is_some() { small } else { small.bounded(Some(range)) })
    }

    /// The same values in the type in which they are best stored.
    pub fn narrowed(&self) -> Formula {
        let bounds = self.bounds().filter(|_| self.physical().can_have_bounds());
        let narrow =
            bounds.and_then(|bounds| Some(self.as_i64()?.cast(bounds.storage(self.physical()))));
        narrow.unwrap_or_else(|| self.clone())
    }
}

/// `formulas` [as 64-bit integers](Formula::as_i64), if all can be and some has bounds.
pub(crate) fn all_as_i64(formulas: &[&Formula]) -> Option<Vec<Formula>> {
    formulas.iter().find_map(|formula| formula.bounds())?;
    formulas.iter().map(|formula| formula.as_i64()).collect()
}

fn low_half(value: Bounds) -> u128 {
    (value.min as u64).into()
}

fn is_whole(physical: Physical) -> bool {
    physical.is_integer() || physical.kind == Kind::Decimal
}

/// A call that only compares or chooses among 128-bit values, made on 64-bit ones if they fit.
pub(super) fn in_64_bits(function: Function, operands: &[Formula]) -> Option<Formula> {
    let values = match function {
        Function::Compare(_) | Function::Coalesce => 0..2,
        Function::IfElse => 1..3,
        Function::IsValid | Function::Check(_) => 0..1,
        _ => return None,
    };
    if operands[values.start].physical() != Physical::I128 {
        return None;
    }
    let small = all_as_i64(&Vec::from_iter(&operands[values.clone()]))?;
    let mut narrowed = operands.to_vec();
    narrowed[values].clone_from_slice(&small);
    Some(Formula::call(function, narrowed).cast(function.result(operands)))
}

/// The bounds of a call's result, which is of type `physical`.
pub(super) fn of_call(
    function: Function,
    operands: &[Formula],
    physical: Physical,
) -> Option<Bounds> {
    operands.iter().find_map(Formula::bounds).filter(|_| is_whole(physical))?;
    let range = |at: usize| operands[at].range();
    let bounds = match function {
        Function::Cast(_) | Function::Check(_) => operands[0].bounds()?,
        Function::Coalesce => range(0).union(range(1)),
        Function::IfElse => range(1).union(range(2)),
        Function::Arith(ArithOp::Add) => range(0).combined(range(1), i128::saturating_add),
        Function::Arith(ArithOp::Sub) => range(0).combined(range(1), i128::saturating_sub),
        Function::Arith(ArithOp::Mul) => range(0).combined(range(1), i128::saturating_mul),
        _ => return None,
    };
    (bounds.fits(physical) && bounds.fits(Physical::I64)).then_some(bounds)
}
