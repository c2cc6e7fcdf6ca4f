//! Aggregates, of whole columns and of groups alike.

mod collect;
mod dense;
mod fused;
mod near;
mod partial;
mod plan;
mod statistics;
mod stored;
mod strategy;
mod table;
#[cfg(test)]
mod tests;
mod trial;

use arrow::datatypes::DataType;

pub(crate) use fused::Measure;
pub(crate) use partial::Partials;
pub(super) use plan::within_digits;
pub(super) use table::Groups;
pub(crate) use trial::TRIAL;

use self::plan::Request;
use super::keys::{in_sorted_order, key_column};
use super::nested::struct_of;
use crate::column::{Array, Bounds, Column, Kind, Physical, decimal_scale, gather, same_length};
use crate::error::{Error, Result};
use crate::expr::Agg;
use crate::formula::{Formula, Function, UnaryOp};
use crate::gpu::ClosedSet;

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    plan::declare_kernels(set);
    stored::declare_kernels(set);
}

/// How to build an aggregate's result once the shared pass has run.
enum Output {
    /// The next request's column is the result.
    Values(DataType),
    /// The next request's column is the result, stored narrow.
    Narrow(DataType, Bounds),
    /// The next request's column holds row numbers, at which to gather this array.
    Rows(Array),
    /// The next request's column holds ranks among the array's strings. The `Column` maps each rank
    /// to the first row that has it.
    Ranks(Array, Column),
    /// The result was computed in separate passes, and made no request.
    Computed(Array),
}

/// One array for each aggregate, with a row for each group. Dictionaries count as their values.
pub(super) fn aggregate(
    groups: &Groups,
    aggregates: &[(Agg, Option<&Array>)],
) -> Result<Vec<Array>> {
    let mut requests = Vec::new();
    let outputs =
        aggregates.iter().map(|&(agg, values)| prepare(groups, agg, values, &mut requests));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    finish(outputs, plan::run(&groups.into(), &requests)?)
}

fn finish(outputs: Vec<Output>, requested: Vec<Column>) -> Result<Vec<Array>> {
    let mut columns = requested.into_iter();
    let mut next = || columns.next().expect("each request has a column");
    let finish = |output| match output {
        Output::Values(data_type) => {
            let kind = Physical::of(&data_type)?.kind;
            Ok(Array::new(data_type, Column { kind, ..next() }))
        }
        Output::Narrow(data_type, bounds) => {
            let column = next();
            let kind = if column.values.bits() == 64 { Kind::Signed } else { column.kind };
            Ok(Array::new(data_type, Column { kind, ..column }).with_bounds(Some(bounds)))
        }
        Output::Rows(values) => values.gathered(&next()),
        Output::Ranks(values, first_rows) => values.gathered(&gather(&first_rows, &next())?),
        Output::Computed(result) => Ok(result),
    };
    outputs.into_iter().map(finish).collect()
}

fn prepare(
    groups: &Groups,
    agg: Agg,
    values: Option<&Array>,
    requests: &mut Vec<Request>,
) -> Result<Output> {
    values.map_or(Ok(()), |values| same_length("the column of values", values, groups.rows))?;
    if agg == Agg::CountAll {
        requests.push(Request { agg, values: None, scale: None });
        return Ok(Output::Values(DataType::Int64));
    }
    let values = values
        .ok_or_else(|| Error::InvalidInput(format!("{} needs a column of values", agg.name())))?;
    let result_type = agg.result_type(values.value_type())?;
    let pair = |both: [Agg; 2]| {
        let fields = aggregate(groups, &both.map(|agg| (agg, Some(values))))?;
        struct_of(&both.map(Agg::name), fields).map(Output::Computed)
    };
    let decoded = || values.decode()?.column();
    let computed = match agg {
        Agg::CountDistinct => statistics::count_distinct(groups, &key_column(values)?)?,
        Agg::Variance { ddof } => statistics::variance(groups, &decoded()?, ddof)?.evaluate()?,
        Agg::Stddev { ddof } => statistics::variance(groups, &decoded()?, ddof)?
            .apply(Function::Unary(UnaryOp::Sqrt))
            .evaluate()?,
        Agg::Median => statistics::quantile(groups, &decoded()?, 0.5)?,
        Agg::Quantile(q) | Agg::TDigest(q) => statistics::quantile(groups, &decoded()?, q)?,
        Agg::Skew => statistics::skew(groups, &decoded()?)?,
        Agg::Kurtosis => statistics::kurtosis(groups, &decoded()?)?,
        Agg::Product => collect::product(groups, &decoded()?, Physical::of(&result_type)?)?,
        Agg::List => return collect::list(groups, values).map(Output::Computed),
        Agg::Distinct => return collect::distinct(groups, values).map(Output::Computed),
        Agg::MinMax => return pair([Agg::Min, Agg::Max]),
        Agg::FirstLast => return pair([Agg::First, Agg::Last]),
        Agg::One => return request(Agg::First, values.decode()?, result_type, requests),
        Agg::Any => return request(Agg::Max, values.decode()?, result_type, requests),
        Agg::All => return request(Agg::Min, values.decode()?, result_type, requests),
        Agg::Sum
        | Agg::Count
        | Agg::CountAll
        | Agg::Mean
        | Agg::Min
        | Agg::Max
        | Agg::First
        | Agg::Last => return request(agg, values.decode()?, result_type, requests),
    };
    Ok(Output::Computed(Array::new(result_type, computed)))
}

/// Adds an aggregate to those that share their passes over the rows.
fn request(
    agg: Agg,
    values: Array,
    result_type: DataType,
    requests: &mut Vec<Request>,
) -> Result<Output> {
    let (mut column, scale) = (values.column()?, decimal_scale(values.data_type()));
    let output = match agg {
        Agg::First | Agg::Last => Output::Rows(values),
        Agg::Min | Agg::Max if column.kind == Kind::String => {
            let classes = in_sorted_order(&column)?;
            column = Column { validity: column.validity, ..classes.ids()? };
            Output::Ranks(values, classes.first_rows)
        }
        _ => Output::Values(result_type),
    };
    requests.push(Request { agg, values: Some(Formula::column(column)), scale });
    Ok(output)
}

/// For each of `count` codes, the first row that has it, or null.
pub(super) fn first_row_of_each(codes: &Column, count: usize) -> Result<Column> {
    of_codes(Agg::First, codes, count)
}

/// For each of `count` codes, the last row that has it, or null.
pub(super) fn last_row_of_each(codes: &Column, count: usize) -> Result<Column> {
    of_codes(Agg::Last, codes, count)
}

/// For each of `count` codes, the number of rows that have it, 64 bits wide.
pub(super) fn rows_in_each(codes: &Column, count: usize) -> Result<Column> {
    of_codes(Agg::CountAll, codes, count)
}

fn of_codes(agg: Agg, codes: &Column, count: usize) -> Result<Column> {
    let groups = Groups { ids: Some(codes), rows: codes.len(), count, sparse: true };
    Ok(plan::run(&(&groups).into(), &[Request { agg, values: None, scale: None }])?.remove(0))
}
