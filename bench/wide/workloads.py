"""Ordinary pipelines. With `steps`, the results replace the first inputs in each step."""

from typing import Any

from graph import (
    Field,
    Read,
    Value,
    exp,
    fabs,
    floor,
    fold,
    integer,
    maximum,
    minimum,
    real,
    sqrt,
    stage,
    total,
    where,
    workload,
)
from parts import (
    BYTE,
    EIGHTH_ORDER,
    SIGNED,
    UNIT,
    bell,
    box,
    extreme,
    laplacian,
    lattice_boltzmann,
    median,
    separable,
)

# Time stepping


@workload((4096, 4096), [UNIT, ("float32", 0, 0.3)], steps=100)
def gray_scott(u: Field, v: Field) -> Any:
    def react(u: Read, v: Read) -> Any:
        uvv = u() * v() * v()
        return u() + 0.16 * laplacian(u) - uvv + 0.035 * (1.0 - u()), v() + 0.08 * laplacian(
            v
        ) + uvv - 0.095 * v()

    return stage(react, u, v, edge="wrap")


@workload((8191, 8193), [UNIT], steps=60)
def heat_odd(u: Field) -> Any:
    return stage(lambda u: u() + 0.2 * laplacian(u), u)


@workload((512, 512, 512), [UNIT], steps=40)
def heat_3d(u: Field) -> Any:
    return stage(lambda u: u() + 0.1 * laplacian(u), u)


@workload((384, 384, 384), [("float64", 0, 1)], steps=40)
def smooth_27_double(u: Field) -> Any:
    weights = [0.3, 0.05, 0.025, 0.0125]
    return stage(
        lambda u: total(weights[sum(map(abs, o))] * u(*o) for o in box(1, 3)), u, edge="constant"
    )


@workload((512, 512, 512), [SIGNED, SIGNED, ("float32", 0.05, 0.1)], steps=20)
def acoustic_3d(u: Field, before: Field, speed: Field) -> Any:
    return stage(
        lambda u, b, c: 2.0 * u() - b() + c() * laplacian(u, EIGHTH_ORDER),
        u,
        before,
        speed,
        edge="constant",
    ), u


@workload((256, 256, 256), [("float32", 0.04, 0.06)] * 19, steps=20)
def lbm_d3q19(*f: Field) -> Any:
    return lattice_boltzmann(f, [1 / 3, 1 / 18, 1 / 36])


@workload((320, 320, 320), [SIGNED] * 6, steps=20)
def fdtd_3d(*f: Field) -> Any:
    def advance(sign: int, fields: Any, others: Any) -> Any:
        def component(k: int, a: Any, b: Any) -> Value:
            i, j = (k + 1) % 3, (k + 2) % 3
            return a[k]() - 0.5 * ((b[j].along(i, sign) - b[j]()) - (b[i].along(j, sign) - b[i]()))

        return stage(
            lambda *r: [component(k, r[:3], r[3:]) for k in range(3)],
            *fields,
            *others,
            edge="constant",
        )

    h = advance(1, f[3:], f[:3])
    return *advance(-1, f[:3], h), *h


@workload((4096, 4096), [("float32", 3e6, 3e6), UNIT, SIGNED, SIGNED], steps=50, scalars=1)
def conjugate_gradient(rr: Field, x: Field, r: Field, d: Field) -> Any:
    q = stage(lambda d: 0.01 * d() - laplacian(d), d, edge="constant")
    dq = fold("sum", stage(lambda d, q: d() * q(), d, q))
    x, r = stage(
        lambda rr, dq, x, r, d, q: (x() + rr() / dq() * d(), r() - rr() / dq() * q()),
        rr,
        dq,
        x,
        r,
        d,
        q,
    )
    new = fold("sum", stage(lambda r: r() * r(), r))
    return (
        new,
        x,
        r,
        stage(lambda new, rr, r, d: r() + minimum(new() / rr(), 0.9) * d(), new, rr, r, d),
    )


@workload((8192, 8192), [("uint8", 0, 2)], steps=100)
def life_2d(cells: Field) -> Any:
    def rule(a: Read) -> Value:
        n = total(a(*o) for o in box(1, 2))
        return n.equals(3) | (n.equals(4) & a().equals(1))

    return stage(rule, cells, edge="wrap", dtype="uint8")


