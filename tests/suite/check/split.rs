//! One way to check an aggregate of a whole column and of its groups.

use arrow::datatypes::DataType;
use arrowmetal::{Agg, Array, GroupBy, Result, group_by};

use super::{assert_trees, export};
use crate::columns::{Column, Generator, Spread};
use crate::oracle::group::groups;
use crate::oracle::tree::Tree;
use crate::oracle::value::{Cell, Value, cells};

/// A column's rows, divided into groups or left whole.
pub struct Split<'a> {
    column: &'a Column,
    device: Option<GroupBy>,
    groups: Vec<Vec<Cell<'a>>>,
}

impl<'a> Split<'a> {
    pub fn whole(column: &'a Column) -> Self {
        Self { column, device: None, groups: vec![cells(&column.host)] }
    }

    /// The whole column, and a few large or many small groups of it.
    pub fn both(random: &mut Generator, column: &'a Column) -> [Self; 2] {
        let spread = random.pick(&[Spread::Edges, Spread::Narrow]);
        let (key, rows) =
            (random.spread(&DataType::Int32, column.len(), spread), cells(&column.host));
        let of_group = |group: &Vec<u32>| group.iter().map(|&row| rows[row as usize]).collect();
        let groups = groups(&[&key.host]).iter().map(of_group).collect();
        let device = Some(group_by(&[&key.device]).expect(&key.label));
        [Self::whole(column), Self { column, device, groups }]
    }

    fn run(&self, agg: Agg) -> (Result<Array>, String) {
        let label = format!("{agg:?} of {} in {} groups", self.column.label, self.groups.len());
        match &self.device {
            Some(groups) => (groups.agg(agg, Some(&self.column.device)), label),
            None => (self.column.device.reduce(agg), label),
        }
    }

    /// `agg` has this type, and for each group the bits that `oracle` gives.
    pub fn assert_exact(
        &self,
        agg: Agg,
        data_type: &DataType,
        oracle: impl Fn(&[Cell<'a>]) -> Tree<'a>,
    ) {
        let (result, label) = self.run(agg);
        let expected: Vec<_> = self.groups.iter().map(|rows| oracle(rows)).collect();
        assert_trees(result, data_type, &expected, &label);
    }

    /// `agg` is Float64. For each group `oracle` gives the value and how far off it may be.
    pub fn assert_close(&self, agg: Agg, oracle: impl Fn(&[Cell]) -> Option<(f64, f64)>) {
        let (result, label) = self.run(agg);
        let actual = export(result, &label);
        assert_eq!(actual.data_type(), &DataType::Float64, "type of {label}");
        assert_eq!(actual.len(), self.groups.len(), "rows of {label}");
        for (group, (actual, rows)) in cells(&actual).into_iter().zip(&self.groups).enumerate() {
            let (actual, expected) = (actual.and_then(Value::as_float), oracle(rows));
            let close = match (actual, expected) {
                (Some(a), Some((b, slack))) if b.is_finite() => (a - b).abs() <= slack,
                (Some(a), Some((b, _))) => a == b || a.is_nan() && b.is_nan(),
                _ => actual.is_none() && expected.is_none(),
            };
            assert!(close, "{label}: group {group} is {actual:?}, not {expected:?}");
        }
    }
}
