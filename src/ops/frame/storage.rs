//! Shows a frame's narrow columns as the integers that hold them, so that they cross to the host and
//! back in that width.

use arrow::datatypes::DataType;

use super::{Base, Frame, Lazy};
use crate::column::{Array, Bounds, Physical};
use crate::error::Result;

/// The type and bounds of each column that was narrow.
#[derive(Clone, Default)]
pub(crate) struct NarrowColumns(Vec<NarrowColumn>);

#[derive(Clone)]
struct NarrowColumn {
    position: usize,
    data_type: DataType,
    bounds: Option<Bounds>,
}

impl NarrowColumns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces the `types` in which the columns are stored by those of their values.
    pub fn restore_types(&self, types: &mut [DataType]) {
        self.0.iter().for_each(|column| types[column.position] = column.data_type.clone());
    }

    /// For the rows of two frames whose columns are stored in the same types.
    pub fn union(mut self, other: &Self) -> Self {
        for (column, other) in self.0.iter_mut().zip(&other.0) {
            column.bounds = column.bounds.zip(other.bounds).map(|(a, b)| a.union(b));
        }
        self
    }
}

impl Frame {
    /// The rows that pass the filter, with each narrow column as plain integers.
    pub fn into_storage_types(self) -> Result<(Frame, NarrowColumns)> {
        let (mut frame, mut narrow) = (self.compact()?.materialize()?, Vec::new());
        for position in 0..frame.width() {
            let Some(array) = frame.source_mut(position).filter(|array| array.is_narrow()) else {
                continue;
            };
            let storage = match array.stored_column()?.physical() {
                Physical::INDEX => DataType::UInt32,
                Physical::I32 => DataType::Int32,
                Physical::I64 => DataType::Int64,
                _ => continue,
            };
            let (data_type, bounds) = (array.data_type().clone(), array.bounds());
            narrow.push(NarrowColumn { position, data_type, bounds });
            *array = array.clone().labelled(&storage).with_bounds(None);
        }
        Ok((frame, NarrowColumns(narrow)))
    }

    /// Undoes [`into_storage_types`](Self::into_storage_types), for rows that have been imported.
    pub fn with_value_types(mut self, narrow: &NarrowColumns) -> Frame {
        for NarrowColumn { position, data_type, bounds } in &narrow.0 {
            let array = self.source_mut(*position).expect("an import is on the device");
            *array = array.clone().labelled(data_type).with_bounds(*bounds);
        }
        self
    }

    /// The array on the device that a column is, or is gathered from.
    fn source_mut(&mut self, column: usize) -> Option<&mut Array> {
        match &mut self.columns[column] {
            Lazy::Stored(Base::Device(array)) | Lazy::Gather(Base::Device(array), _) => Some(array),
            _ => None,
        }
    }
}
