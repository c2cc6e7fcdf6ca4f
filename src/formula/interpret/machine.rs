//! The closed set of interpreters. Each has the light operations, and beyond them one class of heavier
//! code: a level of the built-in functions, or the routines of one library.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::bytecode::{ENTRIES, FIRST_OPCODE};
use super::operation::{BUILTINS, Case, Level, Operation, define_types};
use super::routines::{LIBRARIES, Library, Passed, Signature};
use crate::column::{Heap, Physical};
use crate::formula::Banks;
use crate::formula::fit::MAX_BUFFERS;
use crate::gpu::{Define, DeviceInfo, Dispatch, Frequency, LongText, defines};

/// A variant of wgsl/formula/interpret.wgsl.
pub(super) struct Machine {
    pub frequency: Frequency,
    /// Whether a register holds 128 bits for a row, rather than 64.
    pub is_wide: bool,
    /// The rows that a thread takes at once. On an H100, TPC-H's formulas take about a sixth longer with
    /// half or twice as many, or with two more registers.
    pub rows: usize,
    pub registers: usize,
    pub buffers: Buffers,
    library: Option<&'static str>,
    opcodes: FxHashMap<Operation, u8>,
    cases: LongText,
}

/// What a machine can bind.
#[derive(Clone, Copy, Default)]
pub(super) struct Buffers {
    pub inputs: Banks,
    pub outputs: Banks,
    pub faults: usize,
    pub heaps: usize,
    pub has_target: bool,
    /// The most pages of each heap.
    pub pages: usize,
}

/// The libraries that most queries call: decimal arithmetic, and comparisons of strings.
const PRELOADED: [&str; 3] = ["decimal", "quotient", "order"];

/// The quicker ones come first.
pub(super) static MACHINES: LazyLock<Vec<Machine>> = LazyLock::new(|| {
    // The host pays for each buffer that a launch binds, spare ones too, and most formulas need few.
    let few = Buffers { inputs: Banks([6, 2, 0]), outputs: Banks([3, 1, 0]), ..Buffers::default() };
    let mut machines = vec![
        Machine { buffers: few, ..Machine::builtin(Frequency::Always, false, Level::Light) },
        Machine::builtin(Frequency::Always, false, Level::Light),
        Machine::builtin(Frequency::Always, true, Level::Light),
        Machine::builtin(Frequency::Always, false, Level::Medium),
        Machine::builtin(Frequency::Common, false, Level::Heavy),
    ];
    let all = |library: &'static Library| Vec::from_iter(&library.routines);
    machines.extend(LIBRARIES.iter().map(|library| Machine::of(library.name, &all(library), 1)));
    // Heaps of many pages leave only enough buffers for the operands of one routine.
    for library in LIBRARIES.iter() {
        let readers = library.routines.iter().filter(|routine| routine.count(Passed::Memory) > 0);
        machines.extend(
            readers.map(|routine| Machine::of(library.name, &[routine], Heap::DECLARED_PAGES[1])),
        );
    }
    machines
});

impl Machine {
    fn builtin(frequency: Frequency, is_wide: bool, level: Level) -> Self {
        let rows = if is_wide || level == Level::Heavy { 2 } else { 4 };
        let buffers = Buffers::default().filled(is_wide);
        Self { frequency, ..Self::new(is_wide, level, rows, buffers, &[]) }
    }

    fn of(library: &'static str, routines: &[&Signature], pages: usize) -> Self {
        let is_wide = routines.iter().any(|routine| routine.is_wide());
        let buffers = Buffers::needed_by(routines, pages).filled(is_wide);
        let level = if is_wide { Level::Light } else { Level::Medium };
        let rows = if buffers.heaps > 0 { 1 } else { 2 };
        let cases = Vec::from_iter(routines.iter().map(|routine| Case::routine(library, routine)));
        let often =
            if PRELOADED.contains(&library) { Frequency::Always } else { Frequency::Common };
        Self {
            frequency: often.only_if(pages == 1),
            library: Some(library),
            ..Self::new(is_wide, level, rows, buffers, &cases)
        }
    }

