//! The greatest value of a formula, by which the host bounds loops and sizes buffers.

use super::{Formula, Program};
use crate::column::{Pass, Physical};
use crate::error::Result;
use crate::gpu::{self, Buffer, ClosedSet, Dispatch, Frequency};

const KERNEL: &str = "formula/maximum";

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    set.add(
        Frequency::Always,
        Program::declared(Pass::new(Dispatch::new(KERNEL)), &[Physical::INDEX]),
    );
}

impl Formula {
    /// The greatest of `rows` unsigned 32-bit values, or 0 if all are null. Waits for the device.
    pub fn maximum(&self, rows: usize) -> Result<usize> {
        if rows == 0 {
            return Ok(0);
        }
        let (program, maximum) = (Program::new(&[self.or_zero()], rows)?, Buffer::zeroed(4)?);
        program.visit(Pass::new(Dispatch::new(KERNEL).bind("maximum", &maximum)), None)?;
        Ok(gpu::read::<u32>(&maximum, 1)?[0] as usize)
    }
}
