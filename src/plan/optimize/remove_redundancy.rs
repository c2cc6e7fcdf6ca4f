//! Removes the steps that cannot change the result: a `unique` of distinct rows, a sort or a `first`
//! of one row, and a left join that adds nothing. An inner join that only serves as a test, beneath a step
//! that ignores duplicates, becomes a semi join.

use super::shared::arrange;
use super::uniqueness::{has_unique_right, is_one_row, is_unique_on};
use crate::error::Result;
use crate::expr::{Agg, Expr};
use crate::ops::Keep;
use crate::plan::bind::Bound;
use crate::plan::op::{Aggregation, Join, JoinKind, Op, is_merged, key_name};
use crate::plan::step::Step;

/// What becomes of a row that repeats an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Duplicates {
    Count,
    /// They do not change the result, but the steps above work on them.
    Ignored,
    /// The next step that does any work drops them.
    Removed,
}

/// The plan's columns have been pruned, and its row order marked.
pub(super) fn remove_redundancy(bound: &mut Bound) -> Result<bool> {
    let root = bound.trees.len() - 1;
    let (mut shared, mut changed) = (vec![Duplicates::Ignored; root], false);
    shared.push(Duplicates::Count);
    // A shared subplan comes after all its readers.
    let mut trees = Vec::new();
    while let (Some(tree), Some(duplicates)) = (bound.trees.pop(), shared.pop()) {
        let mut remover =
            Remover { trees: &bound.trees, shared: &mut shared, changed: &mut changed };
        trees.push(remover.visit(tree, None, duplicates)?);
    }
    trees.reverse();
    if changed {
        arrange(bound, trees, root)?
    } else {
        bound.trees = trees
    }
    Ok(changed)
}

struct Remover<'a> {
    /// The shared subplans that the current tree can read, and what their readers do with duplicates.
    trees: &'a [Step],
    shared: &'a mut [Duplicates],
    changed: &'a mut bool,
}

impl Remover<'_> {
    /// The result has at least the columns that `reader` reads, or all if there is none.
    fn visit(&mut self, step: Step, reader: Option<&Op>, duplicates: Duplicates) -> Result<Step> {
        let mut step = self.simplified(step, reader, duplicates)?;
        if let Op::Shared { id, .. } = step.op {
            self.shared[id] = self.shared[id].min(duplicates);
        }
        let mut is_same = true;
        for (at, input) in std::mem::take(&mut step.inputs).into_iter().enumerate() {
            let reader = match &step.op {
                Op::AnyOrder => reader,
                op => {
                    matches!(op, Op::Select(_) | Op::Aggregate(_) | Op::GroupBy(..)).then_some(op)
                }
            };
            let before = input.schema.clone();
            let input = self.visit(input, reader, duplicates_of_input(&step.op, at, duplicates))?;
            is_same &= std::sync::Arc::ptr_eq(&before, &input.schema);
            step.inputs.push(input);
        }
        if is_same { Ok(step) } else { step.retyped() }
    }

    fn simplified(
        &mut self,
        mut step: Step,
        reader: Option<&Op>,
        duplicates: Duplicates,
    ) -> Result<Step> {
        while self.is_needless(&step, reader, duplicates) {
            (step, *self.changed) = (step.inputs.remove(0), true);
        }
        if let Op::Aggregate(all) = &step.op
            && let Some(outputs) = all.iter().map(first_of).collect::<Option<Vec<_>>>()
            && is_one_row(&step.inputs[0], self.trees)
            && outputs.iter().zip(step.schema.fields()).all(|((_, operand), (_, result))| {
                step.inputs[0].schema.output_type(operand).as_ref() == Ok(result)
            })
        {
            *self.changed = true;
            return step.inputs.remove(0).select(outputs);
        }
        if let Op::Join(join @ Join { kind: JoinKind::Inner, .. }) = &mut step.op
            && duplicates != Duplicates::Count
            && let Some(reader) = reader
        {
            // A merged key is the left one, in a predicate too.
            let has_merged = join.keys(1).any(|key| is_merged(&join.on, key));
            let reads_only = |side: usize| reads_only(reader, &step.inputs[side]);
            if !reads_only(0) {
                if !reads_only(1) || has_merged || !step.may_reorder {
                    return Ok(step);
                }
                step.inputs.reverse();
                join.on.iter_mut().for_each(|pair| pair.reverse());
            }
            (join.kind, *self.changed) = (JoinKind::Semi, true);
            return step.retyped();
        }
        Ok(step)
    }

    /// Whether its first input will do in its place.
    fn is_needless(&self, step: &Step, reader: Option<&Op>, duplicates: Duplicates) -> bool {
        let is_unique = |columns: &[&str]| is_unique_on(&step.inputs[0], columns, self.trees);
        if let Op::Unique { keep, .. } = step.op {
            let keys: Vec<_> = step.op.keys(0).into_iter().map(key_name).collect();
            let is_of_whole_rows = step.schema.names().all(|name| keys.contains(&name.as_str()));
            duplicates == Duplicates::Removed && keep == Keep::First && is_of_whole_rows
                || is_unique(&keys)
        } else if let Op::Join(join @ Join { kind: JoinKind::Left, .. }) = &step.op {
            reader.is_some_and(|reader| reads_only(reader, &step.inputs[0]))
                && (duplicates != Duplicates::Count || has_unique_right(step, join, self.trees))
                && !self.asserts(&step.inputs[1])
        } else {
            matches!(step.op, Op::Sort(_)) && is_unique(&[])
        }
    }

    fn asserts(&self, step: &Step) -> bool {
        step.all().into_iter().any(|step| match step.op {
            Op::Shared { id, .. } => self.asserts(&self.trees[id]),
            _ => matches!(step.op, Op::Assert(_)),
        })
    }
}

fn first_of(aggregation: &Aggregation) -> Option<(String, Expr)> {
    let operand = aggregation.operand.clone().filter(|_| aggregation.function() == Agg::First);
    Some((aggregation.name.clone(), operand?))
}

fn reads_only(reader: &Op, input: &Step) -> bool {
    reader.exprs().into_iter().flat_map(Expr::columns).all(|name| input.schema.has(name))
}

fn duplicates_of_input(op: &Op, input: usize, above: Duplicates) -> Duplicates {
    use Agg::*;
    match op {
        Op::Unique { keep: Keep::First, .. } => Duplicates::Removed,
        Op::Join(join) if join.kind.is_semi_or_anti() && input == 1 => Duplicates::Ignored,
        Op::Aggregate(all) | Op::GroupBy(_, all) => {
            let ignores = |each: &Aggregation| {
                matches!(each.function(), Min | Max | Any | All | CountDistinct)
            };
            if all.iter().all(ignores) { Duplicates::Ignored } else { Duplicates::Count }
        }
        Op::Concat | Op::AnyOrder => above,
        Op::Select(_) if op.only_carries() => above,
        Op::Filter(_)
        | Op::Assert(_)
        | Op::Select(_)
        | Op::WithColumns(_)
        | Op::Sort(_)
        | Op::Join(_)
        | Op::Explode(..) => above.min(Duplicates::Ignored),
        Op::Scan { .. }
        | Op::Shared { .. }
        | Op::Limit { .. }
        | Op::Unique { .. }
        | Op::JoinAsOf(_)
        | Op::Window(_) => Duplicates::Count,
    }
}
