//! How a kernel declares an input. One form serves many columns, which keeps the closed set of
//! kernels small: what it leaves open reaches the kernel as parameters.

use super::{Column, Heap, Kind, Physical};
use crate::error::{Error, Result};
use crate::gpu::{Define, Dispatch, defines};

/// The kind of an integer or Boolean whose sign is a parameter.
const INTEGER: &str = "integer";

/// An input of wgsl/lib/rows.wgsl. The kernel sees only what the form has: if that is no nulls or
/// no heap, it ignores the column's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Form {
    kind: &'static str,
    /// Zero if the width is a parameter.
    bits: usize,
    nulls: Nulls,
    pages: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Nulls {
    Never,
    Always,
    /// A parameter says whether the column has a validity bitmap.
    Optional,
}

impl Form {
    /// Row numbers, or a plane of a key.
    pub const INDEX: Self = Self::bits(32);
    /// Booleans and integers of up to 64 bits, which the kernel gets as `u64`.
    pub const ANY_INTEGER: Self = Self { kind: INTEGER, ..Self::bits(0) };

    /// Values of any type of this width, as unsigned integers.
    pub const fn bits(bits: usize) -> Self {
        Self { kind: "unsigned", bits, nulls: Nulls::Never, pages: 0 }
    }

    pub fn exactly(physical: Physical) -> Self {
        Self { kind: physical.kind.name(), ..Self::bits(physical.bits) }
    }

    /// As [`exactly`](Self::exactly), but one form serves the signed and unsigned integers of a width.
    pub fn of(physical: Physical) -> Self {
        match physical.kind {
            Kind::Bool | Kind::Signed | Kind::Unsigned => {
                Self { kind: INTEGER, ..Self::bits(physical.bits) }
            }
            Kind::Float | Kind::Decimal | Kind::String => Self::exactly(physical),
        }
    }

    /// Strings with their bytes, in one of [`Heap::DECLARED_PAGES`].
    pub fn strings(pages: usize) -> Self {
        Self { pages, ..Self::exactly(Physical::VIEW) }
    }

    /// If `may_have_nulls`, the form serves columns with and without a validity bitmap.
    pub fn nullable(self, may_have_nulls: bool) -> Self {
        Self { nulls: if may_have_nulls { Nulls::Optional } else { Nulls::Never }, ..self }
    }

    /// The form that leaves nothing open, for a kernel that is made for its inputs.
    pub(super) fn fitted_to(column: &Column) -> Result<Self> {
        Ok(Self {
            nulls: if column.nullable() { Nulls::Always } else { Nulls::Never },
            pages: column.heap.as_deref().map_or(Ok(0), Heap::page_count)?,
            ..Self::exactly(column.physical())
        })
    }

    pub(super) fn define(self, name: &'static str) -> Define {
        defines! {
            name: name, kind: self.kind, bits: self.bits, pages: self.pages,
            nullable: self.nulls != Nulls::Never, optional: self.nulls == Nulls::Optional,
        }
    }

    /// Gives `kernel` what this form leaves open about `column`, and its heap.
    pub(super) fn complete(
        self,
        mut kernel: Dispatch,
        name: &str,
        column: &Column,
    ) -> Result<Dispatch> {
        let bits = column.values.bits();
        if self.bits != bits && (self.bits != 0 || bits > 64) {
            return Err(Error::Device(format!("a kernel's input {name} cannot have {bits} bits")));
        }
        if self.kind == INTEGER {
            let sign_bit = u128::from(column.kind == Kind::Signed) << (bits - 1);
            kernel = kernel.bits([name, "_sign_bit"].concat(), sign_bit);
        }
        if self.bits == 0 {
            kernel = kernel
                .param([name, "_log_bits"].concat(), bits.ilog2() as usize)
                .bits([name, "_mask"].concat(), (1 << bits) - 1);
        }
        if self.nulls == Nulls::Optional {
            let mask = if column.nullable() { u32::MAX } else { 0 };
            kernel = kernel.bits([name, "_validity_mask"].concat(), mask.into());
            if !column.nullable() {
                // The kernel reads the first word of this, and ignores it.
                kernel = kernel
                    .bind([name, "_validity"].concat(), &column.values.window(&(0..0)).buffer)
                    .param([name, "_validity_offset"].concat(), 0);
            }
        }
        match column.heap.as_ref().filter(|_| self.pages > 0) {
            Some(heap) => Ok(heap.bind(kernel, name)?.0),
            None => Ok(kernel),
        }
    }
}
