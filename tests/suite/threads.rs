//! Several threads share the device and its columns.

use std::thread;

use arrow::array::Int64Array;
use arrow::datatypes::DataType;
use arrowmetal::{Array, Batch, Error, SortOptions};

use crate::batch::bad_take;
use crate::check::*;
use crate::columns::{Column, Generator, Spread, lengths};

#[test]
fn threads_compute_on_shared_columns() {
    let mut random = Generator::new(140);
    let len = lengths::small();
    let values = random.spread(&DataType::Int64, len, Spread::Narrow);
    let grouped = assert_group_by(&[random.spread(&DataType::Int32, len, Spread::Edges)]);
    thread::scope(|scope| {
        for seed in 141..145 {
            let (values, grouped) = (&values, &grouped);
            scope.spawn(move || {
                assert_filter(values, &Generator::new(seed).column(&DataType::Boolean, len));
                assert_sort(
                    values,
                    SortOptions { descending: seed % 2 == 0, ..Default::default() },
                    9,
                );
                grouped.assert_aggregates(values);
            });
        }
    });
}

#[test]
fn a_batch_and_its_error_belong_to_their_thread() {
    let batch = Batch::begin();
    bad_take().unwrap();
    let other = thread::spawn(|| {
        assert_still_computes();
        assert_refused(bad_take(), Error::InvalidInput, &["out of range"]);
    });
    other.join().unwrap();
    assert_refused(batch.finish(), Error::InvalidInput, &["out of range"]);
}

#[test]
fn another_thread_reads_a_result_that_is_still_queued() {
    let len = lengths::small() as i64;
    let batch = Batch::begin();
    let descending = Array::from_arrow(&Int64Array::from_iter_values((0..len).rev())).unwrap();
    let device = descending.sort(false).unwrap();
    let other = thread::spawn(move || {
        assert_reductions(&Column { device, ..Column::of(Int64Array::from_iter_values(0..len)) });
    });
    other.join().unwrap();
    batch.finish().unwrap();
}
