//! Columns of one or more files: which rows of them to read, and in which pieces.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema};

use super::decode::Dictionaries;
use super::file::{FileColumn, ParquetColumns, ParquetFile};
use super::filter::ParquetFilter;
use super::options::{ReadOptions, ReadStats};
use super::prune::{Ranges, Test, prune};
use super::{decode, host, schema};
use crate::column::{Array, Column, Physical, check_type, shift_codes};
use crate::error::{Error, Result};
use crate::gpu::{adapter_info, batch};
use crate::ops::check_rows;

pub(crate) struct Scan {
    files: Vec<ParquetFile>,
    options: ReadOptions,
    /// The files' columns, and then the indices.
    fields: Vec<FieldRef>,
    /// By file.
    columns: Vec<Vec<FileColumn>>,
}

/// Rows of one row group.
#[derive(Clone)]
struct Group {
    file: usize,
    group: usize,
    /// The number of its row 0 among those of all the files.
    first_row: usize,
    rows: Ranges,
}

/// Rows that are read together.
#[derive(Clone, Default)]
pub(crate) struct Piece(Vec<Group>);

/// What a piece has of one column in one row group.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub file: &'a ParquetFile,
    pub column: &'a FileColumn,
    pub group: usize,
    pub rows: &'a [Range<usize>],
    pub verifies_checksums: bool,
}

impl Part<'_> {
    pub fn row_count(&self) -> usize {
        self.rows.iter().map(Range::len).sum()
    }
}

impl Scan {
    /// The files must agree on the types of the columns. Opens no device.
    pub fn new(files: Vec<ParquetFile>, options: ReadOptions) -> Result<Self> {
        let first = files.first().ok_or_else(|| Error::InvalidInput("there is no file".into()))?;
        let all: Vec<_> = first.columns().map(|own| own.field.name().clone()).collect();
        let chosen = |file: &ParquetFile| match &options.columns {
            None if file.columns().map(|own| own.field.name().clone()).eq(all.iter().cloned()) => {
                Ok(file.columns().collect())
            }
            names => {
                let named = names.as_ref().unwrap_or(&all).iter().map(|name| file.named(name));
                named.collect::<Result<Vec<_>>>().map(|own| own.concat())
            }
        };
        let columns: Vec<Vec<_>> = files.iter().map(chosen).collect::<Result<_>>()?;
        let typed = |own: &FileColumn| match options.storage_types {
            true => {
                Field::new(own.field.name(), schema::storage(own.field.data_type()), true).into()
            }
            false => own.field.clone(),
        };
        for (file, own) in files.iter().zip(&columns) {
            let describe = |all: &[FileColumn], at: usize| {
                all.get(at).map(|own| (own.field.name().clone(), own.field.data_type().clone()))
            };
            let mut places = 0..own.len().max(columns[0].len());
            if let Some(at) = places.find(|&at| describe(own, at) != describe(&columns[0], at)) {
                let name = own.get(at).unwrap_or_else(|| &columns[0][at]).field.name();
                return Err(file.handle().error(format_args!(
                    "its column {name:?} does not have the type that it has in {:?}",
                    first.path()
                )));
            }
        }
        let indices =
            [(&options.row_index, DataType::UInt64), (&options.file_index, DataType::UInt32)];
        let indices = indices
            .into_iter()
            .filter_map(|(name, own)| Some(Field::new(name.as_ref()?, own, false).into()));
        let fields = columns[0].iter().map(typed).chain(indices).collect();
        Ok(Self { files, options, fields, columns })
    }

    pub fn fields(&self) -> &[FieldRef] {
        &self.fields
    }

    /// Of all its files.
    pub fn row_groups(&self) -> usize {
        self.files.iter().map(ParquetFile::num_row_groups).sum()
    }

    /// One of its fields, unless that is an index.
    pub fn file_field(&self, field: usize) -> Option<&FieldRef> {
        self.fields[..self.columns[0].len()].get(field)
    }

