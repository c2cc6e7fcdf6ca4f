//! An open Parquet file and what its footer says.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, FieldRef, SchemaRef};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use rayon::prelude::*;
use rayon::{ThreadBuilder, ThreadPoolBuilder};

use super::handle::Handle;
use super::options::{ReadOptions, ReadStats};
use super::pages::{Pages, walk};
use super::scan::Scan;
use super::{cache, footer, schema};
use crate::column::Array;
use crate::error::{Error, Result};
use crate::gpu::batch;

/// A process on macOS may have only 256 files open by default.
const MOST_HELD_OPEN: usize = 32;
const FILES_PER_THREAD: usize = 8;
const MOST_THREADS: usize = 16;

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
    /// The pages of the chunks that have been read, by row group and then by leaf.
    listed: Arc<[OnceLock<Pages>]>,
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
    /// The structs around it.
    pub depth: usize,
}

/// [`ParquetFile::read`] on the file at `path`.
pub fn read_parquet(path: impl AsRef<Path>, options: &ReadOptions) -> Result<ParquetColumns> {
    ParquetFile::open(path)?.read(options)
}

impl ParquetFile {
    /// Opens it and reads its footer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let handle = Handle::open(path.as_ref())?;
        let metadata = footer::read(&handle)?;
        let schema = handle.parse("its schema", || schema::of_file(metadata.file_metadata()))?;
        let counts = schema.fields().iter().map(|field| leaf_count(field.data_type()));
        let ends = counts.scan(0, |end, count| Some(*end + count).inspect(|own| *end = *own));
        let first_leaves: Arc<[_]> = [0].into_iter().chain(ends).collect();
        if first_leaves.last() != Some(&metadata.file_metadata().schema_descr().num_columns()) {
            return Err(handle.unsupported("its schema has a group that Arrow has no type for"));
        }
        let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
        let listed = chunks.map(|_| OnceLock::new()).collect();
        Ok(Self { handle, metadata, schema: Arc::new(schema), first_leaves, listed })
    }

    /// As [`open`](Self::open), through the cache of open files, which notices a file that has changed.
    /// Reading it is an error once `path` leads to another file.
    pub fn cached(path: impl AsRef<Path>) -> Result<Self> {
        Self::through_cache(path.as_ref(), true)
    }

    fn through_cache(path: &Path, is_held_open: bool) -> Result<Self> {
        let file = cache::open(path)?;
        Ok(Self { handle: file.handle.named(path, is_held_open)?, ..file })
    }

    /// [`cached`](Self::cached) for each of `paths`, on several threads. Those after the first 32 are
    /// not held open, so they must stay where they are until they have been read.
    pub fn cached_all(paths: &[impl AsRef<Path> + Sync]) -> Result<Vec<Self>> {
        let open = |(at, path)| Self::through_cache(path, at < MOST_HELD_OPEN);
        let threads = (paths.len() / FILES_PER_THREAD).min(MOST_THREADS);
        if threads < 2 {
            return paths.iter().map(AsRef::as_ref).enumerate().map(open).collect();
        }
        // These threads end with the call. A forked child would wait for ever on rayon's global
        // ones, so nothing may start them unless the device is open, when the child is refused.
        let all = || paths.par_iter().map(AsRef::as_ref).enumerate().map(open).collect();
        let pool = ThreadPoolBuilder::new().num_threads(threads);
        pool.build_scoped(ThreadBuilder::run, |pool| pool.install(all))
            .map_err(|error| Error::Unsupported(format!("no thread could be started: {error}")))?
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
        Ok(self.chunk(row_group, leaf)?.encodings().map(|own| own.to_string()).collect())
    }

    /// The nulls in a column that is not nested, if every row group records them.
    pub fn column_null_count(&self, name: &str) -> Result<Option<u64>> {
        let column = self.named(name)?.remove(0);
        if column.field.data_type().is_nested() {
            return Ok(None);
        }
        let counts = (0..self.num_row_groups()).map(|group| self.nulls(group, column.leaves.start));
        Ok(counts.reduce(|all, own| all?.checked_add(own?)).unwrap_or(Some(0)))
    }

    /// The bytes of a column in the file, and decompressed.
    pub fn column_bytes(&self, name: &str) -> Result<(u64, u64)> {
        let leaves = self.named(name)?.remove(0).leaves;
        let chunks =
            self.metadata.row_groups().iter().flat_map(|own| &own.columns()[leaves.clone()]);
        let add = |all: u64, own: i64| all.saturating_add(own.max(0) as u64);
        Ok(chunks.fold((0, 0), |(stored, bytes), own| {
            (add(stored, own.compressed_size()), add(bytes, own.uncompressed_size()))
        }))
    }

    /// The row groups that a read with these options would take rows from.
    pub fn selected_row_groups(&self, options: &ReadOptions) -> Result<Vec<usize>> {
        let scan = Scan::new(vec![self.clone()], options.clone())?;
        Ok(scan.select(&[], &[])?.0.row_groups().collect())
    }

    /// Decodes columns on the device. All of them must fit there; a [`Source`](crate::Source) streams.
    pub fn read(&self, options: &ReadOptions) -> Result<ParquetColumns> {
        Scan::new(vec![self.clone()], options.clone())?.read_all()
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(super) fn metadata(&self) -> &Arc<ParquetMetaData> {
        &self.metadata
    }

    /// Each header takes a read of its own, so the list is kept.
    pub(super) fn pages(&self, group: usize, leaf: usize, verifies: bool) -> Result<&Pages> {
        let chunk = self.chunk(group, leaf)?;
        let listed = &self.listed[group * self.metadata.row_group(group).num_columns() + leaf];
        match listed.get() {
            Some(pages) if !verifies => Ok(pages),
            _ => walk(&self.handle, chunk, verifies).map(|pages| listed.get_or_init(|| pages)),
        }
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
        fields.map(|(field, own)| FileColumn {
            field: field.clone(),
            leaves: own[0]..own[1],
            depth: 0,
        })
    }

    /// The columns of this name, at least one. A top-level name goes before a dotted path.
    pub(super) fn named(&self, name: &str) -> Result<Vec<FileColumn>> {
        let on_path = |own: &FileColumn| name.starts_with(own.field.name());
        let mut columns: Vec<_> = self.columns().filter(on_path).collect();
        while !columns.is_empty() {
            if columns.iter().any(|own| own.field.name() == name) {
                columns.retain(|own| own.field.name() == name);
                return Ok(columns);
            }
            columns = columns.iter().flat_map(FileColumn::fields).filter(on_path).collect();
        }
        let names: Vec<_> = self.schema.fields().iter().take(20).map(|own| own.name()).collect();
        let more = if names.len() < self.schema.fields().len() { " and more" } else { "" };
        Err(self.handle.error(format_args!("it has no column {name:?}, only {names:?}{more}")))
    }
}

impl FileColumn {
    fn fields(&self) -> Vec<FileColumn> {
        let DataType::Struct(fields) = self.field.data_type() else { return Vec::new() };
        let mut end = self.leaves.start;
        let column = |own: &FieldRef| {
            let (start, name) = (end, format!("{}.{}", self.field.name(), own.name()));
            end += leaf_count(own.data_type());
            let is_nullable = own.is_nullable() || self.field.is_nullable();
            let field = own.as_ref().clone().with_name(name).with_nullable(is_nullable);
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
