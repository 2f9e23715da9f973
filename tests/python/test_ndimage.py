"""The filters and the morphology of `headrace.ndimage`, against SciPy."""

import inspect

import numpy as np
import pytest
from against_scipy import MODES, ROUNDS, assert_same, compare, noise, refused_alike
from random_filters import EXACT, SUMS, Draw
from scipy import ndimage as scipy_ndimage

import headrace as hr
from headrace import ndimage

TYPES = ["uint8", "int8", "uint16", "int16", "int32", "uint32", "int64", "float32", "float64"]


def ball(radius, rank=2):
    return np.square(np.indices((2 * radius + 1,) * rank) - radius).sum(0) <= radius**2


def call(name, *args, **kwargs):
    return name, args, kwargs


@pytest.mark.parametrize("name", EXACT + SUMS)
def test_random_calls_in_the_interpreter(name):
    """That compiles nothing, so it can take many. Windows are often larger than the array."""
    more = ["complex64"] if name in SUMS else [] if name.startswith("morph") else ["bool"]
    for seed in range(6 * ROUNDS):
        rng = np.random.default_rng([seed, *name.encode()])
        rank = seed % 4 + 1
        shape = tuple(rng.integers(seed % 6 != 5, [30, 12, 6, 4][rank - 1], rank))
        x = noise(rng, shape, rng.choice(TYPES + more))
        compare("cpu", [Draw(rng, shape, x.dtype).call(name)], x, exact=EXACT, checked=True)


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_random_calls_in_kernels(device, seed):
    rng = np.random.default_rng(seed)
    shape = [(300,), (45, 150), (9, 20, 70), (3, 5, 6, 35)][seed % 4]
    x = noise(rng, shape, rng.choice(TYPES))
    draw = Draw(rng, shape, x.dtype)
    compare(device, [draw.call(str(name)) for name in rng.choice(EXACT + SUMS, 3)], x, exact=EXACT)


def test_large_windows_of_bytes(device, rng):
    calls = [
        call("median_filter", footprint=ball(6), mode="constant", cval=-5, origin=(2, -3)),
        call("grey_erosion", footprint=ball(19), mode="mirror"),
        call("grey_dilation", structure=rng.integers(0, 9, (15, 15)), mode="wrap"),
    ]
    shapes = [(70, 90), (21, 25), (0, 5)]
    compare(device, calls, *(noise(rng, shape, "int8") for shape in shapes), exact=True)


def test_large_windows_of_floats(device, rng):
    holed = rng.normal(size=(19, 15)) * (rng.random((19, 15)) < 0.9)
    calls = [
        call("percentile_filter", 30, size=(11, 10), origin=(0, -5)),
        call("rank_filter", -9, size=(1, 90), mode="nearest"),
        call("convolve", holed, mode="constant", cval=3),
    ]
    x = noise(rng, (40, 150), "float32")
    compare(device, calls, x, np.round(x / 40), exact=EXACT)


def test_large_windows_of_16_bits(device, rng):
    calls = [call("median_filter", footprint=ball(3, 3)), call("rank_filter", 7, (1, 1, 83))]
    compare(device, calls, noise(rng, (6, 7, 100), "uint16"), exact=True)


def test_long_sums_are_right_at_every_border(rng):
    calls = [
        call("uniform_filter1d", size, mode=mode, cval=9, origin=origin)
        for mode in MODES[:5]
        for size, origin in [(16, 0), (51, 0), (60, 21), (301, -100)]
    ]
    shapes = [(120,), (2,), (7,)]
    compare("cpu", calls, *(noise(rng, n, "int16") for n in shapes), exact=True, checked=True)


def test_nan_reaches_as_far_as_the_window_and_no_further(device, rng):
    x = noise(rng, (30, 150), "float32")
    x[15, 70] = np.nan
    windows = [(3, 3), (5, 4), (1, 85)]

    @hr.jit(device=device)
    def filtered(x):
        ranked = [ndimage.median_filter(x, size) for size in windows[::2]]
        return ranked[0], ndimage.minimum_filter(x, windows[1]), ranked[1]

    for result, size in zip(filtered(x), windows, strict=True):
        assert_same(np.isnan(result), scipy_ndimage.maximum_filter(np.isnan(x), size), True)
    compare(device, [call("gaussian_filter", 1.8)], x)  # its kernel has a radius of 8, not 7