    fn new(is_wide: bool, level: Level, rows: usize, buffers: Buffers, routines: &[Case]) -> Self {
        let builtins =
            BUILTINS.iter().filter(|case| case.level <= level && (is_wide || !case.is_wide));
        let (mut opcodes, mut cases) = (FxHashMap::default(), String::new());
        for (case, opcode) in builtins.chain(routines).zip(FIRST_OPCODE..) {
            opcodes.insert(case.operation, opcode);
            case.write(&mut cases, opcode, rows);
        }
        let registers = if rows == 1 { 6 } else { 4 };
        let (frequency, library) = (Frequency::Rare, None);
        Self { frequency, is_wide, rows, registers, buffers, library, opcodes, cases: cases.into() }
    }

    pub fn opcode(&self, operation: Operation) -> Option<u8> {
        self.opcodes.get(&operation).copied()
    }

    pub fn kernel(&'static self, info: &DeviceInfo) -> Dispatch {
        let Buffers { inputs, outputs, faults, heaps, has_target, pages } = self.buffers;
        let formula = defines! {
            types: define_types(),
            arithmetic: true,
            libraries: Vec::from_iter(self.library.map(Define::from)),
            hardware_f64: info.native_f64,
            faults: faults,
            reads_memory: heaps > 0,
            heaps: vec![Define::from(pages); heaps],
            written_pages: if has_target { pages } else { 0 },
        };
        Dispatch::new("formula/interpret")
            .define("cases", self.cases.clone())
            .define("entries", ENTRIES)
            .define("formula", formula)
            .define("outputs", outputs)
            .define("registers", self.registers)
            .define("slots", inputs.define(self.rows))
            .with_spares()
    }
}

impl Buffers {
    /// Enough for a call of any of `routines` on stored operands, as far as a kernel's limit allows.
    fn needed_by(routines: &[&Signature], pages: usize) -> Self {
        let mut needed = Self { pages, ..Self::default() };
        let raise = |banks: &mut Banks, all: &[Passed]| {
            let mut used = Banks::default();
            for passed in all {
                if let &Passed::Bits(bits) = passed {
                    used.add(Physical { bits, ..Physical::INDEX }, true);
                }
            }
            *banks = Banks(std::array::from_fn(|bank| banks.0[bank].max(used.0[bank])));
        };
        for routine in routines {
            raise(&mut needed.inputs, &routine.parameters);
            raise(&mut needed.outputs, &[routine.result]);
            needed.heaps = needed.heaps.max(routine.count(Passed::Memory));
            needed.has_target |= routine.count(Passed::Target) > 0;
        }
        // Two heaps of many pages are the most that fit, and then not with every operand's validity.
        if pages > 1 {
            needed.heaps = needed.heaps.min(2 - usize::from(needed.has_target));
        }
        needed.inputs.0[0] -= needed.total().saturating_sub(MAX_BUFFERS);
        needed
    }

    /// Shares out the buffers that are left, one at a time.
    fn filled(mut self, is_wide: bool) -> Self {
        // The kernel keeps the bitmaps of its outputs in four words.
        let wanted = if is_wide { [8, 3, 5, 4, 2, 3, 2] } else { [10, 7, 0, 4, 4, 0, 2] };
        let mut left = MAX_BUFFERS - self.total();
        for round in 1..=MAX_BUFFERS {
            let counts =
                self.inputs.0.iter_mut().chain(&mut self.outputs.0).chain([&mut self.faults]);
            for (count, wanted) in counts.zip(wanted) {
                if left > 0 && *count < round.min(wanted) {
                    (*count, left) = (*count + 1, left - 1);
                }
            }
        }
        self
    }

    fn total(&self) -> usize {
        let literals = usize::from(self.heaps > 0);
        let memory =
            literals + self.heaps * (1 + self.pages) + usize::from(self.has_target) * self.pages;
        self.inputs.total() + self.outputs.total() + self.faults + memory
    }
}
