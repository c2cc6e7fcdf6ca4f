//! Splits aggregates into partial ones and those that combine them, where that gives the same bits.

use arrow::datatypes::DataType;

use crate::expr::types::{Family, value_type};
use crate::expr::{Agg, Expr, col};
use crate::plan::op::Aggregation;
use crate::plan::schema::Schema;

#[derive(Default)]
pub(super) struct Partials {
    /// Of the rows.
    pub partial: Vec<Aggregation>,
    /// Of any partial rows, under the same names.
    pub combining: Vec<Aggregation>,
    /// Each aggregate, from either.
    pub results: Vec<Expr>,
}

impl Partials {
    /// `None` if some aggregate of `input` has no such form. A float sum would be rounded twice. The
    /// partial columns are named `prefix` and a number.
    pub fn new(aggregations: &[Aggregation], input: &Schema, prefix: &str) -> Option<Self> {
        let mut all = Self::default();
        for aggregation in aggregations {
            let (agg, operand) = (aggregation.function(), aggregation.operand.clone());
            let mut add = |agg, operand| all.add(agg, operand, prefix);
            let Some(values) = operand.clone().filter(|_| agg != Agg::Count) else {
                let count = add(Agg::Count, operand).fill_null(0);
                all.results.push(count);
                continue;
            };
            let data_type = input.output_type(&values).ok()?;
            let result = match (agg, Family::of(value_type(&data_type))) {
                (_, Family::Float) => return None,
                (Agg::Sum | Agg::Min | Agg::Max | Agg::Any | Agg::All, _) => add(agg, operand),
                (Agg::Mean, Family::Int) => {
                    let may_wrap = value_type(&data_type).primitive_width() == Some(8);
                    let exact =
                        if may_wrap { values.cast(DataType::Decimal128(38, 0)) } else { values };
                    let [sum, count] = [add(Agg::Sum, Some(exact)), add(Agg::Count, operand)];
                    sum.cast(DataType::Float64) / count.cast(DataType::Float64)
                }
                _ => return None,
            };
            all.results.push(result);
        }
        Some(all)
    }

    /// Returns the partial aggregate's column.
    fn add(&mut self, agg: Agg, operand: Option<Expr>, prefix: &str) -> Expr {
        let name = format!("{prefix}{}", self.partial.len());
        let combines = if agg == Agg::Count { Agg::Sum } else { agg };
        self.combining.push(Aggregation::new(&name, combines, col(&name)));
        self.partial.push(Aggregation { name: name.clone(), agg: Some(agg), operand });
        col(&name)
    }
}
