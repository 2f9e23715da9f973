"""Weighted sums of neighbours."""

from __future__ import annotations

from typing import Any

from ._calls import native, table


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The sum of the neighbours times `weights`."""
    return native("correlate")(
        {"input": input},
        output,
        weights=table(weights, "weights"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The same as `correlate`, with the weights turned about their centre."""
    return native("convolve")(
        {"input": input},
        output,
        weights=table(weights, "weights"),
        mode=mode,
        cval=cval,
        origin=origin,
        axes=axes,
    )


def correlate1d(
    input: Any,
    weights: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    """`correlate` along one axis."""
    return native("correlate1d")(
        {"input": input},
        output,
        weights=table(weights, "weights"),
        axis=axis,
        mode=mode,
        cval=cval,
        origin=origin,
    )


def convolve1d(
    input: Any,
    weights: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    """`convolve` along one axis."""
    return native("convolve1d")(
        {"input": input},
        output,
        weights=table(weights, "weights"),
        axis=axis,
        mode=mode,
        cval=cval,
        origin=origin,
    )


def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Any:
    """The mean of a box."""
    return native("uniform_filter")(
        {"input": input}, output, size=size, mode=mode, cval=cval, origin=origin, axes=axes
    )


def uniform_filter1d(
    input: Any,
    size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Any:
    """The mean of `size` neighbours along one axis."""
    return native("uniform_filter1d")(
        {"input": input}, output, size=size, axis=axis, mode=mode, cval=cval, origin=origin
    )


def sobel(
    input: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Any:
    """The central difference along `axis`, smoothed by 1, 2, 1 along the others."""
    return native("sobel")({"input": input}, output, axis=axis, mode=mode, cval=cval)


def prewitt(
    input: Any, axis: Any = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Any:
    """The central difference along `axis`, summed over three neighbours along the others."""
    return native("prewitt")({"input": input}, output, axis=axis, mode=mode, cval=cval)


def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> Any:
    """The sum of the second differences along the axes."""
    return native("laplace")({"input": input}, output, mode=mode, cval=cval, axes=axes)


def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    """Smooths with a Gaussian, or with its derivative of that `order`."""
    return native("gaussian_filter")(
        {"input": input},
        output,
        sigma=sigma,
        order=order,
        mode=mode,
        cval=cval,
        truncate=truncate,
        radius=radius,
        axes=axes,
    )


def gaussian_filter1d(
    input: Any,
    sigma: Any,
    axis: Any = -1,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
) -> Any:
    """`gaussian_filter` along one axis."""
    return native("gaussian_filter1d")(
        {"input": input},
        output,
        sigma=sigma,
        axis=axis,
        order=order,
        mode=mode,
        cval=cval,
        truncate=truncate,
        radius=radius,
    )


def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    truncate: Any = 4.0,
    radius: Any = None,
) -> Any:
    """The sum of the Gaussian second derivatives along the axes."""
    return native("gaussian_laplace")(
        {"input": input},
        output,
        sigma=sigma,
        mode=mode,
        cval=cval,
        axes=axes,
        truncate=truncate,
        radius=radius,
    )


def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    truncate: Any = 4.0,
    radius: Any = None,
) -> Any:
    """The length of the vector of Gaussian first derivatives."""
    return native("gaussian_gradient_magnitude")(
        {"input": input},
        output,
        sigma=sigma,
        mode=mode,
        cval=cval,
        axes=axes,
        truncate=truncate,
        radius=radius,
    )
