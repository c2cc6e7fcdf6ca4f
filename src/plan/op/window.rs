//! A column that a window step adds.

use arrow::datatypes::DataType;

use super::key_name;
use crate::error::Result;
use crate::expr::{Expr, IntoColumn, SortKey, WindowFunction};
use crate::plan::schema::Schema;

/// A column that [`Plan::window`](crate::Plan::window) adds.
///
/// ```
/// use arrowmetal::{Window, WindowFunction};
///
/// let previous = Window::new("before", WindowFunction::Lag(1)).of("price").partition_by("shop").order_by("day");
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[must_use]
pub struct Window {
    pub(in crate::plan) name: String,
    pub(in crate::plan) function: WindowFunction,
    pub(in crate::plan) operand: Option<Expr>,
    pub(in crate::plan) partition_by: Vec<Expr>,
    pub(in crate::plan) order_by: Vec<SortKey>,
}

impl Window {
    /// Whether it has neither partitions nor an order.
    pub(in crate::plan) fn is_over_all_rows(&self) -> bool {
        self.partition_by.is_empty() && self.order_by.is_empty()
    }

    /// Over all rows, in their order.
    pub fn new(name: &str, function: WindowFunction) -> Self {
        Self { name: name.into(), function, operand: None, partition_by: vec![], order_by: vec![] }
    }

    /// The column or expression that the function reads.
    pub fn of(self, column: impl IntoColumn) -> Self {
        Self { operand: Some(column.into_column()), ..self }
    }

    /// Adds a key of the partitions.
    pub fn partition_by(mut self, column: impl IntoColumn) -> Self {
        self.partition_by.push(column.into_column());
        self
    }

    /// Adds a key of the order within a partition. Rows that tie keep their order.
    pub fn order_by(mut self, key: impl Into<SortKey>) -> Self {
        self.order_by.push(key.into());
        self
    }

    /// The type of a bound window's column.
    pub(in crate::plan) fn result_type(&self, input: &Schema) -> Result<DataType> {
        let operand = self.operand.as_ref().map(|operand| input.data_type(key_name(operand)));
        self.function.result_type(operand.transpose()?)
    }

    pub(in crate::plan) fn keys(&self) -> impl Iterator<Item = &Expr> {
        self.partition_by.iter().chain(self.order_by.iter().map(|key| &key.column))
    }
}
