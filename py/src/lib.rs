//! `arrowmetal._native`: the core crate's types and functions, one for one.
//!
//! The Python package checks arguments and supplies defaults. This module crosses the Arrow C Data
//! Interface, releases the GIL and turns every failure into an `ArrowMetalError`.

mod aggregate;
mod batches;
mod boundary;
mod capsules;
mod chunks;
mod column;
mod device;
mod elementwise;
mod exit;
mod expr;
#[cfg(feature = "faults")]
mod faults;
mod group;
mod import_cache;
mod parquet;
mod parquet_writer;
mod placement;
mod plan;
#[cfg(feature = "polars-plugin")]
mod plugin;
mod query;
mod reader;
mod scalar;
mod sort;
mod source;
mod stream;

/// Recording a query makes many small allocations, on which glibc spends a tenth of the host's time.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    #[cfg(feature = "faults")]
    #[pymodule_export]
    use crate::faults::{bytes_in_use, inject_fault, withdraw_fault};
    #[pymodule_export]
    use crate::{
        batches::Batches,
        boundary::{
            ArrowMetalError, CorruptFileError, DeviceError, InvalidInputError, OutOfMemoryError,
            UnsupportedError,
        },
        capsules::Format,
        column::{Column, filter_columns},
        device::{
            Batch, Profiler, cache_dir, check_overrides, configure, count_host_fallback,
            device_info, memory, precompile, processor, settings, stats, version,
        },
        elementwise::call_function,
        expr::Expr,
        group::Groups,
        import_cache::{clear_import_cache, import_cache_info, import_cache_limit, pin},
        parquet::{
            ParquetDataset, ParquetFile, clear_parquet_cache, parquet_cache_info,
            parquet_cache_limit,
        },
        parquet_writer::write_parquet,
        placement::{
            Calibration, Decision, HostEngine, Placement, clear_placement_history, gpu_rates,
            is_warming_up, placement_obstacle,
        },
        plan::{Chunk, Plan},
        query::Query,
        reader::ArrowStream,
        scalar::Scalar,
        sort::lexsort,
        source::{HostColumn, Source},
    };

    #[pymodule_init]
    fn init(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        arrowmetal::guard_exit();
        crate::exit::register_handler(module.py())
    }
}
