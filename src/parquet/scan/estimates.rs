//! What the footers suggest of a scan's values and cost, from a sample of its row groups.

use std::hash::{DefaultHasher, Hash, Hasher};

use parquet::basic::CompressionCodec;
use polars_parquet_format::Encoding;

use super::Scan;
use crate::expr::types::{Family, value_type};
use crate::parquet::condition::Condition;
use crate::parquet::predicate::Predicate;
use crate::parquet::prune::chunk_bounds;
use crate::parquet::selection::{Group, RowSelection};

const MAX_SAMPLED_GROUPS: usize = 64;

/// What a footer says of one column in one row group.
pub(crate) struct ChunkSummary {
    pub rows: f64,
    pub null_fraction: f64,
    /// The least and greatest stored value, if they are numbers.
    pub bounds: Option<[f64; 2]>,
}

/// The size of one column in one row group.
pub(crate) struct ChunkSize {
    pub codec: CompressionCodec,
    pub file_bytes: f64,
    pub decompressed_bytes: f64,
}

impl RowSelection {
    /// Evenly spaced row groups, from the first to the last.
    pub fn sampled(&self) -> RowSelection {
        let (all, count) = (self.0.len(), self.0.len().min(MAX_SAMPLED_GROUPS));
        RowSelection(
            (0..count).map(|at| self.0[at * (all - 1) / (count - 1).max(1)].clone()).collect(),
        )
    }
}

impl Scan {
    /// The row groups of `selection` that neither its filters nor `more` rule out. It reads no index.
    pub fn likely_selected(
        &self,
        selection: RowSelection,
        more: &Predicate<Condition>,
    ) -> RowSelection {
        self.pruned(selection, &[&self.filter, &self.pruning_filter, more].map(|all| (all, false)))
            .0
    }

    /// A hash that is likely to differ for another column or other files.
    pub fn column_id(&self, field: usize) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.files.iter().for_each(|file| file.handle().stamp.hash(&mut hasher));
        self.fields[field].name().hash(&mut hasher);
        hasher.finish()
    }

    /// About what a row of a field takes on the device once it has been read, going by the first and the
    /// last row group. Unlike [`row_bytes`](Self::row_bytes), it counts on narrow storage.
    pub fn stored_row_bytes(&self, field: usize, selection: &RowSelection) -> usize {
        let ends = RowSelection(
            selection.0.first().into_iter().chain(selection.0.last()).cloned().collect(),
        );
        let wide = self.row_bytes(&[field], &ends);
        let Some(data_type) = self.file_field(field).map(|field| field.data_type()) else {
            return wide;
        };
        if Family::of(data_type).is_bytes() {
            // A string that is not a dictionary's code takes at least its length.
            let bytes: f64 =
                self.chunk_sizes(field, &ends).iter().map(|size| size.decompressed_bytes).sum();
            let rows: usize = ends.0.iter().map(|at| self.files[at.file].rows_of(at.group)).sum();
            let is_coded = bytes < (size_of::<u32>() * rows) as f64;
            return if is_coded { size_of::<u32>() } else { self.row_bytes(&[field], selection) };
        }
        match self.narrow_type(field, &ends) {
            Some(narrow) if !self.has_filter() => narrow.bits / 8,
            _ if data_type.is_primitive() => wide,
            _ => self.row_bytes(&[field], selection),
        }
    }

    pub fn chunk_summaries(&self, field: usize, selection: &RowSelection) -> Vec<ChunkSummary> {
        let Some(column) = self.columns[..self.selected].get(field) else { return Vec::new() };
        let summary = |group: &Group| {
            let file = &self.files[group.file];
            let rows = file.rows_of(group.group) as f64;
            let nulls = self.counts_in(field, group).and_then(|[nulls, _]| nulls).unwrap_or(0);
            let bounds = chunk_bounds((group.file, file), column, group.group);
            let bounds = bounds.and_then(|[min, max]| Some([min.as_f64()?, max.as_f64()?]));
            ChunkSummary { rows, null_fraction: nulls as f64 / rows.max(1.0), bounds }
        };
        selection.0.iter().map(summary).collect()
    }

    pub fn chunk_sizes(&self, field: usize, selection: &RowSelection) -> Vec<ChunkSize> {
        selection.0.iter().flat_map(|group| self.sizes_in(field, group)).collect()
    }

    pub(super) fn sizes_in(
        &self,
        field: usize,
        &Group { file, group, .. }: &Group,
    ) -> impl Iterator<Item = ChunkSize> {
        let stored =
            self.columns[..self.selected].get(field).and_then(|at| at.origins[file].stored());
        let leaves = stored.map_or(0..0, |stored| stored.leaves.clone());
        self.files[file].metadata().row_group(group).columns()[leaves].iter().map(|chunk| {
            ChunkSize {
                codec: chunk.compression_codec(),
                file_bytes: chunk.compressed_size().max(0) as f64,
                decompressed_bytes: chunk.uncompressed_size().max(0) as f64,
            }
        })
    }

    /// The distinct values of the selection's first row group, and the rows in which they were
    /// counted. Without a count in the footer, they are its dictionary's entries and the rows that
    /// use them, which takes a read of its page headers.
    pub fn distinct_in_first(&self, field: usize, selection: &RowSelection) -> Option<[f64; 2]> {
        let first @ &Group { file, group, .. } = selection.0.first()?;
        let rows = self.files[file].rows_of(group) as f64;
        if Family::of(value_type(self.fields[field].data_type())) == Family::Bool {
            return Some([2.0, rows]);
        }
        if let [_, Some(distinct)] = self.counts_in(field, first)? {
            return Some([distinct as f64, rows]);
        }
        let stored = self.columns[field].origins[file].stored()?;
        let pages = self.files[file].pages(group, stored.leaves.start).ok()?;
        let codes = [Encoding::RLE_DICTIONARY, Encoding::PLAIN_DICTIONARY];
        let encoded = pages.data.iter().filter(|page| codes.contains(&page.encoding));
        let rows: usize = encoded.map(|page| page.values).sum();
        Some([pages.dictionary.as_ref()?.values as f64, rows as f64])
    }
}
