//! Turns each step, which refers to columns by name, into an operator that refers to them by
//! position.

use std::cell::RefCell;

use super::assertions::Assertions;
use super::group::aggregate;
use super::key_ranges::KeyRanges;
use super::late::Offers;
use super::meter::Meter;
use super::rows::{Buffered, Rows};
use super::scan::Needed;
use super::sort::{Keys, first_of_sort};
use super::window::{Function, unique, windows};
use crate::column::{MAX_ROWS, position_or_push};
use crate::error::Result;
use crate::expr::{Agg, Expr, SortKey, WindowFrame, WindowFunction};
use crate::ops::{Measure, Over};
use crate::plan::bind::Bound;
use crate::plan::op::{Aggregation, Flow, Op, Outputs, Window, key_name};
use crate::plan::schema::Schema;
use crate::plan::step::Step;
use crate::source::budget::MemoryBudget;

pub(super) struct Executor<'a> {
    pub bound: &'a Bound,
    pub budget: MemoryBudget,
    pub key_ranges: KeyRanges,
    pub offers: Offers<'a>,
    assertions: Assertions,
    meter: Option<&'a Meter>,
    /// For each shared subplan, the readers still to come, and its rows once it has run.
    shared: RefCell<Vec<(usize, Option<Buffered>)>>,
}

/// Whether input `at` of `step` has its filters and expressions evaluated by an aggregation or a
/// probe, given whether the step itself is so `fused`.
pub(in crate::plan) fn fuses_input(step: &Step, at: usize, fused: bool) -> bool {
    match step.op.flow() {
        Flow::Reduces => true,
        Flow::Probes => at == usize::from(step.builds_left),
        Flow::Fused => fused,
        Flow::Source | Flow::Checks | Flow::Stops | Flow::Expands | Flow::Holds => false,
    }
}

impl<'a> Executor<'a> {
    pub fn new(bound: &'a Bound, budget: MemoryBudget, meter: Option<&'a Meter>) -> Self {
        let mut shared = vec![(0, None); bound.trees.len()];
        for step in bound.steps() {
            if let Op::Shared { id, .. } = step.op {
                shared[id].0 += 1;
            }
        }
        let (key_ranges, offers, assertions) = Default::default();
        Self { bound, budget, key_ranges, offers, assertions, meter, shared: RefCell::new(shared) }
    }

