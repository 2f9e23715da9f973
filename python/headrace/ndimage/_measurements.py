"""Statistics of labelled regions, and Otsu's threshold."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from .._dask import streamed
from .._errors import ArgumentTypeError, ArgumentValueError
from .._fields import Field
from .._formulas import field_in, journal_for
from .._leaves import element_of_array
from .._symbolic import Uniform
from ._calls import Filter, Kept, add, as_array, native
from ._operands import run_time_size

# A total for each number up to this costs less than a search for the labels.
_FEW_LABELS = 1 << 20


def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The sum over each label in `index`; without that, over all positive labels together."""
    return _measure("sum_labels", input, labels, index)


def mean(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean of each region, which is given as for `sum_labels`. An empty one's is NaN."""
    return _measure("mean", input, labels, index)


def variance(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Each region's mean squared distance from its mean."""
    return _measure("variance", input, labels, index)


def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The square root of `variance`."""
    return _measure("standard_deviation", input, labels, index)


def minimum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The least element of each region. A label in `index` that does not occur gives 0."""
    return _measure("minimum_labels", input, labels, index)


def maximum(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The greatest element of each region. A label in `index` that does not occur gives 0."""
    return _measure("maximum_labels", input, labels, index)


def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """A tuple of coordinates, or a list of those with one for each label in `index`.

    Under `jit` it is always a tuple, of fields with the shape of `index`.
    """
    centre = _measure("center_of_mass", input, labels, index)
    if isinstance(centre[0], Field) or centre[0].ndim == 0:
        return centre
    on_host = (each if isinstance(each, np.ndarray) else np.array(each.tolist()) for each in centre)
    return list(zip(*(each.T for each in on_host), strict=True))


def threshold_otsu(image: Any = None, nbins: int = 256, *, hist: Any = None) -> Any:
    """As scikit-image's: the elements above the result are the foreground.

    Instead of an image it takes `hist`: counts, or a pair of those and the centres of their bins.
    """
    if hist is not None:
        counts, centres = hist if isinstance(hist, tuple | list) else (hist, None)
        return _scalar(native("threshold_otsu_of", False)({"counts": counts, "centres": centres}))
    if image is None:
        raise ArgumentTypeError("threshold_otsu needs an image or hist")
    image = streamed(as_array(image))
    if not isinstance(image, Field) and 0 in image.shape:
        raise ArgumentValueError("an empty image has no threshold")
    threshold = _scalar(native("threshold_otsu", False)({"input": image}, nbins=nbins))
    if not isinstance(threshold, Field) and math.isnan(threshold):
        raise ArgumentValueError("an image with NaN or an infinity has no threshold")
    return threshold


def _measure(name: str, input: Any, labels: Any, index: Any) -> Any:
    arrays = {"input": streamed(as_array(input))}
    if labels is not None:
        arrays["labels"] = streamed(as_array(labels))
        _require_broadcast(*arrays.values())
    if labels is not None and index is not None:
        arrays["index"] = index if isinstance(index, Uniform) else streamed(as_array(index))
    shape = getattr(arrays.get("index"), "shape", ())
    is_traced = any(isinstance(each, Field) for each in arrays.values())
    options = _search_for(arrays["index"]) if shape else {}
    is_flattened = len(shape) > 1 and "longest" in options and not is_traced
    if is_flattened:
        arrays["index"] = arrays["index"].reshape(-1)
    counts = not shape and not is_traced and name in ("minimum_labels", "maximum_labels")
    results = _measurement(name)(arrays, counts=counts, **options)
    if counts and results[-1] == 0:
        raise ArgumentValueError(f"a region without elements has no {name.partition('_')[0]}")
    results = [_scalar(each.reshape(shape) if is_flattened else each) for each in results]
    return tuple(results) if name == "center_of_mass" else results[0]


def _require_broadcast(input: Any, labels: Any) -> None:
    if isinstance(input, Field) or isinstance(labels, Field) or input.shape == labels.shape:
        return
    try:
        np.broadcast_shapes(input.shape, labels.shape)
    except ValueError:
        shapes = tuple(input.shape), tuple(labels.shape)
        raise ArgumentValueError("input has the shape {}, but labels {}".format(*shapes)) from None


def _search_for(index: Any) -> dict[str, int]:
    """What is known of `index`, in powers of two, so that few calls are traced anew."""
    count = int(math.prod(index.shape))
    if count == 0:
        return {"below": 1}
    if isinstance(index, Field):
        return {"longest": count}
    if element_of_array(index.dtype)._numpy.kind in "biu" and index.min() >= 0:
        highest = int(index.max())
        if highest < max(_FEW_LABELS, 4 * count):
            return {"below": 1 << highest.bit_length()}
    return {"longest": 1 << (count - 1).bit_length()}


@functools.cache
def _measurement(name: str) -> Filter:
    def body(counts: bool, below: int | None = None, **given: Any) -> list[Field]:
        journal = journal_for(next(each for each in given.values() if isinstance(each, Field)))
        for key in sorted(given.keys() - {"longest"}):
            given[key] = field_in(journal, given[key])
        given["below"] = Kept(run_time_size(below, "labels"))
        return add(name, **given) + (add("count_labels", **given) if counts else [])

    return Filter(body, name, keeps_shape=False)


def _scalar(result: Any) -> Any:
    return result[()] if isinstance(result, np.ndarray) else result
