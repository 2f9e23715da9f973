"""Turns a traced workload into each contender, which compiles and gives a function to run."""

import ctypes
import math
import subprocess
import sys
import tempfile
import types
from collections.abc import Callable
from typing import Any

import numpy as np
from graph import Field, Fold, Graph, Stage, Value, Workload, window

Run = Callable[[], list[Any]]
CPP = {"float32": "float", "float64": "double", "uint8": "unsigned char", "int16": "short"}


def cpp_lines(
    node: Stage, real: str, source: Callable[[str, tuple[Any, ...], list[str]], str]
) -> str:
    """The stage's arithmetic; `source` spells a load, a gather or a position."""
    f = "f" * (real == "float32")
    spelt = {"real": CPP[real], "int": "int", "bool": "bool"}
    text = ""
    for index, (op, kind, arguments) in enumerate(node.lines):
        a = [
            f"v{x.index}" if isinstance(x, Value) else f"{x!r}{f * isinstance(x, float)}"
            for x in arguments
        ]
        if op in ("load", "gather", "position"):
            value = source(op, arguments, a)
        elif op == "where":
            value = "{} ? {} : {}".format(*a)
        elif op in ("minimum", "maximum"):
            choice = f"{a[0]} {'<' if op == 'minimum' else '>'} {a[1]} ? {a[0]} : {a[1]}"
            value = f"f{op[:3]}{f}({a[0]}, {a[1]})" if kind == "real" else choice
        elif op in ("real", "integer"):
            value = f"{spelt[kind]}({a[0]})"
        elif op.isalpha():
            value = f"{'fabs' if op == 'abs' else op}{f}({a[0]})"
        else:
            value = f"{a[0]} {op} {a[1]}"
        text += f"const {spelt[kind]} v{index} = {value};\n"
    return text


def stepped(work: Workload, step: Callable[..., list[Any]], arrays: list[Any]) -> list[Any]:
    for _ in range(work.steps or 1):
        results = step(*arrays)
        arrays = [*results, *arrays[len(results) :]]
    return results


def pipeline(work: Workload, graph: Graph) -> Any:
    """Headrace's pipeline, with bodies as text and every window and tap declared exactly."""
    import headrace as hr

    p = hr.Pipeline()

    def source(op: str, arguments: tuple[Any, ...], a: list[str]) -> str:
        if op == "position":
            return f"int(at[{a[0]}])"
        return f"a{a[0]}({', '.join(map(str, arguments[1]) if op == 'load' else a[1:])})"

    def build(*given: Any) -> tuple[Any, ...]:
        made = dict(zip(graph.inputs, [*given, *inputs[len(given) :]], strict=False))
        for node in graph.nodes:
            if isinstance(node, Fold):
                field = made[node.source]
                made[node.outputs[0]] = (
                    p.reduce("sum", field)
                    if node.op == "sum"
                    else p.scan("sum", field, [node.axis])
                )
                continue
            reads: dict[str, Any] = {}
            if any(op == "position" for op, _, _ in node.lines):
                reads["at"] = hr.position()
            for i, (read, taps) in enumerate(zip(node.reads, node.taps, strict=False)):
                if not taps:
                    reads[f"a{i}"] = hr.whole(made[read])
                elif any(map(any, taps)):
                    full = len(taps) == math.prod(high - low + 1 for low, high in window(taps))
                    reads[f"a{i}"] = hr.around(
                        made[read], window(taps), node.edge, taps=None if full else sorted(taps)
                    )
                else:
                    reads[f"a{i}"] = made[read]
            shape = None if any(node.taps) else made[node.reads[0]].shape
            values = ", ".join(
                f"({CPP[o.dtype]})v{r.index}"
                for o, r in zip(node.outputs, node.results, strict=False)
            )
            text, dtypes = cpp_lines(node, graph.real, source), [o.dtype for o in node.outputs]
            if len(dtypes) == 1:
                made[node.outputs[0]] = p.stage(
                    f"{text}return {values};", dtype=dtypes[0], shape=shape, **reads
                )
            else:
                made.update(
                    zip(
                        node.outputs,
                        p.stages(
                            f"{text}return {{{values}}};", dtypes=dtypes, shape=shape, **reads
                        ),
                        strict=False,
                    )
                )
        return tuple(made[r] for r in graph.results)

    inputs = [p.input(f"x{i}", f.dtype, rank=f.rank) for i, f in enumerate(graph.inputs)]
    results = (
        p.iterate(work.steps, tuple(inputs[: len(graph.results)]), build) if work.steps else build()
    )
    for i, result in enumerate(results):
        p.output(f"y{i}", result)
    return p


