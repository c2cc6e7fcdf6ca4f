//! Semi-join reduction: where a join keeps few of a group-by's keys, drops the other keys' rows
//! before they are grouped.
//!
//! The join's other side becomes a shared subplan, and a semi join with it filters the group-by's input.

use crate::error::Result;
use crate::expr::{Expr, coalesce_expr, col};
use crate::plan::bind::Bound;
use crate::plan::estimate::{Cardinality, Estimator, Guess};
use crate::plan::op::{Join, JoinKind, Op};
use crate::plan::pushdown::pushdown_targets;
use crate::plan::step::Step;

/// Filters must leave at most this fraction of the other side, since an unfiltered table is assumed
/// to have every key.
const MAX_SELECTIVITY: f64 = 0.25;
/// The other side is indexed a second time, so the group-by must have this many input rows for each
/// of its rows.
const MIN_ROWS_EACH: f64 = 8.0;

pub(super) fn reduce_groups(bound: &mut Bound) -> Result<bool> {
    if !bound.has_join() || !bound.steps().any(|step| matches!(step.op, Op::GroupBy(..))) {
        return Ok(false);
    }
    let trees = std::mem::take(&mut bound.trees);
    let estimator = Estimator::new(bound, Guess::Likely);
    let mut reducer = Reducer { estimator, trees: Vec::new(), ids: Vec::new(), has_reduced: false };
    for mut tree in trees {
        let size = reducer.visit(&mut tree)?;
        let id = reducer.add(tree, size);
        reducer.ids.push(id);
    }
    let Reducer { trees, has_reduced, .. } = reducer;
    bound.trees = trees;
    Ok(has_reduced)
}

struct Reducer {
    estimator: Estimator,
    trees: Vec<Step>,
    /// Where each of the plan's earlier trees is now.
    ids: Vec<usize>,
    has_reduced: bool,
}

impl Reducer {
    fn add(&mut self, tree: Step, size: Cardinality) -> usize {
        self.trees.push(tree);
        self.estimator.shared.push(size);
        self.trees.len() - 1
    }

    fn visit(&mut self, step: &mut Step) -> Result<Cardinality> {
        let sizes = step.inputs.iter_mut().map(|input| self.visit(input));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        if let Op::Shared { id, .. } = &mut step.op {
            *id = self.ids[*id];
        } else if let (Op::Join(join), [left, right]) = (&step.op, &mut step.inputs[..])
            && !join.on.is_empty()
        {
            self.has_reduced |= self.reduce(join, 1, right, left, &sizes[0])?
                || self.reduce(join, 0, left, right, &sizes[1])?
        }
        Ok(self.estimator.above(step, &sizes))
    }

    /// Tries to reduce `input`, which is input `side` of `join`, by a semi join with `other`, whose
    /// cardinality is `size`. Returns whether it did.
    fn reduce(
        &mut self,
        join: &Join,
        side: usize,
        input: &mut Step,
        other: &mut Step,
        size: &Cardinality,
    ) -> Result<bool> {
        let pairs = || join.keys(side).zip(join.keys(1 - side));
        // Keys of different types need a conversion, which could fail on rows that it did not see
        // before.
        let is_alike =
            |(a, b): (&str, &str)| input.schema.data_type(a) == other.schema.data_type(b);
        if !join.kind.ignores_unmatched(side)
            || size.selectivity > MAX_SELECTIVITY
            || !pairs().all(is_alike)
        {
            return Ok(false);
        }
        // A placeholder for any condition on these keys, to find how far one could be pushed down.
        let keys = coalesce_expr(join.keys(side).map(col));
        let Some((rows, keys)) = grouped(input, &keys) else { return Ok(false) };
        if self.estimator.of(rows).kept() < MIN_ROWS_EACH * size.kept() {
            return Ok(false);
        }
        let schema = other.schema.clone();
        let id = if let Op::Shared { id, .. } = other.op {
            id
        } else {
            let reader = Step::shared(self.trees.len(), schema.clone());
            self.add(std::mem::replace(other, reader), size.clone())
        };
        let pairs = keys.columns().into_iter().zip(join.keys(1 - side));
        let on = pairs.map(|(grouped, other)| [col(grouped), col(other)]).collect();
        let semi = Op::Join(Join { kind: JoinKind::Semi, on, predicate: None, ..join.clone() });
        let all = std::mem::replace(rows, Step::shared(id, schema.clone()));
        let unordered = all.unordered;
        *rows = Step { unordered, ..Step::new(semi, vec![all, Step::shared(id, schema)])? };
        Ok(true)
    }
}

/// The input of the first group-by through which a `condition` on `step` can be pushed down, and
/// the condition rewritten for that input.
fn grouped<'a>(step: &'a mut Step, condition: &Expr) -> Option<(&'a mut Step, Expr)> {
    let [(at, below)] = <[_; 1]>::try_from(pushdown_targets(step, condition)).ok()?;
    let input = &mut step.inputs[at];
    if let Op::GroupBy(..) = step.op { Some((input, below)) } else { grouped(input, &below) }
}
