#!/usr/bin/env python3
"""Times the default plan on pairs of runs that ought to cost alike. See README.md."""

import argparse
import importlib
import json
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import headrace as hr

FIVE_POINTS = "return a() + 0.2f * (a(-1, 0) + a(1, 0) + a(0, -1) + a(0, 1) - 4 * a());"

# A row's name, its milliseconds, what it is held against, and the milliseconds of that.
Row = tuple[str, float, str, float]


class Bench:
    def __init__(self, device: str) -> None:
        self.device = device
        self.xp: Any = importlib.import_module("numpy" if device == "cpu" else "cupy")
        self.rng = self.xp.random.default_rng(7)

    def random(self, *shape: int) -> Any:
        return self.rng.random(shape, "float32")

    def median_ms(self, run: Callable[[], object]) -> float:
        def seconds(repeats: int) -> float:
            start = time.perf_counter()
            for _ in range(repeats):
                run()
            if self.device != "cpu":
                self.xp.cuda.Device().synchronize()
            return (time.perf_counter() - start) / repeats

        seconds(1)
        # Enough calls in a row to hide the host's part.
        repeats = min(20, 1 + int(0.005 / seconds(1)))
        return 1e3 * statistics.median(seconds(repeats) for _ in range(7))

    def copy_ms(self, like: Any) -> float:
        source, target = like.copy(), self.xp.empty(like.shape, like.dtype)
        return self.median_ms(lambda: self.xp.copyto(target, source))

    def ms(self, p: hr.Pipeline, expected: Any, out: Any = None, **inputs: Any) -> float:
        """Of the pipeline's runs, whose output `y` must be as expected."""
        program = hr.compile(p, self.device)
        outputs = program.run(inputs, out={} if out is None else {"y": out})
        outputs["y"][...] = 77
        ms = self.median_ms(lambda: program.run(inputs, out=outputs))
        self.xp.testing.assert_allclose(outputs["y"], expected, rtol=1e-3, atol=1e-3)
        return ms

    def five_points(self, x: Any, first_axis: int = 0) -> Any:
        widths = [(int(0 <= axis - first_axis < 2),) * 2 for axis in range(x.ndim)]
        a = self.xp.moveaxis(self.xp.pad(x, widths, "edge"), (first_axis, first_axis + 1), (0, 1))
        y = 0.2 * (a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        return self.xp.moveaxis(y, (0, 1), (first_axis, first_axis + 1))


def one_stage(body: str, window: Any, rank: int = 2) -> hr.Pipeline:
    p = hr.Pipeline()
    x = p.input("x", "float32", rank=rank)
    p.output("y", p.stage(body, dtype="float32", a=hr.around(x, window)))
    return p


def five_points(p: hr.Pipeline, x: hr.Field) -> hr.Field:
    return p.stage(FIVE_POINTS, dtype="float32", a=hr.around(x, 1))


def layouts(b: Bench, n: int) -> Iterator[Row]:
    p = one_stage(FIVE_POINTS, 1)
    for name, x, out in [
        ("dense", b.random(n, n), None),
        ("ragged", b.random(n - 1, n + 1), None),
        ("cropped", b.random(n + 6, n + 6)[3:-3, 3:-3], None),
        ("transposed input", b.random(n, n).T, None),
        ("both transposed", b.random(n, n).T, b.random(n, n).T),
        ("one channel of three", b.random(n, n, 3)[..., 1], None),
    ]:
        yield name, b.ms(p, b.five_points(x), out, x=x), "a copy", b.copy_ms(x)
    p = one_stage(FIVE_POINTS.replace("0)", "0, 0)").replace("1)", "1, 0)"), [1, 1, 0], rank=3)
    x = b.random(n // 2, n // 2, 3)
    yield "a last axis of 3", b.ms(p, b.five_points(x), x=x), "a copy", b.copy_ms(x)


def windows(b: Bench, n: int) -> Iterator[Row]:
    """Nested loops over a window, by the tap."""
    x = b.random(n // 2, n // 2)

    def tap_ms(radius: int) -> float:
        size = 2 * radius + 1
        loops = "".join(f"for (int {i} = -{radius}; {i} <= {radius}; ++{i})" for i in "ij")
        body = f"float s = 0; {loops} s += a(i, j) * (1e-3f * (i + 2 * j + 40)); return s;"
        padded = b.xp.pad(x, radius, "edge")
        expected = sum(
            padded[i : i + n // 2, j : j + n // 2] * (1e-3 * (i + 2 * j - 3 * radius + 40))
            for i, j in np.ndindex(size, size)
        )
        return b.ms(one_stage(body, radius), expected, x=x) / size**2

    base = tap_ms(3)
    for radius in (7, 8, 9, 12):
        yield f"a tap of radius {radius}", tap_ms(radius), "one of radius 3", base


def loops(b: Bench, _: int) -> Iterator[Row]:
    def stepped(x: Any, steps: int) -> Iterator[Any]:
        for _ in range(steps):
            yield (x := b.five_points(x, x.ndim - 2))

    def settles(x: Any) -> float:
        p = hr.Pipeline()
        never = hr.until(
            lambda u: p.stage("return top() < 0;", dtype="bool", top=p.reduce("max", u)),
            every=10,
            max_steps=100,
        )
        start = p.input("x", "float32", rank=2)
        p.output("y", p.iterate(never, start, lambda u: five_points(p, u))[0])
        *_, expected = stepped(x, 100)
        return b.ms(p, expected, x=x)

    frames = b.random(1000, 64, 64)
    yield "until, 1000 frames of 64²", settles(frames), "one frame", settles(frames[0])

    x = b.random(201, 201)
    points = b.rng.integers(0, 201, (256, 2), "int32")
    states = list(stepped(x, 500))
    plain, p = hr.Pipeline(), hr.Pipeline()
    start = plain.input("x", "float32", rank=2)
    plain.output("y", plain.iterate(500, start, lambda u: five_points(plain, u)))
    receivers = p.input("points", ("int32", 2), rank=1)
    recorded = []

    def step(u: hr.Field) -> hr.Field:
        u = five_points(p, u)
        recorded.append(p.record(u, receivers))
        return u

    p.output("last", p.iterate(500, p.input("x", "float32", rank=2), step))
    p.output("y", recorded[0])
    traces = b.xp.stack([state[points[:, 0], points[:, 1]] for state in states])
    with_points = b.ms(p, traces, x=x, points=points)
    yield "256 recorded points on 201²", with_points, "none", b.ms(plain, states[-1], x=x)


def multigrid(b: Bench, n: int) -> Iterator[Row]:
    """Down and up six levels, with two smoothing steps on either way."""
    p, x = hr.Pipeline(), b.random(n // 2, n // 2)

    def cycle(u: hr.Field, levels: int) -> hr.Field:
        u = five_points(p, five_points(p, u))
        if levels == 0:
            return u
        mean = "return 0.25f * (a(0, 0) + a(0, 1) + a(1, 0) + a(1, 1));"
        coarse = p.stage(mean, dtype="float32", a=hr.around(u, [(0, 1)] * 2).map(hr.shrink(2)))
        finer = hr.at(cycle(coarse, levels - 1)).map(hr.enlarge(2))
        u = p.stage("return 0.5f * (a() + c());", dtype="float32", a=u, c=finer)
        return five_points(p, five_points(p, u))

    def on_arrays(u: Any, levels: int) -> Any:
        u = b.five_points(b.five_points(u))
        if levels == 0:
            return u
        coarse = on_arrays(u.reshape(len(u) // 2, 2, -1, 2).mean((1, 3)), levels - 1)
        return b.five_points(b.five_points(0.5 * (u + coarse.repeat(2, 0).repeat(2, 1))))

    p.output("y", cycle(p.input("x", "float32", rank=2), 6))
    yield "a V-cycle", b.ms(p, on_arrays(x, 6), x=x), "a copy", b.copy_ms(x)


def main() -> None:
    cases = {case.__name__: case for case in (layouts, windows, loops, multigrid)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(cases)}; all by default")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--size", type=int, default=8192, help="a multiple of 128")
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    bench, rows = Bench(args.device), {}
    for case in args.names or cases:
        for name, ms, other, other_ms in cases[case](bench, args.size):
            rows[name] = {"ours_ms": ms, "baseline_ms": other_ms}
            print(f"{name:30}{ms:9.4f} ms{ms / other_ms:8.2f} times {other}", flush=True)
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
