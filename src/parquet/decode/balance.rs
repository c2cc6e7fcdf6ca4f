//! Balances decompression between the GPU and the host's threads.
//!
//! Their speeds on a sample are only a first estimate: an idle H100 is five times slower than a
//! busy one, and stays idle if it is given little work for that reason. So the estimate is
//! corrected after each batch, by whether the GPU has ended it when the host has the next one ready.

use std::sync::OnceLock;
use std::time::Instant;

use parking_lot::Mutex;

use super::kernels::{Kernels, decompression_rounds};
use super::table::Entry;
use super::zstd::{self, Frame, Frames, MAX_BLOCK_BYTES};
use crate::error::{Error, Result};
use crate::gpu::overrides::Route;
use crate::gpu::{self, Buffer, ErrorWord};
use crate::parquet::codec::Codec;
use crate::parquet::options::Decompression;
use crate::parquet::pages::Page;

/// Below this size, the host finishes decompressing in less time than it takes to measure the
/// sample.
const FEW_BYTES: usize = 2 << 20;
/// ZSTD's sample is slower, and waits until each of the host's threads has had this much work, which
/// takes about as long. So a process that reads little never pays for it.
const UNSAMPLED_ZSTD_WORK: f64 = 16e6;
const SAMPLE_BYTES: usize = 32 << 10;
/// Enough to fill a large GPU.
const SAMPLE_PAGES: usize = 1024;
/// The time for a byte of a long literal, as a fraction of the time for any other byte.
const LITERAL_SHARE: f64 = 1.0 / 16.0;

/// A safety factor on `gpu_alone`. A few pages do not raise the clocks of a GPU that has gone idle
/// since the sample.
const FEW_PAGES_MARGIN: f64 = 2.5;

/// Snappy's stands for LZ4 too, which has the same kernel.
static SNAPPY: Model = Model::new(Codec::Snappy);
static ZSTD: Model = Model::new(Codec::Zstd);

/// What this process knows of a codec's speeds.
struct Model {
    codec: Codec,
    /// The work for each of the host's threads, if they had taken every large batch so far.
    thread_work: Mutex<f64>,
    sampled: OnceLock<Speeds>,
    /// The correction factor for the GPU's times on the sample.
    pace: Mutex<f64>,
}

impl Model {
    const fn new(codec: Codec) -> Self {
        Self {
            codec,
            thread_work: Mutex::new(0.0),
            sampled: OnceLock::new(),
            pace: Mutex::new(1.0),
        }
    }

    /// For a batch of this `work`. `None` until ZSTD's sample is due and its kernels are ready, which
    /// no read waits for.
    fn speeds(&self, work: f64) -> Result<Option<Speeds>> {
        *self.thread_work.lock() += work / rayon::current_num_threads() as f64;
        let is_due = *self.thread_work.lock() >= UNSAMPLED_ZSTD_WORK;
        if self.codec == Codec::Zstd && !(zstd::prepare()? && is_due) {
            return Ok(None);
        }
        let sampled = match self.sampled.get() {
            Some(speeds) => speeds,
            None => measure(self.codec, SAMPLE_PAGES).map(|it| self.sampled.get_or_init(|| it))?,
        };
        Ok(Some(sampled.paced(*self.pace.lock())))
    }
}

/// Seconds for each byte of a page that is dense with short elements.
#[derive(Debug, Clone, Copy)]
struct Speeds {
    /// On one thread.
    host: f64,
    /// The latency of one page, whatever else the GPU does.
    gpu_alone: f64,
    /// What ZSTD's entropy stage adds to that for each byte of one block, since it decodes all of a
    /// page's blocks at once.
    gpu_block: f64,
    /// With enough pages to fill the GPU.
    gpu_full: f64,
}

impl Speeds {
    fn paced(self, pace: f64) -> Self {
        let [gpu_alone, gpu_block, gpu_full] =
            [self.gpu_alone, self.gpu_block, self.gpu_full].map(|seconds| pace * seconds);
        Self { gpu_alone, gpu_block, gpu_full, ..self }
    }

