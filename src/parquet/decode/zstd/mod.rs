//! Decompresses ZSTD pages on the GPU.
//!
//! The host's threads parse the headers as they read the pages. One kernel then decodes the literals
//! and the sequences of every block side by side, and a second executes each page's sequences.

mod frame;
mod tables;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::mem::offset_of;

use self::frame::Block;
pub(super) use self::frame::{Frame, MAX_BLOCK_BYTES};
use super::kernels::{Kernels, page_kernel};
use crate::error::Result;
use crate::gpu::{Buffer, Define, Dispatch};

/// The sequences that a thread of wgsl/parquet/zstd/copy.wgsl marks in a round.
const THREAD_SEQUENCES: usize = 3;
/// The least that any other of its rounds writes, unless that ends a block.
const ROUND_BYTES: usize = 4093;
/// A job's steps are its sequences, or the literals of one stream. Building its tables takes as long
/// as this many more, which also keeps a launch's jobs within the limit on workgroups.
const TABLE_STEPS: usize = 1024;
/// The steps of a full launch, which ends its submission. A GPU that runs 64 jobs at once, at 200 ns
/// a step, takes 100 ms.
const SUBMISSION_STEPS: usize = 32 << 20;

/// Where a frame's parts are: the words of its blocks and tables, the address of its decoded
/// literals, and its first slot.
type Place = [u32; 4];

/// The work of a workgroup of wgsl/parquet/zstd/entropy.wgsl.
struct Job {
    words: [u32; 2],
    steps: usize,
}

/// The frames of a batch, on the device.
pub(super) struct Frames {
    buffer: Buffer,
    first_job: usize,
    /// The jobs and the steps of each launch of the entropy stage.
    launches: Vec<(usize, usize)>,
    rounds: usize,
}

/// The bytes and the slots that the kernels need for `frames`.
pub(super) fn scratch(frames: &[Option<&Frame>]) -> (usize, usize) {
    let sum = |size: fn(&Frame) -> usize| frames.iter().flatten().map(|frame| size(frame)).sum();
    (sum(|frame| frame.literal_bytes), sum(|frame| frame.slots))
}

impl Frames {
    /// `frames` has an item for each page. Decoded literals go to the address `literals`.
    pub fn upload(frames: &[Option<&Frame>], mut literals: usize) -> Result<Self> {
        let all_blocks = frames.iter().flatten().flat_map(|frame| &frame.blocks);
        let job_count: usize = all_blocks.map(|block| steps(block).count()).sum();
        let first_job = 4 * frames.len();
        let (mut word, mut slot, mut rounds) = (first_job + 2 * job_count, 0, 0);
        let (mut places, mut jobs, mut parts) =
            (vec![Place::default(); frames.len()], vec![], vec![]);
        for (page, frame) in frames.iter().enumerate() {
            let Some(frame) = frame else { continue };
            let first_block = word;
            for block in &frame.blocks {
                let job =
                    |(kind, steps)| Job { words: [2 * page as u32 + kind, word as u32], steps };
                jobs.extend(steps(block).map(job));
                word += size_of::<Block>() / 4;
            }
            places[page] = [first_block, word, literals, slot].map(|at| at as u32);
            parts
                .extend([bytemuck::cast_slice(&frame.blocks), bytemuck::cast_slice(&frame.tables)]);
            word += frame.tables.len();
            (literals, slot) = (literals + frame.literal_bytes, slot + frame.slots);
            let full_rounds = frame.bytes / ROUND_BYTES + frame.slots / (256 * THREAD_SEQUENCES);
            rounds = rounds.max(full_rounds + frame.blocks.len());
        }
        // The longest start first, so that the last to end is short.
        jobs.sort_unstable_by_key(|job| Reverse(job.steps));
        let mut launches = Vec::new();
        for job in &jobs {
            match launches.last_mut() {
                Some((count, steps)) if *steps < SUBMISSION_STEPS => {
                    (*count, *steps) = (*count + 1, *steps + job.steps);
                }
                _ => launches.push((1, job.steps)),
            }
        }
        let jobs: Vec<_> = jobs.iter().map(|job| job.words).collect();
        let lists: [&[u8]; 2] = [bytemuck::cast_slice(&places), bytemuck::cast_slice(&jobs)];
        let buffer = Buffer::holding(&[&lists[..], &parts].concat(), 4)?;
        Ok(Self { buffer, first_job, launches, rounds })
    }

    /// Decodes every block's literals and sequences.
    pub fn decode(&self, kernels: &Kernels) -> Result<()> {
        let kernel = kernels.dispatch(entropy_kernel()).bind("frames", &self.buffer);
        let mut first_job = self.first_job;
        for &(jobs, steps) in &self.launches {
            let share = steps as f64 / SUBMISSION_STEPS as f64;
            kernel.clone().param("first_job", first_job).share(share).run(jobs)?;
            first_job += 2 * jobs;
        }
        Ok(())
    }

    /// Writes the pages' bodies from what [`decode`](Self::decode) gave.
    pub fn execute(&self, kernels: &Kernels) -> Result<()> {
        kernels.walk(kernels.dispatch(copy_kernel()).bind("frames", &self.buffer), self.rounds)
    }
}

/// The kind and the steps of each job that a block needs.
fn steps(block: &Block) -> impl Iterator<Item = (u32, usize)> {
    let literals = if block.stream_count == 0 { 0 } else { block.literal_count };
    let jobs = [(0, literals.div_ceil(block.stream_count.max(1))), (1, block.sequence_count)];
    jobs.into_iter().filter(|job| job.1 > 0).map(|job| (job.0, TABLE_STEPS + job.1 as usize))
}

fn frame_kernel(name: &'static str) -> Dispatch {
    let layout = [
        ("HUFFMAN_TABLE", offset_of!(Block, huffman_table)),
        ("FSE_TABLES", offset_of!(Block, fse_tables)),
        ("SEQUENCE_STREAM", offset_of!(Block, sequence_stream)),
        ("LITERAL_STREAMS", offset_of!(Block, literal_streams)),
        ("BLOCK_WORDS", size_of::<Block>()),
    ];
    let words = layout.into_iter().map(|(name, bytes)| (name, (bytes / 4).into()));
    page_kernel(name).define("block_layout", Define::Fields(words.collect()))
}

fn entropy_kernel() -> Dispatch {
    frame_kernel("parquet/zstd/entropy")
}

fn copy_kernel() -> Dispatch {
    frame_kernel("parquet/zstd/copy").define("thread_sequences", THREAD_SEQUENCES)
}

pub(super) fn kernels() -> [Dispatch; 2] {
    [entropy_kernel(), copy_kernel()]
}

/// Has the kernels loaded or compiled in the background, and says whether both are ready.
pub(super) fn prepare() -> Result<bool> {
    kernels().iter().try_fold(true, |are_ready, kernel| {
        kernel.compile_ahead()?;
        Ok(kernel.is_compiled()? && are_ready)
    })
}
