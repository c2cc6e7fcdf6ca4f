//! The index of a hash join: finds the first build row with a key of any number of columns, each of
//! which becomes one or two 64-bit words.

use arrow::datatypes::DataType;

use super::strings::Strings;
use super::table::Table;
use super::words::Words;
use crate::column::Physical;
use crate::error::Result;
use crate::expr::KeyType;
use crate::formula::Formula;
use crate::function::{Scope, Value};
use crate::ops::extent::{NanPlace, Probe, measure};
use crate::ops::frame::Frame;

/// A key column of a frame, and the types in which it is compared with the other side's key.
#[derive(Clone)]
pub(crate) struct Key {
    pub column: usize,
    pub types: KeyType,
}

pub(in crate::ops) struct Index {
    /// For each key, the index of its strings if it is a string key.
    strings: Vec<Option<Strings>>,
    words: Words,
}

impl Index {
    /// Whether to index the rows that pass the filter of `frame` where they lie, which saves counting
    /// them. That is so if no work but the filter follows the rows that it drops, and the table is the
    /// same either way.
    pub fn takes_a_filter(frame: &Frame, keys: &[Key]) -> Result<bool> {
        let ([key], Some(_)) = (keys, &frame.scope.kept) else { return Ok(false) };
        if frame.computes() || frame.data_type(key.column).primitive_width().is_none() {
            return Ok(false);
        }
        Words::are_cheap_to_index(&frame.scope.decoded(frame.key(key)?)?.words())
    }

    /// Indexes the rows that pass the frame's filter. May wait for the device.
    pub fn new(frame: &Frame, keys: &[Key], nulls_match: bool) -> Result<Self> {
        let scope = &frame.scope;
        let (mut strings, mut words) = (Vec::new(), Vec::new());
        for key in keys {
            let value = scope.decoded(frame.key(key)?)?;
            if value.family().is_bytes() {
                let (indexed, numbers) = Strings::new(scope, value)?;
                strings.push(Some(indexed));
                words.push(numbers.cast(Physical::I64));
            } else {
                strings.push(None);
                words.extend(value.words());
            }
        }
        Ok(Self { strings, words: Words::new(&words, scope, nulls_match)? })
    }

    /// For each row of `frame`, the first indexed row with its key; null if there is none, or if the
    /// frame's filter drops the row.
    pub fn find(&self, frame: &Frame, keys: &[Key]) -> Result<Formula> {
        self.table().find(&self.pack(frame, keys)?, frame.rows())
    }

    /// Each row's key in the [`table`](Self::table), or null.
    pub(super) fn pack(&self, frame: &Frame, keys: &[Key]) -> Result<Formula> {
        let (scope, mut words) = (&frame.scope, Vec::new());
        for (key, strings) in keys.iter().zip(&self.strings) {
            let value = frame.key(key)?;
            match strings {
                Some(strings) => {
                    let find = |scope: &Scope, value: &Value| strings.find(scope, value);
                    words.push(scope.by_entry(value, find)?.cast(Physical::I64));
                }
                None => words.extend(scope.decoded(value)?.words()),
            }
        }
        let packed = self.words.pack(&words, frame.rows())?;
        Ok(scope.kept.iter().fold(packed, |all, kept| all.only_where(kept)))
    }

    /// Whether [`find`](Self::find) only records what to compute.
    pub fn is_lazy(&self) -> bool {
        self.strings.iter().all(Option::is_none) && !self.table().is_hashed()
    }

    pub(super) fn table(&self) -> &Table {
        &self.words.table
    }
}

impl Frame {
    /// The least and greatest value of an integer column, or `None` if it has none. Waits for the
    /// device, unless that is remembered.
    pub fn integer_range(&self, column: usize) -> Result<Option<[i128; 2]>> {
        let value = self.scope.decoded(self.value(column)?)?;
        let kept = self.scope.kept.iter().fold(value.formula, |all, kept| all.only_where(kept));
        let integers = kept.evaluate_over(self.rows())?;
        let extent = measure(&[(&integers, Probe::SortKeys(NanPlace::ByBits))])?[0];
        let (low, distance) = extent.span(integers.physical());
        let low =
            if value.data_type.is_signed_integer() { i128::from(low as i64) } else { low.into() };
        Ok((extent.low <= extent.high).then(|| [low, low + i128::from(distance)]))
    }

    /// The `keys`, converted so that they can be sorted together with the other side's.
    pub fn sort_keys<'a>(&self, keys: impl IntoIterator<Item = &'a Key>) -> Result<Frame> {
        keys.into_iter().try_fold(self.pick([]), |frame, key| {
            let value = self.scope.decoded(self.key(key)?)?;
            Ok(frame.with_value(match value.family().is_temporal() {
                true => Value::new(DataType::Int64, value.formula.cast(Physical::I64)),
                false => value,
            }))
        })
    }

    /// A key, converted to the type and unit in which it is compared with the other side's.
    pub(in crate::ops) fn key(&self, key: &Key) -> Result<Value> {
        self.scope.as_key(self.value(key.column)?, &key.types)
    }
}
