//! Chooses [narrow storage](crate::column::Bounds) for a column from its footers. Those may be wrong, so
//! the kernel that writes the values checks them.

use std::cell::OnceCell;

use arrow::datatypes::{DataType, i256};
use parquet::basic::Type;
use parquet::file::statistics::Statistics;

use crate::column::{Bounds, Physical, decimal_scale};
use crate::error::Result;
use crate::expr::types::span;
use crate::gpu::{self, Buffer, Dispatch};
use crate::parquet::selection::Part;

/// Whether the values of a read have all been within the bounds that were expected of them.
#[derive(Default)]
pub(in crate::parquet) struct BoundsCheck(OnceCell<Buffer>);

/// What the values of one column are expected to be within.
pub(super) struct Narrowing {
    pub bounds: Bounds,
    exceeded: Buffer,
}

impl BoundsCheck {
    pub(super) fn narrowing(&self, bounds: Bounds) -> Result<Narrowing> {
        let exceeded = self.0.get().cloned().map_or_else(|| Buffer::zeroed(4), Ok)?;
        Ok(Narrowing { bounds, exceeded: self.0.get_or_init(|| exceeded).clone() })
    }

    /// If not, what has been read is wrong. Waits for the device if any column was narrowed.
    pub fn holds(&self) -> Result<bool> {
        self.0.get().map_or(Ok(true), |exceeded| Ok(gpu::read::<u32>(exceeded, 1)? == [0]))
    }
}

impl Narrowing {
    /// Has wgsl/parquet/assemble.wgsl check the bounds.
    pub fn bind(&self, kernel: Dispatch) -> Dispatch {
        let Bounds { min, max } = self.bounds;
        kernel
            .param("is_bounded", 1)
            .bits("least", (min as u64).into())
            .bits("span", (max - min) as u128)
            .bind("exceeded", &self.exceeded)
    }
}

/// What the footers say of `parts`, if that fits 64 bits and they are read as a type that can have bounds.
pub(in crate::parquet) fn expected_bounds<'a>(
    parts: impl IntoIterator<Item = Part<'a>>,
    data_type: &DataType,
) -> Option<Bounds> {
    Physical::of(data_type).ok().filter(|physical| physical.can_have_bounds())?;
    let of_part = |part: Part| {
        let chunk = part.file.metadata().row_group(part.group).column(part.column.leaves.start);
        // The kernel neither narrows nor checks these times.
        (chunk.column_type() != Type::INT96).then_some(())?;
        let stored_type = part.column.field.data_type();
        let by_precision = || {
            let (min, max) = decimal_scale(stored_type).map(|_| span(stored_type).into_inner())?;
            Some(Bounds { min, max })
        };
        let is_all_null = part.file.nulls(part.group, part.column.leaves.start)
            == Some(chunk.num_values() as u64);
        let by_nulls = || is_all_null.then_some(Bounds::exactly(0));
        chunk.statistics().and_then(by_statistics).or_else(by_nulls).or_else(by_precision)
    };
    let all = parts.into_iter().map(of_part).reduce(|a, b| Some(a?.union(b?)))?;
    all.filter(|bounds| bounds.fits(Physical::I64))
}

fn by_statistics(statistics: &Statistics) -> Option<Bounds> {
    let big_endian = |bytes: &[u8]| {
        let mut extended = [if *bytes.first()? < 0x80 { 0 } else { 0xff }; 32];
        extended[32_usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
        i256::from_be_bytes(extended).to_i128()
    };
    let (min, max) = match statistics {
        Statistics::Int32(typed) => ((*typed.min_opt()?).into(), (*typed.max_opt()?).into()),
        Statistics::Int64(typed) => ((*typed.min_opt()?).into(), (*typed.max_opt()?).into()),
        Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_) => {
            (big_endian(statistics.min_bytes_opt()?)?, big_endian(statistics.max_bytes_opt()?)?)
        }
        _ => return None,
    };
    (min <= max).then_some(Bounds { min, max })
}
