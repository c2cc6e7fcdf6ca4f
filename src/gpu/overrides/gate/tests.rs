//! The gate on Vulkan. A SPIR-V histogram, laid out as the MSL one says, goes through passthrough.

use std::fs::File;
use std::time::{Duration, SystemTime};

use naga::back::spv;

use super::*;
use crate::column::{Column, Pass, segment_rows};
use crate::gpu::faults::{Fault, inject};
use crate::gpu::overrides::route::Program;
use crate::gpu::overrides::signature::Signature;
use crate::gpu::overrides::trial_result::LAPSE;
use crate::gpu::overrides::{Answer, Timed, noise};
use crate::gpu::{Buffer, Dispatch, TEST_TURN, batch, portability, profile, read, shader};

const NAME: &str = "radix_sort";

/// The trials sleep, to control which side is faster.
static FASTER: Trial = Trial { name: NAME, answers, timed: || Ok(sleeping(true)) };
static SLOWER: Trial = Trial { name: NAME, answers, timed: || Ok(sleeping(false)) };
static ON_RECORD: Trial =
    Trial { name: NAME, answers: |_| panic!("the trial ran again"), timed: || unreachable!() };

fn sleeping(as_wgsl: bool) -> Timed {
    Box::new(move |route, _| {
        std::thread::sleep(Duration::from_millis(5 * u64::from(route.is_wgsl() == as_wgsl)));
        Ok(())
    })
}

fn rows() -> usize {
    segment_rows(32).unwrap().min(1000)
}

fn answers(route: &Route) -> Result<Vec<Answer>> {
    let (keys, counts) = (Column::tabulated(rows(), noise)?, Buffer::new(1024)?);
    let kernel = Dispatch::new("ops/sort/histogram").param("shift", 8).param("block_rows", 1000);
    let pass = Pass::new(kernel.define("segments", 1).bind("counts", &counts)).input("keys", &keys);
    route.run(pass.launch(0..rows())?, 1)?;
    Ok(vec![Answer { case: "a histogram".into(), words: read(&counts, 256)? }])
}

fn spirv(source: &Source, signature: &Signature, first_row: u32) -> Result<Program> {
    let fields = signature.interface.params.iter().map(|param| format!("{}: u32,", param.name));
    let buffers = signature.interface.buffers.iter().map(|buffer| {
        let access = if buffer.read_only { "read" } else { "read_write" };
        format!(
            "@group(0) @binding({}) var<storage, {access}> {}: array<u32>;",
            buffer.binding, buffer.name
        )
    });
    let text = format!(
        "struct Params {{ {} }}
         @group(0) @binding(0) var<uniform> params: Params;
         {}
         @compute @workgroup_size({}) fn {}(@builtin(local_invocation_index) digit: u32) {{
             var count = 0u;
             for (var row = {first_row}u; row < params.rows; row++) {{
                 count += u32((keys_values[params.keys_offset + row] >> params.shift) % 256u == digit);
             }}
             counts[digit] = count;
         }}",
        fields.collect::<String>(),
        buffers.collect::<String>(),
        signature.threads,
        source.name,
    );
    let (module, info) = shader::parse(&text, portability::CAPABILITIES).unwrap();
    let options = spv::Options { fake_missing_bindings: true, ..Default::default() };
    let words = spv::write_vec(&module, &info, &options, None).unwrap();
    let code =
        wgpu::ShaderModuleDescriptorPassthrough { spirv: Some(words.into()), ..Default::default() };
    passthrough::compile(source, signature, code)
}

const RIGHT: Compiler = |source, signature| spirv(source, signature, 0);
const WRONG: Compiler = |source, signature| spirv(source, signature, 1);

fn histogram(name: &str) -> Result<Vec<Source>> {
    Ok(registry::sources(name)?[..1].to_vec())
}

