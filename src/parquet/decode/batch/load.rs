//! What the host's threads read and decompress of a batch.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Batch, Item};
use crate::column::spans;
use crate::error::Result;
use crate::parquet::codec::Codec;
use crate::parquet::decode::zstd::Frame;

/// How much a thread reads at a time of a page that it uploads unchanged, so that the bytes stay in
/// its cache.
const READ_BYTES: usize = 256 << 10;

/// Set once a ZSTD page for the GPU has been read: to `None` if only the host can decompress it.
pub(super) type ParsedFrame = OnceLock<Option<Frame>>;

/// What one thread sends at a time.
pub(super) enum Load<'a> {
    Table(&'a [u8]),
    AsStored(&'a Item<'a>, Range<usize>),
    /// A whole page as it is stored, once it has matched its checksum and any frame is parsed.
    Whole(&'a Item<'a>, &'a ParsedFrame),
    Decompressed(&'a Item<'a>),
}

impl Batch<'_> {
    /// In the order of their addresses. `frames` has one for each item.
    pub(super) fn loads<'b>(
        &'b self,
        tables: [&'b [u8]; 2],
        frames: &'b [ParsedFrame],
    ) -> Vec<Load<'b>> {
        let mut loads: Vec<_> = tables.map(Load::Table).into();
        for (item, frame) in self.order().into_iter().map(|at| (&self.items[at], &frames[at])) {
            let is_verified = item.page.checksum.is_some() && item.chunk.part.verifies_checksums;
            if !item.is_gpus && item.page.codec != Codec::None {
                loads.push(Load::Decompressed(item));
            } else if is_verified || item.page.codec == Codec::Zstd {
                loads.push(Load::Whole(item, frame));
            } else {
                let ranges = spans(0..item.page.lead + item.page.stored, READ_BYTES);
                loads.extend(ranges.map(|bytes| Load::AsStored(item, bytes)));
            }
        }
        loads
    }
}

impl Load<'_> {
    pub(super) fn bytes(&self) -> usize {
        match self {
            Load::Table(bytes) => bytes.len(),
            Load::AsStored(_, bytes) => bytes.len(),
            Load::Whole(item, _) => item.page.lead + item.page.stored,
            Load::Decompressed(item) => item.page.lead + item.page.bytes,
        }
    }

    /// Writes its bytes at the start of `buffer`, and not straight to upload memory. That is slow
    /// to read, and a decompressor reads its own output.
    pub(super) fn produce(&self, [buffer, scratch]: &mut [Vec<u8>; 2]) -> Result<()> {
        match *self {
            Load::Table(bytes) => bytes.clone_into(buffer),
            Load::AsStored(item, ref bytes) => {
                item.chunk.handle().read(
                    item.page.offset + bytes.start as u64,
                    bytes.len(),
                    buffer,
                )?;
            }
            Load::Whole(&Item { chunk, page, .. }, frame) => {
                let (handle, name) = (chunk.handle(), chunk.part.column.field.name());
                page.read(handle, name, chunk.part.verifies_checksums, buffer)?;
                buffer.drain(..page.repetitions);
                let parse = || Frame::parse(&buffer[page.lead..][..page.stored], page.bytes);
                // The error stops the other threads, and the batch then starts again.
                if page.codec == Codec::Zstd && frame.get_or_init(parse).is_none() {
                    return Err(handle.unsupported("the GPU cannot decompress a ZSTD frame"));
                }
            }
            Load::Decompressed(&Item { chunk, page, .. }) => {
                let (handle, name) = (chunk.handle(), chunk.part.column.field.name());
                let stored = page.read(handle, name, chunk.part.verifies_checksums, scratch)?;
                buffer.resize(self.bytes().max(buffer.len()), 0);
                let (lead, body) = buffer[..self.bytes()].split_at_mut(page.lead);
                lead.copy_from_slice(&stored[page.repetitions..][..page.lead]);
                page.decompress(handle, name, stored, body)?;
            }
        }
        Ok(())
    }
}
