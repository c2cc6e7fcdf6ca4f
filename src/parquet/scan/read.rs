//! Reads a selection of a scan, and applies its filter.

use std::sync::Arc;

use arrow::array::{Array as _, new_null_array};
use arrow::datatypes::{DataType, FieldRef, Schema};

use super::{Scan, output_type};
use crate::column::{Array, Column, Kind, Physical, Vector, check_type, shift_codes};
use crate::error::{Error, Result};
use crate::expr::col;
use crate::expr::types::value_type;
use crate::gpu::{Preallocation, adapter_info, batch, preallocate};
use crate::ops::{Frame, check_rows};
use crate::parquet::columns::{DatasetColumn, Origin};
use crate::parquet::decode::{BoundsCheck, Dictionaries, Reader, expected_bounds};
use crate::parquet::file::ParquetColumns;
use crate::parquet::options::ReadStats;
use crate::parquet::resident::{Decoded, Decoding, Residency, by_file, resident_rows};
use crate::parquet::selection::{Group, Part, RowSelection};
use crate::parquet::{drift, host};

impl Scan {
    pub(in crate::parquet) fn read_all(&self) -> Result<ParquetColumns> {
        let (selection, mut stats) = self.select_all()?;
        let all: Vec<_> = (0..self.fields.len()).collect();
        let dictionaries =
            if self.options.dictionary { Dictionaries::United } else { Dictionaries::Decoded };
        let read = batch(|| {
            let reader = Reader::new(self.options.decompression, &mut stats);
            self.read_from(None, &all, &selection, dictionaries, reader)?.into_arrays()
        });
        let (rows, columns) = read?;
        let typed = |(field, array): (&FieldRef, &Array)| {
            field.as_ref().clone().with_data_type(array.data_type().clone())
        };
        let fields: Vec<_> = self.fields.iter().zip(&columns).map(typed).collect();
        let schema = Schema::new_with_metadata(fields, self.files[0].schema().metadata().clone());
        Ok(ParquetColumns { schema: Arc::new(schema), columns, stats: ReadStats { rows, ..stats } })
    }

