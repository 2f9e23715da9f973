"""A pipeline bound to a device."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from . import _core
from ._call import Call, Ports
from ._code import PathLike
from ._core import Plan, Trace
from ._dask import is_lazy, lazy_results
from ._elements import integer
from ._errors import Error
from ._frames import stream_frames
from ._journal import Entry, Journal
from ._pickling import Reduced, versioned
from ._pipeline import Pipeline

Values: TypeAlias = Mapping[str, Any] | None


class Tuning(NamedTuple):
    """What a search has found. The times of plans are of one trial run."""

    plan: Plan
    default_seconds: float
    tuned_seconds: float
    elapsed_seconds: float
    plans_timed: int
    note: str
    faults: list[str]


class Program:
    """The result of `compile`. Any thread may use it.

    Methods take inputs and parameters by keyword, or in a dict before the keywords. Those that run
    nothing take an input's shape, as a tuple, in place of the array.
    """

    def __init__(self, entries: tuple[Entry, ...], device: str, options: _Options) -> None:
        self._entries, self._device, self._options = entries, device, options

    def __reduce__(self) -> Reduced:
        return versioned(Program, self._entries, self._device, self._options)

    # Not while it is unpickled: a pool loses a task whose arguments raise, and waits for ever.
    @functools.cached_property
    def _ports(self) -> Ports:
        return self._bound(Journal(self._entries))

    def _bound(self, journal: Journal) -> Ports:
        return Ports(_core.Program(journal.core, self._device, self._options))

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N". Under "auto", a run with arrays on another GPU goes there."""
        return self._ports.device

    def run(self, values: Values = None, /, *, out: Values = None, **named: Any) -> dict[str, Any]:
        """Every output by name, in the inputs' array library, or written into the arrays of `out`.

        With PyTorch or CuPy arrays on the GPU, the run is ordered in the current stream like one
        of their own operations, and is captured with them in a CUDA graph. With any others it is
        complete on return. With a Dask array and no `out`, the results are lazy Dask arrays.
        """
        if out is None:
            out = {}
        elif not isinstance(out, dict | Mapping):
            raise TypeError("out takes a dict from the names of outputs to arrays")
        return self._run(_merged(values, named), out, shows_progress=True)

    def _run(
        self, given: dict[str, Any], out: Mapping[str, Any], shows_progress: bool = False
    ) -> dict[str, Any]:
        if not out and "dask.array" in sys.modules and any(map(is_lazy, given.values())):
            return lazy_results(self, given)
        call = Call(self._ports, given, out, streams=True)
        call.add_results(out)
        try:
            if call.stores and shows_progress:
                display = _core.Display("run", os.isatty(2))
                display.during(lambda _: call.core.run(call.stream, call.must_wait))
            else:
                call.core.run(call.stream, call.must_wait)
        finally:
            call.announce_writes(out)
        return call.results(out)

    def prepare(self, values: Values = None, /, **named: Any) -> int:
        """Plans and compiles for these shapes. Gives the bytes of scratch that such a run holds."""
        return self._ports.at_shapes(_merged(values, named)).prepare()

    def check(self) -> None:
        """Raises, once, what went wrong in the replays of CUDA graphs that have ended."""
        self._ports.core.check()

    def stream(
        self, frames: Iterable[Any], values: Values = None, /, *, depth: int = 4, **named: Any
    ) -> Iterator[dict[str, Any]]:
        """The results for each frame, in order, with `depth` frames under way at once.

        A frame is a dict of inputs, or the array of the one input that is not given here.
        """
        shared = _merged(values, named)
        return stream_frames(self._ports, frames, shared, integer(depth, "depth", bits=32))

    def tune(
        self,
        values: Values = None,
        /,
        *,
        seconds: float = 60,
        progress: Callable[[Tuning], bool | None] | None = None,
        **named: Any,
    ) -> Tuning:
        """Finds the fastest plan for this run. This program and later ones then use it.

        A False from `progress`, or Ctrl-C, ends the search and keeps the best plan so far.
        """

        def goes_on(state: tuple[Any, ...]) -> bool:
            answer = None if progress is None else progress(Tuning(*state))
            return answer is None or bool(answer)

        call = Call(self._ports, _merged(values, named), {}, in_order=False)
        call.add_results({}, returned=False)
        return Tuning(*call.core.tune(seconds, goes_on))

    def output_shapes(self, values: Values = None, /, **named: Any) -> dict[str, tuple[int, ...]]:
        return self._ports.at_shapes(_merged(values, named)).output_shapes()

    def plan(self, values: Values = None, /, **named: Any) -> Plan:
        """The plan that a run at these shapes uses."""
        return self._ports.at_shapes(_merged(values, named)).plan()

    def explain(self, values: Values = None, /, **named: Any) -> str:
        """That plan for people: groups, tiles, memory traffic and the generated source."""
        return self._ports.at_shapes(_merged(values, named)).explain()

    def import_plan(self, plan: Plan, values: Values = None, /, **named: Any) -> None:
        """Takes `plan` as if `tune` had found it for these shapes."""
        self._ports.at_shapes(_merged(values, named)).import_plan(plan)

    def export_bundle(self, values: Values = None, /, **named: Any) -> bytes:
        """The plan for these shapes with its compiled kernels, for `compile(bundle=...)`."""
        return self._ports.at_shapes(_merged(values, named)).export_bundle()


def _merged(values: Values, named: dict[str, Any]) -> dict[str, Any]:
    if values is None:
        return named
    if not isinstance(values, dict | Mapping):
        raise TypeError("inputs are given by name, as in run(x=array)")
    return dict(**values, **named)


def _bytes_in(text: str) -> int:
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([KMGT])(i?))?B?\s*", text, re.IGNORECASE)
    if not match:
        raise Error(f"memory_limit is {text!r}, not a size such as '500MB' or '2GiB'")
    number, prefix, binary = match.groups("")
    power = " KMGT".index(prefix.upper() or " ")
    return int(float(number) * (1024 if binary else 1000) ** power)


class _Options(NamedTuple):
    plan: Plan | None
    bundle: bytes | None
    plan_store: str | None
    exact: bool
    checked: bool
    memory_limit: int | None
    trace: Trace | None
    batched: bool


def compile(
    pipeline: Pipeline,
    device: str = "auto",
    *,
    plan: Plan | None = None,
    bundle: bytes | None = None,
    plan_store: PathLike | None = None,
    exact: bool = False,
    checked: bool = False,
    memory_limit: int | str | None = None,
    trace: Trace | None = None,
    batched: bool = False,
) -> Program:
    """Binds a snapshot of `pipeline` to "auto", "cpu", "cuda" or "cuda:N".

    Kernels compile when they are first needed. `memory_limit` is in bytes, or as in "2GB".
    `batched` says that an input's one extra axis is a batch, even where its shape could be a
    colour picture's.
    """
    for name, value, kind in (
        ("plan", plan, Plan),
        ("bundle", bundle, bytes),
        ("trace", trace, Trace),
    ):
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"{name} takes a {kind.__name__}, not {type(value).__name__}")
    if isinstance(memory_limit, str):
        memory_limit = _bytes_in(memory_limit)
    if memory_limit is not None and (memory_limit := integer(memory_limit, "memory_limit")) < 0:
        raise Error(f"memory_limit is {memory_limit}, which is negative")
    store = None if plan_store is None else os.fspath(plan_store)
    options = _Options(
        plan, bundle, store, bool(exact), bool(checked), memory_limit, trace, bool(batched)
    )
    program = Program(pipeline._journal.entries(), str(device), options)
    program._ports = program._bound(pipeline._journal)
    return program
