//! Aggregates of a whole column.

use super::aggregate::{Groups, aggregate};
use crate::column::{Array, Scalar};
use crate::error::Result;
use crate::expr::Agg;
use crate::gpu::batch;

impl Array {
    /// One aggregate of the whole column, as an array of one row. Unlike a [`Scalar`] it keeps the
    /// column's type, and can hold a string.
    ///
    /// ```
    /// use arrowmetal::{Agg, Array, arrow::array::{AsArray, StringArray}};
    ///
    /// let names = Array::from_arrow(&StringArray::from(vec!["pear", "apple"]))?;
    /// assert_eq!(names.reduce(Agg::Min)?.to_arrow()?.as_string::<i32>().value(0), "apple");
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn reduce(&self, agg: Agg) -> Result<Array> {
        let whole = Groups { ids: None, rows: self.len(), count: 1, sparse: self.is_empty() };
        batch(|| Ok(aggregate(&whole, &[(agg, Some(self))])?.remove(0)))
    }

    /// The sum of the values, as [`Agg::Sum`] defines it; `None` if there are none.
    ///
    /// ```
    /// use arrowmetal::{Array, Scalar, arrow::array::Float64Array};
    ///
    /// let column = Array::from_arrow(&Float64Array::from(vec![1e300, 1.0, -1e300]))?;
    /// assert_eq!(column.sum()?, Some(Scalar::Float64(1.0)));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn sum(&self) -> Result<Option<Scalar>> {
        self.scalar(Agg::Sum)
    }

    /// The least value, ignoring NaN; `None` if there is none.
    pub fn min(&self) -> Result<Option<Scalar>> {
        self.scalar(Agg::Min)
    }

    /// The greatest value, ignoring NaN; `None` if there is none.
    pub fn max(&self) -> Result<Option<Scalar>> {
        self.scalar(Agg::Max)
    }

    /// The least and the greatest value from one pass, each as an array of one row.
    ///
    /// ```
    /// use arrowmetal::{Array, arrow::array::{AsArray, StringArray}};
    ///
    /// let (least, greatest) = Array::from_arrow(&StringArray::from(vec!["b", "c", "a"]))?.min_max()?;
    /// assert_eq!(least.to_arrow()?.as_string::<i32>().value(0), "a");
    /// assert_eq!(greatest.to_arrow()?.as_string::<i32>().value(0), "c");
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn min_max(&self) -> Result<(Array, Array)> {
        let both = self.reduce(Agg::MinMax)?;
        Ok((both.children()[0].clone(), both.children()[1].clone()))
    }

    /// The mean of the values, as [`Agg::Mean`] defines it; `None` if there are none.
    pub fn mean(&self) -> Result<Option<Scalar>> {
        self.scalar(Agg::Mean)
    }

    /// The number of rows that have a value.
    pub fn count(&self) -> Result<usize> {
        Ok(self.len() - self.with_logical_nulls()?.try_null_count()?)
    }

    fn scalar(&self, agg: Agg) -> Result<Option<Scalar>> {
        Scalar::first_of(&batch(|| self.reduce(agg)?.to_arrow())?)
    }
}
