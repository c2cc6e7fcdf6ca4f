//! `Plan`: a handle on an [`arrowmetal::Plan`], which shares the nodes of its inputs.

use std::collections::HashSet;

use arrow::array::{Array, ArrayRef, make_array, new_empty_array};
use arrow::datatypes::{DataType, FieldRef};
use arrow::ffi::FFI_ArrowSchema;
use arrowmetal::{Aggregation, AsOfJoin, Error, ExplodeOptions, Join};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyCapsule;

use crate::batches::Batches;
use crate::boundary::{DropDetached, detached, error, exception};
use crate::capsules;
use crate::column::Column;
use crate::expr::{Key, Operand, sort_keys};
use crate::reader::detached_reading;
use crate::source::Source;

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Plan(pub arrowmetal::Plan);

/// Expressions, each with the name of its column.
type Outputs = Vec<(PyBackedStr, Operand)>;
type Sources = Vec<Py<Source>>;

fn outputs(outputs: &Outputs) -> impl Iterator<Item = (&str, arrowmetal::Expr)> {
    outputs.iter().map(|(name, expr)| (&**name, expr.0.clone()))
}

fn aggregations(aggregates: &Outputs) -> impl Iterator<Item = Aggregation> {
    outputs(aggregates).map(|(name, expr)| Aggregation::of(name, expr))
}

impl Plan {
    pub fn with_sources<T: Send>(
        &self,
        py: Python<'_>,
        sources: &[Py<Source>],
        work: impl FnOnce(&arrowmetal::Plan, &[&arrowmetal::Source]) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let sources: Vec<_> = sources.iter().map(|source| &*source.get().0).collect();
        detached_reading(py, || work(&self.0, &sources))
    }
}

#[pymethods]
impl Plan {
    #[staticmethod]
    fn from_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        detached(py, || json.parse()).map(Self)
    }

    /// Raises the mistake that was made in building it, if any, as running it would.
    fn check(&self) -> PyResult<()> {
        self.0.built().map_err(exception)
    }

    fn to_json(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || self.0.to_json())
    }

    #[staticmethod]
    #[pyo3(signature = (source, columns=None))]
    fn scan(source: &str, columns: Option<Vec<PyBackedStr>>) -> Self {
        Self(match columns {
            Some(names) => {
                arrowmetal::Plan::scan_columns(source, &Vec::from_iter(names.iter().map(|n| &**n)))
            }
            None => arrowmetal::Plan::scan(source),
        })
    }

    #[staticmethod]
    fn concat(plans: Vec<Py<Plan>>) -> Self {
        Self(arrowmetal::Plan::concat(plans.iter().map(|plan| plan.get().0.clone())))
    }

    fn filter(&self, predicate: Operand) -> Self {
        Self(self.0.clone().filter(predicate.0))
    }

    fn assertion(&self, predicate: Operand) -> Self {
        Self(self.0.clone().assert(predicate.0))
    }

    fn select(&self, exprs: Outputs) -> Self {
        Self(self.0.clone().select(outputs(&exprs)))
    }

    fn with_columns(&self, exprs: Outputs) -> Self {
        Self(self.0.clone().with_columns(outputs(&exprs)))
    }

    fn aggregate(&self, aggregates: Outputs) -> Self {
        Self(self.0.clone().aggregate(aggregations(&aggregates)))
    }

    fn group_by(&self, keys: Outputs, aggregates: Outputs) -> Self {
        Self(self.0.clone().group_by(outputs(&keys), aggregations(&aggregates)))
    }

    fn sort(&self, keys: Vec<Key>) -> PyResult<Self> {
        let keys = sort_keys(keys)?;
        Ok(Self(self.0.clone().sort(keys)))
    }

    fn slice(&self, offset: usize, count: usize) -> Self {
        Self(self.0.clone().slice(offset, count))
    }

    fn unique(&self, subset: Option<Vec<Operand>>, keep: &str) -> PyResult<Self> {
        let keep = keep.parse().map_err(exception)?;
        Ok(Self(match subset {
            Some(keys) => self.0.clone().unique_by(keys.into_iter().map(|key| key.0), keep),
            None => self.0.clone().unique(None, keep),
        }))
    }

    #[pyo3(signature = (right, how, on, *, nulls_equal=false, predicate=None, suffix="_right"))]
    fn join(
        &self,
        right: &Plan,
        how: &str,
        on: Vec<(Operand, Operand)>,
        nulls_equal: bool,
        predicate: Option<Operand>,
        suffix: &str,
    ) -> PyResult<Self> {
        let join =
            Join::new(how.parse().map_err(exception)?).nulls_equal(nulls_equal).suffix(suffix);
        let join = on.into_iter().fold(join, |join, (left, right)| join.on(left.0, right.0));
        let join = predicate.into_iter().fold(join, |join, predicate| join.predicate(predicate.0));
        Ok(Self(self.0.clone().join(right.0.clone(), join)))
    }

    #[pyo3(signature = (right, on, by, strategy="backward", tolerance=None, suffix="_right"))]
    fn join_asof(
        &self,
        right: &Plan,
        on: (Operand, Operand),
        by: Vec<(Operand, Operand)>,
        strategy: &str,
        tolerance: Option<u64>,
        suffix: &str,
    ) -> PyResult<Self> {
        let join = AsOfJoin::on(on.0.0, on.1.0).strategy(strategy.parse().map_err(exception)?);
        let join = by.into_iter().fold(join, |join, (left, right)| join.by(left.0, right.0));
        let join = tolerance.into_iter().fold(join.suffix(suffix), AsOfJoin::tolerance);
        Ok(Self(self.0.clone().join_asof(right.0.clone(), join)))
    }

    /// Each of `specs` is a window's JSON.
    fn window(&self, specs: Vec<PyBackedStr>) -> PyResult<Self> {
        let windows: Result<Vec<_>, Error> = specs.iter().map(|spec| spec.parse()).collect();
        let windows = windows.map_err(exception)?;
        Ok(Self(self.0.clone().window(windows)))
    }

    fn explode(&self, column: &str, keep_empty: bool, keep_null: bool) -> Self {
        Self(self.0.clone().explode_with(column, ExplodeOptions { keep_empty, keep_null }))
    }

    /// The names of the sources that it scans, and of the columns that its steps read.
    fn references(&self) -> [HashSet<&str>; 2] {
        self.0.references()
    }

    fn any_order(&self) -> Self {
        Self(self.0.clone().any_order())
    }

    /// Each column with no rows.
    fn schema(&self, py: Python<'_>, sources: Sources) -> PyResult<Vec<(String, Chunk)>> {
        let schema = self.with_sources(py, &sources, arrowmetal::Plan::schema)?;
        let empty = |field: &FieldRef| Chunk(new_empty_array(field.data_type()).into());
        Ok(schema.fields().iter().map(|field| (field.name().clone(), empty(field))).collect())
    }

    fn scanned_columns(
        &self,
        py: Python<'_>,
        sources: Sources,
        optimize: bool,
    ) -> PyResult<Vec<(String, String)>> {
        self.with_sources(py, &sources, |plan, sources| {
            let prepared = plan.prepare(sources, optimize)?;
            let columns = prepared.scanned_columns().into_iter();
            Ok(columns.map(|(source, name)| (source.into(), name.into())).collect())
        })
    }

    fn explain(
        &self,
        py: Python<'_>,
        sources: Sources,
        optimize: bool,
        analyze: bool,
    ) -> PyResult<String> {
        let explain =
            if analyze { arrowmetal::Plan::explain_analyze } else { arrowmetal::Plan::explain };
        self.with_sources(py, &sources, |plan, sources| explain(plan, sources, optimize))
    }

    fn run(
        &self,
        py: Python<'_>,
        sources: Sources,
        optimize: bool,
    ) -> PyResult<Vec<(String, Column)>> {
        self.with_sources(py, &sources, |plan, sources| {
            let result = plan.run(sources, optimize)?;
            let column = |at| Ok((result.column_name(at)?.into(), result.column(at)?));
            (0..result.column_count()).map(column).collect::<Result<Vec<_>, _>>()
        })
        .map(|columns| columns.into_iter().map(|(name, array)| (name, array.into())).collect())
    }

    fn collect_batches(
        &self,
        py: Python<'_>,
        sources: Sources,
        optimize: bool,
    ) -> PyResult<Batches> {
        self.with_sources(py, &sources, |plan, sources| plan.collect_batches(sources, optimize))
            .map(Into::into)
    }

    fn collect(
        &self,
        py: Python<'_>,
        sources: Sources,
        optimize: bool,
    ) -> PyResult<Vec<(String, Vec<Chunk>)>> {
        self.with_sources(py, &sources, |plan, sources| chunks(&plan.collect(sources, optimize)?))
    }
}

