//! The first tier: formulas become bytecode for wgsl/formula/interpret.wgsl, whose variants do not
//! depend on any query.

mod bytecode;
mod machine;
mod operation;
mod partition;
mod routines;
mod simplify;
mod steps;

use std::ops::Range;

use self::bytecode::{Bytecode, Datum, Stored};
use self::machine::MACHINES;
use self::steps::{Operand, Steps};
use super::needs::{Needs, upload_literals};
use super::tier::Overhead;
use super::{ColumnSpan, Cost, Formula, Slots};
use crate::column::{Column, segment_rows, spans};
use crate::error::Result;
use crate::gpu::{self, Buffer, ClosedSet, ErrorWord, Tiling};

/// The most rows of one thread.
const MAX_STEPS: usize = 8;
/// The most rows in a span whose workgroups fit one launch.
const MAX_SPAN_ROWS: usize = 1 << 25;
const MIN_SPAN_ROWS: usize = 1 << 12;
/// A span's temporary columns take at most one part in this many of the spare memory.
const SPARE_PARTS: usize = 8;
/// They also take at most this much, since fresh memory costs an H100 20 ms a gigabyte.
const MAX_TEMPORARY_BYTES: usize = 512 << 20;
/// The machine instructions that decode one instruction of bytecode and move its operands.
const DECODING: usize = 100;
/// The machine instructions that a GPU runs while it writes a byte and reads it back.
const INSTRUCTIONS_PER_BYTE: usize = 8;

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for machine in MACHINES.iter() {
        set.add(machine.frequency, machine.kernel(&set.info));
    }
}

/// Formulas as bytecode.
pub(super) struct Interpreted {
    formulas: Vec<Formula>,
    /// The steps of those formulas that are not plain columns.
    steps: Steps,
    launches: Vec<Bytecode>,
}

/// What all launches over the spans of one run share.
struct Run<'a> {
    needs: &'a Needs,
    error_words: Vec<ErrorWord>,
    literals: Option<Buffer>,
}

impl Interpreted {
    pub fn new(formulas: &[Formula], needs: &Needs) -> Result<Self> {
        let computed = formulas.iter().filter(|formula| formula.as_column().is_none());
        let steps = Steps::of(&Vec::from_iter(computed.cloned()), needs);
        let launches = partition::partition(&steps, needs)?;
        Ok(Self { formulas: formulas.to_vec(), steps, launches })
    }

    pub fn overhead(&self, rows: usize) -> Overhead {
        let decoding =
            |launch: &Bytecode| DECODING * launch.instructions.len() / launch.machine.rows;
        // A kernel that reads the results decodes their descriptions in the same way.
        let per_row = self.launches.iter().map(decoding).sum::<usize>()
            + DECODING * self.formulas.len() / 4
            + INSTRUCTIONS_PER_BYTE * (self.crossing_bits() + self.result_bits()) / 8;
        Overhead { launches: self.launches.len(), instructions: per_row as f64 * rows as f64 }
    }

    /// Writes the values of the formulas, none of which is a plain column, to `outs`.
    pub fn fill(&self, needs: &Needs, outs: &[Column]) -> Result<()> {
        let run = self.begin(needs)?;
        for rows in self.spans(needs, outs[0].len(), self.crossing_bits())? {
            let span = |out: &Column| ColumnSpan { column: out.clone(), rows: rows.clone() };
            self.run_span(&run, &rows, &Vec::from_iter(outs.iter().map(span)))?;
        }
        Ok(())
    }

