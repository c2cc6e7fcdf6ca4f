//! Element-wise functions, by name. Their operands are columns or scalars.

use arrow::array::ArrayRef;
use arrowmetal::{Array, Error, Operand};
use pyo3::prelude::*;

use crate::capsules;
use crate::column::Column;

/// The owner of an [`Operand`]: a `Column`, or an Arrow array of one row.
#[derive(FromPyObject)]
pub enum Argument {
    Column(Py<Column>),
    Value(#[pyo3(from_py_with = capsules::import_array)] ArrayRef),
}

impl Argument {
    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Column(column) => Operand::Column(&column.get().array),
            Self::Value(value) => Operand::Value(value.as_ref()),
        }
    }
}

pub fn unary(array: &Array, op: &str) -> Result<Array, Error> {
    match op {
        "byte_length" => array.byte_length(),
        "char_length" => array.char_length(),
        "upper" => array.upper(),
        "lower" => array.lower(),
        "hash32" => array.hash32(),
        "hash64" => array.hash64(),
        _ => array.unary(op.parse()?),
    }
}

pub fn test_strings(array: &Array, op: &str, pattern: &str) -> Result<Array, Error> {
    match op {
        "str_equals" => array.str_equals(pattern),
        "starts_with" => array.starts_with(pattern),
        "ends_with" => array.ends_with(pattern),
        "str_contains" => array.str_contains(pattern),
        "str_matches" => array.str_matches(pattern),
        _ => Err(Error::InvalidInput(format!("no string test is named {op}"))),
    }
}

#[pyfunction]
pub fn arith(py: Python<'_>, left: Argument, op: &str, right: Argument) -> PyResult<Column> {
    Column::compute(py, || arrowmetal::arith(left.operand(), op.parse()?, right.operand()))
}

#[pyfunction]
pub fn coalesce(py: Python<'_>, operands: Vec<Argument>) -> PyResult<Column> {
    Column::compute(py, || {
        arrowmetal::coalesce(&operands.iter().map(Argument::operand).collect::<Vec<_>>())
    })
}
