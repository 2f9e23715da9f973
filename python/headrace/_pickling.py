"""The version of pickled forms, and those of the extension's own classes."""

import copyreg
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

from ._core import Plan, Trace
from ._errors import Error

# Pickles name this package's classes and functions. A change to those, or to what they take, needs
# a new version.
VERSION = 1

Reduced: TypeAlias = tuple[Callable[..., Any], tuple[Any, ...]]


def versioned(make: Callable[..., Any], *arguments: Any) -> Reduced:
    """For `__reduce__`. The version is checked before anything else is looked up."""
    return _restore, (_Version(), make, arguments)


class _Version:
    def __reduce__(self) -> Reduced:
        return _require_version, (VERSION,)


def _require_version(version: int) -> None:
    if version != VERSION:
        raise Error(f"the pickle has version {version}, but this Headrace reads version {VERSION}")


def _restore(_version: None, make: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return make(*arguments)


def _plan_from(json: str) -> Plan:
    return Plan.from_json(json)


def _refuse_trace(trace: Trace) -> NoReturn:
    raise TypeError("a Trace records one process, so neither it nor its programs can be pickled")


copyreg.pickle(Plan, lambda plan: versioned(_plan_from, plan.to_json()))
copyreg.pickle(Trace, _refuse_trace)
