//! The window functions that run along a partition, or look a fixed distance along it.

use std::collections::VecDeque;

use arrow::datatypes::DataType;

use super::reduction::Reduction;
use super::{Sorted, starts};
use crate::column::{Column, MAX_ROWS, Physical, Selection, gather};
use crate::error::{Error, Result};
use crate::expr::{Agg, WindowFunction};
use crate::formula::{ArithOp, CompareOp, Formula, Function, Logic};
use crate::function::{Scope, Value};
use crate::ops::cumulative::{Running, running};
use crate::ops::frame::Frame;
use crate::ops::keys::Plane;

/// The state that the scans over one batch of sorted rows pass to the next batch, which overlaps
/// it.
#[derive(Default)]
pub(crate) struct Carry {
    /// The row of this batch whose results the previous batch has saved.
    pub resumes_at: Option<usize>,
    /// The row of this batch whose results to save for the next.
    pub stops_at: Option<usize>,
    /// The bits of one result for each scan, in the order in which they run.
    results: VecDeque<u128>,
}

impl Carry {
    /// Saves the result for the next batch, if there is one.
    fn leave(&mut self, results: &Formula, rows: usize) -> Result<Formula> {
        let Some(row) = self.stops_at else { return Ok(results.clone()) };
        let results = results.evaluate_over(rows)?;
        let bytes = results.values.slice(row..row + 1)?.read::<u8>()?;
        self.results.push_back(bytes.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte)));
        Ok(Formula::column(results))
    }
}

pub(super) fn index(value: usize) -> Formula {
    Formula::literal(Physical::INDEX, Some(value.min(MAX_ROWS) as u128))
}

/// The place of a `row` in its block, where all sorted rows are cut into blocks of `width`, and row 0 is
/// at position `first` among them.
pub(super) fn place_in_block(row: &Formula, first: usize, width: usize) -> Formula {
    let wide = |value: usize| Formula::literal(Physical::U64, Some(value as u128));
    row.cast(Physical::U64).arith(ArithOp::Add, wide(first)).arith(ArithOp::Rem, wide(width))
}

impl Sorted {
    /// A scan of `items`, which have no nulls and the type of the result, within each partition.
    pub(super) fn scan(
        &self,
        op: Running,
        mut items: Formula,
        carry: &mut Carry,
    ) -> Result<Formula> {
        let (physical, mut heads) = (items.physical(), Formula::column(self.heads.clone()));
        if let Some(row) = carry.resumes_at {
            let here = Formula::row().compare(CompareOp::Eq, index(row));
            items = here.if_else(Formula::literal(physical, carry.results.pop_front()), items);
            heads = heads.logic(Logic::Or, here);
        }
        let (items, heads) = (items.evaluate_over(self.rows)?, heads.evaluate_over(self.rows)?);
        let results = running(op, &items, Some(&heads), physical)?;
        carry.leave(&Formula::column(results), self.rows)
    }

    /// The heads as a selection, and the number of each row's partition.
    fn partitions(&self) -> Result<&(Selection, Column)> {
        if let Some(known) = self.partitions.get() {
            return Ok(known);
        }
        let heads = Selection::new(&self.heads)?;
        heads.positions().map(|numbers| self.partitions.get_or_init(|| (heads, numbers)))
    }

    /// Each row's number in its partition, as its distance from the partition's first row. That is
    /// much cheaper than a scan.
    pub(super) fn row_numbers(&self, carry: &mut Carry) -> Result<Formula> {
        let (heads, numbers) = self.partitions()?;
        let head =
            Scope::new(self.rows).take(heads.row_numbers()?, &Formula::column(numbers.clone()))?;
        let mut before = head.arith(ArithOp::Sub, index(1));
        if let Some(row) = carry.resumes_at {
            let resumed = index(row)
                .arith(ArithOp::Sub, Formula::literal(Physical::INDEX, carry.results.pop_front()));
            before = head.compare(CompareOp::Le, index(row)).if_else(resumed, before);
        }
        carry.leave(&Formula::row().arith(ArithOp::Sub, before), self.rows)
    }

    pub(super) fn ranks(&self, function: WindowFunction, carry: &mut Carry) -> Result<Value> {
        let is_new = || -> Result<Formula> {
            let sorted = |plane: &Plane| {
                self.order
                    .as_ref()
                    .map_or(Ok(plane.column.clone()), |order| gather(&plane.column, order))
            };
            let changes =
                starts(&self.order_key.iter().map(sorted).collect::<Result<Vec<_>>>()?, self.rows)?;
            Ok(Formula::column(changes).logic(Logic::Or, Formula::column(self.heads.clone())))
        };
        let ranks = match function {
            WindowFunction::DenseRank => {
                self.scan(Running::Sum, is_new()?.cast(Physical::INDEX), carry)?
            }
            WindowFunction::Rank => {
                let numbers = self.row_numbers(carry)?;
                self.scan(Running::Max, is_new()?.if_else(numbers, index(0)), carry)?
            }
            WindowFunction::RowNumber => self.row_numbers(carry)?,
            other => return Err(Error::Unsupported(format!("{} as a rank", other.name()))),
        };
        Ok(Value::new(DataType::UInt32, ranks))
    }

    /// The aggregate of the frame that ends at each row, but null where the row's value is.
    pub(super) fn cumulative(&self, agg: Agg, operand: &Frame, carry: &mut Carry) -> Result<Value> {
        let value = operand.scope.decoded(operand.value(0)?)?;
        let reduction = Reduction::new(agg, &value.data_type)?;
        let values = Formula::column(value.formula.evaluate_over(self.rows)?);
        let totals = self.scan(reduction.op, reduction.items(&values), carry)?;
        Ok(Value::new(reduction.data_type, totals.only_where(&values.apply(Function::IsValid))))
    }

    /// The row `distance` before or after each, or null if that is not in its partition.
    pub(super) fn shifted(&self, distance: usize, before: bool) -> Result<Formula> {
        let partitions = &self.partitions()?.1;
        let (row, far) = (Formula::row(), index(distance));
        let other = match before {
            true => {
                row.arith(ArithOp::Sub, far.clone()).only_where(&row.compare(CompareOp::Ge, far))
            }
            false => {
                let is_within =
                    row.compare(CompareOp::Lt, index(self.rows.saturating_sub(distance)));
                row.arith(ArithOp::Add, far).only_where(&is_within)
            }
        };
        let others = Scope::new(self.rows).take(partitions.clone(), &other)?;
        Ok(other.only_where(&others.compare(CompareOp::Eq, Formula::column(partitions.clone()))))
    }
}
