//! A pull-based (Volcano) executor over batches. Each step pulls frames from its inputs, and drops
//! each once it has made its output from it.
//!
//! A plan whose sources fit the device is first run without a memory budget, with one frame for
//! each scan. If they do not fit, or memory runs out, it runs in batches, and pipeline breakers
//! spill to the host. A batch here is a frame of rows; [`gpu::batch`] is unrelated, and groups GPU
//! commands for submission.

mod as_of;
mod assertions;
mod frames;
mod group;
mod join;
mod key_ranges;
mod late;
mod meter;
mod open;
mod open_join;
mod pipeline;
mod rows;
mod scan;
mod sort;
mod window;

pub(super) use meter::Meter;
pub(super) use open::fuses_input;
pub(super) use pipeline::execute_in_batches;

use self::open::Executor;
use super::bind::Bound;
use super::result::{Columns, PlanResult};
use crate::column::Vector;
use crate::error::{Error, Result};
use crate::gpu;
use crate::ops::release_imports;
use crate::source::budget::MemoryBudget;
use crate::source::host::Table;

/// Row sizes are averages, so unusually large rows can exhaust memory. Successive attempts divide
/// the budget by these factors.
const RETRIES: [usize; 3] = [1, 4, 16];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Destination {
    /// The result stays on the device if the plan runs as a single batch.
    Device,
    Host,
}

pub(super) fn execute(
    bound: &Bound,
    destination: Destination,
    meter: Option<&Meter>,
) -> Result<PlanResult> {
    let mut result = Err(Error::OutOfMemory(String::new()));
    for budget in budgets(bound, usize::MAX, false)? {
        result = attempt(bound, destination, meter, budget?);
        let Err(Error::OutOfMemory(_)) = result else { break };
    }
    result
}

/// The memory budgets to try in turn, each after memory has run out under the one before. None
/// exceeds `max_bytes`. `may_stop_early` says whether the result's reader may leave rows unread.
fn budgets(
    bound: &Bound,
    max_bytes: usize,
    may_stop_early: bool,
) -> Result<impl Iterator<Item = Result<MemoryBudget>>> {
    let spare_bytes = move || gpu::spare_bytes().map(|bytes| bytes.min(max_bytes));
    let whole = scan::fits(bound, spare_bytes()? / 2, may_stop_early)?
        .then_some(Ok(MemoryBudget::UNLIMITED));
    Ok(whole.into_iter().chain(RETRIES.into_iter().map(move |factor| {
        let pipeline_breakers =
            bound.trees.len() + bound.steps().filter(|step| step.op.keeps_a_table()).count();
        release_imports();
        Ok(MemoryBudget::within(spare_bytes()? / factor, pipeline_breakers))
    })))
}

fn attempt(
    bound: &Bound,
    destination: Destination,
    meter: Option<&Meter>,
    budget: MemoryBudget,
) -> Result<PlanResult> {
    meter.iter().for_each(|meter| meter.reset());
    gpu::batch(|| {
        let executor = Executor::new(bound, budget, meter);
        let rows = executor.open(bound.root(), false)?;
        let (rows, columns) = Meter::charge(meter, bound.root(), || {
            Ok(match (budget.is_unlimited(), destination) {
                (true, Destination::Device) => {
                    let (rows, arrays) = rows.whole()?.into_arrays()?;
                    let wide = arrays.into_iter().map(|array| array.widened(Vector::new));
                    (rows, Columns::Device(wide.collect::<Result<_>>()?))
                }
                (is_unlimited, _) => {
                    let export = if is_unlimited { Table::export } else { Table::spill };
                    let table = Table::concat(rows.batches(budget).map(|frame| export(frame?)))?;
                    (table.rows(), Columns::Host(table))
                }
            })
        })?;
        Ok(PlanResult { schema: bound.root().schema.clone(), rows, columns })
    })
}
