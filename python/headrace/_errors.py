"""The exceptions that the library's own become."""

from typing import Any

import numpy as np

_AxisError: Any = getattr(np, "exceptions", np).AxisError  # NumPy 1.25 moved it


class Error(Exception):
    """A request that cannot be met. The message names the cause."""

    __module__ = "headrace"


class CompileError(Error):
    """A stage did not compile. The message opens with the place in your text."""

    __module__ = "headrace"


class TraceError(Error, TypeError):
    """A formula or an operation on fields cannot be traced. The message opens with your line."""

    __module__ = "headrace"


class OutOfMemory(Error, MemoryError):
    """The device, or `memory_limit`, leaves too little memory."""

    __module__ = "headrace"


class CapacityExceeded(Error):
    """An `emit` had more items than its capacity. `needed` is the capacity that would do."""

    __module__ = "headrace"

    def __init__(self, message: str, needed: int = 0) -> None:
        super().__init__(message)
        self.needed = needed


class ArgumentRuntimeError(Error, RuntimeError):
    """A filter refuses an argument. This and the next three are also what SciPy raises."""


class ArgumentValueError(Error, ValueError):
    pass


class ArgumentTypeError(Error, TypeError):
    pass


class ArgumentAxisError(Error, _AxisError):
    pass


class InternalError(Exception):
    """A fault in Headrace itself."""

    __module__ = "headrace"
