//! Inputs of several times the smallest memory limit, in the shapes that no hash can divide.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float64Array, Int8Array, Int64Array, ListArray, StringArray, UInt32Array,
};
use arrow::datatypes::Int64Type;
use arrowmetal::*;
use rand::prelude::*;

use super::join::{assert_pairs, expected};
use super::{assert_column, assert_picked};
use crate::check::assert_refused;
use crate::child::in_child;
use crate::columns::{Generator, lengths, types};
use crate::oracle::exact::{float_mean, float_sum};

const LIMIT: u64 = 1 << 20;

/// The segment limit is not passed on, so one run without it covers the others.
pub fn within_limit(body: impl FnOnce()) {
    if lengths::max_binding().is_some() {
        return;
    }
    in_child(
        &[("ARROWMETAL_MEMORY_LIMIT", &LIMIT.to_string()), ("ARROWMETAL_ZERO_COPY", "off")],
        || {
            body();
            assert!(
                stats().peak_device_bytes <= LIMIT && stats().host_fallbacks == 0,
                "{:?}",
                stats()
            );
        },
    );
}

/// As [`super::source`], on the host.
pub fn source(prefix: &str, columns: &[&ArrayRef]) -> Source {
    let numbers: ArrayRef = Arc::new(UInt32Array::from_iter_values(0..columns[0].len() as u32));
    let named =
        columns.iter().enumerate().map(|(at, &array)| (format!("{prefix}{at}"), array.clone()));
    let named = named
        .chain([(prefix.into(), numbers)])
        .map(|(name, array)| (name, SourceColumn::Host(vec![array])));
    Source::from_columns(prefix, named.collect()).unwrap()
}

pub fn integers(rows: i64, value: impl Fn(i64) -> i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values((0..rows).map(value)))
}

#[test]
fn float_sums_in_batches_are_exact() {
    within_limit(|| {
        let (mut random, rows) = (StdRng::seed_from_u64(420), 24_000);
        let mut mixed =
            |_| random.random_range(-1.0..1.0) * 2f64.powi(random.random_range(-30..30));
        // The sum of one batch overflows, and the total does not.
        let huge = |row: usize| match row {
            ..100 => f64::MAX,
            23_900.. => -f64::MAX,
            _ => row as f64 * 2f64.powi(970),
        };
        let columns: [Vec<f64>; 3] = [
            (0..rows).map(&mut mixed).collect(),
            (0..rows).map(huge).collect(),
            (0..rows).map(|row| f64::from_bits(row as u64 * 0x1_0000_0001)).collect(),
        ];
        let arrays = columns.clone().map(|values| Arc::new(Float64Array::from(values)) as ArrayRef);
        let names = ["t0", "t1", "t2"];
        let sums = names.map(|name| Aggregation::new(name, Agg::Sum, col(name)));
        let plan = Plan::scan("t").group_by([("k", col("t") % 2)], sums);
        let result = plan.collect(&[&source("t", &arrays.each_ref())], true).unwrap();
        for (name, values) in names.into_iter().zip(columns) {
            let sums = [0, 1].map(|group| float_sum(values.iter().copied().skip(group).step_by(2)));
            assert!(sums.iter().all(|sum| sum.is_finite()));
            assert_column(&result, name, Float64Array::from(sums.to_vec()));
        }
    });
}

#[test]
fn a_mean_in_batches_is_finite_where_its_sum_is_not() {
    within_limit(|| {
        // Only the even rows' sum overflows.
        let value = |row: i32| if row % 100 == 0 { 1.7e308 - f64::from(row) * 1e300 } else { 0.1 };
        let values: Vec<f64> = (0..24_000).map(value).collect();
        let array = Arc::new(Float64Array::from(values.clone())) as ArrayRef;
        let means = [("rows", "t"), ("a", "t0"), ("b", "t0")]
            .map(|(name, column)| Aggregation::new(name, Agg::Mean, col(column)));
        let plan = Plan::scan("t").group_by([("k", col("t") % 2)], means);
        let result = plan.collect(&[&source("t", &[&array])], true).unwrap();
        let group = |first| Vec::from_iter(values.iter().copied().skip(first).step_by(2));
        let expected = Float64Array::from(vec![float_mean(&group(0)), float_mean(&group(1))]);
        assert!(expected.value(0).is_finite());
        assert_column(&result, "rows", Float64Array::from(vec![11_999.0, 12_000.0]));
        assert_column(&result, "a", expected.clone());
        assert_column(&result, "b", expected);
    });
}

#[test]
fn a_hot_key_that_passes_the_limit_joins() {
    within_limit(|| {
        let hot = integers(70_000, |row| if row % 100 == 0 { row << 30 } else { 7 });
        let few = integers(4, |row| [7, 100 << 30, 5, 7][row as usize]);
        for kind in [JoinKind::Full, JoinKind::Semi, JoinKind::Anti] {
            let plan = Plan::scan("l").join(Plan::scan("r"), Join::new(kind).on("l0", "r0"));
            let result =
                plan.collect(&[&source("l", &[&few]), &source("r", &[&hot])], true).unwrap();
            assert_pairs(
                &result,
                &expected(&[&few], &[&hot], kind, false),
                kind,
                &format!("{kind:?}"),
            );
        }
    });
}

