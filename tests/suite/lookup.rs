//! `is_in` and `index_in` with a column for the set.

use std::collections::HashMap;

use arrow::array::{BooleanArray, Decimal128Array, Int32Array, Int64Array, UInt64Array};
use arrow::datatypes::DataType::*;
use arrowmetal::Error::InvalidInput;
use arrowmetal::NullMatching::{self, *};

use crate::check::*;
use crate::columns::{Column, Generator, Spread, lengths, types};
use crate::oracle::value::{Cell, Value, cells};

fn key(cell: Cell) -> Cell {
    match cell {
        Some(Value::Float(bits)) if f64::from_bits(bits).is_nan() => Some(Value::float(f64::NAN)),
        Some(Value::Float(bits)) => Some(Value::float(f64::from_bits(bits) + 0.0)),
        other => other,
    }
}

fn assert_lookup(column: &Column, set: &Column, nulls: NullMatching) {
    let first: HashMap<_, _> = cells(&set.host)
        .into_iter()
        .map(key)
        .enumerate()
        .rev()
        .map(|(index, cell)| (cell, index as i32))
        .collect();
    let index =
        |cell: &Cell| first.get(&key(*cell)).copied().filter(|_| cell.is_some() || nulls == Match);
    let found = |cell: &Cell| match (index(cell), nulls) {
        (None, EmitNull | Inconclusive) if cell.is_none() => None,
        (None, Inconclusive) if first.contains_key(&None) => None,
        (index, _) => Some(index.is_some()),
    };
    let (rows, label) =
        (cells(&column.host), format!("{} in {}, {nulls:?}", column.label, set.label));
    assert_same(
        column.device.index_in(&set.device, nulls),
        &rows.iter().map(index).collect::<Int32Array>(),
        &label,
    );
    assert_same(
        column.device.is_in(&set.device, nulls),
        &rows.iter().map(found).collect::<BooleanArray>(),
        &label,
    );
}

#[test]
fn every_storage_is_looked_up() {
    let mut random = Generator::new(180);
    let mut modes = [Skip, Match, EmitNull, Inconclusive].into_iter().cycle();
    for data_type in types::one_of_each_storage() {
        let column = random.spread(&data_type, lengths::small(), Spread::Edges);
        for set in
            [column.slice(3, 0), column.slice(5, 9), random.spread(&data_type, 700, Spread::Edges)]
        {
            assert_lookup(&column, &set, modes.next().unwrap());
        }
    }
}

#[test]
fn types_that_differ_match_exactly() {
    let signed = Column::of(Int64Array::from(vec![-1, i64::MAX, 7]));
    assert_lookup(
        &signed,
        &Column::of(UInt64Array::from(vec![u64::MAX, 7, i64::MAX as u64])),
        Skip,
    );
    let tenths = Decimal128Array::from(vec![75, 70, -10]).with_precision_and_scale(3, 1).unwrap();
    let found = signed.device.index_in(&Column::of(tenths).device, Skip);
    assert_same(found, &Int32Array::from(vec![Some(2), None, Some(1)]), "integers among decimals");
    let text = Generator::new(181).column(&Utf8, 3);
    assert_refused(signed.device.is_in(&text.device, Skip), InvalidInput, &["Int64", "Utf8"]);
}
