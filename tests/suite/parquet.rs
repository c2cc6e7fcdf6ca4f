//! The Parquet reader against the `parquet` crate's writer. py/tests has the other writers' files.

use std::fs::File;
use std::path::Path;

use arrow::array::{RecordBatch, record_batch};
use arrow::datatypes::DataType::{self, *};
use arrowmetal::{
    CompareOp, Decompression, FilterValue, ParquetFile, ParquetFilter, Plan, ReadOptions, Source,
    read_parquet,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};

use crate::check::assert_same;
use crate::columns::{Generator, Layout, Nulls, Shape, Spread, lengths};

fn write(path: &Path, batch: &RecordBatch, properties: WriterPropertiesBuilder) {
    let properties = properties.set_data_page_row_count_limit(97).set_write_batch_size(97).build();
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

pub fn assert_narrow_columns_are_widened() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let batch = record_batch!(("v", Int64, [Some(-3), None, Some(70_000)])).unwrap();
    write(file.path(), &batch, WriterProperties::builder());
    let source = Source::parquet("t", file.path(), ReadOptions::default()).unwrap();
    let result = Plan::scan("t").run(&[&source], true).unwrap();
    assert_same(result.column(0), batch.column(0), "a narrow column");
}

/// Runs every kernel of wgsl/parquet/.
pub fn assert_each_encoding() {
    let cases: [(DataType, Option<Encoding>, Compression); 10] = [
        (Utf8, Some(Encoding::PLAIN), Compression::SNAPPY),
        (Utf8, None, Compression::LZ4_RAW),
        (Utf8, Some(Encoding::PLAIN), Compression::ZSTD(Default::default())),
        (Int64, None, Compression::ZSTD(Default::default())),
        (Utf8, Some(Encoding::DELTA_BYTE_ARRAY), Compression::LZ4),
        (Binary, Some(Encoding::DELTA_LENGTH_BYTE_ARRAY), Compression::UNCOMPRESSED),
        (Int64, Some(Encoding::DELTA_BINARY_PACKED), Compression::SNAPPY),
        (Float64, Some(Encoding::BYTE_STREAM_SPLIT), Compression::SNAPPY),
        (Boolean, Some(Encoding::RLE), Compression::SNAPPY),
        (Decimal128(30, 2), Some(Encoding::PLAIN), Compression::SNAPPY),
    ];
    let (mut random, file) = (Generator::new(600), tempfile::NamedTempFile::new().unwrap());
    let mut options = ReadOptions::default();
    options.decompression = Decompression::Gpu;
    let versions = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0].into_iter().cycle();
    for ((data_type, encoding, codec), version) in cases.into_iter().zip(versions) {
        let shape = Shape(Spread::Edges, Nulls::Some, Layout::Whole);
        let column = random.shaped(&data_type, lengths::small(), shape);
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_writer_version(version)
            .set_dictionary_enabled(encoding.is_none())
            .set_encoding(encoding.unwrap_or(Encoding::PLAIN));
        write(
            file.path(),
            &RecordBatch::try_from_iter([("v", column.host.clone())]).unwrap(),
            properties,
        );
        let read = read_parquet(file.path(), &options).map(|mut table| table.columns.remove(0));
        assert_same(read, &column.host, &format!("{} as {encoding:?}", column.label));
    }
}

#[test]
fn each_encoding_reads_back() {
    assert_each_encoding();
}

#[test]
fn a_source_takes_a_partitioned_folder_and_returns_the_matching_rows() {
    let folder = tempfile::tempdir().unwrap();
    let batches = [
        record_batch!(("v", Int64, [Some(1), None, Some(3)])),
        record_batch!(("v", Int16, [4, 5, 6])),
        record_batch!(("v", Int64, [7])),
    ];
    for (year, batch) in (2022..).zip(batches) {
        let partition = folder.path().join(format!("year={year}"));
        std::fs::create_dir(&partition).unwrap();
        write(&partition.join("part"), &batch.unwrap(), WriterProperties::builder());
    }
    let mut options = ReadOptions::default();
    options.filters.push(ParquetFilter::not_in("year", [2024]));
    options.any_of.push(vec![ParquetFilter::is_in("v", [FilterValue::Null, 1.into()])]);
    options.any_of.push(vec![ParquetFilter::new("v", CompareOp::Gt, FilterValue::Decimal(55, 1))]);
    let expected =
        record_batch!(("v", Int64, [Some(1), None, Some(6)]), ("year", Int32, [2022, 2022, 2023]));
    let expected = expected.unwrap();
    let read = read_parquet(folder.path(), &options).unwrap();
    assert_eq!(read.to_arrow().unwrap().columns(), expected.columns());
    assert_eq!(read.stats.row_groups_skipped_by_statistics, 1);
    let by_folder = Source::parquet("t", folder.path(), options.clone());
    for source in [by_folder, Source::parquet("t", vec![folder.path().join("*/p*")], options)] {
        let result = Plan::scan("t").run(&[&source.unwrap()], true).unwrap();
        for (at, column) in expected.columns().iter().enumerate() {
            assert_same(result.column(at), column, "a filtered scan");
        }
    }
}

#[test]
fn truncated_statistics_keep_their_rows() {
    let strings = ["aaaa1", "aaaa2", "\u{10ffff}\u{10ffff}z", "zzzz"];
    let file = tempfile::NamedTempFile::new().unwrap();
    let column = std::sync::Arc::new(arrow::array::StringArray::from(strings.to_vec()));
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(1))
        .set_statistics_truncate_length(Some(4))
        .set_column_index_truncate_length(Some(4));
    write(file.path(), &RecordBatch::try_from_iter([("s", column as _)]).unwrap(), properties);
    let selected = |op, value: &str| {
        let mut options = ReadOptions::default();
        options.filters.push(ParquetFilter::new("s", op, value));
        ParquetFile::open(file.path()).unwrap().selected_row_groups(&options).unwrap()
    };
    assert_eq!(selected(CompareOp::Eq, strings[1]), [0, 1]);
    assert_eq!(selected(CompareOp::Eq, strings[2]), [2]);
    assert_eq!(selected(CompareOp::Ne, "aaaa"), [0, 1, 2, 3]);
    assert_eq!(selected(CompareOp::Gt, "b"), [2, 3]);
}
