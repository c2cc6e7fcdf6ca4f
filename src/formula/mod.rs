//! Element-wise computation over fixed-width values, without their Arrow meaning. A formula runs in
//! one of two tiers, with the same bits: as bytecode for a fixed set of interpreter kernels, or as a
//! fused kernel that is compiled for it.

mod bounds;
mod code;
mod dynamic_type;
mod emit;
mod fit;
mod function;
mod fused;
mod interpret;
mod maximum;
mod needs;
mod operator;
mod program;
mod slots;
mod tier;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use operator::{ArithOp, CompareOp, UnaryOp};

pub(crate) use bounds::all_as_i64;
pub(crate) use dynamic_type::DynamicType;
pub(crate) use fit::evaluate_all;
pub(crate) use function::{Cost, Fault, Function, Logic, Routine};
pub(crate) use program::Program;
pub(crate) use slots::{Banks, ColumnSpan, Slots};

use crate::column::{Bounds, Column, Heap, Physical};
use crate::error::Result;
use crate::gpu::ClosedSet;

/// Literal memory up to this size is not worth separate bindings. A kernel can bind only two heaps
/// of many pages, so the tables that are read while a heap is written must stay below this size.
const SMALL_MEMORY: usize = 64 << 10;

pub(crate) fn declare_kernels(set: &mut ClosedSet) {
    interpret::declare_kernels(set);
    maximum::declare_kernels(set);
}

/// A well-typed expression over equally long columns. A clone is the same node, computed once.
#[derive(Clone)]
pub(crate) struct Formula(Arc<Node>);

struct Node {
    physical: Physical,
    nullable: bool,
    op: Op,
    operands: Vec<Formula>,
    bounds: Option<Bounds>,
}

#[derive(Clone)]
enum Op {
    Column(Column),
    /// A gather from a column of one segment. The operand is the 32-bit index.
    Take(Column),
    /// The value's bits, zero-extended, or null. It is a parameter of the kernel.
    Literal(Option<u128>),
    /// Bits that are part of the kernel's code.
    Constant(u128),
    /// The row's own number.
    Row,
    Memory(Memory),
    /// A zeroed heap for a routine to write to. A kernel has at most one.
    Target(Arc<Heap>),
    Call(Function),
}

/// Bytes that a routine reads at random, through wgsl/lib/program/memory.wgsl.
#[derive(Clone)]
pub(crate) struct Memory {
    pub heap: Arc<Heap>,
    /// Whether the bytes come from a query's text. All such bytes in a kernel share one binding.
    pub literal: bool,
}

impl Memory {
    pub fn literal(bytes: impl Into<arrow::buffer::Buffer>) -> Self {
        Self { heap: Arc::new(Heap::of_views(vec![bytes.into()])), literal: true }
    }
}

impl Formula {
    fn node(physical: Physical, nullable: bool, op: Op, operands: Vec<Formula>) -> Formula {
        Formula(Arc::new(Node { physical, nullable, op, operands, bounds: None }))
    }

    pub fn column(column: Column) -> Formula {
        Formula::node(column.physical(), column.nullable(), Op::Column(column), vec![])
    }

    /// `column` at `index`, which must be within it or null. The column must be one segment.
    pub fn take(column: Column, index: &Formula) -> Formula {
        let (physical, nullable) = (column.physical(), column.nullable() || index.nullable());
        Formula::node(physical, nullable, Op::Take(column), vec![index.cast(Physical::INDEX)])
    }

    pub fn literal(physical: Physical, bits: Option<u128>) -> Formula {
        Formula::node(physical, bits.is_none(), Op::Literal(bits), vec![])
    }

    /// An unsigned 64-bit [`literal`](Self::literal).
    pub fn word(value: u64) -> Formula {
        Formula::literal(Physical::U64, Some(value.into()))
    }

    /// A value that is compiled into a fused kernel, for one that depends only on types. The driver
    /// can then replace a division by a multiplication.
    pub fn constant(physical: Physical, bits: u128) -> Formula {
        Formula::node(physical, false, Op::Constant(bits), vec![])
    }

    pub fn row() -> Formula {
        Formula::node(Physical::INDEX, false, Op::Row, vec![])
    }

    pub fn memory(memory: &Memory) -> Formula {
        Formula::node(Physical::U64, false, Op::Memory(memory.clone()), vec![])
    }

