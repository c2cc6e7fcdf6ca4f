//! Window functions and `unique` over rows of any number. Rows that do not fit are sorted by
//! partition and order, and pass through in batches that overlap by as far as the functions look.

use std::ops::Range;

use super::frames::FarFrame;
use super::group::{aggregate, leading_keys};
use super::join::{HashJoinExec, JoinOutput};
use super::rows::{OneOrMany, Rows, split_into_batches};
use super::sort::{ascending, sort};
use crate::column::position_or_push;
use crate::error::Result;
use crate::expr::{Agg, WindowFunction, col};
use crate::ops::{Carry, Frame, Keep, Measure, Over, SortOptions};
use crate::source::budget::MemoryBudget;
use crate::source::host::Table;

/// A function, and the column that it reads.
pub(super) type Function = (WindowFunction, Option<usize>);

/// Functions that are computed together.
enum FunctionGroup<'a> {
    Ordered(&'a Over, Vec<Function>),
    Whole(&'a [usize], Vec<Measure>),
}

/// Appends a column for each function. The input has `width` columns.
pub(super) fn windows<'a>(
    rows: Rows<'a>,
    width: usize,
    all: &[(Over, Function)],
    budget: MemoryBudget,
) -> Result<Rows<'a>> {
    let (groups, positions) = group_functions(all);
    let rows = match rows.one_or_many(budget)? {
        OneOrMany::One(frame) => {
            let input = frame.compact()?.materialize()?;
            let added = groups.iter().map(|group| match group {
                FunctionGroup::Ordered(over, functions) => input.windows(over, functions),
                FunctionGroup::Whole(keys, measures) => input.over_groups(keys, measures),
            });
            Rows::one(
                added
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .fold(input.clone(), Frame::append_columns),
            )
        }
        OneOrMany::Many(rows) => {
            let input = rows.table()?;
            let added = groups.iter().map(|group| match group {
                FunctionGroup::Ordered(over, functions) => {
                    in_batches(&input, over, functions, budget)
                }
                FunctionGroup::Whole(keys, measures) => {
                    over_partitions(&input, keys, measures, budget)
                }
            });
            Rows::Host(
                added
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .fold(input.clone(), Table::append_columns),
            )
        }
    };
    Ok(rows.pick((0..width).chain(positions.into_iter().map(|at| width + at)).collect()))
}

/// Groups the functions by partition and order. Also returns the position of each function among
/// the columns of all groups.
fn group_functions(all: &[(Over, Function)]) -> (Vec<FunctionGroup<'_>>, Vec<usize>) {
    let mut distinct = Vec::new();
    let kind = |(over, (function, _)): &'_ (Over, Function)| match function {
        WindowFunction::Whole(_) => (over.partition_by.clone(), None),
        _ => (over.partition_by.clone(), Some(over.order_by.clone())),
    };
    let numbers: Vec<_> =
        all.iter().map(|window| position_or_push(&mut distinct, kind(window))).collect();
    let mut order: Vec<_> = (0..all.len()).collect();
    order.sort_by_key(|&at| numbers[at]);
    let groups = order.chunk_by(|&a, &b| numbers[a] == numbers[b]).map(|members| {
        let (over, functions) = (&all[members[0]].0, members.iter().map(|&at| all[at].1));
        let measures = functions.clone().map(|(function, column)| match function {
            WindowFunction::Whole(agg) => {
                Some(Measure { agg: column.map_or(Agg::CountAll, |_| agg), column })
            }
            _ => None,
        });
        match measures.collect() {
            Some(measures) => FunctionGroup::Whole(&over.partition_by, measures),
            None => FunctionGroup::Ordered(over, functions.collect()),
        }
    });
    let mut positions = vec![0; all.len()];
    order.iter().enumerate().for_each(|(position, &at)| positions[at] = position);
    (groups.collect(), positions)
}

/// For each row, the `measures` of the rows that share its `keys`: a group-by, joined back.
pub(super) fn over_partitions(
    table: &Table,
    keys: &[usize],
    measures: &[Measure],
    budget: MemoryBudget,
) -> Result<Table> {
    let operands = table
        .pick(keys.iter().copied().chain(measures.iter().filter_map(|measure| measure.column)));
    let placed = Measure::from_column(
        keys.len(),
        measures.iter().map(|measure| (measure.agg, measure.column.is_some())),
    );
    let groups = aggregate(Rows::Host(operands), keys.len(), placed, false, budget)?
        .buffer_to_index(budget)?;
    let probe = table.pick(keys.iter().copied());
    let exec = HashJoinExec {
        output: JoinOutput::Pairs { unmatched_probes: true, unmatched_builds: false },
        probe_keys: leading_keys(&probe.types())?,
        build_keys: leading_keys(&probe.types())?,
        nulls_equal: true,
        residual: None,
        merged: Vec::new(),
        ordered: true,
        budget,
    };
    let first = 2 * keys.len();
    exec.run(Rows::Host(probe), 0, groups)?.pick((first..first + measures.len()).collect()).table()
}

