"""Makes pytest explain the failed assertions of the shared helpers."""

import pytest

pytest.register_assert_rewrite("support")
