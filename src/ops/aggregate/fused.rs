//! Hash aggregation of a frame, fused with its filter and operand expressions: the kernel evaluates
//! those as it loads the rows.

use arrow::datatypes::DataType;

use super::plan::{self, Request};
use super::table::Keyed;
use super::{Agg, Groups, Output, aggregate, finish, request};
use crate::column::{Array, Bounds, Column, Physical, Selection, decimal_scale, position_or_push};
use crate::error::Result;
use crate::formula::{Formula, Function};
use crate::function::AggregateCost;
use crate::ops::frame::Frame;
use crate::ops::group::groups_by_appearance;

/// An aggregate of one of a frame's columns; without one, the number of rows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Measure {
    pub agg: Agg,
    pub column: Option<usize>,
}

impl Measure {
    /// Measures for `aggregates`, each given with whether it has an operand. The operands are
    /// consecutive columns, starting at `first`.
    pub fn from_column(first: usize, aggregates: impl Iterator<Item = (Agg, bool)>) -> Vec<Self> {
        let mut columns = first..;
        let measure = |(agg, has_operand): (Agg, bool)| match has_operand {
            true => Self { agg, column: columns.next() },
            false => Self { agg: Agg::CountAll, column: None },
        };
        aggregates.map(measure).collect()
    }

    /// Whether accumulators alone compute it, so that it can join the fused pass.
    fn fuses(&self) -> bool {
        self.agg.function().cost() == AggregateCost::Fused
    }
}

impl Frame {
    /// The first `keys` columns and then the `measures`, with a row for each group. Without keys
    /// there is one row. If `is_ordered`, groups are in the order of [`group_by`](crate::group_by).
    pub fn aggregate(self, keys: usize, measures: &[Measure], is_ordered: bool) -> Result<Frame> {
        if !measures.iter().all(Measure::fuses) {
            return self.compact()?.materialize()?.aggregate_stored(keys, measures, is_ordered);
        }
        if keys == 0 {
            return Ok(Frame::new(1, self.compact_if_costly()?.measured(None, 1, measures)?));
        }
        let has_strings = (0..keys).any(|key| groups_by_appearance(self.data_type(key)));
        let mut frame = match (has_strings, is_ordered) {
            // String groups are ordered by their first row, and a pending filter may drop that row.
            (true, true) => self.compact()?,
            (false, _) if (0..keys).all(|key| self.is_stored(key)) => self.compact_if_costly()?,
            _ => self.compact_if_selective()?,
        };
        let mut key_frame = frame.pick(0..keys).materialize()?;
        let mut packed = key_frame.as_keys(is_ordered)?;
        if let Some((codes, count)) = packed.few_codes()? {
            return frame.aggregate_by_codes(key_frame, codes, count, measures);
        }
        if frame.scope.kept.is_some() && !has_strings {
            drop((packed, key_frame));
            frame = frame.compact()?;
            key_frame = frame.pick(0..keys).materialize()?;
            packed = key_frame.as_keys(is_ordered)?;
        }
        let (ids, first_rows) = packed.into_groups()?;
        if frame.scope.kept.is_some() {
            return frame.aggregate_by_codes(key_frame, ids, first_rows.len(), measures);
        }
        // Keys that are all distinct stay as they are, and so need no gather and no download.
        let (keys, ids) = match !is_ordered && first_rows.len() == frame.rows() {
            true => (key_frame, Column::row_numbers(frame.rows())?),
            false => (key_frame.take(&first_rows)?, ids),
        };
        let keyed = Keyed::from(&Groups::of(&ids, &first_rows));
        let results = Frame::new(first_rows.len(), frame.measured_by(&keyed, measures, vec![])?.0);
        Ok(keys.append_columns(results))
    }

    /// One pass fills a record for every code, and the codes that no row has are then dropped.
    fn aggregate_by_codes(
        &self,
        keys: Frame,
        codes: Column,
        count: usize,
        measures: &[Measure],
    ) -> Result<Frame> {
        let first = Request { agg: Agg::First, values: None, scale: None };
        // The results of codes without rows are never read, so they need no count to make them
        // null.
        let keyed = Keyed { sparse: false, ..self.keyed(Some(Formula::column(codes)), count) };
        let (results, first_rows) = self.measured_by(&keyed, measures, vec![first])?;
        let used = Selection::new(&Formula::is_valid(&first_rows[0]).evaluate()?)?;
        let keys = keys.take(&used.apply(&first_rows[0].without_validity())?)?;
        Ok(keys.append_columns(Frame::new(count, results).take(&used.row_numbers()?)?))
    }

    /// [`aggregate`](Self::aggregate) without fusion. The frame must be materialized and have no
    /// filter.
    fn aggregate_stored(
        self,
        keys: usize,
        measures: &[Measure],
        is_ordered: bool,
    ) -> Result<Frame> {
        if keys == 0 {
            return Ok(Frame::new(1, self.of_stored(None, 1, measures)?));
        }
        let key_frame = self.pick(0..keys);
        let (ids, first_rows) = key_frame.as_keys(is_ordered)?.into_groups()?;
        let results = self.of_stored(Some(&ids), first_rows.len(), measures)?;
        Ok(key_frame.take(&first_rows)?.append_columns(Frame::new(first_rows.len(), results)))
    }

