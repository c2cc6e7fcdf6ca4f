//! Prints a plan as indented trees.

use std::fmt::Write;

use super::bind::Bound;
use super::execute::{Meter, fuses_input};
use super::op::{Aggregation, KeyPair, Op, Outputs, Window};
use super::step::Step;
use crate::expr::{Expr, SortKey};

pub(super) fn explain(bound: &Bound, rules: &[&str], meter: Option<&Meter>) -> String {
    let mut printer = Printer { bound, meter, text: String::new() };
    printer.trees("LOGICAL PLAN", |printer, step, depth| printer.logical(step, depth));
    printer.trees("PHYSICAL PLAN", |printer, step, depth| printer.physical(step, depth, false));
    let rules = if rules.is_empty() { "none".into() } else { rules.join(", ") };
    format!("{}RULES APPLIED: {rules}", printer.text)
}

struct Printer<'a> {
    bound: &'a Bound,
    meter: Option<&'a Meter>,
    text: String,
}

impl Printer<'_> {
    fn trees(&mut self, title: &str, print: fn(&mut Self, &Step, usize)) {
        self.line(0, title, "");
        print(self, self.bound.root(), 1);
        for (id, tree) in self.bound.trees.iter().enumerate().rev().skip(1) {
            self.line(1, "ONCE", &format!("#{id}"));
            print(self, tree, 2);
        }
    }

    fn line(&mut self, depth: usize, label: &str, details: &str) {
        let _ =
            writeln!(self.text, "{}", format!("{:1$}{label} {details}", "", 2 * depth).trim_end());
    }

    fn logical(&mut self, step: &Step, depth: usize) {
        self.line(depth, &step.op.name().to_uppercase(), &self.details(step));
        step.inputs.iter().for_each(|input| self.logical(input, depth + 1));
    }

    fn physical(&mut self, step: &Step, depth: usize, fused: bool) {
        let input = step.inputs.first();
        let computes =
            matches!(step.op, Op::Select(_) | Op::WithColumns(_)) && !step.op.only_carries();
        let (label, last) = if let Op::Limit { .. } = step.op
            && let Some(sort @ Step { op: Op::Sort(_), .. }) = input
        {
            ("TOP-K", sort)
        } else if computes && let Some(filter @ Step { op: Op::Filter(_), .. }) = input {
            ("FUSED-FILTER-PROJECT", filter)
        } else {
            (label(&step.op, fused), step)
        };
        let (mut details, mut steps) = (self.details(step), vec![step]);
        if !std::ptr::eq(last, step) {
            let word = if label == "TOP-K" { "by" } else { "where" };
            details = format!("{details} {word} {}", self.details(last));
            steps.push(last);
        }
        if let Op::Join(_) = step.op {
            details += if step.builds_left { ", builds left" } else { ", builds right" };
        }
        details.extend(self.meter.map(|meter| format!("  [{}]", meter.describe(&steps))));
        self.line(depth, label, details.trim_start());
        for (at, input) in last.inputs.iter().enumerate() {
            self.physical(
                input,
                depth + 1,
                label == "FUSED-FILTER-PROJECT" || fuses_input(last, at, fused),
            );
        }
    }

    fn details(&self, step: &Step) -> String {
        let pairs = |on: &[KeyPair]| list(on, |pair| pair.each_ref().map(key).join(" = "));
        let word = |value: serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        match &step.op {
            Op::Scan { source, .. } => {
                let (all, rows) = self
                    .bound
                    .source(source)
                    .map_or((0, None), |source| (source.schema().width(), source.known_rows()));
                let rows = rows.map_or("unknown".into(), |rows| rows.to_string());
                format!("{source:?}: {}/{all} columns, {rows} rows", step.schema.width())
            }
            Op::Shared { id, columns } => {
                format!("#{id}: {}/{} columns", columns.len(), self.bound.trees[*id].schema.width())
            }
            Op::Filter(predicate) | Op::Assert(predicate) => predicate.to_string(),
            Op::Select(columns) | Op::WithColumns(columns) => outputs(columns),
            Op::Aggregate(aggregations) => list(aggregations, aggregation),
            Op::GroupBy(keys, aggregations) => {
                format!("{}: {}", outputs(keys), list(aggregations, aggregation))
            }
            Op::Sort(keys) => list(keys, sort_key),
            Op::Limit { offset: 0, count } => count.to_string(),
            Op::Limit { offset, count } => format!("{count} from {offset}"),
            Op::Unique { subset, keep } => {
                format!(
                    "{}, keeps {}",
                    list(subset.as_deref().unwrap_or_default(), key),
                    word(serde_json::json!(keep))
                )
            }
            Op::Join(join) => {
                let nulls = if join.nulls_equal { ", nulls equal" } else { "" };
                let keys =
                    format!("{} {}{nulls}", word(serde_json::json!(join.kind)), pairs(&join.on));
                let residual = join.predicate.iter().map(|predicate| format!(" where {predicate}"));
                residual.fold(keys.trim_end().into(), |text, residual| text + &residual)
            }
            Op::JoinAsOf(join) => {
                let within =
                    join.tolerance.map(|most| format!(", within {most}")).unwrap_or_default();
                format!("{} {}{within}", word(serde_json::json!(join.strategy)), pairs(&join.on))
            }
            Op::Concat | Op::AnyOrder => String::new(),
            Op::Window(windows) => list(windows, window),
            Op::Explode(column, options) => {
                let dropped =
                    [(options.keep_empty, ", drops empty"), (options.keep_null, ", drops null")];
                let words = dropped.iter().filter(|(is_kept, _)| !is_kept);
                words.fold(format!("{column:?}"), |text, (_, word)| text + word)
            }
        }
    }
}

