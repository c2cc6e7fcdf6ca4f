//! Slices of device arrays, and computing on them.

use arrow::datatypes::DataType;
use arrowmetal::{CompareOp, SortOptions};
use rand::prelude::*;

use crate::check::*;
use crate::child::in_child;
use crate::columns::{Column, Generator, Layout, Nulls, Shape, Spread, lengths, types};

#[test]
fn slices_and_slices_of_slices_hold_their_rows() {
    Generator::new(20).for_each_case(|random, mut column| {
        for _ in 0..2 {
            let offset = random.rng.random_range(0..=column.len() / 2);
            column = column.slice(offset, random.rng.random_range(0..=column.len() - offset));
            assert_same(Ok(column.device.clone()), &column.host, &column.label);
        }
    });
}

#[test]
fn slices_at_the_ends_of_a_column_and_of_its_segments_count_their_nulls() {
    let len = lengths::medium();
    let shape = Shape(Spread::Full, Nulls::Some, Layout::Whole);
    let column = Generator::new(21).shaped(&DataType::Int64, len, shape);
    let edge = lengths::max_binding().map_or(64, |bytes| bytes / 8).min(len / 2);
    for (offset, length) in [
        (0, 0),
        (len, 0),
        (0, len),
        (len - 1, 1),
        (edge, edge),
        (edge - 1, 2),
        (edge, 0),
        (1, edge),
    ] {
        let Column { host, device, label } = column.slice(offset, length);
        assert_eq!(device.null_count(), host.null_count(), "{label}");
        assert_same(Ok(device), &host, &label);
    }
}

#[test]
fn slices_at_different_offsets_compute_together() {
    let mut random = Generator::new(22);
    let len = lengths::small();
    let mut middle = |data_type: &DataType, spread| {
        let offset = random.rng.random_range(len / 8..len / 2);
        random.spread(data_type, len, spread).slice(offset, len / 2)
    };
    let dictionary = types::dictionary(DataType::Int8, DataType::Utf8);
    for data_type in
        [DataType::Boolean, DataType::Int8, DataType::Float64, DataType::Utf8View, dictionary]
    {
        let column = middle(&data_type, Spread::Narrow);
        assert_compare(&column, CompareOp::Lt, &middle(&data_type, Spread::Narrow));
        assert_filter(&column, &middle(&DataType::Boolean, Spread::Full));
        assert_reductions(&column);
        assert_sort(&column, SortOptions::default(), 7);
        assert_group_by(&[middle(&DataType::Int16, Spread::Edges)]).assert_aggregates(&column);
    }
}

#[test]
fn slicing_moves_no_data() {
    in_child(&[], || {
        let column = Generator::new(23).column(&DataType::Int64, lengths::MEDIUM);
        let work = || {
            let stats = arrowmetal::stats();
            (stats.dispatches, stats.bytes_uploaded, stats.bytes_downloaded)
        };
        let before = work();
        assert_eq!(column.device.slice(3, 60_000).unwrap().len(), 60_000);
        assert_eq!(work(), before);
    });
}
