//! From JSON to a plan.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{EXPRESSION, NULLS};
use crate::error::{Error, Result, choose};
use crate::expr::{Agg, Expr, SortKey, WindowFrame, WindowFunction, col, excerpt};
use crate::ops::{ExplodeOptions, SortOptions};
use crate::plan::op::{
    Aggregation, AsOfJoin, Join, JoinKind, KeyPair, Op, Outputs, SUFFIX, Window,
};
use crate::plan::{Plan, check_depth};

type ReadOp = fn(&mut Fields) -> Result<Op>;

/// Each op, with the fields that hold its inputs.
const OPS: [(&str, (&[&str], ReadOp)); 16] = [
    (
        "scan",
        (&[], |fields| {
            Ok(Op::Scan { source: fields.get("source")?, columns: fields.optional("columns")? })
        }),
    ),
    ("filter", (&["input"], |fields| Ok(Op::Filter(fields.get::<String>("predicate")?.parse()?)))),
    ("assert", (&["input"], |fields| Ok(Op::Assert(fields.get::<String>("predicate")?.parse()?)))),
    ("select", (&["input"], |fields| fields.outputs("exprs").map(Op::Select))),
    ("with_columns", (&["input"], |fields| fields.outputs("exprs").map(Op::WithColumns))),
    ("aggregate", (&["input"], |fields| fields.each("aggs", aggregation).map(Op::Aggregate))),
    (
        "group_by",
        (&["input"], |fields| {
            Ok(Op::GroupBy(fields.outputs("keys")?, fields.each("aggs", aggregation)?))
        }),
    ),
    ("sort", (&["input"], sort)),
    (
        "limit",
        (&["input"], |fields| {
            Ok(Op::Limit { count: fields.get("count")?, offset: fields.or_default("offset")? })
        }),
    ),
    (
        "unique",
        (&["input"], |fields| {
            Ok(Op::Unique { subset: fields.keys("subset")?, keep: fields.or_default("keep")? })
        }),
    ),
    ("join", (&["left", "right"], join)),
    ("join_asof", (&["left", "right"], join_asof)),
    ("concat", (&[], |_| Ok(Op::Concat))),
    ("window", (&["input"], |fields| fields.each("specs", window).map(Op::Window))),
    ("explode", (&["input"], explode)),
    ("any_order", (&["input"], |_| Ok(Op::AnyOrder))),
];

impl FromStr for Plan {
    type Err = Error;

    /// Reads a plan's JSON. Names and types are checked when it meets its sources.
    fn from_str(text: &str) -> Result<Plan> {
        // Some editors start a file with a byte order mark.
        node(raw("the plan", text.trim_start_matches('\u{feff}'))?, 1)
    }
}

impl FromStr for Window {
    type Err = Error;

    /// Reads one of the `specs` of a window step.
    fn from_str(text: &str) -> Result<Window> {
        window(raw("the window", text)?)
    }
}

fn raw<'a>(what: &str, text: &'a str) -> Result<&'a RawValue> {
    serde_json::from_str(text)
        .map_err(|error| Error::InvalidInput(format!("{what} is not JSON: {error}")))
}

fn node(raw: &RawValue, depth: usize) -> Result<Plan> {
    check_depth(depth)?;
    let (op, inputs) = op_and_inputs(raw)?;
    let inputs = inputs.into_iter().map(|input| node(input, depth + 1));
    let plan = Plan::new(op, inputs.collect::<Result<Vec<_>>>()?);
    plan.root()?;
    Ok(plan)
}

fn op_and_inputs(raw: &RawValue) -> Result<(Op, Vec<&RawValue>)> {
    let mut fields = Fields::of("a step", raw)?;
    let name: String = fields.get("op")?;
    let (inputs, read) = choose("op", &name, &OPS)?;
    let mut read = || {
        let op = read(&mut fields)?;
        let inputs = match matches!(op, Op::Concat) {
            true => fields.get("inputs")?,
            false => inputs.iter().map(|input| fields.get(input)).collect::<Result<_>>()?,
        };
        fields.finish().map(|()| (op, inputs))
    };
    read().map_err(|error| error.followed_by(&format!(" (in {name})")))
}

/// The fields of an object that have not been read yet. Their text is parsed only then, so that
/// nothing but [`node`] recurses.
struct Fields<'a>(BTreeMap<String, &'a RawValue>);

fn parse<'a, T: Deserialize<'a>>(what: &str, raw: &'a RawValue) -> Result<T> {
    serde_json::from_str(raw.get()).map_err(|error| {
        let place = format!(" at line {} column {}", error.line(), error.column());
        Error::InvalidInput(format!("{what}: {}", excerpt(&error.to_string().replace(&place, ""))))
    })
}