fn label(op: &Op, fused: bool) -> &'static str {
    match op {
        Op::Scan { .. } => "SOURCE",
        Op::Shared { .. } => "SHARED",
        Op::Filter(_) if fused => "FUSED-FILTER",
        Op::Filter(_) => "MASK-FILTER",
        Op::Assert(_) => "ASSERT",
        Op::Select(_) | Op::WithColumns(_) if op.only_carries() => "CARRY",
        Op::Select(_) | Op::WithColumns(_) => "FUSED-PROJECT",
        Op::Aggregate(_) => "FUSED-AGGREGATE",
        Op::GroupBy(..) => "HASH-AGGREGATE",
        Op::Sort(_) => "SORT",
        Op::Limit { .. } => "HEAD",
        Op::Unique { .. } => "UNIQUE",
        Op::Join(_) => "HASH-JOIN",
        Op::JoinAsOf(_) => "ASOF-JOIN",
        Op::Concat => "CONCAT",
        Op::Window(_) => "WINDOW",
        Op::Explode(..) => "EXPLODE",
        Op::AnyOrder => "ANY-ORDER",
    }
}

fn list<T>(items: &[T], print: impl Fn(&T) -> String) -> String {
    items.iter().map(print).collect::<Vec<_>>().join(", ")
}

fn key(key: &Expr) -> String {
    key.as_column().map_or_else(|| key.to_string(), |name| format!("{name:?}"))
}

fn outputs(outputs: &Outputs) -> String {
    list(outputs, |(name, expr)| match expr.as_column() {
        Some(column) if column == name => format!("{name:?}"),
        _ => format!("{name:?} = {expr}"),
    })
}

fn aggregation(aggregation @ Aggregation { name, operand, .. }: &Aggregation) -> String {
    let operand = operand.as_ref().map(|operand| format!(" {operand}")).unwrap_or_default();
    format!("{name:?} = ({}{operand})", aggregation.function().name())
}

fn sort_key(SortKey { column, options }: &SortKey) -> String {
    let order = options.float_order;
    let words = [
        (options.descending, "descending"),
        (options.nulls_first, "nulls first"),
        (order != Default::default(), order.name()),
    ];
    words.iter().filter(|(holds, _)| *holds).fold(key(column), |text, (_, word)| text + " " + word)
}

fn window(Window { name, function, operand, partition_by, order_by }: &Window) -> String {
    let mut text = format!("{name:?} = ({}", function.name());
    text.extend(operand.as_ref().map(|operand| format!(" {}", key(operand))));
    text.extend(function.n().map(|n| format!(" {n}")));
    text.extend((!partition_by.is_empty()).then(|| format!(" over {}", list(partition_by, key))));
    text.extend((!order_by.is_empty()).then(|| format!(" by {}", list(order_by, sort_key))));
    text.extend(function.frame().map(|frame| format!(" {frame}")));
    text + ")"
}
