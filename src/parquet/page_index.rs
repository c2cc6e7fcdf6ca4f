//! Reads the page index of a column chunk.

use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};

use super::handle::Handle;

pub(super) struct PageIndex {
    pub bounds: ColumnIndexMetaData,
    /// The first row of each page, and then the number of rows.
    pub cuts: Vec<usize>,
}

impl PageIndex {
    /// `None` if it is missing, unreadable, or does not fit the chunk's `rows`.
    pub fn read(handle: &Handle, chunk: &ColumnChunkMetaData, rows: usize) -> Option<Self> {
        let read = |offset: Option<i64>, length: Option<i32>| {
            handle.bytes(offset?.try_into().ok()?, length?.try_into().ok()?).ok()
        };
        let bounds = read(chunk.column_index_offset(), chunk.column_index_length())?;
        let places = read(chunk.offset_index_offset(), chunk.offset_index_length())?;
        let bounds = handle.parse("", || decode_column_index(&bounds, chunk.column_type())).ok()?;
        let places = handle.parse("", || decode_offset_index(&places)).ok()?;
        let firsts =
            places.page_locations().iter().map(|location| location.first_row_index as usize);
        let cuts: Vec<_> = firsts.chain([rows]).collect();
        let is_sound =
            cuts[0] == 0 && cuts.is_sorted() && bounds.num_pages() + 1 == cuts.len() as u64;
        is_sound.then_some(Self { bounds, cuts })
    }
}
