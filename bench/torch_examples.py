#!/usr/bin/env python3
"""Times the example/ rows under torch.compile, replayed as a CUDA graph, and prints JSON.

usage: torch_examples.py [--wait] [ROW...]

With --wait it compiles, says so on standard error, and times once standard input ends, so that
the compiles can overlap other work.
"""

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

# Only the machine that runs this needs PyTorch.
torch: Any = importlib.import_module("torch")
Tensor = Any
Work = Callable[[], Tensor]
Compile = Callable[[Callable[..., Tensor]], Callable[..., Tensor]]

ACOUSTIC_STEPS = 24


def shifts(a: Tensor, axis: int, reach: int) -> list[Tensor]:
    """`a` at each offset from -reach to reach, with its edge clamped."""
    n = a.shape[axis]
    index = torch.arange(-reach, n + reach, device=a.device).clamp(0, n - 1)
    padded = a.index_select(axis, index)
    return [padded.narrow(axis, offset, n) for offset in range(2 * reach + 1)]


def harris(image: Tensor) -> Tensor:
    def near(a: Tensor) -> list[list[Tensor]]:
        return [shifts(row, 1, 1) for row in shifts(a, 0, 1)]

    a = near(image)
    dx = (a[0][2] - a[0][0] + 2 * (a[1][2] - a[1][0]) + a[2][2] - a[2][0]) / 8
    dy = (a[2][0] - a[0][0] + 2 * (a[2][1] - a[0][1]) + a[2][2] - a[0][2]) / 8
    xx, yy, xy = (sum(sum(row) for row in near(p)) for p in (dx * dx, dy * dy, dx * dy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def advance(now: Tensor, before: Tensor, courant: Tensor) -> Tensor:
    depth, height, width = now.shape
    padded = torch.nn.functional.pad(now, (4,) * 6)
    laplacian = -205 / 24 * now
    for r, weight in enumerate((8 / 5, -1 / 5, 8 / 315, -1 / 560), start=1):
        corners = [c for s in (4 - r, 4 + r) for c in ((s, 4, 4), (4, s, 4), (4, 4, s))]
        ring = sum(padded[z : z + depth, y : y + height, x : x + width] for z, y, x in corners)
        laplacian = laplacian + weight * ring
    return 2 * now - before + courant * laplacian


def unsharp(image: Tensor) -> Tensor:
    blurred = value = image.float()
    for axis in (1, 2):
        taps = zip((1, 6, 15, 20, 15, 6, 1), shifts(blurred, axis, 3), strict=True)
        blurred = sum(weight * shifted for weight, shifted in taps) / 64
    return (value + 1.5 * (value - blurred)).clamp(0, 255).to(torch.uint8)


def harris_work(build: Compile) -> Work:
    function, image = build(harris), torch.rand(6144, 8192)
    return lambda: function(image)


def acoustic_work(build: Compile) -> Work:
    step, (first, second, u) = build(advance), (torch.rand(256, 320, 384) for _ in range(3))
    courant = 0.05 + 0.1 * u

    def work() -> Tensor:
        now, before = first, second
        for _ in range(ACOUSTIC_STEPS):
            now, before = step(now, before, courant), now
        return now

    return work


def unsharp_work(build: Compile) -> Work:
    function, image = build(unsharp), torch.randint(256, (10, 2160, 3840, 3), dtype=torch.uint8)
    return lambda: function(image)


ROWS = {
    "example/harris": harris_work,
    "example/acoustic": acoustic_work,
    "example/unsharp": unsharp_work,
}


def compiled(row: str) -> Work:
    """The row's work, which has been compiled and agrees with eager PyTorch."""
    torch.manual_seed(1)
    expected = ROWS[row](lambda function: function)()
    torch.manual_seed(1)
    work = ROWS[row](lambda function: torch.compile(function, fullgraph=True, dynamic=False))
    torch.testing.assert_close(work(), expected, rtol=0, atol=1e-4)
    return work


def median_ms(work: Work) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    times = []
    for _ in range(60):
        torch.cuda.synchronize()
        start = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[20:])


def main() -> None:
    torch.set_default_device("cuda")
    rows = [word for word in sys.argv[1:] if word != "--wait"] or list(ROWS)
    works = {row: compiled(row) for row in rows}
    if "--wait" in sys.argv:
        print("compiled", file=sys.stderr, flush=True)
        sys.stdin.read()
    about = {"torch": torch.__version__, "device": torch.cuda.get_device_name()}
    print(json.dumps({row: {"torch_ms": median_ms(work), **about} for row, work in works.items()}))


if __name__ == "__main__":
    main()
