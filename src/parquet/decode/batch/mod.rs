//! A batch of pages, and the order of the kernels that decode it.

mod layout;
mod load;

use std::ops::Range;
use std::ptr;

use self::load::{Load, ParsedFrame};
use super::kernels::{Kernels, chain_rounds, decompression_rounds, decompression_route};
use super::narrow::Narrowing;
use super::shape::{Conversion, Shape};
use super::table::{self, Method};
use super::zstd::{self, Frames};
use super::{Chunk, Reader, Wanted, balance, has_codes};
use crate::column::{Column, HeapBuilder, copy_bits};
use crate::error::Result;
use crate::gpu::{self, Buffer, ErrorWord};
use crate::parquet::codec::Codec;
use crate::parquet::handle::{corrupt, unreadable};
use crate::parquet::options::{Decompression, INT96_OVERFLOW};
use crate::parquet::pages::{Levels, Page};

/// The limit on a batch's bytes and scratch together. The host uploads at most half of it.
const MAX_BYTES: usize = 512 << 20;
/// This many pages and their dictionaries fit one launch, and a page's number fits 16 bits of an
/// error word.
const MAX_PAGES: usize = 16_384;

/// The column that batches fill.
pub(super) struct Target {
    pub column: Column,
    pub narrowing: Option<Narrowing>,
    pub rows: usize,
    /// The bytes of its heap so far.
    pub text: HeapBuilder,
}

/// How a batch ended. Only the first changes its target.
pub(super) enum Outcome {
    Appended,
    /// Its rows expand past the size of a buffer, and a batch of fewer pages might fit.
    TooLarge,
    /// A page turned out to be one that only the host can decompress.
    NeedsHost,
}

pub(super) fn max_bytes() -> Result<usize> {
    Ok(MAX_BYTES.min(gpu::limits()?.binding_bytes / 2).min(gpu::spare_bytes()? / 8))
}

/// How many of `wanted` fit a batch of at most `bytes`. It is at least one.
pub(super) fn take(wanted: &[Wanted], mut bytes: usize) -> usize {
    let mut codec = None;
    let fits = |(at, item): &(usize, &Wanted)| {
        let is_new = *at == 0 || !ptr::eq(item.chunk, wanted[at - 1].chunk);
        let pages = item.chunk.pages.dictionary.iter().filter(|_| is_new).chain([item.page]);
        let weight =
            |page: &Page| 2 * (page.lead + page.bytes) + 8 * capacity(page, &item.chunk.shape);
        let mut codecs = pages.clone().filter_map(|page| page.codec.on_gpu());
        item.chunk.shape == wanted[0].chunk.shape
            && codecs.all(|page_codec| page_codec == *codec.get_or_insert(page_codec))
            && bytes.checked_sub(pages.map(weight).sum()).inspect(|&rest| bytes = rest).is_some()
    };
    wanted.iter().take(MAX_PAGES).enumerate().take_while(fits).count().max(1)
}

/// The slots that a page may need. A run takes at least a byte.
fn capacity(page: &Page, shape: &Shape) -> usize {
    let for_values = match shape.method(page.encoding) {
        Some(Method::Codes | Method::Runs) => page.values.min(page.bytes),
        Some(Method::DeltaNumbers | Method::DeltaLengths) => page.values,
        Some(Method::DeltaBytes) => 2 * page.values,
        _ if shape.has_lengths() => page.values,
        _ => 0,
    };
    for_values.max(page.values.min(level_bytes(page)))
}

/// The most bytes that a page's levels can take.
fn level_bytes(page: &Page) -> usize {
    match page.levels {
        None => 0,
        Some(Levels::First) => page.bytes,
        Some(Levels::Apart(bytes)) => bytes,
    }
}

#[derive(Clone, Copy)]
struct Item<'a> {
    chunk: &'a Chunk<'a>,
    page: &'a Page,
    method: Method,
    rows: &'a [Range<usize>],
    /// The latest dictionary among the items.
    dictionary: usize,
    is_gpus: bool,
}

pub(super) struct Batch<'a> {
    items: Vec<Item<'a>>,
    shape: Shape,
    conversion: Conversion,
    sides: balance::Sides,
    /// The bytes that have been reserved so far.
    end: usize,
}

