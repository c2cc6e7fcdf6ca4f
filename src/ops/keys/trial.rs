//! The test cases and timed workload that decide whether the MSL override of the hashing kernel is
//! used.

use super::hash::{CROWDED_PROBES, FilledTable, MAX_PROBES, insert};
use crate::column::{Column, segment_rows, small_rows};
use crate::error::Result;
use crate::gpu::overrides::{Answer, Route, TIMED_ROWS, Timed, Trial, noise};

pub(crate) static TRIAL: Trial = Trial { name: "group_hash", answers, timed };

/// Rows before a case's first, so that no vector load is aligned.
const SKIPPED: usize = 3;

pub(super) struct Case {
    name: &'static str,
    pub rows: usize,
    pub span_rows: usize,
    /// The slots of each span's table. Whether they suffice must not depend on the order of the
    /// rows.
    pub slots: usize,
    planes: usize,
    /// A number for each row's key.
    pub key: fn(usize) -> u32,
}

pub(super) fn cases() -> Result<[Case; 8]> {
    let segment = segment_rows(32)?;
    let case = |name, rows: usize, span_rows: usize, planes, key| {
        // No span and no table may cross a segment.
        let (rows, span_rows) = match 4 * rows <= segment {
            true => (rows, span_rows),
            false => (rows.min(segment + 7), segment / 2),
        };
        Case { name, rows, span_rows, slots: 2 * span_rows, planes, key }
    };
    let cramped = |case| Case { slots: 32, ..case };
    Ok([
        case("one row", 1, 1, 1, |_| 0),
        case("few keys in two threadgroups", 37_003, 37_003, 2, |row| noise(row) % 500),
        case("more keys than the cache holds", 9_002, 9_002, 4, |row| noise(row) % 3000),
        case("distinct keys", 2_177, 2_177, 1, |row| !(row as u32)),
        case("runs in several spans", 14_000, 6_501, 3, |row| {
            noise(row / [2, 7, 300][row / 1000 % 3]) % 1000
        }),
        case("a key that first comes late", 8_200, 8_200, 2, |row| u32::from(row % 2047 > 2044)),
        cramped(case("a full table", 3_000, 3_000, 2, |row| noise(row) % 32)),
        cramped(case("too many keys", 600, 600, 2, |row| row as u32)),
    ])
}

/// One plane of key number `key`. Each plane has a share of its bits, so that many keys differ in
/// one plane alone.
fn plane_of(key: u32, plane: usize, planes: usize) -> u32 {
    let plane_mask = (plane..32).step_by(planes).fold(0, |mask, bit| mask | 1 << bit);
    (key & plane_mask).wrapping_mul(0x0101_0101)
}

/// The first row of each row's slot and then the number of slots in use, or nothing if hashing
/// gave up.
fn first_rows(filled: FilledTable) -> Result<Vec<u32>> {
    if !filled.is_complete()? {
        return Ok(Vec::new());
    }
    let FilledTable { table, codes, .. } = filled;
    let table = table.values.read::<u32>()?;
    let first_row = |code: u32| !table.get(code as usize).unwrap_or(&0);
    let in_use = table.iter().filter(|&&held| held != 0).count() as u32;
    Ok(codes.values.read()?.into_iter().map(first_row).chain([in_use]).collect())
}

impl Case {
    fn answer(&self, route: &Route) -> Result<Answer> {
        let upload = |plane| {
            let key = |at: usize| at.checked_sub(SKIPPED).map_or(u32::MAX, self.key);
            Column::tabulated(SKIPPED + self.rows, |at| plane_of(key(at), plane, self.planes))?
                .slice(SKIPPED..SKIPPED + self.rows)
        };
        let planes = (0..self.planes).map(upload).collect::<Result<Vec<_>>>()?;
        let words = first_rows(insert(route, &planes, self.span_rows, self.slots, MAX_PROBES)?)?;
        Ok(Answer { case: self.name.into(), words })
    }
}

fn answers(route: &Route) -> Result<Vec<Answer>> {
    cases()?.iter().map(|case| case.answer(route)).collect()
}

/// Sparse 64-bit keys, few and many, in the table that is tried first.
fn timed() -> Result<Timed> {
    let segment = segment_rows(32)?;
    let (rows, slots) = (TIMED_ROWS.min(segment / 2), small_rows()?);
    let planes = |keys: usize| -> Result<_> {
        let plane =
            |salt| Column::tabulated(rows, move |row| noise(noise(row) as usize % keys + salt));
        Ok([plane(0)?, plane(keys)?])
    };
    // A fuller table might give up in one order of the rows and not in another.
    let most = slots.div_ceil(4);
    let keys = [planes(200.min(most))?, planes(100_000.min(most))?];
    Ok(Box::new(move |route, mut words| {
        for key in &keys {
            let filled = insert(route, key, rows, slots, CROWDED_PROBES)?;
            match &mut words {
                Some(words) => words.extend(first_rows(filled)?),
                None => _ = filled.is_complete()?,
            }
        }
        Ok(())
    }))
}