    /// Computes aggregates of any kind from stored operands. An operand that several share is
    /// stored once.
    fn of_stored(
        &self,
        ids: Option<&Column>,
        count: usize,
        measures: &[Measure],
    ) -> Result<Vec<Array>> {
        let (rows, mut columns) = (self.rows(), Vec::new());
        let places = measures
            .iter()
            .map(|measure| measure.column.map(|at| position_or_push(&mut columns, at)));
        let places: Vec<_> = places.collect();
        let arrays = self.arrays_at(columns)?;
        let aggregates: Vec<_> = measures
            .iter()
            .zip(places)
            .map(|(measure, at)| (measure.agg, at.map(|at| &arrays[at])))
            .collect();
        aggregate(&Groups { ids, rows, count, sparse: rows == 0 }, &aggregates)
    }

    /// Computes aggregates of any kind for `count` groups, none of them empty. The frame must have
    /// no filter.
    pub(in crate::ops) fn of_each_group(
        &self,
        ids: &Formula,
        count: usize,
        measures: &[Measure],
    ) -> Result<Vec<Array>> {
        if measures.iter().all(Measure::fuses) {
            return self.measured(Some(ids.clone()), count, measures);
        }
        self.of_stored(Some(&ids.evaluate_over(self.rows())?), count, measures)
    }

    /// Sums, means, extremes and counts for each of `count` ids, of which some may have no rows.
    pub(in crate::ops) fn measured(
        &self,
        ids: Option<Formula>,
        count: usize,
        measures: &[Measure],
    ) -> Result<Vec<Array>> {
        Ok(self.measured_by(&self.keyed(ids, count), measures, vec![])?.0)
    }

    /// A row that the filter drops gets an id that no group has.
    fn keyed(&self, ids: Option<Formula>, count: usize) -> Keyed {
        let id = |value: u32| Formula::constant(Physical::INDEX, value.into());
        let ids = match &self.scope.kept {
            Some(kept) => Some(kept.if_else(ids.unwrap_or(id(0)), id(u32::MAX))),
            None => ids,
        };
        Keyed { ids, rows: self.rows(), count, sparse: true }
    }

    /// Computes `measures`, and the extra `requests` in the same pass. Returns the results of both.
    fn measured_by(
        &self,
        keyed: &Keyed,
        measures: &[Measure],
        mut requests: Vec<Request>,
    ) -> Result<(Vec<Array>, Vec<Column>)> {
        let (given, mut outputs) = (requests.len(), Vec::new());
        let mut values = vec![None; self.width()];
        for &Measure { agg, column } in measures {
            let (operand_type, formula) = match column {
                None => (DataType::Null, None),
                Some(column) => {
                    // Aggregates of one column share its formula, and so their accumulators.
                    let (value, narrow) = match &values[column] {
                        Some(both) => both,
                        None => {
                            let value = self.scope.decoded(self.value(column)?)?;
                            let narrow = value.formula.narrowed();
                            &*values[column].insert((value, narrow))
                        }
                    };
                    let result = agg.result_type(&value.data_type)?;
                    match (value.family().is_bytes(), agg) {
                        (true, Agg::Count) => {
                            (DataType::Null, Some(value.formula.apply(Function::Word(0))))
                        }
                        (true, _) => {
                            let strings = self.scope.array(value.clone())?;
                            outputs.push(request(agg, strings, result, &mut requests)?);
                            continue;
                        }
                        _ if let Some(bounds) =
                            narrow_result(agg, &value.formula, narrow, keyed.rows) =>
                        {
                            requests.push(Request {
                                agg,
                                values: Some(narrow.clone()),
                                scale: None,
                            });
                            outputs.push(Output::Narrow(result, bounds));
                            continue;
                        }
                        (_, Agg::Mean | Agg::Count) => {
                            (value.data_type.clone(), Some(narrow.clone()))
                        }
                        _ => (value.data_type.clone(), Some(value.formula.clone())),
                    }
                }
            };
            requests.push(Request { agg, values: formula, scale: decimal_scale(&operand_type) });
            outputs.push(Output::Values(agg.result_type(&operand_type)?));
        }
        let mut columns = plan::run(keyed, &requests)?;
        Ok((finish(outputs, columns.split_off(given))?, columns))
    }
}

/// The bounds of an aggregate of up to `rows` `values`, if it can be computed as an integer from their
/// `narrow` form.
fn narrow_result(agg: Agg, values: &Formula, narrow: &Formula, rows: usize) -> Option<Bounds> {
    let is_narrow = values.physical().can_have_bounds() && narrow.physical().is_integer();
    let bounds = values.bounds().filter(|_| is_narrow)?;
    let sum = || bounds.combined(Bounds { min: 0, max: rows as i128 }, i128::saturating_mul);
    let result =
        (agg == Agg::Sum).then(sum).or(matches!(agg, Agg::Min | Agg::Max).then_some(bounds));
    result.filter(|bounds| bounds.fits(Physical::I64))
}
