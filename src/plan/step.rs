//! A step of a plan whose names and types have been checked.

use std::sync::Arc;

use arrow::datatypes::DataType;

use super::op::{Aggregation, Join, JoinKind, KeyPair, Op, Outputs, Window, is_merged, key_name};
use super::schema::Schema;
use crate::error::{Error, Result};
use crate::expr::types::{Family, tick};
use crate::expr::{Expr, KeyType, col};

/// A bound step. A join's inputs share no column name, except for keys that have the same name on
/// both sides; a semi or anti join without a predicate is exempt. A scan and a `unique` list their
/// columns, and every key is a bare column.
#[derive(Clone)]
pub(super) struct Step {
    pub op: Op,
    pub inputs: Vec<Step>,
    pub schema: Arc<Schema>,
    /// Whether its rows may come in any order.
    pub unordered: bool,
    /// Whether their order decides nothing but that of rows that tie in a sort, or of groups of strings.
    pub may_reorder: bool,
    /// Whether a join's left input is indexed, and its right one probes.
    pub builds_left: bool,
    /// If a `group_by` is [dense](Self::make_dense), its number of keys.
    pub key_count: Option<usize>,
    /// Until it is optimized, the [host's step](super::HostStep) whose translation ends in it.
    pub host_step: Option<usize>,
    pub estimate: Estimate,
}

/// What the optimizer expects of a step's rows. It is all zero until then, and in a plan without joins.
/// No answer depends on it.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    /// Its rows if no filter below dropped any, and those that the filters keep.
    pub rows: f64,
    pub kept: f64,
    /// For an input of a join, whether some of its rows have equal keys.
    pub repeats_keys: bool,
    /// For the probe side of a join, how many probes and predicates its rows pass before a pipeline
    /// breaker.
    pub probes_above: usize,
}

impl Step {
    /// A scan, or the reading of a shared subplan.
    pub fn leaf(op: Op, schema: Arc<Schema>) -> Step {
        Step {
            op,
            inputs: Vec::new(),
            schema,
            unordered: false,
            may_reorder: false,
            builds_left: false,
            key_count: None,
            host_step: None,
            estimate: Estimate::default(),
        }
    }

    pub fn new(op: Op, inputs: Vec<Step>) -> Result<Step> {
        let schema = schema_of(&op, &inputs)
            .map_err(|error| error.followed_by(&format!(" (in {})", op.name())))?;
        let builds_left = matches!(op, Op::Join(Join { kind: JoinKind::Right, .. }));
        Ok(Step { inputs, builds_left, ..Step::leaf(op, schema) })
    }

    /// Makes a `group_by` of one integer key give a row for each key below `count`, as `Int32`. Only
    /// a [`Query`](crate::Query) asks for this, and its plan is not optimized.
    pub fn make_dense(&mut self, count: usize) -> Result<()> {
        let mut fields = self.schema.fields().to_vec();
        fields[0].1 = DataType::Int32;
        (self.schema, self.key_count) = (Schema::new(fields)?, Some(count));
        Ok(())
    }

    /// The same step over other inputs.
    pub fn map_inputs(mut self, change: impl FnMut(Step) -> Result<Step>) -> Result<Step> {
        if self.inputs.is_empty() {
            return Ok(self);
        }
        let before: Vec<_> = self.inputs.iter().map(|input| input.schema.clone()).collect();
        self.inputs = self.inputs.into_iter().map(change).collect::<Result<_>>()?;
        let is_same = self.inputs.iter().zip(before).all(|(now, before)| {
            Arc::ptr_eq(&now.schema, &before) || now.schema.fields() == before.fields()
        });
        if is_same { Ok(self) } else { self.retyped() }
    }

    /// The same step, once the columns of its operator or its inputs have changed.
    pub fn retyped(self) -> Result<Step> {
        let Step { op, inputs, schema, .. } = Step::new(self.op, self.inputs)?;
        Ok(Step { op, inputs, schema, ..self })
    }

