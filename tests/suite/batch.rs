//! Batches: queued work, nesting and deferred errors.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow::array::{BooleanArray, Int64Array};
use arrow::datatypes::DataType;
use arrowmetal::{Array, Batch, Error, Result, SortOptions, batch};

use crate::check::*;
use crate::child::in_child;
use crate::columns::{Column, Generator, Spread, lengths};

/// Queues a take whose index only the device finds out of range.
pub fn bad_take() -> Result<Array> {
    let values = Array::from_arrow(&Int64Array::from(vec![1, 2, 3]))?;
    values.take(&values)
}

fn assert_out_of_range<T>(result: Result<T>) {
    assert_refused(result, Error::InvalidInput, &["out of range"]);
}

#[test]
fn results_are_right_when_read_inside_a_batch() {
    let mut random = Generator::new(130);
    let len = lengths::small();
    batch(|| {
        let values = random.spread(&DataType::Float64, len, Spread::Narrow);
        assert_filter(&values, &random.column(&DataType::Boolean, len));
        assert_sort(&values, SortOptions::default(), 5);
        assert_group_by(&[random.column(&DataType::Utf8, len)]).assert_aggregates(&values);
        Ok(())
    })
    .unwrap();
}

#[test]
fn queued_work_keeps_its_dropped_inputs() {
    let rows = |step: i64| (0..lengths::medium() as i64).map(move |row| row * step);
    let steps = 1..=6;
    let sorted = batch(|| {
        let sort = |step| Array::from_arrow(&Int64Array::from_iter_values(rows(step)))?.sort(true);
        steps.clone().map(sort).collect::<Result<Vec<_>>>()
    });
    for (sorted, step) in sorted.unwrap().into_iter().zip(steps) {
        assert_same(Ok(sorted), &Int64Array::from_iter_values(rows(step).rev()), "a queued sort");
    }
}

#[test]
fn nested_batches_submit_less_than_single_calls() {
    in_child(&[], || {
        let mask = Column::of(BooleanArray::from(vec![true, false, true]));
        let negate_twice = |mask: Array| mask.not()?.not();
        let submissions = |work: &dyn Fn() -> Result<Array>| {
            let before = arrowmetal::stats().submissions;
            let result = work();
            let submitted = arrowmetal::stats().submissions - before;
            assert_same(result, &mask.host, "an even number of negations");
            submitted
        };
        let single =
            submissions(&|| (0..4).try_fold(mask.device.clone(), |mask, _| negate_twice(mask)));
        let nested = submissions(&|| {
            batch(|| (0..4).try_fold(mask.device.clone(), |mask, _| batch(|| negate_twice(mask))))
        });
        assert!(single >= 8, "8 single calls make {single} submissions");
        assert_eq!(nested, 1);
    });
}

#[test]
fn the_outermost_exit_reports_a_deferred_error() {
    assert_out_of_range(batch(|| {
        assert!(batch(bad_take).is_ok(), "an inner exit waits for the device");
        Ok(())
    }));
}

#[test]
fn the_next_read_reports_a_deferred_error() {
    let _batch = Batch::begin();
    let taken = bad_take().unwrap();
    assert_out_of_range(taken.to_arrow());
}

#[test]
fn results_of_failed_work_stay_unusable_and_earlier_ones_do_not() {
    let guard = Batch::begin();
    let earlier = Array::from_arrow(&Int64Array::from(vec![2, 1])).unwrap().sort(false).unwrap();
    let taken = bad_take().unwrap();
    let derived = taken.is_valid().unwrap();
    assert_out_of_range(earlier.to_arrow());
    guard.finish().unwrap();

    assert_out_of_range(taken.to_arrow());
    assert_out_of_range(taken.slice(0, 1).unwrap().sum());
    assert_out_of_range(derived.try_null_count());
    assert_same(Ok(earlier), &Int64Array::from(vec![1, 2]), "a result from before the failure");
}

#[test]
fn a_guard_reports_at_finish_and_closes_on_drop() {
    let guard = Batch::begin();
    bad_take().unwrap();
    assert_out_of_range(guard.finish());

    let guard = Batch::begin();
    bad_take().unwrap();
    drop(guard);
    assert_still_computes();
    assert_out_of_range(bad_take());
}

#[test]
fn an_error_of_the_closure_closes_the_batch() {
    let failure = batch(|| bad_take()?.slice(0, 57));
    assert_refused(failure, Error::InvalidInput, &[]);
    assert_out_of_range(bad_take());
}

#[test]
fn a_panic_closes_the_batch() {
    let nested =
        || batch(|| batch(|| -> Result<()> { std::panic::resume_unwind(Box::new(bad_take())) }));
    assert!(catch_unwind(AssertUnwindSafe(nested)).is_err());
    assert_still_computes();
    assert_out_of_range(bad_take());
}
