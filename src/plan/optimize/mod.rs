//! Rewrites a plan into a cheaper one with the same rows and types. No rule makes a row fail that
//! would not have, though a row that is dropped sooner may no longer fail.

mod choose_builds;
mod estimates;
mod extract_join_keys;
mod fold_constants;
mod fuse_filters;
mod key_columns;
mod partials;
mod prune_columns;
mod push_down_aggregates;
mod push_down_predicates;
mod reduce_groups;
mod remove_redundancy;
mod reorder_joins;
mod roll_up;
mod row_order;
mod share_outputs;
mod shared;
mod uniqueness;

use self::estimates::estimate;
use self::key_columns::KeyColumns;
use self::prune_columns::prune_columns;
use self::push_down_aggregates::push_down_aggregates;
use self::row_order::mark_row_order;
use super::bind::Bound;
use super::schema::Schema;
use super::step::Step;
use crate::error::Result;

/// Whether the optimizer may have the device compute constants. Otherwise kernels compute them for
/// each row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Device {
    MayUse,
    MustNotUse,
}

/// The names of the rules that have changed a plan.
#[derive(Default)]
struct Applied(Vec<&'static str>);

impl Applied {
    fn note(&mut self, rule: &'static str, changed: bool) -> bool {
        self.0.extend((changed && !self.0.contains(&rule)).then_some(rule));
        changed
    }
}

/// Returns the names of the rules that changed the plan.
pub(super) fn optimize(bound: &mut Bound, device: Device) -> Result<Vec<&'static str>> {
    let fold = |step, changed: &mut bool| fold_constants::fold_constants(step, device, changed);
    let mut rules = Applied::default();
    rules.note("constant_folding", each_step(bound, &fold)?);
    rules.note("filter_fusion", each_step(bound, &fuse_filters::fuse_filters)?);
    rules.note("predicate_pushdown", each_tree(bound, push_down_predicates::push_down_predicates)?);
    rules.note("join_key_extraction", each_step(bound, &extract_join_keys::extract_join_keys)?);
    rules.note("expression_cse", each_step(bound, &share_outputs::share_outputs)?);
    rules.note("projection_pruning", prune_columns(bound)?);
    mark_row_order(bound);
    if rules.note("redundancy_elimination", remove_redundancy::remove_redundancy(bound)?) {
        tidy(bound)?;
    }
    if rules.note("rollup", roll_up::roll_up(bound)?) {
        tidy(bound)?;
    }
    // The columns of a plan without a join are not sampled.
    if bound.has_join() {
        optimize_by_cost(bound, &mut rules)?;
    }
    Ok(rules.0)
}

fn optimize_by_cost(bound: &mut Bound, rules: &mut Applied) -> Result<()> {
    let estimator = estimate(bound);
    let eager = |step, changed: &mut bool| push_down_aggregates(step, &estimator, changed);
    if rules.note("aggregate_pushdown", each_step(bound, &eager)?) {
        mark_row_order(bound);
        estimate(bound);
    }
    let is_reordered = rules.note("join_reorder", each_step(bound, &reorder_joins::reorder_joins)?);
    if rules.note("semi_join_reduction", reduce_groups::reduce_groups(bound)?) || is_reordered {
        tidy(bound)?;
        estimate(bound);
    }
    rules.note("join_reorder", choose_builds::choose_builds(bound));
    Ok(())
}

/// Follows a rule that has added or removed steps.
fn tidy(bound: &mut Bound) -> Result<()> {
    prune_columns(bound)?;
    mark_row_order(bound);
    Ok(())
}

/// A prefix for the names of hidden columns, with which no column of these `schemas` begins.
fn unused_prefix<'a>(schemas: impl IntoIterator<Item = &'a Schema>) -> String {
    let marks = |name: &String| name.bytes().take_while(|&byte| byte == b'#').count();
    "#".repeat(1 + schemas.into_iter().flat_map(Schema::names).map(marks).max().unwrap_or(0))
}

/// `rewrite` sets the flag if it changes something.
fn each_tree(bound: &mut Bound, rewrite: impl Fn(Step, &mut bool) -> Result<Step>) -> Result<bool> {
    let (trees, mut changed) = (std::mem::take(&mut bound.trees), false);
    bound.trees =
        trees.into_iter().map(|tree| rewrite(tree, &mut changed)).collect::<Result<_>>()?;
    Ok(changed)
}

type Rewrite<'a> = &'a dyn Fn(Step, &mut bool) -> Result<Step>;

/// Rewrites each step after its inputs.
fn each_step(bound: &mut Bound, rewrite: Rewrite) -> Result<bool> {
    fn upwards(step: Step, rewrite: Rewrite, changed: &mut bool) -> Result<Step> {
        rewrite(step.map_inputs(|input| upwards(input, rewrite, changed))?, changed)
    }
    each_tree(bound, |tree, changed| upwards(tree, rewrite, changed))
}
