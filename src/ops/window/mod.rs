//! Window functions. The rows are sorted by partition and order, each function is a scan or a shift
//! of that order, and the results are put back.

mod frames;
mod reduction;
mod rolling;
mod scans;

use std::cell::OnceCell;

pub(crate) use frames::{Direction, FrameAggregate};
pub(crate) use scans::Carry;

use super::frame::Frame;
use super::keys::{Layout, Plane, run_starts};
use super::sort::{FloatOrder, SortOptions, permute_far, sort_order_and_top};
use crate::column::{Array, Column, Physical, Selection, gather};
use crate::error::Result;
use crate::expr::{Agg, WindowFunction};
use crate::formula::{CompareOp, Formula};

/// The partitions of a frame, and the order within them, by the positions of its columns.
#[derive(Clone, PartialEq)]
pub(crate) struct Over {
    pub partition_by: Vec<usize>,
    pub order_by: Vec<(usize, SortOptions)>,
}

impl Over {
    /// The sort that brings each partition together, in its order.
    pub fn sort_keys(&self) -> Vec<(usize, SortOptions)> {
        let any_order = SortOptions { float_order: FloatOrder::NanLargest, ..Default::default() };
        self.partition_by.iter().map(|&key| (key, any_order)).chain(self.order_by.clone()).collect()
    }
}

/// Rows that are sorted by partition and order.
struct Sorted {
    rows: usize,
    /// The position of row 0 among all the sorted rows.
    first: usize,
    /// Whether each row starts a partition.
    heads: Column,
    /// The planes of the order, and where their rows are if they are not yet sorted.
    order_key: Vec<Plane>,
    order: Option<Column>,
    partitions: OnceCell<(Selection, Column)>,
}

/// Whether each of `rows` sorted rows is the first, or has another key than the one before.
fn starts(key: &[Column], rows: usize) -> Result<Column> {
    let zero = Formula::constant(Physical::INDEX, 0);
    match key {
        [] => Formula::row().compare(CompareOp::Eq, zero).evaluate_over(rows),
        _ => run_starts(key),
    }
}

impl Frame {
    /// A column for each function, of the column at its position. The frame has no filter.
    pub fn windows(
        &self,
        over: &Over,
        functions: &[(WindowFunction, Option<usize>)],
    ) -> Result<Frame> {
        let (rows, [partition_key, order_key]) = (self.rows(), self.planes(over)?);
        let key = [&order_key[..], &partition_key].concat();
        let Some((top, lower)) = key.split_last() else {
            return Sorted::new(rows, 0, &[], order_key, None)?.apply_all(
                self,
                functions,
                &mut Carry::default(),
            );
        };
        let (order, top) = sort_order_and_top(lower, top)?;
        let mut partition_key: Vec<_> =
            partition_key.into_iter().map(|plane| plane.column).collect();
        let top = partition_key.pop().and(Some(top));
        let lower = partition_key.iter().map(|plane| gather(plane, &order));
        let partition_key = lower.chain(top.map(Ok)).collect::<Result<Vec<_>>>()?;
        let sorted = Sorted::new(rows, 0, &partition_key, order_key, Some(order.clone()))?;
        drop((key, partition_key));

        let operands =
            self.pick(functions.iter().filter_map(|function| function.1)).take(&order)?;
        let mut columns = 0..;
        let functions: Vec<_> = functions
            .iter()
            .map(|&(function, at)| (function, at.and_then(|_| columns.next())))
            .collect();
        let results = sorted.apply_all(&operands, &functions, &mut Carry::default())?;
        drop((sorted, operands));
        if functions.iter().all(|function| function.1.is_none()) {
            let put_back = |ranks: Result<Array>| {
                let ranks = ranks?;
                Ok(ranks.with_rows(permute_far(&ranks.column()?, &order)?))
            };
            return Ok(Frame::new(
                rows,
                results.arrays()?.map(put_back).collect::<Result<Vec<_>>>()?,
            ));
        }
        results.take(&permute_far(&Column::row_numbers(rows)?, &order)?)
    }