    /// These fields, in the rows of `selection` that meet its filter. It takes what it can from the
    /// import cache, and leaves there what it decodes. Columns are narrow, unless
    /// their values turn out to pass the footers' bounds. `selection` is part of a scan of `scan_rows`.
    pub fn read(
        &self,
        fields: &[usize],
        selection: &RowSelection,
        scan_rows: usize,
        stats: &mut ReadStats,
    ) -> Result<Frame> {
        // A forked child is refused here, before a lock that its parent may have held.
        adapter_info()?;
        let check = BoundsCheck::default();
        let attempt = |bounds_check| -> Result<_> {
            let (mut residency, mut stats) =
                (Residency::new(&self.files, selection)?, stats.clone());
            let mut reader = Reader::new(self.options.decompression, &mut stats);
            reader.bounds_check = bounds_check;
            let frame = self.read_from(
                residency.as_mut(),
                fields,
                selection,
                Dictionaries::AsStored,
                reader,
            )?;
            Ok((frame, residency, stats))
        };
        let mut read = Some(attempt(Some(&check))?);
        if !check.holds()? {
            read = None;
        }
        let (frame, residency, counted) = read.map_or_else(|| attempt(None), Ok)?;
        if let Some(residency) = residency {
            residency.keep(scan_rows as f64 / selection.rows() as f64);
        }
        *stats = counted;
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

    /// How [`read`](Self::read) decodes a column of a file, unless it has no values to decode.
    fn decoding(&self, column: &DatasetColumn, file: usize) -> Option<Decoding> {
        let stored = column.origins[file].stored().filter(|at| !at.field.data_type().is_null())?;
        let [from, to] = [&stored.field, &column.field].map(|field| field.data_type().clone());
        Some(Decoding {
            leaves: stored.leaves.clone(),
            types: [from, to, output_type(column, &self.options)],
            is_extension: is_extension(column),
            verifies_checksums: self.options.verify_checksums,
        })
    }

    fn read_from(
        &self,
        mut residency: Option<&mut Residency>,
        fields: &[usize],
        selection: &RowSelection,
        dictionaries: Dictionaries,
        mut reader: Reader,
    ) -> Result<Frame> {
        check_rows("a read", selection.rows())?;
        // Opening the device refuses a forked child, which would wait for ever on rayon's threads.
        adapter_info()?;
        reader.stats.rows += selection.rows();
        // Each is a position among the scan's columns, or else the type of a row or file index.
        let asked = fields.iter().map(|&field| match field < self.selected {
            true => Ok(field),
            false => Err(self.fields[field].data_type()),
        });
        let wanted: Vec<_> = asked.chain(self.filter_columns(fields).into_iter().map(Ok)).collect();
        let _outputs = self.preallocate(
            wanted.iter().flatten(),
            selection,
            residency.is_some(),
            reader.bounds_check.is_some(),
        )?;
        let frame = wanted.iter().try_fold(Frame::new(selection.rows(), []), |frame, wanted| {
            Ok::<_, Error>(frame.append_columns(match *wanted {
                Ok(at) => self.column(
                    &self.columns[at],
                    selection,
                    dictionaries,
                    residency.as_deref_mut(),
                    &mut reader,
                )?,
                Err(index_type) => Frame::new(selection.rows(), [selection.index(index_type)?]),
            }))
        });
        // A file that changed during the read is reported first, whether the read failed or seemed
        // to succeed.
        for same_file in by_file(&selection.0) {
            self.files[same_file[0].file].check_unchanged()?;
        }
        let position = |column| wanted.iter().position(|at| *at == Ok(column));
        let position = |column| position(column).expect("the filter's columns were read");
        Ok(self.filtered(frame?, position)?.pick(0..fields.len()))
    }

    /// Has the device's memory for these columns allocated while the first pages are read. Whether
    /// strings will be views or codes is not known yet.
    fn preallocate<'a>(
        &self,
        columns: impl Iterator<Item = &'a usize>,
        selection: &RowSelection,
        uses_cache: bool,
        narrows: bool,
    ) -> Result<Preallocation> {
        let mut sizes = Vec::new();
        for &at in columns {
            if let Ok(physical) = Physical::of(&output_type(&self.columns[at], &self.options))
                && physical.kind != Kind::String
                && !(uses_cache && self.resident_share(at, selection) > 0.0)
            {
                let narrow = narrows.then(|| self.narrow_type(at, selection)).flatten();
                sizes.extend(Vector::segment_bytes(
                    narrow.unwrap_or(physical).bits,
                    selection.rows(),
                )?);
            }
        }
        preallocate(sizes)
    }

    /// The type in which [`read`](Self::read) is likely to store one of the scan's columns, if that is
    /// a narrow one.
    pub(super) fn narrow_type(&self, at: usize, selection: &RowSelection) -> Option<Physical> {
        let column = &self.columns[at];
        let parts = selection.0.iter().filter_map(|group| self.part(column, group));
        Some(expected_bounds(parts, &output_type(column, &self.options))?.storage())
    }

