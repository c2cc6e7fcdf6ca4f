//! Takes rows by index, and scatters them.
//!
//! No kernel sees all segments, so there is one pass over the indices for each segment of the
//! column that they point into.

use itertools::iproduct;

use crate::column::{Allocator, Array, Column, Form, Pass, Physical, Vector, gather_into};
use crate::error::{Error, Result};
use crate::gpu::{ClosedSet, Dispatch, ErrorWord, Frequency, batch};

/// `out[indices] = source`, for 32-bit values and distinct indices. `out` must be scratch that
/// this operation allocated.
pub(crate) fn scatter(out: &Column, indices: &Column, source: &Column) -> Result<()> {
    out.values.spans().try_for_each(|rows| {
        let buffer = out.values.window(&rows).buffer;
        let pass = scatter_kernel().with(|kernel| {
            kernel.bind("out", &buffer).param("out_first", rows.start).param("out_rows", rows.len())
        });
        pass.input("indices", indices).input("source", source).visit(0..indices.len())
    })
}

/// A new column with `source[row]` at `permutation[row]`.
pub(crate) fn permute(source: &Column, permutation: &Column) -> Result<Column> {
    let out = Column::new(source.physical(), source.len(), false)?;
    scatter(&out, permutation, source)?;
    Ok(out)
}

fn scatter_kernel() -> Pass {
    Pass::new(Dispatch::new("ops/take/scatter")).forms(&["indices", "source"], Form::INDEX)
}

fn check_kernel(indices: Physical, nullable: bool) -> Pass {
    let form = if indices.bits >= 32 {
        Form::of(indices).nullable(nullable)
    } else {
        Form::ANY_INTEGER.nullable(true)
    };
    Pass::new(Dispatch::new("ops/take/check")).form("indices", form)
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    set.add(Frequency::Common, scatter_kernel().declared());
    for (indices, nullable) in
        iproduct!(Physical::all().filter(|each| each.is_integer()), [false, true])
    {
        set.add(Frequency::Common, check_kernel(indices, nullable).declared());
    }
}

impl Array {
    /// The rows at `indices`, which may be of any integer type. A null index gives null, and one
    /// that is out of range is an error.
    ///
    /// ```
    /// use arrowmetal::{Array, arrow::array::{AsArray, Int32Array, StringArray}};
    ///
    /// let names = Array::from_arrow(&StringArray::from(vec!["a", "b"]))?;
    /// let picked = names.take(&Array::from_arrow(&Int32Array::from(vec![Some(1), None]))?)?;
    /// assert_eq!(picked.to_arrow()?.as_string(), &StringArray::from(vec![Some("b"), None]));
    /// assert!(names.take(&Array::from_arrow(&Int32Array::from(vec![2]))?).is_err());
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn take(&self, indices: &Array) -> Result<Array> {
        if !indices.data_type().is_integer() {
            return Err(Error::InvalidInput(format!(
                "indices must be integers, not {}",
                indices.data_type()
            )));
        }
        batch(|| {
            let (indices, rows) = (indices.column()?, self.len());
            let error = ErrorWord::new(move |word| {
                Error::InvalidInput(format!(
                    "the index at position {} is out of range for {rows} rows",
                    !word
                ))
            })?;
            let check = check_kernel(indices.physical(), indices.nullable())
                .with(|kernel| kernel.param("limit", rows).raises("error", error));
            check.input("indices", &indices).visit(0..indices.len())?;
            self.gathered(&indices)
        })
    }

    /// A dictionary's values, row by row. Any other array is returned as it is.
    pub fn decode(&self) -> Result<Array> {
        match self.dictionary() {
            Some(dictionary) => batch(|| dictionary.gathered(&self.column()?)),
            None => Ok(self.clone()),
        }
    }

    /// [`take`](Self::take) for indices that an operator has made.
    pub(crate) fn gathered(&self, indices: &Column) -> Result<Array> {
        self.gathered_into(Vector::new, indices)
    }

    /// As [`gathered`](Self::gathered), for a result that is exported at once and then dropped.
    pub(crate) fn gathered_for_export(&self, indices: &Column) -> Result<Array> {
        if self.is_narrow() {
            return self.gathered(indices)?.widened(Vector::outbound);
        }
        let source = self.column()?;
        let is_written_once = source.values.spans().count() == 1;
        let is_read_again = !self.exports_as_stored()
            || source.heap.as_ref().is_some_and(|heap| heap.was_made_on_device());
        let values = if is_written_once && !is_read_again { Vector::outbound } else { Vector::new };
        self.gathered_into(values, indices)
    }

    fn gathered_into(&self, values: Allocator, indices: &Column) -> Result<Array> {
        let mut source = self.stored_column()?;
        // Every index into no rows is null or an error, and a code of zero would have no value.
        if self.is_empty() {
            source.validity = Some(Vector::zeros(1, 0)?);
        }
        Ok(self.with_moved_rows(gather_into(values, &source, indices)?))
    }
}