/// The gate of a new process.
fn gate(mode: Mode, compiler: Compiler, folder: &Path) -> Gate {
    Gate {
        mode,
        compiler: Ok(compiler),
        sources: histogram,
        machine: "one".into(),
        folder: Some(folder.into()),
        files: OnceLock::new(),
        decided: Mutex::default(),
    }
}

/// Whether an operation of `claimed_rows` is routed to the override. Its answer must be right
/// either way.
fn overrides(gate: &Gate, trial: &Trial, claimed_rows: usize) -> bool {
    let work = || batch(|| answers(&gate.route(trial, claimed_rows)?));
    work().unwrap();
    let (found, timings) = profile(work).unwrap();
    let mut expected = vec![0; 256];
    (0..rows()).for_each(|row| expected[(noise(row) >> 8 & 255) as usize] += 1);
    assert_eq!(found[0].words, expected);
    timings.iter().any(|timing| timing.kernel == "sort_histogram")
}

/// Makes the trial result on record as old as one can be.
fn age(gate: &Gate) {
    let file = File::options().write(true).open(gate.file(NAME).unwrap()).unwrap();
    file.set_modified(SystemTime::now() - LAPSE).unwrap();
}

fn with_folder(test: impl FnOnce(&Path)) {
    let _alone = TEST_TURN.lock();
    test(tempfile::tempdir().unwrap().path());
}

#[test]
fn a_faster_override_takes_long_columns_and_its_result_is_kept() {
    with_folder(|folder| {
        let first = gate(Mode::Auto, RIGHT, folder);
        assert!(!overrides(&first, &ON_RECORD, TIMED_ROWS - 1));
        assert_eq!(first.status(NAME).reason, "it has not been needed yet");
        assert!(overrides(&first, &FASTER, TIMED_ROWS));
        assert!(!overrides(&first, &FASTER, TIMED_ROWS - 1));

        let second = gate(Mode::Auto, RIGHT, folder);
        assert!(second.status(NAME).in_use);
        assert!(overrides(&second, &ON_RECORD, TIMED_ROWS));
    });
}

#[test]
fn a_slower_override_runs_only_by_force() {
    with_folder(|folder| {
        let auto = gate(Mode::Auto, RIGHT, folder);
        assert!(!overrides(&auto, &SLOWER, TIMED_ROWS));
        let status = auto.status(NAME);
        assert!(!status.in_use && status.reason.starts_with("it matches WGSL"), "{status:?}");
        assert!(overrides(&gate(Mode::Force, RIGHT, folder), &ON_RECORD, 1));
    });
}

#[test]
fn a_wrong_override_is_refused_even_by_force_and_after_a_lucky_run() {
    with_folder(|folder| {
        let wrong = gate(Mode::Force, WRONG, folder);
        assert!(!overrides(&wrong, &FASTER, TIMED_ROWS));
        assert_eq!(wrong.status(NAME).reason, "it differs from WGSL on a histogram");

        age(&wrong);
        let lucky = gate(Mode::Force, RIGHT, folder);
        assert!(!overrides(&lucky, &ON_RECORD, 1));
        assert!(!lucky.rerun_trial(&FASTER).unwrap().in_use);
    });
}

#[test]
fn an_override_that_differs_only_at_full_size_is_refused() {
    with_folder(|folder| {
        let timed = || -> Result<Timed> {
            Ok(Box::new(|route, words| {
                words.into_iter().for_each(|words| words.push(route.is_wgsl().into()));
                Ok(())
            }))
        };
        assert!(!overrides(&gate(Mode::Force, RIGHT, folder), &Trial { timed, ..FASTER }, 1));
    });
}

#[test]
fn a_slow_result_lapses_or_is_retried_and_a_fast_one_stays() {
    with_folder(|folder| {
        let auto = || gate(Mode::Auto, RIGHT, folder);
        assert!(!overrides(&auto(), &SLOWER, TIMED_ROWS));
        assert!(!overrides(&auto(), &ON_RECORD, TIMED_ROWS));
        age(&auto());
        assert!(overrides(&auto(), &FASTER, TIMED_ROWS));
        age(&auto());
        assert!(overrides(&auto(), &ON_RECORD, TIMED_ROWS));
        assert!(!auto().rerun_trial(&SLOWER).unwrap().in_use);
    });
}

