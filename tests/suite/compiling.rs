//! Compiling in the background, and the kernels that it leaves on disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use arrow::array::{AsArray, Int32Array, Int64Array};
use arrow::datatypes::Int64Type;
use arrowmetal::{Agg, Aggregation, Array, Batch, Error, Expr, Plan, Result, Source, col, stats};

use crate::check::*;
use crate::child::{cache_folder, in_child, in_children};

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

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The apple profile leaves a file for each kernel that it compiles.
const WITH_MSL: [(&str, &str); 2] =
    [("ARROWMETAL_PROFILE", "apple"), ("ARROWMETAL_MSL_DIR", "$CACHE/msl")];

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
        fs::remove_dir_all(&msl).and_then(|()| fs::write(&msl, "")).unwrap();
        assert_refused(sum_above("a", 100, 40), Error::InvalidInput, &["ARROWMETAL_MSL_DIR"]);
        fs::remove_file(&msl).unwrap();
        assert_sum();
    };
    // The second time, it is the background that fails.
    in_children(&WITH_MSL, &[&step, &step]);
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
    let saved = || {
        let folders = files(&cache_folder().join("kernels"));
        let [folder] = &Vec::from_iter(folders.iter().filter(|path| path.is_dir()))[..] else {
            panic!("{folders:?}")
        };
        assert!(files(&folder.join("set")).len() >= 2);
    };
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
    in_child(&[], || {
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
