//! The device of the process: opened on first use, and again after it is lost. None is ever dropped.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wgpu::ErrorFilter;

use super::adapter::{self, DeviceInfo, Limits};
use super::batch::batch;
use super::buffer::Buffer;
use super::disk_cache::DiskCache;
use super::link::Link;
use super::overrides::Gate;
use super::pool::{Memory, Pool, Purpose};
use super::precompile::{self, Build};
use super::queue::{Queue, Rules};
use super::readiness::DeviceState;
use super::settings::{Config, Settings};
use super::variants::Variants;
use super::{background, exit, host_memory};
use crate::error::{Error, Result};

pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub settings: Settings,
    pub info: DeviceInfo,
    pub limits: Limits,
    /// Shared with the devices that replace this one, so that the limit counts the memory still
    /// held on a lost device.
    pub pool: Arc<Pool>,
    pub variants: Variants,
    pub build: Build,
    pub disk_cache: Option<DiskCache>,
    pub gate: Gate,
    pub queue: Queue,
    pub link: Arc<Link>,
    opening_time: Duration,
    successor: OnceLock<&'static Gpu>,
}

// A static, because dropping a device while the process exits can crash its driver.
static FIRST: OnceLock<Gpu> = OnceLock::new();
/// Held while the first device opens, and while the settings change.
static OPENING: Mutex<()> = Mutex::new(());
/// How far the first device has come. A failure is kept until the settings change.
static STATE: Mutex<DeviceState> = Mutex::new(DeviceState::Closed);
/// Set in a child of the process that opened the device. Asking for the process id instead would
/// be a system call for every launch and buffer.
static FORKED: AtomicBool = AtomicBool::new(false);

extern "C" fn note_fork() {
    FORKED.store(true, Ordering::Relaxed);
}

pub(super) fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// The device, opened if need be. The caller must not hold the queue's lock.
pub(super) fn gpu() -> Result<&'static Gpu> {
    refuse_if_forked()?;
    let mut gpu = FIRST.get().map_or_else(open_first, Ok)?;
    while gpu.link.is_lost() {
        gpu = gpu.successor()?;
    }
    Ok(gpu)
}

fn watch_forks() {
    static WATCH: Once = Once::new();
    // SAFETY: the handler only stores to an atomic, which a forked child may do.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(note_fork)) });
}

fn open_first() -> Result<&'static Gpu> {
    watch_forks();
    let _alone = OPENING.lock();
    match (FIRST.get(), &mut *STATE.lock()) {
        (Some(gpu), _) => return Ok(gpu),
        (None, DeviceState::Unusable(error)) => return Err(error.clone()),
        (None, state) => *state = DeviceState::Opening,
    }
    let gpu = exit::uncut(|| open(Settings::current()?, None).map(|gpu| FIRST.get_or_init(|| gpu)));
    *STATE.lock() = gpu.clone().map_or_else(DeviceState::Unusable, |_| DeviceState::Open);
    gpu.inspect(|gpu| precompile::start(gpu))
}

/// Starts to open the device on another thread, and returns at once. That thread also loads the
/// commonest kernels and makes the first allocations. It does nothing unless [`readiness`](crate::readiness()) says that the device
/// is closed. The settings are fixed from then on, and a forked child cannot use the GPU.
///
/// ```
/// arrowmetal::open_in_background();
/// assert_ne!(arrowmetal::readiness().device, arrowmetal::DeviceState::Closed);
/// ```
pub fn open_in_background() {
    if state() != DeviceState::Closed {
        return;
    }
    watch_forks();
    exit::watch();
    let mut state = STATE.lock();
    if *state != DeviceState::Opening {
        let started = background::thread().spawn(|| _ = gpu().and_then(warm_up));
        if started.is_ok() && *state == DeviceState::Closed {
            *state = DeviceState::Opening;
        }
    }
}

/// Makes the allocations that any first query needs: a block of each kind of memory, by a small
/// upload, and a full staging buffer if memory is plentiful.
fn warm_up(gpu: &'static Gpu) -> Result<()> {
    let staging_bytes = gpu.pool.staging_bytes(gpu);
    if gpu.info.software {
        return Ok(());
    }
    batch(|| {
        if !gpu.info.unified_memory && 32 * staging_bytes as u64 <= gpu.pool.spare_bytes() {
            Buffer::pooled(Purpose::Upload, staging_bytes)?;
        }
        Buffer::holding(&[&[0; 4]], 4).map(drop)
    })
}

