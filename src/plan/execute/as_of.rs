//! As-of join, with a sort-merge fallback. A right side that exceeds the memory budget is sorted
//! together with the left. The left rows of each batch of that order then find their matches among
//! its right rows, or in the one right row before or after it.

use std::rc::Rc;

use super::rows::{Buffered, Rows};
use super::sort::{ascending, sort};
use crate::error::Result;
use crate::ops::{AsOfBuild, AsOfStrategy, FloatOrder, Frame, Key, SortOptions};
use crate::source::budget::MemoryBudget;
use crate::source::host::Table;

pub(super) struct AsOfJoinExec {
    /// For each side, its time and then the keys that must be equal.
    pub keys: [Vec<Key>; 2],
    pub strategy: AsOfStrategy,
    pub tolerance: Option<u64>,
    pub budget: MemoryBudget,
}

impl AsOfJoinExec {
    /// The left columns, and then the right ones.
    pub fn run<'a>(self, left: Rows<'a>, right: Buffered) -> Result<Rows<'a>> {
        let build = match right {
            Buffered::One(frame) => self.build(frame)?,
            Buffered::Many(right) => {
                let right = right.read(self.budget).table()?;
                let left = left.numbered(self.budget).table()?;
                return Rc::new(self).merged(left, right);
            }
        };
        Ok(left.map(self.budget, move |frame| self.join(&build, frame)))
    }

    fn build(&self, right: Frame) -> Result<AsOfBuild> {
        AsOfBuild::new(right, &self.keys[1][0], &self.keys[1][1..])
    }

    fn join(&self, build: &AsOfBuild, left: Frame) -> Result<Frame> {
        build.join(left, (&self.keys[0][0], &self.keys[0][1..]), self.strategy, self.tolerance)
    }

    /// The last column of `left` numbers its rows.
    fn merged<'a>(self: Rc<Self>, left: Table, right: Table) -> Result<Rows<'a>> {
        let (budget, number, width) = (self.budget, left.width() - 1, left.width() + right.width());
        let (mut lefts, mut rights) = (Vec::new(), Vec::new());
        for frame in self.in_order([left, right])?.batches(budget) {
            let frame = frame?;
            lefts.push(Table::spill(frame.clone().keep_valid(number, true)?.pick(0..=number))?);
            rights.push(Table::spill(frame.keep_valid(number, false)?.pick(number + 1..width))?);
        }
        let (right, mut start) = (Table::concat(rights.iter().cloned().map(Ok))?, 0usize);
        let joined = lefts.into_iter().zip(rights).map(move |(left, batch)| {
            let nearby = start.saturating_sub(1)..right.rows().min(start + batch.rows() + 1);
            start += batch.rows();
            self.join(&self.build(right.slice(nearby).import()?)?, left.import()?)
        });
        Ok(sort(Rows::of(joined), ascending([number]), budget)?
            .pick((0..width).filter(|&at| at != number).collect()))
    }

    /// The rows of both sides, each with nulls for the other's columns, by key and time.
    fn in_order<'a>(self: &Rc<Self>, sides: [Table; 2]) -> Result<Rows<'a>> {
        let (budget, types) = (self.budget, sides.each_ref().map(Table::types));
        let width = types[0].len() + types[1].len();
        let padded = |side: usize| {
            let (exec, others) = (self.clone(), types[1 - side].clone());
            Ok(Rows::Host(sides[side].clone()).map(budget, move |mut frame| {
                let (time, by) = (&exec.keys[side][0], &exec.keys[side][1..]);
                let keys = frame.sort_keys(by.iter().chain([time]))?;
                let nulls = Frame::nulls(frame.rows(), &others)?;
                if side == 0 {
                    return Ok(frame.append_columns(nulls).append_columns(keys));
                }
                frame = nulls.append_columns(frame).append_columns(keys);
                let time = frame.width() - 1;
                frame.keep_valid(time, true)
            }))
        };
        // Where times tie, the right rows must sort on the side of a left row that the strategy
        // searches.
        let order = if self.strategy == AsOfStrategy::Forward { [0, 1] } else { [1, 0] };
        let options = SortOptions { float_order: FloatOrder::NanLargest, ..Default::default() };
        let keys = (width..width + self.keys[0].len()).map(|key| (key, options)).collect();
        sort(Rows::chain(budget, order.map(padded).into_iter()), keys, budget)
    }
}
