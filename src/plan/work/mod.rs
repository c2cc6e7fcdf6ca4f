//! Counts the work of a plan, as the GPU would run it or as the engine that it was translated from would.

mod late;
mod operation;
mod step;

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

pub(crate) use self::operation::{Amounts, Operation};

use self::step::StepWork;
use super::bind::Bound;
use super::estimate::{Cardinality, Estimator, Guess};
use super::op::{Flow, Op};
use super::step::Step;
use super::{Plan, Source};
use crate::expr::Expr;
use crate::source::{ColumnRead, Filters, ScanEstimate};

/// About what a value of no fixed width takes.
const VARIABLE_BYTES: usize = 24;

/// One step of a host engine's plan, such as a node of Polars'.
#[derive(Debug, Clone)]
pub struct HostStep {
    /// Its translation, which must be a part of the whole plan and not an equal copy of one.
    pub plan: Plan,
    /// The number of its columns. The translation may carry more.
    pub width: usize,
    /// The operators that only its translation has, such as `"sort"` where that restores an order
    /// which the host never loses.
    pub emulated: Vec<String>,
}

pub(crate) struct Work {
    /// All but the reading of `reads`.
    pub amounts: Amounts,
    pub reads: Vec<Read>,
    pub result_bytes: f64,
    /// The rows that each host step gives.
    pub host_step_rows: Vec<f64>,
    pub has_guessed: bool,
}

/// A column that a scan reads.
pub(crate) struct Read {
    pub source: Source,
    pub position: usize,
    pub column: ColumnRead,
    /// The fraction of it that is read before a limit stops the scan.
    pub share: f64,
    /// What it would be if no step above the scan deferred it.
    whole: ColumnRead,
}

/// A plan's work on the host and on the GPU, which is counted when it is first asked for.
pub(crate) struct Workloads {
    /// It has the [`Step::host_step`] of each of `host_steps`.
    as_written: Bound,
    host_steps: Vec<HostStep>,
    optimized: Arc<Bound>,
    counted: OnceLock<Vec<[Work; 2]>>,
}

impl Workloads {
    pub(super) fn new(as_written: Bound, host_steps: Vec<HostStep>, optimized: Arc<Bound>) -> Self {
        Self { as_written, host_steps, optimized, counted: OnceLock::new() }
    }

    /// The likely work on the host and on the GPU, and a second such pair if a guess could matter.
    pub fn scenarios(&self) -> &[[Work; 2]] {
        self.counted.get_or_init(|| {
            let mut scans = ScanEstimates::default();
            let mut count = |guess| {
                [(&self.as_written, Some(&self.host_steps[..])), (&self.optimized, None)]
                    .map(|(bound, host)| Counter::count(bound, guess, host, &mut scans))
            };
            let likely = count(Guess::Likely);
            let selective = likely[0].has_guessed.then(|| count(Guess::Selective));
            [likely].into_iter().chain(selective).collect()
        })
    }
}

/// By source, projection and filter. Most scans are the same on both sides and under each guess.
type ScanEstimates<'a> = FxHashMap<(&'a str, Vec<usize>, Option<&'a Expr>), Option<ScanEstimate>>;

struct Counter<'a, 's> {
    bound: &'a Bound,
    estimator: Estimator,
    host: Option<&'a [HostStep]>,
    scans: &'s mut ScanEstimates<'a>,
    work: Work,
}

/// What the steps above tell a step.
#[derive(Clone, Copy)]
struct Context<'a> {
    host_step: Option<&'a HostStep>,
    filter: Option<&'a Expr>,
    limit: f64,
}

/// A step's rows, and the part of its work that a limit above could cut short.
struct Pipeline {
    rows: Cardinality,
    /// Fewer than it has, if it is a scan that skips some.
    delivered: f64,
    amounts: Amounts,
    reads: Vec<Read>,
}

impl<'a, 's> Counter<'a, 's> {
    fn count(
        bound: &'a Bound,
        guess: Guess,
        host: Option<&'a [HostStep]>,
        scans: &'s mut ScanEstimates<'a>,
    ) -> Work {
        let work = Work {
            amounts: Amounts::default(),
            reads: Vec::new(),
            result_bytes: 0.0,
            host_step_rows: vec![0.0; host.map_or(0, <[_]>::len)],
            has_guessed: false,
        };
        let mut counter =
            Self { bound, estimator: Estimator::new(bound, guess), host, scans, work };
        for tree in &bound.trees {
            let context = Context { host_step: None, filter: None, limit: f64::INFINITY };
            let mut pipeline = counter.visit(tree, context);
            counter.finish(&mut pipeline, 1.0);
            let widths = tree.schema.fields().iter().map(|(_, column)| column.primitive_width());
            let row_bytes: usize = widths.map(|width| width.unwrap_or(VARIABLE_BYTES)).sum();
            counter.work.result_bytes = pipeline.rows.kept() * row_bytes as f64;
            counter.estimator.shared.push(pipeline.rows);
        }
        counter.work.amounts[Operation::Query] = 1.0;
        let rows = &mut counter.work.host_step_rows;
        (0..rows.len()).for_each(|at| rows[at] = rows[bound.first_host_steps[at]]);
        Work { has_guessed: counter.estimator.has_guessed(), ..counter.work }
    }

