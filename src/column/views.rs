//! Imports string views, in time proportional to the bytes that they refer to.
//!
//! A slice, or what a filter or gather has left, still lists every data buffer of the array that it came
//! from. So the chunks of a column may each list thousands of buffers, of which they use few bytes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array as _, BinaryViewArray, Decimal128Array};
use arrow::buffer::Buffer as HostBuffer;
use rayon::prelude::*;

use super::host_chunks::{copy_strings, used_bytes};
use super::import::{fixed_width, import_validity, with_chunks};
use super::{Column, Form, Heap, Kind, Pass, Physical, spans};
use crate::error::Result;
use crate::gpu::{self, ClosedSet, Dispatch, Frequency};

/// The strings are compacted if their heap is this many times as large as the strings and their
/// views. A core copies one string in about the time that the bus takes to upload four.
const MAX_SPARSENESS: usize = 4;
/// A heap of this size is uploaded in less time than it takes to start other threads.
const SMALL_HEAP_BYTES: usize = 64 << 10;
/// What one thread measures or copies at a time.
const JOB_ROWS: usize = 1 << 16;

pub(super) fn import(chunks: &[BinaryViewArray]) -> Result<Column> {
    let (buffers, shifts) = list_buffers(chunks);
    match compact(chunks, &buffers)? {
        Some(chunks) => {
            let (buffers, shifts) = list_buffers(&chunks);
            upload(&chunks, buffers, shifts)
        }
        None => upload(chunks, buffers, shifts),
    }
}

/// The data buffers of all the chunks, and where in that list each chunk's begin.
fn list_buffers(chunks: &[BinaryViewArray]) -> (Vec<HostBuffer>, Vec<u64>) {
    let (mut listed, mut starts) = (Vec::<HostBuffer>::new(), HashMap::new());
    let start = |chunk: &BinaryViewArray| {
        let buffers = chunk.data_buffers();
        *starts.entry(Arc::as_ptr(buffers)).or_insert_with(|| {
            let is_listed = listed.len() >= buffers.len()
                && listed.iter().rev().zip(buffers.iter().rev()).all(|(a, b)| a.ptr_eq(b));
            if !is_listed {
                listed.extend_from_slice(buffers);
            }
            if buffers.is_empty() { 0 } else { (listed.len() - buffers.len()) as u64 }
        })
    };
    let shifts = chunks.iter().map(start).collect();
    (listed, shifts)
}

/// The same rows copied to new buffers, if `buffers` mostly hold other rows' strings.
fn compact(
    chunks: &[BinaryViewArray],
    buffers: &[HostBuffer],
) -> Result<Option<Vec<BinaryViewArray>>> {
    let distinct: HashSet<_> =
        buffers.iter().map(|buffer| (buffer.as_ptr(), buffer.len())).collect();
    let heap_bytes: usize = distinct.iter().map(|(_, bytes)| bytes).sum();
    let view_bytes: usize = chunks.iter().map(|chunk| chunk.views().inner().len()).sum();
    let is_sparse = |used| heap_bytes > SMALL_HEAP_BYTES + MAX_SPARSENESS * (view_bytes + used);
    if !is_sparse(0) {
        return Ok(None);
    }
    // Opening the device refuses a forked child, which would wait for ever on rayon's threads.
    gpu::limits()?;
    let jobs = chunks.iter().flat_map(|chunk| {
        spans(0..chunk.len(), JOB_ROWS).map(|rows| chunk.slice(rows.start, rows.len()))
    });
    let jobs: Vec<_> = jobs.chain([chunks[0].slice(0, 0)]).collect();
    let used = jobs.par_iter().map(used_bytes).sum();
    Ok(is_sparse(used).then(|| jobs.par_iter().map(copy_strings).collect()))
}

fn upload(
    chunks: &[BinaryViewArray],
    buffers: Vec<HostBuffer>,
    shifts: Vec<u64>,
) -> Result<Column> {
    // A view array's own `to_data` would list its buffers.
    let as_numbers = |chunk: &BinaryViewArray| {
        Decimal128Array::new(chunk.views().inner().clone().into(), chunk.nulls().cloned())
            .into_data()
    };
    let data: Vec<_> = chunks.iter().map(as_numbers).collect();
    let mut views = Column::plain(Kind::String, fixed_width(&data, 128, 0)?);
    if shifts.iter().any(|&shift| shift != 0) {
        let lengths = chunks.iter().map(|chunk| chunk.len());
        let kernel = with_chunks(renumber_kernel(), lengths.zip(shifts))?;
        views = kernel.input("views", &views).collect(Physical::VIEW, views.len(), false)?;
    }
    let heap = Some(Arc::new(Heap::of_views(buffers)));
    Ok(Column { validity: import_validity(&data)?, heap, ..views })
}

fn renumber_kernel() -> Pass {
    Pass::new(Dispatch::new("column/views_renumber")).form("views", Form::bits(128))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    set.add(Frequency::Common, renumber_kernel().declared_writing(128, false));
}
