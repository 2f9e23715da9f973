"""Sizes for the filters whose results have shapes of their own."""

from __future__ import annotations

from .._context import active_trace
from .._fields import Size, size_of


def run_time_size(given: Size | int | None, name: str) -> Size | None:
    """Traces that differ only in it share a program."""
    trace = active_trace.get()
    if trace is not None and isinstance(given, int):
        given = trace.add_integer(given, name)
    return None if given is None else size_of(given)
