//! Turns formulas into a list of steps in the order in which to run them.
//!
//! Value numbering removes repeated work. Of a step's operands, the one that needs the most registers
//! is computed first, as Sethi and Ullman order them.

use rustc_hash::FxHashMap;

use super::operation::{Combination, Operation};
use super::simplify;
use crate::column::{Column, Physical, position_or_push};
use crate::formula::code::outcomes;
use crate::formula::needs::Needs;
use crate::formula::{DynamicType, Formula, Function, Memory, Node, Op, post_order};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operand {
    /// The result of an earlier step.
    Step(usize),
    /// One of [`Steps::columns`]. It is loaded again for each use, which needs no register.
    Column(usize),
    Constant(u128),
    Null,
    Row,
    /// One of the heaps of the formulas' [`Needs`].
    Heap(usize),
    /// The literal bytes, from this word on.
    Literals(u32),
    Target,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// `argument` is a comparison's outcomes, or a check's place among the faults of the [`Needs`].
    Call { operation: Operation, argument: u8, types: [u16; 2] },
    /// Reads one of [`Steps::columns`] at the rows that its operand gives.
    Gather(usize),
    /// Stores its operand as this result.
    Output(usize),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub action: Action,
    pub operands: Vec<Operand>,
    /// The types of its first operand, as the formula has it, and of its result.
    pub source: Physical,
    pub physical: Physical,
    pub nullable: bool,
    /// Whether it or an operand has 128 bits.
    pub is_wide: bool,
}

#[derive(Default)]
pub(super) struct Steps {
    pub list: Vec<Step>,
    /// For each step, the last that reads its result, or itself if none does.
    pub last_uses: Vec<usize>,
    pub columns: Vec<Column>,
    /// All literal memory, each part starting on a word.
    pub literal_bytes: Vec<u8>,
}

#[derive(Default)]
struct Builder {
    steps: Steps,
    numbers: FxHashMap<Step, usize>,
    literals: Vec<(Vec<u8>, u32)>,
    /// The registers that each step needs to be computed.
    registers: Vec<usize>,
}

impl Step {
    /// The built-in function that it computes, as [`Operation::of`] generalizes it.
    pub fn function(&self) -> Option<Function> {
        match self.action {
            Action::Call { operation: Operation::Builtin(function, _), .. } => Some(function),
            _ => None,
        }
    }

    pub fn combination(&self) -> Option<Combination> {
        match self.action {
            Action::Call { operation: Operation::Combined(combination, _), .. } => {
                Some(combination)
            }
            _ => None,
        }
    }

    pub fn is_check(&self) -> bool {
        matches!(self.function(), Some(Function::Check(_)))
    }

    /// The steps whose results it reads.
    fn inputs(&self) -> impl Iterator<Item = usize> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Step(step) => Some(*step),
            _ => None,
        })
    }
}

impl Steps {
    pub fn of(results: &[Formula], needs: &Needs) -> Self {
        let mut builder = Builder::default();
        let mut operands: FxHashMap<*const Node, Operand> = FxHashMap::default();
        for formula in post_order(results) {
            let read = formula.0.operands.iter().map(|operand| operands[&operand.id()]).collect();
            operands.insert(formula.id(), builder.node(formula, read, needs));
        }
        let first_output = builder.steps.list.len();
        for (index, result) in results.iter().enumerate() {
            builder.add(Action::Output(index), vec![operands[&result.id()]], result);
        }
        // A check or a write counts even if nothing reads its value.
        let list = &builder.steps.list;
        let has_effect =
            |&at: &usize| list[at].is_check() || list[at].operands.contains(&Operand::Target);
        let roots = (first_output..list.len()).chain((0..first_output).filter(has_effect));
        let (mut places, mut ordered) = (vec![None; list.len()], Vec::new());
        roots.for_each(|root| _ = builder.schedule(root, &mut places, &mut ordered));

        let mut last_uses = Vec::from_iter(0..ordered.len());
        for (at, step) in ordered.iter().enumerate() {
            step.inputs().for_each(|input| last_uses[input] = at);
        }
        Self { list: ordered, last_uses, ..builder.steps }
    }
}

