//! The project's commands, run as `cargo xtask COMMAND`. Each sets up what it needs.

mod debian;
mod demo;
mod fuzz;
mod install;
mod lint;
mod r;
mod r_package;
mod setup;
mod test;

use std::env;
use std::process::ExitCode;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  demo [FILE.parquet] [--scale-factor X] [--data-dir DIR]
         filter, group and sort TPC-H lineitem, or your own file, beside Polars
  test   run every test, under both profiles and with small segments
  lint   run the formatters' checks, the linters and the macOS type check
  install
         install the wheel, the source distribution, a git URL and the packaged crate
         outside the checkout, and run an example with each
  install --debian
         run `test` and `demo` in a new Debian root that has only Rust, Python and gcc
  fuzz [SECONDS [TARGET...]]
         fuzz the expression parser, the plan JSON, the page decoders and ZSTD, 60 s each
  r-package [--check]
         build the R package's self-contained source tarball into target/, and check it";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["demo", ref arguments @ ..] => demo::run(arguments),
        ["test"] => test::run(),
        ["lint"] => lint::run(),
        ["install"] => install::run(),
        ["install", "--debian"] => debian::run(),
        ["fuzz"] => fuzz::run("60", &[]),
        ["fuzz", seconds, ref targets @ ..] => fuzz::run(seconds, targets),
        ["r-package"] => r_package::build().map(drop),
        ["r-package", "--check"] => r_package::check(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    if let Err(error) = result {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
