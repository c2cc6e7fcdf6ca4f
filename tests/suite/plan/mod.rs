//! The query engine. Random plans are compared with Polars in py/tests/test_plans.py.

mod dense_builds;
mod join;
mod join_ranges;
mod json;
mod optimizer;
mod rows;
mod sources;
mod spools;
mod streaming;

use arrow::array::{ArrayRef, UInt32Array};
use arrowmetal::{Plan, PlanResult, Source};

use crate::check::assert_cells;
use crate::columns::Column;
use crate::oracle::tree::{Tree, trees};

pub use join::assert_each_way_to_join;

/// A source on the device, whose columns are named `prefix` and their place, and last `prefix` alone,
/// which numbers the rows.
fn source(prefix: &str, columns: &[&Column]) -> Source {
    let numbers = Column::of(UInt32Array::from_iter_values(0..columns[0].len() as u32));
    let named = columns
        .iter()
        .enumerate()
        .map(|(at, column)| (format!("{prefix}{at}"), column.device.clone()));
    Source::new(prefix, named.chain([(prefix.into(), numbers.device)]).collect()).unwrap()
}

/// The chunks of a column, which must be valid Arrow of the type that the schema gives.
fn chunks(result: &PlanResult, name: &str) -> Vec<ArrayRef> {
    let schema = result.schema();
    let (index, field) = schema.column_with_name(name).expect(name);
    let chunks = result.chunks(index).unwrap();
    for chunk in &chunks {
        chunk.to_data().validate_full().expect(name);
        assert_eq!(chunk.data_type(), field.data_type(), "the type of {name}");
    }
    chunks
}

/// Column `name` has these rows of `source`, or nulls.
#[track_caller]
fn assert_picked(
    result: &PlanResult,
    name: &str,
    source: &ArrayRef,
    picks: impl IntoIterator<Item = Option<usize>>,
    label: &str,
) {
    let (rows, chunks) = (trees(source), chunks(result, name));
    let expected: Vec<_> = picks
        .into_iter()
        .map(|pick| pick.map_or(Tree::Leaf(None), |row| rows[row].clone()))
        .collect();
    assert_cells(
        &chunks.iter().flat_map(|chunk| trees(chunk)).collect::<Vec<_>>(),
        &expected,
        label,
    );
}

/// The result has just these rows in column `name`.
#[track_caller]
fn assert_column(result: &PlanResult, name: &str, expected: impl arrow::array::Array + 'static) {
    let expected: ArrayRef = std::sync::Arc::new(expected);
    assert_picked(result, name, &expected, (0..expected.len()).map(Some), name);
}

/// The result, which is the same with the optimizer on and off.
#[track_caller]
fn both_ways(plan: &Plan, sources: &[&Source]) -> PlanResult {
    let [on, off] = [true, false].map(|optimize| plan.collect(sources, optimize).unwrap());
    assert_eq!(on.to_arrow().unwrap(), off.to_arrow().unwrap(), "{plan:?}");
    on
}
