//! Semi-join reduction: where a join keeps few of a group-by's keys, drops the other keys' rows
//! before they are grouped.
//!
//! The join's other side becomes a shared subplan, and a semi join with it filters the group-by's input.

use super::KeyColumns;
use super::shared::arrange;
use crate::error::Result;
use crate::expr::col;
use crate::plan::bind::Bound;
use crate::plan::op::{Join, JoinKind, Op};
use crate::plan::step::Step;

/// Filters must leave at most this fraction of the other side, since an unfiltered table is assumed
/// to have every key.
const MAX_SELECTIVITY: f64 = 0.25;
/// The other side is indexed a second time, so the group-by must have this many input rows for each
/// of its rows, and this many in all.
const MIN_ROWS_EACH: f64 = 8.0;
const MIN_ROWS: f64 = 250_000.0;

pub(super) fn reduce_groups(bound: &mut Bound) -> Result<bool> {
    let mut reducer = Reducer { first_id: bound.trees.len(), added: Vec::new(), changed: false };
    bound.trees.iter_mut().try_for_each(|tree| reducer.visit(tree))?;
    if reducer.changed {
        let mut trees = std::mem::take(&mut bound.trees);
        trees.append(&mut reducer.added);
        arrange(bound, trees, reducer.first_id - 1)?;
    }
    Ok(reducer.changed)
}

struct Reducer {
    /// The new shared subplans, and the id of the first.
    added: Vec<Step>,
    first_id: usize,
    changed: bool,
}

impl Reducer {
    fn visit(&mut self, step: &mut Step) -> Result<()> {
        step.inputs.iter_mut().try_for_each(|input| self.visit(input))?;
        self.changed |= self.reduce(step, 1)? || self.reduce(step, 0)?;
        Ok(())
    }

    /// Tries to reduce input `side` of a join by a semi join with the other. Returns whether it did.
    fn reduce(&mut self, step: &mut Step, side: usize) -> Result<bool> {
        let Op::Join(join) = &step.op else { return Ok(false) };
        let size = step.inputs[1 - side].estimate;
        if !join.kind.ignores_unmatched(side) || size.kept > MAX_SELECTIVITY * size.rows {
            return Ok(false);
        }
        let Some(keys) = KeyColumns::of(step, join, side) else { return Ok(false) };
        let [input, other] = step.inputs.get_disjoint_mut([side, 1 - side]).expect("it has two");
        let Some((rows, keys)) = grouped(input, &keys) else { return Ok(false) };
        if rows.estimate.kept < MIN_ROWS.max(MIN_ROWS_EACH * size.kept) {
            return Ok(false);
        }
        if !matches!(other.op, Op::Shared { .. }) {
            let reader = Step::shared(self.first_id + self.added.len(), other.schema.clone());
            self.added.push(std::mem::replace(other, Step { estimate: size, ..reader }));
        }
        let pairs = keys.names().into_iter().zip(join.keys(1 - side));
        let on = pairs.map(|(grouped, other)| [col(grouped), col(other)]).collect();
        let semi = Op::Join(Join { kind: JoinKind::Semi, on, predicate: None, ..join.clone() });
        let all = std::mem::replace(rows, other.clone());
        *rows = Step { estimate: all.estimate, ..Step::new(semi, vec![all, other.clone()])? };
        Ok(true)
    }
}

/// The input of the first group-by through which a condition on the `keys` of `step` can be pushed
/// down, and their columns there.
fn grouped<'a>(step: &'a mut Step, keys: &KeyColumns) -> Option<(&'a mut Step, KeyColumns)> {
    let (at, below) = keys.beneath(step)?;
    let input = &mut step.inputs[at];
    if let Op::GroupBy(..) = step.op { Some((input, below)) } else { grouped(input, &below) }
}