    /// The rows that the row groups and the slice leave.
    pub fn all(&self) -> Result<Piece> {
        let (mut groups, mut end) = (Vec::new(), 0);
        for (number, file) in self.files.iter().enumerate() {
            let whole = |group| {
                let (first_row, rows) = (end, 0..file.rows_of(group));
                end += rows.len();
                Group { file: number, group, first_row, rows: vec![rows] }
            };
            let all: Vec<_> = (0..file.num_row_groups()).map(whole).collect();
            match &self.options.row_groups {
                None => groups.extend(all),
                Some(chosen) => {
                    chosen.iter().try_for_each(|&group| file.row_group_rows(group).map(drop))?;
                    groups.extend(chosen.iter().map(|&group| all[group].clone()));
                }
            }
        }
        let (all, (first, count)) = (Piece(groups), self.options.slice.unwrap_or((0, usize::MAX)));
        let first = i128::from(first) + if first < 0 { all.rows() as i128 } else { 0 };
        let row = |own: i128| own.clamp(0, all.rows() as i128) as usize;
        Ok(all.slice(row(first)..row(first + count as i128)))
    }

    /// The rows that its filters, and those of `more` and `coarse` that suit their columns, do not
    /// rule out. `coarse` ones seldom rule out a page, so no index is read for them.
    pub fn select(
        &self,
        more: &[ParquetFilter],
        coarse: &[ParquetFilter],
    ) -> Result<(Piece, ReadStats)> {
        let tests = |file| {
            let own = self.options.filters.iter().map(|filter| Test::new(file, filter));
            let suited = |filter| Test::new(file, filter).ok().flatten();
            let coarse = coarse.iter().filter_map(suited).map(Test::by_statistics_alone);
            let more = more.iter().filter_map(suited).chain(coarse).map(Ok);
            own.filter_map(Result::transpose).chain(more).collect::<Result<Vec<_>>>()
        };
        let mut tests = self.files.iter().map(tests).collect::<Result<Vec<_>>>()?;
        if !self.options.use_statistics {
            tests.iter_mut().for_each(Vec::clear);
        }
        let filters = tests[0].iter().map(|test| test.filter.clone()).collect();
        let (mut groups, mut stats) = (self.all()?.0, ReadStats { filters, ..Default::default() });
        for own in &mut groups {
            let rows = own.rows[0].clone();
            own.rows = prune(&tests[own.file], own.group, rows, &self.options, &mut stats);
        }
        groups.retain(|own| !own.rows.is_empty());
        Ok((Piece(groups), stats))
    }

    /// About what a row of these fields takes on the device, in the row group where it is widest.
    pub fn row_bytes(&self, fields: &[usize], piece: &Piece) -> usize {
        let of_group = |Group { file, group, .. }: &Group| {
            let own = self.files[*file].metadata().row_group(*group);
            let bytes = |&field: &usize| {
                let data_type = self.fields[field].data_type();
                let Some(column) = self.columns[*file].get(field) else { return 8 };
                if data_type.is_primitive() || data_type == &DataType::Boolean {
                    return data_type.primitive_width().unwrap_or(1);
                }
                let chunks = own.columns()[column.leaves.clone()].iter();
                let sizes = chunks
                    .map(|own| own.uncompressed_size() as f64 + 16.0 * own.num_values() as f64);
                (sizes.sum::<f64>() / own.num_rows() as f64).clamp(0.0, 1e9) as usize
            };
            fields.iter().map(bytes).sum()
        };
        piece.0.iter().map(of_group).max().unwrap_or(0)
    }

    pub(super) fn read_all(&self) -> Result<ParquetColumns> {
        let (piece, mut stats) = self.select(&[], &[])?;
        let all: Vec<_> = (0..self.fields.len()).collect();
        let dictionaries =
            if self.options.dictionary { Dictionaries::United } else { Dictionaries::Decoded };
        let columns = batch(|| self.read(&all, &piece, dictionaries, &mut stats))?;
        let typed = |(field, own): (&FieldRef, &Array)| {
            field.as_ref().clone().with_data_type(own.data_type().clone())
        };
        let fields: Vec<_> = self.fields.iter().zip(&columns).map(typed).collect();
        let schema = Schema::new_with_metadata(fields, self.files[0].schema().metadata().clone());
        Ok(ParquetColumns { schema: Arc::new(schema), columns, stats })
    }

