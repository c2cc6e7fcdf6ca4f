"""Time arrowmetal beside Polars and PyTorch, and check every answer."""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from arrowmetal import ArrowMetalError
from arrowmetal._commands.common import exit_with, positive, require
from arrowmetal._commands.tpc import DATA_DIR, table_file
from arrowmetal.bench.results import Result, Settings, State

_ROWS, _H2O_ROWS, _SOFTWARE_ROWS = 50_000_000, 100_000_000, 100_000
_SCALE, _SOFTWARE_SCALE = 10, 0.01
_SUITES = ("tpch", "tpcds", "h2o", "gains", "losses")
_STATES = ("script", "first", "cold", "resident")
# Options that only some runs take, and their suites.
_SUITES_OF: dict[str, tuple[str | None, ...]] = {
    "rows": (None, "h2o", "gains", "losses"),
    "parquet": (None,),
    **dict.fromkeys(["states", "force"], _SUITES),
    **dict.fromkeys(["scale_factor", "money", "zstd", "queries", "frames", "first"], _SUITES[:2]),
}


def _pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error


def _output_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a file in an existing folder")
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m arrowmetal.bench", description=__doc__)
    add = parser.add_argument
    rows_help = f"default: {_ROWS:,}; {_H2O_ROWS:,} for h2o; {_SOFTWARE_ROWS:,} in software"
    add("--rows", type=positive(int), metavar="N", help=rows_help)
    add("--parquet", type=Path, metavar="FILE", help="add the demo's query on this file")
    add("--json", type=_output_file, metavar="FILE", help="write the results as JSON")
    add("--plot", type=_output_file, metavar="FILE", help="draw them: .png, .svg or .pdf")
    add("--only", type=_pattern, default="", metavar="PATTERN", help="a regex over case names")
    add("--runs", type=positive(int), default=5, metavar="N", help="timed runs (default: 5)")
    add("--profile", action="store_true", help="print each case's GPU time by kernel")
    add("--no-peers", action="store_true", help="time arrowmetal alone, and check no answer")
    add = parser.add_argument_group("whole workloads, through the Polars engine").add_argument
    add("--suite", choices=_SUITES)
    add("--states", nargs="+", choices=_STATES, help="default: all but script")
    scale_help = f"default: {_SCALE}, or {_SOFTWARE_SCALE} in software"
    add("--scale-factor", type=positive(float), metavar="X", help=scale_help)
    add("--money", choices=["decimal", "float"], help="default: decimal")
    add("--data-dir", type=Path, default=DATA_DIR, metavar="DIR", help="default: %(default)s")
    add("--zstd", action="store_true", help="compress the files with ZSTD, and not Snappy")
    add("--frames", action="store_true", help="read the files into memory beforehand")
    add("--queries", type=Path, metavar="DIR", help="take the queries from its .sql files")
    add("--first", action="store_true", help="add the script state")
    add("--force", action="store_true", help="time the GPU even where the engine would not use it")
    return parser


def _run(args: argparse.Namespace) -> tuple[Settings, list[Result]]:
    from arrowmetal.bench import run
    from arrowmetal.bench.suites import frames, h2o, processes, tpc
    from arrowmetal.bench.suites.run import Runner

    is_software = not (args.rows or args.scale_factor) and processes.is_software()
    on_a_gpu = _H2O_ROWS if args.suite == "h2o" else _ROWS
    rows = args.rows or (_SOFTWARE_ROWS if is_software else on_a_gpu)
    settings = Settings(rows, args.runs, peers=not args.no_peers, profile=args.profile)
    if args.suite is None:
        return settings, run.run(settings, args.only, args.parquet)
    if args.suite not in tpc.TABLES:
        suite = {"h2o": h2o.suite, "gains": frames.gains, "losses": frames.losses}[args.suite](rows)
    else:
        scale = args.scale_factor or (_SOFTWARE_SCALE if is_software else _SCALE)
        names = tpc.TABLES[args.suite].split()
        paths = {n: table_file(n, scale, args.data_dir, args.suite, args.zstd) for n in names}
        if args.money == "float":
            paths = {name: tpc.with_floats(path) for name, path in paths.items()}
        suite = tpc.suite(args.suite, scale, paths, args.queries, args.frames)
    states: list[State] = args.states or [*_STATES[1 if suite.paths else 2 :]]
    states += ["script"] if args.first else []
    if not suite.paths and {"script", "first"} & set(states):
        raise ArrowMetalError("tables in memory have only the cold and resident states")
    settings = replace(settings, rows=suite.rows)
    runner = Runner(suite, settings, args.force, args.data_dir / "kernels")
    return settings, runner.run(states, args.only)


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    if args.plot and args.plot.suffix not in (".png", ".svg", ".pdf"):
        parser.error(f"--plot writes .png, .svg or .pdf, not {args.plot.name}")
    for option, suites in _SUITES_OF.items():
        if getattr(args, option) and args.suite not in suites:
            run = f"--suite {args.suite}" if args.suite else "a run without --suite"
            parser.error(f"{run} takes no --{option.replace('_', '-')}")
    require("polars", "numpy", *(["matplotlib"] if args.plot else []))
    from arrowmetal.bench import report

    settings, results = _run(args)
    print(report.text(settings, results))
    if args.json:
        args.json.write_text(report.as_json(settings, results))
    if args.plot:
        from arrowmetal.bench.plot import plot

        plot(settings, results, args.plot, by_table=args.suite is not None)
    return 1 if any(result.error for result in results) else 0


if __name__ == "__main__":
    exit_with(main)