@workload((2048, 2048), [("float32", 0, 0)] * 2 + [UNIT], steps=100)
def total_variation(py: Field, px: Field, image: Field) -> Any:
    u = stage(
        lambda f, py, px: f() - (py() - py(-1, 0) + px() - px(0, -1)),
        image,
        py,
        px,
        edge="constant",
    )

    def project(u: Read, py: Read, px: Read) -> Any:
        gy, gx = u(1, 0) - u(), u(0, 1) - u()
        scale = 1.0 / (1.0 + 2.5 * sqrt(gy * gy + gx * gx))
        return (py() - 0.25 * gy) * scale, (px() - 0.25 * gx) * scale

    return stage(project, u, py, px)


# One pass


@workload((80, 1024, 1024), [("float64", 0, 1)] * 2, batched=True)
def horizontal_diffusion(u: Field, coefficient: Field) -> Any:
    def limited(axis: int) -> Field:
        def flux(lap: Read, u: Read) -> Value:
            f = lap() - lap.along(axis, 1)
            return where(f * (u.along(axis, 1) - u()) > 0.0, 0.0, f)

        return stage(flux, lap, u)

    lap = stage(laplacian, u)
    return stage(
        lambda u, c, y, x: u() - c() * (y() - y(-1, 0) + x() - x(0, -1)),
        u,
        coefficient,
        limited(0),
        limited(1),
    )


@workload((8192, 8192), [UNIT], library=lambda nd, x: nd.gaussian_filter(x, 4, mode="nearest"))
def gaussian_2d(x: Field) -> Any:
    return separable(x, bell(4, 16))


@workload(
    (512, 512, 512),
    [("int16", 0, 4096)],
    library=lambda nd, x: nd.gaussian_filter(x, 2, output="float32", mode="nearest"),
)
def gaussian_3d(x: Field) -> Any:
    return separable(x, bell(2, 8))


@workload((8192, 8192), [BYTE], library=lambda nd, x: nd.median_filter(x, 5, mode="nearest"))
def median_5x5(x: Field) -> Any:
    return stage(lambda a: median([a(*o) for o in box(2, 2)]), x, dtype="uint8")


@workload((8192, 8192), [BYTE], library=lambda nd, x: nd.grey_opening(x, 15, mode="nearest"))
def opening_15(x: Field) -> Any:
    return extreme(extreme(x, minimum, 7), maximum, 7)


@workload((2160, 3840), [UNIT])
def bilateral(x: Field) -> Any:
    def smooth(a: Read) -> Value:
        weights = [
            exp((a(*o) - a()) * (a() - a(*o)) * 12.0 - (o[0] ** 2 + o[1] ** 2) / 18)
            for o in box(4, 2)
        ]
        return total(w * a(*o) for w, o in zip(weights, box(4, 2), strict=False)) / total(weights)

    return stage(smooth, x)


@workload((24, 1080, 1920), [UNIT, UNIT], batched=True)
def ssim(x: Field, y: Field) -> Any:
    def index(mx: Read, my: Read, xx: Read, yy: Read, xy: Read) -> Value:
        squares, product = mx() * mx() + my() * my(), mx() * my()
        return (
            (2.0 * product + 1e-4)
            * (2.0 * (xy() - product) + 9e-4)
            / ((squares + 1e-4) * (xx() + yy() - squares + 9e-4))
        )

    products = stage(lambda x, y: (x() * x(), y() * y(), x() * y()), x, y)
    return stage(index, *(separable(f, bell(1.5, 5)) for f in (x, y, *products)))


@workload((4320, 7680), [UNIT])
def chain_32(x: Field) -> Any:
    for _ in range(32):
        x = stage(lambda a: total((i + 3) * (j + 3) / 225 * a(i, j) for i, j in box(2, 2)), x)
    return x


@workload((24, 2160, 3840), [BYTE], batched=True)
def rotate(x: Field) -> Any:
    def sample(a: Read) -> Value:
        i, j = real(a.position(0)), real(a.position(1))
        y, x = 0.96875 * i - 0.25 * j + 500.0, 0.25 * i + 0.96875 * j - 200.0
        top, left, v, u = integer(floor(y)), integer(floor(x)), y - floor(y), x - floor(x)
        upper, lower = (
            (1.0 - u) * real(a[row, left]) + u * real(a[row, left + 1]) for row in (top, top + 1)
        )
        return (1.0 - v) * upper + v * lower + 0.5

    return stage(sample, x, dtype="uint8")


@workload((8192, 8192), [SIGNED])
def integral_image(x: Field) -> Any:
    return fold("cumsum", fold("cumsum", x, 1), 0)


@workload((60000, 28, 28), [UNIT], batched=True)
def small_frames(x: Field) -> Any:
    blurred = separable(x, bell(1, 2))
    return stage(lambda a: fabs(a(0, 1) - a(0, -1)) + fabs(a(1, 0) - a(-1, 0)), blurred)
