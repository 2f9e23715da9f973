"""Functions that are traced into one pipeline."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import threading
import types
from collections.abc import Callable
from typing import Any, NamedTuple, overload

import numpy as np

from . import _core
from ._arrays import HOST
from ._context import active_formula, active_trace
from ._elements import Element
from ._errors import Error
from ._leaves import ARRAY, DESCRIBERS, REAL, SYMBOLIC, leaves_of, map_leaves
from ._program import Program, Tuning, compile
from ._symbolic import is_array
from ._tracing import Output, Trace
from ._watches import Watch, renew, watches_for

_MOST_TRACES = 64
_MOST_PROGRAMS = 16


class Traced(NamedTuple):
    """What later calls need of a trace. The binding knows the first five by their places."""

    launcher: _core.Launcher
    watches: list[Watch]
    captured: list[Any]
    elements: list[Element]
    rebuild: Callable[[list[Any]], Any]
    program: Program
    arrays: list[str]
    reals: list[str]
    counts: dict[str, int]
    outputs: list[str]


class Jit:
    """The result of `jit`. Any thread may call it."""

    # Whether a later call may skip the trace.
    _keeps_traces = True
    # Whether the first call also compiles for other shapes.
    _compiles_ahead = True

    def __init__(
        self, function: Callable[..., Any], progress: bool | None = None, **options: Any
    ) -> None:
        if not callable(function):
            raise TypeError(f"a function is needed, not {function!r}; options go by keyword")
        inspect.signature(compile).bind(None, **options)
        functools.update_wrapper(self, function, updated=())
        self._function, self._options, self._progress = function, options, progress
        self._name = getattr(function, "__name__", type(function).__name__)
        self._watched: tuple[Any, ...] = (function,)
        self._traces: dict[Any, tuple[Traced, ...]] = {}
        self._programs: dict[bytes, Program] = {}
        self._lock = threading.RLock()

    def __call__(self, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
        if active_trace.get() is None and active_formula.get() is None:
            result = _core.call_again(self._traces, DESCRIBERS, args, kwargs, out)
            if result is not None:
                return result
        signature = _core.Signature(DESCRIBERS, args, kwargs)
        if active_trace.get() or active_formula.get() or SYMBOLIC in signature.leaves():
            if out is not None:
                raise Error(f"{self._name} takes out= only where it runs at once, on arrays")
            return self._inline(args, kwargs)
        try:
            return self._display().during(lambda _: self._run(signature, args, kwargs, out))
        except Error as error:
            error.__traceback__ = _users_frames(error.__traceback__)
            raise

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        """By name, as a function is, if that finds it."""
        name = getattr(self, "__qualname__", "")
        found = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (self._again(), (self._function,))

    def __repr__(self) -> str:
        return f"<headrace.{type(self).__name__} of {self._name}>"

    def explain(self, /, *args: Any, **kwargs: Any) -> str:
        """The plan of this call for people, with the generated source."""
        traced, values = self._bound(_core.Signature(DESCRIBERS, args, kwargs), args, kwargs)
        return traced.program.explain(values)

    def tune(
        self,
        /,
        *args: Any,
        seconds: float = 60,
        progress: Callable[[Tuning], bool | None] | None = None,
        **kwargs: Any,
    ) -> Tuning:
        """Finds the fastest plan for this call, as `Program.tune` does."""
        traced, values = self._bound(_core.Signature(DESCRIBERS, args, kwargs), args, kwargs)
        return traced.program.tune(values, seconds=seconds, progress=progress)

    def _again(self) -> Callable[..., Jit]:
        return functools.partial(Jit, progress=self._progress, **self._options)

    def _body(self, args: Any, kwargs: Any) -> Any:
        """On fields."""
        return self._function(*args, **kwargs)

    def _inline(self, args: Any, kwargs: Any) -> Any:
        trace = active_trace.get()
        if trace is not None and active_formula.get() is None:
            as_field = lambda leaf, name: trace.field_of(leaf) if is_array(leaf) else leaf  # noqa: E731
            args, kwargs = map_leaves((args, kwargs), as_field)
        return self._body(args, kwargs)

    def _display(self) -> _core.Display:
        is_shown = os.isatty(2) if self._progress is None else bool(self._progress)
        return _core.Display(self._name.encode("ascii", "replace").decode(), is_shown)

    def _run(self, signature: _core.Signature, args: Any, kwargs: Any, out: Any) -> Any:
        traced, values = self._bound(signature, args, kwargs)
        given = {}
        if out is not None:
            arrays = leaves_of(out)
            if len(arrays) != len(traced.outputs):
                raise Error(
                    f"{self._name} gives {len(traced.outputs)} arrays, but out has {len(arrays)}"
                )
            pairs = zip(traced.outputs, arrays, strict=True)
            given = {name: array for name, array in pairs if array is not None}
        results = traced.program._run(values, given)
        return traced.rebuild([results[name] for name in traced.outputs])

    def _bound(
        self, signature: _core.Signature, args: Any, kwargs: Any
    ) -> tuple[Traced, dict[str, Any]]:
        """The trace that serves a call, and the values for its program."""
        traced = _core.find_trace(self._traces, signature)
        if traced is None:
            with self._lock:
                traced = _core.find_trace(self._traces, signature)
                traced = traced or self._trace(signature, args, kwargs)
        values: dict[str, Any] = dict(zip(traced.reals, signature.reals, strict=False))
        values.update(zip(traced.arrays, signature.arrays() + traced.captured, strict=False))
        return traced, values | traced.counts

    def _trace(self, signature: _core.Signature, args: Any, kwargs: Any) -> Traced:
        self._drop_stale_traces()
        ranks = [len(array.shape) for array in signature.arrays()]
        is_batched = self._options.get("batched") and ranks
        trace = Trace(self._options, max(ranks) if is_batched else None)
        kinds, constants = iter(signature.leaves()), []

        def stand_in(leaf: Any, name: str) -> Any:
            kind = next(kinds)
            if kind in (ARRAY, REAL):
                return (trace.add_array if kind == ARRAY else trace.add_real)(leaf, name)
            trace.has_integers |= isinstance(leaf, int | np.integer) and not isinstance(leaf, bool)
            constants.append(leaf)
            return leaf

        names = self._argument_names(len(args))
        args = [map_leaves(arg, stand_in, name) for arg, name in zip(args, names, strict=True)]
        kwargs = {name: map_leaves(arg, stand_in, name) for name, arg in kwargs.items()}
        results = trace.add_outputs(trace.run(lambda: self._body(args, kwargs)))
        outputs = [str(leaf) for leaf in leaves_of(results) if isinstance(leaf, Output)]
        if not outputs:
            raise Error(f"{self._name} returns no field, so there is nothing to run")
        # What a trace itself changes, such as a counter, is no reason for another.
        for others in self._traces.values():
            for other in others:
                renew(other.watches)

        program = self._program_of(trace)
        reals = list(trace.reals)
        fixed = [reals.index(name) for name in trace.fixed if name in reals]
        launcher = _core.Launcher(
            program._ports.core,
            HOST if program.device == "cpu" else int(program.device.partition(":")[2] or 0),
            signature,
            reals,
            trace.count_bytes(),
            fixed,
            trace.fixes_shapes,
            self._display(),
        )
        keeps = self._keeps_traces and not (self._options.get("checked") or trace.fixes_contents)
        watches = watches_for([*self._watched, *constants]) if keeps else None
        elements = [program._ports.outputs[name] for name in outputs]
        later_inputs = list(trace.arrays.values())[len(ranks) :]
        traced = Traced(
            *(launcher, watches or [], later_inputs, elements, _rebuilder(results), program),
            *(list(trace.arrays), reals, trace.counts, outputs),
        )
        if watches is not None:
            self._keep(signature.key, traced)
        return traced

    def _program_of(self, trace: Trace) -> Program:
        outline = trace.outline()
        if (program := self._programs.pop(outline, None)) is None:
            program = trace.compile()
            if self._compiles_ahead:
                program._ports.core.avoid_compiles()
        self._programs[outline] = program
        if len(self._programs) > _MOST_PROGRAMS:
            del self._programs[next(iter(self._programs))]
        return program

    def _keep(self, key: Any, traced: Traced) -> None:
        self._traces[key] = (*self._traces.pop(key, ())[1 - _MOST_TRACES :], traced)
        while sum(map(len, self._traces.values())) > _MOST_TRACES:
            del self._traces[next(iter(self._traces))]

    def _drop_stale_traces(self) -> None:
        for key, traces in list(self._traces.items()):
            self._traces[key] = tuple(each for each in traces if _core.watches_hold(each.watches))
            if not self._traces[key]:
                del self._traces[key]

    @functools.cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        try:
            return list(inspect.signature(self._function).parameters.values())
        except (TypeError, ValueError):
            return []

    def _argument_names(self, count: int) -> list[str]:
        names = [each.name for each in self._parameters if each.kind < each.VAR_POSITIONAL]
        rest = [each.name for each in self._parameters if each.kind == each.VAR_POSITIONAL]
        more = [f"{[*rest, 'args'][0]}[{at}]" for at in range(count - len(names))]
        return [*names, *more][:count]


def _users_frames(trail: types.TracebackType | None) -> types.TracebackType | None:
    """A mistake's traceback then ends at the line that made it."""
    kept = []
    while trail is not None:
        if trail.tb_frame.f_globals.get("__package__") != __package__:
            kept.append(trail)
        trail = trail.tb_next
    for each in reversed(kept):
        trail = types.TracebackType(trail, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return trail


def _rebuilder(results: Any) -> Callable[[list[Any]], Any]:
    """Puts arrays in the places of the outputs."""
    if isinstance(results, Output):
        return list.pop
    if type(results) is tuple and all(isinstance(each, Output) for each in results):
        return tuple

    def rebuild(arrays: list[Any]) -> Any:
        made = iter(arrays)
        return map_leaves(results, lambda leaf, _: next(made) if type(leaf) is Output else leaf)

    return rebuild


@overload
def jit(
    function: Callable[..., Any], /, *, progress: bool | None = None, **options: Any
) -> Jit: ...
@overload
def jit(*, progress: bool | None = None, **options: Any) -> Callable[[Callable[..., Any]], Jit]: ...
def jit(function: Any = None, /, *, progress: bool | None = None, **options: Any) -> Any:
    """Makes one pipeline of all that `function` does with its arrays.

    Floats are run-time values, and other arguments constants. `options` are those of `compile`.
    `progress` turns on or off the line that a slow call shows on a terminal.
    """
    if function is None:
        return functools.partial(Jit, progress=progress, **options)
    return Jit(function, progress, **options)
