//! Aggregates that are built from the others, with sorts and expressions between them.

use super::partial::HUGE;
use super::plan::{self, Request};
use super::{Agg, Groups, first_row_of_each};
use crate::column::{Column, Kind, Physical, gather};
use crate::error::Result;
use crate::formula::{ArithOp, CompareOp, Formula, Function, UnaryOp};
use crate::ops::extent::{EXPONENT_BIAS, Probe, measure};
use crate::ops::group::Keys;
use crate::ops::sort::{SortOptions, sort_columns};

fn float(column: &Column) -> Formula {
    Formula::column(column.clone()).cast(Physical::F64)
}

pub(super) fn number(value: f64) -> Formula {
    Formula::literal(Physical::F64, Some(value.to_bits().into()))
}

pub(super) fn is_infinite(value: &Formula) -> Formula {
    value.apply(Function::Unary(UnaryOp::Abs)).compare(CompareOp::Eq, number(f64::INFINITY))
}

pub(super) fn aggregates<const N: usize>(
    groups: &Groups,
    wanted: [(Agg, &Column); N],
) -> Result<[Column; N]> {
    let requests = wanted.map(|(agg, column)| Request {
        agg,
        values: Some(Formula::column(column.clone())),
        scale: None,
    });
    let results = plan::run(&groups.into(), &requests)?;
    Ok(std::array::from_fn(|index| results[index].clone()))
}

pub(super) fn ids(groups: &Groups) -> Result<Column> {
    groups.ids.cloned().map_or_else(|| Column::zeros(Physical::INDEX, groups.rows), Ok)
}

/// The first row of each distinct value of a key column in each group; null is one. They are in any order.
pub(super) fn distinct_rows(groups: &Groups, values: &Column) -> Result<Column> {
    let keys = Vec::from_iter(groups.ids.into_iter().chain([values]).cloned());
    Ok(Keys::in_any_order(&keys)?.classes()?.first_rows)
}

/// The number of distinct values of a key column in each group.
pub(super) fn count_distinct(groups: &Groups, values: &Column) -> Result<Column> {
    let rows = distinct_rows(groups, values)?;
    let ids = groups.ids.map(|ids| gather(ids, &rows)).transpose()?;
    let distinct = Groups { ids: ids.as_ref(), rows: rows.len(), ..*groups };
    let [counts] = aggregates(&distinct, [(Agg::Count, &gather(values, &rows)?)])?;
    Ok(counts)
}

/// For each row, the `agg` of its group's `values`.
fn broadcast_aggregate(groups: &Groups, agg: Agg, values: &Column) -> Result<Formula> {
    let [by_group] = aggregates(groups, [(agg, values)])?;
    Ok(Formula::column(gather(&by_group, &ids(groups)?)?))
}

/// Each value minus the rounded mean of its group. The differences keep their precision however far
/// from zero the mean is.
fn deviations(groups: &Groups, values: &Column) -> Result<Column> {
    let minus_group = |agg, values: &Column| -> Result<Formula> {
        Ok(Formula::column(values.clone())
            .arith(ArithOp::Sub, broadcast_aggregate(groups, agg, values)?))
    };
    // Integers above 2^53 would be rounded as floats, so the group's minimum is first subtracted
    // exactly.
    let values = match values.physical() {
        Physical { kind: Kind::Signed | Kind::Unsigned, bits: 64 } => {
            minus_group(Agg::Min, values)?.cast(Physical::U64).cast(Physical::F64)
        }
        _ => float(values),
    };
    minus_group(Agg::Mean, &values.evaluate()?)?.evaluate()
}

/// The variance, by the corrected two-pass algorithm. It is infinite only if the true variance is
/// out of range.
pub(super) fn variance(groups: &Groups, values: &Column, ddof: u32) -> Result<Formula> {
    use ArithOp::*;
    let squared = |column: &Column| float(column).arith(Mul, float(column)).evaluate();
    let deviations = deviations(groups, values)?;
    let squares = squared(&deviations)?;
    // The sums below need both extents anyway, and will find them in the cache.
    let extent = measure(&[&squares, &deviations].map(|column| (column, Probe::Exponents)))?[0];
    let variance = mean_square(groups, &deviations, &squares, ddof)?;
    if !extent.has_wide() && extent.high as i32 - EXPONENT_BIAS as i32 <= HUGE {
        return Ok(variance);
    }
    // Scaled by this unit, no sum of squares overflows, and those that overflowed before lose no
    // significant digit.
    let unit = number(2f64.powi(544));
    let scaled = float(&deviations).arith(Div, unit.clone()).evaluate()?;
    let in_units = mean_square(groups, &scaled, &squared(&scaled)?, ddof)?;
    let rescaled = in_units.arith(Mul, unit.clone()).arith(Mul, unit);
    Ok(is_infinite(&variance).if_else(rescaled, variance))
}

