//! Two-phase (partial and final) aggregation. Each batch is reduced to partial results, and those
//! combine to exactly the bits that one pass over all rows gives.
//!
//! A plain float sum would be rounded once for each batch. So each value is split into terms, each
//! a band of binary digits narrow enough to add up exactly, and a group gets a partial row for each
//! band.

use arrow::datatypes::DataType;

use super::statistics::{is_infinite, number};
use super::{Agg, Measure};
use crate::column::{Column, Physical, decimal_scale, power_of_ten};
use crate::error::Result;
use crate::expr::types::{MAX_DIGITS, value_type};
use crate::formula::{ArithOp, CompareOp, Cost, Formula, Function, Logic, Routine, UnaryOp};
use crate::function::Value;
use crate::ops::extent::{EXPONENT_BIAS, Probe, measure};
use crate::ops::frame::Frame;
use crate::ops::keys::bits_for;

/// A sum of 2^32 floats below `2^HUGE` cannot overflow. Larger values are passed on without being
/// summed.
pub(super) const HUGE: i32 = 990;

/// How a frame of keys and operands, as for [`Frame::aggregate`], is aggregated in batches.
/// A partial frame has the keys, then a column for each measure and a count for each mean.
pub(crate) struct Partials {
    keys: usize,
    measures: Vec<Measure>,
    /// The value types of the operands.
    types: Vec<DataType>,
}

impl Partials {
    /// `None` if some measure needs all of a group's rows at once.
    pub fn new(keys: usize, measures: &[Measure], types: Vec<DataType>) -> Option<Self> {
        use Agg::*;
        let combines = |measure: &Measure| {
            matches!(
                measure.agg,
                Sum | Mean | Count | CountAll | Min | Max | First | Last | One | Any | All
            )
        };
        measures.iter().all(combines).then(|| Self { keys, measures: measures.to_vec(), types })
    }

    /// The partial frames of a batch of the input.
    pub fn of_rows(&self, mut frame: Frame) -> Result<Vec<Frame>> {
        let mut measures = Vec::new();
        for &measure in &self.measures {
            let (Agg::Mean, Some(column)) = (measure.agg, measure.column) else {
                measures.push(measure);
                continue;
            };
            let mut summed = column;
            if !self.types[column].is_floating() {
                let value = frame.scope.decoded(frame.value(column)?)?;
                let exact = DataType::Decimal128(MAX_DIGITS, 0);
                summed = frame.width();
                frame = frame.with_value(Value::new(exact, value.formula.cast(Physical::I128)));
            }
            measures.push(Measure { agg: Agg::Sum, column: Some(summed) });
            measures.push(Measure { agg: Agg::Count, ..measure });
        }
        self.exactly(frame, &measures)
    }

    /// Merges partial rows into fewer partial rows that represent the same input.
    pub fn of_partials(&self, frame: Frame) -> Result<Vec<Frame>> {
        self.exactly(frame, &self.combining())
    }

    /// The result, from all the partial rows of its groups.
    pub fn finish(&self, mut frame: Frame) -> Result<Frame> {
        use ArithOp::*;
        // A float mean also sums its terms in a larger unit, for the groups whose sum overflows.
        // That drops digits below 2^-1010, which could at most decide a tie.
        let (mut measures, unit) = (self.combining(), number(2f64.powi(64)));
        let mut scaled_sums = self.keys + measures.len()..;
        for (at, _) in self.places().filter(|(_, measure)| self.is_float_mean(measure)) {
            let terms = frame.value(at)?.formula.arith(Div, unit.clone());
            measures.push(Measure { agg: Agg::Sum, column: Some(frame.width()) });
            frame = frame.with_value(Value::new(DataType::Float64, terms));
        }
        let totals = frame.aggregate(self.keys, &measures, false)?;
        let float = |at| -> Result<Formula> {
            Ok(totals.scope.widened(totals.value(at)?, &DataType::Float64)?.formula)
        };
        let mut result = totals.pick(0..self.keys);
        for (at, measure) in self.places() {
            let (Agg::Mean, Some(column)) = (measure.agg, measure.column) else {
                result = result.append_columns(totals.pick([at]));
                continue;
            };
            let (mut sum, mut count) = (float(at)?, float(at + 1)?);
            if let Some(scaled) = self.is_float_mean(measure).then(|| scaled_sums.next()).flatten()
            {
                let overflows = is_infinite(&sum);
                sum = overflows.if_else(float(scaled)?, sum);
                count = overflows.if_else(count.arith(Div, unit.clone()), count);
            }
            let scale = power_of_ten(decimal_scale(&self.types[column]).unwrap_or(0));
            let mean = sum.arith(Div, count).arith(Div, number(scale));
            result = result.with_value(Value::new(DataType::Float64, mean));
        }
        Ok(result)
    }

    /// Each measure, with its first column in a partial frame.
    fn places(&self) -> impl Iterator<Item = (usize, &Measure)> {
        self.measures.iter().scan(self.keys, |next, measure| {
            let at = *next;
            *next += if measure.agg == Agg::Mean { 2 } else { 1 };
            Some((at, measure))
        })
    }

