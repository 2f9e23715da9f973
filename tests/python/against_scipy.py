"""Compares calls of `headrace.ndimage` with SciPy's.

Each kernel takes about a second to compile, so `compare` traces many calls into one pipeline.
"""

import os

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage

import headrace as hr
from headrace import ndimage

ROUNDS = int(os.environ.get("HEADRACE_TEST_ROUNDS", "1"))
MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
MODES += ["grid-mirror", "grid-constant", "grid-wrap"]


def noise(rng, shape, dtype):
    """Integers of up to 16 bits take their whole range."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.6
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(max(limits.min, -(10**6)), min(limits.max, 10**6), shape, dtype, True)
    values = rng.normal(0, 50, shape)
    return (values + 1j * rng.normal(0, 50, shape) if dtype.kind == "c" else values).astype(dtype)


def assert_same(ours, theirs, exact, what=""):
    """Unless `exact`: floats to rounding, and integers within 1, also where they wrap."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), what
    if exact or ours.dtype.kind == "b":
        np.testing.assert_array_equal(ours, theirs, err_msg=what)
    elif ours.dtype.kind in "iu":
        assert (
            np.minimum(
                ours - theirs, theirs - ours, dtype=f"u{ours.itemsize}", casting="unsafe"
            ).max(initial=0)
            <= 1
        ), what
    else:
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
        bound = 100 * np.finfo(ours.dtype).eps * scale
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=bound, err_msg=what)


def compare(device, calls, *inputs, exact=False, **options):
    """Each call is (name, args, kwargs), and is given each input as its first argument.

    `exact` may list the names for which it holds. `options` are those of `hr.jit`.
    """

    @hr.jit(device=device, **options)
    def all_calls(x):
        return [getattr(ndimage, name)(x, *args, **kwargs) for name, args, kwargs in calls]

    for x in inputs:
        for ours, (name, args, kwargs) in zip(all_calls(x), calls, strict=True):
            theirs = getattr(scipy_ndimage, name)(x, *args, **kwargs)
            is_exact = name in exact if isinstance(exact, list) else exact
            assert_same(ours, theirs, is_exact, f"{name} of {x.dtype}{x.shape}, {args}, {kwargs}")


def refused_alike(name, *args, **kwargs):
    """We raise what SciPy does, as an `hr.Error`."""
    with pytest.raises(Exception) as theirs:  # noqa: B017, PT011
        getattr(scipy_ndimage, name)(*args, **kwargs)
    with pytest.raises(theirs.type) as ours:
        getattr(ndimage, name)(*args, **kwargs)
    assert isinstance(ours.value, hr.Error)