    /// For pages of this total work, and this much in the largest.
    fn gpu_seconds(self, total: f64, largest: f64) -> f64 {
        let latency =
            self.gpu_alone * largest + self.gpu_block * largest.min(MAX_BLOCK_BYTES as f64);
        latency.max(self.gpu_full * total)
    }
}

/// How a batch was divided.
#[derive(Clone, Copy, Default)]
pub(super) struct Sides {
    /// The one whose speeds decided the split, if any did.
    model: Option<&'static Model>,
    /// The estimate for the GPU's pages. It is zero if they are only long literals, since any time
    /// that the GPU is then busy is due to other kernels.
    gpu_seconds: f64,
    /// Whether the host took pages that the GPU could have.
    host: bool,
    queued: Option<Instant>,
}

impl Sides {
    /// The same, for a batch whose pages have just been sent.
    pub fn queued(self) -> Self {
        Self { queued: Some(Instant::now()), ..self }
    }

    /// Corrects the estimate. Call it when the host has the next batch ready.
    pub fn learn(self) -> Result<()> {
        if let Some((model, queued)) = self.model.zip(self.queued) {
            let correction = self.correction(gpu::is_idle()?, queued.elapsed().as_secs_f64());
            let mut pace = model.pace.lock();
            *pace = (*pace * correction).clamp(1.0 / 64.0, 16.0);
        }
        Ok(())
    }

    /// The GPU gets more if it ended before its estimate, or had to wait for a host that had pages.
    /// It gets less only if it is busy past its estimate, since the host may be early with a batch
    /// that needed little.
    fn correction(self, is_idle: bool, elapsed: f64) -> f64 {
        match is_idle {
            true if self.host || elapsed < self.gpu_seconds => 0.6,
            false if self.gpu_seconds > 0.0 && elapsed > self.gpu_seconds => 1.3,
            _ => 1.0,
        }
    }
}

/// Whether the GPU is to decompress each of `pages`, which have at most one of its codecs.
pub(super) fn on_gpu(pages: &[&Page], decompression: Decompression) -> Result<(Vec<bool>, Sides)> {
    let work: Vec<_> =
        pages.iter().map(|page| page.codec.on_gpu().map_or(0.0, |_| work(page))).collect();
    let bytes = pages.iter().filter(|page| page.codec.on_gpu().is_some()).map(|page| page.bytes);
    let bytes: usize = bytes.sum();
    let is_large = bytes >= FEW_BYTES;
    let either: Vec<_> = work.iter().map(|&cost| cost > 0.0).collect();
    let model = if pages.iter().any(|page| page.codec == Codec::Zstd) { &ZSTD } else { &SNAPPY };
    Ok(match decompression {
        Decompression::Gpu => (either, Sides::default()),
        Decompression::Measured
            if is_large
                && !gpu::adapter_info()?.software
                && let Some(speeds) = model.speeds(work.iter().sum())? =>
        {
            let on_gpu = divide(&work, speeds, rayon::current_num_threads());
            let gpu_work = work.iter().zip(&on_gpu).filter(|(_, is_gpus)| **is_gpus);
            let (total, largest) = gpu_work
                .fold((0.0, 0.0), |(total, largest), (&work, _)| (total + work, work.max(largest)));
            let is_dense = total > 2.0 * LITERAL_SHARE * bytes as f64;
            let gpu_seconds = if is_dense { speeds.gpu_seconds(total, largest) } else { 0.0 };
            let sides =
                Sides { model: Some(model), gpu_seconds, host: on_gpu != either, queued: None };
            (on_gpu, sides)
        }
        _ => (vec![false; pages.len()], Sides::default()),
    })
}

/// A page's cost. One that hardly shrank consists of long literals, which are cheap. But ZSTD
/// decodes each literal of a block that its Huffman code shrinks by as little as a few percent.
fn work(page: &Page) -> f64 {
    let saved = 1.0 - page.stored as f64 / page.bytes as f64;
    let dense_saving = if page.codec == Codec::Zstd { 1.0 / 16.0 } else { 1.0 / 4.0 };
    page.bytes as f64 * (saved / dense_saving).clamp(LITERAL_SHARE, 1.0)
}

