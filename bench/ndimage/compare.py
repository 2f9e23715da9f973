#!/usr/bin/env python3
"""Times `headrace.ndimage` against CuPy and cuCIM, or on a CPU thread against SciPy and OpenCV."""

from __future__ import annotations

import argparse
import functools
import json
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from calls import ROWS, SHAPES, Call, Inputs, Row

Run = Callable[[], Any]


class Bench:
    def __init__(self, device: str) -> None:
        import headrace

        np.seterr(invalid="ignore")  # SciPy divides by the count of a label that does not occur

        self.on_gpu = device != "cpu"
        self.xp = import_module("cupy") if self.on_gpu else np
        self.ours = import_module("headrace.ndimage")
        if not self.on_gpu:
            headrace.set_thread_count(1)
            import_module("cv2").setNumThreads(1)

    def inputs(self, row: Row, is_tiny: bool = False) -> Inputs:
        shape = SHAPES[row.size][not self.on_gpu]
        return Inputs(self.xp, (40,) * len(shape) if is_tiny else shape, row.dtype)

    def peers(self, row: Row, inputs: Inputs, take: Callable[[Run], Any]) -> dict[str, Any]:
        """What `take` gives for each peer that works. The first one is the reference."""
        calls: dict[str, tuple[Call | None, str]]
        if self.on_gpu:
            is_measurement = row.label in ("sum_labels", "variance", "maximum")  # only CuPy's
            call = None if row.label == "otsu" else row.call
            calls = {
                "CuPy": (call, "cupyx.scipy.ndimage"),
                "cuCIM": (None if is_measurement else call, "cucim.skimage._vendored.ndimage"),
                "cuCIM skimage": (row.cucim, "cucim.skimage"),
            }
        else:
            calls = {
                "SciPy": (row.call, "skimage.filters" if row.label == "otsu" else "scipy.ndimage"),
                "OpenCV": (row.opencv if inputs.x.ndim == 2 else None, "cv2"),
            }
        taken = {}
        for name, (call, module) in calls.items():
            try:
                if call:
                    taken[name] = take(functools.partial(call, import_module(module), inputs))
            except Exception as error:
                print(f"{row.name}: {name} fails: {type(error).__name__}: {error!s:.150}")
        return taken

    def timed(self, run: Run, clock: Callable[[], float]) -> tuple[float, Any]:
        self.finish()
        start = clock()
        result = run()
        self.finish()
        return clock() - start, result

    def finish(self) -> None:
        if self.on_gpu:
            self.xp.cuda.runtime.deviceSynchronize()

    def median_ms(self, run: Run, compiles: bool = True) -> tuple[float, Any]:
        """Of whole calls after the first, for about 0.1 s; and the first one's result."""
        clock = time.perf_counter if self.on_gpu else time.thread_time
        first, result = self.timed(run, clock)
        times = [first] if not compiles and first > 0.5 else []
        while len(times) < 50 and (sum(times) < 0.1 or (len(times) < 3 and sum(times) < 0.5)):
            times.append(self.timed(run, clock)[0])
        return 1e3 * statistics.median(times), result

    def share_that_differs(self, row: Row, ours: Any, theirs: Any) -> float:
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            return 1
        if row.exact:
            return float((ours != theirs).mean())
        # SciPy cuts integers after each axis, and CuPy finds coordinates in float32.
        bound = 2e-3 if self.on_gpu and "order" in row.label else 1e-5
        bound = bound * float(self.xp.nanmax(abs(theirs))) + ours.ndim * (ours.dtype.kind in "iu")
        agree = self.xp.isclose(ours.astype(float), theirs.astype(float), 0, bound, equal_nan=True)
        if self.on_gpu and ours.dtype.kind == "u" and "order" in row.label:
            agree |= ours == np.iinfo(ours.dtype).max  # CuPy does not saturate a spline's overshoot
        return float(1 - agree.mean())

    def measure(self, row: Row) -> dict[str, Any]:
        inputs = self.inputs(row)
        ours_ms, ours = self.median_ms(functools.partial(row.call, self.ours, inputs))
        peers = self.peers(row, inputs, lambda run: self.median_ms(run, compiles=self.on_gpu))
        differs = self.share_that_differs(row, ours, next(iter(peers.values()))[1])
        # Rounding decides between a value and cval on the input's border, or between thresholds.
        bound = 1e-3 if "order" in row.label or row.label == "otsu" else 0
        times = {name: ms for name, (ms, _) in peers.items()}
        return {"ours_ms": ours_ms, "peers_ms": times, "wrong": differs * (differs > bound)}


