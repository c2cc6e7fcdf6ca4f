//! Predicate pushdown: moves each conjunct of a filter or of a join's predicate as near to its
//! source as it can go.

use crate::error::Result;
use crate::expr::Expr;
use crate::plan::inequalities::inequalities;
use crate::plan::op::{Join, JoinKind, Op};
use crate::plan::pushdown::{pushdown_targets, reads_only_side};
use crate::plan::step::{Step, pair_schema};

pub(super) fn push_down_predicates(tree: Step, changed: &mut bool) -> Result<Step> {
    push(tree, Vec::new(), changed)
}

/// `step` filtered by `conjuncts`, none of which can fail.
fn push(mut step: Step, conjuncts: Vec<Expr>, changed: &mut bool) -> Result<Step> {
    let (mut staying, mut moving) = (Vec::new(), vec![Vec::new(); step.inputs.len()]);
    if let Op::Filter(predicate) = &step.op {
        // A conjunct that can fail stays here, so that it is not evaluated on rows that it did not
        // see before.
        (staying, moving[0]) =
            predicate.conjuncts().into_iter().partition(|conjunct| step.schema.can_fail(conjunct));
        moving[0].extend(conjuncts);
        return filtered(push(step.inputs.remove(0), moving.remove(0), changed)?, &staying);
    }
    for (side, conjunct) in taken_from_join(&mut step)? {
        moving[side].push(conjunct);
        *changed = true;
    }
    for conjunct in conjuncts {
        let below = pushdown_targets(&step, &conjunct);
        *changed |= !below.is_empty();
        staying.extend(below.is_empty().then_some(conjunct));
        below.into_iter().for_each(|(input, conjunct)| moving[input].push(conjunct));
    }
    *changed |= add_to_join(&mut step, &mut staying);
    let mut moving = moving.into_iter();
    filtered(
        step.map_inputs(|input| push(input, moving.next().unwrap_or_default(), changed))?,
        &staying,
    )
}

/// Moves those `conjuncts` into an inner join's predicate that can save it from making every pair.
/// Returns whether there were any.
fn add_to_join(step: &mut Step, conjuncts: &mut Vec<Expr>) -> bool {
    let Op::Join(join @ Join { kind: JoinKind::Inner | JoinKind::Cross, .. }) = &step.op else {
        return false;
    };
    let helps = |conjunct: &Expr| {
        let alone = || Join { predicate: Some(conjunct.clone()), ..join.clone() };
        join.on.is_empty() || !inequalities(step, &alone(), 1).is_empty()
    };
    let (added, others): (Vec<_>, Vec<_>) = conjuncts.iter().cloned().partition(helps);
    let both = Vec::from_iter(join.predicate.iter().chain(&added).cloned());
    let Some(predicate) = residual_of(&both).filter(|_| !added.is_empty()) else { return false };
    (step.op, *conjuncts) = (Op::Join(Join { predicate, ..join.clone() }), others);
    true
}

/// Takes those conjuncts out of a join's predicate that can filter one of its sides instead.
fn taken_from_join(step: &mut Step) -> Result<Vec<(usize, Expr)>> {
    let Op::Join(join @ Join { predicate: Some(predicate), .. }) = &step.op else {
        return Ok(Vec::new());
    };
    let (pairs, mut taken, mut residual) = (pair_schema(&step.inputs, &join.on)?, vec![], vec![]);
    for conjunct in predicate.conjuncts() {
        let can_filter = |&side: &usize| {
            join.kind.ignores_unmatched(side) && reads_only_side(step, &join.on, side, &conjunct)
        };
        match (0..2).find(can_filter).filter(|_| !pairs.can_fail(&conjunct)) {
            Some(side) => taken.push((side, conjunct)),
            None => residual.push(conjunct),
        }
    }
    let Some(predicate) = residual_of(&residual).filter(|_| !taken.is_empty()) else {
        return Ok(Vec::new());
    };
    step.op = Op::Join(Join { predicate, ..join.clone() });
    Ok(taken)
}

/// A join's predicate of these `conjuncts`, or `None` if that would pass the limits of an expression.
pub(super) fn residual_of(conjuncts: &[Expr]) -> Option<Option<Expr>> {
    let predicate = (!conjuncts.is_empty()).then(|| all(conjuncts));
    predicate.iter().all(|predicate| predicate.built().is_ok()).then_some(predicate)
}

/// One filter, or several if one would pass the limits of an expression.
fn filtered(step: Step, conjuncts: &[Expr]) -> Result<Step> {
    if conjuncts.is_empty() {
        return Ok(step);
    }
    match all(conjuncts) {
        predicate if predicate.built().is_ok() => Step::new(Op::Filter(predicate), vec![step]),
        _ => {
            let (first, second) = conjuncts.split_at(conjuncts.len() / 2);
            filtered(filtered(step, first)?, second)
        }
    }
}

/// A balanced tree, which stays shallow.
fn all(conjuncts: &[Expr]) -> Expr {
    match conjuncts.split_at(conjuncts.len().div_ceil(2)) {
        ([only], []) => only.clone(),
        (first, second) => all(first) & all(second),
    }
}
