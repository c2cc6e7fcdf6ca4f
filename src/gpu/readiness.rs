//! How long a query would wait before the GPU could start on it.

use super::device::{self, opened};
use super::disk_cache::DiskCache;
use crate::error::Error;

/// What [`readiness`] finds.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Readiness {
    /// Whether the device is open.
    pub device: DeviceState,
    /// Whether the closed set of kernels is compiled for the adapter in use or, until the device is
    /// open, for the one that was last used with these settings.
    pub kernels: KernelState,
}

/// How far the device is from running a kernel.
#[derive(Debug, Clone, PartialEq)]
pub enum DeviceState {
    /// Nothing has asked for it yet, or it has been lost and the next call will open another.
    Closed,
    /// Another thread is opening it.
    Opening,
    /// It can be used at once.
    Open,
    /// Every call would fail with this error.
    Unusable(Error),
}

/// Whether the kernels that run any query are compiled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KernelState {
    /// A query compiles those that it needs. A software adapter stays so until
    /// [`precompile`](crate::precompile()) is called.
    Absent,
    /// They are being compiled in the background.
    Building,
    /// A query only has to load them.
    Built,
}

/// The state of the device and its kernels. It opens no device and waits for no other thread.
///
/// ```
/// use arrowmetal::{DeviceState, device_name, readiness};
///
/// assert_eq!(readiness().device, DeviceState::Closed);
/// device_name()?;
/// assert_eq!(readiness().device, DeviceState::Open);
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn readiness() -> Readiness {
    let device = device::state();
    let kernels = match (opened(), &device) {
        (Some(gpu), _) => gpu.build.state(),
        (None, DeviceState::Unusable(_)) => KernelState::Absent,
        _ if device::settings().is_ok_and(|now| DiskCache::was_built(&now)) => KernelState::Built,
        _ => KernelState::Absent,
    };
    Readiness { device, kernels }
}
