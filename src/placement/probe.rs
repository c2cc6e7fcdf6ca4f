//! Times a few operations on the adapter and the processor. Each time is the least of several runs,
//! since a query may be using the cores meanwhile.

use std::hint::black_box;
use std::time::{Duration, Instant};

use arrow::array::UInt64Array;

use super::Calibration;
use crate::column::Array;
use crate::error::Result;
use crate::gpu;

/// Enough to fill a large card, in a probe of a few tenths of a second on a small one.
pub(super) const QUICK_ROWS: usize = 1 << 23;
/// The device memory that a probe may need.
pub(super) const BYTES_A_ROW: usize = 128;
const MIN_RUNS: usize = 3;
/// How long an operation is repeated for each [`QUICK_ROWS`], during which a card raises its clocks.
const REPEAT_FOR: Duration = Duration::from_millis(25);
/// About the waits of a sort.
const SORT_WAITS: f64 = 2.0;
const MAX_HELD: usize = 4;
const TABLE_SLOTS: usize = 1 << 15;

/// Fills in the times of `calibration`.
pub(super) fn probe(calibration: Calibration, rows: usize) -> Result<Calibration> {
    let repeat_for = REPEAT_FOR.mul_f64(rows as f64 / QUICK_ROWS as f64);
    let fastest = |work: &mut dyn FnMut() -> Result<()>| -> Result<f64> {
        work()?;
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.len() < MIN_RUNS || start.elapsed() < repeat_for {
            times.push(timed(&mut *work)?);
        }
        Ok(times.into_iter().fold(f64::INFINITY, f64::min))
    };
    // Values that do not pack, in two chunks so that even unified memory copies them.
    let values = UInt64Array::from_iter_values((0..rows as u64).map(scramble));
    let halves = [values.slice(0, rows / 2), values.slice(rows / 2, rows - rows / 2)];
    let import = || Array::from_arrow_chunks(&[&halves[0], &halves[1]]);
    let (column, tiny) = (import()?, Array::from_arrow(&values.slice(0, values.len().min(64)))?);
    let per_byte = |seconds: f64| seconds / (size_of::<u64>() * rows.max(1)) as f64;

    let sort = fastest(&mut || column.argsort(false).map(drop))?;
    let latency = fastest(&mut || tiny.sum().map(drop))?;
    let upload = fastest(&mut || import().map(drop))?;
    let download = fastest(&mut || column.to_arrow().map(drop))?;
    // Results that are held use up the free buffers, and the next has to allocate one.
    let (mut held, bytes) = (Vec::new(), (size_of::<u64>() * rows) as u64);
    let has_free = || gpu::memory().is_some_and(|memory| memory.free_for_downloads >= bytes);
    while has_free() && held.len() < MAX_HELD {
        held.push(column.to_arrow()?);
    }
    let fresh = (!has_free()).then(|| timed(|| column.to_arrow().map(drop))).transpose()?;
    drop(held);
    let mut counts = vec![0u64; TABLE_SLOTS];
    let core = fastest(&mut || {
        (0..TABLE_SLOTS as u64)
            .for_each(|key| counts[scramble(black_box(key)) as usize % TABLE_SLOTS] += 1);
        black_box(&counts);
        Ok(())
    })?;
    Ok(Calibration {
        kernel: (sort - SORT_WAITS * latency).max(sort / 2.0) / rows.max(1) as f64,
        latency,
        upload: per_byte(upload),
        download: per_byte(download),
        allocation: fresh
            .map_or(calibration.allocation, |fresh| per_byte((fresh - download).max(0.0))),
        core: core / TABLE_SLOTS as f64,
        ..calibration
    })
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

fn scramble(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(23)
}
