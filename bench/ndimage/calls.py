"""The calls that are timed. Each takes a module with SciPy's names, and the inputs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Call = Callable[[Any, "Inputs"], Any]

# On a GPU, and on the CPU.
SHAPES = {
    "small": ((256, 256), (256, 256)),
    "2d": ((4000, 5000), (1200, 1500)),
    "3d": ((240, 320, 400), (96, 120, 160)),
}
LABELS = 1000


class Row(NamedTuple):
    label: str
    dtype: str
    size: str
    call: Call
    # These take cv2, and cucim.skimage where that has a way of its own.
    opencv: Call | None = None
    cucim: Call | None = None
    exact: bool = False

    @property
    def name(self) -> str:
        return f"{self.label}/{self.dtype}/{self.size}"


class Inputs:
    """Arrays of the library `xp`."""

    def __init__(self, xp: Any, shape: tuple[int, ...], dtype: str) -> None:
        self.xp, self._random = xp, xp.random.default_rng(1)
        noise = self._random.random(shape, np.float32)
        top = np.iinfo(dtype).max if np.dtype(dtype).kind == "u" else 1
        self.x = noise < 0.9 if dtype == "bool" else (noise * top).astype(dtype)

    @functools.cached_property
    def labels(self) -> Any:
        """Regions of 20 elements a side."""
        counts = tuple(n // 20 + 1 for n in self.x.shape)
        labels = self._random.integers(0, LABELS + 1, counts, np.int32)
        return labels[self.xp.ix_(*(self.xp.arange(n) // 20 for n in self.x.shape))]

    @functools.cached_property
    def index(self) -> Any:
        return self.xp.arange(1, LABELS + 1)

    @functools.cached_property
    def coordinates(self) -> Any:
        """A smooth warp by a few elements."""
        own = self.xp.indices(self.x.shape, "float32")
        return own + 5 * self.xp.sin(own[::-1] / 40)

    @functools.cached_property
    def rings(self) -> Any:
        """Closed curves, whose holes can be filled."""
        y, x = self.xp.indices(self.x.shape) % 50 - 25
        return abs(self.xp.hypot(y, x) - 18) < 2

    @functools.cache  # noqa: B019
    def weights(self, side: int) -> Any:
        return self._random.random((side,) * self.x.ndim, np.float32) / side**self.x.ndim

    @functools.cache  # noqa: B019
    def ball(self, radius: int) -> Any:
        offsets = self.xp.indices((2 * radius + 1,) * self.x.ndim) - radius
        return (offsets**2).sum(0) <= radius**2

    @functools.cached_property
    def matrix(self) -> Any:
        return self.xp.asarray(np.eye(self.x.ndim) + 0.11 * np.tri(self.x.ndim, k=-1) - 0.07)


def box(side: int) -> np.ndarray:
    return np.ones((side, side), "uint8")


def gaussian(sigma: int, dtype: str, size: str) -> Row:
    side = 8 * sigma + 1
    return Row(
        *(f"gaussian-{sigma}", dtype, size, lambda m, a: m.gaussian_filter(a.x, sigma)),
        lambda cv, a: cv.GaussianBlur(a.x, (side, side), sigma, borderType=cv.BORDER_REFLECT),
    )


def uniform(side: int, dtype: str, size: str) -> Row:
    return Row(
        *(f"uniform-{side}", dtype, size, lambda m, a: m.uniform_filter(a.x, side)),
        lambda cv, a: cv.blur(a.x, (side, side), borderType=cv.BORDER_REFLECT),
    )


def correlate(side: int, dtype: str, size: str) -> Row:
    return Row(
        *(f"correlate-{side}", dtype, size, lambda m, a: m.correlate(a.x, a.weights(side))),
        lambda cv, a: cv.filter2D(a.x, -1, a.weights(side), borderType=cv.BORDER_REFLECT),
    )


def median(side: int, dtype: str, size: str) -> Row:
    return Row(
        *(f"median-{side}", dtype, size, lambda m, a: m.median_filter(a.x, side, mode="nearest")),
        (lambda cv, a: cv.medianBlur(a.x, side)) if side <= 5 or dtype == "uint8" else None,
        lambda sk, a: sk.filters.median(a.x, (side,) * a.x.ndim),
        exact=True,
    )


def maximum(side: int, dtype: str, size: str) -> Row:
    return Row(
        *(f"maximum-{side}", dtype, size, lambda m, a: m.maximum_filter(a.x, side)),
        lambda cv, a: cv.dilate(a.x, box(side)),
        exact=True,
    )


def tophat(side: int, dtype: str, size: str) -> Row:
    return Row(
        *(f"tophat-{side}", dtype, size, lambda m, a: m.white_tophat(a.x, side)),
        lambda cv, a: cv.morphologyEx(a.x, cv.MORPH_TOPHAT, box(side)),
        exact=True,
    )


def rotate(order: int, dtype: str, size: str) -> Row:
    def opencv(cv: Any, a: Inputs) -> Any:
        rows, columns = a.x.shape
        matrix = cv.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), 17, 1)
        return cv.warpAffine(a.x, matrix, (columns, rows))

    return Row(
        f"rotate-order{order}",
        *(dtype, size, lambda m, a: m.rotate(a.x, 17.0, reshape=False, order=order)),
        opencv if order == 1 else None,  # its cubic is no spline
    )


def zoom(order: int, dtype: str, size: str) -> Row:
    return Row(
        *(f"zoom-order{order}", dtype, size),
        lambda m, a: m.zoom(a.x, 1.5, order=order, mode="nearest", grid_mode=True),
        (lambda cv, a: cv.resize(a.x, None, fx=1.5, fy=1.5)) if order == 1 else None,
    )


def by_label(name: str, dtype: str, size: str) -> Row:
    return Row(name, dtype, size, lambda m, a: getattr(m, name)(a.x, a.labels, a.index))


def otsu(dtype: str, size: str) -> Row:
    return Row(
        *("otsu", dtype, size, lambda m, a: a.x > m.threshold_otsu(a.x).astype(dtype)),
        lambda cv, a: cv.threshold(a.x, 0, 1, cv.THRESH_OTSU)[1],
        lambda sk, a: a.x > sk.filters.threshold_otsu(a.x).astype(dtype),
        exact=True,
    )


ROWS = [
    gaussian(2, "float32", "small"),
    gaussian(2, "float32", "2d"),
    gaussian(8, "float32", "2d"),
    gaussian(2, "uint16", "3d"),
    Row(
        *("gradient-magnitude-1", "float32", "3d"),
        lambda m, a: m.gaussian_gradient_magnitude(a.x, 1),
    ),
    uniform(5, "uint8", "2d"),
    uniform(51, "float32", "2d"),
    uniform(9, "float32", "3d"),
    correlate(3, "float32", "2d"),
    correlate(9, "float32", "2d"),
    correlate(3, "float32", "3d"),
    Row(
        *("sobel", "float32", "2d", lambda m, a: m.sobel(a.x)),
        lambda cv, a: cv.Sobel(a.x, -1, 1, 0, borderType=cv.BORDER_REFLECT),
    ),
    Row("laplace", "float64", "3d", lambda m, a: m.laplace(a.x)),
    median(3, "uint8", "small"),
    median(3, "float32", "2d"),
    median(5, "uint16", "2d"),
    median(15, "uint8", "2d"),
    median(3, "uint16", "3d"),
    Row(
        *("percentile-5", "float32", "2d", lambda m, a: m.percentile_filter(a.x, 20, 5)),
        exact=True,
    ),
    maximum(3, "uint8", "2d"),
    maximum(41, "float32", "2d"),
    tophat(15, "uint8", "2d"),
    tophat(15, "uint16", "3d"),
    Row(
        *("erosion-disk-7", "uint8", "2d", lambda m, a: m.grey_erosion(a.x, footprint=a.ball(7))),
        lambda cv, a: cv.erode(a.x, a.ball(7).view("uint8")),
        exact=True,
    ),
    Row(
        *("binary-opening-ball-2", "bool", "3d", lambda m, a: m.binary_opening(a.x, a.ball(2))),
        exact=True,
    ),
    Row(
        *("binary-erosion-4-times", "bool", "2d"),
        lambda m, a: m.binary_erosion(a.x, iterations=4, brute_force=a.xp is not np),
        lambda cv, a: cv.erode(a.x.view("uint8"), a.ball(1).view("uint8"), None, None, 4, 0, 0),
        exact=True,
    ),
    Row("fill-holes", "bool", "small", lambda m, a: m.binary_fill_holes(a.rings), exact=True),
    Row("spline-filter", "float64", "2d", lambda m, a: m.spline_filter(a.x)),
    rotate(3, "float32", "small"),
    rotate(1, "uint8", "2d"),
    rotate(3, "float32", "2d"),
    zoom(1, "float32", "2d"),
    zoom(3, "uint16", "3d"),
    Row("shift-order3", "float32", "2d", lambda m, a: m.shift(a.x, (3.3, -7.6))),
    Row(
        *("affine-order1", "float32", "3d"),
        lambda m, a: m.affine_transform(a.x, a.matrix, 2.345, order=1),
    ),
    Row(
        *("map-coordinates-order1", "float32", "2d"),
        lambda m, a: m.map_coordinates(a.x, a.coordinates, order=1, mode="nearest"),
        lambda cv, a: cv.remap(a.x, *a.coordinates[::-1], cv.INTER_LINEAR, None, 1),
    ),
    by_label("sum_labels", "float32", "2d"),
    by_label("variance", "float32", "3d"),
    by_label("maximum", "uint16", "2d"),
    otsu("uint8", "2d"),
    otsu("uint16", "3d"),
]
