//! Decides whether formulas are interpreted or run as a fused kernel.
//!
//! This is the ski-rental problem. Each fused kernel that has not been compiled has an account of the
//! time that interpreting its formulas has taken. Once that is as much as compiling would take from
//! the machine, the kernel is compiled in the background, and it is used when it is ready. Times are
//! estimated from the bytecode, since timing every launch would cost more than most launches do.

use std::cell::LazyCell;
use std::num::NonZero;
use std::sync::LazyLock;

use lru::LruCache;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::gpu::{self, DeviceInfo, Dispatch, Jit};

const MAX_ACCOUNTS: NonZero<usize> = NonZero::new(4096).unwrap();
/// What one more launch of the interpreter costs the host and the device.
const LAUNCH_SECONDS: f64 = 30e-6;
/// What it costs the host to write a fused kernel's code and look it up. Less is not worth saving.
const CODE_SECONDS: f64 = 150e-6;

#[derive(Default)]
struct Account {
    /// The seconds spent on interpreting since the last compilation.
    spent: f64,
    has_paid: bool,
}

/// By the shape of the formulas. Two kernels that share one only get compiled a little sooner.
static ACCOUNTS: LazyLock<Mutex<LruCache<u64, Account>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(MAX_ACCOUNTS)));

/// A compilation in the background takes one of these.
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// What interpreting some formulas takes beyond their fused kernel.
#[derive(Debug, Clone, Copy)]
pub(super) struct Overhead {
    pub launches: usize,
    /// Machine instructions over all rows. Moving a byte counts as those that take as long.
    pub instructions: f64,
}

impl Overhead {
    fn seconds(self, speeds: &Speeds) -> f64 {
        self.launches as f64 * LAUNCH_SECONDS + self.instructions / speeds.instructions_per_second
    }
}

/// How fast a kind of adapter compiles and runs.
struct Speeds {
    compile_seconds: f64,
    instructions_per_second: f64,
}

impl Speeds {
    /// Of an H100, of an M1, and of the software adapter on two cores.
    fn of(info: &DeviceInfo) -> Self {
        let (compile_seconds, instructions_per_second) = match info {
            DeviceInfo { software: true, .. } => (0.05, 2e9),
            DeviceInfo { unified_memory: true, .. } => (0.15, 1.3e12),
            _ => (0.15, 1e13),
        };
        Self { compile_seconds, instructions_per_second }
    }
}

#[derive(Debug, PartialEq)]
enum Decision {
    Interpret,
    CompileAhead,
    WaitForKernel,
}

/// Whether to run the fused `kernel` now. If not, the account of its `shape` is charged with the
/// `overhead`. Writing a kernel's code takes longer than most launches, so that is done only for an
/// account that has paid for one.
pub(super) fn is_fused(
    shape: u64,
    kernel: impl FnOnce() -> Result<Dispatch>,
    overhead: impl FnOnce() -> Result<Overhead>,
) -> Result<bool> {
    match gpu::jit()? {
        Jit::Off => return Ok(false),
        Jit::Always => return Ok(true),
        Jit::Auto => {}
    }
    let (overhead, speeds) = (overhead()?, Speeds::of(gpu::adapter_info()?));
    if overhead.seconds(&speeds) < CODE_SECONDS {
        return Ok(false);
    }
    let kernel = LazyCell::new(kernel);
    let kernel = || kernel.as_ref().map_err(Error::clone);
    let has_paid = ACCOUNTS.lock().get(&shape).is_some_and(|account| account.has_paid);
    if has_paid && kernel()?.is_compiled()? {
        return Ok(true);
    }
    let mut accounts = ACCOUNTS.lock();
    let account = accounts.get_or_insert_mut(shape, Account::default);
    let decision = decide(&mut account.spent, overhead, &speeds, *CORES);
    account.has_paid |= decision != Decision::Interpret;
    drop(accounts);
    if decision == Decision::CompileAhead {
        kernel()?.compile_ahead()?;
    }
    Ok(decision == Decision::WaitForKernel)
}

/// An account starts again once it has paid for a compilation, so a kernel that the driver refuses or
/// that is evicted is tried again only after as much time.
fn decide(spent: &mut f64, overhead: Overhead, speeds: &Speeds, cores: usize) -> Decision {
    let seconds = overhead.seconds(speeds);
    if seconds > speeds.compile_seconds {
        return Decision::WaitForKernel;
    }
    *spent += seconds;
    if *spent < speeds.compile_seconds / cores as f64 {
        return Decision::Interpret;
    }
    *spent = 0.0;
    Decision::CompileAhead
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The decisions for runs that each take this many seconds, where compiling takes eight.
    fn decisions<const N: usize>(runs: [f64; N], cores: usize) -> [Decision; N] {
        let (speeds, mut spent) =
            (Speeds { compile_seconds: 8.0, instructions_per_second: 1.0 }, 0.0);
        runs.map(|instructions| {
            decide(&mut spent, Overhead { launches: 0, instructions }, &speeds, cores)
        })
    }

    #[test]
    fn a_kernel_is_compiled_once_interpreting_has_taken_as_much_of_the_machine() {
        use Decision::*;
        assert_eq!(decisions([3.0; 4], 1), [Interpret, Interpret, CompileAhead, Interpret]);
        assert_eq!(decisions([0.5, 0.5, 3.0], 8), [Interpret, CompileAhead, CompileAhead]);
    }

    #[test]
    fn only_a_run_that_would_take_longer_than_the_compiler_waits_for_it() {
        assert_eq!(decisions([7.0, 9.0], 16), [Decision::CompileAhead, Decision::WaitForKernel]);
    }
}
