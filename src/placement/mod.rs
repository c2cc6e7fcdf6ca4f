//! Placement: whether a plan runs on the GPU, or stays with the engine that it was translated from.
//!
//! A cost model predicts both times from the plan's work and the machine's [`Calibration`], and the
//! runs so far correct them. The device and its columns are readied in the background once that has
//! been seen to pay. No query ever runs there.

mod calibration;
mod history;
mod model;
mod policy;
mod probe;
#[cfg(test)]
mod tests;
mod warm_up;

use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use self::calibration::Calibration;
pub use self::model::{HostEngine, gpu_rates};
pub use self::policy::{Reason, obstacle};
pub use self::warm_up::is_warming_up;
pub use crate::plan::HostStep;

use self::history::History;
use self::model::Costs;
use self::policy::{Machine, Preparation};
use crate::error::Result;
use crate::gpu;
use crate::plan::{Plan, PlanResult, PreparedPlan, Source, Workloads};

static HISTORY: Mutex<Option<History>> = Mutex::new(None);

fn history<T>(action: impl FnOnce(&mut History) -> T) -> T {
    action(HISTORY.lock().get_or_insert_default())
}

/// Forgets the times and failures of earlier runs, and what they have taught the cost model.
pub fn clear_history() {
    HISTORY.lock().take();
}

/// A plan that a host engine could also run.
#[derive(Debug, Clone, Copy)]
pub struct Candidate<'a> {
    /// Its translation.
    pub plan: &'a Plan,
    /// The tables that it scans.
    pub sources: &'a [&'a Source],
    /// The host's steps, each after its inputs.
    pub steps: &'a [HostStep],
}

/// A plan with its work counted for both sides.
///
/// ```
/// use arrowmetal::placement::{Candidate, HostEngine, Placement};
/// use arrowmetal::{Plan, Source, arrow::array::record_batch};
///
/// let source = Source::from_batches("t", &[record_batch!(("a", Int32, [5, 4]))?])?;
/// let host = HostEngine::new("mine", 8, [("query", 1e-4), ("sort_key", 1e-8)])?;
/// let plan = Plan::scan("t").sort(["a"]);
/// let placement = Placement::new(&host, Candidate { plan: &plan, sources: &[&source], steps: &[] })?;
/// assert!(!placement.decide(0.0).on_gpu, "two rows are not worth it");
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub struct Placement {
    plan: PreparedPlan,
    fingerprint: u64,
    host: HostEngine,
    works: Workloads,
}

/// Where a plan is to run, and why.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Decision {
    /// Otherwise it stays with the host.
    pub on_gpu: bool,
    /// What else there is to say than the times.
    pub reason: Reason,
    /// Predicted for the GPU as it is now, with all transfers and setup.
    pub gpu_seconds: f64,
    /// Predicted for the host.
    pub host_seconds: f64,
    /// The multiple of its rows from which the GPU would win, if any.
    pub crossover: Option<f64>,
    /// The same on a device that is ready.
    pub cold_crossover: Option<f64>,
    /// The same with all its columns there.
    pub warm_crossover: Option<f64>,
    costs: Costs,
    /// What it would have gained, but for its `reason`.
    forgone: f64,
    preparation: Preparation,
}

impl Placement {
    /// Prepares the plan. Its work is counted when that is first needed. Opens no device.
    pub fn new(host: &HostEngine, candidate: Candidate) -> Result<Self> {
        let (plan, works) =
            candidate.plan.prepare_beside_host(candidate.sources, candidate.steps)?;
        Ok(Self { fingerprint: plan.fingerprint(), plan, host: host.clone(), works })
    }

    /// For a caller that has decided by itself.
    pub fn plan(&self) -> &PreparedPlan {
        &self.plan
    }

    /// The estimated rows of each of the host's steps.
    pub fn host_step_rows(&self) -> &[f64] {
        &self.works.scenarios()[0][0].host_step_rows
    }

    /// The likely amount of each operation on the host, and on the GPU as it is now.
    pub fn operations(&self) -> [Vec<(&'static str, f64)>; 2] {
        let [host, gpu] = &self.works.scenarios()[0];
        let amounts = [model::host_amounts(host), model::gpu_amounts(gpu, model::State::Now)];
        amounts
            .map(|all| all.iter().map(|(operation, amount)| (operation.name(), amount)).collect())
    }

    /// What [`decide`](Self::decide) would say if it could not open the device. It changes nothing.
    pub fn predict(&self, penalty: f64) -> Decision {
        self.judge(&Machine::current(), penalty)
    }

    /// Decides for a query that is about to run. It may open the device, now or in the background.
    /// `penalty` is the seconds that the host would lose elsewhere by giving this plan up.
    pub fn decide(&self, penalty: f64) -> Decision {
        let machine = Machine::current();
        let mut decision = self.judge(&machine, penalty);
        let if_quiet = machine.if_probed_at_rest().map(|machine| self.judge(&machine, penalty));
        if if_quiet.is_some_and(|hoped| history(|past| past.repays_probe(&decision, &hoped))) {
            warm_up::ready_device(Calibration::recheck);
            decision = self.judge(&Machine::current(), penalty);
        } else if decision.on_gpu && !machine.is_ready {
            // That took the adapter for the one last seen, or for the fastest.
            let calibrate = if machine.is_open {
                Calibration::of_device
            } else {
                Calibration::with_start_timed
            };
            warm_up::ready_device(calibrate);
            decision = self.judge(&Machine::current(), penalty);
        }
        history(|history| history.note_decision(self.fingerprint, &decision));
        if decision.preparation == Preparation::OpenDevice {
            warm_up::ready_device_in_background();
        }
        decision
    }

    fn judge(&self, machine: &Machine, penalty: f64) -> Decision {
        let scenarios = self
            .works
            .scenarios()
            .iter()
            .map(|works| Costs::new(machine, &self.host, works, penalty));
        let costs = scenarios.min_by(|a, b| a.gain().total_cmp(&b.gain())).expect("one is likely");
        history(|history| policy::decide(machine, history, self.fingerprint, costs))
    }

    /// Runs it on the GPU as [`Plan::collect`] does, and learns from its time or its failure.
    pub fn collect(&self, decision: &Decision) -> Result<PlanResult> {
        let (start, compiling) = (Instant::now(), gpu::stats().compile_time);
        let result = self.plan.collect();
        let elapsed = start.elapsed().saturating_sub(gpu::stats().compile_time - compiling);
        history(|history| match &result {
            Ok(_) => history.note_gpu_run(self.fingerprint, &decision.costs, elapsed.as_secs_f64()),
            Err(error) => history.note_failure(self.fingerprint, error),
        });
        result
    }

    /// Learns from the time that the host took over just this plan. Now that the cores are free,
    /// columns that have been missed often enough begin to go to the device.
    pub fn note_host_run(&self, decision: &Decision, elapsed: Duration) {
        let seconds = elapsed.as_secs_f64();
        history(|history| history.note_host_run(self.fingerprint, &decision.costs, seconds));
        if decision.preparation == Preparation::LoadColumns {
            let absent = model::absent(&self.works.scenarios()[0][1]);
            warm_up::load(absent.map(|read| (read.source.clone(), read.position)).collect());
        }
    }
}
