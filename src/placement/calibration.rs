//! What the cost model knows of this machine, and where that is kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::probe;
use crate::error::{Error, Result};
use crate::gpu::{self, DeviceInfo};

const FORMAT: u32 = 3;
/// A probe on a busy machine can make transfers look ten times as slow as they are. So its times are in
/// doubt until there have been this many.
const TRUSTED_PROBES: u32 = 3;
/// Starting takes this multiple of the time to open the device, since closing it takes half as long again.
const START_PER_OPENING: f64 = 1.5;
/// It also takes this long to load a first query's kernels.
const LOADING_SECONDS: f64 = 0.08;
/// A start that is within this factor of the known one is not worth writing down.
const START_TOLERANCE: f64 = 1.3;

/// The results of a probe of the adapter and the processor, in seconds. The cost model's rates were
/// measured on one machine, and are scaled by the ratios of these to that machine's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Calibration {
    pub(super) format: u32,
    /// `"built in"`, `"probed"` or `"calibrated"`.
    pub source: String,
    /// How many probes its times are the least of.
    pub probes: u32,
    /// The adapter's name, backend and profile.
    pub adapter: String,
    /// Whether the adapter runs on the CPU.
    pub software: bool,
    /// To sort one row on the device, which stands for the speed of all kernels.
    pub kernel: f64,
    /// To launch a kernel and wait for it.
    pub latency: f64,
    /// To copy a byte to the device.
    pub upload: f64,
    /// To copy a byte from it.
    pub download: f64,
    /// What that adds if the result finds no free buffer.
    pub allocation: f64,
    /// For one core to hash a value and count it in a table.
    pub core: f64,
    /// To open the device, load a first query's kernels, and close it again.
    pub start: f64,
    /// To compile a query's kernels, if they are not on disk.
    pub compilation: f64,
    /// For a host engine by its name, its measured times over the model's.
    pub hosts: BTreeMap<String, f64>,
}

/// An NVIDIA H100 beside 16 virtual Xeon cores.
pub(super) static REFERENCE: LazyLock<Arc<Calibration>> = LazyLock::new(|| {
    Arc::new(Calibration {
        format: FORMAT,
        source: "built in".into(),
        probes: TRUSTED_PROBES,
        adapter: "NVIDIA H100 80GB HBM3".into(),
        software: false,
        kernel: 5.3e-10,
        latency: 1.64e-4,
        upload: 3.7e-11,
        download: 2.1e-11,
        allocation: 2.6e-10,
        core: 1.26e-9,
        start: 0.33,
        compilation: 2.0,
        hosts: BTreeMap::new(),
    })
});
pub(super) const REFERENCE_THREADS: f64 = 16.0;

/// Asking rayon would start its threads, which a process that forks later cannot have.
pub(super) static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// The one in force, once the file has been looked for.
static IN_FORCE: Mutex<Option<Option<Arc<Calibration>>>> = Mutex::new(None);

impl Calibration {
    /// That of the adapter in use. It opens the device, and probes it unless a file has the results.
    pub fn of_device() -> Result<Arc<Self>> {
        Self::probed_unless(|_| true)
    }

    /// Probes the device again, unless its calibration is trusted, and keeps the lesser times.
    pub(super) fn recheck() -> Result<Arc<Self>> {
        Self::probed_unless(Self::is_trusted)
    }

    fn probed_unless(is_enough: impl Fn(&Self) -> bool) -> Result<Arc<Self>> {
        static PROBING: Mutex<()> = Mutex::new(());
        let (info, _turn) = (gpu::device_info()?, PROBING.lock());
        let known = Self::stored().filter(|known| known.describes(&info));
        if let Some(known) = known.clone().filter(|known| is_enough(known)) {
            return Ok(known);
        }
        // There is nothing to learn of an adapter that never wins.
        let rows = probe::QUICK_ROWS.min(gpu::spare_bytes()? / probe::BYTES_A_ROW);
        let calibration = match (info.software, known) {
            (true, _) => Self::unmeasured(&info),
            (false, None) => Self::measure(rows)?,
            (false, Some(known)) => {
                Self { probes: known.probes + 1, ..known.at_best(&Self::measure(rows)?) }
            }
        };
        Ok(calibration.keep())
    }

    /// Puts it in force, and saves it for later processes unless the adapter is a software one.
    fn keep(self) -> Arc<Self> {
        if let Some(path) = Self::path().filter(|_| !self.software)
            && let Err(error) = self.save(&path)
        {
            tracing::warn!(%error, "the calibration was not saved");
        }
        self.install()
    }

    /// That of the machine on which the cost model's rates were measured.
    pub fn reference() -> Arc<Self> {
        REFERENCE.clone()
    }

