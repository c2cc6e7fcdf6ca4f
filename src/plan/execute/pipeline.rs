//! Runs a plan only as far as its result has been asked for.

use super::open::Executor;
use super::{Destination, attempt, budgets};
use crate::error::{Error, Result};
use crate::expr::{Agg, WindowFunction};
use crate::gpu;
use crate::plan::batches::Output;
use crate::plan::bind::Bound;
use crate::plan::op::{Op, Window, key_name};
use crate::plan::result::{Columns, PlanResult};
use crate::plan::step::Step;
use crate::source::budget::MemoryBudget;
use crate::source::host::Table;

/// The budget is at most the host's memory divided by this, since each batch is delivered there.
/// The software adapter has no other bound.
const HOST_MEMORY_PARTS: usize = 4;

/// Gives the result to `output` in parts.
pub(in crate::plan) async fn execute_in_batches(bound: &Bound, output: &Output) -> Result<()> {
    // A retry skips the rows that were already delivered, so it must produce the same rows in the
    // same order.
    let unrepeatable = bound.steps().find_map(varies_with_budget);
    let (mut given, mut outcome) = (0, Ok(()));
    let max_bytes = gpu::host_bytes() / HOST_MEMORY_PARTS;
    for budget in budgets(bound, max_bytes, true, unrepeatable.is_none())? {
        outcome = match budget? {
            budget if budget.is_unlimited() => attempt(bound, Destination::Host, None, budget)
                .and_then(|result| output.put(&result)),
            budget => stream_batches(bound, budget, &mut given, output).await,
        };
        if !matches!(outcome, Err(Error::OutOfMemory(_))) {
            break;
        }
        if let Some(step) = unrepeatable.filter(|_| given > 0) {
            let cause = format!("; a plan with {step} cannot be run again once it has given rows");
            return outcome.map_err(|error| error.followed_by(&cause));
        }
    }
    outcome
}

/// The step's name for an error message, if its rows or their order can depend on the size of the
/// batches.
fn varies_with_budget(step: &Step) -> Option<&'static str> {
    let float_sum = |window: &Window| {
        let operand = step.inputs[0].schema.value_type(key_name(window.operand.as_ref()?)).ok()?;
        use WindowFunction::*;
        let what = match window.function {
            CumSum => "a cum_sum of floats",
            Framed(Agg::Sum | Agg::Mean, _) => "a sum of floats over a frame",
            RowNumber | Rank | DenseRank | Lag(_) | Lead(_) | CumMin | CumMax | Rolling(..)
            | Whole(_) | Framed(..) => return None,
        };
        operand.is_floating().then_some(what)
    };
    match &step.op {
        Op::AnyOrder => Some("any_order"),
        Op::Window(windows) => windows.iter().find_map(float_sum),
        Op::Scan { .. }
        | Op::Shared { .. }
        | Op::Filter(_)
        | Op::Assert(_)
        | Op::Select(_)
        | Op::WithColumns(_)
        | Op::Aggregate(_)
        | Op::GroupBy(..)
        | Op::Sort(_)
        | Op::Limit { .. }
        | Op::Unique { .. }
        | Op::Join(_)
        | Op::JoinAsOf(_)
        | Op::Concat
        | Op::Explode(..) => None,
    }
}

/// Delivers the rows after the first `given`, and keeps `given` up to date. No GPU batch is open
/// while it is paused, so nothing is queued on the device and an exit has nothing to wait for.
async fn stream_batches(
    bound: &Bound,
    budget: MemoryBudget,
    given: &mut usize,
    output: &Output,
) -> Result<()> {
    let executor = Executor::new(bound, budget, None);
    let open = || Ok(executor.open(bound.root(), false)?.batches(budget));
    let (mut batches, mut made) = (gpu::batch(open)?, 0);
    loop {
        let next = || batches.next().map(|frame| Table::spill(frame?)).transpose();
        let Some(table) = gpu::batch(next)? else { return Ok(()) };
        made += table.rows();
        if made <= *given {
            continue;
        }
        let (schema, rows) = (bound.root().schema.clone(), made - *given);
        let columns = Columns::Host(table.slice(table.rows() - rows..table.rows()));
        output.put(&PlanResult { schema, rows, columns })?;
        *given = made;
        drop(table);
        output.pause().await;
    }
}
