//! Chooses the kernel for an aggregation pass: msl-overrides/group_aggregate.metal if it supports
//! the pass, and otherwise the WGSL one.

use super::table::{Accumulator, Keyed, Record};
use crate::column::{Column, Kind, position_or_push};
use crate::error::Result;
use crate::formula::Formula;
use crate::gpu::Dispatch;
use crate::gpu::overrides::Route;

// The override's limits, and its codes for what the WGSL kernel receives as template values.
const COLUMNS: usize = 8;
const ACCUMULATORS: usize = 12;
const MAX_WORDS: usize = 4;
const OPS: [&str; 5] = ["count", "sum", "row", "extreme", "infinities"];
const SIGNED: usize = 0x100;
const FLOAT: usize = 0x200;
const NULLABLE: usize = 0x400;

/// The kernel that fills one kind of record, and the extra parameters that it needs.
pub(super) struct Strategy {
    route: Route,
    params: Vec<(String, usize)>,
}

impl Strategy {
    /// Asks for `route` only if the override takes this pass.
    pub fn new(
        record: &Record,
        groups: &Keyed,
        route: impl FnOnce() -> Result<Route>,
    ) -> Result<Self> {
        Ok(match describe(record, groups) {
            Some(params) => Self { route: route()?, params },
            None => Self { route: Route::WGSL, params: Vec::new() },
        })
    }

    /// Whether the override runs the pass. It takes the launch of the fused kernel, which the driver
    /// then never compiles.
    pub fn is_override(&self) -> bool {
        !self.route.is_wgsl()
    }

    pub fn run(&self, launch: Dispatch, workgroups: usize) -> Result<()> {
        let set =
            |launch: Dispatch, (name, value): &(String, _)| launch.param(name.clone(), *value);
        self.route.run(self.params.iter().fold(launch, set), workgroups)
    }
}

/// The parameters that only the override takes, or `None` if it cannot run this pass. It evaluates
/// no formula, so it cannot filter or compute as it loads.
fn describe(record: &Record, groups: &Keyed) -> Option<Vec<(String, usize)>> {
    let ids = groups.ids.as_ref()?.as_column().filter(|ids| ids.values.bits() == 32)?;
    let inputs: Vec<_> = record.inputs.iter().map(Formula::as_column).collect::<Option<_>>()?;
    // The loader binds each column once, whatever its kind, in this order.
    let mut bound = Vec::new();
    let mut bind = |column: &Column| position_or_push(&mut bound, column.opaque());
    let columns: Vec<_> = inputs.iter().map(|input| bind(input)).collect();
    let ids_column = bind(ids);
    if record.is_paired || bound.len() > COLUMNS || record.accumulators.len() > ACCUMULATORS {
        return None;
    }
    let mut params =
        vec![("ids_column".into(), ids_column), ("accumulators".into(), record.accumulators.len())];
    for (index, &Accumulator { op, input, words, .. }) in record.accumulators.iter().enumerate() {
        let op = OPS.iter().position(|known| *known == op).filter(|_| words <= MAX_WORDS)?;
        params.push((format!("a{index}_op"), op));
        if let Some(input) = input {
            params.push((format!("a{index}_column"), columns[input]));
            params.push((format!("a{index}_type"), type_of(inputs[input])?));
        }
    }
    Some(params)
}

fn type_of(column: &Column) -> Option<usize> {
    let kind = match column.kind {
        Kind::Bool | Kind::Unsigned => 0,
        Kind::Signed => SIGNED,
        Kind::Float => FLOAT,
        Kind::Decimal | Kind::String => return None,
    };
    let bits = Some(column.values.bits()).filter(|&bits| bits <= 64)?;
    Some(bits | kind | if column.nullable() { NULLABLE } else { 0 })
}
