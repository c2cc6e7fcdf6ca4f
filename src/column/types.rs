//! How each Arrow type is held on the device.

use arrow::datatypes::{DataType, FieldRef};

use crate::error::{Error, Result};
use crate::gpu::{Define, defines};

/// What a kernel needs to know about a value, other than its width.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Bool,
    /// Also temporal types and the decimals of up to 64 bits.
    Signed,
    Unsigned,
    Float,
    /// A signed 128-bit integer.
    Decimal,
    /// An Arrow view, for strings and binary in every layout.
    String,
}

impl Kind {
    /// The name that templates test.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Bool => "bool",
            Kind::Signed => "signed",
            Kind::Unsigned => "unsigned",
            Kind::Float => "float",
            Kind::Decimal => "decimal",
            Kind::String => "string",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Physical {
    pub kind: Kind,
    pub bits: usize,
}

impl Physical {
    pub const BOOL: Self = Self { kind: Kind::Bool, bits: 1 };
    /// The type of row numbers, group ids and the 32-bit words of keys.
    pub const INDEX: Self = Self { kind: Kind::Unsigned, bits: 32 };
    pub const I32: Self = Self { kind: Kind::Signed, bits: 32 };
    pub const U64: Self = Self { kind: Kind::Unsigned, bits: 64 };
    pub const I64: Self = Self { kind: Kind::Signed, bits: 64 };
    pub const I128: Self = Self { kind: Kind::Decimal, bits: 128 };
    pub const F64: Self = Self { kind: Kind::Float, bits: 64 };
    pub const VIEW: Self = Self { kind: Kind::String, bits: 128 };

    /// The storage of every Arrow type.
    pub fn all() -> impl Iterator<Item = Self> {
        let numbers = [Kind::Signed, Kind::Unsigned, Kind::Float]
            .into_iter()
            .flat_map(|kind| [8, 16, 32, 64].map(|bits| Self { kind, bits }))
            .filter(|&number| number != Self { kind: Kind::Float, bits: 8 });
        numbers.chain([Self::BOOL, Self::I128, Self::VIEW])
    }

    /// The storage of `data_type`; for a dictionary, that of its codes. A nested type has none that
    /// could be computed on.
    pub fn of(data_type: &DataType) -> Result<Self> {
        use DataType::*;
        let kind = match data_type {
            Null | Boolean => return Ok(Self::BOOL),
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView
            | FixedSizeBinary(_) => {
                return Ok(Self::VIEW);
            }
            Dictionary(codes, values)
                if !matches!(**values, Dictionary(..)) && !is_nested(values) =>
            {
                return Self::of(values).and(Self::of(codes));
            }
            Int8 | Int16 | Int32 | Int64 | Decimal32(..) | Decimal64(..) => Kind::Signed,
            Date32 | Date64 | Time32(_) | Time64(_) | Timestamp(..) | Duration(_) => Kind::Signed,
            UInt8 | UInt16 | UInt32 | UInt64 => Kind::Unsigned,
            Float16 | Float32 | Float64 => Kind::Float,
            Decimal128(..) => Kind::Decimal,
            _ if is_nested(data_type) => {
                return Err(Error::Unsupported(format!(
                    "computing on type {data_type}; lists and structs support filter, take and slice"
                )));
            }
            _ => return Err(Error::Unsupported(format!("columns of type {data_type}"))),
        };
        Ok(Self {
            kind,
            bits: 8 * data_type.primitive_width().expect("these types have a fixed width"),
        })
    }

    /// Whether it is an integer of up to 64 bits.
    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    /// The integer that `bits` of this type stand for.
    pub fn integer(self, bits: u128) -> i128 {
        let unused = 128 - self.bits;
        if self.kind == Kind::Signed { (bits << unused) as i128 >> unused } else { bits as i128 }
    }

    /// Unsigned, if it is an integer or Boolean. A kernel writes those of a width alike.
    pub fn signless(self) -> Self {
        let is_whole = self.is_integer() || self.kind == Kind::Bool;
        if is_whole { Self { kind: Kind::Unsigned, ..self } } else { self }
    }

    /// A unique name for use in WGSL, such as `signed32`.
    pub fn name(self) -> String {
        format!("{}{}", self.kind.name(), self.bits)
    }

    /// This type for `value_functions` of wgsl/lib/types.wgsl, which prefixes them with `name`.
    pub fn define(self, name: impl Into<Define>) -> Define {
        defines! { name: name, kind: self.kind.name(), bits: self.bits }
    }
}

/// Whether this is a list, map or struct type that the device can hold, if it can hold the children.
pub(crate) fn is_nested(data_type: &DataType) -> bool {
    use DataType::*;
    matches!(data_type, List(_) | LargeList(_) | FixedSizeList(..) | Map(..) | Struct(_))
}

/// The maximum nesting depth of lists and structs. Arrow's C++ library accepts no more, so neither
/// do pyarrow and R.
const MAX_LEVELS: usize = 63;

/// Refuses a type that the device cannot hold.
pub(crate) fn check_type(data_type: &DataType) -> Result<()> {
    check_type_within(data_type, 0)
}

fn check_type_within(data_type: &DataType, levels: usize) -> Result<()> {
    use DataType::*;
    if levels > MAX_LEVELS {
        return Err(Error::Unsupported(format!("a type nested over {MAX_LEVELS} levels deep")));
    }
    let inner = |field: &FieldRef| check_type_within(field.data_type(), levels + 1);
    match data_type {
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => inner(item),
        Struct(fields) => fields.iter().try_for_each(inner),
        _ => Physical::of(data_type).map(drop),
    }
}

/// The scale of a decimal type that the device can hold.
pub(crate) fn decimal_scale(data_type: &DataType) -> Option<i8> {
    use DataType::*;
    match data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) => Some(*scale),
        _ => None,
    }
}
