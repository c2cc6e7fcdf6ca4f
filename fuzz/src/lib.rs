//! What must hold for any input, beyond that it does not crash or hang.

use std::fmt::{Debug, Display};
use std::fs::{self, File};
use std::str::FromStr;
use std::sync::LazyLock;

use arrow_ipc::reader::FileReader;
use arrowmetal::arrow::array::{Array as _, RecordBatch};
use arrowmetal::{Decompression, Error, Expr, Plan, Query, ReadOptions, Source, read_parquet};

/// The table `t`, which `py/tests/fuzz_seeds.py` writes with every column that its seeds name.
static TABLE: LazyLock<Source> = LazyLock::new(|| {
    let file = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/table.arrow")).unwrap();
    let batches: Result<Vec<_>, _> = FileReader::try_new(file, None).unwrap().collect();
    Source::from_batches("t", &batches.unwrap()).unwrap()
});

/// What parses has a canonical text, and is either ill-typed or survives the optimizer.
pub fn expression(text: &str) {
    parsed::<Query>(text);
    if let Some(expr) = parsed::<Expr>(text) {
        optimize(&Plan::scan("t").select([("out", expr)]));
    }
}

fn parsed<T: FromStr<Err: Debug> + Display>(text: &str) -> Option<T> {
    let parsed: T = text.parse().ok()?;
    let canonical = parsed.to_string();
    assert_eq!(canonical.parse::<T>().unwrap().to_string(), canonical);
    Some(parsed)
}

/// The same for a plan's JSON.
pub fn plan(text: &str) {
    let Ok(plan) = text.parse::<Plan>() else { return };
    let json = plan.to_json().unwrap();
    assert_eq!(json.parse::<Plan>().unwrap().to_json().unwrap(), json);
    optimize(&plan);
}

fn optimize(plan: &Plan) {
    if plan.schema(&[&TABLE]).is_ok() {
        plan.explain(&[&TABLE], false).unwrap();
        plan.explain(&[&TABLE], true).unwrap();
    }
}

/// A Parquet file gives valid columns or an error that is not the device's. Its length decides who
/// decompresses it.
pub fn pages(bytes: &[u8]) {
    read(bytes, [Decompression::Gpu, Decompression::Host][bytes.len() % 2]);
}

/// A Parquet file that the GPU decompresses gives the same columns as through libzstd. The GPU may
/// refuse more, since libzstd lets some damage pass.
pub fn zstd(bytes: &[u8]) {
    if let Some(columns) = read(bytes, Decompression::Gpu) {
        assert_eq!(Some(columns), read(bytes, Decompression::Host));
    }
}

fn read(bytes: &[u8], decompression: Decompression) -> Option<RecordBatch> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let mut options = ReadOptions::default();
    options.decompression = decompression;
    let outcome = read_parquet(&file, &options).and_then(|read| read.to_arrow());
    let batch =
        outcome.inspect_err(|error| assert!(!matches!(error, Error::Device(_)), "{error}")).ok()?;
    batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    Some(batch)
}
