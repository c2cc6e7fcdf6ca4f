//! `Groups`: an [`arrowmetal::GroupBy`].

use arrowmetal::{Error, GroupBy};
use pyo3::prelude::*;

use crate::aggregate::Aggregate;
use crate::boundary::{DropDetached, detached};
use crate::column::Column;

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Groups(DropDetached<GroupBy>);

#[pymethods]
impl Groups {
    #[new]
    fn new(py: Python<'_>, keys: Vec<Py<Column>>) -> PyResult<Self> {
        let groups = detached(py, || arrowmetal::group_by(&Column::arrays(&keys)))?;
        Ok(Self(groups.into()))
    }

    fn __len__(&self) -> usize {
        self.0.group_count()
    }

    fn keys(&self, py: Python<'_>) -> PyResult<Vec<Column>> {
        Column::compute_many(py, || {
            let keys = (0..self.0.key_column_count()).map(|index| self.0.keys(index));
            arrowmetal::batch(|| keys.collect())
        })
    }

    fn ids(&self, py: Python<'_>) -> PyResult<Column> {
        Column::compute(py, || self.0.ids())
    }

    fn agg_many(
        &self,
        py: Python<'_>,
        requests: Vec<(Aggregate, Option<Py<Column>>)>,
    ) -> PyResult<Vec<Column>> {
        Column::compute_many(py, || {
            let requests = requests
                .iter()
                .map(|(agg, values)| Ok((agg.agg()?, values.as_ref().map(|v| &*v.get().array))))
                .collect::<Result<Vec<_>, Error>>()?;
            self.0.agg_many(&requests)
        })
    }
}
