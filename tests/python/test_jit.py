"""When `hr.jit` traces, compiles and reports."""

import dataclasses
import gc
import os
import pickle
import pty
import subprocess
import sys
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import headrace as hr

X = np.float32([1, 2, 3])


@pytest.fixture
def jit(device):
    return lambda function, **options: hr.jit(function, device=device, **options)


def kernels():
    return hr.statistics().kernels_compiled + hr.statistics().kernels_from_cache


def test_one_trace_for_each_combination_of_types_ranks_and_constants(jit):
    traces = []

    @jit
    def scale(x, rate, mode="up"):
        traces.append(mode)
        return x * rate if mode == "up" else x / rate

    for turn in range(1, 4):
        x = np.arange(2 + turn, dtype=np.float32)
        assert (scale(x, 2.0 * turn) == x * 2 * turn).all()
        assert (scale(x, 0.5**turn, mode="down") == x * 2**turn).all()
        assert scale(x.astype("float64"), 0.1).tolist() == (x.astype("float64") * 0.1).tolist()
        assert scale(x, np.float64(turn)).dtype == np.float64
    assert len(traces) == 4


def test_new_floats_shapes_and_step_counts_compile_nothing(jit, rng, heated):
    @hr.stencil
    def diffuse(t, dt, dx):
        return t + dt / dx**2 * (t[-1, 0] + t[1, 0] + t[0, -1] + t[0, 1] - 4 * t)

    run = jit(lambda t, dt, steps: hr.iterate(steps, t, lambda t: diffuse(t, dt, 2.0)))
    run(rng.random((64, 64), np.float32), 0.5, 24)
    before = kernels()
    small = [((64, 64), 0.25, 0), ((64, 64), 0.5, 1), ((47, 83), 0.125, 37)]
    for shape, dt, steps in [*small, ((3000, 4000), 0.5, 13), ((1001, 1203), 0.5, 13)]:
        t = rng.random(shape, np.float32)
        heated(run(t, dt, steps), t, steps, dt / 4)
    assert kernels() == before


@pytest.mark.parametrize("first", [(8, 8), (101, 37)])
def test_a_small_first_call_compiles_for_large_and_ragged_shapes(jit, rng, first):
    line = hr.stencil(lambda a, axis: sum(a.along(axis, d) * (d + first[0]) for d in range(-4, 5)))
    run = jit(lambda x: line(line(x, 0), 1))
    run(np.ones(first, "float32"))
    before = kernels()
    for shape in [(333, 517), (1080, 1920), (3, 5), (48, 20000)]:
        assert (run(np.ones(shape, "float32")) == (9 * first[0]) ** 2).all()
    assert kernels() == before


@pytest.mark.parametrize("first", [(3, 5), (700, 900)])
def test_reductions_and_scans_of_new_shapes_compile_nothing(jit, rng, first):
    run = jit(lambda x: (x - x.max()).cumsum(1) + first[0])
    run(np.ones(first, "int32"))
    before = kernels()
    for shape in [(2, 7), (31, 33), (1500, 1100), (2, 300_000)]:
        x = rng.integers(100, size=shape, dtype="int32")
        assert (run(x) == (x - x.max()).cumsum(1) + first[0]).all()
    assert kernels() == before


def test_a_loop_folds_many_elements_of_frames_that_end_apart(jit, rng):
    def halve(x):
        small = hr.until(lambda x: x.max() < 1, every=1, max_steps=50)
        return hr.iterate(small, x, lambda x: x - x.max() / 2)

    ends = rng.integers(1, 6, 520)
    x = np.zeros((520, 128, 128), "float32")
    x[np.arange(520), ends * 20, ends] = 2.0 ** (ends - 1)
    y, steps = jit(halve, batched=True)(x)
    assert (steps == ends).all() and (y.max((1, 2)) == 0.5).all()


