"""Python exits with its own status, and leaves no files, whatever a daemon thread is doing."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import atexit, itertools, os, sys, threading, time
handlers = []
atexit.register(lambda: [handler() for handler in handlers])  # called after any of Headrace's
import numpy as np
import headrace as hr

def heat(note=""):
    p = hr.Pipeline()
    x, rate = p.input("x", "float32", rank=2), {"rate": p.param("rate", 0.125)}
    body = "return t() + rate * (t(-1, 0) + t(1, 0) + t(0, -1) + t(0, 1) - 4 * t());" + note
    step = lambda t: p.stage(body, dtype="float32", params=rate, t=hr.around(t, 1))
    p.output("y", p.iterate(p.param("steps", 1), x, step))
    return hr.compile(p, sys.argv[1], plan_store="")

x = np.ones((40, 56), "float32")
program = heat()
program.run(x=x)

def daemon(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    time.sleep(0.2)
    return thread

class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.15)  # other threads wake while Python finalises

slow = Slow()
"""

SCRIPTS = {
    "short runs": "daemon(lambda: all(program.run(x=x) for _ in itertools.count()))",
    "a long run": "daemon(lambda: program.run(x=x, steps=2_000_000_000))",
    "a stream": "daemon(lambda: all(program.stream(itertools.repeat(x))))",
    "an idle stream": "daemon(lambda: [time.sleep(99) for _ in program.stream([x] * 9)])",
    "a tuning": "daemon(lambda: program.tune(x=x, seconds=999, progress=lambda _: time.sleep(.1)))",
    "a compile": "daemon(lambda: heat(f'// {os.urandom(9).hex()}').run(x=x))",
    "a schedule": "daemon(lambda: hr.flowshop.solve(np.random.rand(40, 9).tolist(), seconds=3600))",
    "a loop's body": """
p = hr.Pipeline()
spin = lambda t: [time.sleep(0.01) for _ in itertools.count()]
daemon(lambda: p.iterate(2, p.input("x", float, rank=1), spin))
""",
    "a handler that joins": """
stop = threading.Event()
thread = daemon(lambda: all(program.run(x=x) for _ in iter(stop.is_set, True)))
handlers += [stop.set, thread.join, lambda: program.run(x=x)]
""",
}


def assert_clean_exit(script, device, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", f"{PRELUDE}\n{script}\nprint('done')\nsys.exit(3)", device],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stdout, done.stderr) == (3, "done\n", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", SCRIPTS)
def test_exit_during(name, device, tmp_path):
    assert_clean_exit(SCRIPTS[name], device, tmp_path)