def _element(work: Workload, graph: Graph, node: Stage, tested: int = 9) -> tuple[str, str]:
    """A plain kernel's parameters, and its statements for the element at i0, i1...

    The first `tested` axes meet edges.
    """
    shape = work.shape

    def flat(indices: list[str]) -> str:
        return " + ".join(f"({i}) * {math.prod(shape[k + 1 :])}" for k, i in enumerate(indices))

    def source(op: str, arguments: tuple[Any, ...], a: list[str]) -> str:
        if op == "position":
            return f"i{arguments[0] + work.batched}"
        if op == "gather":
            held = [
                f"{i} < 0 ? 0 : {i} >= {n} ? {n - 1} : {i}"
                for i, n in zip(a[1:], shape[work.batched :], strict=False)
            ]
            return f"a{a[0]}[{flat(['i0'] * work.batched + held)}]"
        if not node.reads[arguments[0]].rank:
            return f"a{a[0]}[0]"
        indices, inside = [], []
        for k, (d, n) in enumerate(zip((0,) * work.batched + arguments[1], shape, strict=False)):
            i = f"i{k} + {d}"
            within = f"{i} >= 0" if d < 0 else f"{i} < {n}"
            if d and k < tested:
                if node.edge == "constant":
                    inside.append(within)
                elif node.edge == "clamp":
                    i = f"{within} ? {i} : {0 if d < 0 else n - 1}"
                else:
                    i = f"{within} ? {i} : {i} + {n if d < 0 else -n}"
            indices.append(i)
        load = f"a{a[0]}[{flat(indices)}]"
        return f"{' && '.join(inside)} ? {load} : 0" if inside else load

    here = flat([f"i{k}" for k in range(len(shape))]) if node.outputs[0].rank else "0"
    parameters = [f"const {CPP[r.dtype]}* __restrict__ a{i}" for i, r in enumerate(node.reads)]
    parameters += [f"{CPP[o.dtype]}* __restrict__ o{i}" for i, o in enumerate(node.outputs)]
    stores = "".join(f"o{i}[{here}] = v{r.index};\n" for i, r in enumerate(node.results))
    return ", ".join(parameters), cpp_lines(node, graph.real, source) + stores


def _by_stage(
    graph: Graph, xp: Any, launch: Callable[[Stage, list[Any]], list[Any]]
) -> Callable[..., list[Any]]:
    last_use = {
        f: n for n in graph.nodes for f in (n.reads if isinstance(n, Stage) else [n.source])
    }

    def step(*arrays: Any) -> list[Any]:
        made = dict(zip(graph.inputs, arrays, strict=False))
        for node in graph.nodes:
            if isinstance(node, Fold):
                x = made[node.source]
                made[node.outputs[0]] = (
                    xp.asarray(x.sum()) if node.op == "sum" else x.cumsum(node.axis - graph.rank)
                )
            else:
                made.update(
                    zip(node.outputs, launch(node, [made[r] for r in node.reads]), strict=False)
                )
            made = {
                f: a for f, a in made.items() if last_use.get(f) is not node or f in graph.results
            }
        return [made[r] for r in graph.results]

    return step


def _replayed(whole: Run) -> Run:
    import torch

    whole()
    torch.cuda.synchronize()
    recording = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recording):
        results = whole()

    def run(keep_alive: object = whole) -> list[Any]:
        recording.replay()
        return results

    return run


