//! Cardinality estimation, for the optimizer and for placement: the rows of each step, from samples of
//! columns in memory and from the footers of files. A column is looked at only if a filter or a key
//! reads it.

mod lineage;
mod selectivity;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::datatypes::DataType;

use self::lineage::{Lineage, Mapping, Order, StoredColumn};
use self::selectivity::selectivity;
use super::bind::Bound;
use super::op::{Join, JoinKind, Op, Outputs};
use super::schema::Schema;
use super::source::Source;
use super::step::Step;
use crate::expr::{Expr, WindowFunction};
use crate::source::distribution::Distribution;

/// For keys of which nothing is known.
const ROWS_PER_GROUP: f64 = 10.0;
const ITEMS_PER_LIST: f64 = 4.0;
/// A stream of unknown length is taken to be long, so that joins probe with it and do not hold it.
const UNKNOWN_ROWS: f64 = u32::MAX as f64;
/// Each join can square an estimate, and an infinite one would make the costs NaN.
const MAX_ROWS: f64 = 1e18;
/// Keys that seem to cover each other may not, so an anti join is taken to keep this much at least.
const MIN_UNMATCHED: f64 = 0.1;
/// Keys are taken to be unique if they seem to have this many distinct values for each row.
const MIN_UNIQUE_SHARE: f64 = 0.7;

/// What to assume of a condition that no sample can test.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Guess {
    Likely,
    /// It keeps far fewer rows than such conditions usually do.
    Selective,
}

impl Guess {
    fn selectivity(self, likely: f64) -> f64 {
        if self == Guess::Likely { likely } else { likely.powi(3) }
    }
}

#[derive(Clone)]
pub(super) struct Cardinality {
    /// The number of rows if no filter below this step dropped any.
    pub rows: f64,
    /// The fraction of `rows` that the filters keep.
    pub selectivity: f64,
    schema: Arc<Schema>,
    columns: Rc<[Lineage]>,
}

impl Cardinality {
    pub fn kept(&self) -> f64 {
        self.rows * self.selectivity
    }

    fn column(&self, name: &str) -> Option<&Lineage> {
        self.columns.get(self.schema.find(name)?)
    }

    fn lineage(&self, expr: &Expr) -> Lineage {
        Lineage::of_expr(expr, &|name| self.column(name))
    }

    fn sized(&self, rows: f64, kept: f64) -> Self {
        let (rows, kept) = (rows.max(kept).min(MAX_ROWS), kept.min(MAX_ROWS));
        Self { rows, selectivity: if rows > 0.0 { kept / rows } else { 1.0 }, ..self.clone() }
    }

    /// The same rows with other columns, whose lineage `known` gives by name.
    fn with_columns(&self, schema: &Arc<Schema>, known: impl Fn(&str) -> Option<Lineage>) -> Self {
        let columns = schema.names().map(|name| known(name).unwrap_or_else(Lineage::unknown));
        Self { schema: schema.clone(), columns: columns.collect(), ..self.clone() }
    }
}

pub(super) struct Estimator {
    sources: Arc<[Source]>,
    guess: Guess,
    has_guessed: Cell<bool>,
    /// The cardinalities of the shared subplans so far.
    pub shared: Vec<Cardinality>,
}

impl Estimator {
    pub fn new(bound: &Bound, guess: Guess) -> Self {
        Self {
            sources: bound.sources.clone(),
            guess,
            has_guessed: false.into(),
            shared: Vec::new(),
        }
    }

    /// Whether another [`Guess`] could have given other estimates.
    pub fn has_guessed(&self) -> bool {
        self.has_guessed.get()
    }

    pub fn of(&self, step: &Step) -> Cardinality {
        self.above(step, &Vec::from_iter(step.inputs.iter().map(|input| self.of(input))))
    }

