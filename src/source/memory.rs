//! A table whose columns are on the device or in host memory.

use std::iter::once;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType;

use super::distribution::Distribution;
use super::host::{Table, split_into_batches};
use super::sample::sample;
use super::{
    ColumnRead, ColumnStatistics, Filters, Footprint, Frames, Retention, ScanEstimate, ScanRequest,
    Statistics, TableProvider,
};
use crate::column::Array;
use crate::error::{Error, Result};
use crate::ops::{Base, Frame, HostColumn, check_rows};

/// Where a column of a [`Source`](crate::Source) is.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum SourceColumn {
    /// On the device.
    Device(Array),
    /// In host memory, as one or more chunks of one type.
    Host(Vec<ArrayRef>),
    /// In host memory, with one import for all the sources that have it.
    Shared(HostColumn),
}

pub(crate) struct MemoryTable {
    rows: usize,
    names: Vec<String>,
    columns: Vec<Base>,
}

impl MemoryTable {
    /// `source` is the name that errors give.
    pub fn new(source: &str, columns: Vec<(String, SourceColumn)>) -> Result<Self> {
        let (mut names, mut stored, mut rows) = (Vec::new(), Vec::new(), None);
        for (name, column) in columns {
            let blame =
                |error: Error| error.followed_by(&format!(" (column {name:?} of {source:?})"));
            let column = match column {
                SourceColumn::Device(array) => Base::Device(array),
                SourceColumn::Host(chunks) => Base::Host(HostColumn::new(chunks).map_err(blame)?),
                SourceColumn::Shared(column) => Base::Host(column),
            };
            let len = column.rows();
            let expected = *rows.get_or_insert(len);
            if len != expected {
                return Err(Error::InvalidInput(format!(
                    "unequal lengths: column {name:?} has {len} rows where {expected} are expected \
                     in source {source:?}"
                )));
            }
            names.push(name);
            stored.push(column);
        }
        let rows = rows.unwrap_or(0);
        check_rows("a source", rows)?;
        Ok(Self { rows, names, columns: stored })
    }

    fn on_host(&self, column: usize) -> Option<&HostColumn> {
        if let Base::Host(column) = &self.columns[column] { Some(column) } else { None }
    }
}

impl TableProvider for MemoryTable {
    fn schema(&self) -> Vec<(String, DataType)> {
        let types = self.columns.iter().map(|column| column.data_type().clone());
        self.names.iter().cloned().zip(types).collect()
    }

    fn statistics(&self, projection: &[usize]) -> Statistics {
        let of_column = |&at: &usize| match &self.columns[at] {
            Base::Host(column) => {
                let entries =
                    |chunk: &ArrayRef| Some(chunk.as_any_dictionary_opt()?.values().len());
                let chunks = column.chunks().iter();
                ColumnStatistics {
                    null_count: Some(chunks.clone().map(|chunk| chunk.logical_null_count()).sum()),
                    max_distinct: chunks.map(entries).sum(),
                    bytes: Some(column.bytes()),
                    ..Default::default()
                }
            }
            column => ColumnStatistics {
                bytes: Some(self.rows * column.row_bytes()),
                ..Default::default()
            },
        };
        Statistics { rows: Some(self.rows), columns: projection.iter().map(of_column).collect() }
    }

    fn distribution(&self, column: usize) -> Option<Distribution> {
        sample(self.on_host(column)?.chunks())
    }

    fn column_id(&self, column: usize) -> u64 {
        self.on_host(column).map_or(0, HostColumn::fingerprint)
    }

    fn estimate_scan(&self, projection: &[usize], _: &Filters) -> Option<ScanEstimate> {
        let read = |&at: &usize| {
            let Some(column) = self.on_host(at) else {
                let bytes = (self.rows * self.columns[at].row_bytes()) as f64;
                return ColumnRead { bytes, resident: 1.0, ..Default::default() };
            };
            let is_pinned = column.is_pinned();
            ColumnRead {
                bytes: column.bytes() as f64,
                upload: column.upload_bytes(),
                pages: None,
                resident: f64::from(is_pinned && column.is_resident()),
                retention: if is_pinned { Retention::Always } else { Retention::IfPinned },
            }
        };
        Some(ScanEstimate {
            rows: self.rows as f64,
            columns: projection.iter().map(read).collect(),
        })
    }

    fn load(&self, projection: &[usize]) -> Result<()> {
        projection.iter().try_for_each(|&at| self.columns[at].array().map(drop))
    }

    fn add_footprint(&self, projection: &[usize], _: bool, total: &mut Footprint) -> Result<()> {
        for &at in projection {
            if let Base::Host(column) = &self.columns[at] {
                total.add_column(column);
            }
        }
        Ok(())
    }

    fn scan(&self, ScanRequest { projection, budget, .. }: ScanRequest) -> Result<Frames<'_>> {
        let columns = projection.iter().map(|&at| &self.columns[at]);
        if budget.is_unlimited() {
            return Ok(Frames::of(once(Ok(Frame::over(self.rows, columns.cloned())))));
        }
        let (mut on_host, mut on_device, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for column in columns {
            match column {
                Base::Host(column) => {
                    places.push((true, on_host.len()));
                    on_host.push(column.chunks().to_vec());
                }
                other => {
                    places.push((false, on_device.len()));
                    on_device.push(other.array()?);
                }
            }
        }
        let (table, resident) = (Table::new(self.rows, on_host), Frame::new(self.rows, on_device));
        if resident.width() == 0 {
            return Ok(Frames::Host(table));
        }
        let place = |(on_host, at)| if on_host { resident.width() + at } else { at };
        let order: Vec<_> = places.into_iter().map(place).collect();
        let mut start = 0;
        Ok(Frames::of(split_into_batches(table, budget, resident.row_bytes()).map(move |batch| {
            start += batch.rows();
            let frame =
                resident.slice(start - batch.rows()..start)?.append_columns(batch.import()?);
            Ok(frame.pick(order.iter().copied()))
        })))
    }

    fn selected_rows(&self) -> Result<usize> {
        Ok(self.rows)
    }
}
