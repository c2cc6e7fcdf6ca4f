//! Builds a string heap on the device, from bytes that arrive a part at a time.

use std::ops::Range;

use super::{Heap, copy_bits, overlapping};
use crate::error::Result;
use crate::gpu::{self, Buffer};

/// It writes straight into the heap's pages, as long as the bytes are no more than expected.
pub(crate) struct HeapBuilder {
    expected_bytes: usize,
    /// None spans two segments of the heap.
    parts: Vec<Part>,
    bytes: usize,
}

struct Part {
    buffer: Buffer,
    bytes: usize,
    capacity: usize,
}

impl HeapBuilder {
    /// It allocates nothing until it is given bytes.
    pub fn expecting(expected_bytes: usize) -> Self {
        Self { expected_bytes, parts: Vec::new(), bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Appends these `bytes` of `source`.
    pub fn append(&mut self, source: &Buffer, mut bytes: Range<usize>) -> Result<()> {
        let segment = gpu::limits()?.segment_bytes;
        while !bytes.is_empty() {
            if self.parts.last().is_none_or(|part| part.bytes == part.capacity) {
                let wanted = self.expected_bytes.saturating_sub(self.bytes).max(bytes.len());
                let capacity = wanted.next_multiple_of(4).min(segment - self.bytes % segment);
                self.parts.push(Part { buffer: Buffer::new(capacity)?, bytes: 0, capacity });
            }
            let part = self.parts.last_mut().expect("there is a part with room");
            let count = bytes.len().min(part.capacity - part.bytes);
            copy_bits(source, 8 * bytes.start, &part.buffer, 8 * part.bytes, 8 * count)?;
            part.bytes += count;
            self.bytes += count;
            bytes.start += count;
        }
        Ok(())
    }

    /// Only a page that is not exactly one part is copied.
    pub fn finish(self) -> Result<Heap> {
        Heap::on_device(self.bytes, |bytes| {
            let parts = Vec::from_iter(overlapping(&self.parts, |part| part.bytes, bytes.clone()));
            if let [(part, range)] = &parts[..]
                && *range == (0..part.bytes)
            {
                return Ok(part.buffer.clone());
            }
            let (page, mut end) = (Buffer::new(bytes.len())?, 0);
            for (part, range) in parts {
                copy_bits(&part.buffer, 8 * range.start, &page, 8 * end, 8 * range.len())?;
                end += range.len();
            }
            Ok(page)
        })
    }
}
