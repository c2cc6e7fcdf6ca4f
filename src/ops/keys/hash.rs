//! Hash grouping with linear probing: finds equal rows, one span of rows at a time.

use itertools::iproduct;

use super::{Classes, PLANE_COUNTS, TRIAL, over_planes, with_planes};
use crate::column::{
    Column, EACH_ROW_STEPS, Form, Heap, Kind, Pass, Physical, segment_rows, small_rows,
};
use crate::error::Result;
use crate::formula::{CompareOp, Formula, Function, UnaryOp};
use crate::function::Scope;
use crate::gpu::overrides::{self, Route};
use crate::gpu::{self, Buffer, ClosedSet, Deferred, Dispatch, Frequency, Tiling};

/// Probing this far means that the small table is about three quarters full.
pub(super) const CROWDED_PROBES: usize = 96;
/// At half load, the longest probe among 10^8 keys is about 100.
pub(super) const MAX_PROBES: usize = 1024;
/// The widest key of msl-overrides/group_hash.metal.
const OVERRIDE_PLANES: usize = 4;

/// A hash table that the rows have been inserted into.
pub(super) struct FilledTable {
    /// The complement of each slot's first row, or zero.
    pub table: Column,
    /// The slot of each row.
    pub codes: Column,
    gave_up: Deferred,
}

impl FilledTable {
    /// Whether every row has found a slot. Otherwise the codes are arbitrary. May wait for the device.
    pub fn is_complete(&self) -> Result<bool> {
        Ok(self.gave_up.get()? == 0)
    }

    /// Numbers the classes by scanning the table or the rows, whichever is shorter.
    fn into_classes(self) -> Result<Classes> {
        let Self { table, codes, .. } = self;
        let first_row = |held: &Formula| held.apply(Function::Unary(UnaryOp::BitNot));
        if table.len() > codes.len() {
            let held = Scope::new(codes.len()).take(table, &Formula::column(codes))?;
            let firsts = first_row(&held).evaluate()?;
            drop(held);
            return Classes::of_first_rows(firsts);
        }
        let held = Formula::column(table);
        let is_used = held.compare(CompareOp::Ne, Formula::constant(Physical::INDEX, 0));
        let first_rows = first_row(&held).only_where(&is_used).evaluate()?;
        drop((held, is_used));
        Classes::of_table(first_rows, codes)
    }
}

/// Classes of rows that are equal in `columns`: planes, or one string column.
///
/// The flag is true if equal rows always share a class. If not, a value may have several, in the
/// order of their first rows: one for each span, or one for each row where hashing gave up on very
/// long strings. The caller's sort then joins them.
pub(super) fn partition(columns: &[Column]) -> Result<(Classes, bool)> {
    let rows = columns[0].len();
    // A span's table has two slots a row and must lie in one segment.
    let full = segment_rows(32)?;
    let spans = rows.div_ceil(full / 2);
    // A small table is tried first, since it is enough for the usual number of groups.
    let (small, large) = (small_rows()?, full.min(2 * rows));
    let attempts = [
        (small < large, small, CROWDED_PROBES),
        (large * spans < u32::MAX as usize, large, MAX_PROBES),
    ];
    let is_plane = |column: &Column| column.physical() == Physical::INDEX && !column.nullable();
    let route = match columns.len() <= OVERRIDE_PLANES && columns.iter().all(is_plane) {
        true => overrides::route(&TRIAL, rows)?,
        false => Route::WGSL,
    };
    for (_, slots, max_probes) in attempts.into_iter().filter(|&(possible, ..)| possible) {
        let filled = insert(&route, columns, full / 2, slots, max_probes)?;
        // Few rows are numbered before it is known whether that was of use, which saves a wait.
        if large <= small || filled.is_complete()? {
            let (gave_up, classes) = (filled.gave_up.clone(), filled.into_classes()?);
            if gave_up.get()? == 0 {
                return Ok((classes, spans <= 1));
            }
        }
    }
    Ok((Classes::singletons(rows)?, false))
}

pub(super) fn insert(
    route: &Route,
    columns: &[Column],
    span_rows: usize,
    slots: usize,
    max_probes: usize,
) -> Result<FilledTable> {
    let rows = columns[0].len();
    let table = Column::zeros(Physical::INDEX, rows.div_ceil(span_rows) * slots)?;
    let codes = Column::new(Physical::INDEX, rows, false)?;
    let gave_up = Buffer::zeroed(4)?;
    let pass = match columns {
        [strings] if strings.kind == Kind::String => {
            strings_kernel(strings.declared_pages()?, strings.nullable()).list(columns)?
        }
        planes => with_planes(kernel(), planes)?,
    };
    let max_steps = gpu::limits()?.divergent_steps;
    let pass = pass.with(|kernel| {
        kernel
            .param("planes", columns.len())
            .param("slots", slots)
            .param("most_probes", max_probes)
            .param("most_steps", max_steps)
            .bind("gave_up", &gave_up)
    });
    for (launch, span) in pass.launches_of(0..rows, span_rows)? {
        let first_slot = span.start / span_rows * slots;
        let (table, codes) =
            (table.values.window(&(first_slot..first_slot + slots)), codes.values.window(&span));
        let launch = launch
            .param("first_slot", first_slot)
            .bind("table", &table.buffer)
            .param("table_offset", table.offset)
            .bind("codes", &codes.buffer)
            .param("codes_offset", codes.offset);
        route.run(launch, Tiling::of(span.len(), EACH_ROW_STEPS).workgroups)?;
    }
    Ok(FilledTable { table, codes, gave_up: Deferred::new(gave_up) })
}

fn kernel() -> Pass {
    Pass::new(Dispatch::new("ops/keys/hash"))
}

fn strings_kernel(pages: usize, nullable: bool) -> Pass {
    kernel().form(Pass::LISTED[0], Form::strings(pages).nullable(nullable))
}

pub(super) fn declare_kernels(set: &mut ClosedSet) {
    for count in PLANE_COUNTS {
        set.add(Frequency::Common, over_planes(kernel(), count).declared());
    }
    for (pages, nullable) in iproduct!(Heap::DECLARED_PAGES, [false, true]) {
        set.add(Frequency::Common.only_if(pages == 1), strings_kernel(pages, nullable).declared());
    }
}
