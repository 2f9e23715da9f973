"""Stages that are Python functions of one element."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, overload

import numpy as np

from ._context import active_formula, active_trace
from ._errors import Error
from ._fields import Field
from ._formulas import Border, Formula, journal_for
from ._jit import Jit
from ._leaves import leaves_of, map_leaves
from ._reads import Edges, edge_number
from ._stores import is_store
from ._symbolic import Symbolic, Uniform, is_array_type, known, mistake

EdgeOption = Edges | Mapping[str, Edges]


class Stencil(Jit):
    """The result of `stencil`."""

    def __init__(
        self, function: Callable[..., Any], edge: EdgeOption = "clamp", fill: Any = None
    ) -> None:
        super().__init__(function)
        self._edge, self._fill = (dict(o) if isinstance(o, Mapping) else o for o in (edge, fill))
        named = {name for each in (edge, fill) if isinstance(each, Mapping) for name in each}
        if named and all(each.kind != each.VAR_KEYWORD for each in self._parameters):
            for name in sorted(named - {each.name for each in self._parameters}):
                raise Error(
                    f"stencil '{self._name}' has no argument {name!r}, which an option names"
                )
        rules = [border_of(self._edge, None, name)[0] for name in ("", *named)]
        if fill is not None and edge_number("constant") not in leaves_of(rules):
            raise Error(f"stencil '{self._name}' has a fill, which needs edge='constant'")

    def _again(self) -> Callable[..., Jit]:
        return functools.partial(Stencil, edge=self._edge, fill=self._fill)

    def _body(self, args: Any, kwargs: Any) -> Any:
        leaves = leaves_of((args, kwargs))
        fields = [leaf for leaf in leaves if isinstance(leaf, Field)]
        has_elements = any(
            isinstance(leaf, Symbolic) and not isinstance(leaf, Field | Uniform) for leaf in leaves
        )
        if active_formula.get() is not None and (has_elements or not fields):
            return self._function(*args, **kwargs)
        trace = active_trace.get()
        if not fields:
            where = "an array or a field" if trace else "a field"
            raise mistake(f"stencil '{self._name}' needs {where}, which gives it a shape")
        name = self._name if self._name.isidentifier() else "stencil"
        formula = Formula(journal_for(fields[0]), name)

        def elements(argument: Any, name: str) -> Any:
            border = border_of(self._edge, self._fill, name.partition("[")[0])
            return map_leaves(
                argument,
                lambda leaf, _: formula.argument(leaf, border) if _has_elements(leaf) else leaf,
            )

        args = list(map(elements, args, self._argument_names(len(args))))
        kwargs = {name: elements(argument, name) for name, argument in kwargs.items()}
        return formula.add_stage(lambda: self._function(*args, **kwargs))


def _has_elements(leaf: Any) -> bool:
    return isinstance(leaf, Field) or is_array_type(type(leaf)) or is_store(leaf)  # type: ignore[arg-type]


def border_of(edge: Any, fill: Any, name: str = "") -> Border:
    edge = edge.get(name, "clamp") if isinstance(edge, dict) else edge
    fill = known(fill.get(name) if isinstance(fill, dict) else fill)
    if isinstance(fill, np.generic):
        fill = fill.item()
    if type(fill) not in (type(None), bool, int, float, complex):
        raise TypeError(f"a fill is a number, not {type(fill).__name__}")
    rules = edge_number(edge) if isinstance(edge, str) else [edge_number(each) for each in edge]
    return rules, 0 if fill is None else fill


@overload
def stencil(
    function: Callable[..., Any], /, *, edge: EdgeOption = "clamp", fill: Any = None
) -> Stencil: ...
@overload
def stencil(
    *, edge: EdgeOption = "clamp", fill: Any = None
) -> Callable[[Callable[..., Any]], Stencil]: ...
def stencil(function: Any = None, /, *, edge: EdgeOption = "clamp", fill: Any = None) -> Any:
    """Makes a stage of a function of one element, in which `a[dy, dx]` is a neighbour of `a`.

    Called on arrays it runs at once; on fields it adds a stage. `edge` is a rule, a list with one
    an axis, or a dict of those by argument name. `fill` is the value beyond a constant edge.
    """
    if function is None:
        return functools.partial(Stencil, edge=edge, fill=fill)
    return Stencil(function, edge, fill)
