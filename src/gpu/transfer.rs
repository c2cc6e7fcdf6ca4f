//! Moves bytes between host and device.

use std::ops::{Deref, Range};
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow::buffer::{Buffer as HostBuffer, MutableBuffer};
use rayon::prelude::*;

use super::batch::{note_work, wait_with};
use super::buffer::Buffer;
use super::device::{Gpu, gpu};
use super::pool::Purpose;
use super::queue::map;
use super::stats::STATS;
use crate::error::{Error, Result};

/// The size of a staging buffer: the device copies one out while the host fills the next.
const STAGING_BYTES: u64 = 64 << 20;
/// What one thread copies at a time.
const JOB_BYTES: usize = 1 << 20;
/// A result below this size is copied, so that it pins no device memory.
const SHARED_BYTES: usize = 64 << 10;

/// Bytes of a storage buffer, starting at a multiple of 4.
pub(crate) struct Piece<'a> {
    pub buffer: &'a Buffer,
    pub bytes: Range<usize>,
}

fn staging_bytes(gpu: &Gpu) -> usize {
    STAGING_BYTES.min(gpu.settings.memory_limit / 8).next_multiple_of(256) as usize
}

/// Copies `sources`, one after another, to the start of `target`, on all cores.
pub(super) fn upload(target: &Buffer, sources: &[&[u8]]) -> Result<()> {
    let gpu = gpu()?;
    let total: usize = sources.iter().map(|source| source.len()).sum();
    let mut sources = sources.iter().copied();
    let mut rest: &[u8] = &[];
    let mut in_flight = None;
    for start in (0..total).step_by(staging_bytes(gpu)) {
        let bytes = staging_bytes(gpu).min(total - start);
        let staging = Buffer::pooled(Purpose::Upload, bytes)?;
        map(gpu, staging.raw(), wgpu::MapMode::Write)?;
        let mut view = staging.raw().get_mapped_range_mut(..).map_err(unmappable)?;
        let mut room = view.slice(..bytes);
        let mut jobs = Vec::new();
        while !room.is_empty() {
            while rest.is_empty() {
                rest = sources.next().expect("the sources add up to the total");
            }
            let (from, to);
            (from, rest) = rest.split_at(rest.len().min(room.len()).min(JOB_BYTES));
            (to, room) = room.split_at(from.len());
            jobs.push((to, from));
        }
        jobs.into_par_iter().for_each(|(mut to, from)| to.copy_from_slice(from));
        drop(view);
        staging.raw().unmap();
        let (submission, _) = gpu.queue.submit(gpu, |encoder| {
            let size = bytes.next_multiple_of(4) as u64;
            encoder.copy_buffer_to_buffer(staging.raw(), 0, target.raw(), start as u64, size);
        })?;
        note_work(submission, []);
        // Held for one more round, so that the next round gets a buffer that is not being read.
        in_flight.replace(staging);
    }
    STATS.lock().bytes_uploaded += total as u64;
    Ok(())
}

/// Waits for this thread's work and returns `pieces`, one after another, as host memory. All but
/// the last must have a length that is a multiple of 4.
///
/// A large result is not copied on the host: it is the storage itself on unified memory, and
/// otherwise a mapped readback buffer that returns to the pool when the result is dropped.
pub(crate) fn download(pieces: &[Piece]) -> Result<HostBuffer> {
    let gpu = gpu()?;
    let total: usize = pieces.iter().map(|piece| piece.bytes.len()).sum();
    let shared = match pieces {
        [piece] if let Some(address) = piece.buffer.host_address() => in_place(piece, address)?,
        _ if total >= SHARED_BYTES
            && total as u64 + 4 <= gpu.device.limits().max_buffer_size
            && gpu.pool.can_lend(total as u64) =>
        {
            let mapped = fetch(pieces)?;
            // SAFETY: the mapping covers `total` bytes and lasts until `mapped` is dropped.
            unsafe { share(mapped.as_ptr() as usize, total, mapped) }
        }
        _ => return copied(gpu, pieces, total),
    };
    Ok(if total < SHARED_BYTES { HostBuffer::from_slice_ref(shared.as_slice()) } else { shared })
}

