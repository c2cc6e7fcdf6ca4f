//! The device's description and counters, and batches.

use std::cell::Cell;

use arrowmetal::Batch;
use extendr_api::prelude::*;

use crate::boundary::{exported, held, named, pointer};

exported! {
    device;

    fn version() {
        Ok(arrowmetal::version())
    }

    fn device_info() {
        let info = arrowmetal::device_info()?;
        let overrides = info.overrides.into_iter();
        let overrides = overrides.map(|status| (status.name, list!(in_use = status.in_use, reason = status.reason).into()));
        Ok(list!(
            name = info.name,
            backend = info.backend,
            software = info.software,
            unified_memory = info.unified_memory,
            native_f64 = info.native_f64,
            max_binding = info.max_binding as f64,
            profile = info.profile,
            overrides = named(overrides)
        ))
    }

    fn precompile(shows_progress: bool) {
        let show = |done: usize, total: usize| {
            if shows_progress {
                let end = if done == total { "\n" } else { "" };
                extendr_api::print_r_error(format!("\r{done} of {total} kernels{end}"));
            }
            Ok(())
        };
        arrowmetal::precompile(show).map(|kernels| kernels as i32)
    }

    fn stats() {
        Ok(named(arrowmetal::stats().named(|count| Robj::from(count as f64), Robj::from)))
    }

    fn count_host_fallback() {
        arrowmetal::count_host_fallback();
        Ok(())
    }

    fn bytes_in_use() {
        Ok(arrowmetal::memory().map_or(0.0, |memory| memory.in_use as f64))
    }

    fn begin_batch() {
        Ok(pointer(Cell::new(Some(Batch::begin()))))
    }

    /// Only the first call does anything.
    fn finish_batch(batch: Robj) {
        held::<Cell<Option<Batch>>>(&batch)?.take().map_or(Ok(()), Batch::finish)
    }
}
