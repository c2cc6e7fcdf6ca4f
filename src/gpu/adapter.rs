//! Chooses the adapter and decides which of its capabilities to use.

use wgpu::{DeviceType, Features};

use super::exit;
use super::overrides::OverrideStatus;
use super::portability::{APPLE_BUFFERS, APPLE_WORKGROUP_BYTES};
use super::settings::{Settings, label};
use crate::error::{Error, Result};

/// Every Metal and Vulkan adapter has the last one.
const REQUIRED: Features =
    Features::SHADER_INT64.union(Features::SUBGROUP).union(Features::MAPPABLE_PRIMARY_BUFFERS);
/// The bytes that one launch can cover: 65,535 workgroups of 32 KiB each.
const MAX_BINDING_BYTES: u64 = 65_535 << 15;
/// NVIDIA and Mesa's software adapter, whose binary64 is tested to round as a processor's does.
/// Vulkan does not promise that.
const EXACT_F64_VENDORS: [u32; 2] = [0x10de, 0x10005];

/// Advice for a user who has no adapter with the required features.
const ADVICE: &str = if cfg!(target_vendor = "apple") {
    "arrowmetal needs the GPU of Apple silicon or one with Metal 3, which a sandbox or a virtual \
     machine may hide"
} else {
    "install your GPU's newest Vulkan driver, or the software adapter (on Debian and Ubuntu: apt \
     install mesa-vulkan-drivers)"
};

/// The adapter in use, and how the library uses it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The adapter's name, as its driver gives it.
    pub name: String,
    /// `"metal"` or `"vulkan"`.
    pub backend: String,
    /// The adapter runs on the CPU.
    pub software: bool,
    /// Host and device share memory, so import and export copy nothing.
    pub unified_memory: bool,
    /// Floats are added and multiplied by the hardware. Results do not depend on it.
    pub native_f64: bool,
    /// The most bytes in one segment of a column.
    pub max_binding: u64,
    /// `"native"`, or `"apple"` under `ARROWMETAL_PROFILE=apple`.
    pub profile: String,
    /// Each hand-written MSL kernel, and whether it is in use.
    pub overrides: Vec<OverrideStatus>,
}

/// What operators need to know to size their work.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// The most bytes in one segment of a column.
    pub segment_bytes: usize,
    /// The most bytes in one binding; `ARROWMETAL_MAX_BINDING` does not lower it.
    pub binding_bytes: usize,
    /// The loop iterations that a thread may take if the lanes of its subgroup diverge. The
    /// software adapter silently ends all loops of a subgroup once its lanes have taken 65,535 in
    /// total.
    pub divergent_steps: usize,
    /// Whether a kernel may add 64 bits at once to device memory.
    pub wide_atomics: bool,
    /// The narrowest subgroup that a kernel may get.
    pub min_subgroup: u32,
    /// The widest subgroup that a kernel may get.
    pub max_subgroup: u32,
}

/// The best adapter that has the required features: discrete, then integrated, then software.
pub(super) fn choose(settings: &Settings) -> Result<wgpu::Adapter> {
    // macOS 12 is the first with MSL 2.4, which is what the kernels are checked against.
    #[cfg(target_os = "macos")]
    if !objc2::available!(macos = 12.0) {
        return Err(Error::Device("arrowmetal needs macOS 12 or later".into()));
    }
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    descriptor = descriptor.with_env();
    let backend = settings.backend.as_deref();
    descriptor.backends = backend.map(wgpu::Backends::from_comma_list).unwrap_or_default();
    let instance = exit::checkpoint(wgpu::Instance::new(descriptor))?;
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    if adapters.is_empty() {
        let backend = backend.map(|name| format!(" for {}={name}", label("backend")));
        return Err(Error::Device(format!(
            "no GPU adapter was found{}; {ADVICE}",
            backend.unwrap_or_default()
        )));
    }
    let names: Vec<_> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
    let names = names.join(", ");
    if let Some(wanted) = &settings.adapter_name {
        let part = wanted.to_lowercase();
        adapters.retain(|adapter| adapter.get_info().name.to_lowercase().contains(&part));
        if adapters.is_empty() {
            return Err(Error::Device(format!(
                "no adapter matches {}={wanted}; the adapters are: {names}",
                label("adapter_name")
            )));
        }
    }
    adapters
        .into_iter()
        .filter(|adapter| adapter.features().contains(REQUIRED))
        .min_by_key(|adapter| match adapter.get_info().device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu => 1,
            DeviceType::VirtualGpu | DeviceType::Other => 2,
            DeviceType::Cpu => 3,
        })
        .ok_or_else(|| {
            Error::Device(format!(
                "no adapter has 64-bit integers and subgroups; {ADVICE}; the adapters are: {names}"
            ))
        })
}

