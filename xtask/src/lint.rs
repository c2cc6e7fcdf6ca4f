//! `cargo xtask lint`

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::setup;

const MAC_TARGET: &str = "aarch64-apple-darwin";

/// A version for which conda-forge has both the compiler and the Mac's standard library.
const MAC_CHECK_RUST: &str = "1.96";

pub fn run() -> Result<()> {
    let sh = setup::development()?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "ruff check .").run()?;
    cmd!(sh, "ruff format --check .").run()?;
    cmd!(sh, "mypy --config-file py/pyproject.toml py/python").run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets -- -D warnings").run()?;
    cmd!(sh, "cargo doc --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    if cfg!(target_os = "macos") { Ok(()) } else { check_mac_code(&sh) }
}

/// Type-checks the code that only a Mac compiles. Nothing is linked, so no Apple SDK is needed.
fn check_mac_code(sh: &Shell) -> Result<()> {
    let directory = setup::root().join("target/mac-check");
    let toolchain = directory.join(format!("rust-{MAC_CHECK_RUST}"));
    if !toolchain.join("lib/rustlib").join(MAC_TARGET).exists() {
        let packages =
            [format!("rust={MAC_CHECK_RUST}"), format!("rust-std-{MAC_TARGET}={MAC_CHECK_RUST}")];
        cmd!(sh, "micromamba create --yes --quiet --prefix {toolchain} --channel conda-forge {packages...}")
            .run()
            .context("the macOS type check installs its toolchain with micromamba")?;
    }
    setup::prepend_path(sh, &toolchain.join("bin"))?;
    cmd!(sh, "{toolchain}/bin/cargo clippy --target {MAC_TARGET} --target-dir {directory}/build -- -D warnings")
        // The cargo that started this command names itself here, and clippy would call it back.
        .env_remove("CARGO")
        .env("CC_aarch64_apple_darwin", "true")
        .env("AR_aarch64_apple_darwin", "true")
        .run()?;
    Ok(())
}
