//! The functions of a row's place in its partition, and the types that they give.

use arrow::datatypes::DataType;

use super::types::Family;
use super::{Agg, WindowFrame};
use crate::error::{Error, Result, choose};

/// A window function. Distances and widths are in rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WindowFunction {
    /// The row's place in its partition, from 1, as `UInt32`.
    RowNumber,
    /// The row number of the first row that ties with it.
    Rank,
    /// One more than the distinct values of the order before it.
    DenseRank,
    /// The value this far before, or null.
    Lag(usize),
    /// The value this far after, or null.
    Lead(usize),
    /// The sum up to the row, of the type of [`Agg::Sum`]; null where the value is.
    CumSum,
    /// The least value up to the row, as [`Array::cumulative_min`](crate::Array::cumulative_min).
    CumMin,
    /// The greatest.
    CumMax,
    /// The sum, mean, minimum or maximum of this many rows up to the row; null unless all have values.
    Rolling(Agg, usize),
    /// An aggregate of the whole partition, whose rows it takes in the order of the input.
    Whole(Agg),
    /// The sum, mean, minimum, maximum or count of the values in a frame. As in SQL, nulls are
    /// skipped, and a frame without values has a count of 0 and no other aggregate.
    Framed(Agg, WindowFrame),
}

impl WindowFunction {
    /// The function of this name in an expression's text, with `n` if it takes a number of rows.
    ///
    /// ```
    /// use arrowmetal::WindowFunction;
    ///
    /// assert_eq!(WindowFunction::named("lag", 2), Ok(WindowFunction::Lag(2)));
    /// ```
    pub fn named(name: &str, n: usize) -> Result<Self> {
        choose("window function", name, &Self::names(n))
    }

    /// The functions by name, with `n` for those that take one.
    pub(crate) fn names(n: usize) -> Vec<(&'static str, Self)> {
        use {Agg::*, WindowFunction::*};
        let ordered = [
            ("row_number", RowNumber),
            ("rank", Rank),
            ("dense_rank", DenseRank),
            ("lag", Lag(n)),
            ("lead", Lead(n)),
            ("cum_sum", CumSum),
            ("cum_min", CumMin),
            ("cum_max", CumMax),
            ("rolling_sum", Rolling(Sum, n)),
            ("rolling_mean", Rolling(Mean, n)),
            ("rolling_min", Rolling(Min, n)),
            ("rolling_max", Rolling(Max, n)),
        ];
        ordered.into_iter().chain(Agg::names().map(|(name, agg)| (name, Whole(agg)))).collect()
    }

    pub(crate) fn n(self) -> Option<usize> {
        use WindowFunction::*;
        match self {
            Lag(n) | Lead(n) | Rolling(_, n) => Some(n),
            RowNumber | Rank | DenseRank | CumSum | CumMin | CumMax | Whole(_) | Framed(..) => None,
        }
    }

    pub(crate) fn frame(self) -> Option<WindowFrame> {
        if let Self::Framed(_, frame) = self { Some(frame) } else { None }
    }

    /// The same aggregate over `frame` instead of the whole partition.
    pub(crate) fn within(self, frame: WindowFrame) -> Result<Self> {
        match self {
            Self::Whole(agg) => Ok(Self::Framed(agg, frame)),
            _ => Err(Error::InvalidInput(format!("{} takes no frame", self.name()))),
        }
    }

    /// Empty for an aggregate that does not roll.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Whole(agg) | Self::Framed(agg, _) => agg.name(),
            _ => crate::error::name_of(self, &Self::names(self.n().unwrap_or(1))),
        }
    }

    pub(crate) fn takes_column(self) -> bool {
        use WindowFunction::*;
        !matches!(
            self,
            RowNumber | Rank | DenseRank | Whole(Agg::CountAll) | Framed(Agg::CountAll, _)
        )
    }

    /// Its type, for a column of type `operand` if it was given one.
    pub(crate) fn result_type(self, operand: Option<&DataType>) -> Result<DataType> {
        let name = self.name();
        let refuse = |cause: &str| Err(Error::InvalidInput(format!("{name} {cause}")));
        match (self, operand) {
            (Self::Rolling(agg, _), _) if name.is_empty() => {
                Err(Error::Unsupported(format!("{} over a rolling window", agg.name())))
            }
            (Self::Framed(agg @ (Agg::Sum | Agg::Mean | Agg::Count | Agg::CountAll), _), _) => {
                Self::Whole(agg).result_type(operand)
            }
            (Self::Framed(agg, _), _) if !matches!(agg, Agg::Min | Agg::Max) => {
                Err(Error::Unsupported(format!("{name} over a frame")))
            }
            (Self::Whole(Agg::Count), None) | (Self::Whole(Agg::CountAll), _) => {
                Ok(DataType::Int64)
            }
            _ if !self.takes_column() => Ok(DataType::UInt32),
            (_, None) => refuse("needs a column"),
            (Self::Rolling(_, 0), _) => refuse("needs a width n of at least 1"),
            (Self::Rolling(Agg::Min | Agg::Max, _), Some(operand))
                if Family::of(super::types::value_type(operand)).is_bytes() =>
            {
                Err(Error::Unsupported(format!("{name} of type {operand}")))
            }
            (Self::Rolling(agg, _) | Self::Whole(agg), Some(operand)) => agg.output_type(operand),
            (Self::CumMin | Self::CumMax | Self::Framed(..), Some(operand)) => {
                let family = Family::of(super::types::value_type(operand));
                match family.is_number() || family.is_temporal() {
                    true => Agg::Min.output_type(operand),
                    false => Err(Error::Unsupported(format!("{name} of type {operand}"))),
                }
            }
            (Self::CumSum, Some(operand)) => Agg::Sum.output_type(operand),
            (_, Some(operand)) => Ok(operand.clone()),
        }
    }
}
