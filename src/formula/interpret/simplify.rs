//! Peephole rules, which save instructions that a driver's compiler would remove from a fused kernel.
//! They are free to look at the values of literals, since no code depends on them here.

use super::operation::{Combination, Operation, Typed};
use super::steps::{Action, Operand, Step};
use crate::column::{Kind, Physical};
use crate::formula::{ArithOp, CompareOp, DynamicType, Formula, Function, Logic, UnaryOp};

/// The value of a call that needs no instruction.
pub(super) fn without_instruction(
    function: Function,
    formulas: &[Formula],
    operands: &[Operand],
) -> Option<Operand> {
    use {Function::*, Operand::Constant};
    let from = formulas[0].physical();
    match (function, operands) {
        (Coalesce, &[first, _]) if !formulas[0].nullable() => Some(first),
        (IsValid, _) if !formulas[0].nullable() => Some(Constant(1)),
        (IfElse, &[Constant(condition), yes, no]) => Some(if condition == 1 { yes } else { no }),
        (
            Logic(self::Logic::And | self::Logic::AndKleene),
            &[Constant(1), other] | &[other, Constant(1)],
        )
        | (
            Logic(self::Logic::Or | self::Logic::OrKleene),
            &[Constant(0), other] | &[other, Constant(0)],
        )
        | (Check(_), &[other, Constant(1), _]) => Some(other),
        (Arith(ArithOp::Mul), &[other, Constant(1)]) if from.is_integer() => Some(other),
        (Logic(self::Logic::Or), &[Constant(1), _]) if !formulas[1].nullable() => Some(Constant(1)),
        (Compare(op @ (CompareOp::Eq | CompareOp::Ne)), &[Constant(a), Constant(b)])
            if from.kind != Kind::Float =>
        {
            Some(Constant(u128::from((a == b) == (op == CompareOp::Eq))))
        }
        (Cast(to), &[first]) if DynamicType::of(from) == DynamicType::Integer => match first {
            _ if !to.is_integer() && to != Physical::I128 => None,
            Constant(bits) => Some(Constant(truncated(from.integer(bits), to))),
            // Registers hold values zero-extended.
            _ => (from.bits == to.bits || from.bits < to.bits && formulas[0].range().min >= 0)
                .then_some(first),
        },
        _ => None,
    }
}

fn truncated(value: i128, to: Physical) -> u128 {
    value as u128 & (u128::MAX >> (128 - to.bits))
}