    /// `position` says where each of the scan's columns is in `frame`.
    fn filtered(&self, mut frame: Frame, position: impl Fn(usize) -> usize) -> Result<Frame> {
        if !self.has_filter() {
            return Ok(frame);
        }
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

    /// A frame of one column. Adjacent row groups that store it alike are decoded together.
    fn column(
        &self,
        column: &DatasetColumn,
        selection: &RowSelection,
        mut dictionaries: Dictionaries,
        mut residency: Option<&mut Residency>,
        reader: &mut Reader,
    ) -> Result<Frame> {
        let (name, data_type) = (column.field.name(), output_type(column, &self.options));
        check_type(&data_type).map_err(|_| {
            self.files[0].handle().unsupported(format_args!("column {name:?} has type {data_type}"))
        })?;
        let stored_type = |group: &Group| {
            column.origins[group.file].stored().map(|stored| value_type(stored.field.data_type()))
        };
        let runs: Vec<_> = selection.0.chunk_by(|a, b| stored_type(a) == stored_type(b)).collect();
        if is_extension(column) || (runs.len() > 1 && dictionaries == Dictionaries::United) {
            dictionaries = Dictionaries::Decoded;
        }
        let mut read = |groups: &[Group]| {
            let parts: Vec<_> =
                groups.iter().filter_map(|group| self.part(column, group)).collect();
            if parts.len() < groups.len() {
                return constants(column, groups, &data_type);
            }
            let decode = |parts: &[Part], reader: &mut Reader| {
                self.decode(column, parts, dictionaries, reader)
            };
            let has_values = groups.first().and_then(|at| self.decoding(column, at.file)).is_some();
            let array = match residency.as_mut().filter(|_| has_values) {
                Some(residency) => {
                    let decoding = |file| self.decoding(column, file).expect("it is stored");
                    residency.column((groups, &parts), decoding, reader, decode)?
                }
                None => decode(&parts, reader)?.array().clone(),
            };
            match dictionaries == Dictionaries::AsStored && *array.data_type() != data_type {
                true => Frame::new(array.len(), []).with_entries_of(&array),
                false => Ok(Frame::new(array.len(), [array])),
            }
        };
        match runs[..] {
            [] => read(&[]),
            _ => Frame::concat(runs.into_iter().map(read).collect::<Result<_>>()?),
        }
    }

    fn part<'a>(&'a self, column: &'a DatasetColumn, group: &'a Group) -> Option<Part<'a>> {
        Some(Part {
            file: &self.files[group.file],
            column: column.origins[group.file].stored()?,
            group: group.group,
            rows: &group.rows,
            verifies_checksums: self.options.verify_checksums,
        })
    }

    /// Decodes `parts`, whose values have one type, as the type of `column`.
    fn decode(
        &self,
        column: &DatasetColumn,
        parts: &[Part],
        dictionaries: Dictionaries,
        reader: &mut Reader,
    ) -> Result<Decoded> {
        let (name, to) = (column.field.name(), column.field.data_type());
        let from = value_type(parts.first().map_or(to, |part| part.column.field.data_type()));
        let output = output_type(column, &self.options);
        let decoded = if from == value_type(to) {
            reader.column(parts, &output, dictionaries)?
        } else if from.is_null() {
            let rows = parts.iter().map(Part::row_count).sum();
            Frame::nulls(rows, std::slice::from_ref(&output))?.into_arrays()?.1.pop()
        } else if output == *to && drift::has_kernel(from, to) {
            let stored = reader.column(parts, from, Dictionaries::Decoded)?;
            stored.map(|stored| converted(&stored, parts, to)).transpose()?
        } else {
            None
        };
        if let Some(array) = decoded {
            return Ok(Decoded::OnDevice(array));
        }
        if output != *to {
            return Err(self.files[0].handle().unsupported(format_args!(
                "column {name:?} is read by the host, which gives no storage types"
            )));
        }
        if !reader.stats.host_columns.contains(name) {
            reader.stats.host_columns.push(name.clone());
        }
        host::read(parts, to).map(Decoded::OnHost)
    }
}

fn is_extension(column: &DatasetColumn) -> bool {
    column.field.metadata().contains_key("ARROW:extension:name")
}

/// `stored`, which has the rows of `parts`, as type `to`. If that fails, each part is converted
/// alone to find the file to blame.
fn converted(stored: &Array, parts: &[Part], to: &DataType) -> Result<Array> {
    drift::on_device(stored, to).or_else(|error| {
        let mut start = 0;
        for part in parts {
            let rows = stored.slice(start, part.row_count())?;
            if let Err(Error::InvalidInput(cause)) = drift::on_device(&rows, to) {
                return Err(drift::refusal(part.file, part.column.field.name(), to, cause));
            }
            start += rows.len();
        }
        Err(error)
    })
}

/// A frame of one column, in which each of `groups` repeats its file's value.
fn constants(column: &DatasetColumn, groups: &[Group], data_type: &DataType) -> Result<Frame> {
    let values = groups.iter().filter_map(|group| match &column.origins[group.file] {
        Origin::Constant(value) => Some(value.as_ref()),
        Origin::Stored(_) => None,
    });
    let values = arrow::compute::concat(&values.collect::<Vec<_>>())?;
    let values = match values.null_count() == values.len() {
        true => new_null_array(data_type, values.len()),
        false => drift::cast(&values, data_type)?,
    };
    let values = Array::from_arrow(&values)?;
    let zeros = Column::zeros(Physical::INDEX, groups.iter().map(Group::row_count).sum())?;
    let numbers =
        shift_codes(&zeros, groups.iter().map(Group::row_count).zip(0..), Physical::INDEX)?;
    Frame::new(values.len(), [values]).take(&numbers)
}
