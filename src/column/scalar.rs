//! Single values on the host.

use arrow::array::{Array as ArrowArray, AsArray};
use arrow::datatypes::{
    ArrowNativeType, DataType, Decimal128Type, Float64Type, Int64Type, UInt64Type,
};

use super::{Kind, Physical, decimal_scale};
use crate::error::{Error, Result};

/// The result of a reduction, in the widest type of its kind.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A signed integer, or the stored integer of a temporal value.
    Int64(i64),
    /// An unsigned integer.
    UInt64(u64),
    /// A float.
    Float64(f64),
    /// The minimum or maximum of a Boolean column.
    Boolean(bool),
    /// The decimal `value / 10^scale`.
    Decimal128 {
        /// All the digits.
        value: i128,
        /// How many of them follow the point.
        scale: i8,
    },
}

impl Scalar {
    /// The value as a float, rounded if need be.
    pub fn as_f64(self) -> f64 {
        match self {
            Scalar::Int64(value) => value as f64,
            Scalar::UInt64(value) => value as f64,
            Scalar::Float64(value) => value,
            Scalar::Boolean(value) => value.into(),
            Scalar::Decimal128 { value, scale } => value as f64 / power_of_ten(scale),
        }
    }

    /// The value of an integer or Boolean, if it fits.
    pub fn as_i64(self) -> Option<i64> {
        match self {
            Scalar::Int64(value) => Some(value),
            Scalar::UInt64(value) => value.try_into().ok(),
            Scalar::Boolean(value) => Some(value.into()),
            Scalar::Float64(_) | Scalar::Decimal128 { .. } => None,
        }
    }

    /// The first value of `array`, or `None` if it is null.
    pub(crate) fn first_of(array: &dyn ArrowArray) -> Result<Option<Self>> {
        let data_type = array.data_type();
        let kind = Physical::of(data_type)?.kind;
        if kind == Kind::String {
            return Err(Error::Unsupported(format!(
                "a Scalar of type {data_type}; use Array::reduce"
            )));
        }
        if array.logical_null_count() > 0 {
            return Ok(None);
        }
        let widened = |to| arrow::compute::cast(array, &to);
        Ok(Some(match (kind, decimal_scale(data_type)) {
            (_, Some(scale)) => {
                let value = widened(DataType::Decimal128(38, scale))?
                    .as_primitive::<Decimal128Type>()
                    .value(0);
                Scalar::Decimal128 { value, scale }
            }
            (Kind::Bool, _) => Scalar::Boolean(array.as_boolean().value(0)),
            (Kind::Float, _) => {
                Scalar::Float64(widened(DataType::Float64)?.as_primitive::<Float64Type>().value(0))
            }
            (Kind::Unsigned, _) => {
                Scalar::UInt64(widened(DataType::UInt64)?.as_primitive::<UInt64Type>().value(0))
            }
            _ => Scalar::Int64(widened(DataType::Int64)?.as_primitive::<Int64Type>().value(0)),
        }))
    }
}

/// The float nearest to `10^exponent`, which `powi` does not promise.
pub(crate) fn power_of_ten(exponent: i8) -> f64 {
    format!("1e{exponent}").parse().expect("this is a float literal")
}

mod sealed {
    pub trait Sealed {}
}

/// The ten numeric primitives that a column can be compared with.
pub trait NativeType: ArrowNativeType + sealed::Sealed {
    /// The Arrow type of a column of these.
    const DATA_TYPE: DataType;
}

macro_rules! native_types {
    ($($native:ty => $arrow:ident),*) => {$(
        impl sealed::Sealed for $native {}
        impl NativeType for $native {
            const DATA_TYPE: DataType = DataType::$arrow;
        }
    )*};
}

native_types!(i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, f32 => Float32, f64 => Float64);
native_types!(u8 => UInt8, u16 => UInt16, u32 => UInt32, u64 => UInt64);