    pub fn read(
        &self,
        fields: &[usize],
        piece: &Piece,
        dictionaries: Dictionaries,
        stats: &mut ReadStats,
    ) -> Result<Vec<Array>> {
        check_rows("a read", piece.rows())?;
        // Opening the device refuses a forked child, which would wait for ever on rayon's threads.
        adapter_info()?;
        stats.rows += piece.rows();
        let mut reader = decode::Reader::new(self.options.decompression, stats);
        let column = |&field: &usize| {
            let (name, data_type) = (self.fields[field].name(), self.fields[field].data_type());
            if field >= self.columns[0].len() {
                return piece.index(data_type);
            }
            check_type(data_type).map_err(|_| {
                self.files[0]
                    .handle()
                    .unsupported(format_args!("column {name:?} has type {data_type}"))
            })?;
            let parts = piece.0.iter().map(|own| Part {
                file: &self.files[own.file],
                column: &self.columns[own.file][field],
                group: own.group,
                rows: &own.rows,
                verifies_checksums: self.options.verify_checksums,
            });
            let parts: Vec<_> = parts.collect();
            let is_extension = self.fields[field].metadata().contains_key("ARROW:extension:name");
            let dictionaries = if is_extension { Dictionaries::Decoded } else { dictionaries };
            if let Some(array) = reader.column(&parts, data_type, dictionaries)? {
                return Ok(array);
            }
            if !reader.stats.host_columns.contains(name) {
                reader.stats.host_columns.push(name.clone());
            }
            let own_type = self.columns[0][field].field.data_type();
            match host::read(&parts, own_type)? {
                array if own_type == data_type => Ok(array),
                _ => Err(self.files[0].handle().unsupported(format_args!(
                    "column {name:?} is read by the host, which gives no storage types"
                ))),
            }
        };
        let columns = fields.iter().map(column).collect();
        // Whatever went wrong or seemed to go right, this is the first thing to know.
        let files = piece.0.chunk_by(|own, next| own.file == next.file);
        files.into_iter().try_for_each(|own| self.files[own[0].file].handle().check_unchanged())?;
        columns
    }
}

impl Piece {
    pub fn rows(&self) -> usize {
        self.ranges().map(|(_, rows)| rows.len()).sum()
    }

    pub(super) fn row_groups(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|own| own.group)
    }

    fn ranges(&self) -> impl Iterator<Item = (&Group, &Range<usize>)> {
        self.0.iter().flat_map(|group| group.rows.iter().map(move |rows| (group, rows)))
    }

    /// These of its rows.
    pub fn slice(&self, wanted: Range<usize>) -> Piece {
        let mut end = 0;
        let mut cut = |rows: &Range<usize>| {
            let start = end;
            end += rows.len();
            let row = |own: usize| rows.start + own.clamp(start, end) - start;
            Some(row(wanted.start)..row(wanted.end)).filter(|own| !own.is_empty())
        };
        let groups = self
            .0
            .iter()
            .map(|own| Group { rows: own.rows.iter().filter_map(&mut cut).collect(), ..*own });
        Piece(groups.filter(|own| !own.rows.is_empty()).collect())
    }

    /// At least one piece, none of more than `most` rows. Only a larger row group is cut.
    pub fn cut(self, most: usize) -> Vec<Piece> {
        let (mut pieces, mut room) = (vec![Piece::default()], most);
        for group in self.0.into_iter().map(|own| Piece(vec![own])) {
            for start in (0..group.rows()).step_by(most) {
                let part = group.slice(start..start.saturating_add(most));
                if part.rows() > room {
                    pieces.push(Piece::default());
                    room = most;
                }
                room -= part.rows();
                pieces.last_mut().expect("there is a first piece").0.extend(part.0);
            }
        }
        pieces
    }

    /// The column of row numbers if `data_type` is theirs, and otherwise that of file numbers.
    fn index(&self, data_type: &DataType) -> Result<Array> {
        let (rows, mut end, is_rows) = (self.rows(), 0, data_type == &DataType::UInt64);
        let shifts = self.ranges().map(|(group, own)| {
            end += own.len();
            let shift = (group.first_row + own.end).wrapping_sub(end);
            (own.len(), if is_rows { shift } else { group.file } as u64)
        });
        let start =
            if is_rows { Column::row_numbers(rows) } else { Column::zeros(Physical::INDEX, rows) };
        Ok(Array::new(data_type.clone(), shift_codes(&start?, shifts, Physical::of(data_type)?)?))
    }
}
