//! Joins and groups of several batches stay on the device while it has room, and are spilled narrow.

use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Int64Array, RecordBatch, StringArray};
use arrowmetal::*;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use super::join::{assert_pairs, expected};
use super::streaming::{integers, source, within_limit};
use super::{assert_column, assert_picked};

/// Counts, ranges and flags take less than this, and a batch takes twice as much.
const NO_SPILL: u64 = 50_000;

/// Checks the one value that `plan` gives as "total". Returns the bytes that it downloads.
fn downloads(plan: Plan, sources: &[&Source], total: i64) -> u64 {
    let before = stats().bytes_downloaded;
    assert_column(&plan.collect(sources, true).unwrap(), "total", Int64Array::from(vec![total]));
    stats().bytes_downloaded - before
}

fn total_of(plan: Plan, name: &str) -> Plan {
    plan.aggregate([Aggregation::new("total", Agg::Sum, col(name))])
}

fn joined(kind: JoinKind) -> Plan {
    Plan::scan("l").join(Plan::scan("r"), Join::new(kind).on("l0", "r0"))
}

#[test]
fn a_build_of_several_batches_is_indexed_whole() {
    within_limit(|| {
        let left = source("l", &[&integers(90_000, |row| row % 6_000)]);
        let right = source("r", &[&integers(5_000, |row| row), &integers(5_000, |row| 3 * row)]);
        let plan = total_of(joined(JoinKind::Left), "r1");
        let bytes = downloads(plan, &[&left, &right], 15 * 3 * (0..5_000).sum::<i64>());
        assert!(bytes < NO_SPILL, "{bytes}");
    });
}

#[test]
fn a_build_that_cannot_be_held_is_reduced_to_the_keys_of_a_smaller_probe() {
    within_limit(|| {
        let left = source("l", &[&integers(4_000, |row| 7 * row)]);
        let right = source(
            "r",
            &[
                &integers(30_000, |row| row),
                &integers(30_000, |row| -row),
                &integers(30_000, |_| 1),
            ],
        );
        let plan = joined(JoinKind::Left).select([("both", col("r1") + col("r2"))]);
        let total = (0..4_000).map(|row| 1 - 7 * row).sum();
        let bytes = downloads(total_of(plan, "both"), &[&left, &right], total);
        assert!(bytes < NO_SPILL, "{bytes}");
    });
}

#[test]
fn groups_of_several_batches_are_partitioned_on_the_device() {
    within_limit(|| {
        let table = source("t", &[&integers(90_000, |row| row / 6)]);
        let groups = Plan::scan("t").group_by([("k", col("t0"))], [Aggregation::count_rows("n")]);
        let plan = total_of(groups.filter(col("n").compare(CompareOp::Eq, 6)), "k");
        let bytes = downloads(plan, &[&table], (0..15_000).sum());
        assert!(bytes < NO_SPILL, "{bytes}");
    });
}

#[test]
fn joins_keep_their_rows_and_order_as_the_build_outgrows_the_device() {
    within_limit(|| {
        let keys = integers(45_000, |row| if row % 9 == 0 { row / 2 } else { -1 - row });
        let left = source("l", &[&keys]);
        for rows in [3_000, 7_000, 20_000] {
            let built = integers(rows, |row| row / 2 * 3);
            let text = (0..rows).map(|row| format!("{row:0width$}", width = row as usize % 30));
            let text: ArrayRef = Arc::new(StringArray::from_iter_values(text));
            let right = source("r", &[&built, &text]);
            let result = joined(JoinKind::Full).collect(&[&left, &right], true).unwrap();
            let pairs = expected(&[&keys], &[&built], JoinKind::Full, false);
            assert_pairs(&result, &pairs, JoinKind::Full, &rows.to_string());
            assert_picked(&result, "r1", &text, pairs.iter().map(|pair| pair[1]), "text");
        }
    });
}

#[test]
fn narrow_columns_are_spilled_narrow() {
    within_limit(|| {
        // The early row groups have only negative values, and the late ones only positive ones.
        let rows = 150_000;
        let value = |row: i64| (row % 11 != 0).then_some(row - 70_000);
        let prices = Decimal128Array::from_iter((0..rows).map(|row| value(row).map(i128::from)));
        let prices: ArrayRef = Arc::new(prices.with_precision_and_scale(15, 0).unwrap());
        let batch =
            RecordBatch::try_from_iter([("key", integers(rows, |row| row)), ("price", prices)])
                .unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        let properties = WriterProperties::builder()
            .set_max_row_group_row_count(Some(2_000))
            .set_dictionary_enabled(false);
        let mut writer =
            ArrowWriter::try_new(file.as_file(), batch.schema(), Some(properties.build())).unwrap();
        writer.write(&batch).and_then(|()| writer.close()).unwrap();

        let table = Source::parquet("t", file.path(), ReadOptions::default()).unwrap();
        let least = [Aggregation::new("least", Agg::Min, col("price"))];
        let groups = Plan::scan("t").group_by([("k", col("key"))], least);
        let plan = groups
            .select([("product", col("k") * col("least").cast(arrow::datatypes::DataType::Int64))]);
        let total = (0..rows).filter_map(|row| Some(row * value(row)?)).sum();
        // The rows are spilled twice. In their Arrow types, once would take this much.
        let bytes = downloads(total_of(plan, "product"), &[&table], total);
        assert!((NO_SPILL..24 * rows as u64).contains(&bytes), "{bytes}");
    });
}
