"""A signal leaves no temporary file and no compiler behind."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from command import COMMAND

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]

# As g++ does, it has a temporary file and a child.
ENDLESS_COMPILER = """#!/bin/sh
touch "$TMPDIR/object"
sleep 600 &
echo $$ $! >pids.part && mv pids.part pids
wait
"""


def wait_until(holds: Callable[[], bool]) -> None:
    limit = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < limit
        time.sleep(0.001)


def is_running(pid: str) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def start_compiling(*launcher: str) -> subprocess.Popen[bytes]:
    Path("tmp").mkdir()
    Path("compiler").write_text(ENDLESS_COMPILER)
    Path("compiler").chmod(0o700)
    places = {"TMPDIR": os.path.abspath("tmp"), "HEADRACE_CXX": os.path.abspath("compiler")}
    line = ["env", "--default-signal", *launcher, COMMAND, "cell", "--device", "cpu"]
    process = subprocess.Popen(line, env=os.environ | places)
    wait_until(Path("pids").exists)
    assert not is_tidy()
    return process


def is_tidy() -> bool:
    return not os.listdir("tmp") and not any(map(is_running, Path("pids").read_text().split()))


@pytest.mark.parametrize("number", SIGNALS)
def test_the_command_ends_after_its_compiler(number: signal.Signals) -> None:
    process = start_compiling()
    process.send_signal(number)
    assert process.wait() == -number
    assert is_tidy()


def test_the_library_tidies_up_with_no_handler() -> None:
    process = start_compiling()
    process.kill()
    process.wait()
    wait_until(is_tidy)


def test_nohup_is_respected() -> None:
    process = start_compiling("nohup")
    process.send_signal(signal.SIGHUP)
    process.terminate()
    assert process.wait() == -signal.SIGTERM


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_unfinished_output_leaves_the_old_file_alone(number: signal.Signals) -> None:
    np.save("in.npy", np.random.default_rng(1).random((1300, 1300), np.float32))
    Path("out.txt").write_text("old")
    line = f"{COMMAND} hotspot in.npy in.npy --steps 0 --device cpu -o out.txt"
    process = subprocess.Popen(line.split())
    counts = Path(f"/proc/{process.pid}/io")
    wait_until(lambda: int(counts.read_text().split()[3]) > 4e6)  # bytes written
    process.send_signal(number)
    assert process.wait() == -number
    wait_until(lambda: sorted(os.listdir()) == ["in.npy", "out.txt"])
    assert Path("out.txt").read_text() == "old"
