//! Records launches as plain data and submits them.
//!
//! All threads share one recording, so commands run in the order in which they were recorded: a
//! column made inside one thread's batch can be used by another, and freed buffers are reusable
//! at once. Submissions are numbered from 1, and each ends in a completion marker.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use wgpu::BufferUsages as Usage;

use super::buffer::Buffer;
use super::device::{Gpu, guarded};
use super::dispatch::Dispatch;
use super::faults::{Fault, strikes};
use super::kernel::Kernel;
use super::ledger::{Ledger, Marker, Stakes};
use super::profile::{Timer, is_profiling};
use super::stats::STATS;
use super::wait::wait_for_all;
use crate::error::{Error, Result};

const PARAMS_BYTES: usize = 64 << 10;
/// Every adapter's alignment for a uniform binding divides this.
const PARAMS_ALIGNMENT: usize = 256;
/// Room for the parameters of the next launch and of the marker.
const PARAMS_RESERVE: usize = 8 << 10;
/// A submission is full once its launches bind this many bytes. An M1 streams that in about 16 ms.
const SUBMISSION_BYTES: u64 = 1 << 30;

pub(super) struct Launch {
    pub kernel: Arc<Kernel>,
    pub bindings: wgpu::BindGroup,
    pub params: Vec<u8>,
    pub workgroups: u32,
    /// The bytes of its buffers, counting each buffer once.
    pub bytes_bound: u64,
    /// The minimum fraction of a submission that it counts as, however few bytes it binds.
    pub share: f64,
    pub stakes: Arc<Stakes>,
}

impl Launch {
    /// Waits for its pipeline. If that fails to compile, or a launch that this one depends on has
    /// failed, this launch fails its results and is skipped. Other threads' work goes on, unless it
    /// uses those results.
    fn ready(&self) -> Option<&wgpu::ComputePipeline> {
        self.stakes.check().ok()?;
        self.kernel.pipeline.wait().inspect_err(|error| self.stakes.fail(error)).ok()
    }
}

/// The limits that the system puts on a submission.
pub(super) struct Rules {
    /// The most bytes that it may bind. Metal makes them all resident together, and the pool's limit
    /// does not count wrapped host pages.
    pub working_set: u64,
    /// Each pass is a command buffer that may be killed alone, as on Metal, so each needs the marker.
    pub one_pass: bool,
}

pub(super) struct Queue {
    rules: Rules,
    params: wgpu::Buffer,
    marker: Buffer,
    recording: Mutex<Recording>,
    ledger: Mutex<Ledger>,
    newest: Mutex<Option<wgpu::SubmissionIndex>>,
}

#[derive(Default)]
struct Recording {
    /// Each with the offset of its parameters.
    launches: Vec<(Launch, u32)>,
    params: Vec<u8>,
    /// How full the submission is. It is submitted once this reaches 1.
    share: f64,
    submitted: u64,
}

impl Recording {
    fn add(&mut self, launch: Launch) {
        let offset = self.params.len().next_multiple_of(PARAMS_ALIGNMENT);
        self.params.resize(offset, 0);
        self.params.extend(&launch.params);
        self.share += launch.share.max(launch.bytes_bound as f64 / SUBMISSION_BYTES as f64);
        self.launches.push((launch, offset as u32));
    }
}