impl Builder {
    fn node(&mut self, formula: &Formula, operands: Vec<Operand>, needs: &Needs) -> Operand {
        let unused_bits = 128 - formula.physical().bits.max(32);
        let action = match &formula.0.op {
            Op::Column(column) => return Operand::Column(self.column(column)),
            Op::Literal(Some(bits)) | Op::Constant(bits) => {
                return Operand::Constant(bits & (u128::MAX >> unused_bits));
            }
            Op::Literal(None) => return Operand::Null,
            Op::Row => return Operand::Row,
            Op::Memory(Memory { heap, literal: true }) => return self.literal(heap.host_bytes()),
            Op::Memory(Memory { heap, .. }) => return Operand::Heap(needs.heap(heap)),
            Op::Target(_) => return Operand::Target,
            Op::Take(column) => Action::Gather(self.column(column)),
            Op::Call(function) => {
                let source = &formula.0.operands[0];
                if let Some(known) =
                    simplify::without_instruction(*function, &formula.0.operands, &operands)
                {
                    return known;
                }
                // Only the bitmap of the column is loaded.
                if let (Function::IsValid, Operand::Column(column)) = (function, operands[0])
                    && let Some(valid) = self.steps.columns[column].valid_rows()
                {
                    return Operand::Column(self.column(&valid));
                }
                let argument = match function {
                    Function::Compare(op) => outcomes(*op),
                    Function::Check(fault) => needs.fault(*fault) as u8,
                    _ => 0,
                };
                let target = match function {
                    Function::Holds(to) => *to,
                    _ => formula.physical(),
                };
                let types = [source.physical(), target].map(DynamicType::code);
                Action::Call {
                    operation: Operation::of(*function, source.physical()),
                    argument,
                    types,
                }
            }
        };
        self.add(action, operands, formula)
    }

    fn add(&mut self, action: Action, operands: Vec<Operand>, formula: &Formula) -> Operand {
        let (physical, nullable) = (formula.physical(), formula.nullable());
        let reads_wide = || formula.0.operands.iter().any(|operand| operand.physical().bits == 128);
        let is_wide = physical.bits == 128 || !matches!(action, Action::Output(_)) && reads_wide();
        let source = formula.0.operands.first().map_or(physical, Formula::physical);
        let mut step = Step { action, operands, source, physical, nullable, is_wide };
        simplify::absorb(&mut step, &self.steps.list);
        Operand::Step(*self.numbers.entry(step).or_insert_with_key(|step| {
            let mut needed = Vec::from_iter(step.inputs().map(|input| self.registers[input]));
            needed.sort_unstable_by(|a, b| b.cmp(a));
            let most = needed.iter().enumerate().map(|(held, needed)| held + needed).max();
            self.registers.push(most.unwrap_or(1));
            self.steps.list.push(step.clone());
            self.steps.list.len() - 1
        }))
    }

    fn column(&mut self, column: &Column) -> usize {
        position_or_push(&mut self.steps.columns, column.opaque())
    }

    fn literal(&mut self, bytes: Vec<u8>) -> Operand {
        if let Some((_, word)) = self.literals.iter().find(|(known, _)| *known == bytes) {
            return Operand::Literals(*word);
        }
        let all = &mut self.steps.literal_bytes;
        let word = (all.len() / 4) as u32;
        all.extend(&bytes);
        all.resize(all.len().next_multiple_of(4), 0);
        self.literals.push((bytes, word));
        Operand::Literals(word)
    }

    /// Appends a step to `ordered`, after those that it reads, and returns its place there. The
    /// recursion is bounded, since the formulas fit one kernel.
    fn schedule(&self, at: usize, places: &mut [Option<usize>], ordered: &mut Vec<Step>) -> usize {
        if let Some(place) = places[at] {
            return place;
        }
        let mut step = self.steps.list[at].clone();
        let mut inputs = Vec::from_iter(step.inputs());
        inputs.sort_by_key(|&input| std::cmp::Reverse(self.registers[input]));
        inputs.into_iter().for_each(|input| _ = self.schedule(input, places, ordered));
        for operand in &mut step.operands {
            if let Operand::Step(input) = operand {
                *input = self.schedule(*input, places, ordered);
            }
        }
        ordered.push(step);
        *places[at].insert(ordered.len() - 1)
    }
}
