//! Fixed-width values in segments that each fit one binding.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::buffer::Buffer as HostBuffer;

use crate::error::Result;
use crate::gpu::{self, Buffer, BufferRange, Dispatch, Tiling};

/// Keeps a launch of one workgroup per 4,096 rows under the limit of 65,535 workgroups.
const MAX_SEGMENT_ROWS: usize = (1 << 28) - (1 << 14);

/// The rows in a full segment of `bits`-wide values.
///
/// All widths up to 64 bits share one count, a multiple of 64, and 128-bit values have half of it.
/// So the segment boundaries of equally long columns line up, and each falls between two words of a
/// bitmap.
pub(crate) fn segment_rows(bits: usize) -> Result<usize> {
    let rows = (gpu::limits()?.segment_bytes / 8).min(MAX_SEGMENT_ROWS) / 64 * 64;
    Ok(if bits > 64 { rows / 2 } else { rows })
}

/// The row count up to which operators use their algorithms for small inputs: 4M on a GPU. That
/// many words stay in its cache, and an expensive pass over them takes as long as one wait for the
/// device. It scales with the segment size, so that tests with tiny segments reach every algorithm.
pub(crate) fn small_rows() -> Result<usize> {
    Ok(segment_rows(32)? / 64)
}

/// Cuts `rows` at every multiple of `step`.
pub(crate) fn spans(rows: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let cuts = rows.start / step..rows.end.div_ceil(step);
    let spans = cuts.map(move |cut| rows.start.max(cut * step)..rows.end.min((cut + 1) * step));
    spans.filter(|span| !span.is_empty())
}

/// Values that start at element `offset` of a buffer.
#[derive(Clone, PartialEq)]
pub(crate) struct Segment {
    pub buffer: Buffer,
    pub offset: usize,
}

/// See [`Vector::identity`].
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Identity(u64, Range<usize>);

#[derive(Clone)]
pub(crate) struct Vector {
    /// Only its clones and slices share this number.
    serial: u64,
    /// Its first row among those of the vector that was given `serial`.
    first: usize,
    bits: usize,
    len: usize,
    /// The rows in every segment but the last.
    step: usize,
    /// Never empty, so that even an empty vector can be bound.
    segments: Vec<Segment>,
}

impl PartialEq for Vector {
    fn eq(&self, other: &Self) -> bool {
        (self.bits, self.len, &self.segments) == (other.bits, other.len, &other.segments)
    }
}

