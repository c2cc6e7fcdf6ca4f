//! Moments in big integers, quantiles and distinct values.

use std::collections::HashMap;

use arrowmetal::Agg;
use num_bigint::{BigInt, Sign};

use super::exact::{self, UNIT_BITS};
use super::value::{Cell, Value};

fn is_finite(value: Value) -> bool {
    value.as_float().is_none_or(f64::is_finite)
}

/// An integer or float as the nearest Float64.
pub fn number(value: Value) -> f64 {
    value.as_float().unwrap_or_else(|| value.as_int().unwrap() as f64)
}

/// The variance, standard deviation, skewness or kurtosis of `rows`.
pub fn moment(agg: Agg, rows: &[Cell]) -> Option<f64> {
    let values: Vec<_> = rows.iter().flatten().copied().collect();
    let n = values.len();
    let freedom = match agg {
        Agg::Variance { ddof } | Agg::Stddev { ddof } => n.saturating_sub(ddof as usize),
        _ => n,
    };
    if freedom == 0 {
        return None;
    }
    if !values.iter().copied().all(is_finite) {
        return Some(f64::NAN);
    }
    let units = |value: &Value| match value.as_int() {
        Some(integer) => BigInt::from(integer) << UNIT_BITS,
        None => exact::units(number(*value)),
    };
    // The sum of the powers of n times each deviation.
    let total: BigInt = values.iter().map(units).sum();
    let powers = |k| values.iter().map(|value| (units(value) * n - &total).pow(k)).sum::<BigInt>();
    let second = powers(2);
    let variance =
        || exact::ratio(&second, &((BigInt::from(n).pow(2) * freedom) << (2 * UNIT_BITS)));
    Some(match agg {
        Agg::Variance { .. } => variance(),
        Agg::Stddev { .. } => variance().sqrt(),
        _ if second.sign() == Sign::NoSign => f64::NAN,
        Agg::Skew => {
            let third = powers(3);
            let size = exact::ratio(&(third.pow(2) * n), &second.pow(3)).sqrt();
            if third.sign() == Sign::Minus { -size } else { size }
        }
        Agg::Kurtosis => exact::ratio(&(powers(4) * n), &second.pow(2)) - 3.0,
        _ => panic!("{agg:?} is no moment"),
    })
}

/// The quantile at `q`, and the size of the larger of the two values that it lies between.
pub fn quantile(rows: &[Cell], q: f64) -> Option<(f64, f64)> {
    let mut sorted: Vec<_> = rows.iter().flatten().copied().map(number).collect();
    sorted.retain(|value| !value.is_nan());
    sorted.sort_by(f64::total_cmp);
    let position = sorted.len().checked_sub(1)? as f64 * q.clamp(0.0, 1.0);
    let (below, above) = (sorted[position as usize], sorted[position.ceil() as usize]);
    let size = below.abs().max(above.abs());
    if !size.is_finite() {
        return Some((below + above, 0.0));
    }
    let step = (exact::units(above) - exact::units(below)) * exact::units(position.fract());
    Some((exact::round_units(&(exact::units(below) + (step >> UNIT_BITS))), size))
}

/// What equal values share: both zeros are one value, as are all NaNs.
pub fn identity(cell: Cell) -> Cell {
    match cell?.as_float() {
        Some(float) => Some(Value::float(if float.is_nan() { f64::NAN } else { float + 0.0 })),
        None => cell,
    }
}

/// The first appearance of each value, null included, and the number of rows that have it.
pub fn value_counts<'a>(rows: &[Cell<'a>]) -> Vec<(Cell<'a>, usize)> {
    let (mut counts, mut places) = (Vec::new(), HashMap::new());
    for &row in rows {
        let place = *places.entry(identity(row)).or_insert(counts.len());
        if place == counts.len() {
            counts.push((row, 0));
        }
        counts[place].1 += 1;
    }
    counts
}
