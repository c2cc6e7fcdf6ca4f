//! Follows the keys of a join down one of its sides, as predicate pushdown would a condition on them.

use crate::expr::{Expr, coalesce_expr, col};
use crate::plan::op::Join;
use crate::plan::pushdown::pushdown_targets;
use crate::plan::step::Step;

/// It holds a placeholder for any condition on the keys.
#[derive(Clone)]
pub(super) struct KeyColumns(Expr);

impl KeyColumns {
    /// The keys of input `side` of `step`. `None` if some have different types on the two sides, since
    /// their conversion could fail on rows that it did not see before.
    pub fn of(step: &Step, join: &Join, side: usize) -> Option<Self> {
        let keys = coalesce_expr(join.keys(side).map(col));
        (has_keys_alike(step, join) && keys.built().is_ok() && !join.on.is_empty())
            .then_some(Self(keys))
    }

    /// The one input of `step` that a condition on them can filter instead, and their columns there.
    pub fn beneath(&self, step: &Step) -> Option<(usize, Self)> {
        let [(at, below)] = <[_; 1]>::try_from(pushdown_targets(step, &self.0)).ok()?;
        Some((at, Self(below)))
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.columns()
    }
}

/// Whether each key of `join` has the same type on both sides.
pub(super) fn has_keys_alike(step: &Step, join: &Join) -> bool {
    let types =
        |side: usize| join.keys(side).map(move |key| step.inputs[side].schema.data_type(key));
    types(0).eq(types(1))
}
