"""The device, batches, profiles, threads, and what each process does once."""

import datetime as dt
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import arrowmetal as am
from support import LAYOUTS, column, output_of, python

NO_ADAPTER = {"WGPU_ADAPTER_NAME": "no such adapter"}


def test_device_info() -> None:
    info = am.device_info()
    assert set(info) == set(am.DeviceInfo.__annotations__)
    assert info["name"] == am.device_name()
    assert info["backend"] in ("metal", "vulkan")


def test_version() -> None:
    manifest = Path(__file__).parents[2] / "Cargo.toml"
    assert f'version = "{am.version()}"' in manifest.read_text()
    assert am.__version__ == am.version()


def test_kernels_run_on_the_device() -> None:
    before = am.stats()
    for dtype in LAYOUTS:
        metal = am.array(column(dtype))
        am.group_by(metal.sort().drop_null()).count_all().to_arrow()
    after = am.stats()
    assert after["dispatches"] > before["dispatches"]
    assert after["host_fallbacks"] == before["host_fallbacks"]
    assert after["peak_device_bytes"] >= after["device_bytes"] > 0


def test_nested_batches_share_submissions() -> None:
    metal = am.array([1, 2, 3])
    before = am.stats()["submissions"]
    with am.batch():
        with am.batch():
            masks = [metal > bound for bound in range(4)]
        assert am.stats()["submissions"] - before < len(masks)
    assert [mask.sum() for mask in masks] == [3, 2, 1, 0]


def test_profile() -> None:
    metal = am.array(column(pa.int64()))
    before = am.stats()["dispatches"]
    with am.profile() as profile:
        metal.sort()
        with pytest.raises(am.ArrowMetalError, match="profil"), am.profile():
            pass
    dispatched = am.stats()["dispatches"] - before
    assert sum(timing.dispatches for timing in profile.kernels) >= dispatched > 0
    assert profile.seconds > 0
    assert profile.kernels[0].kernel in str(profile)


def test_threads_get_their_own_answers() -> None:
    def work(seed: int) -> bool:
        values = np.random.default_rng(seed).integers(1000, size=900)
        with am.batch():
            result = am.array(values).filter_where(">", 100).sort().to_arrow()
        return np.array_equal(result, np.sort(values[values > 100]))

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(24)))


def test_gpu_work_releases_the_gil() -> None:
    metal = am.array(column(pa.int64()))
    go, ran = threading.Event(), threading.Event()

    def run_when_allowed() -> None:
        go.wait()
        ran.set()

    thread = threading.Thread(target=run_when_allowed)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread now runs only when this one lets go of the GIL.
    try:
        thread.start()
        go.set()
        results = [metal.argsort() for _ in range(20)]
        assert ran.is_set()
        assert len(results[-1]) == len(metal)
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize("options", ["", "shapes='all', min_rows=0, raise_on_fail=True"])
def test_the_engine_imports_neither_pyarrow_nor_numpy(options, tmp_path) -> None:
    values = [1, 1.5, "a", b"a", True, Decimal("1.5"), dt.date.min, dt.time(1), dt.timedelta(1)]
    flat = pl.DataFrame([[*values, dt.datetime(2000, 1, 1)]] * 3, orient="row").with_row_index("id")
    flat.write_parquet(tmp_path / "flat.parquet")
    lines = output_of(
        f"""
        import sys, polars as pl, arrowmetal as am
        path = {str(tmp_path / "flat.parquet")!r}
        frame = pl.read_parquet(path).with_columns(
            kind=pl.col("column_2").cast(pl.Categorical),
            items=pl.concat_list("id"),
            pair=pl.struct("id"),
            nothing=None,
        )
        engine = am.MetalEngine({options})
        for source in (frame.lazy(), am.pin(frame).lazy(), pl.scan_parquet(path)):
            query = source.filter(pl.col("id") > 0).sort("id", descending=True)
            print(query.collect(engine=engine).equals(query.collect()), end=" ")
        print(sorted({{"numpy", "pyarrow"}} & set(sys.modules)))
        """
    )
    assert lines == ["True True True []"]


def test_import_is_light_and_works_without_an_adapter() -> None:
    lines = output_of(
        """
        import sys, arrowmetal as am
        print(sorted({"numpy", "polars", "pyarrow"} & set(sys.modules)), am.stats()["dispatches"])
        for _ in range(2):
            try:
                am.array([1]).sum()
            except am.ArrowMetalError as error:
                print(repr(error))
        """,
        **NO_ADAPTER,
    )
    assert lines[0] == "[] 0"
    assert len(lines) == 3
    assert all("no such adapter" in line for line in lines[1:])


