//! The aggregates by name, and the types that they take and give.

use std::str::FromStr;

use arrow::datatypes::DataType;

use super::plan::DECIMAL_DIGITS;
use crate::column::decimal_scale;
use crate::error::{Error, Result, choose};
use crate::ops::arith::check_number;

/// An aggregate. All but `CountAll` skip nulls, and all but the counts are null without values.
#[derive(Debug, Clone, Copy, PartialEq)]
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
    /// Whether any Boolean is true.
    Any,
    /// Whether every Boolean is true.
    All,
    /// The number of distinct values, as `Int64`. Both zeros are one value, as are all NaNs.
    CountDistinct,
    /// The variance of integers or floats, as `Float64`; null with `ddof` values or fewer.
    Variance {
        /// What is taken from the count before dividing: 0 for a population, 1 for a sample.
        ddof: u32,
    },
    /// The square root of [`Variance`](Self::Variance).
    Stddev {
        /// As for the variance.
        ddof: u32,
    },
    /// `Quantile(0.5)`.
    Median,
    /// The exact quantile of integers or floats, as `Float64`: linearly interpolated, ignoring NaN,
    /// with the position clamped to `[0, 1]`.
    Quantile(f64),
}

/// By name alone, an aggregate has the parameter that stands here.
const NAMES: [(&str, Agg); 15] = [
    ("sum", Agg::Sum),
    ("count_all", Agg::CountAll),
    ("count", Agg::Count),
    ("mean", Agg::Mean),
    ("min", Agg::Min),
    ("max", Agg::Max),
    ("first", Agg::First),
    ("last", Agg::Last),
    ("any", Agg::Any),
    ("all", Agg::All),
    ("count_distinct", Agg::CountDistinct),
    ("variance", Agg::Variance { ddof: 0 }),
    ("stddev", Agg::Stddev { ddof: 0 }),
    ("median", Agg::Median),
    ("quantile", Agg::Quantile(0.5)),
];

impl FromStr for Agg {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("aggregate", name, &NAMES)
    }
}

impl Agg {
    pub(super) fn name(self) -> &'static str {
        let same =
            |(_, agg): &&(&str, Agg)| std::mem::discriminant(agg) == std::mem::discriminant(&self);
        NAMES.iter().find(same).map_or("", |&(name, _)| name)
    }

    pub(super) fn result_type(self, input: &DataType) -> Result<DataType> {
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
            Agg::Count | Agg::CountAll | Agg::CountDistinct => Ok(Int64),
            Agg::Any | Agg::All if matches!(input, Boolean | Null) => Ok(Boolean),
            Agg::Any | Agg::All => Err(Error::InvalidInput(format!(
                "{} needs Booleans, not type {input}",
                self.name()
            ))),
            Agg::Quantile(q) if q.is_nan() => {
                Err(Error::InvalidInput("the position of a quantile is NaN".into()))
            }
            Agg::Variance { .. } | Agg::Stddev { .. } | Agg::Median | Agg::Quantile(_) => {
                // A column of type Null has no values, whose statistics are null.
                check_number(self.name(), if input.is_null() { &Float64 } else { input }, false)
                    .map(|()| Float64)
            }
            Agg::Min | Agg::Max | Agg::First | Agg::Last => Ok(input.clone()),
        }
    }
}
