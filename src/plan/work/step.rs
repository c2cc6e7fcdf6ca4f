//! The work of one step, given the cardinalities of its inputs and its result.

use rustc_hash::FxHashSet;

use super::operation::Amounts;
use super::operation::Operation::*;
use crate::expr::types::{Family, value_type};
use crate::expr::{Agg, Expr, Form, WindowFunction};
use crate::function::{AggregateCost, FunctionCost};
use crate::plan::estimate::{Cardinality, Estimator};
use crate::plan::inequalities::inequalities;
use crate::plan::op::{Join, Op, Window};
use crate::plan::schema::Schema;
use crate::plan::step::Step;

/// Hash tables of up to the first size fit the nearest cache, and those past the second fit none.
const CACHED_ENTRIES: [f64; 2] = [2e3, 4e6];
/// Past this many rows a top-k is no cheaper than a sort.
const MAX_TOP_K: f64 = 100_000.0;

pub(super) struct StepWork<'a> {
    pub estimator: &'a Estimator,
    pub step: &'a Step,
    pub inputs: &'a [Cardinality],
    /// The rows that its first input delivers, which are fewer than it has if a scan skips some.
    pub input_rows: f64,
    pub output_rows: f64,
    /// The columns that it moves.
    pub width: f64,
    /// How many of its first rows a limit above it keeps.
    pub limit: f64,
    /// On the host, keys that are in order already make a sort or a hash table cheap, and a row is found by its position.
    pub is_host: bool,
    pub amounts: Amounts,
}

