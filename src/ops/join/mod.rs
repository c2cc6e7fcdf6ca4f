//! Hash join. The build side is indexed by its keys, and the probe side looks its keys up, batch by
//! batch.

mod as_of;
mod buckets;
mod candidates;
mod index;
mod perfect_hash;
mod range;
mod residual;
mod strings;
mod table;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

use arrow::datatypes::DataType;

pub use as_of::AsOfStrategy;

pub(crate) use as_of::AsOfBuild;
pub(super) use index::Index;
pub(crate) use index::Key;
pub(crate) use range::Inequality;
pub(crate) use residual::Residual;
pub(super) use table::declare_kernels;

use self::buckets::Buckets;
use self::candidates::Candidates;
use self::perfect_hash::PerfectHash;
use self::range::RangeIndex;
use super::frame::Frame;
use super::take::scatter;
use crate::column::{Column, Physical};
use crate::error::Result;
use crate::formula::{ArithOp, CompareOp, Formula, Function};
use crate::function::{Scope, Value};

/// A frame that can be probed by its keys. Without keys, every row matches.
pub(crate) struct Build {
    /// It may have rows that a filter has dropped, which are not in the index.
    frame: Frame,
    index: Index,
    buckets: OnceCell<Rc<Buckets>>,
    perfect_hash: OnceCell<PerfectHash>,
    range_index: OnceCell<RangeIndex>,
    residual: Option<Rc<Residual>>,
    /// The build rows that have matched, if the join must give the unmatched ones. Without a
    /// residual predicate, only the first row of each key is marked, and stands for the others.
    found: Option<RowSet>,
}

/// The rows of a join: a probe's columns, and then the build's.
pub(crate) struct Pairs {
    /// An upper bound on the number of rows, known before any is produced.
    pub rows: usize,
    pub batches: Box<dyn Iterator<Item = Result<Frame>>>,
}

/// A set of row numbers.
#[derive(Clone)]
struct RowSet(Column);

impl RowSet {
    fn new(rows: usize) -> Result<Self> {
        Column::zeros(Physical::INDEX, rows).map(Self)
    }

    /// Adds those of `count` row `numbers` that are not null.
    fn add(&self, numbers: &Formula, count: usize) -> Result<()> {
        let places = numbers.or_nowhere().evaluate_over(count)?;
        let one = Formula::constant(Physical::INDEX, 1);
        scatter(
            &self.0,
            &places,
            &Formula::column(places.clone()).arith(ArithOp::Add, one).evaluate()?,
        )
    }

    /// Whether each of `count` row `numbers` is in the set. A null is not.
    fn has(&self, numbers: &Formula, count: usize) -> Result<Formula> {
        let mark = Scope::new(count).take(self.0.clone(), numbers)?.or_zero();
        Ok(mark.compare(CompareOp::Ne, Formula::constant(Physical::INDEX, 0)))
    }
}

impl Build {
    /// With `tracks_matches`, it can later give the [rows that were found](Self::rows_found).
    pub fn new(
        frame: Frame,
        keys: &[Key],
        nulls_match: bool,
        residual: Option<Rc<Residual>>,
        tracks_matches: bool,
    ) -> Result<Self> {
        let is_masked = !tracks_matches && Index::takes_a_filter(&frame, keys)?;
        let mut frame = if is_masked { frame } else { frame.compact()? }.materialize()?;
        let index = Index::new(&frame, keys, nulls_match)?;
        frame.scope.kept = None;
        let found = tracks_matches.then(|| RowSet::new(frame.rows())).transpose()?;
        Ok(Self {
            index,
            frame,
            buckets: OnceCell::new(),
            perfect_hash: OnceCell::new(),
            range_index: OnceCell::new(),
            residual,
            found,
        })
    }

    pub fn row_bytes(&self) -> usize {
        self.frame.row_bytes()
    }

    /// `probe`, compacted if it is sparse and finding its keys takes a pass of its own. Its filter
    /// would otherwise be evaluated both for that pass and after it.
    fn ready(&self, probe: Frame) -> Result<Frame> {
        if self.index.is_lazy() { Ok(probe) } else { probe.compact_if_sparse() }
    }

    /// Marks the rows that match some row of `probe`. Matches must be tracked, without a residual
    /// predicate.
    pub fn mark(&self, probe: Frame, keys: &[Key]) -> Result<()> {
        let probe = self.ready(probe)?;
        let first = self.index.find(&probe, keys)?;
        self.found.iter().try_for_each(|found| found.add(&first, probe.rows()))
    }

    /// The rows of `probe` that have a match, or else those that have none. A residual predicate is
    /// tested on at most `batch_rows` pairs at a time.
    pub fn semi_join(
        &self,
        probe: Frame,
        keys: &[Key],
        matched: bool,
        batch_rows: usize,
    ) -> Result<Frame> {
        let probe = self.ready(probe)?;
        let first = self.index.find(&probe, keys)?;
        let has_match = match &self.residual {
            Some(residual) => self.has_match(residual, &probe, &first, batch_rows)?,
            None => first.apply(Function::IsValid),
        };
        Ok(probe.keep(if matched { has_match } else { !has_match }))
    }

