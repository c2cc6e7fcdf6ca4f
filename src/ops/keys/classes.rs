//! Key factorization: numbers the distinct values of a key. A class is the set of rows with one
//! value.

use super::{Layout, Plane, hash};
use crate::column::{Column, Pass, Physical, Selection, Vector, gather};
use crate::error::Result;
use crate::formula::{CompareOp, Formula, Logic};
use crate::ops::aggregate::first_row_of_each;
use crate::ops::sort::sort_order;
use crate::ops::take::permute;

/// A key of up to this many values, or two for each row, indexes a table directly.
const ALWAYS_DENSE: usize = 1 << 12;

/// Rows divided into numbered classes.
///
/// Rows point at classes through a table of codes, so renumbering the classes touches only the
/// table, and [`ids`](Self::ids) reads the rows once at the end.
pub(in crate::ops) struct Classes {
    /// The code of each row.
    codes: Column,
    /// The class of each code, arbitrary for a code that no row has. If `None`, the codes are the
    /// classes.
    class_of: Option<Column>,
    /// The first row of each class.
    pub first_rows: Column,
    /// Whether those are known to ascend.
    is_by_first_row: bool,
}

impl Classes {
    /// One class for each distinct packed key, in ascending order if the layout is ordered.
    pub fn of_keys(layout: &Layout) -> Result<Self> {
        let (rows, bits) = (layout.rows(), layout.bits());
        if bits < 32 && 1 << bits <= ALWAYS_DENSE.max(2 * rows) {
            let codes = layout.codes()?;
            return Self::of_table(first_row_of_each(&codes, 1 << bits)?, codes);
        }
        let mut planes: Vec<_> = layout.planes().collect::<Result<_>>()?;
        // A key with more planes than a kernel can bind has its top ones replaced by their rank.
        while planes.len() > Pass::LISTED.len() {
            let top = Self::of_planes(planes.split_off(planes.len() - Pass::LISTED.len()), layout)?;
            planes.push(Plane::below(top.ids()?, top.count()));
        }
        Self::of_planes(planes, layout)
    }

    fn of_planes(planes: Vec<Plane>, layout: &Layout) -> Result<Self> {
        let (classes, is_exact) =
            hash::partition(&Vec::from_iter(planes.iter().map(|plane| plane.column.clone())))?;
        if is_exact && !layout.is_ordered {
            return Ok(classes);
        }
        let keys = planes
            .into_iter()
            .map(|plane| plane.gathered(&classes.first_rows))
            .collect::<Result<Vec<_>>>()?;
        if is_exact { classes.sorted_by(keys) } else { classes.merged_by(&keys) }
    }

    /// One class for each code that is used, in code order. `table` has each one's first row, or null.
    pub(super) fn of_table(table: Column, codes: Column) -> Result<Self> {
        let used = Selection::new(&Formula::is_valid(&table).evaluate()?)?;
        let first_rows = used.apply(&table.without_validity())?;
        drop(table);
        let classes =
            Self { codes, class_of: Some(used.positions()?), first_rows, is_by_first_row: false };
        // A table that is longer than the rows costs more to keep and renumber than they do.
        match classes.class_of.as_ref().is_some_and(|table| table.len() > classes.codes.len()) {
            true => Ok(Self { codes: classes.ids()?, class_of: None, ..classes }),
            false => Ok(classes),
        }
    }

    /// Builds classes from `firsts`, which gives each row the first row of its class. Classes are
    /// numbered in the order of their first rows, so if there are many, reads and writes by class
    /// are nearly sequential.
    pub(super) fn of_first_rows(firsts: Column) -> Result<Self> {
        let is_first = Formula::column(firsts.clone()).compare(CompareOp::Eq, Formula::row());
        let starts = Selection::new(&is_first.evaluate()?)?;
        let codes = gather(&starts.positions()?, &firsts)?;
        Ok(Self { codes, class_of: None, first_rows: starts.row_numbers()?, is_by_first_row: true })
    }