impl<'a> Fields<'a> {
    fn of(what: &str, raw: &'a RawValue) -> Result<Self> {
        parse(what, raw).map(Self)
    }

    /// A field that is null counts as absent.
    fn optional<T: Deserialize<'a>>(&mut self, name: &str) -> Result<Option<T>> {
        self.0.remove(name).map_or(Ok(None), |raw| parse(&format!("field {name:?}"), raw))
    }

    fn get<T: Deserialize<'a>>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| missing(name))
    }

    fn or_default<T: Deserialize<'a> + Default>(&mut self, name: &str) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    fn each<T>(&mut self, name: &str, read: impl Fn(&RawValue) -> Result<T>) -> Result<Vec<T>> {
        self.get::<Vec<&RawValue>>(name)?.into_iter().map(read).collect()
    }

    fn outputs(&mut self, name: &str) -> Result<Outputs> {
        let outputs: Vec<(String, String)> = self.get(name)?;
        outputs.into_iter().map(|(name, expr)| Ok((name, expr.parse()?))).collect()
    }

    fn key(&mut self, name: &str) -> Result<Expr> {
        key(&format!("field {name:?}"), self.get(name)?)
    }

    fn keys(&mut self, name: &str) -> Result<Option<Vec<Expr>>> {
        let what = format!("field {name:?}");
        let read = |keys: Vec<&RawValue>| keys.into_iter().map(|raw| key(&what, raw)).collect();
        self.optional(name)?.map(read).transpose()
    }

    fn suffix(&mut self) -> Result<String> {
        Ok(self.optional("suffix")?.unwrap_or(SUFFIX.into()))
    }

    /// `defaults`, but for what the fields say.
    fn sort_options(&mut self, mut defaults: SortOptions) -> Result<SortOptions> {
        if let Some(place) = self.optional::<String>("nulls")? {
            defaults.nulls_first = choose("place for nulls", &place, &NULLS)?;
        }
        if let Some(order) = self.optional::<String>("float_order")? {
            defaults.float_order = order.parse()?;
        }
        Ok(defaults)
    }

    fn finish(&self) -> Result<()> {
        let unknown =
            |name: &String| Error::InvalidInput(format!("unknown field {:?}", excerpt(name)));
        self.0.keys().next().map(unknown).map_or(Ok(()), Err)
    }
}

fn missing(field: &str) -> Error {
    Error::InvalidInput(format!("missing field {field:?}"))
}

/// A column's name, or `{"expr": text}`.
fn key(what: &str, raw: &RawValue) -> Result<Expr> {
    if !raw.get().starts_with('{') {
        return Ok(col(&parse::<String>(what, raw)?));
    }
    let mut fields = Fields::of(what, raw)?;
    let expr = fields.get::<String>("expr")?.parse()?;
    fields.finish().map(|()| expr)
}

/// The items of a list of at most `N`, and then nulls.
fn items<'a, const N: usize>(what: &str, raw: &'a RawValue) -> Result<[&'a RawValue; N]> {
    let items: Vec<&RawValue> = parse(what, raw)?;
    if items.len() > N {
        return Err(Error::InvalidInput(format!("{what} has more than {N} items")));
    }
    Ok(std::array::from_fn(|at| items.get(at).copied().unwrap_or(RawValue::NULL)))
}

fn with_parameter(agg: Agg, name: &str, parameter: &RawValue) -> Result<Agg> {
    let what = format!("the parameter of {name:?}");
    Ok(match agg {
        _ if parameter.get() == "null" => agg,
        Agg::Variance { .. } => Agg::Variance { ddof: parse(&what, parameter)? },
        Agg::Stddev { .. } => Agg::Stddev { ddof: parse(&what, parameter)? },
        Agg::Quantile(_) => Agg::Quantile(parse(&what, parameter)?),
        Agg::TDigest(_) => Agg::TDigest(parse(&what, parameter)?),
        _ => return Err(Error::InvalidInput(format!("{} takes no parameter", agg.name()))),
    })
}

fn aggregation(raw: &RawValue) -> Result<Aggregation> {
    let [function, name, operand, parameter] = items("an aggregate", raw)?;
    let function: String = parse("an aggregate's function", function)?;
    let name: String = parse("an aggregate's name", name)?;
    if function == EXPRESSION {
        let [_, _, expr] = items("an expression of aggregates", raw)?;
        return Ok(Aggregation::of(
            &name,
            parse::<String>("an aggregate's expression", expr)?.parse()?,
        ));
    }
    let agg = with_parameter(function.parse()?, &name, parameter)?;
    match parse::<Option<String>>("an aggregate's expression", operand)?
        .filter(|text| !text.is_empty())
    {
        Some(text) => Ok(Aggregation::new(&name, agg, text.parse::<Expr>()?)),
        None if matches!(agg, Agg::Count | Agg::CountAll) => Ok(Aggregation::count_rows(&name)),
        None => Err(Error::InvalidInput(format!("{} {name:?} needs an expression", agg.name()))),
    }
}

