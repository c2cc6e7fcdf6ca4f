//! Finds the first row that has a key of any number of 64-bit words.
//!
//! The words are packed into one, each within the range that the indexed rows span. Where that would
//! overflow, a table first replaces a part by the number of its first row. So equal keys, and only
//! those, get equal packed words.

use super::table::{Table, small_slots};
use crate::column::{Bounds, Column, Physical};
use crate::error::Result;
use crate::formula::{ArithOp, CompareOp, Formula, Function, evaluate_all};
use crate::function::Scope;
use crate::ops::extent::{Extent, NanPlace, Probe, can_remember, measure};

const WORD: u128 = 1 << 64;
const KEYS: Probe = Probe::SortKeys(NanPlace::ByBits);

pub(super) struct Words {
    fields: Vec<Field>,
    /// Of the packed keys.
    pub table: Table,
}

/// One word's place in the packed key.
struct Field {
    low: u64,
    /// The greatest value minus `low`.
    most: u64,
    /// Whether null is a value, which follows all others.
    has_null: bool,
    /// Whether each indexed row's word is `low` plus its number.
    is_row_number: bool,
    /// If present, this word is replaced by the number of the first row that has it.
    table: Option<Table>,
    /// If present, the words packed before this one are replaced in the same way.
    earlier: Option<Table>,
}

impl Words {
    /// Whether `words` are one that is known to be consecutive or to have a small range: from its
    /// bounds, or because it is a column whose extent can be remembered.
    pub fn are_cheap_to_index(words: &[Formula]) -> Result<bool> {
        let ([word], small) = (words, small_slots()?) else { return Ok(false) };
        if Field::of_bounds(word, false)?.is_some() {
            return Ok(true);
        }
        let Some((column, false)) = word.drawn_from() else { return Ok(false) };
        if !can_remember(column, KEYS) || column.len() > small && !may_be_consecutive(word, column)
        {
            return Ok(false);
        }
        let extent = measure(&[(column, KEYS)])?[0];
        Ok(extent.is_consecutive()
            || column.len() <= small && extent.span(column.physical()).1 < small as u64)
    }

    /// Indexes the signed `words` of the rows that `scope` keeps. May wait for the device.
    pub fn new(words: &[Formula], scope: &Scope, nulls_match: bool) -> Result<Self> {
        let rows = scope.rows;
        let words = match Field::of_known(words, nulls_match)? {
            Some(fields) if matches!(&fields[..], [only] if only.is_row_number) => {
                let kept = scope.kept.as_ref().map(|kept| kept.evaluate_over(rows)).transpose()?;
                return Ok(Self { fields, table: Table::RowNumbers { rows, kept } });
            }
            Some(fields) => words.iter().cloned().zip(fields).collect(),
            None => Field::of_computed(words, rows, nulls_match)?,
        };
        let (mut fields, mut packed, mut limit) = (Vec::new(), None::<Formula>, 1u128);
        let numbers = rows.max(1) as u128;
        for (word, mut field) in words {
            let overflows = |field: &Field, limit: u128| limit.saturating_mul(field.limit()) > WORD;
            // Each table costs a pass, so this word gets none where one for the earlier words will do.
            if overflows(&field, limit.min(numbers)) {
                let distances = field.distance(&word).evaluate_over(rows)?;
                field.table = Some(Table::new(distances, u128::from(field.most) + 1)?);
            }
            if let Some(packed) = packed.as_ref().filter(|_| overflows(&field, limit)) {
                field.earlier = Some(Table::new(packed.evaluate_over(rows)?, limit)?);
                limit = numbers;
            }
            (packed, limit) = (Some(field.pack(packed, &word, rows)?), limit * field.limit());
            fields.push(field);
        }
        let packed = packed.unwrap_or(Formula::word(0));
        let packed = scope.kept.iter().fold(packed, |all, kept| all.only_where(kept));
        let packed = packed.evaluate_over(rows)?;
        Ok(Self { fields, table: Table::new(packed, limit)? })
    }

    /// The key by which the table knows these `words`. If it is null, no indexed row has them.
    pub fn pack(&self, words: &[Formula], rows: usize) -> Result<Formula> {
        let mut packed = None;
        for (field, word) in self.fields.iter().zip(words) {
            packed = Some(field.pack(packed, word, rows)?);
        }
        Ok(packed.unwrap_or(Formula::word(0)))
    }
}

/// Whether nothing that is known of `word`, which reads all of `column`, keeps it from counting up by one.
fn may_be_consecutive(word: &Formula, column: &Column) -> bool {
    let fills = |bounds: Bounds| bounds.max - bounds.min + 1 == column.len() as i128;
    column.values.spans().count() == 1 && word.bounds().is_none_or(fills)
}

