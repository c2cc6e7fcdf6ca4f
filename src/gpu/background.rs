//! The threads that compile kernels. They are separate from rayon's global pool, which uploads need
//! at the same time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::exit;
use super::stats::compiling;
use crate::error::{Error, Result};

/// As much as a main thread has, for the driver's compiler.
const STACK_BYTES: usize = 8 << 20;
const MAX_THREADS: usize = 16;
const THREAD_NAME: &str = "arrowmetal-compile";

static THREADS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let threads = ThreadPoolBuilder::new().num_threads(thread_count());
    threads.stack_size(STACK_BYTES).thread_name(|_| THREAD_NAME.into()).build().ok()
});

pub(super) fn thread_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

/// A thread outside the pool, for long work that must not hold up the kernels that a query needs.
pub(super) fn thread() -> std::thread::Builder {
    std::thread::Builder::new().name(THREAD_NAME.into()).stack_size(STACK_BYTES)
}

/// Has this thread, and those that it starts, give way to the process's other work.
pub(super) fn lower_priority() {
    // SAFETY: these calls only change how the calling thread is scheduled. On Linux each thread has
    // a nice value, and 0 names the caller.
    unsafe {
        #[cfg(target_vendor = "apple")]
        libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0);
        #[cfg(target_os = "linux")]
        libc::setpriority(libc::PRIO_PROCESS, 0, 10);
    }
}

/// Runs `task` on another thread, if there is one. The process's exit waits for it.
pub(super) fn spawn(task: impl FnOnce() + Send + 'static) {
    let Some(threads) = &*THREADS else { return task() };
    let unfinished = exit::Task::begin();
    threads.spawn(|| {
        let _ = catch_unwind(AssertUnwindSafe(task));
        drop(unfinished);
    });
}

type Work<T> = Box<dyn FnOnce() -> Result<T> + Send>;

/// A stage of compilation. A thread that waits for it runs it itself if no worker has started, so
/// it never depends on a worker being free. The work must not wait for the queue, because a waiting
/// thread may hold the queue's lock.
pub(super) struct Job<T> {
    result: LazyLock<Result<T>, Work<T>>,
    taken: AtomicBool,
}

impl<T> Job<T> {
    pub fn new(kernel: &'static str, work: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let panicked = move |_| Err(Error::Device(format!("compiling {kernel} panicked")));
        let work =
            move || exit::uncut(|| catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked));
        Self { result: LazyLock::new(Box::new(work)), taken: AtomicBool::new(false) }
    }

    /// Runs the job before it is needed, unless another thread has started it or the process is
    /// exiting.
    pub fn attempt(&self) -> Option<&T> {
        let is_wanted = exit::check().is_ok() && !self.taken.swap(true, Ordering::Relaxed);
        is_wanted.then(|| LazyLock::force(&self.result))?.as_ref().ok()
    }

    pub fn is_taken(&self) -> bool {
        self.taken.load(Ordering::Relaxed)
    }

    pub fn finished(&self) -> Option<&Result<T>> {
        LazyLock::get(&self.result)
    }

    /// The result, for a caller whose wait counts as time spent compiling.
    pub fn wait(&self) -> Result<&T> {
        if self.finished().is_some() { self.finish() } else { compiling(|| self.finish()) }
    }

    /// The result, from this thread unless another has started the job.
    pub fn finish(&self) -> Result<&T> {
        self.taken.store(true, Ordering::Relaxed);
        LazyLock::force(&self.result).as_ref().map_err(Error::clone)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier, mpsc};

    use super::*;

    #[test]
    fn a_job_is_done_once_by_its_waiter_while_every_thread_is_busy() {
        let _alone = crate::gpu::TEST_TURN.lock();
        let threads = THREADS.as_ref().unwrap().current_num_threads();
        let gate = Arc::new(Barrier::new(threads + 1));
        for gate in vec![gate.clone(); threads] {
            spawn(move || _ = [gate.wait(), gate.wait()]);
        }
        gate.wait();
        let job = Arc::new(Job::new("test", || Ok(std::thread::current().id())));
        let (worker_job, (sender, attempted)) = (job.clone(), mpsc::channel());
        spawn(move || sender.send(worker_job.attempt().copied()).unwrap());
        assert_eq!(job.wait(), Ok(&std::thread::current().id()));
        gate.wait();
        assert_eq!(attempted.recv(), Ok(None));
    }

    #[test]
    fn a_panic_is_the_jobs_error() {
        let job = Job::<()>::new("test", || std::panic::resume_unwind(Box::new(())));
        assert_eq!(job.attempt(), None);
        assert!(job.wait().unwrap_err().to_string().contains("compiling test"));
    }
}