fn in_batches(
    table: &Table,
    over: &Over,
    functions: &[Function],
    budget: MemoryBudget,
) -> Result<Table> {
    let mut used = Vec::new();
    let mut place = |column: usize| position_or_push(&mut used, column);
    let over = Over {
        partition_by: over.partition_by.iter().map(|&key| place(key)).collect(),
        order_by: over.order_by.iter().map(|&(key, options)| (place(key), options)).collect(),
    };
    let functions: Vec<_> =
        functions.iter().map(|&(function, column)| (function, column.map(&mut place))).collect();
    let (number, keys) = (used.len(), over.sort_keys());
    let is_sorted = keys.is_empty();
    let sorted = match Rows::Host(table.pick(used)) {
        rows if is_sorted => rows.table()?,
        rows => sort(rows.numbered(budget), keys, budget)?.table()?,
    };
    let far_frames =
        functions.iter().map(|&function| FarFrame::new(&sorted, &over, function, budget));
    let far_frames = far_frames.collect::<Result<Vec<_>>>()?;
    let scratch =
        functions.iter().map(|(function, _)| function.frame().map_or(16, |_| FarFrame::ROW_BYTES));
    let (mut carry, mut start) = (Carry::default(), 0);
    let results = split_into_batches(sorted.clone(), budget, scratch.sum()).map(|batch| {
        let rows = start..start + batch.rows();
        start = rows.end;
        let results = of_batch(&sorted, rows, &over, &functions, &far_frames, &mut carry)?;
        Ok(results.append_columns(batch.pick((!is_sorted).then_some(number)).import()?))
    });
    match Rows::of(results) {
        rows if is_sorted => rows.table(),
        rows => sort(rows, ascending([functions.len()]), budget)?
            .pick((0..functions.len()).collect())
            .table(),
    }
}

/// The functions' columns for these `rows` of a sorted table.
fn of_batch(
    sorted: &Table,
    rows: Range<usize>,
    over: &Over,
    functions: &[Function],
    far_frames: &[Option<FarFrame>],
    carry: &mut Carry,
) -> Result<Frame> {
    use WindowFunction::*;
    let (len, clip) = (rows.len(), |row: usize| row.min(sorted.rows()));
    // For a lag or lead longer than the batch, only the rows that it reaches are imported with the
    // batch, and not those in between.
    let far = |(&(function, column), frame): (&Function, &Option<FarFrame>)| {
        if let Some(frame) = frame {
            return Some(frame.of_batch(rows.clone()));
        }
        let (parts, function, first) = match function {
            Lag(n) if n > len => {
                let earlier = rows.start.saturating_sub(n)..rows.end.saturating_sub(n);
                ([earlier.clone(), rows.clone()], Lag(len), earlier.len())
            }
            Lead(n) if n > len => (
                [
                    rows.clone(),
                    clip(rows.start.saturating_add(n))..clip(rows.end.saturating_add(n)),
                ],
                Lead(len),
                0,
            ),
            _ => return None,
        };
        let both = Table::concat(parts.map(|part| Ok(sorted.slice(part))))
            .and_then(|table| table.import());
        let shifted = both.and_then(|frame| {
            frame.windows_of_batch(over, &[(function, column)], 0, &mut Carry::default())
        });
        Some(shifted.and_then(|frame| frame.slice(first..first + len)))
    };
    let results: Vec<_> = functions.iter().zip(far_frames).map(far).collect();
    let near: Vec<_> = functions
        .iter()
        .zip(&results)
        .filter(|(_, far)| far.is_none())
        .map(|(&function, _)| function)
        .collect();
    // The scans resume from the row before a batch.
    let (before, after) =
        near.iter().fold((1, 0), |(before, after), (function, _)| match *function {
            Lead(n) => (before, n.max(after)),
            Framed(_, frame) => {
                let [back, ahead] = frame.reach().expect("an unbounded frame is far");
                (back.max(before), ahead.max(after))
            }
            other => (other.n().unwrap_or(1).max(before), after),
        });
    let first = rows.start.saturating_sub(before);
    (carry.resumes_at, carry.stops_at) =
        ((rows.start - first).checked_sub(1), (rows.end - first).checked_sub(1));
    let frame = sorted.slice(first..clip(rows.end + after)).import()?;
    let near = frame
        .windows_of_batch(over, &near, first, carry)?
        .slice(rows.start - first..rows.end - first)?;
    let mut columns = 0..;
    results.into_iter().try_fold(Frame::new(len, []), |all, far| {
        Ok(all.append_columns(far.unwrap_or_else(|| Ok(near.pick(columns.next())))?))
    })
}

/// [`Frame::unique`]. Rows that do not fit are kept where a window function gives 1.
pub(super) fn unique<'a>(
    rows: Rows<'a>,
    width: usize,
    keys: Vec<usize>,
    keep: Keep,
    budget: MemoryBudget,
) -> Result<Rows<'a>> {
    let rows = match rows.one_or_many(budget)? {
        OneOrMany::One(frame) => return frame.unique(&keys, keep).map(Rows::one),
        OneOrMany::Many(rows) => rows,
    };
    let backwards = vec![(width, SortOptions { descending: true, ..Default::default() })];
    let (rows, order_by, function) = match keep {
        Keep::First => (rows, Vec::new(), WindowFunction::RowNumber),
        Keep::Last => (rows.numbered(budget), backwards, WindowFunction::RowNumber),
        Keep::None => (rows, Vec::new(), WindowFunction::Whole(Agg::Count)),
    };
    let added = width + order_by.len();
    let rows =
        windows(rows, added, &[(Over { partition_by: keys, order_by }, (function, None))], budget)?;
    Ok(rows.map(budget, move |frame| {
        Ok(frame.filter(&col("").equals(1), &|_| Ok(added))?.pick(0..width))
    }))
}
