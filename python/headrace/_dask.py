"""Lazy results for Dask arrays. The library tells what each block needs, and computes just that."""

from __future__ import annotations

import bisect
import functools
import itertools
import uuid
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._arrays import NUMPY
from ._elements import Element
from ._errors import Error
from ._plain import require_plain
from ._stores import Adapter, Region, Streamed, is_from, is_store, shape_of, slices_of, unwrapped

if TYPE_CHECKING:
    from ._program import Program

Chunks = tuple[tuple[int, ...], ...]


def is_lazy(value: Any) -> bool:
    return is_store(value) and is_from(unwrapped(value), "dask")


def streamed(value: Any) -> Any:
    """For a call that gives numbers at once, even of a Dask array."""
    return Streamed(unwrapped(value)) if is_lazy(value) else value


class _Patchwork:
    """An array of which only some pieces are here."""

    def __init__(
        self, shape: tuple[int, ...], dtype: Any, pieces: list[tuple[Region, Any]]
    ) -> None:
        self.shape, self.dtype, self._pieces = shape, dtype, pieces

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        # Another device's plan may ask for more than it uses.
        box = np.zeros([each.stop - each.start for each in index], self.dtype)
        for of_box, of_piece in self._meeting(index, box):
            np.copyto(of_box, of_piece, casting="equiv")
        return box

    def __setitem__(self, index: tuple[slice, ...], box: Any) -> None:
        for of_box, of_piece in self._meeting(index, box):
            of_piece[...] = of_box

    def _meeting(self, index: tuple[slice, ...], box: Any) -> Iterator[tuple[Any, Any]]:
        asked = tuple(each.start for each in index), box.shape
        for region, piece in self._pieces:
            require_plain(piece, "a block")
            if common := _common(asked, region):
                yield box[_within(asked, common)], piece[_within(region, common)]


def _common(a: Region, b: Region) -> Region | None:
    pairs = list(zip(slices_of(a), slices_of(b), strict=True))
    origin = tuple(max(one.start, other.start) for one, other in pairs)
    ends = [min(one.stop, other.stop) for one, other in pairs]
    shape = tuple(end - first for first, end in zip(origin, ends, strict=True))
    return (origin, shape) if all(length > 0 for length in shape) else None


def _within(outer: Region, part: Region) -> tuple[Any, ...]:
    """The ellipsis keeps an array without axes an array."""
    origin = tuple(own - first for first, own in zip(outer[0], part[0], strict=True))
    return (*slices_of((origin, part[1])), ...)


class _Grid:
    """The blocks of a Dask array."""

    def __init__(self, chunks: Chunks) -> None:
        self._borders = [[0, *itertools.accumulate(lengths)] for lengths in chunks]

    def blocks(self, region: Region | None = None) -> Iterator[tuple[tuple[int, ...], Region]]:
        """The index and the place of each, or of those that meet the region."""
        ranges = [range(len(borders) - 1) for borders in self._borders]
        for axis, span in enumerate(slices_of(region) if region else ()):
            borders = self._borders[axis]
            ranges[axis] = range(
                bisect.bisect_right(borders, span.start) - 1, bisect.bisect_left(borders, span.stop)
            )
        for index in itertools.product(*ranges):
            spans = [borders[at : at + 2] for borders, at in zip(self._borders, index, strict=True)]
            yield index, (tuple(a for a, _ in spans), tuple(b - a for a, b in spans))


class _Run:
    """What all blocks share. It travels to a worker once, and is prepared once there."""

    def __init__(
        self, program: Program, params: dict[str, Any], inputs: dict[str, tuple[int, ...]]
    ) -> None:
        self.program, self.params, self.inputs = program, params, inputs
        self.outputs = program.output_shapes(inputs | params)


