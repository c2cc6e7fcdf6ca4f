//! The core's Parquet files and their cache.

use std::collections::HashMap;
use std::path::PathBuf;

use arrow::array::{ArrayData, make_array};
use arrow::datatypes::{Schema, TimeUnit};
use arrow::ffi::FFI_ArrowSchema;
use arrow_pyarrow::PyArrowType;
use arrowmetal::{Error, FilterValue, ParquetFilter, ReadOptions, ReadStats};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::boundary::{detached, dict_of, error};
use crate::column::Column;

#[derive(FromPyObject)]
enum Value {
    Bool(bool),
    Int(i128),
    Float(f64),
    Bytes(PyBackedBytes),
    /// An Arrow array of length 1.
    Arrow(PyArrowType<ArrayData>),
    Set(Vec<Value>),
}

impl Value {
    fn converted(self) -> Result<FilterValue, Error> {
        Ok(match self {
            Value::Bool(value) => FilterValue::Bool(value),
            Value::Int(value) => FilterValue::Int(value),
            Value::Float(value) => FilterValue::Float(value),
            Value::Bytes(value) => FilterValue::Bytes(value.to_vec()),
            Value::Arrow(value) => FilterValue::from_arrow(&make_array(value.0))?,
            Value::Set(members) => FilterValue::Set(
                members.into_iter().map(Value::converted).collect::<Result<_, _>>()?,
            ),
        })
    }
}

type Filters = Vec<(String, String, Value)>;

fn filters(filters: Filters) -> Result<Vec<ParquetFilter>, Error> {
    let filter = |(column, op, value): (String, String, Value)| {
        Ok(ParquetFilter::new(&column, op.parse()?, value.converted()?))
    };
    filters.into_iter().map(filter).collect()
}

/// The attributes of `arrowmetal.parquet._options.Options`.
#[derive(FromPyObject)]
pub struct Options {
    columns: Option<Vec<String>>,
    row_groups: Option<Vec<usize>>,
    slice: Option<(i64, usize)>,
    any_of: Vec<Filters>,
    pruning_filters: Filters,
    int96_unit: String,
    dictionary: bool,
    storage_types: bool,
    row_index: Option<String>,
    file_index: Option<String>,
    use_statistics: bool,
    use_page_index: bool,
    use_bloom_filters: bool,
    verify_checksums: bool,
    decompression: String,
}

impl TryFrom<Options> for ReadOptions {
    type Error = Error;

    fn try_from(from: Options) -> Result<Self, Error> {
        let mut options = Self::default();
        options.any_of = from.any_of.into_iter().map(filters).collect::<Result<_, _>>()?;
        options.pruning_filters = filters(from.pruning_filters)?;
        options.int96_unit = match &*from.int96_unit {
            "s" => TimeUnit::Second,
            "ms" => TimeUnit::Millisecond,
            "us" => TimeUnit::Microsecond,
            _ => TimeUnit::Nanosecond,
        };
        (options.columns, options.row_groups, options.slice) =
            (from.columns, from.row_groups, from.slice);
        (options.dictionary, options.storage_types) = (from.dictionary, from.storage_types);
        (options.row_index, options.file_index) = (from.row_index, from.file_index);
        (options.use_statistics, options.use_page_index) =
            (from.use_statistics, from.use_page_index);
        options.use_bloom_filters = from.use_bloom_filters;
        options.verify_checksums = from.verify_checksums;
        options.decompression = from.decompression.parse()?;
        Ok(options)
    }
}

