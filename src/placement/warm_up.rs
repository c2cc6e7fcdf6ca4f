//! Readies the device, and loads columns onto it, on another thread. Exit does not wait for that.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;

use super::Calibration;
use crate::error::{Error, Result};
use crate::gpu::{self, DeviceState, KernelState};
use crate::plan::Source;

static TASK: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);
/// Why the probe failed. A device that cannot sort a column is of no use.
static FAILURE: Mutex<Option<String>> = Mutex::new(None);

pub(super) fn failure() -> Option<String> {
    FAILURE.lock().clone()
}

/// Opens the device, and has it calibrated.
pub(super) fn ready_device(calibrate: fn() -> Result<Arc<Calibration>>) {
    gpu::open_in_background();
    if let Err(error) = calibrate()
        && !matches!(error, Error::Interrupted | Error::OutOfMemory(_))
    {
        *FAILURE.lock() = Some(format!("the adapter failed a probe: {error}"));
    }
}

pub(super) fn ready_device_in_background() {
    begin(|| ready_device(Calibration::of_device));
}

/// Brings columns to the device cache. Each is a source and a position in it.
pub(super) fn load(columns: Vec<(Source, usize)>) {
    let mut tables = BTreeMap::<_, (Source, Vec<_>)>::new();
    for (source, position) in columns {
        tables.entry(source.name().to_owned()).or_insert((source, Vec::new())).1.push(position);
    }
    begin(move || {
        for (source, projection) in tables.into_values() {
            // A query that needs these columns will meet the same error, and report it.
            _ = source.table().load(&projection).inspect_err(|error| tracing::warn!(%error));
        }
    });
}

/// Does nothing while an earlier task is running. The need for this one will come up again.
fn begin(task: impl FnOnce() + Send + 'static) {
    let mut running = TASK.lock();
    if running.as_ref().is_none_or(JoinHandle::is_finished) {
        *running = std::thread::Builder::new().name("arrowmetal-warm-up".into()).spawn(task).ok();
    }
}

/// Whether the device is being opened, its kernels compiled or columns loaded, in the background.
pub fn is_warming_up() -> bool {
    let readiness = gpu::readiness();
    // A forked child has its parent's task, which will never finish there.
    let is_usable = !matches!(readiness.device, DeviceState::Unusable(_));
    let has_task = TASK.lock().as_ref().is_some_and(|task| !task.is_finished());
    is_usable && (has_task || readiness.kernels == KernelState::Building)
}
