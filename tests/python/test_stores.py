"""Zarr, HDF5, TIFF, xarray, mapped files and arrays of one's own, as inputs and as `out`."""

import collections
import itertools
import os
import pty
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from scipy import ndimage

import headrace as hr

SHAPE = (45, 70, 150)
VOLUME = np.random.default_rng(3).integers(0, 60000, SHAPE, dtype=np.uint16)
LIMIT = VOLUME.nbytes // 3


@hr.stencil(edge="reflect")
def line(a, axis, pick):
    taps = (a[tuple(at * (own == axis) for own in range(3))] for at in range(-2, 3))
    return pick(pick(pick(pick(next(taps), next(taps)), next(taps)), next(taps)), next(taps))


def opening(x):
    for pick, axis in itertools.product((np.minimum, np.maximum), range(3)):
        x = line(x, axis, pick)
    return x


OPENED = ndimage.grey_opening(VOLUME, 5)


@pytest.fixture(scope="module")
def opened(device):
    return hr.jit(opening, device=device, memory_limit=LIMIT)


class Own:
    """Has only what is asked of a store, and counts the calls that touch each chunk."""

    def __init__(self, array, chunks=None, fails_at=None):
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, chunks
        self.visits, self.largest = collections.Counter(), 0
        self._array, self._calls_left = array, fails_at

    def __getitem__(self, index):
        self._visit(index)
        return self._array[index]

    def __setitem__(self, index, values):
        self._visit(index)
        self._array[index] = values

    def _visit(self, index):
        if self._calls_left is not None:
            self._calls_left -= 1
            if self._calls_left == 0:
                raise OSError(28, "No space left on device")
        self.largest = max(self.largest, self._array[index].nbytes)
        spans = zip(index, self.chunks or self.shape, strict=True)
        self.visits.update(
            itertools.product(*(range(s.start // n, (s.stop - 1) // n + 1) for s, n in spans))
        )


def zarr_array(path, data=None, **options):
    zarr = pytest.importorskip("zarr")
    array = zarr.create_array(path, shape=SHAPE, dtype="uint16", **options)
    if data is not None:
        array[...] = data
    return array


def tiff_series(path, **options):
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite(path / "in.tif", VOLUME, **options)
    out = tifffile.memmap(path / "out.tif", shape=SHAPE, dtype="uint16")
    return tifffile.TiffFile(path / "in.tif").series[0], out


def hdf5_datasets(path, dtype="u2", **options):
    file = pytest.importorskip("h5py").File(path / "both.h5", "w")
    return (
        file.create_dataset("in", data=VOLUME, dtype=dtype, **options),
        file.create_dataset("out", SHAPE, dtype, **options),
    )


def lazy_xarray(path):
    pytest.importorskip("zarr")
    xarray = pytest.importorskip("xarray")
    labelled = xarray.DataArray(VOLUME, dims=("z", "y", "x"), name="v")
    labelled.to_zarr(path / "x.zarr", encoding={"v": {"chunks": (9, 32, 64)}}, consolidated=False)
    lazy = xarray.open_zarr(path / "x.zarr", chunks=None, consolidated=False)["v"]
    return lazy, xarray.zeros_like(labelled)


def tensorstores(path):
    ts = pytest.importorskip("tensorstore")
    layout = ts.ChunkLayout(chunk_shape=(16, 32, 32))
    options = {"dtype": ts.uint16, "shape": SHAPE, "chunk_layout": layout, "create": True}
    spec = lambda name: {"driver": "zarr", "kvstore": f"file://{path}/{name}"}  # noqa: E731
    source, out = (ts.open(spec(name), **options).result() for name in "ab")
    source[...] = VOLUME
    return source.translate_by[5], out


STORES = {
    "zarr": lambda path: (
        zarr_array(path / "a", VOLUME, chunks=(16, 32, 64)),
        zarr_array(path / "b", chunks=(10, 20, 50), shards=(20, 40, 100)),
    ),
    "hdf5": hdf5_datasets,
    "hdf5-chunked": lambda path: hdf5_datasets(path, ">u2", chunks=(8, 16, 32), compression="lzf"),
    "tiff": lambda path: tiff_series(path, byteorder=">"),
    "tiff-imagej": lambda path: tiff_series(path, imagej=True, truncate=True),
    "tiff-compressed": lambda path: tiff_series(path, compression="zlib", tile=(32, 32)),
    "xarray": lazy_xarray,
    "tensorstore": tensorstores,
    "own": lambda path: (Own(VOLUME), np.zeros_like(VOLUME)),
}


@pytest.mark.parametrize("kind", STORES)
def test_stores_stream_through_a_limit(kind, opened, tmp_path):
    source, out = STORES[kind](tmp_path)
    assert opened(source, out=out) is out
    np.testing.assert_array_equal(out[...], OPENED)
    np.testing.assert_array_equal(opened(source), OPENED, strict=True)


@pytest.mark.parametrize("chunks", [(16, 16, 32), (1, 70, 150), (45, 7, 9)])
def test_each_chunk_passes_once_and_in_small_pieces(chunks, opened):
    result = np.zeros_like(VOLUME)
    source, out = Own(VOLUME, chunks), Own(result, chunks)
    opened(source, out=out)
    np.testing.assert_array_equal(result, OPENED)
    for store in (source, out):
        assert set(store.visits.values()) == {1}
        assert store.largest < LIMIT / 8


def test_a_reduction_makes_passes_whose_fields_wait_on_disk(device, tmp_path, monkeypatch):
    @hr.jit(device=device, memory_limit=LIMIT)
    def peaks(x):
        y = opening(x)
        return y > y.max() // 2, y

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source, out = Own(VOLUME, (16, 16, 32)), Own(np.zeros_like(VOLUME), (16, 16, 32))
    mask, _ = peaks(source, out=(None, out))
    np.testing.assert_array_equal(mask, OPENED > OPENED.max() // 2)
    np.testing.assert_array_equal(out._array, OPENED)
    assert set(source.visits.values()) == set(out.visits.values()) == {1}
    assert not os.listdir(tmp_path)

    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with pytest.raises(hr.Error, match="temporary file in .*missing.*No such file"):
        peaks(source, out=(None, out))


def test_a_program_takes_a_batch_whose_chunks_span_frames(heat, heated, rng):
    x = rng.random((12, 40, 50), dtype=np.float32)
    for limit, visits in ((None, 1), (x.nbytes // 2, 1), (x[0].nbytes, 5)):
        source, out = Own(x, (5, 16, 16)), Own(np.zeros_like(x), (5, 16, 16))
        heat(memory_limit=limit).run(x=source, steps=3, out={"y": out})
        for frame in range(12):
            heated(out._array[frame], x[frame], 3)
        assert (max(source.visits.values()), max(out.visits.values())) == (visits, 1)
    heated(heat(checked=True).run(x=Own(x[0]), out={"y": Own(out._array[0])})["y"]._array, x[0])


def test_stores_may_be_empty_closed_over_without_axes_or_of_vectors(opened, device):
    assert opened(Own(VOLUME[:, :0])).shape == (45, 0, 150)
    offsets, total = Own(VOLUME[0]), np.zeros((), "uint64")
    added = hr.jit(lambda x, gain: (x * gain + offsets).sum(), device=device)
    added(Own(VOLUME[1]), Own(np.array(2, "uint16")), out=Own(total))
    assert total == (VOLUME[1] * 2 + VOLUME[0]).sum()

    p = hr.Pipeline()
    p.output("y", p.input("x", ("uint16", 150), rank=2))
    copy = np.zeros_like(VOLUME)
    program = hr.compile(p, device, memory_limit=LIMIT)
    program.run(x=Own(VOLUME, (7, 9, 50)), out={"y": Own(copy, (8, 8, 8))})
    np.testing.assert_array_equal(copy, VOLUME)


def test_a_failure_gives_its_cause(opened, tmp_path):
    with pytest.raises(hr.Error, match=r"cannot read input 'x' at \[.*No space") as caught:
        opened(Own(VOLUME, (8, 8, 8), fails_at=3))
    assert caught.value.__cause__.errno == 28
    with pytest.raises(hr.Error, match=r"cannot write output 'result' at \[.*No space"):
        opened(VOLUME, out=Own(np.zeros_like(VOLUME), (8, 8, 8), fails_at=3))
    source = zarr_array(tmp_path, VOLUME, chunks=(16, 32, 64))
    (tmp_path / "c/1/1/1").write_bytes(b"rot")
    with pytest.raises(hr.Error, match="cannot read input 'x'"):
        opened(source)
    np.testing.assert_array_equal(opened(Own(VOLUME)), OPENED)


def test_out_on_the_inputs_store_is_refused_if_seen_and_else_right(opened, device, tmp_path):
    source = zarr_array(tmp_path / "a", VOLUME, chunks=(16, 32, 64))
    (tmp_path / "link").symlink_to(tmp_path / "a")
    dataset, _ = hdf5_datasets(tmp_path)
    for one, other in (
        (source, source),
        (source, sys.modules["zarr"].open(tmp_path / "link")),
        (dataset, dataset.file["in"]),
    ):
        with pytest.raises(hr.Error, match="is the store of input 'x'"):
            opened(one, out=other)
        np.testing.assert_array_equal(one[...], VOLUME)

    np.save(tmp_path / "v.npy", VOLUME)
    maps = [np.load(tmp_path / "v.npy", mmap_mode=mode) for mode in ("r", "r+")]
    with pytest.raises(hr.Error, match="maps the file of input 'x' again"):
        opened(maps[0], out=maps[1])
    np.testing.assert_array_equal(opened(maps[1], out=maps[1]), OPENED)

    flipped = hr.jit(lambda x: x[::-1], device=device, memory_limit=LIMIT)
    for function, expected in ((opened, OPENED), (flipped, VOLUME[::-1])):
        for chunks in (None, (8, 16, 32)):
            both = VOLUME.copy()
            function(Own(both, chunks), out=Own(both, chunks))
            np.testing.assert_array_equal(both, expected)


def test_stores_that_do_not_fit_the_call_are_refused(opened, tmp_path):
    class Short(Own):
        def __getitem__(self, index):
            return super().__getitem__(index)[:-1]

    zarr_array(tmp_path, chunks=SHAPE)
    for source, out, message in (
        (Short(VOLUME), None, "gave the shape"),
        (Own(np.ma.array(VOLUME)), None, "masked array"),
        (VOLUME, Own(VOLUME.astype("i4")), "has elements of int32, not uint16"),
        (VOLUME, Own(VOLUME[1:]), "has shape"),
        (VOLUME, sys.modules["zarr"].open(tmp_path, mode="r"), "is read-only"),
    ):
        with pytest.raises(hr.Error, match=message):
            opened(source, out=out)


# An array that exists nowhere, and a field between two passes that is as large.
LARGE = """
    import os, resource, signal, sys, time
    import numpy as np
    import headrace as hr

    class Ones:
        dtype, chunks = np.dtype("f4"), (20, 250, 250)
        total = 0

        def __getitem__(self, index):
            before_read(index)
            return np.ones([each.stop - each.start for each in index], self.dtype)

        def __setitem__(self, index, values):
            self.total += np.count_nonzero(values == 4)

    def before_read(index):
        pass

    def run(shape, **options):
        Ones.shape, out = shape, Ones()
        hr.jit(lambda x: (y := x * x + 1) * y.max(), device="cpu", **options)(Ones(), out=out)
        return out.total
"""


def run_large(body, tmp_path, **options):
    script = textwrap.dedent(LARGE) + textwrap.dedent(body)
    environment = os.environ | {"TMPDIR": str(tmp_path), "LD_PRELOAD": "", "HEADRACE_THREADS": "2"}
    return subprocess.run([sys.executable, "-c", script], env=environment, timeout=300, **options)


def test_with_no_limit_a_run_fits_what_the_process_may_take(tmp_path):
    text = """
        run((40, 1000, 1000), memory_limit="50MB")  # starts the threads
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 300_000_000,) * 2)
        assert run((100, 1000, 1000)) == 100_000_000
        assert not {"zarr", "h5py", "tifffile", "xarray", "dask"} & sys.modules.keys()
    """
    run_large(text, tmp_path, check=True)


def test_a_full_disk_is_named_and_a_killed_run_leaves_no_file(tmp_path):
    text = """
        run((40, 1000, 1000), memory_limit="10MB")  # compiles
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))
        try:
            run((40, 1000, 1000), memory_limit="10MB")
        except hr.Error as error:
            print(error, flush=True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        def before_read(index):
            names = [os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd")]
            if any(name.startswith(os.environ["TMPDIR"]) for name in names):
                os.kill(os.getpid(), signal.SIGKILL)

        run((40, 1000, 1000), memory_limit="10MB")
    """
    ended = run_large(text, tmp_path, stdout=subprocess.PIPE, text=True)
    assert f"cannot write a temporary file in {tmp_path}" in ended.stdout
    assert "File too large" in ended.stdout
    assert ended.returncode == -9
    assert not os.listdir(tmp_path)


def test_a_terminal_shows_a_bar_and_ctrl_c_ends_the_run(tmp_path):
    text = """
        def before_read(index):
            if index[0].start >= 20:
                time.sleep(1.5)
                os.kill(os.getpid(), signal.SIGINT)

        try:
            run((40, 1000, 1000), memory_limit="10MB")
        except KeyboardInterrupt:
            print("interrupted")
    """
    ours, theirs = pty.openpty()
    ended = run_large(text, tmp_path, stdout=subprocess.PIPE, stderr=theirs, check=True)
    assert ended.stdout == b"interrupted\n"
    assert b"[#" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
