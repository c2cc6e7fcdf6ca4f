//! A hash table with linear probing, or direct addressing for dense keys, that finds the first row
//! with a 64-bit key. Keys that are the rows' numbers need no slots at all.

use std::ops::Range;

use itertools::iproduct;

use crate::column::{Column, Form, Pass, Physical, segment_rows, small_rows, spans};
use crate::error::{Error, Result};
use crate::formula::{CompareOp, Formula, Function, Program, UnaryOp};
use crate::function::Scope;
use crate::gpu::{self, Buffer, ClosedSet, Deferred, Dispatch, Frequency};

/// Keys index the table directly if it then has at most this many slots a row, or is small.
const DIRECT_SLOTS: usize = 8;
/// A small table has at most [`small_rows`] slots, and at most one slot for this many bytes of
/// spare memory. Clearing it takes less time than the wait for the device that hashing needs.
const SMALL_SPARE: usize = 256;
const ALWAYS_SMALL: usize = 1 << 12;
const HASHED_SLOTS: usize = 3;
/// The hash seeds to try. Only keys that were chosen to collide need a second one.
const SEEDS: usize = 4;

pub(super) enum Table {
    Slots(Slots),
    /// Each row's key is its number. `kept` says which rows count, unless all do.
    RowNumbers {
        rows: usize,
        kept: Option<Column>,
    },
}

pub(super) struct Slots {
    keys: Column,
    /// One for each span of rows, so that a kernel can bind the slots with their keys.
    parts: Vec<Part>,
    direct: bool,
    seed: usize,
    /// Nonzero if a key repeats within a part.
    repeats: Deferred,
}

struct Part {
    rows: Range<usize>,
    slots: Column,
}

impl Table {
    /// Enters the `keys` that are not null. All are below `limit`. Waits for the device if it hashes.
    pub fn new(keys: Column, limit: u128) -> Result<Self> {
        let (rows, segment) = (keys.len(), segment_rows(32)?);
        let direct = limit <= small_slots()?.max(DIRECT_SLOTS * rows).min(segment) as u128;
        let cuts: Vec<_> = match direct || rows == 0 {
            true => std::iter::once(0..rows).collect(),
            false => spans(0..rows, segment / 2).collect(),
        };
        for seed in 0..SEEDS {
            let flags = Buffer::zeroed(8)?;
            let insert = |rows: &Range<usize>| {
                let hashed = (HASHED_SLOTS * rows.len()).clamp(1, segment);
                let slots =
                    Column::zeros(Physical::INDEX, if direct { limit as usize } else { hashed })?;
                let pass = insert_kernel(direct, keys.nullable())
                    .with(|kernel| bind(kernel, &slots, seed).bind("flags", &flags));
                pass.input("keys", &keys).visit(rows.clone())?;
                Ok(Part { rows: rows.clone(), slots })
            };
            let parts = cuts.iter().map(insert).collect::<Result<Vec<_>>>()?;
            let repeats = Deferred::new(flags.clone());
            if direct || gpu::read::<u32>(&flags, 2)?[1] == 0 {
                return Ok(Self::Slots(Slots { keys, parts, direct, seed, repeats }));
            }
        }
        Err(Error::Unsupported("join keys that collide under every hash function".into()))
    }

    /// Whether some key may be in several rows. May wait for the device.
    pub fn repeats(&self) -> Result<bool> {
        let Self::Slots(Slots { parts, repeats, .. }) = self else { return Ok(false) };
        Ok(parts.len() > 1 || self.rows() > 1 && repeats.get()? != 0)
    }

    /// The first row that has each of `rows` keys, or null. A key is null or below the limit.
    pub fn find(&self, key: &Formula, rows: usize) -> Result<Formula> {
        match self {
            Self::Slots(slots) => slots.find(key, rows),
            Self::RowNumbers { kept, .. } => {
                let row = key.cast(Physical::INDEX);
                let Some(kept) = kept.clone() else { return Ok(row) };
                Ok(row.only_where(&Scope::new(rows).take(kept, &row)?))
            }
        }
    }

    /// [`find`](Self::find) for the keys of its rows.
    pub fn first_rows(&self) -> Result<Formula> {
        match self {
            Self::Slots(Slots { keys, .. }) => {
                self.find(&Formula::column(keys.clone()), keys.len())
            }
            Self::RowNumbers { rows, .. } => self.find(&Formula::row(), *rows),
        }
    }

    /// The limit of its keys, if they index its slots directly.
    pub fn direct_slots(&self) -> Option<usize> {
        let Self::Slots(Slots { parts, direct: true, .. }) = self else { return None };
        Some(parts[0].slots.len())
    }

    /// Whether [`find`](Self::find) launches a kernel.
    pub fn is_hashed(&self) -> bool {
        matches!(self, Self::Slots(Slots { direct: false, .. }))
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Slots(slots) => slots.keys.len(),
            Self::RowNumbers { rows, .. } => *rows,
        }
    }
}

impl Slots {
    fn find(&self, key: &Formula, rows: usize) -> Result<Formula> {
        let held = if self.direct {
            Scope::new(rows).take(self.parts[0].slots.clone(), key)?
        } else {
            let found = Column::new(Physical::INDEX, rows, false)?;
            let program = Program::new(std::slice::from_ref(key), rows)?;
            for Part { rows, slots } in &self.parts {
                let pass = probe_kernel()
                    .with(|kernel| bind(kernel, slots, self.seed).param("keys_first", rows.start));
                program.visit(pass.window("keys", &self.keys, rows.clone()), Some(&found))?;
            }
            Formula::column(found)
        };
        let is_used = held.compare(CompareOp::Ne, Formula::constant(Physical::INDEX, 0));
        Ok(held.apply(Function::Unary(UnaryOp::BitNot)).only_where(&is_used))
    }
}

/// The most slots of a table that costs little time or memory.
pub(super) fn small_slots() -> Result<usize> {
    Ok(gpu::affordable_bytes(small_rows()?, SMALL_SPARE)?.max(ALWAYS_SMALL))
}

fn bind(kernel: Dispatch, slots: &Column, seed: usize) -> Dispatch {
    let buffer = slots.values.window(&(0..slots.len())).buffer;
    kernel.bind("slots", &buffer).param("slot_count", slots.len()).param("seed", seed * 0x3c6e_f372)
}

fn insert_kernel(direct: bool, nullable: bool) -> Pass {
    Pass::new(Dispatch::new("ops/join/insert").define("direct", direct))
        .form("keys", Form::bits(64).nullable(nullable))
}

fn probe_kernel() -> Pass {
    Pass::new(Dispatch::new("ops/join/probe")).form("keys", Form::bits(64))
}

pub(in crate::ops) fn declare_kernels(set: &mut ClosedSet) {
    set.add(Frequency::Common, Program::declared(probe_kernel(), &[Physical::U64]));
    for (direct, nullable) in iproduct!([true, false], [false, true]) {
        set.add(Frequency::Always, insert_kernel(direct, nullable).declared());
    }
}
