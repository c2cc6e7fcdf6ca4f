//! Turns a join step, whose inputs are left and right, into an operator with a probe side and a
//! build side.

use std::rc::Rc;

use super::as_of::AsOfJoinExec;
use super::join::{HashJoinExec, JoinOutput};
use super::open::Executor;
use super::rows::{Buffered, Rows};
use crate::column::{MAX_ROWS, small_rows};
use crate::error::Result;
use crate::expr::Expr;
use crate::ops::{Key, Residual};
use crate::plan::inequalities::inequalities;
use crate::plan::op::{AsOfJoin, Join, JoinKind, KeyPair, Op, is_merged, key_name};
use crate::plan::step::{Estimate, Step, key_types};

/// A build is reduced to the probe's keys if it has this many rows for each of the probe's.
const MIN_BUILDS_PER_PROBE: f64 = 8.0;
/// The same for a build that exceeds a batch, since memory and transfers are then at stake.
const MIN_LARGE_BUILDS_PER_PROBE: f64 = 2.0;
/// A guess at what a string or a nested value takes on the device.
const VARIABLE_BYTES: usize = 32;
/// The fewest rows of a build for which that repays its launches and waits, in multiples of
/// [`small_rows`]: for a mark join, which adds none, for keys that repeat and would be sorted, and for
/// unique keys.
const MIN_REDUCED_BUILDS: [f64; 3] = [1.0 / 16.0, 0.5, 8.0];
/// A probe side is counted if it is expected to have this many rows for each that it keeps.
const MIN_ROWS_PER_KEPT: f64 = 8.0;
/// Compacting it takes about as long as this many probes of [`small_rows`] rows.
const PROBES_PER_WAIT: usize = 8;

