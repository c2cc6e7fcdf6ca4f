//! Eager aggregation: where a group-by's aggregates read one side of a join, first aggregates that side by
//! the join's keys. The join and the group-by then have a row for each key.

use arrow::datatypes::DataType;

use super::key_columns::has_keys_alike;
use super::partials::Partials;
use super::unused_prefix;
use crate::error::Result;
use crate::expr::types::{Family, digits, value_type};
use crate::expr::{Agg, Expr, col};
use crate::plan::estimate::Estimator;
use crate::plan::op::{Join, JoinKind, Op, Outputs};
use crate::plan::pushdown::reads_only_side;
use crate::plan::step::Step;

/// A second group-by takes as long as grouping about this many rows.
const MIN_ROWS: f64 = 2e6;
const MIN_ROWS_PER_KEY: f64 = 8.0;
/// The join must keep this fraction of the rows, since they would all be aggregated.
const MIN_KEPT: f64 = 0.5;
/// Fewer groups are found without hashing, whatever their keys.
const MIN_HASHED_GROUPS: f64 = 4_096.0;
/// No sum of a column's decimals of up to this many digits overflows.
const MAX_SAFE_DIGITS: u8 = 28;

pub(super) fn push_down_aggregates(
    step: Step,
    estimator: &Estimator,
    changed: &mut bool,
) -> Result<Step> {
    if !(matches!(step.op, Op::GroupBy(..)) && step.unordered) {
        return Ok(step);
    }
    let Some((op, joined)) = on_join(&step) else { return Ok(step) };
    for side in 0..2 {
        if let Some(eager) = aggregated_first(&step, &op, joined, side, estimator) {
            *changed = true;
            return eager;
        }
    }
    Ok(step)
}

/// The join beneath a group-by, if the steps between only carry its columns, and the group-by in terms
/// of those.
fn on_join(group_by: &Step) -> Option<(Op, &Step)> {
    let (mut op, mut step) = (group_by.op.clone(), &group_by.inputs[0]);
    while !matches!(step.op, Op::Join(_)) {
        if let Op::Select(outputs) = &step.op {
            let source =
                |name: &str| outputs.iter().find(|(output, _)| output == name)?.1.as_column();
            for expr in op.exprs_mut() {
                *expr = expr.renamed(&source)?;
            }
        } else if step.op != Op::AnyOrder {
            return None;
        }
        step = &step.inputs[0];
    }
    Some((op, step))
}

/// `group_by`, which is `op` of `joined`, with input `side` of that aggregated first. `None` unless that
/// is exact and pays.
fn aggregated_first(
    group_by: &Step,
    op: &Op,
    joined: &Step,
    side: usize,
    estimator: &Estimator,
) -> Option<Result<Step>> {
    let (Op::GroupBy(keys, aggregations), Op::Join(join @ Join { predicate: None, .. })) =
        (op, &joined.op)
    else {
        return None;
    };
    let (rows, other) = (&joined.inputs[side], &joined.inputs[1 - side]);
    let is_outer = (join.kind, side) == (JoinKind::Left, 1);
    let is_of_rows = |expr: &Expr| reads_only_side(joined, &join.on, side, expr);
    let other_keys = keys.iter().filter(|(_, key)| !is_of_rows(key)).count();
    // Otherwise the probe and the grouping are one pass as it is.
    let saves_work = is_outer
        || other.estimate.repeats_keys
        || other_keys > 1 && group_by.estimate.kept >= MIN_HASHED_GROUPS;
    let is_large =
        rows.estimate.kept >= MIN_ROWS && joined.estimate.kept >= MIN_KEPT * rows.estimate.kept;
    if !((is_outer || join.kind == JoinKind::Inner)
        && saves_work
        && is_large
        && has_keys_alike(joined, join))
    {
        return None;
    }
    // Rows that the join drops must not fail, and a row of nulls must add nothing.
    let is_safe = |agg: Agg, operand: &Expr| {
        let may_overflow = |data_type: DataType| {
            let values = value_type(&data_type);
            agg == Agg::Sum && values.is_decimal() && digits(values).0 > MAX_SAFE_DIGITS
        };
        is_of_rows(operand)
            && !rows.schema.can_fail(operand)
            && !rows.schema.output_type(operand).is_ok_and(may_overflow)
            && (!is_outer || operand.as_column().is_some())
    };
    if !aggregations
        .iter()
        .all(|each| each.operand.iter().all(|values| is_safe(each.function(), values)))
    {
        return None;
    }
    let read = keys.iter().flat_map(|(_, key)| key.columns()).filter(|name| is_of_rows(&col(name)));
    let mut by = Outputs::new();
    for name in join.keys(side).chain(read) {
        // A group's float key stands for both zeros.
        let family = Family::of(value_type(rows.schema.key_type(name).ok()?));
        (family != Family::Float && !family.is_bytes()).then_some(())?;
        by.extend(by.iter().all(|(known, _)| known != name).then(|| (name.to_owned(), col(name))));
    }
    let groups =
        estimator.groups(&estimator.of(rows), &Vec::from_iter(by.iter().map(|(_, key)| key)));
    if by.is_empty() || MIN_ROWS_PER_KEY * groups > rows.estimate.kept {
        return None;
    }
    let prefix = unused_prefix([&*joined.schema, &*group_by.schema]);
    let Partials { partial, mut combining, results } =
        Partials::new(aggregations, &rows.schema, &prefix)?;
    for (counted, sum) in partial.iter().zip(&mut combining) {
        if is_outer && counted.operand.is_none() {
            sum.operand = Some(col(&sum.name).fill_null(1));
        }
    }
    let rewritten = || {
        let mut inputs = vec![other.clone()];
        inputs.insert(side, Step::new(Op::GroupBy(by, partial), vec![rows.clone()])?);
        let pairs = Step::new(Op::AnyOrder, vec![Step::new(joined.op.clone(), inputs)?])?;
        let groups = Step::new(Op::GroupBy(keys.clone(), combining), vec![pairs])?;
        let values = keys.iter().map(|(name, _)| col(name)).chain(results);
        groups.select(group_by.schema.names().cloned().zip(values).collect())
    };
    Some(rewritten())
}
