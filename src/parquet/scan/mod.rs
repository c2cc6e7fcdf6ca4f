//! Columns of a dataset, and which rows of them to read.

mod column;
mod estimates;
mod read;
mod sparse;
mod statistics;

use arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};
use rayon::prelude::*;

pub(crate) use self::estimates::{ChunkSize, ChunkSummary};
pub(crate) use self::sparse::MAX_SPARSE_SHARE;
use super::columns::DatasetColumn;
use super::condition::Condition;
use super::dataset::ParquetDataset;
use super::file::ParquetFile;
use super::filter::ParquetFilter;
use super::options::{ReadOptions, ReadStats};
use super::predicate::Predicate;
use super::prune::{Test, prune};
use super::schema;
use super::selection::{Group, RowSelection};
use crate::error::{Error, Result};
use crate::gpu;

/// Fewer row groups are not worth another thread's while to prune.
const JOB_GROUPS: usize = 64;

pub(crate) struct Scan {
    files: Vec<ParquetFile>,
    options: ReadOptions,
    /// The columns that were asked for, and then the row and file index columns.
    fields: Vec<FieldRef>,
    /// The `selected` columns that were asked for, and then those that only filters name.
    columns: Vec<DatasetColumn>,
    selected: usize,
    /// The predicate that every row of a result satisfies.
    filter: Predicate<Condition>,
    pruning_filter: Predicate<Condition>,
}

impl Scan {
    /// Opens no device.
    pub fn new(dataset: ParquetDataset, options: ReadOptions) -> Result<Self> {
        if dataset.files.is_empty() {
            return Err(Error::InvalidInput("there is no file".into()));
        }
        let unit = if options.storage_types { TimeUnit::Nanosecond } else { options.int96_unit };
        let mut columns = Vec::new();
        match &options.columns {
            None => columns = dataset.all_columns(unit)?,
            Some(names) => {
                for name in names {
                    columns.extend(dataset.columns_named(name, unit)?);
                }
            }
        }
        let selected = columns.len();
        let mut bind = |filter: &ParquetFilter| {
            let name = &filter.column;
            if dataset.files[0].find(name).len() > 1 {
                return Err(Error::InvalidInput(format!(
                    "a filter's {name:?} names several columns"
                )));
            }
            let known = columns.iter().position(|column| column.field.name() == name);
            let at = known.unwrap_or(columns.len());
            if known.is_none() {
                columns.extend(dataset.columns_named(name, unit)?);
            }
            Condition::bind(filter, at, columns[at].field.data_type()).map(Predicate::Leaf)
        };
        let mut all_of = |filters: &Vec<ParquetFilter>| {
            filters.iter().map(&mut bind).collect::<Result<_>>().map(Predicate::All)
        };
        let mut filter = all_of(&options.filters)?;
        if !options.any_of.is_empty() {
            let alternatives = options.any_of.iter().map(&mut all_of).collect::<Result<_>>()?;
            filter = Predicate::All(vec![filter, Predicate::Any(alternatives)]);
        }
        let pruning_filter = all_of(&options.pruning_filters)?;

        let indices =
            [(&options.row_index, DataType::UInt64), (&options.file_index, DataType::UInt32)];
        let indices = indices.into_iter().filter_map(|(name, data_type)| {
            Some(Field::new(name.as_ref()?, data_type, false).into())
        });
        let fields = columns[..selected].iter().map(|column| output_field(column, &options));
        let fields = fields.chain(indices).collect();
        Ok(Self {
            files: dataset.files,
            options,
            fields,
            columns,
            selected,
            filter,
            pruning_filter,
        })
    }

    pub fn fields(&self) -> &[FieldRef] {
        &self.fields
    }

    /// One of its fields, unless that is a row or file index.
    pub fn file_field(&self, field: usize) -> Option<&FieldRef> {
        self.fields[..self.selected].get(field)
    }

    /// Whether a read may give fewer rows than its selection has.
    pub fn has_filter(&self) -> bool {
        !self.filter.leaves().is_empty()
    }

    /// The rows that the row groups and the slice leave.
    pub fn all(&self) -> Result<RowSelection> {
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
        let (all, (first, count)) =
            (RowSelection(groups), self.options.slice.unwrap_or((0, usize::MAX)));
        let first = i128::from(first) + if first < 0 { all.rows() as i128 } else { 0 };
        let row = |number: i128| number.clamp(0, all.rows() as i128) as usize;
        Ok(all.slice(row(first)..row(first + count as i128)))
    }