    pub fn target(heap: &Arc<Heap>) -> Formula {
        Formula::node(Physical::INDEX, false, Op::Target(heap.clone()), vec![])
    }

    pub fn call(function: Function, operands: Vec<Formula>) -> Formula {
        if let Some(narrow) = bounds::in_64_bits(function, &operands) {
            return narrow;
        }
        let (physical, nullable) = (function.result(&operands), function.nullable(&operands));
        let bounds = bounds::of_call(function, &operands, physical);
        Formula(Arc::new(Node { physical, nullable, op: Op::Call(function), operands, bounds }))
    }

    /// Compares `column` with the bits of a value of its type.
    pub fn compare_literal(column: Column, op: CompareOp, bits: u128) -> Formula {
        let literal = Formula::literal(column.physical(), Some(bits));
        Formula::column(column).compare(op, literal)
    }

    pub fn compare_columns(left: Column, op: CompareOp, right: Column) -> Formula {
        Formula::column(left).compare(op, Formula::column(right))
    }

    pub fn compare(&self, op: CompareOp, other: Formula) -> Formula {
        Formula::call(Function::Compare(op), vec![self.clone(), other])
    }

    pub fn arith(&self, op: ArithOp, other: Formula) -> Formula {
        Formula::call(Function::Arith(op), vec![self.clone(), other])
    }

    pub fn logic(&self, op: Logic, other: Formula) -> Formula {
        Formula::call(Function::Logic(op), vec![self.clone(), other])
    }

    /// An unchecked cast.
    pub fn cast(&self, to: Physical) -> Formula {
        match self.before_widening() {
            _ if self.physical() == to => self.clone(),
            Some(source) => source.cast(to),
            None => self.apply(Function::Cast(to)),
        }
    }

    pub fn if_else(&self, yes: Formula, no: Formula) -> Formula {
        Formula::call(Function::IfElse, vec![self.clone(), yes, no])
    }

    /// This value, or `other` where it is null.
    pub fn or_else(&self, other: Formula) -> Formula {
        Formula::call(Function::Coalesce, vec![self.clone(), other])
    }

    /// This value, or zero or false where it is null.
    pub fn or_zero(&self) -> Formula {
        self.or_else(Formula::constant(self.physical(), 0))
    }

    /// This index, with null replaced by an index that no row or group has.
    pub fn or_nowhere(&self) -> Formula {
        self.or_else(Formula::constant(Physical::INDEX, u32::MAX.into()))
    }

    /// This value where `holds` is true, and null elsewhere.
    pub fn only_where(&self, holds: &Formula) -> Formula {
        holds.if_else(self.clone(), Formula::literal(self.physical(), None))
    }

    pub fn is_valid(column: &Column) -> Formula {
        Formula::column(column.opaque()).apply(Function::IsValid)
    }

    /// A function of this one operand.
    pub fn apply(&self, function: Function) -> Formula {
        Formula::call(function, vec![self.clone()])
    }

    pub fn physical(&self) -> Physical {
        self.0.physical
    }

    pub fn nullable(&self) -> bool {
        self.0.nullable
    }

    /// The column, if the formula only reads it.
    pub fn as_column(&self) -> Option<&Column> {
        match &self.0.op {
            Op::Column(column) => Some(column),
            _ => None,
        }
    }

    /// If the formula only reads an integer column and perhaps widens it: that column, and whether
    /// it is read through a gather.
    pub fn drawn_from(&self) -> Option<(&Column, bool)> {
        let source = match &self.0.op {
            Op::Call(Function::Cast(to)) if to.bits == 64 && to.is_integer() => &self.0.operands[0],
            _ => self,
        };
        match &source.0.op {
            _ if !source.physical().is_integer() => None,
            Op::Column(column) => Some((column, false)),
            Op::Take(column) => Some((column, true)),
            _ => None,
        }
    }

    /// If the value is the same for every row, a form of it to reuse in many launches. Large
    /// literal memory is then uploaded once rather than with each launch.
    pub fn for_any_rows(&self) -> Option<Formula> {
        match &self.0.op {
            Op::Memory(Memory { heap, .. }) if heap.bytes() > SMALL_MEMORY => {
                Some(Formula::memory(&Memory { heap: heap.clone(), literal: false }))
            }
            Op::Memory(_) | Op::Target(_) | Op::Literal(_) | Op::Constant(_) => Some(self.clone()),
            Op::Column(_) | Op::Take(_) | Op::Row | Op::Call(_) => None,
        }
    }

