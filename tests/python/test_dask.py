"""Dask arrays in, lazy Dask arrays out."""

import numpy as np
import pytest
from scipy import ndimage

import headrace as hr
from headrace import ndimage as ndi

da = pytest.importorskip("dask.array")

X = np.random.default_rng(5).integers(0, 1000, (61, 83), dtype=np.int32)
CHUNKS = ((20, 1, 0, 30, 10), (40, 3, 40))


@hr.stencil(edge=["wrap", "reflect"])
def cross(a):
    return a[-2, 0] + a[1, 0] - a[0, 3] + a[0, -1] + hr.index(0) * hr.index(1)


def many(x, row, gain):
    """All that would differ if a block were taken for an array of its own."""
    y = hr.iterate(3, cross(x) + row, lambda y: cross(y) + hr.step())
    return {
        "looped": y,
        "scaled": y * gain,
        "noise": hr.random.uniform(4, x),
        "turned": cross(x)[::-2, 5:].transpose(),
        "columns": cross(x).sum(axis=0),
        "running": x[1:].cumsum(axis=1),
    }


@pytest.fixture(scope="module")
def jitted(device):
    return hr.jit(many, device=device, exact=True)


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name], name, strict=True)


def test_results_are_lazy_and_those_of_the_whole_array(jitted):
    computed = []
    x = da.from_array(X, CHUNKS).map_blocks(lambda block: computed.append(1) or block, meta=X)
    lazy = jitted(x, X[0], 0.5)
    assert all(isinstance(each, da.Array) for each in lazy.values())
    assert lazy["looped"].chunks == CHUNKS
    assert not computed
    assert_same(da.compute(lazy)[0], jitted(X, X[0], 0.5))


def test_a_block_needs_only_its_neighbours(heat, heated, rng):
    x, computed = rng.random((2, 50, 50), dtype=np.float32), set()

    def note(block, block_id=None):
        computed.add(block_id)
        return block

    lazy = da.from_array(x, (1, 10, 10)).map_blocks(note, meta=x)
    for steps, reach in ((10, 1), (11, 2)):
        y = heat().run(x=lazy, steps=steps)["y"]
        computed.clear()
        y.blocks[1, 0, 2].compute()
        assert computed == {
            (1, i, 2 + j) for i in range(reach + 1) for j in range(-reach, reach + 1)
        }
    heated(y.compute()[1], x[1], 11)
    limited = heat(memory_limit=20_000).run(x=da.from_array(x[0], (50, 45)), steps=2)["y"]
    heated(limited.compute(), x[0], 2)


def test_a_cluster_of_processes_runs_them(jitted):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert_same(
            da.compute(jitted(da.from_array(X, CHUNKS), X[0], 0.5))[0], jitted(X, X[0], 0.5)
        )
        used = client.run(lambda: hr.statistics().allocations)
    assert len(used) == 2
    assert all(used.values())


def test_a_global_reduction_is_refused_by_name_or_streams_to_out(device):
    x = da.from_array(X, 25)
    lowered = hr.jit(lambda x: x - x.max(), device=device)
    with pytest.raises(hr.Error, match=r"test_dask.py:\d+\) reduces all of input 'x'"):
        lowered(x)
    np.testing.assert_array_equal(lowered(x, out=np.empty_like(X)), X - X.max())
    np.testing.assert_array_equal(lowered(x.rechunk(-1)), X - X.max())
    given = hr.jit(lambda x, most: x - most, device=device)(x, x.max())
    np.testing.assert_array_equal(given.compute(), X - X.max())


def test_filters_are_lazy_and_measurements_stream():
    x = da.from_array(X, 25)
    np.testing.assert_array_equal(ndi.median_filter(x, 3).compute(), ndimage.median_filter(X, 3))
    assert ndi.sum_labels(x, x % 2, 1) == X[X % 2 == 1].sum()


def test_xarray_hands_on_its_dask_array_and_bad_ones_are_refused(heat, heated, rng):
    values = rng.random((30, 30), dtype=np.float32)
    x = da.from_array(values, 16)
    y = heat().run(x=pytest.importorskip("xarray").DataArray(x))["y"]
    heated(y.compute(), values)
    with pytest.raises(hr.Error, match="is a Dask array"):
        heat().run(x=x, out={"y": y})
    with pytest.raises(hr.Error, match="unknown shape"):
        heat().run(x=x[x[:, 0] > 0.5])
    with pytest.raises(hr.Error, match="more than 4096 steps"):
        heat().run(x=x, steps=5000)
    with pytest.raises(hr.Error, match="float64.*float32"):
        heat().run(x=x.map_blocks(np.float64, meta=values))["y"].compute()
