//! Aggregates, of whole columns and of groups alike.

mod plan;
mod table;

use std::str::FromStr;

use arrow::datatypes::DataType;

pub(super) use table::Groups;

use self::plan::{DECIMAL_DIGITS, Request};
use super::keys::in_sorted_order;
use super::take::gather;
use crate::column::{Array, Column, Kind, Physical, decimal_scale, same_length};
use crate::error::{Error, Result, choose, name_of};

/// An aggregate. All but `CountAll` skip nulls, and all but the counts are null without values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Agg {
    /// `Int64` or `UInt64`, wrapping; for floats the exact sum rounded once to `Float64`; for
    /// decimals `Decimal128(38, scale)`, with an error beyond that.
    Sum,
    /// The number of rows, as `Int64`. Takes no column.
    CountAll,
    /// The number of values, as `Int64`.
    Count,
    /// The exact sum, rounded to `Float64` and divided by the count.
    Mean,
    /// The least value, ignoring NaN. `-0.0` is less than `0.0`.
    Min,
    /// The greatest value, ignoring NaN.
    Max,
    /// The first value in row order.
    First,
    /// The last value in row order.
    Last,
}

const NAMES: [(&str, Agg); 8] = [
    ("sum", Agg::Sum),
    ("count_all", Agg::CountAll),
    ("count", Agg::Count),
    ("mean", Agg::Mean),
    ("min", Agg::Min),
    ("max", Agg::Max),
    ("first", Agg::First),
    ("last", Agg::Last),
];

impl FromStr for Agg {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("aggregate", name, &NAMES)
    }
}

impl Agg {
    fn name(self) -> &'static str {
        name_of(self, &NAMES)
    }

    fn result_type(self, input: &DataType) -> Result<DataType> {
        use DataType::*;
        let sum = match (input, decimal_scale(input)) {
            (_, Some(scale)) => Some(Decimal128(DECIMAL_DIGITS, scale)),
            (Duration(_), _) => Some(input.clone()),
            _ if input.is_floating() => Some(Float64),
            _ if input.is_signed_integer() || input.is_null() => Some(Int64),
            _ if input.is_unsigned_integer() || *input == Boolean => Some(UInt64),
            _ => None,
        };
        let not_numeric =
            || Error::InvalidInput(format!("{} needs numbers, not type {input}", self.name()));
        match self {
            Agg::Sum => sum.ok_or_else(not_numeric),
            Agg::Mean => sum.map(|_| Float64).ok_or_else(not_numeric),
            Agg::Count | Agg::CountAll => Ok(Int64),
            Agg::Min | Agg::Max | Agg::First | Agg::Last => Ok(input.clone()),
        }
    }
}

/// How a kernel's output becomes the result.
enum Output {
    Values(DataType),
    /// Row numbers in the array.
    Rows(Array),
    /// Ranks among the array's strings, with the first row that has each rank.
    Ranks(Array, Column),
}

/// One array for each aggregate, with a row for each group. Dictionaries count as their values.
pub(super) fn aggregate(
    groups: &Groups,
    aggregates: &[(Agg, Option<&Array>)],
) -> Result<Vec<Array>> {
    let prepared = aggregates.iter().map(|&(agg, values)| prepare(groups, agg, values));
    let (requests, outputs): (Vec<_>, Vec<_>) = prepared.collect::<Result<_>>()?;
    let results = plan::run(groups, &requests)?.into_iter().zip(outputs);
    let finish = |(column, output): (Column, Output)| match output {
        Output::Values(data_type) => Ok(Array::new(
            data_type.clone(),
            Column { kind: Physical::of(&data_type)?.kind, ..column },
        )),
        Output::Rows(values) => values.gathered(&column),
        Output::Ranks(values, first_rows) => values.gathered(&gather(&first_rows, &column)?),
    };
    results.map(finish).collect()
}

fn prepare(groups: &Groups, agg: Agg, values: Option<&Array>) -> Result<(Request, Output)> {
    values.map_or(Ok(()), |values| same_length("the column of values", values, groups.rows))?;
    if agg == Agg::CountAll {
        return Ok((Request { agg, column: None, scale: None }, Output::Values(DataType::Int64)));
    }
    let values = values
        .ok_or_else(|| Error::InvalidInput(format!("{} needs a column of values", agg.name())))?;
    let result_type = agg.result_type(values.value_type())?;
    let values = values.decode()?;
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
    Ok((Request { agg, column: Some(column), scale }, output))
}

/// For each of `count` codes, the first row that has it, or null.
pub(super) fn first_row_of_each(codes: &Column, count: usize) -> Result<Column> {
    of_codes(Agg::First, codes, count)
}

/// For each of `count` codes, the number of rows that have it, 64 bits wide.
pub(super) fn rows_in_each(codes: &Column, count: usize) -> Result<Column> {
    of_codes(Agg::CountAll, codes, count)
}

fn of_codes(agg: Agg, codes: &Column, count: usize) -> Result<Column> {
    let groups = Groups { ids: Some(codes), rows: codes.len(), count, sparse: true };
    Ok(plan::run(&groups, &[Request { agg, column: None, scale: None }])?.remove(0))
}
