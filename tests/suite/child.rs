//! Runs a test in a process of its own, for settings that are read once and counters that are
//! shared by all threads.

use std::env;
use std::process::Command;

/// Set in a child, to the settings that it was started for.
const MARKER: &str = "ARROWMETAL_TEST_CHILD";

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
