//! Several threads share the device and its columns.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use arrow::array::Int64Array;
use arrow::datatypes::DataType;
use arrowmetal::{Array, Batch, Error, SortOptions};

use crate::batch::bad_take;
use crate::check::*;
use crate::child::in_child;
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

#[test]
fn an_exit_stops_a_busy_thread_before_the_drivers_handlers_run() {
    static HAS_STOPPED: AtomicBool = AtomicBool::new(false);
    static BUSY: Barrier = Barrier::new(2);
    // The oldest handler, and so the last to run.
    extern "C" fn check() {
        thread::sleep(Duration::from_millis(300));
        if !HAS_STOPPED.load(Ordering::SeqCst) {
            std::process::abort();
        }
    }
    in_child(&[], || {
        // SAFETY: the handler only sleeps and reads an atomic.
        unsafe { libc::atexit(check) };
        let column = Array::from_arrow(&Int64Array::from_iter_values(0..9_000)).unwrap();
        thread::spawn(move || {
            column.argsort(true).unwrap();
            BUSY.wait();
            let error = std::iter::repeat_with(|| column.argsort(true)).find_map(Result::err);
            HAS_STOPPED.store(error == Some(Error::Interrupted), Ordering::SeqCst);
        });
        BUSY.wait();
    });
}

#[test]
fn a_batch_that_never_ends_delays_an_exit_only_briefly() {
    static STUCK: Barrier = Barrier::new(2);
    let start = Instant::now();
    in_child(&[], || {
        // Each kernel registers the exit's handler again.
        let column = Array::from_arrow(&Int64Array::from_iter_values(0..9_000)).unwrap();
        arrowmetal::group_by(&[&column.argsort(true).unwrap()]).unwrap().sum(&column).unwrap();
        thread::spawn(|| arrowmetal::batch(|| Ok([STUCK.wait(), STUCK.wait()])));
        STUCK.wait();
    });
    assert!(start.elapsed() < Duration::from_secs(40));
}
