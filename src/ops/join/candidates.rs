//! The pairs of a join whose build side may repeat a key. Each probe row has a range of the build's
//! rows, and the ranges are expanded into pairs.

use std::ops::Range;

use super::Build;
use super::range::RangeIndex;
use crate::column::{Column, Physical, gather, small_rows, spans};
use crate::error::Result;
use crate::formula::{ArithOp, CompareOp, Formula};
use crate::function::Scope;
use crate::ops::frame::Frame;
use crate::ops::search::Expansion;
use crate::ops::sort::{SortOptions, sort_columns};

/// With more pairs than this for each row of the two sides, it pays to avoid testing them all.
const MAX_PAIRS_PER_ROW: usize = 3;

/// For each probe row, the places in `order` of the build rows that may match it.
#[derive(Clone)]
pub(super) struct Ranges {
    pub order: Column,
    /// Both may be null for a row that has none.
    pub start: Formula,
    pub count: Formula,
    /// Whether the rows of each range ascend.
    pub is_in_row_order: bool,
}

/// A batch of the pairs that may match.
pub(super) struct Candidates {
    /// The probe's columns, once for each pair.
    pub probe: Frame,
    pub probe_rows: Column,
    /// Null where an outer join pairs a row with nulls.
    pub build_rows: Formula,
    /// The number of the first of these pairs, and where the pairs of each row of the probe end.
    pub first: usize,
    pub ends: Column,
}

impl Ranges {
    /// If `outer`, a row of `probe` whose range is empty has one pair, with nulls.
    pub fn expansion(&self, probe: &Frame, outer: bool) -> Result<Expansion> {
        let unmatched = match &probe.scope.kept {
            Some(kept) if outer => kept.cast(Physical::INDEX),
            _ => Formula::constant(Physical::INDEX, outer.into()),
        };
        Expansion::new(&self.where_any(&self.count).or_else(unmatched), probe.rows())
    }

    /// `value`, or null in the rows whose range is empty.
    fn where_any(&self, value: &Formula) -> Formula {
        value.only_where(&self.count.compare(CompareOp::Ne, Formula::constant(Physical::INDEX, 0)))
    }

    /// At most `count` places of each range, after its first `skipped`.
    pub fn part(&self, skipped: usize, count: usize) -> Ranges {
        let index = |value: usize| Formula::literal(Physical::INDEX, Some(value as u128));
        let has_more = self.count.compare(CompareOp::Gt, index(skipped));
        let rest = self.count.arith(ArithOp::Sub, index(skipped)).only_where(&has_more);
        Ranges {
            start: self.start.arith(ArithOp::Add, index(skipped)),
            count: rest
                .compare(CompareOp::Lt, index(count))
                .if_else(rest.clone(), index(count))
                .only_where(&has_more),
            ..self.clone()
        }
    }

    /// The pairs of an `expansion` of these ranges, at most `batch_rows` at a time and in the order of
    /// the probe. If `is_ordered`, each probe row's are in the order of the build.
    pub fn batches(
        self,
        probe: &Frame,
        expansion: Expansion,
        (outer, is_ordered): (bool, bool),
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<Candidates>> + use<>> {
        let (probe, total, build_rows) =
            (probe.materialize()?, expansion.total(), self.order.len());
        let start = self.where_any(&self.start);
        let start = if outer || build_rows == 0 { start } else { start.or_zero() };
        let batch = move |range: Range<usize>| {
            let pairs = |range: Range<usize>| -> Result<(Column, Formula)> {
                let (probe_rows, place) = expansion.rows(range.clone(), &start)?;
                Ok((probe_rows, Scope::new(range.len()).take(self.order.clone(), &place)?))
            };
            let (probe_rows, build_rows) = if self.is_in_row_order || !is_ordered {
                pairs(range.clone())?
            } else {
                // This has all the pairs of each probe row that has one in the batch.
                let wider =
                    range.start.saturating_sub(build_rows)..total.min(range.end + build_rows);
                let (probe_rows, rows) = pairs(wider.clone())?;
                let keys = [probe_rows, rows.evaluate_over(wider.len())?];
                let order = sort_columns(&keys.clone().map(|key| (key, SortOptions::default())))?;
                let order = order.slice(range.start - wider.start..range.end - wider.start)?;
                (gather(&keys[0], &order)?, Formula::column(gather(&keys[1], &order)?))
            };
            Ok(Candidates {
                probe: probe.take(&probe_rows)?,
                probe_rows,
                build_rows,
                first: range.start,
                ends: expansion.ends().clone(),
            })
        };
        Ok(spans(0..total, batch_rows).chain((total == 0).then_some(0..0)).map(batch))
    }
}

impl Build {
    /// The ranges of the rows whose keys match, less those that a search finds to fail an inequality,
    /// and their [`expansion`](Ranges::expansion). `first` is the first row of the build with each key
    /// of the probe.
    pub(super) fn ranges(
        &self,
        probe: &Frame,
        first: &Formula,
        outer: bool,
    ) -> Result<(Ranges, Expansion)> {
        let buckets = self.buckets()?;
        let (start, count) = buckets.of(first, probe.rows())?;
        let ranges = Ranges { order: buckets.order.clone(), start, count, is_in_row_order: true };
        let expansion = ranges.expansion(probe, outer)?;
        let residual = self.residual.as_ref().filter(|residual| !residual.inequalities.is_empty());
        let (Some(residual), true) = (residual, self.are_many(&expansion)?) else {
            return Ok((ranges, expansion));
        };
        drop(expansion);
        let index = match self.range_index.get() {
            Some(index) => index,
            None => {
                let index =
                    RangeIndex::new(&self.frame, &self.index.table().first_rows()?, residual)?;
                self.range_index.get_or_init(|| index)
            }
        };
        let ranges = index.ranges(probe, first, residual)?;
        ranges.expansion(probe, outer).map(|expansion| (ranges, expansion))
    }

    /// Whether testing all these pairs would take longer than avoiding some.
    pub(super) fn are_many(&self, pairs: &Expansion) -> Result<bool> {
        let rows = pairs.ends().len() + self.frame.rows();
        Ok(pairs.total() > small_rows()?.max(MAX_PAIRS_PER_ROW * rows))
    }

    /// The number of pairs that may match, and those pairs in order.
    pub(super) fn candidates(
        &self,
        probe: &Frame,
        first: &Formula,
        outer: bool,
        batch_rows: usize,
    ) -> Result<(usize, impl Iterator<Item = Result<Candidates>> + use<>)> {
        let (ranges, expansion) = self.ranges(probe, first, outer)?;
        let is_ordered = self.residual.as_ref().is_some_and(|residual| residual.is_ordered);
        Ok((expansion.total(), ranges.batches(probe, expansion, (outer, is_ordered), batch_rows)?))
    }
}