def _bound(run: _Run, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> _core.Call:
    """With these pieces of its arrays."""
    ports = run.program._ports
    call = ports.begin(run.params)
    for kind, shapes, elements, pieces in (
        ("input", run.inputs, ports.inputs, inputs),
        ("output", run.outputs, ports.outputs, outputs),
    ):
        for name, shape in shapes.items():
            array = _Patchwork(shape, elements[name]._numpy, pieces.get(name, []))
            call.bind_store(name, Adapter(array, f"{kind} '{name}'"), kind == "output")
    return call


def _compute(
    names: list[str], window: Region, places: list[Any], run: _Run, pieces: list[Any]
) -> Any:
    """One block of each of these outputs. `places` has the input and the region of each piece."""
    inputs: dict[str, Any] = {}
    for (name, region), piece in zip(places, pieces, strict=True):
        inputs.setdefault(name, []).append((region, np.asanyarray(piece)))
    elements = run.program._ports.outputs
    blocks = [np.empty(window[1], elements[name]._numpy) for name in names]
    if blocks[0].size:
        outputs = {name: [(window, block)] for name, block in zip(names, blocks, strict=True)}
        _bound(run, inputs, outputs).run_windows(dict.fromkeys(names, window))
    return blocks


def _cut(index: tuple[Any, ...], block: Any) -> Any:
    """A copy, or the halo would keep its whole block in memory."""
    return block[index].copy()


def _pick(index: int, blocks: list[Any]) -> Any:
    return blocks[index]


def _as_dask(value: Any, element: Element, what: str) -> Any:
    import dask.array

    if is_store(value) and is_store(value := unwrapped(value)):
        adapter = Adapter(value, what)
        adapter.require(element)
        return value if is_lazy(value) else dask.array.from_array(adapter.array, name=False)
    require_plain(value, what)
    array = NUMPY.export(value, element, None, what, False)
    return dask.array.from_array(array, chunks=-1, name=False)


def _chunks_like(leader: Any, shape: tuple[int, ...], whole_axes: int) -> Chunks:
    """The leader's where an axis is as long as one of its own."""
    from dask.array.core import normalize_chunks

    chunks: list[Any] = []
    for axis, extent in enumerate(shape):
        # From the right, as in broadcasting.
        own = max(axis + leader.ndim - len(shape), 0)
        order = sorted(range(leader.ndim), key=lambda other: other != own)
        alike = [leader.chunks[other] for other in order if leader.shape[other] == extent]
        if axis >= len(shape) - whole_axes or not order:
            chunks.append(-1)
        else:
            chunks.append(alike[0] if alike else max(leader.chunksize[own], 1))
    return normalize_chunks(tuple(chunks), shape)


class _Builder:
    def __init__(self, program: Program, given: Mapping[str, Any]) -> None:
        ports = program._ports
        ports.require_inputs(given)
        self.arrays = {
            name: _as_dask(given[name], element, f"input '{name}'")
            for name, element in ports.inputs.items()
        }
        params = {name: value for name, value in given.items() if name not in ports.inputs}
        shapes = {name: shape_of(array) for name, array in self.arrays.items()}
        self.run = _Run(program, params, shapes)
        self.call = _bound(self.run, {}, {})
        self.grids = {name: _Grid(array.chunks) for name, array in self.arrays.items()}
        self.leader = max(self.arrays, key=lambda name: self.arrays[name].npartitions)
        self.key = f"headrace-{uuid.uuid4().hex}"

    def needs(self, names: list[str], windows: list[Region]) -> list[list[tuple[str, Region]]]:
        split = {name for name, array in self.arrays.items() if array.npartitions > 1}
        try:
            return self.call.trace_windows(split, [dict.fromkeys(names, each) for each in windows])
        except Error as error:
            raise Error(
                f"{error}. With Dask arrays, compute that part first and pass it in; or give out=, "
                "and the run streams through this process"
            ) from None

    def chunks_of(self, names: list[str]) -> Chunks:
        """Blocks that would each need a whole axis, as for a sweep along it, are one."""
        shape, leader = self.run.outputs[names[0]], self.arrays[self.leader]
        outputs = self.run.program._ports.outputs
        chunks = list(_chunks_like(leader, shape, max(len(outputs[name].axes) for name in names)))
        for name, (_, needed) in self.needs(names, [next(_Grid(tuple(chunks)).blocks())[1]])[0]:
            for axis, extent in enumerate(shape):
                if name == self.leader and shape == leader.shape and needed[axis] == extent:
                    chunks[axis] = (extent,)
        return tuple(chunks)

    def add_pieces(self, name: str, region: Region, tasks: dict[Any, Any]) -> Iterator[Any]:
        """Gives the place and the key of each. Only halos then travel between workers."""
        for index, block in self.grids[name].blocks(region):
            key = (self.arrays[name].name, *index)
            if (part := _common(block, region)) is None:
                continue
            if part != block:
                cut = (functools.partial(_cut, _within(block, part)), key)
                key = (f"halo-{self.key}", name, *part[0], *part[1])
                tasks[key] = cut
            yield (name, part), key

    def results(self, names: list[str]) -> Iterator[Any]:
        """Of outputs with one shape, which share their tasks."""
        import dask.array
        from dask.highlevelgraph import HighLevelGraph

        chunks = self.chunks_of(names)
        blocks = list(_Grid(chunks).blocks())
        layer = f"blocks-{uuid.uuid4().hex}"
        tasks: dict[Any, Any] = {self.key: self.run}
        for (index, window), needs in zip(
            blocks, self.needs(names, [window for _, window in blocks]), strict=True
        ):
            pieces = [piece for need in needs for piece in self.add_pieces(*need, tasks)]
            compute = functools.partial(_compute, names, window, [place for place, _ in pieces])
            tasks[layer, *index] = (compute, self.key, [key for _, key in pieces])
        for number, name in enumerate(names):
            own = f"headrace-{uuid.uuid4().hex}"
            pick = functools.partial(_pick, number)
            picks = {(own, *index): (pick, (layer, *index)) for index, _ in blocks}
            graph = HighLevelGraph.from_collections(own, tasks | picks, [*self.arrays.values()])
            meta = np.empty((0,) * len(chunks), self.run.program._ports.outputs[name]._numpy)
            yield dask.array.Array(graph, own, chunks, meta=meta)


def lazy_results(program: Program, given: Mapping[str, Any]) -> dict[str, Any]:
    builder = _Builder(program, given)
    shapes = builder.run.outputs
    results: dict[str, Any] = {}
    for shape in dict.fromkeys(shapes.values()):
        names = [name for name in shapes if shapes[name] == shape]
        results.update(zip(names, builder.results(names), strict=True))
    return {name: results[name] for name in program._ports.outputs}
