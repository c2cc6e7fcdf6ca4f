//! The table of accumulators: one record of 32-bit words for each group.

use std::ops::Range;

use super::near::{FAR_GROUPS, NearTable};
use super::stored;
use super::strategy::Strategy;
use crate::column::{Column, Pass, copy_bits, position_or_push};
use crate::error::Result;
use crate::formula::{Formula, Program};
use crate::gpu::{self, Buffer, Dispatch, defines};

/// Each workgroup merges its whole table at the end, so there are few. On an H100, 1,024 sum a
/// column 20% faster than 512, and more gain nothing.
const WORKGROUPS: usize = 1024;
/// Up to this many, a workgroup takes only one step of rows.
const FILLING_WORKGROUPS: usize = 128;
/// The loop steps that a thread may spend on rows, half of the software adapter's cap.
const THREAD_STEPS: usize = 32_768;

/// The rows to aggregate and the groups that they fall in.
pub(in crate::ops) struct Groups<'a> {
    /// `None` puts all rows in one group.
    pub ids: Option<&'a Column>,
    pub rows: usize,
    pub count: usize,
    /// Whether some group may have no rows.
    pub sparse: bool,
}

impl<'a> Groups<'a> {
    /// Groups that each have a first row.
    pub fn of(ids: &'a Column, first_rows: &Column) -> Self {
        Self { ids: Some(ids), rows: ids.len(), count: first_rows.len(), sparse: false }
    }
}

/// [`Groups`] whose ids may be computed. A row whose id is `count` or more is skipped.
pub(in crate::ops) struct Keyed {
    pub ids: Option<Formula>,
    pub rows: usize,
    pub count: usize,
    /// Whether a group without rows must give null.
    pub sparse: bool,
}

impl From<&Groups<'_>> for Keyed {
    fn from(&Groups { ids, rows, count, sparse }: &Groups) -> Self {
        Self { ids: ids.cloned().map(Formula::column), rows, count, sparse }
    }
}

/// Words of a record that wgsl/lib/accumulate_value.wgsl maintains.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Accumulator {
    /// `"count"`, `"sum"`, `"infinities"`, `"extreme"` or `"row"`.
    pub op: &'static str,
    /// The input whose valid rows it takes; `None` takes every row.
    pub input: Option<usize>,
    pub words: usize,
    /// For a float sum, the exponent of bit 0. Otherwise all ones to find the minimum, or zero for
    /// the maximum.
    pub option: u32,
}

/// An accumulator with its index in the record, and the offset of its first word.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub index: usize,
    pub accumulator: Accumulator,
    pub at: usize,
}

/// What one pass over the rows accumulates.
pub(super) struct Record {
    pub inputs: Vec<Formula>,
    pub accumulators: Vec<Accumulator>,
    /// Whether each sum takes whole, aligned pairs of words, which one atomic can add to.
    pub is_paired: bool,
}

impl Record {
    pub fn new(groups: &Keyed) -> Result<Self> {
        let is_paired = groups.count > FAR_GROUPS && gpu::limits()?.wide_atomics;
        Ok(Self { inputs: Vec::new(), accumulators: Vec::new(), is_paired })
    }

    pub fn input(&mut self, values: &Formula) -> usize {
        position_or_push(&mut self.inputs, values.clone())
    }

    /// The program that loads a row: the inputs, and then the group id if there is one.
    pub fn loader(&self, groups: &Keyed) -> Result<Program> {
        let formulas: Vec<_> = self.inputs.iter().chain(&groups.ids).cloned().collect();
        Program::new(&formulas, groups.rows)
    }

    /// Adds `accumulator`, unless the record has an equal one, and returns the offset of its first
    /// word.
    pub fn add(&mut self, accumulator: Accumulator) -> usize {
        let index = position_or_push(&mut self.accumulators, accumulator);
        self.layout().0[index]
    }

