"""From SciPy's arguments to a call under `jit`, and from there to the library's filter."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._context import active_trace
from .._elements import Element
from .._errors import ArgumentRuntimeError, ArgumentTypeError
from .._fields import Field
from .._formulas import field_in, journal_for
from .._jit import Jit
from .._journal import Journal
from .._leaves import element_of_array
from .._stores import dtype_of, is_store
from .._symbolic import Symbolic, Uniform, known, located, mistake, numpy_element

_PLAIN = frozenset((type(None), bool, int, float, complex, str))
_LITERALS = (list, tuple, range, bool, int, float, complex, np.generic)


class Table(NamedTuple):
    """A small array's contents, as float64, which key a trace."""

    shape: tuple[int, ...]
    values: bytes
    imaginary: bytes


class Kept(NamedTuple):
    """Reaches the library as it is, so run-time numbers and sizes in it stay such."""

    value: Any


def table(given: Any, name: str) -> Table | None:
    """For weights, a footprint or a matrix."""
    if given is None:
        return None
    if isinstance(given, Field):
        trace = active_trace.get()
        given = trace.contents_of(given) if trace else None
        if given is None:
            raise mistake(f"{name} must be an array that is given, not a field that is computed")
    if not isinstance(given, np.ndarray):
        given = np.asarray(given.tolist() if hasattr(given, "tolist") else known(given))
    if given.dtype.kind not in "biufc":
        raise ArgumentTypeError(f"{name} holds {given.dtype}, not numbers")
    imaginary = given.imag.astype(float).tobytes() if given.dtype.kind == "c" else b""
    return Table(given.shape, given.real.astype(float).tobytes(), imaginary)


def _plain(value: Any) -> Any:
    """Python's own numbers, and lists for all other sequences."""
    if type(value) in _PLAIN or isinstance(value, Table | Kept | Element) or callable(value):
        return value
    if isinstance(value, Uniform):
        return value.item()
    if hasattr(value, "tolist"):
        return value.tolist()
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str | dict | Symbolic)
    return [_plain(each) for each in value] if is_sequence else value


def as_array(given: Any) -> Any:
    """Lists and numbers become NumPy's, and bytes take this machine's order. All else stays."""
    if isinstance(given, np.ndarray):
        return given if given.dtype.isnative else given.astype(given.dtype.newbyteorder("="))
    return np.asarray(known(given)) if isinstance(given, _LITERALS) else given


def is_dtype(output: Any) -> bool:
    """As opposed to an array. None counts too."""
    return isinstance(output, type | np.dtype) or not hasattr(output, "shape")


def warn_if_both(size: Any, footprint: Any) -> None:
    if size is not None and footprint is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=3)


def prepared(journal: Journal, arguments: dict[str, Any]) -> dict[str, Any]:
    """As the binding takes them."""

    def one(value: Any) -> Any:
        if isinstance(value, Field):
            return field_in(journal, value)
        return value.value if isinstance(value, Kept) else _plain(value)

    return {name: one(each) for name, each in arguments.items()}


def add(name: str, **arguments: Any) -> list[Field]:
    """Adds the stages of the library's filter. At least one argument is a field."""
    journal = journal_for(next(each for each in arguments.values() if isinstance(each, Field)))
    return located(journal.call, "filter", name, prepared(journal, arguments))


def _require_shape(array: Any, name: str, like: Any) -> None:
    """A field's shape is checked by the run."""
    if array is None or isinstance(array, Field) or isinstance(like, Field):
        return
    if tuple(array.shape) != tuple(like.shape):
        raise ArgumentRuntimeError(
            f"{name} has the shape {tuple(array.shape)}, but the input {tuple(like.shape)}"
        )


class _Eager(Jit):
    """Most calls of a filter see one shape, and should not wait for the plans of others."""

    _compiles_ahead = False


class Filter:
    """Runs `body(**arrays, output=an Element or None, **options)` at once, or as part of a trace.

    `body` gets fields for the arrays. With `keeps_shape`, the result has the shape of "input".
    """

    def __init__(self, body: Callable[..., Any], name: str, keeps_shape: bool = True) -> None:
        def traced(**arguments: Any) -> Any:
            return body(**arguments)

        traced.__name__ = name
        self.jit, self._keeps_shape = _Eager(traced), keeps_shape

    def __call__(self, arrays: dict[str, Any], output: Any = None, /, **options: Any) -> Any:
        for name, value in options.items():
            if type(value) not in _PLAIN:
                options[name] = _plain(value)
        for name, array in arrays.items():
            options[name] = as_array(array)
        if "mask" in arrays:
            _require_shape(options["mask"], "mask", options["input"])
        if output is None:
            return self.jit(**options)
        if is_dtype(output):
            return self.jit(output=numpy_element(output), **options)
        if self._keeps_shape:
            _require_shape(output, "output", options["input"])
        dtype = dtype_of(output) if is_store(output) else output.dtype
        return self.jit(output=element_of_array(dtype), out=output, **options)


@functools.cache
def native(name: str, keeps_shape: bool = True) -> Filter:
    """The library's filter of that name. Several results come as a tuple."""

    def body(**arguments: Any) -> Any:
        fields = add(name, **arguments)
        return fields[0] if len(fields) == 1 else tuple(fields)

    return Filter(body, name, keeps_shape)
