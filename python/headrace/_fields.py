"""Handles to what a pipeline holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

from . import _core
from ._elements import Element, integer, wrap
from ._pickling import Reduced

if TYPE_CHECKING:
    from ._journal import Journal


class Size:
    """An integer known when a program runs: `+`, `-`, `*` and `//` of extents and parameters."""

    def __init__(self, op: str, *operands: Any) -> None:
        self._op, self._operands = op, operands
        first, *rest = operands
        self._core: Any
        if op == "constant":
            self._core = _core.Size(first)
        elif op == "extent":
            self._core = first._core.extent(*rest)
        elif op == "param":
            self._core = first._core.size()
        else:
            self._core = _core.Size.combine(op, first._core, rest[0]._core)

    def __reduce__(self) -> Reduced:
        return Size, (self._op, *self._operands)

    def __add__(self, other: SizeLike) -> Size:
        return _combine("+", self, other)

    def __radd__(self, other: SizeLike) -> Size:
        return _combine("+", other, self)

    def __sub__(self, other: SizeLike) -> Size:
        return _combine("-", self, other)

    def __rsub__(self, other: SizeLike) -> Size:
        return _combine("-", other, self)

    def __mul__(self, other: SizeLike) -> Size:
        return _combine("*", self, other)

    def __rmul__(self, other: SizeLike) -> Size:
        return _combine("*", other, self)

    def __floordiv__(self, other: SizeLike) -> Size:
        return _combine("//", self, other)

    def __rfloordiv__(self, other: SizeLike) -> Size:
        return _combine("//", other, self)

    def __neg__(self) -> Size:
        return _combine("-", 0, self)


SizeLike: TypeAlias = Size | SupportsIndex


def size_of(value: SizeLike) -> Size:
    if isinstance(value, Param):
        return Size("param", value)
    return value if isinstance(value, Size) else Size("constant", integer(value, "a size"))


def _combine(op: str, left: SizeLike, right: SizeLike) -> Size:
    return Size(op, size_of(left), size_of(right))


def minimum(left: SizeLike, right: SizeLike) -> Size:
    return _combine("min", left, right)


def maximum(left: SizeLike, right: SizeLike) -> Size:
    return _combine("max", left, right)


class _Declared:
    """What a pipeline has made. Its pickle holds the pipeline."""

    def __init__(self, core: Any, journal: Journal, number: int) -> None:
        self._core, self._journal, self._number = core, journal, number

    def __reduce__(self) -> Reduced:
        return type(self._journal).handle, (self._journal, self._number)


class Param(_Declared, Size):
    """A value that each run may set: one of a stage's `params` or, if an integer, a `Size`."""


class Field(_Declared):
    """An array that a pipeline reads or computes."""

    @property
    def dtype(self) -> Element:
        return wrap(self._core.element)

    @property
    def rank(self) -> int:
        return self._core.rank

    @property
    def shape(self) -> tuple[Size, ...]:
        return tuple(Size("extent", self, axis) for axis in range(self.rank))

    def __repr__(self) -> str:
        return f"<headrace.Field of {self.dtype}, rank {self.rank}>"


def require_field(field: object, user: str) -> Field:
    if not isinstance(field, Field):
        raise TypeError(f"{user} takes a Field of the pipeline, not {type(field).__name__}")
    return field
