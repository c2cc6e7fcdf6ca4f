//! Parquet files as a table, and what a plan's filters let their reader skip.

use std::rc::Rc;

use arrow::datatypes::DataType;
use parking_lot::Mutex;

use super::budget::MemoryBudget;
use super::distribution::{Distribution, fraction};
use super::footer_estimates::{distribution, is_clustered, page_totals};
use super::parquet_late::{DeferredScan, worth_deferring};
use super::{
    ColumnRead, ColumnStatistics, Filters, Footprint, Frames, KeyRange, Retention, ScanEstimate,
    ScanRequest, Statistics, TableProvider,
};
use crate::column::position_or_push;
use crate::error::Result;
use crate::expr::types::value_type;
use crate::expr::{Expr, Form, Literal, Stored, col};
use crate::formula::CompareOp;
use crate::function::PredicateKind;
use crate::gpu::{batch, spare_bytes};
use crate::ops::Frame;
use crate::parquet::{Condition, FilterValue, Predicate, ReadStats, RowSelection, Scan};

/// Decoding and widening take memory too, so narrow storage makes a batch at most this much longer.
const MAX_NARROWING: usize = 3;

pub(crate) struct ParquetTable {
    scan: Scan,
    /// The rows that the options' row groups and slice leave.
    all: RowSelection,
    /// Of the latest scan.
    stats: Mutex<ReadStats>,
}

impl TableProvider for ParquetTable {
    fn schema(&self) -> Vec<(String, DataType)> {
        super::names_and_types(self.scan.fields())
    }

    fn statistics(&self, projection: &[usize]) -> Statistics {
        let of_column = |&field: &usize| {
            let [null_count, max_distinct] = self.scan.counts(field, &self.all);
            let bounds = self.scan.bounds(field, &self.all);
            let (min, max) = bounds.map(|[min, max]| (min, max)).unzip();
            let bytes = Some(self.bytes(&[field]));
            ColumnStatistics { null_count, min, max, max_distinct, bytes }
        };
        let columns = projection.iter().map(of_column).collect();
        Statistics { rows: Some(self.all.rows()), columns }
    }

    fn distribution(&self, column: usize) -> Option<Distribution> {
        let (field, sampled) = (self.scan.file_field(column)?, self.all.sampled());
        let chunks = self.scan.chunk_summaries(column, &sampled);
        let counted = self.scan.distinct_in_first(column, &sampled);
        let seed = fraction(field.name()).to_bits();
        distribution(value_type(field.data_type()), &chunks, self.all.rows() as f64, counted, seed)
    }

    fn column_id(&self, column: usize) -> u64 {
        self.scan.column_id(column)
    }

    fn estimate_scan(&self, projection: &[usize], filters: &Filters) -> Option<ScanEstimate> {
        let sampled = self.all.sampled();
        let weight = self.all.rows() as f64 / sampled.rows().max(1) as f64;
        let selected = self.scan.likely_selected(sampled, &self.predicate(filters));
        let rows = weight * selected.rows() as f64;
        let read = |&field: &usize| ColumnRead {
            bytes: rows * self.scan.stored_row_bytes(field, &selected) as f64,
            upload: 0.0,
            pages: Some(page_totals(&self.scan.chunk_sizes(field, &selected), weight)),
            resident: self.scan.resident_share(field, &selected),
            retention: Retention::Always,
        };
        Some(ScanEstimate { rows, columns: projection.iter().map(read).collect() })
    }

    fn load(&self, projection: &[usize]) -> Result<()> {
        let budget = MemoryBudget::within(spare_bytes()?, 1);
        let pieces = self.all.clone().cut(budget.rows(self.scan.row_bytes(projection, &self.all)));
        pieces
            .iter()
            .try_for_each(|piece| batch(|| self.read(projection, piece, self.all.rows()).map(drop)))
    }

    fn add_footprint(&self, projection: &[usize], _: bool, total: &mut Footprint) -> Result<()> {
        let row_bytes =
            projection.iter().map(|&field| self.scan.stored_row_bytes(field, &self.all));
        total.add(self.all.rows(), self.all.rows().saturating_mul(row_bytes.sum()));
        Ok(())
    }

    fn scan(&self, request: ScanRequest) -> Result<Frames<'_>> {
        let ScanRequest { projection, filters, limit, deferrals, budget } = request;
        let mut selected = self.select(&filters)?;
        if let Some(rows) = limit.filter(|_| !self.scan.has_filter()) {
            selected = selected.slice(0..rows);
        }
        let rows = self.batch_rows(&projection, &selected, budget);
        let deferred = worth_deferring(&self.scan, &projection, &selected, rows, deferrals)?;
        let (scan_rows, pieces) = (selected.rows(), selected.cut(rows));
        if deferred.is_empty() {
            let read = move |piece| self.read(&projection, &piece, scan_rows);
            return Ok(Frames::of(pieces.into_iter().map(read)));
        }
        let scan = Rc::new(DeferredScan::new(self, projection, deferred, pieces));
        let deferred = scan.clone();
        Ok(Frames::Deferring(Box::new((0..scan.batches()).map(move |at| scan.batch(at))), deferred))
    }

    fn selected_rows(&self) -> Result<usize> {
        Ok(self.scan.select_all()?.0.rows())
    }

    fn max_selected_rows(&self) -> Option<usize> {
        Some(self.scan.likely_selected(self.all.clone(), &Predicate::constant(true)).rows())
    }

    fn prunes_by_key_range(&self, column: usize) -> bool {
        is_clustered(&self.scan.chunk_summaries(column, &self.all.sampled()))
    }

    fn can_defer_columns(&self) -> bool {
        true
    }

    fn last_read_stats(&self) -> Option<ReadStats> {
        Some(self.stats.lock().clone())
    }
}

