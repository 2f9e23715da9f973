"""One call of a program: its arrays, the stream that orders it, and where its results go."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._arrays import HOST, NUMPY, Jax, Library, is_capturing, library_of
from ._elements import Element, integer, wrap
from ._errors import Error
from ._mapped import check_mapped_files
from ._stores import Adapter, is_store, unwrapped


class Ports:
    """The names and types that a program takes and gives."""

    def __init__(self, core: _core.Program) -> None:
        self.core = core
        self.device, *lists = core.describe()
        self.inputs, self.outputs, self.params = (
            {name: wrap(element) for name, element in ports} for ports in lists
        )

    def begin(self, given: Mapping[str, Any]) -> _core.Call:
        """A call with the parameters among `given`."""
        values: dict[str, Any] = {}
        if given.keys() == self.inputs.keys():
            return _core.Call(self.core, values)
        for name, value in given.items():
            if name in self.params:
                values[name] = self.params[name]._data(value, f"parameter '{name}'")
            elif name not in self.inputs:
                known = ", ".join(map(repr, [*self.inputs, *self.params])) or "none"
                raise Error(f"the pipeline has no input or parameter {name!r}; it has {known}")
        return _core.Call(self.core, values)

    def output(self, name: str) -> Element:
        if name not in self.outputs:
            known = ", ".join(map(repr, self.outputs))
            raise Error(f"the pipeline has no output {name!r}; it has {known}")
        return self.outputs[name]

    def require_inputs(self, given: Mapping[str, Any]) -> None:
        for name in self.inputs:
            if name not in given:
                raise Error(f"input '{name}' is missing")

    def at_shapes(self, given: Mapping[str, Any]) -> _core.Call:
        """A call whose inputs are shapes, or arrays of which only the shapes matter."""
        call = self.begin(given)
        self.require_inputs(given)
        for name in self.inputs:
            shape = given[name] if isinstance(given[name], tuple) else np.shape(given[name])
            call.bind_shape(name, [integer(extent, "an extent") for extent in shape])
        return call


class Call:
    """The first array on a GPU leads, or else the first input: results are like it.

    The run goes in the leader's current stream, and other libraries make that stream wait for
    their arrays. Unless every array is then safe by the order of that stream, the run is awaited.
    """

    __slots__ = (
        "core",
        "gpu",
        "leader",
        "library",
        "must_wait",
        "ports",
        "stores",
        "stream",
        "_made",
    )

    def __init__(
        self,
        ports: Ports,
        given: Mapping[str, Any],
        out: Mapping[str, Any],
        in_order: bool = True,
        streams: bool = False,
    ) -> None:
        """Unless the call `streams`, a store is read whole."""
        self.ports = ports
        self.core = ports.begin(given)
        self.leader: Any = None
        self.library: Library = NUMPY
        self.gpu = HOST
        self.stores: list[Adapter] = []
        self._made: dict[str, Any] = {}
        if in_order and self._bind_at_once(given, out):
            return
        arrays = [(name, given[name], False) for name in ports.inputs if name in given]
        if out:
            arrays += [(name, array, True) for name, array in out.items()]
        placed: list[tuple[str, str, Any, bool, Library, int]] = []
        for name, array, is_output in arrays:
            what = f"output '{name}'" if is_output else f"input '{name}'"
            if streams and is_store(array) and is_store(array := unwrapped(array)):
                self._bind_store(name, Adapter(array, what, is_output))
                continue
            library = library_of(type(array))  # type: ignore[arg-type]
            try:
                library.require_plain(array, what)
                gpu = library.gpu_of(array)
            except BufferError as error:
                raise _unshared(what, error) from None
            if not placed or (self.gpu == HOST and gpu != HOST):
                self.leader, self.library, self.gpu = array, library, gpu
            placed.append((name, what, array, is_output, library, gpu))

        if mapped := [each[1:4] for each in placed if isinstance(each[2], np.memmap)]:
            check_mapped_files(mapped, self.stores)
        in_order = in_order and self.gpu != HOST and self.library.orders_by_stream
        self.stream = self.library.current_stream(self.gpu) if in_order else 0
        self.must_wait = not in_order or bool(self.stores)
        for name, what, array, is_output, library, gpu in placed:
            element = self._output(name, array, library) if is_output else ports.inputs[name]
            try:
                if in_order and library is self.library and gpu == self.gpu:
                    exported = library.export_in_order(array)
                else:
                    self.must_wait = True
                    if (self.gpu != HOST or ports.device != "cpu") and is_capturing():
                        raise _uncaptured(what, gpu)
                    stream = None if gpu == HOST else self.stream
                    exported = library.export(array, element, stream, what, is_output)
            except BufferError as error:
                raise _unshared(what, error) from None
            self.core.bind(name, exported, is_output)

    def _bind_store(self, name: str, store: Adapter) -> None:
        store.require(self.ports.output(name) if store.is_output else self.ports.inputs[name])
        self.core.bind_store(name, store, store.is_output)
        self.stores.append(store)

    def _bind_at_once(self, given: Mapping[str, Any], out: Mapping[str, Any]) -> bool:
        """Most calls on a GPU have only one library's plain arrays, which need no further care."""
        inputs, outputs = self.ports.inputs, self.ports.outputs
        arrays = [*map(given.get, inputs), *(map(out.get, outputs) if out else ())]
        if not arrays or len(out) not in (0, len(outputs)):
            return False
        library = library_of(type(arrays[0]))  # type: ignore[arg-type]
        if not library.are_plain(arrays):
            return False
        try:
            exported = arrays if library.exchange else [*map(library.export_in_order, arrays)]
            gpu = self.core.bind_all(exported, library.exchange)
        except (RuntimeError, BufferError):  # sparse, nested or quantized
            gpu = None
        if gpu is None:
            self.core = self.ports.begin(given)
            return False
        self.leader, self.library, self.gpu = arrays[0], library, gpu
        self.stream, self.must_wait = library.current_stream(gpu), False
        return True

    def add_results(self, out: Mapping[str, Any], returned: bool = True) -> None:
        """Makes the outputs that `out` lacks."""
        if len(out) == len(self.ports.outputs):
            return
        shapes = self.core.output_shapes()
        on_cpu = self.ports.device == "cpu"
        for name, element in self.ports.outputs.items():
            if name not in out:
                if returned:
                    self.library.require_result(element, name)
                self._made[name], exported = self.library.new_result(
                    element, shapes[name], self.gpu, on_cpu
                )
                self.core.bind(name, exported, True)

    def announce_writes(self, out: Mapping[str, Any]) -> None:
        """Also after a run that fails, which may have written too."""
        if not self.must_wait:  # then all are of one library
            self.library.announce_writes([*out.values()])
            return
        for array in out.values():
            library_of(type(array)).announce_writes([array])  # type: ignore[arg-type]

    def results(self, out: Mapping[str, Any]) -> dict[str, Any]:
        results = {}
        for name, element in self.ports.outputs.items():
            if name in out:
                results[name] = out[name]
            else:
                self.library.require_result(element, name)  # a stream's caller may change settings
                results[name] = self.library.finished(self._made[name], self.leader)
        return results

    def _output(self, name: str, array: Any, library: Library) -> Element:
        element = self.ports.output(name)
        if isinstance(library, Jax):
            raise Error(f"output '{name}' is a JAX array, which may not be written")
        if library is NUMPY and not isinstance(array, np.ndarray):
            raise TypeError(f"output '{name}' is {type(array).__name__}, not an array")
        return element


def _unshared(what: str, error: BufferError) -> Error:
    return Error(f"{what} cannot be shared by DLPack: {error}")


def _uncaptured(what: str, gpu: int) -> Error:
    why = "is in host memory" if gpu == HOST else "is not ordered by the current stream"
    return Error(f"the run cannot be captured in a CUDA graph: {what} {why}")