    /// Opens `step`: does the work that must precede its first rows, such as building a join's
    /// index.
    pub fn open(&'a self, step: &'a Step, fused: bool) -> Result<Rows<'a>> {
        self.open_for(step, fused, Needed::All)
    }

    fn open_for(&'a self, step: &'a Step, fused: bool, needed: Needed) -> Result<Rows<'a>> {
        let offer = self.offers.make(self.bound, step);
        let rows = Meter::charge(self.meter, step, || self.operator(step, fused, needed))?;
        let rows = offer.into_iter().fold(rows, |rows, offer| offer.complete(rows, self.budget));
        Ok(self.meter.into_iter().fold(rows, |rows, meter| meter.watch(step, rows, self.budget)))
    }

    pub fn input(&'a self, step: &'a Step, at: usize, fused: bool) -> Result<Rows<'a>> {
        let needed = if let Op::Filter(predicate) = &step.op {
            Needed::Where(predicate)
        } else {
            Needed::All
        };
        self.open_for(&step.inputs[at], fuses_input(step, at, fused), needed)
    }

    /// This is on the stack once for each level of the plan, so the work is in other functions.
    fn operator(&'a self, step: &'a Step, fused: bool, needed: Needed) -> Result<Rows<'a>> {
        match &step.op {
            Op::Scan { source, .. } => self.scan(step, source, needed),
            Op::Shared { id, .. } => self.shared(step, *id),
            Op::Limit { offset, count } => self.limit(&step.inputs[0], *offset, *count),
            Op::Join(join) => self.join(step, join),
            Op::JoinAsOf(join) => self.join_as_of(step, join),
            Op::Concat => Ok(Rows::chain(
                self.budget,
                step.inputs.iter().map(|input| self.open(input, false)),
            )),
            Op::Filter(_)
            | Op::Assert(_)
            | Op::Select(_)
            | Op::WithColumns(_)
            | Op::Aggregate(_)
            | Op::GroupBy(..)
            | Op::Sort(_)
            | Op::Unique { .. }
            | Op::Window(_)
            | Op::Explode(..)
            | Op::AnyOrder => self.of_one_input(step, self.input(step, 0, fused)?, fused),
        }
    }

    fn of_one_input(&'a self, step: &'a Step, rows: Rows<'a>, fused: bool) -> Result<Rows<'a>> {
        let (budget, input) = (self.budget, &*step.inputs[0].schema);
        let positions = |name: &str| input.position(name);
        match &step.op {
            Op::Filter(predicate) => {
                Ok(rows.map(budget, move |frame| frame.filter(predicate, &positions)))
            }
            Op::Assert(predicate) => Ok(self.assertions.check(step, predicate, rows, budget)),
            Op::Select(outputs) => {
                let added = input.width()..input.width() + outputs.len();
                self.project(rows, input, outputs, added.collect(), fused)
            }
            Op::WithColumns(outputs) => {
                let kept = input.replaced_by(outputs.iter().map(|(name, _)| name));
                self.project(rows, input, outputs, kept, fused)
            }
            Op::Aggregate(aggregations) => self.aggregate(step, rows, 0, aggregations),
            Op::GroupBy(keys, aggregations) => self.aggregate(step, rows, keys.len(), aggregations),
            Op::Sort(keys) => first_of_sort(rows, sort_keys(input, keys)?, MAX_ROWS, budget),
            Op::Unique { keep, .. } => {
                unique(rows, input.width(), input.key_positions(step.op.keys(0))?, *keep, budget)
            }
            Op::Window(all) => {
                let placed = all.iter().map(|window| placed(input, window));
                let rows =
                    windows(rows, input.width(), &placed.collect::<Result<Vec<_>>>()?, budget)?;
                Ok(rows.pick(input.replaced_by(all.iter().map(|window| &window.name))))
            }
            Op::Explode(name, options) => {
                let column = positions(name)?;
                Ok(rows.flat_map(budget, move |frame| {
                    frame.explode(column, *options, |bytes| budget.rows(bytes)).map(Rows::Device)
                }))
            }
            Op::AnyOrder => Ok(rows),
            Op::Scan { .. }
            | Op::Shared { .. }
            | Op::Limit { .. }
            | Op::Join(_)
            | Op::JoinAsOf(_)
            | Op::Concat => unreachable!("{} opens its inputs itself", step.op.name()),
        }
    }

    /// The columns at the positions `kept`, among those of the `input` and then the `outputs`.
    fn project(
        &self,
        rows: Rows<'a>,
        input: &'a Schema,
        outputs: &'a Outputs,
        kept: Vec<usize>,
        fused: bool,
    ) -> Result<Rows<'a>> {
        let exprs: Vec<_> = outputs.iter().map(|(_, expr)| expr).collect();
        let positions = |name: &str| input.position(name);
        if let Some(names) = exprs.iter().copied().map(Expr::as_column).collect::<Option<Vec<_>>>()
        {
            let source =
                |at: usize| at.checked_sub(input.width()).map_or(Ok(at), |at| positions(names[at]));
            return Ok(rows.pick(kept.into_iter().map(source).collect::<Result<_>>()?));
        }
        Ok(rows.map(self.budget, move |frame| {
            let frame = if fused { frame.compact_for(&exprs) } else { frame.compact() }?;
            let added = frame.project(exprs.iter().copied(), &positions)?;
            Ok(frame.append_columns(added).pick(kept.iter().copied()))
        }))
    }

    fn shared(&'a self, step: &Step, id: usize) -> Result<Rows<'a>> {
        let (tree, known) = (&self.bound.trees[id], self.shared.borrow_mut()[id].1.take());
        let buffered = known.map_or_else(|| self.buffer_shared(id), Ok)?;
        let slot = &mut self.shared.borrow_mut()[id];
        *slot = (slot.0 - 1, (slot.0 > 1).then(|| buffered.clone()));
        Ok(buffered.read(self.budget)?.pick(tree.schema.positions(step.schema.names())?))
    }

    fn limit(&'a self, input: &'a Step, offset: usize, count: usize) -> Result<Rows<'a>> {
        let end = offset.saturating_add(count);
        let rows = if let Op::Sort(keys) = &input.op {
            let rows = self.input(input, 0, false)?;
            first_of_sort(rows, sort_keys(&input.schema, keys)?, end, self.budget)?
        } else {
            self.open_for(input, false, Needed::First(end))?
        };
        Ok(rows.slice(self.budget, offset, count, self.assertions.are_pending(self.bound, input)))
    }

    fn aggregate(
        &self,
        step: &'a Step,
        rows: Rows<'a>,
        keys: usize,
        all: &'a [Aggregation],
    ) -> Result<Rows<'a>> {
        let (input, mut exprs) = (&step.inputs[0].schema, step.op.exprs());
        exprs.truncate(keys);
        // Aggregates of one operand share its column, and so their accumulators.
        let mut operands = Vec::new();
        let measure = |aggregation: &'a Aggregation| {
            let Some(operand) = &aggregation.operand else {
                return Measure { agg: Agg::CountAll, column: None };
            };
            let at = keys + position_or_push(&mut operands, operand);
            exprs.extend((at == exprs.len()).then_some(operand));
            Measure { agg: aggregation.function(), column: Some(at) }
        };
        let measures: Vec<_> = all.iter().map(measure).collect();
        let rows = rows.map(self.budget, move |frame| {
            frame.project(exprs.iter().copied(), &|name| input.position(name))
        });
        if let Some(count) = step.key_count {
            return rows.whole()?.aggregate_dense(count, &measures).map(Rows::one);
        }
        aggregate(rows, keys, measures, !step.unordered, self.budget)
    }
}

/// A window by the positions of its columns.
fn placed(input: &Schema, window: &Window) -> Result<(Over, Function)> {
    let over = Over {
        partition_by: input.key_positions(&window.partition_by)?,
        order_by: sort_keys(input, &window.order_by)?,
    };
    let function = match window.function {
        WindowFunction::Framed(agg, WindowFrame { start: None, end: None }) => {
            WindowFunction::Whole(agg)
        }
        function => function,
    };
    let operand = window.operand.iter().filter(|_| function.takes_column());
    Ok((over, (function, input.key_positions(operand)?.pop())))
}

fn sort_keys(schema: &Schema, keys: &[SortKey]) -> Result<Keys> {
    keys.iter().map(|key| Ok((schema.position(key_name(&key.column))?, key.options))).collect()
}
