"""A filter from the caller's formula."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._errors import ArgumentRuntimeError
from .._fields import Field
from .._formulas import Formula, journal_for
from .._journal import _cores
from .._leaves import map_leaves
from .._symbolic import Value, expr_of, located
from ._calls import Filter, Kept, prepared, table, warn_if_both
from ._values import Values


@dataclass(frozen=True)
class _Constant:
    """An array among the function's further arguments, which must not become a field."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    data: bytes


def _frozen(leaf: Any, name: str) -> Any:
    is_array = isinstance(leaf, np.ndarray)
    return _Constant(leaf.dtype, leaf.shape, leaf.tobytes()) if is_array else leaf


def _thawed(leaf: Any, name: str) -> Any:
    is_array = isinstance(leaf, _Constant)
    return np.frombuffer(leaf.data, leaf.dtype).reshape(leaf.shape) if is_array else leaf


def _on_field(function: Any, extra: Kept, **arguments: Any) -> Field:
    journal = journal_for(arguments["input"])
    parts = located(_core.GenericFilter, journal.core, _cores(prepared(journal, arguments)))
    formula = Formula(journal, "generic_filter")
    doubles = formula.argument(arguments["input"].astype(float), parts.border())
    values = Values([Value(each) for each in parts.values(doubles._core)])
    args, kwargs = map_leaves(extra.value, _thawed)
    return formula.add_stage(
        lambda: Value(located(parts.result, expr_of(function(values, *args, **kwargs))))
    )


_GENERIC_FILTER = Filter(_on_field, "generic_filter")


def generic_filter(
    input: Any,
    function: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> Any:
    """`function` of the window's values. It is a formula: called once, on symbolic doubles."""
    warn_if_both(size, footprint)
    if not callable(function):
        raise ArgumentRuntimeError(f"function is {type(function).__name__}, which cannot be called")
    # Python's own would compare the values.
    function = np.max if function is max else np.min if function is min else function
    extra = map_leaves((tuple(extra_arguments), dict(extra_keywords or {})), _frozen)
    return _GENERIC_FILTER(
        {"input": input},
        output,
        function=function,
        extra=Kept(extra),
        size=size,
        footprint=table(footprint, "footprint"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )
