//! Reads one column of a scan, from the cache of decoded columns or from its pages.

use arrow::array::{Array as _, new_null_array};
use arrow::datatypes::DataType;

use super::{Scan, output_type};
use crate::column::{Array, Column, Physical, check_type, shift_codes};
use crate::error::{Error, Result};
use crate::expr::types::value_type;
use crate::ops::Frame;
use crate::parquet::columns::{DatasetColumn, Origin};
use crate::parquet::decode::{Dictionaries, Reader, expected_bounds};
use crate::parquet::resident::{Decoded, Decoding, Residency};
use crate::parquet::selection::{Group, Part, RowSelection};
use crate::parquet::{drift, host};

impl Scan {
    /// How [`read`](Self::read) decodes a column of a file, unless it has no values to decode.
    pub(super) fn decoding(&self, column: &DatasetColumn, file: usize) -> Option<Decoding> {
        let stored = column.origins[file].stored().filter(|at| !at.field.data_type().is_null())?;
        let [from, to] = [&stored.field, &column.field].map(|field| field.data_type().clone());
        Some(Decoding {
            leaves: stored.leaves.clone(),
            types: [from, to, output_type(column, &self.options)],
            is_extension: is_extension(column),
            verifies_checksums: self.options.verify_checksums,
        })
    }

    /// The type in which [`read`](Self::read) is likely to store one of the scan's columns, if that is
    /// a narrow one.
    pub(super) fn narrow_type(&self, at: usize, selection: &RowSelection) -> Option<Physical> {
        let column = &self.columns[at];
        let parts = selection.0.iter().filter_map(|group| self.part(column, group));
        let data_type = output_type(column, &self.options);
        Some(expected_bounds(parts, &data_type)?.storage(Physical::of(&data_type).ok()?))
    }

    /// A frame of one column. Adjacent row groups that store it alike are decoded together.
    pub(super) fn column(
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