    /// The rows that its filters do not rule out.
    pub fn select_all(&self) -> Result<(RowSelection, ReadStats)> {
        self.select(&Predicate::constant(true), &Predicate::constant(true))
    }

    /// The rows that its filters, `more` and `coarse` do not rule out. `coarse` seldom rules out a
    /// page, so no index is read for it.
    pub fn select(
        &self,
        more: &Predicate<Condition>,
        coarse: &Predicate<Condition>,
    ) -> Result<(RowSelection, ReadStats)> {
        self.files.iter().try_for_each(ParquetFile::check_unchanged)?;
        let all =
            [(&self.filter, true), (&self.pruning_filter, true), (more, true), (coarse, false)];
        Ok(self.pruned(self.all()?, &all))
    }

    /// The rows of `selection` that no predicate rules out. Each says whether to read indexes for it.
    fn pruned(
        &self,
        selection: RowSelection,
        predicates: &[(&Predicate<Condition>, bool)],
    ) -> (RowSelection, ReadStats) {
        let predicates = if self.options.use_statistics { predicates } else { &[] };
        let tests_of = |file| {
            let tests = predicates.iter().map(|&(predicate, reads_indexes)| {
                predicate.substitute(|condition| {
                    Test::new(file, &self.columns[condition.column], condition, reads_indexes)
                })
            });
            Predicate::All(tests.collect())
        };
        let tests: Vec<_> = self.files.iter().enumerate().map(tests_of).collect();
        let conditions = predicates.iter().flat_map(|(predicate, _)| predicate.leaves());
        let filters = conditions
            .map(|condition| condition.to_filter(self.columns[condition.column].field.name()))
            .collect();
        let (mut groups, mut stats) = (selection.0, ReadStats { filters, ..Default::default() });
        let prune = |Group { file, group, rows, .. }: &mut Group| {
            let counter;
            (*rows, counter) = prune(&tests[*file], *group, std::mem::take(rows), &self.options);
            counter
        };
        // Until the device is open, the process may still fork, and so must not start rayon's threads.
        let counters: Vec<_> = match groups.len() >= 2 * JOB_GROUPS && gpu::memory().is_some() {
            true => groups.par_iter_mut().with_min_len(JOB_GROUPS).map(prune).collect(),
            false => groups.iter_mut().map(prune).collect(),
        };
        counters.into_iter().for_each(|counter| *counter(&mut stats) += 1);
        groups.retain(|group| !group.rows.is_empty());
        (RowSelection(groups), stats)
    }

    /// The columns that its filter reads, other than those of `fields`.
    fn filter_columns(&self, fields: &[usize]) -> Vec<usize> {
        let mut columns: Vec<_> = self.filter.leaves().iter().map(|leaf| leaf.column).collect();
        columns.retain(|column| *column >= self.selected || !fields.contains(column));
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// About what a row takes on the device while these fields are read, in the row group where it
    /// is widest.
    pub fn row_bytes(&self, fields: &[usize], selection: &RowSelection) -> usize {
        let (mut columns, indices): (Vec<_>, Vec<_>) =
            fields.iter().copied().partition(|&field| field < self.selected);
        columns.extend(self.filter_columns(fields));
        let of_group = |&Group { file, group, .. }: &Group| {
            let row_group = self.files[file].metadata().row_group(group);
            let bytes = |&column: &usize| {
                let column = &self.columns[column];
                let data_type = output_type(column, &self.options);
                if data_type.is_primitive() || data_type == DataType::Boolean {
                    return data_type.primitive_width().unwrap_or(1);
                }
                let Some(stored) = column.origins[file].stored() else { return 16 };
                let chunks = row_group.columns()[stored.leaves.clone()].iter();
                let sizes = chunks.map(|chunk| {
                    chunk.uncompressed_size() as f64 + 16.0 * chunk.num_values() as f64
                });
                (sizes.sum::<f64>() / row_group.num_rows() as f64).clamp(0.0, 1e9) as usize
            };
            columns.iter().map(bytes).sum::<usize>() + 8 * indices.len()
        };
        selection.0.iter().map(of_group).max().unwrap_or(0)
    }
}

fn output_type(column: &DatasetColumn, options: &ReadOptions) -> DataType {
    let data_type = column.field.data_type();
    if options.storage_types { schema::storage(data_type) } else { data_type.clone() }
}

fn output_field(column: &DatasetColumn, options: &ReadOptions) -> FieldRef {
    match options.storage_types {
        true => Field::new(column.field.name(), output_type(column, options), true).into(),
        false => column.field.clone(),
    }
}
