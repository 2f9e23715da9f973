"""Y4M video through faces and laplacian."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pytest
from command import COMMAND, call, refusal, reports
from PIL import Image

DATA = Path(os.environ.get("HEADRACE_DATA", "HEADRACE_DATA"))
FILTER = "laplacian --levels 2 --max-batch 2 --checked"
AMPLE = "--deadline-ms 3600000"
HEADER = b"YUV4MPEG2 W33 H21 F1:3600 Ip A1:1 C420jpeg XYSCSS=420JPEG\n"
CHROMA = 2 * 17 * 11
LUMAS = np.random.default_rng(1).integers(0, 256, (5, 21, 33), np.uint8)


def y4m(header: bytes, lumas: npt.NDArray[np.generic], chroma: int) -> bytes:
    frames = (b"FRAME\n" + luma.tobytes() + bytes([n]) * chroma for n, luma in enumerate(lumas))
    return header + b"".join(frames)


def filtered(lumas: npt.NDArray[np.generic]) -> npt.NDArray[np.int64]:
    np.save("frames.npy", lumas)
    reports("laplacian --levels 2 frames.npy -o filtered.npy --checked")
    return np.array(np.load("filtered.npy"), np.int64)


def test_laplacian_filters_the_luma_from_pipe_to_pipe() -> None:
    line = f"{FILTER} - -o - --device cpu --json {AMPLE}"
    video = y4m(HEADER, LUMAS, CHROMA).replace(b"FRAME\n", b"FRAME Ip\n", 1)
    done = subprocess.run([COMMAND, *line.split()], input=video, capture_output=True, check=True)
    assert done.stdout == y4m(HEADER, filtered(LUMAS).astype(np.uint8), CHROMA)
    report = json.loads(done.stderr)
    assert (report["frames"], report["dropped"], report["missed"]) == (5, 0, 0)
    assert 0 < report["p50_ms"] <= report["p99_ms"] <= report["worst_ms"]


def test_ten_bits_stay_ten_bits() -> None:
    header, lumas = b"YUV4MPEG2 H21 W33 C422p10\n", LUMAS.astype(np.uint16) * 4 + 3
    Path("in.y4m").write_bytes(y4m(header, lumas, 4 * 17 * 21))
    reports(f"{FILTER} in.y4m -o out.y4m {AMPLE}")
    expected = np.minimum((filtered(lumas << 6) + 32) >> 6, 1023).astype(np.uint16)
    assert Path("out.y4m").read_bytes() == y4m(header, expected, 4 * 17 * 21)


@pytest.mark.parametrize(
    ("space", "chroma"),
    [("", 12), ("Cmono", 0), ("C411", 12), ("C444", 30), ("C444alpha", 45), ("Cmono16", 15)],
)
def test_each_sampling_has_its_size(space: str, chroma: int) -> None:
    # Smaller than the cascade's window, so that nothing is compiled.
    video = y4m(f"YUV4MPEG2 W5 H3 F0:0 {space}\n".encode(), LUMAS[:, :3, :5], chroma)
    Path("in.y4m").write_bytes(video)
    *frames, summary = reports(f"faces in.y4m -o out.y4m {AMPLE}")
    assert [(frame["frame"], frame["faces"]) for frame in frames] == [(n, []) for n in range(5)]
    assert summary["frames"] == 5
    assert Path("out.y4m").read_bytes() == video


@pytest.mark.skipif(not (DATA / "faces").is_dir(), reason="set HEADRACE_DATA")
def test_faces_are_those_of_each_frame() -> None:
    grey = np.array(Image.open(DATA / "faces/astronaut_grey.png"))
    header = b"YUV4MPEG2 W512 H512 F25:1 Cmono\n"
    lumas = np.stack([grey, np.full_like(grey, 9), grey])
    Path("in.y4m").write_bytes(y4m(header, lumas, 0))
    *frames, _ = reports(f"faces in.y4m -o marked.y4m --max-batch 1 {AMPLE}")
    face = [173, 64, 101, 101]
    assert [frame["faces"] for frame in frames] == [[face], [], [face]]
    marked = np.frombuffer(Path("marked.y4m").read_bytes()[-grey.size :], np.uint8)
    assert (marked.reshape(grey.shape)[64, 173:274] == 255).all()


def test_an_impossible_deadline_is_told_and_its_misses_counted() -> None:
    Path("in.y4m").write_bytes(y4m(HEADER, LUMAS, CHROMA))
    done = call(f"{FILTER} in.y4m --device cpu --json --deadline-ms 1e-6")
    assert (done.returncode, done.stderr.count("cannot be met")) == (0, 1)
    assert json.loads(done.stdout)["missed"] == 5


def test_a_pipe_that_falls_behind_is_told() -> None:
    Path("in.y4m").write_bytes(y4m(b"YUV4MPEG2 W33 H21 F1000000000:1\n", LUMAS, CHROMA))
    with open("in.y4m") as video:
        done = call(f"{FILTER} - --device cpu --deadline-ms 1e-6", stdin=video)
    assert "falls behind" in done.stderr


def test_the_frames_before_a_truncated_one_are_kept() -> None:
    Path("in.y4m").write_bytes(y4m(HEADER, LUMAS, CHROMA)[:-1])
    done = call(f"faces in.y4m -o out.y4m --device cpu {AMPLE}")
    assert done.returncode == 1
    assert "in.y4m: frame 4 is truncated" in done.stderr
    assert Path("out.y4m").read_bytes() == y4m(HEADER, LUMAS[:4], CHROMA)


def start_recording() -> subprocess.Popen[bytes]:
    """Returns once the first frame is done, and the second is in part."""
    line = f"env --default-signal {COMMAND} faces - -o out.y4m --json --device cpu"
    process = subprocess.Popen(line.split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin is not None and process.stdout is not None
    process.stdin.write(y4m(HEADER, LUMAS[:1], CHROMA) + b"FRAME\n")
    process.stdin.flush()
    assert json.loads(process.stdout.readline())["frame"] == 0
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_live_stream_with_its_summary(number: signal.Signals) -> None:
    with start_recording() as process:
        assert process.stdout is not None
        process.send_signal(number)
        assert json.loads(process.stdout.readline())["frames"] == 1
        assert process.wait() == 0
    assert Path("out.y4m").read_bytes() == y4m(HEADER, LUMAS[:1], CHROMA)


def test_the_recording_outlasts_the_reader_of_the_reports() -> None:
    with start_recording() as process:
        assert process.stdin is not None and process.stdout is not None
        process.stdout.close()
        process.stdin.write(LUMAS[1].tobytes() + b"\1" * CHROMA)
        process.stdin.flush()
        assert process.wait() == 1
    assert Path("out.y4m").read_bytes() == y4m(HEADER, LUMAS[:2], CHROMA)


@pytest.mark.parametrize(
    ("video", "cause"),
    [
        (b"", "the input is empty"),
        (b"\x00\x00\x00 ftypisom", "-f yuv4mpegpipe"),
        (b"YUV4MPEG2 W16385 H1\n", "from 1 to 16384"),
        (b"YUV4MPEG2 W4\n", "W and H"),
        (b"YUV4MPEG2 W4 H4 C420p17\n", "'420p17' is unknown"),
        (b"YUV4MPEG2 W4 H4\nframe\n", "frame 0 does not begin with FRAME"),
    ],
)
def test_bad_video_is_refused(video: bytes, cause: str) -> None:
    Path("in.y4m").write_bytes(video)
    assert cause in refusal("faces in.y4m -o out.y4m", 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("faces a.png --deadline-ms 30", "--deadline-ms is for video"),
        ("faces a.y4m --deadline-ms 0", "above zero"),
        ("faces a.y4m --overload skip", "block or drop"),
        ("faces a.y4m b.png", "the only input"),
        ("laplacian a.y4m -o out.png", ".y4m"),
        ("laplacian a.y4m --save-plan plan.json", "each batch size"),
    ],
)
def test_a_wrong_call_is_refused(line: str, cause: str) -> None:
    assert cause in refusal(line, 2)
