"""The filters of `scipy.ndimage`, on a GPU or the CPU. Under `hr.jit` they fuse."""

from ._linear import laplace

__all__ = [
    "laplace",
]