pub(crate) fn state() -> DeviceState {
    match (refuse_if_forked(), opened()) {
        (Err(error), _) => DeviceState::Unusable(error),
        (_, Some(gpu)) if gpu.link.is_lost() => DeviceState::Closed,
        (_, Some(_)) => DeviceState::Open,
        (_, None) => STATE.lock().clone(),
    }
}

/// The newest device, if an earlier call of this process has opened one.
pub(super) fn opened() -> Option<&'static Gpu> {
    let first = FIRST.get().filter(|_| !is_forked());
    std::iter::successors(first, |gpu| gpu.successor.get().copied()).last()
}

fn refuse_if_forked() -> Result<()> {
    if is_forked() {
        return Err(Error::Device(
            "a forked process cannot use its parent's GPU; start workers with \"spawn\", or \
             fork before the first arrowmetal call"
                .into(),
        ));
    }
    Ok(())
}

impl Gpu {
    /// Whether it can still be used.
    pub fn check(&self) -> Result<()> {
        refuse_if_forked()?;
        self.link.check()
    }

    /// Simulates a device loss, for fault injection. As after a driver's `DEVICE_LOST`, a poll that
    /// has already begun frees nothing.
    pub fn lose(&self, reason: &str) {
        self.link.lose(reason.into());
        self.link.close();
        // This call, unlike a real loss, refuses a mapped buffer, which a discrete card's exports are.
        if self.info.unified_memory {
            self.device.destroy();
        }
    }

    /// The device that replaces this lost one. A card that is still resetting fails to open, so
    /// each call tries again.
    fn successor(&self) -> Result<&'static Gpu> {
        static REOPENING: Mutex<()> = Mutex::new(());
        if let Some(next) = self.successor.get() {
            return Ok(next);
        }
        let _alone = REOPENING.lock();
        if let Some(next) = self.successor.get() {
            return Ok(next);
        }
        self.link.close();
        self.queue.abandon(self);
        self.pool.empty();
        self.variants.clear();
        let next = exit::uncut(|| open(self.settings.clone(), Some(self.pool.clone())))?;
        next.check()?;
        let next = self.successor.get_or_init(|| Box::leak(Box::new(next)));
        precompile::start(next);
        Ok(next)
    }
}

fn open(settings: Settings, pool: Option<Arc<Pool>>) -> Result<Gpu> {
    let start = Instant::now();
    let adapter = exit::checkpoint(adapter::choose(&settings)?)?;
    let (info, limits) = adapter::describe(&adapter, &settings);
    let variants = Variants::new(&settings, &info, limits);
    let (device, queue) = host_memory::open(&adapter, &adapter::request(&adapter, &settings))
        .map_err(|error| Error::Device(format!("{} did not open: {error}", info.name)))?;
    exit::watch();
    // wgpu's default handler panics. Calls that can fail run under `guarded`.
    device.on_uncaptured_error(Arc::new(|error| tracing::error!(%error, "uncaptured wgpu error")));
    let link = Link::new(&device, queue);
    if info.software && pool.is_none() {
        eprintln!("arrowmetal: warning: {} is a software adapter, which is slow", info.name);
    }
    // The software adapter reports a fixed size, whatever the host has.
    let offered = host_memory::device_bytes(&device).filter(|_| !info.software);
    let rules = Rules {
        working_set: offered.unwrap_or(u64::MAX),
        one_pass: settings.is_apple_profile() || adapter.get_info().backend == wgpu::Backend::Metal,
    };
    let disk_cache = DiskCache::new(&device, &settings);
    Ok(Gpu {
        pool: pool.unwrap_or_else(|| {
            Pool::shared(settings.memory_limit.unwrap_or(u64::MAX).min(rules.working_set))
        }),
        build: Build::new(variants.closed_set_hash(), disk_cache.as_ref(), info.software),
        variants,
        disk_cache,
        gate: Gate::of(&adapter.get_info(), &settings),
        queue: guarded(&device, "opening the queue", || Queue::new(&device, rules))?,
        device,
        settings,
        info,
        limits,
        link,
        opening_time: start.elapsed(),
        successor: OnceLock::new(),
    })
}

