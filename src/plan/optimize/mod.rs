//! Rewrites a plan into a cheaper one with the same rows and types. No rule makes a row fail that
//! would not have, though a row that is dropped sooner may no longer fail.

mod extract_join_keys;
mod fold_constants;
mod fuse_filters;
mod prune_columns;
mod push_down_predicates;
mod reduce_groups;
mod reorder_joins;
mod share_outputs;

use super::bind::Bound;
use super::step::Step;
use crate::error::Result;

/// Whether the optimizer may have the device compute constants. Otherwise kernels compute them for
/// each row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Device {
    MayUse,
    MustNotUse,
}

/// Returns whether it changed anything.
type Rule<'a> = &'a dyn Fn(&mut Bound) -> Result<bool>;

/// Returns the names of the rules that changed the plan.
pub(super) fn optimize(bound: &mut Bound, device: Device) -> Result<Vec<&'static str>> {
    let fold = |step, changed: &mut bool| fold_constants::fold_constants(step, device, changed);
    let rules: [(&str, Rule); 8] = [
        ("constant_folding", &|bound| each_step(bound, &fold)),
        ("filter_fusion", &|bound| each_step(bound, &fuse_filters::fuse_filters)),
        ("join_key_extraction", &|bound| each_step(bound, &extract_join_keys::extract_join_keys)),
        ("predicate_pushdown", &|bound| {
            each_tree(bound, push_down_predicates::push_down_predicates)
        }),
        ("expression_cse", &|bound| each_step(bound, &share_outputs::share_outputs)),
        ("projection_pruning", &prune_columns::prune_columns),
        ("join_reorder", &reorder_joins::reorder_joins),
        ("semi_join_reduction", &reduce_groups::reduce_groups),
    ];
    let mut applied = Vec::new();
    for (name, rule) in rules {
        applied.extend(rule(bound)?.then_some(name));
    }
    Ok(applied)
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
