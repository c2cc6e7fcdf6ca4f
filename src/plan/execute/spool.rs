//! A spool holds the rows that a pipeline breaker has to read again. Each batch stays on the device if
//! the budget has room for it when it arrives, and is otherwise spilled to the host.

use std::ops::Range;

use arrow::datatypes::DataType;
use itertools::Either;

use super::rows::Rows;
use crate::column::{Heap, MAX_ROWS, is_nested, spans};
use crate::error::Result;
use crate::ops::{Frame, Key, NarrowColumns};
use crate::source::budget::MemoryBudget;
use crate::source::host::{Table, split_into_batches};

/// With more partitions, each one's slice of a batch would be too short to be worth its
/// bookkeeping.
const MAX_PARTS: usize = 64;
/// What a join's index takes for a row: its key, its slots and, if keys repeat, its bucket.
const INDEX_BYTES: usize = 40;

/// Rows in order. Once a batch has been added it has at least one chunk, and no empty one among others.
#[derive(Clone, Default)]
pub(super) struct Spool(Vec<Chunk>);

#[derive(Clone)]
enum Chunk {
    /// These rows of a materialized frame without a filter.
    Device(Frame, Range<usize>),
    /// Narrow columns are in their storage types.
    Host(Table, NarrowColumns),
}

impl Spool {
    pub fn collect(rows: Rows, budget: MemoryBudget) -> Result<Self> {
        let mut spool = Self::default();
        match rows {
            Rows::Host(table) => spool.append(Chunk::Host(table, NarrowColumns::default()))?,
            Rows::Device(mut batches) => {
                batches.try_for_each(|frame| spool.push(frame?, budget))?
            }
        }
        Ok(spool)
    }

    /// The `rows` in `parts` spools, each in order. Rows whose `keys` match are in the same one.
    pub fn partition(
        rows: Rows,
        budget: MemoryBudget,
        keys: &[Key],
        parts: usize,
        seed: usize,
    ) -> Result<Vec<Self>> {
        let mut spools = vec![Self::default(); parts];
        for frame in rows.batches(budget) {
            let (frame, sizes) = frame?.partition(keys, parts, seed)?;
            let (chunk, mut start) = (Chunk::new(frame, budget)?, 0);
            for (part, size) in spools.iter_mut().zip(sizes) {
                part.append(chunk.slice(start..start + size))?;
                start += size;
            }
        }
        Ok(spools)
    }

    /// The rows of a frame that is on the device already, however large it is.
    pub fn of(frame: Frame) -> Result<Self> {
        Ok(Self(vec![Chunk::whole(frame.compact()?.materialize()?)]))
    }

    pub fn push(&mut self, frame: Frame, budget: MemoryBudget) -> Result<()> {
        self.append(Chunk::new(frame, budget)?)
    }

