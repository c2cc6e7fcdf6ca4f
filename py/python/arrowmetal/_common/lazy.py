"""pyarrow, imported on first use: importing it loads NumPy, which importing arrowmetal must not."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["pa"]

if TYPE_CHECKING:
    import pyarrow as pa
else:

    class _LazyPyarrow:
        def __getattr__(self, name: str) -> object:
            return vars(self).setdefault(name, getattr(importlib.import_module("pyarrow"), name))

    pa = _LazyPyarrow()
