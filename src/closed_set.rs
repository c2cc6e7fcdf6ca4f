//! Lists the closed set of kernels, which runs any plan, and builds it on request.

use crate::error::Result;
use crate::gpu::{self, ClosedSet};
use crate::placement::Calibration;
use crate::{column, formula, ops, parquet};

/// Each module declares the variants of the kernels that it launches. This runs while the device
/// opens, so it must not ask for the device.
pub(crate) fn declare_kernels(set: &mut ClosedSet) {
    gpu::declare_kernels(set);
    column::declare_kernels(set);
    formula::declare_kernels(set);
    parquet::declare_kernels(set);
    ops::declare_kernels(set);
}

/// Compiles every kernel that a query can need, and keeps the results in the
/// [cache folder](crate::cache_dir), so that no later process on this machine waits for the
/// compiler. Returns the number of kernels. `progress` is told how many are done, and of how many; an
/// error of it ends the call.
///
/// It also measures the adapter's speed, by which queries are placed, unless that is known.
/// Without this call, the first processes that use the GPU do the same in the background.
///
/// ```no_run
/// arrowmetal::precompile(|done, total| {
///     eprint!("\r{done} of {total} kernels");
///     Ok(())
/// })?;
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn precompile(progress: impl FnMut(usize, usize) -> Result<()>) -> Result<usize> {
    let kernels = gpu::precompile(progress)?;
    Calibration::of_device().map(|_| kernels)
}