    fn is_float_mean(&self, measure: &Measure) -> bool {
        measure.agg == Agg::Mean && measure.column.is_some_and(|at| self.types[at].is_floating())
    }

    fn combining(&self) -> Vec<Measure> {
        let aggs = self.measures.iter().flat_map(|measure| match measure.agg {
            Agg::Mean => vec![Agg::Sum; 2],
            Agg::Count | Agg::CountAll => vec![Agg::Sum],
            same => vec![same],
        });
        Measure::from_column(self.keys, aggs.map(|agg| (agg, true)))
    }

    /// [`Frame::aggregate`], but with float sums that are not rounded.
    fn exactly(&self, frame: Frame, measures: &[Measure]) -> Result<Vec<Frame>> {
        let keys = self.keys;
        let sums_floats = |measure: &Measure| {
            let is_float = |column| value_type(frame.data_type(column)).is_floating();
            measure.agg == Agg::Sum && measure.column.is_some_and(is_float)
        };
        let mut frame = if measures.iter().any(sums_floats) { frame.compact()? } else { frame };
        // For each measure, where its terms are in the result, and the values that pass through.
        let (mut all, mut places, mut huge) = (Vec::new(), Vec::new(), Vec::new());
        for &measure in measures {
            let first = keys + all.len();
            let value = measure.column.map(|column| frame.scope.decoded(frame.value(column)?));
            match value
                .transpose()?
                .filter(|v| measure.agg == Agg::Sum && v.data_type.is_floating())
            {
                Some(value) => {
                    let (terms, rest) =
                        terms(&value.formula.cast(Physical::F64).evaluate_over(frame.rows())?)?;
                    for term in terms {
                        all.push(Measure { column: Some(frame.width()), ..measure });
                        frame = frame.with_value(Value::new(DataType::Float64, term));
                    }
                    huge.push(rest);
                }
                None => {
                    all.push(measure);
                    huge.push(None);
                }
            }
            places.push(first..keys + all.len());
        }
        let unsummed = frame.pick(0..keys);
        let sums = frame.aggregate(keys, &all, false)?;
        let types: Vec<_> =
            places.iter().map(|place| sums.data_type(place.start).clone()).collect();
        let bands = places.iter().map(ExactSizeIterator::len).max().unwrap_or(1);
        let nothing = |like: &Frame, at: usize| Frame::nulls(like.rows(), &types[at..=at]);
        let mut partials = Vec::new();
        for band in 0..bands {
            let mut partial = sums.pick(0..keys);
            for (at, place) in places.iter().enumerate() {
                let term_column = place.clone().nth(band);
                partial = partial.append_columns(
                    term_column
                        .map_or_else(|| nothing(&sums, at), |column| Ok(sums.pick([column])))?,
                );
            }
            // Most groups have no digits in most bands.
            if band > 0 {
                let terms = places.iter().filter_map(|place| place.clone().nth(band));
                let counts =
                    terms.map(|at| Ok(sums.value(at)?.formula.compare(CompareOp::Ne, number(0.0))));
                let counts = counts.collect::<Result<Vec<_>>>()?.into_iter();
                let any = counts.reduce(|a, b| a.logic(Logic::OrKleene, b));
                partial = any.into_iter().fold(partial, Frame::keep);
            }
            partials.push(partial);
        }
        let valid = huge.iter().flatten().map(|values| values.apply(Function::IsValid));
        if let Some(any) = valid.reduce(|a, b| a.logic(Logic::Or, b)) {
            let mut partial = unsummed.keep(any);
            for (at, values) in huge.into_iter().enumerate() {
                partial = match values {
                    Some(values) => partial.with_value(Value::new(DataType::Float64, values)),
                    None => nothing(&partial, at).map(|nulls| partial.append_columns(nulls))?,
                };
            }
            partials.push(partial);
        }
        Ok(partials)
    }
}

/// Terms that add up to `values`, each with an exact sum over any of the rows. Huge values are left
/// out, and come second, among nulls. Waits for the device.
fn terms(values: &Column) -> Result<(Vec<Formula>, Option<Formula>)> {
    let extent = measure(&[(values, Probe::Exponents)])?[0];
    let [low, high] = [extent.low.min(extent.high), extent.high]
        .map(|biased| biased as i32 - EXPONENT_BIAS as i32);
    let digits = f64::MANTISSA_DIGITS as usize - bits_for(values.len() as u64);
    let (mut values, mut huge) = (Formula::column(values.clone()), None);
    if high > HUGE {
        let size = values.apply(Function::Unary(UnaryOp::Abs));
        let is_huge = size.compare(CompareOp::Ge, number(2f64.powi(HUGE)));
        huge = Some(values.only_where(&is_huge));
        values = is_huge.if_else(number(0.0), values);
    }
    let band = Routine {
        library: "bands",
        name: "float_band",
        result: Physical::F64,
        cost: Cost { weight: 8, steps: 0 },
    };
    let position =
        |exponent: i32| Formula::literal(Physical::INDEX, Some((exponent as u32).into()));
    let starts = (low..high.min(HUGE).max(low + 1)).step_by(digits);
    let term = |start| band.call([&values, &position(start), &position(start + digits as i32)]);
    Ok((starts.map(term).collect(), huge))
}
