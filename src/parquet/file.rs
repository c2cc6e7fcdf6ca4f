//! An open Parquet file and what its footer says.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, FieldRef, SchemaRef, TimeUnit};
use parquet::basic::Type;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::dataset::{ParquetDataset, open_all};
use super::handle::Handle;
use super::options::{ReadOptions, ReadStats};
use super::page_index::PageIndex;
use super::pages::{Pages, walk};
use super::scan::Scan;
use super::snapshot::{Snapshot, Version};
use super::{cache, footer, schema};
use crate::column::Array;
use crate::error::{Error, Result};
use crate::gpu::batch;

/// A Parquet file whose footer has been read. Cloning it is cheap, and only a read opens the device.
///
/// ```
/// use arrowmetal::arrow::array::record_batch;
/// use arrowmetal::{ParquetFile, ReadOptions, Scalar, WriteOptions, write_parquet};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("sales.parquet");
/// write_parquet(&path, &[record_batch!(("units", Int32, [4, 5]))?], &WriteOptions::default())?;
/// let read = ParquetFile::open(&path)?.read(&ReadOptions::default())?;
/// assert_eq!(read.columns[0].sum()?, Some(Scalar::Int64(9)));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
#[derive(Clone)]
pub struct ParquetFile {
    handle: Handle,
    metadata: Arc<ParquetMetaData>,
    schema: SchemaRef,
    /// For each top-level column, its first leaf; and then the number of leaves.
    first_leaves: Arc<[usize]>,
    snapshot: Arc<Snapshot>,
}

/// What a read gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ParquetColumns {
    /// The names and types, with the file's metadata.
    pub schema: SchemaRef,
    /// One for each field.
    pub columns: Vec<Array>,
    /// What was read and skipped.
    pub stats: ReadStats,
}

/// A top-level column, or a field of a struct.
#[derive(Clone)]
pub(super) struct FileColumn {
    /// Named by its dotted path.
    pub field: FieldRef,
    pub leaves: Range<usize>,
    /// The number of structs that it is nested in.
    pub depth: usize,
}