fn sort_key(raw: &RawValue, defaults: SortOptions) -> Result<SortKey> {
    let (column, descending, mut fields) = if raw.get().starts_with('{') {
        let mut fields = Fields::of("a sort key", raw)?;
        (fields.key("column")?, fields.optional("descending")?, fields)
    } else {
        let [column, descending, options] = items("a sort key", raw)?;
        let fields =
            Fields(parse::<Option<_>>("a sort key's options", options)?.unwrap_or_default());
        (key("a sort key's column", column)?, parse("a sort key's direction", descending)?, fields)
    };
    let options =
        fields.sort_options(SortOptions { descending: descending == Some(true), ..defaults })?;
    fields.finish().map(|()| SortKey { column, options })
}

fn sort(fields: &mut Fields) -> Result<Op> {
    let defaults = fields.sort_options(SortOptions::default())?;
    fields.each("by", |key| sort_key(key, defaults)).map(Op::Sort)
}

fn paired(names: [&str; 2], left: Vec<Expr>, right: Vec<Expr>) -> Result<Vec<KeyPair>> {
    if left.len() != right.len() {
        let ([a, b], lengths) = (names, [left.len(), right.len()]);
        return Err(Error::InvalidInput(format!(
            "{a} has {} columns and {b} has {}",
            lengths[0], lengths[1]
        )));
    }
    Ok(left.into_iter().zip(right).map(KeyPair::from).collect())
}

fn join(fields: &mut Fields) -> Result<Op> {
    let kind = fields.get("how")?;
    let predicate = fields.optional::<String>("predicate")?.map(|text| text.parse()).transpose()?;
    let needs_keys = kind != JoinKind::Cross && predicate.is_none();
    let mut keys =
        |name| fields.keys(name)?.or((!needs_keys).then(Vec::new)).ok_or_else(|| missing(name));
    let on = paired(["left_on", "right_on"], keys("left_on")?, keys("right_on")?)?;
    Ok(Op::Join(Join {
        kind,
        on,
        predicate,
        suffix: fields.suffix()?,
        nulls_equal: fields.or_default("nulls_equal")?,
    }))
}

fn join_asof(fields: &mut Fields) -> Result<Op> {
    let mut on = vec![[fields.key("left_on")?, fields.key("right_on")?]];
    let by = fields.keys("by")?.unwrap_or_default();
    on.extend(paired(["by", "by_right"], by.clone(), fields.keys("by_right")?.unwrap_or(by))?);
    let (strategy, tolerance) = (fields.or_default("strategy")?, fields.optional("tolerance")?);
    Ok(Op::JoinAsOf(AsOfJoin { on, strategy, tolerance, suffix: fields.suffix()? }))
}

fn window(raw: &RawValue) -> Result<Window> {
    let mut fields = Fields::of("a window", raw)?;
    let n = fields.optional("n")?.unwrap_or(1);
    let order_by = fields.or_default::<Vec<&RawValue>>("order_by")?.into_iter();
    let name: String = fields.get("name")?;
    let mut function = WindowFunction::named(&fields.get::<String>("fn")?, n)?;
    if let WindowFunction::Whole(agg) = &mut function {
        let parameter = fields.optional("parameter")?.unwrap_or(RawValue::NULL);
        *agg = with_parameter(*agg, &name, parameter)?;
    }
    if let Some(frame) = fields.optional("frame")? {
        function = function.within(window_frame(frame)?)?;
    }
    let operand = fields.optional("column")?.map(|raw| key("field \"column\"", raw)).transpose()?;
    let window = Window {
        name,
        function,
        operand,
        partition_by: fields.keys("partition_by")?.unwrap_or_default(),
        order_by: order_by
            .map(|key| sort_key(key, SortOptions::default()))
            .collect::<Result<_>>()?,
    };
    fields.finish().map(|()| window)
}

fn window_frame(raw: &RawValue) -> Result<WindowFrame> {
    let mut fields = Fields::of("a frame", raw)?;
    let (start, end) = fields.get("rows")?;
    fields.finish().map(|()| WindowFrame { start, end })
}

fn explode(fields: &mut Fields) -> Result<Op> {
    let mut keeps = |name| fields.optional(name).map(|flag| flag != Some(false));
    let options =
        ExplodeOptions { keep_empty: keeps("keep_empty")?, keep_null: keeps("keep_null")? };
    match <[String; 1]>::try_from(fields.get::<Vec<String>>("columns")?) {
        Ok([column]) => Ok(Op::Explode(column, options)),
        Err(columns) => {
            Err(Error::InvalidInput(format!("one column is needed, not {}", columns.len())))
        }
    }
}
