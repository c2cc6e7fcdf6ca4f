//! Join ordering: a join that drops most rows moves beneath earlier joins, as far as that lowers the
//! rows that all of them probe.
//!
//! It follows its keys, so it moves down the probe side if they come from there, and into a build side if
//! they come from that. The join with that build then drops rows too, and may move in its turn. So the
//! result can be bushy, and the work is that of an insertion sort.

use super::{KeyColumns, unused_prefix};
use crate::error::Result;
use crate::expr::col;
use crate::plan::op::{Flow, Join, JoinKind, Op};
use crate::plan::step::{Estimate, Step};

/// A join moves if it keeps at most this fraction of its rows, and saves that of the probes that it
/// passes. Estimates are too rough for a smaller gain to count.
const MAX_KEPT: f64 = 0.5;

/// A join on its way down.
struct Moving {
    join: Join,
    /// Which of its inputs it moves into, and the other one.
    side: usize,
    other: Step,
    selectivity: f64,
}

/// The inputs of `step` have been reordered.
pub(super) fn reorder_joins(mut step: Step, changed: &mut bool) -> Result<Step> {
    let Op::Join(join @ Join { predicate: None, .. }) = &step.op else { return Ok(step) };
    let [left, right] = [0, 1].map(|at| step.inputs[at].estimate);
    let is_inner = join.kind == JoinKind::Inner && step.may_reorder;
    let side = usize::from(is_inner && left.kept < right.kept);
    let (rows, other) = if side == 0 { (left, right) } else { (right, left) };
    let selectivity = step.estimate.kept / rows.kept;
    // Statistics cannot tell how few rows have no match, so an anti join stays where it is.
    let only_drops = join.kind == JoinKind::Semi || is_inner && !other.repeats_keys;
    let keys = KeyColumns::of(&step, join, side).filter(|_| only_drops && selectivity <= MAX_KEPT);
    let Some(keys) = keys else { return Ok(step) };
    let (path, keys) = best_path(&step.inputs[side], keys, selectivity);
    if path.is_empty() {
        return Ok(step);
    }
    *changed = true;
    let (mut join, mut other) = (join.clone(), step.inputs.remove(1 - side));
    let into = step.inputs.remove(0);
    join.on.iter_mut().zip(keys.names()).for_each(|(pair, key)| pair[side] = col(key));
    if join.kind == JoinKind::Semi {
        return insert(into, &path, Moving { join, side, other, selectivity }, &[]);
    }
    // Its other side's columns pass through steps that may use the same names.
    let prefix = unused_prefix(into.all().into_iter().map(|step| &*step.schema));
    let hidden = |name: &str| [&prefix, name].concat();
    let is_other = |name: &str| other.schema.has(name) && (side == 1 || !into.schema.has(name));
    let source = |name: &str| if is_other(name) { col(&hidden(name)) } else { col(name) };
    let outputs = step.schema.names().map(|name| (name.clone(), source(name))).collect();
    let renamed = other.schema.names().map(|name| (hidden(name), col(name))).collect();
    other = other.select(renamed)?;
    let other_keys: Vec<_> = join.keys(1 - side).map(hidden).collect();
    join.on.iter_mut().zip(other_keys).for_each(|(pair, key)| pair[1 - side] = col(&key));
    let added: Vec<_> = other.schema.names().cloned().collect();
    let joined = insert(into, &path, Moving { join, side, other, selectivity }, &added)?;
    Ok(Step { estimate: step.estimate, ..joined.select(outputs)? })
}

/// The inputs to take from `step` down to the best place for a join on `keys`, and the keys' names there.
fn best_path(mut step: &Step, mut keys: KeyColumns, selectivity: f64) -> (Vec<usize>, KeyColumns) {
    let (mut path, mut best) = (Vec::new(), (0.0, 0, keys.clone()));
    // The rows that are probed above the joins that it has passed, with it above and with it beneath.
    let (mut before, mut after) = (0.0, 0.0);
    while matches!(step.op, Op::Join(_)) || step.op.flow() == Flow::Fused {
        let Some((at, below)) = keys.beneath(step) else { break };
        path.push(at);
        if let Op::Join(_) = step.op {
            before += step.estimate.kept;
            after += selectivity * step.inputs[at].estimate.kept;
            if after <= MAX_KEPT * before && before - after > best.0 {
                best = (before - after, path.len(), below.clone());
            }
        }
        (step, keys) = (&step.inputs[at], below);
    }
    path.truncate(best.1);
    (path, best.2)
}

/// `step` with the `moving` join at the end of `path`, and with the columns that are `added` by that.
fn insert(mut step: Step, path: &[usize], moving: Moving, added: &[String]) -> Result<Step> {
    let estimate = Estimate { kept: moving.selectivity * step.estimate.kept, ..step.estimate };
    let Some((&at, path)) = path.split_first() else {
        let mut inputs = vec![moving.other];
        inputs.insert(moving.side, step);
        return Ok(Step { estimate, ..Step::new(Op::Join(moving.join), inputs)? });
    };
    let input = step.inputs.remove(at);
    let is_smaller = step.inputs.iter().any(|other| other.estimate.kept > input.estimate.kept);
    step.inputs.insert(at, insert(input, path, moving, added)?);
    if let Op::Select(outputs) = &mut step.op {
        outputs.extend(added.iter().map(|name| (name.clone(), col(name))));
    }
    let step = Step { estimate, ..step }.retyped()?;
    if is_smaller { reorder_joins(step, &mut true) } else { Ok(step) }
}
