//! Reads a selection of a scan, and applies its filter.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema};

use super::{Scan, output_type};
use crate::column::{Array, Kind, Physical, Vector, small_rows};
use crate::error::Result;
use crate::expr::col;
use crate::expr::types::value_type;
use crate::gpu::{Preallocation, adapter_info, batch, concurrently, preallocate};
use crate::ops::{Frame, check_rows};
use crate::parquet::decode::{BoundsCheck, Dictionaries, Reader};
use crate::parquet::file::ParquetColumns;
use crate::parquet::options::ReadStats;
use crate::parquet::resident::{Residency, by_file, resident_rows};
use crate::parquet::selection::{Group, RowSelection};

/// The threads among which a large read's columns are divided. While one lays out a batch of pages or
/// submits it, the cores read the other's.
const READERS: usize = 2;
/// A read is large from [`small_rows`] divided by this, a million on a GPU.
const LARGE_READ_DIVISOR: usize = 4;

/// What all columns of one read share.
#[derive(Clone, Copy)]
struct Read<'a> {
    selection: &'a RowSelection,
    /// Columns that are kept as stored are narrow too.
    dictionaries: Dictionaries,
    residency: Option<&'a Residency<'a>>,
    /// Whether the scan's filter is applied, which also reads that filter's columns.
    is_filtered: bool,
}

/// Some columns of a read, each with its position among the scan's.
struct Columns<'a> {
    frames: Vec<(usize, Frame)>,
    residency: Option<Residency<'a>>,
    stats: ReadStats,
}

impl Scan {
    pub(in crate::parquet) fn read_all(&self) -> Result<ParquetColumns> {
        let (selection, mut stats) = self.select_all()?;
        let all: Vec<_> = (0..self.fields.len()).collect();
        let dictionaries =
            if self.options.dictionary { Dictionaries::United } else { Dictionaries::Decoded };
        let read = Read { selection: &selection, dictionaries, residency: None, is_filtered: true };
        let read = batch(|| self.read_from(read, &all, &mut stats)?.0.into_arrays());
        let (rows, columns) = read?;
        let typed = |(field, array): (&FieldRef, &Array)| {
            field.as_ref().clone().with_data_type(array.data_type().clone())
        };
        let fields: Vec<_> = self.fields.iter().zip(&columns).map(typed).collect();
        let schema = Schema::new_with_metadata(fields, self.files[0].schema().metadata().clone());
        Ok(ParquetColumns { schema: Arc::new(schema), columns, stats: ReadStats { rows, ..stats } })
    }

    /// These fields, in the rows of `selection` that meet its filter. It takes what it can from the
    /// import cache, and leaves there what it decodes. `selection` is part of a scan of `scan_rows`.
    pub fn read(
        &self,
        fields: &[usize],
        selection: &RowSelection,
        scan_rows: usize,
        stats: &mut ReadStats,
    ) -> Result<Frame> {
        stats.rows += selection.rows();
        self.read_cached(fields, selection, true, scan_rows as f64 / selection.rows() as f64, stats)
    }

    /// More fields of rows that [`read`](Self::read) has given, so without its filter. The whole scan
    /// is `scale` times as long as the part that they are from.
    pub fn read_more(
        &self,
        fields: &[usize],
        selection: &RowSelection,
        scale: f64,
        stats: &mut ReadStats,
    ) -> Result<Frame> {
        self.read_cached(fields, selection, false, scale, stats)
    }

    fn read_cached(
        &self,
        fields: &[usize],
        selection: &RowSelection,
        is_filtered: bool,
        scale: f64,
        stats: &mut ReadStats,
    ) -> Result<Frame> {
        // A forked child is refused here, before a lock that its parent may have held.
        adapter_info()?;
        let residency = Residency::new(&self.files, selection)?;
        let read = Read {
            selection,
            dictionaries: Dictionaries::AsStored,
            residency: residency.as_ref(),
            is_filtered,
        };
        let (frame, offers) = self.read_from(read, fields, stats)?;
        Residency::keep(offers, scale);
        Ok(frame)
    }

    /// The share of the rows of `selection` for which [`read`](Self::read) would decode nothing of
    /// this field. It opens no device and reads no file.
    pub fn resident_share(&self, field: usize, selection: &RowSelection) -> f64 {
        let Some(column) = self.columns[..self.selected].get(field) else { return 1.0 };
        let of_file = |groups: &[Group]| {
            let file = groups[0].file;
            match self.decoding(column, file) {
                Some(decoding) => resident_rows(&self.files[file], groups, &decoding),
                None => groups.iter().map(Group::row_count).sum(),
            }
        };
        by_file(&selection.0).map(of_file).sum::<usize>() as f64 / selection.rows().max(1) as f64
    }

