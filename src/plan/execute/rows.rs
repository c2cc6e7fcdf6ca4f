//! The streams of batches that pass between operators, and the ways to buffer them.

use std::iter::once;

use super::spool::Spool;
use crate::error::Result;
use crate::ops::Frame;
use crate::source::budget::MemoryBudget;
use crate::source::host::Table;
pub(super) use crate::source::host::split_into_batches;

/// A stream of at least one batch. A result without rows is one empty frame.
pub(super) type Batches<'a> = Box<dyn Iterator<Item = Result<Frame>> + 'a>;

pub(super) enum Rows<'a> {
    Host(Table),
    Device(Batches<'a>),
}

/// Rows that can be read again.
#[derive(Clone)]
pub(super) enum Buffered {
    One(Frame),
    /// The rows exceed one batch.
    Many(Spool),
}

/// All rows in one frame, which may still have a pending filter, or else a stream of batches.
pub(super) enum OneOrMany<'a> {
    One(Frame),
    Many(Rows<'a>),
}

impl<'a> Rows<'a> {
    pub fn one(frame: Frame) -> Self {
        Self::of(once(Ok(frame)))
    }

    /// The rows of a frame that may exceed a batch.
    pub fn split(frame: Frame, budget: MemoryBudget) -> Result<Self> {
        let fits = frame.rows() <= budget.rows(frame.row_bytes());
        Ok(if fits { Self::one(frame) } else { Spool::of(frame)?.read(budget) })
    }

    pub fn of(batches: impl Iterator<Item = Result<Frame>> + 'a) -> Self {
        Rows::Device(Box::new(batches))
    }

    /// Concatenates `parts`, each of which is made only when the stream reaches it.
    pub fn chain(budget: MemoryBudget, parts: impl Iterator<Item = Result<Rows<'a>>> + 'a) -> Self {
        Self::of(parts.flat_map(move |part| {
            part.map_or_else(
                |error| Box::new(once(Err(error))) as Batches,
                |rows| rows.batches(budget),
            )
        }))
    }

    pub fn batches(self, budget: MemoryBudget) -> Batches<'a> {
        match self {
            Rows::Device(batches) => batches,
            Rows::Host(table) => {
                Box::new(split_into_batches(table, budget, 0).map(|batch| batch.import()))
            }
        }
    }

    pub fn map(
        self,
        budget: MemoryBudget,
        mut change: impl FnMut(Frame) -> Result<Frame> + 'a,
    ) -> Self {
        Self::of(self.batches(budget).map(move |frame| change(frame?)))
    }

    pub fn flat_map(
        self,
        budget: MemoryBudget,
        mut change: impl FnMut(Frame) -> Result<Rows<'a>> + 'a,
    ) -> Self {
        Self::chain(budget, self.batches(budget).map(move |frame| change(frame?)))
    }

    pub fn pick(self, columns: Vec<usize>) -> Self {
        match self {
            Rows::Host(table) => Rows::Host(table.pick(columns)),
            Rows::Device(batches) => {
                Self::of(batches.map(move |frame| Ok(frame?.pick(columns.iter().copied()))))
            }
        }
    }

    /// Appends each row's number.
    pub fn numbered(self, budget: MemoryBudget) -> Self {
        let mut next = 0;
        self.map(budget, move |frame| {
            let frame = frame.compact()?;
            next += frame.rows();
            let first = next - frame.rows();
            Ok(frame.numbered(first))
        })
    }

    /// At most `count` rows from `offset` on. The batches past them are made, and dropped, only for as
    /// long as `must_drain` says so.
    pub fn slice(
        self,
        budget: MemoryBudget,
        mut offset: usize,
        mut count: usize,
        must_drain: impl Fn() -> bool + 'a,
    ) -> Self {
        let (mut batches, mut is_full) = (Some(self.batches(budget)), false);
        Self::of(std::iter::from_fn(move || {
            if is_full {
                let mut rest = batches.take()?;
                return std::iter::from_fn(|| must_drain().then(|| rest.next())?)
                    .find(Result::is_err);
            }
            let sliced = batches.as_mut()?.next()?.and_then(Frame::compact).and_then(|frame| {
                let start = offset.min(frame.rows());
                let rows = count.min(frame.rows() - start);
                (offset, count) = (offset - start, count - rows);
                frame.slice(start..start + rows)
            });
            is_full = count == 0;
            batches.take_if(|_| is_full && !must_drain());
            Some(sliced)
        }))
    }

    pub fn table(self) -> Result<Table> {
        match self {
            Rows::Host(table) => Ok(table),
            Rows::Device(batches) => Table::concat(batches.map(|frame| Table::spill(frame?))),
        }
    }

    /// One frame, however large.
    pub fn whole(self) -> Result<Frame> {
        let mut frames: Vec<_> = self.batches(MemoryBudget::UNLIMITED).collect::<Result<_>>()?;
        if frames.len() == 1 { Ok(frames.remove(0)) } else { Frame::concat(frames) }
    }

    /// One frame if the rows are a single batch or the budget is unlimited, and otherwise the
    /// stream.
    pub fn one_or_many(self, budget: MemoryBudget) -> Result<OneOrMany<'a>> {
        Ok(match self {
            _ if budget.is_unlimited() => OneOrMany::One(self.whole()?),
            Rows::Host(table) if table.rows() <= budget.rows(table.row_bytes()) => {
                OneOrMany::One(table.import()?)
            }
            Rows::Host(_) => OneOrMany::Many(self),
            Rows::Device(mut batches) => {
                match (batches.next().expect("there is always a first batch")?, batches.next()) {
                    (only, None) => OneOrMany::One(only),
                    (first, second) => {
                        OneOrMany::Many(Self::of(once(Ok(first)).chain(second).chain(batches)))
                    }
                }
            }
        })
    }

    /// Buffers all rows: in one frame without a filter if they fit a batch, and otherwise in a spool.
    pub fn buffer(self, budget: MemoryBudget) -> Result<Buffered> {
        if budget.is_unlimited() {
            return self.whole()?.compact()?.materialize().map(Buffered::One);
        }
        match Spool::collect(self, budget)? {
            spool if spool.fits_a_batch(budget) => spool.whole().map(Buffered::One),
            spool => Ok(Buffered::Many(spool)),
        }
    }

    /// As [`buffer`](Self::buffer), but in one frame also if there is room for that and its index.
    pub fn buffer_to_index(self, budget: MemoryBudget) -> Result<Buffered> {
        match self.buffer(budget)? {
            Buffered::Many(spool) if spool.can_be_indexed(budget)? => {
                spool.whole().map(Buffered::One)
            }
            buffered => Ok(buffered),
        }
    }
}

impl Buffered {
    pub fn read<'a>(self, budget: MemoryBudget) -> Result<Rows<'a>> {
        match self {
            Buffered::One(frame) => Rows::split(frame, budget),
            Buffered::Many(spool) => Ok(spool.read(budget)),
        }
    }
}
