//! Lists the closed set of kernels, which runs any plan.

use crate::gpu::{self, ClosedSet};

/// Each module declares the variants of the kernels that it launches. This runs while the device
/// opens, so it must not ask for the device.
pub(crate) fn declare_kernels(set: &mut ClosedSet) {
    gpu::declare_kernels(set);
}
