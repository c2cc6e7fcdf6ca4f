//! Assembles a run of steps into the bytecode of one machine, with linear-scan register allocation.

use std::ops::Range;

use super::machine::Machine;
use super::steps::{Action, Operand, Step, Steps};
use crate::column::position_or_push;
use crate::formula::Banks;

/// The size of `code` in wgsl/formula/interpret.wgsl, which instructions and data share.
pub(super) const ENTRIES: usize = 128;

const LOAD: u8 = 0;
const STORE: u8 = 1;
pub(super) const FIRST_OPCODE: u8 = 2;

// The operands that are no entry of the code, as in the kernel.
const REGISTERS: u8 = 0x80;
const ROW_NUMBER: u8 = 0xfc;
const NULL_VALUE: u8 = 0xfd;
const LAST_RESULT: u8 = 0xfe;
const NO_OPERAND: u8 = 0xff;
/// `LITERALS` of wgsl/lib/program/memory.wgsl.
const LITERAL_HEAP: u128 = 0xffff_ffff;

/// A column that a launch reads or writes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Stored {
    /// One of the steps' columns, at the launch's rows.
    Column(usize),
    /// All rows of one of the steps' columns.
    Whole(usize),
    /// The result of a step, which passes from one launch to a later one.
    Temporary(usize),
    Output(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Datum {
    Constant(u128),
    Input(Stored),
    Output(Stored),
}

/// What one launch runs.
pub(super) struct Bytecode {
    pub machine: &'static Machine,
    pub steps: Range<usize>,
    pub instructions: Vec<[u32; 4]>,
    /// The entries that follow the instructions.
    pub data: Vec<Datum>,
    /// For each of the machine's heaps and fault words, its place in the formulas' needs.
    pub heaps: Vec<usize>,
    pub faults: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Source {
    /// The result of an instruction.
    Result(usize),
    Datum(usize),
    /// An operand as it is encoded.
    Encoded(u8),
}

struct Instruction {
    opcode: u8,
    sources: Vec<Source>,
    /// A datum, or else a plain byte.
    argument: Source,
    types: [u16; 2],
    step: usize,
}

struct Assembler<'a> {
    steps: &'a Steps,
    code: Bytecode,
    instructions: Vec<Instruction>,
    /// For each step so far, its result.
    results: Vec<Source>,
    inputs: Banks,
    outputs: Banks,
}

impl Bytecode {
    /// `machine` must have the operations of `range`. If it lacks the room, the error is the step at
    /// which that showed.
    pub fn new(
        machine: &'static Machine,
        steps: &Steps,
        range: Range<usize>,
    ) -> Result<Self, usize> {
        let (instructions, data, heaps, faults) = Default::default();
        let code = Self { machine, steps: range.clone(), instructions, data, heaps, faults };
        let (instructions, results, inputs, outputs) = Default::default();
        let mut assembler = Assembler { steps, code, instructions, results, inputs, outputs };
        for at in range {
            assembler.step(at);
            if !assembler.fits() {
                return Err(at);
            }
        }
        assembler.encode()
    }
}

impl Assembler<'_> {
    fn step(&mut self, at: usize) {
        let step @ Step { action, operands, .. } = &self.steps.list[at];
        // The first two operands are loaded last, since only they can be the last result.
        let mut sources: Vec<Source> = Vec::new();
        for (index, operand) in operands.iter().enumerate().rev() {
            let again = operands[index + 1..].iter().rev().position(|later| later == operand);
            sources.push(again.map_or_else(|| self.source(*operand, at), |known| sources[known]));
        }
        sources.reverse();
        let result = match *action {
            Action::Gather(column) => self.load(Stored::Whole(column), sources, at),
            Action::Output(index) => self.store(Stored::Output(index), sources[0], at),
            Action::Call { operation, mut argument, types } => {
                if step.is_check() {
                    argument = position_or_push(&mut self.code.faults, argument.into()) as u8;
                }
                let opcode = self.code.machine.opcode(operation).expect("it has the operation");
                self.push(Instruction {
                    opcode,
                    sources,
                    argument: Source::Encoded(argument),
                    types,
                    step: at,
                })
            }
        };
        if self.steps.last_uses[at] >= self.code.steps.end {
            self.store(Stored::Temporary(at), result, at);
        }
        self.results.push(result);
    }

    fn source(&mut self, operand: Operand, at: usize) -> Source {
        let first = self.code.steps.start;
        let constant = match operand {
            Operand::Step(step) if step >= first => return self.results[step - first],
            Operand::Step(step) => return self.load(Stored::Temporary(step), Vec::new(), at),
            Operand::Column(column) => return self.load(Stored::Column(column), Vec::new(), at),
            Operand::Null => return Source::Encoded(NULL_VALUE),
            Operand::Row => return Source::Encoded(ROW_NUMBER),
            Operand::Constant(bits) => bits,
            Operand::Heap(heap) => position_or_push(&mut self.code.heaps, heap) as u128,
            Operand::Literals(word) => LITERAL_HEAP | u128::from(word) << 32,
            Operand::Target => 0,
        };
        Source::Datum(position_or_push(&mut self.code.data, Datum::Constant(constant)))
    }

    fn load(&mut self, stored: Stored, index: Vec<Source>, at: usize) -> Source {
        if !self.code.data.contains(&Datum::Input(stored)) {
            let (physical, nullable) = match stored {
                Stored::Column(column) | Stored::Whole(column) => {
                    (self.steps.columns[column].physical(), self.steps.columns[column].nullable())
                }
                Stored::Temporary(step) | Stored::Output(step) => {
                    (self.steps.list[step].physical, self.steps.list[step].nullable)
                }
            };
            self.inputs.add(physical, nullable);
        }
        let argument = Source::Datum(position_or_push(&mut self.code.data, Datum::Input(stored)));
        self.push(Instruction { opcode: LOAD, sources: index, argument, types: [0; 2], step: at })
    }

    fn store(&mut self, stored: Stored, value: Source, at: usize) -> Source {
        self.outputs.add(self.steps.list[at].physical, self.steps.list[at].nullable);
        let argument = Source::Datum(position_or_push(&mut self.code.data, Datum::Output(stored)));
        self.push(Instruction {
            opcode: STORE,
            sources: vec![value],
            argument,
            types: [0; 2],
            step: at,
        })
    }

    fn push(&mut self, instruction: Instruction) -> Source {
        self.instructions.push(instruction);
        Source::Result(self.instructions.len() - 1)
    }

    fn fits(&self) -> bool {
        let buffers = &self.code.machine.buffers;
        self.instructions.len() + self.code.data.len() <= ENTRIES
            && buffers.inputs.holds(self.inputs)
            && buffers.outputs.holds(self.outputs)
            && self.code.heaps.len() <= buffers.heaps
            && self.code.faults.len() <= buffers.faults
    }

    /// Marks the operands that the accumulator holds. Returns, for each instruction whose result
    /// needs a register, the last one that reads it there.
    fn use_accumulator(&mut self) -> Vec<Option<usize>> {
        let (mut last_reads, mut held) = (vec![None; self.instructions.len()], None);
        for (at, instruction) in self.instructions.iter_mut().enumerate() {
            // A store leaves its operand in the accumulator.
            let result = if instruction.opcode == STORE {
                instruction.sources[0]
            } else {
                Source::Result(at)
            };
            for (index, source) in instruction.sources.iter_mut().enumerate() {
                if index < 2 && Some(*source) == held {
                    *source = Source::Encoded(LAST_RESULT);
                } else if let Source::Result(read) = *source {
                    last_reads[read] = Some(at);
                }
            }
            held = Some(result);
        }
        last_reads
    }

    fn encode(mut self) -> Result<Bytecode, usize> {
        let (last_reads, count) = (self.use_accumulator(), self.instructions.len());
        let mut destinations = Vec::new();
        // For each register, the last instruction that reads what it holds.
        let mut busy_until = vec![0; self.code.machine.registers];
        for (at, instruction) in self.instructions.iter().enumerate() {
            let mut bytes = [NO_OPERAND; 16];
            if let Some(last_read) = last_reads[at] {
                let free =
                    busy_until.iter().position(|&until| until <= at).ok_or(instruction.step)?;
                (busy_until[free], bytes[1]) = (last_read, REGISTERS + free as u8);
            }
            destinations.push(bytes[1]);
            let encoded = |source: Source| match source {
                Source::Result(read) => destinations[read],
                Source::Datum(datum) => (count + datum) as u8,
                Source::Encoded(byte) => byte,
            };
            (bytes[0], bytes[10]) = (instruction.opcode, encoded(instruction.argument));
            for (byte, &source) in bytes[2..10].iter_mut().zip(&instruction.sources) {
                *byte = encoded(source);
            }
            bytes[12..].copy_from_slice(bytemuck::cast_slice(&instruction.types));
            self.code.instructions.push(bytemuck::cast(bytes));
        }
        Ok(self.code)
    }
}
