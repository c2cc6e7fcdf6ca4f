//! Late materialization: a frame records filters, expressions and gathers without running them. The
//! kernel that needs their values computes them, and one that nothing needs costs nothing.

mod base;
mod export;
mod expressions;
mod row_numbers;
mod storage;
mod strings;

use std::ops::Range;

use arrow::array::new_empty_array;
use arrow::datatypes::DataType;

pub(crate) use self::base::Base;
pub(crate) use self::storage::NarrowColumns;
use crate::column::{Array, Column, Physical, Selection, position_or_push, small_rows};
use crate::error::Result;
use crate::formula::{ArithOp, Formula, Function, Logic, at_rows, evaluate_all};
use crate::function::{Scope, Value};
use crate::ops::extent::narrowed;

/// Columns by position, and a pending filter in `scope`. Rows that fail the filter stay in place
/// until the frame is compacted, but are no part of its contents.
#[derive(Clone)]
pub(crate) struct Frame {
    pub(super) scope: Scope,
    columns: Vec<Lazy>,
}

#[derive(Clone)]
enum Lazy {
    Stored(Base),
    /// A lazy gather: the array's row at each index.
    Gather(Base, Formula),
    Computed(Value),
}

impl Frame {
    pub fn new(rows: usize, arrays: impl IntoIterator<Item = Array>) -> Self {
        Self::over(rows, arrays.into_iter().map(Base::Device))
    }

    pub fn over(rows: usize, bases: impl IntoIterator<Item = Base>) -> Self {
        Self { scope: Scope::new(rows), columns: bases.into_iter().map(Lazy::Stored).collect() }
    }

    pub fn nulls(rows: usize, types: &[DataType]) -> Result<Self> {
        let empty = types.iter().map(|data_type| Array::from_arrow(&new_empty_array(data_type)));
        let nowhere = Formula::literal(Physical::INDEX, None);
        Frame::new(rows, [])
            .append_gathered(&Frame::new(0, empty.collect::<Result<Vec<_>>>()?), &nowhere)
    }

    /// The number of rows, including those that the pending filter drops.
    pub fn rows(&self) -> usize {
        self.scope.rows
    }

