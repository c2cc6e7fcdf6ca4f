//! Compiled kernels, kept between runs in a file each, so that a process reads only those that it
//! uses and loses none that it has finished.
//!
//! Only Vulkan hands out its compiled code. Metal keeps its own, and a file then only records that
//! the kernel has been compiled. The driver checks that what it is given is the kernel that it is
//! asked for, so a wrong file can only cost time.
//!
//! ```text
//! kernels/last-BUILD          the name of the folder that these settings last used
//! kernels/FOLDER/set/HASH     a kernel of the closed set, for one build, adapter and driver
//! kernels/FOLDER/fused/HASH   any other kernel
//! kernels/FOLDER/built        the hash of the closed set, once all of it has been compiled
//! kernels/FOLDER/lock         held by the process that compiles it in the background
//! ```

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use atomic_write_file::AtomicWriteFile;

use super::device::guarded;
use super::settings::Settings;
use super::source;
use super::variants::Variant;

/// Past this many fused kernels, those that were used least recently are removed.
const MAX_FUSED: usize = 2048;
/// How many fused kernels a process saves between two looks at their number.
const TRIM_INTERVAL: usize = 256;
/// The folders and `last-` files that are kept, for other versions, adapters and drivers.
const MAX_NAMES: usize = 16;

/// The folder for this build and adapter. It may not exist yet.
pub(super) struct DiskCache {
    folder: PathBuf,
    /// The file that names `folder` for a process that has not opened the device.
    pointer: PathBuf,
    /// A software adapter compiles nothing before a kernel runs, and Metal hands out nothing.
    keeps_fused: bool,
}

impl DiskCache {
    pub fn new(device: &wgpu::Device, settings: &Settings) -> Option<Self> {
        let (pointer, adapter) = (pointer(settings)?, device.adapter_info());
        let driver = (adapter.backend, &adapter.driver, &adapter.driver_info);
        let name = hex_hash((source::fingerprint(), settings.profile, &adapter.name, driver));
        let keeps_fused = device.features().contains(wgpu::Features::PIPELINE_CACHE)
            && adapter.device_type != wgpu::DeviceType::Cpu;
        Some(Self { folder: pointer.with_file_name(name), pointer, keeps_fused })
    }

    /// Whether the closed set has been built for the adapter that these settings last opened.
    pub fn was_built(settings: &Settings) -> bool {
        pointer(settings).is_some_and(|pointer| {
            let name = fs::read_to_string(&pointer);
            name.is_ok_and(|name| pointer.with_file_name(name).join("built").exists())
        })
    }

    /// Records that this is the adapter last used, and removes the folders of those long unused.
    pub fn note_use(&self) -> io::Result<()> {
        let name = self.folder.file_name().unwrap_or_default().as_encoded_bytes();
        if fs::read(&self.pointer).is_ok_and(|last| last == name) {
            return touch(&File::open(&self.pointer)?).and(touch(&File::open(&self.folder)?));
        }
        fs::create_dir_all(&self.folder)?;
        touch(&File::open(&self.folder)?)?;
        replace(&self.pointer, name)?;
        self.folder.parent().map_or(Ok(()), |kernels| trim(kernels, MAX_NAMES))
    }

    pub fn is_built(&self, set_hash: &str) -> bool {
        fs::read_to_string(self.folder.join("built")).is_ok_and(|built| built == set_hash)
    }

    pub fn mark_built(&self, set_hash: &str) -> io::Result<()> {
        replace(&self.folder.join("built"), set_hash.as_bytes())
    }

    /// Waits until no other process holds the folder's lock, and takes it.
    pub fn lock(&self) -> io::Result<File> {
        let file = File::create(self.folder.join("lock"))?;
        file.lock().map(|()| file)
    }

    /// Where `variant` is kept, if it is worth keeping.
    pub fn file(&self, variant: &Variant, is_fused: bool) -> Option<KernelFile> {
        let folder = self.folder.join(if is_fused { "fused" } else { "set" });
        (!is_fused || self.keeps_fused)
            .then(|| KernelFile { path: folder.join(hex_hash(variant)), is_fused })
    }
}

/// The driver's data for one kernel, followed by its CRC-32.
pub(super) struct KernelFile {
    path: PathBuf,
    is_fused: bool,
}

