//! Lists the closed set of kernels, which runs any plan.

use crate::gpu::{self, ClosedSet};
use crate::{column, ops, parquet};

/// Each module declares the variants of the kernels that it launches. This runs while the device
/// opens, so it must not ask for the device.
pub(crate) fn declare_kernels(set: &mut ClosedSet) {
    gpu::declare_kernels(set);
    column::declare_kernels(set);
    parquet::declare_kernels(set);
    ops::declare_kernels(set);
}
