//! The binder: checks a plan against its sources, and finds its common subplans.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::hoist::{hoisted, push_limit_to_sort};
use super::op::{JoinKind, KeyPair, Op, is_merged, key_name};
use super::source::Source;
use super::step::{Step, key_types};
use super::work::HostStep;
use super::{Node, Plan, check_depth};
use crate::error::{Error, Result};
use crate::expr::{col, excerpt};

/// A plan that can run.
#[derive(Clone)]
pub(super) struct Bound {
    pub sources: Arc<[Source]>,
    /// The shared subplans by id, and last the root. Each reads only those before it.
    pub trees: Vec<Step>,
    /// For each host step, the first one that has the same translation, and so does the work.
    pub first_host_steps: Vec<usize>,
    depth: usize,
}

impl Plan {
    /// How deep it is with the steps that hoisting adds, once the whole plan has been checked.
    /// It is for the R package, and no part of the stable API.
    #[doc(hidden)]
    pub fn bound_depth(&self, sources: &[&Source]) -> Result<usize> {
        Ok(Bound::new(self, sources, &[])?.depth)
    }
}

impl Bound {
    /// Each step that one of `host_steps` ends in gets its position among them.
    pub fn new(plan: &Plan, sources: &[&Source], host_steps: &[HostStep]) -> Result<Self> {
        let sources = sources.iter().copied().cloned().collect();
        let mut binder = Binder {
            bound: Self { sources, trees: Vec::new(), first_host_steps: Vec::new(), depth: 0 },
            distinct: Vec::new(),
            by_address: FxHashMap::default(),
            by_value: FxHashMap::default(),
        };
        let root = binder.intern(plan.root()?);
        for (at, host_step) in host_steps.iter().enumerate() {
            let subplan = binder.by_address.get(&std::ptr::from_ref(host_step.plan.root()?));
            let first = subplan.map_or(at, |&id| *binder.distinct[id].host_step.get_or_insert(at));
            binder.bound.first_host_steps.push(first);
        }
        let tree = binder.step(root)?;
        binder.bound.trees.push(tree);
        binder.bound.depth = binder.distinct[root].depth;
        Ok(binder.bound)
    }

    pub fn root(&self) -> &Step {
        &self.trees[self.trees.len() - 1]
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.trees.iter().flat_map(Step::all)
    }

    pub fn has_join(&self) -> bool {
        self.steps().any(|step| matches!(step.op, Op::Join(_)))
    }

    pub fn source(&self, name: &str) -> Result<&Source> {
        Ok(&self.sources[position_of(&self.sources, name)?])
    }
}

pub(super) fn position_of(sources: &[Source], name: &str) -> Result<usize> {
    let mut named = (0..sources.len()).filter(|&at| sources[at].name() == name);
    match (named.next(), named.next()) {
        (Some(at), None) => Ok(at),
        (Some(_), _) => Err(Error::InvalidInput(format!("two sources are named {name:?}"))),
        (None, _) => {
            let names: Vec<_> = sources.iter().map(Source::name).collect();
            let (name, names) = (excerpt(name), excerpt(&format!("{names:?}")));
            Err(Error::InvalidInput(format!("there is no source {name:?} among {names}")))
        }
    }
}

struct Binder<'p> {
    bound: Bound,
    distinct: Vec<Distinct<'p>>,
    /// Each node's position in `distinct`, by its address and by its operator and inputs.
    by_address: FxHashMap<*const Node, usize>,
    by_value: FxHashMap<(&'p Op, Vec<usize>), usize>,
}

/// A distinct subplan, which may occur several times in the plan.
struct Distinct<'p> {
    op: &'p Op,
    inputs: Vec<usize>,
    readers: usize,
    /// Whether it only picks columns of a source, which costs nothing to do again.
    is_free: bool,
    shared_as: Option<usize>,
    host_step: Option<usize>,
    /// Its depth once it is bound, including the steps that hoisting has added.
    depth: usize,
}

impl<'p> Binder<'p> {
    fn intern(&mut self, node: &'p Node) -> usize {
        if let Some(&id) = self.by_address.get(&std::ptr::from_ref(node)) {
            return id;
        }
        let inputs: Vec<_> = node.inputs.iter().map(|input| self.intern(input)).collect();
        let id = *self.by_value.entry((&node.op, inputs.clone())).or_insert_with(|| {
            inputs.iter().for_each(|&input| self.distinct[input].readers += 1);
            let is_free =
                inputs.is_empty() || node.op.only_carries() && self.distinct[inputs[0]].is_free;
            self.distinct.push(Distinct {
                op: &node.op,
                inputs,
                readers: 0,
                is_free,
                shared_as: None,
                host_step: None,
                depth: 0,
            });
            self.distinct.len() - 1
        });
        self.by_address.insert(node, id);
        id
    }

