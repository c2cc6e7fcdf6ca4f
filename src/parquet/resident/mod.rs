//! Serves a read from the columns that earlier reads left on the device, and leaves its own there.
//!
//! What is kept is the array that the read gives, so keeping it costs no copy. A later read takes
//! each row group from the largest block that has its rows, and decodes the rest. If it needs all
//! the rows of the blocks that it uses, the joined column replaces them.

mod index;
mod rows;

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::DataType;
use rustc_hash::FxHashMap;

pub(super) use self::index::Decoding;
use self::index::{Listing, Listings, Place};
use super::decode::Reader;
use super::file::ParquetFile;
use super::options::ReadStats;
use super::pages::Pages;
use super::ranges::push_merged;
use super::selection::{Group, Part, RowSelection, within};
use super::snapshot::Version;
use crate::column::Array;
use crate::error::Result;
use crate::gpu;
use crate::ops::{Admission, EntryId, count_lookup, import_cache_limit};

/// A column as the reader gave it.
pub(super) enum Decoded {
    OnDevice(Array),
    /// It may share memory with the results that are exported from it, so it is not kept.
    OnHost(Array),
}

impl Decoded {
    pub fn array(&self) -> &Array {
        let (Self::OnDevice(array) | Self::OnHost(array)) = self;
        array
    }
}

/// The cache's part in one read.
pub(super) struct Residency<'a> {
    files: &'a [ParquetFile],
    /// By file number, for those that are read and whose versions can be relied on.
    versions: FxHashMap<usize, Version>,
    taker: rows::Taker,
    /// The blocks to keep if the read succeeds, each with those that it replaces.
    new: Vec<(EntryId, Array, Listings, Vec<EntryId>)>,
    /// Of all the columns that it has given.
    bytes: usize,
    has_decoded: bool,
}

/// A block, or else the decoder, and the rows that a read needs of it.
struct Supply {
    block: Option<(EntryId, Array)>,
    ranges: Vec<Range<usize>>,
    rows: usize,
}

/// A row group of a read, and the listing that has its rows, if any does.
type Located<'a> = (&'a Group, Option<Arc<Listing>>);

impl<'a> Residency<'a> {
    /// `None` if the cache is off, or every file of `selection` has changed too recently.
    pub fn new(files: &'a [ParquetFile], selection: &RowSelection) -> Result<Option<Self>> {
        let mut versions = FxHashMap::default();
        for file in by_file(&selection.0).map(|groups| groups[0].file) {
            versions.extend(files[file].settled_version()?.map(|version| (file, version)));
        }
        if versions.is_empty() || import_cache_limit(None) == 0 {
            return Ok(None);
        }
        let path = |file: &usize| &*files[*file].handle().path;
        index::forget_earlier(versions.iter().map(|(file, version)| (version, path(file))));
        let (taker, new) = Default::default();
        Ok(Some(Self { files, versions, taker, new, bytes: 0, has_decoded: false }))
    }

    /// Whether every column so far has come from the cache.
    pub fn had_everything(&self) -> bool {
        !self.has_decoded
    }

    /// The same without any new blocks, for some columns of the read.
    pub fn fork(&self) -> Self {
        let (taker, new) = Default::default();
        Self {
            files: self.files,
            versions: self.versions.clone(),
            taker,
            new,
            bytes: 0,
            has_decoded: false,
        }
    }

