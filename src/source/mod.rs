//! The tables that plans scan, behind one trait: in memory, in Parquet files, or in an Arrow stream.

pub(crate) mod budget;
pub(crate) mod distribution;
mod footer_estimates;
mod footprint;
pub(crate) mod host;
mod memory;
mod parquet;
mod parquet_late;
mod sample;
mod scan_estimate;
mod statistics;
mod stream;

use std::rc::Rc;

use arrow::datatypes::{DataType, FieldRef};

pub use self::memory::SourceColumn;
pub use self::statistics::{ColumnStatistics, Statistics};
pub use self::stream::ArrowStream;

use self::budget::MemoryBudget;
use self::distribution::Distribution;
pub(crate) use self::footprint::Footprint;
use self::host::Table;
pub(crate) use self::memory::MemoryTable;
pub(crate) use self::parquet::ParquetTable;
pub(crate) use self::scan_estimate::{ColumnRead, Retention, ScanEstimate};
use crate::error::Result;
use crate::expr::Expr;
use crate::ops::Frame;
use crate::parquet::ReadStats;

/// At most this many rows are read by their numbers, which the host has to list.
pub(crate) const MAX_LISTED_ROWS: usize = 1 << 16;

/// A table that can be scanned any number of times, with the same rows in the same order.
/// A projection lists positions in its schema.
pub(crate) trait TableProvider: Send + Sync {
    /// The names and types of its columns.
    fn schema(&self) -> Vec<(String, DataType)>;

    /// What is known of its rows and of these columns. It reads no rows and opens no device.
    fn statistics(&self, projection: &[usize]) -> Statistics;

    /// An estimate of a column's values, from a sample or from metadata. It opens no device.
    fn distribution(&self, _column: usize) -> Option<Distribution> {
        None
    }

    /// A hash that is likely to differ for a column with other values. One that has a distribution
    /// needs it.
    fn column_id(&self, _column: usize) -> u64 {
        0
    }

    /// What a scan would read, if that can be told beforehand. It opens no device.
    fn estimate_scan(&self, _projection: &[usize], _filters: &Filters) -> Option<ScanEstimate> {
        None
    }

    /// Brings columns that stay on the device between queries there now.
    fn load(&self, _projection: &[usize]) -> Result<()> {
        Ok(())
    }

    /// Adds what a scan of these columns in one frame would bring to the device. A table that
    /// must read its rows to know may do so, unless the scan's reader `may_stop_early`.
    fn add_footprint(
        &self,
        projection: &[usize],
        may_stop_early: bool,
        footprint: &mut Footprint,
    ) -> Result<()>;

    /// Its rows, in frames that fit the request's budget.
    fn scan(&self, request: ScanRequest) -> Result<Frames<'_>>;

    /// The rows that a scan without filters reads.
    fn selected_rows(&self) -> Result<usize>;

    /// An upper bound on those that reads nothing.
    fn max_selected_rows(&self) -> Option<usize> {
        self.statistics(&[]).rows
    }

    /// Whether a scan can skip rows by key ranges, which are then worth a wait for the device.
    fn prunes_by_key_range(&self, _column: usize) -> bool {
        false
    }

    /// Whether a scan may take up a [`Deferral`].
    fn can_defer_columns(&self) -> bool {
        false
    }

    /// What the latest scan did, for a table that reads files.
    fn last_read_stats(&self) -> Option<ReadStats> {
        None
    }
}

/// What a plan wants of a table. The filters and the limit only let a table skip rows: it may give
/// more, so the plan still applies them.
pub(crate) struct ScanRequest<'a> {
    pub projection: Vec<usize>,
    pub filters: Filters<'a>,
    /// Only so many of the first rows are used.
    pub limit: Option<usize>,
    pub deferrals: Vec<Deferral<'a>>,
    pub budget: MemoryBudget,
}

/// Columns that a plan needs only for the rows that survive some step.
pub(crate) struct Deferral<'a> {
    /// Their positions in the projection.
    pub columns: Vec<usize>,
    /// A low estimate of those rows or, if they are sorted, a bound. It may take some work.
    pub survivors: Box<dyn FnOnce() -> f64 + 'a>,
}

/// The columns that a scan has left for later, by their positions in its projection.
pub(crate) trait DeferredColumns {
    fn has(&self, column: usize) -> bool;

    /// Appends `columns` to a frame of the scan's rows, whose column `numbers` stood for one of them.
    fn append_to(&self, frame: Frame, numbers: usize, columns: &[usize]) -> Result<Frame>;
}

/// Conditions that every row which a plan uses meets.
pub(crate) struct Filters<'a> {
    pub predicate: Option<&'a Expr>,
    pub key_ranges: &'a [KeyRange],
    /// Where the table has the column that the plan knows by a name.
    pub position: &'a dyn Fn(&str) -> Option<usize>,
}

/// The least and greatest value of an integer column that a join can match.
pub(crate) struct KeyRange {
    pub column: String,
    pub ends: [i128; 2],
}

/// The rows of a scan.
pub(crate) enum Frames<'a> {
    /// They are all in host memory, and their reader cuts them as it likes.
    Host(Table),
    /// There is at least one frame, which is empty if there are no rows.
    Device(Box<dyn Iterator<Item = Result<Frame>> + 'a>),
    /// The same, with the rows' numbers in place of each column that is deferred.
    Deferring(Box<dyn Iterator<Item = Result<Frame>> + 'a>, Rc<dyn DeferredColumns + 'a>),
}

impl<'a> Frames<'a> {
    fn of(frames: impl Iterator<Item = Result<Frame>> + 'a) -> Self {
        Frames::Device(Box::new(frames))
    }
}

fn names_and_types(fields: &[FieldRef]) -> Vec<(String, DataType)> {
    fields.iter().map(|field| (field.name().clone(), field.data_type().clone())).collect()
}
