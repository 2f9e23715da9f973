"""Filters that choose one of a window's values."""

from __future__ import annotations

from typing import Any

from ._calls import native, table, warn_if_both


def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The least value in a box of `size`, or under `footprint`."""
    warn_if_both(size, footprint)
    return native("minimum_filter")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The greatest value in a box of `size`, or under `footprint`."""
    warn_if_both(size, footprint)
    return native("maximum_filter")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def minimum_filter1d(
    input: Any,
    size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    """The least of `size` neighbours along one axis."""
    return native("minimum_filter1d")(
        {"input": input}, output, size=size, axis=axis, mode=mode, cval=cval, origin=origin
    )


def maximum_filter1d(
    input: Any,
    size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    """The greatest of `size` neighbours along one axis."""
    return native("maximum_filter1d")(
        {"input": input}, output, size=size, axis=axis, mode=mode, cval=cval, origin=origin
    )


def rank_filter(
    input: Any,
    rank: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The window's value of that rank, from 0 for the least or -1 for the greatest."""
    warn_if_both(size, footprint)
    return native("rank_filter")(
        {"input": input},
        output,
        rank=rank,
        size=size,
        footprint=table(footprint, "footprint"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The window's middle value; of an even number, the upper one."""
    warn_if_both(size, footprint)
    return native("median_filter")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def percentile_filter(
    input: Any,
    percentile: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The window's value that has that share of the others below it."""
    warn_if_both(size, footprint)
    return native("percentile_filter")(
        {"input": input},
        output,
        percentile=percentile,
        size=size,
        footprint=table(footprint, "footprint"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )
