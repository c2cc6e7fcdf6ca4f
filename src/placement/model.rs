//! The cost model: a time for each operation, scaled from the reference machine to this one.
//! benches/cost_model/fit.py fits the times.

use std::ops::{Add, Mul};

use super::calibration::{Calibration, REFERENCE, REFERENCE_THREADS};
use super::policy::Machine;
use crate::error::Result;
use crate::plan::{Amounts, Operation, Read, Work};
use crate::source::Retention;

/// Twice the threads make a query this power of two faster.
const SCALING: f64 = 0.85;
/// A plan runs in batches unless its columns fit in memory several times over, and its kernels and
/// transfers are then about `STREAMING` times slower.
const MEMORY_HEADROOM: f64 = 4.0;
const STREAMING: f64 = 4.0;
/// A run needs about this multiple of the columns that it brings to the device. New memory costs
/// this part of an upload's time.
const WORKING_SET: f64 = 2.0;
const ALLOCATION_PER_UPLOAD: f64 = 0.6;
/// Deciding takes a good part of this, so a host that is sure to be as quick is not asked.
const MIN_HOST_SECONDS: f64 = 3e-3;

/// What limits an operation of the GPU's.
enum Resource {
    Kernel,
    /// One thread, which records launches and waits for them.
    Latency,
    Cores,
    /// The cores and the bus, whichever is slower.
    Staging,
    /// The kernels or, at this many seconds on the reference machine, the cores, whichever is faster.
    Decompression(f64),
    Upload,
    Download,
}

/// The seconds of an operation on the reference machine.
fn gpu_rate(operation: Operation) -> (Resource, f64) {
    use {Operation::*, Resource::*};
    match operation {
        Query => (Latency, 1.0e-3),
        Step => (Latency, 6.7e-4),
        Column => (Latency, 7.0e-4),
        Chunk => (Cores, 3.6e-6),
        FileByte => (Staging, 3.1e-11),
        SnappyByte => (Decompression(1.1e-10), 3.6e-11),
        ZstdByte => (Decompression(1.1e-10), 3.6e-11),
        DecodedByte => (Kernel, 2.5e-12),
        UploadByte => (Upload, 3.4e-11),
        DownloadByte => (Download, 2.1e-11),
        Light => (Kernel, 1.5e-11),
        Decimal => (Kernel, 8.2e-12),
        Moderate => (Kernel, 1.0e-11),
        Heavy => (Kernel, 1.3e-10),
        StringScan => (Kernel, 2.8e-10),
        StringRewrite => (Kernel, 8.0e-10),
        Copy => (Kernel, 7.7e-12),
        Permute => (Kernel, 3.8e-11),
        Reduce => (Kernel, 7.4e-12),
        Accumulate => (Kernel, 3.8e-11),
        Statistic => (Kernel, 6.0e-11),
        Quantile => (Kernel, 3.4e-10),
        GroupKey => (Kernel, 1.0e-11),
        StringKey => (Kernel, 1.5e-10),
        GroupMiss => (Kernel, 4.3e-11),
        Group => (Kernel, 1.2e-9),
        Build => (Kernel, 1.1e-10),
        Probe => (Kernel, 1.7e-11),
        ProbeMiss => (Kernel, 2.8e-11),
        SortKey => (Kernel, 1.1e-10),
        SortString => (Kernel, 4.9e-10),
        TopK => (Kernel, 1.9e-11),
        Running => (Kernel, 3.1e-11),
        Partitioned => (Kernel, 1.4e-10),
        AsOf => (Kernel, 2.8e-11),
    }
}

/// The seconds that each operation takes the GPU on the [reference](Calibration::reference) machine.
pub fn gpu_rates() -> Vec<(&'static str, f64)> {
    Operation::ALL.iter().map(|&operation| (operation.name(), gpu_rate(operation).1)).collect()
}

/// An engine that runs plans on the CPU, as the cost model sees it.
#[derive(Debug, Clone)]
pub struct HostEngine {
    name: String,
    threads: usize,
    rates: Amounts,
}

impl HostEngine {
    /// `rates` are the seconds of each operation that it pays for, by name, on the reference
    /// machine. [`Placement::operations`](super::Placement::operations) lists the names.
    pub fn new<'a>(
        name: &str,
        threads: usize,
        rates: impl IntoIterator<Item = (&'a str, f64)>,
    ) -> Result<Self> {
        Ok(Self { name: name.into(), threads, rates: Amounts::from_names(rates)? })
    }

    /// With fewer input rows than this, not even a sort of strings is worth considering. Opens no device.
    pub fn min_rows(&self) -> usize {
        let pace = self.pace(&Calibration::known().unwrap_or_else(Calibration::reference), false);
        (MIN_HOST_SECONDS / (pace * self.rates[Operation::SortString])) as usize
    }

    /// Its time over the reference machine's.
    fn pace(&self, machine: &Calibration, is_serial: bool) -> f64 {
        let threads = if is_serial { REFERENCE_THREADS } else { self.threads as f64 };
        cores_pace(machine, threads) * machine.hosts.get(&self.name).unwrap_or(&1.0)
    }
}

fn cores_pace(machine: &Calibration, threads: f64) -> f64 {
    machine.core / REFERENCE.core * (REFERENCE_THREADS / threads.max(1.0)).powf(SCALING)
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Seconds {
    pub fixed: f64,
    /// The part that grows with the rows.
    pub variable: f64,
}

impl Seconds {
    pub fn total(self) -> f64 {
        self.fixed + self.variable
    }

    fn of(amounts: &Amounts, rate: impl Fn(Operation) -> f64) -> Self {
        let sum = |is_fixed| {
            let some = amounts.iter().filter(|(operation, _)| operation.is_fixed() == is_fixed);
            some.map(|(operation, amount)| amount * rate(operation)).sum()
        };
        Self { fixed: sum(true), variable: sum(false) }
    }
}

impl Add<f64> for Seconds {
    type Output = Self;

    fn add(self, seconds: f64) -> Self {
        Self { fixed: self.fixed + seconds, ..self }
    }
}

impl Mul<f64> for Seconds {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { fixed: self.fixed * factor, variable: self.variable * factor }
    }
}

