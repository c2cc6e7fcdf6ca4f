//! Gives each step its [`Estimate`], for the rules that go by cost and for the executor.

use crate::plan::bind::Bound;
use crate::plan::estimate::{Cardinality, Estimator, Guess};
use crate::plan::op::Op;
use crate::plan::step::{Estimate, Step};

/// Returns the estimator, which knows the shared subplans.
pub(super) fn estimate(bound: &mut Bound) -> Estimator {
    let mut estimator = Estimator::new(bound, Guess::Likely);
    for tree in &mut bound.trees {
        let size = visit(tree, &estimator);
        estimator.shared.push(size);
    }
    estimator
}

fn visit(step: &mut Step, estimator: &Estimator) -> Cardinality {
    let sizes: Vec<_> = step.inputs.iter_mut().map(|input| visit(input, estimator)).collect();
    if let Op::Join(_) = step.op {
        for (side, size) in sizes.iter().enumerate() {
            let repeats = estimator.repeats(size, &step.op.keys(side));
            step.inputs[side].estimate.repeats_keys =
                repeats.unwrap_or(size.rows > sizes[1 - side].rows);
        }
    }
    let size = estimator.above(step, &sizes);
    step.estimate = Estimate { rows: size.rows, kept: size.kept(), ..Estimate::default() };
    size
}
