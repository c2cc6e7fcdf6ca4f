//! The data buffers behind a string column's views.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::Buffer as HostBuffer;
use parking_lot::Mutex;

use super::{HeapBuilder, overlapping, spans};
use crate::error::{Error, Result};
use crate::gpu::{self, Buffer, BufferRange, Dispatch};

/// A kernel binds every page, so that it can follow any view. Two string columns of this many
/// pages leave room for the other bindings within Metal's 29.
const MAX_PAGES: usize = 8;
const STRIDE: usize = 1 << 30;

/// The bytes stay with their producer until a kernel reads them. Filter, take and export move
/// only views, so a string column that is merely carried never uploads its heap.
pub(crate) struct Heap {
    /// The host's buffers, which are concatenated on the device. Empty if a kernel produced the
    /// bytes.
    host: Vec<HostBuffer>,
    /// For each buffer index that a view may hold, where that buffer starts in the concatenation.
    starts: Vec<u64>,
    /// `None` if the views see the bytes as overlapping buffers, which begin every `STRIDE`.
    data_buffers: Option<Vec<HostBuffer>>,
    bytes: usize,
    /// The bytes, if a kernel produced them.
    made: Option<Arc<Pages>>,
    /// The host's bytes, once a kernel has needed them.
    uploaded: Mutex<Option<Arc<Pages>>>,
}

struct Pages {
    /// Each with the heap's bytes in it. The rest of a wrapped page is unrelated memory of the process.
    pages: Vec<(Buffer, Range<usize>)>,
    page_bytes: usize,
    starts: Buffer,
}

impl Heap {
    /// The numbers of pages that kernels of the closed set are made for.
    pub const DECLARED_PAGES: [usize; 2] = [1, MAX_PAGES];

