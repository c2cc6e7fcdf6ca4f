//! Hash join, with a Grace hash join as the fallback. The probe side streams through in batches. If
//! the device has no room to index the build side, both sides are hash-partitioned by key, and the result
//! is sorted back into order.

use std::cell::OnceCell;
use std::iter::{once, once_with};
use std::rc::Rc;

use arrow::datatypes::DataType;

use super::rows::{Buffered, Rows};
use super::sort::{ascending, sort};
use super::spool::Spool;
use crate::column::MAX_ROWS;
use crate::error::Result;
use crate::ops::{Build, Frame, Key, Residual, check_rows};
use crate::source::budget::MemoryBudget;

/// Which rows a join gives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum JoinOutput {
    /// The probe's columns and then the build's. Either side's rows without a match may be kept.
    Pairs { unmatched_probes: bool, unmatched_builds: bool },
    /// The probe rows that have a match (a semi join), or those that have none (an anti join).
    SemiOrAnti { matched: bool },
}

pub(super) struct HashJoinExec {
    pub output: JoinOutput,
    pub probe_keys: Vec<Key>,
    pub build_keys: Vec<Key>,
    pub nulls_equal: bool,
    pub residual: Option<Rc<Residual>>,
    /// Pairs of a probe column and the build column that replaces it in the row of an unmatched
    /// build row. These are the merged keys of a full join.
    pub merged: Vec<(usize, usize)>,
    /// Whether the rows must be in the order of the probe.
    pub ordered: bool,
    pub budget: MemoryBudget,
}

