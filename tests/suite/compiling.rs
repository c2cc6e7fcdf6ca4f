//! Compiling in the background, and the kernels that it leaves on disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use arrow::array::{AsArray, Int32Array, Int64Array};
use arrow::datatypes::Int64Type;
use arrowmetal::{
    Agg, Aggregation, Array, Batch, DeviceState, Error, Expr, KernelState, Plan, Result, Source,
    col, open_in_background, precompile, readiness, stats,
};

use crate::check::*;
use crate::child::{FUSED, cache_folder, in_child, in_children};

/// Adds up those of `0..rows` that are above `least`. Only `rows` bears on its kernels.
fn sum_above(name: &str, rows: i32, least: i32) -> Result<Array> {
    let values = Array::from_arrow(&Int32Array::from_iter_values(0..rows))?;
    let source = Source::new("t", vec![(name.into(), values)])?;
    let kept = Plan::scan("t").filter(col(name).gt(least)).sort([name]);
    let plan = kept.limit(1000).aggregate([Aggregation::new("sum", Agg::Sum, col(name))]);
    plan.run(&[&source], true)?.column(0)
}

fn assert_sum_above(name: &str, rows: i32, least: i32) {
    let expected = (least + 1..rows).map(i64::from).reduce(|a, b| a + b);
    assert_same(sum_above(name, rows, least), &Int64Array::from(vec![expected]), "the sum");
}

fn assert_sum() {
    assert_sum_above("a", 100, 40);
}

