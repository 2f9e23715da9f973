"""PyTorch, JAX and ml_dtypes, in host memory. CI has them all; elsewhere they may be skipped."""

import warnings

import numpy as np
import pytest
import test_exit

import headrace as hr
from headrace import ndimage


@pytest.fixture
def x(rng):
    return rng.random((40, 56), "float32")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


def on_host(jax, array):
    return jax.device_put(array, jax.devices("cpu")[0])


def test_ndimage_takes_and_gives_their_arrays(torch, jax, x):
    weights, labels = np.ones((3, 3), "float32"), (4 * x).astype("int32")
    calls = [
        lambda own: ndimage.correlate(own(x), own(weights)),
        lambda own: ndimage.binary_dilation(own(x > 0.9), own(weights > 0), mask=own(x > 0.2)),
        lambda own: ndimage.map_coordinates(own(x), own(9 * x[:2]), order=1),
        lambda own: ndimage.maximum(own(x), own(labels), own(np.int32([1, 2]))),
    ]
    for own in (torch.from_numpy, lambda array: on_host(jax, array)):
        for call in calls:
            result = call(own)
            assert type(result) is type(own(x))
            np.testing.assert_array_equal(np.asarray(result), call(np.asarray))


def test_jit_gives_what_it_is_given(torch, jax, x):
    double = hr.jit(lambda x: 2 * x, device="cpu")
    for given in (torch.from_numpy(x), on_host(jax, x), x) * 2:
        y = double(given)
        assert type(y) is type(given) and (np.asarray(y) == 2 * x).all()
    bias = torch.zeros(56)
    biased = hr.jit(lambda x: x + bias + float(bias.sum()), device="cpu")
    assert [float(biased(torch.zeros(2, 56))[0, 0]) for _ in range(2) if len(bias.add_(1))] == [
        57,
        114,
    ]
    with pytest.raises(hr.Error, match="requires a gradient"):
        double(torch.from_numpy(x).requires_grad_())


def test_jax(jax, heat, heated, x):
    given = on_host(jax, x)
    y = heat().run(x=given)["y"]
    assert isinstance(y, jax.Array) and y.devices() == given.devices()
    heated(np.asarray(y), x)
    with pytest.raises(hr.Error, match="may not be written"):
        heat().run(x=x, out={"y": y})


@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64", "complex128", ("int64", 2)])
def test_a_result_that_jax_would_narrow_is_refused_before_the_run(jax, dtype):
    p = hr.Pipeline()
    p.output("y", p.stage("return never_compiled;", dtype=dtype, a=p.input("x", float, rank=1)))
    program, given = hr.compile(p, "cpu"), on_host(jax, np.ones(3, "float32"))
    for call in lambda: program.run(x=given), lambda: next(program.stream([given])):
        with pytest.raises(hr.Error, match="output 'y' .* would narrow .* jax_enable_x64"):
            call()


def test_jax_gets_wide_results_by_either_way_out(jax, device):
    p = hr.Pipeline()
    p.output("y", p.stage("return a() * 4LL;", dtype="int64", a=p.input("x", "int32", rank=1)))
    program, given = hr.compile(p, device), on_host(jax, np.int32([2**30]))
    assert program.run(x=given, out={"y": np.zeros(1, "int64")})["y"].tolist() == [2**32]
    with jax.enable_x64(True):
        results = program.stream([given] * 2)
        assert next(results)["y"].tolist() == [2**32]
    with pytest.raises(hr.Error, match="would narrow"):
        next(results)


def test_bfloat16(device):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    p = hr.Pipeline()
    a = hr.around(p.input("x", "bfloat16", rank=1), 1, "constant", fill=0.5)
    p.output("y", p.stage("return w * a(-1);", dtype=bfloat16, params={"w": bfloat16(3)}, a=a))
    for given in np.array([1, 2, 4], bfloat16), [1, 2, 4]:
        y = hr.compile(p, device).run(x=given)["y"]
        assert (y.dtype, y.tolist()) == (bfloat16, [1.5, 3, 6])


def test_torch(torch, heat, heated, x):
    heated(heat().run(x=torch.from_numpy(x).T)["y"].numpy(), x.T)
    frozen = torch.nn.Parameter(torch.from_numpy(x), requires_grad=False)
    heated(heat().run(x=frozen, rate=torch.tensor(0.25))["y"].numpy(), x, rate=0.25)


def test_autograd_learns_of_a_write_to_out(torch, heat, x):
    weight, saved = torch.ones(1, requires_grad=True), torch.ones(2, 40, 56)
    loss = (weight * saved).sum()
    heat().run(x=saved[0])
    loss.backward(retain_graph=True)
    heat().run(x=x, out={"y": saved[1]})
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_out_may_be_a_tensor_of_inference_mode(torch, heat, heated, x):
    with torch.inference_mode():
        heated(heat().run(x=x, out={"y": torch.empty(40, 56)})["y"].numpy(), x)


def test_a_tensor_that_means_more_than_its_memory_is_refused(torch, heat, x):
    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
            raise NotImplementedError

    plain = torch.from_numpy(x)
    with warnings.catch_warnings(action="ignore"), torch.autograd.forward_ad.dual_level():
        for message, tensor in [
            ("detach", plain.clone().requires_grad_()),
            ("detach", torch.autograd.forward_ad.make_dual(plain, plain)),
            ("resolve_conj", torch.complex(plain, plain).conj()),
            ("resolve_neg", torch.complex(plain, plain).conj().imag),
            ("masked array", torch.masked.masked_tensor(plain, plain > 0.5)),
            ("sparse", plain.to_sparse()),
            ("nested", torch.nested.nested_tensor([plain[0], plain[1]])),
            ("is a Wrapper", torch.Tensor._make_wrapper_subclass(Wrapper, plain.shape)),
            ("host memory", plain.to("meta")),
        ]:
            with pytest.raises(hr.Error, match=f"input 'x'.*{message}"):
                heat().run(x=tensor)
            with pytest.raises(hr.Error, match=f"output 'y'.*{message}"):
                heat().run(x=x, out={"y": tensor})


def test_exit_while_threads_run_on_tensors(torch, device, tmp_path):
    script = """
import torch
for _ in range(4):
    daemon(lambda: all(program.run(x=torch.from_numpy(x)) for _ in itertools.count()))
"""
    test_exit.assert_clean_exit(script, device, tmp_path)


def test_a_lazy_or_masked_tensor_is_no_parameter(torch, heat, x):
    with warnings.catch_warnings(action="ignore"):
        masked = torch.masked.masked_tensor(torch.tensor(1.0), torch.tensor(False))
    for rate in masked, torch.tensor(1j).conj().imag:
        with pytest.raises(hr.Error, match="parameter 'rate'"):
            heat().run(x=x, rate=rate)
