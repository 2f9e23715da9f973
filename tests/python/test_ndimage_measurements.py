"""Statistics by label against SciPy's, and Otsu's threshold against scikit-image's."""

import numpy as np
import pytest
from against_scipy import ROUNDS, assert_same, noise, refused_alike
from scipy import ndimage as scipy_ndimage
from skimage.filters import threshold_otsu

import headrace as hr
from headrace import ndimage

NAMES = ["sum_labels", "mean", "variance", "standard_deviation", "minimum", "maximum"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_measured(ours, name, x, labels, index):
    theirs = np.asarray(getattr(scipy_ndimage, name)(x, labels, index))
    what = f"{name} of {x.dtype}{x.shape} by {index}"
    if name == "center_of_mass":
        ours = np.moveaxis(ours, 0, -1)
    assert (np.asarray(ours).dtype, np.shape(ours)) == (theirs.dtype, theirs.shape), what
    bound = 1e-4 if x.dtype == "float32" and np.ndim(index) == 0 else 1e-10
    np.testing.assert_allclose(ours, theirs, rtol=bound * (name not in NAMES[4:]), err_msg=what)


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
def test_random_measurements_equal_scipys(device, seed):
    rng = np.random.default_rng(seed)
    dtype = ["float32", "uint8", "int16", "float64", "bool", "int64", "uint64"][seed % 7]
    values = [
        np.arange(7, dtype="int32"),
        np.array([0, -3, 5, 10**12, 2**62, 2**62 + 1]),
        np.array([0, 1, 2, 200, 250], "uint8"),
        np.array([0, 0.5, 1, 3, -2], "float32"),
    ][seed % 4]
    several = np.append(rng.choice(values, 20), values.dtype.type(9))
    index = [several, several, None, several.astype(int), values[2].item(), several][seed % 6]
    names = [*NAMES, "center_of_mass"]
    # A kernel for each would take too long.
    options = {"device": device} if seed % 6 < 2 else {"checked": True}
    names = names if seed % 6 > 1 else [["variance", "minimum"], ["sum_labels"]][seed % 6]
    is_argument = seed % 6 in (1, 5)

    @hr.jit(**options)
    def measured(x, labels, given):
        return [getattr(ndimage, n)(x, labels, given if is_argument else index) for n in names]

    for low, high in [(6, 9), (4, 6)][: 1 + (seed % 6 < 2)]:
        x = abs(noise(rng, rng.integers(low, high, seed % 4 + 1), dtype))
        labels = rng.choice(values, x.shape[seed % 5 == 3 and x.ndim > 1 :])
        labels.flat[0] = values[2]
        for ours, name in zip(measured(x, labels, several), names, strict=True):
            assert_measured(ours, name, x, labels, index)


def test_nan_infinities_and_missing_labels():
    x = np.array([np.nan, 1, 2, np.nan, np.inf, -np.inf, 3, 4])
    labels, index = np.array([1, 1, 1, 2, 3, 4, 5, 5]), [1, 2, 3, 4, 5, 6]
    every = hr.jit(lambda x: [getattr(ndimage, n)(x, labels, index) for n in NAMES], checked=True)
    for ours, name in zip(every(x), NAMES, strict=True):
        assert_measured(ours, name, x, labels, index)


def test_results_at_once_have_scipys_forms(rng):
    x, labels = rng.random((20, 30)), rng.integers(0, 5, (20, 30))
    for name, *args in [
        ("sum_labels",),
        ("sum_labels", labels, range(1, 5)),
        ("sum_labels", labels, []),
        ("sum_labels", labels, [[1, -2], [4, 1]]),
        ("center_of_mass", labels, 2),
        ("center_of_mass", labels, [2, 3]),
    ]:
        ours, theirs = getattr(ndimage, name)(x, *args), getattr(scipy_ndimage, name)(x, *args)
        assert type(ours) is type(theirs)
        assert_same(ours, theirs, False, f"{name} {args[1:]}")
    assert ndimage.sum_labels(x[:0]) == 0
    assert hr.jit(ndimage.sum_labels, checked=True)(x, labels, np.zeros(0, int)).shape == (0,)
    refused_alike("minimum", x, labels, 7)
    refused_alike("mean", x, labels[:3])
    refused_alike("mean", x + 1j, labels, [1, 2])


def two_peaks(rng, shape, dtype):
    limit = min(np.iinfo(dtype).max, 300_000) if np.dtype(dtype).kind in "iu" else 1
    values = rng.normal(0.3, 0.08, shape) + 0.4 * (rng.random(shape) < 0.3)
    return ((values.clip(0, 1) - 0.4 * (np.dtype(dtype).kind != "u")) * limit).astype(dtype)


def assert_otsu(ours, x, **options):
    """scikit-image rounds to float32, so among nearly equal cuts it may take another."""

    def between(threshold):
        above, values = x > threshold, x.astype(float)
        return above.sum() * (~above).sum() * (values[above].mean() - values[~above].mean()) ** 2

    theirs = threshold_otsu(x, **options)
    assert np.asarray(ours).dtype == theirs.dtype
    assert np.isclose(ours, theirs, 1e-6, 1e-7) or 0 < between(ours) / between(theirs) - 1 < 1e-6


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_random_thresholds_equal_scikit_images(seed):
    rng = np.random.default_rng(seed)
    dtype = ["uint8", "float32", "int16", "float64", "int8", "uint16"][seed % 6]
    x, nbins = two_peaks(rng, rng.integers(5, 9, seed % 4 + 1), dtype), int(rng.integers(2, 300))
    assert_otsu(hr.jit(ndimage.threshold_otsu, checked=True)(x, nbins), x, nbins=nbins)


def test_thresholds_at_once(rng):
    x = two_peaks(rng, (300, 200), "float32")
    assert_otsu(ndimage.threshold_otsu(x), x)
    assert ndimage.threshold_otsu(np.full((5, 5), 2.5, "float32")) == 2.5
    for wrong in (x[:0], np.where(x > 0.4, np.nan, x), np.where(x > 0.4, np.inf, x)):
        with pytest.raises(ValueError, match="has no threshold"):
            ndimage.threshold_otsu(wrong)
    with pytest.raises(ValueError, match="nbins is 0"):
        ndimage.threshold_otsu(x, 0)
    wide = two_peaks(rng, (100, 70), "int64")
    threshold = ndimage.threshold_otsu(wide)
    assert_otsu(threshold, wide)
    assert ndimage.threshold_otsu(wide << 40) == threshold << 40

    counts, edges = np.histogram(x, 50, (-1, 1))
    for hist in (counts, (counts, edges[1:])):
        ours = hr.jit(lambda hist: ndimage.threshold_otsu(hist=hist), checked=True)(hist)
        assert ours == threshold_otsu(hist=hist)


def test_a_threshold_and_sums_stream_in_a_chain(device, rng):
    def chain(x, labels):
        bright = x > ndimage.threshold_otsu(x // 2) * 2
        return bright, ndimage.sum_labels(bright, labels, range(10))

    x, labels = two_peaks(rng, (200, 250, 300), "uint16"), rng.integers(0, 10, (250, 300), "uint8")
    bright, sums = hr.jit(chain, device=device, memory_limit="24MB")(x, labels)
    half = x // 2
    assert_otsu(np.int64(half[~bright].max()), half)
    assert_same(sums, scipy_ndimage.sum_labels(bright, labels, range(10)), True)


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_results_are_of_the_arrays_library(device, rng, name):
    library = pytest.importorskip(name)
    place = {"device": device} if name == "torch" else {}
    given = rng.random((20, 30), "float32"), rng.integers(0, 5, (20, 30)), np.array([3, 1, 7])
    x, labels, index = (library.asarray(each, **place) for each in given)
    for function, ours, theirs in [
        ("mean", (x, labels, index), given),
        ("maximum", (x, labels, 2), (*given[:2], 2)),
        ("shift", (x, index[:2], None, 1), (given[0], given[2][:2], None, 1)),
        ("map_coordinates", (x, 9 * x[:2], None, 1), (given[0], 9 * given[0][:2], None, 1)),
    ]:
        result = getattr(ndimage, function)(*ours)
        assert type(result) is type(x)
        np.testing.assert_allclose(result.tolist(), getattr(scipy_ndimage, function)(*theirs), 1e-5)
    centres = ndimage.center_of_mass(x, labels, [1, 2])
    np.testing.assert_allclose(centres, scipy_ndimage.center_of_mass(*given[:2], [1, 2]))