impl Queue {
    pub fn new(device: &wgpu::Device, rules: Rules) -> Self {
        let buffer = |size: usize, usage| {
            let size = size as u64;
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        Self {
            rules,
            params: buffer(PARAMS_BYTES, Usage::UNIFORM | Usage::COPY_DST),
            marker: Buffer::permanent(buffer(
                size_of::<Marker>(),
                Usage::STORAGE | Usage::COPY_SRC,
            )),
            recording: Mutex::default(),
            ledger: Mutex::default(),
            newest: Mutex::default(),
        }
    }

    pub fn params(&self) -> &wgpu::Buffer {
        &self.params
    }

    pub fn marker(&self) -> &wgpu::Buffer {
        self.marker.raw()
    }

    /// Records a launch and returns the number of the submission that carries it.
    pub fn push(&self, gpu: &'static Gpu, launch: Launch) -> Result<u64> {
        let Rules { working_set, one_pass } = self.rules;
        let Some(spare) = working_set.checked_sub(launch.bytes_bound) else {
            return Err(Error::OutOfMemory(format!(
                "kernel {} reads and writes {} bytes, and the GPU can use {working_set} at once",
                launch.kernel.name, launch.bytes_bound
            )));
        };
        // The recorded launches bind less than `SUBMISSION_BYTES`.
        if spare < SUBMISSION_BYTES {
            self.flush(gpu)?;
        }
        STATS.lock().dispatches += 1;
        let is_timed_alone = one_pass && is_profiling();
        let mut recording = self.recording.lock();
        gpu.check()?;
        recording.add(launch);
        if recording.share < 1.0
            && !is_timed_alone
            && recording.params.len() + PARAMS_RESERVE < PARAMS_BYTES
        {
            return Ok(recording.submitted + 1);
        }
        self.submit_locked(gpu, recording, |_| ()).map(|(number, _)| number)
    }

    /// Submits what is recorded, then the marker, then the copies that `transfers` encodes.
    pub fn submit(
        &self,
        gpu: &'static Gpu,
        transfers: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<(u64, wgpu::SubmissionIndex)> {
        self.submit_locked(gpu, self.recording.lock(), transfers)
    }

    /// Submits what is recorded, if anything is.
    pub fn flush(&self, gpu: &'static Gpu) -> Result<()> {
        let recording = self.recording.lock();
        if recording.launches.is_empty() {
            return Ok(());
        }
        self.submit_locked(gpu, recording, |_| ()).map(drop)
    }

    /// Submits what is recorded, unless that means waiting for a kernel to compile.
    pub fn flush_if_compiled(&self, gpu: &'static Gpu) -> Result<()> {
        let is_compiled = |(launch, _): &(Launch, u32)| launch.kernel.pipeline.finished().is_some();
        let are_compiled = self.recording.lock().launches.iter().all(is_compiled);
        if are_compiled { self.flush(gpu) } else { Ok(()) }
    }

    /// Runs everything recorded to its end, which lets wgpu free the buffers that it named.
    pub fn drain(&self, gpu: &'static Gpu) -> Result<()> {
        self.flush(gpu)?;
        wait_for_all(gpu)
    }

    pub fn newest(&self) -> Option<wgpu::SubmissionIndex> {
        self.newest.lock().clone()
    }

    /// See [`Ledger::confirm`].
    pub fn confirm(&self, marker: Marker, last: u64) -> Result<()> {
        self.ledger.lock().confirm(marker, last)
    }

    /// Fails all work on a lost device that is not yet known to have finished.
    pub fn abandon(&self, gpu: &Gpu) {
        let (mut recording, Err(loss)) = (self.recording.lock(), gpu.check()) else { return };
        recording.launches.drain(..).for_each(|(launch, _)| launch.stakes.fail(&loss));
        self.ledger.lock().fail(&loss);
    }

    fn submit_locked(
        &self,
        gpu: &'static Gpu,
        mut guard: MutexGuard<Recording>,
        transfers: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<(u64, wgpu::SubmissionIndex)> {
        // The number is used up even if submitting fails: the next marker then reports it as lost.
        let number = guard.submitted + 1;
        let mut recording =
            std::mem::replace(&mut *guard, Recording { submitted: number, ..Default::default() });
        self.ledger
            .lock()
            .add(number, recording.launches.iter().map(|entry| entry.0.stakes.clone()));
        if strikes(Fault::DeviceLoss) {
            gpu.lose("an injected fault");
        }
        gpu.check()?;
        let marker = Dispatch::new("gpu/marker").bits("submission", number.into());
        let marker = marker.bind("marker", &self.marker);
        let marker = marker.prepare(gpu, marker.kernel(gpu)?, 1, None)?;
        marker.kernel.pipeline.wait()?;
        recording.add(marker);
        let launches = recording.launches.iter();
        let mut launches: Vec<_> = launches
            .filter_map(|(launch, offset)| Some((launch, launch.ready()?, *offset)))
            .collect();
        if strikes(Fault::Submission) {
            launches.clear();
        }
        let raw = gpu.link.queue()?;
        let (index, timer) = guarded(&gpu.device, "submitting", || {
            raw.write_buffer(&self.params, 0, &recording.params);
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            // Timestamps are portable only between passes, so no two timed launches share a pass.
            let is_timed = is_profiling();
            let per_pass = if is_timed && !self.rules.one_pass { 1 } else { usize::MAX };
            let passes = launches.chunks(per_pass);
            let kernels = passes.clone().map(|launches| launches[0].0.kernel.name);
            let timer = is_timed.then(|| Timer::new(gpu, kernels));
            for (index, launches) in passes.enumerate() {
                let timestamp_writes = timer.as_ref().map(|timer| timer.around(index));
                encode(
                    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                        label: None,
                        timestamp_writes,
                    }),
                    launches,
                );
            }
            timer.iter().for_each(|timer| timer.resolve(&mut encoder));
            transfers(&mut encoder);
            (raw.submit([encoder.finish()]), timer)
        })?;
        let index = index.ok_or_else(|| Error::Device("the queue refused a submission".into()))?;
        *self.newest.lock() = Some(index.clone());
        STATS.lock().submissions += 1;
        if let Some(timer) = timer {
            timer.collect(gpu, raw.get_timestamp_period())?;
        }
        Ok((number, index))
    }
}

fn encode(mut pass: wgpu::ComputePass, launches: &[(&Launch, &wgpu::ComputePipeline, u32)]) {
    for (launch, pipeline, params_offset) in launches {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &launch.bindings, &[*params_offset]);
        pass.dispatch_workgroups(launch.workgroups, 1, 1);
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;
    use crate::gpu::device::gpu;
    use crate::gpu::faults::inject;
    use crate::gpu::{Batch, Deferred, batch, profile, read};

    const MIB: u64 = 1 << 20;

    /// The submission that a new queue gives each launch, from its bytes and its share.
    fn submissions(working_set: u64, one_pass: bool, launches: &[(u64, f64)]) -> Result<Vec<u64>> {
        let gpu = gpu()?;
        let queue = Queue::new(&gpu.device, Rules { working_set, one_pass });
        let dispatch =
            Dispatch::new("gpu/marker").bits("submission", 0).bind("marker", &queue.marker);
        let push = |&(bytes_bound, share)| {
            let launch = dispatch.prepare(gpu, dispatch.kernel(gpu)?, 1, None)?;
            queue.push(gpu, Launch { bytes_bound, share, ..launch })
        };
        launches.iter().map(push).collect()
    }

    #[test]
    fn bytes_or_long_launches_fill_a_submission() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        assert_eq!(submissions(u64::MAX, false, &[(400 * MIB, 0.0); 5])?, [1, 1, 1, 2, 2]);
        assert_eq!(submissions(u64::MAX, false, &[(16, 0.5); 5])?, [1, 1, 2, 2, 3]);
        Ok(())
    }

