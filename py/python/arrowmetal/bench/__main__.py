"""Time arrowmetal beside Polars and PyTorch, and check every answer."""

import argparse
import re
from pathlib import Path

from arrowmetal import device_info
from arrowmetal._command import exit_with, positive, require
from arrowmetal.bench.results import Settings

_ROWS = 50_000_000
_SOFTWARE_ROWS = 100_000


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
    rows_help = f"default: {_ROWS:,}, or {_SOFTWARE_ROWS:,} on a software adapter"
    add("--rows", type=positive(int), metavar="N", help=rows_help)
    add("--parquet", type=Path, metavar="FILE", help="add the demo's query on this file")
    add("--json", type=_output_file, metavar="FILE", help="write the results as JSON")
    add("--plot", type=_output_file, metavar="FILE", help="draw them: .png, .svg or .pdf")
    add("--only", type=_pattern, default="", metavar="PATTERN", help="a regex over case names")
    add("--runs", type=positive(int), default=5, metavar="N", help="timed runs (default: 5)")
    add("--profile", action="store_true", help="print each case's GPU time by kernel")
    add("--no-peers", action="store_true", help="time arrowmetal alone, and check no answer")
    return parser


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    if args.plot and args.plot.suffix not in (".png", ".svg", ".pdf"):
        parser.error(f"--plot writes .png, .svg or .pdf, not {args.plot.name}")
    require("polars", "numpy", *(["matplotlib"] if args.plot else []))
    from arrowmetal.bench import report, run

    rows = args.rows or (_SOFTWARE_ROWS if device_info()["software"] else _ROWS)
    settings = Settings(rows, args.runs, peers=not args.no_peers, profile=args.profile)
    results = run.run(settings, args.only, args.parquet)
    print(report.text(settings, results))
    if args.json:
        args.json.write_text(report.as_json(settings, results))
    if args.plot:
        from arrowmetal.bench.plot import plot

        plot(settings, results, args.plot)
    return 1 if any(result.error for result in results) else 0


if __name__ == "__main__":
    exit_with(main)
