"""The commands pyramid and laplacian, against NumPy. --checked spares compiling rarer types."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import call, refusal, reports
from numpy.typing import NDArray
from PIL import Image
from test_images import names, noise


def pyramid(image: NDArray[Any], count: int) -> list[NDArray[Any]]:
    """Of rows x columns x channels."""
    weights = [77, 150, 29] if image.shape[2] >= 3 else [256]
    grey = (image[..., : len(weights)].astype(int) @ weights + 128) // 256
    no_brighter = np.bincount(grey.ravel()).cumsum()[grey]
    levels = [(no_brighter * np.iinfo(image.dtype).max + grey.size // 2) // grey.size]
    while len(levels) < count:
        rows, columns = (side // 2 for side in levels[-1].shape)
        squares = levels[-1][: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2)
        levels.append((squares.sum((1, 3)) + 2) // 4)
    return levels


def laplacian(
    colour: NDArray[Any], alpha: float = 1, beta: float = 1, top: int = 7, depth: int = 8
) -> NDArray[Any]:
    """Of rows x columns x 3, from 0 to 1. The padding is so wide that no level's edge is felt."""

    def down(v: NDArray[Any]) -> NDArray[Any]:
        for _ in range(2):
            v = np.roll(v, 1, -1) + 3 * (v + np.roll(v, -1, -1)) + np.roll(v, -2, -1)
            v = v[..., ::2].swapaxes(-1, -2) / 8
        return v

    def up(v: NDArray[Any]) -> NDArray[Any]:
        for _ in range(2):
            v = v.repeat(2, -1)
            v = (np.roll(v, 1, -1) + 2 * v + np.roll(v, -1, -1)).swapaxes(-1, -2) / 4
        return v

    grey = colour @ [0.299, 0.587, 0.114]
    margin = 3 * 2 ** (depth - 1)
    padding = [(margin, margin + -side % 2 ** (depth - 1)) for side in grey.shape]
    guide = [np.pad(grey, padding, mode="edge")]
    k = np.arange(top + 1)[:, None, None]
    d = np.floor(guide[0] * top * 256) / 256 - k
    planes = [k / top + beta * (guide[0] - k / top) + alpha * d * np.exp(-d * d / 2) / top]
    for _ in range(depth - 1):
        guide.append(down(guide[-1]))
        planes.append(down(planes[-1]))

    def blend(j: int, values: NDArray[Any]) -> Any:
        return (np.maximum(1 - abs(guide[j] * top - k), 0) * values).sum(0)

    result = blend(-1, planes[-1])
    for j in reversed(range(depth - 1)):
        result = up(result) + blend(j, planes[j] - up(planes[j + 1]))
    gain = result[margin:, margin:][: len(grey), : grey.shape[1]] / (grey + 0.01)
    return np.asarray(np.clip(gain[..., None] * (colour + 0.01), 0, 1))


def test_pyramid_writes_the_levels_that_have_pixels() -> None:
    images = {"rgba": noise(9, 21, 4), "rgb": noise(1, 5, 3), "deep": noise(4, 7, 2, dtype="u2")}
    for name, image in images.items():
        np.save(f"{name}.npy", image)
    done = reports("pyramid rgba.npy rgb.npy deep.npy -o out --format png --checked")
    assert [report["levels"] for report in done] == [4, 1, 3]
    assert len(os.listdir("out")) == 8
    for (name, image), report in zip(images.items(), done, strict=True):
        for i, expected in enumerate(pyramid(image, report["levels"])):
            np.testing.assert_array_equal(Image.open(f"out/{name}-level{i}.png"), expected)


