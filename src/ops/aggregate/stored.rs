//! Describes an aggregation pass to the kernel of the closed set, which reads stored columns and takes
//! its accumulators as parameters.

use super::near::NearVariant;
use super::plan::PASS_AGGREGATES;
use super::table::{Accumulator, Placed};
use crate::column::Physical;
use crate::formula::{Banks, ColumnSpan, DynamicType, Slots};
use crate::gpu::{ClosedSet, Dispatch, Frequency, defines};

pub(super) const KERNEL: &str = "ops/aggregate/update_stored";

/// With the table's three bindings, these are all the buffers that Metal allows.
const BANKS: Banks = Banks([11, 8, 6]);
/// An aggregate has at most a sum, a count and a record of infinities.
const MAX_ACCUMULATORS: usize = 3 * PASS_AGGREGATES;

/// The kernel's code for each kind of accumulator and type of input.
const CASES: [(&str, DynamicType); 9] = {
    use DynamicType::*;
    [
        ("count", Integer),
        ("row", Integer),
        ("sum", Integer),
        ("sum", Float),
        ("sum", Wide),
        ("infinities", Float),
        ("extreme", Integer),
        ("extreme", Float),
        ("extreme", Wide),
    ]
};

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for variant in NearVariant::all(set.limits.wide_atomics) {
        set.add(Frequency::Always, with_cases(variant.define(Dispatch::new(KERNEL))));
    }
}

fn with_cases(kernel: Dispatch) -> Dispatch {
    let cases = CASES.map(|(op, family)| defines! { op: op, type: family as usize });
    let types = DynamicType::ALL.map(|family| family.define(family.name()));
    kernel
        .define("cases", Vec::from(cases))
        .define("types", Vec::from(types))
        .define("slots", BANKS.define(4))
        .define("max_accumulators", MAX_ACCUMULATORS)
        .with_spares()
}

fn reads_values(placed: &Placed) -> bool {
    !matches!(placed.accumulator.op, "count" | "row")
}

/// The launches that update `accumulators` from one span of rows. There are several only if one cannot
/// bind all the inputs.
pub(super) fn launches(
    kernel: Dispatch,
    accumulators: &[Placed],
    inputs: &[ColumnSpan],
    ids: Option<&ColumnSpan>,
) -> Vec<Dispatch> {
    let (kernel, mut slots) = (with_cases(kernel), Slots::inputs());
    let (kernel, description) = match ids {
        Some(ids) => slots.bind(kernel, ids),
        None => (kernel, Slots::ZEROS),
    };
    let empty =
        Launch { kernel: kernel.array("ids", vec![description]), slots, entries: Vec::new() };
    let mut sorted = accumulators.to_vec();
    sorted.sort_by_key(|placed| placed.accumulator.input);
    let (mut launches, mut open) = (Vec::new(), empty.clone());
    for readers in sorted.chunk_by(|a, b| a.accumulator.input == b.accumulator.input) {
        let input = readers[0].accumulator.input.map(|input| &inputs[input]);
        let mut needed = open.slots.used();
        input.iter().for_each(|span| needed.add(span.column.physical(), span.column.nullable()));
        if !BANKS.holds(needed) {
            launches.push(std::mem::replace(&mut open, empty.clone()).finish());
        }
        open = open.add(readers, input);
    }
    launches.push(open.finish());
    launches
}

#[derive(Clone)]
struct Launch {
    kernel: Dispatch,
    slots: Slots,
    entries: Vec<[u32; 4]>,
}

impl Launch {
    /// Adds all the accumulators of one input, or those that have none.
    fn add(mut self, readers: &[Placed], input: Option<&ColumnSpan>) -> Self {
        let description;
        (self.kernel, description) = match input {
            Some(span) if readers.iter().any(reads_values) => self.slots.bind(self.kernel, span),
            Some(span) => self.slots.bind_validity(self.kernel, span),
            None => (self.kernel, Slots::ZEROS),
        };
        for (position, placed) in readers.iter().enumerate() {
            let Accumulator { op, words, option, .. } = placed.accumulator;
            let read = input.filter(|_| reads_values(placed));
            let physical = read.map_or(Physical::INDEX, |span| span.column.physical());
            let case = CASES.iter().position(|&case| case == (op, DynamicType::of(physical)));
            let case =
                case.expect("each accumulator has a case for the types that it takes") as u32;
            let flags =
                case | u32::from(position == 0) << 8 | u32::from(DynamicType::code(physical)) << 16;
            self.entries.extend([[placed.at as u32, words as u32, option, flags], description]);
        }
        self
    }

    fn finish(self) -> Dispatch {
        let kernel = self.kernel.param("accumulator_count", self.entries.len() / 2);
        kernel.array("accumulators", self.entries)
    }
}
