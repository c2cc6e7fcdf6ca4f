//! Aggregates whose operands and group ids are formulas, evaluated as the rows are loaded.

use arrow::datatypes::DataType;

use super::plan::{self, Request};
use super::table::Keyed;
use super::{Agg, Output, finish, request};
use crate::column::{Array, decimal_scale};
use crate::error::Result;
use crate::formula::Formula;

/// What an aggregate is of.
pub(in crate::ops) enum Source {
    Rows,
    Formula(DataType, Formula),
    /// For strings, which have to be ranked first.
    Array(Array),
}

/// Sums, means, extremes and counts, with a row for each group.
pub(in crate::ops) fn aggregate_computed(
    keyed: &Keyed,
    aggregates: Vec<(Agg, Source)>,
) -> Result<Vec<Array>> {
    let (mut requests, mut outputs) = (Vec::new(), Vec::new());
    for (agg, source) in aggregates {
        let (own, values) = match source {
            Source::Rows => (DataType::Null, None),
            Source::Formula(own, formula) => (own, Some(formula)),
            Source::Array(array) => {
                let result_type = agg.result_type(array.data_type())?;
                outputs.push(request(agg, array, result_type, &mut requests)?);
                continue;
            }
        };
        requests.push(Request { agg, values, scale: decimal_scale(&own) });
        outputs.push(Output::Values(agg.result_type(&own)?));
    }
    finish(outputs, plan::run(keyed, &requests)?)
}

/// The greatest of `rows` unsigned 32-bit values, or 0. Waits for the device.
pub(in crate::ops) fn largest(values: &Formula, rows: usize) -> Result<usize> {
    let whole = Keyed { ids: None, rows, count: 1, sparse: false };
    let request = Request { agg: Agg::Max, values: Some(values.or_zero()), scale: None };
    Ok(plan::run(&whole, &[request])?[0].values.read::<u32>()?[0] as usize)
}
