//! Distinct values, their counts, and dictionary encoding.

use std::collections::HashMap;

use arrow::datatypes::DataType;
use arrowmetal::{DistinctOrder, SortOptions};

use crate::check::*;
use crate::columns::{Column, Generator, Spread, lengths, types};
use crate::oracle::order::compare;
use crate::oracle::statistics::{identity, value_counts};
use crate::oracle::value::{Value, cells};

fn assert_distinct(column: &Column, order: DistinctOrder) {
    let label = |what| format!("{what} of {}, {order:?}", column.label);
    let rows = cells(&column.host);
    let mut counted = value_counts(&rows);
    if order == DistinctOrder::Sorted {
        counted.retain(|(value, _)| value.is_some());
        counted.sort_by(|a, b| compare(a.0, b.0, SortOptions::default()));
    }
    let (mut values, counts): (Vec<_>, Vec<_>) =
        counted.into_iter().map(|(value, count)| (value, Some(Value::Int(count as i128)))).unzip();
    assert_rows(column.device.unique(order), column.data_type(), &values, &label("unique"));

    let actual = column.device.value_counts(order).expect(&column.label);
    assert_rows(Ok(actual.0), column.data_type(), &values, &label("counted values"));
    assert_rows(Ok(actual.1), &DataType::Int64, &counts, &label("counts"));

    values.retain(Option::is_some);
    let codes: HashMap<_, _> = values.iter().copied().map(identity).zip(0..).collect();
    let code = |&row: &_| codes.get(&identity(row)).copied().map(Value::Int);
    let actual = column.device.dictionary_encode(order).expect(&column.label);
    let codes: Vec<_> = rows.iter().map(code).collect();
    assert_rows(Ok(actual.0), &DataType::Int32, &codes, &label("codes"));
    assert_rows(Ok(actual.1), types::decoded(column.data_type()), &values, &label("dictionary"));
}

fn assert_both_orders(column: &Column) {
    assert_distinct(column, DistinctOrder::FirstAppearance);
    assert_distinct(column, DistinctOrder::Sorted);
}

#[test]
fn every_storage_has_distinct_values() {
    let mut data_types = types::one_of_each_storage();
    data_types.push(types::dictionary(DataType::UInt16, DataType::Float64));
    Generator::new(220).for_short_cases(&data_types, |_, column| assert_both_orders(&column));
}

#[test]
fn a_long_column_has_few_distinct_values_or_many() {
    let mut random = Generator::new(221);
    for spread in [Spread::Narrow, Spread::Full] {
        let len = lengths::medium().min(lengths::MEDIUM);
        assert_both_orders(&random.spread(&DataType::Int64, len, spread));
    }
}
