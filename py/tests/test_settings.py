"""Settings that are given in code."""

import pytest

import arrowmetal as am
from support import output_of, raises


def test_code_wins_over_the_environment(tmp_path):
    lines = output_of(
        f"""
        import pathlib, arrowmetal as am
        print(am.settings()["max_binding"], am.settings()["profile"])
        folder = pathlib.Path({str(tmp_path)!r})
        given = dict(memory_limit=2**20, max_binding=4096, profile="apple", zero_copy=False)
        am.configure(**given, overrides="off", jit="off", cache_dir=folder)
        info = am.device_info()
        print(info["max_binding"], info["profile"], info["unified_memory"])
        print(am.scan({{"n": range(300_000)}}).agg(am.agg.max("n")).collect()[0][0])
        print(am.stats()["peak_device_bytes"] <= 2**20, (folder / "kernels").exists())
        given |= dict(overrides="off", jit="off", cache_dir=folder)
        print(am.settings().items() >= given.items())
        """,
        ARROWMETAL_MAX_BINDING="8192",
        ARROWMETAL_PROFILE="native",
    )
    assert lines == ["8192 native", "4096 apple False", "299999", "True True", "True"]


def test_an_open_device_keeps_its_settings():
    am.device_name()
    before = am.settings()
    am.configure(**before)
    with raises("zero_copy cannot change once the device is open"):
        am.configure(zero_copy=not before["zero_copy"])
    assert am.settings() == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("memory_limit", 0),
        ("memory_limit", "1GB"),
        ("max_binding", 511),
        ("profile", "pear"),
        ("zero_copy", "off"),
        ("overrides", True),
        ("jit", "sometimes"),
        ("cache_dir", 3),
    ],
)
def test_a_bad_value_is_named(name, value):
    with raises(f"{name} must be|unknown {name}"):
        am.configure(**{name: value})
