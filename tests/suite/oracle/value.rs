//! Host values of any type, read out of Arrow arrays.

use std::cmp::Ordering;
use std::fmt;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;

/// Equality is on the bits: the zeros differ, and so do NaNs with different payloads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    /// Integers, Booleans, times and unscaled decimals.
    Int(i128),
    /// The bits of the value as a Float64.
    Float(u64),
    Bytes(&'a [u8]),
}

/// One row of a column; `None` is null.
pub type Cell<'a> = Option<Value<'a>>;

impl Value<'_> {
    pub fn float(value: f64) -> Self {
        Self::Float(value.to_bits())
    }

    pub fn as_int(self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_float(self) -> Option<f64> {
        match self {
            Self::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn is_nan(self) -> bool {
        self.as_float().is_some_and(f64::is_nan)
    }

    /// IEEE comparison: the zeros are equal and a NaN is unordered.
    pub fn ieee_cmp(self, other: Self) -> Option<Ordering> {
        match (self.as_float(), other.as_float()) {
            (Some(a), Some(b)) => a.partial_cmp(&b),
            _ => Some(self.total_cmp(other)),
        }
    }

    pub fn total_cmp(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(&b),
            (Self::Float(a), Self::Float(b)) => f64::from_bits(a).total_cmp(&f64::from_bits(b)),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            _ => panic!("{self:?} and {other:?} are of different types"),
        }
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(bits) => write!(f, "{:e} ({bits:#018x})", f64::from_bits(bits)),
            Self::Bytes(bytes) => {
                let tail = &bytes[bytes.len().saturating_sub(60)..];
                write!(f, "{} bytes ending \"{}\"", bytes.len(), tail.escape_ascii())
            }
        }
    }
}

/// The rows of `array`, with dictionaries decoded.
pub fn cells(array: &dyn Array) -> Vec<Cell<'_>> {
    fn bytes<'a, T: AsRef<[u8]> + ?Sized + 'a>(
        rows: impl Iterator<Item = Option<&'a T>>,
    ) -> Vec<Cell<'a>> {
        rows.map(|row| Some(Value::Bytes(row?.as_ref()))).collect()
    }
    match array.data_type() {
        DataType::Null => vec![None; array.len()],
        DataType::Boolean => {
            array.as_boolean().iter().map(|row| Some(Value::Int(row?.into()))).collect()
        }
        DataType::Utf8 => bytes(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => bytes(array.as_string::<i64>().iter()),
        DataType::Utf8View => bytes(array.as_string_view().iter()),
        DataType::Binary => bytes(array.as_binary::<i32>().iter()),
        DataType::LargeBinary => bytes(array.as_binary::<i64>().iter()),
        DataType::BinaryView => bytes(array.as_binary_view().iter()),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let values = cells(dictionary.values());
            let keys = cells(dictionary.keys()).into_iter();
            keys.map(|key| values[key?.as_int().unwrap() as usize]).collect()
        }
        data_type => {
            let (data, width) = (array.to_data(), data_type.primitive_width().unwrap());
            let slots = data.buffers()[0].chunks_exact(width).skip(data.offset()).take(data.len());
            let cell = |(row, slot)| data.is_valid(row).then(|| fixed_width(data_type, slot));
            slots.enumerate().map(cell).collect()
        }
    }
}

fn fixed_width(data_type: &DataType, slot: &[u8]) -> Value<'static> {
    let negative = slot[slot.len() - 1] >= 0x80;
    let mut extended = [if negative && !data_type.is_unsigned_integer() { 0xff } else { 0 }; 16];
    extended[..slot.len()].copy_from_slice(slot);
    let bits = i128::from_le_bytes(extended);
    let (value, fraction_bits) = match data_type {
        DataType::Float16 => (half::f16::from_bits(bits as u16).to_f64(), 10),
        DataType::Float32 => (f32::from_bits(bits as u32).into(), 23),
        DataType::Float64 => return Value::Float(bits as u64),
        _ => return Value::Int(bits),
    };
    if value.is_nan() {
        // A conversion may change a NaN's payload, so the bits move by hand.
        let payload = (bits as u64) << (64 - fraction_bits) >> 12;
        return Value::Float(u64::from(negative) << 63 | f64::INFINITY.to_bits() | payload);
    }
    Value::float(value)
}
