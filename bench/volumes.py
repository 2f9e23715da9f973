"""Five filters on a Zarr volume that is far larger than the memory limit, against dask-image.

usage: python bench/volumes.py [--gigabytes 8] [--limit 500MB] [--device cpu] [--rows ...]

Each row runs in a process of its own, whose peak size and CPU time are reported. The volumes go
into a temporary directory, under TMPDIR. It needs zarr, SciPy, scikit-image and dask-image.
"""

import argparse
import collections
import concurrent.futures
import itertools
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import zarr

CHUNK = 128
SIGMA, MEDIAN, TOP_HAT = 2.0, 3, 15
# Of the Gaussian, the median, the top-hat and the opening.
REACH = 8 + 1 + 14 + 2


def spots(ndi, threshold_of, volume):
    smooth = ndi.median_filter(ndi.gaussian_filter(volume, SIGMA), MEDIAN)
    peaks = ndi.white_tophat(smooth, TOP_HAT)
    threshold = threshold_of(peaks)
    return ndi.binary_opening(peaks > threshold), threshold


def make_volume(path, gigabytes):
    """A cube of bright spots on a slope, with noise. Chunks are shifts of one pattern."""
    from scipy import ndimage

    side = round((gigabytes * 1e9 / 2) ** (1 / 3))
    rng = np.random.default_rng(1)
    seeds = (rng.random((CHUNK,) * 3) < 2e-4).astype(np.float32)
    pattern = ndimage.gaussian_filter(seeds, 2.5, mode="wrap") * 4e5 + rng.poisson(100, seeds.shape)
    pattern = np.tile(pattern.astype(np.uint16), (2, 2, 2))
    volume = zarr.create_array(path, shape=(side,) * 3, chunks=(CHUNK,) * 3, dtype="uint16")
    for corner in itertools.product(range(0, side, CHUNK), repeat=3):
        place = tuple(slice(first, min(first + CHUNK, side)) for first in corner)
        shift = tuple(
            slice(by, by + own.stop - own.start)
            for by, own in zip(rng.integers(CHUNK, size=3), place, strict=True)
        )
        volume[place] = pattern[shift] + sum(corner) // CHUNK


class Counting(zarr.storage.WrapperStore):
    reads = collections.Counter()

    async def get(self, key, *args, **kwargs):
        self.reads[key] += key.startswith("c/")
        return await super().get(key, *args, **kwargs)


def with_headrace(volume, mask, limit, device):
    import headrace as hr
    from headrace import ndimage as ndi

    run = hr.jit(lambda x: spots(ndi, ndi.threshold_otsu, x), memory_limit=limit, device=device)
    run.explain(volume)  # compiles
    yield
    yield run(volume, out=(mask, None))[1].item()


def with_dask_image(volume, mask, limit, device):
    """With no limit: the top-hat stays in memory for its histogram."""
    import dask.array as da
    from dask_image import ndfilters, ndmorph
    from skimage.filters import threshold_otsu

    yield
    x = da.from_zarr(volume, chunks=2 * CHUNK)
    x = ndfilters.median_filter(ndfilters.gaussian_filter(x, SIGMA), MEDIAN)
    peaks = (x - ndfilters.maximum_filter(ndfilters.minimum_filter(x, TOP_HAT), TOP_HAT)).persist()
    counts = [
        block.map_blocks(counts_of, drop_axis=(1, 2), dtype=int) for block in peaks.blocks.ravel()
    ]
    threshold = threshold_otsu(hist=np.trim_zeros(sum(da.compute(*counts)), "b"))
    da.store(ndmorph.binary_opening(peaks > threshold), mask, lock=False)
    yield int(threshold)


def counts_of(block):
    return np.bincount(block.ravel(), minlength=1 << 16)


def measure(contender, source, target, limit, device):
    volume = zarr.open_array(Counting(zarr.storage.LocalStore(source, read_only=True)), mode="r")
    mask = zarr.create_array(
        target, shape=volume.shape, chunks=volume.chunks, dtype=bool, overwrite=True
    )
    steps = contender(volume, mask, limit, device)
    next(steps)
    wall, cpu = time.perf_counter(), time.process_time()
    threshold = next(steps)
    return {
        "wall_s": round(time.perf_counter() - wall, 1),
        "cpu_s": round(time.process_time() - cpu, 1),
        "peak_MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6,
        "reads_a_chunk": round(Counting.reads.total() / volume.nchunks, 2),
        "most_reads": max(Counting.reads.values()),
        "threshold": threshold,
    }


def compare_samples(source, target, threshold, count=12, side=80):
    """With SciPy, on two corners and on random blocks. Counts the voxels that differ."""
    from scipy import ndimage

    volume, mask = zarr.open_array(source), zarr.open_array(target)
    last = volume.shape[0] - side
    corners = [
        (0, 0, 0),
        (last,) * 3,
        *np.random.default_rng(2).integers(last, size=(count - 2, 3)),
    ]
    differing = are_set = 0
    for corner in corners:
        padded = tuple(slice(max(first - REACH, 0), first + side + REACH) for first in corner)
        inner = tuple(slice(min(first, REACH), min(first, REACH) + side) for first in corner)
        expected = spots(ndimage, lambda _: threshold, volume[padded])[0][inner]
        found = mask[tuple(slice(first, first + side) for first in corner)]
        differing += int(np.count_nonzero(found != expected))
        are_set += int(np.count_nonzero(expected))
    return {"sampled": count * side**3, "set": are_set, "differing": differing}


def apart(function, *arguments):
    """A process inherits its parent's peak size, so the parent stays small."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    rows = {"tenth": (0.1, with_headrace), "dask-image": (0.1, with_dask_image)}
    rows["whole"] = (1, with_headrace)
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--gigabytes", type=float, default=8)
    parser.add_argument("--limit", default="500MB")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rows", nargs="+", choices=rows, default=[*rows])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for name in given.rows:
            share, contender = rows[name]
            source, target = Path(directory, f"{share}.zarr"), Path(directory, "mask.zarr")
            if not source.exists():
                apart(make_volume, source, given.gigabytes * share)
            row = apart(measure, contender, source, target, given.limit, given.device)
            row |= apart(compare_samples, source, target, row["threshold"])
            print(f"{name}, {given.gigabytes * share:g} GB: {row}", flush=True)


if __name__ == "__main__":
    main()
