//! Runs a test in a process of its own, for settings that are read once and counters that are
//! shared by all threads.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// Set in a child, to the settings that it was started for.
const MARKER: &str = "ARROWMETAL_TEST_CHILD";

/// The setting for a test of what fused kernels do.
pub const FUSED: (&str, &str) = ("ARROWMETAL_JIT", "always");

/// Re-runs the calling test alone with `settings` in its environment, and there runs `body`.
///
/// The child keeps this run's adapter, profile and transfer path, but not its segment limit.
pub fn in_child(settings: &[(&str, &str)], body: impl FnOnce()) {
    let marker = format!("{settings:?}");
    if let Ok(started_for) = env::var(MARKER) {
        if started_for == marker {
            body();
        }
        return;
    }
    let thread = std::thread::current();
    let test = thread.name().expect("the harness names a test's thread after it");
    let output = Command::new(env::current_exe().unwrap())
        .args([test, "--exact", "--nocapture"])
        .env_remove("ARROWMETAL_MAX_BINDING")
        .envs(settings.iter().copied())
        .env(MARKER, &marker)
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && stdout.contains(" 1 passed;"),
        "with {marker} the child ends with {}:\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr),
    );
}

/// Runs each of `steps` as [`in_child`] does, one after another. They share a new [`cache_folder`],
/// which `$CACHE` stands for in `settings`.
pub fn in_children(settings: &[(&str, &str)], steps: &[&dyn Fn()]) {
    let new = env::var_os(MARKER).is_none().then(|| tempfile::tempdir().unwrap());
    let folder = new.as_ref().map_or_else(cache_folder, |new| new.path().into());
    for (step, body) in steps.iter().enumerate() {
        let step = step.to_string();
        let step_settings = [("ARROWMETAL_CACHE_DIR", "$CACHE"), ("ARROWMETAL_TEST_STEP", &step)];
        let all = settings.iter().chain(&step_settings);
        let values: Vec<_> = all
            .clone()
            .map(|setting| setting.1.replace("$CACHE", &folder.to_string_lossy()))
            .collect();
        let all: Vec<_> =
            all.zip(&values).map(|(setting, value)| (setting.0, value.as_str())).collect();
        in_child(&all, body);
    }
}

pub fn cache_folder() -> PathBuf {
    arrowmetal::cache_dir().unwrap()
}
