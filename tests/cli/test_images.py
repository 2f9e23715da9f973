"""The files of box, against NumPy and Pillow. A box of size 1 copies the input."""

import json
import os
import pty
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import call, refusal, reports
from numpy.lib import format as npy
from numpy.typing import NDArray
from PIL import Image, ImageOps


def noise(*shape: int, dtype: str = "u1") -> NDArray[Any]:
    return np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape).astype(dtype)


def names(pattern: str) -> str:
    return " ".join(sorted(str(path) for path in Path().glob(pattern)))


def test_every_kind_of_npy_is_read() -> None:
    values = noise(5, 7, 3).astype(int) - 128
    arrays = {}
    for i, dtype in enumerate(
        ["?", "u1", "i1", *(o + k + s for o in "<>" for k in "uif" for s in "248")]
    ):
        for order in (np.ascontiguousarray, np.asfortranarray):
            name = f"{i}-{order.__name__}.npy"
            arrays[name] = order((abs(values) if "u" in dtype else values).astype(dtype))
            with open(name, "wb") as file:
                npy.write_array(file, arrays[name], version=(1 + i % 3, 0))
    reports(f"box {' '.join(arrays)} --sizes 1 -o out")
    for name, array in arrays.items():
        result = np.load(f"out/{name}")
        np.testing.assert_array_equal(result, array)
        assert result.dtype.name == (
            array.dtype.name if array.dtype.name in ("uint8", "uint16") else "float32"
        )