def test_a_trace_that_asks_for_a_value_serves_only_that_value(jit):
    traces = []

    @jit
    def choose(x, sign, rate):
        traces.append(1)
        return x * rate if sign > 0 else x * -rate

    results = [choose(X, sign, rate)[0] for sign in (1.0, -1.0, 1.0) for rate in (2.0, 3.0)]
    assert (results, len(traces)) == ([2, 3, -2, -3, 2, 3], 2)
    ramp = jit(lambda x: x * np.arange(x.shape[0], dtype=x.dtype) + len(x))
    assert [ramp(x).tolist() for x in (X, X[:2])] == [[3, 5, 9], [2, 4]]


def test_an_extent_of_one_broadcasts_whichever_call_comes_first(jit):
    add = jit(lambda a, b: a + b)
    for b in (X, X[:1], X):
        assert (add(X, b) == X + b).all()


NOTEBOOK = """
import types, numpy as np, headrace as hr
rate, weights, options, table = 1, [1], {"k": 1}, np.ones(2)
settings, library = types.SimpleNamespace(k=1), types.ModuleType("library")
library.k = 1
class Base:
    k = 1
    def get(self): return self.k
class Slotted:
    __slots__ = ("k",)
base, slotted = Base(), Slotted()
slotted.k = 1
def closure(k=1):
    def change(new):
        nonlocal k
        k = new
    return (lambda: k), change
enclosed, change = closure()
def helper(k=1): return k
@hr.stencil
def inner(a):
    k = rate * weights[0] * options["k"] * int(table[1]) * settings.k * library.k
    return a * (k * base.get() * slotted.k * enclosed() * helper())
outer = hr.jit(lambda x: inner(x), device=device)
"""


@pytest.mark.parametrize(
    "cell",
    [
        "rate = 2",
        "weights[0] = 2",
        "options['k'] = 2",
        "table[1] = 2",
        "table = table * 2",
        "settings.k = 2",
        "library.k = 2",
        "Base.k = 2",
        "base.k = 2",
        "Base.get = lambda self: 2",
        "slotted.k = 2",
        "change(2)",
        "def helper(): return 2",
        "helper.__code__ = (lambda k: 2).__code__",
        "helper.__defaults__ = (2,)",
        "def int(x): return 2",
        "inner = hr.stencil(lambda a: a * 2)",
    ],
)
def test_no_change_leaves_stale_code(device, cell):
    notebook = {"device": device, "__name__": "__main__"}
    exec(NOTEBOOK, notebook)
    assert [notebook["outer"](X).tolist() for _ in range(2)] == [[1, 2, 3]] * 2
    exec(cell, notebook)
    assert notebook["outer"](X).tolist() == [2, 4, 6]


def test_a_users_module_may_be_named_like_one_of_pythons(jit, monkeypatch):
    wave = types.ModuleType("wave")
    wave.__file__, wave.speed = "/project/wave.py", 1
    monkeypatch.setitem(sys.modules, "wave", wave)
    run = jit(lambda x: x * wave.speed)
    run(X)
    wave.speed = 2
    assert run(X).tolist() == [2, 4, 6]


def test_numpy_takes_run_time_floats_and_sizes(jit):
    def weighted(x, sigma):
        weights = np.exp(-(np.linspace(-sigma, sigma, 3) ** 2) / sigma**2)
        weights /= sigma
        return hr.stencil(lambda a: np.sum([w * a[d - 1] for d, w in enumerate(weights)]))(x)

    for sigma in (1.0, 2.0):
        assert jit(weighted)(X, sigma)[1] == pytest.approx((4 / np.e + 2) / sigma)


def test_objects_as_arguments_are_watched(device):
    @dataclasses.dataclass
    class Model:
        gain: int

        @hr.jit(device=device)
        def apply(self, x):
            return x * self.gain

    one, other = Model(1), Model(2)
    assert [model.apply(X)[0] for model in (one, other, one)] == [1, 2, 1]
    one.gain = 2
    assert one.apply(X)[0] == 2


