//! Stream compaction: the rows that a mask selects, placed by a prefix sum.

use std::cell::OnceCell;
use std::ops::Range;

use super::{Column, Form, Pass, Physical, gather, prefix_sums, segment_rows, spans};
use crate::error::Result;
use crate::gpu::{ClosedSet, Dispatch, Frequency};

/// The rows of one workgroup in wgsl/ops/filter/compact.wgsl.
const COMPACT_TILE: usize = 4096;

/// A mask that has been counted, ready to be applied to any number of columns.
pub(crate) struct Selection {
    rows: usize,
    count: usize,
    /// The mask, as words of 32 rows each.
    words: Column,
    /// The inclusive prefix sum of the selected rows in each word.
    ends: Column,
    row_numbers: OnceCell<Column>,
}

impl Selection {
    /// Selects the rows where a Boolean `mask` is true. Waits for the count.
    pub fn new(mask: &Column) -> Result<Self> {
        let rows = mask.len();
        let words = Column::new(Physical::INDEX, rows.div_ceil(32), false)?;
        for (launch, span) in words_kernel(mask.nullable()).input("mask", mask).launches(0..rows)? {
            let out = words.values.window(&words_of(&span));
            launch
                .bind("out", &out.buffer)
                .param("out_offset", out.offset)
                .run(span.len().div_ceil(32 * 256))?;
        }
        let (ends, count) = prefix_sums(&words, 32)?;
        Ok(Self { rows, count: count as usize, words, ends, row_numbers: OnceCell::new() })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The selected rows of `column`.
    pub fn apply(&self, column: &Column) -> Result<Column> {
        if self.count == self.rows {
            return Ok(column.clone());
        }
        // Narrow values share words, so they are gathered by the thread that owns the word.
        if column.values.bits() < 32 {
            return gather(column, &self.row_numbers()?);
        }
        let validity = column.valid_rows().map(|valid| self.apply(&valid)).transpose()?;
        let values = self.compact(Some(column))?;
        Ok(Column { validity: validity.map(|valid| valid.values), ..values.typed_as(column) })
    }

    /// The numbers of the selected rows.
    pub fn row_numbers(&self) -> Result<Column> {
        if let Some(rows) = self.row_numbers.get() {
            return Ok(rows.clone());
        }
        self.compact(None).map(|rows| self.row_numbers.get_or_init(|| rows).clone())
    }

    /// For each row, the position among the selected rows of the last one at or before it.
    pub fn positions(&self) -> Result<Column> {
        let out = Column::new(Physical::INDEX, self.rows, false)?;
        for span in out.values.spans() {
            self.pass(positions_kernel(), &span).write(&out, span)?;
        }
        Ok(out)
    }

    fn compact(&self, source: Option<&Column>) -> Result<Column> {
        let physical = source.map_or(Physical::INDEX, Column::physical);
        let out = Column::new(physical, self.count, false)?;
        for span in spans(0..self.rows, segment_rows(physical.bits)?) {
            let pass = self.pass(compact_kernel(source.map(|source| source.values.bits())), &span);
            let pass = source.into_iter().fold(pass, |pass, source| pass.input("source", source));
            let launch = pass.launch(span.clone())?;
            // A row never moves to a later position.
            for target in out.values.spans().take_while(|target| target.start < span.end) {
                let launch = launch.clone().bind("out", &out.values.window(&target).buffer);
                let launch =
                    launch.param("out_first", target.start).param("out_rows", target.len());
                launch.run(span.len().div_ceil(COMPACT_TILE))?;
            }
        }
        Ok(out)
    }

    /// Gives a [`selection_kernel`] the selection over `span`.
    fn pass(&self, kernel: Pass, span: &Range<usize>) -> Pass {
        kernel.window("words", &self.words, words_of(span)).window(
            "ends",
            &self.ends,
            words_of(span),
        )
    }
}

fn words_of(rows: &Range<usize>) -> Range<usize> {
    rows.start / 32..rows.end.div_ceil(32)
}

fn words_kernel(nullable: bool) -> Pass {
    Pass::new(Dispatch::new("ops/filter/words")).form("mask", Form::bits(1).nullable(nullable))
}

/// A kernel built on wgsl/lib/selection.wgsl.
fn selection_kernel(name: &'static str) -> Pass {
    Pass::new(Dispatch::new(name)).forms(&["words", "ends"], Form::INDEX)
}

fn positions_kernel() -> Pass {
    selection_kernel("ops/filter/positions")
}

/// For a source of this width, or else for row numbers.
fn compact_kernel(bits: Option<usize>) -> Pass {
    let kernel = selection_kernel("ops/filter/compact");
    bits.into_iter().fold(kernel, |kernel, bits| kernel.form("source", Form::bits(bits)))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for kernel in [words_kernel(false), words_kernel(true), compact_kernel(None)] {
        set.add(Frequency::Always, kernel.declared());
    }
    for bits in [32, 64, 128] {
        set.add(Frequency::Common, compact_kernel(Some(bits)).declared());
    }
    set.add(Frequency::Always, positions_kernel().declared_writing(32, false));
}
