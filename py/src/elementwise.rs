//! Functions whose operands are columns or scalars.

use arrow::array::ArrayRef;
use arrowmetal::Operand;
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
