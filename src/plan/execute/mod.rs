//! A pull-based (Volcano) executor over batches. Each step pulls frames from its inputs, and drops
//! each once it has made its output from it.
//!
//! A plan whose sources fit the device is first run without a memory budget, with one frame for
//! each scan. If they do not fit, or memory runs out, it runs in batches, and pipeline breakers
//! spill to the host what the device has no room for. A batch here is a frame of rows; [`gpu::batch`] is unrelated, and groups GPU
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
mod spool;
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

/// Row sizes are averages, so unusually large rows can exhaust memory. Each attempt divides the budget
/// by a factor, and says whether pipeline breakers may keep more than a batch on the device.
const ATTEMPTS: [(usize, bool); 4] = [(1, true), (1, false), (4, false), (16, false)];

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
    for budget in budgets(bound, usize::MAX, false, true)? {
        result = attempt(bound, destination, meter, budget?);
        let Err(Error::OutOfMemory(_)) = result else { break };
    }
    result
}

/// The memory budgets to try in turn, each after memory has run out under the one before. None
/// exceeds `max_bytes`. `may_stop_early` says whether the result's reader may leave rows unread.
/// `can_retry` says whether another attempt is sure to be possible; if not, none risks a full device.
fn budgets(
    bound: &Bound,
    max_bytes: usize,
    may_stop_early: bool,
    can_retry: bool,
) -> Result<impl Iterator<Item = Result<MemoryBudget>>> {
    let whole = scan::fits(bound, gpu::spare_bytes()?.min(max_bytes) / 2, may_stop_early)?
        .then_some(Ok(MemoryBudget::UNLIMITED));
    let attempts = ATTEMPTS.into_iter().filter(move |&(_, keeps_more)| can_retry || !keeps_more);
    Ok(whole.into_iter().chain(attempts.map(move |(factor, keeps_more)| {
        let pipeline_breakers =
            bound.trees.len() + bound.steps().filter(|step| step.op.keeps_a_table()).count();
        release_imports();
        let spare = gpu::spare_bytes()?;
        let bytes = spare.min(max_bytes) / factor;
        let budget = MemoryBudget::within(bytes, pipeline_breakers);
        Ok(if keeps_more { budget.shared_on_demand(spare - bytes) } else { budget })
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