/// The sum of the deviations corrects for the rounding of the mean.
fn mean_square(
    groups: &Groups,
    deviations: &Column,
    squares: &Column,
    ddof: u32,
) -> Result<Formula> {
    use ArithOp::*;
    let wanted = [(Agg::Sum, squares), (Agg::Sum, deviations), (Agg::Count, deviations)];
    let [squares, sum, count] = aggregates(groups, wanted)?.map(|column| float(&column));

    let spread = squares.arith(Sub, sum.clone().arith(Mul, sum.arith(Div, count.clone())));
    let spread = is_infinite(&squares).if_else(squares, spread);
    let spread = spread.clone().compare(CompareOp::Lt, number(0.0)).if_else(number(0.0), spread);
    let freedom = count.arith(Sub, number(ddof.into()));
    let defined = freedom.clone().compare(CompareOp::Gt, number(0.0));
    Ok(defined.if_else(spread.arith(Div, freedom), Formula::literal(Physical::F64, None)))
}

/// Each group's second central moment and that of a higher `order`, in units of its largest
/// deviation, so that no power overflows.
fn moments(groups: &Groups, values: &Column, order: usize) -> Result<[Formula; 2]> {
    use ArithOp::*;
    // The second round takes out what the rounding of the mean has left.
    let centred = deviations(groups, &deviations(groups, values)?)?;
    let sizes = float(&centred).apply(Function::Unary(UnaryOp::Abs)).evaluate()?;
    // A group of NaNs has no maximum.
    let unit = broadcast_aggregate(groups, Agg::Max, &sizes)?.or_else(number(f64::NAN));
    let scaled = float(&centred).arith(Div, unit).evaluate()?;
    let power =
        |order| (1..order).fold(float(&scaled), |power, _| power.arith(Mul, float(&scaled)));
    let (squares, higher) = (power(2).evaluate()?, power(order).evaluate()?);
    Ok(aggregates(groups, [(Agg::Mean, &squares), (Agg::Mean, &higher)])?.each_ref().map(float))
}

pub(super) fn skew(groups: &Groups, values: &Column) -> Result<Column> {
    let [second, third] = moments(groups, values, 3)?;
    let spread = second.clone().apply(Function::Unary(UnaryOp::Sqrt));
    third.arith(ArithOp::Div, second.arith(ArithOp::Mul, spread)).evaluate()
}

pub(super) fn kurtosis(groups: &Groups, values: &Column) -> Result<Column> {
    use ArithOp::*;
    let [second, fourth] = moments(groups, values, 4)?;
    fourth.arith(Div, second.clone().arith(Mul, second)).arith(Sub, number(3.0)).evaluate()
}

/// Interpolates between the two values around position `q` of each group's sorted values.
pub(super) fn quantile(groups: &Groups, values: &Column, q: f64) -> Result<Column> {
    use ArithOp::*;
    let mut values = values.clone();
    if values.kind == Kind::Float {
        let (null, floats) = (Formula::literal(values.physical(), None), Formula::column(values));
        values = floats
            .clone()
            .apply(Function::Unary(UnaryOp::IsNan))
            .if_else(null, floats)
            .evaluate()?;
    }
    let ids = ids(groups)?;
    let order =
        sort_columns(&[ids.clone(), values.clone()].map(|key| (key, SortOptions::default())))?;
    let starts = first_row_of_each(&gather(&ids, &order)?, groups.count)?;
    let [count] = aggregates(groups, [(Agg::Count, &values)])?;

    // Without values the position is negative, which casts to 0 and finds one of the group's nulls.
    let position =
        float(&count).arith(Sub, number(1.0)).arith(Mul, number(q.clamp(0.0, 1.0))).evaluate()?;
    let rounded = |op| float(&position).apply(Function::Unary(op));
    let value_at = |op| -> Result<Formula> {
        let sorted_row =
            Formula::column(starts.clone()).arith(Add, rounded(op).cast(Physical::INDEX));
        Ok(float(&gather(&values, &gather(&order, &sorted_row.evaluate()?)?)?))
    };
    let (below, above) = (value_at(UnaryOp::Floor)?, value_at(UnaryOp::Ceil)?);
    let fraction = float(&position).arith(Sub, rounded(UnaryOp::Floor));
    let rest = number(1.0).arith(Sub, fraction.clone());
    let between = rest.arith(Mul, below.clone()).arith(Add, fraction.arith(Mul, above.clone()));
    below.clone().compare(CompareOp::Eq, above).if_else(below, between).evaluate()
}