impl<'a> Executor<'a> {
    pub fn join(&'a self, step: &'a Step, join: &Join) -> Result<Rows<'a>> {
        let (probe, build) = if step.builds_left { (1, 0) } else { (0, 1) };
        let merged = merged_keys(step, &join.on)?;
        // A full join's key takes its value from either side, so each gains a copy in the type of both.
        let converted: Vec<_> =
            merged.iter().filter(|_| join.kind == JoinKind::Full).copied().collect();
        let side = |at: usize| -> Result<Rows<'a>> {
            let (rows, converted) = (self.input(step, at, false)?, converted.clone());
            if converted.is_empty() {
                return Ok(rows);
            }
            Ok(rows.map(self.budget, move |frame| {
                converted.iter().try_fold(frame, |frame, pair| {
                    frame.with_converted(pair[at], &step.schema.fields()[pair[0]].1)
                })
            }))
        };
        let (exec, columns) = self.hash_join_exec(step, join, &merged)?;
        let max_probes = self.max_rows(&step.inputs[probe])?;
        let is_large = self.exceeds_a_batch(&step.inputs[build]);
        if !opens_probe_first(step, join, is_large)? {
            let buffered = self.build_side(side(build)?)?;
            self.key_ranges.note(self.bound, step, join, build, &buffered)?;
            let probes = self.compacted_if_sparse(&step.inputs[probe], side(probe)?)?;
            return Ok(exec.run(probes, max_probes, buffered)?.pick(columns));
        }
        let probes = side(probe)?.buffer_to_index(self.budget)?;
        self.key_ranges.note(self.bound, step, join, probe, &probes)?;
        let (mut builds, build_rows) = (side(build)?, step.inputs[build].estimate.kept);
        let min_ratio = if is_large { MIN_LARGE_BUILDS_PER_PROBE } else { MIN_BUILDS_PER_PROBE };
        if let Buffered::One(few) = &probes {
            if can_mark(join) && (few.rows() as f64) < build_rows {
                return Ok(exec.run_marking(few.clone(), builds)?.pick(columns));
            } else if min_ratio * few.rows() as f64 <= build_rows {
                builds = exec.reduce(few.clone(), builds)?;
            }
        }
        let builds = self.build_side(builds)?;
        Ok(exec.run(probes.read(self.budget)?, max_probes, builds)?.pick(columns))
    }

    /// Whether the rows of `step` are expected to.
    fn exceeds_a_batch(&self, step: &Step) -> bool {
        let widths = step.schema.fields().iter().map(|(_, data_type)| data_type.primitive_width());
        let row_bytes = widths.map(|width| width.unwrap_or(VARIABLE_BYTES)).sum();
        !self.budget.is_unlimited() && step.estimate.kept > self.budget.rows(row_bytes) as f64
    }

    /// As [`Rows::buffer_to_index`], but without a budget the filter stays pending, for the index to apply.
    fn build_side(&self, rows: Rows) -> Result<Buffered> {
        match self.budget.is_unlimited() {
            true => rows.whole().map(Buffered::One),
            false => rows.buffer_to_index(self.budget),
        }
    }

    /// The rows of the shared subplan `id`. If they are only ever indexed, a filter of few stays as a
    /// mask, which saves counting them.
    pub fn buffer_shared(&'a self, id: usize) -> Result<Buffered> {
        let rows = self.open(&self.bound.trees[id], false)?;
        let reads = |step: &&Step| matches!(step.op, Op::Shared { id: read, .. } if read == id);
        let builds = self.bound.steps().filter_map(stored_build).filter(reads).count();
        if !self.budget.is_unlimited() || builds < self.bound.steps().filter(reads).count() {
            return rows.buffer(self.budget);
        }
        let frame = rows.whole()?;
        let frame = if frame.rows() <= small_rows()? { frame.masked() } else { frame.compact() };
        frame?.materialize().map(Buffered::One)
    }

    /// The `rows` of a probe side, compacted if its pending filters are expected to keep so few that the
    /// probes to come would save more than the wait.
    fn compacted_if_sparse(&self, input: &Step, rows: Rows<'a>) -> Result<Rows<'a>> {
        let (Estimate { kept, probes_above, .. }, small) = (input.estimate, small_rows()?);
        if probes_above == 0 {
            return Ok(rows);
        }
        Ok(rows.map(self.budget, move |frame| {
            let pays = frame.rows() as f64 >= MIN_ROWS_PER_KEPT * kept
                && frame.rows() * probes_above >= PROBES_PER_WAIT * small;
            if pays { frame.compact_if_sparse() } else { Ok(frame) }
        }))
    }

    /// The join's operator, and the position of each of the step's columns among those of the probe
    /// and the build.
    fn hash_join_exec(
        &self,
        step: &Step,
        join: &Join,
        merged: &[[usize; 2]],
    ) -> Result<(HashJoinExec, Vec<usize>)> {
        use JoinKind::*;
        let [left, right] = [0, 1].map(|at| step.inputs[at].schema.width());
        let copies = if join.kind == Full { merged.len() } else { 0 };
        let (left_first, right_first) =
            if step.builds_left { (right, 0) } else { (0, left + copies) };
        let mut columns: Vec<_> = (left_first..left_first + left).collect();
        if !join.kind.is_semi_or_anti() {
            columns.extend(right_columns(step, &join.on).map(|at| right_first + at));
        }
        for (copy, &[left_key, right_key]) in merged.iter().enumerate() {
            match join.kind {
                Right => columns[left_key] = right_first + right_key,
                Full => columns[left_key] = left + copy,
                _ => {}
            }
        }
        let mut keys = keys_of(step, &join.on)?;
        keys.rotate_left(usize::from(step.builds_left));
        let [probe_keys, build_keys] = keys;
        let output = match join.kind {
            Semi | Anti => JoinOutput::SemiOrAnti { matched: join.kind == Semi },
            kind => JoinOutput::Pairs {
                unmatched_probes: matches!(kind, Left | Right | Full),
                unmatched_builds: kind == Full,
            },
        };
        let (merged, ordered) =
            ((0..copies).map(|copy| (left + copy, right + copy)).collect(), !step.unordered);
        Ok((
            HashJoinExec {
                output,
                probe_keys,
                build_keys,
                nulls_equal: join.nulls_equal,
                residual: join
                    .predicate
                    .as_ref()
                    .map(|predicate| residual(step, join, predicate))
                    .transpose()?,
                merged,
                ordered,
                budget: self.budget,
            },
            columns,
        ))
    }

    pub fn join_as_of(&'a self, step: &'a Step, join: &AsOfJoin) -> Result<Rows<'a>> {
        let (right, width) =
            (self.input(step, 1, false)?.buffer(self.budget)?, step.inputs[0].schema.width());
        let exec = AsOfJoinExec {
            keys: keys_of(step, &join.on)?,
            strategy: join.strategy,
            tolerance: join.tolerance,
            budget: self.budget,
        };
        let columns =
            (0..width).chain(right_columns(step, &join.on).map(|at| width + at)).collect();
        Ok(exec.run(self.input(step, 0, false)?, right)?.pick(columns))
    }

    /// A bound on the rows of `step`. A stream of unknown length counts as empty, since counting
    /// its pairs first would hold all of it in memory.
    fn max_rows(&self, step: &Step) -> Result<usize> {
        Ok(match &step.op {
            Op::Scan { source, .. } => self.bound.source(source)?.row_count(),
            Op::Aggregate(_) => 1,
            Op::Join(join) if !join.kind.is_semi_or_anti() => MAX_ROWS,
            Op::Shared { .. } | Op::Concat | Op::Explode(..) => MAX_ROWS,
            Op::Filter(_)
            | Op::Assert(_)
            | Op::Select(_)
            | Op::WithColumns(_)
            | Op::GroupBy(..)
            | Op::Sort(_)
            | Op::Limit { .. }
            | Op::Unique { .. }
            | Op::Join(_)
            | Op::JoinAsOf(_)
            | Op::Window(_)
            | Op::AnyOrder => self.max_rows(&step.inputs[0])?,
        })
    }
}

