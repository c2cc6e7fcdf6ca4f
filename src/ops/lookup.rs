//! Looks values up in a column. The set and the values are grouped together, set first, so a value
//! is a member if its group's first row is one of the set's.

use std::str::FromStr;

use arrow::datatypes::DataType;

use super::evaluate::{Input, Scope};
use super::filter::Selection;
use super::keys::{Classes, Layout, in_order_of_appearance};
use super::sort::{FloatOrder, SortOptions};
use super::take::gather;
use crate::column::{Array, Column, Kind, Physical, Vector};
use crate::error::{Error, Result, choose};
use crate::expr::{Argument, Call};
use crate::formula::{CompareOp, Formula, Function, Logic};
use crate::gpu::batch;

/// What [`Array::is_in`] and [`Array::index_in`] do with nulls, as in Arrow's C++ library.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum NullMatching {
    /// A null is not a member.
    #[default]
    Skip,
    /// A null is a member if the set has one.
    Match,
    /// A null gives null.
    EmitNull,
    /// As SQL's `IN`: a null gives null, and so does any value that is not found in a set with a null.
    Inconclusive,
}

impl FromStr for NullMatching {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use NullMatching::*;
        let names = [
            ("skip", Skip),
            ("match", Match),
            ("emit_null", EmitNull),
            ("inconclusive", Inconclusive),
        ];
        choose("null matching behavior", name, &names)
    }
}

impl Array {
    /// Whether each value is in `set`, which may be of any size and of any type that compares with
    /// this one. NaN matches NaN.
    ///
    /// ```
    /// use arrowmetal::arrow::array::{AsArray, BooleanArray, Int32Array};
    /// use arrowmetal::{Array, NullMatching};
    ///
    /// let ids = Array::from_arrow(&Int32Array::from(vec![Some(4), Some(5), None]))?;
    /// let set = Array::from_arrow(&Int32Array::from(vec![9, 5]))?;
    /// let found = ids.is_in(&set, NullMatching::Skip)?.to_arrow()?;
    /// assert_eq!(found.as_boolean(), &BooleanArray::from(vec![false, true, false]));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn is_in(&self, set: &Array, nulls: NullMatching) -> Result<Array> {
        batch(|| {
            let (index, valid) = self.positions_in(set, nulls)?;
            let found = index.apply(Function::IsValid);
            let known = match nulls {
                NullMatching::Skip | NullMatching::Match => None,
                NullMatching::Inconclusive
                    if Selection::new(&set.is_null()?.column()?)?.count() > 0 =>
                {
                    Some(found.clone())
                }
                _ => Some(valid),
            };
            let result = known.iter().fold(found, |found, known| {
                known.if_else(found, Formula::literal(Physical::BOOL, None))
            });
            Ok(Array::new(DataType::Boolean, result.evaluate_over(self.len())?))
        })
    }

    /// The first position of each value in `set`, as `Int32`, or null; see [`is_in`](Self::is_in).
    pub fn index_in(&self, set: &Array, nulls: NullMatching) -> Result<Array> {
        if set.len() > i32::MAX as usize {
            return Err(Error::Unsupported(format!(
                "Int32 positions in a set of {} values",
                set.len()
            )));
        }
        batch(|| {
            let index = self.positions_in(set, nulls)?.0.evaluate_over(self.len())?;
            Ok(Array::new(DataType::Int32, Column { kind: Kind::Signed, ..index }))
        })
    }

    /// Each value's first position in `set`, null if it has none; and whether the value is valid.
    fn positions_in(&self, set: &Array, nulls: NullMatching) -> Result<(Formula, Formula)> {
        let rows = set.len() + self.len();
        if rows > u32::MAX as usize {
            return Err(Error::Unsupported(
                "a column and a set with over 2^32 - 1 values together".into(),
            ));
        }
        let keys = joined_keys(set, self)?;
        let classes = match keys.kind {
            Kind::String => in_order_of_appearance(&keys)?,
            _ => {
                let one_nan =
                    SortOptions { float_order: FloatOrder::NanLargest, ..Default::default() };
                Classes::of_keys(&Layout::new(&[(keys.clone(), one_nan)])?)?
            }
        };
        let first =
            Formula::column(gather(&classes.first_rows, &classes.ids()?.slice(set.len()..rows)?)?);
        let valid = Formula::is_valid(&keys.slice(set.len()..rows)?);
        let mut found = first
            .compare(CompareOp::Lt, Formula::literal(Physical::INDEX, Some(set.len() as u128)));
        if nulls != NullMatching::Match {
            found = found.logic(Logic::And, valid.clone());
        }
        Ok((found.if_else(first, Formula::literal(Physical::INDEX, None)), valid))
    }
}

/// The rows of `first` and then of `second`, in one type in which they compare exactly.
fn joined_keys(first: &Array, second: &Array) -> Result<Column> {
    let arguments = [first, second].map(|array| Argument::of_type(array.value_type().clone()));
    let types = Call::IsIn.resolve(&arguments)?.operands;
    let (own, other) = (Scope::new(first.len()), Scope::new(second.len()));
    let a = own.coerce(&Input::Value(own.read(first, None)?), &types[0])?;
    let b = other.coerce(&Input::Value(other.read(second, None)?), &types[1])?;
    let (a, b) = (own.array(a.in_unit_of_both(&b))?, other.array(b.in_unit_of_both(&a))?);
    let (x, y) = (a.column()?, b.column()?);
    if x.kind != Kind::String {
        return concat(&x, &y);
    }
    // Views of two heaps cannot share a column, so each side is padded with nulls and one is chosen.
    let nulls = |rows| Column::nulls(Physical::VIEW, rows);
    let a = a.with_rows(concat(&x, &nulls(y.len())?)?.typed_as(&x));
    let b = b.with_rows(concat(&nulls(x.len())?, &y)?.typed_as(&y));
    a.fill_null((&b).into())?.column()
}

fn concat(a: &Column, b: &Column) -> Result<Column> {
    let valid = |column: &Column| Ok::<_, Error>(Formula::is_valid(column).evaluate()?.values);
    let validity = (a.nullable() || b.nullable())
        .then(|| Vector::concat(&[&valid(a)?, &valid(b)?]))
        .transpose()?;
    Ok(Column { validity, ..Column::plain(a.kind, Vector::concat(&[&a.values, &b.values])?) })
}
