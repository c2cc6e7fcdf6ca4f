//! Estimates against the true counts, of tables in memory and in files. No device is opened.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};

use super::{Estimator, Guess};
use crate::plan::bind::Bound;
use crate::source::distribution::fraction;
use crate::{Join, JoinKind, Plan, ReadOptions, Source, WriteOptions, col, lit, write_parquet};

const ROWS: i64 = 400_000;
const KEYS: i64 = 20_000;

fn numbers(rows: i64, value: impl Fn(i64) -> i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values((0..rows).map(value)))
}

fn drawn(row: i64, seed: u8, below: i64) -> i64 {
    (fraction((row, seed)) * below as f64) as i64
}

fn tables() -> [(&'static str, RecordBatch); 2] {
    let names = (0..ROWS).map(|row| format!("name {}", drawn(row, 3, 50)));
    let facts = [
        ("k", numbers(ROWS, |row| drawn(row, 1, KEYS))),
        ("v", numbers(ROWS, |row| drawn(row, 2, 1_000))),
        ("early", numbers(ROWS, |row| drawn(row, 4, KEYS / 20))),
        ("sparse", numbers(ROWS, |row| 1_000_003 * drawn(row, 5, 3_000))),
        ("run", numbers(ROWS, |row| 7 * (row / 4))),
        ("drifting", numbers(ROWS, |row| row / 200 + drawn(row, 7, 100))),
        ("name", Arc::new(StringArray::from_iter_values(names))),
    ];
    let keys = [("id", numbers(KEYS, |row| row)), ("w", numbers(KEYS, |row| drawn(row, 6, 10)))];
    [("facts", RecordBatch::try_from_iter(facts)), ("keys", RecordBatch::try_from_iter(keys))]
        .map(|(name, batch)| (name, batch.unwrap()))
}

/// Each plan with its true rows, but for chance.
fn cases() -> Vec<(Plan, i64)> {
    let (facts, keys) = (|| Plan::scan("facts"), || Plan::scan("keys"));
    let groups =
        |keys: &[&'static str]| facts().group_by(keys.iter().map(|&key| (key, col(key))), []);
    let join = |kind, right: Plan| facts().join(right, Join::new(kind).on("k", "id"));
    let tenth = || keys().filter(col("w").equals(0));
    let first_keys = keys().filter(col("id").lt(KEYS / 100));
    vec![
        (facts().filter(col("v").lt(30)), ROWS * 3 / 100),
        (facts().filter(col("v").ge(400) & col("v").lt(450)), ROWS / 20),
        (facts().filter(col("v").equals(7) | col("v").gt(899)), ROWS / 10),
        (facts().filter(col("name").equals(lit("name 7"))), ROWS / 50),
        (facts().with_columns([("u", col("v"))]).filter(col("u").lt(100)), ROWS / 10),
        (facts().filter(col("k").equals(col("k"))), ROWS),
        (groups(&["k"]), KEYS),
        (groups(&["drifting"]), ROWS / 200),
        (join(JoinKind::Inner, tenth()).group_by([("id", col("id"))], []), KEYS / 10),
        (keys().join(tenth().limit(1), Join::new(JoinKind::Semi).on("w", "w")), KEYS / 10),
        (groups(&["sparse"]), 3_000),
        (groups(&["run"]), ROWS / 4),
        (groups(&["name", "early"]), 50 * KEYS / 20),
        (join(JoinKind::Inner, tenth()), ROWS / 10),
        (join(JoinKind::Semi, tenth()), ROWS / 10),
        (join(JoinKind::Anti, tenth()), ROWS * 9 / 10),
        (join(JoinKind::Left, tenth()), ROWS),
        (facts().join(first_keys, Join::new(JoinKind::Inner).on("early", "id")), ROWS / 5),
        (facts().join(keys(), Join::new(JoinKind::Inner).on("v", "w")), ROWS / 100 * KEYS / 10),
    ]
}

fn estimate(plan: &Plan, sources: &[Source], guess: Guess) -> (f64, bool) {
    let bound = Bound::new(plan, &sources.iter().collect::<Vec<_>>(), &[]).unwrap();
    let estimator = Estimator::new(&bound, guess);
    (estimator.of(bound.root()).kept(), estimator.has_guessed())
}

fn assert_within_a_factor_of_two(sources: &[Source]) {
    for (plan, rows) in cases() {
        let (estimate, has_guessed) = estimate(&plan, sources, Guess::Likely);
        assert!((0.5..2.0).contains(&(estimate / rows as f64)), "{estimate} for {rows}: {plan:?}");
        assert!(!has_guessed, "{plan:?}");
    }
}

fn in_memory() -> [Source; 2] {
    tables().map(|(name, batch)| {
        let (cut, rows) = (batch.num_rows() / 3, batch.num_rows());
        let chunks = [batch.slice(0, cut), batch.slice(0, 0), batch.slice(cut, rows - cut)];
        Source::from_batches(name, &chunks).unwrap()
    })
}

#[test]
fn samples_estimate_rows_within_a_factor_of_two() {
    assert_within_a_factor_of_two(&in_memory());
}

#[test]
fn footers_estimate_rows_within_a_factor_of_two() {
    let folder = tempfile::tempdir().unwrap();
    assert_within_a_factor_of_two(&tables().map(|(name, batch)| {
        let path = folder.path().join(name);
        let options = WriteOptions { row_group_size: 50_000, ..Default::default() };
        write_parquet(&path, &[batch], &options).unwrap();
        Source::parquet(name, &path, ReadOptions::default()).unwrap()
    }));
}

#[test]
fn a_condition_that_no_sample_can_test_is_a_guess() {
    let (plan, sources) = (Plan::scan("facts").filter((col("v") * col("k")).lt(5)), in_memory());
    let [likely, selective] =
        [Guess::Likely, Guess::Selective].map(|guess| estimate(&plan, &sources, guess));
    assert!(likely.1 && selective.0 < likely.0 / 2.0, "{likely:?} {selective:?}");
}
