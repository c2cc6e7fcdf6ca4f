//! Copies host bytes to the device, on all cores.

use std::ops::Range;

use rayon::prelude::*;

use super::buffer::Buffer;
use super::device::gpu;
use super::dispatch::Dispatch;
use super::packing::{BLOCK_WORDS, Header, Row, UNPACKED, pack};
use super::pool::Purpose;
use super::stats::STATS;
use crate::error::Result;

const BLOCK_BYTES: usize = 4 * BLOCK_WORDS;
const HEADER_BYTES: usize = size_of::<Header>();
/// The size of a block's slot in a staging buffer. The part that packing saves is never written or
/// read.
const SLOT_BYTES: usize = HEADER_BYTES + BLOCK_BYTES;
/// The least that one thread takes at a time, 512 KiB.
const JOB_BLOCKS: usize = 16;

/// Up to this many 16-byte elements travel in a launch's parameters, and need no staging buffer or
/// submission of their own.
const MAX_INLINE_QUADS: usize = 128;

pub(super) fn kernels() -> [Dispatch; 2] {
    [kernel(), inline_kernel()]
}

fn inline_kernel() -> Dispatch {
    Dispatch::new("gpu/inline").define("max_quads", MAX_INLINE_QUADS)
}

fn kernel() -> Dispatch {
    Dispatch::new("gpu/unpack")
        .define("block_words", BLOCK_WORDS)
        .define("header_words", HEADER_BYTES / 4)
}

/// Copies `sources`, one after another, to the start of `target`. They are sequences of elements
/// of `element_bytes`, which only guides the packing.
pub(super) fn upload(target: &Buffer, sources: &[&[u8]], element_bytes: usize) -> Result<()> {
    let gpu = gpu()?;
    let joined = Joined::new(sources);
    STATS.lock().bytes_uploaded += joined.len() as u64;
    if let quads @ ..=MAX_INLINE_QUADS = joined.len().div_ceil(16) {
        let mut bytes = sources.concat();
        bytes.resize(16 * quads, 0);
        let kernel = inline_kernel().array("contents", bytemuck::pod_collect_to_vec(&bytes));
        return kernel.param("quads", quads).bind("out", target).run(quads.min(1));
    }
    let lanes = element_bytes.div_ceil(4);
    let step = (gpu.pool.staging_bytes(gpu) / SLOT_BYTES).max(1) * BLOCK_BYTES;
    // The device works on what is queued while the host copies.
    if joined.len() >= JOB_BLOCKS * BLOCK_BYTES {
        gpu.queue.flush_if_compiled(gpu)?;
    }
    for start in (0..joined.len()).step_by(step) {
        let bytes = start..joined.len().min(start + step);
        let blocks = bytes.len().div_ceil(BLOCK_BYTES);
        let size = blocks * HEADER_BYTES + bytes.len().next_multiple_of(4);
        let staging = Buffer::pooled(Purpose::Upload, size)?;
        staging.write_on_host(size, |dest| fill(dest, &joined, bytes.clone(), lanes))?;
        kernel()
            .param("words", bytes.len().div_ceil(4))
            .param("lane_bits", lanes.ilog2() as usize)
            .param("out_offset", start / 4)
            .bind("blocks", &staging)
            .bind("out", target)
            .run(blocks)?;
        // Submitted before the staging buffer can be mapped again.
        gpu.queue.flush(gpu)?;
    }
    Ok(())
}

/// The fraction of `source` that an upload would send after packing, estimated from its first
/// block.
pub(crate) fn packed_ratio(source: &[u8], element_bytes: usize) -> f64 {
    let Some(block) = source.get(..BLOCK_BYTES) else { return 1.0 };
    let (block, mut sent) = (bytemuck::pod_collect_to_vec(block), 0);
    let packs = pack(&block, element_bytes.div_ceil(4), |_| sent += size_of::<Row>());
    if packs { sent as f64 / SLOT_BYTES as f64 } else { 1.0 }
}

fn fill(mut dest: wgpu::WriteOnly<[u8]>, joined: &Joined, bytes: Range<usize>, lanes: usize) {
    let mut slots = Vec::new();
    for start in bytes.clone().step_by(BLOCK_BYTES) {
        let (slot, size);
        size = SLOT_BYTES.min(dest.len());
        (slot, dest) = dest.split_at(size);
        slots.push((slot, start..bytes.end.min(start + BLOCK_BYTES)));
    }
    let jobs = slots.into_par_iter().with_min_len(JOB_BLOCKS);
    jobs.for_each_init(Vec::new, |scratch, (mut slot, bytes)| {
        let block = joined.words(bytes, scratch);
        let mut rows = slot.slice(..).into_chunks::<{ size_of::<Row>() }>().0.into_iter();
        let emit = move |row: Row| {
            rows.next().expect("a packed block fits its slot").write(bytemuck::cast(row))
        };
        if block.len() < BLOCK_WORDS || !pack(block, lanes, emit) {
            slot.slice(..HEADER_BYTES).copy_from_slice(bytemuck::bytes_of(&UNPACKED));
            slot.slice(HEADER_BYTES..).copy_from_slice(bytemuck::cast_slice(block));
        }
    });
}

/// Byte slices, seen as one.
struct Joined<'a> {
    sources: &'a [&'a [u8]],
    /// Where each source starts, and then the total.
    starts: Vec<usize>,
}

impl<'a> Joined<'a> {
    fn new(sources: &'a [&'a [u8]]) -> Self {
        let mut starts = vec![0];
        for source in sources {
            starts.push(starts[starts.len() - 1] + source.len());
        }
        Self { sources, starts }
    }

    fn len(&self) -> usize {
        self.starts[self.sources.len()]
    }

    /// `bytes` as words: in place if they are aligned and in one source, or else in `scratch`.
    fn words<'b>(&'b self, bytes: Range<usize>, scratch: &'b mut Vec<u32>) -> &'b [u32] {
        let mut index = self.starts.partition_point(|&start| start <= bytes.start) - 1;
        let mut source = &self.sources[index][bytes.start - self.starts[index]..];
        if let Some(Ok(words)) = source.get(..bytes.len()).map(bytemuck::try_cast_slice) {
            return words;
        }
        scratch.clear();
        scratch.resize(bytes.len().div_ceil(4), 0);
        let mut dest = &mut bytemuck::cast_slice_mut::<_, u8>(scratch)[..bytes.len()];
        while source.len() < dest.len() {
            let (head, rest) = dest.split_at_mut(source.len());
            head.copy_from_slice(source);
            index += 1;
            (source, dest) = (self.sources[index], rest);
        }
        dest.copy_from_slice(&source[..dest.len()]);
        scratch
    }
}
