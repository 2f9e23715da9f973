"""Arrays and sizes for the filters whose results have shapes of their own."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._context import active_trace
from .._fields import Size, size_of
from .._symbolic import known
from ._calls import _LITERALS


def as_array(given: Any) -> Any:
    """Lists and numbers become NumPy's; arrays, stores and fields stay."""
    return np.asarray(known(given)) if isinstance(given, _LITERALS) else given


def run_time_size(given: Size | int | None, name: str) -> Size | None:
    """Traces that differ only in it share a program."""
    trace = active_trace.get()
    if trace is not None and isinstance(given, int):
        given = trace.add_integer(given, name)
    return None if given is None else size_of(given)