@pytest.mark.parametrize("size", [3, 1 << 19])
def test_closed_over_arrays_are_read_afresh(jit, size):
    bias = np.zeros(size, np.float32)
    direct, derived = jit(lambda x: x + bias), jit(lambda x: x + np.negative(bias))
    both = jit(lambda x: x + bias + bias.max())
    for value in (1, 2, 3):
        bias[:] = value
        assert (direct(X[:1])[-1], derived(X[:1])[-1]) == (1 + value, 1 - value)
        assert both(X[:1])[-1] == 1 + 2 * value


def test_nested_calls_fuse(jit):
    double = hr.jit(lambda x: x * 2)
    outer = jit(lambda x: double(double(x)))
    assert outer(X).tolist() == [4, 8, 12]
    assert "group 1" in outer.explain(X) and "group 2" not in outer.explain(X)


def test_out(jit):
    run = jit(lambda x: (x * 2, x))
    first = np.empty_like(X)
    results = run(X, out=(first, None))
    assert results[0] is first
    assert (first.tolist(), results[1].tolist()) == ([2, 4, 6], [1, 2, 3])
    second = np.empty_like(X)
    assert run(X + 1, out=[first, second[::-1]])[0] is first
    assert (first.tolist(), second.tolist()) == ([4, 6, 8], [4, 3, 2])
    with pytest.raises(hr.Error, match="has elements of int32"):
        run(X, out=(first, X.astype("int32")))
    with pytest.raises(hr.Error, match="read-only"):
        run(X, out=(first, np.broadcast_to(second, 3)))
    with pytest.raises(hr.Error, match="gives 2 arrays, but out has 1"):
        run(X, out=first)


def test_a_warm_call_refuses_what_a_cold_one_does(jit):
    double = jit(lambda x: x * 2)
    double(X)
    with pytest.raises(hr.Error, match="masked array"):
        double(np.ma.array(X))
    with pytest.raises(hr.Error, match="has elements of >f4"):
        double(X.astype(">f4"))
    same = jit(lambda x: x)
    for _ in range(2):
        with pytest.raises(hr.Error, match="align=True"):
            same(np.zeros(3, "u1,f8"))


def test_tune(jit, tmp_path):
    double = jit(lambda x: x * 2, plan_store=tmp_path)
    assert double.tune(X, seconds=0.1).faults == []
    assert double(X).tolist() == [2, 4, 6]


def test_threads_share_one_trace(jit):
    traces = []
    scale = jit(lambda x, k: traces.append(1) or x * k)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda k: scale(np.ones(2 + k % 5, "float32"), float(k))[0], range(400))
    assert (list(results), len(traces)) == (list(range(400)), 1)


def test_nothing_keeps_arguments_or_functions_alive(jit):
    holder, x = types.SimpleNamespace(), X.copy()
    holder.double = jit(lambda x, holder=holder: holder.double and x * 2)
    holder.double(x)
    array, function = weakref.ref(x), weakref.ref(holder.double)
    gc.disable()
    try:
        del x
        assert array() is None
    finally:
        gc.enable()
    del holder
    gc.collect()
    assert function() is None


@hr.stencil(edge="wrap")
def right(a):
    return a[1]


def test_pickling(jit):
    assert pickle.loads(pickle.dumps(right)) is right
    assert pickle.loads(pickle.dumps(jit(right)))(X).tolist() == [2, 3, 1]


SLOW_CALL = """
import time, numpy as np, headrace as hr
hr.jit(lambda x: time.sleep(1.4) or x * 2, device={device!r}, progress={progress})(np.float32([1]))
"""


@pytest.mark.parametrize(("progress", "on_terminal"), [(None, True), (None, False), (False, True)])
def test_a_slow_call_shows_itself_on_a_terminal(device, progress, on_terminal):
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    script = SLOW_CALL.format(device=device, progress=progress)
    subprocess.run([sys.executable, "-c", script], stderr=theirs, check=True)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    if progress is None and on_terminal:
        assert b"\rheadrace: <lambda>: tracing, 1 s" in shown
        assert shown.endswith(b" \rend")
    else:
        assert shown == b"end"
