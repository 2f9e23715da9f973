"""Runs in a CUDA graph of PyTorch's or CuPy's."""

import gc

import numpy as np
import pytest

import headrace as hr


@pytest.fixture
def torch(device):
    if device == "cpu":
        pytest.skip("needs HEADRACE_TEST_DEVICE=cuda")
    return pytest.importorskip("torch")


def counting(device):
    """y is x + steps."""
    p = hr.Pipeline()

    def step(a):
        return p.stage("return a() + 1;", dtype="int32", a=a)

    p.output("y", p.iterate(p.param("steps", 7), p.input("x", "int32", rank=2), step))
    return hr.compile(p, device)


def test_prepare_compiles_and_tells_the_scratch(heat, heated, rng):
    x = rng.random((24, 32), "float32")
    program = heat()
    assert program.prepare(x=x.shape, steps=5) == x.nbytes
    before = hr.statistics()
    heated(program.run(x=x, steps=5)["y"], x, steps=5)
    assert hr.statistics()._replace(allocations=before.allocations) == before
    program.check()


def test_graphs_replay_after_other_shapes_and_without_the_program(torch, device):
    program = counting(device)
    x = torch.zeros((300, 500), dtype=torch.int32, device="cuda")
    state = torch.zeros((64, 70), dtype=torch.int32, device="cuda")
    program.run(x=x)
    first, second = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(first):
        y = program.run(x=2 * x)["y"] * 3
    with torch.cuda.graph(second):  # at a new shape
        program.run(x=state, steps=1001, out={"y": state})
    assert not state.any().item()
    for value in range(1, 4):
        x.fill_(value)
        first.replay()
        second.replay()
        assert (y == 3 * (2 * value + 7)).all().item() and (state == 1001 * value).all().item()
        if value == 1:
            assert (program.run(x=x.repeat(4, 4))["y"] == 8).all().item()
        if value == 2:
            del program
            gc.collect()


def test_a_stencil_and_a_reduction_replay(torch, heat, heated, device, rng):
    p = hr.Pipeline()
    p.output("total", p.reduce("sum", p.input("y", "float32", rank=2)))
    summing, program = hr.compile(p, device), heat()
    x = torch.zeros((1024, 1024), device="cuda")
    summing.run(y=program.run(x=x, steps=21)["y"])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = program.run(x=x, steps=21)["y"]
        total = summing.run(y=y)["total"]
    for _ in range(2):
        values = rng.random(x.shape, "float32")
        x.copy_(torch.from_numpy(values))
        graph.replay()
        heated(y.cpu().numpy(), values, steps=21)
        assert total.item() == pytest.approx(y.double().sum().item())


def test_a_replays_error_is_raised_once(torch, device):
    p = hr.Pipeline()
    x = hr.around(p.input("x", "int32", rank=1), 1)
    p.output("y", p.stage("return a(a(0));", dtype="int32", a=x))
    program = hr.compile(p, device)
    x = torch.zeros(100, dtype=torch.int32, device="cuda")
    program.run(x=x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        program.run(x=x)
    for value in 0, 5, 1:
        x.fill_(value)
        graph.replay()
    torch.cuda.synchronize()
    with pytest.raises(hr.Error, match=r"replayed in a CUDA graph, has failed.*offset \(?5"):
        program.check()
    assert torch.equal(program.run(x=x)["y"], x)


def test_host_arrays_are_refused_and_the_capture_goes_on(torch, device):
    program = counting(device)
    x = torch.zeros((6, 10), dtype=torch.int32, device="cuda")
    pinned = x.cpu().pin_memory()
    program.run(x=x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(hr.Error, match=r"cannot be captured.*output 'y' is in host memory"):
            program.run(x=x, out={"y": pinned})
        with pytest.raises(hr.Error, match=r"cannot be captured.*input 'x' is in host memory"):
            program.run(x=np.zeros((6, 10), "int32"))
        y = program.run(x=x)["y"]
    graph.replay()
    assert (y == 7).all().item()


def test_cupy_captures_too(torch, device):
    cupy = pytest.importorskip("cupy")
    program = counting(device)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros((6, 10), "int32")
        stream.begin_capture()
        program.run(x=x, out={"y": x})
        graph = stream.end_capture()
        graph.launch()
        graph.launch()
        assert (x == 14).all()
