//! Host pages as a Metal buffer.

use std::ptr::NonNull;

use objc2::rc::autoreleasepool;
use objc2_metal::{MTLDevice, MTLResourceOptions};
use wgpu::hal::metal;

pub(super) type Api = metal::Api;

/// Metal needs nothing enabled to wrap host pages.
pub(in crate::gpu) fn open(
    adapter: &wgpu::Adapter,
    request: &wgpu::DeviceDescriptor,
) -> Result<(wgpu::Device, wgpu::Queue), Box<dyn std::error::Error>> {
    Ok(pollster::block_on(adapter.request_device(request))?)
}

/// What Metal says that a process can use without slowing the system down.
pub(in crate::gpu) fn device_bytes(device: &wgpu::Device) -> Option<u64> {
    // SAFETY: the handle is only queried.
    Some(unsafe { device.as_hal::<Api>() }?.raw_device().recommendedMaxWorkingSetSize())
}

/// # Safety
/// `pages..pages + size` must be whole mapped pages that outlive the device's use of the buffer.
pub(super) unsafe fn wrap(
    device: &wgpu::Device,
    pages: *const u8,
    size: usize,
) -> Option<metal::Buffer> {
    // The calling thread has no pool of its own, so what the driver autoreleases would stay until it ends.
    // SAFETY: the caller vouches for the pages. Without a deallocator Metal never frees them.
    autoreleasepool(|_| unsafe {
        let device = device.as_hal::<Api>()?;
        let raw = device.raw_device().newBufferWithBytesNoCopy_length_options_deallocator(
            NonNull::new(pages.cast_mut())?.cast(),
            size,
            MTLResourceOptions::StorageModeShared,
            None,
        )?;
        Some(metal::Device::buffer_from_raw(raw))
    })
}

/// Metal maps a new buffer's pages as they are first touched, so making one ahead gains nothing.
pub(super) fn dedicated_storage(_: &wgpu::Device, _: u64) -> Option<metal::Buffer> {
    None
}