    /// Whether a row of it takes much longer to compute than to load.
    pub fn is_costly(&self) -> bool {
        post_order(std::slice::from_ref(self)).into_iter().any(|node| match node.0.op {
            Op::Call(Function::Routine(_)) => true,
            Op::Call(function) => function.cost(node.0.operands[0].physical()).steps > 0,
            _ => false,
        })
    }

    /// Whether it has a check that comes before the filter `kept`, so that rows which the filter
    /// drops can still fail it.
    pub fn checks_beyond(&self, kept: &Formula) -> bool {
        let mut later = FxHashSet::from_iter([kept.id()]);
        post_order_above(std::slice::from_ref(self), later.clone()).into_iter().any(|node| {
            let is_later = node.0.operands.iter().any(|operand| later.contains(&operand.id()));
            later.extend(is_later.then(|| node.id()));
            !is_later && matches!(node.0.op, Op::Call(Function::Check(_)))
        })
    }

    /// The value for every row of the columns that it reads.
    pub fn evaluate(&self) -> Result<Column> {
        let nodes = post_order(std::slice::from_ref(self));
        self.evaluate_over(nodes.into_iter().find_map(Formula::as_column).map_or(0, Column::len))
    }

    pub fn evaluate_over(&self, rows: usize) -> Result<Column> {
        Ok(evaluate_all(std::slice::from_ref(self), rows)?.remove(0))
    }

    fn id(&self) -> *const Node {
        Arc::as_ptr(&self.0)
    }
}

/// Formulas are equal if they are the same node, or read the same column.
impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id() || self.as_column().is_some_and(|c| Some(c) == other.as_column())
    }
}

/// A long chain of nodes would overflow the stack if each dropped the next.
impl Drop for Node {
    fn drop(&mut self) {
        while let Some(operand) = self.operands.pop() {
            if let Some(mut node) = Arc::into_inner(operand.0) {
                self.operands.append(&mut node.operands);
            }
        }
    }
}

impl std::ops::Not for Formula {
    type Output = Formula;

    fn not(self) -> Formula {
        self.apply(Function::Not)
    }
}

/// Rewrites `roots` to be evaluated only at `rows`, in all of which `holds` is true. `read` gives a
/// column's values at those rows.
pub(crate) fn at_rows(
    roots: &[Formula],
    rows: &Formula,
    holds: &Formula,
    read: impl Fn(&Column) -> Result<Formula>,
) -> Result<Vec<Formula>> {
    let mut moved = FxHashMap::from_iter([(holds.id(), Formula::constant(Physical::BOOL, 1))]);
    for formula in post_order_above(roots, FxHashSet::from_iter([holds.id()])) {
        let Node { physical, nullable, op, operands, .. } = &*formula.0;
        let copy = match op {
            Op::Column(column) => read(column)?,
            Op::Row => rows.clone(),
            _ => {
                let operands =
                    operands.iter().map(|operand| moved[&operand.id()].clone()).collect();
                Formula::node(*physical, *nullable, op.clone(), operands)
            }
        };
        moved.insert(formula.id(), copy);
    }
    Ok(roots.iter().map(|root| moved[&root.id()].clone()).collect())
}

/// Every node that `roots` reach, once, after its operands.
fn post_order(roots: &[Formula]) -> Vec<&Formula> {
    post_order_above(roots, FxHashSet::default())
}

/// As [`post_order`], without the nodes in `seen` and those that only they read.
fn post_order_above(roots: &[Formula], mut seen: FxHashSet<*const Node>) -> Vec<&Formula> {
    let mut order = Vec::new();
    let mut stack: Vec<_> = roots.iter().rev().map(|root| (root, false)).collect();
    while let Some((formula, expanded)) = stack.pop() {
        if expanded {
            order.push(formula);
        } else if seen.insert(formula.id()) {
            stack.push((formula, true));
            stack.extend(formula.0.operands.iter().rev().map(|operand| (operand, false)));
        }
    }
    order
}
