"""Python's operators and NumPy's functions on what stands for numbers during a trace."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from . import _core
from ._code import callers_place
from ._context import active_formula, active_trace
from ._elements import DType, Element, element_of, wrap
from ._errors import Error, TraceError
from ._numpy_functions import FUNCTIONS, UFUNCS
from ._stores import is_store

_BY_RUN, _BY_DATA = 1, 3  # of the library's `Varies`
_NUMBERS = (bool, int, float, complex)


def mistake(message: object) -> TraceError:
    return TraceError(f"{callers_place()}: {message}")


def located(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls the library, whose errors do not know the user's line."""
    try:
        return function(*arguments)
    except Error as error:
        if type(error) is not Error:
            raise
        raise mistake(error) from None


def _operator(name: str, swapped: bool = False) -> Callable[..., Any]:
    number = _core.UFUNCS[name]

    def method(self: Any, other: Any) -> Any:
        # Most of a long formula is this, which needs none of the choices in `apply`.
        if type(self) in _ELEMENTS and (type(other) in _ELEMENTS or type(other) in _NUMBERS):
            pair = [self._core, getattr(other, "_core", other)]
            return wrapped(located(_core.apply, number, pair[::-1] if swapped else pair))
        if not is_operand(other):
            return NotImplemented
        return apply(name, other, self) if swapped else apply(name, self, other)

    return method


def _operators(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(name), _operator(name, swapped=True)


class Symbolic:
    """A field, a size, or a number in a formula."""

    __slots__ = ()
    __hash__ = object.__hash__
    _NOUN = "an element"

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("power")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("left_shift")
    __rshift__, __rrshift__ = _operators("right_shift")
    __lt__, __gt__ = _operators("less")
    __le__, __ge__ = _operators("less_equal")
    __eq__ = _operator("equal")
    __ne__ = _operator("not_equal")

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __neg__(self) -> Any:
        return apply("negative", self)

    def __pos__(self) -> Any:
        return apply("positive", self)

    def __abs__(self) -> Any:
        return apply("absolute", self)

    def __invert__(self) -> Any:
        return apply("invert", self)

    @property
    def real(self) -> Any:
        return apply("real", self)

    @property
    def imag(self) -> Any:
        return apply("imag", self)

    def conjugate(self) -> Any:
        return apply("conjugate", self)

    conj = conjugate

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)  # type: ignore[call-overload]

    def round(self, decimals: int = 0) -> Any:
        return np.round(self, decimals)  # type: ignore[call-overload]

    @property
    def dtype(self) -> Element:
        return wrap(self._expr().element())

    def astype(self, dtype: DType, copy: bool = True) -> Any:
        """As in NumPy, `float` is float64. A float beyond an integer's range saturates."""
        return wrapped(located(self._expr().astype, numpy_element(dtype)._core))

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if any(hasattr(type(each), "_HOLDS_ELEMENTS") for each in operands):
            return NotImplemented
        if "out" in options:
            raise mistake(f"np.{name} cannot write {self._NOUN} into an array; write a = a + b")
        if method != "__call__" or (name not in UFUNCS and name not in _core.UFUNCS):
            raise _lacking(name if method == "__call__" else f"{name}.{method}", self)
        if dtype := options.pop("dtype", None):
            operands = tuple(symbolic(each).astype(dtype) for each in operands)
        if options:
            raise mistake(f"np.{name} takes no {', '.join(options)} here")
        return (
            UFUNCS[name](numpy_call, *operands) if name in UFUNCS else numpy_call(name, *operands)
        )

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = function.__name__
        if any(hasattr(kind, "_HOLDS_ELEMENTS") for kind in types):
            return NotImplemented
        if name not in FUNCTIONS or function.__module__ != "numpy":
            raise _lacking(name, self)
        return FUNCTIONS[name](numpy_call, *args, **kwargs)

    def __bool__(self) -> bool:
        raise mistake(
            f"{self._NOUN} has no truth value yet, so `if`, `and`, `or`, `not`, `min` and `max` "
            "cannot take it; use np.where(condition, a, b), &, |, ~, np.minimum and np.maximum"
        )

    def _refuse_value(self, *unused: Any) -> NoReturn:
        raise mistake(
            f"{self._NOUN} has no value yet, so float(), int(), the math module and a subscript "
            "cannot take it; use .astype and NumPy's functions, and a.at(i) to read a table"
        )

    __float__: Callable[..., float] = _refuse_value
    __complex__: Callable[..., complex] = _refuse_value
    __int__: Callable[..., int] = _refuse_value
    __index__: Callable[..., int] = _refuse_value

    def _expr(self) -> _core.Expr:
        raise NotImplementedError


