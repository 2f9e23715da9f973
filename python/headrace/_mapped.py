"""Checks of memory-mapped arrays, whose faults would be signals or go unseen."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from ._errors import Error
from ._stores import Adapter


class _Extent(NamedTuple):
    """The bytes of a file that an array spans."""

    what: str
    is_output: bool
    path: str
    begin: int
    end: int
    mapping: Any


def check_mapped_files(arrays: list[tuple[str, Any, bool]], stores: list[Adapter]) -> None:
    """Gives outputs their room on the disk, and refuses those that share a file's bytes unseen."""
    extents = [extent for each in arrays if (extent := _extent_of(*each))]
    for own in extents:
        if os.path.getsize(own.path) < own.end:
            raise Error(f"{own.what} is mapped beyond the end of {own.path}")
    for own in (each for each in extents if each.is_output):
        # Within one mapping, the library sees an overlap by the addresses.
        others = [
            other.what
            for other in extents
            if other.mapping is not own.mapping
            and max(own.begin, other.begin) < min(own.end, other.end)
            and os.path.samefile(own.path, other.path)
        ]
        others += [store.what for store in stores if store.name == os.path.realpath(own.path)]
        if others:
            raise Error(f"{own.what} maps the file of {others[0]} again; write to another")
        try:
            with open(own.path, "r+b") as file:
                os.posix_fallocate(file.fileno(), own.begin, own.end - own.begin)
        except OSError as error:
            raise Error(f"cannot write {own.what} to {own.path}: {error.strerror}") from error


def _extent_of(what: str, array: Any, is_output: bool) -> _Extent | None:
    """None unless it is in a file that still has its name, and writing it changes that."""
    root = array
    while isinstance(root.base, np.ndarray):
        root = root.base
    path = getattr(root, "filename", None)
    if not (array.size and path and os.path.isfile(path)) or (is_output and root.mode in "rc"):
        return None
    spans = [
        stride * (extent - 1) for stride, extent in zip(array.strides, array.shape, strict=True)
    ]
    first = root.offset + array.ctypes.data - root.ctypes.data
    begin = first + sum(span for span in spans if span < 0)
    end = first + sum(span for span in spans if span > 0) + array.itemsize
    return _Extent(what, is_output, os.fspath(path), begin, end, root.base)