impl HashJoinExec {
    /// The probe has at most `max_probes` rows. A `build` on the device may have a pending filter.
    pub fn run<'a>(
        self,
        mut probe: Rows<'a>,
        max_probes: usize,
        build: Buffered,
    ) -> Result<Rows<'a>> {
        let (budget, exec) = (self.budget, Rc::new(self));
        let build = match build {
            Buffered::One(frame) if exec.is_cross() => match frame.compact()?.materialize()? {
                row if row.rows() == 1 => {
                    let paired =
                        move |probe: Frame| probe.beside_row(&row, exec.residual.as_deref());
                    return Ok(probe.map(budget, paired));
                }
                rows => exec.build(rows, exec.output)?,
            },
            Buffered::One(frame) => exec.build(frame, exec.output)?,
            Buffered::Many(spool) => return exec.partitioned(probe, spool),
        };
        // Counts the pairs first, to refuse a join of too many rows. With a single batch that is
        // not needed, since its pairs are counted before they are made.
        if exec.makes_pairs()
            && !exec.budget.is_unlimited()
            && max_probes.saturating_mul(build.max_matches()?) > MAX_ROWS
        {
            let spool = Spool::collect(probe, budget)?;
            check_rows("a join", exec.count(&spool, &build)?)?;
            probe = spool.read(budget);
        }
        Ok(exec.clone().probed(probe, build, exec.output))
    }

    /// A mark join: a semi or anti join that indexes its few `probe` rows, and marks those that a row
    /// of the `build` side finds. It has no residual predicate.
    pub fn run_marking<'a>(self, probe: Frame, build: Rows<'a>) -> Result<Rows<'a>> {
        let index = Build::new(probe, &self.probe_keys, self.nulls_equal, None, true)?;
        build.batches(self.budget).try_for_each(|frame| index.mark(frame?, &self.build_keys))?;
        let matched = self.output == JoinOutput::SemiOrAnti { matched: true };
        Rows::split(index.rows_found(matched)?.expect("it tracks its matches"), self.budget)
    }

    /// Semi-join reduction: the rows of the `build` side that have the keys of some `probe` row.
    pub fn reduce<'a>(&self, probe: Frame, build: Rows<'a>) -> Result<Rows<'a>> {
        let index = Build::new(probe, &self.probe_keys, self.nulls_equal, None, false)?;
        let keys = self.build_keys.clone();
        Ok(build.map(self.budget, move |frame| index.semi_join(frame, &keys, true, MAX_ROWS)))
    }

    fn is_cross(&self) -> bool {
        let inner = JoinOutput::Pairs { unmatched_probes: false, unmatched_builds: false };
        self.output == inner && self.build_keys.is_empty()
    }

    fn makes_pairs(&self) -> bool {
        matches!(self.output, JoinOutput::Pairs { .. })
    }

    fn build(&self, frame: Frame, output: JoinOutput) -> Result<Build> {
        let tracks_matches = matches!(output, JoinOutput::Pairs { unmatched_builds: true, .. });
        Build::new(frame, &self.build_keys, self.nulls_equal, self.residual.clone(), tracks_matches)
    }

    /// Counts the pairs that would be tested.
    fn count(&self, probe: &Spool, build: &Build) -> Result<usize> {
        let batches = probe.clone().read(self.budget).batches(self.budget);
        batches.map(|frame| build.count(&frame?, &self.probe_keys)).sum()
    }

    fn probed<'a>(self: Rc<Self>, probe: Rows<'a>, build: Build, output: JoinOutput) -> Rows<'a> {
        let budget = self.budget;
        let outer = match output {
            JoinOutput::SemiOrAnti { matched } => {
                return probe.map(budget, move |frame| {
                    let batch_rows = budget.rows(frame.row_bytes() + build.row_bytes());
                    build.semi_join(frame, &self.probe_keys, matched, batch_rows)
                });
            }
            JoinOutput::Pairs { unmatched_probes, .. } => unmatched_probes,
        };
        let (state, mut total) = (Rc::new((self, build, OnceCell::new())), 0);
        let later = state.clone();
        let pairs = probe.flat_map(budget, move |frame| {
            let (exec, build, types) = &*state;
            types.get_or_init(|| frame.types());
            let batch_rows = budget.rows(frame.row_bytes() + build.row_bytes());
            let pairs = build.pairs(frame, &exec.probe_keys, outer, batch_rows)?;
            total += pairs.rows;
            check_rows("a join", total).map(|()| Rows::Device(pairs.batches))
        });
        let unmatched = once_with(move || {
            let (exec, build, types) = &*later;
            build.rows_found(false).transpose().map(|unmatched| {
                let types = types.get().map_or(&[][..], Vec::as_slice);
                Rows::split(exec.with_null_probe(unmatched?.compact()?, types)?, budget)
            })
        });
        Rows::chain(budget, once(Ok(pairs)).chain(unmatched.flatten()))
    }

    /// Unmatched build rows, preceded by null probe columns of these `types`.
    fn with_null_probe(&self, unmatched: Frame, types: &[DataType]) -> Result<Frame> {
        let mut columns: Vec<_> = (0..types.len() + unmatched.width()).collect();
        self.merged.iter().for_each(|&(probe, build)| columns[probe] = types.len() + build);
        Ok(Frame::nulls(unmatched.rows(), types)?.append_columns(unmatched).pick(columns))
    }

    fn partitioned<'a>(self: Rc<Self>, probe: Rows<'a>, build: Spool) -> Result<Rows<'a>> {
        let (budget, ordered) = (self.budget, self.ordered);
        let numbered = |rows: Rows<'a>| if ordered { rows.numbered(budget) } else { rows };
        let (mut parts, count) = (Vec::new(), build.parts(budget));
        self.divide([numbered(probe), numbered(build.read(budget))], count, 0, &mut parts)?;
        if self.makes_pairs() {
            self.check_pairs(&parts)?;
        }
        let [probe_width, build_width] = parts[0].each_ref().map(|side| side.types().len());
        let mut numbers = vec![probe_width.saturating_sub(1)];
        numbers.extend(self.makes_pairs().then_some(probe_width + build_width - 1));
        let rows = Rows::chain(
            budget,
            parts.into_iter().map(move |[probe, build]| self.clone().part(probe, build)),
        );
        if !ordered {
            return Ok(rows);
        }
        let columns =
            (0..numbers[numbers.len() - 1]).filter(|column| !numbers.contains(column)).collect();
        Ok(sort(rows, ascending(numbers), budget)?.pick(columns))
    }

    /// Partitions both sides recursively, and adds each partition's probe and build to `parts`.
    /// Each build fits the budget, unless one key has too many rows.
    fn divide(
        &self,
        [probe, build]: [Rows; 2],
        count: usize,
        seed: usize,
        parts: &mut Vec<[Spool; 2]>,
    ) -> Result<()> {
        let probes = Spool::partition(probe, self.budget, &self.probe_keys, count, seed)?;
        let builds = Spool::partition(build, self.budget, &self.build_keys, count, seed)?;
        let is_split = builds.iter().filter(|build| build.rows() > 0).count() > 1;
        for (probe, build) in probes.into_iter().zip(builds) {
            if is_split && !build.fits_a_batch(self.budget) {
                let count = build.parts(self.budget);
                let sides = [probe, build].map(|side| side.read(self.budget));
                self.divide(sides, count, seed + 1, parts)?;
            } else {
                parts.push([probe, build]);
            }
        }
        Ok(())
    }

    /// Refuses the join if it has too many rows, before it makes any.
    fn check_pairs(&self, parts: &[[Spool; 2]]) -> Result<()> {
        let (max_pairs, mut total) =
            (|[probe, build]: &[Spool; 2]| probe.rows() as u128 * build.rows() as u128, 0);
        if parts.iter().map(max_pairs).sum::<u128>() <= MAX_ROWS as u128 {
            return Ok(());
        }
        for [probe, build] in parts {
            for batch in build.clone().split(self.budget) {
                let build = self.build(batch.whole()?, JoinOutput::SemiOrAnti { matched: true })?;
                total += if build.max_matches()? > 1 { self.count(probe, &build)? } else { 0 };
                check_rows("a join", total)?;
            }
        }
        Ok(())
    }

    /// Joins one partition, in any order. A build that still does not fit is indexed and probed one
    /// batch at a time.
    fn part<'a>(self: Rc<Self>, probe: Spool, build: Spool) -> Result<Rows<'a>> {
        let (budget, types) = (self.budget, build.types());
        let batches: Vec<_> = build.split(budget).collect();
        let each = |probe: Spool, batch: &Spool, output| {
            let build = self.build(batch.clone().whole()?, output)?;
            Ok(self.clone().probed(probe.read(budget), build, output))
        };
        let spooled = |probe, batch, output| Spool::collect(each(probe, batch, output)?, budget);
        if let [only] = &batches[..] {
            return each(probe, only, self.output);
        }
        let (mut found, mut unmatched) = (Vec::new(), probe.clone());
        for batch in &batches {
            match self.output {
                JoinOutput::Pairs { unmatched_builds, .. } => {
                    let output = JoinOutput::Pairs { unmatched_probes: false, unmatched_builds };
                    found.push(spooled(probe.clone(), batch, output)?);
                }
                JoinOutput::SemiOrAnti { matched: true } => {
                    found.push(spooled(unmatched.clone(), batch, self.output)?)
                }
                JoinOutput::SemiOrAnti { matched: false } => {}
            }
            unmatched = spooled(unmatched, batch, JoinOutput::SemiOrAnti { matched: false })?;
        }
        let unmatched = match self.output {
            JoinOutput::Pairs { unmatched_probes: true, .. } => {
                Some(unmatched.read(budget).map(budget, move |frame| {
                    Frame::nulls(frame.rows(), &types).map(|nulls| frame.append_columns(nulls))
                }))
            }
            JoinOutput::SemiOrAnti { matched: false } => Some(unmatched.read(budget)),
            _ => None,
        };
        let found = found.into_iter().map(move |spool| spool.read(budget));
        Ok(Rows::chain(budget, found.chain(unmatched).map(Ok)))
    }
}
