"""`hr.stencil`, `hr.iterate`, and NumPy's operations on fields."""

import collections
import copy
import math
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import headrace as hr


@pytest.fixture
def jit(device):
    return lambda function, **options: hr.jit(function, device=device, **options)


@hr.stencil(edge="clamp")
def diffuse(t, power, rate):
    return t + rate * (t[-1, 0] + t[1, 0] + t[0, -1] + t[0, 1] - 4 * t) + power


def heat(t, power, rate, steps):
    t = hr.iterate(steps, t, lambda t: diffuse(t, power, rate))
    return t, t.max()


def test_heat(jit, rng, heated):
    t = rng.random((40, 50), np.float32)
    result, hottest = jit(heat)(t, np.zeros_like(t), 0.125, 7)
    heated(result, t, 7)
    assert (result.dtype, hottest) == (np.float32, result.max())


def test_a_stencil_and_a_loop_run_at_once_on_arrays(rng, heated):
    t = rng.random((40, 50), np.float32)
    heated(diffuse(t, np.zeros_like(t), 0.125), t)
    heated(hr.iterate(3, t, lambda t: diffuse(t, 0, 0.125)), t, 3)


def test_windows_and_taps_are_exact(jit):
    corners = hr.stencil(lambda a: a[-2, 1] + a[0, 3])
    source = jit(corners).explain(np.zeros((9, 9), np.float32))
    assert "Offsets<-2, 0>, Offsets<0, 3>" in source
    assert f"TapWord<0, {1 << 1 | 1 << 11:#x}" in source


def test_edges_by_argument_and_by_axis(jit, rng):
    @hr.stencil(edge={"a": ["wrap", "mirror"], "rest": "constant"}, fill=9)
    def corners(a, b, *rest):
        return a[-1, -1], b[-1, -1], rest[0][-1, -1]

    x = rng.integers(0, 9, (5, 6))
    a, b, c = jit(corners)(x, x, x)
    assert (a == np.pad(np.roll(x, 1, 0), ((0, 0), (1, 0)), "reflect")[:, :-1]).all()
    assert (b == np.pad(x, 1, "edge")[:-2, :-2]).all()
    assert (c == np.pad(x, 1, constant_values=9)[:-2, :-2]).all()


def test_index_step_and_gathers(jit, rng):
    table, x = rng.random(7), rng.integers(-2, 9, (4, 5))

    @hr.stencil(edge="wrap")
    def look_up(x, table):
        return table.at(x) + 10 * hr.index(0) + hr.index(-1)

    counted, found = jit(lambda x: (hr.iterate(4, x, lambda x: x + hr.step()), look_up(x, table)))(
        x
    )
    assert (counted == x + 6).all()
    np.testing.assert_allclose(found, table[x % 7] + 10 * np.arange(4)[:, None] + np.arange(5))


def test_a_formula_calls_stencils_and_closes_over_fields(jit, rng):
    x, weights = rng.random((6, 7)), rng.random(7)
    right = hr.stencil(lambda a: a[0, 1])

    def centred(x):
        mean = x.mean()
        return hr.stencil(lambda a: (right(a) - mean) * weights, edge="wrap")(x)

    np.testing.assert_allclose(jit(centred)(x), (np.roll(x, -1, 1) - x.mean()) * weights)


def test_until(jit):
    def halve(x, limit):
        stop = hr.until(lambda x, n: x.max() < limit, every=2, max_steps=100)
        return hr.iterate(stop, (x, 0), lambda x, n: (x / 2, n + 1))

    for checked in (False, True):
        (x, count), steps = jit(halve, checked=checked)(np.float32([64, 3]), 2.5)
        assert (x.tolist(), count, steps) == ([1, 3 / 64], 6, 6)


def test_halves_are_computed_in_float32(jit):
    x = np.float16([1000, 0.25])
    result = jit(hr.stencil(lambda a: a * 100 / 200))(x)
    assert (result.dtype, result.tolist()) == (np.float16, [500, 0.125])