/// The host takes the largest pages, since a single page takes longer on the GPU. The host also has
/// to read and upload everything, so it takes a page only if that ends the batch sooner by a
/// margin.
fn divide(work: &[f64], speeds: Speeds, threads: usize) -> Vec<bool> {
    let mut order: Vec<_> = (0..work.len()).filter(|&page| work[page] > 0.0).collect();
    order.sort_by(|&page, &other| work[other].total_cmp(&work[page]));
    let (total, largest) =
        (work.iter().sum::<f64>(), |count: usize| order.get(count).map_or(0.0, |&page| work[page]));
    let (mut on_host, mut best) = (0.0, (f64::INFINITY, 0));
    for count in 0..=order.len() {
        let host = speeds.host * (on_host / threads as f64).max(largest(0).min(on_host));
        let gpu = speeds.gpu_seconds(total - on_host, largest(count));
        let seconds = host.max(gpu) + host / 2.0;
        if seconds < best.0 {
            best = (seconds, count);
        }
        on_host += largest(count);
    }
    let mut on_gpu = vec![false; work.len()];
    order[best.1..].iter().for_each(|&page| on_gpu[page] = true);
    on_gpu
}

/// The shortest of three runs. The first may include compilation.
fn seconds(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..3).try_fold(f64::INFINITY, |least, _| {
        let start = Instant::now();
        work().map(|()| least.min(start.elapsed().as_secs_f64()))
    })
}

