//! Host pages as a Vulkan buffer, through `VK_EXT_external_memory_host`.

use ash::ext::external_memory_host as extension;
use ash::vk;
use wgpu::hal::vulkan;

pub(super) type Api = vulkan::Api;

const HOST: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// Opens the device, with the extension if the driver can import single pages.
pub(in crate::gpu) fn open(
    adapter: &wgpu::Adapter,
    request: &wgpu::DeviceDescriptor,
) -> Result<(wgpu::Device, wgpu::Queue), Box<dyn std::error::Error>> {
    // SAFETY: the handle is only queried and opened, never destroyed.
    let Some(hal) = unsafe { adapter.as_hal::<Api>() }.filter(|hal| imports_pages(hal)) else {
        return Ok(pollster::block_on(adapter.request_device(request))?);
    };
    // SAFETY: the request holds only what this adapter offers, the callback adds an extension that
    // it supports, and the opened device goes back to the same adapter.
    unsafe {
        let opened = hal.open_with_callback(
            request.required_features,
            &request.required_limits,
            &request.memory_hints,
            Some(Box::new(|arguments| arguments.extensions.push(extension::NAME))),
        )?;
        Ok(adapter.create_device_from_hal(opened, request)?)
    }
}

/// Nine tenths of the memory that kernels read at full speed; the rest is the driver's and the desktop's.
pub(in crate::gpu) fn device_bytes(device: &wgpu::Device) -> Option<u64> {
    // SAFETY: the handles belong together, and are only queried.
    let memory = unsafe {
        let hal = device.as_hal::<Api>()?;
        let instance = hal.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(hal.raw_physical_device())
    };
    let is_discrete = device.adapter_info().device_type == wgpu::DeviceType::DiscreteGpu;
    let heaps = memory.memory_heaps_as_slice().iter();
    let fast_heaps =
        heaps.filter(|heap| !is_discrete || heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    Some(fast_heaps.map(|heap| heap.size).max()? / 10 * 9)
}

fn imports_pages(adapter: &vulkan::Adapter) -> bool {
    if !adapter.physical_device_capabilities().supports_extension(extension::NAME) {
        return false;
    }
    let mut host = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut host);
    let instance = adapter.shared_instance().raw_instance();
    // SAFETY: the physical device belongs to this instance and has the extension asked about.
    unsafe {
        instance.get_physical_device_properties2(adapter.raw_physical_device(), &mut properties)
    };
    host.min_imported_host_pointer_alignment <= page_size::get() as u64
}

/// # Safety
/// `pages..pages + size` must be whole mapped pages that outlive the buffer.
pub(super) unsafe fn wrap(
    device: &wgpu::Device,
    pages: *const u8,
    size: usize,
) -> Option<vulkan::Buffer> {
    // SAFETY: the handle is not destroyed here.
    let hal = unsafe { device.as_hal::<Api>() }?;
    if !hal.enabled_device_extensions().contains(&extension::NAME) {
        return None;
    }
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST);
    let description = vk::BufferCreateInfo::default()
        .size(size as u64)
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_SRC)
        .push_next(&mut external);
    // SAFETY: the caller vouches for the pages, and the extension is enabled.
    unsafe { buffer_in(&hal, &description, |needs| import(&hal, pages, size as u64, needs)) }
}

/// A buffer in the device's own memory, outside wgpu's allocator.
pub(super) fn dedicated_storage(device: &wgpu::Device, size: u64) -> Option<vulkan::Buffer> {
    use vk::BufferUsageFlags as Usage;
    let description = vk::BufferCreateInfo::default()
        .size(size)
        .usage(Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
    // SAFETY: the handles belong together, and the memory has the size and type that the driver asks.
    unsafe {
        let hal = device.as_hal::<Api>()?;
        let instance = hal.shared_instance().raw_instance();
        let memory = instance.get_physical_device_memory_properties(hal.raw_physical_device());
        buffer_in(&hal, &description, |needs| {
            // Vulkan lists a type before those that have its properties and more.
            let (index, _) = (0..).zip(memory.memory_types_as_slice()).find(|(index, kind)| {
                needs.memory_type_bits >> index & 1 == 1
                    && kind.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
            })?;
            let allocation = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            hal.raw_device().allocate_memory(&allocation, None).ok()
        })
    }
}

/// # Safety
/// `description` must be valid, and `allocate` must give new memory that meets the requirements.
unsafe fn buffer_in(
    hal: &vulkan::Device,
    description: &vk::BufferCreateInfo,
    allocate: impl FnOnce(vk::MemoryRequirements) -> Option<vk::DeviceMemory>,
) -> Option<vulkan::Buffer> {
    let raw = hal.raw_device();
    // SAFETY: buffer and memory are either both handed to wgpu, which frees them, or both freed here.
    unsafe {
        let buffer = raw.create_buffer(description, None).ok()?;
        if let Some(memory) = allocate(raw.get_buffer_memory_requirements(buffer)) {
            if raw.bind_buffer_memory(buffer, memory, 0).is_ok() {
                return Some(vulkan::Buffer::from_raw_managed(buffer, memory, 0, description.size));
            }
            raw.free_memory(memory, None);
        }
        raw.destroy_buffer(buffer, None);
    }
    None
}

/// # Safety
/// As for [`wrap`], and the extension must be enabled.
unsafe fn import(
    hal: &vulkan::Device,
    pages: *const u8,
    size: u64,
    needs: vk::MemoryRequirements,
) -> Option<vk::DeviceMemory> {
    let raw = hal.raw_device();
    let functions = extension::Device::new(hal.shared_instance().raw_instance(), raw);
    let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
    let query = functions.fp().get_memory_host_pointer_properties_ext;
    // SAFETY: the extension is enabled and the pointer is page-aligned and mapped.
    unsafe { query(raw.handle(), HOST, pages.cast(), &mut properties) }.result().ok()?;
    let types = properties.memory_type_bits & needs.memory_type_bits;
    if types == 0 || needs.size > size {
        return None;
    }
    let mut host = vk::ImportMemoryHostPointerInfoEXT::default()
        .handle_type(HOST)
        .host_pointer(pages.cast_mut().cast());
    let allocation = vk::MemoryAllocateInfo::default()
        .allocation_size(size)
        .memory_type_index(types.trailing_zeros())
        .push_next(&mut host);
    // SAFETY: the memory type is one that the driver named for these pages.
    unsafe { raw.allocate_memory(&allocation, None) }.ok()
}
