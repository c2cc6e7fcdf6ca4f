//! Merge by ranking, for columns that have too many segments, or too little memory, for a radix
//! pass to write them whole. Each segment is radix-sorted alone, and then every row finds its
//! position by binary search in the other segments.

use std::ops::Range;

use itertools::iproduct;

use super::radix::{MAX_SEGMENTS, radix_sort};
use crate::column::{Column, Form, Pass, Physical};
use crate::error::Result;
use crate::gpu::{self, ClosedSet, Dispatch, Frequency};
use crate::ops::keys::Plane;
use crate::ops::take::scatter;

/// One row in this many searches the whole of another segment. The rest search only between those
/// rows' results, in about 6 steps instead of 28.
const GAP: usize = 32;

/// Sorts at least one row by a `key` of one or two planes. Returns those if `keep_key`, and then
/// `payload`, in the new order.
pub(super) fn sort_planes(
    key: Vec<Plane>,
    payload: Option<Column>,
    keep_key: bool,
) -> Result<Vec<Column>> {
    let (rows, planes) = (key[0].column.len(), key.len());
    let spans: Vec<_> = key[0].column.values.spans().collect();
    // A pass writes whole new columns, which the pool rounds up. Segment by segment it needs less.
    let pass_bytes = 5 * rows * (planes + usize::from(payload.is_some()));
    if spans.len() == 1 || spans.len() <= MAX_SEGMENTS && pass_bytes <= gpu::spare_bytes()? {
        return radix_sort(key, payload, keep_key);
    }
    let segment = |span: Range<usize>| {
        let sliced_key = key
            .iter()
            .map(|plane| Ok(Plane { column: plane.column.slice(span.clone())?, bits: plane.bits }));
        let payload = payload.as_ref().map(|payload| payload.slice(span.clone())).transpose()?;
        Ok((sliced_key.collect::<Result<_>>()?, payload))
    };
    let segments = spans.into_iter().map(segment).collect::<Result<Vec<_>>>()?;
    let wanted = if keep_key { 0 } else { planes }..planes + usize::from(payload.is_some());
    // Each segment is then freed by the first pass over it.
    drop((key, payload));
    let runs = segments.into_iter().map(|(key, payload)| radix_sort(key, payload, true));
    let runs = runs.collect::<Result<Vec<_>>>()?;

    let merged = wanted
        .clone()
        .map(|_| Column::new(Physical::INDEX, rows, false))
        .collect::<Result<Vec<_>>>()?;
    for (index, run) in runs.iter().enumerate() {
        let positions = Column::new(Physical::INDEX, run[0].len(), false)?;
        for (turn, other) in (0..runs.len()).filter(|&other| other != index).enumerate() {
            let search = |step| search(&run[..planes], &runs[other][..planes], other < index, step);
            let count = run[0].len().div_ceil(GAP) + 1;
            let marks = search(Step::Mark).collect(Physical::INDEX, count, false)?;
            search(if turn == 0 { Step::Start } else { Step::Resume })
                .window("marks", &marks, 0..count)
                .write(&positions, 0..positions.len())?;
        }
        for (out, source) in merged.iter().zip(&run[wanted.clone()]) {
            scatter(out, &positions, source)?;
        }
    }
    Ok(merged)
}

/// What a launch of wgsl/ops/sort/merge.wgsl writes.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// The results of one row in [`GAP`].
    Mark,
    /// Each row's position among two segments.
    Start,
    /// Its position once a further segment is included.
    Resume,
}

/// The kernel's names for the planes of its two segments, the most significant first.
const PLANES: [[&str; 2]; 2] = [["run_high", "run_low"], ["other_high", "other_low"]];

/// The search of `other` for the rows of `run`, which are the sorted planes of two segments.
fn search(run: &[Column], other: &[Column], is_earlier: bool, step: Step) -> Pass {
    let pass = kernel(run.len(), step).with(|kernel| {
        kernel
            .param("run_rows", run[0].len())
            .param("other_rows", other[0].len())
            .param("earlier", is_earlier.into())
    });
    let halves = [run, other].into_iter().zip(PLANES);
    let planes = halves.flat_map(|(planes, names)| planes.iter().rev().zip(names));
    planes.fold(pass, |pass, (plane, name)| pass.window(name, plane, 0..plane.len()))
}

fn kernel(planes: usize, step: Step) -> Pass {
    let kernel =
        Dispatch::new("ops/sort/merge").define("gap", GAP).define("resume", step == Step::Resume);
    let pass = Pass::new(kernel)
        .forms(&PLANES[0][..planes], Form::INDEX)
        .forms(&PLANES[1][..planes], Form::INDEX);
    if step == Step::Mark { pass } else { pass.form("marks", Form::INDEX) }
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for (planes, step) in iproduct!([1, 2], [Step::Mark, Step::Start, Step::Resume]) {
        set.add(Frequency::Rare, kernel(planes, step).declared_writing(32, false));
    }
}
