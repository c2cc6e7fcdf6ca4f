//! A shared handle on device memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::batch::Outcome;
use super::device::{Gpu, gpu, is_forked};
use super::dispatch::Dispatch;
use super::host_memory;
use super::pool::Purpose;
use super::reclaim;
use super::upload::upload;
use super::wait::{map, unmappable};
use crate::error::{Error, Result};

/// Device memory that fits one binding. The last handle returns it to the pool.
///
/// The queue runs commands in the order in which they were recorded, so a storage buffer can be
/// reused at once, even while commands that name it are still waiting.
#[derive(Clone)]
pub(crate) struct Buffer(Arc<Memory>);

struct Memory {
    /// `None` only during `drop`.
    raw: Option<wgpu::Buffer>,
    /// `None` if it lives as long as its device.
    gpu: Option<&'static Gpu>,
    source: Source,
    /// The outcome of its contents, which fails if a launch that writes it is skipped or abandoned.
    contents: Outcome,
    /// Whether a download must not share it with the caller.
    is_copied_on_export: AtomicBool,
}

enum Source {
    Pool(Purpose),
    Permanent,
    /// Pages of the host, starting at `address`, that `_owner` keeps alive.
    Host {
        address: usize,
        _owner: arrow::buffer::Buffer,
    },
}

impl Buffer {
    /// At least `bytes` of storage with arbitrary contents.
    pub fn new(bytes: usize) -> Result<Self> {
        Self::pooled(Purpose::Storage, bytes)
    }

    /// As [`new`](Self::new), for a buffer that is soon dropped, and so may as well be a much larger
    /// one that is free.
    pub fn scratch(bytes: usize) -> Result<Self> {
        Self::new(gpu()?.pool.roomy_size(bytes as u64, 4).map_or(bytes, |size| size as usize))
    }

    /// Storage that starts with `bytes` zeros.
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let (buffer, quads) = (Self::new(bytes)?, bytes.div_ceil(16));
        Dispatch::new("gpu/clear")
            .param("quads", quads)
            .bind("out", &buffer)
            .run(quads.div_ceil(4096))?;
        Ok(buffer)
    }

    /// Storage with a copy of `sources`, one after another. Their elements are `element_bytes` wide.
    pub fn holding(sources: &[&[u8]], element_bytes: usize) -> Result<Self> {
        let buffer = Self::new(sources.iter().map(|source| source.len()).sum())?;
        upload(&buffer, sources, element_bytes)?;
        Ok(buffer)
    }

    /// Overwrites its start with `sources`, one after another.
    pub fn write(&self, sources: &[&[u8]]) -> Result<()> {
        upload(self, sources, 4)
    }

    pub(super) fn pooled(purpose: Purpose, bytes: usize) -> Result<Self> {
        let gpu = gpu()?;
        let raw = loop {
            match gpu.pool.take(gpu, purpose, bytes as u64) {
                Err(Error::OutOfMemory(_)) if reclaim::release(bytes) => {}
                taken => break taken?,
            }
        };
        Ok(Self::of(Some(gpu), raw, Source::Pool(purpose)))
    }

    pub(super) fn permanent(raw: wgpu::Buffer) -> Self {
        Self::of(None, raw, Source::Permanent)
    }

    pub(super) fn wrapping(
        gpu: &'static Gpu,
        raw: wgpu::Buffer,
        address: usize,
        owner: arrow::buffer::Buffer,
    ) -> Self {
        Self::of(Some(gpu), raw, Source::Host { address, _owner: owner })
    }

    fn of(gpu: Option<&'static Gpu>, raw: wgpu::Buffer, source: Source) -> Self {
        let (contents, is_copied_on_export) = Default::default();
        Self(Arc::new(Memory { raw: Some(raw), gpu, source, contents, is_copied_on_export }))
    }

    /// Fails if its device has been lost. If it succeeds after a call of [`gpu`], the buffer
    /// belongs to the device that the call returned.
    pub fn check_device(&self) -> Result<()> {
        self.0.gpu.map_or(Ok(()), Gpu::check)
    }

    /// Waits for the submissions that use it.
    pub(super) fn map(&self, mode: wgpu::MapMode) -> Result<()> {
        map(self.0.gpu.expect("only pooled buffers are mapped"), self.raw(), mode)
    }

    /// Has `write` fill the first `bytes` of a staging buffer, once the device has read it.
    pub(super) fn write_on_host<T>(
        &self,
        bytes: usize,
        write: impl FnOnce(wgpu::WriteOnly<[u8]>) -> T,
    ) -> Result<T> {
        self.map(wgpu::MapMode::Write)?;
        let view = self.raw().get_mapped_range_mut(..).map_err(unmappable);
        let written = view.map(|mut view| write(view.slice(..bytes)));
        self.raw().unmap();
        written
    }

    pub(super) fn is_readback(&self) -> bool {
        matches!(self.0.source, Source::Pool(Purpose::Download))
    }

    /// Whether none of the launches that write it is known to have failed.
    pub fn is_sound(&self) -> bool {
        self.contents().check().is_ok()
    }

    pub(super) fn contents(&self) -> &Outcome {
        &self.0.contents
    }

    pub(super) fn raw(&self) -> &wgpu::Buffer {
        self.0.raw.as_ref().expect("a live buffer has its handle")
    }

    /// Keeps downloads from sharing it, since a caller can edit the memory that it is given.
    pub fn copy_on_export(&self) {
        self.0.is_copied_on_export.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_copied_on_export(&self) -> bool {
        self.0.is_copied_on_export.load(Ordering::Relaxed)
    }

    /// Whether there is another handle on it.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub fn wraps_host_memory(&self) -> bool {
        matches!(self.0.source, Source::Host { .. })
    }

    /// Where the host sees it, if it is in the host's memory.
    pub fn host_address(&self) -> Option<usize> {
        match self.0.source {
            Source::Host { address, .. } => Some(address),
            Source::Pool(_) | Source::Permanent => host_memory::contents(self.0.gpu?, self.raw()),
        }
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let (Some(raw), Some(gpu)) = (self.raw.take(), self.gpu) else { return };
        match self.source {
            // A forked child must not call into its parent's driver.
            _ if is_forked() => std::mem::forget(raw),
            Source::Pool(purpose) => gpu.pool.give_back(gpu, raw, purpose),
            // Destroyed here, so that the driver releases the host pages before their owner frees
            // them.
            _ => raw.destroy(),
        }
    }
}
