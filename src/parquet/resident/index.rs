//! Which rows of which files the import cache's decoded columns hold.
//!
//! An entry is a block: one column as a read decoded it, over any rows of any number of row groups
//! and files. Blocks are dropped only once this index is unlocked, since that unlists them.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::DataType;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ops::EntryId;
use crate::parquet::pages::Pages;
use crate::parquet::selection::{Ranges, within};
use crate::parquet::snapshot::Version;

/// A column of a file, and all that decides what decoding it gives.
#[derive(Clone, PartialEq)]
pub(in crate::parquet) struct Decoding {
    pub leaves: Range<usize>,
    /// In the file, in the dataset, and as the scan gives it.
    pub types: [DataType; 3],
    pub is_extension: bool,
    pub verifies_checksums: bool,
}

/// The rows that a block has of one row group.
pub(super) struct Place {
    /// The row of the block at which they begin.
    pub start: usize,
    pub rows: Ranges,
    pub pages: Arc<Pages>,
}

impl Place {
    pub fn covers(&self, wanted: &[Range<usize>]) -> bool {
        wanted.iter().all(|rows| within(&self.rows, rows.clone()).next().as_ref() == Some(rows))
    }

    /// The rows of the block that are these `wanted` rows, which it covers.
    pub fn locate(&self, wanted: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
        let (mut at, mut start) = (0, self.start);
        wanted.iter().map(move |rows| {
            while self.rows[at].end < rows.end {
                (at, start) = (at + 1, start + self.rows[at].len());
            }
            let first = start + rows.start - self.rows[at].start;
            first..first + rows.len()
        })
    }
}

/// What one block has of one file.
pub(super) struct Listing {
    pub block: EntryId,
    pub block_rows: usize,
    pub decoding: Decoding,
    /// By row group.
    pub places: FxHashMap<usize, Place>,
}

/// The listings of a new block, each with its file's path.
pub(super) type Listings = FxHashMap<Version, (Arc<PathBuf>, Listing)>;

#[derive(Default)]
struct Index {
    files: FxHashMap<Version, (Arc<PathBuf>, Vec<Arc<Listing>>)>,
    /// How many places each block has in `files`.
    places: FxHashMap<EntryId, usize>,
}

static INDEX: LazyLock<Mutex<Index>> = LazyLock::new(Mutex::default);

/// Keeps a block listed for as long as it lives.
pub(super) struct Record {
    block: EntryId,
    files: Vec<Version>,
}

impl Drop for Record {
    fn drop(&mut self) {
        let mut index = INDEX.lock();
        index.places.remove(&self.block);
        for version in &self.files {
            let Some((_, listings)) = index.files.get_mut(version) else { continue };
            listings.retain(|listing| listing.block != self.block);
            if listings.is_empty() {
                index.files.remove(version);
            }
        }
    }
}

/// The listings of this column, the largest block first.
pub(super) fn find(version: &Version, decoding: &Decoding) -> Vec<Arc<Listing>> {
    let index = INDEX.lock();
    let listings = index.files.get(version).into_iter().flat_map(|(_, listings)| listings);
    let mut found: Vec<_> = listings.filter(|old| old.decoding == *decoding).cloned().collect();
    found.sort_by_key(|listing| std::cmp::Reverse(listing.block_rows));
    found
}

/// The blocks whose rows are all among those of `new`.
pub(super) fn superseded_by(new: &Listings) -> Vec<EntryId> {
    let mut covered = FxHashMap::<EntryId, usize>::default();
    for (version, (_, listing)) in new {
        for old in find(version, &listing.decoding) {
            let is_covered = |(group, place): &(&usize, &Place)| {
                listing.places.get(group).is_some_and(|new| new.covers(&place.rows))
            };
            *covered.entry(old.block).or_default() += old.places.iter().filter(is_covered).count();
        }
    }
    let index = INDEX.lock();
    covered.retain(|block, places| index.places.get(block) == Some(places));
    covered.into_keys().collect()
}

pub(super) fn list(block: EntryId, listings: Listings) -> Record {
    let (mut index, files) = (INDEX.lock(), listings.keys().copied().collect());
    for (version, (path, listing)) in listings {
        *index.places.entry(block).or_default() += listing.places.len();
        index.files.entry(version).or_insert_with(|| (path, Vec::new())).1.push(Arc::new(listing));
    }
    Record { block, files }
}

/// Unlists the other versions of these files, and the files that used to have their paths. Evicts
/// the blocks that have nothing else.
pub(super) fn forget_earlier<'a>(current: impl Iterator<Item = (&'a Version, &'a PathBuf)>) {
    let mut index = INDEX.lock();
    let new: FxHashMap<_, _> =
        current.filter(|(version, _)| !index.files.contains_key(version)).collect();
    if new.is_empty() {
        return;
    }
    let paths: FxHashSet<_> = new.values().copied().collect();
    let inodes: FxHashSet<_> = new.keys().map(|version| version.stamp.inode).collect();
    let (Index { files, places }, mut emptied) = (&mut *index, Vec::new());
    let earlier = files.extract_if(|version, (path, _)| {
        inodes.contains(&version.stamp.inode) || paths.contains(&**path)
    });
    for listing in earlier.flat_map(|(_, (_, listings))| listings) {
        let left = places.get_mut(&listing.block).expect("a listed block has places");
        *left -= listing.places.len();
        emptied.extend((*left == 0).then_some(listing.block));
    }
    drop(index);
    emptied.into_iter().for_each(EntryId::evict);
}
