//! Every kernel runs under the apple profile, which translates it to MSL and refuses 64-bit
//! subgroup operations. That MSL then compiles against the stand-in for Metal's library.
//!
//! The MSL stays in `ARROWMETAL_MSL_DIR`, if that is set.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use arrow::array::{DictionaryArray, StringArray, UInt32Array};
use arrow::datatypes::DataType::*;
use arrow::datatypes::Int8Type;
use arrowmetal::{Array, CompareOp, Expr, SortOptions, col};

use crate::check::*;
use crate::child::in_child;
use crate::columns::{Column, Generator, Layout, Nulls, Shape, Spread, lengths};

/// The names of the kernels in `wgsl/<folder>`, relative to the working directory.
fn kernels_in(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(Path::new("wgsl").join(folder))
        .expect("the suite runs from the repository root");
    let mut kernels = BTreeSet::new();
    for entry in entries.map(Result::unwrap) {
        let path = folder.join(entry.file_name());
        if entry.path().is_dir() && path != Path::new("lib") {
            kernels.extend(kernels_in(&path));
        }
        kernels.extend(path.to_str().unwrap().strip_suffix(".wgsl").map(String::from));
    }
    kernels
}

/// A little of every operation, on the columns that take different kernels.
fn workload() {
    let mut random = Generator::new(160);
    let len = lengths::small();
    let mask = random.column(&Boolean, len);
    let reversed = Column::of(UInt32Array::from_iter_values((0..len as u32).rev()));
    let chunks = ["a", "b"].map(|value| DictionaryArray::<Int8Type>::from_iter([value]));
    assert_eq!(
        export(Array::from_arrow_chunks(&[&chunks[0], &chunks[1]]), "two dictionaries").len(),
        2
    );
    for (data_type, shape) in [
        (Int64, Shape(Spread::Narrow, Nulls::None, Layout::Whole)),
        (Float64, Shape(Spread::Full, Nulls::Some, Layout::DeviceSlice)),
        (Utf8, Shape(Spread::Narrow, Nulls::Some, Layout::Sliced)),
        (Utf8View, Shape(Spread::Edges, Nulls::None, Layout::Chunked)),
    ] {
        let column = random.shaped(&data_type, len, shape);
        assert_same(Ok(column.device.clone()), &column.host, &column.label);
        assert_compare(&column, CompareOp::Lt, &random.column(&data_type, len));
        assert_filter(&column, &mask);
        assert_take(&column, &reversed);
        assert_reductions(&column);
        assert_sort(&column, SortOptions::default(), 3);
        assert_sort(&random.shaped(&data_type, 7, shape), SortOptions::default(), 5);
        assert_group_by(std::slice::from_ref(&column)).assert_aggregates(&column);
    }
    // Only so many segments are merged.
    assert_sort(&random.spread(&Int64, 2 * len, Spread::Full), SortOptions::default(), 3);
    // Only so many are summed in three passes.
    let texts =
        Column::of(StringArray::from_iter_values((0..140_000).map(|row| "ab".repeat(row % 3))));
    assert_same(Ok(texts.device), &texts.host, "many strings");
    crate::parquet::assert_each_encoding();
    crate::parquet::assert_narrow_columns_are_widened();
    crate::plan::assert_each_way_to_join();
    // Formulas include only the routines that they call.
    crate::query::assert_decimals_and_dates();
    crate::text::assert_functions(&crate::text::sentences(161, &Utf8, len), "aa");
    let number = random.column(&Float64, len);
    let hashed = col("a").hash64().is_in([1, 2])
        | col("a").cast(Int64).cast(Decimal128(19, 0)).hash64().gt(1);
    assert_eq!(export(crate::query::project(hashed, &[&number]), "hashes").len(), len);
    let root = Expr::call("cbrt", [col("a")]);
    assert_eq!(export(crate::query::project(root, &[&number]), "cube roots").len(), len);
    // The scans have code of their own for each operation and kind of number.
    for data_type in [Int8, Float64, Decimal128(15, 2)] {
        let column = random.column(&data_type, len);
        crate::cumulative::assert_scans(&column);
        if data_type.is_integer() || data_type.is_floating() {
            crate::statistics::assert_products(&mut random, &column);
        }
    }
}

/// Checks the syntax and types of every file in `folder`, and that there is one for each of `kernels`.
fn assert_compiles(folder: &Path, kernels: &BTreeSet<String>) {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension() == Some("metal".as_ref())).collect();
    for kernel in kernels {
        let start = folder.join(kernel.replace('/', "-") + "-").display().to_string();
        let is_saved = files.iter().any(|file| file.display().to_string().starts_with(&start));
        assert!(is_saved, "there is no MSL of {kernel}");
    }
    let output = Command::new("clang")
        .args(["--config", "msl-overrides/stand-in/msl.cfg", "-fsyntax-only"])
        .args(["-I", "msl-overrides/stand-in/naga"])
        .args(files)
        .output()
        .expect("the tests need clang");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn every_kernel_translates_to_msl_that_compiles() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = env::var("ARROWMETAL_MSL_DIR").ok().filter(|folder| !folder.is_empty());
    let folder = folder.unwrap_or_else(|| temporary.path().display().to_string());
    let fused = ["formula/evaluate", "ops/aggregate/update"];
    let interpreting = ["formula/interpret", "ops/aggregate/update_stored"];
    for (jit, other_tier) in [("always", interpreting), ("off", fused)] {
        let settings = [
            ("ARROWMETAL_PROFILE", "apple"),
            ("ARROWMETAL_MAX_BINDING", "4096"),
            ("ARROWMETAL_MSL_DIR", &folder),
            ("ARROWMETAL_JIT", jit),
        ];
        in_child(&settings, || {
            let ((), timings) = arrowmetal::profile(|| {
                workload();
                Ok(())
            })
            .unwrap();
            let run = timings.iter().map(|timing| timing.kernel).chain(other_tier);
            let run: BTreeSet<_> = run.map(String::from).collect();
            let written = kernels_in(Path::new(""));
            let odd: Vec<_> = written.symmetric_difference(&run).collect();
            assert!(odd.is_empty(), "the workload and wgsl/ differ in {odd:?}");
            assert_eq!(arrowmetal::stats().host_fallbacks, 0);
            if jit == "off" {
                assert_eq!(arrowmetal::stats().kernels_outside_set, 0);
                assert_compiles(Path::new(&folder), &written);
            }
        });
    }
}
