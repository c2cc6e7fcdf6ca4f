//! Assertions that compare a device result with the oracle's.

mod element_wise;
mod operations;
mod split;

use std::fmt::Debug;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::DataType;
use arrowmetal::{Array, Error, Result, Scalar};

use crate::oracle::tree::{Tree, trees};
use crate::oracle::value::{Cell, cells};
pub use element_wise::*;
pub use operations::*;
pub use split::*;

/// Exports a result, which must be valid Arrow and agree with what the handle says of it.
#[track_caller]
pub fn export(result: Result<Array>, label: &str) -> ArrayRef {
    let array = result.expect(label);
    let host = array.to_arrow().expect(label);
    host.to_data().validate_full().expect(label);
    assert_eq!(array.len(), host.len(), "len of {label}");
    assert_eq!(array.data_type(), host.data_type(), "type of {label}");
    assert_eq!(arrowmetal::stats().host_fallbacks, 0, "host fallbacks up to {label}");
    host
}

#[track_caller]
pub fn assert_cells<T: PartialEq + Debug>(actual: &[T], expected: &[T], label: &str) {
    assert_eq!(actual.len(), expected.len(), "rows of {label}");
    let mut wrong = (0..actual.len()).filter(|&row| actual[row] != expected[row]);
    if let Some(row) = wrong.next() {
        let (actual, expected, more) = (&actual[row], &expected[row], wrong.count());
        panic!("{label}: row {row} is {actual:?}, not {expected:?}; {more} more rows differ");
    }
}

/// The result has this type and these rows, bit for bit.
#[track_caller]
pub fn assert_rows(result: Result<Array>, data_type: &DataType, expected: &[Cell], label: &str) {
    let actual = export(result, label);
    assert_eq!(actual.data_type(), data_type, "type of {label}");
    assert_cells(&cells(&actual), expected, label);
}

/// As [`assert_rows`], for a result that may be nested.
#[track_caller]
pub fn assert_trees(result: Result<Array>, data_type: &DataType, expected: &[Tree], label: &str) {
    let actual = export(result, label);
    assert_eq!(actual.data_type(), data_type, "type of {label}");
    assert_cells(&trees(&actual), expected, label);
}

/// The result has the type and the rows of `expected`, bit for bit.
#[track_caller]
pub fn assert_same(result: Result<Array>, expected: &dyn arrow::array::Array, label: &str) {
    assert_rows(result, expected.data_type(), &cells(expected), label);
}

/// The call fails with the variant that `kind` builds and a message that has all of `words`.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: fn(String) -> Error, words: &[&str]) {
    let Err(error) = result else {
        panic!("no error, where one that names {words:?} is due");
    };
    let expected = kind(String::new());
    let same_kind = std::mem::discriminant(&error) == std::mem::discriminant(&expected);
    assert!(same_kind, "{error:?} is not of the kind of {expected:?}");
    let message = error.to_string();
    for word in words {
        assert!(message.contains(word), "{message:?} does not name {word:?}");
    }
}

/// The call fails as in [`assert_error`], and the next call works.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, kind: fn(String) -> Error, words: &[&str]) {
    assert_error(result, kind, words);
    assert_still_computes();
}

#[track_caller]
pub fn assert_still_computes() {
    let column = Array::from_arrow(&Int64Array::from(vec![3, 4, 5])).unwrap();
    assert_eq!(column.sum().unwrap(), Some(Scalar::Int64(3 + 4 + 5)));
}
