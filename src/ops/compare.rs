//! Comparisons with a column or a value.

use arrow::array::Array as ArrowArray;
use arrow::datatypes::{DataType, ToByteSlice};

use super::logic::evaluate;
use super::operand::{bits_of, from_little_endian, single};
use crate::column::{Array, Column, Kind, NativeType, Pass, Physical, decimal_scale, same_length};
use crate::error::{Error, Result};
use crate::expr::{CompareOp, Formula};
use crate::gpu::{self, Buffer, Dispatch, batch};

/// The bytes of a pair of strings that one launch reads, within the loop bound of wgsl/lib/map.wgsl.
const STRING_STEP: usize = 4096;

impl Array {
    /// Compares row by row with a column of the same type. A null on either side gives null.
    ///
    /// Strings compare by bytes whatever their layouts, dictionaries by their values, and decimals
    /// if they have the same width and scale.
    ///
    /// ```
    /// use arrowmetal::{Array, CompareOp, arrow::array::{AsArray, BooleanArray, Float32Array}};
    ///
    /// let left = Array::from_arrow(&Float32Array::from(vec![-0.0, f32::NAN]))?;
    /// let right = Array::from_arrow(&Float32Array::from(vec![0.0, f32::NAN]))?;
    /// let equal = left.compare(CompareOp::Eq, &right)?.to_arrow()?;
    /// assert_eq!(equal.as_boolean(), &BooleanArray::from(vec![true, false]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn compare(&self, op: CompareOp, other: &Array) -> Result<Array> {
        check_comparable(self.value_type(), other.value_type())?;
        same_length("the right operand", other, self.len())?;
        evaluate(|| {
            let (left, right) = (self.decode()?.column()?, other.decode()?.column()?);
            match left.kind {
                Kind::String => compare_strings(&left, op, &right),
                _ => Ok(Formula::compare_columns(left, op, right)),
            }
        })
    }

    /// Compares every row with a number of exactly the element type: `i32` for `Int32` and
    /// `Date32`, `i64` for `Timestamp`, and so on.
    ///
    /// ```
    /// use arrowmetal::{Array, CompareOp, arrow::array::Int64Array};
    ///
    /// let column = Array::from_arrow(&Int64Array::from(vec![1, 5]))?;
    /// assert_eq!(column.filter(&column.compare_scalar(CompareOp::Ge, 5_i64)?)?.len(), 1);
    /// assert!(column.compare_scalar(CompareOp::Ge, 5.0).is_err());
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn compare_scalar<T: NativeType>(&self, op: CompareOp, value: T) -> Result<Array> {
        let own = self.value_type();
        if Physical::of(own)? != Physical::of(&T::DATA_TYPE)? || decimal_scale(own).is_some() {
            return Err(mismatch(own, &T::DATA_TYPE));
        }
        let bits = from_little_endian(value.to_byte_slice());
        self.on_values(|column| Ok(Formula::compare_literal(column, op, bits)))
    }

    /// Compares every row with the one row of `value`, under the type rules of
    /// [`compare`](Self::compare). A null `value` gives all nulls.
    ///
    /// ```
    /// use arrowmetal::{Array, CompareOp, arrow::array::StringArray};
    ///
    /// let names = Array::from_arrow(&StringArray::from(vec!["ant", "bee", "cat"]))?;
    /// let early = names.compare_value(CompareOp::Lt, &StringArray::from(vec!["c"]))?;
    /// assert_eq!(names.filter(&early)?.len(), 2);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn compare_value(&self, op: CompareOp, value: &dyn ArrowArray) -> Result<Array> {
        let value = single(value)?;
        if !value.data_type().is_null() {
            check_comparable(self.value_type(), value.data_type())?;
        }
        if value.logical_null_count() == 1 {
            return batch(|| {
                Ok(Array::new(DataType::Boolean, Column::nulls(Physical::BOOL, self.len())?))
            });
        }
        self.on_values(|column| match column.kind {
            Kind::String => compare_strings(&column, op, &Array::from_arrow(&value)?.column()?),
            _ => Ok(Formula::compare_literal(column, op, bits_of(&value)?.unwrap_or_default())),
        })
    }

    /// Evaluates a test of each value, which for a dictionary is once for each entry.
    fn on_values(&self, test: impl FnOnce(Column) -> Result<Formula>) -> Result<Array> {
        match self.dictionary() {
            Some(dictionary) => {
                batch(|| evaluate(|| test(dictionary.column()?))?.gathered(&self.column()?))
            }
            None => evaluate(|| test(self.column()?)),
        }
    }
}

fn check_comparable(left: &DataType, right: &DataType) -> Result<()> {
    let physical = Physical::of(left)?;
    let same_storage = physical == Physical::of(right)?;
    let same_scale = decimal_scale(left).is_some() && decimal_scale(left) == decimal_scale(right);
    if left == right || same_storage && (same_scale || physical.kind == Kind::String) {
        return Ok(());
    }
    Err(mismatch(left, right))
}

fn mismatch(left: &DataType, right: &DataType) -> Error {
    Error::InvalidInput(format!("cannot compare type {left} with type {right}"))
}

/// Strings may be of any length, so their order is worked out first, in as many launches as it
/// takes, and the expression tests its sign. A `right` of another length has one row.
fn compare_strings(left: &Column, op: CompareOp, right: &Column) -> Result<Formula> {
    let sign = Physical { kind: Kind::Signed, bits: 32 };
    let order = Column::new(sign, left.len(), left.nullable() || right.nullable())?;
    let broadcast = right.len() != left.len();
    for begin in (0..).step_by(STRING_STEP) {
        let unfinished = Buffer::zeroed(4)?;
        let kernel = Dispatch::new("ops/compare/strings")
            .define("broadcast", broadcast)
            .param("begin", begin)
            .param("end", begin + STRING_STEP)
            .bind("unfinished", &unfinished);
        let pass = Pass::new(kernel).input("left", left);
        let pass =
            if broadcast { pass.window("right", right, 0..1) } else { pass.input("right", right) };
        pass.write(&order, 0..order.len())?;
        if gpu::read::<u32>(&unfinished, 1)? == [0] {
            break;
        }
    }
    Ok(Formula::compare_literal(order, op, 0))
}
