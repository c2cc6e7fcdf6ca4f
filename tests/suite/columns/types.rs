//! The data types under test.

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit;

use super::lengths;

pub const INTEGERS: [DataType; 8] = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
pub const FLOATS: [DataType; 3] = [Float16, Float32, Float64];
pub const STRINGS: [DataType; 3] = [Utf8, LargeUtf8, Utf8View];
pub const BINARIES: [DataType; 3] = [Binary, LargeBinary, BinaryView];

pub fn dictionary(key: DataType, value: DataType) -> DataType {
    Dictionary(Box::new(key), Box::new(value))
}

/// The type of a dictionary's values; any other type itself.
pub fn decoded(data_type: &DataType) -> &DataType {
    match data_type {
        Dictionary(_, value) => value,
        other => other,
    }
}

pub fn is_bytes(data_type: &DataType) -> bool {
    STRINGS.contains(data_type) || BINARIES.contains(data_type)
}

/// Every supported type.
pub fn all() -> Vec<DataType> {
    let others = [
        Null,
        Boolean,
        Date32,
        Date64,
        Time32(TimeUnit::Millisecond),
        Time64(TimeUnit::Nanosecond),
        Timestamp(TimeUnit::Microsecond, Some("+02:00".into())),
        Duration(TimeUnit::Second),
        Decimal32(9, 2),
        Decimal64(18, 4),
        Decimal128(15, 2),
        Decimal128(38, 25),
        dictionary(Int8, Utf8),
        dictionary(UInt16, Float64),
        dictionary(UInt32, Utf8View),
        dictionary(Int64, Decimal128(20, 3)),
    ];
    [&INTEGERS[..], &FLOATS, &STRINGS, &BINARIES, &others].concat()
}

/// All types for short columns, and fewer where length or segments make a software adapter slow.
pub fn for_length(len: usize) -> Vec<DataType> {
    let medium =
        [Boolean, Int8, Int64, Float32, Decimal128(38, 25), Utf8, dictionary(UInt32, Utf8View)];
    if len > lengths::MEDIUM {
        vec![Int32, Float64, Utf8View]
    } else if len > lengths::SMALL {
        medium.into()
    } else if lengths::segmented() == Some(len) {
        // One type for each way of storing a column, which is all that segments depend on.
        [&medium[..], &[Null, UInt16, Float64, BinaryView]].concat()
    } else {
        all()
    }
}
