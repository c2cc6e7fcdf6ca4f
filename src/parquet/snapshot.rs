//! Tells whether a file is still what its footer was read from, and keeps what has been read of its
//! layout since.
//!
//! A rewrite can keep a file's size and modification time, but not its change time. That time
//! proves nothing alone: a rename, a link or a `chmod` moves it too, and a write in the same clock
//! tick as the last one does not. In either case the footer and the first pages are read again and
//! compared, and its layout is forgotten, so that nothing remembered can be out of date.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use parquet::file::reader::Length;

use super::footer;
use super::handle::{Handle, Stamp};
use super::page_index::PageIndex;
use super::pages::Pages;
use crate::error::Result;

const HEAD_BYTES: u64 = 64 << 10;

/// Names a file's contents, provided that its stamp [is settled](Stamp::is_settled).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Version {
    pub stamp: Stamp,
    fingerprint: u32,
}

pub(super) struct Snapshot {
    fingerprint: u32,
    state: Mutex<State>,
}

struct State {
    /// The file's stamp when its fingerprint was last verified, or `None` if a write could leave
    /// that stamp unchanged.
    verified: Option<Stamp>,
    layout: Arc<Layout>,
}

/// Each page header and each index takes a read of its own, so what they say is kept.
#[derive(Default)]
pub(super) struct Layout {
    pub pages: ByChunk<Pages>,
    pub indexes: ByChunk<Option<PageIndex>>,
}

/// A value for each row group and leaf that has been asked for.
pub(super) struct ByChunk<T>(Mutex<HashMap<(usize, usize), Arc<T>>>);

impl<T> Default for ByChunk<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> ByChunk<T> {
    pub fn get_or_read(
        &self,
        chunk: (usize, usize),
        read: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(value) = self.0.lock().get(&chunk) {
            return Ok(value.clone());
        }
        let value = Arc::new(read()?);
        self.0.lock().insert(chunk, value.clone());
        Ok(value)
    }
}

impl Snapshot {
    pub fn new(handle: &Handle, footer: &[u8]) -> Result<Self> {
        let verified = handle.is_stamp_reliable.then_some(handle.stamp);
        let state = Mutex::new(State { verified, layout: Arc::default() });
        Ok(Self { fingerprint: fingerprint(handle, footer)?, state })
    }

    pub fn version(&self, stamp: Stamp) -> Version {
        Version { stamp, fingerprint: self.fingerprint }
    }

    /// Whether a file with this stamp is sure to be unchanged.
    pub fn is_verified(&self, stamp: Stamp) -> bool {
        self.state.lock().verified == Some(stamp)
    }

    /// Returns the file's current stamp.
    pub fn check(&self, handle: &Handle) -> Result<Stamp> {
        let (stamp, is_stamp_reliable) = handle.current_stamp()?;
        if self.is_verified(stamp) {
            return Ok(stamp);
        }
        let found = footer::locate(handle).and_then(|footer| fingerprint(handle, &footer));
        if !stamp.has_size_and_time_of(&handle.stamp) || found != Ok(self.fingerprint) {
            return Err(handle.error("it has been written to since it was opened"));
        }
        *self.state.lock() =
            State { verified: is_stamp_reliable.then_some(stamp), layout: Arc::default() };
        Ok(stamp)
    }

    pub fn layout(&self) -> Arc<Layout> {
        self.state.lock().layout.clone()
    }
}

fn fingerprint(handle: &Handle, footer: &[u8]) -> Result<u32> {
    let mut crc = flate2::Crc::new();
    crc.update(&handle.bytes(0, handle.len().min(HEAD_BYTES) as usize)?);
    crc.update(footer);
    Ok(crc.sum())
}
