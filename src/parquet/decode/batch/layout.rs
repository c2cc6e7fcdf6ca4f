//! Where each page of a batch goes on the device.
//!
//! Its bytes are one buffer: the tables, what the host sends of each page, the bodies that the GPU
//! decompresses, and the values that it rewrites.

use std::ops::Range;

use super::{Batch, Item, Target, capacity, level_bytes};
use crate::gpu::STAGED_ALIGNMENT;
use crate::parquet::decode::shape::Conversion;
use crate::parquet::decode::table::{self, Entry, Method, Span};
use crate::parquet::pages::Levels;
use crate::parquet::ranges::push_merged;

const BLOCK_BYTES: usize = 64;

impl Batch<'_> {
    pub(super) fn reserve(&mut self, bytes: usize) -> Range<usize> {
        let start = self.end;
        self.end += bytes.next_multiple_of(STAGED_ALIGNMENT);
        start..start + bytes
    }

    /// The spans that fill the column from `row` on, and the row at which they end.
    pub(super) fn spans(&self, mut row: usize) -> (Vec<Span>, usize) {
        let ranges = self
            .items
            .iter()
            .zip(0..)
            .flat_map(|(item, page)| item.rows.iter().map(move |rows| (page, rows)));
        let spans = ranges.map(|(page, rows)| {
            row += rows.len();
            Span { end_row: row as u32, page, shift: rows.end.wrapping_sub(row) as u32 }
        });
        (spans.collect(), row)
    }

    /// The page table without its addresses, the number of slots for levels, and the total number
    /// of slots.
    pub(super) fn entries(&self) -> (Vec<Entry>, usize, usize) {
        let words_of = |item: &Item| item.page.levels.map_or(0, |_| item.page.values.div_ceil(32));
        let words = self.items.iter().map(words_of).sum();
        let (mut word, mut slot) = (0, words);
        let entries = self.items.iter().map(|item| {
            let (page, capacity) = (item.page, capacity(item.page, &self.shape));
            let entry = Entry {
                encoding: item.method as u32,
                rows: page.values as u32,
                count: page.values as u32,
                levels: match page.levels {
                    None => table::NO_LEVELS,
                    Some(Levels::First) => table::LEVELS_FIRST,
                    Some(Levels::Apart(_)) => table::LEVELS_APART,
                },
                dictionary: item.dictionary as u32,
                entries: item
                    .chunk
                    .pages
                    .dictionary
                    .as_ref()
                    .map_or(0, |dictionary| dictionary.values as u32),
                first_code: item.chunk.first_code as u32,
                first_word: word as u32,
                slots: slot as u32,
                capacity: capacity as u32,
                ..Entry::default()
            };
            (word, slot) = (word + words_of(item), slot + capacity);
            entry
        });
        (entries.collect(), words, slot)
    }

    /// The items' indices, ordered so that those whose bytes go to a string heap are adjacent.
    pub(super) fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.items.len()).collect();
        order.sort_by_key(|&at| (self.items[at].method as u32, self.items[at].is_gpus));
        order
    }

    /// Gives the pages their addresses, and returns where the bytes that the host sends end.
    pub(super) fn place(&mut self, entries: &mut [Entry]) -> usize {
        let bounds = |range: Range<usize>| (range.start as u32, range.end as u32);
        for at in self.order() {
            let (Item { page, is_gpus, .. }, entry) = (self.items[at], &mut entries[at]);
            let region = self.reserve(page.lead + if is_gpus { page.stored } else { page.bytes });
            (entry.levels_start, entry.levels_end) =
                bounds(region.start..region.start + level_bytes(page));
            (entry.start, entry.end) = bounds(region.start + page.lead..region.end);
            (entry.text, entry.text_end) = bounds(region);
        }
        let sent = self.end;
        for at in self.order() {
            if let (Item { page, is_gpus: true, .. }, entry) = (self.items[at], &mut entries[at]) {
                (entry.source, entry.source_end) = (entry.start, entry.end);
                (entry.start, entry.end) = bounds(self.reserve(page.bytes));
                (entry.text, entry.text_end) = (entry.start, entry.end);
            }
        }
        for entry in entries.iter_mut().filter(|entry| entry.encoding == Method::Split as u32) {
            (entry.text, entry.text_end) = bounds(self.reserve((entry.end - entry.start) as usize));
        }
        // Kernels read whole words around what they need.
        self.reserve(STAGED_ALIGNMENT);
        sent
    }

    /// Numbers the blocks of text that kernels visit, and places text in the heap. Returns the number
    /// of blocks, and the bytes to append to the heap.
    pub(super) fn place_text(
        &self,
        entries: &mut [Entry],
        target: &Target,
    ) -> (usize, Vec<Range<usize>>) {
        let text = |entry: &Entry| entry.text as usize..entry.text_end as usize;
        let mut blocks = 0;
        for (entry, item) in entries.iter_mut().zip(&self.items) {
            entry.first_block = blocks as u32;
            let is_rewritten = matches!(item.method, Method::Split | Method::DeltaBytes);
            if is_rewritten || (self.shape.is_utf8 && item.method != Method::Codes) {
                blocks += text(entry).len().div_ceil(BLOCK_BYTES);
            }
        }
        let (mut heap_bytes, mut ranges) = (target.text.bytes(), Vec::<Range<usize>>::new());
        let has_heap = self.conversion == Conversion::View && !(1..=12).contains(&self.shape.width);
        for at in self
            .order()
            .into_iter()
            .filter(|&at| has_heap && self.items[at].method != Method::Codes)
        {
            let range = text(&entries[at]);
            let range = range.start..range.end.next_multiple_of(STAGED_ALIGNMENT);
            entries[at].heap_shift = heap_bytes.wrapping_sub(range.start) as u64;
            heap_bytes += range.len();
            push_merged(&mut ranges, range);
        }
        (blocks, ranges)
    }
}
