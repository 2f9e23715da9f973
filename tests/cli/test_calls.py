"""Options, exit statuses and the care of outputs."""

import json
import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from command import call, refusal, reports


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "hotspot"),
        ("sharpen", "sharpen"),
        ("hotspot temp", "two files"),
        ("hotspot --steps -1", "'-1'"),
        ("hotspot --steps 99999999999999999999", "from 0 to 1000000000"),
        ("hotspot --time-step 0", "above zero"),
        ("hotspot --device tpu", "'tpu'"),
        ("hotspot --memory-limit 3XB", "'3XB'"),
        ("hotspot absent absent -o out.csv", ".tiff or .txt or .png"),
        ("hotspot -o out.txt --save-plan ./out.txt", "two outputs"),
        ("cell --rule 455", "four digits"),
        ("cell --edge mirror", "dead or wrap"),
        ("box --sizes 4,", "from 1 to 256"),
        ("box --sizes 257", "from 1 to 256"),
        ("box absent.png -o out.gif", "out.gif"),
        ("box a.png b.png -o out.png", "directory"),
    ],
)
def test_a_wrong_call_exits_with_2(line: str, cause: str) -> None:
    assert cause in refusal(line, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cell absent.npy", "absent.npy: cannot open"),
        ("cell .", "Is a directory"),
        ("cell absent.npy -o nowhere/out.npy", "nowhere/out.npy: cannot write"),
        ("cell --plan absent.json", "absent.json"),
        ("cell --device cuda:99", "cuda"),
        ("cell --device cpu --memory-limit 1kB -o out.npy", "memory"),
    ],
)
def test_a_failed_job_exits_with_1(line: str, cause: str) -> None:
    assert cause in refusal(line, 1)


@pytest.mark.parametrize(
    "line", ["cell in.npy -o in.npy", "cell in.npy -o link.npy", "box in.npy -o ."]
)
def test_no_output_overwrites_an_input(line: str) -> None:
    Path("in.npy").write_text("precious")
    Path("link.npy").symlink_to("in.npy")
    assert "overwrite an input" in refusal(line, 2)
    assert Path("in.npy").read_text() == "precious"


def test_a_failed_write_keeps_the_old_output() -> None:
    def limit_file_size() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        # Room for a kernel, and for all but the last bytes of the output.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    reports("hotspot --steps 1 -o out.npy")
    old = Path("out.npy").read_bytes()
    done = call("hotspot --steps 1 --ambient 0 --device cpu -o out.npy", preexec_fn=limit_file_size)
    assert done.returncode == 1
    assert "out.npy: cannot write" in done.stderr
    assert os.listdir() == ["out.npy"]
    assert Path("out.npy").read_bytes() == old


def test_a_warm_run_compiles_nothing(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HEADRACE_CACHE_DIR", str(Path("cache").absolute()))
    [cold] = reports("hotspot --steps 1")
    [warm] = reports("hotspot --steps 1 --ambient 20")
    assert cold["kernels_compiled"] > 0
    assert (warm["kernels_compiled"], warm["kernels_from_cache"]) == (0, cold["kernels_compiled"])
    assert warm["mean"] < cold["mean"]


def test_auto_says_what_it_chose_and_explain_shows_the_source() -> None:
    done = call("hotspot --steps 1 --explain --json")
    assert f"using {json.loads(done.stdout)['device']}" in done.stderr
    assert "hotspot::Conduct" in done.stderr


def test_a_saved_plan_and_the_interpreter_give_the_same_cells() -> None:
    np.save("in.npy", np.random.default_rng(1).random((6, 7, 9)) < 0.2)
    [report] = reports("cell in.npy --steps 2 -o default.npy --save-plan plan.json")
    reports("cell in.npy --steps 2 -o planned.npy --plan plan.json")
    reports("cell in.npy --steps 2 -o checked.npy --checked")
    assert report["population"] == np.load("default.npy").sum() > 0
    assert (
        Path("default.npy").read_bytes()
        == Path("planned.npy").read_bytes()
        == Path("checked.npy").read_bytes()
    )


def test_info_names_the_cpu() -> None:
    assert "cpu" in call("info").stdout
    assert "cpu" in str(json.loads(call("info --json").stdout))