    #[test]
    fn no_submission_binds_more_than_the_working_set() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        let after_900 = |bytes| submissions(5000 * MIB, false, &[(900 * MIB, 0.0), (bytes, 0.0)]);
        assert_eq!(after_900(3000 * MIB)?, [1, 1]);
        assert_eq!(after_900(5000 * MIB)?, [1, 2]);
        assert!(matches!(after_900(5001 * MIB), Err(Error::OutOfMemory(_))));
        Ok(())
    }

    #[test]
    fn a_timed_launch_shares_its_pass_with_a_marker_where_passes_die_alone() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        let three = |one_pass| submissions(u64::MAX, one_pass, &[(16, 0.0); 3]);
        assert_eq!(three(true)?, [1, 1, 1]);
        assert_eq!(profile(|| three(false))?.0, [1, 1, 1]);
        let (numbers, timings) = profile(|| three(true))?;
        assert_eq!((numbers, timings[0].dispatches), (vec![1, 2, 3], 3));
        Ok(())
    }

    /// Queues a kernel that adds one to a word. Only wgpu's pipeline refuses too many `threads`.
    fn successor(from: &Buffer, threads: u32) -> Result<Buffer> {
        let source = format!(
            "@group(0) @binding(1) var<storage> given: array<u32>;
             @group(0) @binding(2) var<storage, read_write> out: array<u32>;
             @compute @workgroup_size({threads}) fn main() {{ out[0] = given[0] + 1u; }}"
        );
        let shader = gpu()?.variants.target.shader("successor", &source)?;
        let (kernel, out) =
            (Kernel::from_shader(gpu()?, "successor", shader, None)?, Buffer::new(4)?);
        Dispatch::new("successor").bind("given", from).bind("out", &out).queue(kernel.into(), 1)?;
        Ok(out)
    }

    #[test]
    fn a_refused_pipeline_fails_its_batch_and_what_uses_its_result_and_no_more() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        let elsewhere = |from: &Buffer, launches: usize| {
            let work = || {
                let last = (0..launches).try_fold(from.clone(), |from, _| successor(&from, 1))?;
                read::<u32>(&last, 1)
            };
            std::thread::scope(|scope| scope.spawn(|| batch(work)).join().unwrap())
        };
        let is_refusal = |error: Error| error.to_string().contains("compiling successor");
        // The outcome is the same whichever thread submits the refused launch.
        for first in [None, Some(0), Some(2)] {
            let open = Batch::begin();
            let one = successor(&Buffer::zeroed(4)?, 1)?;
            let unwritten = successor(&successor(&one, 8192)?, 1)?;
            if let Some(launches) = first {
                assert!(elsewhere(&unwritten, launches).is_err_and(is_refusal));
            }
            assert_eq!(elsewhere(&one, 2)?, [3]);
            assert!(elsewhere(&unwritten, 1).is_err_and(is_refusal));
            assert!(open.finish().is_err_and(is_refusal));
            assert_eq!(batch(|| read::<u32>(&successor(&one, 1)?, 1))?, [2]);
        }
        Ok(())
    }

    #[test]
    fn a_pipeline_is_made_before_anything_waits_for_it() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        batch(|| {
            successor(&Buffer::new(4)?, 1)?;
            let kernel = gpu()?.queue.recording.lock().launches.last().unwrap().0.kernel.clone();
            let start = Instant::now();
            while kernel.pipeline.finished().is_none() {
                assert!(start.elapsed() < Duration::from_secs(60));
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(())
        })
    }

    #[test]
    fn a_submission_that_never_runs_fails_its_batch_and_no_later_one() {
        let _alone = crate::gpu::TEST_TURN.lock();
        let work = || Buffer::holding(&[&[1, 2, 3, 4]], 1).map(drop);
        let failed = batch(|| {
            work()?;
            inject(Fault::Submission, 0);
            work()
        });
        assert!(failed.unwrap_err().to_string().contains("abandoned"));
        assert_eq!(batch(work), Ok(()));
    }

    #[test]
    fn a_deferred_word_comes_with_the_next_wait_unless_its_submission_was_lost() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        batch(|| {
            let one = successor(&Buffer::zeroed(4)?, 1)?;
            let (two, one) = (Deferred::new(successor(&one, 1)?), Deferred::new(one));
            assert_eq!(one.get()?, 1);
            let before = STATS.lock().submissions;
            assert_eq!((two.get()?, STATS.lock().submissions), (2, before));

            let lost = Deferred::new(successor(&Buffer::zeroed(4)?, 1)?);
            inject(Fault::Submission, 0);
            assert!(crate::gpu::wait().is_err());
            assert!(lost.get().unwrap_err().to_string().contains("abandoned"));
            Ok(())
        })
    }

    #[test]
    fn a_submission_that_nothing_waited_for_is_not_held_against_the_next_batch() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        let (gpu, open) = (gpu()?, Batch::begin());
        Buffer::zeroed(4)?;
        inject(Fault::Submission, 0);
        gpu.queue.flush(gpu)?;
        crate::gpu::batch::give_up(&Error::Interrupted);
        open.finish()?;
        assert_eq!(batch(|| read::<u32>(&successor(&Buffer::zeroed(4)?, 1)?, 1))?, [1]);
        Ok(())
    }

    #[test]
    fn another_thread_cannot_use_what_an_abandoned_submission_should_have_written() -> Result<()> {
        let _alone = crate::gpu::TEST_TURN.lock();
        let (gpu, open) = (gpu()?, Batch::begin());
        let unwritten = Buffer::zeroed(4)?;
        inject(Fault::Submission, 0);
        gpu.queue.flush(gpu)?;
        let work = || batch(|| read::<u32>(&successor(&unwritten, 1)?, 1));
        let elsewhere = std::thread::scope(|scope| scope.spawn(work).join().unwrap());
        for error in [elsewhere.unwrap_err(), open.finish().unwrap_err()] {
            assert!(error.to_string().contains("abandoned"), "{error}");
        }
        Ok(())
    }
}