    /// Gives `consume` the formulas' values for one span of rows after another.
    pub fn each_span(
        &self,
        needs: &Needs,
        rows: usize,
        mut consume: impl FnMut(&[ColumnSpan], Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let run = self.begin(needs)?;
        for rows in self.spans(needs, rows, self.crossing_bits() + self.result_bits())? {
            let (mut values, mut outs) = (Vec::new(), Vec::new());
            for formula in &self.formulas {
                values.push(match formula.as_column() {
                    Some(column) => ColumnSpan { column: column.clone(), rows: rows.clone() },
                    None => {
                        let out = Column::new(formula.physical(), rows.len(), formula.nullable())?;
                        outs.push(ColumnSpan::whole(out.clone()));
                        ColumnSpan::whole(out)
                    }
                });
            }
            self.run_span(&run, &rows, &outs)?;
            consume(&values, rows)?;
        }
        Ok(())
    }

    /// The bits that pass between launches for one row.
    fn crossing_bits(&self) -> usize {
        let bits = |datum: &Datum| match datum {
            Datum::Output(Stored::Temporary(step)) => self.steps.list[*step].physical.bits,
            _ => 0,
        };
        self.launches.iter().flat_map(|launch| &launch.data).map(bits).sum()
    }

    /// The bits of the results that are computed for one row.
    fn result_bits(&self) -> usize {
        let computed = self.formulas.iter().filter(|formula| formula.as_column().is_none());
        computed.map(|formula| formula.physical().bits).sum()
    }

    /// Cuts `rows` at the segments of the widest column, and further for a launch's time and for the
    /// memory of `temporary_bits` a row.
    fn spans(
        &self,
        needs: &Needs,
        rows: usize,
        temporary_bits: usize,
    ) -> Result<Vec<Range<usize>>> {
        let is_wide = self.steps.list.iter().any(|step| step.is_wide)
            || self.formulas.iter().any(|formula| formula.physical().bits == 128);
        let mut max_rows = self.launch_rows(needs);
        if !self.launches.is_empty() {
            let bytes = gpu::affordable_bytes(MAX_TEMPORARY_BYTES, SPARE_PARTS)?;
            let affordable = (8 * bytes).checked_div(temporary_bits).unwrap_or(MAX_SPAN_ROWS);
            max_rows = max_rows.min(1 << affordable.clamp(MIN_SPAN_ROWS, MAX_SPAN_ROWS).ilog2());
        }
        let segments = spans(0..rows, segment_rows(if is_wide { 128 } else { 64 })?);
        Ok(segments.flat_map(|segment| spans(segment, max_rows)).collect())
    }

    fn launch_rows(&self, needs: &Needs) -> usize {
        let instructions =
            self.launches.iter().map(|launch| launch.instructions.len()).sum::<usize>();
        Cost { weight: needs.cost.weight + instructions * DECODING / 10, ..needs.cost }
            .launch_rows()
    }

    fn begin<'a>(&self, needs: &'a Needs) -> Result<Run<'a>> {
        let bytes = &self.steps.literal_bytes;
        let literals = (!bytes.is_empty()).then(|| upload_literals(bytes)).transpose()?;
        Ok(Run { needs, error_words: needs.error_words()?, literals })
    }

    fn run_span(&self, run: &Run, rows: &Range<usize>, outs: &[ColumnSpan]) -> Result<()> {
        let mut temporaries = vec![None; self.steps.list.len()];
        for launch in &self.launches {
            self.launch(launch, run, rows, outs, &mut temporaries)?;
            let lives = temporaries.iter_mut().zip(&self.steps.last_uses);
            lives
                .filter(|&(_, &last_use)| last_use < launch.steps.end)
                .for_each(|(dead, _)| *dead = None);
        }
        Ok(())
    }

    fn launch(
        &self,
        bytecode: &Bytecode,
        run: &Run,
        rows: &Range<usize>,
        outs: &[ColumnSpan],
        temporaries: &mut [Option<Column>],
    ) -> Result<()> {
        let mut kernel = bytecode.machine.kernel(gpu::adapter_info()?);
        let mut span_of = |stored| -> Result<ColumnSpan> {
            Ok(match stored {
                Stored::Column(at) => {
                    ColumnSpan { column: self.steps.columns[at].clone(), rows: rows.clone() }
                }
                Stored::Whole(at) => ColumnSpan::whole(self.steps.columns[at].clone()),
                Stored::Output(at) => outs[at].clone(),
                Stored::Temporary(at) => ColumnSpan::whole(match &mut temporaries[at] {
                    Some(column) => column.clone(),
                    absent => {
                        let step = &self.steps.list[at];
                        absent
                            .insert(Column::new(step.physical, rows.len(), step.nullable)?)
                            .clone()
                    }
                }),
            })
        };
        let (mut inputs, mut outputs) = (Slots::inputs(), Slots::outputs());
        let (mut code, mut bitmaps) = (bytecode.instructions.clone(), [u32::MAX; 4]);
        for &datum in &bytecode.data {
            let entry;
            match datum {
                Datum::Constant(bits) => entry = bytemuck::cast(bits),
                Datum::Input(stored) => (kernel, entry) = inputs.bind(kernel, &span_of(stored)?),
                Datum::Output(stored) => {
                    (kernel, entry) = outputs.bind(kernel, &span_of(stored)?);
                    Slots::bitmaps(entry).for_each(|(slot, offset)| bitmaps[slot] = offset / 32);
                }
            }
            code.push(entry);
        }
        // Every launch raises every word, so that errors take precedence as in a fused kernel.
        for (fault, word) in run.error_words.iter().enumerate() {
            let slot = bytecode.faults.iter().position(|&used| used == fault);
            kernel = kernel
                .raises(slot.map_or(String::new(), |slot| format!("fault{slot}")), word.clone());
        }
        for (slot, &heap) in bytecode.heaps.iter().enumerate() {
            (kernel, _) = run.needs.heaps[heap].bind(kernel, &format!("h{slot}"))?;
        }
        let writes = self.steps.list[bytecode.steps.clone()]
            .iter()
            .any(|step| step.operands.contains(&Operand::Target));
        if let Some(heap) = run.needs.target.as_ref().filter(|_| writes) {
            (kernel, _) = heap.bind(kernel, "written")?;
        }
        if let Some(literals) = &run.literals {
            kernel = kernel.bind("literals", literals);
        }
        kernel
            .param("rows", rows.len())
            .param("first_row", rows.start)
            .param("instructions", bytecode.instructions.len())
            .array("bitmaps", vec![bitmaps])
            .array("code", code)
            .share(rows.len() as f64 / (self.launch_rows(run.needs) * self.launches.len()) as f64)
            .run_tiled(Tiling::of(rows.len(), bytecode.machine.rows..=MAX_STEPS))
    }
}
