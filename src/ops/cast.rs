//! Conversions between types.

use arrow::datatypes::DataType;

use crate::column::{Array, Column, Kind, Physical};
use crate::error::{Error, Result};
use crate::expr::{Formula, Function};
use crate::gpu::batch;

impl Array {
    /// Converts among Booleans, integers and floats; between a temporal type and the signed integer
    /// that stores it; or from `Null`. A dictionary is decoded first.
    ///
    /// Integers wrap. A float becomes an integer by truncating and saturating, and NaN becomes 0.
    /// Floats round to nearest. A number is true if it is not zero.
    ///
    /// ```
    /// use arrowmetal::arrow::array::{AsArray, Float32Array, Int8Array};
    /// use arrowmetal::{Array, arrow::datatypes::DataType};
    ///
    /// let column = Array::from_arrow(&Float32Array::from(vec![-2.5, 1e9]))?;
    /// assert_eq!(column.cast(&DataType::Int8)?.to_arrow()?.as_primitive(), &Int8Array::from(vec![-2, 127]));
    /// assert!(column.cast_checked(&DataType::Int8).is_err());
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn cast(&self, to: &DataType) -> Result<Array> {
        self.convert(to, false)
    }

    /// As [`cast`](Self::cast), but between an integer and another number it is an error, naming
    /// the first row, if any value would change.
    pub fn cast_checked(&self, to: &DataType) -> Result<Array> {
        self.convert(to, true)
    }

    fn convert(&self, to: &DataType, checked: bool) -> Result<Array> {
        if self.data_type() == to {
            return Ok(self.clone());
        }
        let (from, physical) = (self.value_type(), Physical::of(to)?);
        let is_number =
            |own: &DataType| own.is_integer() || own.is_floating() || *own == DataType::Boolean;
        let stores = |integer: &DataType, temporal: &DataType| {
            integer.is_integer() && temporal.is_temporal()
        };
        let fixed_width = physical.kind != Kind::String && !matches!(to, DataType::Dictionary(..));
        batch(|| {
            let column = if from == to {
                return self.decode();
            } else if from.is_null() && fixed_width {
                Column::nulls(physical, self.len())?
            } else if is_number(from) && is_number(to) {
                Formula::column(self.decode()?.column()?)
                    .apply(Function::Cast { to: physical, checked })
                    .evaluate()?
            } else if (stores(from, to) || stores(to, from)) && Physical::of(from)? == physical {
                self.decode()?.column()?
            } else {
                return Err(Error::Unsupported(format!("a cast from {from} to {to}")));
            };
            Ok(Array::new(to.clone(), column))
        })
    }
}
