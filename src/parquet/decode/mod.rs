//! Decodes a flat column on the device, a batch of pages at a time. While the device works on one
//! batch, the host's threads read the next.

mod balance;
mod batch;
mod kernels;
mod narrow;
mod shape;
mod table;
mod trial;
mod zstd;

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::DataType;
use polars_parquet_format::Encoding;
use rayon::prelude::*;

pub(crate) use self::kernels::declare_kernels;
pub(super) use self::narrow::{BoundsCheck, expected_bounds};

use self::batch::{Batch, Outcome, Target};
use self::narrow::Narrowing;
use self::shape::{Conversion, Shape};
use super::handle::Handle;
use super::options::{Decompression, ReadStats};
use super::pages::{Page, Pages};
use super::selection::{Part, within};
use crate::column::{Array, Column, HeapBuilder, Kind, Physical};
use crate::error::Result;
use crate::gpu::STAGED_ALIGNMENT;
use crate::ops::{DistinctOrder, check_rows, united};

pub(crate) use trial::TRIAL as SNAPPY_TRIAL;

pub(super) struct Reader<'a> {
    pub stats: &'a mut ReadStats,
    decompression: Decompression,
    /// If present, columns are stored narrow where their footers allow it.
    bounds_check: Option<&'a BoundsCheck>,
    /// Which sides decompressed the last batch.
    sides: balance::Sides,
}

/// How to return strings whose pages are all dictionary-encoded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dictionaries {
    Decoded,
    /// A dictionary array, with each value once.
    United,
    /// A dictionary array, with the entries of every row group end to end.
    AsStored,
}

/// One column of one row group.
struct Chunk<'a> {
    part: &'a Part<'a>,
    shape: Shape,
    pages: Arc<Pages>,
    /// The entries in the dictionaries of the chunks before it.
    first_code: usize,
}

/// A page, and which of its rows are wanted.
struct Wanted<'a> {
    chunk: &'a Chunk<'a>,
    page: &'a Page,
    rows: Vec<Range<usize>>,
}

impl<'a> Reader<'a> {
    pub fn new(
        decompression: Decompression,
        bounds_check: Option<&'a BoundsCheck>,
        stats: &'a mut ReadStats,
    ) -> Self {
        Self { stats, decompression, bounds_check, sides: balance::Sides::default() }
    }

    /// `None` if it is nested, or has an encoding that no kernel reads.
    pub fn column(
        &mut self,
        parts: &[Part],
        data_type: &DataType,
        kept: Dictionaries,
    ) -> Result<Option<Array>> {
        if data_type.is_nested() || parts.iter().any(|part| part.column.depth > 0) {
            return Ok(None);
        }
        let (value_type, needs_dictionary) = match data_type {
            DataType::Dictionary(_, values) => (&**values, true),
            other => (other, false),
        };
        let chunks = parts.par_iter().map(|part| Chunk::new(part, value_type));
        let Some(mut chunks) = chunks.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        if data_type.is_null() {
            let rows = parts.iter().map(Part::row_count).sum();
            return Ok(Some(Array::new(DataType::Null, Column::nulls(Physical::BOOL, rows)?)));
        }
        let mut entries = 0;
        for chunk in &mut chunks {
            chunk.first_code = entries;
            entries += chunk.pages.dictionary.as_ref().map_or(0, |dictionary| dictionary.values);
        }
        let wanted: Vec<_> = chunks.iter().flat_map(Chunk::wanted).collect();
        self.stats.pages_decoded += wanted.len();
        self.stats.pages_skipped +=
            chunks.iter().map(|chunk| chunk.pages.data.len()).sum::<usize>() - wanted.len();
        let nulls = |part: &Part| part.file.nulls(part.group, part.column.leaves.start);
        let is_nullable = parts.iter().any(|part| nulls(part) != Some(0));

        let kept = if needs_dictionary { Dictionaries::United } else { kept };
        let is_text = match value_type {
            DataType::Utf8View | DataType::BinaryView => kept == Dictionaries::AsStored,
            other => matches!(other, DataType::Utf8 | DataType::Binary),
        };
        let has_codes = !wanted.is_empty() && wanted.iter().all(|item| has_codes(item.page));
        let coded = DataType::Dictionary(Box::new(DataType::Int32), Box::new(value_type.clone()));
        if kept != Dictionaries::Decoded && is_text && has_codes {
            check_rows("a dictionary", 2 * entries)?;
            let dictionaries: Vec<_> = chunks.iter().filter_map(Chunk::dictionary).collect();
            let entries = Array::new(
                value_type.clone(),
                self.decode(&dictionaries, value_type, false, None)?,
            );
            let codes = self.decode(&wanted, &coded, is_nullable, None)?;
            return Ok(Some(match kept == Dictionaries::AsStored || dictionaries.len() <= 1 {
                true => Array::new(coded, codes).with_dictionary(Some(entries)),
                false => united(&coded, &entries, &codes, [(codes.len(), 0)].into_iter())?,
            }));
        }
        let check = self.bounds_check.filter(|_| !needs_dictionary);
        let narrowing = check.and_then(|check| {
            Some(check.narrowing(expected_bounds(parts.iter().copied(), value_type)?))
        });
        let narrowing = narrowing.transpose()?;
        let bounds = narrowing.as_ref().map(|narrowing| narrowing.bounds);
        let values = self.decode(&wanted, value_type, is_nullable, narrowing)?;
        let values = Array::new(value_type.clone(), values).with_bounds(bounds);
        if !needs_dictionary {
            return Ok(Some(values));
        }
        let (codes, entries) = values.dictionary_encode(DistinctOrder::FirstAppearance)?;
        Ok(Some(codes.labelled(&coded).with_dictionary(Some(entries))))
    }

