"""Fused pipelines over NumPy, PyTorch, CuPy and JAX arrays, on a GPU or the CPU.

@hr.stencil
def blur(a):
    return (a[0, -1] + a + a[0, 1]) / 3

y = blur(image)
"""

from . import flowshop, ndimage, random
from ._code import Header, Operator, Struct
from ._core import Plan, Trace, set_thread_count, thread_count
from ._elements import Element
from ._errors import CapacityExceeded, CompileError, Error, InternalError, OutOfMemory, TraceError
from ._fields import Field, Param, Size, maximum, minimum
from ._jit import Jit, jit
from ._loops import iterate
from ._machine import Statistics, statistics, system_info
from ._pipeline import Emitted, Pipeline, Until, until
from ._points import Observation, inject, record, snapshot
from ._program import Program, Tuning, compile
from ._reads import (
    Map,
    Read,
    around,
    at,
    broadcast,
    enlarge,
    pad,
    pick,
    position,
    shrink,
    slice,
    step,
    whole,
)
from ._sample import sample
from ._scatter import scatter
from ._stencil import Stencil, stencil
from ._sweep import sweep
from ._symbolic import index

__all__ = [
    "CapacityExceeded",
    "CompileError",
    "Element",
    "Emitted",
    "Error",
    "Field",
    "Header",
    "InternalError",
    "Jit",
    "Map",
    "Observation",
    "Operator",
    "OutOfMemory",
    "Param",
    "Pipeline",
    "Plan",
    "Program",
    "Read",
    "Size",
    "Statistics",
    "Stencil",
    "Struct",
    "Trace",
    "TraceError",
    "Tuning",
    "Until",
    "around",
    "at",
    "broadcast",
    "compile",
    "enlarge",
    "flowshop",
    "index",
    "inject",
    "iterate",
    "jit",
    "maximum",
    "minimum",
    "pad",
    "pick",
    "position",
    "ndimage",
    "random",
    "record",
    "sample",
    "scatter",
    "set_thread_count",
    "shrink",
    "slice",
    "snapshot",
    "statistics",
    "stencil",
    "step",
    "sweep",
    "system_info",
    "thread_count",
    "until",
    "whole",
]
