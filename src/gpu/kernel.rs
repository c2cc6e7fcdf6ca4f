//! Hands a shader to the driver. Its bindings are enough to record a launch, and the pipeline is
//! needed only to submit it.

use std::borrow::Cow;
use std::sync::Arc;

use wgpu::BufferBindingType;

use super::background::{self, Job};
use super::device::{Gpu, guarded};
use super::disk_cache::KernelFile;
use super::shader::Shader;
use super::source;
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
    pub fn from_shader(
        gpu: &'static Gpu,
        name: &'static str,
        shader: Shader,
        file: Option<KernelFile>,
    ) -> Result<Self> {
        let Shader { module, interface } = shader;
        Self::new(gpu, name, interface, None, file, move || {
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

impl Interface {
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
