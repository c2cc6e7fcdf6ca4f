//! The handle by which a plan knows a table: its name, and the names of its columns.

use std::sync::{Arc, OnceLock};

use arrow::array::{RecordBatch, RecordBatchReader};

use super::schema::Schema;
use crate::column::Array;
use crate::error::{Error, Result};
use crate::parquet::{IntoParquetDataset, ReadOptions, ReadStats, Scan};
use crate::source::distribution::{Distribution, remembered};
use crate::source::{
    ArrowStream, MemoryTable, ParquetTable, SourceColumn, Statistics, TableProvider,
};

/// A named table. Cloning it is cheap.
///
/// A column in host memory is imported when a plan first reads it, and then stays on the device
/// until a query needs the room. One that is too large passes through in batches.
#[derive(Clone)]
pub struct Source {
    name: Arc<str>,
    schema: Arc<Schema>,
    table: Arc<dyn TableProvider>,
    /// For each column, once it has been asked for.
    estimates: Arc<[ColumnEstimates]>,
}

#[derive(Default)]
struct ColumnEstimates {
    id: OnceLock<u64>,
    distribution: OnceLock<Option<Arc<Distribution>>>,
}

impl Source {
    fn of(name: &str, table: impl TableProvider + 'static) -> Result<Self> {
        let schema = Schema::new(table.schema())
            .map_err(|error| error.followed_by(&format!(" in source {name:?}")))?;
        if schema.width() == 0 {
            return Err(Error::InvalidInput(format!("there is no column in source {name:?}")));
        }
        let estimates = schema.names().map(|_| ColumnEstimates::default()).collect();
        Ok(Self { name: name.into(), schema, table: Arc::new(table), estimates })
    }

    /// A table of equally long columns on the device, at least one, with distinct names.
    pub fn new(name: &str, columns: Vec<(String, Array)>) -> Result<Self> {
        let columns = columns.into_iter().map(|(name, array)| (name, SourceColumn::Device(array)));
        Self::from_columns(name, columns.collect())
    }

