//! Rollup: where the same aggregates of a shared subplan are taken by several sets of keys, as SQL's
//! `ROLLUP` and `GROUPING SETS` do, computes each from the groups of a larger set instead of from the rows.

use std::collections::BTreeSet;

use super::partials::Partials;
use super::shared::arrange;
use super::unused_prefix;
use crate::error::Result;
use crate::expr::{Agg, Expr, col};
use crate::plan::bind::Bound;
use crate::plan::op::{Aggregation, Op};
use crate::plan::step::Step;

/// An aggregation of a shared subplan by some of its columns, whose groups may come in any order.
#[derive(PartialEq)]
struct Level {
    source: usize,
    measures: Vec<(Agg, Option<Expr>)>,
    keys: BTreeSet<String>,
}

impl Level {
    fn of(step: &Step) -> Option<Self> {
        let [Step { op: Op::Shared { id, .. }, .. }] = &step.inputs[..] else { return None };
        let measure = |each: &Aggregation| (each.function(), each.operand.clone());
        let keys = keys_of(step)?.into_iter().map(|(_, key)| key.to_owned()).collect();
        Some(Self {
            source: *id,
            measures: step.op.aggregations().iter().map(measure).collect(),
            keys,
        })
    }

    fn is_finer_than(&self, other: &Level) -> bool {
        (self.source, &self.measures) == (other.source, &other.measures)
            && self.keys.len() > other.keys.len()
            && self.keys.is_superset(&other.keys)
    }
}

/// The name and the input column of each key.
fn keys_of(step: &Step) -> Option<Vec<(&String, &str)>> {
    match &step.op {
        Op::GroupBy(keys, _) if step.unordered => {
            keys.iter().map(|(name, key)| Some((name, key.as_column()?))).collect()
        }
        op => matches!(op, Op::Aggregate(_)).then(Vec::new),
    }
}

/// A level that has become a shared subplan of partial aggregates.
struct Computed {
    level: Level,
    reader: Step,
    results: Vec<Expr>,
}

pub(super) fn roll_up(bound: &mut Bound) -> Result<bool> {
    let mut levels: Vec<_> =
        bound.steps().filter_map(|step| Some((Level::of(step)?, step))).collect();
    levels.sort_by_key(|(level, _)| std::cmp::Reverse(level.keys.len()));
    let has_finer = |level| levels.iter().any(|(other, _)| other.is_finer_than(level));
    let has_coarser = |level: &Level| levels.iter().any(|(other, _)| level.is_finer_than(other));
    let related =
        Vec::from_iter(levels.iter().map(|(level, _)| has_finer(level) || has_coarser(level)));
    let (mut computed, mut added) = (Vec::<Computed>::new(), Vec::new());
    for ((level, step), _) in levels.into_iter().zip(related).filter(|(_, is_related)| *is_related)
    {
        let rows = &bound.trees[level.source].schema;
        let partials = Partials::new(step.op.aggregations(), rows, &unused_prefix([&**rows]));
        let Some(Partials { partial, combining, results }) = partials else { continue };
        if computed.iter().any(|done| done.level == level) {
            continue;
        }
        let (input, all) = match computed.iter().rfind(|done| done.level.is_finer_than(&level)) {
            Some(finer) => (finer.reader.clone(), combining),
            None => (step.inputs[0].clone(), partial),
        };
        let keys: Vec<_> = level.keys.iter().map(|key| (key.clone(), col(key))).collect();
        let op = if keys.is_empty() { Op::Aggregate(all) } else { Op::GroupBy(keys, all) };
        let groups = Step::new(Op::AnyOrder, vec![Step::new(op, vec![input])?])?;
        let reader = Step::shared(bound.trees.len() + added.len(), groups.schema.clone());
        computed.push(Computed { level, reader, results });
        added.push(groups);
    }
    if computed.is_empty() {
        return Ok(false);
    }
    let trees = std::mem::take(&mut bound.trees);
    let root = trees.len() - 1;
    let trees = trees.into_iter().map(|tree| replaced(tree, &computed));
    arrange(bound, trees.chain(added.into_iter().map(Ok)).collect::<Result<_>>()?, root)?;
    Ok(true)
}

fn replaced(step: Step, computed: &[Computed]) -> Result<Step> {
    let done = Level::of(&step).and_then(|level| computed.iter().find(|done| done.level == level));
    let (Some(done), Some(keys)) = (done, keys_of(&step)) else {
        return step.map_inputs(|input| replaced(input, computed));
    };
    let values = keys.into_iter().map(|(_, key)| col(key)).chain(done.results.iter().cloned());
    done.reader.clone().select(step.schema.names().cloned().zip(values).collect())
}
