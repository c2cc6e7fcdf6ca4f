//! Marks the steps whose rows may come in another order.

use crate::expr::Agg;
use crate::expr::types::value_type;
use crate::ops::{Keep, groups_by_appearance};
use crate::plan::bind::Bound;
use crate::plan::op::Op;
use crate::plan::step::Step;

/// What the order of a step's rows has an effect on, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

pub(super) fn mark_row_order(bound: &mut Bound) {
    let mut effects = vec![OrderEffect::Nothing; bound.trees.len() - 1];
    effects.push(OrderEffect::RowOrder);
    // A shared subplan is marked after all its readers.
    for (id, tree) in bound.trees.iter_mut().enumerate().rev() {
        let mut waiting = vec![(tree, effects[id])];
        while let Some((step, order)) = waiting.pop() {
            step.unordered = order == OrderEffect::Nothing;
            step.may_reorder = order >= OrderEffect::Ties;
            if let Op::Shared { id, .. } = step.op {
                effects[id] = effects[id].min(order);
            }
            let orders =
                Vec::from_iter((0..step.inputs.len()).map(|at| order_of_input(step, at, order)));
            waiting.extend(step.inputs.iter_mut().zip(orders));
        }
    }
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