def plain_cuda(
    work: Workload, graph: Graph, tensors: list[Any], block: tuple[int, int, int]
) -> Run:
    """As users write CUDA, Warp or Numba: a kernel a stage, a thread an element, in a graph."""
    import cupy
    import torch

    rank = len(work.shape)
    block = (
        (block[0] * block[1] * block[2], 1, 1)
        if rank == 1
        else block
        if rank == 3
        else (block[0], block[1] * block[2], 1)
    )
    grid = tuple(-(-n // b) for n, b in zip(work.shape[::-1], block, strict=False))
    where = "".join(
        f"const int i{rank - 1 - k} = blockIdx.{c} * blockDim.{c} + threadIdx.{c};"
        f"if (i{rank - 1 - k} >= {n}) return;\n"
        for k, (c, n) in enumerate(zip("xyz", work.shape[::-1], strict=False))
    )
    if max(grid[1:], default=0) > 65535:  # CUDA's limit, which a tall, narrow array passes
        size, threads = math.prod(work.shape), math.prod(block)
        grid, block = (-(-size // threads),), (threads, 1, 1)
        where = f"const int i = blockIdx.x * {threads} + threadIdx.x; if (i >= {size}) return;\n"
        for axis, n in enumerate(work.shape):
            where += f"const int i{axis} = i / {math.prod(work.shape[axis + 1 :])} % {n};\n"
    kernels = {}
    for node in graph.nodes:
        if isinstance(node, Stage):
            parameters, body = _element(work, graph, node)
            kernels[node] = cupy.RawKernel(
                f'extern "C" __global__ void k({parameters}) {{{where}{body}}}', "k"
            )
            kernels[node].compile()

    def launch(node: Stage, reads: list[Any]) -> list[Any]:
        outs = [
            torch.empty(work.shape if o.rank else (), dtype=getattr(torch, o.dtype), device="cuda")
            for o in node.outputs
        ]
        with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
            sizes = (grid, block) if node.outputs[0].rank else ((1,), (1,))
            kernels[node](*sizes, tuple(np.uint64(t.data_ptr()) for t in reads + outs))
        return outs

    step = _by_stage(graph, torch, launch)
    return _replayed(lambda: stepped(work, step, tensors))


def plain_cpu(work: Workload, graph: Graph, arrays: list[Any]) -> Run:
    """For the CPU: a vectorised OpenMP loop nest a stage, its interior free of edge tests."""
    *outer, width = work.shape
    last, text, stages = (
        f"i{len(outer)}",
        "#include <math.h>\n",
        [n for n in graph.nodes if isinstance(n, Stage)],
    )
    for number, node in enumerate(stages):
        parameters, at_edge = _element(work, graph, node)
        reach = [(0, 0)] * work.batched + window(
            {o for taps in node.taps for o in taps if o} | {(0,) * graph.rank}
        )
        low, high = -reach[-1][0], width - reach[-1][1]
        inside = " && ".join(
            ["true"]
            + [
                f"i{k} >= {-a} && i{k} < {n - b}"
                for k, ((a, b), n) in enumerate(zip(reach, outer, strict=False))
            ]
        )
        middle = f"\n#pragma omp {'simd' if outer else 'parallel for simd'}\n"
        middle += f"for (int {last} = {low}; {last} < {high}; ++{last})"
        loops = f"#pragma omp parallel for collapse({len(outer)})\n" * bool(outer)
        loops += "".join(f"for (int i{k} = 0; i{k} < {n}; ++i{k})\n" for k, n in enumerate(outer))
        loops += f"""{{ for (int {last} = 0; {last} < {low}; ++{last}) {{{at_edge}}}
            if ({inside}) {{{middle} {{{_element(work, graph, node, 0)[1]}}}}}
            else {{{middle} {{{_element(work, graph, node, len(outer))[1]}}}}}
            for (int {last} = {high}; {last} < {width}; ++{last}) {{{at_edge}}} }}"""
        body = loops if node.outputs[0].rank else at_edge
        text += f'extern "C" void k{number}({parameters}) {{\n{body}}}\n'
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        flags = "-O3 -march=native -mprefer-vector-width=512 -ffast-math -fopenmp"
        flags += " -shared -fPIC -xc++ - -o"
        subprocess.run(["g++", *flags.split(), file.name], input=text, text=True, check=True)
        library = ctypes.CDLL(file.name)
    pool: list[Any] = []  # arrays are used again, so that no run pays for fresh pages

    def spare(out: Field) -> Any:
        shape = work.shape if out.rank else ()
        for i in range(len(pool)):
            if sys.getrefcount(pool[i]) == 2 and (pool[i].shape, pool[i].dtype) == (
                shape,
                out.dtype,
            ):
                return pool[i]
        pool.append(np.empty(shape, out.dtype))
        return pool[-1]

    def launch(node: Stage, reads: list[Any]) -> list[Any]:
        outs = [spare(o) for o in node.outputs]
        library[f"k{stages.index(node)}"](*(ctypes.c_void_p(a.ctypes.data) for a in reads + outs))
        return outs

    step = _by_stage(graph, np, launch)
    return lambda: stepped(work, step, arrays)


def array_step(work: Workload, graph: Graph, xp: Any, **helpers: Any) -> Callable[..., list[Any]]:
    """One step as straight-line array code, with the library's `pad`, `cast` and `arange`."""
    names = {f: f"x{i}" for i, f in enumerate(graph.inputs)}
    lines = []
    for n, node in enumerate(graph.nodes):
        names.update({o: f"f{n}_{i}" for i, o in enumerate(node.outputs)})
        if isinstance(node, Fold):
            call = "sum()" if node.op == "sum" else f"cumsum({node.axis - graph.rank})"
            lines.append(f"f{n}_0 = {names[node.source]}.{call}")
            continue
        rolled = node.edge == "wrap" and xp.__name__ == "torch"
        for i, (read, taps) in enumerate(zip(node.reads, node.taps, strict=False)):
            widths = [(0, 0)] * work.batched + [(-low, high) for low, high in window(taps)]
            padded = any(map(any, taps)) and not rolled
            lines.append(
                f"a{i} = "
                + (f"pad({names[read]}, {widths}, {node.edge!r})" if padded else names[read])
            )
        for index, (op, _, arguments) in enumerate(node.lines):
            a = [f"v{x.index}" if isinstance(x, Value) else repr(x) for x in arguments]
            if op == "load":
                taps, offset = node.taps[arguments[0]], arguments[1]
                cuts = [
                    f"{d - low}:{(d - high) or ''}"
                    for d, (low, high) in zip(offset, window(taps), strict=False)
                ]
                value = f"a{a[0]}[..., {', '.join(cuts)}]" if any(map(any, taps)) else f"a{a[0]}"
                if rolled:
                    moves = [(-d, k - graph.rank) for k, d in enumerate(offset) if d]
                    value = (
                        "a{}.roll({}, {})".format(a[0], *zip(*moves, strict=False))
                        if moves
                        else f"a{a[0]}"
                    )
            elif op == "gather":
                held = [
                    f"xp.clip({i}, 0, {size - 1})"
                    for i, size in zip(a[1:], work.shape[work.batched :], strict=False)
                ]
                value = f"a{a[0]}[..., {', '.join(held)}]"
            elif op == "position":
                value = f"arange({work.shape[arguments[0] + work.batched]})"
                value += f".reshape(-1{', 1' * (graph.rank - 1 - arguments[0])})"
            elif op in ("real", "integer"):
                value = f"cast({a[0]}, {graph.real if op == 'real' else 'int32'!r})"
            else:
                value = f"xp.{op}({', '.join(a)})" if op.isalpha() else f"{a[0]} {op} {a[1]}"
            lines.append(f"v{index} = {value}")
        lines += [
            f"{names[o]} = cast(v{r.index}, {o.dtype!r})"
            for o, r in zip(node.outputs, node.results, strict=False)
        ]
    lines.append(f"return [{', '.join(names[r] for r in graph.results)}]")
    scope = vars(
        sys.modules.setdefault("generated", types.ModuleType("generated"))
    )  # torch.compile imports it
    scope.update(xp=xp, **helpers)
    exec(f"def step({', '.join(names[f] for f in graph.inputs)}):\n  " + "\n  ".join(lines), scope)
    return scope["step"]


def _numpy_like(work: Workload, graph: Graph, xp: Any) -> Callable[..., list[Any]]:
    def pad(x: Any, widths: list[tuple[int, int]], edge: str) -> Any:
        return xp.pad(x, widths, mode="edge" if edge == "clamp" else edge)

    return array_step(
        work,
        graph,
        xp,
        pad=pad,
        cast=lambda x, t: x.astype(t),
        arange=lambda n: xp.arange(n, dtype="int32"),
    )


def with_numpy(work: Workload, graph: Graph, arrays: list[Any]) -> Run:
    step = _numpy_like(work, graph, np)
    return lambda: stepped(work, step, arrays)


def with_torch(work: Workload, graph: Graph, tensors: list[Any]) -> Run:
    """One step is compiled, and the whole run is replayed as a CUDA graph."""
    import torch

    def pad(x: Any, widths: list[tuple[int, int]], edge: str) -> Any:
        flat = [w for pair in widths[::-1] for w in pair]
        return torch.nn.functional.pad(
            x[None], flat, mode="replicate" if edge == "clamp" else edge
        )[0]

    def cast(x: Any, dtype: str) -> Any:
        return x.to(getattr(torch, dtype))

    step = array_step(
        work,
        graph,
        torch,
        pad=pad,
        cast=cast,
        arange=lambda n: torch.arange(n, device="cuda", dtype=torch.int32),
    )
    step = torch.compile(step, dynamic=False, fullgraph=True)
    return _replayed(lambda: stepped(work, step, tensors))


def with_jax(work: Workload, graph: Graph, arrays: list[Any]) -> Run:
    import jax

    jax.config.update("jax_enable_x64", graph.real == "float64")
    step, carried = _numpy_like(work, graph, jax.numpy), len(graph.results)

    def whole(*given: Any) -> list[Any]:
        def body(_: Any, state: list[Any]) -> list[Any]:  # the barrier keeps unrolled steps apart
            return jax.lax.optimization_barrier(step(*state, *given[carried:]))

        return (
            jax.lax.fori_loop(0, work.steps, body, list(given[:carried]), unroll=10)
            if work.steps
            else step(*given)
        )

    arrays = jax.device_put(arrays)
    compiled = jax.jit(whole).lower(*arrays).compile()
    return lambda: jax.block_until_ready(compiled(*arrays))
