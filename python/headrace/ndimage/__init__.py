"""The filters of `scipy.ndimage`, on a GPU or the CPU. Under `hr.jit` they fuse."""

from ._interpolation import (
    affine_transform,
    map_coordinates,
    rotate,
    shift,
    spline_filter,
    spline_filter1d,
    zoom,
)
from ._linear import laplace
from ._measurements import (
    center_of_mass,
    maximum,
    mean,
    minimum,
    standard_deviation,
    sum_labels,
    threshold_otsu,
    variance,
)

__all__ = [
    "affine_transform",
    "center_of_mass",
    "laplace",
    "map_coordinates",
    "maximum",
    "mean",
    "minimum",
    "rotate",
    "shift",
    "spline_filter",
    "spline_filter1d",
    "standard_deviation",
    "sum_labels",
    "threshold_otsu",
    "variance",
    "zoom",
]
