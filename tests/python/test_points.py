"""inject, record, snapshot and observe, against loops in NumPy and SciPy."""

import pickle
import re

import numpy as np
import pytest
from scipy import ndimage

import headrace as hr


@hr.stencil(edge="wrap")
def smooth(a):
    return (a + a.along(0, -1) + a.along(-1, 1)) / 3


def smoothed(a):
    return (a + np.roll(a, 1, 0) + np.roll(a, -1, -1)) / 3


def sampled(field, points):
    return ndimage.map_coordinates(field, points.T, order=1)


def injected(field, points, values):
    """As the transpose of `sampled`."""
    result = field.copy()
    for point, value in zip(points, values, strict=True):
        hats = [np.maximum(1 - abs(i - at), 0) for i, at in zip(np.indices(field.shape), point)]  # noqa: B905
        result += value * np.prod(hats, 0)
    return result


def survey(u, sources, wavelet, receivers):
    return hr.iterate(
        wavelet.shape[0],
        u,
        lambda u: hr.inject(smooth(u), sources, wavelet[hr.step()]),
        lambda u: {"traces": hr.record(u, receivers), "frames": hr.snapshot((2 * u)[::2], 4)},
    )


def surveyed(u, sources, wavelet, receivers):
    states = []
    for values in wavelet:
        u = injected(smoothed(u), sources, values)
        states.append(u)
    frames = np.reshape([2 * each[::2] for each in states[3::4]], (-1, *u[::2].shape))
    return u, np.array([sampled(each, receivers) for each in states]), frames


def draw(rng, shape, steps):
    def points(count):
        ends = np.array(shape) - 1.0
        return np.concatenate([rng.random((count, len(shape))) * ends, [ends, 0 * ends, ends]])

    return rng.random(shape), points(4), rng.random((steps, 7)), points(40)


def assert_surveyed(result, arguments):
    last, observed = result
    for got, expected in zip((last, *observed.values()), surveyed(*arguments), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((300, 200), {}),
        ((300, 200), {"memory_limit": 1_200_000}),
        ((9, 8, 7), {"checked": True}),
    ],
)
def test_sources_receivers_and_snapshots(device, rng, shape, options):
    arguments = draw(rng, shape, 11)
    assert_surveyed(hr.jit(survey, device=device, **options)(*arguments), arguments)


def test_each_frame_of_a_batch_has_its_own_points(device, rng):
    frames = [draw(rng, (30, 20), 5) for _ in range(2)]
    run = hr.jit(survey, device=device, batched=True)
    last, observed = run(*map(np.stack, zip(*frames, strict=True)))
    for number, arguments in enumerate(frames):
        assert_surveyed((last[number], {k: v[number] for k, v in observed.items()}), arguments)


def most_fused_steps(explanation):
    return max(map(int, re.findall(r"fused steps (\d+)", explanation)))


def test_points_do_not_stop_steps_from_being_fused(device):
    shapes = (6000, 6000), (1, 2), (100, 1), (500, 2)
    text = hr.jit(survey, device=device).explain(*(np.zeros(each, "float32") for each in shapes))
    assert most_fused_steps(text) > 1


def test_an_until_observes_as_far_as_it_goes(device):
    @hr.jit(device=device)
    def halve(u, points):
        small = hr.until(lambda u: u.max() < 1, every=3, max_steps=10)
        return hr.iterate(small, u, lambda u: u / 2, lambda u: (hr.record(u, points), u.sum()))

    (last, taken), (trace, total) = halve(np.array([4.0, 40.0]), np.array([1, 0]))
    left = np.where(np.arange(10) < 6, 0.5 ** np.arange(1, 11), 0)
    assert taken == 6
    assert last.tolist() == [4 / 64, 40 / 64]
    np.testing.assert_array_equal(trace, left[:, None] * [40, 4])
    np.testing.assert_array_equal(total, 44 * left)


@pytest.mark.parametrize(
    ("shape", "options"),
    [((5, 4), {}), ((600, 700), {}), ((300, 200), {"memory_limit": 750_000})],
)
def test_each_frame_of_an_until_has_snapshots_as_far_as_it_goes(device, rng, shape, options):
    @hr.jit(device=device, batched=True, **options)
    def halve(u):
        small = hr.until(lambda u: u.max() < 1, every=3, max_steps=11)
        return hr.iterate(small, u, lambda u: u / 2, lambda u: hr.snapshot(u, 2))

    start = (1 + rng.random((4, *shape), "float32")) * np.float32([2, 1e6, 20, 2])[:, None, None]
    (_, taken), frames = halve(start)
    assert taken.tolist() == [3, 11, 6, 3]
    steps = np.arange(2, 11, 2)
    shares = np.where(steps <= taken[:, None], 0.5**steps, 0).astype("float32")
    np.testing.assert_array_equal(frames, shares[:, :, None, None] * start[:, None], strict=True)


