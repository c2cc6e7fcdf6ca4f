//! Joins whose build takes its range from the stored column that its keys come from.

use arrow::array::{Array as _, Int32Array, Int64Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType::*;
use arrowmetal::JoinKind::*;
use arrowmetal::{Join, Plan, col, profile, stats};

use super::join::{assert_pairs, expected};
use super::{assert_column, assert_picked, source};
use crate::child::in_child;
use crate::columns::{Column, Generator, Layout, Nulls, Shape, Spread};

/// Only the ranges of such columns are remembered.
const COPIED: (&str, &str) = ("ARROWMETAL_ZERO_COPY", "off");

#[test]
fn a_filtered_build_matches_only_the_rows_that_it_keeps() {
    in_child(&[COPIED], || {
        let mut random = Generator::new(410);
        for data_type in [Int8, UInt8, Int16, Int32, UInt32, Int64, UInt64, Date32] {
            for (spread, nulls_equal) in [(Spread::Narrow, true), (Spread::Edges, false)] {
                let keys =
                    random.shaped(&data_type, 60, Shape(spread, Nulls::Some, Layout::Sliced));
                let build = Plan::scan("r").filter(col("r").lt(20_u32));
                let join = Join::new(Full).on("l0", "r0").nulls_equal(nulls_equal);
                let sources = [&source("l", &[&keys]), &source("r", &[&keys])];
                let result = Plan::scan("l").join(build, join).run(&sources, true).unwrap();
                let pairs = expected(&[&keys.host], &[&keys.host.slice(0, 20)], Full, nulls_equal);
                assert_pairs(&result, &pairs, Full, &keys.label);
            }
        }
    });
}

#[test]
fn several_keys_take_the_ranges_of_their_columns() {
    in_child(&[COPIED], || {
        let mut random = Generator::new(411);
        for spreads in [[Spread::Narrow; 2], [Spread::Narrow, Spread::Edges], [Spread::Edges; 2]] {
            let [a, b] = [(Int32, spreads[0]), (UInt32, spreads[1])].map(|(data_type, spread)| {
                random.shaped(&data_type, 60, Shape(spread, Nulls::Some, Layout::Sliced))
            });
            let sources = [&source("l", &[&a, &b]), &source("r", &[&a, &b])];
            for (kept, nulls_equal) in [(60, true), (60, false), (20, true), (20, false)] {
                let build = Plan::scan("r").filter(col("r").lt(kept as u32));
                let join = Join::new(Left).on("l0", "r0").on("l1", "r1").nulls_equal(nulls_equal);
                let result = Plan::scan("l").join(build, join).run(&sources, true).unwrap();
                let built = [&a.host.slice(0, kept), &b.host.slice(0, kept)];
                let pairs = expected(&[&a.host, &b.host], &built, Left, nulls_equal);
                assert_pairs(&result, &pairs, Left, &b.label);
            }
        }
    });
}

#[test]
fn keys_that_count_up_by_one_need_no_table() {
    in_child(&[COPIED], || {
        let counting = |first: i64| (0..3_000).map(move |row| Some(first.wrapping_add(row)));
        let edited = |row, key| {
            counting(5).enumerate().map(move |(at, old)| if at == row { key } else { old })
        };
        let swapped =
            counting(5).map(|key| key.map(|key| if key / 2 == 1_000 { key ^ 1 } else { key }));
        for (keys, needs_table) in [
            (Int64Array::from_iter(counting(-1_500)), false),
            (Int64Array::from_iter(counting(i64::MAX - 2_999)), false),
            (Int64Array::from_iter(counting(i64::MAX - 1_000)), true),
            (Int64Array::from_iter(edited(2_000, None)), true),
            (Int64Array::from_iter(edited(2_000, Some(2_004))), true),
            (Int64Array::from_iter(swapped), true),
        ] {
            let near = keys
                .iter()
                .step_by(100)
                .flatten()
                .flat_map(|key| [-1, 0, 99, 100].map(|step| Some(key.wrapping_add(step))));
            let probes = Column::of(Int64Array::from_iter(near.chain([None])));
            let keys = Column::of(keys);
            let sources = [&source("l", &[&probes]), &source("r", &[&keys])];
            for (kind, kept) in
                [(Inner, 3_000), (Inner, 2_001), (Left, 2_001), (Anti, 7), (Full, 3_000)]
            {
                let build = match kept {
                    3_000 => Plan::scan("r"),
                    _ => Plan::scan("r").filter(col("r").lt(kept as u32)),
                };
                let plan =
                    Plan::scan("l").join(build, Join::new(kind).on("l0", "r0").nulls_equal(true));
                let (result, timings) = profile(|| plan.run(&sources, true)).unwrap();
                let pairs =
                    expected(&[&probes.host], &[&keys.host.slice(0, kept as usize)], kind, true);
                assert_pairs(&result, &pairs, kind, "");
                assert_eq!(
                    timings.iter().any(|timing| timing.kernel == "ops/join/insert"),
                    needs_table
                );
            }
        }
    });
}

#[test]
fn nulls_that_an_outer_join_has_added_to_the_keys_can_match() {
    in_child(&[COPIED], || {
        let column = |rows: &[Option<i32>]| Column::of(Int32Array::from(rows.to_vec()));
        let (probes, links) =
            (column(&[Some(6), None, Some(5), Some(7)]), column(&[Some(9), Some(1)]));
        let (ids, keys) = (column(&[Some(0), Some(1)]), column(&[Some(5), Some(6)]));
        let build = Plan::scan("r").join(Plan::scan("k"), Join::new(Left).on("r0", "k0"));
        let plan = Plan::scan("l").join(build, Join::new(Left).on("l0", "k1").nulls_equal(true));
        let sources =
            [&source("l", &[&probes]), &source("r", &[&links]), &source("k", &[&ids, &keys])];
        let result = plan.run(&sources, false).unwrap();
        assert_column(&result, "r", UInt32Array::from(vec![Some(1), Some(0), None, None]));
    });
}

#[test]
fn further_joins_to_resident_tables_add_no_wait() {
    in_child(&[COPIED], || {
        let keys = Column::of(Int32Array::from_iter_values((0..50).rev()));
        let rows = UInt32Array::from_iter_values((0..200).map(|at| at * 7 % 50));
        let probes = Column::import(take(&keys.host, &rows, None).unwrap());
        let sources = ["a", "b", "c"].map(|name| source(name, &[&keys]));
        let left = source("l", &[&probes]);
        let submissions = |names: &[&str]| {
            let plan = names.iter().fold(Plan::scan("l"), |plan, &name| {
                plan.join(Plan::scan(name), Join::new(Left).on("l0", &format!("{name}0")))
            });
            let before = stats().submissions;
            let result = plan.run(&[&left, &sources[0], &sources[1], &sources[2]], false).unwrap();
            let submissions = stats().submissions - before;
            let picks = rows.values().iter().map(|&row| Some(row as usize));
            assert_picked(&result, &format!("{}0", names[names.len() - 1]), &keys.host, picks, "");
            submissions
        };
        submissions(&["a"]);
        assert_eq!(submissions(&["a", "b", "c"]), submissions(&["a"]));
    });
}
