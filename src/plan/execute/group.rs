//! Two-phase hash aggregation with spilling. Each batch is reduced to partial rows, and those are
//! reduced again, on the device while they fit. When that no longer shrinks them, they are
//! hash-partitioned by key.

use std::rc::Rc;

use arrow::datatypes::DataType;

use super::rows::{OneOrMany, Rows};
use super::sort::sort;
use super::spool::Spool;
use super::window::over_partitions;
use crate::error::Result;
use crate::expr::types::value_type;
use crate::expr::{Agg, KeyType};
use crate::ops::{FloatOrder, Frame, Key, Measure, Partials, SortOptions, groups_by_appearance};
use crate::source::budget::MemoryBudget;

/// [`Frame::aggregate`], for rows of any number.
pub(super) fn aggregate<'a>(
    rows: Rows<'a>,
    keys: usize,
    mut measures: Vec<Measure>,
    ordered: bool,
    budget: MemoryBudget,
) -> Result<Rows<'a>> {
    let mut batches = match rows.one_or_many(budget)? {
        OneOrMany::One(frame) => return frame.aggregate(keys, &measures, ordered).map(Rows::one),
        OneOrMany::Many(rows) => rows.batches(budget).peekable(),
    };
    let types = batches.peek().expect("there is always a first batch").clone()?.types();
    let (mut rows, width) = (Rows::of(batches), keys + measures.len());
    let strings: Vec<_> =
        (0..keys).filter(|&key| ordered && groups_by_appearance(&types[key])).collect();
    if !strings.is_empty() {
        rows = rows.numbered(budget);
        measures.push(Measure { agg: Agg::Min, column: Some(types.len()) });
    }
    let partials = Partials::new(keys, &measures, types.iter().map(value_type).cloned().collect());
    let keys = leading_keys(&types[..keys])?;
    let exec = Rc::new(AggregateExec { keys, measures, partials, budget });
    let (spool, is_shrinking) = exec.reduced(rows, Partials::of_rows)?;
    let (keys, groups) = (exec.keys.len(), exec.groups(spool, is_shrinking, 0)?);
    if !ordered || keys == 0 {
        return Ok(groups);
    }
    Ok(in_order(groups, keys, &strings, width, budget)?.pick((0..width).collect()))
}

/// Keys for the first columns, which have these types and are compared only with keys of the same
/// types.
pub(super) fn leading_keys(types: &[DataType]) -> Result<Vec<Key>> {
    let key = |(column, data_type)| {
        KeyType::pair(data_type, data_type).map(|[types, _]| Key { column, types })
    };
    types.iter().enumerate().map(key).collect()
}

/// Sorts groups by their keys. A key among `strings` counts as the first row that has it, and each
/// group's first row is then in column `first_row`.
fn in_order<'a>(
    mut groups: Rows<'a>,
    keys: usize,
    strings: &[usize],
    first_row: usize,
    budget: MemoryBudget,
) -> Result<Rows<'a>> {
    let mut by: Vec<_> = (0..keys).collect();
    if keys == 1 && strings.len() == 1 {
        by = vec![first_row];
    } else if !strings.is_empty() {
        let mut table = groups.table()?;
        for &key in strings {
            by[key] = table.width();
            let first = over_partitions(
                &table,
                &[key],
                &[Measure { agg: Agg::Min, column: Some(first_row) }],
                budget,
            )?;
            table = table.append_columns(first);
        }
        groups = Rows::Host(table);
    }
    let ascending = SortOptions { float_order: FloatOrder::NanLargest, ..Default::default() };
    sort(groups, by.into_iter().map(|key| (key, ascending)).collect(), budget)
}

fn detached(frames: Vec<Frame>) -> Result<Vec<Frame>> {
    frames.into_iter().map(Frame::detached).collect()
}

struct AggregateExec {
    keys: Vec<Key>,
    measures: Vec<Measure>,
    /// `None` if some aggregate has no partial form. The input rows are then kept until each group
    /// is complete.
    partials: Option<Partials>,
    budget: MemoryBudget,
}

impl AggregateExec {
    /// Spools the partial rows of each batch. Also returns whether that at least halved the number
    /// of rows.
    fn reduced(
        &self,
        rows: Rows,
        reduce: fn(&Partials, Frame) -> Result<Vec<Frame>>,
    ) -> Result<(Spool, bool)> {
        let Some(partials) = &self.partials else {
            return Ok((Spool::collect(rows, self.budget)?, false));
        };
        let (mut before, mut buffered, mut spool) = (0, Vec::<Frame>::new(), Spool::default());
        let budget_fraction = |frames: &[Frame]| -> f64 {
            frames
                .iter()
                .map(|frame| frame.rows() as f64 / self.budget.rows(frame.row_bytes()) as f64)
                .sum()
        };
        for frame in rows.batches(self.budget) {
            let frame = frame?;
            before += frame.rows();
            let new = detached(reduce(partials, frame)?)?;
            // Partial rows are merged while that keeps them few. Once it does not, all later ones go
            // straight to the spool.
            let mut is_full = spool.rows() > 0;
            if !buffered.is_empty() && budget_fraction(&buffered) + budget_fraction(&new) > 1.0 {
                buffered = detached(partials.of_partials(Frame::concat(buffered)?)?)?;
                is_full = budget_fraction(&buffered) > 0.6;
            }
            buffered.extend(new);
            if is_full {
                buffered.drain(..).try_for_each(|frame| spool.push(frame, self.budget))?;
            }
        }
        if !buffered.is_empty() {
            spool.push(Frame::concat(buffered)?, self.budget)?;
        }
        let is_shrinking = spool.rows() <= before / 2;
        Ok((spool, is_shrinking))
    }

    /// The groups of a spool that has all their rows.
    fn groups<'a>(
        self: Rc<Self>,
        mut spool: Spool,
        mut is_shrinking: bool,
        seed: usize,
    ) -> Result<Rows<'a>> {
        let budget = self.budget;
        while is_shrinking && !spool.fits_a_batch(budget) {
            (spool, is_shrinking) = self.reduced(spool.read(budget), Partials::of_partials)?;
        }
        if !spool.fits_a_batch(budget) && !self.keys.is_empty() {
            let count = spool.parts(budget);
            let mut parts = Spool::partition(spool.read(budget), budget, &self.keys, count, seed)?;
            parts.retain(|part| part.rows() > 0);
            // If all rows hash to one partition, they are almost certainly one group, which cannot
            // be split.
            if parts.len() > 1 {
                return Ok(Rows::chain(
                    budget,
                    parts.into_iter().map(move |part| self.clone().groups(part, true, seed + 1)),
                ));
            }
            spool = parts.remove(0);
        }
        let frame = spool.whole()?;
        match &self.partials {
            Some(partials) => partials.finish(frame).map(Rows::one),
            None => frame.aggregate(self.keys.len(), &self.measures, false).map(Rows::one),
        }
    }
}