impl<'a> Batch<'a> {
    pub fn new(
        wanted: &'a [Wanted<'a>],
        gives_codes: bool,
        decompression: Decompression,
    ) -> Result<Self> {
        let (shape, mut items) = (wanted[0].chunk.shape, Vec::new());
        for same in wanted.chunk_by(|item, next| ptr::eq(item.chunk, next.chunk)) {
            let (chunk, dictionary) = (same[0].chunk, items.len());
            let is_needed = !gives_codes && same.iter().any(|item| has_codes(item.page));
            let entries =
                chunk.pages.dictionary.iter().filter(|_| is_needed).map(|page| (page, &[][..]));
            items.extend(entries.chain(same.iter().map(|item| (item.page, &item.rows[..]))).map(
                |(page, rows)| {
                    let method =
                        shape.method(page.encoding).expect("the chunk's encodings were checked");
                    Item { chunk, page, method, rows, dictionary, is_gpus: false }
                },
            ));
        }
        let pages: Vec<_> = items.iter().map(|item| item.page).collect();
        let (on_gpu, sides) = balance::on_gpu(&pages, decompression)?;
        for (item, is_gpus) in items.iter_mut().zip(on_gpu) {
            item.is_gpus = is_gpus;
        }
        let conversion = wanted[0].chunk.conversion(gives_codes);
        Ok(Self { items, shape, conversion, sides, end: 0 })
    }

    /// Appends its rows to `target`.
    pub fn run(mut self, reader: &mut Reader, target: &mut Target) -> Result<Outcome> {
        let (first_row, (spans, end_row)) = (target.rows, self.spans(target.rows));
        let (mut entries, words, slots) = self.entries();
        let table_bytes = [size_of_val(&entries[..]), size_of_val(&spans[..])];
        let tables = table_bytes.map(|bytes| self.reserve(bytes));
        let sent = self.place(&mut entries);
        self.check_size(self.end.max(8 * slots))?;
        let (mut blocks, mut text) = self.place_text(&mut entries, target);

        let span_table = Buffer::new(table_bytes[1])?;
        let parsed: Vec<_> = self.items.iter().map(|_| ParsedFrame::new()).collect();
        let loads =
            self.loads([bytemuck::cast_slice(&entries), bytemuck::cast_slice(&spans)], &parsed);
        let earlier = std::mem::take(&mut reader.sides);
        let staged = gpu::stage(&loads, Load::bytes, Load::produce, |staged| {
            earlier.learn()?;
            let Some((kernels, frames)) = self.allocate(&parsed, slots)? else { return Ok(None) };
            let [pages, spans] = tables;
            for (out, range) in
                [(&kernels.pages, pages), (&span_table, spans), (&kernels.bytes, 0..sent)]
            {
                copy_bits(staged, 8 * range.start, out, 0, 8 * range.len())?;
            }
            Ok(Some((kernels, frames)))
        });
        let is_refused = parsed.iter().any(|frame| matches!(frame.get(), Some(None)));
        let Some((mut kernels, frames)) = (if is_refused { None } else { staged? }) else {
            return Ok(Outcome::NeedsHost);
        };
        reader.sides = self.sides.queued();
        self.decompress(&kernels, frames)?;
        self.index(&kernels, words, target.column.nullable())?;

        if self.has(Method::DeltaBytes) {
            let (before, binding) = (self.end, gpu::limits()?.binding_bytes);
            entries = gpu::read(&kernels.pages, entries.len())?;
            for entry in
                entries.iter_mut().filter(|entry| entry.encoding == Method::DeltaBytes as u32)
            {
                let region =
                    self.reserve(entry.prefix_bytes as usize + entry.suffix_bytes as usize);
                (entry.text, entry.text_end) = (region.start as u32, region.end as u32);
            }
            if self.end > binding
                && self.items.iter().filter(|item| !item.rows.is_empty()).count() > 1
            {
                return Ok(Outcome::TooLarge);
            }
            self.check_size(self.end)?;
            (blocks, text) = self.place_text(&mut entries, target);
            let smaller = std::mem::replace(&mut kernels.bytes, Buffer::new(self.end)?);
            copy_bits(&smaller, 0, &kernels.bytes, 0, 8 * before)?;
            kernels.pages.write(&[bytemuck::cast_slice(&entries)])?;
            kernels.rebuild(blocks)?;
        }
        if self.has(Method::Split) {
            kernels.unsplit(blocks, self.shape.width)?;
        }
        if self.shape.is_utf8 {
            kernels.check_utf8(blocks)?;
        }
        let kind = (self.conversion, self.shape.width);
        let out = (&target.column, target.narrowing.as_ref());
        kernels.assemble(kind, (&span_table, spans.len()), out, first_row..end_row)?;
        for bytes in text {
            target.text.append(&kernels.bytes, bytes)?;
        }
        target.rows = end_row;
        self.count(reader);
        Ok(Outcome::Appended)
    }

    fn has(&self, method: Method) -> bool {
        self.items.iter().any(|item| item.method == method)
    }

    /// The buffers, once the frames that the host has read say how much scratch they need. `None` if
    /// that is more than a buffer holds.
    fn allocate(
        &self,
        parsed: &[ParsedFrame],
        slots: usize,
    ) -> Result<Option<(Kernels, Option<Frames>)>> {
        let frames: Vec<_> = parsed.iter().map(|frame| frame.get()?.as_ref()).collect();
        let (literal_bytes, sequence_slots) = zstd::scratch(&frames);
        let (bytes, slots) = (self.end + literal_bytes, slots.max(sequence_slots));
        if bytes.max(8 * slots) > gpu::limits()?.binding_bytes {
            return Ok(None);
        }
        let kernels = Kernels::new(bytes, self.items.len(), slots, self.error_word()?)?;
        let frames = frames.iter().any(Option::is_some).then(|| Frames::upload(&frames, self.end));
        Ok(Some((kernels, frames.transpose()?)))
    }

    fn decompress(&self, kernels: &Kernels, frames: Option<Frames>) -> Result<()> {
        if let Some(frames) = frames {
            return frames.decode(kernels).and_then(|()| frames.execute(kernels));
        }
        let pages = self.items.iter().filter(|item| item.is_gpus).map(|item| item.page);
        let Some(codec) = pages.clone().find_map(|page| page.codec.on_gpu()) else { return Ok(()) };
        let route = decompression_route(codec, pages.clone().map(|page| page.bytes).sum())?;
        let rounds = pages.map(|page| decompression_rounds(page.stored, page.bytes));
        kernels.decompress(&route, codec, rounds.max().unwrap_or(0))
    }

    /// Runs the stages that locate each value: definition levels, and the indexes that the encodings
    /// build in slots.
    fn index(&self, kernels: &Kernels, words: usize, is_nullable: bool) -> Result<()> {
        let most = |applies: &dyn Fn(&Item) -> bool, size: &dyn Fn(&Page) -> usize| {
            self.items
                .iter()
                .filter(|item| applies(item))
                .map(|item| size(item.page))
                .max()
                .unwrap_or(0)
        };
        let of = |methods: &'static [Method]| move |item: &Item| methods.contains(&item.method);
        let (chain, rows) =
            (|page: &Page| chain_rounds(page.bytes, page.values), |page: &Page| page.values);
        let has_levels = |item: &Item| item.page.levels.is_some();
        kernels
            .runs(true, most(&has_levels, &|page| chain_rounds(level_bytes(page), page.values)))?;
        kernels.ranks(words, most(&has_levels, &rows), is_nullable)?;
        kernels.runs(false, most(&of(&[Method::Codes, Method::Runs]), &chain))?;
        if self.shape.has_lengths() {
            kernels.strings(most(&of(&[Method::Plain]), &chain))?;
        }
        kernels.delta("numbers", most(&of(&[Method::DeltaNumbers]), &rows))?;
        kernels.delta("prefixes", most(&of(&[Method::DeltaBytes]), &rows))?;
        kernels.delta("lengths", most(&of(&[Method::DeltaBytes, Method::DeltaLengths]), &rows))
    }

    fn check_size(&self, bytes: usize) -> Result<()> {
        let (most, chunk) = (gpu::limits()?.binding_bytes, self.items[0].chunk);
        (bytes <= most).then_some(()).ok_or_else(|| {
            chunk.handle().unsupported(format_args!(
                "a page of column {:?} needs a buffer of {bytes} bytes, and this adapter's limit is {most}",
                chunk.part.column.field.name()
            ))
        })
    }

    fn error_word(&self) -> Result<ErrorWord> {
        let paths: Vec<_> =
            self.items.iter().map(|item| item.chunk.handle().path.clone()).collect();
        let name = self.items[0].chunk.part.column.field.name().clone();
        ErrorWord::new(move |word| {
            let (page, cause) = table::fault(word);
            if cause == table::UNCLAIMED_NULLS {
                return corrupt(&paths[page], &name, cause);
            }
            let verdict = if cause == INT96_OVERFLOW { "" } else { "it is damaged: " };
            unreadable(&paths[page], format_args!("{verdict}in column {name:?}, {cause}"))
        })
    }

    fn count(&self, reader: &mut Reader) {
        for item in self.items.iter().filter(|item| item.page.codec != Codec::None) {
            if item.is_gpus {
                reader.stats.pages_decompressed_on_gpu += 1;
            } else {
                reader.stats.pages_decompressed_on_host += 1;
                gpu::count_host_decompression(item.page.bytes);
            }
        }
    }
}
