//! From arrow-rs to the device.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array as ArrowArray, ArrayData, BooleanBufferBuilder, OffsetSizeTrait, make_array,
};
use arrow::buffer::{BooleanBuffer, Buffer as HostBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use itertools::iproduct;

use super::array::MAX_ROWS;
use super::host_chunks::as_views;
use super::vector::Segment;
use super::{Array, Column, Form, Heap, Kind, Pass, Physical, Vector, check_type, views};
use crate::error::{Error, Result};
use crate::gpu::{self, Buffer, ClosedSet, Dispatch, Frequency, batch};

/// Checks that `chunks` can be one column, and returns those with rows, or else the first.
pub(crate) fn check_chunks<'a>(chunks: &[&'a dyn ArrowArray]) -> Result<Vec<&'a dyn ArrowArray>> {
    let first = *chunks
        .first()
        .ok_or_else(|| Error::InvalidInput("a column needs at least one chunk".into()))?;
    let data_type = first.data_type();
    check_type(data_type)?;
    if let Some(other) = chunks.iter().find(|chunk| chunk.data_type() != data_type) {
        let other = other.data_type();
        return Err(Error::InvalidInput(format!(
            "chunks must share one type, not {data_type} and {other}"
        )));
    }
    match chunks.iter().map(|chunk| chunk.len()).sum() {
        0 => Ok(vec![first]),
        1..=MAX_ROWS => Ok(chunks.iter().copied().filter(|chunk| !chunk.is_empty()).collect()),
        len => Err(Error::Unsupported(format!("a column of {len} rows; the limit is {MAX_ROWS}"))),
    }
}

/// Imports what [`check_chunks`] returned, if it is not nested. Chunks of a dictionary type must
/// share their dictionary.
pub(crate) fn import(chunks: &[&dyn ArrowArray]) -> Result<Array> {
    let (data_type, len) = (chunks[0].data_type(), chunks.iter().map(|chunk| chunk.len()).sum());
    let physical = Physical::of(data_type)?;
    batch(|| {
        if data_type.is_null() {
            return Ok(
                Array::new(DataType::Null, Column::nulls(physical, len)?).with_null_count(len)
            );
        }
        let nulls = chunks.iter().map(|chunk| chunk.null_count()).sum();
        if let Some(strings) =
            chunks.iter().map(|&chunk| as_views(chunk)).collect::<Option<Vec<_>>>()
        {
            return Ok(
                Array::new(data_type.clone(), views::import(&strings)?).with_null_count(nulls)
            );
        }
        let data: Vec<_> = chunks.iter().map(|chunk| chunk.to_data()).collect();
        let column = Column { validity: import_validity(&data)?, ..values(&data, physical)? };
        let dictionary = data[0]
            .child_data()
            .first()
            .map(|values| import(&check_chunks(&[&make_array(values.clone())])?));
        let array = Array::new(data_type.clone(), column).with_dictionary(dictionary.transpose()?);
        Ok(array.with_null_count(nulls))
    })
}

fn values(chunks: &[ArrayData], physical: Physical) -> Result<Column> {
    let vector = match chunks[0].data_type() {
        DataType::Utf8 | DataType::Binary => return strings_from_offsets::<i32>(chunks),
        DataType::LargeUtf8 | DataType::LargeBinary => return strings_from_offsets::<i64>(chunks),
        DataType::FixedSizeBinary(_) => {
            let listed = |data: &ArrayData| {
                Ok(cast(&make_array(data.clone()), &DataType::LargeBinary)?.to_data())
            };
            return strings_from_offsets::<i64>(
                &chunks.iter().map(listed).collect::<Result<Vec<_>>>()?,
            );
        }
        DataType::Boolean => {
            let bits = chunks.iter().map(|data| {
                BooleanBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
            });
            bitmap(bits.collect())?
        }
        _ => fixed_width(chunks, physical.bits, 0)?,
    };
    Ok(Column::plain(physical.kind, vector))
}

/// The validity bitmap of `chunks`, if they have a null.
pub(crate) fn import_validity(chunks: &[ArrayData]) -> Result<Option<Vector>> {
    let bits = |data: &ArrayData| {
        data.nulls()
            .map_or_else(|| BooleanBuffer::new_set(data.len()), |nulls| nulls.inner().clone())
    };
    let has_nulls = chunks.iter().any(|data| data.null_count() > 0);
    has_nulls.then(|| bitmap(chunks.iter().map(bits).collect())).transpose()
}

fn bitmap(mut chunks: Vec<BooleanBuffer>) -> Result<Vector> {
    // Chunks of bits do not meet at byte boundaries, so they are joined before they are copied.
    if chunks.len() > 1 {
        let mut joined = BooleanBufferBuilder::new(chunks.iter().map(BooleanBuffer::len).sum());
        chunks.iter().for_each(|chunk| joined.append_buffer(chunk));
        chunks = vec![joined.finish()];
    }
    let bits = &chunks[0];
    Vector::from_segments(1, bits.len(), |rows| {
        let (start, end) = (bits.offset() + rows.start, bits.offset() + rows.end);
        let (buffer, offset) =
            place(&[bits.inner().slice_with_length(start / 8, end.div_ceil(8) - start / 8)], 1)?;
        Ok(Segment { buffer, offset: 8 * offset + start % 8 })
    })
}

