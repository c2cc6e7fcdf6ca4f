//! Tells whether a file is still what its footer was read from, and keeps the pages listed since.
//!
//! A rewrite can keep a file's size and modification time, but not its change time. That time
//! proves nothing alone: a rename, a link or a `chmod` moves it too, and a write in the same clock
//! tick as the last one does not. In either case the footer and the first pages are read again and
//! compared, and the listed pages are forgotten, so that nothing remembered can be out of date.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use parquet::file::reader::Length;

use super::footer;
use super::handle::{Handle, Stamp};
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
    /// By row group and leaf. Each header takes a read of its own, so the lists are kept.
    pages: HashMap<(usize, usize), Arc<Pages>>,
}

impl Snapshot {
    pub fn new(handle: &Handle, footer: &[u8]) -> Result<Self> {
        let verified = handle.is_stamp_reliable.then_some(handle.stamp);
        let state = Mutex::new(State { verified, pages: HashMap::new() });
        Ok(Self { fingerprint: fingerprint(handle, footer)?, state })
    }

    pub fn version(&self, stamp: Stamp) -> Version {
        Version { stamp, fingerprint: self.fingerprint }
    }

    /// Returns the file's current stamp.
    pub fn check(&self, handle: &Handle) -> Result<Stamp> {
        let (stamp, is_stamp_reliable) = handle.current_stamp()?;
        if self.state.lock().verified == Some(stamp) {
            return Ok(stamp);
        }
        let found = footer::locate(handle).and_then(|footer| fingerprint(handle, &footer));
        if !stamp.has_size_and_time_of(&handle.stamp) || found != Ok(self.fingerprint) {
            return Err(handle.error("it has been written to since it was opened"));
        }
        *self.state.lock() =
            State { verified: is_stamp_reliable.then_some(stamp), pages: HashMap::new() };
        Ok(stamp)
    }

    pub fn pages(
        &self,
        chunk: (usize, usize),
        list: impl FnOnce() -> Result<Pages>,
    ) -> Result<Arc<Pages>> {
        if let Some(pages) = self.state.lock().pages.get(&chunk) {
            return Ok(pages.clone());
        }
        let pages = Arc::new(list()?);
        self.state.lock().pages.insert(chunk, pages.clone());
        Ok(pages)
    }
}

fn fingerprint(handle: &Handle, footer: &[u8]) -> Result<u32> {
    let mut crc = flate2::Crc::new();
    crc.update(&handle.bytes(0, handle.len().min(HEAD_BYTES) as usize)?);
    crc.update(footer);
    Ok(crc.sum())
}
