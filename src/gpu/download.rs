//! Brings results to the host.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow::buffer::{Buffer as HostBuffer, MutableBuffer};
use memmap2::MmapMut;
use rayon::prelude::*;

use super::batch::wait_with;
use super::buffer::Buffer;
use super::device::{Gpu, gpu, is_forked};
use super::pool::Purpose;
use super::stats::STATS;
use super::wait::unmappable;
use crate::error::{Error, Result};

/// A result below this size is copied, so that it pins no device memory.
const SHARED_BYTES: usize = 64 << 10;

/// Copying this much on the host takes less time than a wait for the device.
const SMALL_BYTES: usize = 512 << 10;

/// The least that one thread copies at a time.
const JOB_BYTES: usize = 2 << 20;

thread_local! {
    static UNSHARED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, whose downloads are then all copied, so that they hold no device memory.
pub(crate) fn unshared<T>(work: impl FnOnce() -> T) -> T {
    let before = UNSHARED.replace(true);
    let result = work();
    UNSHARED.set(before);
    result
}

/// Storage for a result that one launch writes and only [`download`] reads. If the result is large
/// and would be downloaded through a readback buffer, this returns that buffer, so the launch
/// overlaps with the transfer.
pub(crate) fn outbound(bytes: usize) -> Result<Buffer> {
    let gpu = gpu()?;
    match !gpu.info.unified_memory && is_lent(gpu, bytes) {
        true => Buffer::pooled(Purpose::Download, bytes),
        false => Buffer::new(bytes),
    }
}

/// Whether a result of this size keeps its readback buffer instead of being copied out of it.
fn is_lent(gpu: &Gpu, bytes: usize) -> bool {
    bytes >= SHARED_BYTES
        && !UNSHARED.get()
        && bytes as u64 + 4 <= gpu.device.limits().max_buffer_size
        && gpu.pool.can_lend(bytes as u64)
}

/// Bytes of a storage buffer, starting at a multiple of 4.
pub(crate) struct BufferRange<'a> {
    pub buffer: &'a Buffer,
    pub bytes: Range<usize>,
}

/// Waits for this thread's work and returns `ranges`, one after another, as host memory. All but
/// the last must have a length that is a multiple of 4.
///
/// A large result is not copied on the host: it is the storage itself on unified memory, unless
/// that is cached, and otherwise a readback buffer that returns to the pool when the result is dropped.
pub(crate) fn download(ranges: &[BufferRange]) -> Result<HostBuffer> {
    let gpu = gpu()?;
    let total: usize = ranges.iter().map(|range| range.bytes.len()).sum();
    let mut may_share = total >= SHARED_BYTES && !UNSHARED.get();
    let shared = match ranges {
        [range] if let Some(address) = range.buffer.host_address() => {
            may_share &= !range.buffer.is_copied_on_export();
            in_place(range, address)?
        }
        _ if is_lent(gpu, total) => {
            let mapped = fetch(ranges)?;
            // SAFETY: the mapping covers `total` bytes and lasts until `mapped` is dropped.
            unsafe { share(mapped.as_ptr() as usize, total, mapped) }
        }
        _ => return copied(gpu, ranges, total),
    };
    if may_share {
        return Ok(shared);
    }
    filled(total, |dest| {
        copy(&shared, dest);
        Ok(())
    })
}

/// The [`download`] of each of `results`. One wait serves all the small ones.
pub(crate) fn download_all(results: &[Vec<BufferRange>]) -> Result<Vec<HostBuffer>> {
    let size = |ranges: &[BufferRange]| ranges.iter().map(|range| range.bytes.len()).sum::<usize>();
    let is_joined = |ranges: &[BufferRange]| match size(ranges) {
        0 => true,
        bytes => bytes <= SMALL_BYTES && results.len() > 1,
    };
    let joined = results.iter().filter(|ranges| is_joined(ranges)).flatten();
    let joined = Vec::from_iter(joined.map(|BufferRange { buffer, bytes }| BufferRange {
        buffer,
        bytes: bytes.start..bytes.end.next_multiple_of(4),
    }));
    let is_needed = size(&joined) > 0;
    let (all, mut end) = (if is_needed { download(&joined)? } else { HostBuffer::default() }, 0);
    let next = |ranges: &Vec<BufferRange>| {
        if !is_joined(ranges) {
            return download(ranges);
        }
        let start = end;
        end += size(ranges).next_multiple_of(4);
        Ok(all.slice_with_length(start, size(ranges)))
    };
    results.iter().map(next).collect()
}

/// Waits for this thread's work and reads `count` values from the start of `buffer`.
pub(crate) fn read<T: bytemuck::Pod>(buffer: &Buffer, count: usize) -> Result<Vec<T>> {
    let bytes = download(&[BufferRange { buffer, bytes: 0..count * size_of::<T>() }])?;
    Ok(bytemuck::pod_collect_to_vec(bytes.as_slice()))
}

