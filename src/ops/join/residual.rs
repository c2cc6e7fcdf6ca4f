//! Joins with a residual predicate, which pairs whose keys match must also satisfy.

use std::collections::HashMap;
use std::iter::once;
use std::rc::Rc;

use super::candidates::Ranges;
use super::{Build, Candidates, Inequality, Key, Pairs, RowSet};
use crate::column::Physical;
use crate::error::Result;
use crate::expr::Expr;
use crate::formula::{ArithOp, CompareOp, Formula, Function, Logic};
use crate::ops::check_rows;
use crate::ops::frame::Frame;
use crate::ops::search::Expansion;

/// A semi or anti join keeps none of its pairs, so it tests at most this many at a time to save
/// memory.
const MAX_TESTED_PAIRS: usize = 1 << 25;
/// If it has many, it tests them in rounds. Each takes this many times more for every row that has no
/// match yet.
const ROUND_GROWTH: usize = 4;

pub(crate) struct Residual {
    pub predicate: Expr,
    /// For each column that it reads, whether that is of the build, and its position there.
    pub columns: HashMap<String, (bool, usize)>,
    /// Conjuncts of the predicate by which the build can be searched.
    pub inequalities: Vec<Inequality>,
    /// Whether the matches of a probe row must be in the order of the build.
    pub is_ordered: bool,
}

impl Residual {
    /// The position of a column in pairs whose probe has `probe_width` columns.
    fn positions(&self, probe_width: usize) -> impl Fn(&str) -> Result<usize> {
        move |name| {
            let (is_built, position) = self.columns[name];
            Ok(if is_built { probe_width + position } else { position })
        }
    }

    /// The `pairs` that satisfy it.
    pub(super) fn filter(&self, pairs: Frame, probe_width: usize) -> Result<Frame> {
        pairs.filter(&self.predicate, &self.positions(probe_width))
    }

    /// `build_rows` where the row of `probe` satisfies it with that row of `build`, and otherwise null.
    /// No other pair can make it fail.
    fn matches(&self, probe: &Frame, build: &Frame, build_rows: &Formula) -> Result<Formula> {
        let is_paired = build_rows.apply(Function::IsValid);
        let pairs = probe.clone().keep(is_paired).append_gathered(build, build_rows)?;
        let result = pairs.project([&self.predicate], &self.positions(probe.width()))?;
        let holds = pairs.scope.decoded(result.value(0)?)?.formula.or_zero();
        build_rows.only_where(&holds).evaluate_over(probe.rows()).map(Formula::column)
    }
}

impl Candidates {
    /// Each pair's row of `build` if the two match. Adds their row of the probe to `matched`.
    fn test(&self, residual: &Residual, build: &Frame, matched: &RowSet) -> Result<Formula> {
        let matches = residual.matches(&self.probe, build, &self.build_rows)?;
        let probe_rows = Formula::column(self.probe_rows.clone());
        matched
            .add(&probe_rows.only_where(&matches.apply(Function::IsValid)), self.probe.rows())?;
        Ok(matches)
    }

    /// Whether a pair is the last one of a probe row that is not `matched`. The pairs are tested in
    /// order, so that is known by then.
    fn ends_unmatched_row(&self, matched: &RowSet) -> Result<Formula> {
        let probe_rows = Formula::column(self.probe_rows.clone());
        let next = Formula::row()
            .cast(Physical::U64)
            .arith(ArithOp::Add, Formula::word(self.first as u64 + 1));
        let is_last =
            self.probe.scope.take(self.ends.clone(), &probe_rows)?.compare(CompareOp::Eq, next);
        Ok(is_last.logic(Logic::And, !matched.has(&probe_rows, self.probe.rows())?))
    }
}

impl Build {
    /// Whether each row of `probe` has a match. `first` is the first row of the build with its key.
    pub(super) fn has_match(
        &self,
        residual: &Residual,
        probe: &Frame,
        first: &Formula,
        batch_rows: usize,
    ) -> Result<Formula> {
        if !self.index.table().repeats()? {
            return Ok(residual.matches(probe, &self.frame, first)?.apply(Function::IsValid));
        }
        let matched = RowSet::new(probe.rows())?;
        let mut tested = 0;
        let mut test = |ranges: Ranges, pairs: Expansion| {
            tested += pairs.total();
            check_rows("a join", tested)?;
            let batch_rows = batch_rows.min(MAX_TESTED_PAIRS);
            let mut batches = ranges.batches(probe, pairs, (false, false), batch_rows)?;
            batches.try_for_each(|batch| batch?.test(residual, &self.frame, &matched).map(drop))
        };
        let (ranges, pairs) = self.ranges(probe, first, false)?;
        if !self.are_many(&pairs)? {
            test(ranges, pairs)?;
            return matched.has(&Formula::row(), probe.rows());
        }
        let (mut skipped, mut count) = (0, 1);
        while skipped < self.frame.rows() {
            let mut part = ranges.part(skipped, count.min(self.frame.rows()));
            part.count = part.count.only_where(&!matched.has(&Formula::row(), probe.rows())?);
            let pairs = part.expansion(probe, false)?;
            if pairs.total() == 0 {
                break;
            }
            test(part, pairs)?;
            (skipped, count) = (skipped + count, count * ROUND_GROWTH);
        }
        matched.has(&Formula::row(), probe.rows())
    }

    /// [`pairs`](Self::pairs) for an outer join with a residual predicate, which must track the
    /// unmatched rows of either side.
    pub(super) fn outer_pairs(
        &self,
        residual: Rc<Residual>,
        probe: Frame,
        keys: &[Key],
        outer: bool,
        batch_rows: usize,
    ) -> Result<Pairs> {
        let (rows, first) = (probe.rows(), self.index.find(&probe, keys)?);
        let (build, found) = (self.frame.clone(), self.found.clone());
        let paired = move |probe: Frame, matches: Formula, is_kept_alone: Formula| {
            found.iter().try_for_each(|found| found.add(&matches, probe.rows()))?;
            let kept = matches.apply(Function::IsValid).logic(Logic::Or, is_kept_alone);
            probe.keep(kept).append_gathered(&build, &matches)
        };
        let is_outer = Formula::constant(Physical::BOOL, outer.into());
        if !self.index.table().repeats()? && rows <= batch_rows {
            let matches = residual.matches(&probe, &self.frame, &first)?;
            return Ok(Pairs { rows, batches: Box::new(once(paired(probe, matches, is_outer))) });
        }
        let (build, matched) = (self.frame.clone(), RowSet::new(rows)?);
        let (rows, batches) = self.candidates(&probe, &first, outer, batch_rows)?;
        let batches = batches.map(move |batch| {
            let batch = batch?;
            let matches = batch.test(&residual, &build, &matched)?;
            let is_kept_alone = is_outer.logic(Logic::And, batch.ends_unmatched_row(&matched)?);
            paired(batch.probe, matches, is_kept_alone)
        });
        Ok(Pairs { rows, batches: Box::new(batches) })
    }
}
