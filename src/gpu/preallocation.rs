//! Allocates large buffers on another thread before they are needed.
//!
//! A discrete card's driver takes time in proportion to the size of a new buffer: 20 ms for each
//! gigabyte on an H100, which is about as long as reading that much of a Parquet file.

use std::sync::{Arc, Weak};

use super::background::{self, Job};
use super::device::{Gpu, gpu, is_forked};
use super::host_memory;
use crate::error::{Error, Result};

/// Below this, a buffer takes under a millisecond, and shares a block of the driver's with others.
const LARGE_BYTES: u64 = 32 << 20;

/// A storage buffer that is being made. Whoever needs it first makes it.
pub(super) struct Pending {
    pub size: u64,
    pub buffer: Job<wgpu::Buffer>,
}

/// Dropping it frees the buffers that nobody has taken.
#[must_use]
pub(crate) struct Preallocation {
    gpu: &'static Gpu,
    buffers: Vec<Weak<Pending>>,
}

/// Announces that storage buffers of these sizes will be asked for, in this order. It is only a
/// hint, and is ignored if memory is short.
pub(crate) fn preallocate(sizes: impl IntoIterator<Item = usize>) -> Result<Preallocation> {
    let gpu = gpu()?;
    // Shared memory is mapped page by page as it is first touched.
    let is_slow = |&bytes: &u64| bytes >= LARGE_BYTES && !gpu.info.unified_memory;
    let sizes = Vec::from_iter(sizes.into_iter().map(|bytes| bytes as u64).filter(is_slow));
    let buffers = gpu.pool.expect(gpu, &sizes);
    if !buffers.is_empty() {
        let in_order = buffers.clone();
        background::spawn(move || {
            in_order
                .iter()
                .filter_map(Weak::upgrade)
                .for_each(|pending| _ = pending.buffer.attempt());
        });
    }
    Ok(Preallocation { gpu, buffers })
}

impl Pending {
    pub fn new(gpu: &'static Gpu, size: u64) -> Arc<Self> {
        let create = move || {
            let refused = || Error::OutOfMemory(format!("the driver refused {size} bytes"));
            host_memory::dedicated_storage(gpu, size).ok_or_else(refused)
        };
        Arc::new(Self { size, buffer: Job::new("a buffer", create) })
    }
}

impl Drop for Preallocation {
    fn drop(&mut self) {
        if !self.buffers.is_empty() && !is_forked() {
            self.gpu.pool.cancel(&self.buffers);
        }
    }
}

#[cfg(all(test, not(target_vendor = "apple")))]
mod tests {
    use super::*;
    use crate::gpu::pool::{Pool, Purpose};

    #[test]
    fn an_expected_buffer_is_made_once_and_within_the_limit() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        let (gpu, pool) = (gpu()?, Pool::new(4 * 8192));
        let take = |bytes| pool.take(gpu, Purpose::Storage, bytes);
        assert!(pool.expect(gpu, &[8192; 3]).is_empty());

        let expected = pool.expect(gpu, &[8192, 4096]);
        let made = expected[0].upgrade().unwrap().buffer.finish()?.clone();
        assert_eq!(take(8000)?, made);
        assert_eq!((expected[0].strong_count(), expected[1].strong_count()), (0, 1));
        pool.cancel(&expected);
        assert_eq!(expected[1].strong_count(), 0);

        // A free buffer serves one of them, and the other gives way to what is needed now.
        pool.give_back(gpu, made, Purpose::Storage);
        let expected = pool.expect(gpu, &[8192, 8192]);
        assert_eq!(expected.len(), 1);
        take(7 * 4096)?;
        assert_eq!(expected[0].strong_count(), 0);
        Ok(())
    }
}
