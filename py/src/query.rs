//! `Query`: a handle on an [`arrowmetal::Query`].

use pyo3::prelude::*;

use crate::boundary::{detached, error};
use crate::column::Column;
use crate::expr::{Expr, Operand};

/// The number of keys, the name and the key of a `group_by`.
type Grouping<E> = (usize, String, E);
/// An aggregate's name or `None` for a projection, the output's name, and its expression.
type Output<E> = (Option<String>, String, Option<E>);

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Query(arrowmetal::Query);

#[pymethods]
impl Query {
    #[new]
    fn new(py: Python<'_>, text: &str) -> PyResult<Self> {
        detached(py, || text.parse()).map(Self)
    }

    #[staticmethod]
    fn of(
        predicate: Option<Operand>,
        grouping: Option<Grouping<Operand>>,
        outputs: Vec<Output<Operand>>,
    ) -> PyResult<Self> {
        let mut query = arrowmetal::Query::new();
        query = predicate.into_iter().fold(query, |query, predicate| query.filter(predicate.0));
        if let Some((count, name, key)) = grouping {
            query = query.group_by(&name, key.0, count);
        }
        for (function, name, operand) in outputs {
            query = match (function.as_deref(), operand.map(|operand| operand.0)) {
                (None, Some(expr)) => query.project(&name, expr),
                (Some("sum"), Some(expr)) => query.sum(&name, expr),
                (Some("min"), Some(expr)) => query.min(&name, expr),
                (Some("max"), Some(expr)) => query.max(&name, expr),
                (Some("mean"), Some(expr)) => query.mean(&name, expr),
                (Some("count"), Some(expr)) => query.count(&name, expr),
                (Some("count"), None) => query.count_rows(&name),
                _ => return Err(error(format!("a query cannot have the output {name:?}"))),
            };
        }
        Ok(Self(query))
    }

    fn grouping(&self) -> Option<Grouping<Expr>> {
        self.0.grouping().map(|(count, name, key)| (count, name.into(), Expr(key.clone())))
    }

    fn outputs(&self) -> Vec<Output<Expr>> {
        let outputs = self.0.terminal_outputs().into_iter();
        outputs
            .map(|(function, name, expr)| {
                (function.map(Into::into), name.into(), expr.cloned().map(Expr))
            })
            .collect()
    }

    fn canonical(&self) -> String {
        self.0.to_string()
    }

    fn columns(&self) -> Vec<String> {
        self.0.columns()
    }

    fn returns_scalars(&self) -> bool {
        self.0.returns_scalars()
    }

    fn run(
        &self,
        py: Python<'_>,
        columns: Vec<(String, Py<Column>)>,
    ) -> PyResult<Vec<(String, Column)>> {
        let inputs: Vec<_> =
            columns.iter().map(|(name, column)| (name.as_str(), &*column.get().array)).collect();
        let outputs = detached(py, || self.0.run(&inputs))?;
        Ok(outputs.into_iter().map(|(name, array)| (name, array.into())).collect())
    }
}
