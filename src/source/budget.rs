//! The memory budget: how many rows an operator may have on the device at a time. Those rows are a
//! batch, which is unrelated to the GPU batch of commands that [`gpu::batch`](crate::gpu::batch)
//! opens.

use crate::column::MAX_ROWS;
use crate::error::Result;
use crate::gpu;

/// Besides what pipeline breakers hold, memory must take this many batches: an operator's input,
/// output and scratch, those of the operator that feeds it, and the staging of transfers.
const WORKING_BATCHES: usize = 8;
/// Few plans need all of those. Pipeline breakers that keep more than a batch leave this many free.
const RESERVED_BATCHES: usize = 5;
/// Row numbers, keys and tables take about this much for a row, however narrow.
const SCRATCH_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct MemoryBudget {
    /// `None` if everything is one batch.
    batch_bytes: Option<usize>,
    /// The device's spare bytes that pipeline breakers must leave. If `None`, each keeps only a batch.
    reserved_bytes: Option<usize>,
}

impl MemoryBudget {
    pub const UNLIMITED: Self = Self { batch_bytes: None, reserved_bytes: None };

    /// A budget of `bytes` in all, for a plan whose `pipeline_breakers` each keep one batch on the
    /// device.
    pub fn within(bytes: usize, pipeline_breakers: usize) -> Self {
        let batch_bytes = Some(bytes / (WORKING_BATCHES + pipeline_breakers));
        Self { batch_bytes, reserved_bytes: None }
    }

    /// The same batches, but pipeline breakers share whatever memory the batches leave, first come first
    /// served. `other_bytes` of the device's spare memory are no part of the budget.
    pub fn shared_on_demand(self, other_bytes: usize) -> Self {
        let reserved_bytes = self.batch_bytes.map(|batch| other_bytes + RESERVED_BATCHES * batch);
        Self { reserved_bytes, ..self }
    }

    /// Whether it counts on typical sizes, since a more cautious budget follows if memory runs out.
    pub fn is_optimistic(self) -> bool {
        self.reserved_bytes.is_some()
    }

    /// Whether a pipeline breaker may keep `bytes` more on the device now.
    pub fn has_room_for(self, bytes: usize) -> Result<bool> {
        let Some(reserved) = self.reserved_bytes else { return Ok(false) };
        let needed = reserved.saturating_add(bytes);
        Ok(gpu::affordable_bytes(needed, 1)? == needed)
    }

    pub fn is_unlimited(self) -> bool {
        self.batch_bytes.is_none()
    }

    /// `None` if everything is one batch.
    pub fn batch_bytes(self) -> Option<usize> {
        self.batch_bytes
    }

    /// The rows of a batch, at least one.
    pub fn rows(self, row_bytes: usize) -> usize {
        self.batch_bytes
            .map_or(MAX_ROWS, |bytes| (bytes / (row_bytes + SCRATCH_BYTES)).clamp(1, MAX_ROWS))
    }
}