def test_pyramid_keeps_frames_apart_and_takes_reals_as_sixteen_bits() -> None:
    frames = noise(2, 4, 7, 1, dtype="u2")
    np.save("in.npy", frames / 65535)
    reports("pyramid in.npy --levels 2 -o out --checked")
    assert names("out/*") == "out/in-level0.npy out/in-level1.npy"
    half = np.load("out/in-level1.npy")
    assert (half.dtype, half.shape) == (np.uint16, (2, 2, 3, 1))
    np.testing.assert_array_equal(half[..., 0], [pyramid(frame, 2)[1] for frame in frames])


def test_no_level_overwrites_an_input() -> None:
    for name in ("a.npy", "a-level3.npy"):
        np.save(name, noise(9, 9))
    assert "overwrite an input" in refusal("pyramid a.npy a-level3.npy -o .", 2)


def test_laplacian_matches_numpy_with_its_defaults() -> None:
    image = noise(45, 71, 3)
    Image.fromarray(image).save("in.png")
    reports("laplacian in.png -o out.png")
    error = abs(np.asarray(Image.open("out.png")) - 255 * laplacian(image / 255))
    # A grey next to a step of the remapping may land on either side.
    assert np.quantile(error, 0.99) < 0.501
    assert error.max() < 2


def test_laplacian_takes_its_options_and_keeps_type_frames_and_alpha() -> None:
    rgba = noise(2, 9, 14, 4)
    grey = noise(6, 5, 2) / np.float32(255)
    np.save("rgba.npy", rgba)
    np.save("grey.npy", grey)
    options = "--alpha -0.5 --beta 0.7 --intensities 5 --levels 3"
    reports(f"laplacian rgba.npy grey.npy {options} -o out --checked")
    result = np.load("out/rgba.npy")
    assert result.dtype == np.uint8
    np.testing.assert_array_equal(result[..., 3], rgba[..., 3])
    expected = [255 * laplacian(frame[..., :3] / 255, -0.5, 0.7, 4, 3) for frame in rgba]
    np.testing.assert_allclose(result[..., :3], expected, atol=1)
    result = np.load("out/grey.npy")
    assert result.dtype == np.float32
    np.testing.assert_array_equal(result[..., 1], grey[..., 1])
    expected_grey = laplacian(grey[..., [0, 0, 0]], -0.5, 0.7, 4, 3)
    np.testing.assert_allclose(result[..., 0], expected_grey[..., 0], atol=1e-3)


@pytest.mark.parametrize("command", ["pyramid", "laplacian"])
def test_twenty_sizes_compile_nothing_after_the_first_few(command: str) -> None:
    sizes = np.random.default_rng(2).integers(200, 700, (20, 2))
    for i, (rows, columns) in enumerate(sizes):
        np.save(f"{i:02}.npy", noise(rows, columns, 3))
    done = reports(f"{command} {names('*.npy')} --save-plan plan.json")
    assert "Grey" in Path("plan.json").read_text()
    loaded = [report["kernels_compiled"] + report["kernels_from_cache"] for report in done]
    assert loaded[0] > 0
    assert loaded[4:] == [0] * 16


@pytest.mark.parametrize("command", ["pyramid", "laplacian"])
@pytest.mark.parametrize("value", [200, np.nan])
def test_reals_beyond_zero_to_one_are_refused(command: str, value: float) -> None:
    np.save("in.npy", np.full((5, 5), value, float))
    done = call(f"{command} in.npy -o out/ --device cpu")
    assert done.returncode == 1
    assert done.stderr.startswith(f"headrace: in.npy: {command} takes uint8, uint16 or values from")
    assert not any(Path("out").iterdir())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pyramid --levels 0", "from 1 to 32"),
        ("pyramid -o levels.png", "is a directory"),
        ("pyramid --format png", "needs a directory"),
        ("laplacian --levels 17", "from 2 to 16"),
        ("laplacian --intensities 1", "from 2 to 64"),
        ("laplacian --alpha 1e9", "from -100 to 100"),
        ("laplacian --beta nan", "not a number"),
    ],
)
def test_wrong_calls_are_refused(line: str, cause: str) -> None:
    assert cause in refusal(line, 2)
