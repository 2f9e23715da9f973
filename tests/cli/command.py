"""Runs the headrace command that HEADRACE_COMMAND names."""

import json
import os
import re
import subprocess
from typing import Any

COMMAND = os.environ["HEADRACE_COMMAND"]


def call(line: str, **options: Any) -> subprocess.CompletedProcess[str]:
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run(
        [COMMAND, *line.split()], text=True, errors="replace", check=False, **options
    )
    # The sanitizers exit with 1, as a failed job does.
    assert not re.search("Sanitizer|runtime error", done.stderr or ""), done.stderr
    return done


def reports(line: str) -> list[dict[str, Any]]:
    """What a call that must succeed prints, run on the CPU."""
    done = call(f"{line} --device cpu --json")
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return [json.loads(report) for report in done.stdout.splitlines()]


def refusal(line: str, status: int) -> str:
    """The message of a call that must fail and leave no file behind."""
    before = sorted(os.listdir())
    done = call(line)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert sorted(os.listdir()) == before
    return done.stderr
