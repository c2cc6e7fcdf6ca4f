//! Shorthands that prepare a plan and then run or explain it.

use arrow::datatypes::SchemaRef;

use super::bind::Bound;
use super::{Plan, PlanBatches, PlanResult, Source};
use crate::error::Result;

impl Plan {
    /// The names and types of its result, once the whole plan has been checked. Opens no device.
    pub fn schema(&self, sources: &[&Source]) -> Result<SchemaRef> {
        Ok(Bound::new(self, sources, &[])?.root().schema.to_arrow())
    }

    /// Runs it, and leaves the result on the device if it fits there.
    pub fn run(&self, sources: &[&Source], optimize: bool) -> Result<PlanResult> {
        self.prepare(sources, optimize)?.run()
    }

    /// Runs it, and brings the result to the host. Unlike an export afterwards, this leaves enough
    /// memory for the transfer under any memory limit.
    pub fn collect(&self, sources: &[&Source], optimize: bool) -> Result<PlanResult> {
        self.prepare(sources, optimize)?.collect()
    }

    /// Gives the result as a stream of batches in host memory, so that it need not fit any memory.
    /// The plan is checked now, and runs as the batches are asked for.
    ///
    /// ```
    /// use arrowmetal::{Plan, Source, arrow::array::record_batch, col};
    ///
    /// let source = Source::from_batches("t", &[record_batch!(("a", Int32, [4, 5, 6]))?])?;
    /// let mut rows = 0;
    /// for batch in Plan::scan("t").filter(col("a").gt(4)).collect_batches(&[&source], true)? {
    ///     rows += batch?.num_rows();
    /// }
    /// assert_eq!(rows, 2);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn collect_batches(&self, sources: &[&Source], optimize: bool) -> Result<PlanBatches> {
        Ok(self.prepare(sources, optimize)?.collect_batches())
    }

    /// The logical plan, the physical plan and the rules that changed them.
    ///
    /// ```
    /// use arrowmetal::{Plan, Source, arrow::array::record_batch, col};
    ///
    /// let source = Source::from_batches("t", &[record_batch!(("a", Int32, [4]), ("b", Int32, [5]))?])?;
    /// let text = Plan::scan("t").select([("c", col("a") + 1)]).explain(&[&source], true)?;
    /// assert!(text.contains(r#"SOURCE "t": 1/2 columns, 1 rows"#));
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn explain(&self, sources: &[&Source], optimize: bool) -> Result<String> {
        Ok(self.prepare(sources, optimize)?.explain())
    }

    /// Runs it, and gives [`explain`](Self::explain) with each operator's rows, GPU time and
    /// transfers. It takes the one [`Profiler`](crate::Profiler), and counts other threads' work too.
    pub fn explain_analyze(&self, sources: &[&Source], optimize: bool) -> Result<String> {
        self.prepare(sources, optimize)?.explain_analyze()
    }
}

/// [`Plan::run`] for a plan's JSON.
///
/// ```
/// use arrowmetal::{Array, Source, arrow::array::Int32Array, run_plan};
///
/// let source = Source::new("t", vec![("a".into(), Array::from_arrow(&Int32Array::from(vec![4, 5]))?)])?;
/// let json = r#"{"op": "filter", "predicate": "(gt (col \"a\") (int 4))", "input": {"op": "scan", "source": "t"}}"#;
/// assert_eq!(run_plan(json, &[&source], true)?.row_count(), 1);
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub fn run_plan(json: &str, sources: &[&Source], optimize: bool) -> Result<PlanResult> {
    json.parse::<Plan>()?.run(sources, optimize)
}

/// [`Plan::explain`] for a plan's JSON.
pub fn explain_plan(json: &str, sources: &[&Source], optimize: bool) -> Result<String> {
    json.parse::<Plan>()?.explain(sources, optimize)
}