class Uniform(Symbolic):
    """The same for every element of a run. Under `jit`, whoever asks for its value gets it."""

    __slots__ = ()
    _NOUN = "a run-time number"

    def item(self) -> Any:
        """The function is traced again for each new value."""
        trace = active_trace.get()
        if trace is None:
            raise mistake("a parameter or size has no value until a run; use np.where to choose")
        return located(trace.value_of, self._expr())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return operator.index(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self._known(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        is_ours = method == "__call__" and ufunc.__name__ in (*UFUNCS, *_core.UFUNCS)
        if ("out" in options or not is_ours) and all(map(_is_known, operands)):
            return getattr(ufunc, method)(*known(operands), **options)
        return super().__array_ufunc__(ufunc, method, *operands, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function.__name__ in ("where", "clip") and not any(map(is_array, args)):
            return super().__array_function__(function, types, args, kwargs)
        if not all(issubclass(kind, Uniform | np.ndarray) for kind in types):
            return NotImplemented
        return function(*known(args), **{name: known(value) for name, value in kwargs.items()})

    def _known(self) -> Any:
        value = self.item()
        return value if self._expr().is_weak() else self.dtype._numpy.type(value)


class Value(Symbolic):
    """One element's number in a formula."""

    __slots__ = ("_core",)

    def __init__(self, core: _core.Expr) -> None:
        self._core = core

    def __repr__(self) -> str:
        return f"<headrace: {self._NOUN} of {self.dtype}>"

    def __getitem__(self, offsets: Any) -> Value:
        raise mistake("only a stencil's arguments have neighbours; make this a stencil of its own")

    __iter__ = None

    def _expr(self) -> _core.Expr:
        return self._core


class Scalar(Uniform, Value):
    """A float that was given to a function under `jit`, or arithmetic on floats and sizes."""

    __slots__ = ()


class Neighbours(Value):
    """What a stencil's function is given for a field. By itself it is the element at its place."""

    __slots__ = ("_field", "ndim")
    _core: Any

    def __init__(self, core: _core.Neighbours, field: Any) -> None:
        super().__init__(core)
        self._field, self.ndim = field, field.rank

    def __getitem__(self, offsets: Any) -> Value:
        listed = offsets if isinstance(offsets, tuple) else (offsets,)
        return Value(located(self._core.tap, [_offset(each) for each in listed]))

    def along(self, axis: int, offset: int) -> Value:
        """The element so far along one axis."""
        return Value(located(self._core.along, _offset(axis), _offset(offset)))

    def at(self, *indices: Any) -> Value:
        """Any element, by computed indices. Beyond the field they meet the edge rule."""
        return Value(located(self._core.at, [expr_of(each) for each in indices]))


_ELEMENTS = (Value, Neighbours)


def _offset(given: Any) -> int:
    if isinstance(given, Symbolic) and not isinstance(given, Uniform):
        raise mistake(
            "an offset must be a constant; to read at a computed place use a.at(y, x), hr.sample "
            "or a functor"
        )
    try:
        offset = operator.index(given)
    except TypeError as error:
        raise (
            error
            if isinstance(error, Error)
            else mistake(f"in a stencil an index is an offset: an integer, not {given!r}")
        ) from None
    if offset.bit_length() > 31:
        raise mistake(f"the offset {offset} is beyond the limit of 4096 either way")
    return offset


def _lacking(name: str, operand: Symbolic) -> TraceError:
    return mistake(
        f"np.{name} is not supported on {operand._NOUN}; write it with operators, np.where and "
        "other ufuncs, as a stencil, or as a functor"
    )


def index(axis: int) -> Value:
    """In a stencil: the element's coordinate along an axis, as an int64."""
    return Value(_core.Expr.index(_offset(axis)))


def numpy_element(dtype: DType) -> Element:
    is_pythons = isinstance(dtype, type) and dtype in _NUMBERS
    return located(element_of, np.dtype(dtype) if is_pythons else dtype)


def wrapped(core: _core.Expr) -> Value:
    return Scalar(core) if core.varies() <= _BY_RUN else Value(core)


@functools.cache
def is_array_type(kind: type) -> bool:
    return hasattr(kind, "__dlpack__") and not issubclass(kind, np.generic)


def is_array(value: Any) -> bool:
    """Of any library. NumPy hands its scalars to a comparison as arrays without axes."""
    if type(value) is np.ndarray:
        return value.ndim > 0
    return is_array_type(type(value)) or is_store(value)  # type: ignore[arg-type]


def is_operand(value: Any) -> bool:
    kinds = (Symbolic, *_NUMBERS, np.generic, list, tuple)
    return isinstance(value, kinds) or is_array_type(type(value)) or is_store(value)  # type: ignore[arg-type]


def is_field(value: Any) -> bool:
    """Or an array, which may become one."""
    return hasattr(type(value), "_pointwise") or is_array(value) or type(value) in (list, tuple)


def known(value: Any) -> Any:
    """With the values of its run-time numbers."""
    if type(value) in (list, tuple):
        return type(value)(map(known, value))
    return value._known() if isinstance(value, Uniform) else value


def expr_of(value: Any) -> Any:
    """For the library, which takes Python's own numbers as they are."""
    if type(value) in _NUMBERS:
        return value
    if is_field(value):
        formula = active_formula.get()
        if formula is None:
            raise mistake("an element is used outside its stencil; return it from there")
        return formula.closed_over(value)._core
    if isinstance(value, Symbolic):
        return value._expr()
    if isinstance(value, np.generic | np.ndarray):
        return _core.Expr.constant(value.item()).astype(numpy_element(value.dtype)._core)
    for kind in (int, float, complex):
        if isinstance(value, kind):
            return kind(value)  # type: ignore[call-overload, unused-ignore]
    raise mistake(f"a formula takes numbers, not {type(value).__name__}")


def symbolic(value: Any) -> Any:
    if isinstance(value, Symbolic) or is_field(value):
        return value
    return Scalar(located(_core.Expr.constant, expr_of(value)))


def apply(name: str, *operands: Any) -> Any:
    """One of the library's functions. Of Python's numbers, it gives such a one."""
    if any(map(is_field, operands)) and not _has_element(operands):
        fields = [each for each in operands if hasattr(type(each), "_pointwise")]
        if fields:
            return fields[0]._pointwise(name, functools.partial(apply, name), operands)
        if all(map(_is_known, operands)):
            return getattr(np, name)(*known(operands))
        return _captured(name, operands)
    if name == "power" and type(operands[1]) is int and operands[1] < 0 and _is_weak(operands[0]):
        operands = (operands[0], float(operands[1]))
    return wrapped(located(_core.apply, _core.UFUNCS[name], [expr_of(each) for each in operands]))


def numpy_call(name: str, *operands: Any) -> Any:
    """The same as NumPy's function, whose result is never weak."""
    result = apply(name, *operands)
    return result.astype(result.dtype) if _is_weak(result) else result


def _is_weak(value: Any) -> bool:
    return isinstance(value, Uniform) and value._expr().is_weak()


def _is_known(value: Any) -> bool:
    return isinstance(value, (Uniform, *_NUMBERS, np.generic, np.ndarray, list, tuple))


def _has_element(operands: Sequence[Any]) -> bool:
    least = _BY_RUN + 1 if active_formula.get() is not None else _BY_DATA
    return any(
        isinstance(each, Symbolic) and not is_field(each) and each._expr().varies() >= least
        for each in operands
    )


def _captured(name: str, operands: Sequence[Any]) -> Any:
    trace = active_trace.get()
    if trace is None:
        raise mistake("an array meets a parameter or size; declare it as an input")
    return apply(name, *(trace.field_of(each) if is_field(each) else each for each in operands))