impl KernelFile {
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Has `compile` make a pipeline with the saved data, and saves whatever the driver adds.
    pub fn load_or_save<T, E>(
        &self,
        device: &wgpu::Device,
        compile: impl FnOnce(Option<&wgpu::PipelineCache>) -> Result<T, E>,
    ) -> Result<T, E> {
        let saved = self.read();
        let descriptor =
            wgpu::PipelineCacheDescriptor { label: None, data: saved.as_deref(), fallback: true };
        // SAFETY: the checksum shows that the data is what `get_data` gave, and wgpu starts afresh
        // if its header names another adapter or driver.
        let create = || unsafe { device.create_pipeline_cache(&descriptor) };
        let cache = (device.features().contains(wgpu::Features::PIPELINE_CACHE))
            .then(|| guarded(device, "loading a compiled kernel", create).ok())
            .flatten();
        let pipeline = compile(cache.as_ref())?;
        let data = cache.and_then(|cache| cache.get_data()).unwrap_or_default();
        if saved.is_none_or(|saved| saved != data)
            && let Err(error) = self.write(data)
        {
            tracing::warn!(%error, file = %self.path.display(), "a compiled kernel was not saved");
        }
        Ok(pipeline)
    }

    fn read(&self) -> Option<Vec<u8>> {
        let (mut file, mut data) = (File::open(&self.path).ok()?, Vec::new());
        file.read_to_end(&mut data).ok()?;
        if self.is_fused {
            let _ = touch(&file);
        }
        let stored = data.split_off(data.len().checked_sub(4)?);
        (stored == checksum(&data)).then_some(data)
    }

    fn write(&self, mut data: Vec<u8>) -> io::Result<()> {
        static FUSED_SAVED: AtomicUsize = AtomicUsize::new(0);
        data.extend(checksum(&data));
        replace(&self.path, &data)?;
        let is_due = self.is_fused
            && FUSED_SAVED.fetch_add(1, Ordering::Relaxed).is_multiple_of(TRIM_INTERVAL);
        self.path.parent().filter(|_| is_due).map_or(Ok(()), |fused| trim(fused, MAX_FUSED))
    }
}

fn pointer(settings: &Settings) -> Option<PathBuf> {
    let choice = (&settings.backend, &settings.adapter_name, settings.profile);
    let name = format!("last-{}", hex_hash((source::fingerprint(), choice)));
    Some(settings.cache_dir.as_ref()?.join("kernels").join(name))
}

pub(crate) fn hex_hash(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn checksum(data: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(data);
    crc.sum().to_le_bytes()
}

fn touch(file: &File) -> io::Result<()> {
    file.set_modified(SystemTime::now())
}

/// Replaces the file atomically, so other processes see all of the old file or all of the new one.
fn replace(file: &Path, data: &[u8]) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(data)?;
    new.persist(file)?;
    Ok(())
}

/// Like [`replace`], but waits for the disk, which suits a small file that is written seldom.
pub(crate) fn replace_durably(file: &Path, data: &[u8]) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut new = AtomicWriteFile::open(file)?;
    new.write_all(data)?;
    new.commit()
}

/// If `folder` has more than `max` entries, keeps the three quarters of that number that were
/// touched last.
fn trim(folder: &Path, max: usize) -> io::Result<()> {
    let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().collect();
    if entries.len() > max {
        entries.sort_by_cached_key(|entry| entry.metadata().and_then(|data| data.modified()).ok());
        for entry in &entries[..entries.len() - max / 4 * 3] {
            // Another process may be removing them too.
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_full_folder_keeps_what_was_read_or_written_last() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let file = |number: u64| KernelFile {
            path: folder.path().join(number.to_string()),
            is_fused: true,
        };
        for number in 0..9 {
            file(number).write(vec![7])?;
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(number);
            File::open(file(number).path)?.set_modified(time)?;
        }
        assert_eq!(file(0).read(), Some(vec![7]));
        trim(folder.path(), 8)?;
        assert_eq!(Vec::from_iter((0..9).filter(|&at| file(at).exists())), [0, 4, 5, 6, 7, 8]);
        Ok(())
    }

    #[test]
    fn a_damaged_file_never_reaches_the_driver() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let file = KernelFile { path: folder.path().join("kernel"), is_fused: false };
        file.write(vec![1, 2, 3])?;
        let sound = fs::read(&file.path)?;
        for damaged in [&sound[..0], &sound[..6], &[&[0], &sound[1..]].concat()] {
            fs::write(&file.path, damaged)?;
            assert_eq!(file.read(), None);
        }
        Ok(())
    }
}
