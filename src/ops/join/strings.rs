//! Numbers the distinct strings of a key, and finds another column's strings among them.
//!
//! If all strings are short enough to be inline in their views, they are treated as integer keys.
//! Otherwise a table holds the first string of each hash, and a formula compares the candidate with
//! the probe's string, which works for any length and any two heaps. The few strings that share a
//! hash with an earlier one go into further tables.

use arrow::array::MAX_INLINE_VIEW_LEN;

use super::table::{Table, small_slots};
use super::words::Words;
use crate::column::{Array, Column, Physical, Selection};
use crate::error::Result;
use crate::formula::{CompareOp, Formula, Function, Logic, evaluate_all};
use crate::function::{Scope, Value};
use crate::ops::keys::in_any_order;
use crate::ops::take::scatter;

pub(super) enum Strings {
    Short(Words),
    Hashed(Hashed),
}

pub(super) struct Hashed {
    distinct: Array,
    hashes: Table,
    /// The second string of each hash that has one, then the third, and so on, with their numbers.
    further: Vec<(Table, Column)>,
}

impl Strings {
    /// Indexes `strings`. Also returns the number of each row's string.
    pub fn new(scope: &Scope, strings: Value) -> Result<(Self, Formula)> {
        let longest = strings.longest()?;
        let are_short = longest <= MAX_INLINE_VIEW_LEN as usize;
        // Removing duplicates takes several waits, and saves only memory.
        if are_short && scope.rows <= small_slots()? {
            let words = Words::new(&strings.short_words(), scope, false)?;
            let numbers = words.table.first_rows()?;
            return Ok((Self::Short(words), numbers));
        }
        let strings = scope.array(strings)?;
        let column = strings.column()?;
        let classes = in_any_order(&column)?;
        let distinct = strings.gathered(&classes.first_rows)?;
        // Caches the longest length, which hashing the strings would otherwise measure again.
        distinct.longest().get_or_init(|| longest);
        let strings = if are_short {
            let scope = Scope::new(distinct.len());
            Self::Short(Words::new(&scope.read(&distinct, None)?.short_words(), &scope, false)?)
        } else {
            Self::Hashed(Hashed::new(distinct)?)
        };
        Ok((strings, Formula::column(Column { validity: column.validity, ..classes.ids()? })))
    }

    /// The number of each string: null for null, and one that no string has if it is not there.
    pub fn find(&self, scope: &Scope, strings: &Value) -> Result<Formula> {
        let found = match self {
            Self::Short(words) => {
                let key = words.pack(&strings.short_words(), scope.rows)?;
                words.table.find(&key, scope.rows)?.or_nowhere()
            }
            Self::Hashed(hashed) => Formula::column(hashed.find(scope, strings)?),
        };
        Ok(found.only_where(&strings.formula.apply(Function::IsValid)))
    }
}

impl Hashed {
    fn new(distinct: Array) -> Result<Self> {
        let scope = Scope::new(distinct.len());
        let mut left = hash(&scope, &scope.read(&distinct, None)?)?.evaluate_over(scope.rows)?;
        let (hashes, mut further) = (Table::new(left.clone(), 1 << 32)?, Vec::new());
        while let Some(hidden) = hidden_in(further.last().map_or(&hashes, |(hashes, _)| hashes))? {
            let numbers = match further.last() {
                Some((_, numbers)) => hidden.apply(numbers)?,
                None => hidden.row_numbers()?,
            };
            left = hidden.apply(&left)?;
            further.push((Table::new(left.clone(), 1 << 32)?, numbers));
        }
        Ok(Self { distinct, hashes, further })
    }

    fn find(&self, scope: &Scope, strings: &Value) -> Result<Column> {
        let first = self.hashes.find(&hash(scope, strings)?, scope.rows)?;
        let found = self.if_equal(scope, strings, &first)?;
        if self.further.is_empty() {
            return found.or_nowhere().evaluate_over(scope.rows);
        }
        let is_open =
            first.apply(Function::IsValid).logic(Logic::And, !found.apply(Function::IsValid));
        let mut both = evaluate_all(&[found.or_nowhere(), is_open], scope.rows)?;
        let (open, found) = (Selection::new(&both[1])?, both.swap_remove(0));
        if open.count() > 0 {
            let rows = open.row_numbers()?;
            scatter(&found, &rows, &self.find_further(&scope.array(strings.clone())?, &rows)?)?;
        }
        Ok(found)
    }

    /// The numbers of these `rows`, which differ from the first string of their hash.
    fn find_further(&self, strings: &Array, rows: &Column) -> Result<Column> {
        let scope = Scope::new(rows.len());
        let strings = scope.read(strings, Some(&Formula::column(rows.clone())))?;
        let hashes = Formula::column(hash(&scope, &strings)?.evaluate_over(scope.rows)?);
        let mut found = Formula::literal(Physical::INDEX, None);
        for (table, numbers) in &self.further {
            let candidate = scope.take(numbers.clone(), &table.find(&hashes, scope.rows)?)?;
            let equal = self.if_equal(&scope, &strings, &candidate)?;
            found = Formula::column(found.or_else(equal).evaluate_over(scope.rows)?);
        }
        found.or_nowhere().evaluate_over(scope.rows)
    }

    fn if_equal(&self, scope: &Scope, strings: &Value, candidate: &Formula) -> Result<Formula> {
        let other = scope.read(&self.distinct, Some(candidate))?;
        Ok(candidate.only_where(&scope.compare(&other, CompareOp::Eq, strings)?))
    }
}

fn hash(scope: &Scope, strings: &Value) -> Result<Formula> {
    Ok(scope.hash32(strings)?.cast(Physical::U64))
}

/// The rows that `table` never gives, because an earlier one has their key. `None` if there are none.
fn hidden_in(table: &Table) -> Result<Option<Selection>> {
    if !table.repeats()? {
        return Ok(None);
    }
    let is_hidden = table.first_rows()?.compare(CompareOp::Ne, Formula::row());
    let hidden = Selection::new(&is_hidden.evaluate_over(table.rows())?)?;
    Ok((hidden.count() > 0).then_some(hidden))
}