/// Rewrites `step` to do the work of steps that it reads, which are among `earlier`. Those that
/// nothing else reads are then never run.
pub(super) fn absorb(step: &mut Step, earlier: &[Step]) {
    let made_by = |operand: Operand| match operand {
        Operand::Step(at) => Some(&earlier[at]),
        _ => None,
    };
    let cast_from = |operand| made_by(operand).and_then(integer_cast);
    let comparison = |operand| {
        made_by(operand).filter(|step| matches!(step.function(), Some(Function::Compare(_))))
    };
    let combined =
        |operand, wanted| made_by(operand).filter(|step| step.combination() == Some(wanted));
    let lone_test = |operand| {
        combined(operand, Combination::Passes)
            .filter(|test| test.operands[1] == Operand::Constant(1))
    };
    let is_never_null = !step.nullable;
    match (step.action, step.function(), &mut step.operands[..]) {
        // A gather reads only the lowest word of its index.
        (Action::Gather(_), _, [index]) => {
            *index = cast_from(*index)
                .filter(|(_, from, to)| from.bits >= 32 && to.bits == 32)
                .map_or(*index, |cast| cast.0);
        }
        // Integers that were widened compare as they did before.
        (Action::Call { operation, argument, types }, Some(Function::Compare(_)), [a, b]) => {
            let widened = |operand| {
                cast_from(operand).filter(|&(_, from, to)| {
                    from.bits < to.bits
                        && to.kind == Kind::Signed
                        && DynamicType::code(to) == types[0]
                })
            };
            let Some((narrow, from, to)) = widened(*a) else { return };
            let other = match *b {
                Operand::Constant(bits) => {
                    let value = to.integer(bits);
                    (from.integer(truncated(value, from)) == value)
                        .then(|| Operand::Constant(truncated(value, from)))
                }
                _ => widened(*b).filter(|other| other.1 == from).map(|other| other.0),
            };
            if let Some(other) = other {
                step.operands = vec![narrow, other];
                step.action = Action::Call {
                    operation,
                    argument,
                    types: [DynamicType::code(from), types[1]],
                };
            }
        }
        (_, Some(Function::Logic(op)), &mut [a, b])
            if op == Logic::And || op == Logic::AndKleene && is_never_null =>
        {
            if let Some((compare, other)) =
                comparison(b).zip(Some(a)).or(comparison(a).zip(Some(b)))
            {
                combine(step, compare, Combination::And, other);
            } else if is_never_null
                && let Some((test, other)) = lone_test(b).zip(Some(a)).or(lone_test(a).zip(Some(b)))
            {
                combine(step, test, Combination::Passes, other);
            }
        }
        (_, Some(Function::Coalesce), &mut [value, Operand::Constant(0)]) => {
            if let Some(compare) = comparison(value) {
                combine(step, compare, Combination::Passes, Operand::Constant(1));
            } else if let Some(both) = combined(value, Combination::And) {
                combine(step, both, Combination::Passes, both.operands[1]);
            }
        }
        // The value is valid wherever the comparison is, so only the comparison matters.
        (_, Some(Function::IsValid), &mut [value]) => {
            if let Some(or_null) = combined(value, Combination::OrNull)
                && let [compared, value, _] = or_null.operands[..]
                && (value == compared
                    || made_by(value).is_some_and(|not| {
                        not.function() == Some(Function::Unary(UnaryOp::BitNot))
                            && not.operands == [compared]
                    }))
            {
                combine(step, or_null, Combination::Passes, Operand::Constant(1));
            }
        }
        (_, Some(Function::IfElse), &mut [condition, value, Operand::Null]) => {
            if let Some(compare) = comparison(condition) {
                combine(step, compare, Combination::OrNull, value);
                if let Some(difference) = made_by(value).filter(|_| compare.operands[0] == value)
                    && let Action::Call { operation, types: [source, _], .. } = difference.action
                    && operation == Operation::of(Function::Arith(ArithOp::Sub), Physical::U64)
                    && matches!(compare.action, Action::Call { types, .. } if types[0] == source)
                {
                    combine(step, compare, Combination::Offset, difference.operands[1]);
                    step.operands[0] = difference.operands[0];
                }
            }
        }
        // A check has a fourth operand, which excuses a row. It is read only if a row fails.
        (_, Some(Function::Check(_)), &mut [value, holds, row]) => {
            let either =
                made_by(holds).filter(|or| or.function() == Some(Function::Logic(Logic::Or)));
            let [holds, excused] =
                either.map_or([holds, Operand::Constant(0)], |or| [or.operands[0], or.operands[1]]);
            step.operands = vec![value, holds, row, excused];
        }
        _ => {}
    }
}

/// If `step` casts one integer type to another: its operand, and the two types.
fn integer_cast(step: &Step) -> Option<(Operand, Physical, Physical)> {
    let is_cast = step.function() == Some(Function::Cast(Physical::I64));
    (is_cast && step.source.is_integer()).then(|| (step.operands[0], step.source, step.physical))
}

/// Makes `step` the comparison of `compare`, which may be combined already, with `other`.
fn combine(step: &mut Step, compare: &Step, combination: Combination, other: Operand) {
    if let Action::Call {
        operation: Operation::Builtin(_, Typed::Dynamic(family)) | Operation::Combined(_, family),
        argument,
        types,
    } = compare.action
    {
        step.action =
            Action::Call { operation: Operation::Combined(combination, family), argument, types };
        step.operands =
            vec![compare.operands[0], other, compare.operands[compare.operands.len() - 1]];
        step.is_wide |= compare.is_wide;
    }
}
