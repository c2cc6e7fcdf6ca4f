//! Runs one operation on the device and on the host, and asserts that the two agree.

use std::cmp::Ordering::{Equal, Greater, Less};

use arrow::array::{AsArray, UInt32Array};
use arrow::compute::{filter, take};
use arrow::datatypes::DataType;
use arrowmetal::{Agg, Array, CompareOp, Error, GroupBy, Result, SortOptions};

use super::{assert_cells, assert_refused, assert_rows, assert_same, export};
use crate::columns::{Column, devices, labels};
use crate::oracle::aggregate::{self, TooManyDigits, aggregate, result_type};
use crate::oracle::value::{Cell, Value, cells};
use crate::oracle::{group, order};

pub const COMPARISONS: [CompareOp; 6] =
    [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le, CompareOp::Gt, CompareOp::Ge];

/// `result` compares `left` with `right`, whose one row, if it has just one, serves for all.
pub fn assert_comparison(
    result: Result<Array>,
    left: &Column,
    op: CompareOp,
    right: &dyn arrow::array::Array,
) {
    let holds = |(a, b): (Cell, Cell)| {
        let order = a?.ieee_cmp(b?);
        let holds = match op {
            CompareOp::Eq => order == Some(Equal),
            CompareOp::Ne => order != Some(Equal),
            CompareOp::Lt => order == Some(Less),
            CompareOp::Le => matches!(order, Some(Less | Equal)),
            CompareOp::Gt => order == Some(Greater),
            CompareOp::Ge => matches!(order, Some(Greater | Equal)),
        };
        Some(Value::Int(holds.into()))
    };
    let pairs = cells(&left.host).into_iter().zip(cells(right).into_iter().cycle());
    let expected: Vec<_> = pairs.map(holds).collect();
    let label = format!("{} {op:?} {} x {}", left.label, right.data_type(), right.len());
    assert_rows(result, &DataType::Boolean, &expected, &label);
}

pub fn assert_compare(left: &Column, op: CompareOp, right: &Column) {
    assert_comparison(left.device.compare(op, &right.device), left, op, &right.host);
}

pub fn assert_filter(column: &Column, mask: &Column) {
    let expected = filter(&column.host, mask.host.as_boolean()).unwrap();
    let label = format!("{} filtered by {}", column.label, mask.label);
    assert_same(column.device.filter(&mask.device), &expected, &label);
}

pub fn assert_take(column: &Column, indices: &Column) {
    let rows = cells(&column.host);
    let taken = |index: Cell| rows[index?.as_int().unwrap() as usize];
    let expected: Vec<_> = cells(&indices.host).into_iter().map(taken).collect();
    let label = format!("{} taken at {}", column.label, indices.label);
    assert_rows(column.device.take(&indices.device), column.data_type(), &expected, &label);
}

/// Checks argsort, sort and the top `k`.
pub fn assert_sort(column: &Column, options: SortOptions, k: usize) {
    let order = UInt32Array::from(order::lexsort(&[cells(&column.host)], &[options]));
    let label = |what: &str| format!("{what} of {} with {options:?}", column.label);
    assert_same(column.device.argsort_with(options), &order, &label("argsort"));
    let sorted = take(&column.host, &order, None).unwrap();
    assert_same(column.device.sort_with(options), &sorted, &label("sort"));
    let top = order.slice(0, k.min(order.len()));
    assert_same(column.device.top_k_with(k, options), &top, &label(&format!("top {k}")));
}

/// Checks lexsort and its top `k`.
pub fn assert_lexsort(keys: &[Column], options: &[SortOptions], k: usize) {
    let rows: Vec<_> = keys.iter().map(|key| cells(&key.host)).collect();
    let order = UInt32Array::from(order::lexsort(&rows, options));
    let label = format!("lexsort of {} with {options:?}", labels(keys));
    assert_same(arrowmetal::lexsort(&devices(keys), options), &order, &label);
    let top = arrowmetal::lexsort_top_k(&devices(keys), options, k);
    assert_same(top, &order.slice(0, k.min(order.len())), &format!("top {k} of {label}"));
}

pub fn assert_reduce(column: &Column, agg: Agg) {
    let all_rows = (0..column.len() as u32).collect();
    assert_aggregate(column.device.reduce(agg), agg, column, &[all_rows], "all rows");
}