    /// Every row in a class of its own.
    pub(super) fn singletons(rows: usize) -> Result<Self> {
        let numbers = Column::row_numbers(rows)?;
        Ok(Self {
            codes: numbers.clone(),
            class_of: None,
            first_rows: numbers,
            is_by_first_row: true,
        })
    }

    /// The same classes, in the order of their first rows.
    pub fn in_order_of_appearance(self) -> Result<Self> {
        if self.is_by_first_row {
            return Ok(self);
        }
        let first_rows = Plane::below(self.first_rows.clone(), self.codes.len());
        self.sorted_by(vec![first_rows])
    }

    /// Sorts the classes by a key with one row for each, in which no two tie.
    fn sorted_by(self, key: Vec<Plane>) -> Result<Self> {
        let order = sort_order(key.into_iter().map(Ok), self.count())?;
        let places = permute(&Column::row_numbers(self.count())?, &order)?;
        self.renumbered(places, gather(&self.first_rows, &order)?)
    }

    /// Renumbers the classes: class `c` becomes `new[c]`.
    fn renumbered(&self, new: Column, first_rows: Column) -> Result<Self> {
        let class_of = self.class_of.iter().try_fold(new, |new, old| gather(&new, old))?;
        Ok(Self {
            codes: self.codes.clone(),
            class_of: Some(class_of),
            first_rows,
            is_by_first_row: false,
        })
    }

    /// Sorts the classes by a key with one row for each, and joins those that tie. Classes that
    /// tie must already be in the order of their first rows.
    fn merged_by(self, key: &[Plane]) -> Result<Self> {
        let order = sort_order(key.iter().cloned().map(Ok), self.count())?;
        let sorted =
            key.iter().map(|plane| gather(&plane.column, &order)).collect::<Result<Vec<_>>>()?;
        self.merged(&order, &run_starts(&sorted)?)
    }

    /// Puts the classes in `order`, and joins each to the one before it unless it `starts` a run.
    pub(super) fn merged(self, order: &Column, starts: &Column) -> Result<Self> {
        let starts = Selection::new(starts)?;
        let first_rows = gather(&self.first_rows, &starts.apply(order)?)?;
        self.renumbered(permute(&starts.positions()?, order)?, first_rows)
    }

    /// The classes of the values of `key`. Its null rows are left with an arbitrary class.
    pub fn without_null(self, key: &Column) -> Result<Self> {
        let Some(valid) = key.valid_rows() else { return Ok(self) };
        let kept = Selection::new(&gather(&valid, &self.first_rows)?)?;
        self.renumbered(kept.positions()?, kept.apply(&self.first_rows)?)
    }

    pub fn count(&self) -> usize {
        self.first_rows.len()
    }

    /// The class of each row.
    pub fn ids(&self) -> Result<Column> {
        self.class_of.as_ref().map_or(Ok(self.codes.clone()), |table| gather(table, &self.codes))
    }

    /// The class of each row, and the number of classes.
    pub(super) fn numbers(&self) -> Result<(Column, usize)> {
        Ok((self.ids()?, self.count()))
    }
}

/// Whether each row is the first, or differs from the one before it in any of `columns`.
pub(in crate::ops) fn run_starts(columns: &[Column]) -> Result<Column> {
    let rows = columns[0].len();
    let first = (!Formula::column(Column::zeros(Physical::BOOL, rows.min(1))?)).evaluate()?;
    if rows <= 1 {
        return Ok(first);
    }
    let mut differs: Option<Column> = None;
    for column in columns {
        let changes = Formula::compare_columns(
            column.slice(1..rows)?,
            CompareOp::Ne,
            column.slice(0..rows - 1)?,
        );
        let any = differs
            .into_iter()
            .fold(changes, |changes, earlier| changes.logic(Logic::Or, Formula::column(earlier)));
        differs = Some(any.evaluate()?);
    }
    let rest = differs.iter().map(|differs| &differs.values);
    Ok(Column::plain(
        first.kind,
        Vector::concat(&[&first.values].into_iter().chain(rest).collect::<Vec<_>>())?,
    ))
}