def test_flat_integers_keep_their_value():
    sigmas = np.linspace(0.5, 5, 12)
    for dtype, step in [("uint8", 1), ("int16", -128)]:
        flat = (np.arange(256) * step).astype(dtype)[:, None].repeat(2, 1)
        smooth = hr.jit(lambda x: [ndimage.gaussian_filter1d(x, s) for s in sigmas], checked=True)
        for result in smooth(flat):
            assert_same(result, flat, True)


def test_other_weights_and_shapes_compile_nothing(rng):
    x = noise(rng, (100, 200), "float32")
    ndimage.gaussian_filter(x, 2)
    ndimage.correlate(x, rng.random((3, 3)))
    before = hr.statistics()
    for sigma, part in [(1.7, x), (1.9, x[:90, :150].copy())]:
        weights = rng.random((3, 3))
        for name, argument in [("gaussian_filter", sigma), ("correlate", weights)]:
            theirs = getattr(scipy_ndimage, name)(part, argument)
            assert_same(getattr(ndimage, name)(part, argument), theirs, False)
    assert hr.statistics().kernels_compiled == before.kernels_compiled


def test_output_may_be_an_array_or_the_input_itself(rng):
    x = noise(rng, (100, 200), "float32")
    expected = scipy_ndimage.gaussian_filter(x, 2)
    out = np.empty_like(x)
    assert ndimage.gaussian_filter(x, 2, output=out) is out
    assert ndimage.gaussian_filter(x, 2, output=x) is x
    assert_same(out, expected, False)
    assert_same(x, expected, False)


def test_other_forms_of_arguments(rng):
    x = noise(rng, (100, 200), "float32")
    assert_same(ndimage.gaussian_filter(x.astype(">f4"), 2), ndimage.gaussian_filter(x, 2), True)
    calls = [
        call("uniform_filter", 3.5),
        call("minimum_filter", np.array([2.0, 3.0])),
        call("correlate", [[1, np.nan, 2]]),
        call("generic_filter", max, 2),
    ]
    compare("cpu", calls, x[:6, :7], checked=True)


def test_weights_may_be_arguments_under_jit(rng):
    x = noise(rng, (6, 7), "float64")
    blur = hr.jit(lambda x, w, s: ndimage.gaussian_filter(ndimage.convolve(x, w), s), device="cpu")
    for sigma in (0.5, 0.5, 0.55):
        w = rng.random((2, 3))
        expected = scipy_ndimage.gaussian_filter(scipy_ndimage.convolve(x, w), sigma)
        assert_same(blur(x, w, sigma), expected, False)
    with pytest.raises(hr.TraceError, match="not a field that is computed"):
        hr.jit(lambda x: ndimage.convolve(x, x + 1))(x)


def test_calls_fuse():
    @hr.jit(device="cpu")
    def edges(x):
        return abs(ndimage.sobel(ndimage.gaussian_filter(x, 1))) > 0.5

    assert "group 2" not in edges.explain(np.zeros((2000, 2000), "float32"))


def test_propagation_follows_a_winding_path(device):
    maze = np.ones((41, 40), bool)
    maze[1::4, 1:] = maze[3::4, :-1] = False
    maze[34] = False
    seed = np.zeros_like(maze)
    seed[0, -1] = True
    compare(device, [call("binary_propagation", mask=maze)], seed, exact=True)


