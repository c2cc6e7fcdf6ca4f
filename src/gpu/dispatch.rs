//! One kernel launch, described by the names in its WGSL.

use std::borrow::Cow;
use std::num::NonZero;
use std::sync::Arc;

use super::batch::{self, ErrorWord, Outcome};
use super::buffer::Buffer;
use super::define::Define;
use super::device::{Gpu, gpu, guarded};
use super::interrupt;
use super::kernel::{Interface, Kernel, Param};
use super::ledger::Stakes;
use super::queue::Launch;
use super::settings::Jit;
use super::source::PARAMS_BINDING;
use super::tiling::Tiling;
use super::variants::Variant;
use super::wait::make_way;
use crate::error::{Error, Result};

type Name = Cow<'static, str>;

/// A launch under construction. Whatever the kernel declares and uses must be given; what its
/// variant leaves out is ignored.
#[derive(Clone)]
#[must_use]
pub(crate) struct Dispatch {
    variant: Variant,
    buffers: Vec<(Name, Buffer)>,
    params: Vec<(Name, u128)>,
    arrays: Vec<(Name, Vec<[u32; 4]>)>,
    raised: Vec<ErrorWord>,
    share: f64,
    has_spares: bool,
}

impl Dispatch {
    /// A launch of wgsl/`name`.wgsl.
    pub fn new(name: &'static str) -> Self {
        let variant = Variant { name, defines: Vec::new() };
        Self {
            variant,
            buffers: Vec::new(),
            params: Vec::new(),
            arrays: Vec::new(),
            raised: Vec::new(),
            share: 0.0,
            has_spares: false,
        }
    }

    /// Sets a template value. Each distinct set of these is compiled as its own kernel.
    pub fn define(mut self, name: &'static str, value: impl Into<Define>) -> Self {
        let defines = &mut self.variant.defines;
        match defines.binary_search_by_key(&name, |&(name, _)| name) {
            Ok(at) => defines[at].1 = value.into(),
            Err(at) => defines.insert(at, (name, value.into())),
        }
        self
    }

    pub(super) fn into_variant(self) -> Variant {
        self.variant
    }

    pub fn bind(mut self, name: impl Into<Name>, buffer: &Buffer) -> Self {
        self.buffers.push((name.into(), buffer.clone()));
        self
    }

    /// Binds an error word, which fails the batch if the kernel sets it.
    pub fn raises(mut self, name: impl Into<Name>, error: ErrorWord) -> Self {
        self = self.bind(name, &error.word);
        self.raised.push(error);
        self
    }

    /// Sets a `param` that counts or positions something.
    pub fn param(self, name: impl Into<Name>, value: usize) -> Self {
        self.bits(name, value as u128)
    }

    /// Sets a `param` of up to 128 bits.
    pub fn bits(mut self, name: impl Into<Name>, value: u128) -> Self {
        self.params.push((name.into(), value));
        self
    }

    /// Sets the first elements of a `param` that is an array of `vec4<u32>`. The rest are zero.
    pub fn array(mut self, name: impl Into<Name>, elements: Vec<[u32; 4]>) -> Self {
        self.arrays.push((name.into(), elements));
        self
    }

    /// For a kernel with more slots than a launch may need: a binding that is not given gets a spare
    /// buffer, and a parameter zero.
    pub fn with_spares(self) -> Self {
        Self { has_spares: true, ..self }
    }

    /// Whether its kernel could run without a wait for the compiler.
    pub fn is_compiled(&self) -> Result<bool> {
        Ok(gpu()?.variants.has_compiled(&self.variant))
    }

    /// Has its kernel compiled in the background.
    pub fn compile_ahead(&self) -> Result<()> {
        let gpu = gpu()?;
        gpu.variants.entry(gpu, &self.variant, None).start();
        Ok(())
    }

    /// For a launch that runs longer than its buffers' sizes suggest: the fraction of one
    /// submission's time budget that it may take. macOS limits the time of a submission, not of a
    /// launch.
    pub fn share(self, share: f64) -> Self {
        Self { share, ..self }
    }

    /// Queues the launch in the current batch.
    pub fn run(self, workgroups: usize) -> Result<()> {
        if workgroups == 0 {
            return Ok(());
        }
        let gpu = gpu()?;
        self.check_declared(gpu)?;
        let kernel = self.kernel(gpu)?;
        let launch = if self.has_spares { self.completed(&kernel.interface)? } else { self };
        launch.queue(kernel, workgroups)
    }

    /// As [`run`](Self::run), with the parameter `steps` set.
    pub fn run_tiled(self, tiling: Tiling) -> Result<()> {
        self.param("steps", tiling.steps).run(tiling.workgroups)
    }

    /// In the tests' builds, a variant that its module forgot to declare is an error while the JIT is
    /// off. Elsewhere it only costs the time to compile it.
    fn check_declared(&self, gpu: &Gpu) -> Result<()> {
        let is_strict = cfg!(feature = "faults") && gpu.settings.jit_mode() == Jit::Off;
        if is_strict && !gpu.variants.is_declared(&self.variant) {
            let Variant { name, defines } = &self.variant;
            return Err(Error::Device(format!(
                "{name} is outside the closed set with {defines:?}"
            )));
        }
        Ok(())
    }

    /// As [`kernel`](Self::kernel), for a caller that may only want its interface.
    pub(super) fn parsed(&self, gpu: &'static Gpu) -> Result<Arc<Kernel>> {
        gpu.variants.entry(gpu, &self.variant, Some(batch::serial())).parsed()
    }

