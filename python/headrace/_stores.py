"""Arrays that are not in memory. The library reads and writes them through their own slicing."""

from __future__ import annotations

import contextlib
import operator
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from ._elements import Element
from ._errors import Error
from ._plain import require_plain
from ._tiff import TiffSeries

# An origin and a shape.
Region: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]

# Its C library takes one call at a time, and it does not see to that itself.
_NETCDF = threading.Lock()


class Streamed:
    """A Dask array as a plain store."""

    def __init__(self, array: Any) -> None:
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunksize
        self._array = array

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return self._array[index].compute()


def is_store(value: Any) -> bool:
    """Whether it has a shape, a dtype and slicing, but no memory to share."""
    kind = type(value)
    if not hasattr(kind, "__getitem__") or hasattr(kind, "__dlpack__"):
        return False
    if isinstance(value, np.generic | Mapping) or kind.__module__.partition(".")[0] == __package__:
        return kind is Streamed
    return hasattr(value, "shape") and hasattr(value, "dtype")


def is_from(value: Any, package: str) -> bool:
    return any(base.__module__.partition(".")[0] == package for base in type(value).__mro__)


def numpy_dtype(dtype: Any) -> Any:
    """TensorStore has a class of its own."""
    return getattr(dtype, "numpy_dtype", dtype)


def dtype_of(store: Any) -> np.dtype[Any]:
    """That of its elements once they are in memory."""
    return np.dtype(numpy_dtype(store.dtype)).newbyteorder("=")


def shape_of(store: Any) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, store.shape))
    except TypeError:
        raise Error(f"a {type(store).__name__} has the unknown shape {store.shape}") from None


def unwrapped(store: Any) -> Any:
    """What xarray or pandas has put labels on, unless getting that would read a file."""
    if is_from(store, "xarray") and (store.chunks or getattr(store, "variable", store)._in_memory):
        return store.data
    return np.asarray(store) if is_from(store, "pandas") else store


def slices_of(region: Region) -> tuple[slice, ...]:
    return tuple(slice(first, first + count) for first, count in zip(*region, strict=True))


class Adapter:
    """A store as the binding takes it. Threads of the library's call `read` and `write`."""

    def __init__(self, store: Any, what: str, is_output: bool = False) -> None:
        require_plain(store, what)
        self.array, self.what, self.is_output = store, what, is_output
        self.shape, self.dtype = shape_of(store), dtype_of(store)
        # Equal for two handles of one store, as far as its library tells.
        self.name = f"object {id(store)}"
        self._lock: Any = _NETCDF if is_from(store, "netCDF4") else contextlib.nullcontext()
        try:
            self.chunks = [max(operator.index(length), 1) for length in self._recognise(store)]
        except TypeError:
            self.chunks = []
        if len(self.chunks) != len(self.shape):
            self.chunks = []

    def _recognise(self, store: Any) -> Any:
        """Gives what should be its chunks."""
        if is_from(store, "zarr") and hasattr(store, "store_path"):
            place = str(store.store_path)
            self.name = os.path.realpath(place[7:]) if place.startswith("file://") else place
            return (self.is_output and store.shards) or store.chunks
        if is_from(store, "h5py"):
            self.name = f"HDF5 object {hash(store.id)}"
        elif is_from(store, "tifffile"):
            self.array = TiffSeries(store)
            self.name = self.array.path
            return self.array.chunks
        elif is_from(store, "tensorstore"):
            self.array = store.translate_to[0] if self.shape else store
            layout = store.chunk_layout
            return (layout.write_chunk if self.is_output else layout.read_chunk).shape
        elif is_from(store, "xarray"):
            return map(store.encoding.get("preferred_chunks", {}).get, store.dims)
        elif is_from(store, "netCDF4"):
            return store.chunking()
        return getattr(store, "chunksize", None) or getattr(store, "chunks", None)

    def require(self, element: Element) -> None:
        if self.dtype != element._numpy:
            raise Error(f"{self.what} has elements of {self.dtype}, not {element._numpy}")
        if self.is_output and is_from(self.array, "dask"):
            raise Error(f"{self.what} is a Dask array; leave it out, and the result is one")
        if self.is_output and (
            not hasattr(self.array, "__setitem__") or getattr(self.array, "read_only", 0) is True
        ):
            raise Error(f"{self.what} is read-only")

    def read(self, region: Region) -> np.ndarray[Any, Any]:
        """Its bytes."""
        with self._failing_to("read", region):
            piece = np.asanyarray(self.array[slices_of(region)])
            require_plain(piece, "that")
            if piece.shape != region[1]:
                raise ValueError(f"it gave the shape {piece.shape}")
            piece = piece.astype(self.dtype, order="C", casting="equiv", subok=False, copy=False)
        return piece.reshape(-1).view(np.uint8)

    def write(self, given: tuple[Region, bytearray]) -> None:
        region, data = given
        with self._failing_to("write", region):
            self.array[slices_of(region)] = np.frombuffer(data, self.dtype).reshape(region[1])

    @contextlib.contextmanager
    def _failing_to(self, verb: str, region: Region) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except Exception as error:
            place = ", ".join(f"{each.start}:{each.stop}" for each in slices_of(region))
            cause = f"{type(error).__name__}: {error}"
            raise Error(f"cannot {verb} {self.what} at [{place}]: {cause}") from error
