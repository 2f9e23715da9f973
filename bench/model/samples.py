"""The measurements that the cost model is fitted to, and their workloads."""

import gzip
import json
import math
import runpy
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import headrace as hr

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "wide"))

import programs  # noqa: E402
from graph import WORKLOADS, Workload  # noqa: E402

runpy.run_path(str(HERE.parent / "wide/workloads.py"))
runpy.run_path(str(HERE / "training.py"))

# {"name", "shrink", "steps", "groups"}, and once measured "ms", "registers" and "local_bytes"
Sample = dict[str, Any]
NAMES = list(WORKLOADS)


def workload_of(name: str, shrink: int, steps: int | None = None) -> Workload:
    work = WORKLOADS[name]
    return replace(work.shrunk(shrink), steps=steps if work.steps and steps else work.steps)


def shapes_of(work: Workload) -> dict[str, tuple[int, ...]]:
    return {f"x{i}": work.shape if f.rank else () for i, f in enumerate(work.trace().inputs)}


@cache
def pipeline_of(name: str, steps: int | None) -> hr.Pipeline:
    work = workload_of(name, 1, steps)
    pipeline: hr.Pipeline = programs.pipeline(work, work.trace())
    return pipeline


def plan_of(groups: list[dict[str, Any]]) -> hr.Plan:
    head = {"format": "headrace-plan", "version": 1, "target": "gpu"}
    return hr.Plan.from_json(json.dumps(head | {"groups": groups}))


def steps_for(groups: list[dict[str, Any]], shrink: int) -> int:
    """Whole launches, and enough of them to hide the call."""
    return math.lcm(*(group.get("steps", 1) for group in groups)) * (4 if shrink == 1 else 24)


def read(path: Path) -> list[Sample]:
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in text.splitlines()]
