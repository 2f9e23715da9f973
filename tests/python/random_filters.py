"""Draws calls of the filters and of morphology, as (name, args, kwargs)."""

import numpy as np
from against_scipy import MODES

GREY = ["grey_erosion", "grey_dilation", "grey_opening", "grey_closing", "white_tophat"]
GREY += ["black_tophat", "morphological_gradient", "morphological_laplace"]
RANK = ["minimum_filter", "maximum_filter", "rank_filter", "median_filter", "percentile_filter"]
BINARY = ["binary_erosion", "binary_dilation", "binary_opening", "binary_closing"]
BINARY += ["binary_propagation", "binary_fill_holes", "binary_hit_or_miss"]
EXACT = [*RANK, "minimum_filter1d", "maximum_filter1d", *GREY, *BINARY]
SUMS = ["correlate", "convolve", "correlate1d", "convolve1d", "sobel", "prewitt", "laplace"]
SUMS += ["uniform_filter", "uniform_filter1d", "gaussian_filter", "gaussian_filter1d"]
SUMS += ["gaussian_laplace", "gaussian_gradient_magnitude"]


class Draw:
    """For an input of that shape and type."""

    def __init__(self, rng, shape, dtype):
        self.rng, self.shape, self.dtype = rng, shape, np.dtype(dtype)

    def call(self, name):
        self.kwargs, self.count = {}, len(self.shape)
        if not name.endswith("1d") and name not in ("sobel", "prewitt") and self.chance(0.3):
            self.count = self.integer(1, self.count)
            axes = sorted(self.rng.choice(len(self.shape), self.count, replace=False))
            self.kwargs["axes"] = [int(axis) - self.one_of(0, len(self.shape)) for axis in axes]
        if name in BINARY:
            return name, self.binary(name), self.kwargs
        self.kwargs["mode"] = self.one_of("constant", *MODES)
        self.kwargs["cval"] = self.one_of(0.0, 1.0, 7, 2.5, -3.0)
        if self.chance(0.25) and self.dtype.kind not in "bc":
            self.kwargs["output"] = self.one_of(np.float32, np.float64, np.dtype(self.dtype))
        if name.endswith("1d") or name in ("sobel", "prewitt"):
            self.kwargs["axis"] = self.integer(-self.count, self.count - 1)
        family = self.gaussian if "gaussian" in name else self.sums if name in SUMS else self.ranks
        return name, family(name), self.kwargs

    def integer(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def chance(self, share):
        return self.rng.random() < share

    def one_of(self, *choices):
        return choices[self.integer(0, len(choices) - 1)]

    def by_axis(self, draw):
        return [draw() for _ in range(self.count)] if self.chance(0.5) else draw()

    def window(self, axes, longest=None, origin="origin"):
        """Its shape. It gets an origin."""
        shape = [self.integer(1, longest or [9, 6, 4, 3][axes - 1]) for _ in range(axes)]
        origins = [self.integer(-(size // 2), (size - 1) // 2) for size in shape]
        if self.chance(0.5):
            self.kwargs[origin] = origins if axes > 1 else origins[0]
        return shape

    def footprint(self, shape):
        mask = self.rng.random(shape) < self.one_of(0.5, 0.8, 1)
        mask.flat[self.integer(0, mask.size - 1)] = True
        return mask

    def several_modes(self):
        if self.chance(0.4):
            self.kwargs["mode"] = [self.one_of(*MODES) for _ in range(self.count)]

    def sums(self, name):
        if name in ("sobel", "prewitt", "laplace"):
            self.several_modes()
            return ()
        if name == "uniform_filter1d":
            return self.window(1, 40)
        if name == "uniform_filter":
            self.several_modes()
            return (self.window(self.count, 24),)
        shape = self.window(1 if name.endswith("1d") else self.count)
        kind = self.one_of("whole", "real", "positive", "product")
        if kind == "whole":
            return (self.rng.integers(-3, 4, shape),)
        if kind == "product":
            return (np.prod(np.meshgrid(*map(self.rng.random, shape), indexing="ij"), 0) / 2,)
        weights = self.rng.random(shape)
        if self.dtype.kind == "c":
            return (weights + 1j * self.rng.random(shape),)
        return (weights - 0.5 if kind == "real" else weights / weights.sum(),)

    def gaussian(self, name):
        # A derivative that wraps, and is then smoothed or squared, magnifies a difference of 1.
        is_signed = self.dtype.kind in "fc"
        if name in ("gaussian_laplace", "gaussian_gradient_magnitude"):
            self.kwargs["output"] = self.dtype if is_signed else np.float32
        elif self.chance(0.5) and (is_signed or name.endswith("1d")):
            order = lambda: self.integer(0, 3)  # noqa: E731
            self.kwargs["order"] = order() if name.endswith("1d") else self.by_axis(order)
        self.kwargs.update(self.one_of({}, {"truncate": 2.5}, {"radius": self.integer(0, 7)}))
        sigma = lambda: self.rng.uniform(0.3, 3)  # noqa: E731
        if name.endswith("1d"):
            return (sigma(),)
        self.several_modes()
        return (sigma() if name == "gaussian_gradient_magnitude" else self.by_axis(sigma),)

    def ranks(self, name):
        if name.endswith("1d"):
            return self.window(1, 40)
        selects = name in RANK[2:]
        if self.chance(0.4) or (selects and len(self.shape) == 1):  # SciPy's ignores holes there
            self.kwargs["size"] = self.window(self.count, None if selects else 24)
            count = int(np.prod(self.kwargs["size"]))
            if not selects:
                self.several_modes()
        else:
            shape = self.window(self.count)
            self.kwargs["footprint"] = self.footprint(shape)
            count = int(self.kwargs["footprint"].sum())
            if name in GREY and self.chance(0.5) and self.dtype.kind != "b":
                self.kwargs["structure"] = self.rng.integers(-9, 9, shape) / self.one_of(1, 4)
        if name == "rank_filter":
            return (self.integer(-count, count - 1),)
        return (self.rng.uniform(-100, 100),) if name == "percentile_filter" else ()

    def binary(self, name):
        if name == "binary_hit_or_miss":
            first = self.footprint(self.window(self.count, 3, "origin1"))
            return self.one_of((first,), (first, self.rng.random(first.shape) < 0.2))
        settles = name in ("binary_propagation", "binary_fill_holes")
        if not settles:
            self.kwargs["iterations"] = self.one_of(1, 1, 2, 3, 5, 0, 130)
            self.kwargs["brute_force"] = True  # SciPy's other way may write out of bounds
        if name != "binary_fill_holes":
            self.kwargs["border_value"] = self.integer(0, 1)
            if self.chance(0.5):
                self.kwargs["mask"] = self.rng.random(self.shape) < 0.7
        if self.chance(0.3):
            return ()
        structure = self.footprint(self.window(self.count, 3))
        if settles or self.kwargs["iterations"] == 0:  # or it might never end
            structure[tuple(np.array(structure.shape) // 2 + self.kwargs.get("origin", 0))] = True
        return (structure,)
