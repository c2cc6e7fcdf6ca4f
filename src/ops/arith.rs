//! Arithmetic and mathematical functions.

use arrow::array::{ArrayData, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::DataType;

use super::operand::{Operand, common_type, leaves};
use crate::column::{Array, NativeType, Physical};
use crate::error::{Error, Result};
use crate::expr::{ArithOp, Formula, Function, UnaryOp};
use crate::gpu::batch;

/// Applies `op` row by row to integers or floats of one type. A null operand gives null.
///
/// ```
/// use arrowmetal::arrow::array::{AsArray, Float64Array};
/// use arrowmetal::{ArithOp, Array, Operand, arith};
///
/// let discount = Array::from_arrow(&Float64Array::from(vec![Some(0.25), None]))?;
/// let one = Float64Array::from(vec![1.0]);
/// let paid = arith(Operand::Value(&one), ArithOp::Sub, Operand::Column(&discount))?;
/// assert_eq!(paid.to_arrow()?.as_primitive(), &Float64Array::from(vec![Some(0.75), None]));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn arith(left: Operand, op: ArithOp, right: Operand) -> Result<Array> {
    use ArithOp::*;
    let data_type = common_type(op.name(), &[left, right])?;
    check_number(op.name(), data_type, matches!(op, BitAnd | BitOr | BitXor | Shl | Shr))?;
    batch(|| {
        let operands = leaves(op.name(), &[left, right], data_type, None)?;
        Ok(Array::new(data_type.clone(), Formula::call(Function::Arith(op), operands).evaluate()?))
    })
}

impl Array {
    /// [`arith`] with another column.
    pub fn arith(&self, op: ArithOp, other: &Array) -> Result<Array> {
        arith(self.into(), op, other.into())
    }

    /// [`arith`] with a number of exactly the column's type.
    ///
    /// ```
    /// use arrowmetal::{ArithOp, Array, arrow::array::{AsArray, Int32Array}};
    ///
    /// let column = Array::from_arrow(&Int32Array::from(vec![7, -7]))?;
    /// let halves = column.arith_scalar(ArithOp::FloorDiv, 2)?.to_arrow()?;
    /// assert_eq!(halves.as_primitive(), &Int32Array::from(vec![3, -4]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn arith_scalar<T: NativeType>(&self, op: ArithOp, value: T) -> Result<Array> {
        let value = ArrayData::builder(T::DATA_TYPE)
            .len(1)
            .add_buffer(Buffer::from_vec(vec![value]))
            .build()?;
        arith(self.into(), op, Operand::Value(&make_array(value)))
    }

    /// Applies `op` to every integer or float. Null stays null.
    ///
    /// ```
    /// use arrowmetal::{Array, UnaryOp, arrow::array::{AsArray, Float64Array, Int32Array}};
    ///
    /// let column = Array::from_arrow(&Int32Array::from(vec![1000, 1]))?;
    /// let digits = column.unary(UnaryOp::Log10)?.to_arrow()?;
    /// assert_eq!(digits.as_primitive(), &Float64Array::from(vec![3.0, 0.0]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn unary(&self, op: UnaryOp) -> Result<Array> {
        use UnaryOp::*;
        let own = self.value_type();
        check_number(op.name(), own, op == BitNot)?;
        batch(|| {
            let values = self.decode()?;
            let operand = Formula::column(values.column()?);
            let (operand, data_type) = match op {
                Floor | Ceil | Round | Trunc if own.is_integer() => return Ok(values),
                Sqrt | Exp | Ln | Log10 | Log2 if own.is_integer() => {
                    (operand.cast(Physical::F64), DataType::Float64)
                }
                IsNan => (operand, DataType::Boolean),
                _ => (operand, own.clone()),
            };
            Ok(Array::new(data_type, operand.apply(Function::Unary(op)).evaluate()?))
        })
    }
}

pub(super) fn check_number(call: &str, data_type: &DataType, integers_only: bool) -> Result<()> {
    if data_type.is_integer() || data_type.is_floating() && !integers_only {
        Ok(())
    } else if integers_only {
        Err(Error::InvalidInput(format!("{call} needs integers, not type {data_type}")))
    } else if data_type.is_numeric() || data_type.is_temporal() {
        Err(Error::Unsupported(format!("{call} of type {data_type}")))
    } else {
        Err(Error::InvalidInput(format!("{call} needs numbers, not type {data_type}")))
    }
}