    fn append(&mut self, chunk: Chunk) -> Result<()> {
        match (self.0.pop(), chunk) {
            (None, chunk) => self.0.push(chunk),
            (Some(last), chunk) if chunk.rows() == 0 => self.0.push(last),
            (Some(last), chunk) if last.rows() == 0 => self.0.push(chunk),
            (Some(Chunk::Host(last, narrow)), Chunk::Host(table, other))
                if last.types() == table.types() =>
            {
                self.0
                    .push(Chunk::Host(Table::concat([last, table].map(Ok))?, narrow.union(&other)));
            }
            (Some(last), chunk) => self.0.extend([last, chunk]),
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.0.iter().map(Chunk::rows).sum()
    }

    pub fn types(&self) -> Vec<DataType> {
        match &self.0[0] {
            Chunk::Device(frame, _) => frame.types(),
            Chunk::Host(table, narrow) => {
                let mut types = table.types();
                narrow.restore_types(&mut types);
                types
            }
        }
    }

    /// Its size, in batches.
    fn load(&self, budget: MemoryBudget) -> f64 {
        self.0.iter().map(|chunk| chunk.load(budget)).sum()
    }

    pub fn fits_a_batch(&self, budget: MemoryBudget) -> bool {
        self.load(budget) <= 1.0
    }

    /// Whether there is room now to make one frame of it, and to index that.
    pub fn can_be_indexed(&self, budget: MemoryBudget) -> Result<bool> {
        let bytes: usize = self.0.iter().map(|chunk| chunk.rows() * chunk.row_bytes()).sum();
        Ok(self.rows() <= MAX_ROWS
            && bytes <= Heap::max_bytes()?
            && budget.has_room_for(bytes + INDEX_BYTES * self.rows())?)
    }

    /// Into how many parts to divide it, so that each is likely to fit a batch.
    pub fn parts(&self, budget: MemoryBudget) -> usize {
        ((1.25 * self.load(budget)).ceil() as usize).clamp(2, MAX_PARTS)
    }

    /// Cuts it into batches, of which there is at least one.
    pub fn split(self, budget: MemoryBudget) -> impl Iterator<Item = Spool> {
        let mut chunks = self.0.into_iter().flat_map(move |chunk| chunk.split(budget)).peekable();
        std::iter::from_fn(move || {
            let mut batch = vec![chunks.next()?];
            let mut load = batch[0].load(budget);
            let mut still_fits = |chunk: &Chunk| {
                load += chunk.load(budget);
                load <= 1.0
            };
            batch.extend(std::iter::from_fn(|| chunks.next_if(&mut still_fits)));
            Some(Self(batch))
        })
    }

    /// One frame, however large.
    pub fn whole(self) -> Result<Frame> {
        Frame::concat(self.0.into_iter().map(Chunk::into_frame).collect::<Result<_>>()?)
    }

    /// Its batches. Each chunk is released once they have passed it.
    pub fn read<'a>(self, budget: MemoryBudget) -> Rows<'a> {
        match &self.0[..] {
            [Chunk::Host(table, narrow)] if narrow.is_empty() => Rows::Host(table.clone()),
            _ => Rows::of(self.split(budget).map(Self::whole)),
        }
    }
}

impl Chunk {
    /// Nested rows are always spilled, since only the host frees them of the items of other rows.
    fn new(frame: Frame, budget: MemoryBudget) -> Result<Self> {
        let frame = frame.compact()?;
        let stays = !frame.types().iter().any(is_nested)
            && budget.has_room_for(frame.rows() * frame.row_bytes())?;
        if stays {
            return frame.detached().map(Self::whole);
        }
        let (frame, narrow) = frame.into_storage_types()?;
        Ok(Self::Host(Table::spill(frame)?, narrow))
    }

    fn whole(frame: Frame) -> Self {
        let rows = 0..frame.rows();
        Self::Device(frame, rows)
    }

    fn rows(&self) -> usize {
        match self {
            Self::Device(_, rows) => rows.len(),
            Self::Host(table, _) => table.rows(),
        }
    }

    fn row_bytes(&self) -> usize {
        match self {
            Self::Device(frame, _) => frame.row_bytes(),
            Self::Host(table, _) => table.row_bytes(),
        }
    }

    fn load(&self, budget: MemoryBudget) -> f64 {
        self.rows() as f64 / budget.rows(self.row_bytes()) as f64
    }

    fn slice(&self, part: Range<usize>) -> Self {
        match self {
            Self::Device(frame, rows) => {
                Self::Device(frame.clone(), rows.start + part.start..rows.start + part.end)
            }
            Self::Host(table, narrow) => Self::Host(table.slice(part), narrow.clone()),
        }
    }

    fn split(self, budget: MemoryBudget) -> impl Iterator<Item = Self> {
        if let Self::Host(table, narrow) = self {
            let batches = split_into_batches(table, budget, 0);
            return Either::Left(batches.map(move |batch| Self::Host(batch, narrow.clone())));
        }
        let parts = spans(0..self.rows(), budget.rows(self.row_bytes()));
        let parts = parts.chain((self.rows() == 0).then_some(0..0));
        Either::Right(parts.map(move |part| self.slice(part)))
    }

    fn into_frame(self) -> Result<Frame> {
        match self {
            Self::Device(frame, rows) if rows.len() == frame.rows() => Ok(frame),
            Self::Device(frame, rows) => frame.slice(rows),
            Self::Host(table, narrow) => Ok(table.import()?.with_value_types(&narrow)),
        }
    }
}