pub(super) fn is_apple_gpu(info: &wgpu::AdapterInfo) -> bool {
    info.backend == wgpu::Backend::Metal && info.name.starts_with("Apple")
}

fn uses_f64(adapter: &wgpu::Adapter, settings: &Settings) -> bool {
    !settings.is_apple_profile()
        && adapter.features().contains(Features::SHADER_F64)
        && EXACT_F64_VENDORS.contains(&adapter.get_info().vendor)
}

/// Metal's 64-bit atomics, where it has any, are only minimum and maximum.
fn uses_wide_atomics(adapter: &wgpu::Adapter, settings: &Settings) -> bool {
    !settings.is_apple_profile()
        && adapter.get_info().backend == wgpu::Backend::Vulkan
        && adapter.features().contains(Features::SHADER_INT64_ATOMIC_ALL_OPS)
}

/// The features and limits to open `adapter` with.
pub(super) fn request(
    adapter: &wgpu::Adapter,
    settings: &Settings,
) -> wgpu::DeviceDescriptor<'static> {
    let mut optional =
        Features::TIMESTAMP_QUERY | Features::PIPELINE_CACHE | Features::PASSTHROUGH_SHADERS;
    optional.set(Features::SHADER_F64, uses_f64(adapter, settings));
    optional.set(Features::SHADER_INT64_ATOMIC_ALL_OPS, uses_wide_atomics(adapter, settings));
    let mut limits = adapter.limits();
    if settings.is_apple_profile() {
        let buffers = &mut limits.max_storage_buffers_per_shader_stage;
        *buffers = APPLE_BUFFERS.min(*buffers);
        let workgroup_bytes = &mut limits.max_compute_workgroup_storage_size;
        *workgroup_bytes = APPLE_WORKGROUP_BYTES.min(*workgroup_bytes);
    }
    wgpu::DeviceDescriptor {
        label: Some("arrowmetal"),
        required_features: REQUIRED | (adapter.features() & optional),
        required_limits: limits,
        // Our pool already keeps buffers, so large blocks in wgpu's allocator would only hide
        // memory from it.
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..Default::default()
    }
}

/// Kernels index bytes with 32 bits, and a wrapped buffer is rounded outwards to whole pages.
fn binding_bytes(largest: u64, page: u64) -> u64 {
    ((largest.min(1 << 31) / page - 2) * page).min(MAX_BINDING_BYTES)
}

pub(super) fn describe(adapter: &wgpu::Adapter, settings: &Settings) -> (DeviceInfo, Limits) {
    let info = adapter.get_info();
    let offered = adapter.limits();
    let largest = offered.max_storage_buffer_binding_size.min(offered.max_buffer_size);
    let binding_bytes = binding_bytes(largest, page_size::get() as u64);
    // wgpu reports 4 to 64 lanes for every Metal device; Apple's own GPUs always have 32.
    let apple_gpu = is_apple_gpu(&info);
    let limits = Limits {
        segment_bytes: binding_bytes.min(settings.max_binding.unwrap_or(u64::MAX)) as usize,
        binding_bytes: binding_bytes as usize,
        divergent_steps: match info.device_type {
            DeviceType::Cpu => 60_000 / info.subgroup_max_size as usize,
            _ => 1 << 20,
        },
        wide_atomics: uses_wide_atomics(adapter, settings),
        min_subgroup: if apple_gpu { 32 } else { info.subgroup_min_size },
        max_subgroup: if apple_gpu { 32 } else { info.subgroup_max_size },
    };
    let info = DeviceInfo {
        backend: info.backend.to_string(),
        software: info.device_type == DeviceType::Cpu,
        unified_memory: settings.zero_copy
            && matches!(info.device_type, DeviceType::IntegratedGpu | DeviceType::Cpu),
        native_f64: uses_f64(adapter, settings),
        max_binding: limits.segment_bytes as u64,
        profile: settings.profile.into(),
        overrides: Vec::new(),
        name: info.name,
    };
    (info, limits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_around_a_full_segment_fit_one_binding() {
        for page in [4 << 10, 16 << 10, 64 << 10] {
            // The software adapter's limit, a small Mac's, and the most that wgpu gives on Metal.
            for largest in [128 << 20, 1 << 30, u64::from(u32::MAX) - 3] {
                let wrapped = (page - 1 + binding_bytes(largest, page)).next_multiple_of(page);
                let most = largest.min(1 << 31);
                assert!((most - (128 << 10)..=most).contains(&wrapped), "{page}, {largest}");
            }
        }
    }
}
