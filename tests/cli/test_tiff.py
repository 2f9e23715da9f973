"""TIFF images, grids and volumes. A box of size 1 and zero steps copy the input."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import refusal, reports
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence
from test_images import names, noise
from tiffs import DESCRIPTION, EXTRA_SAMPLES, ORIENTATION, PHOTOMETRIC, SUBFILE_TYPE, Page, save

STACK = noise(3, 5, 7, dtype="u2")
PAGES = [Page(frame) for frame in STACK]


def expect_images(expected: dict[str, NDArray[Any]], tolerance: int = 0) -> None:
    for report in reports(f"box {' '.join(expected)} --sizes 1 -o out --format npy"):
        name, result = report["image"], np.load(report["output"])
        assert (result.dtype, result.shape) == (expected[name].dtype, expected[name].shape), name
        np.testing.assert_allclose(result, expected[name].astype(float), 0, tolerance, err_msg=name)


def pages_of(name: str) -> NDArray[Any]:
    return np.array([np.asarray(page) for page in ImageSequence.Iterator(Image.open(name))])


def test_every_layout_and_type_is_read() -> None:
    expected = {}
    for kind in ("u1", "u2", "u4", "i1", "i2", "i4", "f2", "f4", "f8"):
        samples = (noise(19, 37, 3).astype(int) - (0 if "u" in kind else 128)).astype(kind)
        for i in range(16):
            name = f"{kind}-{i}.tif"
            page = Page(samples, tile=16 * (i & 1), planar=i & 2 > 0)
            save(name, page, order="<>"[i >> 2 & 1], big=i > 7)
            expected[name] = samples if kind in ("u1", "u2") else samples.astype("f4")
    expect_images(expected)


def test_compressed_files_and_colour_models_look_as_in_pillow() -> None:
    colour = Image.fromarray(noise(9, 14, 3)).resize((45, 33))
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"):
        colour.save(f"{compression}.tif", compression=compression)
    colour.save("predictor.tif", compression="tiff_lzw", tiffinfo={317: 2})
    for mode in ("P", "CMYK"):
        colour.convert(mode).save(f"{mode}.tif")
    colour.convert("YCbCr").save("ycbcr-jpeg.tif", compression="jpeg")
    colour.convert("YCbCr").save("ycbcr.tif", compression="tiff_lzw")
    expected = {n: np.asarray(Image.open(n).convert("RGB")) for n in names("*.tif").split()}
    colour.convert("1").save("fax.tif", compression="group4")
    expected["fax.tif"] = np.asarray(colour.convert("1").convert("L"))
    expect_images(expected, tolerance=1)


def test_depths_white_zero_alpha_and_orientation() -> None:
    grey = noise(5, 7)
    save("4.tif", Page(grey % 16, bits=4))
    save("12.tif", Page(STACK[0] >> 4, bits=12), order=">")
    save("white.tif", Page(STACK[0], {PHOTOMETRIC: 0}))
    save("white-1.tif", Page(grey % 2, {PHOTOMETRIC: 0}, bits=1))
    save("alpha.tif", Page(np.full((2, 2, 4), (10, 20, 0, 51), "u1"), {EXTRA_SAMPLES: 1}))
    expected = {
        "4.tif": grey % 16 * 17,
        "12.tif": STACK[0] >> 4,
        "white.tif": 65535 - STACK[0],
        "white-1.tif": 255 - grey % 2 * 255,
        "alpha.tif": np.full((2, 2, 4), (50, 100, 0, 51), "u1"),
    }
    for orientation in range(1, 9):
        save(f"turn{orientation}.tif", Page(grey, {ORIENTATION: orientation}))
        image = Image.fromarray(grey)
        image.getexif()[ORIENTATION] = orientation
        expected[f"turn{orientation}.tif"] = np.asarray(ImageOps.exif_transpose(image))
    expect_images(expected)


def test_pages_are_frames_and_thumbnails_are_not() -> None:
    thumbnail = Page(noise(2, 2, 3), {SUBFILE_TYPE: 1})
    save("stack.tif", thumbnail, PAGES[0], thumbnail, *PAGES[1:])
    save("one.tif", PAGES[0], thumbnail)
    save("narrow.tif", *(Page(frame[:, :3]) for frame in STACK))
    first = Page(STACK[0], {DESCRIPTION: "ImageJ=1.54f\nimages=3\nslices=3\n"})
    save("imagej.tif", first, *PAGES[1:], order=">")
    save("imagej-large.tif", first, *PAGES[1:], order=">", listed=1)
    Path("packed.tif.gz").write_bytes(gzip.compress(Path("stack.tif").read_bytes()))
    stacks = dict.fromkeys(["stack.tif", "imagej.tif", "imagej-large.tif", "packed.tif.gz"], STACK)
    expect_images({**stacks, "one.tif": STACK[0], "narrow.tif": STACK[..., :3, None]})


def test_written_images_open_in_pillow() -> None:
    arrays = {
        "stack": STACK,
        "real": STACK.astype("f4") / -7,
        **{f"colour{channels}": noise(2, 5, 7, channels) for channels in (2, 3, 4)},
    }
    for name, array in arrays.items():
        np.save(name, array)
    reports(f"box {names('*.npy')} --sizes 1 -o out --format tif")
    for name, array in arrays.items():
        np.testing.assert_array_equal(pages_of(f"out/{name}.tif"), array)
    reports("pyramid out/stack.tif --levels 2 -o levels")
    assert pages_of("levels/stack-level1.tif").shape == (3, 2, 3)


def test_grids_and_volumes_keep_their_numbers() -> None:
    save("grid.tif", Page(STACK[0] / 8, {PHOTOMETRIC: 0}))
    reports("hotspot grid.tif grid.tif --steps 0 -o out.TIFF")
    np.testing.assert_array_equal(pages_of("out.TIFF"), STACK[:1] / 8)
    cells = noise(4, 5, 3) % 2
    save("cells.tif", *(Page(plane, bits=1) for plane in cells))
    reports("cell cells.tif --steps 0 -o out.tif")
    np.testing.assert_array_equal(pages_of("out.tif"), cells)


def described(text: str) -> list[Page]:
    return [Page(STACK[0] % 2, {DESCRIPTION: text})] * 4


@pytest.mark.parametrize(
    ("line", "pages", "cause"),
    [
        ("box", [PAGES[0], Page(STACK[1, :2])], "page 2 is 7 x 2 pixels of 1 uint16"),
        ("box", [PAGES[0], Page(noise(5, 7))], "the pages differ"),
        ("box", [Page(noise(5, 7), {SUBFILE_TYPE: 1})], "all thumbnails"),
        ("box", [Page(noise(5, 7, 6))], "6 samples a pixel"),
        ("box", [Page(noise(5, 7).astype("c8"))], "complex"),
        ("box", [Page(noise(5, 7, 3), {PHOTOMETRIC: 8})], "photometric interpretation 8"),
        ("box", [Page(noise(2, 7), {256: 1 << 31})], "over the limit"),
        ("box", [Page(noise(2, 7), {256: 1 << 20})], "truncated"),
        ("box", described("ImageJ=1.54f\nimages=9\n"), "should have 9 images, but has 4"),
        ("cell", described("ImageJ=1.54f\nimages=4\nchannels=2\nslices=2\n"), "hyperstack"),
        ("cell", described('{"shape": [2, 2, 5, 7]}'), "hyperstack"),
        ("cell", [Page(np.full((2, 2), 0.5))], "0.5 at [0, 0, 0]"),
        ("hotspot in.tif", PAGES, "a grid is one page, but this has 3"),
        ("hotspot in.tif", [Page(noise(5, 7, 3))], "3 channels"),
    ],
)
def test_what_cannot_be_read_is_named(line: str, pages: list[Page], cause: str) -> None:
    save("in.tif", *pages)
    assert cause in refusal(f"{line} in.tif --device cpu", 1)


def test_a_truncated_stack_is_refused() -> None:
    first, *others = (Image.fromarray(frame) for frame in noise(3, 40, 40))
    first.save("whole.tif", save_all=True, append_images=others)
    whole = Path("whole.tif").read_bytes()
    for size in (6, len(whole) // 2, len(whole) * 2 // 3, len(whole) - 99):
        Path("cut.tif").write_bytes(whole[:size])
        assert refusal("box cut.tif --device cpu", 1).startswith("headrace: cut.tif: ")
