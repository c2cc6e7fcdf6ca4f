//! Estimates a Parquet column's distribution and the cost of reading it, from its footers.

use arrow::datatypes::DataType;
use parquet::basic::CompressionCodec;

use super::distribution::{Distribution, TESTED_ROWS, fraction, unit};
use super::scan_estimate::PageTotals;
use crate::parquet::{ChunkSize, ChunkSummary};

/// How many times ZSTD's time the slowest codecs take.
const SLOW_CODEC: f64 = 3.0;
/// In a clustered column, a value is within the bounds of at most this fraction of the rows.
const MAX_CLUSTERED_SHARE: f64 = 0.75;

/// `chunks` are a sample of a column of `rows` rows, and `counted` is the distinct values in some of
/// its rows and the number of those. `seed` differs between the columns of a table.
pub(super) fn distribution(
    data_type: &DataType,
    chunks: &[ChunkSummary],
    rows: f64,
    counted: Option<[f64; 2]>,
    seed: u64,
) -> Option<Distribution> {
    let bounds: Vec<_> = chunks.iter().filter_map(|chunk| chunk.bounds).collect();
    let ascends = bounds.windows(2).all(|pair| pair[0][1] <= pair[1][0]);
    let descends = bounds.windows(2).all(|pair| pair[0][0] >= pair[1][1]);
    let is_sorted = bounds.len() > 1 && (ascends || descends);

    let ends = bounds.iter().copied().reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]);
    let by_count = counted.map(|[distinct, among]| {
        let groups = rows / among.max(1.0);
        // Each range as wide as the first row group's has values of its own.
        let ranges = match (ends, chunks.first().and_then(|chunk| chunk.bounds)) {
            _ if is_sorted => return distinct * groups,
            (Some([min, max]), Some([low, high])) => ((max - min) / (high - low)).min(groups),
            _ => 1.0,
        };
        population(distinct, among, rows) * ranges.max(1.0)
    });
    let span = ends.filter(|_| !data_type.is_floating()).map(|[min, max]| max - min + 1.0);
    let distinct = [by_count, span].into_iter().flatten().fold(rows, f64::min).max(1.0);

    // Values are taken to be spread evenly between the bounds of each row group.
    let made_up = |at: usize| {
        let chunk = &chunks[at * chunks.len() / TESTED_ROWS];
        let [min, max] = chunk.bounds.filter(|_| fraction((at, seed, 0)) >= chunk.null_fraction)?;
        Some(if data_type.is_floating() {
            min + (max - min) * fraction((at, seed, 1))
        } else {
            (min + (max - min + 1.0) * fraction((at, seed, 1))).floor() * unit(data_type)
        })
    };
    let count = if bounds.is_empty() { 0 } else { TESTED_ROWS };
    let sample = (0..count).map(|at| made_up(at).unwrap_or(f64::NAN)).collect();
    chunks.iter().any(|chunk| chunk.rows > 0.0).then_some(Distribution {
        sample,
        is_drawn: false,
        distinct,
        is_sorted,
    })
}

/// Whether a range of few values would rule out a good part of the row groups.
pub(super) fn is_clustered(chunks: &[ChunkSummary]) -> bool {
    let bounds = || chunks.iter().filter_map(|chunk| chunk.bounds);
    let Some([min, max]) = bounds().reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]) else {
        return false;
    };
    let share = |chunk: &ChunkSummary| {
        chunk.bounds.map_or(1.0, |[low, high]| (high - low + 1.0) / (max - min + 1.0))
    };
    let rows = chunks.iter().map(|chunk| chunk.rows);
    let read: f64 = chunks.iter().map(|chunk| chunk.rows * share(chunk)).sum();
    read < MAX_CLUSTERED_SHARE * rows.sum::<f64>()
}

/// The number of equally likely values, up to `most`, of which `draws` would show `seen`.
fn population(seen: f64, draws: f64, most: f64) -> f64 {
    let (mut low, mut high) = (seen.max(1.0), most.max(1.0));
    while high > 1.01 * low {
        let middle = (low * high).sqrt();
        *if -middle * (-draws / middle).exp_m1() < seen { &mut low } else { &mut high } = middle;
    }
    low
}

/// The totals of `chunks`, of which each stands for `weight` chunks.
pub(super) fn page_totals(chunks: &[ChunkSize], weight: f64) -> PageTotals {
    let mut totals = PageTotals::default();
    for chunk in chunks {
        let bytes = weight * chunk.decompressed_bytes;
        totals.chunks += weight;
        totals.file_bytes += weight * chunk.file_bytes;
        match chunk.codec {
            // Pages that do not compress are only copied.
            _ if chunk.file_bytes > 0.95 * chunk.decompressed_bytes => {}
            CompressionCodec::ZSTD => totals.zstd_bytes += bytes,
            CompressionCodec::GZIP | CompressionCodec::BROTLI => {
                totals.zstd_bytes += SLOW_CODEC * bytes
            }
            _ => totals.snappy_bytes += bytes,
        }
    }
    totals
}
