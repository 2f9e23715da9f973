"""Splines and geometric transforms against SciPy's."""

import warnings

import numpy as np
import pytest
from against_scipy import MODES, ROUNDS, assert_same, noise, refused_alike
from scipy import ndimage as scipy_ndimage

import headrace as hr
from headrace import ndimage

TYPES = ["float32", "uint8", "float64", "int16", "complex64", "uint16", "int32"]


def random_call(rng, number, rank):
    """A function's name, and its arguments after the input for a shape."""
    order = int(rng.integers(6 if rank < 3 else 4 if rank < 4 else 2))
    options = {"order": order, "mode": MODES[number % len(MODES)]}
    names = ["shift", "zoom", "affine_transform", "map_coordinates", "rotate", "spline_filter"]
    name = names[number % 5 if rng.random() < 0.85 else 5]
    if name == "spline_filter":
        return name, (), {**options, "order": max(order, 2)}
    options |= {"cval": float(rng.integers(50)), "prefilter": bool(rng.random() < 0.8)}
    if name == "zoom":
        factors = tuple(float(rng.choice([0.45, 1, 1.3, 2])) for _ in range(rank))
        return name, (factors,), {**options, "grid_mode": bool(rng.integers(2))}
    if name == "affine_transform":
        shape = tuple(int(each) for each in rng.integers(1, 7, rank))
        form = [(rank,), (rank, rank), (rank, rank + 1)][rng.integers(3)]
        return name, (rng.normal(0, 1, form), tuple(rng.normal(2, 3, rank)), shape), options
    if name == "map_coordinates":
        places = rng.integers(-80, 120, (rank, 6, 9)) / 4
        return name, (places.astype(rng.choice(["float32", "float64"])),), options
    if name == "rotate" and rank > 1:
        angle = float(rng.choice([rng.uniform(-400, 400), 90 * rng.integers(-4, 5)]))
        axes = tuple(int(each) for each in rng.permutation(rank)[:2])
        return name, (angle, axes, bool(rng.integers(2))), options
    return "shift", (tuple(rng.integers(-24, 25, rank) / 4),), options


def suits_scipy(x, name, options):
    """Its prefilter for these modes is off by about its pole to twice the length of an axis."""
    reflects = ("reflect", "grid-mirror", *["nearest"] * (name == "spline_filter"))
    is_filtered = options["order"] > 1 and options.get("prefilter", True)
    return not (is_filtered and options["mode"] in reflects and any(1 < n < 20 for n in x.shape))


@pytest.mark.filterwarnings("ignore:.*grid_mode", "ignore:promoting")
@pytest.mark.parametrize("seed", range(8 * ROUNDS))
def test_random_transforms_equal_scipys(device, seed):
    rng = np.random.default_rng(seed)
    rank, dtype = [2, 3, 1, 4][seed % 4], TYPES[seed % len(TYPES)]
    calls = [random_call(rng, 7 * seed + number, rank) for number in range(5 if rank < 3 else 2)]

    # Most are interpreted, which needs no kernel.
    @hr.jit(**{"device": device} if seed % 9 < 2 else {"checked": True})
    def all_calls(x):
        return [getattr(ndimage, name)(x, *args, **options) for name, args, options in calls]

    for low, high in [(20, 24), (2, 6)][rank == 4 :]:
        x = noise(rng, rng.integers(low, high, rank), dtype)
        for ours, (name, args, options) in zip(all_calls(x), calls, strict=True):
            theirs = getattr(scipy_ndimage, name)(x, *args, **options)
            if name == "zoom" and x.dtype.kind == "c":  # SciPy then forgets grid_mode
                theirs.real = scipy_ndimage.zoom(x.real, *args, **options)
                theirs.imag = scipy_ndimage.zoom(x.imag, *args, **options | {"cval": 0})
            if suits_scipy(x, name, options):
                assert_same(ours, theirs, False, f"{name} of {dtype}{x.shape}, {args}, {options}")