impl Field {
    fn spanning((low, most): (u64, u64), has_null: bool) -> Self {
        Self { low, most, has_null, is_row_number: false, table: None, earlier: None }
    }

    /// The field of a word whose bounds are close enough to need no measuring.
    fn of_bounds(word: &Formula, nulls_match: bool) -> Result<Option<Self>> {
        let small = small_slots()? as i128;
        let bounds = word.bounds().filter(|bounds| bounds.max - bounds.min < small);
        let span = bounds.map(|bounds| (bounds.min as u64, (bounds.max - bounds.min) as u64));
        Ok(span.map(|span| Self::spanning(span, nulls_match && word.nullable())))
    }

    /// The fields of `words` that need not be evaluated to be measured, if they fit one word together.
    fn of_known(words: &[Formula], nulls_match: bool) -> Result<Option<Vec<Self>>> {
        if words.len() > 1 {
            // One wait measures them all, and is the last for these columns.
            let (small, mut unknown) = (small_slots()?, Vec::new());
            for word in words {
                match word.drawn_from() {
                    _ if Self::of_bounds(word, false)?.is_some() => {}
                    Some((column, is_gathered))
                        if can_remember(column, KEYS) && !(is_gathered && column.len() > small) =>
                    {
                        unknown.push((column, KEYS))
                    }
                    _ => return Ok(None),
                }
            }
            measure(&unknown)?;
        }
        let fields = words.iter().map(|word| Self::of_stored(word, nulls_match));
        let fields: Option<Vec<_>> = fields.collect::<Result<_>>()?;
        let fit = |fields: &Vec<Self>| {
            fields.len() == 1
                || fields.iter().map(Self::limit).fold(1, u128::saturating_mul) <= WORD
        };
        Ok(fields.filter(fit))
    }

    /// The field of a word that is a stored column, whose range may be cached. That
    /// saves a wait for the device. If the word is gathered from the column, the column's range is
    /// used only if it is small, since the gathered rows alone might have a much narrower one.
    fn of_stored(word: &Formula, nulls_match: bool) -> Result<Option<Self>> {
        let bounded = Self::of_bounds(word, nulls_match)?;
        let Some((column, is_gathered)) = word.drawn_from() else { return Ok(bounded) };
        let may_count_up = !is_gathered && may_be_consecutive(word, column);
        if bounded.is_some() && !may_count_up {
            return Ok(bounded);
        }
        let small = small_slots()?;
        if is_gathered && (column.len() > small || !can_remember(column, KEYS)) {
            return Ok(None);
        }
        let extent = measure(&[(column, KEYS)])?[0];
        let has_null = extent.has_null() || is_gathered && word.nullable();
        let mut field = Self::spanning(extent.span(column.physical()), nulls_match && has_null);
        field.is_row_number =
            may_count_up && extent.is_consecutive() && field.limit() == column.len() as u128;
        Ok((!is_gathered || field.limit() <= small as u128).then_some(field))
    }

    /// Evaluates and measures `words`, and returns each with its field.
    fn of_computed(
        words: &[Formula],
        rows: usize,
        nulls_match: bool,
    ) -> Result<Vec<(Formula, Self)>> {
        let words = evaluate_all(words, rows)?;
        let extents = measure(&Vec::from_iter(words.iter().map(|word| (word, KEYS))))?;
        let field = |extent: Extent| {
            Self::spanning(extent.span(Physical::I64), nulls_match && extent.has_null())
        };
        Ok(words.into_iter().map(Formula::column).zip(extents.into_iter().map(field)).collect())
    }

    /// How many values it takes in the packed key.
    fn limit(&self) -> u128 {
        let values =
            self.table.as_ref().map_or(u128::from(self.most) + 1, |table| table.rows() as u128);
        values + u128::from(self.has_null)
    }

    /// The word minus `low`, or null outside the field's range.
    fn distance(&self, word: &Formula) -> Formula {
        let distance = word.cast(Physical::U64).arith(ArithOp::Sub, Formula::word(self.low));
        distance.only_where(&distance.compare(CompareOp::Le, Formula::word(self.most)))
    }

    fn pack(&self, earlier: Option<Formula>, word: &Formula, rows: usize) -> Result<Formula> {
        let through = |table: &Option<Table>, key: Formula| match table {
            Some(table) => table.find(&key, rows).map(|row| row.cast(Physical::U64)),
            None => Ok(key),
        };
        let mut code = through(&self.table, self.distance(word))?;
        if self.has_null {
            code = word
                .apply(Function::IsValid)
                .if_else(code, Formula::word((self.limit() - 1) as u64));
        }
        let Some(earlier) = earlier else { return Ok(code) };
        let earlier = through(&self.earlier, earlier)?;
        Ok(earlier
            .arith(ArithOp::Mul, Formula::word(self.limit() as u64))
            .arith(ArithOp::Add, code))
    }
}
