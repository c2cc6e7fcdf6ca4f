//! Top-k by a threshold prefilter and radix select: discards rows by a bound on the key or by its
//! leading digits, and then sorts the few that are left.

use super::{is_few, rank, sort_layout, sort_order};
use crate::column::{Column, Form, Kind, Pass, Physical, Selection, Vector, gather};
use crate::error::Result;
use crate::formula::{CompareOp, Formula, Function, UnaryOp};
use crate::gpu::{ClosedSet, Dispatch, Frequency};
use crate::ops::aggregate::rows_in_each;
use crate::ops::keys::{Layout, Plane, bits_for};

/// The bits of a digit. A histogram of this size is counted in workgroup memory.
const DIGIT_BITS: usize = 12;
/// Sorting this many rows costs about as much as another round of narrowing.
const WORTH_NARROWING: usize = 1 << 19;
/// So many are sorted in one launch.
const MAX_BUCKETS: usize = 2048;
/// The rows of one workgroup in wgsl/ops/sort/least.wgsl.
const MINIMA_TILE: usize = 256 * 64;

/// The first `k` entries of the stable order of `layout`.
pub(in crate::ops) fn top_k(layout: &Layout, k: usize) -> Result<Column> {
    if k == 0 || layout.rows() == 0 {
        return Column::row_numbers(0);
    }
    let spare = WORTH_NARROWING.min(layout.rows() / 16);
    // A narrow key needs only one round of radix select, and has so many ties that a threshold
    // would not help.
    if layout.bits() > DIGIT_BITS
        && let Some(rows) = prefilter(layout, k)?
    {
        return gather(&rows, &radix_select(&layout.gathered(&rows)?, k, spare)?);
    }
    radix_select(layout, k, spare)
}

/// Whether it is worth running [`prefilter`] on this many `rows`.
pub(in crate::ops) fn can_prefilter(rows: usize, k: usize) -> Result<bool> {
    Ok(!is_few(rows)? && (1..=bucket_count(rows)? / 2).contains(&k))
}

/// The ascending numbers of rows that include the first `k` and all that tie with those. `None` if
/// they would be more than half of the rows.
pub(in crate::ops) fn prefilter(layout: &Layout, k: usize) -> Result<Option<Column>> {
    if layout.bits() == 0 || !can_prefilter(layout.rows(), k)? {
        return Ok(None);
    }
    let near = within_bound(layout, k, bucket_count(layout.rows())?)?;
    (near.count() <= layout.rows() / 2).then(|| near.row_numbers()).transpose()
}

/// The number of buckets: a power of two, and no more than the threads, each of which fills one.
fn bucket_count(rows: usize) -> Result<usize> {
    Ok(1 << rank::max_rows()?.min(MAX_BUCKETS).min(256 * rows.div_ceil(MINIMA_TILE)).ilog2())
}

/// Selects rows that include the first `k`: at most about 1.4 `k` of them, if their order is random
/// and few tie. The threshold is the `k`-th smallest of the buckets' minima. `k` buckets each have
/// a row at or below it, so no row above it is needed.
fn within_bound(layout: &Layout, k: usize, buckets: usize) -> Result<Selection> {
    let leading = layout.plane(layout.bits().saturating_sub(32)..layout.bits())?.column;
    let complements = Column::zeros(Physical::INDEX, buckets)?;
    let out = complements.values.window(&(0..buckets)).buffer;
    let pass = minima_kernel().with(|kernel| kernel.param("buckets", buckets).bind("out", &out));
    for (launch, span) in pass.input("keys", &leading).launches(0..leading.len())? {
        launch.run(span.len().div_ceil(MINIMA_TILE))?;
    }
    let order = rank::order(&[Plane { column: complements.clone(), bits: 32 }])?;
    let bucket =
        Formula::take(order, &Formula::literal(Physical::INDEX, Some((buckets - k) as u128)));
    let bound = Formula::take(complements, &bucket).apply(Function::Unary(UnaryOp::BitNot));
    Selection::new(&Formula::column(leading).compare(CompareOp::Le, bound).evaluate()?)
}

fn minima_kernel() -> Pass {
    Pass::new(Dispatch::new("ops/sort/least").define("tile", MINIMA_TILE)).form("keys", Form::INDEX)
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    set.add(Frequency::Common, minima_kernel().declared());
}

fn radix_select(layout: &Layout, k: usize, spare: usize) -> Result<Column> {
    // Selecting much of a column saves nothing over sorting it.
    if k > layout.rows() / 4 || layout.rows() <= k + spare || is_few(layout.rows())? {
        return sort_layout(layout)?.slice(0..k.min(layout.rows()));
    }
    let (rows, bits) = candidates(layout.clone(), k, spare)?;
    let order = sort_order(layout.gathered(&rows)?.planes_below(bits), rows.len())?;
    gather(&rows, &order.slice(0..k)?)
}

/// Rows that include the first `k`, with those that tie in row order, and at most `spare` others;
/// and the bits that their keys need.
fn candidates(mut layout: Layout, mut k: usize, spare: usize) -> Result<(Column, usize)> {
    // `layout` shrinks to the `rows` that agree with the k-th on the bits from `undecided` up.
    let (mut rows, mut undecided) = (None, layout.bits());
    let (mut found, mut bits) = (Vec::new(), 0);
    let original = |rows: &Option<Column>, positions: Column| {
        rows.as_ref().map_or(Ok(positions.clone()), |rows| gather(rows, &positions))
    };
    loop {
        if undecided == 0 {
            found.push(original(&rows, Column::row_numbers(k)?)?);
            break;
        }
        let digits = layout.plane(undecided.saturating_sub(DIGIT_BITS)..undecided)?;
        undecided -= digits.bits;
        let counts = rows_in_each(&digits.column, 1 << digits.bits)?.values.read::<u64>()?;
        let (mut last, mut smaller) = (0, 0);
        while smaller + (counts[last] as usize) < k {
            smaller += counts[last] as usize;
            last += 1;
        }
        bits = bits.max(undecided + bits_for(last as u64));
        let select = |op| {
            let mask =
                Formula::compare_literal(digits.column.clone(), op, last as u128).evaluate()?;
            Selection::new(&mask)?.row_numbers()
        };
        if smaller + counts[last] as usize - k <= spare {
            found.push(original(&rows, select(CompareOp::Le)?)?);
            break;
        }
        if smaller > 0 {
            found.push(original(&rows, select(CompareOp::Lt)?)?);
        }
        let tied = select(CompareOp::Eq)?;
        (layout, k) = (layout.gathered(&tied)?, k - smaller);
        rows = Some(original(&rows, tied)?);
    }
    let found: Vec<_> = found.iter().map(|rows| &rows.values).collect();
    Ok((Column::plain(Kind::Unsigned, Vector::concat(&found)?), bits))
}
