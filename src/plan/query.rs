//! Runs a query as the plan that it stands for.

use std::collections::HashMap;

use arrow::array::NullArray;

use super::bind::Bound;
use super::execute::{Destination, execute};
use super::{Aggregation, Plan, Source};
use crate::column::{Array, same_length};
use crate::error::{Error, Result};
use crate::expr::{Aggregate, Output, Query, Terminal};

const SOURCE: &str = "columns";

impl Query {
    /// The outputs, with their names, for equally long named columns. Nothing runs unless the whole
    /// query is well typed.
    pub fn run(&self, columns: &[(&str, &Array)]) -> Result<Vec<(String, Array)>> {
        let rows = columns.first().map_or(0, |(_, array)| array.len());
        let mut named = HashMap::new();
        for &(name, array) in columns {
            same_length(&format!("column {name:?}"), array, rows)?;
            named.entry(name).and_modify(|taken| *taken = None).or_insert(Some(array));
        }
        let column = |name: &str| match named.get(name) {
            Some(&Some(array)) => Ok(array),
            Some(None) => Err(Error::InvalidInput(format!("several columns are named {name:?}"))),
            None => Err(Error::InvalidInput(format!("there is no column {name:?}"))),
        };
        self.check(&|name| Ok(column(name)?.value_type().clone()))?;

        let read =
            self.columns().into_iter().map(|name| column(&name).map(|array| (name, array.clone())));
        let mut read = read.collect::<Result<Vec<_>>>()?;
        // A source gets its number of rows from a column.
        if read.is_empty() {
            let any = columns.first().map(|&(_, array)| Ok(array.clone()));
            read.push((
                SOURCE.into(),
                any.unwrap_or_else(|| Array::from_arrow(&NullArray::new(0)))?,
            ));
        }
        let sources = [&Source::new(SOURCE, read)?];
        let mut bound = Bound::new(&self.to_plan(), &sources, &[])?;
        if let Some((group, root)) = self.group.as_ref().zip(bound.trees.last_mut()) {
            root.make_dense(group.count)?;
        }
        let result = execute(&bound, Destination::Device, None)?;
        let output = |at| Ok((result.column_name(at)?.into(), result.column(at)?));
        (0..result.column_count()).map(output).collect()
    }

    fn to_plan(&self) -> Plan {
        let rows = self.filter.iter().cloned().fold(Plan::scan(SOURCE), Plan::filter);
        match (&self.terminal, &self.group) {
            (None, _) => rows,
            (Some(Terminal::Project(outputs)), _) => rows
                .select(outputs.iter().map(|output| (output.name.as_str(), output.value.clone()))),
            (Some(Terminal::Aggregate(outputs)), None) => {
                rows.aggregate(outputs.iter().map(aggregation))
            }
            (Some(Terminal::Aggregate(outputs)), Some(group)) => {
                let key = (group.key.name.as_str(), group.key.value.clone());
                rows.group_by([key], outputs.iter().map(aggregation))
            }
        }
    }
}

fn aggregation(Output { name, value, .. }: &Output<Aggregate>) -> Aggregation {
    match &value.operand {
        Some(operand) => Aggregation::new(name, value.agg, operand.clone()),
        None => Aggregation::count_rows(name),
    }
}