pub fn stats_dict(py: Python<'_>, stats: ReadStats) -> PyResult<Bound<'_, PyDict>> {
    let dict = dict_of!(py, stats; rows row_groups_read row_groups_skipped_by_statistics
        row_groups_skipped_by_page_index row_groups_skipped_by_bloom_filter pages_decoded
        pages_cached pages_skipped pages_decompressed_on_gpu pages_decompressed_on_host host_columns
        late_columns);
    dict.set_item("filters", stats.filters.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    Ok(dict)
}

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct ParquetFile(pub arrowmetal::ParquetFile);

#[pymethods]
impl ParquetFile {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, cached: bool) -> PyResult<Self> {
        use arrowmetal::ParquetFile as File;
        detached(py, || if cached { File::cached(path) } else { File::open(path) }).map(Self)
    }

    #[staticmethod]
    fn cached_all(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Vec<Self>> {
        let files = detached(py, || arrowmetal::ParquetFile::cached_all(&paths))?;
        Ok(files.into_iter().map(Self).collect())
    }

    /// Whether the two have the same names, types and stored field metadata.
    fn has_columns_of(&self, other: &Self) -> bool {
        self.0.schema().fields() == other.0.schema().fields()
    }

    fn schema(&self) -> PyArrowType<Schema> {
        PyArrowType(self.0.schema().as_ref().clone())
    }

    /// The C format string of each column's type. A dictionary has none, nor has a name that
    /// several columns or none have.
    fn formats(&self, names: Vec<PyBackedStr>) -> Vec<Option<String>> {
        let schema = self.0.schema();
        let mut types = HashMap::with_capacity(schema.fields().len());
        for field in schema.fields() {
            let only = Some(field.data_type());
            types.entry(field.name().as_str()).and_modify(|first| *first = None).or_insert(only);
        }
        let format = |name: &PyBackedStr| {
            let schema = FFI_ArrowSchema::try_from((*types.get(&**name)?)?).ok()?;
            schema.dictionary().is_none().then(|| schema.format().to_owned())
        };
        names.iter().map(format).collect()
    }

    fn num_rows(&self) -> usize {
        self.0.num_rows()
    }

    fn num_row_groups(&self) -> usize {
        self.0.num_row_groups()
    }

    fn row_group_rows(&self, row_group: usize) -> PyResult<usize> {
        self.0.row_group_rows(row_group).map_err(error)
    }

    fn codec(&self, row_group: usize, leaf: usize) -> PyResult<String> {
        self.0.codec(row_group, leaf).map_err(error)
    }

    fn encodings(&self, row_group: usize, leaf: usize) -> PyResult<Vec<String>> {
        self.0.encodings(row_group, leaf).map_err(error)
    }

    fn column_null_count(&self, name: &str) -> PyResult<Option<u64>> {
        self.0.column_null_count(name).map_err(error)
    }

    fn selected_row_groups(&self, py: Python<'_>, options: Options) -> PyResult<Vec<usize>> {
        detached(py, || self.0.selected_row_groups(&options.try_into()?))
    }
}

#[pyclass(frozen, module = "arrowmetal._native")]
pub struct ParquetDataset(pub arrowmetal::ParquetDataset);

#[pymethods]
impl ParquetDataset {
    #[new]
    fn new(py: Python<'_>, paths: Vec<PathBuf>, cached: bool) -> PyResult<Self> {
        use arrowmetal::ParquetDataset as Dataset;
        detached(py, || if cached { Dataset::cached(&paths) } else { Dataset::open(&paths) })
            .map(Self)
    }

    #[staticmethod]
    fn of_files(files: Vec<Py<ParquetFile>>) -> Self {
        Self(files.iter().map(|file| file.get().0.clone()).collect::<Vec<_>>().into())
    }

    fn read<'py>(
        &self,
        py: Python<'py>,
        options: Options,
    ) -> PyResult<(Bound<'py, PyAny>, Vec<Column>, Bound<'py, PyDict>)> {
        let read = detached(py, || self.0.read(&options.try_into()?))?;
        // pyarrow may refuse a stored extension type.
        let schema =
            PyArrowType(read.schema.as_ref().clone()).into_pyobject(py).map_err(|cause| {
                let path = self.0.files()[0].path();
                error(Error::InvalidInput(format!("cannot read the schema of {path:?}: {cause}")))
            })?;
        let columns = read.columns.into_iter().map(Column::from).collect();
        Ok((schema, columns, stats_dict(py, read.stats)?))
    }
}

#[pyfunction]
pub fn parquet_cache_info(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let info = py.detach(arrowmetal::parquet_cache_info);
    Ok(dict_of!(py, info; bytes max_entries max_bytes hits misses invalidations files))
}

#[pyfunction]
pub fn parquet_cache_limit(max_entries: Option<usize>, max_bytes: Option<usize>) -> (usize, usize) {
    arrowmetal::parquet_cache_limit(max_entries, max_bytes)
}

#[pyfunction]
pub fn clear_parquet_cache() {
    arrowmetal::clear_parquet_cache();
}
