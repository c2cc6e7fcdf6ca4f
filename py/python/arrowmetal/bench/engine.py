"""`python -m arrowmetal.bench.engine gains|losses` runs the suite of that name."""

import sys

from arrowmetal._commands.common import exit_with
from arrowmetal.bench.__main__ import main

if __name__ == "__main__":
    sys.argv.insert(1, "--suite")
    exit_with(main)