    /// Adds `share` of a pipeline's work to the total.
    fn finish(&mut self, pipeline: &mut Pipeline, share: f64) {
        self.work.amounts.add(&std::mem::take(&mut pipeline.amounts), share);
        self.work.reads.extend(pipeline.reads.drain(..).map(|read| Read { share, ..read }));
    }

    fn visit(&mut self, step: &'a Step, above: Context<'a>) -> Pipeline {
        let host_step = self.host.zip(step.host_step).map(|(steps, at)| &steps[at]);
        let host_step = host_step.or(above.host_step);
        let (filter, limit) = match &step.op {
            Op::Filter(predicate) => (Some(predicate), f64::INFINITY),
            &Op::Limit { offset, count } => (None, offset as f64 + count as f64),
            op if op.flow() == Flow::Fused => (None, above.limit),
            _ => (None, f64::INFINITY),
        };
        let (mut inputs, earlier_reads) = (Vec::new(), self.work.reads.len());
        for input in &step.inputs {
            inputs.push(self.visit(input, Context { host_step, filter, limit }));
        }
        let mut pipeline = self.add(step, Context { host_step, ..above }, inputs, limit);
        self.defer(step, earlier_reads, &mut pipeline);
        pipeline
    }

    /// This is apart from `visit`, which is on the stack once for each level of the plan.
    fn add(
        &mut self,
        step: &'a Step,
        context: Context<'a>,
        mut inputs: Vec<Pipeline>,
        limit: f64,
    ) -> Pipeline {
        let sizes: Vec<_> = inputs.iter().map(|input| input.rows.clone()).collect();
        let rows = self.estimator.above(step, &sizes);
        let input_rows = inputs.first().map_or(0.0, |input| input.delivered);
        let keeps_rows = step.op.flow() == Flow::Fused && !matches!(step.op, Op::Filter(_));
        let delivered = if keeps_rows { input_rows } else { rows.kept() };
        let mut pipeline = Pipeline { rows, delivered, amounts: Amounts::default(), reads: vec![] };
        if let Op::Scan { source, .. } = &step.op {
            self.scan(source, step, context.filter, &mut pipeline);
        }
        let name = step.op.name();
        if !context.host_step.is_some_and(|host| host.emulated.iter().any(|op| op == name)) {
            let work = StepWork {
                estimator: &self.estimator,
                step,
                inputs: &sizes,
                input_rows,
                output_rows: pipeline.rows.kept(),
                width: context.host_step.map_or(step.schema.width(), |host| host.width) as f64,
                limit: context.limit,
                is_host: self.host.is_some(),
                amounts: Amounts::default(),
            };
            pipeline.amounts.add(&work.count(), 1.0);
        }
        // A host engine streams, and stops at a limit. The GPU takes all of a table at once.
        let share = if self.host.is_some() { (limit / input_rows.max(1.0)).min(1.0) } else { 1.0 };
        for (at, input) in inputs.iter_mut().enumerate() {
            match step.op.flow() {
                Flow::Stops => self.finish(input, share),
                Flow::Probes if at == 1 => self.finish(input, 1.0),
                _ => {
                    pipeline.amounts.add(&input.amounts, 1.0);
                    pipeline.reads.append(&mut input.reads);
                }
            }
        }
        if matches!(step.op.flow(), Flow::Reduces | Flow::Holds) {
            let share = self.host.map_or(1.0, |_| late::host_share(step, context.limit, &pipeline));
            self.finish(&mut pipeline, share);
        }
        if let Some(at) = step.host_step.filter(|_| self.host.is_some()) {
            self.work.host_step_rows[at] = pipeline.rows.kept();
        }
        pipeline
    }

    fn scan(
        &mut self,
        name: &'a str,
        step: &Step,
        predicate: Option<&'a Expr>,
        pipeline: &mut Pipeline,
    ) {
        let Ok(source) = self.bound.source(name) else { return };
        let position = &|name: &str| source.schema().find(name);
        let projection: Vec<_> = step.schema.names().filter_map(|name| position(name)).collect();
        let filters = Filters { predicate, key_ranges: &[], position };
        let known = self.scans.entry((name, projection.clone(), predicate));
        let estimate = || source.table().estimate_scan(&projection, &filters);
        let Some(scan) = known.or_insert_with(estimate) else { return };
        let read = |(position, &column)| Read {
            source: source.clone(),
            position,
            column,
            share: 1.0,
            whole: column,
        };
        pipeline.reads = projection.into_iter().zip(&scan.columns).map(read).collect();
        pipeline.delivered = scan.rows;
    }
}
