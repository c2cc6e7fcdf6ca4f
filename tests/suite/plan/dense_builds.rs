//! Perfect hash joins, whose build side is indexed directly by its keys.

use arrow::array::{Int64Array, StringArray, TimestampNanosecondArray, UInt64Array};
use arrowmetal::JoinKind::*;
use arrowmetal::{Join, Plan, col, stats};
use rand::prelude::*;

use super::join::{assert_pairs, expected};
use super::{assert_column, assert_picked, source};
use crate::child::in_child;
use crate::columns::{Column, Generator, types};

/// A table of more than 128 slots then counts as large.
const SMALL_CACHE: (&str, &str) = ("ARROWMETAL_MAX_BINDING", "65536");

#[test]
fn many_probes_read_every_kind_of_column_at_their_dense_keys() {
    in_child(&[SMALL_CACHE], || {
        let mut random = Generator::new(404);
        let mut keys: Vec<_> = (-100..200).filter(|key| key % 3 != 0).map(Some).collect();
        keys.push(None);
        keys.shuffle(&mut random.rng);
        let keys = Column::of(Int64Array::from(keys));
        let draw = |_| random.rng.random_ratio(9, 10).then(|| random.rng.random_range(-120..220));
        let probes = Column::of(Int64Array::from_iter((0..9_000).map(draw)));
        let left = source("l", &[&probes]);
        // The filter makes the build side's columns lazy gathers.
        let builds = [Plan::scan("r"), Plan::scan("r").filter(col("r0").is_valid())];
        for data_type in [types::one_of_each_storage(), types::nested()].concat() {
            let values = random.column(&data_type, keys.len());
            for (kind, nulls_equal, build) in [(Inner, true, 0), (Full, false, 0), (Left, false, 1)]
            {
                let join = Join::new(kind).on("l0", "r0").nulls_equal(nulls_equal);
                let plan = Plan::scan("l").join(builds[build].clone(), join);
                let result = plan.run(&[&left, &source("r", &[&keys, &values])], true).unwrap();
                let pairs = expected(&[&probes.host], &[&keys.host], kind, nulls_equal);
                assert_pairs(&result, &pairs, kind, &values.label);
                let picks = pairs.iter().map(|pair| pair[1]);
                assert_picked(&result, "r1", &values.host, picks, &values.label);
            }
        }
    });
}

#[test]
fn the_gaps_between_dense_keys_add_no_strings() {
    in_child(&[SMALL_CACHE, ("ARROWMETAL_ZERO_COPY", "on")], || {
        let keys = Column::of(Int64Array::from_iter_values((0..150).map(|row| 2 * row)));
        let text = |row| "a".repeat(if row == 0 { 20_000 } else { 1 });
        let texts = Column::of(StringArray::from_iter_values((0..150).map(text)));
        let probes = Column::of(Int64Array::from_value(2, 8_000));
        let plan = Plan::scan("l").join(Plan::scan("r"), Join::new(Left).on("l0", "r0"));
        let sources = [&source("l", &[&probes]), &source("r", &[&keys, &texts])];
        let result = plan.select([("computed", col("r1").upper())]).run(&sources, true).unwrap();
        assert_column(&result, "computed", StringArray::from(vec!["A"; 8_000]));
        assert!(stats().peak_device_bytes < 2 << 20, "{:?}", stats());
    });
}

/// From `low` to `low + range`, with nulls between.
fn spanning(low: i128, range: i128, rows: i128) -> impl Iterator<Item = Option<i128>> {
    (0..rows).map(move |row| (row % 7 != 3).then_some(low + range * row / (rows - 1)))
}