fn wait_for_the_closed_set() {
    let start = Instant::now();
    while readiness().kernels == KernelState::Building {
        assert!(start.elapsed() < Duration::from_secs(600));
        thread::sleep(Duration::from_millis(20));
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The apple profile leaves a file for each kernel that it compiles.
const WITH_MSL: [(&str, &str); 2] =
    [("ARROWMETAL_PROFILE", "apple"), ("ARROWMETAL_MSL_DIR", "$CACHE/msl")];

fn kernel_files() -> Vec<PathBuf> {
    let folders = files(&cache_folder().join("kernels"));
    let sets = folders.iter().map(|folder| folder.join("set")).filter(|set| set.exists());
    sets.flat_map(|set| files(&set)).collect()
}

#[test]
fn precompiling_builds_the_closed_set_for_later_processes() {
    let stopped = || {
        assert_eq!(readiness().kernels, KernelState::Absent);
        let stop = |done, _| if done < 5 { Ok(()) } else { Err(Error::Interrupted) };
        assert_eq!(precompile(stop), Err(Error::Interrupted));
    };
    let build = || {
        assert!(kernel_files().len() >= 5);
        assert_eq!(readiness().kernels, KernelState::Absent);
        let mut reports = Vec::new();
        let total = precompile(|done, total| {
            reports.push((done, total));
            Ok(())
        });
        let total = total.unwrap();
        assert_eq!(reports, Vec::from_iter((1..=total).map(|done| (done, total))));
        assert_eq!((kernel_files().len(), readiness().kernels), (total, KernelState::Built));
        // A GPU loads the commonest kernels as it opens.
        assert!(stats().kernels_compiled < total as u64 / 4);
    };
    let damaged = || {
        assert_eq!(
            (readiness().device, readiness().kernels),
            (DeviceState::Closed, KernelState::Built)
        );
        kernel_files().iter().for_each(|file| fs::write(file, "damaged").unwrap());
        assert_sum();
        assert_eq!(
            (readiness().device, readiness().kernels),
            (DeviceState::Open, KernelState::Built)
        );
        let rewritten =
            kernel_files().into_iter().filter(|file| fs::read(file).unwrap() != b"damaged");
        assert!(rewritten.count() >= 3);
    };
    // The apple profile also checks that Metal could run each of them.
    in_children(&[("ARROWMETAL_PROFILE", "apple")], &[&stopped, &build, &damaged]);
}

#[test]
fn a_gpu_builds_the_closed_set_in_the_background_and_a_software_adapter_does_not() {
    let expected = || match arrowmetal::device_info().unwrap().software {
        true => KernelState::Absent,
        false => KernelState::Built,
    };
    let until_built = || {
        assert_sum();
        wait_for_the_closed_set();
        assert_eq!(readiness().kernels, expected());
    };
    let while_closed = || assert_eq!(readiness().kernels, expected());
    in_children(&[], &[&assert_still_computes, &until_built, &while_closed]);
}

/// The state that the device reaches once it is no longer opening.
fn opened_in_background() -> DeviceState {
    assert_eq!(readiness().device, DeviceState::Closed);
    (0..3).for_each(|_| open_in_background());
    let start = Instant::now();
    while readiness().device == DeviceState::Opening {
        assert!(start.elapsed() < Duration::from_secs(60));
        thread::sleep(Duration::from_millis(1));
    }
    readiness().device
}

#[test]
fn the_device_opens_in_the_background_or_says_why_not() {
    in_child(&[("WGPU_ADAPTER_NAME", "no such card")], || {
        let DeviceState::Unusable(error) = opened_in_background() else { panic!("it opened") };
        assert!(error.to_string().contains("no adapter matches"), "{error}");
        assert_eq!(arrowmetal::device_name(), Err(error));
        arrowmetal::configure(arrowmetal::Config::new().adapter_name("")).unwrap();
        assert_eq!(opened_in_background(), DeviceState::Open);
        assert_sum();
    });
}

#[test]
fn a_process_can_end_while_the_device_opens() {
    for milliseconds in ["0", "2", "10", "30", "100"] {
        in_child(&[("ARROWMETAL_TEST_STEP", milliseconds)], || {
            open_in_background();
            thread::sleep(Duration::from_millis(milliseconds.parse().unwrap()));
        });
    }
}

#[test]
fn a_cache_folder_that_cannot_be_made_is_done_without() {
    let blocked = || {
        fs::write(cache_folder().join("kernels"), "").unwrap();
        assert_sum();
    };
    in_children(&[], &[&blocked]);
}

#[test]
fn a_kernel_that_fails_is_an_error_and_is_tried_again() {
    let step = || {
        let msl = cache_folder().join("msl");
        let _ = fs::remove_dir_all(&msl);
        assert_still_computes();
        wait_for_the_closed_set();
        fs::remove_dir_all(&msl).and_then(|()| fs::write(&msl, "")).unwrap();
        assert_refused(sum_above("a", 100, 40), Error::InvalidInput, &["ARROWMETAL_MSL_DIR"]);
        fs::remove_file(&msl).unwrap();
        assert_sum();
    };
    // The second time, it is the background that fails.
    // Only a fused kernel is sure not to have been loaded already.
    in_children(&[&WITH_MSL[..], &[FUSED]].concat(), &[&step, &step]);
}

#[test]
fn threads_share_each_compilation_and_only_it_is_timed() {
    let count = || cache_folder().join("count");
    let alone = || {
        assert_eq!(stats().compile_time, Duration::ZERO);
        let start = Instant::now();
        assert_sum();
        let first = stats();
        assert!(!first.compile_time.is_zero() && first.compile_time < start.elapsed());
        assert_sum();
        assert_eq!(stats().compile_time, first.compile_time);
        fs::write(count(), first.kernels_compiled.to_string()).unwrap();
    };
    let together = || {
        let start = Barrier::new(4);
        thread::scope(|scope| {
            (0..4).for_each(|_| _ = scope.spawn(|| (start.wait(), assert_sum())));
        });
        assert_eq!(stats().kernels_compiled.to_string(), fs::read_to_string(count()).unwrap());
    };
    in_children(&[], &[&alone, &together]);
}

/// Leaves kernels compiling that nothing waits for.
fn abandon_work() -> Array {
    let column = Array::from_arrow(&Int64Array::from(vec![3, 1, 2])).unwrap();
    std::mem::forget(Batch::begin());
    column.cumulative_sum().unwrap()
}

#[test]
fn a_process_can_end_while_it_compiles() {
    in_child(&[], || std::mem::forget(abandon_work()));
}

#[test]
fn a_process_saves_its_kernels_before_it_ends() {
    let saved = || assert!(kernel_files().len() >= 2);
    in_children(&[], &[&assert_still_computes, &saved]);
}

#[test]
fn a_child_forked_during_compilation_is_refused() {
    in_child(&[], || {
        let queued = abandon_work();
        // SAFETY: the child only makes calls that are refused at once, and ends without unwinding.
        let status = unsafe {
            if libc::fork() == 0 {
                libc::alarm(60);
                let errors = [queued.to_arrow().err(), sum_above("a", 100, 40).err()];
                let is_refused = |error: &Error| error.to_string().contains("fork");
                libc::_exit(
                    errors.iter().flatten().filter(|error| is_refused(error)).count() as i32
                );
            }
            let mut status = 0;
            libc::wait(&mut status);
            status
        };
        assert_eq!((libc::WIFEXITED(status), libc::WEXITSTATUS(status)), (true, 2));
        assert_same(Ok(queued), &Int64Array::from(vec![3, 4, 6]), "the parent's sums");
    });
}

#[test]
fn kernels_that_are_used_once_are_freed_and_those_in_use_stay() {
    in_child(&[FUSED], || {
        let values = Array::from_arrow(&Int64Array::from(vec![6, 9])).unwrap();
        let source = Source::new("t", vec![("a".into(), values)]).unwrap();
        // Each number's bits spell another expression. Gives how many kernels it had to compile.
        let compiled_for = |number: usize| {
            let step = |(expr, value): (Expr, i64), bit: usize| match number >> bit & 1 {
                0 => (expr + 1, value + 1),
                _ => (expr * 3, value * 3),
            };
            let (expr, expected) = (0..10).fold((col("a"), 6), step);
            let before = stats().kernels_compiled;
            let result = Plan::scan("t").select([("b", expr)]).run(&[&source], false).unwrap();
            let compiled = stats().kernels_compiled - before;
            let first = result.column(0).unwrap().to_arrow().unwrap();
            assert_eq!(first.as_primitive::<Int64Type>().value(0), expected);
            compiled
        };
        let (reused, used_once) = (0, 1);
        assert!(compiled_for(reused) > 0);
        assert_eq!([reused, used_once].map(compiled_for), [0, 1]);
        let others = if arrowmetal::device_info().unwrap().software { 64 } else { 512 };
        assert!((2..2 + others).all(|number| compiled_for(number) == 1));
        assert_eq!([reused, used_once, used_once].map(compiled_for), [0, 1, 0]);
    });
}
