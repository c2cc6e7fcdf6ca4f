//! The arguments of element-wise calls.

use arrow::array::{Array as ArrowArray, ArrayRef, AsArray, make_array};
use arrow::datatypes::DataType;

use crate::column::{Array, Column, Kind, Physical, same_length};
use crate::error::{Error, Result};
use crate::expr::Formula;

/// A column, or one value that stands for every row. A dictionary counts as its values.
#[derive(Debug, Clone, Copy)]
pub enum Operand<'a> {
    /// One value for each row.
    Column(&'a Array),
    /// An array of length 1. Its value may be null, and then its type may be `Null`.
    Value(&'a dyn ArrowArray),
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Operand::Column(array)
    }
}

impl<'a> Operand<'a> {
    pub(super) fn value_type(self) -> &'a DataType {
        match self {
            Operand::Column(array) => array.value_type(),
            Operand::Value(value) => {
                value.as_any_dictionary_opt().map_or(value, |codes| codes.values()).data_type()
            }
        }
    }

    /// This operand in an expression over `physical` values, which are its own unless it is `Null`.
    fn leaf(self, physical: Physical) -> Result<Formula> {
        match self {
            Operand::Column(array) if array.value_type().is_null() => {
                Ok(Formula::column(Column::nulls(physical, array.len())?))
            }
            Operand::Column(array) => Ok(Formula::column(array.decode()?.column()?)),
            Operand::Value(value) => Ok(Formula::literal(physical, bits_of(&single(value)?)?)),
        }
    }
}

/// The one row of `value`, decoded.
pub(super) fn single(value: &dyn ArrowArray) -> Result<ArrayRef> {
    if value.len() != 1 {
        return Err(Error::InvalidInput(format!("a value has length 1, not {}", value.len())));
    }
    Ok(match value.as_any_dictionary_opt() {
        Some(dictionary) => arrow::compute::take(dictionary.values(), dictionary.keys(), None)?,
        None => make_array(value.to_data()),
    })
}

/// The bits of the one fixed-width row of `value`, or `None` if it is null.
pub(super) fn bits_of(value: &dyn ArrowArray) -> Result<Option<u128>> {
    let (data, width) = (value.to_data(), Physical::of(value.data_type())?.bits / 8);
    Ok((value.logical_null_count() == 0).then(|| match value.as_boolean_opt() {
        Some(flags) => flags.value(0).into(),
        None => from_little_endian(&data.buffers()[0][data.offset() * width..][..width]),
    }))
}

pub(super) fn from_little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte))
}

/// The one type of the operands of `call`; `Null` goes with any.
pub(super) fn common_type<'a>(call: &str, operands: &[Operand<'a>]) -> Result<&'a DataType> {
    let mut types =
        operands.iter().map(|operand| operand.value_type()).filter(|own| !own.is_null());
    let first = types.next().unwrap_or(&DataType::Null);
    match types.find(|&other| other != first) {
        Some(other) => {
            Err(Error::InvalidInput(format!("{call} needs one type, not {first} and {other}")))
        }
        None => Ok(first),
    }
}

/// The operands of `call` as expressions of `data_type`. Columns must have `rows` rows, or without
/// that be at least one and equally long.
pub(super) fn leaves(
    call: &str,
    operands: &[Operand],
    data_type: &DataType,
    mut rows: Option<usize>,
) -> Result<Vec<Formula>> {
    let physical = Physical::of(data_type)?;
    if physical.kind == Kind::String {
        return Err(Error::Unsupported(format!("{call} of type {data_type}")));
    }
    for operand in operands {
        if let Operand::Column(array) = operand {
            same_length("an operand", array, *rows.get_or_insert(array.len()))?;
        }
    }
    if rows.is_none() {
        return Err(Error::InvalidInput(format!("{call} needs at least one column")));
    }
    operands.iter().map(|operand| operand.leaf(physical)).collect()
}
