"""Pieces that several workloads share."""

import itertools
import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from graph import Field, Read, Value, maximum, minimum, real, stage, total

UNIT, SIGNED, BYTE = ("float32", 0, 1), ("float32", -1, 1), ("uint8", 0, 256)
EIGHTH_ORDER = [-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560]


def box(radius: int, rank: int) -> list[tuple[int, ...]]:
    return list(itertools.product(range(-radius, radius + 1), repeat=rank))


def laplacian(u: Read, weights: Any = (-2.0, 1.0)) -> Value:
    rings = (
        w * total(u.along(axis, sign * d) for axis in range(u.rank) for sign in (-1, 1))
        for d, w in enumerate(weights[1:], 1)
    )
    return u.rank * weights[0] * u() + total(rings)


def bell(sigma: float, radius: int) -> list[float]:
    weights = [math.exp(-0.5 * (d / sigma) ** 2) for d in range(-radius, radius + 1)]
    return [w / sum(weights) for w in weights]


def separable(x: Field, weights: list[float]) -> Field:
    first = -(len(weights) // 2)
    for axis in range(x.rank):
        x = stage(
            lambda a, axis=axis: total(
                w * real(a.along(axis, d)) for d, w in enumerate(weights, first)
            ),
            x,
        )
    return x


def extreme(x: Field, choose: Callable[[Value, Value], Value], radius: int) -> Field:
    for axis in range(x.rank):
        x = stage(
            lambda a, axis=axis: reduce(
                choose, (a.along(axis, d) for d in range(-radius, radius + 1))
            ),
            x,
            dtype=x.dtype,
        )
    return x


def median(values: list[Value]) -> Value:
    """Forgetful selection: of just over half the values, neither extreme can be the median."""
    kept, waiting = values[: len(values) // 2 + 2], values[len(values) // 2 + 2 :]
    while len(kept) > 1:
        for i in range(1, len(kept)):
            kept[0], kept[i] = minimum(kept[0], kept[i]), maximum(kept[0], kept[i])
        for i in range(1, len(kept) - 1):
            kept[i], kept[-1] = minimum(kept[i], kept[-1]), maximum(kept[i], kept[-1])
        kept, waiting = kept[1:-1] + waiting[:1], waiting[1:]
    return kept[0]


def lattice_boltzmann(f: tuple[Field, ...], weight_by_length: list[float]) -> Any:
    """Pull, then BGK collision, on a periodic box."""
    speeds = [c for c in box(1, f[0].rank) if sum(map(abs, c)) < len(weight_by_length)]

    def collide(*reads: Read) -> list[Value]:
        pulled = [a(*(-d for d in c)) for a, c in zip(reads, speeds, strict=False)]
        density = total(pulled)
        inverse = 1.0 / density
        u = [
            total(c[k] * v for c, v in zip(speeds, pulled, strict=False) if c[k]) * inverse
            for k in range(f[0].rank)
        ]
        rest = 1.0 - 1.5 * total(v * v for v in u)
        out = []
        for c, v in zip(speeds, pulled, strict=False):
            along = total(d * w for d, w in zip(c, u, strict=False) if d) if any(c) else None
            shape = rest if along is None else rest + along * (3.0 + 4.5 * along)
            out.append(v + 1.2 * (weight_by_length[sum(map(abs, c))] * density * shape - v))
        return out

    return stage(collide, *f, edge="wrap")
