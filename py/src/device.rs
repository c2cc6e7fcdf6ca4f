//! The device's description and counters, batches and profiles.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::boundary::{detached, dict_of};

#[pyfunction]
pub fn version() -> &'static str {
    arrowmetal::version()
}

#[pyfunction]
pub fn device_info(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let info = detached(py, arrowmetal::device_info)?;
    let dict = dict_of!(py, info;
        name backend software unified_memory native_f64 max_binding profile);
    dict.set_item("overrides", described(info.overrides))?;
    Ok(dict)
}

/// Each value is the text that the setting's environment variable would have.
#[pyfunction]
pub fn configure(py: Python<'_>, given: BTreeMap<String, OsString>) -> PyResult<()> {
    let add = |config: arrowmetal::Config, (name, value): (&String, _)| config.set(name, value);
    detached(py, || arrowmetal::configure(given.iter().fold(arrowmetal::Config::new(), add)))
}

#[pyfunction]
pub fn settings(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let settings = detached(py, arrowmetal::settings)?;
    Ok(dict_of!(py, settings;
        backend adapter_name memory_limit max_binding profile zero_copy overrides jit cache_dir))
}

#[derive(IntoPyObject)]
pub struct Override {
    name: &'static str,
    in_use: bool,
    reason: String,
}

fn described(overrides: Vec<arrowmetal::OverrideStatus>) -> Vec<Override> {
    let describe = |status: arrowmetal::OverrideStatus| Override {
        name: status.name,
        in_use: status.in_use,
        reason: status.reason,
    };
    overrides.into_iter().map(describe).collect()
}

#[pyfunction]
pub fn check_overrides(py: Python<'_>) -> PyResult<Vec<Override>> {
    detached(py, arrowmetal::check_overrides).map(described)
}

/// `progress` is called with the kernels that are done and their total. If it raises, the call ends.
#[pyfunction]
pub fn precompile(py: Python<'_>, progress: Py<PyAny>) -> PyResult<usize> {
    let mut raised = None;
    let report = |done: usize, total: usize| {
        raised = Python::try_attach(|py| progress.call1(py, (done, total)).err()).flatten();
        raised.as_ref().map_or(Ok(()), |_| Err(arrowmetal::Error::Interrupted))
    };
    let kernels = detached(py, || arrowmetal::precompile(report));
    raised.map_or(kernels, Err)
}

#[pyfunction]
pub fn memory(py: Python<'_>) -> Option<(u64, u64)> {
    py.detach(arrowmetal::memory).map(|memory| (memory.limit, memory.free_for_downloads))
}

#[pyfunction]
pub fn cache_dir() -> Option<PathBuf> {
    arrowmetal::cache_dir()
}

#[pyfunction]
pub fn processor() -> Option<String> {
    let mut system = sysinfo::System::new();
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    system.cpus().first().map(|cpu| cpu.brand().to_owned())
}

#[derive(IntoPyObject)]
pub enum Total {
    Count(u64),
    Seconds(f64),
}

#[pyfunction]
pub fn stats(py: Python<'_>) -> BTreeMap<&'static str, Total> {
    py.detach(arrowmetal::stats).named(Total::Count, Total::Seconds).into_iter().collect()
}

/// Open from construction until the first `finish`.
#[pyclass(module = "arrowmetal._native")]
pub struct Batch(Option<arrowmetal::Batch>);

#[pymethods]
impl Batch {
    #[new]
    fn new() -> Self {
        Self(Some(arrowmetal::Batch::begin()))
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<()> {
        let batch = self.0.take();
        detached(py, || batch.map_or(Ok(()), arrowmetal::Batch::finish))
    }
}

/// Times kernels from construction until the first `finish`.
#[pyclass(module = "arrowmetal._native")]
pub struct Profiler(Option<arrowmetal::Profiler>);

#[pymethods]
impl Profiler {
    #[new]
    fn new(py: Python<'_>) -> PyResult<Self> {
        Ok(Self(Some(detached(py, arrowmetal::Profiler::start)?)))
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<Vec<(&'static str, u64, f64)>> {
        let Some(profiler) = self.0.take() else {
            return Ok(Vec::new());
        };
        let timings = detached(py, || profiler.finish())?;
        Ok(timings
            .into_iter()
            .map(|timing| (timing.kernel, timing.dispatches, timing.seconds))
            .collect())
    }
}

#[pyfunction]
pub fn count_host_fallback() {
    arrowmetal::count_host_fallback();
}
