//! Lays the contents of nested rows end to end, as Arrow has them.

use arrow::array::{Array as _, ArrayData, ArrayRef, make_array};
use arrow::buffer::{BooleanBuffer, Buffer as HostBuffer, NullBuffer};
use arrow::datatypes::DataType;

use super::{constant, wide};
use crate::column::{Array, Column, MAX_ROWS, Physical, Vector};
use crate::error::{Error, Result};
use crate::formula::ArithOp::{Add, Div, Mul, Rem, Shr, Sub};
use crate::formula::{CompareOp, Formula, Function};
use crate::ops::cumulative::{Running, running};
use crate::ops::take::{gather, scatter};

/// A null list has no items; beneath any other null row, the children are null.
pub(in crate::ops) fn export(array: &Array) -> Result<ArrayRef> {
    let rows = array.column()?;
    let (offsets, child_rows) = match array.data_type() {
        DataType::List(_) => list_items(&rows, Physical::INDEX, i32::MAX as usize)?,
        DataType::LargeList(_) => list_items(&rows, Physical::U64, MAX_ROWS)?,
        &DataType::FixedSizeList(_, size) => (Vec::new(), fixed_size_items(&rows, size as usize)?),
        _ => (Vec::new(), rows.clone()),
    };
    let child = |child: &Array| Ok(child.gathered(&child_rows)?.to_arrow()?.to_data());
    let validity = rows.validity.as_ref().map(Vector::download).transpose()?;
    let data = ArrayData::builder(array.data_type().clone())
        .len(array.len())
        .buffers(offsets)
        .nulls(validity.map(|bits| NullBuffer::new(BooleanBuffer::new(bits, 0, array.len()))))
        .child_data(array.children().iter().map(child).collect::<Result<_>>()?)
        .align_buffers(true);
    // SAFETY: the children are valid arrays of their fields' types, each with a row for every one of
    // `child_rows`. That is the number that the type implies, or the last of the ascending offsets.
    Ok(make_array(unsafe { data.skip_validation(true) }.build()?))
}

fn check_items(count: usize, most: usize) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(Error::Unsupported(format!("lists of {count} items in all; this type holds {most}")))
}

/// The offsets of `lists`, and the row in the child of each of their items.
fn list_items(lists: &Column, offset: Physical, most: usize) -> Result<(Vec<HostBuffer>, Column)> {
    let length = wide(lists).arith(Shr, constant(32));
    let lengths = Formula::call(Function::Coalesce, vec![length, constant(0)]).evaluate()?;
    let ends = running(Running::Sum, &lengths, None, Physical::U64)?;
    let offsets = Vector::concat(&[&Vector::zeros(64, 1)?, &ends.values])?;
    let count = offsets.slice(lists.len()..offsets.len())?.read::<u64>()?[0] as usize;
    check_items(count, most)?;

    // Each list with items marks the first of them with its number, which the others then inherit.
    let starts = wide(&ends).arith(Sub, wide(&lengths));
    let is_empty = wide(&lengths).compare(CompareOp::Eq, constant(0));
    let marked = is_empty.if_else(constant(MAX_ROWS), starts.clone()).cast(Physical::INDEX);
    let marks = Column::zeros(Physical::INDEX, count)?;
    scatter(&marks, &marked.evaluate()?, &Column::row_numbers(lists.len())?)?;
    let owners = running(Running::Max, &marks, None, Physical::INDEX)?;

    let moves = wide(&lists.without_validity()).arith(Sub, starts).cast(Physical::INDEX);
    let items = Formula::column(gather(&moves.evaluate()?, &owners)?)
        .arith(Add, Formula::column(Column::row_numbers(count)?));
    let offsets = wide(&Column::plain(ends.kind, offsets)).cast(offset).evaluate()?;
    Ok((vec![offsets.values.download()?], items.evaluate()?))
}

/// The row in the child of each item of `lists`; null if its list is.
fn fixed_size_items(lists: &Column, size: usize) -> Result<Column> {
    check_items(lists.len() * size, MAX_ROWS)?;
    let positions = Formula::column(Column::row_numbers(lists.len() * size)?);
    let size = Formula::literal(Physical::INDEX, Some(size as u128));
    let owners = gather(lists, &positions.clone().arith(Div, size.clone()).evaluate()?)?;
    Formula::column(owners)
        .arith(Mul, size.clone())
        .arith(Add, positions.arith(Rem, size))
        .evaluate()
}