    /// The number of rows that pass the filter. Waits for the device if there is a filter.
    pub fn count(&self) -> Result<usize> {
        match &self.scope.kept {
            Some(kept) => Ok(Selection::new(&kept.evaluate_over(self.rows())?)?.count()),
            None => Ok(self.rows()),
        }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn data_type(&self, column: usize) -> &DataType {
        match &self.columns[column] {
            Lazy::Stored(array) | Lazy::Gather(array, _) => array.data_type(),
            Lazy::Computed(value) => &value.data_type,
        }
    }

    pub fn types(&self) -> Vec<DataType> {
        (0..self.width()).map(|column| self.data_type(column).clone()).collect()
    }

    /// About what a row takes once every column is stored.
    pub fn row_bytes(&self) -> usize {
        let bytes = |column: &Lazy| match column {
            Lazy::Stored(array) | Lazy::Gather(array, _) => array.row_bytes(),
            Lazy::Computed(value) => value.row_bytes(),
        };
        self.columns.iter().map(bytes).sum()
    }

    /// A frame of these columns, in this order.
    pub fn pick(&self, columns: impl IntoIterator<Item = usize>) -> Frame {
        let columns = columns.into_iter().map(|column| self.columns[column].clone());
        Frame { scope: self.scope.clone(), columns: columns.collect() }
    }

    /// Appends the columns of a frame of the same rows.
    pub fn append_columns(mut self, other: Frame) -> Frame {
        self.columns.extend(other.columns);
        self
    }

    pub(super) fn with_value(mut self, value: Value) -> Frame {
        self.columns.push(Lazy::Computed(value));
        self
    }

    /// Appends the `UInt64` numbers of the rows, from `first`. Those that a pending filter drops
    /// are counted too.
    pub fn numbered(self, first: usize) -> Frame {
        let first = Formula::literal(Physical::U64, Some(first as u128));
        let numbers = Formula::row().cast(Physical::U64).arith(ArithOp::Add, first);
        self.with_value(Value::new(DataType::UInt64, numbers))
    }

    /// Appends the columns of `other`, lazily gathered at `index`. `other` must have no filter.
    pub(super) fn append_gathered(mut self, other: &Frame, index: &Formula) -> Result<Frame> {
        let mut composed: Vec<(Formula, Formula)> = Vec::new();
        for column in other.materialize()?.columns {
            self.columns.push(match column {
                Lazy::Stored(array) => Lazy::Gather(array, index.clone()),
                Lazy::Gather(array, inner_index) => {
                    let known = composed.iter().find(|(other, _)| *other == inner_index);
                    let both = match known {
                        Some((_, both)) => both.clone(),
                        None => self.scope.take(inner_index.evaluate_over(other.rows())?, index)?,
                    };
                    composed.push((inner_index, both.clone()));
                    Lazy::Gather(array, both)
                }
                Lazy::Computed(_) => unreachable!("a materialized frame computes nothing"),
            });
        }
        Ok(self)
    }

    /// Appends the values of a dictionary array, as a lazy gather of its entries.
    pub fn with_entries_of(self, array: &Array) -> Result<Frame> {
        let codes = Formula::column(Column { kind: Physical::INDEX.kind, ..array.column()? });
        let entries = array.dictionary().expect("it is a dictionary array");
        self.append_gathered(&Frame::new(entries.len(), [entries.clone()]), &codes)
    }

    /// Drops the rows where `kept` is false or null.
    pub(super) fn keep(mut self, kept: Formula) -> Frame {
        let kept = kept.or_zero();
        let earlier = self.scope.kept.take();
        self.scope.kept =
            Some(earlier.into_iter().fold(kept, |later, earlier| earlier.logic(Logic::And, later)));
        self
    }

    /// Keeps the rows where `column` is valid, or else those where it is null.
    pub fn keep_valid(self, column: usize, valid: bool) -> Result<Frame> {
        let is_valid = self.is_valid(column)?;
        Ok(self.keep(if valid { is_valid } else { !is_valid }))
    }

    /// Appends `column` converted to `to`, the common type of it and other columns. A value that
    /// does not fit is an error.
    pub fn with_converted(self, column: usize, to: &DataType) -> Result<Frame> {
        if self.data_type(column) == to {
            let same = self.pick([column]);
            return Ok(self.append_columns(same));
        }
        let value = self.scope.converted_exactly(self.value(column)?, to)?;
        Ok(self.with_value(value))
    }

    /// The column as an operand of expressions. A dictionary is not yet decoded.
    pub(super) fn value(&self, column: usize) -> Result<Value> {
        if let Some((entries, codes)) = self.few_strings(column) {
            return Value::coded(&entries.array()?, codes.clone());
        }
        match &self.columns[column] {
            Lazy::Stored(array) => self.scope.read(&array.array()?, None),
            Lazy::Gather(array, index) => self.scope.read(&array.array()?, Some(index)),
            Lazy::Computed(value) => Ok(value.clone()),
        }
    }

    /// Whether reading a column evaluates and gathers nothing.
    pub(super) fn is_stored(&self, column: usize) -> bool {
        matches!(self.columns[column], Lazy::Stored(_))
    }

    /// Whether some column is an expression that has yet to be evaluated.
    pub(super) fn computes(&self) -> bool {
        self.columns.iter().any(|column| matches!(column, Lazy::Computed(_)))
    }

    /// Whether each row of a column of any type is valid.
    pub(super) fn is_valid(&self, column: usize) -> Result<Formula> {
        Ok(self.scope.decoded(self.value(column)?)?.formula.apply(Function::IsValid))
    }

    /// Evaluates every computed column and every gather's indices. The gathers stay lazy, and the
    /// filter stays pending.
    pub fn materialize(&self) -> Result<Frame> {
        let columns =
            self.materialize_with(None, |formulas| evaluate_all(formulas, self.rows()))?;
        Ok(Frame { scope: self.scope.clone(), columns })
    }

    /// The materialized columns, where `compute` evaluates their distinct formulas. If it does so
    /// only at some `rows`, stored columns become lazy gathers of those rows.
    fn materialize_with(
        &self,
        rows: Option<&Formula>,
        compute: impl FnOnce(&[Formula]) -> Result<Vec<Column>>,
    ) -> Result<Vec<Lazy>> {
        let mut formulas = Vec::new();
        let mut position = |column: &Lazy| match column {
            Lazy::Stored(_) => 0,
            Lazy::Gather(_, index) => position_or_push(&mut formulas, index.clone()),
            Lazy::Computed(value) => position_or_push(&mut formulas, value.formula.narrowed()),
        };
        let positions: Vec<_> = self.columns.iter().map(&mut position).collect();
        let computed = compute(&formulas)?;
        let materialize = |(column, at): (&Lazy, usize)| {
            Ok(match (column, rows) {
                (Lazy::Stored(_), None) => column.clone(),
                (Lazy::Stored(array), Some(rows)) => Lazy::Gather(array.clone(), rows.clone()),
                (Lazy::Gather(array, _), _) => {
                    Lazy::Gather(array.clone(), Formula::column(computed[at].clone()))
                }
                (Lazy::Computed(value), _) => {
                    Lazy::Stored(value.stored_in(computed[at].clone())?.into())
                }
            })
        };
        self.columns.iter().zip(positions).map(materialize).collect()
    }

    /// The rows at these 32-bit row numbers, ignoring the filter.
    pub fn take(&self, rows: &Column) -> Result<Frame> {
        let index = Formula::column(rows.clone());
        Frame::new(rows.len(), []).append_gathered(self, &index)?.materialize()
    }

    /// As [`take`](Self::take), but gathers stored numeric and temporal columns now, as narrow as
    /// their values allow. Strings stay lazy, since what is computed once for each of few entries
    /// would otherwise be computed for every copy.
    pub(super) fn take_eagerly(&self, rows: &Column) -> Result<Frame> {
        let (mut frame, mut eager) = (self.take(rows)?, Vec::from_iter(0..self.width()));
        eager.retain(|&at| self.is_stored(at) && self.data_type(at).is_primitive());
        let arrays = self.arrays_at(eager.iter().copied())?;
        for (at, array) in eager.into_iter().zip(narrowed(arrays)?) {
            frame.columns[at] = Lazy::Stored(array.gathered(rows)?.into());
        }
        Ok(frame)
    }

    /// Applies the pending filter, removing the rows that fail it. Waits for the device if there is
    /// one.
    pub fn compact(self) -> Result<Frame> {
        self.compact_if(|_| true)
    }

    /// Compacts, unless more than half of the rows pass. In that case the filter is evaluated and
    /// stays pending as a mask.
    pub(super) fn compact_if_selective(self) -> Result<Frame> {
        let rows = self.rows();
        self.compact_if(|count| count <= rows / 2)
    }

    /// Compacts if the frame is large and at most an eighth of its rows pass.
    pub fn compact_if_sparse(self) -> Result<Frame> {
        let rows = self.rows();
        match rows > small_rows()? {
            true => self.compact_if(|count| count <= rows / 8),
            false => Ok(self),
        }
    }

    /// As [`compact_if_sparse`](Self::compact_if_sparse), but only if a costly column would
    /// otherwise be computed for all rows.
    pub(super) fn compact_if_costly(self) -> Result<Frame> {
        let is_costly =
            |column: &Lazy| matches!(column, Lazy::Computed(value) if value.formula.is_costly());
        if self.columns.iter().any(is_costly) { self.compact_if_sparse() } else { Ok(self) }
    }

    /// Compacts if `is_wanted` accepts the number of rows that pass. Formulas are evaluated after
    /// that count, and so only for those rows, unless they must also check a row that is dropped.
    fn compact_if(mut self, is_wanted: impl FnOnce(usize) -> bool) -> Result<Frame> {
        let Some(kept) = self.scope.kept.take() else { return Ok(self) };
        let mask = kept.evaluate_over(self.rows())?;
        let selection = Selection::new(&mask)?;
        if selection.count() == self.rows() {
            return Ok(self);
        }
        if !is_wanted(selection.count()) {
            return Ok(self.keep(Formula::column(mask)));
        }
        let (mut scope, rows) = (Scope::new(selection.count()), selection.row_numbers()?);
        let rows = Formula::column(rows);
        let there = |formulas: &[Formula]| {
            let read = |column: &Column| scope.take(column.clone(), &rows);
            let checked = |formula: &Formula| match formula.checks_beyond(&kept) {
                true => formula.evaluate_over(self.rows()).map(Formula::column),
                false => Ok(formula.clone()),
            };
            let formulas = formulas.iter().map(checked).collect::<Result<Vec<_>>>()?;
            evaluate_all(&at_rows(&formulas, &rows, &kept, read)?, scope.rows)
        };
        let columns = self.materialize_with(Some(&rows), there)?;
        // A message about a row gives its number from before the filter.
        scope.numbers =
            Formula::column(there(std::slice::from_ref(&self.scope.numbers))?.remove(0));
        Ok(Frame { scope, columns })
    }

    /// These rows of a frame without a filter.
    pub fn slice(&self, rows: Range<usize>) -> Result<Frame> {
        let slice = |column| {
            Ok(match column {
                Lazy::Stored(array) => {
                    Lazy::Stored(array.array()?.slice(rows.start, rows.len())?.into())
                }
                Lazy::Gather(array, index) => {
                    let index = index.evaluate_over(self.rows())?.slice(rows.clone())?;
                    Lazy::Gather(array, Formula::column(index))
                }
                Lazy::Computed(_) => unreachable!("a materialized frame computes nothing"),
            })
        };
        let columns = self.materialize()?.columns.into_iter().map(slice).collect::<Result<_>>()?;
        Ok(Frame { scope: Scope::new(rows.len()), columns })
    }

    /// Each column as an array of all rows, ignoring the filter. Each is gathered when the iterator
    /// reaches it.
    pub fn arrays(&self) -> Result<impl Iterator<Item = Result<Array>> + use<>> {
        self.arrays_by(Array::gathered)
    }

    fn arrays_by(
        &self,
        gather: fn(&Array, &Column) -> Result<Array>,
    ) -> Result<impl Iterator<Item = Result<Array>> + use<>> {
        let rows = self.rows();
        Ok(self.materialize()?.columns.into_iter().map(move |column| match column {
            Lazy::Stored(array) => array.array(),
            Lazy::Gather(array, index) => gather(&array.array()?, &index.evaluate_over(rows)?),
            Lazy::Computed(_) => unreachable!("a materialized frame computes nothing"),
        }))
    }

    pub(super) fn arrays_at(&self, columns: impl IntoIterator<Item = usize>) -> Result<Vec<Array>> {
        self.pick(columns).arrays()?.collect()
    }

    /// The number of rows that pass the filter, and their columns, fully computed and gathered.
    pub fn into_arrays(self) -> Result<(usize, Vec<Array>)> {
        let frame = self.compact()?;
        let (rows, arrays) = (frame.rows(), frame.arrays()?);
        drop(frame);
        Ok((rows, arrays.collect::<Result<_>>()?))
    }
}
