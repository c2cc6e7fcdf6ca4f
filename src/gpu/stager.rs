//! Uploads bytes while the host's threads produce them, such as those read from a file.

use parking_lot::Mutex;
use rayon::prelude::*;

use super::buffer::Buffer;
use super::device::gpu;
use super::pool::Purpose;
use super::stats::STATS;
use crate::error::Result;

/// Each part that is sent begins at a multiple of this.
pub(crate) const STAGED_ALIGNMENT: usize = 16;
/// Less than this is not worth another thread.
const JOB_BYTES: usize = 256 << 10;
/// The fixed cost of starting a part, as the bytes that could be copied in that time.
const PART_BYTES: usize = 4 << 10;

/// Concatenates `parts` in a staging buffer, and passes it to `copy`, which must queue the last use
/// of it. `produce` writes a part's `bytes` at the start of the first of two vectors that its
/// thread reuses.
pub(crate) fn stage<T: Sync, R>(
    parts: &[T],
    bytes: impl Fn(&T) -> usize + Sync,
    produce: impl Fn(&T, &mut [Vec<u8>; 2]) -> Result<()> + Sync,
    copy: impl FnOnce(&Buffer) -> Result<R>,
) -> Result<R> {
    let gpu = gpu()?;
    let padded = |part| bytes(part).next_multiple_of(STAGED_ALIGNMENT);
    let total: usize = parts.iter().map(padded).sum();
    // The device works on what is queued while the host reads.
    gpu.queue.flush_if_compiled(gpu)?;
    // Rounding to a few sizes lets the batches of a read reuse each other's buffers.
    let size = total.next_power_of_two().min(gpu.pool.staging_bytes(gpu)).max(total);
    let staging = Buffer::pooled(Purpose::Upload, size)?;
    let filled = staging.write_on_host(total, |mut rest| {
        let (mut jobs, mut job_bytes) = (vec![Vec::new()], 0);
        for part in parts {
            let slot;
            (slot, rest) = rest.split_at(padded(part));
            if job_bytes >= JOB_BYTES {
                jobs.push(Vec::new());
                job_bytes = 0;
            }
            job_bytes += padded(part) + PART_BYTES;
            jobs.last_mut().expect("there is a first job").push((part, slot));
        }
        // Expensive parts tend to be adjacent, so a thread takes one job at a time.
        let threads = jobs.len().min(rayon::current_num_threads());
        let jobs = Mutex::new(jobs.into_iter());
        (0..threads).into_par_iter().try_for_each(|_| {
            let mut vectors = Default::default();
            let mut claimed_parts = std::iter::from_fn(|| jobs.lock().next()).flatten();
            let done = claimed_parts.try_for_each(|(part, mut slot)| {
                produce(part, &mut vectors)?;
                slot.slice(..bytes(part)).copy_from_slice(&vectors[0][..bytes(part)]);
                Ok(())
            });
            done.inspect_err(|_| jobs.lock().by_ref().for_each(drop))
        })
    })?;
    let copied = filled.and_then(|()| copy(&staging));
    // Submitted before the buffer can be mapped again.
    gpu.queue.flush(gpu)?;
    STATS.lock().bytes_uploaded += total as u64;
    copied
}
