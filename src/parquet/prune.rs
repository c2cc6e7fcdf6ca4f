//! Finds the rows of a row group that filters cannot rule out. Statistics and indexes that are
//! missing, unreadable or of an unknown sort order rule out nothing.

use std::ops::Range;

use arrow::datatypes::DataType;
use parquet::basic::{ColumnOrder, SortOrder, Type};
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::Statistics;

use super::columns::{DatasetColumn, Origin};
use super::condition::{Bounds, Condition};
use super::file::ParquetFile;
use super::filter::FilterValue;
use super::options::{ReadOptions, ReadStats};
use super::page_index::PageIndex;
use super::predicate::Predicate;
use super::selection::{Ranges, within};
use crate::expr::Literal;
use crate::expr::types::value_type;
use crate::formula::CompareOp;

/// A condition on one leaf of a file.
pub(super) struct Test<'a> {
    file: &'a ParquetFile,
    condition: &'a Condition,
    leaf: usize,
    is_unsigned: bool,
    /// Whether the file states the sort order of its statistics.
    has_order: bool,
    reads_indexes: bool,
}

impl<'a> Test<'a> {
    /// The test for `condition` on `column` in file `number`. It is a constant if the file's
    /// partition path decides it, and true if the file's statistics cannot tell.
    pub fn new(
        (number, file): (usize, &'a ParquetFile),
        column: &DatasetColumn,
        condition: &'a Condition,
        reads_indexes: bool,
    ) -> Predicate<Self> {
        let stored = match &column.origins[number] {
            Origin::Stored(stored) => stored,
            Origin::Constant(value) => {
                return Predicate::constant(match Literal::of_array(value) {
                    Ok(Literal::Typed(_, None)) => condition.matches_null(),
                    Ok(Literal::Typed(data_type, Some(stored))) => {
                        let value = FilterValue::of_stored(&data_type, &stored);
                        condition.admits(&Bounds { min: value.clone(), max: value, is_exact: true })
                    }
                    _ => true,
                });
            }
        };
        let [from, to] = [&stored.field, &column.field].map(|field| value_type(field.data_type()));
        let is_in_same_unit = from == to || (from.is_integer() && to.is_integer());
        if !is_in_same_unit
            || from.is_nested()
            || matches!(from, DataType::Null | DataType::Float16)
        {
            return Predicate::constant(true);
        }
        let (footer, leaf) = (file.metadata().file_metadata(), stored.leaves.start);
        let descriptor = footer.schema_descr().column(leaf);
        let order = footer.column_orders().and_then(|orders| orders.get(leaf));
        let is_ordered = match (descriptor.sort_order(), order) {
            (SortOrder::UNDEFINED | SortOrder::INT96_TIMESTAMP, _) => false,
            (_, Some(ColumnOrder::IEEE_754_TOTAL_ORDER)) => from.is_floating(),
            (_, order) => matches!(order, None | Some(ColumnOrder::TYPE_DEFINED_ORDER(_))),
        };
        if !is_ordered || descriptor.type_precision() > 0 {
            return Predicate::constant(true);
        }
        let (is_unsigned, has_order) = (from.is_unsigned_integer(), order.is_some());
        Predicate::Leaf(Self { file, condition, leaf, is_unsigned, has_order, reads_indexes })
    }

    fn chunk(&self, group: usize) -> &ColumnChunkMetaData {
        self.file.metadata().row_group(group).column(self.leaf)
    }

    fn int32(&self, value: &i32) -> FilterValue {
        if self.is_unsigned { value.cast_unsigned().into() } else { (*value).into() }
    }

    fn int64(&self, value: &i64) -> FilterValue {
        if self.is_unsigned { value.cast_unsigned().into() } else { (*value).into() }
    }

    /// Writers without a stated order compared everything as signed.
    fn admits(&self, bounds: Option<[FilterValue; 2]>, is_exact: bool, has_order: bool) -> bool {
        let Some([min, max]) = bounds else { return true };
        let needs_order = self.is_unsigned || matches!(min, FilterValue::Bytes(_));
        (needs_order && !has_order) || self.condition.admits(&Bounds { min, max, is_exact })
    }

    /// Whether rows with this null count may match, whatever their other values.
    fn admits_nulls(&self, nulls: Option<u64>) -> bool {
        self.condition.matches_null() && nulls != Some(0)
    }

    fn passes_statistics(&self, group: usize) -> bool {
        let Some(statistics) = self.chunk(group).statistics() else { return true };
        if self.admits_nulls(self.file.nulls(group, self.leaf)) {
            return true;
        }
        if statistics.null_count_opt() == Some(self.file.rows_of(group) as u64) {
            return false;
        }
        let is_exact = statistics.min_is_exact() && statistics.max_is_exact();
        let has_order = self.has_order && !statistics.is_min_max_deprecated();
        self.admits(self.bounds(statistics), is_exact, has_order)
    }

    fn bounds(&self, statistics: &Statistics) -> Option<[FilterValue; 2]> {
        match statistics {
            Statistics::Boolean(typed) => {
                both(typed.min_opt(), typed.max_opt(), |&value| value.into())
            }
            Statistics::Int32(typed) => {
                both(typed.min_opt(), typed.max_opt(), |value| self.int32(value))
            }
            Statistics::Int64(typed) => {
                both(typed.min_opt(), typed.max_opt(), |value| self.int64(value))
            }
            Statistics::Float(typed) => {
                both(typed.min_opt(), typed.max_opt(), |&value| value.into())
            }
            Statistics::Double(typed) => {
                both(typed.min_opt(), typed.max_opt(), |&value| value.into())
            }
            typed => both(typed.min_bytes_opt(), typed.max_bytes_opt(), Into::into),
        }
    }

    fn passes_bloom_filter(&self, group: usize) -> bool {
        let (chunk, handle) = (self.chunk(group), self.file.handle());
        if !self.reads_indexes
            || self.condition.op != CompareOp::Eq
            || self.admits_nulls(self.file.nulls(group, self.leaf))
        {
            return true;
        }
        let may_have = |bloom: &Sbbf, value: &FilterValue| {
            // The two zeros are equal, but have different hashes.
            let float = value.as_f64().filter(|&float| float != 0.0 && !float.is_nan());
            match (chunk.column_type(), value, float) {
                (Type::INT32, &FilterValue::Int(integer), _) => bloom.check(&(integer as i32)),
                (Type::INT64, &FilterValue::Int(integer), _) => bloom.check(&(integer as i64)),
                (Type::FLOAT, _, Some(float)) if float as f32 != 0.0 => {
                    bloom.check(&(float as f32))
                }
                (Type::DOUBLE, _, Some(float)) => bloom.check(&float),
                (_, FilterValue::Bytes(bytes), _) => bloom.check(&bytes[..]),
                _ => true,
            }
        };
        let has_any =
            |bloom: Sbbf| self.condition.operands().iter().any(|value| may_have(&bloom, value));
        let read =
            || Sbbf::read_from_column_chunk(chunk, handle).map(|bloom| bloom.is_none_or(has_any));
        handle.parse("a bloom filter", read).unwrap_or(true)
    }

    fn rows_by_page_index(&self, group: usize) -> Option<Ranges> {
        use ColumnIndexMetaData::*;
        let found = self.file.page_index(group, self.leaf).ok()?;
        let PageIndex { bounds: index, cuts } = (*found).as_ref()?;
        let has_matches = |at: usize| {
            if self.admits_nulls(index.null_count(at).map(i64::cast_unsigned)) {
                return true;
            }
            // Some writers call a page of NaN, or one without statistics, a null page.
            if index.is_null_page(at) {
                return index.null_count(at) != Some((cuts[at + 1] - cuts[at]) as i64);
            }
            let bounds = match index {
                BOOLEAN(typed) => {
                    both(typed.min_value(at), typed.max_value(at), |&value| value.into())
                }
                INT32(typed) => {
                    both(typed.min_value(at), typed.max_value(at), |value| self.int32(value))
                }
                INT64(typed) => {
                    both(typed.min_value(at), typed.max_value(at), |value| self.int64(value))
                }
                FLOAT(typed) => {
                    both(typed.min_value(at), typed.max_value(at), |&value| value.into())
                }
                DOUBLE(typed) => {
                    both(typed.min_value(at), typed.max_value(at), |&value| value.into())
                }
                BYTE_ARRAY(typed) | FIXED_LEN_BYTE_ARRAY(typed) => {
                    both(typed.min_value(at), typed.max_value(at), Into::into)
                }
                INT96(_) => None,
            };
            self.admits(bounds, false, self.has_order)
        };
        let kept = || {
            let pages = (0..cuts.len() - 1).filter(|&at| has_matches(at));
            Ok::<_, String>(union(pages.map(|at| cuts[at]..cuts[at + 1]).collect()))
        };
        self.file.handle().parse("", kept).ok()
    }
}

/// The least and greatest value of `column` in a row group, if its footer has them in a known order.
pub(super) fn chunk_bounds(
    file: (usize, &ParquetFile),
    column: &DatasetColumn,
    group: usize,
) -> Option<[FilterValue; 2]> {
    // The bounds do not depend on the condition.
    let any = Condition::new(0, CompareOp::Eq, FilterValue::Null);
    let Predicate::Leaf(test) = Test::new(file, column, &any, false) else { return None };
    let statistics = test.chunk(group).statistics()?;
    let is_cut_short =
        |max: &FilterValue| matches!(max, FilterValue::Bytes(_)) && !statistics.max_is_exact();
    let is_ordered = test.has_order && !statistics.is_min_max_deprecated();
    test.bounds(statistics).filter(|[min, max]| {
        is_ordered && !is_cut_short(max) && min.compare(max).is_some_and(|order| order.is_le())
    })
}

fn both<T>(
    min: Option<T>,
    max: Option<T>,
    value: impl Fn(T) -> FilterValue,
) -> Option<[FilterValue; 2]> {
    Some([value(min?), value(max?)])
}

fn union(mut ranges: Vec<Range<usize>>) -> Ranges {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}

fn intersection(a: Ranges, b: Ranges) -> Ranges {
    a.into_iter().flat_map(|window| within(&b, window)).collect()
}

/// The counter of what has decided a row group's fate.
pub(super) type Counter = fn(&mut ReadStats) -> &mut usize;

/// The `rows` of a row group that remain after pruning, and the counter to add it to.
pub(super) fn prune(
    tests: &Predicate<Test>,
    group: usize,
    rows: Ranges,
    options: &ReadOptions,
) -> (Ranges, Counter) {
    if !tests.holds(|test| test.passes_statistics(group)) {
        return (Ranges::new(), |stats| &mut stats.row_groups_skipped_by_statistics);
    }
    let passes_both =
        |test: &Test| test.passes_statistics(group) && test.passes_bloom_filter(group);
    if options.use_bloom_filters && !tests.holds(passes_both) {
        return (Ranges::new(), |stats| &mut stats.row_groups_skipped_by_bloom_filter);
    }
    let candidates = |test: &Test| match test.passes_statistics(group) {
        false => Ranges::new(),
        true if !(options.use_page_index && test.reads_indexes) => rows.clone(),
        true => test.rows_by_page_index(group).unwrap_or_else(|| rows.clone()),
    };
    let kept = tests.fold(&candidates, &|parts| parts.fold(rows.clone(), intersection), &|parts| {
        union(parts.flatten().collect())
    });
    let kept = intersection(rows, kept);
    match kept.is_empty() {
        true => (kept, |stats| &mut stats.row_groups_skipped_by_page_index),
        false => (kept, |stats| &mut stats.row_groups_read),
    }
}
