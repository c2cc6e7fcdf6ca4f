//! Sources and Parquet files, and the ways to run a plan.

use arrow::datatypes::TimeUnit;
use arrow::ffi::FFI_ArrowArray;
use arrowmetal::{ParquetDataset, Plan, PlanResult, ReadOptions, Result, Source, SourceColumn};
use extendr_api::prelude::*;

use crate::boundary::{array, exported, handle, held, named, pointer, with_all};
use crate::exchange::{exchange, offer, received_chunks};

fn columns_of(result: &PlanResult, column: impl Fn(usize) -> Result<Robj>) -> Result<List> {
    let pairs = (0..result.column_count()).map(|at| Ok((result.column_name(at)?, column(at)?)));
    Ok(named(pairs.collect::<Result<Vec<_>>>()?))
}

fn read_options(int96_unit: &str) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.int96_unit = match int96_unit {
        "s" => TimeUnit::Second,
        "ms" => TimeUnit::Millisecond,
        "us" => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    };
    options
}

exported! {
    plan;

    /// A column is a handle, or a list of filled exchanges.
    fn new_source(name: &str, names: Vec<String>, columns: List) {
        let column = |(name, column): (String, Robj)| {
            Ok((name, match column.as_list() {
                Some(chunks) => SourceColumn::Host(received_chunks(&chunks)?),
                None => SourceColumn::Device(array(&column)?.clone()),
            }))
        };
        let columns = names.into_iter().zip(columns.values()).map(column).collect::<Result<_>>()?;
        Source::from_columns(name, columns).map(pointer)
    }

    /// The source, and the files that the paths stand for.
    fn parquet_source(name: &str, paths: Vec<String>, row_index: String, int96_unit: &str) {
        let mut options = read_options(int96_unit);
        options.row_index = Some(row_index);
        let dataset = ParquetDataset::cached(&paths)?;
        let files = dataset.files().iter().map(|file| file.path().to_string_lossy().into_owned());
        let files: Vec<_> = files.collect();
        Ok(list!(pointer = pointer(Source::parquet(name, dataset, options)?), files = files))
    }

    fn renamed_source(source: Robj, names: Vec<String>) {
        held::<Source>(&source)?.renamed(names).map(pointer)
    }

    fn source_schema(source: Robj) {
        let source = held::<Source>(&source)?;
        let schema = Plan::scan(source.name()).schema(&[source])?;
        exchange(FFI_ArrowArray::empty(), schema.as_ref().try_into()?)
    }

    fn plan_run(plan: Robj, sources: List, optimize: bool) {
        let result = with_all(&sources, |sources| held::<Plan>(&plan)?.run(sources, optimize))?;
        columns_of(&result, |at| result.column(at).map(handle))
    }

    /// Each column is a list of filled exchanges.
    fn plan_collect(plan: Robj, sources: List) {
        let result = with_all(&sources, |sources| held::<Plan>(&plan)?.collect(sources, true))?;
        columns_of(&result, |at| {
            let chunks = result.chunks(at)?.iter().map(offer).collect::<Result<Vec<_>>>()?;
            Ok(List::from_values(chunks).into())
        })
    }

    fn plan_explain(plan: Robj, sources: List, optimize: bool) {
        with_all(&sources, |sources| held::<Plan>(&plan)?.explain(sources, optimize))
    }

    fn plan_depth(plan: Robj, sources: List) {
        with_all(&sources, |sources| Ok(held::<Plan>(&plan)?.bound_depth(sources)? as f64))
    }

    /// `columns` and the zero-based `row_groups` may be `NULL`.
    fn read_parquet(path: &str, columns: Robj, row_groups: Robj, int96_unit: &str) {
        let mut options = read_options(int96_unit);
        options.columns = columns.as_string_vector();
        options.row_groups = row_groups.as_real_slice().map(|all| all.iter().map(|&at| at as usize).collect());
        let read = arrowmetal::read_parquet(path, &options)?;
        let names = read.schema.fields().iter().map(|field| field.name());
        let columns = named(names.zip(read.columns.into_iter().map(handle)));
        Ok(list!(columns = columns, rows = read.stats.rows as f64))
    }
}
