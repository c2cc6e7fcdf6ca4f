//! `cargo xtask test`

use std::env;
use std::time::Instant;

use anyhow::{Result, ensure};
use xshell::{Cmd, cmd};

use crate::r::R;
use crate::setup;

const VARIABLES: [&str; 4] =
    ["ARROWMETAL_PROFILE", "ARROWMETAL_MAX_BINDING", "ARROWMETAL_ZERO_COPY", "ARROWMETAL_JIT"];

/// A value for each of [`VARIABLES`]; an empty one leaves it unset.
type Settings = [&'static str; 4];

const DEFAULT: Settings = ["", "", "", ""];

const EXAMPLE: &str = "filter_group_sort";

/// Each profile meets small segments: one with the transfers of a discrete card, and one with the
/// shared memory of a Mac. Each tier of formulas runs alone in one of them.
const SUITE_SWEEP: [Settings; 2] = [["", "65536", "off", "always"], ["apple", "1024", "", "off"]];

/// Every random expression then becomes a fused kernel, which is checked for Metal.
const PYTHON_SETTINGS: Settings = ["apple", "4096", "", "always"];

/// The Python tests that reach kernels in ways which the Rust suite does not, and so run under
/// [`PYTHON_SETTINGS`] too.
const KERNEL_TESTS: &[&str] = &[
    "trees",
    "decimals_and_dates",
    "integers_and_floats",
    "plans",
    "plan_shortcuts",
    "engine_grid",
    "parquet",
    "parquet_matrix",
    "parquet_damage",
    "parquet_datasets",
    "parquet_filters",
    "parquet_unusual",
];

/// Reading memory in place hides a stale import, so these also run with the transfers of a card.
const IMPORT_TESTS: &[&str] = &["edited_memory", "import_cache", "string_chunks"];
const COPYING_SETTINGS: Settings = ["", "65536", "off", "off"];

/// Its longest columns, of a million rows, then have eight segments.
const R_SETTINGS: Settings = ["apple", "1048576", "", ""];

const R_TESTS: &str =
    "testthat::test_local('r-pkg', reporter = 'check', load_package = 'installed')";

const ENGINE_TESTS: &[&str] = &[
    "engine_grid",
    "engine_edges",
    "engine_safety",
    "engine_paths",
    "engine_parquet",
    "import_cache",
    "polars_plugin",
];

/// The bridge's oldest version, and those that the engine supports beside the newest.
const OLDER_POLARS: [(&str, &[&str]); 3] =
    [("1.0.0", &["polars"]), ("1.44.2", ENGINE_TESTS), ("2.0.0", ENGINE_TESTS)];

pub fn run() -> Result<()> {
    setup::adapter()?;
    setup::clang()?;
    let sh = setup::development()?;
    // With both packages named, dependencies have the features that the module was just built with.
    let cargo =
        |verb| cmd!(sh, "cargo {verb} --quiet --package arrowmetal --package arrowmetal-python");
    cargo("build").args(["--example", EXAMPLE]).run()?;

    let mut runs = vec![
        (cargo("test").args(["--tests", "--bench", "kernels"]), DEFAULT),
        (cargo("test").arg("--doc"), DEFAULT),
        (cmd!(sh, "target/debug/examples/{EXAMPLE}"), DEFAULT),
    ];
    // The test of every kernel's MSL chooses its own profile and segment size, so it runs once.
    let suite =
        || cargo("test").args(["--test", "suite", "--", "--skip", "every_kernel_translates"]);
    runs.extend(SUITE_SWEEP.map(|settings| (suite(), settings)));
    let pytest = || cmd!(sh, "pytest --quiet --numprocesses 2");
    runs.push((pytest().arg("py/tests"), DEFAULT));
    runs.push((pytest().args(test_files(KERNEL_TESTS)), PYTHON_SETTINGS));
    runs.push((pytest().args(test_files(IMPORT_TESTS)), COPYING_SETTINGS));
    for (version, tests) in OLDER_POLARS {
        let directory = setup::polars(&sh, version)?;
        let pytest = cmd!(sh, "env PYTHONPATH={directory} pytest --quiet --numprocesses 2");
        runs.push((pytest.args(test_files(tests)), DEFAULT));
    }

    if env::var_os("CI").is_some() || cmd!(sh, "micromamba --version").quiet().read().is_ok() {
        let r = R::new(&sh)?;
        r.install(&sh)?;
        let tests =
            r.command(&sh).args(["Rscript", "-e", R_TESTS]).env("TESTTHAT_PARALLEL", "true");
        runs.push((tests, R_SETTINGS));
    } else {
        eprintln!("SKIPPED: the R package's tests, which need micromamba to install R.");
    }

    // A failure stops nothing, so that one run shows which settings it depends on.
    let outcomes: Vec<_> =
        runs.into_iter().map(|(command, settings)| attempt(command, settings)).collect();
    eprintln!();
    outcomes.iter().for_each(|(_, summary)| eprintln!("{summary}"));
    let failures = outcomes.iter().filter(|(passed, _)| !passed).count();
    ensure!(failures == 0, "{failures} of {} test runs failed", outcomes.len());
    Ok(())
}

fn test_files(names: &[&str]) -> impl Iterator<Item = String> {
    names.iter().map(|name| format!("py/tests/test_{name}.py"))
}

/// Runs `command` under `settings`, and returns whether it passed and a line that sums it up.
fn attempt(mut command: Cmd, settings: Settings) -> (bool, String) {
    let mut line = String::new();
    for (variable, value) in VARIABLES.into_iter().zip(settings) {
        command = if value.is_empty() {
            command.env_remove(variable)
        } else {
            line += &format!("{variable}={value} ");
            command.env(variable, value)
        };
    }
    line += &command.to_string();
    eprintln!("$ {line}");
    let start = Instant::now();
    let passed = command.quiet().run().inspect_err(|error| eprintln!("{error}")).is_ok();
    let verdict = if passed { "ok" } else { "FAILED" };
    (passed, format!("{verdict:>6} {:>4} s  {line}", start.elapsed().as_secs()))
}
