//! A column of more bytes than one binding of the software adapter holds.

use arrow::array::{Int64Array, UInt32Array};
use arrow::compute::kernels::cmp::gt;
use arrow::compute::{filter, sum, take};
use arrowmetal::{CompareOp, Scalar};
use rand::prelude::*;

use crate::check::export;
use crate::columns::{Column, Generator, lengths};

#[test]
fn twenty_million_rows_sum_filter_and_take() {
    // A lowered segment limit is crossed by a shorter column.
    let len = lengths::segmented().unwrap_or(20_000_000);
    let mut rng = SmallRng::from_rng(&mut Generator::new(110).rng);
    let host = Int64Array::from_iter_values((0..len).map(|_| rng.random()));
    let device = Column::of(host.clone()).device;
    assert_eq!(device.sum().unwrap(), sum(&host).map(Scalar::Int64));

    // Nearly all rows stay, so the result too spans more than one binding.
    let threshold = i64::MIN / 10 * 9;
    let mask = gt(&host, &Int64Array::new_scalar(threshold)).unwrap();
    let kept = device.filter(&device.compare_scalar(CompareOp::Gt, threshold).unwrap());
    assert!(export(kept, "filter") == filter(&host, &mask).unwrap(), "the filtered rows differ");

    let indices = Column::of(UInt32Array::from_iter_values(
        (0..len).map(|_| rng.random_range(0..len as u32)),
    ));
    let taken = export(device.take(&indices.device), "take");
    assert!(taken == take(&host, &indices.host, None).unwrap(), "the taken rows differ");
}
