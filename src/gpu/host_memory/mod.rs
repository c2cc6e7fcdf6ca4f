//! Memory that host and device share: the reason that import and export copy nothing on unified
//! memory. wgpu has no portable form of this, so each backend has its own module. Other
//! buffers that are made beneath wgpu are here too.

#[cfg_attr(target_vendor = "apple", path = "metal.rs")]
#[cfg_attr(not(target_vendor = "apple"), path = "vulkan.rs")]
mod backend;

use std::sync::LazyLock;

use wgpu::hal::{Api, Device as _, MemoryFlags};
use wgpu::{BufferUsages, BufferUses};

pub(super) use backend::{device_bytes, open};

use super::buffer::Buffer;
use super::device::{Gpu, gpu, guarded};
use crate::error::Result;

/// The size of the host's physical memory.
pub(crate) fn host_bytes() -> usize {
    // SAFETY: `sysconf` only reads a setting.
    static PAGES: LazyLock<libc::c_long> =
        LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) });
    (*PAGES).max(0) as usize * page_size::get()
}

/// Lets the device read `bytes` where they lie. Returns the buffer and the byte offset of the data
/// in it, or `None` if the caller must copy: on a discrete card, or when the driver refuses.
pub(crate) fn wrap(bytes: &arrow::buffer::Buffer) -> Result<Option<(Buffer, usize)>> {
    // SAFETY: memory is mapped in whole pages.
    unsafe { wrap_pages(bytes, page_size::get()) }
}

/// # Safety
/// Each aligned run of `page` bytes that `bytes` touches must be mapped for as long as `bytes` is.
unsafe fn wrap_pages(
    bytes: &arrow::buffer::Buffer,
    page: usize,
) -> Result<Option<(Buffer, usize)>> {
    let gpu = gpu()?;
    if !gpu.info.unified_memory || bytes.is_empty() {
        return Ok(None);
    }
    let offset = bytes.as_ptr() as usize % page;
    let pages = bytes.as_ptr().wrapping_sub(offset);
    let size = (offset + bytes.len()).next_multiple_of(page);
    // SAFETY: the range is the whole pages that `bytes` touches, so it is mapped. The returned
    // `Buffer` owns a clone of `bytes`, and every batch that binds it holds it until the device is done.
    let Some(wrapped) = (unsafe { backend::wrap(&gpu.device, pages, size) }) else {
        return Ok(None);
    };
    // SAFETY: `wrapped` is an initialised buffer of this device, with this size and usage.
    let raw = unsafe { adopt(gpu, wrapped, size as u64, BufferUsages::COPY_SRC) }?;
    Ok(Some((Buffer::wrapping(gpu, raw, pages as usize, bytes.clone()), offset)))
}

/// A staging buffer with arbitrary contents, or `None` if the driver refuses. wgpu would zero a new
/// one from a single thread, which takes longer than all cores take to fill it.
pub(super) fn uncleared_staging(gpu: &Gpu, size: u64) -> Option<wgpu::Buffer> {
    let usage =
        BufferUses::MAP_WRITE | BufferUses::STORAGE_READ_ONLY | BufferUses::STORAGE_READ_WRITE;
    let request = wgpu::hal::BufferDescriptor {
        label: None,
        size,
        usage,
        memory_flags: MemoryFlags::empty(),
    };
    gpu.check().ok()?;
    // SAFETY: the buffer is made with this size and usage. The host never reads it, and a kernel may
    // read any bits.
    unsafe {
        let (raw, _) = gpu.device.as_hal::<backend::Api>()?.create_buffer(&request).ok()?;
        adopt(gpu, raw, size, BufferUsages::MAP_WRITE).ok()
    }
}

/// Storage with an allocation of its own, or `None` if the backend or driver refuses. wgpu would hold
/// its allocator's lock for as long as the driver takes, and so stop other threads' submissions.
pub(super) fn dedicated_storage(gpu: &Gpu, size: u64) -> Option<wgpu::Buffer> {
    gpu.check().ok()?;
    let raw = backend::dedicated_storage(&gpu.device, size)?;
    // SAFETY: as above.
    unsafe { adopt(gpu, raw, size, BufferUsages::COPY_SRC | BufferUsages::COPY_DST) }.ok()
}

/// Hands a buffer to wgpu, which frees it.
///
/// # Safety
/// It must be a storage buffer of this device, with this size and further `usage`.
unsafe fn adopt(
    gpu: &Gpu,
    raw: <backend::Api as Api>::Buffer,
    size: u64,
    usage: BufferUsages,
) -> Result<wgpu::Buffer> {
    let usage = usage | BufferUsages::STORAGE;
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    // SAFETY: the caller's promise.
    let create = || unsafe { gpu.device.create_buffer_from_hal::<backend::Api>(raw, &descriptor) };
    guarded(&gpu.device, "adopting a buffer", create)
}

/// The host address of a pooled buffer that the host can read.
///
/// wgpu refuses a mapped buffer in a submission, so this bypasses its mapping state, and the column
/// stays usable while the host reads it.
pub(super) fn contents(gpu: &Gpu, raw: &wgpu::Buffer) -> Option<usize> {
    if !raw.usage().contains(BufferUsages::MAP_READ) || gpu.check().is_err() {
        return None;
    }
    // SAFETY: nothing is destroyed through these handles. Both backends keep host-visible memory
    // mapped for the buffer's whole life, so `map_buffer` only looks the address up.
    let mapping = unsafe {
        let device = gpu.device.as_hal::<backend::Api>()?;
        device.map_buffer(&*raw.as_hal::<backend::Api>()?, 0..raw.size()).ok()?
    };
    mapping.is_coherent.then_some(mapping.ptr.as_ptr() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{Dispatch, batch, read};

    const APPLE_PAGE: usize = 16 << 10;

    #[test]
    fn a_kernel_reads_the_right_bytes_of_16_kib_pages() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        let page = APPLE_PAGE.max(page_size::get());
        let host: arrow::buffer::Buffer = (0..5 * page).map(|at| (at % 251) as u8).collect();
        let first = host.as_ptr().align_offset(page);
        for (start, len, pages) in
            [(0, page, 1), (4097, 5, 1), (page - 1, 1, 1), (page - 1, 2, 2), (12_289, 2 * page, 3)]
        {
            let bytes = host.slice_with_length(first + start, len);
            // SAFETY: the pages lie within `host`.
            let wrapped = unsafe { wrap_pages(&bytes, page) }?;
            assert_eq!(wrapped.is_some(), gpu()?.info.unified_memory);
            let Some((source, offset)) = wrapped else { continue };
            assert_eq!((offset, source.raw().size()), (start, (pages * page) as u64));
            let copied = batch(|| {
                let out = Buffer::new(len)?;
                Dispatch::new("column/copy")
                    .bind("source", &source)
                    .bind("out", &out)
                    .param("source_bit", 8 * offset)
                    .param("out_bit", 0)
                    .param("count", 8 * len)
                    .run(len.div_ceil(32 << 10))?;
                read::<u8>(&out, len)
            })?;
            assert!(copied == bytes.as_slice(), "{len} bytes from {start}");
        }
        Ok(())
    }
}