impl StepWork<'_> {
    pub fn count(mut self) -> Amounts {
        let (step, rows, moved) = (self.step, self.input_rows, self.output_rows * self.width);
        if !matches!(step.op, Op::Join(_)) {
            self.expressions(rows, step.inputs.first().map_or(&step.schema, |input| &input.schema));
        }
        match &step.op {
            Op::Scan { .. }
            | Op::Shared { .. }
            | Op::Select(_)
            | Op::WithColumns(_)
            | Op::Limit { .. }
            | Op::AnyOrder => return self.amounts,
            Op::Assert(_) => {}
            Op::Filter(_) | Op::Concat | Op::Explode(..) => self.amounts[Copy] += moved,
            Op::Aggregate(all) => {
                all.iter().for_each(|each| self.aggregate(each.function(), false))
            }
            Op::GroupBy(keys, all) => {
                self.grouping(&keys.iter().map(|(_, key)| key).collect::<Vec<_>>());
                all.iter().for_each(|each| self.aggregate(each.function(), true));
            }
            Op::Unique { .. } => {
                self.grouping(&step.op.keys(0));
                self.amounts[Copy] += moved;
            }
            Op::Sort(_) if self.limit <= MAX_TOP_K.min(rows / 2.0) => self.amounts[TopK] += rows,
            Op::Sort(_) => self.sorting(&step.op.keys(0), self.width),
            Op::Window(windows) => self.windows(windows),
            Op::Join(join) => {
                let pairs = self.tested_pairs(join).max(self.output_rows);
                self.expressions(pairs, &step.schema);
                self.joining();
                self.amounts[Copy] += moved;
            }
            Op::JoinAsOf(join) => {
                self.amounts[AsOf] += rows + self.inputs[1].kept();
                if join.on.len() > 1 {
                    self.amounts[Partitioned] += rows + self.inputs[1].kept();
                }
                self.amounts[Copy] += moved;
            }
        }
        self.amounts[Step] += 1.0;
        self.amounts
    }

    /// A part that several expressions have in common counts once.
    fn expressions(&mut self, rows: f64, schema: &Schema) {
        let (mut waiting, mut seen) = (self.step.op.exprs(), FxHashSet::default());
        let is_decimal = |name: &str| {
            schema.find(name).is_some_and(|at| value_type(&schema.fields()[at].1).is_decimal())
        };
        let on_decimals = |expr: &Expr| expr.columns().into_iter().any(is_decimal);
        waiting.retain(|expr| expr.as_column().is_none());
        while let Some(root) = waiting.pop() {
            let (mut calls, on_decimals) = (vec![root], on_decimals(root));
            while let Some(expr) = calls.pop() {
                let Form::Call(function, operands) = expr.form() else { continue };
                if !seen.insert(expr) {
                    continue;
                }
                calls.extend(operands);
                self.amounts[match function.cost() {
                    _ if function.keeps_values() => continue,
                    FunctionCost::Light | FunctionCost::Moderate
                        if on_decimals && expr.as_predicate().is_none() =>
                    {
                        Decimal
                    }
                    FunctionCost::Light => Light,
                    FunctionCost::Moderate => Moderate,
                    FunctionCost::Heavy => Heavy,
                    FunctionCost::Scan => StringScan,
                    FunctionCost::Rewrite => StringRewrite,
                }] += rows;
            }
        }
    }

    fn aggregate(&mut self, agg: Agg, has_groups: bool) {
        if self.is_host && !has_groups && matches!(agg, Agg::First | Agg::Last | Agg::Count) {
            return;
        }
        self.amounts[match agg.function().cost() {
            AggregateCost::Reorder => Quantile,
            AggregateCost::Fused | AggregateCost::Passes if !has_groups => Reduce,
            AggregateCost::Fused => Accumulate,
            AggregateCost::Passes => Statistic,
        }] += self.input_rows;
    }

    fn strings(&self, keys: &[&Expr]) -> f64 {
        let types = keys.iter().filter_map(|key| self.step.inputs[0].schema.output_type(key).ok());
        types.filter(|key| matches!(Family::of(key), Family::Str | Family::Binary)).count() as f64
    }

    fn is_in_order(&self, side: usize, keys: &[&Expr]) -> bool {
        let is_sorted = |key: &&Expr| self.estimator.is_sorted(&self.inputs[side], key);
        self.is_host && keys.first().is_some_and(is_sorted)
    }

    fn grouping(&mut self, keys: &[&Expr]) {
        let (rows, groups) = (self.input_rows, self.estimator.groups(&self.inputs[0], keys));
        // Among rows in order, only the first of each group misses the cache.
        let lookups = if self.is_in_order(0, keys) { groups } else { rows };
        self.amounts[GroupKey] += rows * keys.len() as f64;
        self.amounts[StringKey] += rows * self.strings(keys);
        self.amounts[GroupMiss] += lookups * miss_rate(groups);
        self.amounts[Group] += groups;
    }

    fn sorting(&mut self, keys: &[&Expr], width: f64) {
        if keys.len() > 1 || !self.is_in_order(0, keys) {
            self.amounts[SortKey] += self.input_rows * keys.len() as f64;
            self.amounts[SortString] += self.input_rows * self.strings(keys);
            self.amounts[Permute] += self.input_rows * (width - 1.0).max(0.0);
        }
    }

    /// The pairs of rows that a join tests for want of keys. With an inequality, it sorts one side and
    /// searches that instead. The host sorts both.
    fn tested_pairs(&mut self, join: &Join) -> f64 {
        let (sizes, build) = ([self.input_rows, self.inputs[1].kept()], !self.step.builds_left);
        if !join.on.is_empty() {
            return 0.0;
        }
        let searches = inequalities(self.step, join, usize::from(build)).len() as f64;
        if searches == 0.0 || sizes[0].min(sizes[1]) <= 1.0 {
            return sizes[0] * sizes[1];
        }
        let (both, built) = (sizes[0] + sizes[1], sizes[usize::from(build)]);
        if self.is_host {
            self.amounts[SortKey] += searches.min(2.0) * both;
        } else {
            let restored = if self.step.unordered { 0.0 } else { self.output_rows };
            self.amounts[SortKey] += 2.0 * built + restored;
            self.amounts[AsOf] += searches * both + self.output_rows;
            self.amounts[Step] += 2.0;
        }
        both
    }

    fn joining(&mut self) {
        let sizes = [self.input_rows, self.inputs[1].kept()];
        let probe = usize::from(sizes[0] < sizes[1]);
        let (keys, build_rows) = (self.step.op.keys(0), sizes[1 - probe]);
        let is_in_order = self.is_in_order(probe, &self.step.op.keys(probe));
        self.amounts[Build] += build_rows * keys.len() as f64;
        self.amounts[Probe] += sizes[probe] * keys.len() as f64;
        self.amounts[StringKey] += (sizes[0] + sizes[1]) * self.strings(&keys);
        self.amounts[ProbeMiss] +=
            if is_in_order { build_rows } else { sizes[probe] } * miss_rate(build_rows);
    }

    /// Functions over the same partitions and order share them.
    fn windows(&mut self, windows: &[Window]) {
        let mut seen = FxHashSet::default();
        let is_host = self.is_host;
        for window in windows.iter().filter(|window| !(is_host && is_positional(window))) {
            let partition_by: Vec<_> = window.partition_by.iter().collect();
            let order_by: Vec<_> = window.order_by.iter().map(|key| &key.column).collect();
            let has_groups = !partition_by.is_empty();
            match window.function {
                WindowFunction::Whole(agg) => self.aggregate(agg, has_groups),
                _ => {
                    self.amounts[if has_groups { Partitioned } else { Running }] += self.input_rows
                }
            }
            if has_groups && seen.insert((partition_by.clone(), Vec::new())) {
                self.grouping(&partition_by);
            }
            if !order_by.is_empty() && seen.insert((partition_by, order_by.clone())) {
                self.sorting(&order_by, 2.0);
            }
        }
    }
}

/// Whether it needs only the rows' positions, or a slice of its operand.
fn is_positional(window: &Window) -> bool {
    use WindowFunction::*;
    window.is_over_all_rows()
        && matches!(window.function, RowNumber | Lag(_) | Lead(_) | Whole(Agg::Count))
}

fn miss_rate(entries: f64) -> f64 {
    let [near, far] = CACHED_ENTRIES;
    (entries.max(near) / near).log(far / near).min(1.0)
}