    /// [`windows`](Self::windows) for a batch of rows that are already sorted, which begins at row
    /// `first` of them all.
    pub fn windows_of_batch(
        &self,
        over: &Over,
        functions: &[(WindowFunction, Option<usize>)],
        first: usize,
        carry: &mut Carry,
    ) -> Result<Frame> {
        self.as_sorted(over, first)?.apply_all(self, functions, carry)
    }

    fn as_sorted(&self, over: &Over, first: usize) -> Result<Sorted> {
        let [partition_key, order_key] = self.planes(over)?;
        let partition_key: Vec<_> = partition_key.into_iter().map(|plane| plane.column).collect();
        Sorted::new(self.rows(), first, &partition_key, order_key, None)
    }

    /// The packed keys of the partitions and of the order.
    fn planes(&self, over: &Over) -> Result<[Vec<Plane>; 2]> {
        let planes = |keys: &[(usize, SortOptions)]| match keys {
            [] => Ok(Vec::new()),
            _ => self.layout(keys)?.planes().collect(),
        };
        let keys = over.sort_keys();
        let (partition_by, order_by) = keys.split_at(over.partition_by.len());
        Ok([planes(partition_by)?, planes(order_by)?])
    }

    /// The packed key of these columns, at least one.
    pub(super) fn layout(&self, keys: &[(usize, SortOptions)]) -> Result<Layout> {
        let frame = self.pick(keys.iter().map(|key| key.0)).materialize()?;
        let keys =
            keys.iter().enumerate().map(|(at, key)| Ok((frame.key_column(at, true)?, key.1)));
        Layout::new(&keys.collect::<Result<Vec<_>>>()?)
    }
}

impl Sorted {
    fn new(
        rows: usize,
        first: usize,
        partition_key: &[Column],
        order_key: Vec<Plane>,
        order: Option<Column>,
    ) -> Result<Self> {
        let heads = starts(partition_key, rows)?;
        Ok(Self { rows, first, heads, order_key, order, partitions: OnceCell::new() })
    }

    /// As many rows, whose partitions start at other `heads`.
    fn with_heads(&self, heads: &Formula) -> Result<Self> {
        let (heads, partitions) = (heads.evaluate_over(self.rows)?, OnceCell::new());
        Ok(Self { heads, order_key: Vec::new(), order: None, partitions, ..*self })
    }

    fn apply_all(
        &self,
        frame: &Frame,
        functions: &[(WindowFunction, Option<usize>)],
        carry: &mut Carry,
    ) -> Result<Frame> {
        let mut results = Frame::new(self.rows, []);
        for &(function, column) in functions {
            let operand = frame.pick(column);
            results = match function {
                WindowFunction::Lag(n) => {
                    results.append_gathered(&operand, &self.shifted(n, true)?)?
                }
                WindowFunction::Lead(n) => {
                    results.append_gathered(&operand, &self.shifted(n, false)?)?
                }
                WindowFunction::Rolling(agg, n) => {
                    results.with_value(self.rolling(agg, n, &operand)?)
                }
                WindowFunction::Framed(agg, frame) => {
                    let aggregate = FrameAggregate::new(agg, frame, operand.types().first())?;
                    results.with_value(aggregate.of_sorted(self, &operand)?)
                }
                WindowFunction::CumSum => {
                    results.with_value(self.cumulative(Agg::Sum, &operand, carry)?)
                }
                WindowFunction::CumMin => {
                    results.with_value(self.cumulative(Agg::Min, &operand, carry)?)
                }
                WindowFunction::CumMax => {
                    results.with_value(self.cumulative(Agg::Max, &operand, carry)?)
                }
                ranking => results.with_value(self.ranks(ranking, carry)?),
            };
        }
        Ok(results)
    }
}