impl ParquetTable {
    pub fn new(scan: Scan) -> Result<Self> {
        Ok(Self { all: scan.all()?, scan, stats: Mutex::default() })
    }

    fn bytes(&self, fields: &[usize]) -> usize {
        self.all.rows().saturating_mul(self.scan.row_bytes(fields, &self.all))
    }

    fn batch_rows(&self, fields: &[usize], selected: &RowSelection, budget: MemoryBudget) -> usize {
        let wide = self.scan.row_bytes(fields, selected);
        if !budget.is_optimistic() {
            return budget.rows(wide);
        }
        let stored = fields.iter().map(|&field| self.scan.stored_row_bytes(field, selected));
        budget.rows(stored.sum::<usize>().max(wide / MAX_NARROWING))
    }

    /// The rows that the statistics do not rule out.
    fn select(&self, filters: &Filters) -> Result<RowSelection> {
        let ends = |KeyRange { column, ends }: &KeyRange| {
            let end = |at: usize| Expr::of_literal(Literal::Int(ends[at]));
            [col(column).compare(CompareOp::Ge, end(0)), col(column).compare(CompareOp::Le, end(1))]
        };
        let ends = filters.key_ranges.iter().flat_map(ends).map(|end| self.hint(&end, filters));
        let (piece, stats) =
            self.scan.select(&self.predicate(filters), &Predicate::All(ends.collect()))?;
        *self.stats.lock() = stats;
        Ok(piece)
    }

    fn predicate(&self, filters: &Filters) -> Predicate<Condition> {
        let hint = |predicate| self.hint(predicate, filters);
        filters.predicate.map_or(Predicate::constant(true), hint)
    }

    pub(super) fn files(&self) -> &Scan {
        &self.scan
    }

    pub(super) fn read(
        &self,
        fields: &[usize],
        piece: &RowSelection,
        scan_rows: usize,
    ) -> Result<Frame> {
        self.counted(|stats| self.scan.read(fields, piece, scan_rows, stats))
    }

    /// Adds what `read` counts to the latest scan's.
    pub(super) fn counted(
        &self,
        read: impl FnOnce(&mut ReadStats) -> Result<Frame>,
    ) -> Result<Frame> {
        let mut stats = self.stats.lock().clone();
        let frame = read(&mut stats)?;
        *self.stats.lock() = stats;
        Ok(frame)
    }

    pub(super) fn note_late(&self, fields: &[usize]) {
        let late = &mut self.stats.lock().late_columns;
        for &field in fields {
            position_or_push(late, self.scan.fields()[field].name().clone());
        }
    }

    /// What the reader can skip by. It holds in every row where `predicate` is true.
    fn hint(&self, predicate: &Expr, filters: &Filters) -> Predicate<Condition> {
        let Some((kind, operands)) = predicate.as_predicate() else {
            return Predicate::constant(true);
        };
        let parts = || operands.iter().map(|operand| self.hint(operand, filters)).collect();
        match kind {
            PredicateKind::And => Predicate::All(parts()),
            PredicateKind::Or => Predicate::Any(parts()),
            _ => self
                .condition(kind, operands, filters)
                .map_or(Predicate::constant(true), Predicate::Leaf),
        }
    }

    /// The call as a condition, if it tests a column against literals that need no conversion.
    fn condition(
        &self,
        kind: PredicateKind,
        operands: &[Expr],
        filters: &Filters,
    ) -> Option<Condition> {
        use CompareOp::*;
        let (name, op, literals) = match (kind, operands) {
            (PredicateKind::Compare(op), [left, right]) if left.as_column().is_none() => {
                (right.as_column()?, [Eq, Ne, Gt, Ge, Lt, Le][op as usize], &operands[..1])
            }
            (PredicateKind::Compare(op), [column, rest @ ..]) => (column.as_column()?, op, rest),
            (PredicateKind::IsIn | PredicateKind::IsNull, [column, rest @ ..]) => {
                (column.as_column()?, Eq, rest)
            }
            _ => return None,
        };
        let at = (filters.position)(name)?;
        let column_type = self.scan.file_field(at)?.data_type();
        let values = literals.iter().map(|literal| stored_value(literal, column_type));
        let mut values = values.collect::<Option<Vec<_>>>()?;
        let value = match kind {
            PredicateKind::IsIn => FilterValue::Set(values),
            PredicateKind::IsNull => FilterValue::Set(vec![FilterValue::Null]),
            _ => values.pop()?,
        };
        Some(Condition::new(at, op, value))
    }
}

/// A literal as a column of this type would store it, or as a number beside a column of numbers.
fn stored_value(literal: &Expr, column_type: &DataType) -> Option<FilterValue> {
    let is_plain = |data_type: &DataType| {
        data_type.is_integer() || matches!(data_type, DataType::Float32 | DataType::Float64)
    };
    let (Form::Literal(literal), is_number) = (literal.form(), is_plain(column_type)) else {
        return None;
    };
    match literal {
        &Literal::Int(integer) if is_number => Some(FilterValue::Int(integer)),
        &Literal::Float(float) if is_number => Some(FilterValue::Float(float)),
        Literal::Typed(data_type, Some(stored))
            if data_type == column_type
                || (is_number && is_plain(data_type))
                || matches!(stored, Stored::Bytes(_)) =>
        {
            Some(FilterValue::of_stored(data_type, stored))
        }
        _ => None,
    }
}
