"""What release 0.1.0 stored from Python."""

import json
from pathlib import Path

import numpy as np

import headrace as hr


def test_a_store_entry_is_found_and_upgraded(tmp_path, rng):
    p = hr.Pipeline()
    x = p.input("x", "float64", rank=2)
    rate = {"rate": p.param("rate", 0.125)}  # a float then, and a double now
    body = "return {rate * x(), x() + 1};"
    scaled, moved = p.stages(body, dtypes=["float64", "int32"], params=rate, x=x)
    p.output("moved", moved)
    p.output("sum", p.reduce("sum", scaled))

    # The entry as this machine would have stored it.
    old = json.loads(Path(__file__).with_name("release_0_1_entry.json").read_text())
    first = hr.compile(p, "cpu", plan_store=str(tmp_path))
    first.import_plan(hr.Plan.from_json(json.dumps(old)), x=(40, 50))
    [file] = tmp_path.glob("*.json")
    old["tuned"]["device"] = json.loads(file.read_text())["tuned"]["device"]
    file.write_text(json.dumps(old))

    program = hr.compile(p, "cpu", plan_store=str(tmp_path))
    groups = json.loads(program.plan(x=(40, 50)).to_json())["groups"]
    assert [group["stages"] for group in groups] == [["stage"], ["reduce"], ["reduce#4"]]
    assert groups[0]["tile"] == [7, 48]
    values = rng.random((40, 50))
    np.testing.assert_allclose(program.run(x=values)["sum"], values.sum() / 8)
