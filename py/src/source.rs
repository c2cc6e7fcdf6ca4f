//! The core's `HostColumn` and `Source`.

use arrowmetal::SourceColumn;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::boundary::{DropDetached, detached};
use crate::capsules;
use crate::column::Column;
use crate::parquet::{Options, ParquetDataset, stats_dict};
use crate::reader::{ArrowStream, detached_reading};

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct HostColumn(pub DropDetached<arrowmetal::HostColumn>);

#[pymethods]
impl HostColumn {
    #[new]
    fn new(py: Python<'_>, source: Bound<'_, PyAny>) -> PyResult<Self> {
        let chunks = capsules::import_chunks(&source)?;
        detached(py, || arrowmetal::HostColumn::new(chunks)).map(|column| Self(column.into()))
    }

    fn renewed(&self) -> Self {
        Self(self.0.renewed().into())
    }

    fn is_same(&self, other: &Self) -> bool {
        self.0.is_same(&other.0)
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }

    fn unscaled(&self, py: Python<'_>) -> PyResult<Self> {
        detached(py, || self.0.unscaled()).map(|column| Self(column.into()))
    }
}

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Source(pub DropDetached<arrowmetal::Source>);

#[pymethods]
impl Source {
    /// A column is a `Column`, a `HostColumn`, or anything that exports Arrow data.
    #[new]
    fn new(py: Python<'_>, name: &str, columns: Vec<(String, Bound<'_, PyAny>)>) -> PyResult<Self> {
        let column = |(name, source): (String, Bound<'_, PyAny>)| {
            let column = match (source.cast::<Column>(), source.cast::<HostColumn>()) {
                (Ok(column), _) => SourceColumn::Device((*column.get().array).clone()),
                (_, Ok(column)) => SourceColumn::Shared((*column.get().0).clone()),
                _ => SourceColumn::Host(capsules::import_chunks(&source)?),
            };
            Ok((name, column))
        };
        let columns = columns.into_iter().map(column).collect::<PyResult<_>>()?;
        detached(py, || arrowmetal::Source::from_columns(name, columns))
            .map(|source| Self(source.into()))
    }

    #[staticmethod]
    fn parquet(
        py: Python<'_>,
        name: &str,
        dataset: &ParquetDataset,
        options: Options,
    ) -> PyResult<Self> {
        detached(py, || arrowmetal::Source::parquet(name, dataset.0.clone(), options.try_into()?))
            .map(|source| Self(source.into()))
    }

    #[staticmethod]
    fn stream(py: Python<'_>, name: &str, stream: &ArrowStream) -> PyResult<Self> {
        detached(py, || arrowmetal::Source::from_stream(name, stream.0.clone()))
            .map(|source| Self(source.into()))
    }

    fn selected_rows(&self, py: Python<'_>) -> PyResult<usize> {
        detached_reading(py, || self.0.selected_rows())
    }

    fn max_selected_rows(&self, py: Python<'_>) -> PyResult<Option<usize>> {
        detached(py, || Ok(self.0.max_selected_rows()))
    }

    fn renamed(&self, py: Python<'_>, names: Vec<String>) -> PyResult<Self> {
        detached(py, || self.0.renamed(names)).map(|source| Self(source.into()))
    }

    fn last_read_stats<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        self.0.last_read_stats().map(|stats| stats_dict(py, stats)).transpose()
    }
}
