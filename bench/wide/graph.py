"""A workload, written once as Python functions of one element and traced into a small graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Edge = Literal["clamp", "constant", "wrap"]
Offset = tuple[int, ...]


@dataclass(eq=False)
class Field:
    dtype: str
    rank: int


@dataclass(eq=False)
class Stage:
    reads: list[Field]
    edge: Edge
    taps: list[set[Offset]]  # empty for a read that is gathered from
    lines: list[tuple[str, str, tuple[Any, ...]]] = field(
        default_factory=list
    )  # op, kind, arguments
    results: list["Value"] = field(default_factory=list)
    outputs: list[Field] = field(default_factory=list)
    _seen: dict[Any, "Value"] = field(default_factory=dict)

    def add(self, op: str, kind: str, *arguments: Any) -> "Value":
        key = (op, *(("v", a.index) if isinstance(a, Value) else repr(a) for a in arguments))
        if key not in self._seen:
            self._seen[key] = Value(self, len(self.lines), kind)
            self.lines.append((op, kind, arguments))
        return self._seen[key]


@dataclass(eq=False)
class Fold:
    """`sum` over all axes, or `cumsum` along one."""

    op: str
    source: Field
    axis: int
    outputs: list[Field]


def _apply(op: str, *arguments: Any, kind: str | None = None) -> "Value":
    owner = next(a for a in arguments if isinstance(a, Value)).stage
    real = any(isinstance(a, float) or getattr(a, "kind", "") == "real" for a in arguments)
    return owner.add(op, kind or ("real" if real else "int"), *arguments)


def _binary(op: str, kind: str | None = None, swap: bool = False) -> Callable[..., "Value"]:
    return lambda a, b: _apply(op, *((b, a) if swap else (a, b)), kind=kind)


@dataclass(eq=False)
class Value:
    stage: Stage
    index: int
    kind: str  # real, int or bool

    __add__, __sub__, __mul__, __truediv__ = map(_binary, "+-*/")
    __radd__, __rsub__, __rmul__, __rtruediv__ = (_binary(op, swap=True) for op in "+-*/")
    __lt__, __gt__, __le__, __ge__, equals, __and__, __or__ = (
        _binary(op, "bool") for op in ("<", ">", "<=", ">=", "==", "&", "|")
    )


def where(test: Value, yes: Any, no: Any) -> Value:
    return _apply("where", test, yes, no)


def minimum(a: Value, b: Any) -> Value:
    return _apply("minimum", a, b) if isinstance(b, Value) else where(a < b, a, b)


def maximum(a: Value, b: Any) -> Value:
    return _apply("maximum", a, b) if isinstance(b, Value) else where(a > b, a, b)


def _unary(op: str, kind: str) -> Callable[[Value], Value]:
    return lambda a: _apply(op, a, kind=kind)


exp, sqrt, floor, fabs, real = (
    _unary(op, "real") for op in ("exp", "sqrt", "floor", "abs", "real")
)
integer = _unary("integer", "int")


def total(terms: Any) -> Any:
    first, *rest = terms
    return sum(rest, first)


@dataclass
class Read:
    """A stage's argument for a field: `a()`, `a(dy, dx)`, `a[y, x]`, `a.position(axis)`."""

    stage: Stage
    index: int

    @property
    def rank(self) -> int:
        return self.stage.reads[self.index].rank

    @property
    def _kind(self) -> str:
        return "real" if "float" in self.stage.reads[self.index].dtype else "int"

    def __call__(self, *offset: int) -> Value:
        offset = offset or (0,) * self.rank
        self.stage.taps[self.index].add(offset)
        return self.stage.add("load", self._kind, self.index, offset)

    def along(self, axis: int, distance: int) -> Value:
        return self(*(distance * (a == axis) for a in range(self.rank)))

    def __getitem__(self, indices: tuple[Value, ...]) -> Value:
        return self.stage.add("gather", self._kind, self.index, *indices)

    def position(self, axis: int) -> Value:
        return self.stage.add("position", "int", axis)


@dataclass
class Workload:
    name: str
    body: Callable[..., Any]
    shape: tuple[int, ...]
    inputs: Sequence[
        tuple[str, float, float]
    ]  # dtype and range of values; a loop's fields come first
    steps: int = 0
    batched: bool = False  # the first axis counts frames
    scalars: int = 0  # how many of the inputs, from the first, have rank 0
    library: Callable[..., Any] | None = None  # the same by (scipy.ndimage or its twin, *arrays)

    def shrunk(self, times: int) -> "Workload":
        """With so many times fewer elements."""
        each = times ** (1 / len(self.shape))
        return replace(self, shape=tuple(max(min(n, 17), round(n / each)) for n in self.shape))

    def trace(self) -> "Graph":
        global _graph
        rank = len(self.shape) - self.batched
        fields = [Field(t, rank * (i >= self.scalars)) for i, (t, _, _) in enumerate(self.inputs)]
        _graph = Graph(fields, "float64" if fields[-1].dtype == "float64" else "float32", rank)
        results = self.body(*fields)
        _graph.results = list(results) if isinstance(results, tuple | list) else [results]
        return _graph


@dataclass
class Graph:
    inputs: list[Field]
    real: str
    rank: int
    nodes: list[Stage | Fold] = field(default_factory=list)
    results: list[Field] = field(default_factory=list)


_graph: Graph
WORKLOADS: dict[str, Workload] = {}


def workload(
    shape: tuple[int, ...], inputs: Sequence[tuple[str, float, float]], **options: Any
) -> Any:
    def register(body: Callable[..., Any]) -> Callable[..., Any]:
        name = body.__name__.replace("_", "-")
        WORKLOADS[name] = Workload(name, body, shape, inputs, **options)
        return body

    return register


def stage(
    function: Callable[..., Any], *reads: Field, edge: Edge = "clamp", dtype: str = ""
) -> Any:
    node = Stage(list(reads), edge, [set() for _ in reads])
    results = function(*(Read(node, i) for i in range(len(reads))))
    several = isinstance(results, tuple | list)
    node.results = list(results) if several else [results]
    node.outputs = [Field(dtype or _graph.real, max(r.rank for r in reads)) for _ in node.results]
    _graph.nodes.append(node)
    return tuple(node.outputs) if several else node.outputs[0]


def fold(op: str, source: Field, axis: int = 0) -> Field:
    result = Field(source.dtype, 0 if op == "sum" else source.rank)
    _graph.nodes.append(Fold(op, source, axis, [result]))
    return result


def window(taps: set[Offset]) -> list[tuple[int, int]]:
    return [(min(0, *column), max(0, *column)) for column in zip(*taps, strict=False)]
