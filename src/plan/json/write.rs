//! From a plan to JSON.

use serde_json::{Value, json};

use super::{EXPRESSION, NULLS};
use crate::error::{Result, name_of};
use crate::expr::{Agg, Expr, SortKey, WindowFunction};
use crate::plan::op::{Aggregation, Op, Outputs, Window};
use crate::plan::{Node, Plan};

impl Plan {
    /// The plan as JSON, which [`str::parse`] and [`run_plan`](crate::run_plan) read.
    ///
    /// ```
    /// use arrowmetal::Plan;
    ///
    /// let json = Plan::scan("sales").limit(3).to_json()?;
    /// assert_eq!(json, r#"{"op":"limit","count":3,"input":{"op":"scan","source":"sales"}}"#);
    /// assert_eq!(json.parse::<Plan>()?.to_json()?, json);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn to_json(&self) -> Result<String> {
        Ok(node(self.root()?).to_string())
    }
}

fn node(Node { op, inputs, .. }: &Node) -> Value {
    let names: &[_] = if inputs.len() == 2 { &["left", "right"] } else { &["input"] };
    let (mut object, inputs) = (fields(op), inputs.iter().map(|input| node(input)));
    if let Op::Concat = op {
        object["inputs"] = inputs.collect();
    } else {
        names.iter().zip(inputs).for_each(|(&name, input)| object[name] = input);
    }
    object
}

/// All of a step but its inputs.
fn fields(op: &Op) -> Value {
    let sides = || [0, 1].map(|side| op.keys(side).into_iter().map(key).collect::<Vec<_>>());
    let fields = match op {
        Op::Scan { source, columns } => json!({ "source": source, "columns": columns }),
        Op::Shared { id, columns } => json!({ "id": id, "columns": columns }),
        Op::Filter(predicate) | Op::Assert(predicate) => {
            json!({ "predicate": predicate.to_string() })
        }
        Op::Select(exprs) | Op::WithColumns(exprs) => json!({ "exprs": outputs(exprs) }),
        Op::Aggregate(aggs) => json!({ "aggs": list(aggs, aggregation) }),
        Op::GroupBy(keys, aggs) => {
            json!({ "keys": outputs(keys), "aggs": list(aggs, aggregation) })
        }
        Op::Sort(keys) => json!({ "by": list(keys, sort_key) }),
        Op::Limit { offset, count } => {
            json!({ "count": count, "offset": (*offset > 0).then_some(offset) })
        }
        Op::Unique { subset, keep } => {
            json!({ "subset": subset.as_ref().map(|keys| list(keys, key)), "keep": keep })
        }
        Op::Join(join) => {
            let [left, right] = sides();
            json!({
                "how": join.kind, "left_on": left, "right_on": right,
                "predicate": join.predicate.as_ref().map(Expr::to_string),
                "suffix": join.suffix, "nulls_equal": join.nulls_equal,
            })
        }
        Op::JoinAsOf(join) => {
            let [left, right] = sides();
            json!({
                "left_on": left[0], "right_on": right[0], "by": left[1..], "by_right": right[1..],
                "strategy": join.strategy, "tolerance": join.tolerance, "suffix": join.suffix,
            })
        }
        Op::Concat | Op::AnyOrder => json!({}),
        Op::Window(windows) => json!({ "specs": list(windows, window) }),
        Op::Explode(column, options) => {
            json!({ "columns": [column], "keep_empty": options.keep_empty, "keep_null": options.keep_null })
        }
    };
    with_present(json!({ "op": op.name() }), fields)
}

/// `object` with those of `fields` that are not null.
fn with_present(mut object: Value, fields: Value) -> Value {
    let fields = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    fields.for_each(|(name, value)| object[name] = value.clone());
    object
}

fn list<T>(items: &[T], write: fn(&T) -> Value) -> Value {
    items.iter().map(write).collect()
}

fn key(key: &Expr) -> Value {
    key.as_column().map_or_else(|| json!({ "expr": key.to_string() }), Value::from)
}

fn outputs(outputs: &Outputs) -> Value {
    list(outputs, |(name, expr)| json!([name, expr.to_string()]))
}

fn parameter(agg: Agg) -> Option<Value> {
    use Agg::*;
    match agg {
        Variance { ddof } | Stddev { ddof } => Some(json!(ddof)),
        Quantile(position) | TDigest(position) => Some(json!(position.clamp(0.0, 1.0))),
        Sum | CountAll | Count | Mean | Min | Max | First | Last | Any | All | CountDistinct
        | Median | Product | MinMax | FirstLast | One | List | Distinct | Skew | Kurtosis => None,
    }
}

fn aggregation(Aggregation { name, agg, operand }: &Aggregation) -> Value {
    let operand = operand.as_ref().map(|expr| json!(expr.to_string()));
    [json!(agg.map_or(EXPRESSION, Agg::name)), json!(name)]
        .into_iter()
        .chain(operand)
        .chain(agg.and_then(parameter))
        .collect()
}

fn sort_key(SortKey { column, options }: &SortKey) -> Value {
    let nulls = name_of(options.nulls_first, &NULLS);
    json!([key(column), options.descending, { "nulls": nulls, "float_order": options.float_order.name() }])
}

fn window(Window { name, function, operand, partition_by, order_by }: &Window) -> Value {
    let parameter = if let WindowFunction::Whole(agg) = function { parameter(*agg) } else { None };
    let fields = json!({
        "fn": function.name(), "column": operand.as_ref().map(key), "n": function.n(),
        "parameter": parameter, "partition_by": list(partition_by, key), "order_by": list(order_by, sort_key),
        "frame": function.frame().map(|frame| json!({ "rows": [frame.start, frame.end] })),
    });
    with_present(json!({ "name": name }), fields)
}
