//! Hash join. The build side is indexed by its keys, and the probe side looks its keys up, batch by
//! batch.

mod as_of;
mod buckets;
mod index;
mod perfect_hash;
mod residual;
mod strings;
mod table;
mod words;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

pub use as_of::AsOfStrategy;

pub(crate) use as_of::AsOfBuild;
pub(super) use index::Index;
pub(crate) use index::Key;
pub(crate) use residual::Residual;
pub(super) use table::declare_kernels;

use self::buckets::Buckets;
use self::perfect_hash::PerfectHash;
use super::frame::Frame;
use super::search::Expansion;
use super::take::scatter;
use crate::column::{Column, Physical, spans};
use crate::error::Result;
use crate::formula::{ArithOp, CompareOp, Formula, Function};
use crate::function::Scope;

/// A frame that can be probed by its keys. Without keys, every row matches.
pub(crate) struct Build {
    frame: Frame,
    index: Index,
    buckets: OnceCell<Rc<Buckets>>,
    perfect_hash: OnceCell<PerfectHash>,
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

/// A batch of the pairs whose keys match, in a join whose build side may repeat a key.
struct Candidates {
    /// The probe's columns, once for each pair.
    probe: Frame,
    probe_rows: Column,
    /// Null where an outer join pairs a row with nulls.
    build_rows: Formula,
    /// The number of the first of these pairs, and where the pairs of each row of the probe end.
    first: usize,
    ends: Column,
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
        let place = numbers.or_nowhere();
        let mark = place.arith(ArithOp::Add, Formula::constant(Physical::INDEX, 1));
        scatter(&self.0, &place.evaluate_over(count)?, &mark.evaluate_over(count)?)
    }

    /// Whether each of `count` row `numbers` is in the set. A null is not.
    fn has(&self, numbers: &Formula, count: usize) -> Result<Formula> {
        let mark = Scope::new(count).take(self.0.clone(), numbers)?.or_zero();
        Ok(mark.compare(CompareOp::Ne, Formula::constant(Physical::INDEX, 0)))
    }
}

impl Build {
    /// With `tracks_matches`, it can later give the [`unmatched`](Self::unmatched) rows.
    pub fn new(
        frame: Frame,
        keys: &[Key],
        nulls_match: bool,
        residual: Option<Rc<Residual>>,
        tracks_matches: bool,
    ) -> Result<Self> {
        let frame = frame.compact()?.materialize()?;
        let found = tracks_matches.then(|| RowSet::new(frame.rows())).transpose()?;
        Ok(Self {
            index: Index::new(&frame, keys, nulls_match)?,
            frame,
            buckets: OnceCell::new(),
            perfect_hash: OnceCell::new(),
            residual,
            found,
        })
    }

    pub fn row_bytes(&self) -> usize {
        self.frame.row_bytes()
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

    /// [`pairs`](Self::pairs), ignoring any residual predicate.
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
        let (rows, batches) = self.candidates(&probe, &first, outer, batch_rows)?;
        let build = self.frame.clone();
        let paired =
            move |batch: Candidates| batch.probe.append_gathered(&build, &batch.build_rows);
        Ok(Pairs { rows, batches: Box::new(batches.map(move |batch| paired(batch?))) })
    }

    /// The number of pairs whose keys match, and those pairs in order. `first` is the first row of the
    /// build with each key of the probe.
    fn candidates(
        &self,
        probe: &Frame,
        first: &Formula,
        outer: bool,
        batch_rows: usize,
    ) -> Result<(usize, impl Iterator<Item = Result<Candidates>> + use<>)> {
        let (buckets, rows) = (self.buckets()?, probe.rows());
        let (start, count) = buckets.of(first, rows)?;
        let unmatched = match &probe.scope.kept {
            Some(kept) if outer => kept.cast(Physical::INDEX),
            _ => Formula::constant(Physical::INDEX, outer.into()),
        };
        let expansion = Expansion::new(&count.or_else(unmatched), rows)?;
        let start = if outer || self.frame.rows() == 0 { start } else { start.or_zero() };
        let (probe, total) = (probe.materialize()?, expansion.total());
        let batch = move |range: Range<usize>| {
            let (probe_rows, place) = expansion.rows(range.clone(), &start)?;
            let probe = probe.take(&probe_rows)?;
            let build_rows = probe.scope.take(buckets.order.clone(), &place)?;
            Ok(Candidates {
                probe,
                probe_rows,
                build_rows,
                first: range.start,
                ends: expansion.ends().clone(),
            })
        };
        let ranges = spans(0..total, batch_rows).chain((total == 0).then_some(0..0));
        Ok((total, ranges.map(batch)))
    }

    /// Counts the pairs whose keys match, for a `probe` without a filter. Waits for the device.
    pub fn count(&self, probe: &Frame, keys: &[Key]) -> Result<usize> {
        let counts = self.buckets()?.of(&self.index.find(probe, keys)?, probe.rows())?.1;
        Ok(Expansion::new(&counts.or_zero(), probe.rows())?.total())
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

    /// The build rows for which [`pairs`](Self::pairs) has found no match, if matches are tracked.
    pub fn unmatched(&self) -> Result<Option<Frame>> {
        let Some(found) = &self.found else { return Ok(None) };
        let marked = match self.residual {
            Some(_) => Formula::row(),
            None => self.index.table().first_rows()?,
        };
        self.frame.clone().keep(!found.has(&marked, self.frame.rows())?).compact().map(Some)
    }
}
