"""--tune, the plan store and bundles."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from command import COMMAND, call, refusal, reports

JOB = "hotspot --steps 20"


@pytest.fixture(autouse=True)
def own_store(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HEADRACE_PLAN_STORE", str(tmp_path / "store"))


def test_ctrl_c_ends_the_search_and_later_runs_use_its_plan() -> None:
    line = f"{COMMAND} {JOB} --tune=1000 --device cpu --json --save-plan tuned.json"
    with subprocess.Popen(
        line.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr is not None
        assert "tuning: 1 plans" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        output, messages = process.communicate(timeout=300)
    assert process.returncode == 0, messages
    assert "tuning interrupted" in messages
    tuned = json.loads(output)
    assert tuned["tuned_speedup"] >= 1
    assert tuned["tuning_faults"] == 0

    [later] = reports(f"{JOB} --save-plan later.json")
    assert later["plan"] == "tuned"
    assert later["mean"] == tuned["mean"]
    assert Path("later.json").read_text() == Path("tuned.json").read_text()
    assert "plan" not in reports(f"{JOB} --default-plan")[0]

    [entry] = Path("store").glob("*.json")
    entry.write_text("{")
    untuned = call(f"{JOB} --device cpu --json")
    assert json.loads(untuned.stdout)["mean"] == tuned["mean"]
    assert untuned.stderr.count(entry.name) == 1
    reports(f"{JOB} --import-plan tuned.json")
    assert reports(JOB)[0]["plan"] == "tuned"


def test_a_bundle_needs_no_compiler_and_no_cache(monkeypatch: pytest.MonkeyPatch) -> None:
    [made] = reports(f"{JOB} --save-bundle heat.bundle")
    monkeypatch.setenv("HEADRACE_CXX", "/no/compiler")
    monkeypatch.setenv("HEADRACE_CACHE_SIZE", "0")
    assert "needs a C++20 compiler" in refusal(f"{JOB} --device cpu", 1)
    [used] = reports(f"{JOB} --bundle heat.bundle")
    assert (used["mean"], used["kernels_compiled"]) == (made["mean"], 0)
    assert reports("hotspot --steps 0 --bundle heat.bundle")[0]["mean"] == 325
    assert "another pipeline" in refusal("cell --device cpu --bundle heat.bundle", 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tune=0", "not above zero"),
        ("--tune=soon", "not a number"),
        ("--tune=1e9", "over 1000000 seconds"),
        ("--tune --default-plan", "only one of"),
        ("--tune --checked", "no plan to tune"),
    ],
)
def test_wrong_calls(options: str, cause: str) -> None:
    assert cause in refusal(f"{JOB} {options}", 2)


def test_tune_takes_no_file_for_its_seconds() -> None:
    assert "missing.png" in call("box --device cpu --tune missing.png").stderr
