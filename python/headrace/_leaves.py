"""Arguments and results under `jit`: tuples, lists and dicts of arrays, floats and constants."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._arrays import HOST, NUMPY, library_of
from ._elements import Element, element_of
from ._errors import Error
from ._stores import dtype_of, is_store, numpy_dtype, shape_of
from ._symbolic import Symbolic, is_array_type

# What a leaf is to a trace. The binding has the same numbers.
CONSTANT, REAL, ARRAY, SYMBOLIC = range(4)


def map_leaves(tree: Any, convert: Callable[[Any, str], Any], name: str = "") -> Any:
    """A copy with `convert(leaf, its name)`. It takes apart just what `_core.Signature` does."""
    if type(tree) is dict:
        return {key: map_leaves(item, convert, f"{name}[{key!r}]") for key, item in tree.items()}
    if type(tree) in (tuple, list) or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        items = [map_leaves(item, convert, f"{name}[{at}]") for at, item in enumerate(tree)]
        return getattr(tree, "_make", type(tree))(items)
    return convert(tree, name)


def leaves_of(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(tree, lambda leaf, name: found.append(leaf))
    return found


@functools.cache
def _element_of_dtype(dtype: Any) -> Element:
    return element_of(dtype)


def element_of_array(dtype: Any) -> Element:
    return _element_of_dtype(numpy_dtype(dtype))


@functools.cache
def _core_of_array(dtype: Any) -> _core.Element:
    return element_of(dtype)._core


class _ByIdentity:
    """Keys a constant that has no hash. Its contents are watched."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.value is self.value


def _describe_constant(value: Any) -> tuple[Any, ...]:
    try:
        hash(value)
    except TypeError:
        return CONSTANT, _ByIdentity(value)
    return CONSTANT, (type(value), value)


def _array_describer(kind: type) -> Callable[[Any], tuple[Any, ...]]:
    library = library_of(kind)
    locate = library.locate
    return lambda array: (ARRAY, _core_of_array(array.dtype), array.shape, library, *locate(array))


def _describe_other(value: Any) -> tuple[Any, ...]:
    """Only the object itself tells whether it has a shape and a dtype."""
    if is_store(value):
        return ARRAY, _core_of_array(dtype_of(value)), shape_of(value), NUMPY, HOST, None
    kind = type(value)
    if hasattr(kind, "__array__"):
        raise Error(f"a {kind.__name__} has no DLPack; convert it, as by np.asarray")
    if kind.__name__ == "TiffFile":
        raise Error("a TiffFile may hold several arrays; give one, such as its series[0]")
    return _describe_constant(value)


class _Describers(dict[type, Callable[[Any], tuple[Any, ...]]]):
    """For `_core.Signature`: gives what a leaf is, what keys it, and any further facts."""

    def __missing__(self, kind: type) -> Callable[[Any], tuple[Any, ...]]:
        describe: Callable[[Any], tuple[Any, ...]] = _describe_constant
        if issubclass(kind, Symbolic):
            describe = lambda value: (SYMBOLIC, None)  # noqa: E731
        elif issubclass(kind, np.floating) and kind is not np.longdouble:
            describe = lambda value: (REAL, kind, float(value))  # noqa: E731
        elif is_array_type(kind):  # type: ignore[arg-type]
            describe = _array_describer(kind)
        elif not issubclass(kind, np.generic | int):
            describe = _describe_other
        self[kind] = describe
        return describe


DESCRIBERS = _Describers()
