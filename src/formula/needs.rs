//! What formulas need of a kernel: bindings, code and time.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::{Cost, Fault, Formula, Function, Memory, Op};
use crate::column::{Column, Heap, position_or_push};
use crate::error::{Error, Result};
use crate::gpu::{self, Buffer, ErrorWord};

/// The worst-case instructions per launch, approximately. macOS kills a submission that runs too
/// long.
const LAUNCH_INSTRUCTIONS: usize = 1 << 36;
/// Fewer rows would leave a large GPU idle.
const FILLING_ROWS: usize = 1 << 23;

/// The bindings and the cost that a set of nodes needs in a kernel.
#[derive(Default)]
pub(super) struct Needs {
    /// Each column, with whether it is read at arbitrary rows rather than row by row.
    pub columns: Vec<(Column, bool)>,
    pub heaps: Vec<Arc<Heap>>,
    pub faults: Vec<Fault>,
    pub target: Option<Arc<Heap>>,
    pub reads_memory: bool,
    pub cost: Cost,
    /// A hash of the nodes' operations and types, which formulas with the same fused code share.
    pub shape: u64,
}

impl Needs {
    pub fn of(nodes: &[&Formula]) -> Self {
        let (mut needs, mut shape) = (Self::default(), FxHasher::default());
        for formula in nodes {
            let mut cost = Cost { weight: 1, steps: 0 };
            (formula.physical(), formula.nullable(), discriminant(&formula.0.op)).hash(&mut shape);
            match &formula.0.op {
                Op::Column(column) => {
                    _ = position_or_push(&mut needs.columns, (column.opaque(), false))
                }
                Op::Take(column) => {
                    _ = position_or_push(&mut needs.columns, (column.opaque(), true))
                }
                Op::Memory(Memory { heap, literal }) => {
                    needs.reads_memory = true;
                    if !literal {
                        position_or_push(&mut needs.heaps, heap.clone());
                    }
                }
                Op::Target(heap) => needs.target = Some(heap.clone()),
                Op::Call(function) => {
                    // A comparison's operator is a parameter.
                    (!matches!(function, Function::Compare(_))).then(|| function.hash(&mut shape));
                    cost = function.cost(formula.0.operands[0].physical());
                    if let Function::Check(fault) = function {
                        position_or_push(&mut needs.faults, *fault);
                    }
                }
                Op::Literal(_) | Op::Constant(_) | Op::Row => {}
            }
            needs.cost.weight += cost.weight;
            needs.cost.steps += cost.steps;
        }
        Self { shape: shape.finish(), ..needs }
    }

    /// The index under which `column` is bound.
    pub fn column(&self, column: &Column, whole: bool) -> usize {
        position(&self.columns, &(column.opaque(), whole))
    }

    pub fn heap(&self, heap: &Arc<Heap>) -> usize {
        position(&self.heaps, heap)
    }

    pub fn fault(&self, fault: Fault) -> usize {
        position(&self.faults, &fault)
    }

    pub fn buffers(&self) -> Result<usize> {
        let mut buffers = self.faults.len() + usize::from(self.reads_memory);
        buffers += self.columns.iter().map(|(c, _)| 1 + usize::from(c.nullable())).sum::<usize>();
        for heap in self.heaps.iter().chain(&self.target) {
            buffers += 1 + heap.page_count()?;
        }
        Ok(buffers)
    }

    /// A new error word for each of `faults`.
    pub fn error_words(&self) -> Result<Vec<ErrorWord>> {
        let word = |&fault: &Fault| ErrorWord::new(move |word| fault.in_row(!word));
        self.faults.iter().map(word).collect()
    }
}

fn position<T: PartialEq>(items: &[T], item: &T) -> usize {
    items.iter().position(|other| other == item).expect("every node's needs are listed")
}

impl Cost {
    /// The most rows for one launch of code that costs this much: a power of two.
    pub(super) fn launch_rows(self) -> usize {
        let instructions = 10 * self.weight + 20 * self.steps + 1;
        (LAUNCH_INSTRUCTIONS / instructions).max(FILLING_ROWS).next_power_of_two()
    }
}

/// The `literals` of wgsl/lib/program/memory.wgsl.
pub(super) fn upload_literals(bytes: &[u8]) -> Result<Buffer> {
    let (length, most) = (bytes.len(), gpu::limits()?.binding_bytes);
    if length > most {
        return Err(Error::Unsupported(format!(
            "{length} bytes of literals in one kernel; this adapter binds at most {most}"
        )));
    }
    Buffer::holding(&[bytes], 4)
}
