//! The query engine of docs/plans.md. A [`Plan`] is bound to its sources as a tree of typed steps,
//! which the optimizer rewrites and the executor runs.

mod batches;
mod bind;
mod build;
mod deferral;
mod estimate;
mod execute;
mod explain;
mod hoist;
mod inequalities;
mod json;
mod op;
mod optimize;
mod option_names;
mod prepared;
mod pushdown;
mod query;
mod result;
mod run;
mod schema;
mod source;
mod step;
mod work;

use std::collections::HashSet;
use std::sync::Arc;

pub use batches::PlanBatches;
pub use op::{Aggregation, AsOfJoin, Join, JoinKind, Window};
pub use prepared::PreparedPlan;
pub use result::PlanResult;
pub use run::{explain_plan, run_plan};
pub use source::Source;
pub use work::HostStep;

pub(crate) use work::{Amounts, Operation, Read, Work, Workloads};

use self::op::Op;
use crate::error::{Error, Result};

/// Bounds every recursion over a plan.
const MAX_DEPTH: usize = 256;
const MAX_STEPS: usize = 10_000;

/// A query over named tables. Build one from [`Plan::scan`], or parse its JSON. Mistakes are
/// reported when it meets its [`Source`]s, before any work is done. Cloning it is cheap.
///
/// ```
/// use arrowmetal::arrow::array::{AsArray, Int32Array, Int64Array};
/// use arrowmetal::{Agg, Aggregation, Array, Plan, Source, col};
///
/// let shop = Array::from_arrow(&Int32Array::from(vec![7, 3, 7, 7]))?;
/// let units = Array::from_arrow(&Int32Array::from(vec![1, 2, 3, -4]))?;
/// let sales = Source::new("sales", vec![("shop".into(), shop), ("units".into(), units)])?;
/// let plan = Plan::scan("sales")
///     .filter(col("units").gt(0))
///     .group_by([("shop", col("shop"))], [Aggregation::new("sold", Agg::Sum, col("units"))]);
/// let sold = plan.run(&[&sales], true)?.column(1)?.to_arrow()?;
/// assert_eq!(sold.as_primitive(), &Int64Array::from(vec![2, 4]));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Plan(Result<Arc<Node>>);

struct Node {
    op: Op,
    inputs: Vec<Arc<Node>>,
    depth: usize,
    /// A part that is used twice counts twice.
    steps: usize,
}

impl Plan {
    fn new(op: Op, inputs: impl IntoIterator<Item = Plan>) -> Plan {
        Plan(inputs.into_iter().map(|input| input.0).collect::<Result<Vec<_>>>().and_then(
            |inputs| {
                let keys = (0..inputs.len()).flat_map(|input| op.keys(input));
                keys.chain(op.exprs()).try_for_each(crate::Expr::built)?;
                let depth = 1 + inputs.iter().map(|input| input.depth).max().unwrap_or(0);
                let steps = 1 + inputs.iter().map(|input| input.steps).sum::<usize>();
                check_depth(depth)?;
                if steps > MAX_STEPS {
                    return Err(Error::InvalidInput(format!(
                        "a plan has more than {MAX_STEPS} steps"
                    )));
                }
                Ok(Arc::new(Node { op, inputs, depth, steps }))
            },
        ))
    }

    /// The mistake that was made in building it, if any.
    #[doc(hidden)]
    pub fn built(&self) -> Result<()> {
        self.root().map(drop)
    }

    /// The names of the sources that it scans, and of the columns that its steps name.
    /// It is for the Polars engine, and no part of the stable API.
    #[doc(hidden)]
    pub fn references(&self) -> [HashSet<&str>; 2] {
        let [mut sources, mut columns] = [(); 2].map(|()| HashSet::new());
        let mut waiting = Vec::from_iter(self.root());
        while let Some(Node { op, inputs, .. }) = waiting.pop() {
            let keys = (0..inputs.len()).flat_map(|input| op.keys(input));
            columns.extend(keys.chain(op.exprs()).flat_map(crate::Expr::columns));
            if let Op::Scan { source, .. } = op {
                sources.insert(source.as_str());
            } else if let Op::Explode(column, _) = op {
                columns.insert(column.as_str());
            }
            waiting.extend(inputs.iter().map(Arc::as_ref));
        }
        [sources, columns]
    }

    fn root(&self) -> Result<&Node> {
        self.0.as_deref().map_err(Error::clone)
    }
}

fn check_depth(depth: usize) -> Result<()> {
    let too_deep = || Error::InvalidInput(format!("a plan is nested more than {MAX_DEPTH} deep"));
    (depth <= MAX_DEPTH).then_some(()).ok_or_else(too_deep)
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.to_json().unwrap_or_else(|error| error.to_string()))
    }
}
