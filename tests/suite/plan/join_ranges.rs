//! Joins whose build takes its range from the stored column that its keys come from.

use arrow::array::{Array as _, Int32Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::DataType::*;
use arrowmetal::JoinKind::*;
use arrowmetal::{Join, Plan, col, stats};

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
