//! What each side leaves unread of a file, beneath a filter or a top-k.
//!
//! The GPU [defers](Deferrable) columns. The host is taken to do as Polars does: it reads the other
//! columns only in the row groups where a filter keeps a row, and a top-k of a stored column filters its
//! scan by the k-th value so far, beginning with the row groups whose statistics are best.

use arrow::datatypes::DataType;

use super::{Counter, Pipeline};
use crate::parquet::MAX_SPARSE_SHARE;
use crate::plan::deferral::Deferrable;
use crate::plan::op::{Flow, Op};
use crate::plan::pushdown::pushdown_targets;
use crate::plan::step::Step;

impl Counter<'_, '_> {
    /// Counts the columns that are only carried to `step` as read in the row groups that have one of
    /// its rows. Their reads are the pipeline's, or the finished ones from `first_read` on.
    pub(super) fn defer(&mut self, step: &Step, first_read: usize, pipeline: &mut Pipeline) {
        let Some(deferrable) = Deferrable::at(self.bound, step) else { return };
        let (rows, is_host) = (pipeline.rows.kept().max(1.0), self.host.is_some());
        let mut reads: Vec<_> =
            self.work.reads[first_read..].iter_mut().chain(&mut pipeline.reads).collect();
        for column in deferrable.columns() {
            let Some(read) = reads.get_mut(column) else { continue };
            let (whole, share) = (read.whole, read.whole.share_with(rows));
            if !is_host {
                if share <= MAX_SPARSE_SHARE && whole.resident < 1.0 {
                    read.column = whole.part(share);
                }
            } else if let Op::Filter(_) = step.op {
                read.column = whole.part(share);
            } else if stored_sort_key(&step.inputs[0]).is_some() {
                // The n-th row group has one of the first k rows so far with a chance of k / n.
                let groups = whole.pages.map_or(1.0, |pages| pages.chunks).max(rows);
                read.share = read.share.min(rows * (1.0 + (groups / rows).ln()) / groups);
            }
        }
    }
}

/// The share of its scan that the host reads for the first `limit` rows of `step`, which ends `pipeline`.
pub(super) fn host_share(step: &Step, limit: f64, pipeline: &Pipeline) -> f64 {
    // The statistics of floats leave out NaN, so they bound nothing.
    match (stored_sort_key(step), pipeline.reads.first()) {
        (Some(key), Some(read)) if limit.is_finite() && !key.is_floating() => {
            read.whole.share_with((limit / pipeline.rows.selectivity).max(1.0))
        }
        _ => 1.0,
    }
}

/// The type of a sort's first key, if a filter on that would reach a scan.
fn stored_sort_key(sort: &Step) -> Option<&DataType> {
    let Op::Sort(keys) = &sort.op else { return None };
    let (mut step, mut key) = (&sort.inputs[0], keys.first()?.column.clone());
    while step.op.flow() == Flow::Fused {
        (step, key) = (&step.inputs[0], pushdown_targets(step, &key).pop()?.1);
    }
    step.schema.data_type(key.as_column()?).ok().filter(|_| matches!(step.op, Op::Scan { .. }))
}
