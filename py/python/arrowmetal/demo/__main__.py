"""Filter, group and sort TPC-H lineitem, or your own Parquet file, on the GPU and in Polars."""

import argparse
from pathlib import Path

from arrowmetal._commands.common import exit_with, positive, require
from arrowmetal._commands.tpc import DATA_DIR


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m arrowmetal.demo", description=__doc__)
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE.parquet", help="default: TPC-H lineitem"
    )
    parser.add_argument(
        "--scale-factor",
        type=positive(float),
        metavar="X",
        help="of lineitem, 6M rows a unit (default: 1, or 0.1 on a software adapter)",
    )
    parser.add_argument(
        "--data-dir",
        type=Path,
        metavar="DIR",
        default=DATA_DIR,
        help="where generated data is kept (default: %(default)s)",
    )
    parser.add_argument(
        "--runs", type=positive(int), default=5, metavar="N", help="timed runs (default: 5)"
    )
    args = parser.parse_args()
    if args.file and args.scale_factor:
        parser.error("--scale-factor is for generated data, so it cannot go with a file")

    require("polars")
    from arrowmetal.demo.show import show

    show(args.file, args.scale_factor, args.data_dir, args.runs)
    return 0


if __name__ == "__main__":
    exit_with(main)
