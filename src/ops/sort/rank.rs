//! Multiway merge sort by ranking, for few rows. It compares whole keys, so it takes a few launches
//! and no wait, where a radix sort takes three launches for each byte of the key, and strings take
//! several waits for every seven bytes. The fewest rows take one pass, in which each is compared with
//! every other.

use crate::column::{Column, Form, Heap, Pass, Physical, segment_rows};
use crate::error::Result;
use crate::gpu::{ClosedSet, Dispatch, Frequency};
use crate::ops::keys::{PLANE_COUNTS, Plane, bits_for, over_planes, with_planes};

/// A pass makes about this many binary searches for each of [`max_rows`], whatever its own rows.
const SEARCHES: usize = 64;
/// A pass merges at least `2^MIN_FAN_IN_BITS` runs into one.
const MIN_FAN_IN_BITS: usize = 4;
/// At most `2^MAX_SHARING_BITS` threads share a row's searches.
const MAX_SHARING_BITS: usize = 6;
/// This many times more strings than other keys are sorted this way.
const STRING_FACTOR: usize = 4;

/// The most rows that are sorted this way: 65,532 on a GPU. It follows the size of a segment, so
/// that tests with small ones reach the other sorts.
pub(super) fn max_rows() -> Result<usize> {
    Ok((segment_rows(32)? >> 12).max(8))
}

pub(in crate::ops) fn is_few(rows: usize) -> Result<bool> {
    Ok(rows <= max_rows()?)
}

/// Whether [`lesser_strings`] is the quickest way to rank so many distinct strings.
pub(in crate::ops) fn are_few_strings(rows: usize) -> Result<bool> {
    is_few(rows.div_ceil(STRING_FACTOR))
}

/// The stable order of few rows, by planes that one kernel can bind.
pub(super) fn order(planes: &[Plane]) -> Result<Column> {
    let planes = Vec::from_iter(planes.iter().map(|plane| plane.column.clone()));
    sort(with_planes(kernel(), &planes)?, planes[0].len(), false)
}

/// For each of few strings, none of them [long](crate::ops::extent::Extent::has_long), the number
/// of lesser ones. Nulls count as the greatest.
pub(in crate::ops) fn lesser_strings(strings: &Column) -> Result<Column> {
    sort(strings_kernel(strings.declared_pages()?).input("strings", strings), strings.len(), true)
}

fn sort(pass: Pass, rows: usize, gives_ranks: bool) -> Result<Column> {
    let (launch, bits) = (pass.launch(0..rows)?, bits_for(rows as u64 - 1).max(1));
    let affordable_bits = bits_for((SEARCHES * max_rows()? / rows) as u64).max(MIN_FAN_IN_BITS);
    let fan_in_bits = bits.div_ceil(bits.div_ceil(affordable_bits));
    let buffer = |column: &Column| column.values.window(&(0..rows)).buffer;
    let mut order = Column::new(Physical::INDEX, rows, false)?;
    for run_bits in (0..bits).step_by(fan_in_bits) {
        let fan_in_bits = fan_in_bits.min(bits - run_bits);
        let sharing_bits = fan_in_bits.min(MAX_SHARING_BITS);
        let merged = Column::new(Physical::INDEX, rows, false)?;
        launch
            .clone()
            .param("run_rows", 1 << run_bits)
            .param("fan_in", 1 << fan_in_bits)
            .param("sharing_bits", sharing_bits)
            .param("gives_ranks", (gives_ranks && run_bits + fan_in_bits == bits).into())
            .bind("order", &buffer(&order))
            .bind("out", &buffer(&merged))
            .run((rows << sharing_bits).div_ceil(256))?;
        order = merged;
    }
    Ok(order)
}

fn kernel() -> Pass {
    Pass::new(Dispatch::new("ops/sort/rank"))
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
