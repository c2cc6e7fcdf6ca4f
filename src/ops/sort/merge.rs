//! Sorts columns of many segments: each segment alone, then every row finds its place by searching
//! the other segments.

use std::ops::Range;

use super::radix::sort_segment;
use crate::column::{Column, Pass, Physical};
use crate::error::Result;
use crate::gpu::Dispatch;
use crate::ops::keys::Plane;
use crate::ops::take::scatter;

/// Sorts at least one row by a `key` of one or two planes. Returns those if `keep_key`, and then
/// `payload`, in the new order.
pub(super) fn sort_planes(
    key: Vec<Plane>,
    payload: Option<Column>,
    keep_key: bool,
) -> Result<Vec<Column>> {
    let (rows, planes) = (key[0].column.len(), key.len());
    let spans: Vec<_> = key[0].column.values.spans().collect();
    if spans.len() == 1 {
        return sort_segment(key, payload, keep_key);
    }
    let segment = |span: Range<usize>| {
        let own = key
            .iter()
            .map(|plane| Ok(Plane { column: plane.column.slice(span.clone())?, bits: plane.bits }));
        let payload = payload.as_ref().map(|payload| payload.slice(span.clone())).transpose()?;
        Ok((own.collect::<Result<_>>()?, payload))
    };
    let segments = spans.into_iter().map(segment).collect::<Result<Vec<_>>>()?;
    let wanted = if keep_key { 0 } else { planes }..planes + usize::from(payload.is_some());
    // Each segment is then freed by the first pass over it.
    drop((key, payload));
    let runs = segments.into_iter().map(|(key, payload)| sort_segment(key, payload, true));
    let runs = runs.collect::<Result<Vec<_>>>()?;

    let merged = wanted
        .clone()
        .map(|_| Column::new(Physical::INDEX, rows, false))
        .collect::<Result<Vec<_>>>()?;
    for (index, run) in runs.iter().enumerate() {
        let positions = Column::row_numbers(run[0].len())?;
        for (other_index, other) in runs.iter().enumerate().filter(|&(other, _)| other != index) {
            let other_rows = other[0].len();
            let kernel = Dispatch::new("ops/sort/merge")
                .param("other_rows", other_rows)
                .param("earlier", usize::from(other_index < index));
            // A key of one plane serves as both halves.
            Pass::new(kernel)
                .input("own_low", &run[0])
                .input("own_high", &run[planes - 1])
                .window("other_low", &other[0], 0..other_rows)
                .window("other_high", &other[planes - 1], 0..other_rows)
                .write(&positions, 0..positions.len())?;
        }
        for (out, source) in merged.iter().zip(&run[wanted.clone()]) {
            scatter(out, &positions, source)?;
        }
    }
    Ok(merged)
}