/// The sample is 64-bit integers of 20 scattered bits, each of which is a literal and a copy.
fn measure(codec: Codec, pages: usize) -> Result<Speeds> {
    let failed = move |_| Error::Device(format!("{codec:?} failed on its sample"));
    let numbers = (0..SAMPLE_BYTES as u64 / 8)
        .map(|index| (index * index).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 44);
    let mut plain: Vec<_> = numbers.flat_map(u64::to_le_bytes).collect();
    let stored = match codec {
        Codec::Zstd => ::zstd::bulk::compress(&plain, 0).map_err(|_| failed(0))?,
        _ => snap::raw::Encoder::new().compress_vec(&plain).expect("the sample is small"),
    };
    let host = seconds(|| codec.decompress(&stored, &mut plain).map_err(|_| failed(0)))?;
    let frame = Frame::parse(&stored, SAMPLE_BYTES);

    let most = pages.min(gpu::spare_bytes()? / 16 / SAMPLE_BYTES).max(1);
    let entry = |page: usize| Entry {
        source: 16,
        source_end: 16 + stored.len() as u32,
        start: ((page + 2) * SAMPLE_BYTES) as u32,
        end: ((page + 3) * SAMPLE_BYTES) as u32,
        ..Entry::default()
    };
    // The seconds for `count` pages in the entropy stage, if there is one, and in the copy stage.
    let on_gpu = |count: usize| {
        let (frames, end) = (vec![frame.as_ref(); count], (count + 3) * SAMPLE_BYTES);
        let (literal_bytes, slots) = zstd::scratch(&frames);
        let mut kernels = Kernels::new(end + literal_bytes, count, slots, ErrorWord::new(failed)?)?;
        let entries: Vec<_> = (0..count).map(entry).collect();
        kernels.pages = Buffer::holding(&[bytemuck::cast_slice(&entries)], 4)?;
        kernels.bytes.write(&[&[0; 16], &stored])?;
        let timed = |queue: &dyn Fn() -> Result<()>| seconds(|| queue().and_then(|()| gpu::wait()));
        if codec == Codec::Zstd {
            let frames = Frames::upload(&frames, end)?;
            let entropy = timed(&|| frames.decode(&kernels))?;
            return Ok([entropy, timed(&|| frames.execute(&kernels))?]);
        }
        let rounds = decompression_rounds(stored.len(), SAMPLE_BYTES);
        // This times WGSL. An override that `auto` admits can only be faster, and a small read must
        // not wait for its trial.
        Ok::<_, Error>([0.0, timed(&|| kernels.decompress(&Route::WGSL, "snappy", rounds))?])
    };
    let ([_, idle], one, all) = (on_gpu(0)?, on_gpu(1)?, on_gpu(most)?);
    let per_byte = |elapsed: f64, pages: usize| {
        (elapsed - idle).max(elapsed / 8.0) / (pages * SAMPLE_BYTES) as f64
    };
    Ok(Speeds {
        host: host / SAMPLE_BYTES as f64,
        gpu_alone: FEW_PAGES_MARGIN * per_byte(one[1], 1),
        gpu_block: FEW_PAGES_MARGIN * per_byte(one[0], 1),
        gpu_full: per_byte(all[0], most) + per_byte(all[1], most),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAST: Speeds = Speeds { host: 1e-9, gpu_alone: 4e-9, gpu_block: 0.0, gpu_full: 1e-11 };

    fn taken(work: &[f64], speeds: Speeds) -> usize {
        divide(work, speeds, 16).into_iter().filter(|&is_gpus| is_gpus).count()
    }

    #[test]
    fn a_fast_gpu_takes_many_small_pages_and_leaves_a_huge_one() {
        assert!(taken(&[1e5; 2000], FAST) > 1600);
        let work = [[1e8].as_slice(), &[1e5; 2000], &[0.0]].concat();
        let on_gpu = divide(&work, FAST, 16);
        assert_eq!((on_gpu[0], on_gpu[1000], on_gpu[2001]), (false, true, false));
    }

    #[test]
    fn both_sides_decompress_the_sample() {
        let _alone = gpu::TEST_TURN.lock();
        for codec in [Codec::Snappy, Codec::Zstd] {
            let speeds = gpu::batch(|| measure(codec, 4)).unwrap();
            let Speeds { host, gpu_alone, gpu_block, gpu_full } = speeds;
            assert!([host, gpu_alone, gpu_full].into_iter().all(f64::is_normal));
            assert_eq!(gpu_block.is_normal(), codec == Codec::Zstd);
        }
    }

    #[test]
    fn a_block_s_latency_keeps_few_pages_on_the_host_and_does_not_grow_with_the_page() {
        let speeds = Speeds { gpu_alone: 1e-9, gpu_block: 3e-8, ..FAST };
        assert_eq!(taken(&[1e6; 16], speeds), 0);
        assert_eq!(taken(&[1e6; 256], speeds), 256);
    }

    #[test]
    fn the_share_follows_the_gpu_when_the_sample_misleads() {
        let (pages, truth) = (2000, Speeds { gpu_full: 1e-9 / 16.0, ..FAST });
        for error in [0.1, 30.0] {
            let mut pace = 1.0;
            let mut batch = |_| {
                let believed = truth.paced(error * pace);
                let on_gpu = taken(&vec![1e5; pages], believed);
                let [gpu_seconds, busy] =
                    [believed, truth].map(|speeds| speeds.gpu_seconds(1e5 * on_gpu as f64, 1e5));
                // The host's time for its pages, or its wait for a buffer to send them in.
                let elapsed = (truth.host * 1e5 * (pages - on_gpu) as f64 / 16.0).max(0.9 * busy);
                let sides = Sides { gpu_seconds, host: on_gpu < pages, ..Sides::default() };
                pace *= sides.correction(busy < elapsed, elapsed);
                on_gpu
            };
            let shares: Vec<_> = (0..20).map(&mut batch).collect();
            assert!(shares[12..].iter().all(|count| (700..1400).contains(count)), "{shares:?}");
        }
    }

    #[test]
    fn a_gpu_that_is_busy_within_its_estimate_keeps_its_share() {
        let sides = Sides { gpu_seconds: 4e-3, ..Sides::default() };
        assert_eq!(sides.correction(false, 1e-3), 1.0);
        assert!(sides.correction(false, 5e-3) > 1.0 && sides.correction(true, 1e-3) < 1.0);
    }

    #[test]
    fn equally_fast_sides_share_and_a_slow_gpu_takes_little() {
        let with_gpu = |gpu_full| taken(&[1e5; 2000], Speeds { gpu_full, ..FAST });
        assert!((900..1100).contains(&with_gpu(1e-9 / 16.0)));
        assert!(with_gpu(1e-8) < 20);
    }
}