/// Waits for this thread's work and reads `count` values from the start of `buffer`.
pub(crate) fn read<T: bytemuck::Pod>(buffer: &Buffer, count: usize) -> Result<Vec<T>> {
    let bytes = download(&[Piece { buffer, bytes: 0..count * size_of::<T>() }])?;
    Ok(bytemuck::pod_collect_to_vec(bytes.as_slice()))
}

fn in_place(piece: &Piece, address: usize) -> Result<HostBuffer> {
    wait_with(|encoder| {
        if !piece.buffer.wraps_host_memory() {
            // The barrier that makes the kernels' writes visible to the host.
            let (buffer, state) = (piece.buffer.raw(), wgpu::BufferUses::MAP_READ);
            encoder.transition_resources(
                [wgpu::BufferTransition { buffer, state }].into_iter(),
                std::iter::empty(),
            );
        }
    })?;
    // SAFETY: the bytes lie within the buffer, which its clone keeps out of the pool, and no kernel
    // writes a buffer again once it belongs to a column.
    Ok(unsafe { share(address + piece.bytes.start, piece.bytes.len(), piece.buffer.clone()) })
}

/// # Safety
/// `owner` must keep `len` bytes at `address` readable and unchanged.
unsafe fn share(address: usize, len: usize, owner: impl Send + Sync + 'static) -> HostBuffer {
    let start = NonNull::new(address as *mut u8).expect("mapped memory is not at address 0");
    // SAFETY: the caller's promise.
    unsafe { HostBuffer::from_custom_allocation(start, len, Arc::new(AssertUnwindSafe(owner))) }
}

fn copied(gpu: &Gpu, pieces: &[Piece], total: usize) -> Result<HostBuffer> {
    let mut host = MutableBuffer::with_capacity(total);
    for piece in pieces {
        for start in piece.bytes.clone().step_by(staging_bytes(gpu)) {
            let bytes = start..piece.bytes.end.min(start + staging_bytes(gpu));
            let len = bytes.len();
            host.extend_from_slice(&fetch(&[Piece { buffer: piece.buffer, bytes }])?[..len]);
        }
    }
    Ok(host.into())
}

fn fetch(pieces: &[Piece]) -> Result<Mapped> {
    let total: usize = pieces.iter().map(|piece| piece.bytes.len()).sum();
    let readback = Buffer::pooled(Purpose::Download, total.next_multiple_of(4))?;
    wait_with(|encoder| {
        let mut at = 0;
        for piece in pieces {
            let size = piece.bytes.len().next_multiple_of(4) as u64;
            encoder.copy_buffer_to_buffer(
                piece.buffer.raw(),
                piece.bytes.start as u64,
                readback.raw(),
                at,
                size,
            );
            at += size;
        }
    })?;
    STATS.lock().bytes_downloaded += total as u64;
    Mapped::new(readback)
}

fn unmappable(error: wgpu::MapRangeError) -> Error {
    Error::Device(error.to_string())
}

/// A readback buffer that the host can read until this is dropped.
pub(super) struct Mapped {
    /// `None` only during `drop`.
    view: Option<wgpu::BufferView>,
    buffer: Buffer,
}

impl Mapped {
    pub fn new(buffer: Buffer) -> Result<Self> {
        map(gpu()?, buffer.raw(), wgpu::MapMode::Read)?;
        let view = buffer.raw().get_mapped_range(..).map_err(unmappable)?;
        Ok(Self { view: Some(view), buffer })
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.view.as_deref().unwrap_or_default()
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        let view = self.view.take();
        if gpu().is_ok() {
            drop(view);
            self.buffer.raw().unmap();
        } else {
            std::mem::forget(view);
        }
    }
}
