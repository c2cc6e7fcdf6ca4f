//! Narrow storage: 64-bit integers and decimals are held in fewer bits if their range is known to fit.
//!
//! An [`Array`] is narrow if its stored column has fewer bits than its type. Formulas, gathers and keys
//! read it as it is. Everything else asks for [`Array::column`], which widens it first.

use super::{Allocator, Column, Form, Kind, Pass, Physical};
use crate::error::Result;
use crate::gpu::{ClosedSet, Dispatch, Frequency};

/// An inclusive range that holds every valid value of an integer or an unscaled decimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub min: i128,
    pub max: i128,
}

impl Bounds {
    pub fn exactly(value: i128) -> Self {
        Self { min: value, max: value }
    }

    /// All values of a type.
    pub fn of(physical: Physical) -> Self {
        match (physical.kind, 128 - physical.bits) {
            (Kind::Bool | Kind::Unsigned, unused @ 1..) => {
                Self { min: 0, max: i128::MAX >> (unused - 1) }
            }
            (_, unused) => Self { min: i128::MIN >> unused, max: i128::MAX >> unused },
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    pub fn fits(self, physical: Physical) -> bool {
        Self::of(physical).contains(self)
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The greatest distance from zero.
    pub fn magnitude(self) -> u128 {
        self.min.unsigned_abs().max(self.max.unsigned_abs())
    }

    /// Of `op` applied to a value of each. It must be monotonic in each operand.
    pub fn combined(self, other: Self, op: fn(i128, i128) -> i128) -> Self {
        let ends = [self.min, self.max].map(|a| [other.min, other.max].map(|b| op(a, b)));
        let ends = ends.into_iter().flatten().map(Self::exactly);
        ends.reduce(Self::union).expect("there are four")
    }

    /// The type in which to store such values of type `physical`. Unsigned ones are widened for free.
    pub fn storage(self, physical: Physical) -> Physical {
        let narrow = [Physical::INDEX, Physical::I32, Physical::I64];
        narrow.into_iter().find(|&to| to.bits < physical.bits && self.fits(to)).unwrap_or(physical)
    }
}

impl Physical {
    /// Whether columns of this type may have [`Bounds`].
    pub fn can_have_bounds(self) -> bool {
        matches!(self, Self::I32 | Self::I64 | Self::I128)
    }
}

/// The integers of `column` as the wider type `to`, allocated by `values`.
pub(super) fn widened(values: Allocator, column: &Column, to: Physical) -> Result<Column> {
    let out = Column::plain(to.kind, values(to.bits, column.len())?);
    kernel().input("source", &column.without_validity()).write(&out, 0..out.len())?;
    Ok(Column { validity: column.validity.clone(), ..out })
}

fn kernel() -> Pass {
    Pass::new(Dispatch::new("column/widen")).form("source", Form::ANY_INTEGER)
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for bits in [64, 128] {
        set.add(Frequency::Always, kernel().declared_writing(bits, false));
    }
}
