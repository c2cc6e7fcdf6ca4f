//! An open file. It is read by position and never mapped, so one that shrinks gives an error, not a signal.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::error::{Error, Result};

/// What one read of a page's header asks for, which is enough unless it has long statistics.
const HEADER_BYTES: usize = 256;
/// These are longer than one tick of the clock that timestamps files. A tick is at most 10 ms,
/// except on a file system that keeps whole seconds, where FAT's is two seconds.
const CLOCK_TICK: Duration = Duration::from_millis(50);
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(3);
/// A call of `write` sets a file's times as it begins, and may then copy up to 2 GiB. That is
/// taken to go at least this fast.
const WRITE_BYTES_PER_SECOND: f64 = 500e6;
const MAX_WRITE_BYTES: u64 = 2 << 30;

/// Differs once a file has been replaced or written to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    /// The device and the inode's number.
    pub inode: (u64, u64),
    modified: (i64, i64),
    changed: (i64, i64),
    bytes: u64,
}

impl Stamp {
    /// The stamp of what `stat` describes, and whether its clock tick had passed by then. If not,
    /// a later write may leave it the same.
    fn take(stat: impl FnOnce() -> io::Result<Metadata>) -> io::Result<(Self, bool)> {
        let now = SystemTime::now();
        let file = stat()?;
        let stamp = Self {
            inode: (file.dev(), file.ino()),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
            bytes: file.len(),
        };
        Ok((stamp, stamp.is_older_than(Duration::ZERO, now)))
    }

    /// Whether its clock tick had ended at least `age` before `now`.
    fn is_older_than(&self, age: Duration, now: SystemTime) -> bool {
        let tick = if self.changed.1 == 0 { COARSE_CLOCK_TICK } else { CLOCK_TICK };
        let cutoff = now.duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(tick + age);
        self.changed < (cutoff.as_secs() as i64, cutoff.subsec_nanos().into())
    }

    /// Whether the write that set it was over by `now`, and any later one would change it.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        let seconds = self.bytes.min(MAX_WRITE_BYTES) as f64 / WRITE_BYTES_PER_SECOND;
        self.is_older_than(Duration::from_secs_f64(seconds), now)
    }

    pub fn has_size_and_time_of(&self, other: &Self) -> bool {
        (self.bytes, self.modified) == (other.bytes, other.modified)
    }
}

#[derive(Clone)]
pub(super) struct Handle {
    pub path: Arc<PathBuf>,
    pub stamp: Stamp,
    /// Whether every write since the file was opened is sure to have changed its stamp.
    pub is_stamp_reliable: bool,
    /// `None` if each read opens `path` anew.
    file: Option<Arc<File>>,
    /// `path` is absolute, and must not lead to another file when this one is read.
    is_named: bool,
}

pub(super) fn corrupt(path: &Path, column: &str, cause: &str) -> Error {
    Error::Corrupt(format!("cannot read {path:?}: it is damaged: in column {column:?}, {cause}"))
}

pub(super) fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::InvalidInput(format!("cannot read {path:?}: {cause}"))
}

impl Handle {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error| unreadable(path, error);
        // Opening a pipe would wait for its writer.
        match fs::metadata(path).map_err(failed)? {
            metadata if metadata.is_dir() => return Err(unreadable(path, "it is a directory")),
            metadata if !metadata.is_file() => {
                return Err(unreadable(path, "it is not a regular file"));
            }
            _ => {}
        }
        let file = File::open(path).map_err(failed)?;
        let (stamp, is_stamp_reliable) = Stamp::take(|| file.metadata()).map_err(failed)?;
        let (path, file) = (Arc::new(path.into()), Some(Arc::new(file)));
        Ok(Self { path, stamp, is_stamp_reliable, file, is_named: false })
    }

    /// A handle on the same file, which can be read only while its path still leads to that file.
    pub fn named(&self) -> Result<Self> {
        let path = Arc::new(path::absolute(&*self.path).map_err(|error| self.error(error))?);
        Ok(Self { path, is_named: true, ..self.clone() })
    }

    /// The same as [`named`](Self::named), without a descriptor.
    pub fn closed(&self) -> Result<Self> {
        Ok(Self { file: None, ..self.named()? })
    }

    fn file(&self) -> Result<Arc<File>> {
        if let Some(file) = &self.file {
            return Ok(file.clone());
        }
        let now = Self::open(&self.path)?;
        self.check_same(now.stamp)?;
        now.file()
    }

    fn check_same(&self, at_path: Stamp) -> Result<()> {
        match at_path.inode == self.stamp.inode {
            true => Ok(()),
            false => Err(self.error("it has been replaced since it was opened")),
        }
    }

    /// Its current stamp, and whether any later write is sure to change it. A file that is held
    /// open is still the same one after it is renamed or deleted.
    pub fn current_stamp(&self) -> Result<(Stamp, bool)> {
        let at_path = self.is_named.then(|| Stamp::take(|| fs::metadata(&*self.path)));
        match at_path {
            Some(Ok(current)) => self.check_same(current.0).and(Ok(current)),
            _ => {
                let file = self.file()?;
                Stamp::take(|| file.metadata()).map_err(|error| self.error(error))
            }
        }
    }

    pub fn error(&self, cause: impl Display) -> Error {
        unreadable(&self.path, cause)
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        self.error(format_args!("it is damaged: {cause}"))
    }

    pub fn unsupported(&self, cause: impl Display) -> Error {
        Error::Unsupported(format!("cannot read {:?}: {cause}", self.path))
    }

    /// Runs a library's parser on `what`. Some of them panic on bytes that they do not expect.
    pub fn parse<T, E: Display>(
        &self,
        what: impl Display,
        parse: impl FnOnce() -> Result<T, E>,
    ) -> Result<T> {
        match catch_unwind(AssertUnwindSafe(parse)) {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) => Err(self.damaged(format_args!("{what}: {error}"))),
            Err(_) => Err(self.damaged(format_args!("{what} cannot be parsed"))),
        }
    }

    /// Reads `length` bytes to the start of `buffer`, which grows if it must.
    pub fn read<'a>(
        &self,
        offset: u64,
        length: usize,
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        if offset.saturating_add(length as u64) > self.len() {
            return Err(self.damaged("it points past its own end"));
        }
        buffer.resize(length.max(buffer.len()), 0);
        self.file()?
            .read_exact_at(&mut buffer[..length], offset)
            .map_err(|error| self.error(error))?;
        Ok(&buffer[..length])
    }

    pub fn bytes(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        self.read(offset, length, &mut buffer)?;
        Ok(buffer)
    }

    pub fn reader(&self, offset: u64) -> Result<BufReader<Cursor>> {
        Ok(BufReader::with_capacity(HEADER_BYTES, Cursor { file: self.file()?, offset }))
    }
}

pub(super) struct Cursor {
    file: Arc<File>,
    offset: u64,
}

/// The offset of the next byte that `reader` gives.
pub(super) fn position(reader: &BufReader<Cursor>) -> u64 {
    reader.get_ref().offset - reader.buffer().len() as u64
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|&count| self.offset += count as u64)
    }
}

impl Length for Handle {
    fn len(&self) -> u64 {
        self.stamp.bytes
    }
}

impl ChunkReader for Handle {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.reader(start).map_err(|error| ParquetError::External(error.into()))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.bytes(start, length)
            .map(Bytes::from)
            .map_err(|error| ParquetError::External(error.into()))
    }
}
