//! The policy on simulated machines, with runs whose times the tests choose. No device is opened.

use std::sync::Arc;

use super::calibration::{Calibration, REFERENCE};
use super::history::History;
use super::model::{Costs, HostEngine, Seconds};
use super::policy::{Machine, Preparation, Reason, decide};
use super::{Candidate, Decision, Placement};
use crate::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use crate::error::Error;
use crate::source::distribution::fraction;
use crate::{Agg, Aggregation, Plan, Source, col};

fn ready() -> Machine {
    Machine {
        calibration: REFERENCE.clone(),
        is_ready: true,
        is_open: true,
        has_kernels: true,
        obstacle: None,
        threads: 16,
        memory_bytes: 80e9,
        cache_bytes: 40e9,
        pooled_bytes: 8e9,
        free_for_downloads: 4e9,
    }
}

fn closed() -> Machine {
    Machine { is_ready: false, is_open: false, ..ready() }
}

/// A plan that the model expects to take so many milliseconds.
fn costs(host: f64, now: f64, resident: f64) -> Costs {
    let [host, now, resident] =
        [host, now, resident].map(|ms| Seconds { fixed: 0.0, variable: ms / 1e3 });
    Costs { host, now, resident, pinned: resident, absent: vec![1, 2], ..Default::default() }
}

struct Process(Machine, History);

impl Process {
    fn on(machine: Machine) -> Self {
        Self(machine, History::default())
    }

    /// Decides, and runs the plan in the milliseconds that it really takes on the host or the GPU.
    fn run(&mut self, plan: u64, costs: &Costs, [host, gpu]: [f64; 2]) -> Decision {
        let Self(machine, history) = self;
        let decision = decide(machine, history, plan, costs.clone());
        history.note_decision(plan, &decision);
        match decision.on_gpu {
            true => history.note_gpu_run(plan, costs, gpu / 1e3),
            false => history.note_host_run(plan, costs, host / 1e3),
        }
        decision
    }

    /// A letter for the side that runs each plan.
    fn sides(
        &mut self,
        plans: impl IntoIterator<Item = u64>,
        costs: &Costs,
        times: [f64; 2],
    ) -> String {
        plans
            .into_iter()
            .map(|plan| if self.run(plan, costs, times).on_gpu { 'G' } else { 'h' })
            .collect()
    }
}

#[test]
fn a_gain_in_sight_that_repays_the_start_is_taken_at_once() {
    assert!(Process::on(closed()).run(0, &costs(5_000.0, 500.0, 500.0), [0.0; 2]).on_gpu);
}

#[test]
fn the_device_opens_once_earlier_queries_have_forgone_enough() {
    let (mut process, plan) = (Process::on(closed()), costs(60.0, 10.0, 10.0));
    let opens = |id| process.run(id, &plan, [60.0, 10.0]).preparation == Preparation::OpenDevice;
    let first = (0..20).position(opens).expect("it opens");
    assert!((1..10).contains(&first), "{first}");

    let (mut process, plan) = (Process::on(closed()), costs(10.0, 20.0, 20.0));
    assert!(
        (0..200).all(|id| process.run(id, &plan, [10.0, 20.0]).preparation == Preparation::Nothing)
    );
}

#[test]
fn a_query_that_loses_on_the_gpu_is_taken_back() {
    let sides = Process::on(ready()).sides([7; 6], &costs(100.0, 20.0, 20.0), [100.0, 300.0]);
    assert_eq!(sides, "GGhhhh");
}

#[test]
fn a_query_that_is_slower_on_the_host_than_predicted_moves() {
    let sides = Process::on(ready()).sides([7; 5], &costs(10.0, 20.0, 20.0), [500.0, 20.0]);
    assert_eq!(sides, "hhGGG");
}

#[test]
fn a_close_call_is_checked_against_the_host() {
    let sides = Process::on(ready()).sides([7; 12], &costs(100.0, 60.0, 60.0), [30.0, 60.0]);
    assert_eq!(sides, "GGGGGGGGGhhh");
    let sides = Process::on(ready()).sides([7; 12], &costs(100.0, 60.0, 60.0), [100.0, 60.0]);
    assert_eq!(sides, "GGGGGGGGGhGG");
}

#[test]
fn an_adapter_that_is_slower_than_its_probe_loses_only_a_few_new_queries() {
    let mut process = Process::on(ready());
    assert_eq!(process.sides(0..8, &costs(100.0, 20.0, 20.0), [100.0, 200.0]), "GGGGhhhh");
    assert_eq!(process.sides([9], &costs(1_000.0, 20.0, 20.0), [1_000.0, 200.0]), "G");
}

#[test]
fn one_odd_query_changes_nothing_for_the_others() {
    let (mut process, plan) = (Process::on(ready()), costs(100.0, 20.0, 20.0));
    process.sides([0; 10], &plan, [100.0, 5_000.0]);
    assert_eq!(process.sides([1], &plan, [100.0, 20.0]), "G");
}

