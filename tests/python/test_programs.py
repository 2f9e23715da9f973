"""Runs, results, plans, memory limits and streams of frames."""

import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import headrace as hr


@pytest.fixture
def x(rng):
    return rng.random((40, 56), "float32")


def test_new_values_of_parameters_cost_no_compile(heat, heated, x):
    heated(heat().run(x=x)["y"], x)
    before = hr.statistics().kernels_compiled
    heated(heat().run(x=x, rate=0.2)["y"], x, rate=0.2)
    heated(heat().run({"x": x, "rate": 0})["y"], x, rate=0)
    assert hr.statistics().kernels_compiled == before


def test_out_may_have_any_strides(heat, heated, x):
    canvas = np.full((112, 40), -1, "float32")
    out = canvas[::-2].T
    assert heat().run(x=x, out={"y": out})["y"] is out
    heated(out, x)
    assert (canvas[::2] == -1).all()


def test_lists_take_the_type_of_their_input(heat, heated):
    heated(heat().run(x=[[1, 2.5], [0, 4]])["y"], np.array([[1, 2.5], [0, 4]], "float32"))


def test_no_array_is_copied(heat, rng):
    x = rng.random((512, 1024), "float32").T
    out = {"y": np.empty_like(x)}
    tracemalloc.start()
    heat().run(x=x, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 20


def test_the_memory_of_a_large_result_is_used_again_once_it_is_free(heat, heated, rng):
    x = rng.random((1024, 1100), "float32")
    first = heat().run(x=x)["y"]
    address, corner = first.ctypes.data, first[:9, :9]
    del first
    second = heat().run(x=2 * x)["y"]
    assert second.ctypes.data != address and second.flags.writeable
    np.testing.assert_allclose(2 * corner, second[:9, :9], atol=1e-5)
    del corner
    before = hr.statistics().allocations
    assert heat().run(x=x)["y"].ctypes.data == address
    assert hr.statistics().allocations == before


def test_threads_share_a_program(heat, heated, rng):
    frames = rng.random((8, 40, 56), "float32")
    with ThreadPoolExecutor(4) as pool:
        for frame, result in zip(
            frames, pool.map(heat().run, ({"x": f} for f in frames)), strict=True
        ):
            heated(result["y"], frame)


def test_a_mapped_file_streams_through_a_memory_limit(heat, heated, rng, tmp_path):
    shape = (1024, 512)
    rng.random(shape, "float32").tofile(tmp_path / "x")
    x = np.memmap(tmp_path / "x", "float32", "r", shape=shape)
    y = np.memmap(tmp_path / "y", "float32", "w+", shape=shape)
    heat(memory_limit=x.nbytes // 2).run(x=x, steps=3, out={"y": y})
    heated(np.fromfile(tmp_path / "y", "float32").reshape(shape), x, steps=3)
    with pytest.raises(hr.OutOfMemory, match="limit"):
        heat(memory_limit=64).run(x=x, steps=3)


def test_shapes_plans_and_bundles_need_no_arrays(heat, heated, x):
    assert heat().output_shapes(x=(3, 4, 5)) == {"y": (3, 4, 5)}
    assert "stage" in heat().explain(x=x)
    text = heat().plan(x=x.shape).to_json()
    planned = heat(plan=hr.Plan.from_json(text))
    assert planned.plan(x=(999, 999)).to_json() == text
    heated(planned.run(x=x)["y"], x)
    heated(heat(bundle=heat().export_bundle(x=x)).run(x=x)["y"], x)


def test_a_batch_that_could_be_a_colour_picture_must_be_declared(heat, heated, rng):
    frames = rng.random((5, 40, 3), "float32")
    program = heat()
    for use in program.run, program.tune, program.plan, program.explain, program.output_shapes:
        with pytest.raises(hr.Error, match=r"input 'x' has shape .*\(dtype, 3\).*batched"):
            use(x=frames)
    with pytest.raises(hr.Error, match="batched"):
        next(program.stream([frames]))
    declared = heat(batched=True)
    for results in declared.run(x=frames), next(declared.stream([frames])):
        for frame, result in zip(frames, results["y"], strict=True):
            heated(result, frame)


def test_an_imported_plan_is_kept_in_the_store(heat, x, tmp_path):
    heat(plan_store=tmp_path).import_plan(heat().plan(x=x), x=x)
    before = hr.statistics().plans_from_store
    heat(plan_store=str(tmp_path)).run(x=x)
    assert hr.statistics().plans_from_store == before + 1


def test_a_trace_records_runs(heat, x):
    trace = hr.Trace()
    heat(trace=trace).run(x=x)
    assert "headrace run" in {event["name"] for event in json.loads(trace.to_json())["traceEvents"]}


def test_progress_ends_a_tuning(heat, heated, x):
    program = heat(plan_store="")
    seen = []

    def progress(state):
        seen.append(state)
        return state.plans_timed == 0

    tuning = program.tune(x=x, seconds=600, progress=progress)
    assert tuning.plans_timed >= seen[-1].plans_timed > 0 and tuning.faults == []
    assert program.plan(x=x).to_json() == tuning.plan.to_json()
    heated(program.run(x=x)["y"], x)


@pytest.mark.parametrize("options", [{}, {"memory_limit": 1 << 19}])
def test_a_stream_gives_each_frame_in_order(heat, heated, rng, options):
    frames = [rng.random((40, 56 + index // 7), "float32") for index in range(12)]

    def through_one_buffer():
        buffer = np.empty((40, 57), "float32")
        for frame in frames:
            buffer[:, : frame.shape[1]] = frame
            yield buffer[:, : frame.shape[1]]

    results = list(heat(**options).stream(through_one_buffer(), rate=0.2, depth=3))
    for frame, result in zip(frames, results, strict=True):
        heated(result["y"], frame, rate=0.2)


def test_a_frame_may_set_parameters(heat, heated, x):
    frames = [{"x": x}, {"x": x, "rate": 0.2}, {"x": x}]
    for frame, result in zip(frames, heat().stream(frames), strict=True):
        heated(result["y"], **frame)


def test_a_stream_shares_inputs_and_takes_arrays_as_elements(device, rng):
    p = hr.Pipeline()
    rgb, gain = p.input("rgb", ("uint8", 3), rank=2), p.input("gain", "int32", rank=0)
    p.output("y", p.stage("return {c()[2] * g(), c()[0]};", dtype=("int32", 2), c=rgb, g=gain))
    frames = rng.integers(0, 256, (5, 6, 7, 3), "uint8")
    results = [result["y"] for result in hr.compile(p, device).stream(frames, gain=2)]
    np.testing.assert_array_equal(results, frames[..., [2, 0]] * np.array([2, 1]))


@pytest.mark.parametrize(
    "bad",
    [
        np.zeros((4, 4)),
        np.zeros(4, "float32"),
        np.zeros(40 * 56 * 4 + 1, "uint8")[1:].view("float32").reshape(40, 56),
    ],
    ids=["type", "rank", "alignment"],
)
def test_the_frames_before_a_bad_one_are_not_lost(heat, heated, x, bad):
    results = heat().stream([x, x, bad, x])
    heated(next(results)["y"], x)
    heated(next(results)["y"], x)
    with pytest.raises(hr.Error, match="input 'x' (has|is not aligned)"):
        next(results)


def test_a_stream_reads_no_further_ahead_than_its_depth(heat, x):
    frames = iter([x] * 10)
    results = heat().stream(frames, depth=2)
    next(results)
    results.close()
    assert len(list(frames)) == 8
