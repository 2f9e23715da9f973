"""Finds all that a traced function may have read besides its arguments, to notice a change."""

from __future__ import annotations

import collections
import dis
import functools
import os
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._arrays import Jax, Torch, library_of
from ._stores import is_store
from ._symbolic import Symbolic

# A function of no arguments, and what it gave.
Watch = tuple[Callable[[], Any], Any]

_MOST_WATCHES = 4096
_MOST_COMPARED_BYTES = 1 << 20
_STEADY_PACKAGES = {
    "headrace",
    "numpy",
    "scipy",
    "ml_dtypes",
    "torch",
    "cupy",
    "cupyx",
    "jax",
    "jaxlib",
}
_HEAP_TYPE = 1 << 9
_PLAIN = (type(None), int, float, complex, str, bytes, range, np.generic, np.dtype, Symbolic)
# With one of these, code may read an attribute that it does not name.
_INTROSPECTION = {"__dict__", "vars", "getattr", "asdict", "astuple", "replace", "globals"}
_OF_DATACLASSES = {"__init__", "__eq__", "__hash__", "__setattr__", "__delattr__"}
_MISSING = object()


def _is_steady(module: Any) -> bool:
    """Of Python itself or an array library. A user's file may have a name such as wave.py."""
    package = module.partition(".")[0] if isinstance(module, str) else ""
    if package not in sys.stdlib_module_names or package == "__main__":
        return package in _STEADY_PACKAGES
    path = getattr(sys.modules.get(package), "__file__", None)
    return path is None or path.startswith(os.path.dirname(dis.__file__))


@functools.lru_cache(1024)
def _names_in(code: types.CodeType) -> tuple[set[str], set[str], set[str]]:
    """Its globals, the modules that it imports, and all that could name an attribute."""
    loaded, imported, attributes = set[str](), set[str](), set[str]()
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if isinstance(name, types.CodeType):
            for own, inner in zip((loaded, imported, attributes), _names_in(name), strict=True):
                own |= inner
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            loaded.add(name)
        elif instruction.opname == "IMPORT_NAME":
            imported.add(name)
        elif instruction.opname.startswith(("STORE_", "DELETE_")):
            continue
        elif isinstance(name, str) and instruction.opcode in (*dis.hasname, *dis.hasconst):
            attributes.add(name)
    return loaded, imported, attributes


def _hooks_in(namespace: Any) -> set[str]:
    """A class's methods that run without being named. A dataclass's own name all its fields."""
    hooks = {name for name, value in namespace.items() if isinstance(value, types.FunctionType)}
    hooks = {name for name in hooks if name.startswith("__")} - {"__repr__", "__str__"}
    return hooks - _OF_DATACLASSES if "__dataclass_fields__" in namespace else hooks


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


