"""hotspot, cell and lattice under mpirun. ctest sets Open MPI's variables for this host alone."""

import fcntl
import gzip
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import COMMAND, refusal, reports
from test_lattice import LINKS, PLAIN, checksum_record, data_record, format_record

HOTSPOT = "hotspot temp.npy power.npy --exact"


def under_mpirun(ranks: int, line: str) -> list[str]:
    return ["mpirun", "-n", str(ranks), COMMAND, *line.split(), "--device", "cpu", "--json"]


def report_of(ranks: int, line: str) -> dict[str, Any]:
    done = subprocess.run(under_mpirun(ranks, line), text=True, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    report: dict[str, Any] = json.loads(done.stdout)
    assert report.get("ranks", 1) == ranks
    return report


def failure_of(ranks: int, line: str, status: int = 1) -> str:
    """The one message of a job that must fail and leave no file behind."""
    before = sorted(os.listdir())
    done = subprocess.run(under_mpirun(ranks, line), text=True, capture_output=True, check=False)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert sorted(os.listdir()) == before
    [message] = [line for line in done.stderr.splitlines() if line.startswith("headrace:")]
    return message


def same_files(one: str, other: str) -> bool:
    return Path(one).read_bytes() == Path(other).read_bytes()


@pytest.fixture(autouse=True)
def chip(in_empty_folder: None) -> None:
    random = np.random.default_rng(1)
    np.save("temp.npy", 300 + random.random((47, 33), np.float32))
    np.save("power.npy", random.random((47, 33)).astype(">f8"))


@pytest.mark.parametrize(("ranks", "split"), [(1, ""), (7, ""), (4, "--split 2x2")])
def test_hotspot_gives_the_file_of_one_process(ranks: int, split: str) -> None:
    [alone] = reports(f"{HOTSPOT} --steps 29 -o alone.npy")
    shared = report_of(ranks, f"{HOTSPOT} --steps 29 {split} -o shared.npy")
    assert same_files("shared.npy", "alone.npy")
    for key in ["shape", "min", "max", "mean"]:
        assert shared[key] == pytest.approx(alone[key], rel=1e-13)


def test_files_that_cannot_be_split_give_the_same() -> None:
    reports(f"{HOTSPOT} -o alone.txt")
    Path("temp.npy").write_bytes(gzip.compress(Path("temp.npy").read_bytes()))
    np.save("power.npy", np.asfortranarray(np.load("power.npy")))
    report_of(3, f"{HOTSPOT} --split 1x3 -o shared.txt")
    assert same_files("shared.txt", "alone.txt")


@pytest.mark.parametrize(("ranks", "edge"), [(2, "wrap"), (7, "dead")])
def test_cell_gives_the_file_of_one_process(ranks: int, edge: str) -> None:
    np.save("in.npy", np.random.default_rng(2).random((5, 9, 11)) < 0.2)
    line = f"cell in.npy --steps 4 --edge {edge}"
    [alone] = reports(f"{line} -o alone.npy")
    shared = report_of(ranks, f"{line} -o shared.npy")
    assert same_files("shared.npy", "alone.npy")
    assert 0 < shared["population"] == alone["population"] != shared["population_before"]


@pytest.mark.parametrize("ranks", [4, 7])
def test_lattice_has_the_plaquette_and_the_errors_of_one_process(ranks: int) -> None:
    Path("in").write_bytes(PLAIN + checksum_record())
    [alone] = reports("lattice in")
    shared = report_of(ranks, "lattice in")
    assert (shared["shape"], shared["plaquette"]) == (alone["shape"], alone["plaquette"])
    for name in ["gamma5", "covariance", "free_field"]:
        assert shared[f"{name}_error"] == pytest.approx(alone[f"{name}_error"], rel=1e-3)


def test_an_error_on_one_rank_ends_all_with_its_message() -> None:
    temp = np.load("temp.npy")
    temp[40, 3] = np.inf
    np.save("temp.npy", temp)
    message = failure_of(3, f"{HOTSPOT} -o out.npy")
    assert message == "headrace: rank 2: temp.npy: the value at [40, 3] is inf"
    Path("in").write_bytes(format_record() + data_record(LINKS[::-1]) + checksum_record())
    assert "do not have this checksum" in failure_of(2, "lattice in")
    assert "so it needs mpirun -n 6" in failure_of(2, "cell --split 2x3", status=2)


def test_a_plain_run_loads_no_mpi() -> None:
    done = subprocess.run(
        [COMMAND, *HOTSPOT.split(), "--device", "cpu"],
        env={**os.environ, "LD_DEBUG": "files"},
        text=True,
        capture_output=True,
        check=True,
    )
    assert "libheadrace.so" in done.stderr
    assert "libmpi" not in done.stderr


def with_variables(variables: str, line: str) -> subprocess.CompletedProcess[str]:
    command = ["env", *variables.split(), COMMAND, *line.split(), "--device", "cpu"]
    return subprocess.run(command, text=True, capture_output=True, check=False)


@pytest.mark.parametrize(
    "variables", ["PMI_RANK=0 PMI_SIZE=4", "MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=4"]
)
def test_the_launcher_of_another_mpi_starts_no_lone_copies(variables: str) -> None:
    done = with_variables(variables, f"{HOTSPOT} -o out.npy")
    assert done.returncode == 1
    assert "_SIZE is 4, but MPI finds no other rank" in done.stderr
    assert not Path("out.npy").exists()


@pytest.mark.parametrize("variables", ["PMI_RANK=3", "PMIX_RANK=0", "PMI_RANK=0 PMI_SIZE=1"])
def test_a_stray_variable_leaves_a_plain_run_alone(variables: str) -> None:
    done = with_variables(f"{variables} LD_DEBUG=files", f"{HOTSPOT} -o out.npy")
    assert done.returncode == 0
    assert "libmpi" not in done.stderr
    assert np.load("out.npy").shape == (47, 33)


@pytest.mark.parametrize("io", ["ompio", "^ompio"])
def test_file_names_may_hold_a_colon(io: str, monkeypatch: pytest.MonkeyPatch) -> None:
    reports(f"{HOTSPOT} --steps 4 -o alone.npy")
    monkeypatch.setenv("OMPI_MCA_io", io)
    os.mkdir("12:30")
    os.rename("temp.npy", "nfs:temp.npy")
    line = "hotspot nfs:temp.npy power.npy --exact --checkpoint 12:30/state -o 12:30/a:b.npy"
    report_of(2, f"{line} --steps 2")
    assert report_of(2, f"{line} --steps 4")["resumed_at"] == 2
    assert same_files("12:30/a:b.npy", "alone.npy")
    assert sorted(os.listdir("12:30")) == ["a:b.npy", "state"]


def test_a_checkpoint_in_use_is_refused() -> None:
    with open(".state.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        message = failure_of(2, f"{HOTSPOT} --checkpoint state -o out.npy")
    assert "state: another job that is running uses this file" in message


def state_of(process: int) -> str:
    return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0]


def kill_in_mid_checkpoint(mpirun: int) -> None:
    """Stops the ranks until they are caught with a checkpoint begun, after one that is whole."""
    draft = Path(".state.partial")
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        time.sleep(0.002)
        if not (Path("state").exists() and draft.exists()):
            continue
        ranks = [
            int(child)
            for children in Path(f"/proc/{mpirun}/task").glob("*/children")
            for child in children.read_text().split()
        ]
        for rank in ranks:
            os.kill(rank, signal.SIGSTOP)
        while any(state_of(rank) != "T" for rank in ranks):
            time.sleep(0.001)
        caught = draft.exists()
        for rank in ranks:
            os.kill(rank, signal.SIGKILL if caught else signal.SIGCONT)
        if caught:
            return
    pytest.fail("no checkpoint was begun")


def test_a_run_killed_in_mid_checkpoint_resumes_on_other_ranks() -> None:
    line = f"{HOTSPOT} --checkpoint state --checkpoint-every 7"
    job = subprocess.Popen(under_mpirun(3, f"{line} --steps 1000000000"), stderr=subprocess.DEVNULL)
    try:
        kill_in_mid_checkpoint(job.pid)
        job.wait(60)
    finally:
        job.terminate()
    Path(".state.partial").write_text("as a power cut leaves it")
    saved = int(Path("state").read_bytes().split(b"\n")[1].removeprefix(b"step "))
    assert saved > 0

    assert report_of(2, f"{line} --steps {saved + 10}")["resumed_at"] == saved
    [last] = reports(f"{line} --steps {saved + 30} -o resumed.npy")
    assert last["resumed_at"] == saved + 10
    reports(f"{HOTSPOT} --steps {saved + 30} -o alone.npy")
    assert same_files("resumed.npy", "alone.npy")
    assert not Path(".state.partial").exists()

    assert "past the 3 asked for" in refusal(f"{line} --steps 3 --device cpu", 1)
    assert "another job's" in refusal(f"{line} --ambient 20 --device cpu", 1)
