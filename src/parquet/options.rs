//! What a read is asked for, and what it reports.

use std::str::FromStr;

use arrow::datatypes::TimeUnit;

use super::filter::ParquetFilter;
use crate::column::position_or_push;
use crate::error::{Error, Result, choose};

pub(super) const INT96_OVERFLOW: &str = "an INT96 time does not fit in 64 bits of its unit, which for \
    nanoseconds reach from 1677 to 2262; set `int96_unit` to a coarser one, such as \"us\"";

/// What to read of Parquet files. The default is all of it.
///
/// ```
/// use arrowmetal::{CompareOp, ParquetFilter, ReadOptions};
///
/// let mut options = ReadOptions::default();
/// options.columns = Some(vec!["price".into()]);
/// options.filters.push(ParquetFilter::new("shop", CompareOp::Eq, 7));
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Names of top-level columns or partition keys, or dotted paths into structs.
    pub columns: Option<Vec<String>>,
    /// The row groups of each file, in the order in which to read them.
    pub row_groups: Option<Vec<usize>>,
    /// The first row and the number of rows, counted before the filters. A negative first row counts
    /// from the end.
    pub slice: Option<(i64, usize)>,
    /// Only the rows that meet all of these are returned. Their columns need not be among `columns`.
    pub filters: Vec<ParquetFilter>,
    /// If there are any, a row must also meet all the filters of at least one of these lists.
    pub any_of: Vec<Vec<ParquetFilter>>,
    /// For a caller that tests the rows itself: these skip row groups and pages as `filters` do, and
    /// leave all other rows in the result.
    pub pruning_filters: Vec<ParquetFilter>,
    /// The unit of times that are stored as INT96, which are rounded down to it. One that 64 bits of
    /// it cannot hold is an error.
    pub int96_unit: TimeUnit,
    /// A string column that has only dictionary-encoded pages becomes a dictionary array. A plan's
    /// source ignores it, since its types are known before any page is read.
    pub dictionary: bool,
    /// Gives times as integers, decimals as `Decimal128(38, 0)` of their last place, and strings as views.
    /// INT96 times are then nanoseconds, or as in Polars the greatest `Int64` if they do not fit.
    pub storage_types: bool,
    /// Adds a `UInt64` column of this name, with each row's number among those of all the files.
    pub row_index: Option<String>,
    /// Adds a `UInt32` column of this name, with the number of each row's file.
    pub file_index: Option<String>,
    /// Whether filters skip anything.
    pub use_statistics: bool,
    /// Whether filters skip pages.
    pub use_page_index: bool,
    /// Whether `==` and `in` filters consult bloom filters.
    pub use_bloom_filters: bool,
    /// Whether the host checks each page that it reads against its checksum, if it has one.
    pub verify_checksums: bool,
    /// Where Snappy, LZ4 and ZSTD pages are decompressed.
    pub decompression: Decompression,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            columns: None,
            row_groups: None,
            slice: None,
            filters: Vec::new(),
            any_of: Vec::new(),
            pruning_filters: Vec::new(),
            int96_unit: TimeUnit::Nanosecond,
            dictionary: false,
            storage_types: false,
            row_index: None,
            file_index: None,
            use_statistics: true,
            use_page_index: true,
            use_bloom_filters: true,
            verify_checksums: true,
            decompression: Decompression::Measured,
        }
    }
}

/// Where to decompress the pages that either the GPU or the host could. It parses from its name in
/// lower case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decompression {
    /// On both, split so as to finish soonest at the speeds measured in this process.
    Measured,
    /// On the GPU.
    Gpu,
    /// On the host's threads.
    Host,
}

impl FromStr for Decompression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let choices = [("measured", Self::Measured), ("gpu", Self::Gpu), ("host", Self::Host)];
        choose("decompression", name, &choices)
    }
}

/// What a read did.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ReadStats {
    /// The rows of the result; in a plan, those that were read.
    pub rows: usize,
    /// The filters that were tried on statistics, with those that a plan added.
    pub filters: Vec<ParquetFilter>,
    /// Row groups that were decoded, or found on the device.
    pub row_groups_read: usize,
    /// Row groups that their least and greatest values, or their partition, ruled out.
    pub row_groups_skipped_by_statistics: usize,
    /// Row groups in which the page index left no row.
    pub row_groups_skipped_by_page_index: usize,
    /// Row groups that a bloom filter ruled out.
    pub row_groups_skipped_by_bloom_filter: usize,
    /// Data pages that the GPU decoded.
    pub pages_decoded: usize,
    /// Data pages that were not decoded again, because their rows were still on the device.
    pub pages_cached: usize,
    /// Data pages of those columns and row groups that had no wanted row.
    pub pages_skipped: usize,
    /// Pages, dictionaries among them, that the GPU decompressed.
    pub pages_decompressed_on_gpu: usize,
    /// Pages that the host decompressed for the GPU to decode.
    pub pages_decompressed_on_host: usize,
    /// The columns that the `parquet` crate read, and the host converted if need be.
    pub host_columns: Vec<String>,
    /// The columns that a plan read only for the rows that a filter or a limit left. Their pages are
    /// counted only in the row groups that had such a row.
    pub late_columns: Vec<String>,
}

impl ReadStats {
    /// Adds what was counted while other columns of the same rows were read.
    pub(super) fn add_pages(&mut self, other: Self) {
        self.pages_decoded += other.pages_decoded;
        self.pages_cached += other.pages_cached;
        self.pages_skipped += other.pages_skipped;
        self.pages_decompressed_on_gpu += other.pages_decompressed_on_gpu;
        self.pages_decompressed_on_host += other.pages_decompressed_on_host;
        for name in other.host_columns {
            position_or_push(&mut self.host_columns, name);
        }
    }
}