#[test]
fn integers_keep_their_values_on_either_side_of_a_32_bit_range() {
    in_child(&[SMALL_CACHE], || {
        let keys = Column::of(Int64Array::from_iter_values((0..150).rev()));
        let probes = Column::of(Int64Array::from_iter_values((0..8_000).map(|at| at % 160 - 5)));
        let left = source("l", &[&probes]);
        for (range, kind) in [((1 << 32) - 1, Inner), ((1 << 32) - 1, Left), (1 << 32, Inner)] {
            let signed = |low| spanning(low, range, 150).map(|key| key.map(|key| key as i64));
            let unsigned = |low| spanning(low, range, 150).map(|key| key.map(|key| key as u64));
            let columns = [
                Column::of(Int64Array::from_iter(signed(i64::MIN.into()))),
                Column::of(Int64Array::from_iter(signed(i128::from(i64::MAX) - range))),
                Column::of(TimestampNanosecondArray::from_iter(signed(-5)).with_timezone("+01:00")),
                Column::of(UInt64Array::from_iter(unsigned((1 << 63) - 5))),
                Column::of(UInt64Array::from_iter(unsigned(i128::from(u64::MAX) - range))),
                Column::of(Int64Array::new_null(150)),
            ];
            let pairs = expected(&[&probes.host], &[&keys.host], kind, false);
            let plan = Plan::scan("l").join(Plan::scan("r"), Join::new(kind).on("l0", "r0"));
            let plan =
                plan.select([("r1", col("r1")), ("computed", col("r1").fill_null(col("r1")))]);
            for values in &columns {
                let result = plan.run(&[&left, &source("r", &[&keys, values])], true).unwrap();
                for name in ["r1", "computed"] {
                    let picks = pairs.iter().map(|pair| pair[1]);
                    assert_picked(&result, name, &values.host, picks, &values.label);
                }
            }
        }
    });
}

#[test]
fn a_null_key_does_not_fill_the_one_gap() {
    in_child(&[SMALL_CACHE], || {
        let keys = Column::of(Int64Array::from_iter((0..150).map(|at| (at != 70).then_some(at))));
        let probes = Column::of(Int64Array::from_iter_values((0..8_000).map(|at| at % 150)));
        let plan = Plan::scan("l").join(Plan::scan("r"), Join::new(Inner).on("l0", "r0"));
        let result = plan.run(&[&source("l", &[&probes]), &source("r", &[&keys])], true).unwrap();
        assert_pairs(&result, &expected(&[&probes.host], &[&keys.host], Inner, false), Inner, "");
    });
}

#[test]
fn a_wide_build_is_not_copied_for_few_probes() {
    const ROWS: i64 = 2_000;
    in_child(&[SMALL_CACHE], || {
        let numbers =
            Column::of(Int64Array::from_iter_values((0..ROWS).map(|row| (ROWS - row) % ROWS)));
        let wide = Column::of(Int64Array::from_iter_values((0..ROWS).map(|row| row << 40)));
        let probes = Column::of(Int64Array::from_iter_values((0..9 * ROWS).map(|at| at % ROWS)));
        let build = [&[&numbers][..], &[&wide; 100]].concat();
        let sources = [&source("l", &[&probes]), &source("r", &build)];
        let plan = Plan::scan("l").join(Plan::scan("r"), Join::new(Inner).on("l0", "r0"));
        let before = stats().device_bytes;
        let result = plan.filter(col("l").lt(1_u32)).run(&sources, false).unwrap();
        assert_column(&result, "r100", Int64Array::from(vec![0]));
        let copies = 100 * 8 * ROWS as u64;
        assert!(stats().peak_device_bytes - before < copies / 2, "{:?}", stats());
    });
}

#[test]
fn narrow_integers_are_gathered_only_for_the_rows_that_are_left() {
    const PROBES: i64 = 40_000;
    in_child(&[SMALL_CACHE, ("ARROWMETAL_ZERO_COPY", "on")], || {
        let numbers = Column::of(Int64Array::from_iter_values((0..150).rev()));
        let probes = Column::of(Int64Array::from_iter_values((0..PROBES).map(|at| (at + 7) % 150)));
        let sources = [&source("l", &[&probes]), &source("r", &[&numbers; 21])];
        let plan = Plan::scan("l").join(Plan::scan("r"), Join::new(Left).on("l0", "r0"));
        let before = stats().device_bytes;
        let result = plan.limit(1).run(&sources, false).unwrap();
        assert_column(&result, "r20", Int64Array::from(vec![7]));
        let copies = 20 * 8 * PROBES as u64;
        assert!(stats().peak_device_bytes - before < copies / 2, "{:?}", stats());
    });
}