#[test]
fn a_join_of_too_many_rows_is_refused_before_any_is_spilled() {
    within_limit(|| {
        let same = |rows| -> ArrayRef { Arc::new(Int8Array::from_value(1, rows)) };
        for (left, right) in [(1_100_000, 4_000), (70_000, 70_000)] {
            let plan = Plan::scan_columns("l", &["l0"])
                .join(Plan::scan("r"), Join::new(JoinKind::Inner).on("l0", "r0"));
            let result =
                plan.collect(&[&source("l", &[&same(left)]), &source("r", &[&same(right)])], true);
            assert_refused(result, Error::Unsupported, &["a join of"]);
        }
    });
}

#[test]
fn rows_of_any_type_and_of_very_unequal_size_are_sorted() {
    within_limit(|| {
        let (mut random, rows) = (Generator::new(421), 600);
        let long = StringArray::from_iter_values(
            (0..rows).map(|row| "é".repeat(if row < 60 { 5_000 } else { row % 9 })),
        );
        let mut columns = vec![integers(rows as i64, |row| -row / 2), Arc::new(long)];
        columns.extend(
            types::nested()
                .iter()
                .rev()
                .step_by(4)
                .map(|data_type| random.column(data_type, 30).host)
                .map(|array| {
                    arrow::compute::take(
                        &array,
                        &UInt32Array::from_iter_values((0..rows as u32).map(|row| row % 30)),
                        None,
                    )
                    .unwrap()
                }),
        );
        let table = source("t", &columns.iter().collect::<Vec<_>>());
        let result = Plan::scan("t").sort(["t0"]).collect(&[&table], true).unwrap();
        for (at, column) in columns.iter().enumerate() {
            let order = (0..rows).map(|row| Some((rows - 1 - row) ^ 1));
            assert_picked(
                &result,
                &format!("t{at}"),
                column,
                order,
                &column.data_type().to_string(),
            );
        }
    });
}

#[test]
fn imports_are_kept_until_another_query_needs_the_room() {
    within_limit(|| {
        let uploaded = |table: &Source, sum: i64| {
            let (before, plan) = (
                stats().bytes_uploaded,
                Plan::scan("t").aggregate([Aggregation::new("sum", Agg::Sum, col("t0"))]),
            );
            assert_column(
                &plan.collect(&[table], true).unwrap(),
                "sum",
                Int64Array::from(vec![sum]),
            );
            stats().bytes_uploaded - before
        };
        let [small, large] = [40_000, 200_000].map(|rows| source("t", &[&integers(rows, |_| 1)]));
        assert_eq!([uploaded(&small, 40_000), uploaded(&small, 40_000)], [320_000, 0]);
        assert!(uploaded(&large, 200_000) >= 1_600_000);
        assert_eq!(uploaded(&small, 40_000), 320_000);
    });
}

#[test]
fn a_shift_reaches_farther_than_memory_holds() {
    within_limit(|| {
        let (rows, far) = (100_000, 70_001);
        let (values, halves) = (integers(rows, |row| row), integers(rows, |row| row / 90_000));
        let shift = |name, function| Window::new(name, function).of("t0");
        let whole = [shift("a", WindowFunction::Lag(far)), shift("b", WindowFunction::Lead(2))];
        let result = Plan::scan("t")
            .window(whole)
            .window([shift("c", WindowFunction::Lead(far)).partition_by("t1")]);
        let result = result.collect(&[&source("t", &[&values, &halves])], true).unwrap();
        let (rows, before) =
            (0..rows as usize, |end: usize| move |row: usize| (row < end).then_some(row));
        assert_picked(&result, "a", &values, rows.clone().map(|row| row.checked_sub(far)), "lag");
        assert_picked(
            &result,
            "b",
            &values,
            rows.clone().map(|row| row + 2).map(before(rows.end)),
            "near lead",
        );
        assert_picked(
            &result,
            "c",
            &values,
            rows.map(|row| row + far).map(before(90_000)),
            "far lead",
        );
    });
}

#[test]
fn a_long_list_explodes_in_batches_of_the_size_of_its_items() {
    within_limit(|| {
        let items = (0..80_000).map(Some);
        let list: ArrayRef =
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>([Some(items)]));
        let plan =
            Plan::scan("t").explode("t0").aggregate([Aggregation::new("sum", Agg::Sum, col("t0"))]);
        let result = plan.collect(&[&source("t", &[&list])], true).unwrap();
        assert_column(&result, "sum", Int64Array::from(vec![79_999 * 40_000]));
        assert!(stats().dispatches < 5_000, "{:?}", stats());
    });
}

#[test]
fn groups_keep_their_order_where_they_tie_in_a_sort() {
    within_limit(|| {
        let counts = Plan::scan("t").group_by([("k", col("t0"))], [Aggregation::count_rows("n")]);
        let result = counts
            .sort(["n"])
            .collect(&[&source("t", &[&integers(70_000, |row| (69_999 - row) / 5)])], true);
        assert_column(&result.unwrap(), "k", Int64Array::from_iter_values(0..14_000));
    });
}

#[test]
fn a_sort_with_many_ties_uploads_its_rows_about_twice() {
    within_limit(|| {
        let (rows, values) = (100_000, 25);
        let table = source("t", &[&integers(rows, |row| row % values)]);
        let result = Plan::scan("t").sort(["t0"]).collect(&[&table], true).unwrap();
        let order =
            (0..values as u32).flat_map(|first| (first..rows as u32).step_by(values as usize));
        assert_column(&result, "t", UInt32Array::from_iter_values(order));
        assert!(stats().bytes_uploaded < 3 * 12 * rows as u64, "{:?}", stats());
    });
}
