//! Types whose width and sign are parameters, so that one piece of code serves a whole family.

use crate::column::{Kind, Physical};
use crate::gpu::{Define, defines};

/// A family of types that a kernel outside the fused tier handles with the same code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum DynamicType {
    /// Booleans and integers of up to 64 bits.
    Integer,
    Float,
    /// Every 128-bit type. It has no parameters.
    Wide,
}

impl DynamicType {
    pub const ALL: [Self; 3] = [Self::Integer, Self::Float, Self::Wide];

    pub fn of(physical: Physical) -> Self {
        match physical {
            Physical { bits: 128, .. } => Self::Wide,
            Physical { kind: Kind::Float, .. } => Self::Float,
            _ => Self::Integer,
        }
    }

    /// The member whose code the family shares.
    pub fn widest(self) -> Physical {
        match self {
            Self::Integer => Physical::I64,
            Self::Float => Physical::F64,
            Self::Wide => Physical::I128,
        }
    }

    /// The prefix of its functions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Integer => "any_integer",
            Self::Float => "any_float",
            Self::Wide => "decimal128",
        }
    }

    /// The family for `value_functions` of wgsl/lib/types.wgsl, which prefixes them with `name`.
    pub fn define(self, name: &'static str) -> Define {
        let Physical { kind, bits } = self.widest();
        match self {
            Self::Wide => self.widest().define(name),
            _ => defines! { name: name, kind: kind.name(), bits: bits, dynamic: true },
        }
    }

    /// `physical` for wgsl/lib/program/dynamic_types.wgsl: its width, and then a byte with a float's
    /// fraction bits or with whether an integer is signed.
    pub fn code(physical: Physical) -> u16 {
        let detail = match (physical.kind, physical.bits) {
            (Kind::Float, 16) => 10,
            (Kind::Float, 32) => 23,
            (Kind::Float, _) => 52,
            (kind, _) => u8::from(kind == Kind::Signed),
        };
        u16::from_le_bytes([physical.bits as u8, detail])
    }
}