    /// Also gives what is to be kept in the cache.
    fn read_from<'a>(
        &self,
        read: Read<'a>,
        fields: &[usize],
        stats: &mut ReadStats,
    ) -> Result<(Frame, Vec<Residency<'a>>)> {
        let rows = read.selection.rows();
        check_rows("a read", rows)?;
        // Opening the device refuses a forked child, which would wait for ever on rayon's threads.
        adapter_info()?;
        let mut columns = if read.is_filtered { self.filter_columns(fields) } else { Vec::new() };
        columns.splice(..0, fields.iter().copied().filter(|&field| field < self.selected));
        let parts = self.read_divided(read, &columns);
        // A file that changed during the read is reported first, whether the read failed or seemed
        // to succeed.
        let is_resident =
            |part: &Columns| part.residency.as_ref().is_some_and(Residency::had_everything);
        let has_read = !parts.as_ref().is_ok_and(|parts| parts.iter().all(is_resident));
        for same_file in by_file(&read.selection.0).filter(|_| has_read) {
            self.files[same_file[0].file].check_unchanged()?;
        }
        let (mut frame, mut order, mut offers) = (Frame::new(rows, []), Vec::new(), Vec::new());
        for part in parts? {
            stats.add_pages(part.stats);
            offers.extend(part.residency);
            for (at, column) in part.frames {
                order.push(at);
                frame = frame.append_columns(column);
            }
        }
        // Whichever thread read them, they are listed in the order of the scan's columns.
        stats.host_columns.sort_by_cached_key(|name| {
            self.columns.iter().position(|column| column.field.name() == name)
        });
        let position = |column| order.iter().position(|&at| at == column).expect("it was read");
        let mut picked = Vec::new();
        for &field in fields {
            picked.push(if field < self.selected { position(field) } else { frame.width() });
            if field >= self.selected {
                let index = read.selection.index(self.fields[field].data_type())?;
                frame = frame.append_columns(Frame::new(rows, [index]));
            }
        }
        if read.is_filtered && self.has_filter() {
            frame = self.filtered(frame, position)?;
        }
        Ok((frame.pick(picked), offers))
    }

    /// Reads `columns`, on several threads if much of them has to be decoded.
    fn read_divided<'a>(&self, read: Read<'a>, columns: &[usize]) -> Result<Vec<Columns<'a>>> {
        let Read { selection, residency, .. } = read;
        if selection.rows() < small_rows()? / LARGE_READ_DIVISOR {
            return Ok(vec![self.read_columns(read, columns)?]);
        }
        let (absent, resident): (Vec<_>, Vec<_>) = columns
            .iter()
            .partition(|&&at| residency.is_none() || self.resident_share(at, selection) == 0.0);
        let _outputs = self.preallocate(read, &absent)?;
        if absent.len() < 2 {
            return Ok(vec![self.read_columns(read, columns)?]);
        }
        let (sample, mut shares) = (selection.sampled(), vec![(0.0, Vec::new()); READERS]);
        for at in absent {
            let least = shares.iter_mut().min_by(|a, b| f64::total_cmp(&a.0, &b.0));
            let (bytes, share) = least.expect("there is a reader");
            *bytes +=
                1.0 + self.chunk_sizes(at, &sample).iter().map(|size| size.file_bytes).sum::<f64>();
            share.push(at);
        }
        let mut parts = vec![self.read_columns(read, &resident)?];
        parts.extend(concurrently(&shares, |(_, share)| self.read_columns(read, share))?);
        Ok(parts)
    }

    /// If a value turns out to be outside its footer's bounds, it reads them again, and none narrow.
    fn read_columns<'a>(&self, read: Read<'a>, columns: &[usize]) -> Result<Columns<'a>> {
        let attempt = |bounds_check| {
            let (mut residency, mut stats) =
                (read.residency.map(Residency::fork), ReadStats::default());
            let mut reader = Reader::new(self.options.decompression, bounds_check, &mut stats);
            let column = |&at: &usize| {
                let (column, residency) = (&self.columns[at], residency.as_mut());
                Ok((
                    at,
                    self.column(column, read.selection, read.dictionaries, residency, &mut reader)?,
                ))
            };
            let frames = columns.iter().map(column).collect::<Result<_>>()?;
            Ok(Columns { frames, residency, stats })
        };
        let check = BoundsCheck::default();
        let narrow = attempt((read.dictionaries == Dictionaries::AsStored).then_some(&check))?;
        check.holds()?.then_some(narrow).map_or_else(|| attempt(None), Ok)
    }

    /// Has the device's memory for these columns allocated while the first pages are read. Whether
    /// strings will be views or codes is not known yet.
    fn preallocate(&self, read: Read, columns: &[usize]) -> Result<Preallocation> {
        let mut sizes = Vec::new();
        for &at in columns {
            if let Ok(physical) = Physical::of(&output_type(&self.columns[at], &self.options))
                && physical.kind != Kind::String
            {
                let narrows = read.dictionaries == Dictionaries::AsStored;
                let narrow = narrows.then(|| self.narrow_type(at, read.selection)).flatten();
                sizes.extend(Vector::segment_bytes(
                    narrow.unwrap_or(physical).bits,
                    read.selection.rows(),
                )?);
            }
        }
        preallocate(sizes)
    }

    /// `position` says where each of the scan's columns is in `frame`.
    fn filtered(&self, mut frame: Frame, position: impl Fn(usize) -> usize) -> Result<Frame> {
        // Expressions take no fixed-size binary, which is stored as any binary is.
        let width = frame.width();
        for at in 0..width {
            let mut operand = frame.pick([at]);
            if let DataType::FixedSizeBinary(_) = frame.data_type(at) {
                let arrays = operand.into_arrays()?.1.into_iter();
                operand =
                    Frame::new(frame.rows(), arrays.map(|bytes| bytes.labelled(&DataType::Binary)));
            }
            frame = frame.append_columns(operand);
        }
        // A column's name in the expression is its position.
        let matches = self.filter.to_expr(|condition| {
            let at = width + position(condition.column);
            condition.to_expr(col(&at.to_string()), value_type(frame.data_type(at)))
        });
        frame.filter(&matches, &|name| Ok(name.parse().expect("it is a position")))
    }
}
