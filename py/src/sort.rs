//! Sort options, and sorting by several keys.

use arrowmetal::{Error, SortOptions};
use pyo3::prelude::*;

use crate::column::Column;

/// Python's `(descending, nulls_first, float_order)`.
#[derive(FromPyObject)]
pub struct Order(bool, bool, String);

impl Order {
    pub fn options(&self) -> Result<SortOptions, Error> {
        Ok(SortOptions { descending: self.0, nulls_first: self.1, float_order: self.2.parse()? })
    }
}

#[pyfunction]
pub fn lexsort(
    py: Python<'_>,
    keys: Vec<Py<Column>>,
    orders: Vec<Order>,
    limit: Option<usize>,
) -> PyResult<Column> {
    Column::compute(py, || {
        let keys = Column::arrays(&keys);
        let options: Vec<_> = orders.iter().map(Order::options).collect::<Result<_, _>>()?;
        match limit {
            Some(k) => arrowmetal::lexsort_top_k(&keys, &options, k),
            None => arrowmetal::lexsort(&keys, &options),
        }
    })
}
