//! Aggregates that bring each group's rows together: lists and products.

use super::statistics::{aggregates, distinct_rows, ids};
use super::{Agg, Groups, rows_in_each};
use crate::column::{Array, Column, Physical, Selection, gather};
use crate::error::Result;
use crate::formula::{ArithOp, CompareOp, Formula};
use crate::ops::cumulative::{Running, running};
use crate::ops::keys::{key_column, run_starts};
use crate::ops::nested::list_of;
use crate::ops::sort::{SortOptions, sort_columns};

fn ascending<const N: usize>(keys: [&Column; N]) -> Result<Column> {
    sort_columns(&keys.map(|key| (key.clone(), SortOptions::default())))
}

/// Each group's rows, in order.
pub(super) fn list(groups: &Groups, values: &Array) -> Result<Array> {
    let ids = ids(groups)?;
    list_of(values.gathered(&ascending([&ids])?)?.decode()?, &rows_in_each(&ids, groups.count)?)
}

/// Each group's distinct values, in order of first appearance.
pub(super) fn distinct(groups: &Groups, values: &Array) -> Result<Array> {
    let (ids, key) = (ids(groups)?, key_column(values)?);
    let mut rows = distinct_rows(groups, &key)?;
    if let Some(valid) = key.valid_rows() {
        rows = Selection::new(&gather(&valid, &rows)?)?.apply(&rows)?;
    }
    let ids = gather(&ids, &rows)?;
    let items = values.gathered(&gather(&rows, &ascending([&ids, &rows])?)?)?;
    list_of(items.decode()?, &rows_in_each(&ids, groups.count)?)
}

/// Each group's product, taken as the running product at its last row. Atomics would multiply
/// floats in an order that changes from run to run.
pub(super) fn product(groups: &Groups, values: &Column, result: Physical) -> Result<Column> {
    let (together, heads) = match groups.ids {
        Some(ids) => {
            let order = ascending([ids])?;
            (gather(values, &order)?, Some(run_starts(&[gather(ids, &order)?])?))
        }
        None => (values.clone(), None),
    };
    let products = running(Running::Product, &together, heads.as_ref(), result)?;

    let [rows, count] =
        aggregates(groups, [(Agg::CountAll, &values.without_validity()), (Agg::Count, values)])?;
    let integer = |value| Formula::literal(rows.physical(), value);
    let ends = Formula::column(running(Running::Sum, &rows, None, rows.physical())?);
    let is_empty = Formula::column(count).compare(CompareOp::Eq, integer(Some(0)));
    let last = is_empty.if_else(integer(None), ends.arith(ArithOp::Sub, integer(Some(1))));
    gather(&products, &last.evaluate()?)
}