/// The step whose columns a join on one number or time indexes as they are.
fn stored_build(step: &Step) -> Option<&Step> {
    let Op::Join(Join { on, .. }) = &step.op else { return None };
    let ([pair], side) = (&on[..], usize::from(!step.builds_left)) else { return None };
    let mut build = &step.inputs[side];
    build.schema.data_type(key_name(&pair[side])).ok()?.primitive_width()?;
    while build.op.only_carries() {
        build = &build.inputs[0];
    }
    Some(build)
}

fn can_mark(join: &Join) -> bool {
    join.kind.is_semi_or_anti() && join.predicate.is_none()
}

/// Whether the probe side is expected to be so much the smaller, and the build so costly, that the
/// probe's keys should be indexed first. A build that `is_large` exceeds a batch.
fn opens_probe_first(step: &Step, join: &Join, is_large: bool) -> Result<bool> {
    let side = usize::from(!step.builds_left);
    let [build, probe] = [side, 1 - side].map(|at| step.inputs[at].estimate);
    let [marked, repeating, unique] = MIN_REDUCED_BUILDS;
    let min_rows = match build.repeats_keys {
        _ if is_large => 0.0,
        _ if can_mark(join) => marked,
        true => repeating,
        false => unique,
    };
    Ok(!join.on.is_empty()
        && join.kind.ignores_unmatched(side)
        && build.kept >= (min_rows * small_rows()? as f64).max(2.0 * probe.kept))
}

/// A join's predicate, with the place of each column that it reads. A merged key is the left one.
fn residual(step: &Step, join: &Join, predicate: &Expr) -> Result<Rc<Residual>> {
    let place = |name: &str| {
        let side = usize::from(!step.inputs[0].schema.has(name));
        let is_built = side != usize::from(step.builds_left);
        Ok((name.to_owned(), (is_built, step.inputs[side].schema.position(name)?)))
    };
    let columns = predicate.columns().into_iter().map(place).collect::<Result<_>>()?;
    let inequalities = inequalities(step, join, usize::from(!step.builds_left));
    let (predicate, is_ordered) = (predicate.clone(), !step.unordered);
    Ok(Rc::new(Residual { predicate, columns, inequalities, is_ordered }))
}

/// The left keys, and the right ones.
fn keys_of(step: &Step, on: &[KeyPair]) -> Result<[Vec<Key>; 2]> {
    let mut keys = [Vec::new(), Vec::new()];
    for pair in on {
        for ((side, name), types) in
            pair.iter().map(key_name).enumerate().zip(key_types(&step.inputs, pair)?)
        {
            keys[side].push(Key { column: step.inputs[side].schema.position(name)?, types });
        }
    }
    Ok(keys)
}

/// The left and right position of each key that is one column of the result.
fn merged_keys(step: &Step, on: &[KeyPair]) -> Result<Vec<[usize; 2]>> {
    let positions =
        |name| Ok([step.inputs[0].schema.position(name)?, step.inputs[1].schema.position(name)?]);
    let names = on.iter().map(|pair| pair.each_ref().map(key_name));
    names.filter(|[left, right]| left == right).map(|[name, _]| positions(name)).collect()
}

/// The positions of the right columns that the result has.
fn right_columns<'a>(step: &'a Step, on: &'a [KeyPair]) -> impl Iterator<Item = usize> + 'a {
    step.inputs[1]
        .schema
        .names()
        .enumerate()
        .filter(|(_, name)| !is_merged(on, name))
        .map(|(at, _)| at)
}