def test_generic_filter(rng):
    weights = rng.random(6)
    functions = [np.mean, np.std, np.median, np.ptp, np.nanmean, lambda v: np.sort(v)[1]]
    functions += [lambda v: v @ weights, lambda v: v.reshape(2, 3)[1].max() - sum(v[:2])]
    functions += [lambda v: np.where(v[2] > v, v, 0).sum(), lambda v: np.count_nonzero(v > 0)]
    calls = [call("generic_filter", each, (2, 3), output=float) for each in functions]
    scaled = lambda v, w, by: np.dot(w, v) * by  # noqa: E731
    extra = {"extra_arguments": (weights[:5],), "extra_keywords": {"by": 0.25}}
    calls += [call("generic_filter", scaled, footprint=ball(1), mode="constant", cval=0.5, **extra)]
    x = noise(rng, (7, 8), "int16")
    compare("cpu", calls, x, checked=True)
    ours, theirs = (
        m.generic_filter(x, scaled, 5, axes=1, **extra) for m in (ndimage, scipy_ndimage)
    )
    assert_same(ours, theirs, False)
    with pytest.raises(hr.TraceError, match="no truth value"):
        ndimage.generic_filter(x, lambda v: v[0] if v[1] > 0 else 0, 3)


def test_structures(rng):
    for rank in range(5):
        for connectivity in range(5):
            ours, theirs = (
                m.generate_binary_structure(rank, connectivity) for m in (ndimage, scipy_ndimage)
            )
            assert_same(ours, theirs, True)
    for shape in [(3,), (3, 5), (3, 1, 3), (2, 4)]:
        structure = rng.random(shape) < 0.7
        ours, theirs = (m.iterate_structure(structure, 3, -1) for m in (ndimage, scipy_ndimage))
        assert_same(ours[0], theirs[0], True)
        assert ours[1] == theirs[1]


def test_signatures_are_scipys():
    for name in [*EXACT, *SUMS, "generic_filter"]:
        ours, theirs = (
            [(each.name, each.kind, each.default) for each in signature.parameters.values()]
            for signature in (inspect.signature(getattr(m, name)) for m in (ndimage, scipy_ndimage))
        )
        if theirs[-1][0] == "kwargs":
            ours, theirs = ours[:-2], theirs[:-1]
        assert ours == theirs, name


X = np.zeros((4, 5), "float32")
REFUSED = [
    call("laplace", X, mode="none"),
    call("laplace", X, X[1:]),
    call("laplace", X, axes=(0, 0)),
    call("laplace", X, axes=(2,)),
    call("sobel", X, 2),
    call("correlate", X, np.ones(3)),
    call("correlate", X, np.ones((0, 3))),
    call("correlate", X, np.ones((3, 3)), origin=2),
    call("correlate", X, np.ones((3, 3)), mode=["wrap", "wrap"]),
    call("correlate", X, 1j * np.ones((3, 3)), cval=1j),
    call("convolve1d", X, []),
    call("convolve1d", X, [1, 2], origin=1),
    call("gaussian_filter", X, [1, 2, 3]),
    call("gaussian_filter", X, 1, order=-1),
    call("gaussian_filter", X, 1, radius=1.5),
    call("gaussian_filter1d", X, -3),
    call("uniform_filter1d", X, 0),
    call("minimum_filter", X),
    call("minimum_filter", X, footprint=np.zeros((3, 3))),
    call("maximum_filter", X + 0j, 3),
    call("maximum_filter1d", X, 3, origin=-2),
    call("median_filter", X),
    call("median_filter", X, 2.5),
    call("median_filter", X, 0),
    call("rank_filter", X, 9, 3),
    call("rank_filter", X, 1.5, 3),
    call("percentile_filter", X, 101, 3),
    call("generic_filter", X, np.mean),
    call("grey_opening", X),
    call("binary_erosion", X, np.ones(3)),
    call("binary_erosion", X, iterations=1.5),
    call("binary_dilation", X, mask=X[1:]),
    call("binary_dilation", X + 0j),
]


@pytest.mark.parametrize(("name", "args", "kwargs"), REFUSED)
def test_refusals_are_scipys(name, args, kwargs):
    refused_alike(name, *args, **kwargs)


@pytest.mark.parametrize(
    ("name", "argument"),
    [("gaussian_filter", 1e12), ("uniform_filter", 10**9), ("median_filter", 5000)],
)
def test_huge_windows_are_refused(name, argument):
    with pytest.raises(ValueError, match="the limit is"):
        getattr(ndimage, name)(X, argument)


def test_a_size_beside_a_footprint_warns():
    with pytest.warns(UserWarning, match="ignoring size"):
        compare("cpu", [call("minimum_filter", 2, ball(1))], X, checked=True)
