"""The DLPack protocol, with stand-ins for other libraries."""

import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import headrace as hr


class Foreign:
    """An array of a library that offers nothing but DLPack, from before its version 1.0."""

    def __init__(self, array, device=(1, 0)):
        self.array, self.device, self.streams = array, device, []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__()

    def __array_namespace__(self):
        return self

    def from_dlpack(self, other):
        return Foreign(np.from_dlpack(other))


@pytest.fixture
def x(rng):
    return rng.random((40, 56), "float32")


def test_results_are_in_the_library_of_the_input(heat, heated, x):
    given = Foreign(x[::-1, 3::2].T)
    y = heat().run(x=given)["y"]
    assert type(y) is Foreign and given.streams == [None]
    heated(y.array, given.array)
    assert heat().run(x=Foreign(x[:0]))["y"].array.shape == (0, 56)


def test_out_is_written_through_dlpack(heat, heated, x):
    out = np.zeros((56, 40), "float32").T
    heat().run(x=x, out={"y": Foreign(out)})
    heated(out, x)


def test_an_array_on_a_gpu_is_told_the_stream_of_the_run(heat, x):
    given = Foreign(x, device=(2, 0))
    heat().run(x=given, out={"y": np.empty_like(x)})
    assert given.streams == [1]  # CUDA's legacy default stream


def test_another_element_type_is_refused(heat, x):
    with pytest.raises(hr.Error, match="input 'x' has elements of int32, not float32"):
        heat().run(x=Foreign(x.view("int32")))


class Copier(Foreign):
    """It exports a copy unless it is told not to, as DLPack 1.0 allows."""

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        return self.array.__dlpack__(max_version=max_version, copy=copy is None)


class Flagged(Foreign):
    """It overwrites one word of its capsule's DLManagedTensorVersioned."""

    def __init__(self, array, offset, word):
        super().__init__(array)
        self.offset, self.word = offset, word

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        pointer_in = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
        address = pointer_in(capsule, b"dltensor_versioned") + self.offset
        ctypes.c_uint32.from_address(address).value = self.word
        return capsule


versioned = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="NumPy has DLPack 1.0 from 2.1"
)


@versioned
def test_out_asks_for_no_copy(heat, heated, x):
    out = np.zeros_like(x)
    heat().run(x=Copier(x), out={"y": Copier(out)})
    heated(out, x)


@versioned
@pytest.mark.parametrize(
    ("offset", "word", "message"),
    [(24, 1, "is read-only"), (24, 2, "was exported as a copy"), (0, 2, "later than version 1")],
)
def test_the_flags_and_the_version_of_out_are_heeded(heat, x, offset, word, message):
    with pytest.raises(hr.Error, match=f"output 'y' .*{message}"):
        heat().run(x=x, out={"y": Flagged(np.zeros_like(x), offset, word)})


def test_a_refusal_to_export_names_the_array(heat, x):
    with pytest.raises(hr.Error, match="output 'y' cannot be shared by DLPack"):
        heat().run(x=x, out={"y": Foreign(np.broadcast_to(x, x.shape))})


def test_the_cpu_waits_for_the_stream_of_managed_and_pinned_arrays(tmp_path):
    here, driver = Path(__file__).parent, tmp_path / "libcuda.so.1"
    flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", driver]
    subprocess.run(["c++", here / "stand_in_driver.cpp", *flags], check=True)
    script = """
import ctypes, sys
import numpy as np
import headrace as hr
from headrace._call import Call
from test_dlpack import Foreign

def late(managed, stream):
    array = np.zeros(1, "float32")
    driver.write_late(ctypes.c_void_p(array.ctypes.data), managed, ctypes.c_void_p(stream))
    return array

driver = ctypes.CDLL(sys.argv[1])
p = hr.Pipeline()
p.output("y", p.input("x", "float32", rank=1))
program = hr.compile(p, "cpu")
print(program.run(x=Foreign(late(True, 0), device=(13, 1)))["y"].array)
for managed in True, False:
    out = {"y": np.zeros(1, "float32")}
    Call(program._ports, {"x": late(managed, 64)}, out).core.run(64, False)
    print(out["y"])
"""
    words = [sys.executable, "-B", "-c", script, driver]
    done = subprocess.run(words, cwd=here, capture_output=True, text=True)
    assert done.stdout == "[7.]\n" * 3, done.stderr
