//! Keeps columns on the device between calls: [pinned](super::pin) ones, and those that a reader has
//! decoded from files. They share one budget and one order of eviction.

mod pinned;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::buffer::Buffer;
use lru::LruCache;
use parking_lot::Mutex;

pub(super) use self::pinned::{get_or_import, register, residency, unregister};
use crate::column::Array;
use crate::gpu::{self, InFlight, Reclaimer};

/// An entry takes a kilobyte or two beside its column, which matters if the columns are tiny.
const MAX_ENTRIES: usize = 16_384;

/// The state of the cache of [pinned](crate::pin) and decoded Parquet columns on the device.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImportCacheInfo {
    /// The columns, or parts of a file's columns, that it has.
    pub entries: usize,
    /// What they take on the device.
    pub bytes: usize,
    /// The most that `bytes` may be.
    pub limit: usize,
    /// Imports of a pinned column, and scans of a file's column, that found all their rows there.
    pub hits: u64,
    /// Those that did not.
    pub misses: u64,
}

/// Names a decoded column. Its reader knows which rows of which files it has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct EntryId(u64);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Pinned(pinned::Key),
    Decoded(EntryId),
}

struct Entry {
    column: Array,
    /// The work that makes the column. Until that is over, a damaged file may go unnoticed.
    work: InFlight,
    /// Its reader's record of it, which removes itself when it is dropped.
    _record: Option<Box<dyn Send>>,
}

struct Cache {
    /// Pinned memory, by address.
    allocations: BTreeMap<usize, Buffer>,
    /// Entries are dropped only once the lock is released, since that calls the driver.
    entries: LruCache<Key, Entry>,
    bytes: usize,
    limit: Option<usize>,
    hits: u64,
    misses: u64,
}

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(|| {
    gpu::set_reclaimer(Reclaimer { idle_bytes, release });
    let (allocations, entries) = (BTreeMap::new(), LruCache::unbounded());
    Mutex::new(Cache { allocations, entries, bytes: 0, limit: None, hits: 0, misses: 0 })
});

impl Cache {
    fn limit(&self) -> usize {
        let (of_device, of_host) =
            (gpu::memory().map(|memory| memory.limit as usize / 2), gpu::host_bytes() / 4);
        self.limit.unwrap_or_else(|| match of_device {
            Some(of_device) if !gpu::uses_host_memory() => of_device,
            _ => of_device.unwrap_or(of_host).min(of_host),
        })
    }

    fn count(&mut self, is_hit: bool) {
        *if is_hit { &mut self.hits } else { &mut self.misses } += 1;
    }

    fn insert(&mut self, key: Key, entry: Entry) {
        self.bytes += entry.column.held_bytes();
        self.entries.put(key, entry);
    }

    fn remove(&mut self, key: &Key) -> Option<Entry> {
        self.entries.pop(key).inspect(|entry| self.bytes -= entry.column.held_bytes())
    }

    #[must_use]
    fn remove_all(&mut self, keys: &[Key]) -> Vec<Entry> {
        keys.iter().filter_map(|key| self.remove(key)).collect()
    }

    /// The least recently used entries that no query is reading, other than `spared`, if enough of
    /// them together hold `bytes`.
    fn idle(&self, mut bytes: usize, spared: &[Key]) -> Option<Vec<Key>> {
        let (mut keys, mut oldest) = (Vec::new(), self.entries.iter().rev());
        while bytes > 0 {
            let (key, entry) = oldest.next()?;
            if !entry.column.is_shared() && !spared.contains(key) {
                bytes = bytes.saturating_sub(entry.column.held_bytes());
                keys.push(key.clone());
            }
        }
        Some(keys)
    }

    #[must_use]
    fn shrink(&mut self, max_bytes: usize, max_entries: usize) -> Vec<Entry> {
        let mut evicted = Vec::new();
        while (self.bytes > max_bytes || self.entries.len() > max_entries)
            && let Some((_, entry)) = self.entries.pop_lru()
        {
            self.bytes -= entry.column.held_bytes();
            evicted.push(entry);
        }
        evicted
    }
}

/// Runs `change` under the lock, and drops what it evicts afterwards. Returns whether there was any.
fn evicting(change: impl FnOnce(&mut Cache) -> Vec<Entry>) -> bool {
    let evicted = change(&mut CACHE.lock());
    !evicted.is_empty()
}

