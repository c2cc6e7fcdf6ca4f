//! What the steps of a plan prove about their rows, whatever the data.

use super::key_columns::has_keys_alike;
use crate::expr::{Expr, WindowFunction};
use crate::plan::op::{Join, JoinKind, Op, Outputs, key_name};
use crate::plan::step::Step;

/// Whether no two rows of `step` are equal in `columns`. Without columns, that means at most one row.
/// `trees` has the shared subplans.
pub(super) fn is_unique_on(step: &Step, columns: &[&str], trees: &[Step]) -> bool {
    let of_input = |columns: &[&str]| is_unique_on(&step.inputs[0], columns, trees);
    let through = |outputs: &Outputs, carries: bool| {
        let source = |name| match outputs.iter().find(|(output, _)| output == name) {
            Some((_, expr)) => Expr::as_column(expr),
            None => carries.then_some(name),
        };
        of_input(&Vec::from_iter(columns.iter().copied().filter_map(source)))
    };
    let kept = |is_kept: &dyn Fn(&str) -> bool| {
        of_input(&Vec::from_iter(columns.iter().copied().filter(|name| is_kept(name))))
    };
    match &step.op {
        Op::Aggregate(_) | Op::Limit { count: 0 | 1, .. } => true,
        Op::GroupBy(keys, _) => keys.iter().all(|(key, _)| columns.contains(&key.as_str())),
        Op::Unique { .. } => {
            step.op.keys(0).into_iter().all(|key| columns.contains(&key_name(key)))
                || of_input(columns)
        }
        Op::Select(outputs) => through(outputs, false),
        Op::WithColumns(outputs) => through(outputs, true),
        Op::Window(windows) => {
            let numbers_rows = windows.iter().any(|window| {
                window.function == WindowFunction::RowNumber
                    && window.partition_by.is_empty()
                    && columns.contains(&window.name.as_str())
            });
            numbers_rows || kept(&|name| windows.iter().all(|window| window.name != name))
        }
        Op::Join(join) => {
            let keeps_left =
                matches!(join.kind, JoinKind::Inner | JoinKind::Left | JoinKind::Cross);
            (join.kind.is_semi_or_anti() || keeps_left && has_unique_right(step, join, trees))
                && kept(&|name| step.inputs[0].schema.has(name))
        }
        Op::Shared { id, .. } => is_unique_on(&trees[*id], columns, trees),
        Op::Filter(_) | Op::Assert(_) | Op::Sort(_) | Op::Limit { .. } | Op::AnyOrder => {
            of_input(columns)
        }
        Op::Scan { .. } | Op::JoinAsOf(_) | Op::Concat | Op::Explode(..) => false,
    }
}

/// Whether each left row of a join has at most one match.
pub(super) fn has_unique_right(step: &Step, join: &Join, trees: &[Step]) -> bool {
    is_unique_on(&step.inputs[1], &Vec::from_iter(join.keys(1)), trees)
        && has_keys_alike(step, join)
}

/// Whether it has exactly one row.
pub(super) fn is_one_row(step: &Step, trees: &[Step]) -> bool {
    if let Op::Shared { id, .. } = step.op {
        return is_one_row(&trees[id], trees);
    }
    let keeps_rows = matches!(step.op, Op::Select(_) | Op::WithColumns(_) | Op::Assert(_));
    matches!(step.op, Op::Aggregate(_)) || keeps_rows && is_one_row(&step.inputs[0], trees)
}
