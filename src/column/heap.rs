//! The data buffers behind a string column's views.

use std::collections::HashMap;
use std::sync::OnceLock;

use arrow::buffer::Buffer as HostBuffer;

use super::spans;
use crate::error::{Error, Result};
use crate::gpu::{self, Buffer, Dispatch};

/// A kernel binds every page, so that it can follow any view. Two string columns of this many
/// pages leave room for the other bindings within Metal's 29.
const MOST_PAGES: usize = 8;

/// The bytes stay with their producer until a kernel reads them. Filter, take and export move
/// only views, so a string column that is merely carried never uploads its heap.
pub(crate) struct Heap {
    /// Laid end to end on the device.
    host: Vec<HostBuffer>,
    /// For each buffer index that a view may hold, its position among those bytes.
    starts: Vec<u64>,
    data_buffers: Vec<HostBuffer>,
    device: OnceLock<Pages>,
}

struct Pages {
    pages: Vec<Buffer>,
    page_bytes: usize,
    starts: Buffer,
}

impl Heap {
    /// For views that index `buffers`. One that is listed again reaches the device once.
    pub fn of_views(buffers: Vec<HostBuffer>) -> Self {
        let (mut host, mut end, mut placed) = (Vec::new(), 0, HashMap::new());
        let start_of = |buffer: &HostBuffer| {
            *placed.entry((buffer.as_ptr(), buffer.len())).or_insert_with(|| {
                host.push(buffer.clone());
                end += buffer.len() as u64;
                end - buffer.len() as u64
            })
        };
        let starts = buffers.iter().map(start_of).collect();
        Self { host, starts, data_buffers: buffers, device: OnceLock::new() }
    }

    /// For the views that wgsl/column/views_from_offsets.wgsl makes over `bytes`.
    pub fn of_offsets(bytes: Vec<HostBuffer>) -> Self {
        let total: usize = bytes.iter().map(HostBuffer::len).sum();
        Self {
            starts: (0..=total as u64).step_by(1 << 30).collect(),
            host: bytes,
            data_buffers: Vec::new(),
            device: OnceLock::new(),
        }
    }

    /// The buffers given to [`of_views`](Self::of_views).
    pub fn data_buffers(&self) -> &[HostBuffer] {
        &self.data_buffers
    }

    /// Binds the heap as `name` of wgsl/lib/heap.wgsl; also returns the number of pages.
    pub fn bind(&self, mut dispatch: Dispatch, name: &str) -> Result<(Dispatch, usize)> {
        let device = match self.device.get() {
            Some(device) => device,
            None => {
                let pages = self.upload()?;
                self.device.get_or_init(|| pages)
            }
        };
        for (index, page) in device.pages.iter().enumerate() {
            dispatch = dispatch.bind(format!("{name}_page{index}"), page);
        }
        let dispatch = dispatch.bind(format!("{name}_starts"), &device.starts);
        Ok((
            dispatch.param(format!("{name}_page_words"), device.page_bytes / 4),
            device.pages.len(),
        ))
    }

    fn upload(&self) -> Result<Pages> {
        let limits = gpu::limits()?;
        let total: usize = self.host.iter().map(HostBuffer::len).sum();
        let page_bytes = limits.segment_bytes.max(total.div_ceil(MOST_PAGES)).next_multiple_of(4);
        if page_bytes > limits.binding_bytes {
            return Err(Error::Unsupported(format!(
                "a column with {total} bytes of string data; this adapter reads at most {}",
                MOST_PAGES * limits.binding_bytes
            )));
        }
        let wrapped = match &self.host[..] {
            [only] if total <= page_bytes => gpu::wrap(only)?,
            _ => None,
        };
        let (pages, offset) = match wrapped {
            Some((page, offset)) => (vec![page], offset),
            None => {
                let pages = spans(0..total.max(1), page_bytes).map(|bytes| {
                    let parts = super::import::overlapping(&self.host, HostBuffer::len, bytes);
                    Buffer::holding(
                        &parts.map(|(buffer, bytes)| &buffer[bytes]).collect::<Vec<_>>(),
                        1,
                    )
                });
                (pages.collect::<Result<_>>()?, 0)
            }
        };
        let starts: Vec<u64> = self.starts.iter().map(|start| start + offset as u64).collect();
        let starts = Buffer::holding(&[bytemuck::cast_slice(&starts)], 8)?;
        // Later operations trust these pages, so they are kept only once they have arrived.
        gpu::wait()?;
        Ok(Pages { pages, page_bytes, starts })
    }
}

impl PartialEq for Heap {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
