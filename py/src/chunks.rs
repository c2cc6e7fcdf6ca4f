//! Imports the chunks of one column over the C Data Interface.
//!
//! Each chunk of a string column may list the same thousands of data buffers. arrow-rs would allocate
//! for every entry of every list, so here the chunks that repeat a list share its first import.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray, make_array, new_empty_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use arrow::ffi::{FFI_ArrowArray, from_ffi_and_data_type};

use crate::exit::with_guarded_release;

/// The validity and the views come before a view array's data buffers, and their sizes after them.
const FIRST_DATA_BUFFER: usize = 2;

/// A column without chunks gets an empty one, which carries its type.
///
/// # Safety
/// Each of `exported` must be a valid array of `data_type`.
pub unsafe fn import(
    exported: Vec<FFI_ArrowArray>,
    data_type: &DataType,
) -> Result<Vec<ArrayRef>, ArrowError> {
    if exported.is_empty() {
        return Ok(vec![new_empty_array(data_type)]);
    }
    let is_view = matches!(data_type, DataType::Utf8View | DataType::BinaryView);
    let (mut chunks, mut lists) = (Vec::new(), HashMap::<_, Arc<[Buffer]>>::new());
    for raw in exported.into_iter().map(with_guarded_release) {
        let has_list = is_view && raw.num_buffers() > FIRST_DATA_BUFFER + 1;
        let key = has_list.then(|| (raw.buffer(FIRST_DATA_BUFFER), raw.num_buffers()));
        let known = key.and_then(|key| lists.get(&key)).filter(|list| can_share(&raw, list));
        if let Some(list) = known {
            chunks.push(with_list(raw, list.clone(), data_type));
            continue;
        }
        // SAFETY: as the caller has promised.
        let chunk = make_array(unsafe { from_ffi_and_data_type(raw, data_type.clone()) }?);
        lists.extend(key.map(|key| match chunk.as_string_view_opt() {
            Some(strings) => (key, strings.data_buffers().clone()),
            None => (key, chunk.as_binary_view().data_buffers().clone()),
        }));
        chunks.push(chunk);
    }
    Ok(chunks)
}

/// Whether a view array's views need no copy, and its data buffers are those of `list`. The two
/// must have equally many buffers.
fn can_share(raw: &FFI_ArrowArray, list: &[Buffer]) -> bool {
    let (views, sizes) = (raw.buffer(1), raw.buffer(raw.num_buffers() - 1).cast::<i64>());
    let is_same = |(at, buffer): (usize, &Buffer)| {
        // SAFETY: a view array's last buffer has the size of each data buffer.
        let size = unsafe { sizes.add(at).read_unaligned() } as usize;
        size == buffer.len() && (size == 0 || raw.buffer(FIRST_DATA_BUFFER + at) == buffer.as_ptr())
    };
    !views.is_null() && views.cast::<u128>().is_aligned() && list.iter().enumerate().all(is_same)
}

/// Imports a view array for which [`can_share`] holds.
fn with_list(raw: FFI_ArrowArray, list: Arc<[Buffer]>, data_type: &DataType) -> ArrayRef {
    let (offset, len, raw) = (raw.offset(), raw.len(), Arc::new(raw));
    let buffer = |index, bytes| {
        let start = NonNull::new(raw.buffer(index).cast_mut())?;
        // SAFETY: the buffers of an array cover its offset and length, and live as long as it does.
        Some(unsafe { Buffer::from_custom_allocation(start, bytes, raw.clone()) })
    };
    let views = buffer(1, size_of::<u128>() * (offset + len)).expect("the views are not null");
    let validity = buffer(0, (offset + len).div_ceil(8));
    let nulls = validity.map(|bits| NullBuffer::new(BooleanBuffer::new(bits, offset, len)));
    let (views, nulls) =
        (ScalarBuffer::new(views, offset, len), nulls.filter(|nulls| nulls.null_count() > 0));
    // SAFETY: these are the buffers of a valid array of `data_type`.
    unsafe {
        let chunk = BinaryViewArray::new_unchecked(views, list, nulls);
        match data_type {
            DataType::Utf8View => Arc::new(chunk.to_string_view_unchecked()),
            _ => Arc::new(chunk),
        }
    }
}