    fn step(&mut self, at: usize) -> Result<Step> {
        let id = match self.distinct[at].shared_as {
            Some(id) => id,
            None => {
                let inputs =
                    self.distinct[at].inputs.clone().into_iter().map(|input| self.step(input));
                let inputs = inputs.collect::<Result<_>>()?;
                let mut step = self.checked(at, inputs)?;
                step.host_step = self.distinct[at].host_step;
                let subplan = &mut self.distinct[at];
                if subplan.readers <= 1 || subplan.is_free {
                    return Ok(step);
                }
                self.bound.trees.push(step);
                *subplan.shared_as.insert(self.bound.trees.len() - 1)
            }
        };
        Ok(Step::shared(id, self.bound.trees[id].schema.clone()))
    }

    /// Binds subplan `at`. Fills in what its operator leaves implicit, such as the columns of a
    /// scan.
    fn checked(&mut self, at: usize, mut inputs: Vec<Step>) -> Result<Step> {
        let mut op = self.distinct[at].op.clone();
        check_form(&op, inputs.len())?;
        let below: Vec<_> = self.distinct[at].inputs.iter().map(|&id| &self.distinct[id]).collect();
        let is_top_k =
            matches!((&op, &below[..]), (Op::Limit { .. }, [Distinct { op: Op::Sort(_), .. }]));
        let depth = 1 + below.iter().map(|input| input.depth).max().unwrap_or(0);
        self.distinct[at].depth = depth;
        check_depth(depth)?;
        if let Op::Scan { source, columns } = &mut op {
            let whole = self.bound.source(source)?.schema();
            let schema =
                whole.pick(columns.get_or_insert_with(|| whole.names().cloned().collect()));
            let blame = |error: Error| error.followed_by(&format!(" (in the scan of {source:?})"));
            return schema.map_err(blame).map(|schema| Step::leaf(op, schema));
        }
        if let Op::Unique { subset, .. } = &mut op {
            subset.get_or_insert_with(|| inputs[0].schema.names().map(|name| col(name)).collect());
        }
        if is_top_k {
            return push_limit_to_sort(op, inputs.remove(0));
        }
        let (step, hidden_steps) = hoisted(op, inputs, |mut op, mut inputs| {
            if let Op::Join(join) = &mut op
                && (!join.kind.is_semi_or_anti() || join.predicate.is_some())
            {
                suffixed(&mut inputs, &mut join.on, &join.suffix)?;
            } else if let Op::JoinAsOf(join) = &mut op {
                suffixed(&mut inputs, &mut join.on, &join.suffix)?;
            }
            Step::new(op, inputs)
        })?;
        self.distinct[at].depth += hidden_steps;
        check_depth(depth + hidden_steps).and(Ok(step))
    }
}

fn check_form(op: &Op, inputs: usize) -> Result<()> {
    let (is_wrong, need) = match op {
        Op::Select(outputs) => (outputs.is_empty(), "at least one output"),
        Op::Aggregate(aggregations) => (aggregations.is_empty(), "at least one aggregate"),
        Op::GroupBy(keys, _) => (keys.is_empty(), "at least one key"),
        Op::Sort(keys) => (keys.is_empty(), "at least one key"),
        Op::Unique { subset, .. } => {
            (subset.as_ref().is_some_and(Vec::is_empty), "at least one column")
        }
        Op::Join(join) if join.kind == JoinKind::Cross => {
            (!join.on.is_empty(), "no keys if it is a cross join")
        }
        Op::Join(join) => {
            (join.on.is_empty() && join.predicate.is_none(), "at least one key, or a predicate")
        }
        Op::Concat => (inputs == 0, "at least one input"),
        Op::Scan { columns, .. } => {
            (columns.as_ref().is_some_and(Vec::is_empty), "at least one column")
        }
        Op::Shared { .. }
        | Op::Filter(_)
        | Op::Assert(_)
        | Op::WithColumns(_)
        | Op::Limit { .. }
        | Op::JoinAsOf(_)
        | Op::Window(_)
        | Op::Explode(..)
        | Op::AnyOrder => return Ok(()),
    };
    if is_wrong { Err(Error::InvalidInput(format!("{} needs {need}", op.name()))) } else { Ok(()) }
}

/// Gives the right columns their names in the result, so that no later change of either side alters them.
fn suffixed(inputs: &mut Vec<Step>, on: &mut [KeyPair], suffix: &str) -> Result<()> {
    // A message about a key gives the name that the user wrote.
    on.iter().try_for_each(|pair| key_types(inputs, pair).map(drop))?;
    let (left, right) = (inputs[0].schema.clone(), inputs[1].schema.clone());
    let clashes: Vec<_> = right
        .names()
        .map(String::as_str)
        .filter(|name| left.has(name) && !is_merged(on, name))
        .collect();
    let renamed = |name: &str| {
        if clashes.contains(&name) { [name, suffix].concat() } else { name.to_owned() }
    };
    if let Some(name) =
        clashes.iter().map(|name| renamed(name)).find(|name| left.has(name) || right.has(name))
    {
        return Err(Error::InvalidInput(format!(
            "a join would have two columns named {name:?}; give another suffix"
        )));
    }
    if !clashes.is_empty() {
        on.iter_mut().for_each(|[_, key]| *key = col(&renamed(key_name(key))));
        let select = Op::Select(right.names().map(|name| (renamed(name), col(name))).collect());
        let right = Step::new(select, inputs.split_off(1))?;
        inputs.push(right);
    }
    Ok(())
}