    /// The offset of each accumulator, and the record's length, in words. Adding an accumulator
    /// never moves an earlier one.
    fn layout(&self) -> (Vec<usize>, usize) {
        let (mut end, mut alignment, mut gap) = (0_usize, 1, None);
        let mut place = |accumulator: &Accumulator| {
            let mut words = accumulator.words;
            if self.is_paired && accumulator.op == "sum" {
                gap = (end % 2 == 1).then_some(end).or(gap);
                (end, words, alignment) = (end + end % 2, words + words % 2, 2);
            } else if let Some(gap) = gap.take_if(|_| words == 1) {
                return gap;
            }
            end += words;
            end - words
        };
        let firsts = self.accumulators.iter().map(&mut place).collect();
        (firsts, end.next_multiple_of(alignment))
    }

    /// The words in a record.
    pub fn stride(&self) -> usize {
        self.layout().1
    }

    /// The records of the groups in `window`.
    pub fn accumulate(
        &self,
        groups: &Keyed,
        loader: &Program,
        strategy: &Strategy,
        window: &Range<usize>,
    ) -> Result<Buffer> {
        let bytes = 4 * self.stride() * window.len();
        let (table, (firsts, stride)) = (Buffer::zeroed(bytes)?, self.layout());
        let near = NearTable::new(window.len(), stride, self.is_paired);
        // Without 64-bit atomics, a wide extreme takes one round for each of its words.
        for round in 0.. {
            let takes_part = |Placed { accumulator: a, .. }: &Placed| {
                round == 0 || a.op == "extreme" && round < a.words
            };
            let placed = self.accumulators.iter().zip(&firsts).enumerate();
            let placed =
                placed.map(|(index, (&accumulator, &at))| Placed { index, accumulator, at });
            let active: Vec<_> = placed.filter(takes_part).collect();
            if active.is_empty() {
                break;
            }
            let earlier_rounds = (round > 0).then(|| Buffer::new(bytes)).transpose()?;
            earlier_rounds.iter().try_for_each(|copy| copy_bits(&table, 0, copy, 0, 8 * bytes))?;
            let kernel = |name| {
                let kernel = near.variant.define(Dispatch::new(name));
                let kernel =
                    earlier_rounds.iter().fold(kernel, |k, copy| k.bind("earlier_rounds", copy));
                kernel
                    .param("first_group", window.start)
                    .param("groups", window.len())
                    .param("stride", stride)
                    .param("slots", near.slots)
                    .param("copies", near.copies)
                    .param("round", round)
                    .bind("far", &table)
                    .bind("far_pairs", &table)
            };
            let workgroups = |rows: usize| {
                // A carry may ripple through every word of a record.
                let thread_rows = (THREAD_STEPS / (stride + active.len() + loader.steps())).max(17);
                rows.div_ceil(8192)
                    .max(rows.div_ceil(1024).min(FILLING_WORKGROUPS))
                    .min(WORKGROUPS)
                    .max(rows.div_ceil(256 * thread_rows))
            };
            let fused = kernel("ops/aggregate/update").define("round", round);
            let fused =
                Pass::new(with_accumulators(fused, &active).define("keyed", groups.ids.is_some()));
            let fused = match strategy.is_override() {
                true => Some(loader.fused(fused)?),
                false => loader.fused_if_due(&fused)?,
            };
            if let Some(fused) = fused {
                for (launch, rows) in fused.launches(0..groups.rows)? {
                    strategy.run(launch, workgroups(rows.len()))?;
                }
                continue;
            }
            loader.each_stored_span(|columns, rows| {
                let (inputs, ids) = columns.split_at(self.inputs.len());
                let kernel =
                    kernel(stored::KERNEL).param("rows", rows.len()).param("first_row", rows.start);
                let mut launches =
                    stored::launches(kernel, &active, inputs, ids.first()).into_iter();
                launches.try_for_each(|launch| launch.run(workgroups(rows.len())))
            })?;
        }
        Ok(table)
    }
}

/// Compiles the accumulators into the fused kernel.
fn with_accumulators(mut kernel: Dispatch, accumulators: &[Placed]) -> Dispatch {
    let mut described = Vec::new();
    for &Placed { index, accumulator: Accumulator { op, input, words, option }, at } in accumulators
    {
        let name = format!("a{index}");
        kernel = kernel
            .param(format!("{name}_at"), at)
            .param(format!("{name}_words"), words)
            .bits(format!("{name}_option"), option.into());
        described.push(defines! { name: name, op: op, input: input });
    }
    kernel.define("accumulators", described)
}
