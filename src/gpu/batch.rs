//! The work that a thread has queued and not yet seen finish.

use std::sync::atomic::{AtomicU64, Ordering, fence};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::buffer::Buffer;
use super::device::gpu;
use super::download::{Mapped, read};
use super::exit;
use super::ledger::Marker;
use super::pool::Purpose;
use super::wait::{make_way, wait_for};
use crate::error::{Error, Result};

#[derive(Default)]
struct State {
    depth: usize,
    /// The serial number of the outermost open batch. The process's batches are numbered from 1.
    serial: u64,
    /// `Some` if work has been queued since the last wait.
    pending: Option<PendingWork>,
}

#[derive(Default)]
struct PendingWork {
    /// Host pages that queued kernels read.
    held: Vec<Buffer>,
    checks: Vec<Check>,
    deferred: Vec<Deferred>,
    /// The outcome of the results that were made before the first check.
    outcome: Outcome,
    /// What an [`InFlight`] watches.
    alive: Arc<()>,
}

impl PendingWork {
    /// Fails its results, except those made before the first `spared` checks.
    fn fail(&self, spared: usize, error: &Error) {
        let later = self.checks.iter().map(|check| &check.outcome);
        [&self.outcome]
            .into_iter()
            .chain(later)
            .skip(spared)
            .for_each(|outcome| outcome.fail(error));
    }
}

/// A zeroed word that kernels set to report an error, with the function that turns its value into
/// that error. The first wait after each launch that binds it reads it, however many waits there
/// have been since it was made.
#[derive(Clone)]
pub(crate) struct ErrorWord {
    pub(super) word: Buffer,
    error: Arc<dyn Fn(u32) -> Error + Send + Sync>,
}

impl ErrorWord {
    pub fn new(error: impl Fn(u32) -> Error + Send + Sync + 'static) -> Result<Self> {
        Ok(Self { word: Buffer::zeroed(4)?, error: Arc::new(error) })
    }
}

/// The first word of a buffer, read back as part of the thread's next wait.
#[derive(Clone)]
pub(crate) struct Deferred {
    word: Buffer,
    value: Arc<OnceLock<u32>>,
}

impl Deferred {
    /// Every launch that writes `word` must already be queued.
    pub fn new(word: Buffer) -> Self {
        let deferred = Self { word, value: Arc::default() };
        CURRENT.with(|state| {
            state.lock().pending.get_or_insert_default().deferred.push(deferred.clone())
        });
        deferred
    }

    /// Waits for the device, unless a wait has succeeded since it was made.
    pub fn get(&self) -> Result<u32> {
        match self.value.get() {
            Some(&value) => self.word.contents().check().map(|()| value),
            None => read(&self.word, 1).map(|words| *self.value.get_or_init(|| words[0])),
        }
    }
}

struct Check {
    raised: ErrorWord,
    /// The outcome of the results that were made between this check and the next.
    outcome: Outcome,
}

/// Whether the queued work that produces a result has been found to fail. A result can outlive the
/// report of its error, and must not then be mistaken for valid data.
#[derive(Clone, Default)]
pub(crate) struct Outcome(Arc<OnceLock<Error>>);

impl Outcome {
    /// The outcome for a result of the work that this thread has queued so far.
    pub fn of_queued_work() -> Self {
        CURRENT.with(|state| match &state.lock().pending {
            Some(work) => work.checks.last().map_or(&work.outcome, |check| &check.outcome).clone(),
            None => Self::default(),
        })
    }

    pub fn check(&self) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }

    /// Only the first error is kept.
    pub(super) fn fail(&self, error: &Error) {
        self.0.get_or_init(|| error.clone());
    }

    /// An outcome whose failure also fails the thread's next wait.
    pub(super) fn of_next_wait() -> Self {
        CURRENT.with(|state| state.lock().pending.get_or_insert_default().outcome.clone())
    }
}

/// Work that a thread has queued. The errors that its kernels raise reach only that thread's wait,
/// so another thread may not use its results until then.
#[derive(Clone, Default)]
pub(crate) struct InFlight(Weak<()>);

