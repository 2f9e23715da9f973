"""Splines and geometric transforms. Angles, shifts and matrices are run-time values."""

from __future__ import annotations

import functools
import operator
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._context import active_trace
from .._errors import ArgumentRuntimeError, ArgumentTypeError, ArgumentValueError
from .._fields import Field, Size
from .._formulas import journal_for
from .._leaves import map_leaves
from .._stores import is_store
from .._symbolic import Symbolic, expr_of, located, mistake
from .._tracing import _MOST_AXES
from ._calls import Filter, Kept, add, as_array, is_dtype, native
from ._operands import run_time_size


def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the spline that passes through the elements along one axis."""
    return native("spline_filter1d")({"input": input}, output, order=order, axis=axis, mode=mode)


def spline_filter(
    input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The same along every axis, as the transforms take them with `prefilter=False`."""
    return native("spline_filter")({"input": input}, output, order=order, mode=mode)


def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:
    """The input at `coordinates`, which has an entry for each of its axes."""
    call = _Transform("map_coordinates", input, output, order, mode, cval, prefilter)
    if is_store(coordinates) and 0 < len(coordinates.shape) <= _MOST_AXES:
        return call(coordinates.shape[1:], coordinates=Kept(coordinates))  # a slice would read it
    if not isinstance(coordinates, list | tuple) and not as_array(coordinates).shape:
        raise ArgumentRuntimeError("coordinates is a number; it needs an entry for each axis")
    places = _rows_of(coordinates)
    shape = None
    if not any(isinstance(each, Field) for each in places):
        shapes = sorted({tuple(each.shape) for each in places})
        if len(shapes) > 1:
            raise ArgumentValueError(f"the coordinates have different shapes: {shapes}")
        shape = shapes[0] if shapes else ()
    return call(shape, coordinates=Kept(places))


def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Sequence[Any] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:
    """Element o of the result is the input at `matrix @ o + offset`."""
    call = _Transform("affine_transform", input, output, order, mode, cval, prefilter)
    if output_shape is None and not is_dtype(output):
        output_shape = output.shape
    form, entries = _flattened(_reals(matrix, "matrix"))
    side = len(call.input.shape) + 1
    last, unit = entries[-side:], [0] * (side - 1) + [1]
    if form == [side, side] and not any(isinstance(each, Field) for each in last):
        if last != unit:
            raise ArgumentValueError(
                f"the last row of a homogeneous matrix is {unit}, not {list(map(float, last))}"
            )
        form, entries = [side - 1, side], entries[:-side]  # so the run need not check it
    extents = None if output_shape is None else [_extent(each) for each in output_shape]
    return call(
        extents,
        extents=Kept(extents),
        numbers={"matrix": entries, "offset": _reals(offset, "offset")},
        matrix_shape=form,
    )


def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:
    """Moves the input towards higher indices, by a number or by one for each axis."""
    call = _Transform("shift", input, output, order, mode, cval, prefilter)
    return call(call.input.shape, numbers={"shift": _reals(shift, "shift")})


def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Any:
    """Scales the input by a factor, or by one for each axis.

    The centres of the outer elements stay in place, or with `grid_mode` their outer edges.
    """
    call = _Transform("zoom", input, output, order, mode, cval, prefilter)
    own = call.input.shape
    factors = _reals(zoom, "zoom")
    factors = factors if isinstance(factors, list) else [factors] * len(own)
    if len(factors) != len(own):
        raise ArgumentRuntimeError(
            f"zoom has {len(factors)} entries, but there are {len(own)} axes"
        )
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(
            f"with grid_mode, mode 'grid-{mode}' suits better than '{mode}'", stacklevel=2
        )
    pairs = list(zip(own, map(float, factors), strict=True))
    extents = [
        None if by == 1 else _core.zoomed_extent(_known_extent(extent, "zoom"), by)
        for extent, by in pairs
    ]
    shape = [kept if new is None else new for kept, new in zip(own, extents, strict=True)]
    return call(shape, extents=Kept(extents), grid_mode=bool(grid_mode))


