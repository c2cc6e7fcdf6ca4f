//! Reads the chunks of an Arrow C stream.

use std::ffi::CStr;
use std::mem::{self, ManuallyDrop};

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow::ffi_stream::FFI_ArrowArrayStream;
use pyo3::PyResult;
use pyo3::exceptions::PySystemExit;

use crate::boundary::error;
use crate::chunks;
use crate::exit::unless_exiting;

pub struct Stream(FFI_ArrowArrayStream);

impl Stream {
    /// # Safety
    /// `raw` must point at an ArrowArrayStream, which this moves out and marks as released.
    pub unsafe fn take(raw: *mut FFI_ArrowArrayStream) -> PyResult<Self> {
        // SAFETY: as the caller has promised.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(raw) };
        stream
            .release()
            .ok_or_else(|| error("invalid input: its stream has already been consumed"))?;
        Ok(Self(stream))
    }

    pub fn schema(&mut self) -> PyResult<FFI_ArrowSchema> {
        self.fetch(self.0.get_schema(), FFI_ArrowSchema::empty())
    }

    /// The remaining chunks, or one empty chunk if there are none. `data_type` is the type of the
    /// stream's schema.
    pub fn chunks(mut self, data_type: &DataType) -> PyResult<Vec<ArrayRef>> {
        let mut exported = Vec::new();
        loop {
            let raw = self.fetch(self.0.get_next(), FFI_ArrowArray::empty())?;
            if raw.is_released() {
                // SAFETY: the C Data Interface obliges the producer to export valid data of its schema's type.
                return unsafe { chunks::import(exported, data_type) }.map_err(error);
            }
            exported.push(raw);
        }
    }

    /// Has one of the stream's callbacks fill `out`. During the exit, it ends a daemon thread silently.
    fn fetch<T>(
        &mut self,
        callback: Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut T) -> i32>,
        mut out: T,
    ) -> PyResult<T> {
        let callback =
            callback.ok_or_else(|| error("invalid input: its stream lacks a callback"))?;
        // SAFETY: the stream is not released, and `out` is an empty struct of the callback's kind.
        let code = unless_exiting(|| unsafe { callback(&raw mut self.0, &raw mut out) })
            .ok_or_else(|| PySystemExit::new_err(()))?;
        if code == 0 {
            return Ok(out);
        }
        // SAFETY: after a failure, the interface gives a null pointer or a C string.
        let message = self.0.get_last_error().and_then(|last_error| unsafe {
            let text = last_error(&raw mut self.0);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        });
        Err(error(format!("its stream failed with code {code}: {}", message.unwrap_or_default())))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let mut stream =
            ManuallyDrop::new(mem::replace(&mut self.0, FFI_ArrowArrayStream::empty()));
        // SAFETY: nothing uses the stream afterwards.
        unless_exiting(|| unsafe { ManuallyDrop::drop(&mut stream) });
    }
}
