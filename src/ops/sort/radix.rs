//! A stable LSD radix sort of a few segments, 8 bits a pass.

use super::trial::TRIAL;
use crate::column::{Column, Form, Pass, Physical};
use crate::error::Result;
use crate::gpu::overrides::{self, Route};
use crate::gpu::{self, Buffer, ClosedSet, Dispatch, Frequency, Limits};
use crate::ops::keys::{Plane, over_planes};

/// The rows that one thread ranks in a tile. Larger tiles make longer writes, and this is the most
/// that lets two workgroups share the 48 KiB which an NVIDIA core gives them.
const ITEMS: usize = 21;
/// Each subgroup has 1 KiB of counters, in the tile's memory.
const MAX_SUBGROUPS: usize = 8;
/// A block is one tile unless that needs more workgroups than this. Neighbouring tiles then run
/// together and complete each other's partly written cache lines, which is 12% faster on an H100.
const MAX_BLOCKS: usize = 65_535;
/// The blocks whose counts one workgroup sums.
pub(super) const CHUNK_BLOCKS: usize = 128;
/// The rows of one block of msl-overrides/sort_scatter.metal. `MAX_BLOCKS` of them cover any
/// segment.
pub(super) const OVERRIDE_TILE: usize = 256 * 22;
/// A pass binds every segment of its three outputs, and tests a row against each.
pub(super) const MAX_SEGMENTS: usize = 4;

/// Sorts by `key`. Returns its planes if `keep_key`, then `payload`, all in the new order.
pub(super) fn radix_sort(
    key: Vec<Plane>,
    payload: Option<Column>,
    keep_key: bool,
) -> Result<Vec<Column>> {
    let route = match key[0].column.values.spans().count() {
        1 => overrides::route(&TRIAL, key[0].column.len())?,
        _ => Route::WGSL,
    };
    let widths: Vec<_> = key.iter().map(|plane| plane.bits).collect();
    let mut columns: Vec<_> = key.into_iter().map(|plane| plane.column).chain(payload).collect();
    for (plane, bits) in widths.into_iter().enumerate() {
        // Unless the key is kept, the pass over a plane's last digit does not write that plane.
        let index = if keep_key { plane } else { 0 };
        let passes = bits.div_ceil(8).max(1);
        for pass in 0..passes {
            let digits = columns.remove(index);
            let (digits, moved) =
                sort_digit(&route, &digits, 8 * pass, &columns, keep_key || pass + 1 < passes)?;
            columns = moved;
            columns.splice(index..index, digits);
        }
    }
    Ok(columns)
}

/// A stable pass over the 8 bits of `keys` from `shift` up.
pub(super) fn sort_digit(
    route: &Route,
    keys: &Column,
    shift: usize,
    carried: &[Column],
    keep_keys: bool,
) -> Result<(Option<Column>, Vec<Column>)> {
    let (rows, limits) = (keys.len(), gpu::limits()?);
    let tile = if route.is_wgsl() { threads(limits) * ITEMS } else { OVERRIDE_TILE };
    let (spans, segment_rows) = (Vec::from_iter(keys.values.spans()), keys.values.segment_rows());
    let block_rows = rows.min(segment_rows).div_ceil(MAX_BLOCKS).next_multiple_of(tile);
    let blocks: usize = spans.iter().map(|span| span.len().div_ceil(block_rows)).sum();
    let segments = if spans.len() == 1 { 1 } else { MAX_SEGMENTS };
    let each_segment = |pass: Pass| {
        let pass = pass.with(|kernel| kernel.param("shift", shift).param("block_rows", block_rows));
        spans.iter().enumerate().try_for_each(|(index, span)| {
            let first_block = index * segment_rows.div_ceil(block_rows);
            let launch = pass.launch(span.clone())?.param("first_block", first_block);
            route.run(launch, span.len().div_ceil(block_rows))
        })
    };

    let counts = Buffer::new(4 * 256 * blocks)?;
    let histogram = histogram_kernel(segments).with(|kernel| kernel.bind("counts", &counts));
    each_segment(histogram.input("keys", keys))?;
    let (chunk_counts, chunks) =
        (offsets(&counts, blocks, CHUNK_BLOCKS)?, blocks.div_ceil(CHUNK_BLOCKS));
    let totals =
        if chunks == 1 { chunk_counts.clone() } else { offsets(&chunk_counts, chunks, chunks)? };

    let mut scatter = scatter_kernel(limits, segments, keep_keys, carried.len()).with(|kernel| {
        kernel
            .bind("counts", &counts)
            .bind("chunk_counts", &chunk_counts)
            .bind("totals", &totals)
            .param("chunk_blocks", CHUNK_BLOCKS)
            .param("segment_rows", segment_rows)
            .param("keep_keys", keep_keys.into())
            .param("columns", carried.len())
    });
    let mut output = |name: &str| -> Result<Column> {
        let out = Column::new(Physical::INDEX, rows, false)?;
        for index in 0..segments {
            let suffix = if index == 0 { String::new() } else { format!("_{index}") };
            // No row goes to a segment that the column lacks.
            let buffer = match spans.get(index) {
                Some(span) => out.values.window(span).buffer,
                None => Buffer::new(4)?,
            };
            scatter =
                scatter.clone().with(|kernel| kernel.bind(format!("out_{name}{suffix}"), &buffer));
        }
        Ok(out)
    };
    let sorted = keep_keys.then(|| output("keys")).transpose()?;
    let moved =
        Pass::LISTED[..carried.len()].iter().map(|name| output(name)).collect::<Result<_>>()?;
    each_segment(scatter.input("keys", keys).list(carried)?)?;
    Ok((sorted, moved))
}

/// Turns `rows` rows of counts into offsets within their chunks, and returns each chunk's counts.
fn offsets(counts: &Buffer, rows: usize, chunk_rows: usize) -> Result<Buffer> {
    let chunks = rows.div_ceil(chunk_rows);
    let totals = Buffer::new(4 * 256 * chunks)?;
    let kernel =
        Dispatch::new("ops/sort/offsets").param("rows", rows).param("chunk_rows", chunk_rows);
    kernel.bind("counts", counts).bind("totals", &totals).run(chunks)?;
    Ok(totals)
}

/// The threads of a scattering workgroup.
fn threads(limits: Limits) -> usize {
    (MAX_SUBGROUPS * limits.min_subgroup as usize).min(256)
}

fn histogram_kernel(segments: usize) -> Pass {
    Pass::new(Dispatch::new("ops/sort/histogram").define("segments", segments))
        .form("keys", Form::INDEX)
}

fn scatter_kernel(limits: Limits, segments: usize, keep_keys: bool, carried: usize) -> Pass {
    let kernel = Dispatch::new("ops/sort/scatter")
        .define("segments", segments)
        .define("threads", threads(limits))
        .define("items", ITEMS)
        .define("subgroups", threads(limits) / limits.min_subgroup as usize)
        .define("wide_subgroups", limits.max_subgroup > 32)
        .define("keep_keys", keep_keys);
    over_planes(Pass::new(kernel).form("keys", Form::INDEX), carried)
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    set.add(Frequency::Common, Dispatch::new("ops/sort/offsets"));
    for segments in [1, MAX_SEGMENTS] {
        let often = Frequency::Common.only_if(segments == 1);
        set.add(often, histogram_kernel(segments).declared());
        for (keep_keys, carried) in [(true, 0), (true, 1), (true, 2), (false, 1), (false, 2)] {
            set.add(often, scatter_kernel(set.limits, segments, keep_keys, carried).declared());
        }
    }
}