def test_every_order_and_mode_at_ties_and_on_short_axes(rng):
    """Checked mode needs no kernel."""
    places = np.arange(-60, 100)[None] / 4
    cases = [{"order": order, "mode": mode, "cval": 3.5} for order in range(6) for mode in MODES]
    for length in (1, 2, 3, 21):
        x = noise(rng, length, "float64")
        every = lambda x: [ndimage.map_coordinates(x, places, **each) for each in cases]  # noqa: E731
        for ours, options in zip(hr.jit(every, checked=True)(x), cases, strict=True):
            if suits_scipy(x, "", options):
                theirs = scipy_ndimage.map_coordinates(x, places, **options)
                assert_same(ours, theirs, options["order"] == 0, f"{length}, {options}")
            else:
                assert_same(ours[60::4][:length], x, False, f"{length}, {options}")


def test_new_values_and_sizes_compile_nothing_under_jit(device, rng):
    def moved(m, x, value):
        return (
            m.rotate(x, value, order=1, cval=value),
            m.shift(x, (value, 2), order=1),
            m.zoom(x, value % 7, order=1),
            m.affine_transform(x, [[1, 0.13 * value, 0], [0, 1, 1], [0, 0, 1]], order=1),
        )

    ours = hr.jit(lambda x, value: moved(ndimage, x, value), device=device)
    for number, value in enumerate([1.7, 2.0, 0.3, 90.0]):
        x = noise(rng, (30 + number, 41), "float32")
        before = hr.statistics()[:2]
        for pair in zip(ours(x, value), moved(scipy_ndimage, x, value), strict=True):
            assert_same(*pair, False, f"by {value}")
        assert number == 0 or hr.statistics()[:2] == before


def test_arguments_may_be_fields_and_floats_of_a_trace(device, rng):
    def moved(m, x, matrix, places, angle):
        middle = m.center_of_mass(abs(x))
        return (
            m.shift(x, [5.25 - each for each in middle], order=1),
            m.affine_transform(x, matrix, order=1),
            m.map_coordinates(x, places, order=1),
            m.rotate(x, angle, reshape=False, order=1),
        )

    traces = []
    ours = hr.jit(lambda *args: traces.append(1) or moved(ndimage, *args), device=device)
    for angle in (10.0, 33.0):
        args = noise(rng, (12, 13), "f8"), rng.random((2, 3)), rng.uniform(-1, 13, (2, 40)), angle
        for pair in zip(ours(*args), moved(scipy_ndimage, *args), strict=True):
            assert_same(*pair, False)
    assert len(traces) == 1


def test_a_homogeneous_matrix_that_is_a_field_is_checked(device, rng):
    x, matrix = noise(rng, (5, 6), "f8"), np.array([[1, 0.2, 0.5], [0, 1, 1], [0, 0, 1]])
    moved = hr.jit(lambda x, matrix: ndimage.affine_transform(x, matrix, order=0), device=device)
    assert_same(moved(x, matrix), scipy_ndimage.affine_transform(x, matrix, order=0), True)
    for row in ([0, 0.1, 1], [0, 0, 2], [np.nan, 0, 1]):
        with pytest.raises(hr.Error, match="last row of a homogeneous matrix"):
            moved(x, np.array([*matrix[:2], row]))


def test_outputs_round_saturate_and_may_be_the_input(rng):
    x = 3 * noise(rng, (9, 8), "float64")
    for dtype in ("int8", "uint8"):
        ours = hr.jit(lambda x: ndimage.shift(x, 1, dtype, cval=-7.5), checked=True)(x)  # noqa: B023
        assert_same(ours, scipy_ndimage.shift(x, 1, dtype, cval=-7.5), True)
    mask = hr.jit(lambda x: ndimage.zoom(x, 2.3, order=1, mode="nearest"), checked=True)(x < 1e9)
    assert mask.dtype == bool and mask.all()
    x = x.astype("float32")
    expected = scipy_ndimage.shift(x, (1.5, 2), order=1)
    assert ndimage.shift(x, (1.5, 2), x, order=1) is x
    assert_same(x, expected, False)
    out = np.empty((4, 5), "float32")
    ndimage.affine_transform(x, np.eye(3), output=out, order=1)
    assert_same(out, x[:4, :5], True)