class _Search:
    def __init__(self) -> None:
        self.watches: list[Watch] = []
        # Arrays that are too large to compare, or cannot be.
        self.opaque: list[Any] = []
        self._waiting: list[Any] = []
        self._seen: dict[int, Any] = {}
        self._watched: set[tuple[int, str]] = set()
        self._attributes: set[str] = set()
        # Namespaces. A function's attributes are like a module's.
        self._modules: list[Any] = []
        self._classes: list[Any] = []
        self._instances: list[tuple[Any, bool]] = []

    def run(self, roots: Iterable[Any]) -> None:
        self._waiting += roots
        while self._waiting and len(self.watches) <= _MOST_WATCHES:
            value = self._waiting.pop()
            if not isinstance(value, _PLAIN) and id(value) not in self._seen:
                self._seen[id(value)] = value
                self._visit(value)
            if not self._waiting:
                self._watch_attributes()

    def _watch(self, function: Callable[..., Any], *arguments: Any) -> None:
        get = functools.partial(function, *arguments)
        self.watches.append((get, get()))
        self._waiting.append(self.watches[-1][1])

    def _watch_entries(self, namespace: Any, names: Iterable[str]) -> None:
        for name in list(names):
            if (id(namespace), name) not in self._watched and len(self.watches) <= _MOST_WATCHES:
                self._watched.add((id(namespace), name))
                self._watch(namespace.get, name, _MISSING)

    def _watch_attributes(self) -> None:
        """Of all namespaces so far, those that any code so far names."""
        introspects = not self._attributes.isdisjoint(_INTROSPECTION)
        of_classes = {name for names in self._classes for name in names} & self._attributes
        for namespace in self._modules:
            self._watch_entries(namespace, self._attributes.intersection(namespace))
        for namespace in self._classes:
            self._watch_entries(namespace, (of_classes & namespace.keys()) | _hooks_in(namespace))
        for namespace, hides_reads in self._instances:
            # An instance may come to hide what its class has.
            named = self._attributes.intersection(namespace) | of_classes
            self._watch_entries(
                namespace, {*named, *(namespace if hides_reads or introspects else ())}
            )

    def _visit(self, value: Any) -> None:
        if isinstance(value, types.FunctionType):
            self._visit_function(value)
        elif isinstance(value, types.ModuleType):
            if not _is_steady(value.__name__):
                self._modules.append(vars(value))
        elif isinstance(value, type):
            is_nameless = value.__module__ == "builtins" and value.__flags__ & _HEAP_TYPE
            if is_nameless or not _is_steady(value.__module__):
                self._classes.append(vars(value))
                self._waiting += value.__bases__
        elif hasattr(type(value), "__dlpack__") or is_store(value):
            self._visit_array(value)
        else:
            self._visit_object(value)

    def _visit_function(self, function: types.FunctionType) -> None:
        is_steady = _is_steady(function.__globals__.get("__name__"))
        for cell in function.__closure__ or ():
            if _contents(cell) is _MISSING:
                self._watch(_contents, cell)
            else:
                self._watch(getattr, cell, "cell_contents")
        if is_steady:
            return
        self._watch(getattr, function, "__code__")
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self._watch(getattr, function, name)
        loaded, imported, attributes = _names_in(function.__code__)
        self._attributes |= attributes | (loaded & _INTROSPECTION)
        self._modules.append(vars(function))
        scope = function.__globals__
        self._watch_entries(scope, scope if "globals" in loaded else loaded)
        self._waiting += [sys.modules.get(name) for name in imported]

    def _visit_array(self, array: Any) -> None:
        library = library_of(type(array))  # type: ignore[arg-type]
        if isinstance(array, np.ndarray) and array.nbytes <= _MOST_COMPARED_BYTES:
            self._watch(array.tobytes)
        elif isinstance(library, Torch) and not array.is_inference():
            self._watch(getattr, array, "_version")
        elif not isinstance(library, Jax):
            self.opaque.append(array)

    def _visit_object(self, value: Any) -> None:
        kind = type(value)
        if isinstance(value, tuple | frozenset):
            self._waiting += value
        elif isinstance(value, list | set | dict | collections.deque | bytearray):
            self._watch(tuple, value)
            if isinstance(value, dict):
                self._watch(tuple, value.values())
        elif isinstance(value, functools.partial):
            self._waiting += [value.func, value.args, value.keywords]
        elif isinstance(value, property):
            self._waiting.append(value.fget)
        elif isinstance(value, types.MethodType | staticmethod | classmethod):
            self._waiting += [value.__func__, getattr(value, "__self__", None)]
        elif isinstance(value, types.BuiltinMethodType):
            self._waiting.append(value.__self__)
        if kind.__module__.partition(".")[0] == __package__:
            self._waiting += getattr(value, "_watched", ())
            return
        self._waiting.append(kind)
        if isinstance(getattr(value, "__dict__", None), dict):
            hides_reads = any(hasattr(kind, name) for name in ("__getattr__", "__getitem__"))
            self._instances.append((vars(value), hides_reads or "__wrapped__" in vars(value)))
        for base in kind.__mro__:
            for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
                if isinstance(slot, types.MemberDescriptorType):
                    self._watch(getattr, value, name, _MISSING)


def watches_for(roots: Iterable[Any]) -> list[Watch] | None:
    """None if a change could go unnoticed."""
    search = _Search()
    search.run(roots)
    return None if search.opaque or len(search.watches) > _MOST_WATCHES else search.watches


def renew(watches: list[Watch]) -> None:
    """Takes the present values as those to compare with."""
    watches[:] = [(get, get()) for get, _ in watches]
