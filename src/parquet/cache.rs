//! The parsed footers of recent files. It holds no descriptor, which would keep a deleted file on disk.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::file::ParquetFile;
use super::handle::{Handle, Stamp, unreadable};
use crate::error::Result;

const DEFAULT_ENTRIES: usize = 256;

/// The state of the cache behind [`ParquetFile::cached`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParquetCacheInfo {
    /// The real paths of its files, the least recently used first.
    pub files: Vec<PathBuf>,
    /// The memory of their footers.
    pub bytes: usize,
    /// The most files that it keeps.
    pub max_entries: usize,
    /// The most that `bytes` may be.
    pub max_bytes: usize,
    /// Times that a file was there.
    pub hits: u64,
    /// Times that a footer was parsed.
    pub misses: u64,
    /// Misses for a file that was there and had changed.
    pub invalidations: u64,
}

struct Cache {
    info: ParquetCacheInfo,
    /// In the order of `info.files`, each with its bytes.
    entries: Vec<(ParquetFile, usize)>,
}

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(|| {
    let max_bytes = crate::gpu::host_bytes() / 4;
    let info = ParquetCacheInfo { max_entries: DEFAULT_ENTRIES, max_bytes, ..Default::default() };
    Mutex::new(Cache { info, entries: Vec::new() })
});

impl Cache {
    fn position(&self, path: &Path) -> Option<usize> {
        self.info.files.iter().rposition(|known| known.as_os_str() == path.as_os_str())
    }

    /// The real path of the file that had this stamp.
    fn path_of(&self, stamp: Stamp) -> Option<PathBuf> {
        let at = self.entries.iter().rposition(|(file, _)| file.handle().stamp == stamp)?;
        Some(self.info.files[at].clone())
    }

    fn get(&self, path: &Path) -> Option<(ParquetFile, usize)> {
        Some(self.entries[self.position(path)?].clone())
    }

    fn take(&mut self, path: &Path) -> Option<(ParquetFile, usize)> {
        let at = self.position(path)?;
        self.info.files.remove(at);
        self.info.bytes -= self.entries[at].1;
        Some(self.entries.remove(at))
    }

    fn put(&mut self, path: PathBuf, entry: (ParquetFile, usize)) {
        self.take(&path);
        if entry.1 <= self.info.max_bytes {
            self.info.files.push(path);
            self.info.bytes += entry.1;
            self.entries.push(entry);
            self.shrink(self.info.max_entries);
        }
    }

    fn shrink(&mut self, entries: usize) {
        while self.entries.len() > entries || self.info.bytes > self.info.max_bytes {
            self.take(&self.info.files[0].clone());
        }
    }
}

pub(super) fn open(path: &Path) -> Result<ParquetFile> {
    let handle = Handle::open(path)?.named()?;
    // Resolving a path takes a system call for each of its parts.
    let real = CACHE.lock().path_of(handle.stamp);
    let real = real.map_or_else(|| path.canonicalize(), Ok);
    let real = real.map_err(|error| unreadable(path, error))?;
    let known = CACHE.lock().get(&real);
    let was_known = known.is_some();
    let current = known.and_then(|(file, bytes)| Some((file.reopened(&handle)?, bytes)));
    {
        let mut cache = CACHE.lock();
        if current.is_some() {
            cache.info.hits += 1;
        } else {
            cache.take(&real);
            cache.info.misses += 1;
            cache.info.invalidations += u64::from(was_known);
        }
    }
    let (file, bytes) = match current {
        Some(entry) => entry,
        None => {
            let file = ParquetFile::parse(handle)?;
            let bytes = file.metadata().memory_size();
            (file, bytes)
        }
    };
    let entry = (file.closed()?, bytes);
    CACHE.lock().put(real, entry);
    Ok(file)
}

/// The contents of the footer cache, and its hit and miss counts.
pub fn parquet_cache_info() -> ParquetCacheInfo {
    CACHE.lock().info.clone()
}

/// Sets the limits that are given, and returns both. A limit of zero entries turns the cache off.
pub fn parquet_cache_limit(max_entries: Option<usize>, max_bytes: Option<usize>) -> (usize, usize) {
    let mut cache = CACHE.lock();
    let limits =
        (max_entries.unwrap_or(cache.info.max_entries), max_bytes.unwrap_or(cache.info.max_bytes));
    (cache.info.max_entries, cache.info.max_bytes) = limits;
    cache.shrink(limits.0);
    limits
}

/// Empties the cache of footers and resets its counts.
pub fn clear_parquet_cache() {
    let mut cache = CACHE.lock();
    cache.shrink(0);
    (cache.info.hits, cache.info.misses, cache.info.invalidations) = (0, 0, 0);
}