@pytest.mark.parametrize(
    "imports",
    [
        "import polars, arrowmetal",
        "import arrowmetal, polars, arrowmetal.polars_bridge",
        "import arrowmetal, polars; arrowmetal.to_polars(1)",
    ],
)
def test_namespaces_register(imports: str) -> None:
    owners = "polars.Series, polars.DataFrame, polars.LazyFrame"
    check = f"print(all(hasattr(owner, 'arrowmetal') for owner in [{owners}]))"
    assert output_of(f"{imports}; {check}", **NO_ADAPTER) == ["True"]


def test_the_engine_loads_no_other_interface() -> None:
    lines = output_of(
        """
        import sys, polars as pl, arrowmetal as am
        pl.LazyFrame({"v": [2, 1]}).sort("v").collect(engine=am.MetalEngine())
        others = ["columns", "expressions", "parquet", "plans", "polars_bridge"]
        print([part for part in others if f"arrowmetal.{part}" in sys.modules])
        print(type(pl.Series([1]).arrowmetal).__name__, set(am.__all__) - set(dir(am)))
        from arrowmetal import *
        print(filter.__module__, query.__module__, concat.__module__)
        """,
        **NO_ADAPTER,
    )
    assert lines[:2] == ["[]", "SeriesMethods set()"]
    assert [name.split(".")[1] for name in lines[2].split()] == ["expressions", "columns", "plans"]


def test_out_of_device_memory_and_then_a_working_call() -> None:
    lines = output_of(
        """
        import pyarrow as pa, arrowmetal as am
        try:
            am.array(pa.repeat(1, 8_000_000)).argsort()
        except am.ArrowMetalError as error:
            print(repr(error))
        print(am.array([1, 2]).sum())
        """,
        ARROWMETAL_MEMORY_LIMIT=str(16 << 20),
        ARROWMETAL_MAX_BINDING=str(128 << 20),
    )
    assert "memory" in lines[0].lower()
    assert lines[1:] == ["3"]


def test_a_forked_child_is_refused_and_the_parent_goes_on() -> None:
    lines = output_of(
        """
        import os, signal, arrowmetal as am
        metal = am.array([2, 1]).sort()
        if os.fork() == 0:
            signal.alarm(60)
            for call in (metal.sum, lambda: am.array([1])):
                try:
                    call()
                except am.ArrowMetalError as error:
                    print(repr(error), flush=True)
            del metal, call
            os._exit(0)
        print(os.wait()[1], metal.sum())
        """
    )
    assert ["fork" in line for line in lines] == [True, True, False]
    assert lines[2] == "0 3"


def test_settings_as_a_service_file_has_them(tmp_path: Path) -> None:
    code = "import arrowmetal as am; print(am._native.cache_dir(), am.array([1, 2]).sum())"
    settings = {"ARROWMETAL_CACHE_DIR": "~/kept", "WGPU_BACKEND": "", "HOME": str(tmp_path)}
    assert output_of(code, **settings) == [f"{tmp_path / 'kept'} 3"]


def test_precompile_reports_its_progress_and_stops_at_an_exception(tmp_path: Path) -> None:
    code = """
        import arrowmetal as am
        def stop(done, total):
            print(done, total > 100)
            if done == 2:
                raise KeyError("enough")
        try:
            am.precompile(stop)
        except KeyError as error:
            print(error)
        """
    assert output_of(code, ARROWMETAL_CACHE_DIR=str(tmp_path)) == ["1 True", "2 True", "'enough'"]
    done = python("-m", "arrowmetal", "precompile", ARROWMETAL_CACHE_DIR=str(tmp_path))
    kernels = len(list(tmp_path.glob("kernels/*/set/*")))
    assert done.stdout.startswith(f"{kernels} kernels are ready"), done.stderr
    assert f"{kernels} of {kernels} kernels" in done.stderr
    with pytest.raises(am.ArrowMetalError, match="progress must be a function"):
        am.precompile(3)


def test_precompile_fails_if_it_cannot_keep_the_kernels(tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    done = python("-m", "arrowmetal", "precompile", ARROWMETAL_CACHE_DIR=str(tmp_path / "file"))
    assert done.returncode == 1
    assert "cannot be kept" in done.stderr