impl ParquetFile {
    /// Opens it and reads its footer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(Handle::open(path.as_ref())?)
    }

    pub(super) fn parse(handle: Handle) -> Result<Self> {
        let bytes = footer::locate(&handle)?;
        let (metadata, schema) = footer::parse(&handle, &bytes)?;
        let counts = schema.fields().iter().map(|field| leaf_count(field.data_type()));
        let ends = counts.scan(0, |end, count| Some(*end + count).inspect(|sum| *end = *sum));
        let first_leaves: Arc<[_]> = [0].into_iter().chain(ends).collect();
        if first_leaves.last() != Some(&metadata.file_metadata().schema_descr().num_columns()) {
            return Err(handle.unsupported("its schema has a group that Arrow has no type for"));
        }
        let snapshot = Arc::new(Snapshot::new(&handle, &bytes)?);
        let (metadata, schema) = (Arc::new(metadata), Arc::new(schema));
        Ok(Self { handle, metadata, schema, first_leaves, snapshot })
    }

    /// As [`open`](Self::open), through the cache of footers, which notices a file that has changed.
    /// Reading it is an error once `path` leads to another file.
    pub fn cached(path: impl AsRef<Path>) -> Result<Self> {
        cache::open(path.as_ref())
    }

    /// [`cached`](Self::cached) for each of `paths`, on several threads. Those after the first 32 are
    /// not held open, so they must stay where they are until they have been read.
    pub fn cached_all(paths: &[impl AsRef<Path> + Sync]) -> Result<Vec<Self>> {
        open_all(paths, true)
    }

    /// The same file without an open descriptor, so that each read opens its path.
    pub(super) fn closed(&self) -> Result<Self> {
        Ok(Self { handle: self.handle.closed()?, ..self.clone() })
    }

    /// The same footer for a new `handle`, if that is of the same file and it has not changed.
    pub(super) fn reopened(self, handle: &Handle) -> Option<Self> {
        let is_same = self.handle.stamp == handle.stamp
            && (self.snapshot.is_verified(handle.stamp) || self.snapshot.check(handle).is_ok());
        is_same.then(|| Self { handle: handle.clone(), ..self })
    }

    pub(super) fn check_unchanged(&self) -> Result<()> {
        self.snapshot.check(&self.handle).map(drop)
    }

    /// Its current version, unless it has changed too recently for its timestamps to tell.
    pub(super) fn settled_version(&self) -> Result<Option<Version>> {
        let (now, stamp) = (SystemTime::now(), self.snapshot.check(&self.handle)?);
        Ok(stamp.is_settled(now).then(|| self.snapshot.version(stamp)))
    }

    /// Its version when it was opened, which is good enough for an estimate.
    pub(super) fn opened_version(&self) -> Version {
        self.snapshot.version(self.handle.stamp)
    }

    /// The path that it was opened by, made absolute if that was through the cache.
    pub fn path(&self) -> &Path {
        &self.handle.path
    }

    /// Its top-level columns, and its metadata.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The rows of all its row groups.
    pub fn num_rows(&self) -> usize {
        (0..self.num_row_groups()).map(|group| self.rows_of(group)).sum()
    }

    /// The number of row groups.
    pub fn num_row_groups(&self) -> usize {
        self.metadata.num_row_groups()
    }

    /// The rows of one row group.
    pub fn row_group_rows(&self, row_group: usize) -> Result<usize> {
        in_range("row group", row_group, self.num_row_groups()).map(|group| self.rows_of(group))
    }

    /// The codec of a leaf column in a row group, such as `SNAPPY`.
    pub fn codec(&self, row_group: usize, leaf: usize) -> Result<String> {
        Ok(format!("{:?}", self.chunk(row_group, leaf)?.compression_codec()))
    }

    /// The encodings that the footer lists for a leaf column in a row group.
    pub fn encodings(&self, row_group: usize, leaf: usize) -> Result<Vec<String>> {
        Ok(self.chunk(row_group, leaf)?.encodings().map(|encoding| encoding.to_string()).collect())
    }

    /// The nulls in a column that is not nested, if every row group records them.
    pub fn column_null_count(&self, name: &str) -> Result<Option<u64>> {
        let column = self.first_named(name)?;
        if column.field.data_type().is_nested() {
            return Ok(None);
        }
        let counts = (0..self.num_row_groups()).map(|group| self.nulls(group, column.leaves.start));
        Ok(counts.reduce(|all, count| all?.checked_add(count?)).unwrap_or(Some(0)))
    }

    /// The row groups that a read with these options would decode.
    pub fn selected_row_groups(&self, options: &ReadOptions) -> Result<Vec<usize>> {
        let scan = Scan::new(vec![self.clone()].into(), options.clone())?;
        Ok(scan.select_all()?.0.row_groups().collect())
    }

    /// Decodes columns on the device. All of them must fit there; a [`Source`](crate::Source) streams.
    pub fn read(&self, options: &ReadOptions) -> Result<ParquetColumns> {
        ParquetDataset::from(vec![self.clone()]).read(options)
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(super) fn metadata(&self) -> &ParquetMetaData {
        &self.metadata
    }

    pub(super) fn pages(&self, group: usize, leaf: usize) -> Result<Arc<Pages>> {
        let list = || walk(&self.handle, self.chunk(group, leaf)?);
        self.snapshot.layout().pages.get_or_read((group, leaf), list)
    }

    pub(super) fn page_index(&self, group: usize, leaf: usize) -> Result<Arc<Option<PageIndex>>> {
        let rows = self.rows_of(group);
        let read = || Ok(PageIndex::read(&self.handle, self.chunk(group, leaf)?, rows));
        self.snapshot.layout().indexes.get_or_read((group, leaf), read)
    }

    pub(super) fn rows_of(&self, group: usize) -> usize {
        self.metadata.row_group(group).num_rows() as usize
    }

    pub(super) fn nulls(&self, group: usize, leaf: usize) -> Option<u64> {
        let chunk = self.metadata.row_group(group).column(leaf);
        match chunk.column_descr().max_def_level() {
            0 => Some(0),
            _ => chunk.statistics()?.null_count_opt(),
        }
    }

    fn chunk(&self, group: usize, leaf: usize) -> Result<&ColumnChunkMetaData> {
        let group = self.metadata.row_group(in_range("row group", group, self.num_row_groups())?);
        Ok(group.column(in_range("column", leaf, group.num_columns())?))
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = FileColumn> {
        let fields = self.schema.fields().iter().zip(self.first_leaves.windows(2));
        fields.map(|(field, bounds)| FileColumn {
            field: field.clone(),
            leaves: bounds[0]..bounds[1],
            depth: 0,
        })
    }

    /// The columns of this name. A top-level name takes precedence over a dotted path.
    pub(super) fn find(&self, name: &str) -> Vec<FileColumn> {
        let on_path = |column: &FileColumn| name.starts_with(column.field.name());
        let is_named = |column: &FileColumn| column.field.name() == name;
        let mut columns: Vec<_> = self.columns().filter(on_path).collect();
        while !columns.is_empty() && !columns.iter().any(is_named) {
            columns = columns.iter().flat_map(FileColumn::fields).filter(on_path).collect();
        }
        columns.retain(is_named);
        columns
    }

    fn first_named(&self, name: &str) -> Result<FileColumn> {
        self.find(name).into_iter().next().ok_or_else(|| self.no_column(name))
    }

    pub(super) fn no_column(&self, name: &str) -> Error {
        let names: Vec<_> =
            self.schema.fields().iter().take(20).map(|field| field.name()).collect();
        let more = if names.len() < self.schema.fields().len() { " and more" } else { "" };
        self.handle.error(format_args!("it has no column {name:?}, only {names:?}{more}"))
    }

    /// One of its columns, with this unit for the times that are stored as INT96.
    pub(super) fn with_int96_unit(&self, column: FileColumn, unit: TimeUnit) -> FileColumn {
        let schema = self.metadata.file_metadata().schema_descr();
        let leaves = schema.columns()[column.leaves.clone()].iter();
        let mut is_int96 = leaves.map(|leaf| leaf.physical_type() == Type::INT96);
        match unit {
            TimeUnit::Nanosecond => column,
            _ => FileColumn {
                field: schema::with_unit(&column.field, unit, &mut is_int96),
                ..column
            },
        }
    }
}

impl FileColumn {
    fn fields(&self) -> Vec<FileColumn> {
        let DataType::Struct(fields) = self.field.data_type() else { return Vec::new() };
        let mut end = self.leaves.start;
        let column = |child: &FieldRef| {
            let (start, name) = (end, format!("{}.{}", self.field.name(), child.name()));
            end += leaf_count(child.data_type());
            let is_nullable = child.is_nullable() || self.field.is_nullable();
            let field = child.as_ref().clone().with_name(name).with_nullable(is_nullable);
            FileColumn { field: Arc::new(field), leaves: start..end, depth: self.depth + 1 }
        };
        fields.iter().map(column).collect()
    }
}

fn leaf_count(data_type: &DataType) -> usize {
    use DataType::*;
    match data_type {
        Struct(fields) => fields.iter().map(|field| leaf_count(field.data_type())).sum(),
        List(item) | FixedSizeList(item, _) | Map(item, _) => leaf_count(item.data_type()),
        _ => 1,
    }
}

fn in_range(what: &str, index: usize, count: usize) -> Result<usize> {
    (index < count).then_some(index).ok_or_else(|| {
        Error::InvalidInput(format!("{what} {index} is out of range; the file has {count}"))
    })
}

impl ParquetColumns {
    /// The columns in host memory.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let columns = batch(|| self.columns.iter().map(Array::to_arrow).collect())?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.stats.rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}

impl std::fmt::Debug for ParquetFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ParquetFile")
            .field("path", &self.path())
            .field("rows", &self.num_rows())
            .finish()
    }
}
