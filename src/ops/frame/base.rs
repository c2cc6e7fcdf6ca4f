//! The stored array that a frame's column reads.

use arrow::datatypes::DataType;

use crate::column::Array;
use crate::error::Result;
use crate::ops::HostColumn;

#[derive(Clone)]
pub(crate) enum Base {
    Device(Array),
    /// It is imported when something first reads it.
    Host(HostColumn),
}

impl Base {
    pub fn data_type(&self) -> &DataType {
        match self {
            Base::Device(array) => array.data_type(),
            Base::Host(column) => column.chunks()[0].data_type(),
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Base::Device(array) => array.len(),
            Base::Host(column) => column.rows(),
        }
    }

    /// About what a row takes on the device.
    pub fn row_bytes(&self) -> usize {
        match self {
            Base::Device(array) => array.row_bytes(),
            Base::Host(_) => self.data_type().primitive_width().unwrap_or(size_of::<u128>()),
        }
    }

    /// Whether both are one stored array, and not merely equal.
    pub fn is(&self, other: &Base) -> bool {
        match (self, other) {
            (Base::Device(array), Base::Device(other)) => array.is(other),
            (Base::Host(column), Base::Host(other)) => {
                std::ptr::eq(column.chunks(), other.chunks())
            }
            _ => false,
        }
    }

    pub fn array(&self) -> Result<Array> {
        match self {
            Base::Device(array) => Ok(array.clone()),
            Base::Host(column) => column.array(),
        }
    }
}

impl From<Array> for Base {
    fn from(array: Array) -> Self {
        Base::Device(array)
    }
}
