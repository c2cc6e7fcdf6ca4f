//! A build whose rows lie at their keys, so that a probe reads its columns without the table.
//!
//! That is for a direct table which is too large for the GPU's cache. Each row of a probe would miss
//! the cache twice, for its slot and then for its values. Here the slots are bits, which fit, and
//! integers take half the room if their range allows.

use arrow::datatypes::DataType;

use super::table::Table;
use crate::column::{Column, Physical, small_rows};
use crate::error::Result;
use crate::formula::{ArithOp, Formula, Function, evaluate_all};
use crate::ops::evaluate::{Scope, Value};
use crate::ops::extent::{NanPlace, Probe, measure};
use crate::ops::filter::Selection;
use crate::ops::frame::Frame;

/// For each value that is moved. That bounds the time and memory lost if a later step drops most rows.
const PROBES_A_VALUE: usize = 8;
/// In an emptier table, the columns would outgrow the slots that they spare.
const SLOTS_A_ROW: usize = 2;

pub(super) struct ByKey {
    /// A key that no row has holds a copy of the first row.
    frame: Frame,
    /// For each column, if it holds distances.
    origins: Vec<Option<Origin>>,
    /// `None` if all keys are.
    is_used: Option<Column>,
}

/// The least of some 64-bit integers, whose distances from it fit 32 bits.
struct Origin {
    data_type: DataType,
    physical: Physical,
    low: Formula,
}

impl ByKey {
    /// Whether `probe` repays it. A filter could leave few rows to do so.
    pub fn pays(build: &Frame, table: &Table, probe: &Frame) -> Result<bool> {
        let Some(slots) = table.direct_slots() else { return Ok(false) };
        let repaid = probe.rows() / (PROBES_A_VALUE * build.width().max(1));
        let most = repaid.min(SLOTS_A_ROW * build.rows());
        Ok(probe.scope.kept.is_none() && small_rows()? < slots && slots <= most)
    }

    /// The direct `table` of `build` must repeat no key. Waits for the device.
    pub fn new(build: &Frame, table: &Table) -> Result<Self> {
        let slots = table.direct_slots().expect("only a direct table pays");
        let row = table.find(&Formula::row(), slots)?;
        let mut both = evaluate_all(&[row.or_zero(), row.apply(Function::IsValid)], slots)?;
        let has_gaps = slots > build.rows() || Selection::new(&both[1])?.count() < slots;
        let origins = (0..build.width()).map(|column| Origin::of(build, column));
        let origins = origins.collect::<Result<Vec<_>>>()?;
        let frame = build.with_changed(&origins, Origin::distance)?.settled()?.moved(&both[0])?;
        Ok(Self { frame, origins, is_used: has_gaps.then(|| both.swap_remove(1)) })
    }

    /// As [`Table::find`], among the rows of its own frame.
    pub fn find(&self, key: &Formula, rows: usize) -> Result<Formula> {
        let row = key.cast(Physical::INDEX);
        let Some(is_used) = self.is_used.clone() else { return Ok(row) };
        Ok(row.only_where(&Scope::new(rows).take(is_used, &row)?))
    }

    /// The columns of `probe`, and then the build's at the `row` that was found.
    pub fn beside(&self, probe: Frame, row: &Formula) -> Result<Frame> {
        let own = probe.pick([]).with_rows_of(&self.frame, row)?;
        Ok(probe.beside(own.with_changed(&self.origins, Origin::value)?))
    }
}

impl Origin {
    fn of(build: &Frame, column: usize) -> Result<Option<Self>> {
        let data_type = build.data_type(column).clone();
        let is_moved = build.is_stored(column) && data_type.is_primitive();
        let physical = match Physical::of(&data_type) {
            Ok(own @ (Physical::I64 | Physical::U64)) if is_moved => own,
            _ => return Ok(None),
        };
        let values = build.arrays_at([column])?[0].column()?;
        let (low, most) =
            measure(&[(&values, Probe::SortKeys(NanPlace::ByBits))])?[0].span(physical);
        let low = Formula::literal(Physical::U64, Some(low.into()));
        Ok((most <= u32::MAX.into()).then_some(Self { data_type, physical, low }))
    }

    fn distance(&self, value: &Formula) -> Value {
        let distance = value.cast(Physical::U64).arith(ArithOp::Sub, self.low.clone());
        Value::new(DataType::UInt32, distance.cast(Physical::INDEX))
    }

    fn value(&self, distance: &Formula) -> Value {
        let value = distance.cast(Physical::U64).arith(ArithOp::Add, self.low.clone());
        Value::new(self.data_type.clone(), value.cast(self.physical))
    }
}