    /// The rows of `parts`, which are those of `groups`. `decoding` describes them by file number,
    /// and `decode` is given the parts that no block has.
    pub fn column(
        &mut self,
        (groups, parts): (&[Group], &[Part]),
        decoding: impl Fn(usize) -> Decoding,
        reader: &mut Reader,
        decode: impl FnOnce(&[Part], &mut Reader) -> Result<Decoded>,
    ) -> Result<Array> {
        let (located, mut blocks) = self.locate(groups, &decoding);
        let (mut supplies, mut order) = (Vec::<Supply>::new(), Vec::new());
        for (group, listing) in &located {
            let id = listing.as_ref().map(|listing| listing.block);
            let known = supplies.iter().rposition(|supply| supply.id() == id);
            let at = known.unwrap_or_else(|| {
                let block = id.map(|id| (id, blocks.remove(&id).expect("it was located")));
                supplies.push(Supply { block, ranges: Vec::new(), rows: 0 });
                supplies.len() - 1
            });
            let supply = &mut supplies[at];
            if let Some(place) = listing.as_ref().map(|listing| &listing.places[&group.group]) {
                place.locate(&group.rows).for_each(|range| push_merged(&mut supply.ranges, range));
                count_pages(&place.pages, &group.rows, reader.stats);
            }
            order.push((at, supply.rows..supply.rows + group.row_count()));
            supply.rows += group.row_count();
        }
        drop(blocks);

        // The blocks are let go before decoding, which may need their memory.
        let used: Vec<_> = supplies.iter().filter_map(Supply::id).collect();
        used.iter().copied().for_each(EntryId::touch);
        let take = |Supply { block, ranges, .. }| {
            block.map(|(_, block)| self.taker.take(&block, &ranges)).transpose()
        };
        let pieces = supplies.into_iter().map(take).collect::<Result<Vec<_>>>()?;
        let missing = || located.iter().zip(parts).filter(|((_, listing), _)| listing.is_none());
        let missing_parts: Vec<_> = missing().map(|(_, part)| *part).collect();
        count_lookup(missing_parts.is_empty());
        self.has_decoded |= !missing_parts.is_empty();
        let fresh =
            (!missing_parts.is_empty()).then(|| decode(&missing_parts, reader)).transpose()?;
        let or_fresh =
            |piece: Option<Array>| piece.or_else(|| Some(fresh.as_ref()?.array().clone()));
        let whole = self.join(pieces.into_iter().filter_map(or_fresh).collect(), &order)?;
        self.bytes += whole.held_bytes();

        let is_new = fresh.is_some() || used.len() > 1;
        if is_new && !matches!(fresh, Some(Decoded::OnHost(_))) {
            let is_merged = self.offer(&whole, located.iter(), &decoding, &used)?;
            if let Some(fresh) = fresh.filter(|_| !is_merged) {
                self.offer(fresh.array(), missing().map(|(located, _)| located), &decoding, &[])?;
            }
        }
        Ok(whole)
    }

