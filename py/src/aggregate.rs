//! An aggregate as Python passes it.

use arrowmetal::{Agg, Error};
use pyo3::prelude::*;

/// A name, with the `ddof` or the quantile's position for an aggregate that takes one.
#[derive(FromPyObject)]
pub struct Aggregate(String, Option<f64>);

impl Aggregate {
    pub fn agg(&self) -> Result<Agg, Error> {
        Ok(match (self.0.parse()?, self.1) {
            (Agg::Variance { .. }, Some(ddof)) => Agg::Variance { ddof: ddof as u32 },
            (Agg::Stddev { .. }, Some(ddof)) => Agg::Stddev { ddof: ddof as u32 },
            (Agg::Quantile(_), Some(q)) => Agg::Quantile(q),
            (Agg::TDigest(_), Some(q)) => Agg::TDigest(q),
            (agg, _) => agg,
        })
    }
}
