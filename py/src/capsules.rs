//! The Arrow PyCapsule interface, in both directions. Nothing here copies or scans a buffer.

use std::ffi::CString;

use arrow::array::{ArrayRef, make_array, new_null_array};
use arrow::datatypes::{DataType, Field};
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrowmetal::Error;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::boundary::{call_method, catch_panic, error, exception};
use crate::exit::with_guarded_release;
use crate::stream::Stream;

/// arrow-rs imports an array by recursion, which overflows the stack at 3,000 levels. The core has
/// a far lower limit, but can apply it only after the import.
const MAX_LEVELS: usize = 100;

fn check_depth(schema: &FFI_ArrowSchema, levels: usize) -> PyResult<()> {
    if levels > MAX_LEVELS {
        return Err(exception(Error::Unsupported(format!(
            "a type nested over {MAX_LEVELS} levels deep"
        ))));
    }
    schema
        .children()
        .chain(schema.dictionary())
        .try_for_each(|child| check_depth(child, levels + 1))
}

/// The one or more chunks of an object with `__arrow_c_array__` or `__arrow_c_stream__`.
pub fn import_chunks(source: &Bound<'_, PyAny>) -> PyResult<Vec<ArrayRef>> {
    catch_panic(|| {
        if source.hasattr("__arrow_c_array__")? {
            Ok(vec![import_array(source)?])
        } else {
            import_stream(source)
        }
    })
}

/// The array of an object with `__arrow_c_array__`.
pub fn import_array(source: &Bound<'_, PyAny>) -> PyResult<ArrayRef> {
    let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) =
        call_method(source, "__arrow_c_array__")?.extract()?;
    let pointers = (
        schema.pointer_checked(Some(c"arrow_schema"))?,
        array.pointer_checked(Some(c"arrow_array"))?,
    );
    // SAFETY: a capsule of this name holds an ArrowSchema, and outlives the reference.
    let schema: &FFI_ArrowSchema = unsafe { pointers.0.cast().as_ref() };
    // SAFETY: the other holds an ArrowArray, which `from_raw` moves out.
    let array = unsafe { FFI_ArrowArray::from_raw(pointers.1.cast().as_ptr()) };
    if schema.release().is_none() || array.is_released() {
        return Err(error("invalid input: its capsules have already been consumed"));
    }
    check_depth(schema, 0)?;
    // SAFETY: the C Data Interface obliges the producer to export valid Arrow data. Validating it again
    // would read the whole column on one core, which takes longer than the upload.
    unsafe { from_ffi(with_guarded_release(array), schema) }.map(make_array).map_err(error)
}

fn import_stream(source: &Bound<'_, PyAny>) -> PyResult<Vec<ArrayRef>> {
    let capsule = call_method(source, "__arrow_c_stream__")?;
    let stream = capsule.cast::<PyCapsule>()?.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds an ArrowArrayStream. Once that is marked as released, the
    // capsule's destructor leaves it alone.
    let mut stream = unsafe { Stream::take(stream.cast().as_ptr()) }?;
    let schema = stream.schema()?;
    check_depth(&schema, 0)?;
    let data_type = DataType::try_from(&schema).map_err(error)?;
    // Polars exports Null with a buffer, which arrow-rs refuses. The length says everything.
    if let (DataType::Null, Ok(len)) = (&data_type, source.len()) {
        return Ok(vec![new_null_array(&DataType::Null, len)]);
    }
    stream.chunks(&data_type)
}

/// The storage type of an object with `__arrow_c_schema__`.
pub fn import_type(source: &Bound<'_, PyAny>) -> PyResult<DataType> {
    let capsule = call_method(source, "__arrow_c_schema__")?;
    let schema = capsule.cast::<PyCapsule>()?.pointer_checked(Some(c"arrow_schema"))?;
    // SAFETY: a capsule of this name holds an ArrowSchema, and outlives the reference.
    let schema: &FFI_ArrowSchema = unsafe { schema.cast().as_ref() };
    catch_panic(|| {
        check_depth(schema, 0)?;
        DataType::try_from(schema).map_err(error)
    })
}

/// A C format string as a schema, for pyarrow to parse.
#[pyclass(frozen, module = "arrowmetal._native")]
pub struct Format(CString);

#[pymethods]
impl Format {
    #[new]
    fn new(format: &str) -> PyResult<Self> {
        Ok(Self(CString::new(format)?))
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema =
            FFI_ArrowSchema::try_new(&self.0.to_string_lossy(), vec![], None).map_err(error)?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }
}

pub fn c_schema(data_type: &DataType) -> PyResult<FFI_ArrowSchema> {
    FFI_ArrowSchema::try_from(Field::new("", data_type.clone(), true)).map_err(error)
}

pub fn export_schema<'py>(
    py: Python<'py>,
    data_type: &DataType,
) -> PyResult<Bound<'py, PyCapsule>> {
    PyCapsule::new_with_value(py, c_schema(data_type)?, c"arrow_schema")
}

pub fn export_array<'py>(py: Python<'py>, array: &ArrayRef) -> PyResult<Bound<'py, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArray::new(&array.to_data()), c"arrow_array")
}