    /// Also returns the blocks that it names.
    fn locate<'g>(
        &self,
        groups: &'g [Group],
        decoding: impl Fn(usize) -> Decoding,
    ) -> (Vec<Located<'g>>, FxHashMap<EntryId, Array>) {
        let rows: usize = groups.iter().map(Group::row_count).sum();
        // A result shows a dictionary's order and unused values, so only the same rows can give it.
        let is_exact = matches!(decoding(groups[0].file).types[2], DataType::Dictionary(..));
        let (mut located, mut blocks) = (Vec::new(), FxHashMap::<_, Option<Array>>::default());
        for groups in by_file(groups) {
            let file = groups[0].file;
            let find = |version| index::find(version, &decoding(file));
            let mut listings = self.versions.get(&file).map(find).unwrap_or_default();
            listings.retain(|listing| {
                (!is_exact || listing.block_rows == rows)
                    && blocks.entry(listing.block).or_insert_with(|| listing.block.peek()).is_some()
            });
            for group in groups {
                located.push((group, covering(&listings, group).cloned()));
            }
        }
        if is_exact && !is_one_block_in_order(&located) {
            located.iter_mut().for_each(|(_, listing)| *listing = None);
        }
        (located, blocks.into_iter().filter_map(|(id, block)| Some((id, block?))).collect())
    }

    /// `order` lists the rows to take from each of `pieces`.
    fn join(&mut self, mut pieces: Vec<Array>, order: &[(usize, Range<usize>)]) -> Result<Array> {
        if pieces.len() == 1 {
            return Ok(pieces.remove(0));
        }
        let starts =
            pieces.iter().scan(0, |end, piece| Some(std::mem::replace(end, *end + piece.len())));
        let (starts, mut ranges) = (Vec::from_iter(starts), Vec::new());
        for (piece, rows) in order {
            push_merged(&mut ranges, starts[*piece] + rows.start..starts[*piece] + rows.end);
        }
        self.taker.take(&rows::concat(pieces)?, &ranges)
    }

    /// Notes `array`, which has these rows, as a block to keep. It declines if that would keep the
    /// rows of one of the blocks that it was `made_from` twice.
    fn offer<'g>(
        &mut self,
        array: &Array,
        located: impl Iterator<Item = &'g Located<'g>>,
        decoding: impl Fn(usize) -> Decoding,
        made_from: &[EntryId],
    ) -> Result<bool> {
        let (block, block_rows) = (EntryId::unique(), array.len());
        let (mut listings, mut end) = (Listings::default(), 0);
        for (group, source) in located {
            let (file, start) = (&self.files[group.file], end);
            end += group.row_count();
            let Some(&version) = self.versions.get(&group.file) else { continue };
            let (_, listing) = listings.entry(version).or_insert_with(|| {
                let (decoding, places) = (decoding(group.file), Default::default());
                (file.handle().path.clone(), Listing { block, block_rows, decoding, places })
            });
            let pages = match source {
                Some(source) => source.places[&group.group].pages.clone(),
                None => file.pages(group.group, listing.decoding.leaves.start)?,
            };
            listing.places.insert(group.group, Place { start, rows: group.rows.clone(), pages });
        }
        let replaced = index::superseded_by(&listings);
        let is_taken = !listings.is_empty() && made_from.iter().all(|old| replaced.contains(old));
        if is_taken {
            self.new.push((block, array.clone(), listings, replaced));
        }
        Ok(is_taken)
    }

    /// Keeps the new blocks of a read's `forks`. The whole scan is `scale` times as long as this read.
    pub fn keep(forks: Vec<Self>, scale: f64) {
        if forks.iter().all(|fork| fork.new.is_empty()) {
            return;
        }
        let bytes: usize = forks.iter().map(|fork| fork.bytes).sum();
        let admission = match bytes as f64 * scale <= import_cache_limit(None) as f64 {
            true => Admission::Evicting,
            false => Admission::FreeRoom,
        };
        for (block, array, listings, replaced) in forks.into_iter().flat_map(|fork| fork.new) {
            block.keep(&array, index::list(block, listings), &replaced, admission);
        }
        gpu::relieve_system();
    }
}

impl Supply {
    fn id(&self) -> Option<EntryId> {
        self.block.as_ref().map(|(id, _)| *id)
    }
}

/// How many rows of `groups`, which are of `file`, some block has. It makes no system call.
pub(super) fn resident_rows(file: &ParquetFile, groups: &[Group], decoding: &Decoding) -> usize {
    // A forked child has no device, and must not take a lock that its parent may have held.
    if gpu::memory().is_none() {
        return 0;
    }
    let mut listings = index::find(&file.opened_version(), decoding);
    listings.retain(|listing| listing.block.peek().is_some());
    groups.iter().filter(|group| covering(&listings, group).is_some()).map(Group::row_count).sum()
}

pub(super) fn by_file(groups: &[Group]) -> impl Iterator<Item = &[Group]> {
    groups.chunk_by(|group, next| group.file == next.file)
}

fn covering<'l>(listings: &'l [Arc<Listing>], group: &Group) -> Option<&'l Arc<Listing>> {
    let covers = |place: &Place| place.covers(&group.rows);
    listings.iter().find(|listing| listing.places.get(&group.group).is_some_and(covers))
}

/// Whether the rows are those of one block, from its first on.
fn is_one_block_in_order(located: &[Located]) -> bool {
    let (first, mut end) = (located[0].1.as_ref().map(|listing| listing.block), 0);
    located.iter().all(|(group, listing)| {
        let start = end;
        end += group.row_count();
        listing.as_ref().is_some_and(|listing| {
            let place = &listing.places[&group.group];
            Some(listing.block) == first && place.start == start && place.rows == group.rows
        })
    })
}

/// Counts the pages that decoding `rows` would have read, and those that it would have skipped.
fn count_pages(pages: &Pages, rows: &[Range<usize>], stats: &mut ReadStats) {
    let mut end = 0;
    for page in &pages.data {
        end += page.values;
        let is_wanted = within(rows, end - page.values..end).next().is_some();
        *if is_wanted { &mut stats.pages_cached } else { &mut stats.pages_skipped } += 1;
    }
}
