//! Running totals for the process.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// What the library has done since the process started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Kernel launches.
    pub dispatches: u64,
    /// Command buffers handed to the device.
    pub submissions: u64,
    /// Bytes copied to the device. A copy-free import adds nothing.
    pub bytes_uploaded: u64,
    /// Bytes copied from the device. A copy-free export adds nothing.
    pub bytes_downloaded: u64,
    /// Times that the host computed on behalf of a GPU call. In this crate, that is only a Parquet
    /// column which the `parquet` crate reads.
    pub host_fallbacks: u64,
    /// Bytes of Parquet pages that the host decompressed for the GPU to decode.
    pub bytes_decompressed_on_host: u64,
    /// Bytes of device memory held now, pools included.
    pub device_bytes: u64,
    /// The highest that `device_bytes` has been.
    pub peak_device_bytes: u64,
    /// Kernel variants that calls have needed, each compiled or loaded from the cache folder.
    pub kernels_compiled: u64,
    /// Those of `kernels_compiled` that [`precompile`](crate::precompile()) does not cover, since
    /// they were made for one expression.
    pub kernels_outside_set: u64,
    /// The time that callers have spent compiling kernels or waiting for them, over all threads.
    /// What the background does meanwhile is not counted.
    pub compile_time: Duration,
}

impl Stats {
    /// Every total under the name that Python and R give it, converted by `count` or `seconds`.
    ///
    /// ```
    /// let totals = arrowmetal::stats().named(|count| count as f64, |seconds| seconds);
    /// assert!(totals.contains(&("host_fallbacks", 0.0)));
    /// ```
    pub fn named<T>(
        &self,
        count: impl Fn(u64) -> T,
        seconds: impl Fn(f64) -> T,
    ) -> Vec<(&'static str, T)> {
        vec![
            ("dispatches", count(self.dispatches)),
            ("submissions", count(self.submissions)),
            ("bytes_uploaded", count(self.bytes_uploaded)),
            ("bytes_downloaded", count(self.bytes_downloaded)),
            ("host_fallbacks", count(self.host_fallbacks)),
            ("bytes_decompressed_on_host", count(self.bytes_decompressed_on_host)),
            ("device_bytes", count(self.device_bytes)),
            ("peak_device_bytes", count(self.peak_device_bytes)),
            ("kernels_compiled", count(self.kernels_compiled)),
            ("kernels_outside_set", count(self.kernels_outside_set)),
            ("compile_seconds", seconds(self.compile_time.as_secs_f64())),
        ]
    }
}

pub(super) static STATS: Mutex<Stats> = Mutex::new(Stats {
    dispatches: 0,
    submissions: 0,
    bytes_uploaded: 0,
    bytes_downloaded: 0,
    host_fallbacks: 0,
    bytes_decompressed_on_host: 0,
    device_bytes: 0,
    peak_device_bytes: 0,
    kernels_compiled: 0,
    kernels_outside_set: 0,
    compile_time: Duration::ZERO,
});

/// The running totals of this process. Does not open the device.
///
/// ```
/// let stats = arrowmetal::stats();
/// assert!(stats.device_bytes <= stats.peak_device_bytes);
/// ```
pub fn stats() -> Stats {
    *STATS.lock()
}

/// For a binding that has had the host do what was asked of the GPU: adds one to `host_fallbacks`.
/// It is no part of the stable API.
#[doc(hidden)]
pub fn count_host_fallback() {
    STATS.lock().host_fallbacks += 1;
}

pub(crate) fn count_host_decompression(bytes: usize) {
    STATS.lock().bytes_decompressed_on_host += bytes as u64;
}

/// Runs `work`, and adds its time to `compile_time`.
pub(super) fn compiling<T>(work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let value = work();
    STATS.lock().compile_time += start.elapsed();
    value
}