def rotate(
    input: Any,
    angle: Any,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Any:
    """Turns the input by degrees in the plane of two axes. With `reshape`, none is cut off."""
    call = _Transform("rotate", input, output, order, mode, cval, prefilter)
    shape, axes, angle = list(call.input.shape), list(axes), _reals(angle, "angle")
    if len(axes) != 2 or any(axis != int(axis) for axis in axes):
        raise ArgumentValueError(f"axes must be two integers, not {axes}")
    if isinstance(angle, list | Field):
        raise ArgumentTypeError("angle must be a number")
    extents = None
    plane = sorted(int(axis) % len(shape) for axis in axes if -len(shape) <= axis < len(shape))
    if reshape and len(plane) == 2:
        extents = _core.rotated_extents(
            [_known_extent(shape[axis], "reshape") for axis in plane], float(angle)
        )
        shape[plane[0]], shape[plane[1]] = extents
    return call(shape, extents=Kept(extents), numbers={"angle": angle}, axes=list(map(int, axes)))


class _Transform:
    """A call with the arguments that all transforms have."""

    def __init__(
        self, name: str, input: Any, output: Any, order: int, mode: str, cval: Any, prefilter: bool
    ) -> None:
        self.input, self._name, self._output = as_array(input), name, output
        is_complex = isinstance(cval, complex | np.complexfloating)
        self._cval = complex(cval) if is_complex else _reals(cval, "cval")
        self._options = {"order": order, "mode": mode, "prefilter": bool(prefilter)}
        if isinstance(self._cval, list | Field):
            raise ArgumentTypeError("cval must be a number")

    def __call__(self, shape: Any, numbers: dict[str, Any] | None = None, **options: Any) -> Any:
        """`shape` is the result's, if that is known."""
        if not is_dtype(self._output) and shape is not None and not isinstance(self.input, Field):
            shapes = tuple(self._output.shape), tuple(shape)
            if shapes[0] != shapes[1]:
                raise ArgumentRuntimeError("output has the shape {}, not {}".format(*shapes))
        if not is_dtype(self._output) and _holds_complex(self.input) > _holds_complex(self._output):
            raise ArgumentRuntimeError("the input is complex, but output is not")
        options |= self._options | {"numbers": Kept({"cval": self._cval, **(numbers or {})})}
        return _transform(self._name)({"input": self.input}, self._output, **options)


@functools.cache
def _transform(name: str) -> Filter:
    def body(input: Field, numbers: Kept, extents: Kept | None = None, **options: Any) -> Field:
        core = journal_for(input).core

        def stored(number: Any, _: str) -> Any:
            if isinstance(number, Field):
                return number
            return located(_core.Formula().finish, core, [expr_of(number)])

        options |= {key: Kept(each) for key, each in map_leaves(numbers.value, stored).items()}
        if extents is not None and extents.value is not None:
            options["extents"] = Kept([run_time_size(each, "extent") for each in extents.value])
        if "coordinates" in options:
            options["coordinates"] = Kept(_rows_of(options["coordinates"].value))
        return add(name, input=input, **options)[0]

    return Filter(body, name, keeps_shape=False)


def _rows_of(given: Any) -> list[Any]:
    count = len(given) if isinstance(given, list | tuple) else int(given.shape[0])
    return [as_array(given[row]) for row in range(count)]


def _known_extent(extent: Any, user: str) -> int:
    if isinstance(extent, Size) and active_trace.get() is None:
        raise mistake(f"{user} needs the input's shape, which only hr.jit knows")
    return int(extent)


def _holds_complex(array: Any) -> bool:
    return "complex" in str(array.dtype)


def _extent(given: Any) -> Size | int:
    if isinstance(given, Size):
        return given
    if operator.index(given) < 0:
        raise ArgumentValueError(f"output_shape has a negative extent, {given}")
    return operator.index(given)


def _flattened(nested: Any) -> tuple[list[int], list[Any]]:
    """The shape of nested lists, and their entries in order."""
    if not isinstance(nested, list):
        return [], [nested]
    parts = [_flattened(each) for each in nested]
    inner = parts[0][0] if parts else []
    if any(shape != inner for shape, _ in parts):
        raise ArgumentValueError("the rows of the matrix differ in length")
    return [len(parts), *inner], [entry for _, entries in parts for entry in entries]


def _reals(given: Any, name: str) -> Any:
    """Nested lists of floats, run-time numbers and fields without axes; or just one."""
    if type(given) is float:
        return given
    if isinstance(given, Field) and given.rank > 0:
        return [_reals(given[at], name) for at in range(len(given))]
    if isinstance(given, Symbolic):
        return given
    if hasattr(given, "tolist"):
        given = given.tolist()
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [_reals(each, name) for each in given]
    if isinstance(given, str) or not hasattr(given, "__float__"):
        raise ArgumentTypeError(f"{name} takes real numbers, not {given!r}")
    return float(given)
