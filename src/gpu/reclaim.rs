//! Takes memory back from the cache of columns, for an allocation or for the system.

use std::sync::OnceLock;

use sysinfo::System;

use super::device::{opened, uses_host_memory};
use super::faults::{Fault, strikes};

/// Where device memory is the host's, cached columns leave the system one part in this many.
const SYSTEM_RESERVE_PARTS: u64 = 8;

/// A holder of device memory that it can do without.
pub(crate) struct Reclaimer {
    /// The pooled bytes that nothing else is using.
    pub idle_bytes: fn() -> usize,
    /// Lets go of at least this many bytes, or of all. Returns whether it had any.
    pub release: fn(usize) -> bool,
}

static RECLAIMER: OnceLock<Reclaimer> = OnceLock::new();

pub(crate) fn set_reclaimer(reclaimer: Reclaimer) {
    RECLAIMER.get_or_init(|| reclaimer);
}

pub(super) fn idle_bytes() -> u64 {
    RECLAIMER.get().map_or(0, |reclaimer| (reclaimer.idle_bytes)() as u64)
}

pub(super) fn release(bytes: usize) -> bool {
    RECLAIMER.get().is_some_and(|reclaimer| (reclaimer.release)(bytes))
}

/// If device memory is the host's and the host is short of it, frees the pool's unused buffers, and
/// cached columns for the rest.
pub(crate) fn relieve_system() {
    let Some(gpu) = opened().filter(|_| uses_host_memory()) else {
        return;
    };
    let shortage = if gpu.pool.memory().in_use > 0 { system_shortage() } else { 0 };
    if shortage > 0 && idle_bytes() > 0 {
        let rest = shortage.saturating_sub(gpu.pool.free_bytes());
        if rest > 0 {
            release(rest as usize);
        }
        gpu.pool.empty();
    }
}

fn system_shortage() -> u64 {
    if strikes(Fault::SystemPressure) {
        return u64::MAX;
    }
    let mut system = System::new();
    system.refresh_memory();
    let shortage = |total: u64, available| (total / SYSTEM_RESERVE_PARTS).saturating_sub(available);
    // A container's `free_memory` leaves out the page cache, which gives way by itself.
    let in_container = system.cgroup_limits().map_or(0, |limits| {
        shortage(limits.total_memory, limits.total_memory.saturating_sub(limits.rss))
    });
    shortage(system.total_memory(), system.available_memory()).max(in_container)
}
