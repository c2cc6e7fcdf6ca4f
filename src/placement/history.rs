//! What this process has learned from its runs: the plan cache, the corrections of the cost model, and
//! the gains that were forgone for want of a ready device or resident columns.

use std::num::NonZeroUsize;

use lru::LruCache;

use super::Decision;
use super::model::{Costs, Seconds};
use super::policy::{Preparation, Reason};
use crate::error::Error;

const MAX_PLANS: NonZeroUsize = NonZeroUsize::new(4_096).unwrap();
const MAX_COLUMNS: NonZeroUsize = NonZeroUsize::new(4_096).unwrap();
/// A correction is the median over so many plans, so a few odd ones change nothing.
const WINDOW: usize = 7;
/// Only the queries that seemed quick on a side are timed there, which biases both corrections
/// upwards. That is safe for the GPU's, and so only the host's has a tight bound.
const HOST_CORRECTIONS: [f64; 2] = [0.1, 1.5];
const GPU_CORRECTIONS: [f64; 2] = [0.5, 100.0];
/// About what it takes to open the device and probe it.
const PROBE_SECONDS: f64 = 0.4;
/// A shorter time is mostly noise.
const MIN_TELLING_SECONDS: f64 = 2e-3;

pub(super) struct History {
    plans: LruCache<u64, PlanRecord>,
    /// By column, what queries would have gained if it had been on the device.
    forgone_by_column: LruCache<u64, f64>,
    /// What queries would have gained if the device had been open.
    pub forgone: f64,
    /// What they would have gained if the probe was slowed by other work. `None` once this process has
    /// repeated it.
    forgone_if_misprobed: Option<f64>,
    host: Correction,
    gpu: Correction,
}

#[derive(Default, Clone)]
pub(super) struct PlanRecord {
    /// The host's times.
    pub host: Runs,
    /// The GPU's times less the model's, which holds whichever columns are on the device.
    pub gpu_excess: Runs,
    pub failure: Option<String>,
    has_met_device_error: bool,
    /// What it would have gained if its kernels and buffers had been there.
    pub forgone: f64,
}

/// A plan's latest two times. One can be long for a passing reason, such as files that are not in the
/// page cache yet.
#[derive(Default, Clone, Copy)]
pub(super) struct Runs {
    pub count: usize,
    latest: [f64; 2],
}

impl Runs {
    fn add(&mut self, seconds: f64) {
        *self = Self { count: self.count + 1, latest: [seconds, self.latest[0]] };
    }

    /// The lesser of two times. A single one counts only if it is less than `predicted`.
    pub fn or(self, predicted: f64) -> f64 {
        match self.count {
            0 => predicted,
            1 => self.latest[0].min(predicted),
            _ => self.latest[0].min(self.latest[1]),
        }
    }
}

/// The latest ratios of a measured time to the model's.
struct Correction {
    ratios: [f64; WINDOW],
    bounds: [f64; 2],
}

impl Correction {
    fn add(&mut self, measured: f64, modelled: f64) {
        if measured.max(modelled) >= MIN_TELLING_SECONDS {
            self.ratios.rotate_right(1);
            self.ratios[0] = measured / modelled;
        }
    }

    fn factor(&self) -> f64 {
        let mut ratios = self.ratios;
        ratios.sort_unstable_by(f64::total_cmp);
        ratios[WINDOW / 2].clamp(self.bounds[0], self.bounds[1])
    }
}

impl Default for History {
    fn default() -> Self {
        let none = |bounds| Correction { ratios: [1.0; WINDOW], bounds };
        Self {
            plans: LruCache::sparse(MAX_PLANS),
            forgone_by_column: LruCache::sparse(MAX_COLUMNS),
            forgone: 0.0,
            forgone_if_misprobed: Some(0.0),
            host: none(HOST_CORRECTIONS),
            gpu: none(GPU_CORRECTIONS),
        }
    }
}

impl History {
    pub fn plan(&self, fingerprint: u64) -> PlanRecord {
        self.plans.peek(&fingerprint).cloned().unwrap_or_default()
    }

    fn plan_mut(&mut self, fingerprint: u64) -> &mut PlanRecord {
        self.plans.get_or_insert_mut(fingerprint, PlanRecord::default)
    }

    pub fn host_seconds(&self, record: &PlanRecord, modelled: Seconds) -> Seconds {
        let seconds = record.host.or(modelled.total() * self.host.factor());
        modelled * (seconds / modelled.total().max(f64::MIN_POSITIVE))
    }

    pub fn gpu_seconds(&self, record: &PlanRecord, modelled: Seconds) -> Seconds {
        let excess = record.gpu_excess.or(modelled.total() * (self.gpu.factor() - 1.0));
        modelled * (1.0 + excess / modelled.total().max(f64::MIN_POSITIVE)).max(GPU_CORRECTIONS[0])
    }

    pub fn forgone_on(&self, columns: &[u64]) -> f64 {
        columns.iter().filter_map(|column| self.forgone_by_column.peek(column)).sum()
    }

    /// Whether to probe the machine again now, given a `decision`, and the one `hoped` for if the probe
    /// was wrong.
    pub fn repays_probe(&mut self, decision: &Decision, hoped: &Decision) -> bool {
        let forgone = self.forgone_if_misprobed.as_mut().filter(|_| decision.costs.gain() <= 0.0);
        forgone.into_iter().for_each(|forgone| *forgone += hoped.costs.gain().max(0.0));
        self.forgone_if_misprobed.take_if(|forgone| *forgone >= PROBE_SECONDS).is_some()
    }

    pub fn note_decision(&mut self, fingerprint: u64, decision: &Decision) {
        let (gain, absent) = (decision.forgone, &decision.costs.absent);
        match decision.reason {
            Reason::DeviceNotReady => self.forgone += gain,
            Reason::FirstRunTooSlow => self.plan_mut(fingerprint).forgone += gain,
            Reason::ColumnsNotResident if decision.preparation == Preparation::LoadColumns => {
                absent.iter().for_each(|column| _ = self.forgone_by_column.pop(column));
            }
            Reason::ColumnsNotResident => {
                for &column in absent {
                    *self.forgone_by_column.get_or_insert_mut(column, || 0.0) +=
                        gain / absent.len() as f64;
                }
            }
            _ => {}
        }
    }

    pub fn note_host_run(&mut self, fingerprint: u64, costs: &Costs, seconds: f64) {
        let runs = &mut self.plan_mut(fingerprint).host;
        runs.add(seconds);
        if runs.count == 1 {
            self.host.add(seconds, costs.host.total());
        }
    }

    pub fn note_gpu_run(&mut self, fingerprint: u64, costs: &Costs, seconds: f64) {
        let (record, modelled) = (self.plan_mut(fingerprint), costs.now.total() + costs.allocation);
        record.gpu_excess.add(seconds - modelled);
        record.forgone = 0.0;
        if record.gpu_excess.count == 1 {
            self.gpu.add(seconds, modelled);
        }
    }

    pub fn note_failure(&mut self, fingerprint: u64, error: &Error) {
        let record = self.plan_mut(fingerprint);
        match error {
            Error::Interrupted => {}
            // It may not be this plan's fault, so the plan gets one more try.
            Error::Device(_) if !record.has_met_device_error => record.has_met_device_error = true,
            _ => record.failure = Some(error.to_string()),
        }
    }
}
