//! Build-side selection: an inner join whose rows may come in another order indexes the side for which
//! that is cheaper.

use crate::plan::bind::Bound;
use crate::plan::inequalities::{bounded_twice, inequalities};
use crate::plan::op::{Flow, Join, JoinKind, Op};
use crate::plan::step::{Estimate, Step};

/// Nanoseconds on an H100 for a row of the build, and for one of the probe.
const ROW_COSTS: [f64; 2] = [0.1, 0.02];
/// The same if keys repeat, so that the build is sorted and the probe expanded. That also takes some
/// thirty launches and two waits.
const REPEATING_ROW_COSTS: [f64; 2] = [0.6, 0.07];
const REPEATING_COST: f64 = 1e6;
/// A join's predicate takes about as long as this many probes.
const PROBES_PER_PREDICATE: usize = 2;

/// Returns whether some join now builds on its left.
pub(super) fn choose_builds(bound: &mut Bound) -> bool {
    let mut waiting: Vec<_> = bound.trees.iter_mut().map(|tree| (tree, 0)).collect();
    let mut changed = false;
    while let Some((step, mut probes_above)) = waiting.pop() {
        if let Op::Join(join) = &step.op {
            let may_swap = join.kind == JoinKind::Inner && step.may_reorder
                || join.kind == JoinKind::Cross && step.unordered;
            if may_swap && prefers_left(step, join) {
                (step.builds_left, changed) = (true, true);
            }
            probes_above += usize::from(!join.on.is_empty());
            probes_above += PROBES_PER_PREDICATE * usize::from(join.predicate.is_some());
            step.inputs[usize::from(step.builds_left)].estimate.probes_above = probes_above;
        }
        let is_lazy = matches!(step.op, Op::Join(_)) || step.op.flow() == Flow::Fused;
        let lazy_input = is_lazy.then_some(usize::from(step.builds_left));
        for (at, input) in step.inputs.iter_mut().enumerate() {
            waiting.push((input, if lazy_input == Some(at) { probes_above } else { 0 }));
        }
    }
    changed
}

fn prefers_left(step: &Step, join: &Join) -> bool {
    let [left, right] = [0, 1].map(|side| step.inputs[side].estimate);
    if left.repeats_keys && right.repeats_keys {
        // A search is exact on the side of the value that lies between two bounds.
        let is_exact = [0, 1].map(|side| bounded_twice(&inequalities(step, join, side)).is_some());
        if is_exact[0] != is_exact[1] {
            return is_exact[0];
        }
    }
    cost(left, right) < cost(right, left)
}

fn cost(build: Estimate, probe: Estimate) -> f64 {
    let rows =
        |[each_build, each_probe]: [f64; 2]| each_build * build.kept + each_probe * probe.kept;
    // A foreign key that is drawn from many more values than it has rows looks unique, and may not be.
    let is_doubtful = build.kept < build.rows && build.rows < probe.rows && !probe.repeats_keys;
    let risk = if build.repeats_keys {
        1.0
    } else if is_doubtful {
        0.5
    } else {
        0.0
    };
    risk * (REPEATING_COST + rows(REPEATING_ROW_COSTS)) + (1.0 - risk) * rows(ROW_COSTS)
}