    /// Probes the adapter with columns of so many rows.
    pub fn measure(rows: usize) -> Result<Self> {
        let unmeasured = Self::unmeasured(&gpu::device_info()?);
        // A machine's first opening, or one beside a query, is several times slower than the later ones.
        let start = start_seconds()?.min(REFERENCE.start);
        probe::probe(Self { source: "probed".into(), probes: 1, start, ..unmeasured }, rows)
    }

    /// [`of_device`](Self::of_device) for a query that waits while the device opens. Its cores are free,
    /// so that time moves the known one halfway.
    pub(super) fn with_start_timed() -> Result<Arc<Self>> {
        let (known, start) = (Self::of_device()?, start_seconds()?);
        let is_news = (start / known.start).ln().abs() > START_TOLERANCE.ln();
        if !is_news || known.source != "probed" {
            return Ok(known);
        }
        Ok(Self { start: (start * known.start).sqrt(), ..Self::clone(&known) }.keep())
    }

    pub(super) fn is_trusted(&self) -> bool {
        self.probes >= TRUSTED_PROBES || self.source != "probed"
    }

    /// With the lesser of its own and `other`'s time for each operation.
    fn at_best(&self, other: &Self) -> Self {
        Self {
            kernel: self.kernel.min(other.kernel),
            core: self.core.min(other.core),
            ..self.with_transfers_at_best(other)
        }
    }

    /// The same for only those times that other work on the host's cores inflates the most.
    pub(super) fn with_transfers_at_best(&self, other: &Self) -> Self {
        Self {
            latency: self.latency.min(other.latency),
            upload: self.upload.min(other.upload),
            download: self.download.min(other.download),
            allocation: self.allocation.min(other.allocation),
            start: self.start.min(other.start),
            ..self.clone()
        }
    }

    fn unmeasured(info: &DeviceInfo) -> Self {
        Self { adapter: name(info), software: info.software, ..Self::clone(&REFERENCE) }
    }

    fn describes(&self, info: &DeviceInfo) -> bool {
        self.adapter == name(info)
    }

    /// Puts it in force for this process.
    pub fn install(self) -> Arc<Self> {
        IN_FORCE.lock().insert(None).insert(Arc::new(self)).clone()
    }

    /// That of the open adapter or, while there is none, of the one last seen. A machine may have
    /// gained a real driver since that was a software one.
    pub(super) fn known() -> Option<Arc<Self>> {
        Self::stored()
            .filter(|known| open_adapter().map_or(!known.software, |info| known.describes(info)))
    }

    /// The one in force, or else what an earlier process has left. A damaged file counts as none, so
    /// a probe replaces it.
    fn stored() -> Option<Arc<Self>> {
        let read = || {
            let text = std::fs::read_to_string(Self::path()?).ok()?;
            let parsed = text.parse().inspect_err(|error| tracing::warn!(%error));
            parsed.ok().map(Arc::new)
        };
        IN_FORCE.lock().get_or_insert_with(read).clone()
    }

    /// Where it is kept, for this processor and the settings that choose the adapter.
    pub fn path() -> Option<PathBuf> {
        let settings = gpu::settings().ok()?;
        let choice = (&settings.backend, &settings.adapter_name, &settings.profile);
        let hash = gpu::hex_hash((choice, std::env::consts::ARCH, *THREADS));
        Some(gpu::cache_dir()?.join(format!("calibration-{hash}.json")))
    }

    /// Writes it as JSON.
    pub fn save(&self, path: &Path) -> Result<()> {
        gpu::replace_durably(path, format!("{self}\n").as_bytes())
            .map_err(|error| Error::InvalidInput(format!("{}: {error}", path.display())))
    }
}

fn start_seconds() -> Result<f64> {
    Ok(START_PER_OPENING * gpu::opening_time()?.as_secs_f64() + LOADING_SECONDS)
}

pub(super) fn open_adapter() -> Option<&'static DeviceInfo> {
    gpu::memory().and_then(|_| gpu::adapter_info().ok())
}

fn name(info: &DeviceInfo) -> String {
    format!("{} ({}, {})", info.name, info.backend, info.profile)
}

impl std::fmt::Display for Calibration {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&serde_json::to_string_pretty(self).map_err(|_| std::fmt::Error)?)
    }
}

impl std::str::FromStr for Calibration {
    type Err = Error;

    fn from_str(json: &str) -> Result<Self> {
        let refuse =
            |cause: &str| Error::InvalidInput(format!("a calibration is not used: {cause}"));
        let parsed: Self = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| refuse(&error.to_string()))?;
        let Self {
            kernel, latency, upload, download, allocation, core, start, compilation, ..
        } = parsed;
        let mut times = [kernel, latency, upload, download, allocation, core, start, compilation]
            .into_iter()
            .chain(parsed.hosts.values().copied());
        match (parsed.format, times.all(|time| time >= 0.0)) {
            (FORMAT, true) => Ok(parsed),
            (FORMAT, false) => Err(refuse("it has a negative time")),
            _ => Err(refuse("another version wrote it")),
        }
    }
}
