"""Failures of the device, Ctrl-C, and a program's exit."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import output_of, python

IS_FULL = os.environ.get("ARROWMETAL_LOAD") == "full"


@pytest.mark.parametrize(
    ("fault", "zero_copy"),
    [(fault, "on") for fault in ("allocation", "exhaustion", "submission", "device loss")]
    + [("exhaustion", "off")],
)
def test_a_fault_at_each_chance_gives_an_error_or_the_answer(fault, zero_copy):
    program, processes = Path(__file__).with_name("faults.py"), [[]]
    if fault == "device loss":
        # A new device compiles every kernel again, and NVIDIA's driver opens 63 in a process.
        halves = [["filter", "join", "window", "parquet"], ["method", "plugin"]]
        processes = halves if IS_FULL else [["filter"]]
    for names in processes:
        done = python(program, fault, *names, ARROWMETAL_ZERO_COPY=zero_copy)
        assert done.returncode == 0, done.stderr
        assert "panicked" not in done.stderr
        chances = [int(line.split()[1]) for line in done.stdout.splitlines()]
        assert min(chances) > 1


@pytest.mark.parametrize("zero_copy", ["on", "off"])
def test_a_loss_takes_the_columns_and_leaves_what_was_exported(zero_copy):
    lines = output_of(
        """
        import pyarrow as pa, arrowmetal as am
        from arrowmetal import _native

        def attempt(call):
            try:
                print(call())
            except am.ArrowMetalError as error:
                print("lost" in str(error))

        column = am.array(pa.array(range(50_000))) + 1
        exported = column.to_arrow()
        _native.inject_fault("device loss", 0)
        for call in (column.sum, column.sum, column.to_arrow, lambda: am.array([1, 2]).sum()):
            attempt(call)
        print(exported.to_pylist() == list(range(1, 50_001)))
        del column, exported, call
        print(_native.bytes_in_use())
        """,
        ARROWMETAL_ZERO_COPY=zero_copy,
    )
    assert lines == ["True", "True", "True", "3", "True", "0"]


def test_losses_among_threads_spare_their_answers_and_exports():
    lines = output_of(
        """
        import polars as pl, pyarrow as pa, arrowmetal as am
        from concurrent.futures import ThreadPoolExecutor
        from arrowmetal import _native

        lf = pl.select(x=pl.int_range(200_000) * 1e-6).lazy().select((pl.col("x") * 3).exp().max())
        expected, exports, is_done = lf.collect().item(), [], False

        def work():
            engine, answers = am.MetalEngine(shapes="all", min_rows=0), set()
            while not is_done:
                answers.add(round(lf.collect(engine=engine).item() / expected, 12))
            return answers

        with ThreadPoolExecutor(3) as threads:
            workers = [threads.submit(work) for _ in range(3)]
            try:
                for _ in range(4):
                    exports.append((am.array(pa.repeat(1, 5_000_000)) + 1).to_arrow())
                    _native.inject_fault("device loss", 2)
                    for _ in range(3):
                        lf.collect(engine=am.MetalEngine(shapes="all", min_rows=0))
                    print(_native.withdraw_fault())
            finally:
                is_done = True
            print(*set().union(*(worker.result() for worker in workers)))
        print(*{int(export.to_numpy().sum()) for export in exports})
        """,
        ARROWMETAL_MAX_BINDING="",
    )
    assert lines == ["True"] * 4 + ["1.0", "10000000"]


SETUP = """
import polars as pl, arrowmetal as am, arrowmetal.polars_plugin
rows = pl.select(v=pl.int_range(60_000))
pairs = rows.lazy().join(rows.lazy(), how="cross").select((pl.col("v") ^ pl.col("v_right")).sum())
engine = am.MetalEngine(shapes="all", min_rows=0)
"""

LONG_CALLS = {
    "plan": "am.scan(rows).join(am.scan(rows), how='cross').unique('v').collect()",
    "engine": "pairs.collect(engine=engine)",
    "part of a plan": "pairs.select(pl.col('v').sin()).collect(engine=engine)",
}


def interrupted(code, **environment):
    """Sends Ctrl-C a second after the first line. Returns the delay of the second, and the rest."""
    options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | environment}
    with subprocess.Popen([sys.executable, "-u", "-c", code], **options) as child:
        try:
            child.stdout.readline()
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            start = time.monotonic()
            lines = [child.stdout.readline().strip()]
            delay = time.monotonic() - start
            lines += child.communicate(timeout=120)[0].split()
        finally:
            child.kill()
    return delay, lines, child.returncode


def program(setup, call, after):
    return f"""{setup}
try:
    print(am.device_name())
    while True:
        {call}
except KeyboardInterrupt:
    print("interrupted")
{after}
"""


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_ends_a_streaming_query(call):
    code = program(SETUP, LONG_CALLS[call], "print(am.array([1, 2]).sum())")
    delay, *outcome = interrupted(code, ARROWMETAL_MEMORY_LIMIT=str(16 << 20))
    assert outcome == [["interrupted", "3"], 0]
    assert delay < 1


@pytest.mark.parametrize(("after", "printed"), [("print(am.array([1, 2]).sum())", ["3"]), ("", [])])
def test_ctrl_c_ends_the_wait_for_long_kernels_whose_input_is_then_dropped(after, printed):
    """On the software adapter, one call takes several seconds."""
    setup = "import pyarrow as pa, arrowmetal as am\nx = am.col('x')"
    call = "am.query({'x': pa.repeat(1.5, 12_000_000)}, ((x ** x).ln() ** x).exp().max())"
    delay, *outcome = interrupted(program(setup, call, after), ARROWMETAL_MAX_BINDING="")
    assert outcome == [["interrupted", *printed], 0]
    assert delay < 1


def test_an_interrupted_export_keeps_the_pages_that_it_copies():
    """It waits behind kernels that are still running, and the column is dropped meanwhile."""
    lines = output_of(
        """
        import signal, threading, numpy as np, pyarrow as pa, arrowmetal as am
        x, values = am.col("x"), {"x": pa.repeat(1.5, 3_000_000)}
        slow = threading.Thread(target=am.query, args=(values, ((x**x).ln() ** x).exp().max()))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        slow.start()
        for delay in (0.005, 0.02, 0.06) * 3:
            column = am.array(np.arange(20_000_000))
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                while True:
                    column.to_arrow()
            except KeyboardInterrupt:
                del column
        print(am.array([1, 2]).sum())
        """,
        ARROWMETAL_MAX_BINDING="",
    )
    assert lines == ["3"]


@pytest.mark.parametrize("ending", ["raise SystemExit", "am.batch().__enter__(); -column"])
def test_exit_with_live_arrays_is_clean(ending):
    done = python(
        "-c",
        f"""
