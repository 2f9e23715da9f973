"""Refuses arrays that mean more than their memory holds."""

import functools
from typing import Any

from ._errors import Error

# By the attribute that NumPy, Astropy, Pint and PyTorch give the class.
_MASKED = "is a masked array, whose mask would be lost; fill it, or give the mask as an input"
_MEASURED = "has a unit, which would be lost; give its plain values"
_BEYOND_MEMORY = {"mask": _MASKED, "unit": _MEASURED, "units": _MEASURED}


@functools.cache
def _objection_to(kind: type) -> str | None:
    if hasattr(kind, "get_mask"):
        return _MASKED
    for name, objection in _BEYOND_MEMORY.items():
        # In pandas, `mask` is a method.
        if hasattr(kind, name) and not callable(getattr(kind, name)):
            return objection
    return None


def require_plain(value: Any, what: str) -> None:
    """Also of the items of lists, which NumPy would strip as it joins them."""
    if objection := _objection_to(type(value)):  # type: ignore[arg-type]
        raise Error(f"{what} {objection}")
    if isinstance(value, list | tuple):
        for item in value:
            if type(item) not in (int, float):
                require_plain(item, what)
