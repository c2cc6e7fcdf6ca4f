//! Orders strings of any length by a most-significant-digit radix sort.
//!
//! Duplicates are removed by hashing. The rest are sorted seven bytes at a time, each round taking
//! only the strings that still tie and skipping the bytes on which they all agree.

use super::classes::run_starts;
use super::{Classes, hash};
use crate::column::{Column, Form, Heap, Kind, Pass, Physical, Selection, Vector, gather};
use crate::error::Result;
use crate::formula::{CompareOp, Formula, Logic};
use crate::gpu::{self, Buffer, ClosedSet, Dispatch, Frequency};
use crate::ops::extent::{NanPlace, Probe, measure};
use crate::ops::sort::{SortOptions, are_few_strings, is_few, lesser_strings, sort_columns};
use crate::ops::take::scatter;

/// The bytes in a key of wgsl/ops/keys/string_word.wgsl.
const WORD_BYTES: usize = 7;

/// One class for each distinct string, ascending by bytes after a class for null, if there is one.
pub(in crate::ops) fn in_sorted_order(strings: &Column) -> Result<Classes> {
    sorted(hash::partition(std::slice::from_ref(strings))?.0, strings)
}

/// One class for each distinct string and for null.
pub(in crate::ops) fn in_any_order(strings: &Column) -> Result<Classes> {
    match hash::partition(std::slice::from_ref(strings))? {
        (classes, true) => Ok(classes),
        (classes, false) => sorted(classes, strings),
    }
}

/// As [`in_any_order`], with the classes in the order of their first rows.
pub(in crate::ops) fn in_order_of_appearance(strings: &Column) -> Result<Classes> {
    in_any_order(strings)?.in_order_of_appearance()
}

/// Integers that tie as `strings` do, with the same nulls. If `is_ordered`, they also order as those do.
pub(in crate::ops) fn string_ids(strings: &Column, is_ordered: bool) -> Result<Column> {
    let extent = || measure(&[(strings, Probe::SortKeys(NanPlace::ByBits))]);
    let ids = match is_ordered {
        false => in_any_order(strings)?.ids()?,
        true if strings.len() == 0 || extent()?[0].has_long() => in_sorted_order(strings)?.ids()?,
        true => short_ranks(strings)?.0,
    };
    Ok(Column { validity: strings.validity.clone(), ..ids })
}

/// Integers that order and tie as the valid `strings` do, and an exclusive bound on them. No string
/// may be [long](crate::ops::extent::Extent::has_long).
pub(super) fn short_ranks(strings: &Column) -> Result<(Column, usize)> {
    if is_few(strings.len())? {
        return Ok((lesser_strings(strings)?, strings.len()));
    }
    let classes = hash::partition(std::slice::from_ref(strings))?.0;
    if !are_few_strings(classes.count())? {
        return sorted(classes, strings)?.numbers();
    }
    let ranks = lesser_strings(&gather(strings, &classes.first_rows)?)?;
    Ok((gather(&ranks, &classes.ids()?)?, classes.count()))
}

fn sorted(classes: Classes, strings: &Column) -> Result<Classes> {
    if classes.count() <= 1 {
        return Ok(classes);
    }
    let (order, starts) = sort(&gather(strings, &classes.first_rows)?)?;
    classes.merged(&order, &starts)
}

/// The stable order of two or more strings, and whether each position in it starts a new value.
fn sort(strings: &Column) -> Result<(Column, Column)> {
    let order = Column::row_numbers(strings.len())?;
    // A position that is known to start a value holds its own number, as position 0 always does.
    let started = Column::zeros(Physical::INDEX, strings.len())?;
    // The positions that still tie with a neighbour, and the run of ties that each is in.
    let mut positions = Column::row_numbers(strings.len())?;
    let mut runs = Column::zeros(Physical::INDEX, strings.len())?;
    let mut depth = 0;
    loop {
        let rows = gather(&order, &positions)?;
        let tied = gather(strings, &rows)?;
        let word = word_kernel(tied.declared_pages()?, depth).input("strings", &tied);
        let words = word.collect(Physical::U64, tied.len(), false)?;
        let moves =
            sort_columns(&[runs.clone(), words.clone()].map(|key| (key, SortOptions::default())))?;
        scatter(&order, &positions, &gather(&rows, &moves)?)?;

        let starts = run_starts(&[runs, gather(&words, &moves)?])?;
        let new_runs = Selection::new(&starts)?;
        let start_positions = new_runs.apply(&positions)?;
        scatter(&started, &start_positions, &start_positions)?;

        match first_mismatch(&gather(&tied, &moves)?, &starts, depth + WORD_BYTES)? {
            Some(mismatch) => depth = mismatch,
            None => break,
        }
        let still_tied = Selection::new(&shares_a_run(&starts)?)?;
        positions = still_tied.apply(&positions)?;
        runs = still_tied.apply(&new_runs.positions()?)?;
    }
    let starts =
        Formula::compare_columns(started, CompareOp::Eq, Column::row_numbers(strings.len())?);
    Ok((order, starts.evaluate()?))
}

/// The first byte from `depth` on at which two neighbours in a run may differ, if any do.
fn first_mismatch(strings: &Column, starts: &Column, depth: usize) -> Result<Option<usize>> {
    let (rows, nearest) = (strings.len(), Buffer::zeroed(4)?);
    mismatch_kernel(strings.declared_pages()?, depth)
        .with(|kernel| kernel.bind("nearest", &nearest))
        .input("earlier", &strings.slice(0..rows - 1)?)
        .input("later", &strings.slice(1..rows)?)
        .input("starts", &starts.slice(1..rows)?)
        .visit(0..rows - 1)?;
    let complement = gpu::read::<u32>(&nearest, 1)?[0];
    Ok((complement != 0).then_some(!complement as usize))
}

/// Whether each row is in a run of two or more.
fn shares_a_run(starts: &Column) -> Result<Column> {
    // Row 0 starts a run, which also serves as the start that follows the last row.
    let (first, rest) = (starts.values.slice(0..1)?, starts.values.slice(1..starts.len())?);
    let next_starts = Column::plain(Kind::Bool, Vector::concat(&[&rest, &first])?);
    (!Formula::column(starts.clone()).logic(Logic::And, Formula::column(next_starts))).evaluate()
}

fn word_kernel(pages: usize, depth: usize) -> Pass {
    Pass::new(Dispatch::new("ops/keys/string_word").param("depth", depth))
        .form("strings", Form::strings(pages).nullable(true))
}

fn mismatch_kernel(pages: usize, depth: usize) -> Pass {
    Pass::new(Dispatch::new("ops/keys/string_mismatch").param("depth", depth))
        .form("earlier", Form::strings(pages))
        .form("later", Form::strings(pages).nullable(true))
        .form("starts", Form::bits(1))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for pages in Heap::DECLARED_PAGES {
        let often = Frequency::Common.only_if(pages == 1);
        set.add(often, word_kernel(pages, 0).declared_writing(64, false));
        set.add(often, mismatch_kernel(pages, 0).declared());
    }
}
