//! Lays columns of one type end to end.

use arrow::datatypes::DataType;
use itertools::Itertools;

use super::frame::Frame;
use super::search::check_rows;
use super::unify::united;
use crate::column::{Array, Column, Vector, shift_codes};
use crate::error::Result;
use crate::formula::Formula;
use crate::function::Scope;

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
        let width = frames[0].width();
        let mut parts =
            frames.into_iter().map(|frame| frame.arrays()).collect::<Result<Vec<_>>>()?;
        let column =
            |_| concat(&parts.iter_mut().filter_map(Iterator::next).collect::<Result<Vec<_>>>()?);
        Ok(Frame::new(rows, (0..width).map(column).collect::<Result<Vec<_>>>()?))
    }
}

/// One or more arrays as one. Strings, dictionaries and children are shared where the parts share them.
fn concat(parts: &[Array]) -> Result<Array> {
    let mut columns = parts.iter().map(Array::stored_column).collect::<Result<Vec<_>>>()?;
    let bounds = parts.iter().map(Array::bounds).reduce(|a, b| Some(a?.union(b?))).flatten();
    if !columns.iter().map(Column::physical).all_equal() {
        columns = parts.iter().map(Array::column).collect::<Result<_>>()?;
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

fn joined(vectors: &[Vector]) -> Result<Vector> {
    Vector::concat(&vectors.iter().collect::<Vec<_>>())
}
