//! Estimates the distribution of a column in host memory from a stratified sample.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{cast, interleave};
use arrow::datatypes::{DataType, Float64Type};

use super::distribution::{Distribution, SAMPLE_ROWS, fraction, unit};
use crate::expr::types::Family;

/// `None` for a column without rows, or of a type that has no scale.
pub(super) fn sample(chunks: &[ArrayRef]) -> Option<Distribution> {
    let rows: usize = chunks.iter().map(|chunk| chunk.len()).sum();
    if rows <= 2 * SAMPLE_ROWS {
        let (sample, is_sorted) = points(&*take(chunks, 0..rows)?)?;
        let distinct = frequencies(&sample).len() as f64;
        return Some(Distribution { sample, is_drawn: !is_encoded(chunks), distinct, is_sorted });
    }
    // One row of each stratum, and the row after it.
    let stride = rows / SAMPLE_ROWS;
    let first = |at: usize| at * rows / SAMPLE_ROWS + (fraction(at) * (stride - 1) as f64) as usize;
    let pairs = (0..SAMPLE_ROWS).map(first).flat_map(|row| [row, row + 1]);
    let drawn = take(chunks, pairs)?;
    let (pairs, is_sorted) = points(&*drawn)?;
    let sample: Vec<_> = pairs.iter().copied().step_by(2).collect();

    let counts = frequencies(&sample);
    // Equal values that lie together are never drawn twice, but there is a run for each.
    let changes = pairs.chunks(2).filter(|pair| pair[0].to_bits() != pair[1].to_bits()).count();
    let runs = rows as f64 * (changes as f64).max(0.5) / SAMPLE_ROWS as f64;
    let most = span(&sample, drawn.data_type()).map_or(runs, |span| span.min(runs));
    let distinct = chao1(&counts).min(most).max(counts.len() as f64);
    Some(Distribution { sample, is_drawn: !is_encoded(chunks), distinct, is_sorted })
}

fn is_encoded(chunks: &[ArrayRef]) -> bool {
    matches!(chunks[0].data_type(), DataType::Dictionary(..))
}

/// The values in ascending `rows`, or their codes if the column is a dictionary.
fn take(chunks: &[ArrayRef], rows: impl Iterator<Item = usize>) -> Option<ArrayRef> {
    if chunks[0].data_type().is_nested() {
        return None;
    }
    let (mut at, mut start) = (0, 0);
    let place = |row: usize| {
        while row >= start + chunks[at].len() {
            (at, start) = (at + 1, start + chunks[at].len());
        }
        (at, row - start)
    };
    let places: Vec<_> = rows.map(place).collect();
    let values = chunks.iter().map(|chunk| match chunk.as_any_dictionary_opt() {
        Some(dictionary) => dictionary.keys(),
        None => chunk.as_ref(),
    });
    interleave(&values.collect::<Vec<_>>(), &places).ok().filter(|drawn| !drawn.is_empty())
}

/// Each value's point, and whether the values are sorted.
fn points(values: &dyn Array) -> Option<(Vec<f64>, bool)> {
    fn is_sorted<T: PartialOrd>(values: impl DoubleEndedIterator<Item = T> + Clone) -> bool {
        values.clone().is_sorted() || values.rev().is_sorted()
    }
    let family = Family::of(values.data_type());
    if matches!(family, Family::Str | Family::Binary) {
        let texts = cast(values, &DataType::BinaryView).ok()?;
        let texts: Vec<_> = texts.as_binary_view().iter().collect();
        let points = texts.iter().map(|text| text.map_or(f64::NAN, fraction)).collect();
        return Some((points, is_sorted(texts.iter().flatten())));
    }
    let (numbers, unit) = if family.is_temporal() {
        (cast(&cast(values, &DataType::Int64).ok()?, &DataType::Float64), unit(values.data_type()))
    } else {
        (cast(values, &DataType::Float64), 1.0)
    };
    let numbers = numbers.ok()?;
    let numbers = numbers.as_primitive::<Float64Type>().iter();
    let points: Vec<_> = numbers.map(|number| number.map_or(f64::NAN, |x| x * unit)).collect();
    let is_sorted = is_sorted(points.iter().filter(|point| !point.is_nan()));
    Some((points, is_sorted))
}

/// How often each distinct value occurs.
fn frequencies(sample: &[f64]) -> Vec<usize> {
    let mut bits: Vec<_> = sample.iter().map(|point| point.to_bits()).collect();
    bits.sort_unstable();
    bits.chunk_by(u64::eq).map(<[u64]>::len).collect()
}

/// Chao's estimate of the distinct values in all rows. It is infinite if none was drawn twice.
fn chao1(counts: &[usize]) -> f64 {
    let drawn = |times| counts.iter().filter(|&&count| count == times).count() as f64;
    let (seen, once) = (counts.len() as f64, drawn(1));
    if once == seen { f64::INFINITY } else { seen + once * (once - 1.0) / (2.0 * drawn(2) + 2.0) }
}

/// How many values an exact type has between the sample's extremes.
fn span(sample: &[f64], data_type: &DataType) -> Option<f64> {
    let family = Family::of(data_type);
    let (least, greatest) =
        (sample.iter().copied().reduce(f64::min)?, sample.iter().copied().reduce(f64::max)?);
    let is_exact = matches!(family, Family::Int | Family::Decimal) || family.is_temporal();
    is_exact.then(|| (greatest - least) / unit(data_type) + 1.0)
}
