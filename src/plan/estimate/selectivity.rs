//! Estimates the fraction of rows that meet a condition, by testing it on the columns' samples.
//!
//! Each part of the condition gives a probability for each sampled row. So a range, or a condition on
//! correlated columns, comes out right, and a part that cannot be tested counts as independent.

use super::lineage::Lineage;
use super::{Cardinality, Estimator};
use crate::expr::types::Family;
use crate::expr::{Expr, Form, Literal};
use crate::formula::CompareOp;
use crate::function::PredicateKind;
use crate::source::distribution::{Distribution, TESTED_ROWS, point};

type Probabilities = Vec<f32>;

/// `rows` are a filter's input, or both sides of a join.
pub(super) fn selectivity(estimator: &Estimator, rows: &[&Cardinality], condition: &Expr) -> f64 {
    let total: f32 = Tester { estimator, rows }.test(condition).iter().sum();
    // A condition that no sampled row meets may still hold in others.
    f64::from(if total > 0.0 { total } else { 0.25 }) / TESTED_ROWS as f64
}

struct Tester<'a> {
    estimator: &'a Estimator,
    rows: &'a [&'a Cardinality],
}

impl Tester<'_> {
    fn test(&self, condition: &Expr) -> Probabilities {
        let (function, operands) = match condition.form() {
            Form::Call(function, operands) => (function, operands),
            Form::Literal(literal) => return every_row(f64::from(point(literal) == 1.0)),
            Form::Column(_) | Form::Analytic(_) | Form::Invalid(_) => {
                let flags = self.values(condition).filter(|column| column.is_drawn);
                let tested = flags.and_then(|flags| each_row(flags, |flag| flag == 1.0));
                return tested.unwrap_or_else(|| self.guess(0.5));
            }
        };
        let combined = |start: f64, combine: fn(f32, f32) -> f32| {
            operands.iter().fold(every_row(start), |mut all, operand| {
                all.iter_mut().zip(self.test(operand)).for_each(|(a, b)| *a = combine(*a, b));
                all
            })
        };
        let tested = match function.predicate() {
            Some(PredicateKind::And) => Some(combined(1.0, |a, b| a * b)),
            Some(PredicateKind::Or) => Some(combined(0.0, |a, b| a + b - a * b)),
            Some(PredicateKind::Not) => Some(combined(1.0, |_, b| 1.0 - b)),
            Some(PredicateKind::IsNull) => {
                self.values(&operands[0]).and_then(|column| each_row(column, f64::is_nan))
            }
            Some(PredicateKind::IsIn) => self.among(&operands[0], &operands[1..]),
            Some(PredicateKind::Compare(op)) => self.compare(op, &operands[0], &operands[1]),
            None => None,
        };
        tested.unwrap_or_else(|| self.guess(function.selectivity()))
    }

    fn guess(&self, likely: f64) -> Probabilities {
        self.estimator.has_guessed.set(true);
        every_row(self.estimator.guess.selectivity(likely))
    }

    /// The distribution of an operand that has a stored column's values.
    fn values(&self, operand: &Expr) -> Option<&Distribution> {
        let column = |name: &str| self.rows.iter().find_map(|rows| rows.column(name));
        self.estimator.distribution(Lineage::of_expr(operand, &column).as_stored()?)
    }

    fn among(&self, operand: &Expr, members: &[Expr]) -> Option<Probabilities> {
        let column = self.values(operand)?;
        let points = members.iter().map(|member| literal(member).map(point));
        let mut points: Vec<_> = points.collect::<Option<_>>()?;
        points.sort_unstable_by(f64::total_cmp);
        let is_member = |value: f64| points.binary_search_by(|at| at.total_cmp(&value)).is_ok();
        let by_count = points.len() as f64 / column.distinct;
        if !column.is_drawn {
            return Some(every_row(by_count.min(1.0)));
        }
        let found = each_row(column, is_member).filter(|found| found.contains(&1.0));
        Some(found.unwrap_or_else(|| every_row(by_count.min(1.0 / TESTED_ROWS as f64))))
    }

    fn compare(&self, op: CompareOp, left: &Expr, right: &Expr) -> Option<Probabilities> {
        use CompareOp::*;
        let (low, high) = match op {
            Eq => return self.equal(left, right),
            Ne => return Some(self.equal(left, right)?.iter().map(|equal| 1.0 - equal).collect()),
            Lt | Le => (left, right),
            Gt | Ge => (right, left),
        };
        let (low, high, or_equal) =
            (self.ordered(low)?, self.ordered(high)?, matches!(op, Le | Ge));
        Some(low.iter().zip(&high).map(|(a, b)| f32::from((a < b) | or_equal & (a == b))).collect())
    }

    fn equal(&self, left: &Expr, right: &Expr) -> Option<Probabilities> {
        match (literal(left), literal(right)) {
            _ if left == right => {
                let is_valid = each_row(self.values(left)?, |value| !value.is_nan());
                Some(is_valid.unwrap_or_else(|| every_row(1.0)))
            }
            (None, Some(_)) => self.among(left, std::slice::from_ref(right)),
            (Some(_), None) => self.among(right, std::slice::from_ref(left)),
            _ => {
                Some(every_row(1.0 / self.values(left)?.distinct.max(self.values(right)?.distinct)))
            }
        }
    }

    /// An operand's point in each row, unless it is a string.
    fn ordered(&self, operand: &Expr) -> Option<Vec<f64>> {
        match literal(operand) {
            Some(Literal::Typed(data_type, _))
                if matches!(Family::of(data_type), Family::Str | Family::Binary) =>
            {
                None
            }
            Some(literal) => Some(vec![point(literal); TESTED_ROWS]),
            None => Some(spread(self.values(operand)?)?.collect()),
        }
    }
}

/// The operand as a literal, through any cast of one.
fn literal(operand: &Expr) -> Option<&Literal> {
    match operand.form() {
        Form::Call(function, operands) if function.keeps_values() => literal(&operands[0]),
        _ => operand.as_literal(),
    }
}

/// [`TESTED_ROWS`] points of the column's sample.
fn spread(column: &Distribution) -> Option<impl Iterator<Item = f64>> {
    let sample = &column.sample;
    (!sample.is_empty())
        .then(|| (0..TESTED_ROWS).map(|row| sample[row * sample.len() / TESTED_ROWS]))
}

fn each_row(column: &Distribution, holds: impl Fn(f64) -> bool) -> Option<Probabilities> {
    Some(spread(column)?.map(|value| f32::from(holds(value))).collect())
}

fn every_row(probability: f64) -> Probabilities {
    vec![probability as f32; TESTED_ROWS]
}
