"""`headrace filter` against NumPy. Most calls are interpreted, which needs no kernel."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import refusal, reports
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from test_images import noise
from tiffs import DESCRIPTION, Page, save

X = noise(9, 11)
MASK = X > 60
CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
SOBEL = np.outer([1, 2, 1], [-1, 0, 1])


def around(x: NDArray[Any], mode: Any = "symmetric", where: Any = ...) -> NDArray[Any]:
    """The 3 x 3 neighbours along a last axis."""
    windows = sliding_window_view(np.pad(x, 1, mode), (3, 3))
    return windows.reshape(*x.shape, 9) if where is ... else windows[..., where]


def weighed(x: NDArray[Any], weights: Any) -> NDArray[Any]:
    return (around(x).astype(float) @ np.ravel(weights)).astype("f4")


def filtered(line: str, x: NDArray[Any]) -> NDArray[Any]:
    np.save("in.npy", x)
    name, _, options = line.partition(" ")
    reports(f"filter {name} in.npy {options} -o out.npy --checked")
    return np.load("out.npy")


BELL = np.exp(-0.5 * np.arange(-1, 2) ** 2) / (1 + 2 * np.exp(-0.5))
ERODED = around(MASK, "constant", CROSS).all(-1)
CASES = {
    "median --size 3": np.sort(around(X))[..., 4],
    "median_filter --radius 1 --mode wrap": np.sort(around(X, "wrap", CROSS))[..., 2],
    "rank --rank -2 --footprint 0,1,0;1,1,1;0,1,0": np.sort(around(X, where=CROSS))[..., 3],
    "percentile --percentile 25 --size 3,3": np.sort(around(X))[..., 2],
    "minimum --size 3 --mode constant --cval 0": around(X, "constant").min(-1),
    "white-tophat --size 3": X - around(around(X).min(-1)).max(-1),
    "gaussian --sigma 1 --truncate 1 --type float32": weighed(X, np.outer(BELL, BELL)),
    "uniform --size 3 --axes 1 --type float32": weighed(X, np.outer([0, 1, 0], [1 / 3] * 3)),
    "sobel": weighed(X, SOBEL),
    "sobel --axis 0 --type uint8": weighed(X, SOBEL.T).clip(0, 255).astype("u1"),
    "laplace": weighed(X, [0, 1, 0, 1, -4, 1, 0, 1, 0]),
    "convolve --weights 1,0,-1;2,0,-2;1,0,-1": weighed(X, SOBEL),
    "shift --by -2,+3 --mode grid-wrap": np.roll(X, (-2, 3), (0, 1)),
    "zoom --by 2,3 --order 0 --grid-mode --mode nearest": X.repeat(2, 0).repeat(3, 1),
    "rotate --angle -90": np.rot90(X, -1),
    "affine_transform --matrix -1,0;0,1 --offset 8,0": X[::-1],
}


@pytest.mark.parametrize("line", CASES)
def test_filters_equal_numpy(line: str) -> None:
    result = filtered(line, X)
    assert result.dtype == CASES[line].dtype
    np.testing.assert_allclose(result, CASES[line], 0, 1e-3)


def test_masks_are_0_and_255() -> None:
    assert np.array_equal(filtered("binary_erosion", MASK), 255 * ERODED)
    twice = around(ERODED, "constant", CROSS).all(-1)
    assert np.array_equal(filtered("binary_erosion --iterations 2", MASK), 255 * twice)
    np.save("in.npy", (np.where(MASK, 900, 100) + X // 8).astype("u2"))
    [report] = reports("filter threshold_otsu in.npy -o out.png --checked")
    assert report["threshold"] == 100 + X[~MASK].max() // 8
    assert np.array_equal(Image.open("out.png"), 255 * MASK)


@pytest.mark.parametrize("code", ["i1", "i2", "u4", ">i4", "i8", "u8", "f8"])
def test_samples_keep_their_type_and_digits(code) -> None:
    native = np.dtype(code).newbyteorder("=")
    top = 1 / 3 if native.kind == "f" else np.iinfo(native).max
    samples = np.array([[top, top - 2, 0, 0], [0, 0, 0, top - 1]], code)
    np.save("in.npy", samples)
    reports("filter maximum in.npy --size 1 -o same.tif --checked")
    reports("filter maximum same.tif --size 3,1 -o out.npy --checked")
    result = np.load("out.npy")
    assert result.dtype == native
    assert np.array_equal(result, [samples.max(0)] * 2)


def test_derivatives_of_doubles_are_doubles() -> None:
    np.save("in.npy", 1 + X * 2.0**-40)
    reports("filter sobel in.npy -o out.npy --checked")
    assert np.array_equal(np.load("out.npy"), weighed(X, SOBEL) * 2.0**-40)


def test_weights_may_be_files() -> None:
    np.save("weights.npy", SOBEL)
    Path("weights.csv").write_text("-1,0,1\n-2,0,2\n-1,0,1\n")
    for name in ("weights.npy", "weights.csv"):
        assert np.array_equal(filtered(f"correlate --weights {name}", X), weighed(X, SOBEL))
    assert "overwrite" in refusal("filter correlate in.npy --weights weights.npy -o weights.npy", 2)


def test_colours_stay_apart_and_alpha_is_copied() -> None:
    picture = noise(9, 11, 4)
    Image.fromarray(picture).save("in.png")
    reports("filter sobel in.png -o out.png")
    colours = [weighed(picture[..., channel], SOBEL).clip(0, 255) for channel in range(3)]
    assert np.array_equal(Image.open("out.png"), np.dstack([*colours, picture[..., 3]]))
    reports("filter rotate in.png --angle 90 -o out.png --checked")
    assert np.array_equal(Image.open("out.png"), np.rot90(picture))
    assert "grey image" in refusal("filter threshold_otsu in.png --device cpu", 1)


def test_a_stack_is_a_volume_but_a_hyperstack_is_not() -> None:
    volume = noise(4, 9, 11, dtype="u2")
    by_page = np.array([around(page).max(-1) for page in volume])
    save("in.tif", *map(Page, volume))
    reports("filter maximum in.tif --size 3 -o out.npy --checked")
    assert np.array_equal(np.load("out.npy")[1], by_page[:3].max(0))
    description = "ImageJ=1.54f\nimages=4\nchannels=2\nslices=2\n"
    save("in.tif", *(Page(page, {DESCRIPTION: description}) for page in volume))
    assert "--axes 1,2" in refusal("filter maximum in.tif --size 3 --device cpu", 1)
    reports("filter maximum in.tif --size 3 --axes 1,2 -o out.npy --checked")
    assert np.array_equal(np.load("out.npy"), by_page)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("", 2, "name a filter"),
        ("blur in.npy", 2, "'blur' is no filter; there are affine_transform, "),
        ("gaussian in.npy", 2, "needs --sigma"),
        ("gaussian in.npy --sigma 1 --size 3", 2, "has no --size; it takes --sigma"),
        ("gaussian in.npy --sigma 1x", 2, "'1x' is not a number"),
        ("gaussian in.npy --sigma 1 --mode edge", 2, "there are reflect, constant"),
        ("gaussian in.npy --sigma 1,2,3", 1, "sigma has 3 entries, but there are 2 axes"),
        ("gaussian in.npy --sigma 1 --axes 0,2", 1, "from 0 to 1 for an image of 9 x 11"),
        ("gaussian in.npy --sigma 1 -o in.npy", 2, "may not overwrite"),
        ("median in.npy --size 3 --radius 2", 2, "only one of --size, --radius"),
        ("median in.npy --radius 5000", 1, "1 to 1000000 elements"),
        ("correlate in.npy --weights 1,2;3", 2, "rows differ"),
        ("correlate in.npy --weights none.csv", 1, "none.csv"),
        ("zoom in.npy --by 0.01 -o out.npy", 1, "0 x 0 is empty"),
        ("rotate in.npy --angle 5 --order 6", 1, "spline order 6"),
    ],
)
def test_a_wrong_call_is_named(line: str, status: int, cause: str) -> None:
    np.save("in.npy", X)
    assert cause in refusal(f"filter {line} --device cpu", status)
