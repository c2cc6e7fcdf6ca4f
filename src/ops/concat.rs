//! Lays columns of one type end to end.

use std::sync::Arc;

use arrow::datatypes::DataType;
use itertools::Itertools;

use super::frame::Frame;
use super::search::check_rows;
use super::unify::united;
use crate::column::{Array, Column, Heap, Vector, shift_codes};
use crate::error::Result;
use crate::formula::Formula;
use crate::function::Scope;
use crate::gpu;

/// Heaps of this size together are copied whole, with the strings that no row shows, unless they are
/// more than one in so many parts of the spare memory.
const SMALL_HEAP_BYTES: usize = 4 << 20;
const SMALL_HEAP_PARTS: usize = 256;

impl Frame {
    /// The rows of one or more frames of the same types.
    pub fn concat(frames: Vec<Frame>) -> Result<Frame> {
        let mut frames = frames.into_iter().map(Frame::compact).collect::<Result<Vec<_>>>()?;
        let rows = frames.iter().map(Frame::rows).sum();
        check_rows("a result", rows)?;
        frames.retain({
            let mut first = rows == 0;
            move |frame| std::mem::take(&mut first) || frame.rows() > 0
        });
        if frames.len() == 1 {
            return Ok(frames.remove(0));
        }
        // Strings that all frames gather from one array stay a gather, of indices that are joined.
        let sources =
            Vec::from_iter((0..frames[0].width()).map(|at| Self::common_source(&frames, at)));
        let arrays = |frame: Frame| frame.with_indices_of(&sources).arrays();
        let mut parts = frames.into_iter().map(arrays).collect::<Result<Vec<_>>>()?;
        sources.iter().try_fold(Frame::new(rows, []), |frame, source| {
            let parts = parts.iter_mut().filter_map(Iterator::next).collect::<Result<Vec<_>>>()?;
            let array = concat(&parts)?;
            let Some(source) = source else {
                return Ok(frame.append_columns(Frame::new(rows, [array])));
            };
            frame.append_gathered(
                &Frame::over(source.rows(), [source.clone()]),
                &Formula::column(array.column()?),
            )
        })
    }
}

/// One or more arrays as one. Strings, dictionaries and children are shared where the parts share them.
fn concat(parts: &[Array]) -> Result<Array> {
    let mut columns = parts.iter().map(Array::stored_column).collect::<Result<Vec<_>>>()?;
    let bounds = parts.iter().map(Array::bounds).reduce(|a, b| Some(a?.union(b?))).flatten();
    if !columns.iter().map(Column::physical).all_equal() {
        columns = parts.iter().map(Array::column).collect::<Result<_>>()?;
    }
    if !columns.iter().map(|column| &column.heap).all_equal() {
        share_small_heaps(parts, &mut columns)?;
    }
    let (first, lengths) = (&parts[0], || parts.iter().map(Array::len));
    check_rows("a column", lengths().sum())?;
    let valid = |column: &Column| Ok(Formula::is_valid(column).evaluate()?.values);
    let validity = match columns.iter().any(Column::nullable) {
        true => Some(joined(&columns.iter().map(valid).collect::<Result<Vec<_>>>()?)?),
        false => None,
    };
    let values = joined(&columns.iter().map(|column| column.values.clone()).collect::<Vec<_>>())?;
    let rows = Column { values, validity, ..columns[0].clone() };
    if columns.iter().any(|column| column.heap != rows.heap) {
        return Scope::new(rows.len()).strings_of(parts, rows);
    }
    if parts.iter().all(|part| part.shares_contents_with(first)) {
        return Ok(first.with_rows(rows).with_bounds(bounds));
    }
    // Each part's dictionary codes or child row numbers are offset by the sizes of the parts before
    // it.
    let shifts = |size: fn(&Array) -> usize| {
        let starts = parts
            .iter()
            .scan(0, move |end, part| Some(std::mem::replace(end, *end + size(part) as u64)));
        lengths().zip(starts)
    };
    if first.dictionary().is_some() {
        let entries =
            concat(&parts.iter().filter_map(Array::dictionary).cloned().collect::<Vec<_>>())?;
        let sizes = shifts(|part| part.dictionary().map_or(0, Array::len));
        return united(first.data_type(), &entries, &rows, sizes);
    }
    let child = |at: usize| {
        concat(&parts.iter().map(|part| part.children()[at].clone()).collect::<Vec<_>>())
    };
    let children = (0..first.children().len()).map(child).collect::<Result<_>>()?;
    let child_rows = |part: &Array| match (part.data_type(), part.children()) {
        (_, []) | (DataType::FixedSizeList(_, 0), _) => 0,
        (DataType::FixedSizeList(_, size), [items]) => items.len() / *size as usize,
        (_, [first, ..]) => first.len(),
    };
    let moved = shift_codes(&rows, shifts(child_rows), rows.physical())?;
    Ok(Array::new(first.data_type().clone(), moved).with_children(children))
}

/// Points the string `columns` of `parts` into one heap, if only one has bytes or all are small enough
/// to copy whole. That needs no wait for the device, as measuring the strings does.
fn share_small_heaps(parts: &[Array], columns: &mut [Column]) -> Result<()> {
    let heap_of = |column: &Column| column.heap.clone().expect("strings have a heap");
    let mut heaps = Vec::from_iter(columns.iter().map(heap_of).filter(|heap| heap.bytes() > 0));
    heaps.sort_by_key(Arc::as_ptr);
    heaps.dedup();
    if heaps.len() <= 1 {
        let only = heaps.pop().unwrap_or_else(|| heap_of(&columns[0]));
        columns.iter_mut().for_each(|column| column.heap = Some(only.clone()));
        return Ok(());
    }
    let bytes: usize = heaps.iter().map(|heap| heap.bytes()).sum();
    if bytes > gpu::affordable_bytes(SMALL_HEAP_BYTES, SMALL_HEAP_PARTS)? {
        return Ok(());
    }
    let (shared, shifts) = Heap::end_to_end(&heaps)?;
    for (part, column) in parts.iter().zip(columns) {
        match heaps.binary_search_by_key(&Arc::as_ptr(&heap_of(column)), Arc::as_ptr) {
            Ok(at) => *column = Scope::new(part.len()).moved_to(part, &shared, shifts[at])?,
            Err(_) => column.heap = Some(shared.clone()),
        }
    }
    Ok(())
}

fn joined(vectors: &[Vector]) -> Result<Vector> {
    Vector::concat(&vectors.iter().collect::<Vec<_>>())
}
