//! The arguments of element-wise calls.

use arrow::array::{Array as ArrowArray, ArrayData, ArrayRef, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::DataType;

use super::evaluate::{Input, Scope};
use crate::column::{Array, NativeType, same_length};
use crate::error::{Error, Result};
use crate::expr::{Argument, Call, Literal};
use crate::gpu::batch;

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

impl Operand<'_> {
    fn value_type(self) -> Result<DataType> {
        match self {
            Operand::Column(array) => Ok(array.value_type().clone()),
            Operand::Value(value) => Ok(Literal::of_array(value)?.data_type()),
        }
    }
}

/// An array of one `value`, which is how `data_type` is stored.
pub(super) fn single<T: NativeType>(data_type: DataType, value: T) -> Result<ArrayRef> {
    let data = ArrayData::builder(data_type).len(1).add_buffer(Buffer::from_vec(vec![value]));
    Ok(make_array(data.build()?))
}

/// One call of the expression language. Unlike there, integers and floats must be of one type.
pub(super) fn apply(call: Call, operands: &[Operand]) -> Result<Array> {
    let name = call.name();
    let columns = operands.iter().filter_map(|operand| {
        if let Operand::Column(array) = operand { Some(array) } else { None }
    });
    let no_column = || Error::InvalidInput(format!("{name} needs at least one column"));
    let rows = columns.clone().next().ok_or_else(no_column)?.len();
    columns.into_iter().try_for_each(|array| same_length("an operand", array, rows))?;

    let types = operands.iter().map(|operand| operand.value_type()).collect::<Result<Vec<_>>>()?;
    let mut numbers = types.iter().filter(|own| own.is_integer() || own.is_floating());
    if let Some((first, other)) =
        numbers.next().and_then(|first| Some((first, numbers.find(|&other| other != first)?)))
    {
        return Err(Error::InvalidInput(format!("{name} needs one type, not {first} and {other}")));
    }
    // A choice among operands of no type has none either.
    let branches = &types[usize::from(call == Call::IfElse)..];
    let untyped = matches!(call, Call::IfElse | Call::Coalesce | Call::FillNull)
        && branches.iter().all(DataType::is_null);
    call.resolve(&types.into_iter().map(Argument::of_type).collect::<Vec<_>>())?;
    batch(|| {
        let scope = Scope::new(rows);
        let input = |operand: &Operand| match operand {
            Operand::Column(array) => scope.read(array, None).map(Input::Value),
            Operand::Value(value) => Literal::of_array(*value).map(Input::Literal),
        };
        let inputs = operands.iter().map(input).collect::<Result<Vec<_>>>()?;
        let result = scope.array(scope.apply(&call, &inputs)?)?;
        Ok(if untyped { result.labelled(&DataType::Null) } else { result })
    })
}
