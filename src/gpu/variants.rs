//! A device's compiled kernel variants. Those of the closed set stay, and the fused ones are in a
//! segmented LRU cache.
//!
//! Each new expression is a new fused kernel, and most are never launched again. So one is on probation
//! until a second batch uses it, and a stream of new ones cannot displace those that are in use.

use std::hash::BuildHasher;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::adapter::{DeviceInfo, Limits};
use super::background::{self, Job};
use super::closed_set::{ClosedSet, Frequency};
use super::define::Define;
use super::device::Gpu;
use super::disk_cache::hex_hash;
use super::kernel::Kernel;
use super::settings::Settings;
use super::shader::{Shader, Target};
use super::source;
use super::stats::STATS;
use crate::error::Result;

const MAX_PROTECTED: NonZero<usize> = NonZero::new(1024).unwrap();
const MAX_PROBATION: NonZero<usize> = NonZero::new(512).unwrap();
/// The software adapter keeps about half a megabyte for each kernel.
const MAX_PROBATION_IN_SOFTWARE: NonZero<usize> = NonZero::new(64).unwrap();

/// Everything that decides a kernel's code.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// A path under wgsl/, without the extension.
    pub name: &'static str,
    /// Sorted by name.
    pub defines: Vec<(&'static str, Define)>,
}

pub(super) struct Entry {
    variant: Arc<Variant>,
    /// The variant's hash. It outlives the entry, in lists where a collision only costs time.
    hash: u64,
    is_fused: bool,
    /// Whether `stats` has counted it.
    is_counted: AtomicBool,
    kernel: Job<Arc<Kernel>>,
}

/// Every launch hashes its variant. A variant holds no text from the user, so a fast hash is safe.
pub(super) struct Variants {
    pub target: Arc<Target>,
    /// The closed set, the commonest first.
    declared: Vec<(Frequency, Arc<Variant>)>,
    closed: FxHashMap<Arc<Variant>, Mutex<Slot>>,
    fused: Mutex<Segments>,
}

#[derive(Default)]
struct Slot {
    /// The first stage of the next entry, if it was begun before the device was open.
    shader: Option<Arc<Job<Shader>>>,
    entry: Option<Arc<Entry>>,
}

struct Segments {
    /// The entries that at most one batch has used, each with that batch's serial number.
    probation: LruCache<Arc<Variant>, (Arc<Entry>, Option<u64>), FxBuildHasher>,
    protected: LruCache<Arc<Variant>, Arc<Entry>, FxBuildHasher>,
    /// The hashes of entries that were evicted from `probation`. One that is used again is
    /// protected at once.
    evicted: LruCache<u64, (), FxBuildHasher>,
}

impl Variants {
    /// Begins to parse the commonest kernels, which other cores do while the device opens.
    pub fn new(settings: &Settings, adapter: &DeviceInfo, limits: Limits) -> Self {
        let probation = if adapter.software { MAX_PROBATION_IN_SOFTWARE } else { MAX_PROBATION };
        let declared = ClosedSet::list(adapter, limits).into_iter();
        let declared: Vec<_> =
            declared.map(|(often, variant)| (often, Arc::new(variant))).collect();
        let target = Arc::new(Target::new(settings, adapter, limits));
        let slot = |(often, variant): &(Frequency, Arc<Variant>)| {
            let is_preloaded = *often == Frequency::Always && !adapter.software;
            let shader = is_preloaded.then(|| parse_in_background(target.clone(), variant.clone()));
            (variant.clone(), Slot { shader, entry: None }.into())
        };
        Self {
            closed: declared.iter().map(slot).collect(),
            target,
            declared,
            fused: Mutex::new(Segments {
                probation: LruCache::with_hasher(probation, FxBuildHasher),
                protected: LruCache::with_hasher(MAX_PROTECTED, FxBuildHasher),
                evicted: LruCache::with_hasher(MAX_PROTECTED, FxBuildHasher),
            }),
        }
    }

    /// The closed set, the commonest first.
    pub fn closed_set(&self) -> impl Iterator<Item = (Frequency, &Variant)> {
        self.declared.iter().map(|(frequency, variant)| (*frequency, &**variant))
    }

    pub fn is_declared(&self, variant: &Variant) -> bool {
        self.closed.contains_key(variant)
    }

    pub fn closed_set_hash(&self) -> String {
        hex_hash(Vec::from_iter(self.closed_set().map(|(_, variant)| variant)))
    }

    /// `batch` is the serial number of the batch that will launch the kernel, or `None` if it is
    /// only being precompiled. An entry that failed to compile starts afresh, since the cause may
    /// have been a lack of memory.
    pub fn entry(&self, gpu: &'static Gpu, variant: &Variant, batch: Option<u64>) -> Arc<Entry> {
        let Some(slot) = self.closed.get(variant) else {
            return self.fused_entry(gpu, variant, batch);
        };
        let Slot { shader, entry } = &mut *slot.lock();
        let _failed = entry.take_if(|entry| entry.has_failed());
        entry.get_or_insert_with(|| Entry::new(gpu, variant, false, shader.take())).clone()
    }