#[test]
fn no_trial_runs_under_the_profiler() {
    with_folder(|folder| {
        let gate = gate(Mode::Force, RIGHT, folder);
        assert!(profile(|| gate.route(&ON_RECORD, 1)).unwrap().0.is_wgsl());
        assert!(overrides(&gate, &FASTER, 1));
    });
}

#[test]
fn an_override_that_the_driver_refuses_leaves_the_batch_sound() {
    with_folder(|folder| {
        let gate = gate(Mode::Force, passthrough::compile_msl, folder);
        assert!(!overrides(&gate, &FASTER, 1));
        assert!(gate.status(NAME).reason.contains("compiling sort_histogram"));
    });
}

#[test]
fn an_override_that_lacks_a_parameter_of_its_twin_is_refused() {
    with_folder(|folder| {
        let sources = |name: &str| {
            let source = histogram(name)?.remove(0);
            Ok(vec![Source { text: source.text.replace("uint first_row;", "").into(), ..source }])
        };
        // The trial result on the unchanged source does not carry over.
        assert!(overrides(&gate(Mode::Force, RIGHT, folder), &FASTER, 1));
        let gate = Gate { sources, ..gate(Mode::Force, RIGHT, folder) };
        assert!(!overrides(&gate, &FASTER, 1));
        assert!(gate.status(NAME).reason.contains("parameter `first_row`"));
    });
}

#[test]
fn a_result_holds_for_one_machine_and_a_damaged_one_for_none() {
    with_folder(|folder| {
        assert!(overrides(&gate(Mode::Force, RIGHT, folder), &FASTER, 1));
        let other = Gate { machine: "two".into(), ..gate(Mode::Force, WRONG, folder) };
        assert!(!overrides(&other, &FASTER, 1));

        let again = gate(Mode::Force, WRONG, folder);
        std::fs::write(again.file(NAME).unwrap(), "{\"matches\":").unwrap();
        assert!(!overrides(&again, &FASTER, 1));
    });
}

#[test]
fn a_trial_that_never_ends_is_not_repeated_but_one_without_memory_is() {
    with_folder(|folder| {
        let full = Trial { answers: |_| Err(Error::OutOfMemory("full".into())), ..FASTER };
        assert!(!overrides(&gate(Mode::Force, RIGHT, folder), &full, 1));
        let fatal = || drop(gate(Mode::Force, RIGHT, folder).route(&ON_RECORD, 1));
        assert!(std::panic::catch_unwind(fatal).is_err());

        let next = gate(Mode::Force, RIGHT, folder);
        assert!(!overrides(&next, &ON_RECORD, 1));
        assert_eq!(next.status(NAME).reason, "its trial began and has not ended");
    });
}

#[test]
fn a_trial_neither_hides_an_error_of_the_batch_around_it_nor_fails_it() {
    with_folder(|folder| {
        let gate = gate(Mode::Force, RIGHT, folder);
        let column = crate::Array::from_arrow(&arrow::array::UInt32Array::from(vec![5])).unwrap();
        let outcome =
            batch(|| column.take(&column).and_then(|_| gate.route(&ON_RECORD, 1)).map(drop));
        assert!(matches!(outcome, Err(Error::InvalidInput(_))), "{outcome:?}");

        let answers_of_killed = |route: &Route| {
            Buffer::zeroed(4)?;
            inject(Fault::Submission, 0);
            answers(route)
        };
        let killed = Trial { answers: answers_of_killed, ..FASTER };
        batch(|| Buffer::zeroed(4).and_then(|_| answers(&gate.route(&killed, 1)?))).unwrap();
        assert!(gate.status(NAME).reason.contains("abandoned"));
    });
}