    /// The cardinality of `step`, given those of its inputs.
    pub fn above(&self, step: &Step, inputs: &[Cardinality]) -> Cardinality {
        let (schema, input) = (&step.schema, || &inputs[0]);
        let projected = |outputs: &Outputs, carries: bool| {
            let mut computed = outputs.iter().map(|(_, expr)| input().lineage(expr));
            let carried = input().columns.iter().filter(|_| carries).cloned();
            let columns: Rc<[_]> = if carries {
                let all: Vec<_> = carried.chain(computed).collect();
                let kept = input().schema.replaced_by(outputs.iter().map(|(name, _)| name));
                kept.into_iter().map(|at| all[at].clone()).collect()
            } else {
                schema.names().map(|_| computed.next().unwrap_or_else(Lineage::unknown)).collect()
            };
            Cardinality { schema: schema.clone(), columns, ..input().clone() }
        };
        let grouped = |rows: Cardinality, keys: Vec<&Expr>| {
            let groups = self.groups(input(), &keys);
            let unfiltered =
                self.distinct(input(), &keys, false).unwrap_or(input().rows / ROWS_PER_GROUP);
            rows.sized(unfiltered.min(input().rows), groups)
        };
        match &step.op {
            Op::Scan { source, .. } => self.scanned(source, schema),
            Op::Shared { id, .. } => {
                let shared = &self.shared[*id];
                shared.with_columns(schema, |name| shared.column(name).cloned())
            }
            Op::Filter(predicate) => self.filtered(input().clone(), predicate),
            Op::Select(outputs) => projected(outputs, false),
            Op::WithColumns(outputs) => projected(outputs, true),
            Op::Unique { .. } => grouped(input().clone(), step.op.keys(0)),
            Op::GroupBy(keys, _) => {
                let rows = projected(keys, false);
                let rows =
                    rows.with_columns(schema, |name| rows.column(name).map(Lineage::shuffled));
                grouped(rows, keys.iter().map(|(_, key)| key).collect())
            }
            Op::Aggregate(_) => input().with_columns(schema, |_| None).sized(1.0, 1.0),
            &Op::Limit { count, .. } if (count as f64) < input().kept() => {
                input().sized(count as f64, count as f64)
            }
            Op::Sort(keys) => input().with_columns(schema, |name| {
                let is_first = keys[0].column.as_column() == Some(name);
                let order = if is_first { Order::Sorted } else { Order::Shuffled };
                Some(Lineage { order, ..input().column(name)?.clone() })
            }),
            Op::Join(join) => self.joined(step, join, input(), &inputs[1]),
            Op::JoinAsOf(_) => paired(schema, input(), &inputs[1]),
            Op::Concat => {
                let rows = inputs.iter().map(Cardinality::kept).sum();
                input()
                    .with_columns(schema, |name| input().column(name).map(Lineage::shuffled))
                    .sized(rows, rows)
            }
            Op::Window(windows) => input().with_columns(schema, |name| {
                let Some(new) = windows.iter().find(|new| new.name == name) else {
                    return input().column(name).cloned();
                };
                (new.function == WindowFunction::RowNumber && new.is_over_all_rows())
                    .then(|| Lineage { order: Order::Sorted, ..Lineage::unknown() })
            }),
            Op::Explode(list, _) => {
                let known = |name: &str| input().column(name).filter(|_| name != list).cloned();
                Cardinality {
                    rows: ITEMS_PER_LIST * input().rows,
                    ..input().with_columns(schema, known)
                }
            }
            Op::Assert(_) | Op::Limit { .. } | Op::AnyOrder => input().clone(),
        }
    }

    /// The number of groups that `keys` make of the rows that the filters keep.
    pub fn groups(&self, rows: &Cardinality, keys: &[&Expr]) -> f64 {
        self.distinct(rows, keys, true).unwrap_or(rows.kept() / ROWS_PER_GROUP).min(rows.kept())
    }

    /// Whether some rows are likely to have equal `keys` before the filters, if that can be told.
    pub fn repeats(&self, rows: &Cardinality, keys: &[&Expr]) -> Option<bool> {
        Some(self.distinct(rows, keys, false)? < MIN_UNIQUE_SHARE * rows.rows)
    }

    /// Whether the rows are in the order of `key`, or the reverse.
    pub fn is_sorted(&self, rows: &Cardinality, key: &Expr) -> bool {
        let lineage = rows.lineage(key);
        let is_sorted = |&column| self.distribution(column).is_some_and(|values| values.is_sorted);
        match lineage.order {
            Order::Stored => lineage.stored.first().is_some_and(is_sorted),
            Order::Sorted => true,
            Order::Shuffled => false,
        }
    }

    fn distribution(&self, (source, column): StoredColumn) -> Option<&Distribution> {
        self.sources[source].distribution(column)
    }

    fn scanned(&self, name: &str, schema: &Arc<Schema>) -> Cardinality {
        let at = self.sources.iter().position(|source| source.name() == name);
        let at = at.expect("the binder has found every source");
        let stored = |name: &String| self.sources[at].schema().find(name);
        let columns = schema.names().filter_map(stored);
        Cardinality {
            rows: self.sources[at].known_rows().map_or(UNKNOWN_ROWS, |rows| rows as f64),
            selectivity: 1.0,
            schema: schema.clone(),
            columns: columns.map(|column| Lineage::of_stored((at, column))).collect(),
        }
    }

