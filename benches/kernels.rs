//! Times the kernels on columns that are already on the device, and the transfers.
//!
//! `ARROWMETAL_BENCH_ROWS` sets the length of the columns. The default is 50 million, or 100,000
//! on the software adapter and under `cargo test`, where timings mean nothing.

use std::env;
use std::time::Duration;

use arrow::array::{ArrowPrimitiveType, Int64Array, PrimitiveArray};
use arrow::datatypes::{Float64Type, Int32Type, Int64Type, UInt32Type};
use arrowmetal::{Agg, Array, CompareOp, Result, SortOptions, batch, group_by};
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use rand::prelude::*;

fn rows() -> usize {
    if let Ok(rows) = env::var("ARROWMETAL_BENCH_ROWS") {
        return rows.parse().expect("ARROWMETAL_BENCH_ROWS is a number");
    }
    let software = arrowmetal::device_info().unwrap().software;
    if software || cfg!(debug_assertions) { 100_000 } else { 50_000_000 }
}

/// A device column of random values. Columns with different seeds are independent.
fn column<T: ArrowPrimitiveType>(seed: u64, value: impl Fn(&mut SmallRng) -> T::Native) -> Array {
    let mut rng = SmallRng::seed_from_u64(seed);
    let host = PrimitiveArray::<T>::from_iter_values((0..rows()).map(|_| value(&mut rng)));
    Array::from_arrow(&host).unwrap()
}

/// Times `work` as one batch, until the device has finished it.
fn time<T>(
    criterion: &mut Criterion,
    name: &str,
    throughput: Throughput,
    work: impl Fn() -> Result<T>,
) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat).throughput(throughput);
    group.bench_function(rows().to_string(), |bencher| bencher.iter(|| batch(&work).unwrap()));
    group.finish();
}

fn per_row() -> Throughput {
    Throughput::Elements(rows() as u64)
}

fn sorts(criterion: &mut Criterion) {
    let floats = column::<Float64Type>(1, |rng| f64::from_bits(rng.random()));
    for (name, keys) in [
        ("argsort_int64", &column::<Int64Type>(2, |rng| rng.random())),
        ("argsort_int32", &column::<Int32Type>(3, |rng| rng.random())),
        ("argsort_float64", &floats),
    ] {
        time(criterion, name, per_row(), || keys.argsort(false));
    }
    let fractions = column::<Float64Type>(4, |rng| rng.random());
    let largest = SortOptions { descending: true, ..Default::default() };
    time(criterion, "top_100", per_row(), || fractions.top_k_with(100, largest));
}

fn scans(criterion: &mut Criterion) {
    let values = column::<Int64Type>(5, |rng| rng.random());
    let indices = column::<UInt32Type>(6, |rng| rng.random_range(0..values.len() as u32));
    time(criterion, "sum_int64", per_row(), || values.sum());
    time(criterion, "take_random", per_row(), || values.take(&indices));
    time(criterion, "filter_half", per_row(), || {
        values.filter(&values.compare_scalar(CompareOp::Gt, 0_i64)?)
    });
}

fn group_bys(criterion: &mut Criterion) {
    let integers = column::<Int64Type>(7, |rng| rng.random_range(-1_000_000_000..1_000_000_000));
    for groups in [200, 1_000, 100_000, 1_000_000] {
        let keys = column::<Int32Type>(8, |rng| rng.random_range(0..groups));
        time(criterion, &format!("sum_by_{groups}_keys"), per_row(), || {
            group_by(&[&keys])?.sum(&integers)
        });
    }
    let fractions = column::<Float64Type>(9, |rng| rng.random());
    let first = column::<Int32Type>(10, |rng| rng.random_range(0..200));
    let second = column::<Int32Type>(11, |rng| rng.random_range(0..1_000));
    time(criterion, "mean_by_two_keys", per_row(), || {
        group_by(&[&first, &second])?.agg(Agg::Mean, Some(&fractions))
    });
}

fn transfers(criterion: &mut Criterion) {
    let host = Int64Array::from_iter_values(0..rows() as i64);
    let bytes = Throughput::BytesDecimal(host.values().inner().len() as u64);
    time(criterion, "upload", bytes.clone(), || Array::from_arrow(&host));
    let device = Array::from_arrow(&host).unwrap();
    time(criterion, "download", bytes, || device.to_arrow());
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = sorts, scans, group_bys, transfers
}
criterion_main!(benches);
