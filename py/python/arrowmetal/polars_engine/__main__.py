"""Check the Polars engine, or measure its cost model on this machine."""

import argparse
from pathlib import Path

from arrowmetal._commands.common import describe_adapter, exit_with, positive, progress
from arrowmetal._device import device_info
from arrowmetal._native import ArrowMetalError, Calibration
from arrowmetal.polars_engine._compatibility import compatibility
from arrowmetal.polars_engine._engine import SWITCH
from arrowmetal.polars_engine.placement import _cases

_MIN_ROWS = 6_400


def _print_rules() -> None:
    print(f"Adapter: {describe_adapter(device_info())}")
    if device_info()["software"]:
        print("By default the engine takes nothing on a software adapter.")
    source = _cases.router_table()["source"]
    print(f"Calibration: {source}. The rows from which the GPU is predicted to win:")
    print(f"  {'':42}{'cold':>14}{'warm':>14}")
    for rule in _cases.rules():
        groups = f", {rule['groups']:,} groups" if "groups" in rule else ""
        rows = "".join(
            f"{f'{rows:,}' if rows else 'never':>14}" for rows in (rule["cold"], rule["warm"])
        )
        print(f"  {rule['shape'] + ', ' + rule['dtypes'] + groups:42}{rows}")


def _check() -> int:
    info = compatibility()
    print(f"Polars: {info['polars_version']} (tested: {', '.join(info['tested_polars'])})")
    print(f"IR: {info['ir_version']} (tested: {', '.join(map(str, info['tested_ir_version']))})")
    print(f"Callback: {'available' if info['callback_available'] else 'missing'}")
    print(f"Unknown node kinds: {', '.join(info['unknown_node_kinds']) or 'none'}")
    print(f"{SWITCH}: {'off' if info['switched_off'] else 'on'}")
    try:
        _print_rules()
    except ArrowMetalError as error:
        print(f"Adapter: none, so Polars runs every plan ({error})")
    return 0 if info["supported"] else 1


def _measure(rows: int, output: Path | None) -> int:
    path = output or Calibration.path()
    if path is None:
        raise ArrowMetalError("there is no cache folder; set ARROWMETAL_CACHE_DIR")
    _cases.calibrate(max(rows, _MIN_ROWS), path, progress)
    print(f"Wrote {path}")
    _print_rules()
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m arrowmetal.polars_engine", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("check", help="print the versions, the switch and the crossovers")
    add = commands.add_parser(
        "calibrate", help="time Polars and the GPU, and store it"
    ).add_argument
    rows_help = f"the largest frame to time (default: {_cases.CALIBRATION_ROWS:,})"
    add("--rows", type=positive(int), default=_cases.CALIBRATION_ROWS, metavar="N", help=rows_help)
    add("--output", type=Path, metavar="FILE", help="write it here, not where the engine looks")
    args = parser.parse_args()
    return _check() if args.command == "check" else _measure(args.rows, args.output)


if __name__ == "__main__":
    exit_with(main)
