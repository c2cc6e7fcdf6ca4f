//! Rank (enumeration) sort: sorts few rows by comparing each with every other. That is one launch
//! and no wait, where a radix sort takes three launches for each byte of the key, and strings take
//! several waits for every seven bytes.

use crate::column::{Column, Form, Heap, Pass, Physical, segment_rows};
use crate::error::Result;
use crate::gpu::{ClosedSet, Dispatch, Frequency};
use crate::ops::keys::{PLANE_COUNTS, Plane, over_planes, with_planes};

/// The most rows that are sorted this way: 4,095 on a GPU. It follows the size of a segment, so
/// that tests with small ones reach the other sorts.
pub(super) fn max_rows() -> Result<usize> {
    Ok((segment_rows(32)? >> 16).max(8))
}

pub(in crate::ops) fn is_few(rows: usize) -> Result<bool> {
    Ok(rows <= max_rows()?)
}

/// The stable order of few rows, by planes that one kernel can bind.
pub(super) fn order(planes: &[Plane]) -> Result<Column> {
    let planes = Vec::from_iter(planes.iter().map(|plane| plane.column.clone()));
    count(with_planes(kernel(), &planes)?, planes[0].len())
}

/// For each of few strings, none of them [long](crate::ops::extent::Extent::has_long), the number
/// of lesser ones.
pub(in crate::ops) fn lesser_strings(strings: &Column) -> Result<Column> {
    count(strings_kernel(strings.declared_pages()?).input("strings", strings), strings.len())
}

fn count(pass: Pass, rows: usize) -> Result<Column> {
    let out = Column::new(Physical::INDEX, rows, false)?;
    let window = out.values.window(&(0..rows));
    pass.launch(0..rows)?
        .bind("out", &window.buffer)
        .param("out_offset", window.offset)
        .run(rows)?;
    Ok(out)
}

fn kernel() -> Pass {
    Pass::new(Dispatch::new("ops/sort/count"))
}

fn strings_kernel(pages: usize) -> Pass {
    kernel().form("strings", Form::strings(pages).nullable(true))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for count in PLANE_COUNTS {
        let often = if count <= 2 { Frequency::Always } else { Frequency::Common };
        set.add(often, over_planes(kernel(), count).declared());
    }
    for pages in Heap::DECLARED_PAGES {
        set.add(Frequency::Always.only_if(pages == 1), strings_kernel(pages).declared());
    }
}
