"""Numbers at the borders of their types, against NumPy."""

import numpy as np
import pytest

import headrace as hr


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_histogram_agrees_with_numpy_at_every_edge(device, dtype):
    ranges = [(-0.1, 0.1), (0.3, 17.7), (np.float32(-2.3), np.float32(0.9))]
    p = hr.Pipeline()
    x = p.input("x", dtype, rank=1)
    if dtype == "float16":  # with ends of float32, NumPy would leave the field's type
        ranges.pop()
    for i, ends in enumerate(ranges):
        p.output(f"y{i}", p.histogram(x, 37, ends))
    edges = np.concatenate([np.linspace(*ends, 38) for ends in ranges]).astype(dtype)
    values = np.concatenate([edges, np.nextafter(edges, edges + 1), np.nextafter(edges, edges - 1)])
    counts = hr.compile(p, device).run(x=values)
    for i, ends in enumerate(ranges):
        bins = np.histogram_bin_edges(values, 37, ends)
        np.testing.assert_array_equal(counts[f"y{i}"], np.histogram(values, bins)[0])


def test_any_non_zero_byte_of_a_struct_is_true(device):
    pair = np.dtype([("weight", "int16"), ("flags", "bool", 2)], align=True)
    x = np.array([3, 0, 255, 2, 5, 0, 0, 128], "uint8").view(pair)
    p = hr.Pipeline()
    body = "return a().weight * (a().flags[0] + a().flags[1]);"
    p.output("y", p.stage(body, dtype="int32", a=p.input("x", pair, rank=1)))
    assert hr.compile(p, device).run(x=x)["y"].tolist() == [6, 5]
