"""--trace, and plans with parts."""

import itertools
import json
from collections import defaultdict
from pathlib import Path

from command import refusal, reports

JOB = "hotspot --steps 20"


def spans_by_row(file: str) -> dict[tuple[int, int], list[tuple[float, float, str]]]:
    trace = json.loads(Path(file).read_text())
    assert trace["otherData"]["dropped"] == 0
    events = trace["traceEvents"]
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    rows = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            assert event["ts"] >= 0 and event["dur"] >= 0
            rows[event["pid"], event["tid"]].append((event["ts"], event["dur"], event["name"]))
    assert set(rows) == named
    return rows


def test_a_part_gives_the_same_result_and_its_tasks_are_traced() -> None:
    [plain] = reports(f"{JOB} --save-plan plan.json --trace plain.json")
    names = {name for row in spans_by_row("plain.json").values() for _, _, name in row}
    assert {"headrace run", "plan and compile", "'Conduct'"} <= names

    plan = json.loads(Path("plan.json").read_text())
    plan["parts"] = [{"model": "megakernel", "scheduler": "counter"}]
    for group in plan["groups"]:
        group["part"] = 1
    Path("plan.json").write_text(json.dumps(plan))
    [pipelined] = reports(f"{JOB} --plan plan.json --trace tasks.json")
    assert pipelined["mean"] == plain["mean"]
    assert '"task":0' in Path("tasks.json").read_text()
    for row in spans_by_row("tasks.json").values():
        tasks = sorted(span for span in row if span[2] == "'Conduct'")
        for (begin, length, _), (later, _, _) in itertools.pairwise(tasks):
            assert begin + length <= later + 1e-3


def test_an_unwritable_trace_is_refused_before_the_work() -> None:
    assert "missing" in refusal(f"{JOB} --device cpu --trace missing/trace.json", 1)
