//! Divides a launch's items among workgroups of 256 threads.
//!
//! A thread that takes many items spreads its setup over them. But it takes them one after another, so
//! a small input would keep a few cores busy for as long as a large one keeps them all: 270 µs to hash
//! a few thousand strings on an H100. So threads take more only once there are enough to fill a card.

use std::ops::RangeInclusive;

const WORKGROUP_THREADS: usize = 256;
const FILLING_THREADS: usize = 1 << 18;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Tiling {
    /// The items of one thread, a power of two.
    pub steps: usize,
    pub workgroups: usize,
}

impl Tiling {
    /// `steps` are the powers of two between which the kernel lets the items of a thread vary.
    pub fn of(items: usize, steps: RangeInclusive<usize>) -> Self {
        let steps =
            (items / FILLING_THREADS).next_power_of_two().clamp(*steps.start(), *steps.end());
        Self { steps, workgroups: items.div_ceil(steps * WORKGROUP_THREADS) }
    }
}
