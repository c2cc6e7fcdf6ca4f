//! `cargo xtask demo`

use anyhow::Result;
use xshell::cmd;

use crate::setup;

pub fn run(arguments: &[&str]) -> Result<()> {
    setup::adapter()?;
    let sh = setup::python("--profile release", "polars", &["tpcgen-cli>=4"])?;
    // Paths among the arguments are the caller's, whose directory must not shadow the package.
    sh.change_dir(std::env::current_dir()?);
    Ok(cmd!(sh, "python -I -m arrowmetal.demo {arguments...}").run()?)
}
