"""The pipelines of workloads.py, written with formulas. `run.py --formulas` times them."""

from functools import reduce
from typing import Any

import numpy as np
from graph import Workload
from parts import EIGHTH_ORDER, bell, box

import headrace as hr

wrapped, padded = hr.stencil(edge="wrap"), hr.stencil(edge="constant")


def jitted(work: Workload, device: str, plan_store: str) -> hr.Jit:
    """With steps, the results replace the first inputs in each."""
    body = globals()[work.name.replace("-", "_")]
    carried = len(work.trace().results)

    def run(*fields: Any) -> Any:
        state, rest = fields[:carried], fields[carried:]
        made = (
            hr.iterate(work.steps, state, lambda *now: body(*now, *rest))
            if work.steps
            else body(*fields)
        )
        return made if isinstance(made, tuple) else (made,)

    return hr.jit(run, device=device, batched=work.batched, plan_store=plan_store)


def laplacian(u: Any, weights: Any = (-2.0, 1.0)) -> Any:
    def ring(d: int) -> Any:
        return sum(u.along(axis, sign * d) for axis in range(u.ndim) for sign in (-1, 1))

    return u.ndim * weights[0] * u + sum(w * ring(d) for d, w in enumerate(weights[1:], 1))


def separable(x: Any, weights: list[float]) -> Any:
    taps = list(enumerate(weights, -(len(weights) // 2)))
    line = hr.stencil(lambda a, axis: sum(w * a.along(axis, d).astype("float32") for d, w in taps))
    return reduce(line, range(x.ndim), x)


@wrapped
def gray_scott(u: Any, v: Any) -> Any:
    uvv = u * v * v
    return u + 0.16 * laplacian(u) - uvv + 0.035 * (1 - u), v + 0.08 * laplacian(
        v
    ) + uvv - 0.095 * v


heat_odd = hr.stencil(lambda u: u + 0.2 * laplacian(u))
heat_3d = hr.stencil(lambda u: u + 0.1 * laplacian(u))


@padded
def smooth_27_double(u: Any) -> Any:
    return sum([0.3, 0.05, 0.025, 0.0125][sum(map(abs, o))] * u[o] for o in box(1, 3))


@padded
def acoustic_3d(u: Any, before: Any, speed: Any) -> Any:
    return 2 * u - before + speed * laplacian(u, EIGHTH_ORDER), u


@wrapped
def lbm_d3q19(*f: Any) -> Any:
    speeds = [c for c in box(1, 3) if sum(map(abs, c)) < 3]
    pulled = {c: a[tuple(-d for d in c)] for c, a in zip(speeds, f, strict=True)}
    density = sum(pulled.values())
    u = [sum(c[k] * v for c, v in pulled.items() if c[k]) * (1 / density) for k in range(3)]
    rest = 1 - 1.5 * sum(v * v for v in u)

    def relaxed(c: Any, v: Any) -> Any:
        along = sum(d * w for d, w in zip(c, u, strict=True) if d)
        shape = rest + along * (3 + 4.5 * along) if any(c) else rest
        return v + 1.2 * ([1 / 3, 1 / 18, 1 / 36][sum(map(abs, c))] * density * shape - v)

    return [relaxed(c, v) for c, v in pulled.items()]


def fdtd_3d(*f: Any) -> Any:
    @padded
    def advance(sign: int, a: Any, b: Any) -> Any:
        def slope(of: int, axis: int) -> Any:
            return b[of % 3].along(axis % 3, sign) - b[of % 3]

        return [a[k] - 0.5 * (slope(k + 2, k + 1) - slope(k + 1, k + 2)) for k in range(3)]

    h = advance(1, f[3:], f[:3])
    return *advance(-1, f[:3], h), *h


def conjugate_gradient(rr: Any, x: Any, r: Any, d: Any) -> Any:
    q = padded(lambda d: 0.01 * d - laplacian(d))(d)
    dq = (d * q).sum()
    x, r = hr.stencil(lambda a, b, x, r, d, q: (x + a / b * d, r - a / b * q))(rr, dq, x, r, d, q)
    new = (r * r).sum()
    return new, x, r, hr.stencil(lambda a, b, r, d: r + np.minimum(a / b, 0.9) * d)(new, rr, r, d)


@wrapped
def life_2d(cells: Any) -> Any:
    n = sum(cells[o].astype("int32") for o in box(1, 2))
    return ((n == 3) | ((n == 4) & (cells == 1))).astype("uint8")


def total_variation(py: Any, px: Any, image: Any) -> Any:
    @hr.stencil
    def project(u: Any, py: Any, px: Any) -> Any:
        gy, gx = u[1, 0] - u, u[0, 1] - u
        scale = 1 / (1 + 2.5 * np.sqrt(gy * gy + gx * gx))
        return (py - 0.25 * gy) * scale, (px - 0.25 * gx) * scale

    residual = padded(lambda f, py, px: f - (py - py[-1, 0] + px - px[0, -1]))
    return project(residual(image, py, px), py, px)


def horizontal_diffusion(u: Any, coefficient: Any) -> Any:
    @hr.stencil
    def flux(lap: Any, u: Any, axis: int) -> Any:
        f = lap - lap.along(axis, 1)
        return np.where(f * (u.along(axis, 1) - u) > 0, 0, f)

    lap = hr.stencil(laplacian)(u)
    update = hr.stencil(lambda u, c, y, x: u - c * (y - y[-1, 0] + x - x[0, -1]))
    return update(u, coefficient, flux(lap, u, 0), flux(lap, u, 1))


def gaussian_2d(x: Any) -> Any:
    return separable(x, bell(4, 16))


def gaussian_3d(x: Any) -> Any:
    return separable(x, bell(2, 8))


@hr.stencil
def median_5x5(a: Any) -> Any:
    values = [a[o] for o in box(2, 2)]
    kept, waiting = values[:14], values[14:]
    while len(kept) > 1:  # forgetful selection, as in parts.py
        for i, j in [(0, j) for j in range(1, len(kept))] + [
            (i, -1) for i in range(1, len(kept) - 1)
        ]:
            kept[i], kept[j] = np.minimum(kept[i], kept[j]), np.maximum(kept[i], kept[j])
        kept, waiting = kept[1:-1] + waiting[:1], waiting[1:]
    return kept[0]


def opening_15(x: Any) -> Any:
    extreme = hr.stencil(lambda a, choose: reduce(choose, (a[o] for o in box(7, 2))))
    return extreme(extreme(x, np.minimum), np.maximum)


@hr.stencil
def bilateral(a: Any) -> Any:
    weights = {
        (i, j): np.exp((a[i, j] - a) ** 2 * -12 - (i * i + j * j) / 18) for i, j in box(4, 2)
    }
    return sum(w * a[o] for o, w in weights.items()) / sum(weights.values())


def ssim(x: Any, y: Any) -> Any:
    @hr.stencil
    def index(mx: Any, my: Any, xx: Any, yy: Any, xy: Any) -> Any:
        squares, product = mx * mx + my * my, mx * my
        return (
            (2 * product + 1e-4)
            * (2 * (xy - product) + 9e-4)
            / ((squares + 1e-4) * (xx + yy - squares + 9e-4))
        )

    products = hr.stencil(lambda x, y: (x * x, y * y, x * y))(x, y)
    return index(*(separable(f, bell(1.5, 5)) for f in (x, y, *products)))


def chain_32(x: Any) -> Any:
    for _ in range(32):
        x = hr.stencil(lambda a: sum((i + 3) * (j + 3) / 225 * a[i, j] for i, j in box(2, 2)))(x)
    return x


@hr.stencil
def rotate(a: Any) -> Any:
    i, j = (hr.index(axis).astype("int32").astype("float32") for axis in (0, 1))
    y, x = 0.96875 * i - 0.25 * j + 500, 0.25 * i + 0.96875 * j - 200
    top, left, v, u = (
        np.floor(y).astype("int32"),
        np.floor(x).astype("int32"),
        y - np.floor(y),
        x - np.floor(x),
    )
    upper, lower = ((1 - u) * a.at(row, left) + u * a.at(row, left + 1) for row in (top, top + 1))
    return ((1 - v) * upper + v * lower + 0.5).astype("uint8")


def integral_image(x: Any) -> Any:
    return x.cumsum(1).cumsum(0)


def small_frames(x: Any) -> Any:
    edges = hr.stencil(lambda a: abs(a[0, 1] - a[0, -1]) + abs(a[1, 0] - a[-1, 0]))
    return edges(separable(x, bell(1, 2)))
