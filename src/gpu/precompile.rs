//! Compiles the closed set of kernels: on request, or else in the background on a machine's first
//! use.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use parking_lot::Mutex;

use super::device::{Gpu, gpu};
use super::disk_cache::{DiskCache, KernelFile};
use super::readiness::KernelState;
use super::variants::Variant;
use super::{background, exit, interrupt};
use crate::error::{Error, Result};

/// What this process knows of the closed set on one device.
pub(super) struct Build {
    state: Mutex<KernelState>,
    set_hash: String,
}

impl Build {
    pub fn new(set_hash: String, disk_cache: Option<&DiskCache>, is_software: bool) -> Self {
        let state = match disk_cache.is_some_and(|cache| cache.is_built(&set_hash)) {
            true => KernelState::Built,
            false if is_software => KernelState::Absent,
            false => KernelState::Building,
        };
        Self { state: state.into(), set_hash }
    }

    pub fn state(&self) -> KernelState {
        *self.state.lock()
    }
}

/// Compiles and saves the whole set on all cores, and returns its size.
pub(crate) fn precompile(mut progress: impl FnMut(usize, usize) -> Result<()>) -> Result<usize> {
    let gpu = gpu()?;
    let variants: Vec<_> = gpu.variants.closed_set().map(|(_, variant)| variant).collect();
    let report = |done| progress(done, variants.len());
    let refusals = compile(gpu, &variants, background::thread_count(), report)?;
    let recorded = record(gpu);
    refusals.into_iter().next().map_or(recorded, Err).map(|()| variants.len())
}

/// For a device that has just opened: loads the commonest kernels, or else compiles those that are
/// not on disk. A software adapter gains nothing from either, since it compiles a kernel as it runs it.
pub(super) fn start(gpu: &'static Gpu) {
    let note_use = || gpu.disk_cache.iter().for_each(|cache| _ = cache.note_use());
    if gpu.info.software {
        return note_use();
    }
    // Compiling them on every core would slow whatever else the process is doing.
    if gpu.build.state() == KernelState::Built {
        gpu.variants.preload(gpu);
    }
    let work = move || {
        note_use();
        if gpu.build.state() == KernelState::Building {
            background::lower_priority();
            let _ = build_missing(gpu).inspect_err(|error| tracing::warn!(%error, "precompiling"));
            give_up(gpu);
        }
    };
    if background::thread().spawn(work).is_err() {
        give_up(gpu);
    }
}

fn give_up(gpu: &Gpu) {
    let mut state = gpu.build.state.lock();
    if *state == KernelState::Building {
        *state = KernelState::Absent;
    }
}

/// Of the processes that start together, one compiles at a time, and the next goes on from there.
fn build_missing(gpu: &'static Gpu) -> Result<()> {
    let lock = gpu.disk_cache.as_ref().and_then(|cache| cache.lock().ok());
    let variants = gpu.variants.closed_set().map(|(_, variant)| variant);
    let missing: Vec<_> = variants.filter(|variant| !is_saved(gpu, variant)).collect();
    // A kernel that the driver refuses fails the queries that need it, and holds up no others.
    let built = compile(gpu, &missing, background::thread_count().div_ceil(2), |_| Ok(()));
    let recorded = built.and_then(|_| record(gpu));
    // A forked child shares the file, so closing it is not enough.
    lock.iter().for_each(|lock| _ = lock.unlock());
    recorded
}

fn is_saved(gpu: &Gpu, variant: &Variant) -> bool {
    let file = gpu.disk_cache.as_ref().and_then(|cache| cache.file(variant, false));
    file.as_ref().is_some_and(KernelFile::exists)
}

fn record(gpu: &Gpu) -> Result<()> {
    *gpu.build.state.lock() = KernelState::Built;
    let unsaved = |why: &dyn std::fmt::Display| {
        Error::InvalidInput(format!(
            "the kernels were compiled but cannot be kept ({why}); set ARROWMETAL_CACHE_DIR to a \
             folder that can be written"
        ))
    };
    let cache = gpu.disk_cache.as_ref().ok_or_else(|| unsaved(&"there is no cache folder"))?;
    cache.mark_built(&gpu.build.set_hash).map_err(|error| unsaved(&error))
}

/// Compiles `variants` in order, on new threads that have the caller's priority. Returns the errors
/// of those that were refused, and fails if any was left for another reason.
fn compile(
    gpu: &'static Gpu,
    variants: &[&Variant],
    threads: usize,
    mut progress: impl FnMut(usize) -> Result<()>,
) -> Result<Vec<Error>> {
    let (next, is_stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
    let (sender, outcomes) = mpsc::channel();
    let work = |sender: mpsc::Sender<_>| {
        while let Some(variant) = variants.get(next.fetch_add(1, Ordering::Relaxed))
            && !is_stopped.load(Ordering::Relaxed)
            && exit::check().is_ok()
        {
            let _ = sender.send(gpu.variants.entry(gpu, variant, None).compile());
        }
    };
    let mut collect = || {
        let (mut done, mut refusals) = (0, Vec::new());
        while done < variants.len() {
            match outcomes.recv_timeout(interrupt::INTERVAL) {
                Ok(Ok(())) => {}
                Ok(Err(error @ Error::Device(_))) => gpu.check().map(|()| refusals.push(error))?,
                Ok(Err(error)) => return Err(error),
                Err(RecvTimeoutError::Timeout) => {
                    interrupt::check()?;
                    continue;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    exit::check()?;
                    return Err(Error::Device("no thread could be started to compile".into()));
                }
            }
            done += 1;
            progress(done)?;
            interrupt::check()?;
        }
        Ok(refusals)
    };
    thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, threads) {
            let _ = background::thread().spawn_scoped(scope, || work(sender));
        }
        collect().inspect_err(|_| is_stopped.store(true, Ordering::Relaxed))
    })
}
