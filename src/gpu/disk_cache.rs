//! The driver's compiled pipelines, kept between runs. Only Vulkan offers them; Metal keeps its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::device::guarded;

pub(super) struct DiskCache {
    pipelines: wgpu::PipelineCache,
    folder: PathBuf,
    file: PathBuf,
    saved_kernels: AtomicUsize,
}

impl DiskCache {
    pub fn open(device: &wgpu::Device, folder: &Path) -> Option<Self> {
        let file = folder.join(wgpu::util::pipeline_cache_key(&device.adapter_info())?);
        let data = std::fs::read(&file).ok();
        let descriptor =
            wgpu::PipelineCacheDescriptor { label: None, data: data.as_deref(), fallback: true };
        // SAFETY: `save` replaces the file whole with what `get_data` gave for this adapter, and
        // wgpu starts afresh if the header names another driver or length.
        let create = || unsafe { device.create_pipeline_cache(&descriptor) };
        let pipelines = guarded(device, "loading the pipeline cache", create).ok()?;
        Some(Self { pipelines, folder: folder.into(), file, saved_kernels: AtomicUsize::new(0) })
    }

    pub fn pipelines(&self) -> &wgpu::PipelineCache {
        &self.pipelines
    }

    /// Writes the file if the process has compiled more `kernels` since it last did.
    pub fn save(&self, kernels: usize) {
        if self.saved_kernels.fetch_max(kernels, Ordering::Relaxed) < kernels
            && let Some(data) = self.pipelines.get_data()
            && let Err(error) = self.replace_file(&data)
        {
            tracing::warn!(%error, file = %self.file.display(), "the pipeline cache was not saved");
        }
    }

    fn replace_file(&self, data: &[u8]) -> std::io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(data)?;
        file.persist(&self.file)?;
        Ok(())
    }
}
