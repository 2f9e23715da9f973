"""What the function of `generic_filter` is given: a vector of a formula's numbers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .. import _core
from .._symbolic import Symbolic, Value, expr_of, located, mistake


def _by_element(function: Callable[..., Any], *operands: Any) -> Values:
    arrays = (_objects(each) for each in operands)
    return Values([function(*each) for each in np.broadcast(*arrays)], _shape_of(operands))


def _objects(operand: Any) -> np.ndarray[Any, Any]:
    if isinstance(operand, Values):
        return operand._items
    if isinstance(operand, Symbolic):
        return Values([operand], ())._items
    return np.asarray(operand)


def _shape_of(operands: Any) -> tuple[int, ...]:
    return np.broadcast_shapes(*(_objects(each).shape for each in operands))


class Values(NDArrayOperatorsMixin):
    """Like a small NumPy array, with indexing, ufuncs and reductions of all its elements."""

    # An element leaves to this what it has with it.
    _HOLDS_ELEMENTS = True

    def __init__(self, items: list[Any], shape: Any = -1) -> None:
        flat = np.empty(len(items), object)
        for place, item in enumerate(items):
            flat[place] = item
        self._items = flat.reshape(shape)

    shape = property(lambda self: self._items.shape)
    size = property(lambda self: self._items.size)
    ndim = property(lambda self: self._items.ndim)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, Values | Symbolic):
            raise mistake("the window cannot be indexed by its values; use np.where")
        found = self._items[place]
        return Values([*found.flat], found.shape) if isinstance(found, np.ndarray) else found

    def __bool__(self) -> bool:
        raise mistake("the window has no truth value yet; use np.where")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise mistake("the window has no values yet; generic_filter takes a formula")

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if options or method not in ("__call__", "reduce"):
            raise mistake(f"np.{ufunc.__name__} cannot be used like this on the window")
        if ufunc is np.matmul:
            return Values.dot(*operands)
        return self._joined(ufunc) if method == "reduce" else _by_element(ufunc, *operands)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = {"amin": "min", "amax": "max"}.get(function.__name__, function.__name__)
        if name in ("where", "clip"):
            return _by_element(function, *args, **kwargs)
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](*args, **kwargs)
        if not callable(vars(Values).get(name)):
            raise mistake(f"np.{name} is not supported on the window of generic_filter")
        return getattr(Values, name)(*args, **kwargs)

    def reshape(self, *shape: Any) -> Values:
        return Values([*self._items.flat], self._items.reshape(*shape).shape)

    def ravel(self) -> Values:
        return self.reshape(-1)

    def astype(self, dtype: Any) -> Values:
        return _by_element(lambda each: each.astype(dtype), self)

    def sum(self) -> Any:
        return sum(self._items.flat)

    def prod(self) -> Any:
        return self._joined(np.multiply)

    def min(self) -> Any:
        return self._joined(np.minimum)

    def max(self) -> Any:
        return self._joined(np.maximum)

    def any(self) -> Any:
        return self.astype(bool).max()

    def all(self) -> Any:
        return self.astype(bool).min()

    def mean(self) -> Any:
        return self.sum() / self.size

    def var(self, *, ddof: int = 0) -> Any:
        return np.square(self - self.mean()).sum() / (self.size - ddof)

    def std(self, *, ddof: int = 0) -> Any:
        return np.sqrt(self.var(ddof=ddof))

    def dot(self, other: Any) -> Any:
        if _objects(self).ndim != 1 or _objects(self).shape != _objects(other).shape:
            raise mistake("on the window, dot takes two vectors of one length")
        return (self * other).sum()

    def _joined(self, ufunc: Any) -> Any:
        return functools.reduce(ufunc, self._items.flat)

    def _of_rank(self, rank: int) -> Value:
        return Value(located(_core.nth_element, [*map(expr_of, self._items.flat)], rank))


def _sorted(values: Values) -> Values:
    if values.ndim != 1:
        raise mistake("on the window, np.sort takes a vector")
    return Values([values._of_rank(rank) for rank in range(values.size)])


def _median(values: Values) -> Any:
    upper = values._of_rank(values.size // 2)
    return upper if values.size % 2 else (values._of_rank(values.size // 2 - 1) + upper) / 2


def _known(values: Values) -> Any:
    return ~np.isnan(values)


def _nansum(values: Values) -> Any:
    return _by_element(np.where, _known(values), values, 0).sum()


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sort": _sorted,
    "median": _median,
    "ptp": lambda values: values.max() - values.min(),
    "count_nonzero": lambda values: values.astype(bool).sum(),
    "nansum": _nansum,
    "nanmean": lambda values: _nansum(values) / _known(values).sum(),
    "nanmin": lambda values: values._joined(np.fmin),
    "nanmax": lambda values: values._joined(np.fmax),
}
