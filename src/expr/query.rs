//! Queries: a filter, then a projection or aggregates.

use std::collections::HashSet;

use arrow::datatypes::DataType;

use super::types::Family;
use super::{Agg, Expr, Form, at};
use crate::error::{Error, Result};

pub(super) const MAX_KEYS: usize = i32::MAX as usize;

/// Expressions that run together over named columns. Build one, or parse its text.
///
/// ```
/// use arrowmetal::arrow::array::{AsArray, Float64Array, Int32Array};
/// use arrowmetal::{Array, Query, col};
///
/// let units = Array::from_arrow(&Int32Array::from(vec![1, 5, 9]))?;
/// let price = Array::from_arrow(&Float64Array::from(vec![0.5, 2.0, 1.25]))?;
/// let query = Query::new().filter(col("units").gt(2)).sum("total", col("units") * col("price"));
/// let (name, total) = query.run(&[("units", &units), ("price", &price)])?.remove(0);
/// assert_eq!(name, "total");
/// assert_eq!(total.to_arrow()?.as_primitive(), &Float64Array::from(vec![21.25]));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Query {
    pub(crate) filter: Option<Expr>,
    pub(crate) group: Option<Group>,
    pub(crate) terminal: Option<Terminal>,
    /// Whether a builder was given both kinds of output.
    mixed: bool,
}

#[derive(Clone)]
pub(crate) struct Group {
    pub count: usize,
    pub key: Output<Expr>,
}

#[derive(Clone)]
pub(crate) enum Terminal {
    Project(Vec<Output<Expr>>),
    Aggregate(Vec<Output<Aggregate>>),
}

#[derive(Clone)]
pub(crate) struct Output<T> {
    pub name: String,
    /// That of the name, if it was parsed.
    pub(super) position: Option<usize>,
    pub value: T,
}

#[derive(Clone)]
pub(crate) struct Aggregate {
    pub agg: Agg,
    /// `None` counts rows.
    pub operand: Option<Expr>,
}

impl Aggregate {
    pub(super) const NAMES: [(&str, Agg); 5] = [
        ("sum", Agg::Sum),
        ("min", Agg::Min),
        ("max", Agg::Max),
        ("mean", Agg::Mean),
        ("count", Agg::Count),
    ];
}

impl Query {
    /// A query that still needs outputs: projected ones or aggregates, not both.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the rows where `predicate` is true, and every earlier one.
    pub fn filter(self, predicate: Expr) -> Self {
        Self { filter: self.filter.into_iter().chain([predicate]).reduce(|a, b| a & b), ..self }
    }

    /// Aggregates for each `key` from 0 to `count - 1`, and skips other rows. The keys are the
    /// first output.
    pub fn group_by(self, name: &str, key: Expr, count: usize) -> Self {
        Self { group: Some(Group { count, key: output(name, key) }), ..self }
    }

    /// Adds an output with a value for each row that is kept.
    pub fn project(mut self, name: &str, value: Expr) -> Self {
        match self.terminal.get_or_insert(Terminal::Project(Vec::new())) {
            Terminal::Project(outputs) => outputs.push(output(name, value)),
            Terminal::Aggregate(_) => self.mixed = true,
        }
        self
    }

    /// Adds a sum, as [`Agg::Sum`].
    pub fn sum(self, name: &str, value: Expr) -> Self {
        self.aggregate(name, Agg::Sum, Some(value))
    }

    /// Adds a minimum, as [`Agg::Min`].
    pub fn min(self, name: &str, value: Expr) -> Self {
        self.aggregate(name, Agg::Min, Some(value))
    }

    /// Adds a maximum, as [`Agg::Max`].
    pub fn max(self, name: &str, value: Expr) -> Self {
        self.aggregate(name, Agg::Max, Some(value))
    }

    /// Adds a mean, as [`Agg::Mean`].
    pub fn mean(self, name: &str, value: Expr) -> Self {
        self.aggregate(name, Agg::Mean, Some(value))
    }

    /// Adds a count of the values that are not null.
    pub fn count(self, name: &str, value: Expr) -> Self {
        self.aggregate(name, Agg::Count, Some(value))
    }

    /// Adds a count of the rows.
    pub fn count_rows(self, name: &str) -> Self {
        self.aggregate(name, Agg::Count, None)
    }

    fn aggregate(mut self, name: &str, agg: Agg, operand: Option<Expr>) -> Self {
        match self.terminal.get_or_insert(Terminal::Aggregate(Vec::new())) {
            Terminal::Aggregate(outputs) => outputs.push(output(name, Aggregate { agg, operand })),
            Terminal::Project(_) => self.mixed = true,
        }
        self
    }