/// Which of a plan's columns are on the device.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Now,
    /// All that can stay there.
    Resident,
    /// Also those that could if they were pinned.
    Pinned,
}

/// The model's times for one plan.
#[derive(Debug, Clone, Default)]
pub(super) struct Costs {
    pub host: Seconds,
    /// On a device that is ready, in each [`State`].
    pub now: Seconds,
    pub resident: Seconds,
    pub pinned: Seconds,
    /// For working memory and a buffer to download the result into, which later runs find free.
    pub allocation: f64,
    /// What the host loses elsewhere if the GPU runs it.
    pub penalty: f64,
    /// The columns that `resident` has and `now` lacks, by their ids.
    pub absent: Vec<u64>,
}

impl Costs {
    pub fn new(machine: &Machine, host: &HostEngine, works: &[Work; 2], penalty: f64) -> Self {
        let ([on_host, on_gpu], calibration) = (works, &*machine.calibration);
        let bytes: f64 = on_gpu.reads.iter().map(|read| read.column.bytes).sum();
        let streams = MEMORY_HEADROOM * bytes.max(on_gpu.result_bytes) > machine.memory_bytes;
        let kept = on_gpu.reads.iter().filter(|read| read.column.retention != Retention::Never);
        let fits = kept.map(|read| read.column.bytes).sum::<f64>() <= machine.cache_bytes;
        let cores = cores_pace(calibration, machine.threads as f64);
        let rate = |operation| {
            let (resource, seconds) = gpu_rate(operation);
            let kernel = calibration.kernel / REFERENCE.kernel;
            let upload = calibration.upload / REFERENCE.upload;
            seconds
                * match resource {
                    Resource::Kernel => kernel,
                    Resource::Decompression(on_host) => kernel.min(cores * on_host / seconds),
                    Resource::Latency => calibration.latency / REFERENCE.latency,
                    Resource::Cores => cores,
                    Resource::Staging => cores.max(upload),
                    Resource::Upload => upload,
                    Resource::Download => calibration.download / REFERENCE.download,
                }
        };
        let in_state = |state| {
            let seconds =
                Seconds::of(&gpu_amounts(on_gpu, if fits { state } else { State::Now }), rate);
            Seconds {
                variable: seconds.variable * if streams { STREAMING } else { 1.0 },
                ..seconds
            }
        };
        let new_memory = |state| {
            let brought = on_gpu.reads.iter().map(|read| missing(read, state) * read.column.bytes);
            let needed = (WORKING_SET * brought.sum::<f64>()).min(machine.memory_bytes);
            ALLOCATION_PER_UPLOAD * calibration.upload * (needed - machine.pooled_bytes).max(0.0)
        };
        let working_memory = new_memory(State::Resident);
        let download_buffer = (on_gpu.result_bytes - machine.free_for_downloads).max(0.0);
        let host_rate = |operation: Operation| {
            host.rates[operation] * host.pace(calibration, operation.is_fixed())
        };
        Self {
            host: Seconds::of(&host_amounts(on_host), host_rate),
            now: in_state(State::Now) + (new_memory(State::Now) - working_memory),
            resident: in_state(State::Resident),
            pinned: in_state(State::Pinned),
            allocation: working_memory + calibration.allocation * download_buffer,
            penalty,
            absent: absent(on_gpu).map(|read| read.source.column_id(read.position)).collect(),
        }
    }

    pub fn gain(&self) -> f64 {
        self.host.total() - self.now.total() - self.allocation
    }
}

/// The columns that could be on the device, and are not.
pub(super) fn absent(work: &Work) -> impl Iterator<Item = &Read> {
    let is_absent =
        |read: &&Read| read.column.retention == Retention::Always && read.column.resident < 1.0;
    work.reads.iter().filter(is_absent)
}

pub(super) fn host_amounts(work: &Work) -> Amounts {
    with_reads(work, |read| read.share)
}

/// The fraction of a column that has to be brought to the device.
fn missing(read: &Read, state: State) -> f64 {
    match (state, read.column.retention) {
        (State::Resident, Retention::Always) => 0.0,
        (State::Pinned, Retention::Always | Retention::IfPinned) => 0.0,
        _ => 1.0 - read.column.resident,
    }
}

pub(super) fn gpu_amounts(work: &Work, state: State) -> Amounts {
    let mut amounts = with_reads(work, |read| missing(read, state));
    amounts[Operation::DownloadByte] = work.result_bytes;
    amounts
}

/// All the work, if `share` of each column has to be read.
fn with_reads(work: &Work, share: impl Fn(&Read) -> f64) -> Amounts {
    let mut amounts = work.amounts.clone();
    for read in &work.reads {
        let (column, share) = (&read.column, share(read));
        amounts[Operation::Column] += share.ceil();
        amounts[Operation::UploadByte] += share * column.upload;
        if let Some(pages) = column.pages {
            amounts[Operation::Chunk] += share * pages.chunks;
            amounts[Operation::FileByte] += share * pages.file_bytes;
            amounts[Operation::SnappyByte] += share * pages.snappy_bytes;
            amounts[Operation::ZstdByte] += share * pages.zstd_bytes;
            amounts[Operation::DecodedByte] += share * column.bytes;
        }
    }
    amounts
}
