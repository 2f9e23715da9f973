import json
import os
from pathlib import Path

import numpy as np
import pytest
from command import call, refusal, reports
from PIL import Image

DATA = Path(os.environ.get("HEADRACE_DATA", "HEADRACE_DATA"))
ASTRONAUT = [[173, 64, 101, 101]]

pytestmark = pytest.mark.skipif(not (DATA / "faces").is_dir(), reason="set HEADRACE_DATA")


@pytest.fixture(autouse=True)
def photographs(in_empty_folder: None) -> None:
    Path("grey.png").symlink_to(DATA / "faces/astronaut_grey.png")
    Path("colour.png").symlink_to(DATA / "images/photos/astronaut.png")
    Path("profile.xml").symlink_to(DATA / "faces/lbpcascade_profileface.xml")


def test_outlines_the_face_and_changes_nothing_else() -> None:
    [report] = reports("faces colour.png -o marked.png")
    assert (report["image"], report["faces"]) == ("colour.png", ASTRONAUT)
    marked = np.array(Image.open("marked.png"))
    assert (marked[64, 173:274] == (0, 255, 0)).all()
    changed = (marked != np.array(Image.open("colour.png"))).any(axis=2)
    assert not changed[70:160, 180:268].any()
    changed[64:165, 173:274] = False
    assert not changed.any()


def test_takes_the_cascade_and_the_neighbours() -> None:
    [known] = [
        answer
        for answer in json.loads((DATA / "faces/detections.json").read_text())["results"]
        if "profile" in answer["cascade"] and "astronaut" in answer["image"]
    ]
    [report] = reports("faces grey.png --cascade profile.xml --min-neighbors 0")
    assert report["faces"] == known["min_neighbors_0"] != []


def test_scale_sets_the_window_sizes() -> None:
    [report] = reports("faces grey.png --scale 2 --min-neighbors 0")
    assert 96 in {face[2] for face in report["faces"]} <= {24, 48, 96, 192, 384}


def test_the_finest_scale_finds_what_opencv_does() -> None:
    [report] = reports("faces grey.png --scale 1.01 --min-neighbors 20")
    assert report["faces"] == [[173, 65, 100, 100], [406, 422, 53, 53]]


def test_reads_sixteen_bits_reals_alpha_and_frames() -> None:
    grey = np.array(Image.open("grey.png"))
    np.save("deep.npy", grey.astype(np.uint16) * 257)
    np.save("real.npy", grey / 255)
    np.save("alpha.npy", np.dstack([grey, grey.T]))
    np.save("frames.npy", np.stack([grey * 0, grey]))
    found = [report["faces"] for report in reports("faces deep.npy real.npy alpha.npy frames.npy")]
    assert found == [ASTRONAUT, ASTRONAUT, ASTRONAUT, [[], ASTRONAUT]]


def test_equalises_on_request() -> None:
    grey = np.array(Image.open("grey.png"))
    no_brighter = np.bincount(grey.ravel(), minlength=256).cumsum()
    np.save("even.npy", ((no_brighter * 255 + grey.size // 2) // grey.size).astype(np.uint8)[grey])
    plain, even = reports("faces grey.png even.npy --min-neighbors 0")
    [equalised] = reports("faces grey.png --equalise --min-neighbors 0")
    assert equalised["faces"] == even["faces"] != plain["faces"]


def test_twenty_sizes_share_their_kernels() -> None:
    for i in range(20):
        Image.open("grey.png").resize((300 + 37 * i, 260 + 53 * (7 * i % 20))).save(f"{i}.png")
    done = reports("faces " + " ".join(f"{i}.png" for i in range(20)))
    # A kernel is compiled or loaded once a process, so this holds with a warm cache too.
    kernels = [report["kernels_compiled"] + report["kernels_from_cache"] for report in done]
    assert kernels[0] > 0
    assert kernels[4:] == [0] * 16


def test_a_bad_image_does_not_stop_the_others() -> None:
    Path("cut.png").write_bytes(Path("grey.png").read_bytes()[:999])
    np.save("bright.npy", np.full((30, 30), 200.0))
    np.save("tiny.npy", np.zeros((1, 1), np.uint8))
    done = call("faces cut.png bright.npy tiny.npy grey.png --device cpu --json")
    assert done.returncode == 1
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == ["cut.png", "bright.npy"]
    assert [json.loads(line)["faces"] for line in done.stdout.splitlines()] == [[], ASTRONAUT]


@pytest.mark.parametrize(
    "cascade", ["haarcascade_frontalface_default", "haarcascade_licence_plate_rus_16stages"]
)
def test_refuses_a_haar_cascade(cascade: str) -> None:
    path = f"/usr/share/opencv4/haarcascades/{cascade}.xml"
    assert f"{path}: this is a Haar cascade" in refusal(f"faces grey.png --cascade {path}", 1)


def test_refuses_bad_cascades_and_calls() -> None:
    Path("cut.xml").write_bytes(Path("profile.xml").read_bytes()[:9999])
    Path("huge.xml").write_bytes(b" " * (17 << 20))
    Path("own.xml").write_bytes(Path("profile.xml").read_bytes())
    assert "cut.xml: not valid XML" in refusal("faces grey.png --cascade cut.xml -o out.png", 1)
    assert "limit of 16 MiB" in refusal("faces grey.png --cascade huge.xml", 1)
    assert "absent.xml" in refusal("faces grey.png --cascade absent.xml", 1)
    assert "overwrite" in refusal("faces grey.png --cascade own.xml --save-plan own.xml", 2)
    assert "from 1.01 to 16" in refusal("faces grey.png --scale 1", 2)
    assert "'-1'" in refusal("faces grey.png --min-neighbors=-1", 2)