    /// A table in host memory, from one or more batches of one schema.
    ///
    /// ```
    /// use arrowmetal::{Plan, Source, arrow::array::record_batch};
    ///
    /// let batch = record_batch!(("id", Int32, [4, 5]))?;
    /// let source = Source::from_batches("ids", &[batch.clone(), batch])?;
    /// assert_eq!(Plan::scan("ids").run(&[&source], true)?.row_count(), 4);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn from_batches(name: &str, batches: &[RecordBatch]) -> Result<Self> {
        let names = |batch: &RecordBatch| -> Vec<_> {
            batch.schema_ref().fields().iter().map(|field| field.name().clone()).collect()
        };
        let first = batches.first().map(names).unwrap_or_default();
        if batches.iter().any(|batch| names(batch) != first) {
            return Err(Error::InvalidInput(format!(
                "the batches of source {name:?} have different columns"
            )));
        }
        let chunks =
            |at| SourceColumn::Host(batches.iter().map(|batch| batch.column(at).clone()).collect());
        Self::from_columns(name, first.into_iter().zip((0..).map(chunks)).collect())
    }

    /// As [`new`](Self::new), with each column on either side.
    pub fn from_columns(name: &str, columns: Vec<(String, SourceColumn)>) -> Result<Self> {
        Self::of(name, MemoryTable::new(name, columns)?)
    }

    /// The batches of a stream, which is read only as far as plans need, on the threads that run them.
    ///
    /// Any number of plans can scan it, since it keeps what it has read: in host memory up to a
    /// bound, and in a temporary file beyond that. An error of the reader fails every plan that
    /// reads so far.
    ///
    /// ```
    /// use arrowmetal::arrow::array::{RecordBatchIterator, record_batch};
    /// use arrowmetal::{Plan, Source};
    ///
    /// let batch = record_batch!(("id", Int32, [4, 5]))?;
    /// let schema = batch.schema();
    /// let endless = std::iter::repeat_with(move || Ok(batch.clone()));
    /// let source = Source::from_reader("ids", RecordBatchIterator::new(endless, schema))?;
    /// assert_eq!(Plan::scan("ids").limit(5).collect(&[&source], true)?.row_count(), 5);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn from_reader(
        name: &str,
        reader: impl RecordBatchReader + Send + 'static,
    ) -> Result<Self> {
        Self::from_stream(name, ArrowStream::new(name, reader))
    }

    /// It is for the Python package, and no part of the stable API.
    #[doc(hidden)]
    pub fn from_stream(name: &str, stream: ArrowStream) -> Result<Self> {
        Self::of(name, stream)
    }

    /// The rows of a [`ParquetDataset`](crate::ParquetDataset): a file, a directory, a glob pattern, a
    /// list of those, or open files. Each plan reads the columns that it needs, skips what a filter
    /// directly above the scan rules out, and streams if they do not fit.
    ///
    /// ```
    /// use arrowmetal::arrow::array::record_batch;
    /// use arrowmetal::{Plan, ReadOptions, Source, WriteOptions, col, write_parquet};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("ids.parquet");
    /// write_parquet(&path, &[record_batch!(("id", Int32, [4, 5]))?], &WriteOptions::default())?;
    /// let source = Source::parquet("ids", &path, ReadOptions::default())?;
    /// assert_eq!(Plan::scan("ids").filter(col("id").gt(4)).run(&[&source], true)?.row_count(), 1);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn parquet(
        name: &str,
        files: impl IntoParquetDataset,
        options: ReadOptions,
    ) -> Result<Self> {
        Self::of(name, ParquetTable::new(Scan::new(files.into_dataset()?, options)?)?)
    }

    /// The same table, with these names for its columns.
    pub fn renamed(&self, names: Vec<String>) -> Result<Self> {
        let (count, width) = (names.len(), self.schema.width());
        if count != width {
            return Err(Error::InvalidInput(format!("{count} names for {width} columns")));
        }
        let types = self.schema.fields().iter().map(|(_, data_type)| data_type.clone());
        Ok(Self { schema: Schema::new(names.into_iter().zip(types).collect())?, ..self.clone() })
    }

    /// What the latest scan of its Parquet files did, if it has any.
    pub fn last_read_stats(&self) -> Option<ReadStats> {
        self.table.last_read_stats()
    }

    /// The rows that a scan decodes, after what the filters of a Parquet source skip. It reads a
    /// stream to its end.
    pub fn selected_rows(&self) -> Result<usize> {
        self.table.selected_rows()
    }

    /// An upper bound on [`selected_rows`](Self::selected_rows) that reads nothing. It is for the
    /// Polars engine, and no part of the stable API.
    #[doc(hidden)]
    pub fn max_selected_rows(&self) -> Option<usize> {
        self.table.max_selected_rows()
    }

    /// What is known of its rows and columns without reading them.
    ///
    /// ```
    /// use arrowmetal::arrow::array::record_batch;
    /// use arrowmetal::{FilterValue, ReadOptions, Source, WriteOptions, write_parquet};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("ids.parquet");
    /// write_parquet(&path, &[record_batch!(("id", Int32, [4, 5]))?], &WriteOptions::default())?;
    /// let statistics = Source::parquet("ids", &path, ReadOptions::default())?.statistics();
    /// assert_eq!(statistics.columns[0].max, Some(FilterValue::Int(5)));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn statistics(&self) -> Statistics {
        self.table.statistics(&Vec::from_iter(0..self.schema.width()))
    }

    /// The name that scans know it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of rows, before any filters of a Parquet source. It is 0 for a stream that has
    /// not been read to its end; [`statistics`](Self::statistics) tells that from an empty table.
    pub fn row_count(&self) -> usize {
        self.known_rows().unwrap_or(0)
    }

    pub(super) fn known_rows(&self) -> Option<usize> {
        self.table.statistics(&[]).rows
    }

    pub(super) fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    pub(super) fn distribution(&self, column: usize) -> Option<&Distribution> {
        let estimate = || {
            let (_, data_type) = &self.schema.fields()[column];
            let identity = (self.column_id(column), data_type, self.known_rows());
            remembered(identity, || self.table.distribution(column))
        };
        self.estimates[column].distribution.get_or_init(estimate).as_deref()
    }

    pub(crate) fn column_id(&self, column: usize) -> u64 {
        *self.estimates[column].id.get_or_init(|| self.table.column_id(column))
    }

    pub(crate) fn table(&self) -> &dyn TableProvider {
        &*self.table
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Source")
            .field("name", &self.name)
            .field("rows", &self.row_count())
            .field("columns", &self.schema.fields())
            .finish()
    }
}
