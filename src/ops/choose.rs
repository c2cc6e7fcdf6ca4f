//! Chooses each row's value from several operands of one fixed-width type.

use super::logic::boolean;
use super::operand::{Operand, common_type, leaves};
use crate::column::{Array, Column, Physical};
use crate::error::Result;
use crate::expr::{Formula, Function};
use crate::gpu::batch;

/// Each operand binds its values and its validity, of Metal's 29 buffers.
const KERNEL_OPERANDS: usize = 12;

/// For each row, the first of `operands` that is not null there. At least one must be a column.
///
/// ```
/// use arrowmetal::arrow::array::{AsArray, Int32Array};
/// use arrowmetal::{Array, Operand, coalesce};
///
/// let first = Array::from_arrow(&Int32Array::from(vec![Some(1), None, None]))?;
/// let second = Array::from_arrow(&Int32Array::from(vec![Some(8), Some(9), None]))?;
/// let filled = coalesce(&[(&first).into(), (&second).into(), Operand::Value(&Int32Array::from(vec![0]))])?;
/// assert_eq!(filled.to_arrow()?.as_primitive(), &Int32Array::from(vec![1, 9, 0]));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn coalesce(operands: &[Operand]) -> Result<Array> {
    let data_type = common_type("coalesce", operands)?;
    batch(|| {
        let mut rest = leaves("coalesce", operands, data_type, None)?;
        let columns = rest.iter().filter_map(|leaf| {
            if let Formula::Column(column) = leaf { Some(column) } else { None }
        });
        let rows = columns.map(Column::len).next().unwrap_or(0);
        // A kernel takes its length from a column, and the last few operands may all be values.
        if rest.len() > KERNEL_OPERANDS {
            rest.push(Formula::column(Column::nulls(Physical::of(data_type)?, rows)?));
        }
        loop {
            let last = rest.split_off(rest.len().saturating_sub(KERNEL_OPERANDS));
            let column = Formula::call(Function::Coalesce, last).evaluate()?;
            if rest.is_empty() {
                return Ok(Array::new(data_type.clone(), column));
            }
            rest.push(Formula::column(column));
        }
    })
}

impl Array {
    /// The column with `fill` in place of its nulls.
    pub fn fill_null(&self, fill: Operand) -> Result<Array> {
        coalesce(&[self.into(), fill])
    }

    /// `left` where this Boolean column is true, `right` where it is false, and null where it is null.
    ///
    /// ```
    /// use arrowmetal::arrow::array::{AsArray, BooleanArray, Int8Array};
    /// use arrowmetal::{Array, Operand};
    ///
    /// let won = Array::from_arrow(&BooleanArray::from(vec![Some(true), Some(false), None]))?;
    /// let (three, none) = (Int8Array::from(vec![3]), Int8Array::from(vec![0]));
    /// let points = won.if_else(Operand::Value(&three), Operand::Value(&none))?.to_arrow()?;
    /// assert_eq!(points.as_primitive(), &Int8Array::from(vec![Some(3), Some(0), None]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn if_else(&self, left: Operand, right: Operand) -> Result<Array> {
        let data_type = common_type("if_else", &[left, right])?;
        batch(|| {
            let mut operands = vec![Formula::column(boolean("the condition", self)?)];
            operands.extend(leaves("if_else", &[left, right], data_type, Some(self.len()))?);
            Ok(Array::new(data_type.clone(), Formula::call(Function::IfElse, operands).evaluate()?))
        })
    }
}