    /// The columns that it reads, each once, in order of appearance.
    pub fn columns(&self) -> Vec<String> {
        let (mut names, mut seen) = (Vec::new(), HashSet::new());
        let outputs = self.outputs().into_iter().filter_map(|(_, _, value)| value);
        for expr in self.filter.iter().chain(outputs) {
            expr.visit_columns(&mut |name| names.extend(seen.insert(name).then(|| name.into())));
        }
        names
    }

    /// Whether it aggregates without groups, so that each output has one row.
    pub fn returns_scalars(&self) -> bool {
        self.group.is_none() && matches!(self.terminal, Some(Terminal::Aggregate(_)))
    }

    /// The number of keys, the name and the key of its `group_by`.
    #[doc(hidden)]
    pub fn grouping(&self) -> Option<(usize, &str, &Expr)> {
        self.group.as_ref().map(|Group { count, key }| (*count, key.name.as_str(), &key.value))
    }

    /// The aggregate, if any, the name and the expression of each of its other outputs.
    #[doc(hidden)]
    pub fn terminal_outputs(&self) -> Vec<(Option<&'static str>, &str, Option<&Expr>)> {
        match &self.terminal {
            Some(Terminal::Project(outputs)) => {
                outputs.iter().map(|o| (None, o.name.as_str(), Some(&o.value))).collect()
            }
            Some(Terminal::Aggregate(outputs)) => outputs
                .iter()
                .map(|o| (Some(o.value.agg.name()), o.name.as_str(), o.value.operand.as_ref()))
                .collect(),
            None => Vec::new(),
        }
    }

    /// The name, its position and the expression of each output.
    fn outputs(&self) -> Vec<(&str, Option<usize>, Option<&Expr>)> {
        let mut plain: Vec<_> = self.group.iter().map(|group| &group.key).collect();
        let mut aggregates = &[][..];
        match &self.terminal {
            Some(Terminal::Project(outputs)) => plain.extend(outputs),
            Some(Terminal::Aggregate(outputs)) => aggregates = outputs,
            None => {}
        }
        let plain = plain.into_iter().map(|o| (o.name.as_str(), o.position, Some(&o.value)));
        plain
            .chain(
                aggregates.iter().map(|o| (o.name.as_str(), o.position, o.value.operand.as_ref())),
            )
            .collect()
    }

    /// Refuses what is wrong whatever the columns.
    pub(super) fn check_form(&self) -> Result<()> {
        let refuse = |message: &str| Err(Error::InvalidInput(message.into()));
        match (&self.terminal, &self.group) {
            (None, _) => return refuse("a query needs a projection or an aggregate"),
            _ if self.mixed => return refuse("a query cannot both project and aggregate"),
            (Some(Terminal::Project(_)), Some(_)) => return refuse("group_by needs aggregates"),
            (_, Some(group)) if group.count > MAX_KEYS => {
                return refuse("group_by takes at most 2^31 - 1 keys");
            }
            _ => {}
        }
        let mut seen = HashSet::new();
        match self.outputs().into_iter().find(|(name, ..)| !seen.insert(*name)) {
            Some((name, position, _)) => {
                let error = Error::InvalidInput(format!("a second output is named {name:?}"));
                Err(position.into_iter().fold(error, |error, position| at(position, error)))
            }
            None => Ok(()),
        }
    }

    /// Refuses what is wrong for columns of these value types.
    pub(crate) fn check(&self, columns: &impl Fn(&str) -> Result<DataType>) -> Result<()> {
        self.check_form()?;
        let require = |expr: &Expr, what: &str, allowed: &dyn Fn(Family) -> bool| {
            let data_type = expr.check(columns)?.data_type;
            let wrong = || expr.blame(Error::InvalidInput(format!("{what}, not type {data_type}")));
            allowed(Family::of(&data_type)).then_some(()).ok_or_else(wrong)
        };
        if let Some(filter) = &self.filter {
            require(filter, "a filter needs Booleans", &|family| {
                matches!(family, Family::Bool | Family::Null)
            })?;
        }
        if let Some(group) = &self.group {
            require(&group.key.value, "group_by needs integers", &|family| family == Family::Int)?;
        }
        match &self.terminal {
            Some(Terminal::Project(outputs)) => {
                outputs.iter().try_for_each(|Output { value, .. }| match value.form() {
                    Form::Column(name) => {
                        columns(name).map(drop).map_err(|error| value.blame(error))
                    }
                    _ => value.check(columns).map(drop),
                })
            }
            Some(Terminal::Aggregate(outputs)) => outputs.iter().try_for_each(|output| {
                let Aggregate { agg, operand: Some(operand) } = &output.value else {
                    return Ok(());
                };
                let data_type = operand.check(columns)?.data_type;
                agg.output_type(&data_type).map(drop).map_err(|error| operand.blame(error))
            }),
            None => Ok(()),
        }
    }
}

fn output<T>(name: &str, value: T) -> Output<T> {
    Output { name: name.into(), position: None, value }
}