/// Each column's name and chunks.
pub fn chunks(result: &arrowmetal::PlanResult) -> Result<Vec<(String, Vec<Chunk>)>, Error> {
    let chunks = |at| result.chunks(at).map(|chunks| chunks.into_iter().map(Chunk::from).collect());
    (0..result.column_count()).map(|at| Ok((result.column_name(at)?.into(), chunks(at)?))).collect()
}

/// Part of a result, in host memory.
#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Chunk(DropDetached<ArrayRef>);

impl From<ArrayRef> for Chunk {
    fn from(array: ArrayRef) -> Self {
        Self(array.into())
    }
}

#[pymethods]
impl Chunk {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// Its type, as a C format string.
    fn format(&self) -> PyResult<String> {
        Ok(capsules::c_schema(self.0.data_type())?.format().into())
    }

    /// The same values under another type of their width, which is given as a C format string.
    fn view(&self, format: &str) -> PyResult<Self> {
        let schema = FFI_ArrowSchema::try_new(format, vec![], None).map_err(error)?;
        let (from, to) = (self.0.data_type(), DataType::try_from(&schema).map_err(error)?);
        if from.primitive_width().is_none() || from.primitive_width() != to.primitive_width() {
            return Err(error(format!("values of type {from} cannot be viewed as {to}")));
        }
        // SAFETY: primitive types of one width have the same layout, and every value is valid in it.
        let data = unsafe { self.0.to_data().into_builder().data_type(to).build_unchecked() };
        Ok(make_array(data).into())
    }

    /// The protocol lets a producer ignore the requested schema.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        let _ = requested_schema;
        Ok((capsules::export_schema(py, self.0.data_type())?, capsules::export_array(py, &self.0)?))
    }
}
