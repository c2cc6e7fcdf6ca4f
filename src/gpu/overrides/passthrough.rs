//! Hands an override to the driver as it is.

use std::sync::Arc;

use super::registry::Source;
use super::route::Program;
use super::signature::Signature;
use crate::error::Result;
use crate::gpu::device::gpu;
use crate::gpu::kernel::Kernel;

pub(super) fn compile_msl(source: &Source, signature: &Signature) -> Result<Program> {
    let code = wgpu::ShaderModuleDescriptorPassthrough {
        msl: Some(source.text.clone()),
        ..Default::default()
    };
    compile(source, signature, code)
}

/// `code` is the kernel in the backend's own language.
pub(super) fn compile(
    source: &Source,
    signature: &Signature,
    code: wgpu::ShaderModuleDescriptorPassthrough<'static>,
) -> Result<Program> {
    let (gpu, name) = (gpu()?, source.name);
    let entry_point = wgpu::PassthroughShaderEntryPoint {
        name: name.into(),
        workgroup_size: (signature.threads, 1, 1),
    };
    let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
        label: Some(name),
        entry_points: vec![entry_point].into(),
        ..code
    };
    // SAFETY: the layout is read from the source itself. wgpu adds no bounds checks to it, so the
    // tests run every override under the address sanitizer.
    let module = move || unsafe { gpu.device.create_shader_module_passthrough(descriptor) };
    let interface = signature.interface.clone();
    let kernel = Arc::new(Kernel::new(gpu, name, interface, Some(name), None, module)?);
    // The gate must know whether the driver refused the kernel before it routes any launch here.
    kernel.pipeline.wait()?;
    Ok(Box::new(move |launch, workgroups| launch.queue(kernel.clone(), workgroups)))
}
