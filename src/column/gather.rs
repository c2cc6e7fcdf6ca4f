//! Reads a column at any rows.
//!
//! No kernel sees all segments, so there is one pass over the indices for each segment of the
//! column that they point into.

use itertools::iproduct;

use super::{Column, Form, Kind, Pass, Physical, Vector};
use crate::error::Result;
use crate::gpu::{ClosedSet, Dispatch, Frequency};

/// `source[indices]`. A null index gives null; one that is out of range gives zero or null.
pub(crate) fn gather(source: &Column, indices: &Column) -> Result<Column> {
    gather_into(Vector::new, source, indices)
}

pub(crate) type Allocator = fn(usize, usize) -> Result<Vector>;

/// As [`gather`], with the output's values allocated by `values`.
pub(crate) fn gather_into(values: Allocator, source: &Column, indices: &Column) -> Result<Column> {
    let nullable = source.nullable() || indices.nullable();
    let validity = nullable.then(|| Vector::new(1, indices.len())).transpose()?;
    let values = values(source.values.bits(), indices.len())?;
    let out = Column { validity, ..Column::plain(source.kind, values) };
    for rows in source.values.spans().chain((source.len() == 0).then_some(0..0)) {
        // A negative index is out of range as an unsigned one too, unless the column is that long.
        let is_index = indices.values.bits() == 32
            && (indices.kind == Kind::Unsigned || source.len() <= 1 << 31);
        let pass = kernel(is_index, source.values.bits(), nullable, rows.start > 0)
            .with(|kernel| {
                kernel.param("source_first", rows.start).param("source_rows", rows.len())
            })
            .input("indices", indices)
            .window("source", source, rows);
        pass.write(&out, 0..out.len())?;
    }
    Ok(out.typed_as(source))
}

fn kernel(is_index: bool, bits: usize, nullable: bool, resume: bool) -> Pass {
    let indices = if is_index && !resume { Form::INDEX } else { Form::ANY_INTEGER };
    Pass::new(Dispatch::new("ops/take/gather").define("resume", resume))
        .form("indices", indices.nullable(nullable))
        .form("source", Form::bits(bits).nullable(nullable))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for (Physical { bits, .. }, nullable) in iproduct!(Physical::all(), [false, true]) {
        let often = if bits >= 32 && !nullable { Frequency::Always } else { Frequency::Common };
        for (is_index, resume) in [(true, false), (false, false), (false, true)] {
            let kernel = kernel(is_index, bits, nullable, resume).declared_writing(bits, nullable);
            set.add(often.only_if(is_index), kernel);
        }
    }
}