def first_call(name: str, device: str) -> float:
    """Also leaves the peers' kernels in their caches."""
    row = next(row for row in ROWS if row.name == name)
    bench = Bench(device)
    inputs = bench.inputs(row)
    row.call(Idle(), inputs)
    seconds, _ = bench.timed(lambda: row.call(bench.ours, inputs), time.perf_counter)
    if bench.on_gpu:
        for result in bench.peers(row, bench.inputs(row, is_tiny=True), lambda run: run()).values():
            bench.share_that_differs(row, result, result)
    return seconds


def first_calls(rows: list[Row], device: str, jobs: int, seconds: float) -> dict[Row, float]:
    """Of the rows that get through theirs in time."""
    end, firsts = time.monotonic() + seconds, {}
    with multiprocessing.get_context("spawn").Pool(jobs) as pool:
        calls = {row: pool.apply_async(first_call, (row.name, device)) for row in rows}
        for row, call in calls.items():
            try:
                firsts[row] = call.get(max(end - time.monotonic(), 0))
            except Exception as error:
                print(f"{row.name}: no first call: {type(error).__name__} {error}", flush=True)
    print(f"the first calls took {time.monotonic() - end + seconds:.0f} s", flush=True)
    return firsts


class Idle:
    """Has every function, so that a row makes its inputs."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: np.int64(0)


def ratios_of(result: dict[str, Any]) -> dict[str, float]:
    peers = result["peers_ms"]
    peers = peers if "SciPy" in peers else {"the faster": min(peers.values())}
    return {name: ms / result["ours_ms"] for name, ms in peers.items()}


def summarise(results: dict[str, dict[str, Any]]) -> None:
    ratios = {name: ratios_of(result) for name, result in results.items()}
    for peer in sorted({peer for row in ratios.values() for peer in row}):
        own = {name: row[peer] for name, row in ratios.items() if peer in row}
        least = min(own, key=own.__getitem__)
        print(
            f"against {peer}, {len(own)} rows: mean {statistics.mean(own.values()):.2f}, geometric "
            f"mean {statistics.geometric_mean(own.values()):.2f}, least {own[least]:.2f} ({least})"
        )
    if firsts := [result["first_s"] for result in results.values() if "first_s" in result]:
        print(f"first call: median {statistics.median(firsts):.2f} s, longest {max(firsts):.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the rows' names")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument(
        "--jobs", type=int, default=1, help="first calls at once; 0 skips them, and keeps the cache"
    )
    parser.add_argument("--compile-seconds", type=float, default=3600, help="for all first calls")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    rows = [row for row in ROWS if re.search(options.pattern, row.name)]
    if options.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""

    results = {}
    with tempfile.TemporaryDirectory() as cache:
        firsts = {}
        if options.jobs:
            os.environ["HEADRACE_CACHE_DIR"] = cache
            firsts = first_calls(rows, options.device, options.jobs, options.compile_seconds)
        bench = Bench(options.device)
        for row in sorted(rows, key=lambda row: row not in firsts):
            try:
                first = {"first_s": firsts[row]} if row in firsts else {}
                result = results[row.name] = bench.measure(row) | first
            except Exception as error:  # one row's fault should not hide the others' figures
                print(f"{row.name:36} FAILED: {type(error).__name__}: {error}", flush=True)
                continue
            peers = "  ".join(f"{name} {ms:.3f}" for name, ms in result["peers_ms"].items())
            ratios = " ".join(f"{ratio:6.2f}" for ratio in ratios_of(result).values())
            peers += f"  WRONG in {result['wrong']:.3%}" * bool(result["wrong"])
            start = f"first {first['first_s']:.2f} s" if first else ""
            print(
                f"{row.name:36} {result['ours_ms']:8.3f} ms {ratios:13} {start}  {peers}",
                flush=True,
            )
    summarise(results)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    return int(sum(not result["wrong"] for result in results.values()) < len(rows))


if __name__ == "__main__":
    sys.exit(main())
