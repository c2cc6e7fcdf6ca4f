//! A plan that is bound to its sources and optimized.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use rustc_hash::FxHasher;

use super::bind::Bound;
use super::execute::{Destination, Meter, execute, execute_in_batches};
use super::explain::explain;
use super::op::Op;
use super::optimize::{Device, optimize};
use super::work::{HostStep, Workloads};
use super::{Plan, PlanBatches, PlanResult, Source};
use crate::error::Result;

/// A [`Plan`] that has been checked against its sources and optimized, and can run any number of
/// times. Cloning it is cheap.
///
/// ```
/// use arrowmetal::{Plan, Source, arrow::array::record_batch, col};
///
/// let source = Source::from_batches("t", &[record_batch!(("a", Int32, [4, 5, 6]))?])?;
/// let prepared = Plan::scan("t").filter(col("a").gt(4)).prepare(&[&source], true)?;
/// assert_eq!(prepared.schema().field(0).name(), "a");
/// assert_eq!(prepared.collect()?.row_count(), 2);
/// # Ok::<(), arrowmetal::Error>(())
/// ```
#[derive(Clone)]
pub struct PreparedPlan {
    bound: Arc<Bound>,
    /// The rules that changed it.
    rules: Vec<&'static str>,
}

impl Plan {
    /// Checks it against its sources, and optimizes it unless told not to. It uses the device only to
    /// compute parts of expressions that read no column.
    pub fn prepare(&self, sources: &[&Source], optimize: bool) -> Result<PreparedPlan> {
        PreparedPlan::new(Bound::new(self, sources, &[])?, optimize.then_some(Device::MayUse))
    }

    /// Also gives the means to count its work on a host engine whose plan has `steps`. Opens no
    /// device.
    pub(crate) fn prepare_beside_host(
        &self,
        sources: &[&Source],
        steps: &[HostStep],
    ) -> Result<(PreparedPlan, Workloads)> {
        let as_written = Bound::new(self, sources, steps)?;
        let prepared = PreparedPlan::new(as_written.clone(), Some(Device::MustNotUse))?;
        let workloads = Workloads::new(as_written, steps.to_vec(), prepared.bound.clone());
        Ok((prepared, workloads))
    }
}

impl PreparedPlan {
    fn new(mut bound: Bound, optimizer: Option<Device>) -> Result<Self> {
        let rules = optimizer.map_or(Ok(Vec::new()), |device| optimize(&mut bound, device))?;
        Ok(Self { bound: Arc::new(bound), rules })
    }

    /// The names and types of its result.
    pub fn schema(&self) -> SchemaRef {
        self.bound.root().schema.to_arrow()
    }

    /// As [`Plan::run`].
    pub fn run(&self) -> Result<PlanResult> {
        execute(&self.bound, Destination::Device, None)
    }

    /// As [`Plan::collect`].
    pub fn collect(&self) -> Result<PlanResult> {
        execute(&self.bound, Destination::Host, None)
    }

    /// As [`Plan::collect_batches`].
    pub fn collect_batches(&self) -> PlanBatches {
        let bound = self.bound.clone();
        PlanBatches::new(self.schema(), async move |output| {
            execute_in_batches(&bound, &output).await
        })
    }

    /// As [`Plan::explain`].
    pub fn explain(&self) -> String {
        explain(&self.bound, &self.rules, None)
    }

    /// As [`Plan::explain_analyze`].
    pub fn explain_analyze(&self) -> Result<String> {
        let meter = Meter::start()?;
        execute(&self.bound, Destination::Host, Some(&meter))?;
        Ok(explain(&self.bound, &self.rules, Some(&meter)))
    }

    /// The name of the source and of the column, for each column that a run would read.
    pub fn scanned_columns(&self) -> Vec<(&str, &str)> {
        let mut columns = Vec::new();
        for step in self.bound.steps() {
            if let Op::Scan { source, .. } = &step.op {
                columns.extend(step.schema.names().map(|name| (source.as_str(), name.as_str())));
            }
        }
        columns
    }

    /// A hash of its steps, and of a sample of the columns that it reads. It is the same for the same
    /// query on the same data. It can miss an edit of the data, so no answer may depend on it.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = FxHasher::default();
        self.bound.steps().for_each(|step| step.op.hash(&mut hasher));
        let id = |(source, name)| {
            let source = self.bound.source(source).ok()?;
            Some((source.known_rows(), source.column_id(source.schema().find(name)?)))
        };
        self.scanned_columns().into_iter().for_each(|column| id(column).hash(&mut hasher));
        hasher.finish()
    }
}

impl std::fmt::Debug for PreparedPlan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.explain())
    }
}
