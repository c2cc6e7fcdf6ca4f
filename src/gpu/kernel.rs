//! Compiles one kernel in two stages. The first finds its bindings, which are needed to record a
//! launch. The second makes the pipeline, which is needed only to submit it.

use std::borrow::Cow;
use std::sync::Arc;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, StorageAccess, TypeInner};
use wgpu::BufferBindingType;

use super::background::{self, Job};
use super::device::{Gpu, guarded};
use super::disk_cache::KernelFile;
use super::unused::without_unused_functions;
use super::{portability, source};
use crate::error::{Error, Result};

pub(super) struct Kernel {
    pub name: &'static str,
    pub pipeline: Job<wgpu::ComputePipeline>,
    pub layout: wgpu::BindGroupLayout,
    pub interface: Interface,
}

/// What a kernel declares and uses, as naga reports it.
#[derive(Clone, Default)]
pub(super) struct Interface {
    pub buffers: Vec<StorageBinding>,
    pub params: Vec<Param>,
    pub params_bytes: usize,
}

#[derive(Clone)]
pub(super) struct StorageBinding {
    pub name: String,
    pub binding: u32,
    pub read_only: bool,
}

#[derive(Clone)]
pub(super) struct Param {
    pub name: String,
    pub offset: usize,
    pub bytes: usize,
}

impl Kernel {
    /// The driver's compiled code is kept in `file`.
    pub fn from_wgsl(
        gpu: &'static Gpu,
        name: &'static str,
        source: &str,
        file: Option<KernelFile>,
    ) -> Result<Self> {
        let mut capabilities = portability::CAPABILITIES;
        capabilities.set(Capabilities::FLOAT64, gpu.info.native_f64);
        capabilities.set(Capabilities::SHADER_INT64_ATOMIC_ALL_OPS, gpu.limits.wide_atomics);
        // The apple profile checks every function for Metal, whether or not this variant calls it.
        let pruned = (!gpu.settings.is_apple_profile()).then(|| without_unused_functions(source));
        let source = pruned.as_deref().unwrap_or(source);
        let (module, info) = parse(source, capabilities).map_err(|why| refused(name, &why))?;
        if gpu.settings.is_apple_profile() {
            let msl = portability::translate(&module, &info).map_err(|why| refused(name, &why))?;
            if let Some(folder) = &gpu.settings.msl_dir {
                portability::save(folder, name, &msl).map_err(|error| {
                    Error::InvalidInput(format!("ARROWMETAL_MSL_DIR cannot be written: {error}"))
                })?;
            }
        }
        Self::new(gpu, name, Interface::reflect(&module, &info), None, file, move || {
            let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
            gpu.device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(name), source })
        })
    }

    /// The kernel of the shader that `module` makes, whose bindings are those of `interface`.
    pub fn new(
        gpu: &'static Gpu,
        name: &'static str,
        interface: Interface,
        entry_point: Option<&'static str>,
        file: Option<KernelFile>,
        module: impl FnOnce() -> wgpu::ShaderModule + Send + 'static,
    ) -> Result<Self> {
        let (label, doing) = (Some(name), format!("compiling {name}"));
        let (device, entries) = (&gpu.device, &interface.layout_entries());
        let (layout, pipeline_layout) = guarded(device, &doing, || {
            let layout = device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
            let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: 0,
            });
            (layout, pipeline_layout)
        })?;
        let link = move |cache: Option<&wgpu::PipelineCache>| {
            guarded(device, &doing, || {
                device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label,
                    layout: Some(&pipeline_layout),
                    module: &module(),
                    entry_point,
                    // Kernels clear the workgroup memory that they need cleared.
                    compilation_options: wgpu::PipelineCompilationOptions {
                        zero_initialize_workgroup_memory: false,
                        ..Default::default()
                    },
                    cache,
                })
            })
        };
        let pipeline = Job::new(name, move || match file {
            Some(file) => file.load_or_save(device, link),
            None => link(None),
        });
        Ok(Self { name, pipeline, layout, interface })
    }

    /// Has its pipeline made in the background.
    pub fn start(self: &Arc<Self>) {
        if !self.pipeline.is_taken() {
            let kernel = self.clone();
            background::spawn(move || _ = kernel.pipeline.attempt());
        }
    }
}

pub(super) fn refused(kernel: &str, why: &str) -> Error {
    Error::Device(format!("kernel {kernel} was refused: {why}"))
}

pub(super) fn parse(
    source: &str,
    capabilities: Capabilities,
) -> Result<(naga::Module, ModuleInfo), String> {
    let module =
        naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let mut validator = Validator::new(ValidationFlags::all(), capabilities);
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(source))?;
    Ok((module, info))
}

impl Interface {
    fn reflect(module: &naga::Module, info: &ModuleInfo) -> Self {
        let mut interface = Self::default();
        let entry = info.get_entry_point(0);
        for (handle, global) in module.global_variables.iter() {
            let (Some(slot), false) = (&global.binding, entry[handle].is_empty()) else {
                continue;
            };
            match (global.space, &module.types[global.ty].inner) {
                (AddressSpace::Storage { access }, _) => interface.buffers.push(StorageBinding {
                    name: global.name.clone().unwrap_or_default(),
                    binding: slot.binding,
                    read_only: !access.contains(StorageAccess::STORE),
                }),
                (AddressSpace::Uniform, TypeInner::Struct { members, span }) => {
                    interface.params_bytes = (*span as usize).next_multiple_of(16);
                    interface.params.extend(members.iter().map(|member| Param {
                        name: member.name.clone().unwrap_or_default(),
                        offset: member.offset as usize,
                        bytes: module.types[member.ty].inner.size(module.to_ctx()) as usize,
                    }));
                }
                _ => {}
            }
        }
        interface
    }

    fn layout_entries(&self) -> Vec<wgpu::BindGroupLayoutEntry> {
        let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: ty == BufferBindingType::Uniform,
                min_binding_size: None,
            },
            count: None,
        };
        let storage = self.buffers.iter().map(|buffer| {
            entry(buffer.binding, BufferBindingType::Storage { read_only: buffer.read_only })
        });
        [entry(source::PARAMS_BINDING, BufferBindingType::Uniform)]
            .into_iter()
            .chain(storage)
            .collect()
    }
}
