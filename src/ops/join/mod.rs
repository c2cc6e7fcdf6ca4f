//! Joins. One side is built into an index, and the other probes it, piece by piece.

mod as_of;
mod buckets;
mod by_key;
mod index;
mod strings;
mod table;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

pub use as_of::AsOfStrategy;

pub(crate) use as_of::AsOfBuild;
pub(super) use index::Index;
pub(crate) use index::Key;

use self::buckets::Buckets;
use self::by_key::ByKey;
use super::frame::Frame;
use super::search::Expansion;
use super::take::scatter;
use crate::column::{Column, Physical, spans};
use crate::error::Result;
use crate::formula::{ArithOp, CompareOp, Formula, Function};

/// A frame that can be probed by its keys. Without keys, every row matches.
pub(crate) struct Build {
    frame: Frame,
    index: Index,
    buckets: OnceCell<Rc<Buckets>>,
    by_key: OnceCell<ByKey>,
    /// If they are noted: at the first row of each key that was found, one more than that row.
    found: Option<Column>,
}

/// The rows of a join: a probe's columns, and then the build's.
pub(crate) struct Pairs {
    /// At most this many, known before any is made.
    pub rows: usize,
    pub pieces: Box<dyn Iterator<Item = Result<Frame>>>,
}

impl Build {
    /// With `notes_matches`, it can later give the rows that were not [`found`](Self::unmatched).
    pub fn new(frame: Frame, keys: &[Key], nulls_match: bool, notes_matches: bool) -> Result<Self> {
        let frame = frame.compact()?.settled()?;
        let found =
            notes_matches.then(|| Column::zeros(Physical::INDEX, frame.rows())).transpose()?;
        Ok(Self {
            index: Index::new(&frame, keys, nulls_match)?,
            frame,
            buckets: OnceCell::new(),
            by_key: OnceCell::new(),
            found,
        })
    }

    pub fn row_bytes(&self) -> usize {
        self.frame.row_bytes()
    }

    /// The rows of `probe` that have a match, or else those that have none.
    pub fn sift(&self, probe: Frame, keys: &[Key], matched: bool) -> Result<Frame> {
        let has_match = self.index.find(&probe, keys)?.apply(Function::IsValid);
        Ok(probe.keep(if matched { has_match } else { !has_match }))
    }

    /// Each row of `probe` with each of its matches, in the order of both, at most `piece_rows` at a
    /// time. If `outer`, a row without matches is paired with nulls.
    pub fn pairs(
        &self,
        probe: Frame,
        keys: &[Key],
        outer: bool,
        piece_rows: usize,
    ) -> Result<Pairs> {
        let (rows, table, key) = (probe.rows(), self.index.table(), self.index.pack(&probe, keys)?);
        let first = table.find(&key, rows)?;
        if let Some(found) = &self.found {
            let place = first.or_nowhere();
            let mark = place.arith(ArithOp::Add, Formula::constant(Physical::INDEX, 1));
            scatter(found, &place.evaluate_over(rows)?, &mark.evaluate_over(rows)?)?;
        }
        if !table.repeats()? && rows <= piece_rows {
            let (build, mut first) = match self.by_key(&probe)? {
                Some(by_key) => (&by_key.frame, by_key.find(&key, rows)?),
                None => (&self.frame, first),
            };
            let mut probe = probe;
            if !outer {
                probe = probe.keep(first.apply(Function::IsValid));
                // The build's columns then gain no nulls.
                first = if self.frame.rows() > 0 { first.or_zero() } else { first };
            }
            let paired = probe.with_rows_of(build, &first);
            return Ok(Pairs { rows, pieces: Box::new(std::iter::once(paired)) });
        }
        let buckets = self.buckets()?;
        let (start, count) = buckets.of(&first, rows)?;
        let unmatched = match &probe.scope.kept {
            Some(kept) if outer => kept.cast(Physical::INDEX),
            _ => Formula::constant(Physical::INDEX, outer.into()),
        };
        let expansion = Expansion::new(&count.or_else(unmatched), rows)?;
        let start = if outer || self.frame.rows() == 0 { start } else { start.or_zero() };
        let (probe, build, total) = (probe.settled()?, self.frame.clone(), expansion.total());
        let piece = move |range| {
            let (owners, place) = expansion.rows(range, &start)?;
            let paired = probe.take(&owners)?;
            let matches = paired.scope.take(buckets.order.clone(), &place)?;
            paired.with_rows_of(&build, &matches)
        };
        let ranges = spans(0..total, piece_rows).chain((total == 0).then_some(0..0));
        Ok(Pairs { rows: total, pieces: Box::new(ranges.map(piece)) })
    }

    /// The pairs that match, for a `probe` without a filter. Waits for the device.
    pub fn count(&self, probe: &Frame, keys: &[Key]) -> Result<usize> {
        let counts = self.buckets()?.of(&self.index.find(probe, keys)?, probe.rows())?.1;
        Ok(Expansion::new(&counts.or_zero(), probe.rows())?.total())
    }

    /// The most rows that one row of a probe can match.
    pub fn most_matches(&self) -> Result<usize> {
        if self.index.table().repeats()? { self.buckets()?.largest() } else { Ok(1) }
    }

    /// For a build that repeats no key, if `probe` repays it.
    fn by_key(&self, probe: &Frame) -> Result<Option<&ByKey>> {
        if self.by_key.get().is_none() && ByKey::pays(&self.frame, self.index.table(), probe)? {
            let by_key = ByKey::new(&self.frame, self.index.table())?;
            self.by_key.get_or_init(|| by_key);
        }
        Ok(self.by_key.get())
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

    /// The rows that [`pairs`](Self::pairs) has found no match for, if matches are noted.
    pub fn unmatched(&self) -> Result<Option<Frame>> {
        let Some(found) = &self.found else { return Ok(None) };
        let mark =
            self.frame.scope.take(found.clone(), &self.index.table().first_rows()?)?.or_zero();
        let is_unmatched = mark.compare(CompareOp::Eq, Formula::constant(Physical::INDEX, 0));
        self.frame.clone().keep(is_unmatched).compact().map(Some)
    }
}
