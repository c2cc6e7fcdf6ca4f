"""Apache Arrow compute on the GPU."""

import argparse

from arrowmetal._commands.common import exit_with


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m arrowmetal", description=__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    summary = "test this machine's GPU, and print a report for a bug; exits with 1 on a failure"
    commands.add_parser("doctor", help=summary, description=summary)
    parser.parse_args()

    from arrowmetal.doctor.report import examine

    return examine()


if __name__ == "__main__":
    exit_with(main)
