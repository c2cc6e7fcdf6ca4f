//! Keeps other threads out of a producer's callbacks while the interpreter is finalized.
//!
//! Before 3.14, Python ends a thread that asks for the GIL during finalization by unwinding it. pyarrow
//! asks for it in C++ destructors, as when it releases a NumPy array, and unwinding those aborts the
//! process. The core calls a release from any thread, without the GIL.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use arrow::ffi::FFI_ArrowArray;
use pyo3::prelude::*;

/// A callback that takes longer is blocked, or belongs to a thread that a fork has left behind.
const MAX_WAIT: Duration = Duration::from_secs(1);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static EXITING_THREAD: OnceLock<thread::ThreadId> = OnceLock::new();
static RUNNING_CALLBACKS: AtomicUsize = AtomicUsize::new(0);

/// Runs `callback` unless another thread is finalizing the interpreter. Finalization waits for it.
pub fn unless_exiting<T>(callback: impl FnOnce() -> T) -> Option<T> {
    RUNNING_CALLBACKS.fetch_add(1, SeqCst);
    let may_run = !IS_EXITING.load(SeqCst) || EXITING_THREAD.get() == Some(&thread::current().id());
    let result = may_run.then(callback);
    RUNNING_CALLBACKS.fetch_sub(1, SeqCst);
    result
}

/// The same array, which is leaked if [`unless_exiting`] does not allow its release.
pub fn with_guarded_release(mut array: FFI_ArrowArray) -> FFI_ArrowArray {
    type Producer = (unsafe extern "C" fn(*mut FFI_ArrowArray), *mut c_void);
    unsafe extern "C" fn release(array: *mut FFI_ArrowArray) {
        // SAFETY: the array is released once, and its producer sees the fields that it had set.
        unsafe {
            let (release, private_data) =
                *Box::from_raw((*array).private_data().cast::<Producer>());
            (*array).set_private_data(private_data);
            (*array).set_release(Some(release));
            unless_exiting(|| release(array));
            (*array).set_release(None);
        }
    }
    if let Some(callback) = array.release() {
        let producer: Box<Producer> = Box::new((callback, array.private_data()));
        // SAFETY: `release` reads this private data.
        unsafe {
            array.set_private_data(Box::into_raw(producer).cast());
            array.set_release(Some(release));
        }
    }
    array
}

pub fn register_handler(py: Python<'_>) -> PyResult<()> {
    py.import("atexit")?.call_method1("register", (ExitHandler,)).map(drop)
}

/// Python drops its exit handlers once it has called them all. This one acts only then, since another
/// may still wait for a thread that uses this package.
#[pyclass(frozen, module = "arrowmetal._native")]
struct ExitHandler;

#[pymethods]
impl ExitHandler {
    fn __call__(&self) {
        EXITING_THREAD.get_or_init(|| thread::current().id());
    }
}

impl Drop for ExitHandler {
    fn drop(&mut self) {
        // `multiprocessing` clears a child's handlers without calling them.
        if EXITING_THREAD.get().is_none() {
            return;
        }
        IS_EXITING.store(true, SeqCst);
        let start = Instant::now();
        while RUNNING_CALLBACKS.load(SeqCst) > 0 && start.elapsed() < MAX_WAIT {
            Python::try_attach(|py| py.detach(|| thread::sleep(Duration::from_millis(1))));
        }
    }
}