    /// The values, or their codes if `data_type` is a dictionary.
    fn decode(
        &mut self,
        mut wanted: &[Wanted],
        data_type: &DataType,
        is_nullable: bool,
        narrowing: Option<Narrowing>,
    ) -> Result<Column> {
        let rows = wanted.iter().flat_map(|item| &item.rows).map(Range::len).sum();
        let wide = Physical::of(data_type)?;
        let physical = narrowing.as_ref().map_or(wide, |narrowing| narrowing.bounds.storage(wide));
        let column = Column::new(physical, rows, is_nullable)?;
        let gives_codes = matches!(data_type, DataType::Dictionary(..));
        let text = HeapBuilder::expecting(expected_text_bytes(wanted));
        let mut target = Target { column, narrowing, rows: 0, text };
        let (mut most, mut decompression) = (batch::max_bytes()?, self.decompression);
        while !wanted.is_empty() {
            let count = batch::take(wanted, most);
            let batch = Batch::new(&wanted[..count], gives_codes, decompression)?;
            match batch.run(self, &mut target)? {
                Outcome::Appended => wanted = &wanted[count..],
                Outcome::TooLarge => most /= 4,
                Outcome::NeedsHost => decompression = Decompression::Host,
            }
        }
        let heap = (target.column.kind == Kind::String).then(|| target.text.finish());
        Ok(Column { heap: heap.transpose()?.map(Arc::new), ..target.column })
    }
}

/// About what these pages add to a heap, if they are of strings. It is seldom less, unless they share
/// prefixes.
fn expected_text_bytes(wanted: &[Wanted]) -> usize {
    let bytes = |page: &Page| (page.lead + page.bytes).next_multiple_of(STAGED_ALIGNMENT);
    let (mut total, mut has_dictionaries) = (0, false);
    for same in wanted.chunk_by(|item, next| std::ptr::eq(item.chunk, next.chunk)) {
        let pages = same.iter().map(|item| item.page);
        let is_needed = pages.clone().any(has_codes);
        let dictionary =
            same[0].chunk.pages.dictionary.as_ref().filter(|_| is_needed).map_or(0, bytes);
        total += dictionary + pages.filter(|page| !has_codes(page)).map(bytes).sum::<usize>();
        has_dictionaries |= is_needed;
    }
    // A row group that two batches share adds its dictionary twice.
    total + if has_dictionaries { total / 64 } else { 0 }
}

fn has_codes(page: &Page) -> bool {
    matches!(page.encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY)
}

impl<'a> Chunk<'a> {
    fn new(part: &'a Part<'a>, value_type: &DataType) -> Result<Option<Self>> {
        let (handle, name) = (part.file.handle(), part.column.field.name());
        let chunk = part.file.metadata().row_group(part.group).column(part.column.leaves.start);
        if chunk.num_values() != part.file.rows_of(part.group) as i64 {
            return Err(
                handle.damaged(format_args!("column {name:?} does not have its row group's rows"))
            );
        }
        let pages = part.file.pages(part.group, part.column.leaves.start)?;
        if pages.dictionary.is_none() && pages.data.iter().any(has_codes) {
            return Err(handle.damaged(format_args!("column {name:?} has codes and no dictionary")));
        }
        let Some(shape) = Shape::new(chunk.column_descr(), value_type) else { return Ok(None) };
        let is_decoded = |page: &Page| shape.method(page.encoding).is_some();
        Ok(pages.data.iter().all(is_decoded).then_some(Self { part, shape, pages, first_code: 0 }))
    }

    fn handle(&self) -> &Handle {
        self.part.file.handle()
    }

    fn wanted(&'a self) -> impl Iterator<Item = Wanted<'a>> {
        let mut end = 0;
        self.pages.data.iter().filter_map(move |page| {
            let first = end;
            end += page.values;
            let rows = within(self.part.rows, first..end)
                .map(|range| range.start - first..range.end - first);
            Some(Wanted { chunk: self, page, rows: rows.collect() })
                .filter(|wanted| !wanted.rows.is_empty())
        })
    }

    fn dictionary(&'a self) -> Option<Wanted<'a>> {
        let page = self.pages.dictionary.as_ref().filter(|dictionary| dictionary.values > 0)?;
        Some(Wanted { chunk: self, page, rows: std::iter::once(0..page.values).collect() })
    }

    fn conversion(&self, gives_codes: bool) -> Conversion {
        if gives_codes { Conversion::Code } else { self.shape.conversion }
    }
}
