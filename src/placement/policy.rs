//! The decision, from the model's times, the history and the state of the device.
//!
//! A cost that is paid once, such as opening the device or loading a column, is paid when the gains that
//! were forgone without it add up to as much. As in the ski rental problem, that loses at most as much
//! again as knowing the future would.

use std::sync::Arc;

use super::Decision;
use super::calibration::{Calibration, THREADS, open_adapter};
use super::history::History;
use super::model::{Costs, Seconds};
use super::warm_up;
use crate::gpu::{self, DeviceState, KernelState};
use crate::ops::import_cache_limit;

/// The GPU must be predicted to be this many times as fast, and to save this much more.
const MARGIN: f64 = 1.25;
const MIN_GAIN: f64 = 0.5e-3;
/// A run that leaves its columns on the device, or whose times were measured, needs less.
const NARROW_MARGIN: f64 = 1.05;
/// How many times as fast its later runs must then be.
const CLEAR_WIN: f64 = 2.0;
/// A query that opens the device must gain this multiple of that cost, since no run has checked the
/// model yet.
const START_MARGIN: f64 = 1.25;
/// The part of [`Calibration::start`] that a process pays even if another thread opens the device.
const EXIT_SHARE: f64 = 0.25;
/// Once a plan's runs on the GPU add up to this multiple of the host's predicted time, the host runs
/// it once to check that prediction.
const CHECK_AFTER: f64 = 5.0;

const SOFTWARE: &str = "the only adapter is a software one, which is never faster; install your \
                        GPU's Vulkan driver, and run `python -m arrowmetal doctor` to check it";

/// Why a plan runs where it does.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// That side is faster.
    Faster,
    /// The GPU would win if the device were open.
    DeviceNotReady,
    /// The GPU would win a second run, which has its kernels and buffers.
    FirstRunTooSlow,
    /// The GPU would win if the columns were on the device, where they can stay.
    ColumnsNotResident,
    /// It would if they were [pinned](crate::pin).
    ColumnsNotPinned,
    /// The host runs it once, so that its time is known.
    TimingHost,
    /// The GPU stopped on the same plan and data, with this message.
    Failed(String),
    /// No plan can gain, for this reason.
    NoAdapter(String),
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Reason::Faster => "",
            Reason::DeviceNotReady => "it wins once the device is open",
            Reason::FirstRunTooSlow => {
                "it wins once its kernels are compiled and its memory allocated"
            }
            Reason::ColumnsNotResident => "it wins once its columns are on the device",
            Reason::ColumnsNotPinned => "it would win if its columns were pinned",
            Reason::TimingHost => "it runs there this once, to compare the times",
            Reason::Failed(error) => {
                return write!(f, "the GPU has stopped on this query before: {error}");
            }
            Reason::NoAdapter(cause) => cause,
        })
    }
}

/// What to begin in the background.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Preparation {
    Nothing,
    OpenDevice,
    LoadColumns,
}

/// The state of the device, as far as it can be known without opening it.
#[derive(Clone)]
pub(super) struct Machine {
    pub calibration: Arc<Calibration>,
    /// Whether the device is open, and `calibration` is its own.
    pub is_ready: bool,
    pub is_open: bool,
    pub has_kernels: bool,
    pub obstacle: Option<String>,
    pub threads: usize,
    pub memory_bytes: f64,
    pub cache_bytes: f64,
    /// Allocated and free.
    pub pooled_bytes: f64,
    pub free_for_downloads: f64,
}

/// Why no plan can gain from the GPU in this process, if that is known. Opens no device.
pub fn obstacle() -> Option<String> {
    if let DeviceState::Unusable(error) = gpu::device_state() {
        return Some(error.to_string());
    }
    let by_adapter = || Some(open_adapter()?.software);
    let is_software = Calibration::known().map(|known| known.software).or_else(by_adapter);
    (is_software == Some(true)).then(|| SOFTWARE.into()).or_else(warm_up::failure)
}

impl Machine {
    pub fn current() -> Self {
        let (readiness, memory, known) = (gpu::readiness(), gpu::memory(), Calibration::known());
        Self {
            is_ready: memory.is_some() && known.is_some(),
            is_open: readiness.device != DeviceState::Closed,
            calibration: known.unwrap_or_else(Calibration::reference),
            has_kernels: readiness.kernels == KernelState::Built,
            obstacle: obstacle(),
            threads: *THREADS,
            memory_bytes: memory.map_or(f64::INFINITY, |memory| memory.limit as f64),
            cache_bytes: memory.map_or(f64::INFINITY, |_| import_cache_limit(None) as f64),
            pooled_bytes: memory
                .map_or(0.0, |memory| gpu::stats().device_bytes as f64 - memory.in_use as f64),
            free_for_downloads: memory.map_or(0.0, |memory| memory.free_for_downloads as f64),
        }
    }

