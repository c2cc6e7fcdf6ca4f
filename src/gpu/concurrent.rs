//! Runs independent parts of one call on several threads, so that one records and submits while another
//! waits for its files or for the device.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use super::batch::batch;
use super::interrupt::{self, interruptible};
use crate::error::{Error, Result};

/// The result of `work` for each of `parts`. Each runs in a batch on a thread of its own, and has been
/// waited for. A failure or an interrupt stops them all.
pub(crate) fn concurrently<P: Sync, T: Send>(
    parts: &[P],
    work: impl Fn(&P) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let is_stopped = Arc::new(AtomicBool::new(false));
    let stop = |_: &Error| is_stopped.store(true, Ordering::Relaxed);
    let run = |part| {
        let is_stopped = is_stopped.clone();
        interruptible(move || is_stopped.load(Ordering::Relaxed), || batch(|| work(part)))
            .inspect_err(stop)
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let start = |part| {
            let (running, run) = (running.clone(), &run);
            thread::Builder::new().spawn_scoped(scope, move || (run(part), drop(running)).0)
        };
        let threads: Vec<_> = parts.iter().map(start).collect();
        drop(running);
        while ended.recv_timeout(interrupt::INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let _ = interrupt::check().inspect_err(stop);
        }
        let finish =
            |(part, thread): (_, std::io::Result<thread::ScopedJoinHandle<_>>)| match thread {
                Ok(thread) => {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                Err(_) => work(part),
            };
        parts.iter().zip(threads).map(finish).collect()
    });
    // The error that stopped the others comes before theirs.
    let is_cause = |result: &Result<T>| result.as_ref().is_err_and(|e| *e != Error::Interrupted);
    if let Some(cause) = results.iter().position(is_cause) {
        results.swap(0, cause);
    }
    results.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn until_stopped() -> Result<u32> {
        loop {
            interrupt::check()?;
            thread::sleep(std::time::Duration::from_millis(1));
        }
    }

    #[test]
    fn results_keep_their_order_and_a_failure_or_an_interrupt_stops_every_part() {
        assert_eq!(concurrently(&[1, 2, 3], |part| Ok(2 * part)), Ok(vec![2, 4, 6]));
        let failure = Error::InvalidInput("the second".into());
        let work = |&fails: &bool| if fails { Err(failure.clone()) } else { until_stopped() };
        assert_eq!(concurrently(&[false, true], work), Err(failure.clone()));
        let interrupted = interruptible(|| true, || concurrently(&[false, false], work));
        assert_eq!(interrupted, Err(Error::Interrupted));
    }
}