    /// The most bytes that a kernel can read of one heap.
    pub fn max_bytes() -> Result<usize> {
        Ok(MAX_PAGES * gpu::limits()?.binding_bytes)
    }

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
        Self { host, starts, data_buffers: Some(buffers), ..Self::strided(end as usize) }
    }

    /// For the views that wgsl/column/views_from_offsets.wgsl makes over `bytes`.
    pub fn of_offsets(bytes: Vec<HostBuffer>) -> Self {
        let total = bytes.iter().map(HostBuffer::len).sum();
        Self { host: bytes, ..Self::strided(total) }
    }

    /// Zeros on the device, for a kernel to write strings into.
    pub fn zeroed(bytes: usize) -> Result<Self> {
        Self::on_device(bytes, |page| Buffer::zeroed(page.len()))
    }

    /// A copy of `heaps` in one, and by how much the addresses of each have grown there, modulo 2^64.
    pub fn end_to_end(heaps: &[Arc<Self>]) -> Result<(Arc<Self>, Vec<usize>)> {
        let mut whole = HeapBuilder::expecting(heaps.iter().map(|heap| heap.bytes).sum());
        let mut shifts = Vec::new();
        for heap in heaps {
            let pages = &heap.pages()?.pages;
            shifts.push(whole.bytes().wrapping_sub(pages[0].1.start));
            pages.iter().try_for_each(|(page, used)| whole.append(page, used.clone()))?;
        }
        Ok((Arc::new(whole.finish()?), shifts))
    }

    pub(super) fn on_device(
        bytes: usize,
        page: impl Fn(Range<usize>) -> Result<Buffer>,
    ) -> Result<Self> {
        let heap = Self::strided(bytes);
        let pages = heap.paged(page)?;
        Ok(Self { made: Some(heap.placed(pages)?), ..heap })
    }

    fn strided(bytes: usize) -> Self {
        let (starts, uploaded) = ((0..=bytes as u64).step_by(STRIDE).collect(), Mutex::default());
        Self { host: Vec::new(), starts, data_buffers: None, bytes, made: None, uploaded }
    }

    /// The bytes that a kernel produced, which an export has to download.
    pub fn made_ranges(&self) -> Vec<BufferRange<'_>> {
        let pages = self.made.iter().filter(|_| self.bytes > 0).flat_map(|made| &made.pages);
        pages.map(|(buffer, used)| BufferRange { buffer, bytes: used.clone() }).collect()
    }

    /// The buffers that the views index, given the download of [`made_ranges`](Self::made_ranges).
    pub fn data_buffers(&self, made: HostBuffer) -> Vec<HostBuffer> {
        let bytes = match (&self.data_buffers, &self.host[..]) {
            (Some(buffers), _) => return buffers.clone(),
            _ if self.bytes == 0 => return Vec::new(),
            (_, [only]) => only.clone(),
            (_, []) => made,
            _ => self.host_bytes().into(),
        };
        // A string begins within the first stride of its buffer, and is at most two long.
        let buffer =
            |start: usize| bytes.slice_with_length(start, (self.bytes - start).min(3 * STRIDE));
        self.starts.iter().map(|&start| buffer(start as usize)).collect()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether an export of its views has to download it.
    pub fn was_made_on_device(&self) -> bool {
        self.host.is_empty()
    }

    /// See [`Buffer::copy_on_export`].
    pub(super) fn copy_on_export(&self) {
        self.made.iter().flat_map(|made| &made.pages).for_each(|page| page.0.copy_on_export());
    }

    /// A copy of the bytes that came from the host.
    pub fn host_bytes(&self) -> Vec<u8> {
        self.host.iter().map(HostBuffer::as_slice).collect::<Vec<_>>().concat()
    }

    /// The buffers that a kernel binds for its bytes.
    pub fn page_count(&self) -> Result<usize> {
        Ok(self.bytes.max(1).div_ceil(self.page_bytes()?))
    }

    /// The least of [`DECLARED_PAGES`](Self::DECLARED_PAGES) that holds it.
    pub fn declared_pages(&self) -> Result<usize> {
        Ok(if self.page_count()? == 1 { 1 } else { MAX_PAGES })
    }

    /// Binds the heap as `name` of wgsl/lib/heap.wgsl; also returns the number of pages.
    pub fn bind(&self, mut dispatch: Dispatch, name: &str) -> Result<(Dispatch, usize)> {
        let device = self.pages()?;
        // No address leads to a page that is bound again.
        for (index, (page, _)) in
            device.pages.iter().cycle().take(self.declared_pages()?).enumerate()
        {
            dispatch = dispatch.bind(format!("{name}_page{index}"), page);
        }
        let dispatch = dispatch.bind(format!("{name}_starts"), &device.starts);
        // A lone page may be the producer's memory, where the bytes start at an offset and so may end
        // past `page_bytes`. A kernel that is made for several pages must find them all in it.
        let page_words =
            if device.pages.len() == 1 { u32::MAX as usize } else { device.page_bytes / 4 };
        Ok((dispatch.param(format!("{name}_page_words"), page_words), device.pages.len()))
    }

    /// An upload that has failed is made again. One that fails later fails the launches that read it.
    fn pages(&self) -> Result<Arc<Pages>> {
        let is_sound = |kept: &Arc<Pages>| {
            kept.pages.iter().map(|page| &page.0).chain([&kept.starts]).all(Buffer::is_sound)
        };
        if let Some(pages) =
            self.made.clone().or_else(|| self.uploaded.lock().clone().filter(is_sound))
        {
            return Ok(pages);
        }
        let (pages, mut uploaded) = (self.upload()?, self.uploaded.lock());
        uploaded.take_if(|kept| !is_sound(kept));
        Ok(uploaded.get_or_insert(pages).clone())
    }

    /// What `page` makes for each range of its bytes.
    fn paged(
        &self,
        page: impl Fn(Range<usize>) -> Result<Buffer>,
    ) -> Result<Vec<(Buffer, Range<usize>)>> {
        let spans = spans(0..self.bytes.max(1), self.page_bytes()?);
        spans.map(|bytes| Ok((page(bytes.clone())?, 0..bytes.len()))).collect()
    }

    fn placed(&self, pages: Vec<(Buffer, Range<usize>)>) -> Result<Arc<Pages>> {
        let offset = pages[0].1.start;
        let starts = Vec::from_iter(self.starts.iter().map(|start| start + offset as u64));
        let starts = Buffer::holding(&[bytemuck::cast_slice(&starts)], 8)?;
        Ok(Arc::new(Pages { pages, page_bytes: self.page_bytes()?, starts }))
    }

    fn page_bytes(&self) -> Result<usize> {
        let (limits, total) = (gpu::limits()?, self.bytes);
        let page_bytes = limits.segment_bytes.max(total.div_ceil(MAX_PAGES)).next_multiple_of(4);
        if page_bytes > limits.binding_bytes {
            return Err(Error::Unsupported(format!(
                "a column with {total} bytes of string data; this adapter reads at most {}",
                Self::max_bytes()?
            )));
        }
        Ok(page_bytes)
    }

    fn upload(&self) -> Result<Arc<Pages>> {
        if let [only] = &self.host[..]
            && self.bytes <= self.page_bytes()?
            && let Some((page, offset)) = gpu::wrap(only)?
        {
            return self.placed(vec![(page, offset..offset + self.bytes)]);
        }
        let page = |bytes| {
            let parts = overlapping(&self.host, HostBuffer::len, bytes);
            Buffer::holding(&Vec::from_iter(parts.map(|(buffer, bytes)| &buffer[bytes])), 1)
        };
        self.placed(self.paged(page)?)
    }
}

impl PartialEq for Heap {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
