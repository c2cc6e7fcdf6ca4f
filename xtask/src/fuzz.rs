//! `cargo xtask fuzz`

use anyhow::Result;
use xshell::cmd;

use crate::setup;

const TARGETS: [&str; 4] = ["expression", "plan", "pages", "zstd"];

/// A finding is kept in fuzz/artifacts, and ends the run.
pub fn run(seconds: &str, targets: &[&str]) -> Result<()> {
    setup::adapter()?;
    let sh = setup::development()?;
    if !sh.path_exists("target/cargo-fuzz/bin/cargo-fuzz") {
        cmd!(sh, "cargo install --quiet --locked --debug --root target/cargo-fuzz cargo-fuzz")
            .run()?;
    }
    setup::prepend_path(&sh, &setup::root().join("target/cargo-fuzz/bin"))?;
    cmd!(sh, "python py/tests/fuzz_seeds.py fuzz/corpus").run()?;
    // A file may ask for gigabytes of nulls, which the fuzzer would take for a fault.
    sh.set_var("ARROWMETAL_MEMORY_LIMIT", (256 << 20).to_string());
    for target in if targets.is_empty() { &TARGETS } else { targets } {
        // Sanitizers need a nightly compiler. The debug build checks every overflow instead.
        let build = ["--dev", "--sanitizer", "none", "--features", "libfuzzer-sys"];
        let limits = [&format!("-max_total_time={seconds}"), "-timeout=30", "-rss_limit_mb=4096"];
        cmd!(sh, "cargo fuzz run {build...} {target} -- {limits...}").run()?;
    }
    Ok(())
}
