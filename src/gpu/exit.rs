//! Keeps the process's exit from tearing down the driver while another thread is using it.

use std::cell::Cell;
use std::collections::HashSet;
use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::device::{is_forked, opened};
use super::wait::wait_until_idle;
use crate::error::{Error, Result};

/// How long an exit waits for calls in progress. A call stops at its next launch or wait, so one
/// that takes longer is blocked in its caller's code.
const PATIENCE: Duration = Duration::from_secs(3);

static EXITING: AtomicBool = AtomicBool::new(false);
static HAS_USED_DRIVER: AtomicBool = AtomicBool::new(false);
static TASKS: AtomicUsize = AtomicUsize::new(0);
static CALLS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_CALLS: Cell<usize> = const { Cell::new(0) };
    static MAIN_THREAD_GUARD: MainThreadGuard = MainThreadGuard(is_main_thread());
}

/// A thread-local guard, because `exit` destroys the main thread's locals before it runs any
/// `atexit` handler. Our own handler cannot be sure to run first: handlers run newest first, and a
/// driver that is compiling keeps adding more.
struct MainThreadGuard(bool);

impl Drop for MainThreadGuard {
    fn drop(&mut self) {
        if self.0 {
            finish();
        }
    }
}

/// Guards the thread that loads the library, which is the main one unless a binding is imported
/// elsewhere. The driver adds its handlers while it loads, so an exit in the middle of
/// `open_in_background` would run them before any that we could add.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static GUARD_AT_LOAD: extern "C" fn() = {
    extern "C" fn guard() {
        guard_exit();
    }
    guard
};

fn is_main_thread() -> bool {
    // SAFETY: these calls only read the thread's identity.
    unsafe {
        #[cfg(target_vendor = "apple")]
        return libc::pthread_main_np() == 1;
        #[cfg(not(target_vendor = "apple"))]
        return libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid());
    }
}

/// On the main thread, has the process's exit wait for the driver before it does anything else.
/// Every batch does this. It is for a binding whose main thread may leave all calls to other threads,
/// and no part of the stable API.
#[doc(hidden)]
pub fn guard_exit() {
    let _ = MAIN_THREAD_GUARD.try_with(|_| ());
}

/// Registers an `atexit` handler, for an exit that [`guard_exit`] does not see. It is registered
/// repeatedly, to stay among the newest handlers.
pub(super) fn watch() {
    guard_exit();
    // SAFETY: the handler neither unwinds nor exits.
    unsafe { libc::atexit(finish) };
}

/// Only the first call does anything. A forked child has none of the threads to wait for.
extern "C" fn finish() {
    if is_forked() || EXITING.swap(true, Ordering::SeqCst) {
        return;
    }
    let start = Instant::now();
    let has_calls = || CALLS.load(Ordering::SeqCst) > OWN_CALLS.get() && start.elapsed() < PATIENCE;
    while TASKS.load(Ordering::SeqCst) > 0 || has_calls() {
        std::thread::sleep(Duration::from_millis(1));
    }
    // The software adapter compiles a kernel as it first runs it, on a thread of its own.
    if let Some(gpu) = opened().filter(|gpu| gpu.info.software) {
        // wgpu uses thread-local values, and this thread's may be gone.
        let waiter = std::thread::Builder::new().spawn(|| wait_until_idle(gpu));
        let _ = waiter.map(JoinHandle::join);
    }
    if HAS_USED_DRIVER.load(Ordering::SeqCst) {
        keep_driver_loaded();
    }
}

/// NVIDIA's driver unloads its libraries at exit, while its own threads for each device run in them.
fn keep_driver_loaded() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    let libraries: HashSet<_> =
        paths.filter(|path| path.contains("nvidia") && path.contains(".so")).collect();
    for path in libraries.into_iter().flat_map(CString::new) {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: the path ends in a zero, and with `RTLD_NOLOAD` no code is loaded or run.
        unsafe { libc::dlopen(path.as_ptr(), flags) };
    }
}

/// Fails once the process is ending.
pub(super) fn check() -> Result<()> {
    if EXITING.load(Ordering::SeqCst) { Err(Error::Interrupted) } else { Ok(()) }
}

/// Goes between two long calls of the driver, with the result of the first. If the process is
/// ending, that is leaked, since freeing it would be another long call.
pub(super) fn checkpoint<T>(made: T) -> Result<T> {
    let made = ManuallyDrop::new(made);
    watch();
    check().map(|()| ManuallyDrop::into_inner(made))
}

/// Runs `work`, which may use the driver, unless the process is ending. An exit waits for it.
pub(super) fn delayed<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Call;
    impl Drop for Call {
        fn drop(&mut self) {
            OWN_CALLS.set(OWN_CALLS.get() - 1);
            CALLS.fetch_sub(1, Ordering::SeqCst);
        }
    }
    guard_exit();
    CALLS.fetch_add(1, Ordering::SeqCst);
    OWN_CALLS.set(OWN_CALLS.get() + 1);
    let _call = Call;
    check().and_then(|()| work())
}

/// Runs `work` in the driver, unless the process is ending. An exit waits however long it takes.
pub(super) fn uncut<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let _unfinished = Task::begin();
    // Dropping what it has captured may call the driver too.
    let work = ManuallyDrop::new(work);
    check().and_then(|()| ManuallyDrop::into_inner(work)())
}

/// Work in the driver, which an exit waits for however long it takes.
pub(super) struct Task(());

impl Task {
    pub fn begin() -> Self {
        watch();
        HAS_USED_DRIVER.store(true, Ordering::SeqCst);
        TASKS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        TASKS.fetch_sub(1, Ordering::SeqCst);
    }
}