@pytest.mark.parametrize("shape", [(9, 11), (9, 11, 3), (2, 9, 11), (2, 9, 11, 4)])
def test_frames_and_channels_are_filtered_apart(shape: tuple[int, ...]) -> None:
    expected = noise(*shape).astype(float)
    for axis in (shape.index(9), shape.index(11)):
        place = np.arange(shape[axis])
        taps = [expected.take(place + offset, axis, mode="clip") for offset in (-2, -1, 0, 1)]
        expected = np.mean(taps, axis=0)
    np.save("in.npy", noise(*shape))
    reports("box in.npy --sizes 4 -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.floor(expected + 0.5))


def test_png_keeps_colour_alpha_and_depth() -> None:
    for channels in (2, 3, 4):
        for dtype in ("u1", "u2"):
            np.save(f"{channels}{dtype}.npy", noise(5, 7, channels, dtype=dtype))
    np.save("grey.npy", noise(5, 7, dtype="u2"))
    reports(f"box {names('*.npy')} --sizes 1 -o png --format png")
    reports(f"box {names('png/*')} --sizes 1 -o back --format npy")
    for name in names("*.npy").split():
        assert Path("back", name).read_bytes().endswith(np.load(name).tobytes())
    for name in ("2u1", "3u1", "4u1", "grey"):
        np.testing.assert_array_equal(
            np.asarray(Image.open(f"png/{name}.png")), np.load(f"{name}.npy")
        )


def test_jpeg_is_written_from_any_depth_and_channels() -> None:
    ramps = np.linspace(0, 0.4, 32)[:, None, None] + np.zeros((32, 24, 1)) + [0, 0.6, 0.3, 0.1]
    np.save("grey.npy", (255 * ramps[..., :2]).astype("u1"))
    np.save("deep.npy", (65535 * ramps).astype("u2"))
    np.save("real.npy", ramps[..., :3])
    reports(f"box {names('*.npy')} --sizes 1 -o out --format jpg")
    for name, expected in {
        "grey": ramps[..., 0],
        "deep": ramps[..., :3],
        "real": ramps[..., :3],
    }.items():
        np.testing.assert_allclose(
            np.asarray(Image.open(f"out/{name}.jpg")), 255 * expected, atol=4
        )


def test_jpeg_is_read_upright_and_from_cmyk() -> None:
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(noise(9, 14, 3)).save(f"{orientation}.jpg", exif=exif)
    Image.fromarray(noise(9, 14, 3)).convert("CMYK").save("inks.jpg")
    for report in reports(f"box {names('*.jpg')} --sizes 1 -o out --format npy"):
        upright = ImageOps.exif_transpose(Image.open(report["image"]))
        assert upright
        np.testing.assert_allclose(
            np.load(report["output"]), np.asarray(upright.convert("RGB"), int), atol=3
        )
    assert len(os.listdir("out")) == 9


def test_orientation_is_found_wherever_it_is_stored() -> None:
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.fromarray(noise(9, 14, 3))
    image.save("early.png", exif=exif)
    png = Path("early.png").read_bytes()
    start, end = png.index(b"eXIf") - 4, png.index(b"IDAT") - 4
    Path("late.png").write_bytes(png[:start] + png[end:-12] + png[start:end] + png[-12:])
    image.save("first.jpg", exif=exif)
    jpeg = Path("first.jpg").read_bytes()
    others = b"\xff\xe1\0\x06XMP\0" + b"\xff\xef\0\x03x" + b"\xff\xfe\0\x04hi"
    Path("later.jpg").write_bytes(jpeg[:2] + others + jpeg[2:])
    for report in reports(f"box {names('*.*g')} --sizes 1 -o out --format npy"):
        stored = np.asarray(Image.open(report["image"]))
        np.testing.assert_array_equal(np.load(report["output"]), np.rot90(stored, -1))


def test_jpegs_that_only_earn_a_warning_are_read_as_by_pillow() -> None:
    Image.fromarray(noise(40, 40, 3)).save("clean.jpg")
    jpeg = Path("clean.jpg").read_bytes()
    scan = jpeg.index(b"\xff\xda")
    for name, content in {
        "padded": jpeg[:scan] + b"\0\0" + jpeg[scan:],
        "trailing": jpeg[:-2] + bytes(40) + jpeg[-2:] + b"more",
        "revision": jpeg.replace(b"JFIF\0\1", b"JFIF\0\3"),
        "spectrum": jpeg[: scan + 12] + b"\0" + jpeg[scan + 13 :],
        "short-scan": jpeg[:-99] + jpeg[-2:],
    }.items():
        Path(f"{name}.jpg").write_bytes(content)
    for report in reports(f"box {names('*.jpg')} --sizes 1 -o out --format npy"):
        np.testing.assert_array_equal(np.load(report["output"]), Image.open(report["image"]))


@pytest.mark.parametrize("line", ["box", "pyramid", "laplacian --levels 2"])
def test_a_narrow_image_is_not_taken_for_channels(line: str) -> None:
    np.save("in.npy", noise(9, 3))
    [report] = reports(f"{line} in.npy")
    assert report["shape"] == [9, 3]


def test_content_decides_the_format_and_stems_do_not_collide() -> None:
    Path("other").mkdir()
    for level, name in enumerate(["a.png", "other/a.jpg", "a-2.dat"]):
        Image.new("L", (3, 3), level).save(name, "PNG")
    reports("box a.png other/a.jpg a-2.dat --sizes 1 -o out")
    levels = {path.name: Image.open(path).getpixel((0, 0)) for path in Path("out").iterdir()}
    assert levels == {"a.png": 0, "a-3.png": 1, "a-2.png": 2}


def test_bad_files_are_named_and_the_rest_are_done() -> None:
    Image.fromarray(noise(40, 40, 3)).save("good.png")
    Image.fromarray(noise(40, 40, 3)).save("whole.jpg")
    np.save("whole.npy", noise(40, 40))
    png, jpeg, array = (Path(name).read_bytes() for name in ("good.png", "whole.jpg", "whole.npy"))
    header = b"IHDR" + struct.pack(">II", 900_000, 900_000) + png[24:29]
    frame = jpeg.index(b"\xff\xc0") + 5
    bad = {
        "empty.png": (b"", "not a PNG, JPEG, TIFF or .npy"),
        "cut.png": (png[:-20], "truncated"),
        "flipped.png": (png[:99] + bytes([png[99] ^ 1]) + png[100:], "invalid PNG"),
        "huge.png": (
            png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:],
            "over the limit",
        ),
        "cut.jpg": (jpeg[:-200], "invalid JPEG"),
        "padded-cut.jpg": (jpeg[:-200].replace(b"\xff\xda", b"\0\xff\xda"), "truncated"),
        "stub.jpg": (jpeg[:20], "invalid JPEG"),
        "huge.jpg": (
            jpeg[:frame] + struct.pack(">HH", 65000, 65000) + jpeg[frame + 4 :],
            "over the limit",
        ),
        "cut.npy": (array[:-1], "truncated"),
        "long.npy": (array + array, "goes on"),
        "huge.npy": (
            array.replace(b"(40, 40), }" + b" " * 20, b"(400000000000, 400000000000), }"),
            "over the limit",
        ),
        "none.npy": (array.replace(b"(40, 40)", b"(40,  0)"), "empty"),
        "line.npy": (array.replace(b"(40, 40)", b"(1600,) "), "rows x columns"),
        "complex.npy": (array.replace(b"|u1", b"<c8"), "'c8'"),
    }
    for name, (content, _) in bad.items():
        Path(name).write_bytes(content)
    done = call(f"box {' '.join(bad)} good.png --sizes 1 -o out --device cpu --json")
    assert done.returncode == 1
    for message, (name, (_, cause)) in zip(done.stderr.splitlines(), bad.items(), strict=True):
        assert message.startswith(f"headrace: {name}: ")
        assert cause in message
    assert json.loads(done.stdout)["image"] == "good.png"
    assert os.listdir("out") == ["good.png"]


@pytest.mark.parametrize(
    ("array", "cause"), [(np.full((5, 5), 200.0), "from 0 to 1"), (noise(2, 5, 5), "2 frames")]
)
def test_what_a_picture_cannot_hold_is_refused(array: NDArray[Any], cause: str) -> None:
    np.save("in.npy", array)
    assert cause in refusal("box in.npy -o out.png", 1)


def test_a_terminal_shows_progress() -> None:
    np.save("in.npy", noise(5, 5))
    screen, terminal = pty.openpty()
    assert call("box in.npy in.npy --sizes 1 --device cpu", stderr=terminal).returncode == 0
    os.close(terminal)
    assert os.read(screen, 4096).startswith(b"[1/2] in.npy")
    os.close(screen)