impl InFlight {
    pub fn of_queued_work() -> Self {
        let watch = |work: &PendingWork| Self(Arc::downgrade(&work.alive));
        CURRENT.with(|state| state.lock().pending.as_ref().map(watch)).unwrap_or_default()
    }

    /// If so, a failure either shows in its results' [`Outcome`] or will fail this thread's wait.
    pub fn is_over_or_this_threads(&self) -> bool {
        let is_over = self.0.strong_count() == 0;
        fence(Ordering::Acquire);
        is_over || self.0.ptr_eq(&Self::of_queued_work().0)
    }
}

/// Host pages that the device may still be reading, left by batches that did not see their work
/// finish. The next successful wait releases them.
static ORPHANS: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());

static BATCHES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CURRENT: Arc<Mutex<State>> = Arc::default();
}

/// An open [`batch`] of the thread that began it, for callers that cannot pass a closure.
/// Dropping it closes the batch and discards any deferred error.
#[must_use]
pub struct Batch(Option<Arc<Mutex<State>>>);

impl Batch {
    /// Opens a batch on this thread.
    pub fn begin() -> Self {
        let state = CURRENT.with(Arc::clone);
        let mut open = state.lock();
        if open.depth == 0 {
            open.serial = BATCHES.fetch_add(1, Ordering::Relaxed) + 1;
        }
        open.depth += 1;
        drop(open);
        Self(Some(state))
    }

    /// Closes the batch. The outermost one waits for the device and reports deferred errors.
    pub fn finish(mut self) -> Result<()> {
        self.close()
    }

