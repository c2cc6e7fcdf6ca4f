//! Projection pushdown: drops every column as soon as nothing above needs it, so that a scan reads
//! only what is used.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::expr::Expr;
use crate::plan::bind::Bound;
use crate::plan::op::{Flow, Op};
use crate::plan::step::Step;

type Names = FxHashSet<String>;

pub(super) fn prune_columns(bound: &mut Bound) -> Result<bool> {
    let mut pruner = Pruner { wanted: vec![Names::default(); bound.trees.len() - 1], dropped: 0 };
    pruner.wanted.push(bound.root().schema.names().cloned().collect());
    // A shared subplan is pruned after all its readers.
    let mut trees = Vec::new();
    while let (Some(tree), Some(wanted)) = (bound.trees.pop(), pruner.wanted.pop()) {
        trees.push(pruner.exactly(tree, &wanted)?);
    }
    bound.trees = trees.into_iter().rev().collect();
    Ok(pruner.dropped > 0)
}

struct Pruner {
    /// The columns that are wanted of each tree.
    wanted: Vec<Names>,
    /// How many outputs have been dropped.
    dropped: usize,
}

impl Pruner {
    /// `step` with those of its columns that are `wanted`, in their order.
    fn exactly(&mut self, step: Step, wanted: &Names) -> Result<Step> {
        let schema = step.schema.clone();
        self.at_least(step, wanted)?.carry(schema.names().filter(|name| wanted.contains(*name)))
    }

    /// `step` with those columns and perhaps others, in any order.
    fn at_least(&mut self, step: Step, wanted: &Names) -> Result<Step> {
        let Step { mut op, mut inputs, schema, .. } = step;
        let dropped_before = self.dropped;
        let carried = self.narrow(&mut op, wanted);
        if let Op::Shared { id, columns } = &op {
            self.wanted[*id].extend(columns.clone());
        }
        if let Op::Scan { columns: Some(columns), .. } | Op::Shared { columns, .. } = &op {
            return schema.pick(columns).map(|schema| Step { op, inputs, schema, ..step });
        }
        if matches!(&op, Op::WithColumns(outputs) if outputs.is_empty())
            || matches!(&op, Op::Window(windows) if windows.is_empty())
        {
            return self.at_least(inputs.remove(0), wanted);
        }
        // A column costs nothing until a step has to hold its rows, or to line them up with others.
        let is_lazy = match op.flow() {
            Flow::Source | Flow::Fused | Flow::Checks | Flow::Stops | Flow::Reduces => true,
            Flow::Expands | Flow::Holds | Flow::Probes => false,
        };
        let (mut pruned, mut is_same) = (Vec::new(), self.dropped == dropped_before);
        for (at, input) in inputs.into_iter().enumerate() {
            let (needed, before) = (needed(&op, at, &carried), input.schema.clone());
            pruned.push(if is_lazy {
                self.at_least(input, &needed)?
            } else {
                self.exactly(input, &needed)?
            });
            is_same &= Arc::ptr_eq(&pruned[at].schema, &before);
        }
        let step = Step { op, inputs: pruned, schema, ..step };
        // Checking its types again is most of this rule's time.
        if is_same { Ok(step) } else { step.retyped() }
    }

    /// Drops the outputs of `op` that are not `wanted`. Returns the columns that it must then carry.
    fn narrow(&mut self, op: &mut Op, wanted: &Names) -> Names {
        let mut carried = wanted.clone();
        match op {
            Op::Scan { columns: Some(columns), .. } | Op::Shared { columns, .. } => {
                self.retain(columns, wanted, |name| name)
            }
            Op::Select(outputs) => {
                self.retain(outputs, wanted, |(name, _)| name);
                carried.clear();
            }
            Op::WithColumns(outputs) => {
                self.retain(outputs, wanted, |(name, _)| name);
                outputs.iter().for_each(|(name, _)| _ = carried.remove(name));
            }
            Op::Aggregate(aggregations) | Op::GroupBy(_, aggregations) => {
                self.retain(aggregations, wanted, |aggregation| &aggregation.name);
                carried.clear();
            }
            Op::Window(windows) => {
                self.retain(windows, wanted, |window| &window.name);
                windows.iter().for_each(|window| _ = carried.remove(&window.name));
            }
            Op::Explode(column, _) => _ = carried.insert(column.clone()),
            Op::Scan { columns: None, .. }
            | Op::Filter(_)
            | Op::Assert(_)
            | Op::Sort(_)
            | Op::Limit { .. }
            | Op::Unique { .. }
            | Op::Join(_)
            | Op::JoinAsOf(_)
            | Op::Concat
            | Op::AnyOrder => {}
        }
        carried
    }

    fn retain<T>(&mut self, outputs: &mut Vec<T>, wanted: &Names, name: impl Fn(&T) -> &String) {
        let before = outputs.len();
        outputs.retain(|output| wanted.contains(name(output)));
        self.dropped += before - outputs.len();
    }
}

/// The columns of `input` that `op` reads or carries.
fn needed(op: &Op, input: usize, carried: &Names) -> Names {
    let only_matches = input == 1 && matches!(op, Op::Join(join) if join.kind.is_semi_or_anti());
    let read = op.keys(input).into_iter().chain(op.exprs()).flat_map(Expr::columns);
    read.map(String::from).chain(carried.iter().filter(|_| !only_matches).cloned()).collect()
}
