//! Per-kernel timings. A process has one profiler, so each test has its own process.

use arrow::array::Int64Array;
use arrowmetal::{Error, KernelTiming, Profiler, Scalar, profile, stats};

use crate::batch::bad_take;
use crate::check::*;
use crate::child::in_child;
use crate::columns::Column;

/// The dispatches of operators, without the marker that ends each submission.
fn dispatches(timings: &[KernelTiming]) -> u64 {
    let operators = timings.iter().filter(|timing| timing.kernel != "gpu/marker");
    operators.map(|timing| timing.dispatches).sum()
}

#[test]
fn timings_account_for_every_dispatch() {
    in_child(&[], || {
        let column = Column::of(Int64Array::from_iter_values(0..100_000)).device;
        let (before, start) = (stats().dispatches, std::time::Instant::now());
        let (sum, timings) = profile(|| column.sort(true)?.sum()).unwrap();
        let elapsed = start.elapsed().as_secs_f64();

        assert_eq!(sum, Some(Scalar::Int64((0..100_000).sum())));
        assert!(timings.iter().any(|timing| timing.kernel.starts_with("ops/sort/")));
        assert_eq!(dispatches(&timings), stats().dispatches - before);
        let seconds: f64 = timings.iter().map(|timing| timing.seconds).sum();
        assert!(0.0 < seconds && seconds < elapsed, "{seconds} s of kernels in {elapsed} s");
    });
}

#[test]
fn one_profiler_runs_at_a_time_and_ends_on_error_or_drop() {
    in_child(&[], || {
        let profiler = Profiler::start().unwrap();
        assert_refused(Profiler::start(), Error::InvalidInput, &["profil"]);
        assert!(dispatches(&profiler.finish().unwrap()) > 0);

        assert_refused(profile(bad_take), Error::InvalidInput, &["out of range"]);
        drop(Profiler::start().unwrap());
        assert_eq!(dispatches(&Profiler::start().unwrap().finish().unwrap()), 0);
    });
}