impl Vector {
    /// Builds a vector from one segment for each span of rows.
    pub fn from_segments(
        bits: usize,
        len: usize,
        segment: impl FnMut(Range<usize>) -> Result<Segment>,
    ) -> Result<Self> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let (serial, step) = (SERIALS.fetch_add(1, Ordering::Relaxed), segment_rows(bits)?);
        let segments = spans(0..len, step).chain((len == 0).then_some(0..0)).map(segment);
        Ok(Self { serial, first: 0, bits, len, step, segments: segments.collect::<Result<_>>()? })
    }

    /// A vector with arbitrary contents.
    pub fn new(bits: usize, len: usize) -> Result<Self> {
        Self::allocate(bits, len, Buffer::new)
    }

    pub fn zeros(bits: usize, len: usize) -> Result<Self> {
        Self::allocate(bits, len, Buffer::zeroed)
    }

    /// As [`new`](Self::new), for values that one launch writes and that are then only downloaded.
    pub fn outbound(bits: usize, len: usize) -> Result<Self> {
        let is_whole = len <= segment_rows(bits)?;
        Self::allocate(bits, len, if is_whole { gpu::outbound } else { Buffer::new })
    }

    fn allocate(bits: usize, len: usize, buffer: fn(usize) -> Result<Buffer>) -> Result<Self> {
        Self::from_segments(bits, len, |rows| {
            Ok(Segment { buffer: buffer((rows.len() * bits).div_ceil(8))?, offset: 0 })
        })
    }

    /// The bytes of each buffer that [`new`](Self::new) would allocate.
    pub fn segment_bytes(bits: usize, len: usize) -> Result<impl Iterator<Item = usize>> {
        Ok(spans(0..len, segment_rows(bits)?).map(move |rows| (rows.len() * bits).div_ceil(8)))
    }

    /// Equally wide `vectors`, at least one, copied end to end.
    pub fn concat(vectors: &[&Self]) -> Result<Self> {
        let out = Self::new(vectors[0].bits, vectors.iter().map(|vector| vector.len).sum())?;
        let mut at = 0;
        for vector in vectors {
            vector.copy_to(0..vector.len, &out, at)?;
            at += vector.len;
        }
        Ok(out)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bits(&self) -> usize {
        self.bits
    }

    pub fn segment_rows(&self) -> usize {
        self.step
    }

    /// An identity for its values, once they are written. `None` if they are in an Arrow producer's
    /// pages, which the producer could rewrite.
    pub fn identity(&self) -> Option<Identity> {
        let is_fixed = !self.buffers().any(Buffer::wraps_host_memory);
        is_fixed.then_some(Identity(self.serial, self.first..self.first + self.len))
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.segments.iter().map(|segment| &segment.buffer)
    }

    /// The rows of each segment.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
        spans(0..self.len, self.step)
    }

    /// Where `rows`, which must lie in one segment, begin.
    pub fn window(&self, rows: &Range<usize>) -> Segment {
        let index = (rows.start / self.step).min(self.segments.len() - 1);
        debug_assert!(
            rows.end <= self.len.min((index + 1) * self.step),
            "{rows:?} crosses a segment"
        );
        let Segment { buffer, offset } = &self.segments[index];
        Segment { buffer: buffer.clone(), offset: offset + rows.start - index * self.step }
    }

    /// `rows` as a vector of their own. Copies only if a segment would otherwise end too early.
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        if rows == (0..self.len) {
            return Ok(self.clone());
        }
        if rows.start.is_multiple_of(self.step) || spans(rows.clone(), self.step).count() <= 1 {
            let window = |span: Range<usize>| {
                Ok(self.window(&(rows.start + span.start..rows.start + span.end)))
            };
            let (serial, first) = (self.serial, self.first + rows.start);
            return Ok(Self {
                serial,
                first,
                ..Self::from_segments(self.bits, rows.len(), window)?
            });
        }
        let out = Self::new(self.bits, rows.len())?;
        self.copy_to(rows, &out, 0)?;
        Ok(out)
    }

    fn copy_to(&self, rows: Range<usize>, out: &Self, at: usize) -> Result<()> {
        for source in spans(rows.clone(), self.step) {
            let start = at + source.start - rows.start;
            for target in spans(start..start + source.len(), out.step) {
                let (from, to) = (self.window(&source), out.window(&target));
                let from_bit = (from.offset + target.start - start) * self.bits;
                copy_bits(
                    &from.buffer,
                    from_bit,
                    &to.buffer,
                    to.offset * self.bits,
                    target.len() * self.bits,
                )?;
            }
        }
        Ok(())
    }

    /// The values in host memory, from bit 0 on. Waits for the device.
    pub fn download(&self) -> Result<HostBuffer> {
        gpu::download(&self.on_words()?.buffer_ranges())
    }

    /// The same values, which are copied unless each segment starts on a word.
    pub(super) fn on_words(&self) -> Result<Self> {
        match self.segments.iter().all(|segment| (segment.offset * self.bits).is_multiple_of(32)) {
            true => Ok(self.clone()),
            false => Self::concat(&[self]),
        }
    }

    /// Where its values lie, if they start [on words](Self::on_words).
    pub(super) fn buffer_ranges(&self) -> Vec<BufferRange<'_>> {
        let ranges = self.segments.iter().zip(self.spans()).map(|(segment, rows)| {
            let start = segment.offset * self.bits / 8;
            let bytes = start..start + (rows.len() * self.bits).div_ceil(8);
            BufferRange { buffer: &segment.buffer, bytes }
        });
        ranges.collect()
    }

    /// Reads the values to the host. This is for the few values that decide how work is planned.
    pub fn read<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(self.download()?.as_slice()))
    }
}

/// Copies `count` bits from one buffer to another, at any two bit positions.
pub(crate) fn copy_bits(
    source: &Buffer,
    source_bit: usize,
    out: &Buffer,
    out_bit: usize,
    count: usize,
) -> Result<()> {
    Dispatch::new("column/copy")
        .bind("source", source)
        .bind("out", out)
        .param("source_bit", source_bit)
        .param("out_bit", out_bit)
        .param("count", count)
        .run_tiled(Tiling::of((out_bit % 32 + count).div_ceil(32), 1..=32))
}