    /// The kernel for this variant of the WGSL. Its pipeline may not be compiled yet.
    pub(super) fn kernel(&self, gpu: &'static Gpu) -> Result<Arc<Kernel>> {
        gpu.variants.entry(gpu, &self.variant, Some(batch::serial())).kernel()
    }

    /// Fills in whatever `interface` has and this launch has not set: zero for a parameter, and a
    /// spare buffer for a binding.
    pub(super) fn completed(mut self, interface: &Interface) -> Result<Self> {
        for param in &interface.params {
            if find(&self.params, &param.name).is_none() {
                self = self.param(param.name.clone(), 0);
            }
        }
        // No buffer may be bound both to be read and to be written, and an override's never alias.
        let mut spares = [None, None];
        for slot in &interface.buffers {
            if find(&self.buffers, &slot.name).is_none() {
                let spare = match &mut spares[usize::from(slot.read_only)] {
                    Some(spare) if self.has_spares => spare,
                    other => other.insert(Buffer::new(16)?),
                };
                self = self.bind(slot.name.clone(), spare);
            }
        }
        Ok(self)
    }

    pub(super) fn queue(self, kernel: Arc<Kernel>, workgroups: usize) -> Result<()> {
        let gpu = gpu()?;
        kernel.start();
        interrupt::check().and_then(|()| make_way(gpu)).inspect_err(batch::give_up)?;
        let launch = self.prepare(gpu, kernel, workgroups, Some(Outcome::of_next_wait()))?;
        // Its buffers must not return to the pool before it has its place in the queue.
        let pushed = gpu.queue.push(gpu, launch);
        self.note();
        pushed.map(drop)
    }

    /// Tells the current batch to keep the launch's host pages alive until its next wait, and then
    /// to read its error words.
    pub(super) fn note(self) {
        let buffers = self.buffers.into_iter().map(|(_, buffer)| buffer);
        batch::note_work(buffers.filter(Buffer::wraps_host_memory), self.raised);
    }

    /// The bytes of the parameters, and the buffers in the order of `interface`.
    pub(super) fn arguments(&self, interface: &Interface) -> Result<(Vec<u8>, Vec<&Buffer>)> {
        let mut params = vec![0; interface.params_bytes.max(16)];
        for Param { name, offset, bytes } in &interface.params {
            if let Some(elements) = find(&self.arrays, name) {
                let given: &[u8] = bytemuck::cast_slice(elements);
                let room = params[*offset..][..*bytes].get_mut(..given.len());
                room.ok_or_else(|| self.lacks(name))?.copy_from_slice(given);
                continue;
            }
            let value = find(&self.params, name).ok_or_else(|| self.lacks(name))?.to_le_bytes();
            let (kept, cut) = value.split_at(*bytes);
            if cut.iter().any(|&byte| byte != 0) {
                return Err(self.lacks(name));
            }
            params[*offset..][..*bytes].copy_from_slice(kept);
        }
        let buffers = interface.buffers.iter().map(|slot| {
            find(&self.buffers, &slot.name)
                .filter(|buffer| slot.read_only || !buffer.wraps_host_memory())
                .ok_or_else(|| self.lacks(&slot.name))
        });
        Ok((params, buffers.collect::<Result<_>>()?))
    }

    pub(super) fn prepare(
        &self,
        gpu: &Gpu,
        kernel: Arc<Kernel>,
        workgroups: usize,
        batch: Option<Outcome>,
    ) -> Result<Launch> {
        // Checked here, because wgpu would refuse the whole submission, including other threads'
        // work.
        let workgroups =
            u16::try_from(workgroups).map_err(|_| self.lacks("number of workgroups"))?.into();
        let (params, buffers) = self.arguments(&kernel.interface)?;
        buffers.iter().try_for_each(|buffer| buffer.check_device())?;

        let mut entries = vec![wgpu::BindGroupEntry {
            binding: PARAMS_BINDING,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: gpu.queue.params(),
                offset: 0,
                size: NonZero::new(params.len() as u64),
            }),
        }];
        let distinct =
            buffers.iter().enumerate().filter(|&(at, buffer)| !buffers[..at].contains(buffer));
        let bytes_bound = distinct.map(|(_, buffer)| buffer.raw().size()).sum();
        let needs =
            buffers.iter().map(|buffer| buffer.contents().clone()).chain(batch.clone()).collect();
        let mut results = Vec::from_iter(batch);
        for (slot, buffer) in kernel.interface.buffers.iter().zip(buffers) {
            results.extend((!slot.read_only).then(|| buffer.contents().clone()));
            let resource = buffer.raw().as_entire_binding();
            entries.push(wgpu::BindGroupEntry { binding: slot.binding, resource });
        }
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &kernel.layout, entries: &entries };
        let bindings =
            guarded(&gpu.device, kernel.name, || gpu.device.create_bind_group(&descriptor))?;
        let (share, stakes) = (self.share, Arc::new(Stakes { needs, results }));
        Ok(Launch { kernel, bindings, params, workgroups, bytes_bound, share, stakes })
    }

    fn lacks(&self, what: &str) -> Error {
        Error::Device(format!("kernel {} lacks a valid {what}", self.variant.name))
    }
}

fn find<'a, T>(named: &'a [(Name, T)], name: &str) -> Option<&'a T> {
    named.iter().find(|(candidate, _)| candidate == name).map(|(_, value)| value)
}
