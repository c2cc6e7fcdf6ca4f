//! Filter and drop_null.

use arrow::array::{AsArray, BooleanArray};
use arrow::compute::{filter, is_not_null};
use arrow::datatypes::DataType;
use rand::prelude::*;

use crate::check::*;
use crate::columns::{Column, Generator, devices, lengths, types};

#[test]
fn every_type_filters() {
    Generator::new(70).for_each_case(|random, column| {
        assert_filter(&column, &random.column(&DataType::Boolean, column.len()));
    });
}

#[test]
fn masks_keep_anything_from_no_rows_to_all() {
    let mut random = Generator::new(71);
    let len = lengths::medium();
    let mask = |keep: &mut dyn FnMut(usize) -> bool| {
        Column::of(BooleanArray::from_iter((0..len).map(keep)))
    };
    let masks = [
        Column::of(BooleanArray::new_null(len)),
        mask(&mut |_| false),
        mask(&mut |_| true),
        mask(&mut |row| row == len - 1),
        mask(&mut |row| row < 3 || row > len / 2),
        mask(&mut |_| random.rng.random_bool(0.01)),
        mask(&mut |_| random.rng.random_bool(0.99)),
    ];
    for data_type in [DataType::Boolean, DataType::Int16, DataType::Int64, DataType::Utf8View] {
        let column = random.column(&data_type, len);
        masks.iter().for_each(|mask| assert_filter(&column, mask));
    }
}

#[test]
fn many_columns_filter_by_one_mask() {
    let mut random = Generator::new(72);
    let len = lengths::small();
    let columns: Vec<_> =
        types::for_length(len).iter().map(|data_type| random.column(data_type, len)).collect();
    let mask = random.column(&DataType::Boolean, len);
    let results = arrowmetal::filter_columns(&devices(&columns), &mask.device).unwrap();
    assert_eq!(results.len(), columns.len());
    for (result, column) in results.into_iter().zip(&columns) {
        assert_same(
            Ok(result),
            &filter(&column.host, mask.host.as_boolean()).unwrap(),
            &column.label,
        );
    }
}

#[test]
fn drop_null_keeps_the_valid_rows() {
    Generator::new(73).for_each_case(|_, column| {
        let expected = filter(&column.host, &is_not_null(&column.host).unwrap()).unwrap();
        assert_same(column.device.drop_null(), &expected, &column.label);
    });
}

#[test]
fn filtered_columns_compute_on() {
    let mut random = Generator::new(74);
    let len = lengths::medium();
    let mask = random.column(&DataType::Boolean, len);
    let [key, values] = [DataType::Int8, DataType::Decimal128(15, 2)].map(|data_type| {
        let Column { host, device, label } = random.column(&data_type, len);
        let host = filter(&host, mask.host.as_boolean()).unwrap();
        Column { host, device: device.filter(&mask.device).unwrap(), label }
    });
    assert_sort(&values, Default::default(), 10);
    assert_group_by(&[key]).assert_aggregates(&values);
}