/// One element of each chunk's first buffer for every row, starting `skip` elements in.
pub(super) fn fixed_width(chunks: &[ArrayData], bits: usize, skip: usize) -> Result<Vector> {
    let width = bits / 8;
    Vector::from_segments(bits, chunks.iter().map(ArrayData::len).sum(), |rows| {
        let parts = overlapping(chunks, ArrayData::len, rows).map(|(data, rows)| {
            data.buffers()[0]
                .slice_with_length((data.offset() + skip + rows.start) * width, rows.len() * width)
        });
        let (buffer, offset) = place(&parts.collect::<Vec<_>>(), width)?;
        Ok(Segment { buffer, offset: offset / width })
    })
}

/// Makes `parts` readable on the device, at a byte offset that is a multiple of their elements' `width`.
fn place(parts: &[HostBuffer], width: usize) -> Result<(Buffer, usize)> {
    if let [only] = parts
        && (only.as_ptr() as usize).is_multiple_of(width)
        && let Some(wrapped) = gpu::wrap(only)?
    {
        return Ok(wrapped);
    }
    Ok((Buffer::holding(&parts.iter().map(HostBuffer::as_slice).collect::<Vec<_>>(), width)?, 0))
}

/// Treats `items` as concatenated, and yields each one that overlaps `range`, with the overlap
/// relative to that item's start.
pub(crate) fn overlapping<T>(
    items: &[T],
    len: fn(&T) -> usize,
    range: Range<usize>,
) -> impl Iterator<Item = (&T, Range<usize>)> {
    let placed = items
        .iter()
        .scan(0, move |end, item| Some((item, std::mem::replace(end, *end + len(item)))));
    placed
        .map(move |(item, start)| {
            (
                item,
                range.start.saturating_sub(start)..range.end.saturating_sub(start).min(len(item)),
            )
        })
        .filter(|(_, overlap)| !overlap.is_empty())
}

/// The offsets at which each row of `chunks` starts and ends.
pub(crate) fn import_offsets<O: OffsetSizeTrait>(chunks: &[ArrayData]) -> Result<(Column, Column)> {
    let offsets = |skip| {
        fixed_width(chunks, 8 * size_of::<O>(), skip)
            .map(|vector| Column::plain(Kind::Unsigned, vector))
    };
    Ok((offsets(0)?, offsets(1)?))
}

fn strings_from_offsets<O: OffsetSizeTrait>(chunks: &[ArrayData]) -> Result<Column> {
    let (mut bytes, mut shifts, mut placed) = (Vec::new(), Vec::new(), 0u64);
    for data in chunks.iter().filter(|data| !data.is_empty()) {
        let offsets = &data.buffer::<O>(0)[..=data.len()];
        let (start, end) = (offsets[0].as_usize(), offsets[data.len()].as_usize());
        let too_long = |pair: &[O]| (pair[1] - pair[0]).as_usize() > i32::MAX as usize;
        if too_long(&[offsets[0], offsets[data.len()]]) && offsets.windows(2).any(too_long) {
            return Err(Error::Unsupported("a single string of 2 GiB or more".into()));
        }
        bytes.push(data.buffers()[1].slice_with_length(start, end - start));
        shifts.push(placed.wrapping_sub(start as u64));
        placed += (end - start) as u64;
    }
    let heap = Arc::new(Heap::of_offsets(bytes));
    let (starts, ends) = import_offsets::<O>(chunks)?;
    let kernel = views_kernel(heap.declared_pages()?, starts.values.bits())
        .try_with(|kernel| Ok(heap.bind(kernel, "text")?.0))?;
    let pass = with_chunks(kernel, chunks.iter().map(ArrayData::len).zip(shifts))?
        .input("starts", &starts)
        .input("ends", &ends);
    Ok(Column { heap: Some(heap), ..pass.collect(Physical::VIEW, starts.len(), false)? })
}

/// `codes` as `physical` integers, with each chunk's shift added to its codes. A chunk is given as
/// (rows, shift).
pub(crate) fn shift_codes(
    codes: &Column,
    chunks: impl Iterator<Item = (usize, u64)>,
    physical: Physical,
) -> Result<Column> {
    let pass = with_chunks(shift_kernel(), chunks)?.input("codes", codes);
    Ok(Column { validity: codes.validity.clone(), ..pass.collect(physical, codes.len(), false)? })
}

/// Binds the table of wgsl/lib/chunks.wgsl, from each chunk's rows and shift.
pub(super) fn with_chunks(
    kernel: Pass,
    chunks: impl Iterator<Item = (usize, u64)>,
) -> Result<Pass> {
    let mut end_row = 0;
    let entry = |(rows, shift)| {
        end_row += rows as u64;
        [end_row, shift]
    };
    let table: Vec<_> = chunks.map(entry).collect();
    let buffer = Buffer::holding(&[bytemuck::cast_slice(&table)], 16)?;
    Ok(kernel.with(|kernel| kernel.param("chunk_count", table.len()).bind("chunks", &buffer)))
}

fn views_kernel(pages: usize, offset_bits: usize) -> Pass {
    Pass::new(Dispatch::new("column/views_from_offsets").define("pages", pages))
        .forms(&["starts", "ends"], Form::bits(offset_bits))
}

fn shift_kernel() -> Pass {
    Pass::new(Dispatch::new("column/codes_shift")).form("codes", Form::ANY_INTEGER.nullable(true))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for (pages, offset_bits) in iproduct!(Heap::DECLARED_PAGES, [32, 64]) {
        let kernel = views_kernel(pages, offset_bits).declared_writing(128, false);
        set.add(Frequency::Common.only_if(pages == 1), kernel);
    }
    for bits in [8, 16, 32, 64] {
        set.add(
            Frequency::Common.only_if(bits >= 32),
            shift_kernel().declared_writing(bits, false),
        );
    }
}
