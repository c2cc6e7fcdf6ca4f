//! The core's `placement` module.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use arrowmetal::placement::{self, Candidate, HostStep, Reason};
use pyo3::prelude::*;

use crate::boundary::{DropDetached, detached, exception};
use crate::plan::{Chunk, Plan, chunks};
use crate::source::Source;

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct HostEngine(placement::HostEngine);

#[pymethods]
impl HostEngine {
    #[new]
    fn new(name: &str, threads: usize, rates: HashMap<String, f64>) -> PyResult<Self> {
        let rates = rates.iter().map(|(name, seconds)| (name.as_str(), *seconds));
        placement::HostEngine::new(name, threads, rates).map(Self).map_err(exception)
    }

    fn min_rows(&self, py: Python<'_>) -> usize {
        py.detach(|| self.0.min_rows())
    }
}

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Placement(DropDetached<placement::Placement>);

#[pymethods]
impl Placement {
    /// Each of `steps` has the fields of a `HostStep`.
    #[new]
    fn new(
        py: Python<'_>,
        host: &HostEngine,
        plan: &Plan,
        sources: Vec<Py<Source>>,
        steps: Vec<(Py<Plan>, usize, Vec<String>)>,
    ) -> PyResult<Self> {
        let step = |(plan, width, emulated): (Py<Plan>, _, _)| HostStep {
            plan: plan.get().0.clone(),
            width,
            emulated,
        };
        let steps = &Vec::from_iter(steps.into_iter().map(step));
        plan.with_sources(py, &sources, |plan, sources| {
            placement::Placement::new(&host.0, Candidate { plan, sources, steps })
        })
        .map(|placement| Self(placement.into()))
    }

    fn host_step_rows(&self, py: Python<'_>) -> PyResult<Vec<f64>> {
        detached(py, || Ok(self.0.host_step_rows().to_vec()))
    }

    fn operations(&self) -> [Vec<(&'static str, f64)>; 2] {
        self.0.operations()
    }

    fn predict(&self, py: Python<'_>, penalty: f64) -> PyResult<Decision> {
        detached(py, || Ok(self.0.predict(penalty))).map(Decision)
    }

    fn decide(&self, py: Python<'_>, penalty: f64) -> PyResult<Decision> {
        detached(py, || Ok(self.0.decide(penalty))).map(Decision)
    }

    /// Nothing is learned from a run without a decision.
    fn collect(
        &self,
        py: Python<'_>,
        decision: Option<&Decision>,
    ) -> PyResult<Vec<(String, Vec<Chunk>)>> {
        detached(py, || match decision {
            Some(decision) => chunks(&self.0.collect(&decision.0)?),
            None => chunks(&self.0.plan().collect()?),
        })
    }

    fn note_host_run(&self, py: Python<'_>, decision: &Decision, nanoseconds: u64) {
        py.detach(|| self.0.note_host_run(&decision.0, Duration::from_nanos(nanoseconds)));
    }
}

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Decision(placement::Decision);

#[pymethods]
impl Decision {
    #[getter]
    fn on_gpu(&self) -> bool {
        self.0.on_gpu
    }

    /// The reason's text, unless it is only that one side is faster.
    #[getter]
    fn remark(&self) -> String {
        self.0.reason.to_string()
    }

    /// Whether the reason is not one of cost.
    #[getter]
    fn is_barred(&self) -> bool {
        matches!(self.0.reason, Reason::Failed(_) | Reason::NoAdapter(_))
    }

    #[getter]
    fn needs_pinning(&self) -> bool {
        self.0.reason == Reason::ColumnsNotPinned
    }

    /// On the GPU and on the host.
    #[getter]
    fn seconds(&self) -> (f64, f64) {
        (self.0.gpu_seconds, self.0.host_seconds)
    }

    /// Now, cold and warm.
    #[getter]
    fn crossovers(&self) -> [Option<f64>; 3] {
        [self.0.crossover, self.0.cold_crossover, self.0.warm_crossover]
    }
}

/// A calibration crosses as its JSON.
#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Calibration;

#[pymethods]
impl Calibration {
    #[staticmethod]
    fn of_device(py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(placement::Calibration::of_device()?.to_string()))
    }

    #[staticmethod]
    fn reference() -> String {
        placement::Calibration::reference().to_string()
    }

    #[staticmethod]
    fn measure(py: Python<'_>, rows: usize) -> PyResult<String> {
        detached(py, || Ok(placement::Calibration::measure(rows)?.to_string()))
    }

    #[staticmethod]
    fn path() -> Option<PathBuf> {
        placement::Calibration::path()
    }

    /// Puts it in force, and saves it at `path`.
    #[staticmethod]
    #[pyo3(signature = (json, path=None))]
    fn install(py: Python<'_>, json: &str, path: Option<PathBuf>) -> PyResult<()> {
        detached(py, || {
            let calibration = json.parse::<placement::Calibration>()?.install();
            path.map_or(Ok(()), |path| calibration.save(&path))
        })
    }
}

#[pyfunction]
pub fn placement_obstacle(py: Python<'_>) -> Option<String> {
    py.detach(placement::obstacle)
}

#[pyfunction]
pub fn gpu_rates() -> Vec<(&'static str, f64)> {
    placement::gpu_rates()
}

#[pyfunction]
pub fn is_warming_up() -> bool {
    placement::is_warming_up()
}

#[pyfunction]
pub fn clear_placement_history() {
    placement::clear_history();
}
