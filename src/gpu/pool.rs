//! Keeps freed buffers for reuse, within the memory limit.
//!
//! A fresh buffer costs about ten times a copy into a pooled one, because the driver maps its
//! pages and wgpu clears them. Pooled memory is dirty.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wgpu::BufferUsages as Usage;

use super::device::{Gpu, guarded};
use super::faults::{Fault, strikes};
use super::preallocation::Pending;
use super::reclaim;
use super::stats::STATS;
use super::wait::{is_done_within, wait_for};
use super::{exit, host_memory};
use crate::error::{Error, Result};

/// A buffer that nobody has asked for in this long goes back to the driver.
const IDLE: Duration = Duration::from_secs(20);
/// How often to look for idle buffers, and at the system's memory.
const JANITOR_PERIOD: Duration = Duration::from_secs(1);
/// The pool may always keep this many free bytes, or twice the peak of the bytes in use if that is
/// more.
const ALWAYS_KEPT: u64 = 256 << 20;
/// From this size, a new buffer takes longer than several launches.
const SLOW_BYTES: u64 = 2 << 20;
/// So a free one of up to this many times the size serves instead, while memory is plentiful.
const SLACK: u64 = 2;
/// Each staging buffer costs about 0.15 ms beyond its bytes, which is 3% of filling one this size.
const STAGING_BYTES: u64 = 256 << 20;
/// How many staging buffers of one size the host may fill ahead of the device. The first count is
/// for when memory is short. The second is for when that many take at most an eighth of the spare
/// memory.
const IN_FLIGHT: [usize; 2] = [2, 4];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Storage,
    Upload,
    Download,
    /// Receives completion markers only, so stale contents are never mistaken for a new one.
    Receipt,
}

/// What a caller needs to predict a query's allocations.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// The most bytes that the library will hold.
    pub limit: u64,
    /// The bytes that columns and results hold now.
    pub in_use: u64,
    /// The bytes of free buffers that results can be downloaded into. New ones are slow to
    /// allocate.
    pub free_for_downloads: u64,
}

pub(super) struct Pool {
    limit: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    free: Vec<Free>,
    free_bytes: u64,
    /// Storage buffers that have been announced, and not yet asked for.
    expected: Vec<Arc<Pending>>,
    used_bytes: u64,
    peak_used_bytes: u64,
}

enum Supply {
    Free(wgpu::Buffer),
    Expected(Arc<Pending>),
    New,
}

struct Free {
    raw: wgpu::Buffer,
    purpose: Purpose,
    since: Instant,
    /// The host cannot write a staging buffer before this is done.
    last_use: Option<wgpu::SubmissionIndex>,
}

impl Pool {
    pub fn new(limit: u64) -> Self {
        Self { limit, state: Mutex::default() }
    }

    /// A new pool, with a thread that releases its idle buffers.
    pub fn shared(limit: u64) -> Arc<Self> {
        let pool = Arc::new(Self::new(limit));
        start_janitor(Arc::downgrade(&pool));
        pool
    }

    /// Whether a result of this size may keep its readback buffer. Results that the caller holds
    /// on to must not starve later operations, so they stay within half of the limit.
    pub fn can_lend(&self, bytes: u64) -> bool {
        self.limit - self.spare_bytes() + bytes <= self.limit / 2
    }

    pub fn memory(&self) -> Memory {
        let state = self.state.lock();
        let downloads = state.free.iter().filter(|buffer| buffer.purpose == Purpose::Download);
        Memory {
            limit: self.limit,
            in_use: state.used_bytes,
            free_for_downloads: downloads.map(|buffer| buffer.raw.size()).sum(),
        }
    }

    /// What can still be allocated, once the cache has given up the columns that nothing is reading.
    pub fn spare_bytes(&self) -> u64 {
        let idle = reclaim::idle_bytes();
        self.limit - self.state.lock().used_bytes.saturating_sub(idle)
    }

    /// What can be allocated without the cache's help.
    pub fn unused_bytes(&self) -> u64 {
        self.limit - self.state.lock().used_bytes
    }

    pub fn free_bytes(&self) -> u64 {
        self.state.lock().free_bytes
    }

    /// The most that a transfer stages at a time.
    pub fn staging_bytes(&self, gpu: &Gpu) -> usize {
        (STAGING_BYTES.min(self.limit / 8).next_multiple_of(256) as usize)
            .min(gpu.limits.binding_bytes)
    }

    /// The size of the smallest free storage buffer that has from `bytes` to `slack` times as many, if
    /// making a new one would be slow and memory is plentiful.
    pub fn roomy_size(&self, bytes: u64, slack: u64) -> Option<u64> {
        let state = (bytes >= SLOW_BYTES).then(|| self.state.lock())?;
        let size = state.free[state.roomy(bytes, slack)?].raw.size();
        (state.used_bytes + size <= self.limit / 4).then_some(size)
    }

