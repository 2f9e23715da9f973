"""The files of hotspot and cell. Zero steps copy the input."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest
from command import refusal, reports
from numpy.typing import ArrayLike
from PIL import Image

GRID = np.arange(9, dtype=np.float32).reshape(3, 3) + 0.5
COLUMN = "".join(f"{value}\n" for value in GRID.flat)
ROWS = "0.5 1.5 2.5\n3.5 4.5 5.5\n6.5 7.5 8.5\n"
NOISE = 320 + np.random.default_rng(1).random((5, 5)).round(2)
PLACES = np.indices((3, 4)).reshape(2, -1).T


def labelled(header: str, labels: str) -> bytes:
    rows = ROWS.replace(" ", ",").splitlines()
    return "\n".join([header, *map(",".join, zip(labels, rows, strict=True))]).encode()


def table(*parts: ArrayLike, header: str = "") -> bytes:
    rows = [",".join(map(str, row)) for row in np.column_stack(parts)]
    return "\n".join([header, *rows]).encode()


TEXTS = {
    "column": COLUMN.encode(),
    "gzip": gzip.compress(COLUMN.encode()),
    "indexed": "".join(f"{i}\t{value}\n" for i, value in enumerate(GRID.flat)).encode(),
    "windows": COLUMN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "carriage returns": ROWS.replace("\n", "\r").strip().encode(),
    "title": ("Chip 7, in kelvin\n# a comment\n" + ROWS.replace(" ", ", ")).encode(),
    "empty columns": re.sub(r"(\S+) (\S+) ", r",\1,,\2,", ROWS).encode(),
    "pandas": labelled(",a,b,c", "012"),
    "pandas without titles": labelled(",0,1,2", "012"),
    "filtered index": labelled(",a,b,c", "725"),
    "named index": labelled("index,a,b,c", "123"),
    "named corner": labelled("y/x,0,1,2", "012"),
    "tabs": labelled(",a,b,c", "012").replace(b",", b"\t"),
    "words": labelled("Chip 7\ncore,a,b,c", "pqr"),
    "series": (",0\n" + "".join(f"{i},{value}\n" for i, value in enumerate(GRID.flat))).encode(),
    "spreadsheet": (
        "a;b;c;\n;;;\n" + re.sub(r"\S+", r'"+\g<0>E0"', ROWS).replace(" ", ";")
    ).encode(),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_is_read_as_people_save_it(form: str) -> None:
    Path("in").write_bytes(TEXTS[form])
    reports("hotspot in in --steps 0 -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), GRID)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "no numbers"),
        (COLUMN[4:].encode(), "8 values do not fill a square"),
        (COLUMN.replace(".", ",").replace("1", "7").encode(), "line 2: two columns"),
        (ROWS.replace(" ", ";").replace(".", ",").encode(), 'line 1: "0,5" is not a number'),
        (ROWS.replace("0.5", "#N/A").encode(), 'line 1: "#N/A"'),
        (
            ROWS.replace("4.5", "nan").replace("\n", "\r\n").encode(),
            'line 2: "nan" is not a finite',
        ),
        (ROWS.replace("7.5", "").encode(), "line 3: 2 values, but line 1 has 3"),
        (("0 1 2\n" + ROWS).encode(), "line 1: this looks like column numbers"),
        (
            re.sub(r"(\d)\.5", r'"\1,5"', ROWS.replace(" ", ",")).encode(),
            'line 1: "0,5" is not a number; write decimals with a point',
        ),
        (table(range(5), NOISE), "the first column looks like row labels"),
        (table(range(1, 6), NOISE, header="core,a,b,c,d,e"), "row labels"),
        (table(range(100, 150, 10), NOISE), "row labels"),
        (table([3, 9, 4, 1, 7], NOISE, header="core,c1,c2,c3,c4,c5"), "row labels"),
        (table([3, 9, 4, 1, 7], NOISE), "the first column looks like row labels"),
        (table([0.5, 1, 2.5, 5, 12], NOISE[:, :3].round()), "row labels"),
        (table([310, 317, 322, 340, 351], NOISE), "row labels"),
        (table([0, 90, 300, 320, 900], NOISE[:, :3], header="z,north,mid,south"), "row labels"),
        (table(np.geomspace(1, 900, 10), np.vstack([NOISE, NOISE])), "row labels"),
        (table(NOISE, [3, 9, 4, 1, 7]), "the last column looks like row labels"),
        (table(np.vstack([[1, 2, 5, 10, 20], NOISE])), "the first row looks like column labels"),
        (labelled("", "pqr"), 'line 2: "p" is not a number; row labels need a header'),
        (table(range(5), range(5), NOISE, header=",,a,b,c,d,e"), "2 columns have no title"),
        (table(np.vstack([range(1, 6), NOISE])), "the first row looks like column labels"),
        (table(NOISE, range(5)), "the last column looks like row labels"),
        (table(PLACES, NOISE.flat[:12], header="row,c,T"), 'line 3: the row label "0.0" repeats'),
        (table(PLACES / 10, NOISE.flat[:12]), "coordinates"),
        (table(PLACES[::5].repeat(2, 0) + [[0, 0], [0, 5]] * 3, NOISE.flat[:6]), "coordinates"),
        (table(NOISE[:, :3], header="X (mm),Y (mm),T"), "coordinates"),
        (table(range(12), PLACES, NOISE.flat[:12], header=",row,col,value"), "coordinates"),
        (labelled(",a,b,c", "012") + b"\nMean,3.5,4.5,5.5", 'line 5: "Mean" looks like a summary'),
        (table(NOISE, header="a,b,c,d,Total"), 'the column "Total" looks like a summary'),
        (table(np.vstack([NOISE, NOISE.sum(0)])), "the last row looks like a summary"),
        (table(NOISE, NOISE.mean(1)), "the last column looks like a summary"),
        (b"5,,6,7\n8,9,,1\n2,3,4,\n", "line 2: a value is missing"),
        (b"0\t\n1\t\n2\t\n3\t\n", "indices, but no values"),
        (ROWS.encode("utf-16"), "not UTF-8"),
        (TEXTS["gzip"][:-5], "truncated"),
    ],
)
def test_doubtful_text_is_refused_with_its_cause(text: bytes, cause: str) -> None:
    Path("in").write_bytes(text)
    assert re.search(f"in: .*{re.escape(cause)}", refusal("hotspot in in", 1))


def test_a_stated_shape_settles_a_doubt() -> None:
    Path("in").write_bytes(table(range(5), NOISE, header="# shape 5 x 6"))
    assert reports("hotspot in in --steps 0")[0]["shape"] == [5, 6]


def test_regular_fields_are_not_taken_for_labels_or_sums() -> None:
    y, x = np.indices((8, 8))
    hot_edge = np.where(x == 0, 300 + 5 * y, 320)
    set_edge = np.where(x == 0, 318 + y * y // 9 + y, 320.5 + np.sin(x * y))
    noise = np.random.default_rng(2).normal(size=(8, 8))
    waves = 300 + x / 10 + np.sin(y)
    for field in (x + y, x * y, y % 7 == 0, waves, hot_edge, set_edge, noise, (x + y) % 2):
        Path("in").write_bytes(table(field.astype(float)))
        assert reports("hotspot in in --steps 0")[0]["shape"] == [8, 8]


@pytest.mark.parametrize("shape", [(130, 130), (2, 8), (5, 1)])
def test_written_text_reads_back_exactly(shape: tuple[int, int]) -> None:
    grid = np.random.default_rng(1).random(shape, np.float32)
    np.save("in.npy", grid)
    reports("hotspot in.npy in.npy --steps 0 -o out.txt")
    reports("hotspot out.txt in.npy --steps 0 -o out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), grid)
    np.testing.assert_array_equal(np.loadtxt("out.txt", delimiter="\t")[:, 0], np.arange(grid.size))


def test_the_heat_map_is_lighter_where_it_is_hotter() -> None:
    Path("in").write_text(ROWS)
    reports("hotspot in in --steps 0 -o out.png")
    lightness = np.asarray(Image.open("out.png").convert("L"), int)
    assert lightness.shape == (3, 3)
    assert np.diff(lightness.ravel()).min() > 10


def test_a_diverging_grid_is_refused_with_a_step_that_works() -> None:
    np.save("in.npy", np.ones((3, 2400), np.float32))
    advice = re.search(
        r"diverges.*a time step of (\S+) s or less", refusal("hotspot in.npy in.npy", 1)
    )
    assert advice
    [report] = reports(f"hotspot in.npy in.npy --steps 1 --time-step {advice[1]}")
    assert 1 < report["max"] < 2


def test_grids_must_agree_and_be_finite() -> None:
    np.save("a.npy", np.ones((3, 4)))
    np.save("b.npy", np.ones((4, 3)))
    np.save("c.npy", np.array([[0, 1], [np.inf, 2]]))
    assert "a.npy is 3 x 4, but b.npy is 4 x 3" in refusal("hotspot a.npy b.npy", 1)
    assert "c.npy: the value at [1, 0] is inf" in refusal("hotspot c.npy c.npy", 1)


@pytest.mark.parametrize(
    ("value", "cause"), [(255, "[1, 2, 0] is 255"), (0.5, "0.5 at [1, 2, 0]"), (-1, "-1 at")]
)
def test_a_cell_is_0_or_1(value: float, cause: str) -> None:
    cells = np.zeros((2, 3, 4), order="F")
    cells[1, 2, 0] = value
    np.save("in.npy", cells)
    assert cause in refusal("cell in.npy", 1)


def test_a_grid_streams_through_the_limit_that_a_refusal_names() -> None:
    np.save("in.npy", np.random.default_rng(2).random((300, 300), np.float32))
    line = "hotspot in.npy in.npy --steps 9 --exact"
    message = refusal(f"{line} --device cpu --memory-limit 100", 1)
    least = re.search(r"at least (\d+) bytes", message)
    assert least and int(least[1]) < 300 * 300 * 4, message
    assert "'Conduct' cannot be split any further" in message
    reports(f"{line} -o whole.npy")
    reports(f"{line} -o streamed.npy --memory-limit {least[1]}")
    np.testing.assert_array_equal(np.load("streamed.npy"), np.load("whole.npy"))