    /// What it might be if its probe had not met other work, unless that probe is trusted.
    pub fn if_probed_at_rest(&self) -> Option<Self> {
        let at_rest = || self.calibration.with_transfers_at_best(&Calibration::reference()).into();
        let is_in_doubt = !self.calibration.is_trusted() && self.obstacle.is_none();
        is_in_doubt.then(|| Self { calibration: at_rest(), ..self.clone() })
    }
}

pub(super) fn decide(
    machine: &Machine,
    history: &History,
    fingerprint: u64,
    costs: Costs,
) -> Decision {
    let (record, calibration) = (history.plan(fingerprint), &machine.calibration);
    let host = history.host_seconds(&record, costs.host);
    let [now, resident, pinned] = [costs.now, costs.resident, costs.pinned]
        .map(|gpu| history.gpu_seconds(&record, gpu) + costs.penalty);
    let is_measured = record.host.count > 1 && record.gpu_excess.count > 1;
    let margin = if is_measured { NARROW_MARGIN } else { MARGIN };
    let surplus = |gpu: Seconds, margin: f64| host.total() - margin * gpu.total() - MIN_GAIN;
    let spare =
        surplus(now, margin).max(surplus(now, NARROW_MARGIN).min(surplus(resident, CLEAR_WIN)));

    let has_kernels = machine.has_kernels || record.gpu_excess.count > 0;
    // An exit also has to sit out any kernel that the driver is compiling.
    let compilation = if has_kernels { 0.0 } else { calibration.compilation };
    let first_run = costs.allocation + compilation;
    let exit = EXIT_SHARE * calibration.start;
    let start = match (machine.is_ready, machine.is_open) {
        (true, _) => 0.0,
        (false, true) => (calibration.start - exit) / 2.0,
        (false, false) => calibration.start,
    };
    let is_doubtful = record.host.count == 0
        && costs.penalty == 0.0
        && record.gpu_excess.count as f64 * now.total() > CHECK_AFTER * host.total();
    let (gain, resident_gain) = (host.total() - now.total(), host.total() - resident.total());
    let open_if = |pays| if pays { Preparation::OpenDevice } else { Preparation::Nothing };

    let (mut on_gpu, mut forgone, mut preparation) = (false, 0.0, Preparation::Nothing);
    let reason = if let Some(cause) = &machine.obstacle {
        Reason::NoAdapter(cause.clone())
    } else if let Some(error) = &record.failure {
        Reason::Failed(error.clone())
    } else if spare > 0.0 && is_doubtful {
        Reason::TimingHost
    } else if spare > 0.0 && spare > START_MARGIN * start + (first_run - record.forgone).max(0.0) {
        on_gpu = true;
        Reason::Faster
    } else if spare <= 0.0 && surplus(resident, margin) <= 0.0 {
        if surplus(pinned, margin) > 0.0 { Reason::ColumnsNotPinned } else { Reason::Faster }
    } else if !machine.is_ready {
        // This query's gain does not count yet, since it may be the process's last.
        (forgone, preparation) = (
            gain.max(resident_gain / 2.0),
            open_if(machine.is_open || history.forgone >= exit + compilation),
        );
        Reason::DeviceNotReady
    } else if spare > 0.0 {
        forgone = gain;
        Reason::FirstRunTooSlow
    } else {
        forgone = resident_gain;
        if history.forgone_on(&costs.absent) >= now.total() - resident.total() {
            preparation = Preparation::LoadColumns;
        }
        Reason::ColumnsNotResident
    };
    let gpu = now + (start + first_run);
    Decision {
        on_gpu,
        reason,
        gpu_seconds: gpu.total(),
        host_seconds: host.total(),
        crossover: crossover(host, gpu)
            .map(|scale| if on_gpu { scale.min(1.0) } else { scale })
            .or(on_gpu.then_some(1.0)),
        cold_crossover: crossover(host, now),
        warm_crossover: crossover(host, pinned),
        costs,
        forgone,
        preparation,
    }
}

/// The multiple of a plan's rows from which the GPU wins.
fn crossover(host: Seconds, gpu: Seconds) -> Option<f64> {
    let slope = host.variable - MARGIN * gpu.variable;
    (slope > 0.0).then(|| ((MARGIN * gpu.fixed + MIN_GAIN - host.fixed) / slope).max(0.0))
}
