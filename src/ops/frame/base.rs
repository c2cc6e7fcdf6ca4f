//! The array beneath a frame's column.

use arrow::datatypes::DataType;

use super::narrow::Narrow;
use crate::column::Array;
use crate::error::Result;
use crate::ops::HostColumn;

#[derive(Clone)]
pub(crate) enum Base {
    Device(Array),
    /// It is imported when something first reads it.
    Host(HostColumn),
    /// A kernel that reads its picked rows widens them. Any other use widens it all, each time.
    Narrow(Narrow),
}

impl Base {
    pub fn data_type(&self) -> &DataType {
        match self {
            Base::Device(array) => array.data_type(),
            Base::Host(column) => column.chunks()[0].data_type(),
            Base::Narrow(own) => &own.data_type,
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Base::Device(array) => array.len(),
            Base::Host(column) => column.rows(),
            Base::Narrow(own) => own.distances.len(),
        }
    }

    /// About what a row takes on the device.
    pub fn row_bytes(&self) -> usize {
        match self {
            Base::Device(array) => array.row_bytes(),
            Base::Host(_) | Base::Narrow(_) => {
                self.data_type().primitive_width().unwrap_or(size_of::<u128>())
            }
        }
    }

    pub fn array(&self) -> Result<Array> {
        match self {
            Base::Device(array) => Ok(array.clone()),
            Base::Host(column) => column.array(),
            Base::Narrow(own) => own.widened(),
        }
    }
}

impl From<Array> for Base {
    fn from(array: Array) -> Self {
        Base::Device(array)
    }
}