@pytest.mark.parametrize("stops", [False, True])
def test_series_that_a_stage_reads_survive_a_limit(device, rng, stops):
    @hr.jit(device=device, memory_limit=900_000)
    def halve(u, at):
        steps = hr.until(lambda u: u.max() < 0, every=2, max_steps=5) if stops else 5
        observed = hr.iterate(
            steps, u, lambda u: u / 2, lambda u: (hr.record(u, at), u.max(), u[3, -1])
        )[1]
        return [2 * each for each in observed]

    u = rng.random((600, 500), "float32")
    shares = 0.5 ** np.arange(5)
    trace, tops, probe = halve(u, np.array([[3, 7]]))
    np.testing.assert_array_equal(
        [trace[:, 0], tops, probe], np.outer([u[3, 7], u.max(), u[3, -1]], shares)
    )


def test_a_probe_is_recorded_within_fused_steps(device, rng):
    @hr.jit(device=device)
    def probe(u):
        never = hr.until(lambda u: u.max() < 0, every=24, max_steps=48)
        return hr.iterate(never, u, smooth, lambda u: (u[3, -2], hr.snapshot(u[::50], 24)))[1]

    assert most_fused_steps(probe.explain(np.zeros((6000, 6000), "float32"))) > 1
    states = [rng.random((9, 8))]
    for _ in range(48):
        states.append(smoothed(states[-1]))
    np.testing.assert_allclose(probe(states[0])[0], [u[3, -2] for u in states[1:]], rtol=1e-12)


def test_a_record_and_a_snapshot_share_a_stage(device):
    @hr.jit(device=device)
    def watch(u, at, gain):
        def observe(u):
            louder = gain * u
            return hr.record(louder, at), hr.snapshot(louder + gain / 2, 2)

        return hr.iterate(2, u, lambda u: u + 1, observe)[1]

    trace, frames = watch(np.arange(2.0), np.array([1]), 3.0)
    assert (trace.tolist(), frames.tolist()) == ([[6], [9]], [[7.5, 10.5]])


def test_injection_runs_at_once_and_keeps_integers_exact():
    got = hr.inject(np.ones((2, 3), "int64"), [[1, 2], [0, 0], [1, 2]], [2**60, 5, 1])
    assert got.tolist() == [[6, 1, 1], [1, 1, 2**60 + 2]]


def test_a_corner_with_no_weight_is_left_out():
    record = hr.jit(
        lambda u, at: hr.iterate(1, u, abs, lambda u: hr.record(u, at))[1], checked=True
    )
    assert record(np.array([3.0, np.inf]), np.array([0.0])).tolist() == [[3]]


@pytest.mark.parametrize("bad", [-0.01, 199.01, np.nan, np.inf, 1e30])
def test_a_point_outside_is_named(device, rng, bad):
    run = hr.jit(survey, device=device)
    for place, name in (1, "sources"), (3, "receivers"):
        arguments = draw(rng, (300, 200), 11)
        arguments[place][2, 1] = bad
        with pytest.raises(hr.Error, match=f"point 2 of input '{name}' is NaN, or lies outside"):
            run(*arguments)


def observing(observe):
    return lambda u, points: hr.iterate(3, u, smooth, observe)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u, at: hr.inject(u, at[:, :1], 1.0), "has 1 coordinates, but the field has 2"),
        (lambda u, at: hr.inject(u, at[0], 1.0), "a row for each"),
        (lambda u, at: hr.inject(u, at, u[0]), "4 values for 3 points"),
        (lambda u, at: hr.inject(u.astype("int32"), at, 1), "cannot hold"),
        (lambda u, at: hr.inject(u, at, at), "outside any iterate"),
        (lambda u, at: hr.iterate(4, u, lambda u: hr.inject(u, at, at[:, :1])), "3 slices"),
        (observing(lambda u: u), "snapshot"),
        (observing(lambda u: None), "returns nothing"),
        (observing(lambda u: hr.snapshot(u, 0)), "the least is 1"),
        (observing(lambda u: hr.snapshot(hr.iterate(2, u, smooth), 1)), "no loop between"),
        (observing(lambda u: hr.record(u, u[:, :2])), "outside the iterate"),
    ],
)
def test_mistakes_name_their_cause(function, message):
    with pytest.raises(hr.Error, match=message):
        hr.jit(function, device="cpu")(np.ones((5, 4)), np.ones((3, 2)))


def test_an_observed_pipeline_survives_a_pickle():
    p = hr.Pipeline()
    x, at = p.input("x", "float64", 1), p.input("at", "int32", 1)
    p.output("y", hr.iterate(2, x, lambda x: hr.inject(x, at, 1.0), lambda x: hr.record(x, at))[1])
    program = hr.compile(pickle.loads(pickle.dumps(p)), "cpu", checked=True)
    got = program.run({"x": np.arange(3.0), "at": np.array([2, 0], "int32")})["y"]
    assert got.tolist() == [[3, 1], [4, 2]]
