//! Import and export.

use std::sync::Arc;

use arrow::array::{
    Array as _, AsArray, BooleanArray, DictionaryArray, Int8Array, Int32Array, StringViewArray,
};
use arrow::compute::concat;
use arrow::datatypes::DataType;
use arrowmetal::{Array, CompareOp, Error, SortOptions};

use crate::check::*;
use crate::child::in_child;
use crate::columns::{Column, Generator, Layout, Nulls, Shape, Spread, lengths, types};
use crate::oracle::value::cells;

#[test]
fn every_column_comes_back_as_it_went_in() {
    Generator::new(10).for_each_case(|_, column| {
        let Column { host, device, label } = column;
        assert_eq!(device.is_empty(), host.is_empty(), "{label}");
        // A null key counts, and a valid key of a null dictionary value may.
        let nulls = device.try_null_count().expect(&label);
        let due = match host.data_type() {
            DataType::Dictionary(..) => host.null_count()..=host.logical_null_count(),
            _ => host.logical_null_count()..=host.logical_null_count(),
        };
        assert!(due.contains(&nulls), "{nulls} nulls in {label}, not {due:?}");
        assert_eq!(device.null_count(), nulls, "{label}");
        assert_same(Ok(device), &host, &label);
    });
}

#[test]
fn dictionaries_of_every_key_and_value_type_come_back_and_decode() {
    let mut random = Generator::new(11);
    let len = lengths::small();
    let values = types::all().into_iter().filter(|value| types::decoded(value) == value);
    for (value, key) in values.zip(types::INTEGERS.iter().cycle()) {
        let column = random.column(&types::dictionary(key.clone(), value.clone()), len);
        assert_rows(column.device.decode(), &value, &cells(&column.host), &column.label);
        assert_same(Ok(column.device), &column.host, &column.label);
    }
}

#[test]
fn decode_leaves_other_columns_unchanged() {
    let column = Generator::new(12).column(&DataType::Int16, lengths::small());
    assert_same(column.device.decode(), &column.host, &column.label);
}

#[test]
fn chunks_with_and_without_a_validity_bitmap_join() {
    let mut random = Generator::new(13);
    for data_type in [DataType::Boolean, DataType::Int8, DataType::Float64, DataType::Utf8View] {
        let chunks = [Nulls::None, Nulls::Some, Nulls::None, Nulls::All].map(|nulls| {
            let shape = Shape(Spread::Full, nulls, Layout::Sliced);
            random.shaped(&data_type, lengths::small() / 4 + 1, shape).host
        });
        let chunks = chunks.each_ref().map(AsRef::as_ref);
        assert_same(
            Array::from_arrow_chunks(&chunks),
            &concat(&chunks).unwrap(),
            &data_type.to_string(),
        );
    }
}

#[test]
fn chunks_with_differing_dictionaries_unite() {
    let mut random = Generator::new(15);
    for values in [DataType::Utf8View, DataType::Float32, DataType::Decimal128(38, 2)] {
        let data_type = DataType::Dictionary(Box::new(DataType::Int16), Box::new(values));
        let chunks = [33, 0, lengths::small(), 1].map(|len| random.column(&data_type, len).host);
        let chunks = [0, 1, 2, 2, 3, 0].map(|index| chunks[index].as_ref());
        let expected: Vec<_> = chunks.iter().flat_map(|&chunk| cells(chunk)).collect();
        assert_rows(Array::from_arrow_chunks(&chunks), &data_type, &expected, "united chunks");
    }
}

#[test]
fn a_united_dictionary_holds_each_value_once_and_must_fit_its_codes() {
    let chunk = |values: Vec<i32>| {
        let codes = Int8Array::from_iter_values((0..=127).take(values.len()));
        DictionaryArray::new(codes, Arc::new(Int32Array::from(values)))
    };
    let (first, second) = (chunk((0..100).collect()), chunk((0..128).rev().collect()));
    let united = export(Array::from_arrow_chunks(&[&first, &second]), "two dictionaries");
    let by_appearance = Int32Array::from_iter_values((0..100).chain((100..128).rev()));
    assert_eq!(united.as_any_dictionary().values().as_primitive(), &by_appearance);
    assert_cells(&cells(&united), &[cells(&first), cells(&second)].concat(), "united chunks");

    let too_many = Array::from_arrow_chunks(&[&second, &chunk(vec![128])]);
    assert_refused(too_many, Error::Unsupported, &["129", "Int8"]);
}

#[test]
fn string_data_that_chunks_share_is_uploaded_once() {
    in_child(&[], || {
        let source = |stem: &str| {
            StringViewArray::from_iter_values(
                (0..50).map(|row| format!("{}{row}", stem.repeat(2_000))),
            )
        };
        let sources = [source("a"), source("b")];
        let slices: Vec<_> = (0..40).map(|row| sources[row % 2].slice(row, 1)).collect();
        let chunks: Vec<_> = slices.iter().map(|slice| slice as _).collect();
        let column = Column {
            device: Array::from_arrow_chunks(&chunks).unwrap(),
            ..Column::import(concat(&chunks).unwrap())
        };
        let before = arrowmetal::stats().bytes_uploaded;
        assert_sort(&column, SortOptions::default(), 3);
        let uploaded = arrowmetal::stats().bytes_uploaded - before;
        assert!((200_000..300_000).contains(&uploaded), "{uploaded} bytes uploaded");
    });
}

#[test]
fn views_beneath_nulls_are_never_followed() {
    let mut random = Generator::new(14);
    let len = lengths::small();
    let tame =
        random.shaped(&DataType::Utf8View, len, Shape(Spread::Narrow, Nulls::Some, Layout::Whole));
    let (views, buffers, nulls) = tame.host.as_string_view().clone().into_parts();
    let wild_views =
        (0..len).map(|row| if tame.host.is_null(row) { u128::MAX >> 1 } else { views[row] });
    // SAFETY: only null slots hold invalid views, which the Arrow format allows, and nothing here
    // reads a null slot.
    let wild = unsafe { StringViewArray::new_unchecked(wild_views.collect(), buffers, nulls) };
    let wild = Column { device: Array::from_arrow(&wild).unwrap(), ..tame.clone() };

    assert_compare(&wild, CompareOp::Le, &tame);
    assert_reductions(&wild);
    assert_lexsort(std::slice::from_ref(&wild), &[SortOptions::default()], 10);
    assert_cells(&cells(&wild.device.to_arrow().unwrap()), &cells(&tame.host), &wild.label);
}

#[test]
fn a_column_computes_after_export_and_its_export_outlives_it() {
    let mut random = Generator::new(15);
    let len = lengths::medium();
    let keep_all = Column::of(BooleanArray::from(vec![true; len]));
    for data_type in [DataType::Int64, DataType::Utf8View] {
        let source = random.column(&data_type, len);
        let device = source.device.filter(&keep_all.device).unwrap();
        let exported = device.to_arrow().unwrap();
        assert_reductions(&Column { device, ..source.clone() });

        // These results would overwrite the export if its memory had gone back to a pool.
        for _ in 0..3 {
            assert_filter(&random.column(&data_type, len), &keep_all);
        }
        assert_cells(&cells(&exported), &cells(&source.host), &source.label);
    }
}

#[test]
fn a_column_outlives_its_source() {
    let mut random = Generator::new(16);
    let ascending = || Int32Array::from_iter_values(0..lengths::medium() as i32);
    let device = Array::from_arrow(&ascending()).unwrap();
    // This column would take over the source's memory if the import had not kept it.
    assert_reductions(&random.column(&DataType::Int32, device.len()));
    assert_reductions(&Column { device, ..Column::of(ascending()) });
}
