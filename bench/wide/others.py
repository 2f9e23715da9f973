"""Ten pipelines that the cost model is not fitted to. Run them with `--workloads`."""

from functools import reduce
from typing import Any

from graph import Field, Read, Value, fabs, fold, maximum, real, sqrt, stage, total, where, workload
from parts import BYTE, SIGNED, UNIT, bell, box, laplacian, separable


@workload((2160, 3840, 3), [BYTE])
def rgb_sharpen(x: Field) -> Any:
    blurred = x
    for axis in (0, 1):
        blurred = stage(
            lambda a, axis=axis: total(
                w * real(a.along(axis, d)) for d, w in enumerate(bell(1, 2), -2)
            ),
            blurred,
        )
    return stage(
        lambda a, b: 0.4 * real(a()) + 0.25 * (real(a()) - b()) + 80.0, x, blurred, dtype="uint8"
    )


@workload((30_000_000,), [UNIT], steps=100)
def heat_1d(u: Field) -> Any:
    return stage(lambda u: u() + 0.3 * laplacian(u), u, edge="constant")


@workload((3001, 5003), [("float64", -1, 1)] * 3, steps=60)
def maxwell_2d(e: Field, hx: Field, hy: Field) -> Any:
    hx, hy = stage(
        lambda e, x, y: (x() - 0.5 * (e(1, 0) - e()), y() + 0.5 * (e(0, 1) - e())),
        e,
        hx,
        hy,
        edge="constant",
    )
    e = stage(
        lambda e, x, y: e() + 0.5 * (y() - y(0, -1) - x() + x(-1, 0)), e, hx, hy, edge="constant"
    )
    return e, hx, hy


@workload((2000, 3000), [("float32", 1, 1.1), ("float32", 0, 0.1), ("float32", 0, 0.1)], steps=80)
def shallow_water(h: Field, p: Field, q: Field) -> Any:
    def fluxes(h: Read, p: Read, q: Read) -> Any:
        inverse, pressure = 1.0 / h(), 0.5 * h() * h()
        return p() * p() * inverse + pressure, p() * q() * inverse, q() * q() * inverse + pressure

    def step(h: Read, p: Read, q: Read, pp: Read, pq: Read, qq: Read) -> Any:
        def new(own: Read, down: Read, across: Read) -> Value:
            return (
                own()
                + 0.25 * laplacian(own)
                - 0.1 * (down(1, 0) - down(-1, 0) + across(0, 1) - across(0, -1))
            )

        return new(h, p, q), new(p, pp, pq), new(q, pq, qq)

    return stage(step, h, p, q, *stage(fluxes, h, p, q), edge="wrap")


@workload((200, 300, 400), [UNIT, SIGNED, SIGNED, SIGNED], steps=30)
def upwind_3d(u: Field, *wind: Field) -> Any:
    def step(u: Read, *wind: Read) -> Value:
        def slope(axis: int, side: int) -> Value:
            return 3.0 * u() - 4.0 * u.along(axis, side) + u.along(axis, 2 * side)

        return u() - 0.03 * total(
            fabs(w()) * where(w() > 0.0, slope(k, -1), slope(k, 1)) for k, w in enumerate(wind)
        )

    return stage(step, u, *wind)


@workload((64, 720, 1280), [BYTE], batched=True)
def edge_mask(x: Field) -> Any:
    def strong(a: Read) -> Value:
        gy = a(1, -1) + 2 * a(1, 0) + a(1, 1) - a(-1, -1) - 2 * a(-1, 0) - a(-1, 1)
        gx = a(-1, 1) + 2 * a(0, 1) + a(1, 1) - a(-1, -1) - 2 * a(0, -1) - a(1, -1)
        return gx * gx + gy * gy > 90000

    return stage(strong, x, dtype="uint8")


@workload((5000, 5000), [("int16", 0, 4096)])
def dilate_disc(x: Field) -> Any:
    disc = [(i, j) for i, j in box(5, 2) if i * i + j * j <= 25]
    return stage(lambda a: reduce(maximum, (a(*o) for o in disc)), x, dtype="int16")


@workload((250, 401, 399), [UNIT])
def deviation_3d(x: Field) -> Any:
    means = [separable(f, [1 / 3] * 3) for f in (x, stage(lambda a: a() * a(), x))]
    return stage(lambda m, s: sqrt(fabs(s() - m() * m())), *means)


@workload((7000, 9000), [SIGNED])
def unit_gradient(x: Field) -> Any:
    slope = stage(lambda a: a(0, 1) - a(0, -1), x)
    norm = fold("sum", stage(lambda g: g() * g(), slope))
    return stage(lambda g, n: g() / sqrt(n()), slope, norm)


@workload((20_000_000, 4), [SIGNED])
def four_channels(x: Field) -> Any:
    return stage(lambda a: total(w * a(d, 0) for d, w in enumerate(bell(2, 4), -4)), x)