/// Checks every aggregate that the column's type supports.
pub fn assert_reductions(column: &Column) {
    for agg in aggregate::supported(column.data_type()) {
        assert_reduce(column, agg);
    }
}

/// A group-by whose groups are checked, on which aggregates can be checked.
pub struct Grouped {
    pub device: GroupBy,
    groups: Vec<Vec<u32>>,
    label: String,
}

/// Checks the number of groups, their keys and each row's group id.
pub fn assert_group_by(keys: &[Column]) -> Grouped {
    let label = format!("groups by {}", labels(keys));
    let groups = group::groups(&keys.iter().map(|key| key.host.as_ref()).collect::<Vec<_>>());
    let device = arrowmetal::group_by(&devices(keys)).expect(&label);
    assert_eq!(device.group_count(), groups.len(), "number of {label}");
    assert_eq!(device.key_column_count(), keys.len(), "key columns of {label}");

    let first_rows = UInt32Array::from_iter_values(groups.iter().map(|rows| rows[0]));
    for (index, key) in keys.iter().enumerate() {
        let expected = take(&key.host, &first_rows, None).unwrap();
        assert_same(device.keys(index), &expected, &format!("key {index} of {label}"));
    }
    let mut ids = vec![None; keys[0].len()];
    for (id, rows) in groups.iter().enumerate() {
        rows.iter().for_each(|&row| ids[row as usize] = Some(Value::Int(id as i128)));
    }
    assert_rows(device.ids(), &DataType::Int32, &ids, &format!("ids of {label}"));
    Grouped { device, groups, label }
}

impl Grouped {
    /// `result` is `agg` of `values` over these groups.
    pub fn assert_result(&self, result: Result<Array>, agg: Agg, values: &Column) {
        assert_aggregate(result, agg, values, &self.groups, &self.label);
    }

    pub fn assert_agg(&self, agg: Agg, values: &Column) {
        self.assert_result(self.device.agg(agg, argument(agg, values)), agg, values);
    }

    /// Checks several aggregates computed in one pass.
    pub fn assert_agg_many(&self, aggregates: &[(Agg, &Column)]) {
        let requests: Vec<_> =
            aggregates.iter().map(|&(agg, values)| (agg, argument(agg, values))).collect();
        let results = self.device.agg_many(&requests).expect(&self.label);
        assert_eq!(results.len(), aggregates.len(), "results over {}", self.label);
        for (result, &(agg, values)) in results.into_iter().zip(aggregates) {
            self.assert_result(Ok(result), agg, values);
        }
    }

    /// Checks every aggregate that the type of `values` supports.
    pub fn assert_aggregates(&self, values: &Column) {
        for agg in aggregate::supported(values.data_type()) {
            self.assert_agg(agg, values);
        }
    }
}

fn argument(agg: Agg, values: &Column) -> Option<&Array> {
    (!matches!(agg, Agg::CountAll)).then_some(&values.device)
}

fn assert_aggregate(
    result: Result<Array>,
    agg: Agg,
    values: &Column,
    groups: &[Vec<u32>],
    over: &str,
) {
    let label = format!("{agg:?} of {} over {over}", values.label);
    let rows = cells(&values.host);
    let of_group = |group: &Vec<u32>| {
        aggregate(agg, values.data_type(), group.iter().map(|&row| rows[row as usize]))
    };
    let expected = match groups.iter().map(of_group).collect() {
        Ok(expected) => expected,
        Err(TooManyDigits) => return assert_refused(result, Error::InvalidInput, &["38"]),
    };
    let actual = export(result, &label);
    assert_eq!(
        Some(actual.data_type()),
        result_type(agg, values.data_type()).as_ref(),
        "type of {label}"
    );
    if matches!(agg, Agg::Sum | Agg::Mean) {
        assert_cells(&with_one_nan(cells(&actual)), &with_one_nan(expected), &label);
    } else {
        assert_cells(&cells(&actual), &expected, &label);
    }
}

/// The sign and payload of a computed NaN are unspecified.
pub fn with_one_nan(mut cells: Vec<Cell>) -> Vec<Cell> {
    let nans = cells.iter_mut().flatten().filter(|value| value.is_nan());
    nans.for_each(|nan| *nan = Value::float(f64::NAN));
    cells
}
