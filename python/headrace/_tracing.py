"""The pipeline that one call of a function under `jit` builds."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._context import active_formula, active_trace, setting
from ._elements import constant_of, integer
from ._errors import Error
from ._fields import Field, Size
from ._formulas import Formula
from ._journal import Journal
from ._leaves import element_of_array, map_leaves
from ._pipeline import Pipeline
from ._program import Program, compile
from ._symbolic import Scalar, Symbolic, Uniform, is_field, known, mistake

_MOST_AXES = 4


class Output(str):
    """The name of an output, in the place of a field among the results."""


class Trace:
    def __init__(self, options: Mapping[str, Any], batch_rank: int | None = None) -> None:
        """Arrays with `batch_rank` axes have a batch axis."""
        self.options, self.batch_rank = options, batch_rank
        self.journal = Journal()
        if options.get("checked"):
            self.journal.checked_trace = self
        # By the names of inputs and parameters, each in their order.
        self.arrays: dict[str, Any] = {}
        self.reals: dict[str, float] = {}
        self.counts: dict[str, int] = {}
        # What the function has asked the values of.
        self.fixed: set[str] = set()
        self.fixes_shapes = False
        self.has_integers = False
        # Of an array. The trace then serves this call alone.
        self.fixes_contents = False
        # In checked mode, each step of a loop is a trace.
        self.step: int | None = None
        # The same, counted on through the loops around it.
        self.total_step = 0
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._fields: dict[int, tuple[Any, Field]] = {}
        self._inputs: dict[int, Any] = {}
        self._fetched: dict[int, Any] = {}

    def run(self, function: Callable[[], Any]) -> Any:
        with setting(active_trace, self), setting(active_formula, None):
            return function()

    def add_array(self, array: Any, name: str, rank: int | None = None) -> Field:
        name = self._unused(name)
        if rank is None:
            rank = len(array.shape) - (len(array.shape) == self.batch_rank)
        if rank > _MOST_AXES:
            raise Error(f"input '{name}' has {rank} axes; the limit is 4, and a batch's one more")
        shape = tuple(array.shape)[len(array.shape) - rank :]
        units = sum(1 << axis for axis, extent in enumerate(shape) if extent == 1)
        field = self.journal.call("input", name, element_of_array(array.dtype), rank, units)
        self.arrays[name], self._shapes[name] = array, shape
        if rank == len(array.shape):
            self._inputs[field._number] = array
        return field

    def add_real(self, value: Any, name: str) -> Any:
        if self.journal.checked_trace:
            return value
        name = self._unused(name)
        self.reals[name] = float(value)
        return Scalar(self.journal.call("param", name, constant_of(type(value)(0), name))._expr())

    def count(self, steps: Any) -> Any:
        """A number of steps, as a parameter if it may follow the arguments."""
        if isinstance(steps, Size):
            return steps
        steps = integer(steps, "a number of steps")
        if not (self.has_integers or self.fixed or self.fixes_shapes):
            return steps
        self.journal.call("expect_any_steps")
        return self.add_integer(steps, "steps")

    def add_integer(self, value: int, name: str) -> Any:
        """A parameter, so that traces which differ only in this value share a program."""
        name = self._unused(name)
        self.counts[name] = value
        return self.journal.call("param", name, constant_of(0, name, "int64"))

    def count_bytes(self) -> dict[str, bytes]:
        """The counts, as the library takes them."""
        return {name: np.int64(count).tobytes() for name, count in self.counts.items()}

    def field_of(self, value: Any) -> Field:
        """An array becomes an input, and a number a field without axes."""
        if isinstance(value, Field) and value._journal is self.journal:
            return value
        if not is_field(value):
            return Formula(self.journal, "constant").add_stage(lambda: value)
        if id(value) not in self._fields:
            self._fields[id(value)] = value, self._capture(value)
        return self._fields[id(value)][1]

    def value_of(self, number: _core.Expr) -> Any:
        """In this call. The trace then serves only calls in which it is the same."""
        params: dict[str, Any] = {name: [value] for name, value in self.reals.items()}
        params |= self.count_bytes()
        value, asked, uses_extents = self.journal.core.foresee(number, self._shapes, params)
        self.fixed.update(asked)
        self.fixes_shapes |= uses_extents
        return value

    def contents_of(self, field: Field) -> Any:
        """The array behind an input, or None for any other field."""
        self.fixes_contents = True
        return self._inputs.get(field._number) if field._journal is self.journal else None

    def add_outputs(self, results: Any) -> Any:
        """The same results, with an `Output` for each field or array."""

        def declare(leaf: Any, name: str) -> Any:
            if isinstance(leaf, Uniform):
                return known(leaf)
            if is_field(leaf) or isinstance(leaf, np.ndarray):
                self.journal.call("output", name, self.field_of(leaf))
                return Output(name)
            if isinstance(leaf, Symbolic) or not (leaf is None or np.isscalar(leaf)):
                raise mistake(
                    f"under jit a function returns fields and numbers, also in tuples, lists and "
                    f"dicts, but {name} is a {type(leaf).__name__}"
                )
            return leaf

        return self.run(lambda: map_leaves(results, declare, "result"))

    def fetch(self, field: Field) -> Any:
        """In checked mode: computes it, as a NumPy array."""
        if field._number not in self._fetched:
            name = f"field {field._number}"
            self.journal.call("output", name, field)
            program = self.compile()
            given = {**self.arrays, **self.counts}
            out = {
                each: np.empty(shape, program._ports.outputs[each]._numpy)
                for each, shape in program.output_shapes(given).items()
            }
            self._fetched[field._number] = program.run(given, out=out)[name]
        return self._fetched[field._number]

    def compile(self) -> Program:
        return compile(Pipeline._around(self.journal), **self.options)

    def outline(self) -> bytes:
        """Traces with equal outlines can share a program."""
        stream = io.BytesIO()
        pickler = pickle.Pickler(stream)
        pickler.fast = True  # or the bytes would tell which equal objects are the same
        pickler.dump(self.journal.entries())
        return stream.getvalue()

    def _capture(self, value: Any) -> Field:
        if isinstance(value, Field):
            if value._journal.checked_trace is None:
                raise mistake("a field of another pipeline, or of an earlier call, is used")
            return self.add_array(value._fetched(), "a fetched field", value.rank)
        array = np.asarray(known(value)) if type(value) in (list, tuple) else value
        return self.add_array(array, "a closed-over array")

    def _unused(self, base: str) -> str:
        names = (f"{base} {number}" for number in range(2, len(self.journal.names) + 3))
        is_free = lambda name: name not in self.journal.names  # noqa: E731
        return base if is_free(base) else next(filter(is_free, names))