def test_empty_arrays_and_coordinates_that_are_no_numbers():
    def check(name, x, *args, **options):
        ours = hr.jit(lambda x: getattr(ndimage, name)(x, *args, **options), checked=True)(x)
        assert_same(ours, getattr(scipy_ndimage, name)(x, *args, **options), False, name)

    for mode in ("constant", "grid-constant", "reflect"):
        check("shift", np.zeros((0, 5)), 1.5, mode=mode)
        check("zoom", np.ones((3, 5)), 0.1, mode=mode)
    check("spline_filter", np.zeros((4, 0)))
    check("spline_filter1d", np.arange(6).reshape(2, 3), 1)
    with pytest.raises(hr.Error, match="which is empty"):
        check("rotate", np.zeros((0, 5)), 30, order=1)
    check("map_coordinates", np.arange(5.0), np.zeros((1, 0)))
    check("map_coordinates", np.arange(5.0), [[np.nan, np.inf, -np.inf, 1e30, 2]], cval=9)
    check("map_coordinates", np.arange(5.0), [[np.nan, 1e9 + 0.5]], mode="mirror", cval=9)


@pytest.mark.parametrize("mode", ["constant", "nearest", "grid-constant", "mirror", "grid-wrap"])
def test_float32_coordinates_are_as_exact_as_doubles(rng, mode):
    def check(x, places, order):
        options = {"order": order, "mode": mode, "cval": 7, "prefilter": False}
        ours = hr.jit(lambda *args: ndimage.map_coordinates(*args, **options), checked=True)
        theirs = scipy_ndimage.map_coordinates(x, places, **options)
        assert_same(ours(x, places), theirs, False)

    near = np.float32([0, 0.5, 1, 8, 9, -1, 20.25, -9.75, 1e6])
    places = np.r_[near, np.nextafter(near, -np.inf), np.nextafter(near, np.inf)][None]
    for order in (1, 3, 5):
        check(noise(rng, (9,), "f4"), places, order)
    # The last index of this axis is no float32, and rounds up.
    line = np.broadcast_to(np.float32(3), 2**24 + 4)
    check(line, np.float32([[2**24 + 2, 2**24 + 4]]), 1)


def test_wrong_arguments_are_refused_as_by_scipy():
    x = np.ones((4, 5), "float32")
    refused_alike("spline_filter", x, 1)
    refused_alike("spline_filter1d", x, axis=2)
    refused_alike("shift", x, 1, order=6)
    refused_alike("shift", x, (1, 2, 3))
    refused_alike("shift", x, 1, mode="periodic")
    refused_alike("shift", x, 1, cval=1j)
    refused_alike("shift", x + 1j, 1, x.copy())
    refused_alike("shift", np.float32(1), 1)
    refused_alike("zoom", x, -1)
    refused_alike("zoom", x, (1, 2, 3))
    refused_alike("zoom", x, 2, x.copy())
    refused_alike("rotate", x[0], 10)
    refused_alike("rotate", x, 10, (0, 2))
    refused_alike("rotate", x, 10, (0, 1, 2))
    refused_alike("map_coordinates", x, [1.0, 2.0])
    refused_alike("map_coordinates", x, np.ones((3, 4)))
    refused_alike("map_coordinates", x, np.ones((2, 4), complex))
    refused_alike("affine_transform", x, 2.0)
    refused_alike("affine_transform", x, np.ones((3, 3)))
    refused_alike("affine_transform", x, np.ones((3, 2)))
    refused_alike("affine_transform", x, np.ones((2, 1)))
    refused_alike("affine_transform", x, np.eye(2), (1, 2, 3))
    refused_alike("affine_transform", x, np.eye(2), output_shape=(-1, 2))
    with warnings.catch_warnings(), pytest.raises(UserWarning, match="grid-wrap"):
        warnings.simplefilter("error")
        ndimage.zoom(x, 2, mode="wrap", grid_mode=True)
    with pytest.raises(hr.Error, match="longest axis of shift is 2000000000; the limit is"):
        hr.jit(lambda x: ndimage.shift(x, 1, order=0)[:3]).explain(
            np.broadcast_to(x[0, 0], 2 * 10**9)
        )


def test_coordinates_and_results_may_be_stores(rng):
    zarr = pytest.importorskip("zarr")
    x, places = noise(rng, (30, 41), "float32"), rng.uniform(-2, 42, (2, 20, 30))
    out = zarr.zeros((20, 30), dtype="float32")
    ndimage.map_coordinates(zarr.array(x), zarr.array(places, chunks=(1, 10, 10)), out, order=1)
    assert_same(out[:], scipy_ndimage.map_coordinates(x, places, order=1), False)