    /// Just these columns, in this order.
    pub fn carry<'a>(self, names: impl Iterator<Item = &'a String> + Clone) -> Result<Step> {
        if self.schema.names().eq(names.clone()) {
            return Ok(self);
        }
        self.select(names.map(|name| (name.clone(), col(name))).collect())
    }

    /// The same rows with these columns.
    pub fn select(self, outputs: Outputs) -> Result<Step> {
        let estimate = self.estimate;
        Ok(Step { estimate, ..Step::new(Op::Select(outputs), vec![self])? })
    }

    /// Reads all columns of the shared subplan `id`.
    pub fn shared(id: usize, schema: Arc<Schema>) -> Step {
        Step::leaf(Op::Shared { id, columns: schema.names().cloned().collect() }, schema)
    }

    /// This step and all beneath it.
    pub fn all(&self) -> Vec<&Step> {
        let mut steps = vec![self];
        for at in 0.. {
            let Some(step) = steps.get(at) else { break };
            steps.extend(&step.inputs);
        }
        steps
    }
}

fn schema_of(op: &Op, inputs: &[Step]) -> Result<Arc<Schema>> {
    let input = &inputs[0].schema;
    let same = |checked: Result<()>| checked.map(|()| input.clone());
    let check_key = |key: &Expr| input.key_type(key_name(key)).map(drop);
    match op {
        Op::Scan { .. } | Op::Shared { .. } | Op::Limit { .. } | Op::AnyOrder => same(Ok(())),
        Op::Filter(predicate) => same(check_predicate("a filter", input, predicate)),
        Op::Assert(predicate) => same(check_predicate("an assertion", input, predicate)),
        Op::Select(outputs) => Schema::new(typed(input, outputs)?),
        Op::WithColumns(outputs) => input.with(typed(input, outputs)?),
        Op::Aggregate(aggregations) => Schema::new(aggregated(input, aggregations)?),
        Op::GroupBy(keys, aggregations) => {
            let keys = Schema::new(typed(input, keys)?)?;
            keys.names().try_for_each(|key| keys.key_type(key).map(drop))?;
            Schema::new([keys.fields().to_vec(), aggregated(input, aggregations)?].concat())
        }
        Op::Sort(_) | Op::Unique { .. } => same(op.keys(0).into_iter().try_for_each(check_key)),
        Op::Join(join) => {
            if let Some(predicate) = &join.predicate {
                check_predicate("a join's predicate", &*pair_schema(inputs, &join.on)?, predicate)?;
            }
            joined(inputs, &join.on, join.kind)
        }
        Op::JoinAsOf(join) => {
            let [left, right] = join.on[0].each_ref().map(key_name);
            let schema = joined(inputs, &join.on, JoinKind::Left)?;
            check_times(&input.value_type(left)?, &inputs[1].schema.value_type(right)?)
                .and(Ok(schema))
        }
        Op::Concat => same(inputs.iter().try_for_each(|other| check_alike(input, &other.schema))),
        Op::Window(windows) => {
            windows.iter().flat_map(Window::keys).try_for_each(check_key)?;
            let typed = |window: &Window| {
                let blame = |error: Error| error.followed_by(&format!(" for {:?}", window.name));
                Ok((window.name.clone(), window.result_type(input).map_err(blame)?))
            };
            input.with(windows.iter().map(typed).collect::<Result<_>>()?)
        }
        Op::Explode(name, _) => match input.data_type(name)? {
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                input.with(vec![(name.clone(), item.data_type().clone())])
            }
            other => {
                Err(Error::InvalidInput(format!("column {name:?} is of type {other}, not a list")))
            }
        },
    }
}

fn check_predicate(what: &str, input: &Schema, predicate: &Expr) -> Result<()> {
    match predicate.check(&|name| input.value_type(name))?.alone() {
        DataType::Boolean => Ok(()),
        other => Err(predicate
            .blame(Error::InvalidInput(format!("{what} needs Booleans, not type {other}")))),
    }
}