fn in_place(range: &BufferRange, address: usize) -> Result<HostBuffer> {
    wait_with(&[range.buffer], |encoder| {
        if !range.buffer.wraps_host_memory() {
            // The barrier that makes the kernels' writes visible to the host.
            let (buffer, state) = (range.buffer.raw(), wgpu::BufferUses::MAP_READ);
            encoder.transition_resources(
                [wgpu::BufferTransition { buffer, state }].into_iter(),
                std::iter::empty(),
            );
        }
    })?;
    range.buffer.contents().check()?;
    if range.buffer.is_readback() {
        STATS.lock().bytes_downloaded += range.bytes.len() as u64;
    }
    // SAFETY: the bytes lie within the buffer, which its clone keeps out of the pool, and no kernel
    // writes a buffer again once it belongs to a column.
    Ok(unsafe { share(address + range.bytes.start, range.bytes.len(), range.buffer.clone()) })
}

/// # Safety
/// `owner` must keep `len` bytes at `address` readable and unchanged.
unsafe fn share(address: usize, len: usize, owner: impl Send + Sync + 'static) -> HostBuffer {
    let start = NonNull::new(address as *mut u8).expect("mapped memory is not at address 0");
    // SAFETY: the caller's promise.
    unsafe { HostBuffer::from_custom_allocation(start, len, Arc::new(AssertUnwindSafe(owner))) }
}

fn copied(gpu: &Gpu, ranges: &[BufferRange], total: usize) -> Result<HostBuffer> {
    let step = gpu.pool.staging_bytes(gpu);
    filled(total, |mut dest| {
        if (1..=step).contains(&total) {
            copy(&fetch(ranges)?[..total], dest);
            return Ok(());
        }
        for range in ranges {
            for start in range.bytes.clone().step_by(step) {
                let bytes = start..range.bytes.end.min(start + step);
                let chunk =
                    dest.split_off_mut(..bytes.len()).expect("the total counts every range");
                copy(&fetch(&[BufferRange { buffer: range.buffer, bytes }])?[..chunk.len()], chunk);
            }
        }
        Ok(())
    })
}

/// Host memory that is aligned for any value.
fn filled(bytes: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<HostBuffer> {
    if bytes < JOB_BYTES {
        let mut dest = MutableBuffer::from_len_zeroed(bytes);
        return fill(&mut dest).map(|()| dest.into());
    }
    // Fresh pages are cleared by the threads that first write them, and huge ones take fewer faults.
    let no_room =
        |error| Error::OutOfMemory(format!("the host had no room for {bytes} bytes: {error}"));
    let mut dest = MmapMut::map_anon(bytes).map_err(no_room)?;
    #[cfg(target_os = "linux")]
    let _ = dest.advise(memmap2::Advice::HugePage);
    fill(&mut dest)?;
    // SAFETY: the mapping has `bytes`, and nothing writes it again.
    Ok(unsafe { share(dest.as_ptr() as usize, bytes, dest) })
}

fn copy(source: &[u8], dest: &mut [u8]) {
    let jobs = dest.par_chunks_mut(JOB_BYTES).zip(source.par_chunks(JOB_BYTES));
    jobs.for_each(|(dest, source)| dest.copy_from_slice(source));
}

fn fetch(ranges: &[BufferRange]) -> Result<Mapped> {
    let total: usize = ranges.iter().map(|range| range.bytes.len()).sum();
    let readback = Buffer::pooled(Purpose::Download, total.next_multiple_of(4))?;
    let buffers: Vec<_> = ranges.iter().map(|range| range.buffer).chain([&readback]).collect();
    wait_with(&buffers, |encoder| {
        let mut at = 0;
        for range in ranges {
            let size = range.bytes.len().next_multiple_of(4) as u64;
            encoder.copy_buffer_to_buffer(
                range.buffer.raw(),
                range.bytes.start as u64,
                readback.raw(),
                at,
                size,
            );
            at += size;
        }
    })?;
    ranges.iter().try_for_each(|range| range.buffer.contents().check())?;
    STATS.lock().bytes_downloaded += total as u64;
    Mapped::new(readback)
}

/// A readback buffer that the host can read until this is dropped.
pub(super) struct Mapped {
    /// `None` only during `drop`.
    view: Option<wgpu::BufferView>,
    buffer: Buffer,
}

impl Mapped {
    pub fn new(buffer: Buffer) -> Result<Self> {
        buffer.map(wgpu::MapMode::Read)?;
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
        if is_forked() {
            return std::mem::forget(view);
        }
        drop(view);
        self.buffer.raw().unmap();
    }
}
