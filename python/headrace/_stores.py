"""Arrays that are not in memory. The library reads and writes them through their own slicing."""

from __future__ import annotations

from typing import Any

import numpy as np


def is_store(value: Any) -> bool:
    """Whether it has a shape, a dtype and slicing, but no memory to share."""
    kind = type(value)
    if not hasattr(kind, "__getitem__") or hasattr(kind, "__dlpack__"):
        return False
    if isinstance(value, np.generic) or kind.__module__.partition(".")[0] == __package__:
        return False
    return hasattr(value, "shape") and hasattr(value, "dtype")


def dtype_of(store: Any) -> np.dtype[Any]:
    """That of its elements once they are in memory."""
    return np.dtype(getattr(store.dtype, "numpy_dtype", store.dtype)).newbyteorder("=")