#[test]
fn columns_are_loaded_only_once_they_have_been_missed_for_as_long_as_that_takes() {
    let (mut process, plan) = (Process::on(ready()), costs(10.0, 22.0, 2.0));
    let loads = |id| process.run(id, &plan, [10.0, 22.0]).preparation == Preparation::LoadColumns;
    assert_eq!((0..20).position(loads), Some(3));

    let mut process = Process::on(ready());
    for id in 0..20 {
        let decision = process.run(id, &Costs { absent: vec![id], ..plan.clone() }, [10.0, 22.0]);
        assert_eq!(
            (decision.reason, decision.preparation),
            (Reason::ColumnsNotResident, Preparation::Nothing)
        );
    }
}

#[test]
fn a_repeated_query_pays_for_its_kernels_once_it_has_forgone_as_much() {
    let mut process = Process::on(Machine { has_kernels: false, ..ready() });
    assert_eq!(process.sides([7; 5], &costs(800.0, 20.0, 20.0), [800.0, 20.0]), "hhGGG");
}

#[test]
fn a_probe_that_keeps_plans_off_the_gpu_is_repeated_once_unless_it_is_trusted() {
    let probed = |probes| {
        let (source, upload) = ("probed".into(), 10.0 * REFERENCE.upload);
        let calibration = Calibration { source, probes, upload, ..Calibration::clone(&REFERENCE) };
        Machine { calibration: Arc::new(calibration), ..ready() }.if_probed_at_rest()
    };
    assert_eq!(probed(1).map(|machine| machine.calibration.upload), Some(REFERENCE.upload));
    assert!(probed(3).is_none() && ready().if_probed_at_rest().is_none());

    let probes = |gpu_ms: f64, hoped_ms: f64| {
        let mut history = History::default();
        let [decision, hoped] =
            [gpu_ms, hoped_ms].map(|ms| decide(&ready(), &history, 0, costs(200.0, ms, ms)));
        Vec::from_iter((0..20).filter(|_| history.repays_probe(&decision, &hoped)))
    };
    assert_eq!(probes(500.0, 50.0), [2]);
    assert!(probes(100.0, 50.0).is_empty() && probes(500.0, 300.0).is_empty());
}

#[test]
fn a_failure_bars_the_plan_but_the_device_gets_a_second_chance() {
    let (mut process, plan) = (Process::on(ready()), costs(100.0, 20.0, 20.0));
    process.1.note_failure(0, &Error::InvalidInput("overflow".into()));
    process.1.note_failure(1, &Error::Device("lost".into()));
    process.1.note_failure(2, &Error::Interrupted);
    assert_eq!(process.sides(0..3, &plan, [100.0, 20.0]), "hGG");
    process.1.note_failure(1, &Error::Device("lost".into()));
    assert_eq!(process.sides([1], &plan, [100.0, 20.0]), "h");
}

#[test]
fn a_faster_adapter_takes_all_that_a_slower_one_does() {
    let keys: ArrayRef = Arc::new(Int64Array::from_iter_values(
        (0..1 << 18).map(|row| (fraction(row) * 1e5) as i64),
    ));
    let batch = RecordBatch::try_from_iter([("k", keys)]).unwrap();
    let source = Source::from_batches("t", &vec![batch; 100]).unwrap();
    let rates = [("reduce", 3e-10), ("group_key", 1.5e-9), ("sort_key", 6e-9)];
    let host = HostEngine::new("test", 16, rates).unwrap();
    let plans = [
        Plan::scan("t").aggregate([Aggregation::new("s", Agg::Sum, col("k"))]),
        Plan::scan("t").group_by([("k", col("k"))], []),
        Plan::scan("t").sort(["k"]),
    ];
    let sides = |kernel: f64, bus: f64| -> String {
        let (upload, download) = (REFERENCE.upload * bus, REFERENCE.download * bus);
        let calibration = Calibration {
            kernel: REFERENCE.kernel * kernel,
            upload,
            download,
            ..Calibration::clone(&REFERENCE)
        };
        let machine = Machine { calibration: Arc::new(calibration), ..ready() };
        let side = |plan| {
            let placement =
                Placement::new(&host, Candidate { plan, sources: &[&source], steps: &[] }).unwrap();
            let costs = Costs::new(&machine, &host, &placement.works.scenarios()[0], 0.0);
            if decide(&machine, &History::default(), 0, costs).on_gpu { 'G' } else { 'h' }
        };
        plans.iter().map(side).collect()
    };
    assert_eq!(sides(1.0, 0.01), "GGG", "an H100 on unified memory");
    assert_eq!(sides(1.0, 1.0), "hGG", "an H100");
    assert_eq!(sides(1.0, 7.0), "hhG", "an H100 on a narrow bus");
    assert_eq!(sides(100.0, 1.0), "hhh", "a small integrated GPU");
}

#[test]
fn a_calibration_is_read_as_editors_save_it_and_refused_if_damaged() {
    let text = REFERENCE.to_string();
    assert_eq!(
        format!("\u{feff}{}", text.replace('\n', "\r\n")).parse(),
        Ok(Calibration::clone(&REFERENCE))
    );
    let damaged = [
        &text[..text.len() - 9],
        "[]",
        &text.replace("\"format\": ", "\"format\": 1"),
        &text.replace("\"kernel\": ", "\"kernel\": -"),
    ];
    assert!(damaged.iter().all(|text| text.parse::<Calibration>().is_err()));
}