fn typed(input: &Schema, outputs: &Outputs) -> Result<Vec<(String, DataType)>> {
    let blame = |name, error: Error| error.followed_by(&format!(" for {name:?}"));
    outputs
        .iter()
        .map(|(name, expr)| {
            Ok((name.clone(), input.output_type(expr).map_err(|error| blame(name, error))?))
        })
        .collect()
}

fn aggregated(input: &Schema, aggregations: &[Aggregation]) -> Result<Vec<(String, DataType)>> {
    let typed = |aggregation @ Aggregation { name, operand, .. }: &Aggregation| {
        let data_type = operand.as_ref().map_or(Ok(DataType::Int64), |operand| {
            aggregation.function().output_type(&input.output_type(operand)?)
        });
        Ok((name.clone(), data_type.map_err(|error| error.followed_by(&format!(" for {name:?}")))?))
    };
    aggregations.iter().map(typed).collect()
}

/// The types in which each left key and its right one are compared.
pub(super) fn key_types(inputs: &[Step], pair: &KeyPair) -> Result<[KeyType; 2]> {
    let [left, right] = pair.each_ref().map(key_name);
    KeyType::pair(inputs[0].schema.key_type(left)?, inputs[1].schema.key_type(right)?)
        .map_err(|error| error.followed_by(&format!(" for the keys {left:?} and {right:?}")))
}

/// The columns that a join's predicate reads.
pub(super) fn pair_schema(inputs: &[Step], on: &[KeyPair]) -> Result<Arc<Schema>> {
    joined(inputs, on, JoinKind::Inner)
}

fn joined(inputs: &[Step], on: &[KeyPair], kind: JoinKind) -> Result<Arc<Schema>> {
    on.iter().try_for_each(|pair| key_types(inputs, pair).map(drop))?;
    let (left, right) = (&inputs[0].schema, &inputs[1].schema);
    if kind.is_semi_or_anti() {
        return Ok(left.clone());
    }
    let mut fields = left.fields().to_vec();
    for (name, data_type) in right.fields() {
        if !is_merged(on, name) {
            fields.push((name.clone(), data_type.clone()));
            continue;
        }
        let merged = &mut fields[left.position(name)?].1;
        if kind == JoinKind::Right {
            *merged = data_type.clone();
        } else if kind == JoinKind::Full && merged != data_type {
            *merged = KeyType::merged(merged, data_type)?;
        }
    }
    Schema::new(fields)
}

fn check_times(left: &DataType, right: &DataType) -> Result<()> {
    let compared = KeyType::pair(left, right)?[0].key.clone();
    let cause = match Family::of(left) {
        Family::Int if compared.is_integer() && !right.is_floating() => return Ok(()),
        family
            if family.is_temporal()
                && Family::of(right).is_temporal()
                && tick(left) == tick(right) =>
        {
            return Ok(());
        }
        family if family.is_temporal() || compared.is_decimal() && left.is_integer() => {
            "of one unit and range; cast one"
        }
        _ => "that are integers or temporal",
    };
    Err(Error::InvalidInput(format!("types {left} and {right}: an as-of join needs keys {cause}")))
}

fn check_alike(first: &Schema, other: &Schema) -> Result<()> {
    let describe = |field: Option<&(String, DataType)>| match field {
        Some((name, data_type)) => format!("{name:?} of type {data_type}"),
        None => "nothing".into(),
    };
    let columns = (0..first.width().max(other.width()))
        .map(|at| [first, other].map(|schema| schema.fields().get(at)));
    match columns.into_iter().find(|[a, b]| a != b) {
        Some([a, b]) => Err(Error::InvalidInput(format!(
            "one input has {} where another has {}",
            describe(a),
            describe(b)
        ))),
        None => Ok(()),
    }
}
