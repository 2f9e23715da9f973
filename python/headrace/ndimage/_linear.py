"""Weighted sums of neighbours."""

from __future__ import annotations

from typing import Any

from ._calls import native


def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> Any:
    """The sum of the second differences along the axes."""
    return native("laplace")({"input": input}, output, mode=mode, cval=cval, axes=axes)