/// Runs wgpu calls and returns the error that they raised on this thread, if any.
pub(super) fn guarded<T>(
    device: &wgpu::Device,
    doing: &str,
    calls: impl FnOnce() -> T,
) -> Result<T> {
    let invalid = device.push_error_scope(ErrorFilter::Validation);
    let internal = device.push_error_scope(ErrorFilter::Internal);
    let no_memory = device.push_error_scope(ErrorFilter::OutOfMemory);
    let value = calls();
    match [no_memory, internal, invalid].map(|scope| resolve(scope.pop())) {
        [Some(_), ..] => Err(Error::OutOfMemory(format!("the driver had no room while {doing}"))),
        [_, Some(error), _] | [.., Some(error)] => Err(Error::Device(format!("{doing}: {error}"))),
        [None, None, None] => Ok(value),
    }
}

/// A scope's future is ready at once, and `block_on` would allocate a waker for it.
fn resolve<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => pollster::block_on(future),
    }
}

/// [`device_info`] without the overrides, whose verdicts are in files.
pub(crate) fn adapter_info() -> Result<&'static DeviceInfo> {
    Ok(&gpu()?.info)
}

/// Whether a device is open whose memory is the host's.
pub(crate) fn uses_host_memory() -> bool {
    opened().is_some_and(|gpu| gpu.info.unified_memory || gpu.info.software)
}

/// How long the device took to open.
pub(crate) fn opening_time() -> Result<Duration> {
    Ok(gpu()?.opening_time)
}

pub(crate) fn limits() -> Result<Limits> {
    Ok(gpu()?.limits)
}

/// When formulas run as fused kernels.
pub(crate) fn jit() -> Result<super::Jit> {
    Ok(gpu()?.settings.jit_mode())
}

/// The device memory that no query or result is using, whether it is pooled, cached or neither.
pub(crate) fn spare_bytes() -> Result<usize> {
    Ok(gpu()?.pool.spare_bytes() as usize)
}

/// `wanted` bytes, or one of so many equal `parts` of the [`spare_bytes`] if that is less. It looks at the
/// cache's columns only if the answer depends on them.
pub(crate) fn affordable_bytes(wanted: usize, parts: usize) -> Result<usize> {
    match gpu()?.pool.unused_bytes() as usize / parts >= wanted {
        true => Ok(wanted),
        false => Ok(wanted.min(spare_bytes()? / parts)),
    }
}

/// The memory limit of the settings, if they have one and are valid. Opens no device.
pub(crate) fn memory_limit() -> Option<u64> {
    settings().ok()?.memory_limit
}

/// Gives settings in code, which win over the environment and over earlier calls. If it fails, it
/// changes nothing. Once the device is open, a setting can be given only the value that it has.
///
/// ```
/// use arrowmetal::{Config, configure, device_info};
///
/// configure(Config::new().memory_limit(1 << 30).zero_copy(false))?;
/// assert!(!device_info()?.unified_memory);
/// assert!(configure(Config::new().zero_copy(true)).is_err());
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn configure(config: Config) -> Result<()> {
    refuse_if_forked()?;
    let _alone = OPENING.lock();
    config.apply(FIRST.get().map(|gpu| &gpu.settings))?;
    let mut state = STATE.lock();
    if matches!(*state, DeviceState::Unusable(_)) {
        *state = DeviceState::Closed;
    }
    Ok(())
}

/// The settings that the device was opened with, or else would be. Opens no device.
///
/// ```
/// arrowmetal::configure(arrowmetal::Config::new().max_binding(4096))?;
/// assert_eq!(arrowmetal::settings()?.max_binding, Some(4096));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn settings() -> Result<Settings> {
    FIRST.get().map_or_else(Settings::current, |gpu| Ok(gpu.settings.clone()))
}

/// The state of the device's memory, or `None` unless an earlier call has opened it.
pub fn memory() -> Option<Memory> {
    Some(opened()?.pool.memory())
}

/// Describes the adapter, opening it if need be.
///
/// ```
/// let info = arrowmetal::device_info()?;
/// println!("{} through {}", info.name, info.backend);
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn device_info() -> Result<DeviceInfo> {
    let gpu = gpu()?;
    Ok(DeviceInfo { overrides: gpu.gate.statuses(), ..gpu.info.clone() })
}

/// The adapter's name, opening it if need be.
///
/// ```
/// assert!(!arrowmetal::device_name()?.is_empty());
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn device_name() -> Result<String> {
    Ok(gpu()?.info.name.clone())
}
