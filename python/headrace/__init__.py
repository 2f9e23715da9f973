"""Fused pipelines over NumPy, PyTorch, CuPy and JAX arrays, on a GPU or the CPU.

p = hr.Pipeline()
x = p.input("x", "float32", rank=2)
p.output("y", p.stage("return a(0, -1) + a(0, 1);", dtype="float32", a=hr.around(x, 1)))
y = hr.compile(p).run(x=image)["y"]
"""

from . import flowshop
from ._code import Header, Operator, Struct
from ._core import Plan, Trace, set_thread_count, thread_count
from ._elements import Element
from ._errors import CapacityExceeded, CompileError, Error, InternalError, OutOfMemory
from ._fields import Field, Param, Size, maximum, minimum
from ._machine import Statistics, statistics, system_info
from ._pipeline import Emitted, Pipeline, Until, until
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

__all__ = [
    "CapacityExceeded",
    "CompileError",
    "Element",
    "Emitted",
    "Error",
    "Field",
    "Header",
    "InternalError",
    "Map",
    "Operator",
    "OutOfMemory",
    "Param",
    "Pipeline",
    "Plan",
    "Program",
    "Read",
    "Size",
    "Statistics",
    "Struct",
    "Trace",
    "Tuning",
    "Until",
    "around",
    "at",
    "broadcast",
    "compile",
    "enlarge",
    "flowshop",
    "maximum",
    "minimum",
    "pad",
    "pick",
    "position",
    "set_thread_count",
    "shrink",
    "slice",
    "statistics",
    "step",
    "system_info",
    "thread_count",
    "until",
    "whole",
]