    /// Lists a new storage buffer for each of `sizes` that no free one has, unless the pool would
    /// then hold over half of its limit.
    pub fn expect(&self, gpu: &'static Gpu, sizes: &[u64]) -> Vec<Weak<Pending>> {
        self.update(|state| {
            let mut sizes =
                Vec::from_iter(sizes.iter().map(|&bytes| rounded(gpu, Purpose::Storage, bytes)));
            let slack = if state.used_bytes <= self.limit / 4 { SLACK } else { 1 };
            for free in &state.free {
                if let Some(at) = sizes.iter().position(|&size| free.holds(size, slack)) {
                    sizes.remove(at);
                }
            }
            if state.held_bytes() + sizes.iter().sum::<u64>() > self.limit / 2 {
                return Vec::new();
            }
            let first = state.expected.len();
            state.expected.extend(sizes.into_iter().map(|size| Pending::new(gpu, size)));
            state.expected[first..].iter().map(Arc::downgrade).collect()
        })
    }

    pub fn cancel(&self, buffers: &[Weak<Pending>]) {
        let is_among = |pending: &Arc<Pending>| {
            buffers.iter().any(|weak| weak.as_ptr() == Arc::as_ptr(pending))
        };
        self.update(|state| state.expected.retain(|pending| !is_among(pending)));
    }

    pub fn take(&self, gpu: &'static Gpu, purpose: Purpose, bytes: u64) -> Result<wgpu::Buffer> {
        let size = rounded(gpu, purpose, bytes);
        let roomy = (purpose == Purpose::Storage).then(|| self.roomy_size(size, SLACK));
        let size = roomy.flatten().unwrap_or(size);
        let may_reuse = purpose != Purpose::Upload || self.frees_staging(gpu, size)?;
        match self.reserve(purpose, size, may_reuse)? {
            Supply::Free(raw) => return Ok(raw),
            Supply::Expected(pending) => {
                if let Ok(raw) = pending.buffer.finish() {
                    return Ok(raw.clone());
                }
            }
            Supply::New => {}
        }
        create(gpu, purpose, size)
            .or_else(|_| {
                self.empty();
                gpu.queue.drain(gpu)?;
                create(gpu, purpose, size)
            })
            .inspect_err(|_| self.update(|state| state.used_bytes -= size))
    }

    /// Waits for the oldest staging buffer of this size, unless it is better to make another.
    fn frees_staging(&self, gpu: &Gpu, size: u64) -> Result<bool> {
        let state = self.state.lock();
        let free = state.free.iter().filter(|buffer| buffer.fits(Purpose::Upload, size));
        let (count, oldest) =
            (free.clone().count(), free.clone().find_map(|buffer| buffer.last_use.clone()));
        let has_room = 8 * IN_FLIGHT[1] as u64 * size <= self.limit - state.used_bytes;
        drop(state);
        let Some(oldest) = oldest else { return Ok(true) };
        match count < IN_FLIGHT[usize::from(has_room)] {
            true => is_done_within(gpu, oldest, Duration::ZERO),
            false => wait_for(gpu, oldest).map(|()| true),
        }
    }

    /// A staging buffer's launches must have been submitted.
    pub fn give_back(&self, gpu: &Gpu, raw: wgpu::Buffer, purpose: Purpose) {
        let last_use = (purpose == Purpose::Upload).then(|| gpu.queue.newest()).flatten();
        self.update(|state| {
            state.used_bytes -= raw.size();
            // Checked under the lock, so that no buffer enters the pool after a device loss has
            // emptied it.
            if !gpu.link.is_lost() {
                state.free_bytes += raw.size();
                state.free.push(Free { raw, purpose, since: Instant::now(), last_use });
            }
        });
    }

    pub fn empty(&self) {
        self.state.lock().expected.clear();
        self.release_older_than(Duration::ZERO);
    }

    /// Books `size` bytes as used, and says where a buffer of that size is to come from.
    fn reserve(&self, purpose: Purpose, size: u64, may_reuse: bool) -> Result<Supply> {
        self.update(|state| {
            let is_refused = strikes(Fault::Allocation) || strikes(Fault::Exhaustion);
            if is_refused || state.used_bytes + size > self.limit {
                return Err(Error::OutOfMemory(format!(
                    "{size} more bytes are needed with {} in use, of the {} that the adapter or ARROWMETAL_MEMORY_LIMIT allows",
                    state.used_bytes, self.limit
                )));
            }
            state.used_bytes += size;
            state.peak_used_bytes = state.peak_used_bytes.max(state.used_bytes);
            let mut fitting = (0..state.free.len()).filter(|&at| state.free[at].fits(purpose, size));
            let index = if purpose == Purpose::Upload { fitting.next() } else { fitting.next_back() };
            if let Some(index) = index.filter(|_| may_reuse) {
                return Ok(Supply::Free(state.remove(index)));
            }
            let is_expected = |pending: &Arc<Pending>| purpose == Purpose::Storage && pending.size == size;
            if let Some(index) = state.expected.iter().position(is_expected) {
                return Ok(Supply::Expected(state.expected.remove(index)));
            }
            if state.held_bytes() > self.limit {
                state.expected.clear();
            }
            let keep = ALWAYS_KEPT.max(2 * state.peak_used_bytes).min(self.limit - state.used_bytes);
            while state.free_bytes > keep {
                state.remove(0);
            }
            Ok(Supply::New)
        })
    }

