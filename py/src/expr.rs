//! `Expr`: a hashable handle on an [`arrowmetal::Expr`]. A mistake in building one is raised by the
//! step or query that is given it.

use arrow::array::{BinaryArray, Float16Array};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Float16Type};
use arrowmetal::{SortKey, WindowFrame, WindowFunction, WindowSpec, lit, parse_type};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};

use crate::aggregate::Aggregate;
use crate::boundary::{error, exception};
use crate::capsules;
use crate::sort::Order;

#[pyclass(frozen, eq, hash, module = "arrowmetal._native")]
#[derive(PartialEq, Hash)]
pub struct Expr(pub arrowmetal::Expr);

/// An `Expr`, an object that holds one as its `expr`, or a scalar as a literal. Numbers adapt to
/// the other operands.
pub struct Operand(pub arrowmetal::Expr);

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(if let Ok(expr) = value.cast_exact::<Expr>() {
            expr.get().0.clone()
        } else if let Ok(text) = value.cast::<PyString>() {
            lit(text.to_str()?)
        } else if let Ok(flag) = value.cast::<PyBool>() {
            lit(flag.is_true())
        } else if let Ok(number) = value.cast::<PyFloat>() {
            lit(number.value())
        } else if value.is_instance_of::<PyInt>() {
            let integer = value.extract::<i64>().map(lit);
            let integer = integer.or_else(|_| value.extract::<u64>().map(lit));
            integer.map_err(|_| error("an int without a type must be a 64-bit integer"))?
        } else {
            value.getattr(intern!(value.py(), "expr"))?.cast::<Expr>()?.get().0.clone()
        }))
    }
}

/// An expression to sort by, and its order.
pub type Key = (Operand, Order);

pub fn sort_keys(keys: Vec<Key>) -> PyResult<Vec<SortKey>> {
    let key = |(expr, order): Key| Ok(SortKey::new(expr.0, order.options().map_err(exception)?));
    keys.into_iter().map(key).collect()
}

#[pymethods]
impl Expr {
    #[staticmethod]
    fn parse(text: &str) -> PyResult<Self> {
        text.parse().map(Self).map_err(exception)
    }

    #[staticmethod]
    fn column(name: &str) -> Self {
        Self(arrowmetal::col(name))
    }

    /// A literal of the type that an expression's text calls `type_name`, from what a column of it
    /// stores. `None` is null.
    #[staticmethod]
    #[pyo3(signature = (value, type_name=None))]
    fn literal(value: &Bound<'_, PyAny>, type_name: Option<&str>) -> PyResult<Self> {
        use arrowmetal::Expr as Core;
        let Some(type_name) = type_name else { return Ok(Self(value.extract::<Operand>()?.0)) };
        Ok(Self(match parse_type(type_name).map_err(exception)? {
            data_type if value.is_none() => Core::null(data_type),
            DataType::Boolean => lit(value.extract::<bool>()?),
            DataType::Utf8 => lit(value.extract::<&str>()?),
            DataType::Binary => Core::value(&BinaryArray::from(vec![value.extract::<&[u8]>()?])),
            DataType::Float64 => Core::typed(value.extract::<f64>()?),
            DataType::Float32 => Core::typed(value.extract::<f32>()?),
            DataType::Float16 => {
                let half = <Float16Type as ArrowPrimitiveType>::Native::from_f64(value.extract()?);
                Core::value(&Float16Array::from(vec![half]))
            }
            data_type => Core::stored(data_type, value.extract()?),
        }))
    }

    /// A literal from an Arrow array of one row.
    #[staticmethod]
    fn value(row: &Bound<'_, PyAny>) -> PyResult<Self> {
        let value = arrowmetal::Expr::value(&capsules::import_array(row)?);
        value.built().map_err(exception).and(Ok(Self(value)))
    }

    #[staticmethod]
    #[pyo3(signature = (name, *arguments))]
    fn call(name: &str, arguments: Vec<Operand>) -> Self {
        Self(arrowmetal::Expr::call(name, arguments.into_iter().map(|argument| argument.0)))
    }

    /// Without an operand, `count` counts rows.
    #[staticmethod]
    fn aggregate(aggregate: Aggregate, operand: Option<Operand>) -> PyResult<Self> {
        Ok(Self::of_window(WindowFunction::Whole(aggregate.agg().map_err(exception)?), operand))
    }

    #[staticmethod]
    fn window(function: &str, operand: Option<Operand>, n: usize) -> PyResult<Self> {
        Ok(Self::of_window(WindowFunction::named(function, n).map_err(exception)?, operand))
    }

    #[pyo3(signature = (partition_by, order_by, *, rows=None, is_independent=false))]
    fn over(
        &self,
        partition_by: Vec<Operand>,
        order_by: Vec<Key>,
        rows: Option<(Option<i64>, Option<i64>)>,
        is_independent: bool,
    ) -> PyResult<Self> {
        use std::ops::Bound::{Included, Unbounded};
        let spec = if is_independent { WindowSpec::new().independent() } else { WindowSpec::new() };
        let spec = partition_by.into_iter().fold(spec, |spec, key| spec.partition_by(key.0));
        let spec = sort_keys(order_by)?.into_iter().fold(spec, WindowSpec::order_by);
        let bound = |offset: Option<i64>| offset.map_or(Unbounded, Included);
        let frame = rows.map(|(start, end)| WindowFrame::rows((bound(start), bound(end))));
        Ok(Self(self.0.clone().over(frame.into_iter().fold(spec, WindowSpec::frame))))
    }

    /// The column's name, if it only reads one.
    #[getter]
    fn column_name(&self) -> Option<&str> {
        self.0.as_column()
    }

    /// The calls, columns and literals in it. A part that is used twice counts twice.
    #[getter]
    fn size(&self) -> usize {
        self.0.forms()
    }

    /// Whether it has no aggregate or window.
    #[getter]
    fn is_row_wise(&self) -> bool {
        self.0.is_row_wise()
    }

    /// Raises the mistake that was made in building it, if any.
    fn check(&self) -> PyResult<()> {
        self.0.built().map_err(exception)
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

impl Expr {
    fn of_window(function: WindowFunction, operand: Option<Operand>) -> Self {
        Self(arrowmetal::Expr::window_call(function, operand.map(|operand| operand.0)))
    }
}
