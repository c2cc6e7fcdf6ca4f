//! `Query`: an [`arrowmetal::Query`], parsed from its text.

use pyo3::prelude::*;

use crate::boundary::detached;
use crate::column::Column;

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Query(arrowmetal::Query);

#[pymethods]
impl Query {
    #[new]
    fn new(py: Python<'_>, text: &str) -> PyResult<Self> {
        detached(py, || text.parse()).map(Self)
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