    /// Each row of `probe` with each of its matches, in the order of both, at most `batch_rows` at a
    /// time. If `outer`, a row without matches is paired with nulls.
    pub fn pairs(
        &self,
        probe: Frame,
        keys: &[Key],
        outer: bool,
        batch_rows: usize,
    ) -> Result<Pairs> {
        let probe = self.ready(probe)?;
        let Some(residual) = self.residual.clone() else {
            return self.pairs_by_keys(probe, keys, outer, batch_rows);
        };
        if outer || self.found.is_some() {
            return self.outer_pairs(residual, probe, keys, outer, batch_rows);
        }
        let width = probe.width();
        let Pairs { rows, batches } = self.pairs_by_keys(probe, keys, false, batch_rows)?;
        Ok(Pairs {
            rows,
            batches: Box::new(batches.map(move |pairs| residual.filter(pairs?, width))),
        })
    }

    /// [`pairs`](Self::pairs), without testing any residual predicate.
    fn pairs_by_keys(
        &self,
        probe: Frame,
        keys: &[Key],
        outer: bool,
        batch_rows: usize,
    ) -> Result<Pairs> {
        let (rows, table, key) = (probe.rows(), self.index.table(), self.index.pack(&probe, keys)?);
        let first = table.find(&key, rows)?;
        self.found.iter().try_for_each(|found| found.add(&first, rows))?;
        if !table.repeats()? && rows <= batch_rows {
            let (build, mut first) = match self.perfect_hash(&probe)? {
                Some(perfect_hash) => (&perfect_hash.frame, perfect_hash.find(&key, rows)?),
                None => (&self.frame, first),
            };
            let mut probe = probe;
            if !outer {
                probe = probe.keep(first.apply(Function::IsValid));
                // Unmatched rows are filtered out, so they can read row 0. The build's columns then
                // do not become nullable.
                first = if self.frame.rows() > 0 { first.or_zero() } else { first };
            }
            let paired = probe.append_gathered(build, &first);
            return Ok(Pairs { rows, batches: Box::new(std::iter::once(paired)) });
        }
        let (probe, first) = if outer { (probe, first) } else { with_a_match(probe, first)? };
        let (rows, batches) = self.candidates(&probe, &first, outer, batch_rows)?;
        let build = self.frame.clone();
        let paired =
            move |batch: Candidates| batch.probe.append_gathered(&build, &batch.build_rows);
        Ok(Pairs { rows, batches: Box::new(batches.map(move |batch| paired(batch?))) })
    }

    /// Counts the pairs that would be tested, for a `probe` without a filter. Waits for the device.
    pub fn count(&self, probe: &Frame, keys: &[Key]) -> Result<usize> {
        Ok(self.ranges(probe, &self.index.find(probe, keys)?, false)?.1.total())
    }

    /// The most rows that one row of a probe can match.
    pub fn max_matches(&self) -> Result<usize> {
        if self.index.table().repeats()? { self.buckets()?.largest() } else { Ok(1) }
    }

    /// The build side laid out for a perfect hash join, if that exists already or `probe` is large
    /// enough to repay making it. No build key may repeat.
    fn perfect_hash(&self, probe: &Frame) -> Result<Option<&PerfectHash>> {
        if self.perfect_hash.get().is_none()
            && PerfectHash::is_worthwhile(&self.frame, self.index.table(), probe)?
        {
            let perfect_hash = PerfectHash::new(&self.frame, self.index.table())?;
            self.perfect_hash.get_or_init(|| perfect_hash);
        }
        Ok(self.perfect_hash.get())
    }

    fn buckets(&self) -> Result<Rc<Buckets>> {
        if let Some(buckets) = self.buckets.get() {
            return Ok(buckets.clone());
        }
        let buckets = Buckets::new(
            &self.index.table().first_rows()?.evaluate_over(self.frame.rows())?,
            None,
        )?;
        Ok(self.buckets.get_or_init(|| buckets.into()).clone())
    }

    /// The build rows that have been found to match, or else the others, if matches are tracked.
    pub fn rows_found(&self, matched: bool) -> Result<Option<Frame>> {
        let Some(found) = &self.found else { return Ok(None) };
        let marked = match self.residual {
            Some(_) => Formula::row(),
            None => self.index.table().first_rows()?,
        };
        let is_found = found.has(&marked, self.frame.rows())?;
        Ok(Some(self.frame.clone().keep(if matched { is_found } else { !is_found })))
    }
}

/// The rows of `probe` whose `first` match is not null, and those matches. A sparse result is compacted,
/// since expanding it into pairs takes several passes.
fn with_a_match(probe: Frame, first: Formula) -> Result<(Frame, Formula)> {
    let width = probe.width();
    let probe = probe.with_value(Value::new(DataType::UInt32, first));
    let probe = probe.keep_valid(width, true)?.compact_if_sparse()?;
    Ok((probe.pick(0..width), probe.value(width)?.formula))
}

impl Frame {
    /// A cross join with a frame of one row, which needs no index.
    pub fn beside_row(self, row: &Frame, residual: Option<&Residual>) -> Result<Frame> {
        let width = self.width();
        let pairs = self.append_gathered(row, &Formula::constant(Physical::INDEX, 0))?;
        residual.into_iter().try_fold(pairs, |pairs, residual| residual.filter(pairs, width))
    }
}