    fn filtered(&self, rows: Cardinality, predicate: &Expr) -> Cardinality {
        Cardinality {
            selectivity: rows.selectivity * selectivity(self, &[&rows], predicate),
            ..rows
        }
    }

    /// The combinations of `keys` before or after the filters. Keys are taken to be independent, but those of
    /// one table have no more combinations than it has rows.
    fn distinct(&self, rows: &Cardinality, keys: &[&Expr], is_filtered: bool) -> Option<f64> {
        // For each source, the product of its keys' counts and a bound on that.
        let (mut by_source, mut flags) = (BTreeMap::new(), 1.0);
        for key in keys {
            if rows.schema.output_type(key) == Ok(DataType::Boolean) {
                flags *= 2.0;
                continue;
            }
            let lineage = Some(rows.lineage(key)).filter(|key| key.mapping != Mapping::Unknown)?;
            for &column in lineage.stored.iter() {
                let distinct = self.distribution(column)?.distinct;
                let merges = lineage.mapping == Mapping::ManyToOne;
                let [product, bound] = by_source.entry(column.0).or_insert([1.0, 1.0]);
                *product *= if merges { distinct.sqrt() } else { distinct };
                let kept = if is_filtered { lineage.max_distinct } else { f64::INFINITY };
                *bound = kept.min(self.sources[column.0].row_count() as f64).max(*bound);
            }
        }
        let bounded = by_source.into_values().map(|[product, bound]| product.min(bound));
        Some((flags * bounded.product::<f64>()).min(rows.rows).max(1.0))
    }

    /// The keys of the side that has fewer are taken to be among those of the other. Without a count
    /// of them, or with several keys, the smaller side is taken to have each key once.
    fn joined(
        &self,
        step: &Step,
        join: &Join,
        left: &Cardinality,
        right: &Cardinality,
    ) -> Cardinality {
        let sides = [left, right];
        let counts = |is_filtered| match &join.on[..] {
            [] => Some([1.0; 2]),
            [pair] => {
                let count = |at: usize| {
                    let most = if is_filtered { sides[at].kept() } else { sides[at].rows };
                    Some(self.distinct(sides[at], &[&pair[at]], is_filtered)?.min(most))
                };
                Some([count(0)?, count(1)?])
            }
            _ => None,
        };
        let (all, kept) = (counts(false), counts(true));
        let keys = all.map_or(left.rows.min(right.rows), |[a, b]| a.max(b)).max(1.0);
        // The keys that a filter keeps are taken to be among those that both sides have, unless they
        // are too many for that. The filter then has nothing to do with which ones the other side has.
        let kept_keys =
            all.zip(kept).map_or(
                keys,
                |([a, b], [c, d])| {
                    if c.max(d) > a.min(b) { keys } else { a.min(b).max(1.0) }
                },
            );
        let rows = left.rows * right.rows / keys;
        let mut pairs = left.kept() * right.kept() / kept_keys;
        if let Some(predicate) = &join.predicate {
            pairs *= selectivity(self, &sides, predicate);
            // No sample can tell one pair in a thousand from the one match that a row may have.
            let one_each = left.kept().max(right.kept());
            if join.on.is_empty() && pairs > one_each {
                self.has_guessed.set(true);
                pairs = if self.guess == Guess::Likely { pairs } else { one_each };
            }
        }
        let covered = kept.map_or(1.0, |[_, right_keys]| right_keys / kept_keys);
        let matched = pairs.min(covered * left.kept());
        let result = paired(&step.schema, left, right);
        match join.kind {
            JoinKind::Inner | JoinKind::Cross => result.sized(rows, pairs),
            JoinKind::Left => result.sized(rows.max(left.rows), pairs.max(left.kept())),
            JoinKind::Right => result.sized(rows.max(right.rows), pairs.max(right.kept())),
            JoinKind::Full => result.sized(rows, pairs.max(left.kept()).max(right.kept())),
            JoinKind::Semi => result.sized(left.rows, matched),
            JoinKind::Anti => {
                result.sized(left.rows, (left.kept() - matched).max(MIN_UNMATCHED * left.kept()))
            }
        }
    }
}

/// The left rows, with columns of both sides.
fn paired(schema: &Arc<Schema>, left: &Cardinality, right: &Cardinality) -> Cardinality {
    let of_side = |side: &Cardinality, name: &str| {
        let column = side.column(name)?;
        Some(Lineage { max_distinct: column.max_distinct.min(side.kept()), ..column.clone() })
    };
    left.with_columns(schema, |name| {
        of_side(left, name).or_else(|| Some(of_side(right, name)?.shuffled()))
    })
}
