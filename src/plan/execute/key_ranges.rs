//! Dynamic filter pushdown: passes the range of the keys on one side of a join to the file scans of
//! the other, which use it to skip row groups.

use std::cell::RefCell;
use std::collections::HashMap;

use super::rows::Buffered;
use crate::error::Result;
use crate::expr::{Expr, col};
use crate::plan::bind::Bound;
use crate::plan::op::{Join, Op};
use crate::plan::pushdown::pushdown_targets;
use crate::plan::step::Step;
use crate::source::KeyRange;

/// A minimum that is above its maximum.
const NO_KEYS: [i128; 2] = [u64::MAX as i128, i64::MIN as i128];

/// The key ranges for each scan that has yet to open.
#[derive(Default)]
pub(super) struct KeyRanges(RefCell<HashMap<*const Step, Vec<KeyRange>>>);

impl KeyRanges {
    /// Records the range of each integer key in `rows`, which are input `known` of `step`, if the other
    /// input reads that key from files that are clustered by it. May wait for the device for each.
    pub fn note(
        &self,
        bound: &Bound,
        step: &Step,
        join: &Join,
        known: usize,
        rows: &Buffered,
    ) -> Result<()> {
        let side = 1 - known;
        let Buffered::One(frame) = rows else { return Ok(()) };
        if !join.kind.ignores_unmatched(side) || join.nulls_equal {
            return Ok(());
        }
        let (probe, built) = (&step.inputs[side], &step.inputs[known].schema);
        for (key, other) in join.keys(side).zip(join.keys(known)) {
            if !(probe.schema.data_type(key)?.is_integer() && built.data_type(other)?.is_integer())
            {
                continue;
            }
            let scans = file_scans(bound, probe, col(key))?;
            if !scans.is_empty() {
                let ends = frame.integer_range(built.position(other)?)?.unwrap_or(NO_KEYS);
                for (scan, column) in scans {
                    self.0.borrow_mut().entry(scan).or_default().push(KeyRange { column, ends });
                }
            }
        }
        Ok(())
    }

    pub fn take(&self, scan: &Step) -> Vec<KeyRange> {
        self.0.borrow_mut().remove(&std::ptr::from_ref(scan)).unwrap_or_default()
    }
}

/// The scans of clustered columns to which a condition on `column` of `step` can be pushed down,
/// and the column's name in each.
fn file_scans(bound: &Bound, step: &Step, column: Expr) -> Result<Vec<(*const Step, String)>> {
    let (mut waiting, mut scans) = (vec![(step, column)], Vec::new());
    while let Some((step, column)) = waiting.pop() {
        if let (Op::Scan { source, .. }, Some(name)) = (&step.op, column.as_column()) {
            let source = bound.source(source)?;
            let is_clustered = source.table().prunes_by_key_range(source.schema().position(name)?);
            scans.extend(is_clustered.then(|| (std::ptr::from_ref(step), name.into())));
        }
        waiting.extend(
            pushdown_targets(step, &column)
                .into_iter()
                .map(|(at, column)| (&step.inputs[at], column)),
        );
    }
    Ok(scans)
}
