"""Grey and binary morphology."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._elements import integer
from ._calls import is_dtype, native, table, warn_if_both


def _unless_dtype(output: Any) -> Any:
    """Where SciPy heeds only an array."""
    return None if is_dtype(output) else output


def generate_binary_structure(rank: int, connectivity: int) -> Any:
    """Three elements along each axis, true within `connectivity` steps of the centre."""
    numbers = integer(rank, "rank", bits=32), integer(connectivity, "connectivity", bits=32)
    shape, values = _core.generate_binary_structure(*numbers)
    return np.array(values, bool).reshape(shape)


def iterate_structure(structure: Any, iterations: int, origin: Any = None) -> Any:
    """One that does at once what this does in so many iterations, and perhaps its origin."""
    if integer(iterations, "iterations", bits=32) < 2:
        return np.array(structure)
    shape, values = _core.iterate_structure(table(structure, "structure"), iterations)
    grown = np.array(values, bool).reshape(shape)
    if origin is None:
        return grown
    return grown, (iterations * np.broadcast_to(origin, grown.ndim)).tolist()


def grey_erosion(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The least of the neighbours, each less its height in `structure`."""
    warn_if_both(size, footprint)
    return native("grey_erosion")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        structure=table(structure, "structure"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def grey_dilation(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The greatest of the neighbours, each plus its height; the footprint is reflected."""
    warn_if_both(size, footprint)
    return native("grey_dilation")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        structure=table(structure, "structure"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def grey_opening(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """An erosion and then a dilation."""
    warn_if_both(size, footprint)
    return native("grey_opening")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        structure=table(structure, "structure"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def grey_closing(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """A dilation and then an erosion."""
    warn_if_both(size, footprint)
    return native("grey_closing")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        structure=table(structure, "structure"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def morphological_gradient(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The dilation less the erosion."""
    warn_if_both(size, footprint)
    return native("morphological_gradient")(
        {"input": input},
        _unless_dtype(output),
        size=size,
        footprint=table(footprint, "footprint"),
        structure=table(structure, "structure"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def morphological_laplace(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The dilation plus the erosion, less twice the input."""
    warn_if_both(size, footprint)
    return native("morphological_laplace")(
        {"input": input},
        _unless_dtype(output),
        size=size,
        footprint=table(footprint, "footprint"),
        structure=table(structure, "structure"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def white_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The input less its opening."""
    warn_if_both(size, footprint)
    return native("white_tophat")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        structure=table(structure, "structure"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def black_tophat(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The closing less the input."""
    warn_if_both(size, footprint)
    return native("black_tophat")(
        {"input": input},
        output,
        size=size,
        footprint=table(footprint, "footprint"),
        structure=table(structure, "structure"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: Any = 1,
    mask: Any = None,
    output: Any = None,
    border_value: Any = 0,
    origin: Any = 0,
    brute_force: Any = False,
    *,
    axes: Any = None,
) -> Any:
    """True where the structure meets only true elements."""
    return native("binary_erosion")(
        {"input": input, "mask": mask},
        _unless_dtype(output),
        structure=table(structure, "structure"),
        iterations=iterations,
        border_value=border_value,
        origin=origin,
        axes=axes,
    )


def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: Any = 1,
    mask: Any = None,
    output: Any = None,
    border_value: Any = 0,
    origin: Any = 0,
    brute_force: Any = False,
    *,
    axes: Any = None,
) -> Any:
    """True where the reflected structure meets a true element."""
    return native("binary_dilation")(
        {"input": input, "mask": mask},
        _unless_dtype(output),
        structure=table(structure, "structure"),
        iterations=iterations,
        border_value=border_value,
        origin=origin,
        axes=axes,
    )


def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: Any = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: Any = 0,
    brute_force: Any = False,
    *,
    axes: Any = None,
) -> Any:
    """Erosions and then as many dilations."""
    return native("binary_opening")(
        {"input": input, "mask": mask},
        _unless_dtype(output),
        structure=table(structure, "structure"),
        iterations=iterations,
        origin=origin,
        border_value=border_value,
        axes=axes,
    )


def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: Any = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: Any = 0,
    brute_force: Any = False,
    *,
    axes: Any = None,
) -> Any:
    """Dilations and then as many erosions."""
    return native("binary_closing")(
        {"input": input, "mask": mask},
        _unless_dtype(output),
        structure=table(structure, "structure"),
        iterations=iterations,
        origin=origin,
        border_value=border_value,
        axes=axes,
    )


def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Any:
    """True where the first structure meets only true elements, and the second only false ones."""
    return native("binary_hit_or_miss")(
        {"input": input},
        _unless_dtype(output),
        structure=table(structure1, "structure1"),
        structure2=table(structure2, "structure2"),
        origin=origin1,
        origin2=origin2,
        axes=axes,
    )


def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: Any = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """Dilates within the mask until nothing changes."""
    return native("binary_propagation")(
        {"input": input, "mask": mask},
        _unless_dtype(output),
        structure=table(structure, "structure"),
        border_value=border_value,
        origin=origin,
        axes=axes,
    )


def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    """Sets the false elements that cannot be reached from the border."""
    return native("binary_fill_holes")(
        {"input": input},
        _unless_dtype(output),
        structure=table(structure, "structure"),
        origin=origin,
        axes=axes,
    )
