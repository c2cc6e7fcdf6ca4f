"""Settings that must be in place before the device opens and the tests are imported."""

import os

import pytest

os.environ.setdefault("ARROWMETAL_SHADER_CHECKS", "on")
pytest.register_assert_rewrite("support")