    fn release_older_than(&self, age: Duration) {
        self.update(|state| {
            while state.free.first().is_some_and(|free| free.since.elapsed() >= age) {
                state.remove(0);
            }
        });
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let mut stats = STATS.lock();
        stats.device_bytes = state.held_bytes();
        stats.peak_device_bytes = stats.peak_device_bytes.max(stats.device_bytes);
        result
    }
}

impl Free {
    fn holds(&self, bytes: u64, slack: u64) -> bool {
        self.purpose == Purpose::Storage && (bytes..=slack * bytes).contains(&self.raw.size())
    }

    fn fits(&self, purpose: Purpose, size: u64) -> bool {
        self.purpose == purpose && self.raw.size() == size
    }
}

impl State {
    fn roomy(&self, bytes: u64, slack: u64) -> Option<usize> {
        let fitting = (0..self.free.len()).filter(|&at| self.free[at].holds(bytes, slack));
        fitting.min_by_key(|&at| self.free[at].raw.size())
    }

    fn held_bytes(&self) -> u64 {
        self.used_bytes
            + self.free_bytes
            + self.expected.iter().map(|pending| pending.size).sum::<u64>()
    }

    fn remove(&mut self, index: usize) -> wgpu::Buffer {
        let raw = self.free.remove(index).raw;
        self.free_bytes -= raw.size();
        raw
    }
}

fn rounded(gpu: &Gpu, purpose: Purpose, bytes: u64) -> u64 {
    let largest = match purpose {
        // Any other buffer may be bound, so rounding up must not take it past the binding
        // limit.
        Purpose::Download if bytes > gpu.limits.binding_bytes as u64 => {
            gpu.device.limits().max_buffer_size / 4 * 4
        }
        _ => gpu.limits.binding_bytes as u64,
    };
    size_class(bytes).min(largest).max(bytes)
}

/// Rounds up to one of eight sizes per power of two, which wastes at most an eighth.
fn size_class(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

fn create(gpu: &Gpu, purpose: Purpose, size: u64) -> Result<wgpu::Buffer> {
    if purpose == Purpose::Upload
        && let Some(raw) = host_memory::uncleared_staging(gpu, size)
    {
        return Ok(raw);
    }
    let storage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
    let usage = match purpose {
        // Not `MAP_WRITE`: Metal makes such memory write-combined, which is slow to read.
        Purpose::Storage if gpu.info.unified_memory => storage | Usage::MAP_READ,
        Purpose::Storage => storage,
        Purpose::Upload => Usage::MAP_WRITE | Usage::STORAGE,
        Purpose::Download => storage | Usage::MAP_READ,
        Purpose::Receipt => Usage::MAP_READ | Usage::COPY_DST,
    };
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    let doing = format!("allocating {size} bytes");
    guarded(&gpu.device, &doing, || gpu.device.create_buffer(&descriptor))
}

fn start_janitor(pool: Weak<Pool>) {
    let started = std::thread::Builder::new().name("arrowmetal-pool".into()).spawn(move || {
        while let Some(pool) = pool.upgrade() {
            let _ = exit::delayed(move || {
                pool.release_older_than(IDLE);
                reclaim::relieve_system();
                Ok(())
            });
            std::thread::sleep(JANITOR_PERIOD);
        }
    });
    if let Err(error) = started {
        tracing::warn!(%error, "idle buffers will stay pooled");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::device::gpu;

    #[test]
    fn a_size_class_holds_the_request_and_wastes_little() {
        for bytes in [0, 1, 256, 257, 4097, 1_000_003, 400_000_000, (1 << 31) + 1] {
            let size = size_class(bytes);
            assert!(size >= bytes.max(4) && size <= bytes + bytes / 8 + 256, "{bytes} -> {size}");
        }
    }

    #[test]
    fn a_freed_buffer_is_reused_until_it_has_been_idle() -> Result<()> {
        let (gpu, pool) = (gpu()?, Pool::new(u64::MAX));
        let first = pool.take(gpu, Purpose::Storage, 5000)?;
        pool.give_back(gpu, first.clone(), Purpose::Storage);
        pool.release_older_than(IDLE);
        assert_eq!(pool.take(gpu, Purpose::Storage, 5001)?, first);

        pool.give_back(gpu, first.clone(), Purpose::Storage);
        pool.release_older_than(Duration::ZERO);
        assert_ne!(pool.take(gpu, Purpose::Storage, 5000)?, first);
        Ok(())
    }
}
