//! Reads a source.

use std::collections::HashSet;

use super::room::Room;
use super::rows::{Rows, cut};
use crate::column::{MAX_ROWS, check_type};
use crate::error::{Error, Result};
use crate::ops::{Base, Frame};
use crate::plan::bind::Bound;
use crate::plan::files::{KeyRange, Needed};
use crate::plan::host::Table;
use crate::plan::op::Op;
use crate::plan::schema::Schema;
use crate::plan::source::Source;

/// Whether the columns that the plan has yet to import take at most `bytes`. Refuses a column that
/// the device cannot hold.
pub(super) fn fits(bound: &Bound, mut bytes: usize) -> Result<bool> {
    let (mut tables, mut seen) = (Vec::new(), HashSet::new());
    for step in bound.steps() {
        let Op::Scan { source, .. } = &step.op else { continue };
        let source = bound.source(source)?;
        for (name, data_type) in step.schema.fields() {
            let blame = |error: Error| {
                error.followed_by(&format!(" (column {name:?} of {:?})", source.name()))
            };
            check_type(data_type).map_err(blame)?;
            if source.files().is_none()
                && let Base::Host(column) = source.column(name)?
                && seen.insert(column.chunks().as_ptr())
                && !column.is_resident()
            {
                tables.push(Table::new(source.row_count(), vec![column.chunks().to_vec()]));
            }
        }
        if let Some(files) = source.files() {
            let (piece, fields) =
                (files.scan.all()?, source.schema().positions(step.schema.names())?);
            let own = piece.rows().saturating_mul(files.scan.row_bytes(&fields, &piece));
            let (Some(rest), ..=MAX_ROWS) = (bytes.checked_sub(own), piece.rows()) else {
                return Ok(false);
            };
            bytes = rest;
        }
    }
    // The buffers' sizes are a bound that takes no pass over the strings. Only a string's view is larger there.
    let chunks = tables.iter().flat_map(|table| table.chunks(0));
    let most: usize = chunks.map(|chunk| chunk.get_buffer_memory_size() + 24 * chunk.len()).sum();
    Ok(most <= bytes || tables.iter().map(Table::bytes).sum::<usize>() <= bytes)
}

pub(super) fn scan<'a>(
    source: &'a Source,
    schema: &Schema,
    needed: Needed,
    ranges: &[KeyRange],
    room: Room,
) -> Result<Rows<'a>> {
    if let Some(files) = source.files() {
        let fields = source.schema().positions(schema.names())?;
        let all = files.select(source.schema(), needed, ranges)?;
        let rows = room.rows(files.scan.row_bytes(&fields, &all));
        return Ok(Rows::of(
            all.cut(rows).into_iter().map(move |piece| files.read(&fields, &piece)),
        ));
    }
    let (rows, columns) = (source.row_count(), schema.names().map(|name| source.column(name)));
    if room.is_whole() {
        let columns = columns.map(Result::<&Base>::cloned).collect::<Result<Vec<_>>>()?;
        return Ok(Rows::one(Frame::over(rows, columns)));
    }
    let (mut on_host, mut on_device, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for column in columns {
        match column? {
            Base::Host(column) => {
                places.push((true, on_host.len()));
                on_host.push(column.chunks().to_vec());
            }
            other => {
                places.push((false, on_device.len()));
                on_device.push(other.array()?);
            }
        }
    }
    let (table, resident) = (Table::new(rows, on_host), Frame::new(rows, on_device));
    if resident.width() == 0 {
        return Ok(Rows::Host(table));
    }
    let order = places
        .into_iter()
        .map(|(on_host, at)| if on_host { resident.width() + at } else { at })
        .collect();
    let mut start = 0;
    let pieces = cut(table, room, resident.row_bytes()).map(move |piece| {
        start += piece.rows();
        Ok(resident.slice(start - piece.rows()..start)?.beside(piece.import()?))
    });
    Ok(Rows::of(pieces).pick(order))
}