import threading, numpy as np, polars as pl, arrowmetal as am
column = am.array(np.arange(50_000))
exported, groups = column.sort().to_arrow(), am.group_by(column % 7)
frame = pl.from_arrow(exported).to_frame("v").lazy().sort("v", descending=True)
frame = frame.collect(engine=am.MetalEngine(shapes={{"sort"}}))
cycle = [column, exported, groups, frame]
cycle.append(cycle)
def work():
    while True:
        am.array(np.arange(9_000)).sort()
threading.Thread(target=work, daemon=True).start()
print(column.sum())
{ending}
""",
    )
    # Beside the software adapter's own warnings.
    noise = [line for line in done.stderr.splitlines() if not re.search("software|XDG_", line)]
    assert (done.returncode, done.stdout, noise) == (0, f"{sum(range(50_000))}\n", [])


@pytest.mark.parametrize("delay", [0.02, 0.05, 0.1, 0.2])
@pytest.mark.parametrize(
    "thread", ["work()", "Thread(target=work, daemon=True).start(); sleep(99)"]
)
def test_exit_while_a_kernel_compiles_is_clean(thread, delay, tmp_path):
    code = f"""
        import pyarrow as pa, arrowmetal as am
        from signal import ITIMER_REAL, SIGALRM, default_int_handler, setitimer, signal
        from threading import Thread
        from time import sleep
        def work():
            column = am.array(pa.array(range(50_000)))
            setitimer(ITIMER_REAL, {delay})
            while True:
                am.group_by(column.sort() % 9).mean(column)
        signal(SIGALRM, default_int_handler)
        try:
            {thread}
        except KeyboardInterrupt:
            print("interrupted")
        """
    uncached = {"MESA_SHADER_CACHE_DISABLE": "true", "ARROWMETAL_CACHE_DIR": str(tmp_path)}
    assert output_of(code, **uncached) == ["interrupted"]


def test_exit_while_threads_import_is_clean():
    """pyarrow lets go of the GIL as it exports, and Python ends a thread that asks for it back."""
    code = """
        import threading, time, pyarrow as pa, arrowmetal as am
        def work(read, source):
            while True:
                read(source)
        column, fit = am._native.HostColumn, am._native.Scalar("digits", "9").fit
        jobs = [(column, pa.array([1])), (column, pa.chunked_array([[1], [2]])), (fit, pa.int8())]
        for job in jobs * 2:
            threading.Thread(target=work, args=job, daemon=True).start()
        time.sleep(0.05)
        print("done")
        """
    assert [output_of(code) for _ in range(3)] == [["done"]] * 3


@pytest.mark.parametrize(
    "work",
    [
        "[am._native.HostColumn(pa.array(slow_to_free())) for _ in range(99)].clear()",
        "[am._native.HostColumn(pa.chunked_array([slow_to_free()])) for _ in range(99)].clear()",
        "am.array(slow_stream(0.05))",
        "am.array(slow_stream(9_999))",
    ],
    ids=["array release", "chunk release", "stream", "blocked stream"],
)
def test_exit_while_a_thread_is_in_a_callback_of_pyarrow_is_clean(work):
    """The thread asks for the GIL from within pyarrow's C++, while the exit is under way."""
    code = f"""
        import sys, threading, time, weakref, numpy as np, pyarrow as pa, arrowmetal as am
        entered, watchers = threading.Event(), []
        def pause(seconds):
            entered.set()
            time.sleep(seconds)
        def slow_to_free():
            values = np.arange(9)
            watchers.append(weakref.ref(values, lambda _: pause(0.05)))
            return values
        def slow_stream(seconds):
            batch = pa.record_batch({{"v": [1]}})
            batches = (pause(seconds) or batch for _ in range(9_999))
            return pa.RecordBatchReader.from_batches(batch.schema, batches)
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        sys.slow_exit = SlowExit()
        threading.Thread(target=lambda: {work}, daemon=True).start()
        print(entered.wait(30))
        """
    assert output_of(code) == ["True"]


def test_an_exit_handler_can_still_import_and_release_on_another_thread():
    code = """
        import atexit, queue, threading, weakref
        requests, answers = queue.Queue(), queue.Queue()
        atexit.register(lambda: requests.put(9_000) or print(answers.get(timeout=30)))
        import numpy as np, pyarrow as pa, arrowmetal as am
        def work():
            values = np.arange(requests.get())
            watched, column = weakref.ref(values), am._native.HostColumn(pa.chunked_array([values]))
            del values
            was_kept = watched() is not None
            del column
            answers.put((was_kept, watched()))
        threading.Thread(target=work, daemon=True).start()
        """
    assert output_of(code) == ["(True, None)"]