    /// Has the driver load the kernels that are being parsed, in the background.
    pub fn preload(&self, gpu: &'static Gpu) {
        let parsed =
            self.closed_set().filter(|(_, variant)| self.closed[*variant].lock().shader.is_some());
        parsed.for_each(|(_, variant)| self.entry(gpu, variant, None).start());
    }

    fn fused_entry(&self, gpu: &'static Gpu, variant: &Variant, batch: Option<u64>) -> Arc<Entry> {
        let mut segments = self.fused.lock();
        if let Some(entry) = segments.protected.get_mut(variant) {
            if entry.has_failed() {
                *entry = Entry::new(gpu, variant, true, None);
            }
            return entry.clone();
        }
        let known = segments.probation.pop(variant).filter(|(entry, _)| !entry.has_failed());
        let (entry, first_batch) =
            known.unwrap_or_else(|| (Entry::new(gpu, variant, true, None), None));
        let is_reused = first_batch.zip(batch).is_some_and(|(first, now)| first != now);
        let displaced = if is_reused || segments.evicted.pop(&entry.hash).is_some() {
            segments.protected.push(entry.variant.clone(), entry.clone()).map(|(_, oldest)| oldest)
        } else {
            let newest = (entry.clone(), first_batch.or(batch));
            let oldest = segments.probation.push(entry.variant.clone(), newest);
            oldest
                .map(|(_, (oldest, _))| oldest)
                .inspect(|oldest| _ = segments.evicted.put(oldest.hash, ()))
        };
        // Freeing a pipeline calls the driver, which other threads' launches need not wait for.
        drop(segments);
        drop(displaced);
        entry
    }

    /// Whether a variant is cached with its pipeline. This does not count as a use of it.
    pub fn has_compiled(&self, variant: &Variant) -> bool {
        let closed = self.closed.get(variant).and_then(|slot| slot.lock().entry.clone());
        let segments = self.fused.lock();
        let on_probation = || segments.probation.peek(variant).map(|(entry, _)| entry);
        let entry = closed.as_ref().or(segments.protected.peek(variant)).or_else(on_probation);
        let kernel = entry.and_then(|entry| entry.kernel.finished()?.as_ref().ok());
        kernel.is_some_and(|kernel| kernel.pipeline.finished().is_some_and(Result::is_ok))
    }

    pub fn clear(&self) {
        self.closed.values().for_each(|slot| *slot.lock() = Slot::default());
        let mut segments = self.fused.lock();
        segments.probation.clear();
        segments.protected.clear();
    }
}

impl Variant {
    fn shader(&self, target: &Target) -> Result<Shader> {
        target.shader(self.name, &source::render(self.name, &self.defines)?)
    }
}

fn parse_in_background(target: Arc<Target>, variant: Arc<Variant>) -> Arc<Job<Shader>> {
    let job = Arc::new(Job::new(variant.name, move || variant.shader(&target)));
    let started = job.clone();
    background::spawn(move || _ = started.attempt());
    job
}

impl Entry {
    fn new(
        gpu: &'static Gpu,
        variant: &Variant,
        is_fused: bool,
        shader: Option<Arc<Job<Shader>>>,
    ) -> Arc<Self> {
        let variant = Arc::new(variant.clone());
        let compiled = variant.clone();
        let kernel = Job::new(variant.name, move || {
            let shader = match shader {
                Some(parsed) => parsed.finish()?.clone(),
                None => compiled.shader(&gpu.variants.target)?,
            };
            let file = gpu.disk_cache.as_ref().and_then(|cache| cache.file(&compiled, is_fused));
            Kernel::from_shader(gpu, compiled.name, shader, file).map(Arc::new)
        });
        let hash = FxBuildHasher.hash_one(&variant);
        Arc::new(Self { variant, hash, is_fused, is_counted: false.into(), kernel })
    }

    /// As [`parsed`](Self::parsed), for a launch.
    pub fn kernel(&self) -> Result<Arc<Kernel>> {
        if !self.is_counted.swap(true, Ordering::Relaxed) {
            let mut stats = STATS.lock();
            stats.kernels_compiled += 1;
            stats.kernels_outside_set += u64::from(self.is_fused);
        }
        self.parsed()
    }

    /// The kernel, whose interface is known. Its pipeline may not be compiled yet.
    pub fn parsed(&self) -> Result<Arc<Kernel>> {
        self.kernel.wait().cloned()
    }

    /// Compiles all of it before it returns.
    pub fn compile(&self) -> Result<()> {
        self.kernel.finish()?.pipeline.finish().map(drop)
    }

    /// Compiles all of it in the background.
    pub fn start(self: &Arc<Self>) {
        if !self.kernel.is_taken() {
            let entry = self.clone();
            background::spawn(move || {
                _ = entry.kernel.attempt().map(|kernel| kernel.pipeline.attempt())
            });
        }
    }

    fn has_failed(&self) -> bool {
        match self.kernel.finished() {
            Some(Ok(kernel)) => kernel.pipeline.finished().is_some_and(Result::is_err),
            other => other.is_some(),
        }
    }
}