    fn close(&mut self) -> Result<()> {
        let Some(shared) = self.0.take() else { return Ok(()) };
        let mut state = shared.lock();
        state.depth -= 1;
        if state.depth > 0 {
            return Ok(());
        }
        let State { pending, .. } = std::mem::take(&mut *state);
        drop(state);
        pending.map_or(Ok(()), |work| exit::delayed(|| wait_for_pending(work, &[], |_| ())))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

/// Runs `work` without waiting for the device after each call in it.
///
/// Kernels are submitted when a result is read, when enough are queued, and on exit. An error
/// that only the device can find, such as an index out of range, is reported by the next read or
/// by the outermost exit. Batches nest, belong to one thread, and close on a panic.
///
/// ```
/// use arrowmetal::{Array, CompareOp, arrow::array::Int32Array};
///
/// let column = Array::from_arrow(&Int32Array::from(vec![4, 9, 6]))?;
/// let between = arrowmetal::batch(|| {
///     column.compare_scalar(CompareOp::Gt, 4)?.and(&column.compare_scalar(CompareOp::Lt, 9)?)
/// })?;
/// assert_eq!(column.filter(&between)?.len(), 1);
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn batch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    exit::delayed(|| {
        let batch = Batch::begin();
        let value = work()?;
        batch.finish()?;
        Ok(value)
    })
}

/// The serial number that identifies this thread's open batch.
pub(super) fn serial() -> u64 {
    CURRENT.with(|state| state.lock().serial)
}

/// Waits for this thread's open batch, if it has queued anything, and reports its errors. A
/// submission that is lost later cannot then fail that work.
pub(super) fn conclude() -> Result<()> {
    if CURRENT.with(|state| state.lock().pending.is_some()) { wait() } else { Ok(()) }
}

/// Fails the work that this thread has queued, so that its batch does not wait for it.
pub(super) fn give_up(error: &Error) {
    if let Some(mut work) = CURRENT.with(|state| state.lock().pending.take()) {
        ORPHANS.lock().append(&mut work.held);
        work.fail(0, error);
    }
}

/// Runs `work` outside this thread's open batch, so that its own batches wait as they close.
pub(crate) fn apart<T>(work: impl FnOnce() -> T) -> T {
    struct Resume(State);
    impl Drop for Resume {
        fn drop(&mut self) {
            CURRENT.with(|state| std::mem::swap(&mut *state.lock(), &mut self.0));
        }
    }
    let _outer = Resume(CURRENT.with(|state| std::mem::take(&mut *state.lock())));
    work()
}

pub(super) fn note_work(held: impl IntoIterator<Item = Buffer>, raised: Vec<ErrorWord>) {
    CURRENT.with(|state| {
        let mut state = state.lock();
        debug_assert!(state.depth > 0, "work was queued outside a batch");
        let work = state.pending.get_or_insert_default();
        work.held.extend(held);
        for raised in raised {
            if work.checks.iter().all(|check| check.raised.word != raised.word) {
                work.checks.push(Check { raised, outcome: Outcome::default() });
            }
        }
    });
}

/// Waits for this thread's work and reports its errors.
pub(crate) fn wait() -> Result<()> {
    wait_with(&[], |_| ())
}

/// As [`wait`], followed by the `transfers` of `buffers`.
pub(super) fn wait_with(
    buffers: &[&Buffer],
    transfers: impl FnOnce(&mut wgpu::CommandEncoder),
) -> Result<()> {
    let work = CURRENT.with(|state| state.lock().pending.take());
    wait_for_pending(work.unwrap_or_default(), buffers, transfers)
}

fn wait_for_pending(
    mut work: PendingWork,
    buffers: &[&Buffer],
    transfers: impl FnOnce(&mut wgpu::CommandEncoder),
) -> Result<()> {
    work.held.append(&mut ORPHANS.lock());
    work.held.extend(buffers.iter().copied().filter(|buffer| buffer.wraps_host_memory()).cloned());
    let words = work.checks.iter().map(|check| &check.raised.word);
    let words: Vec<_> = words.chain(work.deferred.iter().map(|deferred| &deferred.word)).collect();
    let words = read_words(&words, buffers, transfers)
        .inspect_err(|_| ORPHANS.lock().append(&mut work.held));
    let (error, spared) = match work.outcome.check().and(words) {
        Ok(words) => {
            let (errors, deferred) = words.split_at(work.checks.len());
            let Some(raised) = errors.iter().position(|&word| word != 0) else {
                for (target, &word) in work.deferred.iter().zip(deferred) {
                    target.value.get_or_init(|| word);
                }
                return Ok(());
            };
            ((work.checks[raised].raised.error)(errors[raised]), raised + 1)
        }
        Err(error) => (error, 0),
    };
    work.fail(spared, &error);
    Err(error)
}

/// Submits, waits, passes the completion marker to the queue, and reads the first word of each of
/// `words`.
fn read_words(
    words: &[&Buffer],
    buffers: &[&Buffer],
    transfers: impl FnOnce(&mut wgpu::CommandEncoder),
) -> Result<Vec<u32>> {
    let (gpu, marker_bytes) = (gpu()?, size_of::<Marker>());
    make_way(gpu)?;
    let receipt = Buffer::pooled(Purpose::Receipt, marker_bytes + 4 * words.len())?;
    // If one buffer belonged to a lost device, wgpu would refuse the whole submission, including
    // other threads' work.
    buffers.iter().chain(words).try_for_each(|buffer| buffer.check_device())?;
    let (last, index) = gpu.queue.submit(gpu, |encoder| {
        transfers(encoder);
        for (word, at) in words.iter().zip((marker_bytes as u64..).step_by(4)) {
            encoder.copy_buffer_to_buffer(word.raw(), 0, receipt.raw(), at, 4);
        }
        encoder.copy_buffer_to_buffer(gpu.queue.marker(), 0, receipt.raw(), 0, marker_bytes as u64);
    })?;
    wait_for(gpu, index)?;

    let receipt = Mapped::new(receipt)?;
    let (marker, values) = receipt.split_at(marker_bytes);
    gpu.queue.confirm(bytemuck::pod_read_unaligned(marker), last)?;
    Ok(bytemuck::pod_collect_to_vec(&values[..4 * words.len()]))
}