fn idle_bytes() -> usize {
    let is_idle = |column: &&Array| !column.is_shared() && !column.wraps_host_memory();
    let cache = CACHE.lock();
    cache
        .entries
        .iter()
        .map(|(_, entry)| &entry.column)
        .filter(is_idle)
        .map(Array::held_bytes)
        .sum()
}

fn release(bytes: usize) -> bool {
    evicting(|cache| match cache.idle(bytes.max(1), &[]) {
        Some(keys) => cache.remove_all(&keys),
        None => cache.shrink(0, 0),
    })
}

/// Whether a decoded column may take the place of others.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Admission {
    /// Of the least recently used that no query is reading.
    Evicting,
    /// It takes only free room, and is the first to go. This is for a scan that is larger than the
    /// budget, whose end would otherwise evict everything else, and then its own start.
    FreeRoom,
}

impl EntryId {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// Keeps `column`, which this thread's queued work makes, in place of `replaced`, if there is
    /// room. `record` is dropped when the column is evicted, or now if it is not kept.
    pub fn keep(
        self,
        column: &Array,
        record: impl Send + 'static,
        replaced: &[EntryId],
        admission: Admission,
    ) {
        let (work, _record) = (InFlight::of_queued_work(), Some(Box::new(record) as Box<dyn Send>));
        let entry = Entry { column: column.clone(), work, _record };
        let replaced: Vec<_> = replaced.iter().copied().map(Key::Decoded).collect();
        evicting(|cache| {
            let held = |key| Some(cache.entries.peek(key)?.column.held_bytes());
            let others = cache.bytes - replaced.iter().filter_map(held).sum::<usize>();
            let excess = (others + column.held_bytes()).saturating_sub(cache.limit());
            let is_allowed = |_: &_| excess == 0 || admission == Admission::Evicting;
            let Some(idle) = cache.idle(excess, &replaced).filter(is_allowed) else {
                return vec![entry];
            };
            let mut evicted = cache.remove_all(&[idle, replaced].concat());
            column.copy_on_export();
            cache.insert(Key::Decoded(self), entry);
            if admission == Admission::FreeRoom {
                cache.entries.demote(&Key::Decoded(self));
            }
            evicted.extend(cache.shrink(usize::MAX, MAX_ENTRIES));
            evicted
        });
    }

    /// The column, unless it has been evicted, has failed, or is still another thread's work.
    pub fn peek(self) -> Option<Array> {
        let peek = |entry: &Entry| (entry.column.clone(), entry.work.clone());
        let (column, work) = CACHE.lock().entries.peek(&Key::Decoded(self)).map(peek)?;
        // In this order, since work fails before it ends.
        let is_usable = work.is_over_or_this_threads();
        if !column.is_sound() {
            self.evict();
            return None;
        }
        is_usable.then_some(column)
    }

    /// Makes it the most recently used.
    pub fn touch(self) {
        CACHE.lock().entries.promote(&Key::Decoded(self));
    }

    pub fn evict(self) {
        evicting(|cache| cache.remove_all(&[Key::Decoded(self)]));
    }
}

/// Counts a scan of a file's column.
pub(crate) fn count_lookup(is_hit: bool) {
    CACHE.lock().count(is_hit);
}

/// What the cache of [pinned](crate::pin) and decoded Parquet columns holds, and how it has fared.
pub fn import_cache_info() -> ImportCacheInfo {
    let cache = CACHE.lock();
    let Cache { bytes, hits, misses, .. } = *cache;
    ImportCacheInfo { entries: cache.entries.len(), bytes, limit: cache.limit(), hits, misses }
}

/// Sets the most bytes that [pinned](crate::pin) and decoded Parquet columns may keep on the device,
/// if given, and returns that limit. Zero turns the cache off. By default it is half of the
/// device's memory and, where that is the host's, at most a quarter of the host's.
pub fn import_cache_limit(bytes: Option<usize>) -> usize {
    evicting(|cache| {
        cache.limit = bytes.or(cache.limit);
        cache.shrink(cache.limit(), MAX_ENTRIES)
    });
    CACHE.lock().limit()
}

/// Empties the cache of columns on the device and resets its counts. Pinned columns stay pinned.
pub fn clear_import_cache() {
    evicting(|cache| {
        (cache.hits, cache.misses) = (0, 0);
        cache.shrink(0, 0)
    });
}