def test_bfloat16(jit):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x = np.array([1, 256, 3], bfloat16)
    result = jit(hr.stencil(lambda a: a + a[1] - a[1]))(x)
    assert (result.dtype, result.tolist()) == (bfloat16, [1, 256, 3])


SUBSCRIPTS = np.s_[
    1, -1, 1:, :-1, ::-1, ::2, 4:0:-2, -3:99, 9:, -99:2, 2:3, -1:, None, ..., 3::-1, :1
]


def test_indexing_is_numpys(jit, rng):
    x = rng.random((5, 6, 7), np.float32)
    cases = [
        tuple(SUBSCRIPTS[at] for at in rng.choice(16, rng.integers(1, 4), False))
        for _ in range(200)
    ]
    for case in cases:
        got = jit(lambda x, case: x[case], checked=True)(x, case)
        np.testing.assert_array_equal(got, x[case], strict=True)
    for case, got in zip(cases, jit(lambda x: [x[each] for each in cases[:8]])(x), strict=False):
        np.testing.assert_array_equal(got, x[case], strict=True)


def on_fields(x, row, column):
    inner = x[1:-1, 1:] - x[2:, :-1] * row[1:]
    return {
        "broadcast": x * row + column,
        "outer": row[:, None] * row,
        "inner": inner[: x.shape[0] // 2],
        "transposed": x.T * 2 + column.T,
        "centred": x - x.mean(axis=1, keepdims=True),
        "scaled": np.where(x > 0.5, x, 0) / x.size,
        "sums": (np.sum(x), x.sum(0), (x > 0.5).sum(-1), np.cumsum(x, 1)),
        "extremes": (x.min(), np.max(x, axis=0), (x > 0.99).any(1), np.all(x >= 0)),
    }


def test_operations_on_fields_are_numpys(jit, rng):
    arguments = rng.random((37, 45), np.float32), rng.random(45, np.float32), rng.random((37, 1))
    got, expected = jit(on_fields)(*arguments), on_fields(*arguments)
    for name, values in expected.items():
        pairs = (
            zip(got[name], values, strict=True) if type(values) is tuple else [(got[name], values)]
        )
        for ours, theirs in pairs:
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
            np.testing.assert_allclose(ours, theirs, 1e-5, 1e-6, err_msg=name)


def test_reductions_have_numpys_types(jit, rng):
    def reduced(*arrays):
        return [each for x in arrays for each in (x.sum(), x.mean(0), x.cumsum(1), x.sum(1, "D"))]

    arrays = [(rng.random((3, 4)) * 99).astype(code) for code in "?BheF"]
    for got, expected in zip(jit(reduced, checked=True)(*arrays), reduced(*arrays), strict=True):
        assert got.dtype == expected.dtype
        np.testing.assert_allclose(got, expected, 2e-3)


@pytest.mark.parametrize("options", [{}, {"memory_limit": "300kB"}])
def test_transposes_fuse_and_stream(jit, rng, options):
    x = rng.random((40, 50, 60), np.float32)
    pair = hr.stencil(lambda a: a + a[1, 0, 0], edge="wrap")
    got = jit(lambda x: pair(np.moveaxis(pair(x), 0, -1)), **options)(x)
    moved = np.moveaxis(x + np.roll(x, -1, 0), 0, -1)
    np.testing.assert_array_equal(got, moved + np.roll(moved, -1, 0))


def test_a_batch(jit, rng, heated):
    frames, power = rng.random((3, 20, 4), np.float32), np.zeros((20, 4), np.float32)
    results, hottest = jit(heat, batched=True)(frames, power, 0.125, 2)
    for frame, result, top in zip(frames, results, hottest, strict=True):
        heated(result, frame, 2)
        assert top == result.max()


def test_formulas_and_text_mix_in_a_pipeline_that_pickles(device, rng):
    p = hr.Pipeline()
    x, rate = p.input("x", "float32", rank=2), p.param("rate", 0.5)
    twice = p.stage("return k * a();", dtype="float32", params={"k": rate}, a=x)
    p.output("y", diffuse(twice, x[0], rate / 2) * (1 / x.shape[1]))
    assert "diffuse" in p._repr_svg_()
    image = rng.random((8, 16), np.float32)
    laplacian = ndimage.laplace(image, mode="nearest")
    for pipeline in (p, pickle.loads(pickle.dumps(p)), copy.deepcopy(p)):
        y = hr.compile(pipeline, device).run(x=image, rate=2)["y"]
        np.testing.assert_allclose(y, (2 * (image + laplacian) + image[0]) / 16, atol=1e-6)


def test_text_under_jit(jit):
    def scaled(x, k):
        return x.pipeline.stage("return k * a();", dtype="float32", params={"k": k}, a=x + 1)

    run = jit(scaled)
    assert [run(np.float32([1]), k)[0] for k in (2.0, 3.0)] == [4, 6]


def test_results_keep_their_containers(jit):
    Pair = collections.namedtuple("Pair", "a b")
    x = np.float32([1, 2])
    got = jit(lambda pair: Pair({"sum": pair.a + pair.b[0]}, [pair.a, None, 3]))(Pair(x, [x]))
    assert (got.a["sum"].tolist(), got.b[0].tolist(), got.b[1:]) == ([2, 4], [1, 2], [None, 3])


def test_checked_mode_shows_every_field(jit, capsys):
    seen = []

    def body(x):
        seen.append(x + hr.step())
        print(seen[-1])
        return seen[-1] * 2

    run = jit(lambda x: hr.iterate(3, x + 1, body), checked=True)
    assert run(np.array([0, 1])).tolist() == [16, 24]
    assert capsys.readouterr().out == "[1 2]\n[3 5]\n[ 8 12]\n"
    assert np.asarray(seen[1]).tolist() == [3, 5]


X = np.zeros((4, 5), np.float32)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda a: a if a > 0 else -a, "`if`.*np.where"),
        (lambda a: (a > 0) and (a < 1), "`and`.*np.where"),
        (lambda a: max(a, 0), "np.maximum"),
        (lambda a: math.exp(a), "math module.*NumPy"),
        (lambda a: a[hr.index(0), 0], "offset must be a constant.*hr.sample or a functor"),
        (lambda a: a[0.5, 0], "an integer, not 0.5"),
        (lambda a: a[1], "has 2 axes, but 1 offsets"),
        (lambda a: a[5000, 0], "limit of 4096"),
        (lambda a: (a + 1)[0, 1], "only a stencil's arguments"),
        (lambda a: np.gcd(a, 2), "np.gcd is not supported.*functor"),
        (lambda a: np.fft.fft(a), "np.fft is not supported"),
        (lambda a: np.float32(a), "use .astype"),
        (lambda a: np.mean([a, a[0, 1]]), r"sum\(values\)"),
        (lambda a: np.max([a, a[0, 1]]), "np.max or np.median of a list"),
        (lambda a: a & 1, "bitwise_and is not defined for float32"),
        (lambda a: a.astype("uint8") + 256, "256 does not fit in uint8"),
        (lambda a: a.at(a, 0), "an index is float32"),
    ],
)
def test_mistakes_in_a_formula_name_the_line(formula, message):
    with pytest.raises(hr.TraceError, match=message) as raised:
        hr.stencil(formula)(X)
    assert str(raised.value).startswith(f"{__file__}:{formula.__code__.co_firstlineno}: ")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x + x.T, r"shape \(4, 5\).*shape \(5, 4\)"),
        (lambda x: x[4], "index 4 is out of bounds for axis 0, of size 4"),
        (lambda x: x[0, 0, 0], "too many indices"),
        (lambda x: x[x > 0], "for a mask use np.where"),
        (lambda x: x[::0], "step cannot be 0"),
        (lambda x: x.sum(2), "no axis 2"),
        (lambda x: x.transpose(0, 0), "each of the field's 2 axes once"),
        (lambda x: x if x.max() > 0 else -x, "np.where"),
        (lambda x: np.asarray(x), "checked=True"),
        (lambda x: np.sort(x), "np.sort is not supported"),
        (lambda x: x.__setitem__(0, 1), "cannot be changed"),
        (lambda x: hr.iterate(2, x, lambda x: x * np.float64(2)), "gives a field of float64"),
        (lambda x: x + hr.step(), "outside any iterate"),
        (lambda x: hr.stencil(lambda a: None)(x), "returns nothing"),
        (lambda x: hr.stencil(lambda a: a[0, 1], edge="constant", fill=0.5)(x > 0), "0.5.*bool"),
    ],
)
def test_mistakes_with_fields_name_the_line(jit, function, message):
    with pytest.raises(hr.Error, match=message) as raised:
        jit(function)(X)
    assert re.search(
        rf"{re.escape(__file__)}:{function.__code__.co_firstlineno}\b", str(raised.value)
    )


