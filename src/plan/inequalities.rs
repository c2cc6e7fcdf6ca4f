//! Finds the inequalities in a join's predicate by which one side can be sorted and searched.

use arrow::datatypes::DataType;

use super::op::Join;
use super::pushdown::reads_only_side;
use super::step::Step;
use crate::expr::Expr;
use crate::expr::types::{Family, digits, value_type};
use crate::formula::CompareOp;
use crate::function::PredicateKind;
use crate::ops::Inequality;

/// For a build on input `build` of `step`. The one to sort by is first: one of two bounds on the same
/// operand, if there are such.
pub(super) fn inequalities(step: &Step, join: &Join, build: usize) -> Vec<Inequality> {
    let type_in = |side: usize, operand: &Expr| {
        let schema = &step.inputs[side].schema;
        let is_usable = !operand.is_constant()
            && reads_only_side(step, &join.on, side, operand)
            && !schema.can_fail(operand);
        is_usable.then(|| schema.output_type(operand).ok())?
    };
    let inequality = |conjunct: Expr| {
        let ([less, greater], is_strict) = ordering(&conjunct)?;
        [(less, greater, true), (greater, less, false)].into_iter().find_map(|(a, b, is_less)| {
            let types = [type_in(build, a)?, type_in(1 - build, b)?];
            have_one_scale(value_type(&types[0]), value_type(&types[1])).then(|| Inequality {
                build: a.clone(),
                probe: b.clone(),
                build_is_less: is_less,
                is_strict,
            })
        })
    };
    let conjuncts = join.predicate.iter().flat_map(Expr::conjuncts);
    let mut all: Vec<_> = conjuncts.filter_map(inequality).collect();
    if let Some(at) = bounded_twice(&all) {
        all.swap(0, at);
    }
    all
}

/// The first of two inequalities that bound the same operand of the build from either side.
pub(super) fn bounded_twice(all: &[Inequality]) -> Option<usize> {
    all.iter().position(|one| {
        all.iter().any(|other| other.build == one.build && other.build_is_less != one.build_is_less)
    })
}

/// The lesser and the greater operand of a comparison, and whether it is strict. Floats may also be
/// compared in the total order that has NaN last.
fn ordering(condition: &Expr) -> Option<([&Expr; 2], bool)> {
    use {CompareOp::*, PredicateKind::*};
    match condition.as_predicate()? {
        (Compare(op @ (Lt | Le)), [a, b]) => Some(([a, b], op == Lt)),
        (Compare(op @ (Gt | Ge)), [a, b]) => Some(([b, a], op == Gt)),
        (Not, [opposite]) => total_ordering(opposite).map(|([a, b], strict)| ([b, a], !strict)),
        _ => total_ordering(condition),
    }
}

fn total_ordering(condition: &Expr) -> Option<([&Expr; 2], bool)> {
    let (PredicateKind::Or, [of_numbers, of_nans]) = condition.as_predicate()? else { return None };
    let (PredicateKind::Compare(op), [a, b]) = of_numbers.as_predicate()? else { return None };
    let is_nan = |operand: &Expr| Expr::call("is_nan", [operand.clone()]);
    let expected = match op {
        CompareOp::Lt => !is_nan(a) & is_nan(b),
        CompareOp::Le => is_nan(b),
        CompareOp::Eq | CompareOp::Ne | CompareOp::Gt | CompareOp::Ge => return None,
    };
    (*of_nans == expected).then_some(([a, b], op == CompareOp::Lt))
}

/// Whether the stored values of two types compare as the values do.
fn have_one_scale(a: &DataType, b: &DataType) -> bool {
    match [a, b].map(Family::of) {
        [Family::Int, Family::Int] => a.is_unsigned_integer() == b.is_unsigned_integer(),
        [Family::Float, Family::Float] => true,
        [Family::Decimal, Family::Decimal] => digits(a).1 == digits(b).1,
        [family, _] => family.is_temporal() && a == b,
    }
}
