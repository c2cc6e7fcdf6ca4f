"""`python -m faults FAULT` strikes a set of queries with that fault at each of its chances in turn.

It has a process to itself, since a fault reaches every thread, and a loss every column.
"""

import gc
import itertools
import sys
import tempfile
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import arrowmetal as am
import arrowmetal.polars_plugin
from arrowmetal import _native

k, s, v = pl.col("k"), pl.col("s"), pl.col("v")
ENGINE = am.MetalEngine(shapes="all", min_rows=0)
CAUSES = {"allocation": "out of device memory", "exhaustion": "out of device memory"}
CAUSES |= {"submission": "abandoned a submission", "device loss": "device was lost"}


def table(step):
    rows = pl.select(k=pl.int_range(300) * step % 31, v=pl.int_range(300) * (90 + step) % 997)
    return rows.with_columns(s=pl.when(v % 9 > 0).then(pl.format("a key, not inlined: {}", k)))


def through_the_engine(lf):
    """A query returns what went wrong, if anything did, and checks any answer that it gets."""
    expected = lf.collect()

    def run():
        assert_frame_equal(lf.collect(engine=ENGINE), expected)
        return " ".join(ENGINE.last_report.fallbacks)

    return run


def or_an_error(compute, expected):
    def run():
        try:
            assert_frame_equal(compute(), expected)
        except (am.ArrowMetalError, pl.exceptions.ComputeError) as error:
            return str(error)
        return ""

    return run


def queries(frame, file):
    frame.write_parquet(file, compression="snappy")
    rows, in_order = frame.lazy(), frame.sort(s, v, nulls_last=True)
    totals = rows.group_by(s).agg(total=v.sum())
    return {
        "filter": through_the_engine(rows.filter(s.str.ends_with("1")).select(v.sum())),
        "join": through_the_engine(rows.join(totals, "s").sort("total", "v")),
        "window": through_the_engine(rows.select(v.cum_sum().over(k))),
        "parquet": through_the_engine(pl.scan_parquet(file).filter(k > 3).sort(v)),
        "method": or_an_error(lambda: frame.arrowmetal.sort(["s", "v"]), in_order),
        "plugin": or_an_error(
            lambda: frame.select(s.arrowmetal.upper()), frame.select(s.str.to_uppercase())
        ),
    }


def sweep(fault, runs):
    """Counts the chances. `runs` take turns, so that no dirty buffer holds the answer."""
    # What happens once in a process would otherwise shift the later chances.
    assert [run() for run in runs] == ["", ""]
    for chances, run in enumerate(itertools.cycle(runs)):
        am.clear_import_cache()
        assert _native.bytes_in_use() == 0, f"a leak before chance {chances}"
        _native.inject_fault(fault, chances)
        failure = run()
        if not _native.withdraw_fault():
            break
        # A plan tries again in pieces after one refusal.
        assert CAUSES[fault] in failure or (fault, failure) == ("allocation", ""), failure
        # With whatever the struck run has left in the caches.
        assert run() == ""
    return chances


if __name__ == "__main__":
    # Device memory must not wait for the collector of cycles.
    gc.disable()
    fault, *names = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        first, second = (queries(table(step), Path(folder) / f"{step}.parquet") for step in (7, 11))
        for name in names or first:
            print(name, sweep(fault, [first[name], second[name]]), flush=True)