def test_mistakes_in_options():
    with pytest.raises(hr.Error, match="no argument 'b'"):
        hr.stencil(lambda a: a, edge={"b": "wrap"})
    with pytest.raises(hr.Error, match="unknown edge 'warp'"):
        hr.stencil(lambda a: a, edge="warp")
    with pytest.raises(hr.Error, match="needs edge='constant'"):
        hr.stencil(lambda a: a, fill=1)
    with pytest.raises(TypeError, match="devise"):
        hr.jit(devise="cpu")(lambda x: x)
    with pytest.raises(hr.Error, match="not a size such as"):
        hr.jit(lambda x: x, memory_limit="plenty")(X)


def test_an_element_cannot_leave_its_stencil():
    kept = []
    hr.jit(hr.stencil(lambda a: kept.append(a) or a), checked=True)(X)
    with pytest.raises(hr.TraceError, match="element of one stencil is used in another"):
        hr.stencil(lambda a: a + kept[0])(X)


def test_a_formula_without_end_is_refused():
    def endless(a):
        total = a
        while True:
            total = total + a

    with pytest.raises(hr.TraceError, match="over a million operations"):
        hr.stencil(endless)(X)


def test_the_manuals_examples():
    manual = Path(__file__).parents[2] / "docs/formulas.md"
    scope = {}
    exec(
        "\n".join(re.findall(r"^```python\n(.*?)^```$", manual.read_text("utf-8"), re.M | re.S)),
        scope,
    )
    assert scope["warm"].sum() == pytest.approx(500, 1e-4)
    assert scope["hottest"] == scope["warm"][128, 128]
    assert 0 < scope["steps"] < 10_000 and scope["flat"].max() < scope["hottest"]


def test_float32_quotients_are_rounded_as_numpy_rounds_them(device, rng):
    special = np.array([0, 1e-45, 1e-39, 1, 3, 1e38, 3.4e38, np.inf, np.nan], "float32")
    pairs = np.reshape(np.meshgrid(*[np.concatenate([special, -special])] * 2), (2, -1))
    drawn = rng.integers(2**32, size=(2, 2**22), dtype="uint32").view("float32")
    a, b = np.concatenate([pairs, drawn], 1)
    got = hr.jit(lambda a, b: a / b, device=device)(a, b)
    with np.errstate(all="ignore"):
        expected = a / b
    is_number = ~np.isnan(expected)
    np.testing.assert_array_equal(~np.isnan(got), is_number)
    places = abs(got.view("int32").astype("int64") - expected.view("int32"))
    is_tiny = (a != 0) & (np.minimum(abs(a), abs(expected)) < 2.0**-100)
    assert not places[is_number & ~is_tiny].any()
    assert places[is_number].max() <= 2
    exactly = hr.jit(lambda a, b: a / b, device=device, exact=True)(a, b)
    np.testing.assert_array_equal(exactly, expected)
