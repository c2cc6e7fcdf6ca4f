//! A lazy gather of strings is a dictionary encoding: its source holds the entries, and its indices are
//! the codes. Operators work on those where they can, and leave the bytes alone.

use arrow::datatypes::DataType;

use super::{Base, Frame, Lazy};
use crate::column::{Column, Physical};
use crate::error::Result;
use crate::expr::types::Family;
use crate::formula::Formula;
use crate::function::Value;
use crate::ops::keys::{key_column, string_ids};

impl Frame {
    /// The source and indices of a lazy gather of strings.
    fn gathered_strings(&self, column: usize) -> Option<(&Base, &Formula)> {
        let Lazy::Gather(source, index) = &self.columns[column] else { return None };
        (Family::of(source.data_type()).is_bytes() && source.rows() > 0).then_some((source, index))
    }

    /// The same, if the source has so few rows that work on them saves work on the frame's.
    pub(super) fn few_strings(&self, column: usize) -> Option<(&Base, &Formula)> {
        self.gathered_strings(column).filter(|(source, _)| source.rows() <= self.rows() / 2)
    }

    /// A column that ties as this one does, and that also orders as it does if `is_ordered`. Gathered
    /// strings are numbered in their source, if that is the smaller or the numbers serve again.
    pub(in crate::ops) fn key_column(&self, column: usize, is_ordered: bool) -> Result<Column> {
        if let Some((source, index)) = self.gathered_strings(column) {
            let source = source.array()?;
            if self.few_strings(column).is_some() || source.wants_value_ids_again(is_ordered)? {
                let ids = source.value_ids_or(is_ordered, |all| string_ids(all, is_ordered))?;
                return self.scope.take(ids, index)?.evaluate_over(self.rows());
            }
        }
        key_column(&self.arrays_at([column])?[0])
    }

    /// The array from which `frames` gather the strings of a column, if each does so or has only null.
    pub(in crate::ops) fn common_source(frames: &[Frame], column: usize) -> Option<Base> {
        let mut sources = frames
            .iter()
            .filter(|frame| !matches!(&frame.columns[column], Lazy::Computed(value) if value.is_null_literal()))
            .map(|frame| Some(frame.gathered_strings(column)?.0));
        let first = sources.next()??;
        sources.all(|other| other.is_some_and(|other| other.is(first))).then(|| first.clone())
    }

    /// Replaces each column that has a [`common_source`](Self::common_source) by its indices there.
    pub(in crate::ops) fn with_indices_of(mut self, sources: &[Option<Base>]) -> Frame {
        for (column, _) in
            self.columns.iter_mut().zip(sources).filter(|(_, source)| source.is_some())
        {
            let index = match column {
                Lazy::Gather(_, index) => index.clone(),
                _ => Formula::literal(Physical::INDEX, None),
            };
            *column = Lazy::Computed(Value::new(DataType::UInt32, index));
        }
        self
    }
}
