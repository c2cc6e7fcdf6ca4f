//! The device and everything that names wgpu.
//!
//! Layers above allocate or fill a [`Buffer`], describe work as a [`Dispatch`], and read results
//! with [`download`]. All of it happens inside a [`batch`], whose exit waits for the
//! device and reports what went wrong there.

mod adapter;
mod background;
mod batch;
mod buffer;
mod closed_set;
mod concurrent;
mod define;
mod device;
mod disk_cache;
mod dispatch;
mod download;
mod exit;
pub(crate) mod faults;
mod host_memory;
mod interrupt;
mod kernel;
mod ledger;
mod link;
pub(crate) mod overrides;
mod packing;
mod pool;
mod portability;
mod preallocation;
mod precompile;
mod profile;
mod queue;
mod readiness;
mod reclaim;
mod settings;
mod shader;
mod source;
mod stager;
mod stats;
mod tiling;
mod unused;
mod upload;
mod variants;
mod wait;

pub use adapter::DeviceInfo;
pub use batch::{Batch, batch};
pub use device::{configure, device_info, device_name, memory, open_in_background, settings};
pub use exit::guard_exit;
pub use interrupt::interruptible;
pub use overrides::OverrideStatus;
pub use pool::Memory;
pub use profile::{KernelTiming, Profiler, profile};
pub use readiness::{DeviceState, KernelState, Readiness, readiness};
pub use settings::{Config, Settings, cache_dir};
pub use stats::{Stats, count_host_fallback, stats};

pub(crate) use adapter::Limits;
pub(crate) use batch::{Deferred, ErrorWord, InFlight, Outcome, apart, wait};
pub(crate) use buffer::Buffer;
pub(crate) use closed_set::{ClosedSet, Frequency, declare_kernels};
pub(crate) use define::{Define, LongText, defines};
pub(crate) use device::{
    adapter_info, affordable_bytes, jit, limits, memory_limit, opening_time, spare_bytes,
    state as device_state, uses_host_memory,
};
pub(crate) use disk_cache::{hex_hash, replace_durably};
pub(crate) use dispatch::Dispatch;
pub(crate) use download::{BufferRange, download, download_all, outbound, read, unshared};
pub(crate) use host_memory::{host_bytes, wrap};
pub(crate) use interrupt::check as check_interrupt;
pub(crate) use preallocation::{Preallocation, preallocate};
pub(crate) use precompile::precompile;
pub(crate) use reclaim::{Reclaimer, relieve_system, set_reclaimer};
pub(crate) use settings::Jit;
pub(crate) use source::templates_in;
pub(crate) use stager::{STAGED_ALIGNMENT, stage};
pub(crate) use stats::count_host_decompression;
pub(crate) use upload::packed_ratio;
pub(crate) use wait::is_idle;

/// Held by each unit test that queues work, since one of them loses a submission on purpose.
#[cfg(test)]
pub(crate) static TEST_TURN: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
pub(crate) use concurrent::concurrently;
pub(crate) use tiling::Tiling;
