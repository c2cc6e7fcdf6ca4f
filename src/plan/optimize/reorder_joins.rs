//! Build-side selection: marks the steps whose rows may come in any order, and makes such an inner
//! join build on its smaller side.

use crate::error::Result;
use crate::expr::Agg;
use crate::expr::types::value_type;
use crate::ops::{Keep, groups_by_appearance};
use crate::plan::bind::Bound;
use crate::plan::estimate::{Cardinality, Estimator, Guess};
use crate::plan::op::{JoinKind, Op};
use crate::plan::step::Step;

/// What the order of a step's rows has an effect on.
#[derive(Clone, Copy, PartialEq)]
enum OrderEffect {
    /// Which rows or values the plan gives.
    Values,
    /// The order of the plan's rows.
    RowOrder,
    /// At most the order of rows that tie in a sort, or of groups of strings.
    Ties,
    /// Nothing.
    Nothing,
}

/// Filters shrink a side's estimate to no less than this fraction. The side with unique keys is the
/// better one to build on, and filtering the other side does not make its keys unique.
const MIN_SELECTIVITY: f64 = 0.5;

pub(super) fn reorder_joins(bound: &mut Bound) -> Result<bool> {
    let (root, mut changed) = (bound.trees.len() - 1, false);
    let mut estimator = bound.has_join().then(|| Estimator::new(bound, Guess::Likely));
    for (id, tree) in bound.trees.iter_mut().enumerate() {
        let order = if id == root { OrderEffect::RowOrder } else { OrderEffect::Values };
        let size = visit(tree, order, estimator.as_ref(), &mut changed)?;
        estimator.iter_mut().for_each(|estimator| estimator.shared.extend(size.clone()));
    }
    Ok(changed)
}

/// A plan without a join has no `estimator`, so that its columns are not sampled.
fn visit(
    step: &mut Step,
    order: OrderEffect,
    estimator: Option<&Estimator>,
    changed: &mut bool,
) -> Result<Option<Cardinality>> {
    let mut sizes = Vec::new();
    for at in 0..step.inputs.len() {
        let order = order_of_input(step, at, order);
        sizes.extend(visit(&mut step.inputs[at], order, estimator, changed)?);
    }
    step.unordered = order == OrderEffect::Nothing;
    let weight = |at: usize| sizes[at].rows * sizes[at].selectivity.max(MIN_SELECTIVITY);
    if matches!(&step.op, Op::Join(join) if join.kind == JoinKind::Inner)
        && matches!(order, OrderEffect::Ties | OrderEffect::Nothing)
        && weight(0) < weight(1)
    {
        (step.builds_left, *changed) = (true, true);
    }
    Ok(estimator.map(|estimator| estimator.above(step, &sizes)))
}

fn order_of_input(step: &Step, input: usize, order: OrderEffect) -> OrderEffect {
    use Agg::*;
    let only_ties = if order == OrderEffect::RowOrder { OrderEffect::Ties } else { order };
    let (keys, aggregations) = match &step.op {
        Op::Sort(_) => return only_ties,
        Op::Limit { .. } | Op::Window(_) | Op::Unique { keep: Keep::First | Keep::Last, .. } => {
            return OrderEffect::Values;
        }
        Op::AnyOrder => return OrderEffect::Nothing,
        Op::Join(join) if join.kind.is_semi_or_anti() && input == 1 => return OrderEffect::Nothing,
        Op::JoinAsOf(_) if input == 1 => return OrderEffect::Values,
        Op::Aggregate(aggregations) => (0, aggregations),
        Op::GroupBy(keys, aggregations) => (keys.len(), aggregations),
        Op::Scan { .. }
        | Op::Shared { .. }
        | Op::Filter(_)
        | Op::Assert(_)
        | Op::Select(_)
        | Op::WithColumns(_)
        | Op::Unique { keep: Keep::None, .. }
        | Op::Join(_)
        | Op::JoinAsOf(_)
        | Op::Concat
        | Op::Explode(..) => return order,
    };
    let mut types = step.schema.fields()[..keys].iter().map(|(_, key)| key);
    let follows_order = |agg| {
        matches!(
            agg,
            First
                | Last
                | FirstLast
                | One
                | List
                | Distinct
                | Product
                | Median
                | Quantile(_)
                | TDigest(_)
        )
    };
    // A float key or a quantile may be either zero, by the order of the rows.
    if aggregations.iter().any(|aggregation| follows_order(aggregation.function()))
        || types.clone().any(|key| value_type(key).is_floating())
    {
        return OrderEffect::Values;
    }
    if types.any(groups_by_appearance) { only_ties } else { OrderEffect::Nothing }
}
