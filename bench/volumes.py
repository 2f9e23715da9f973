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
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr

CHUNK = 128
SIGMA, MEDIAN, TOP_HAT = 2.0, 3, 15
# Of the Gaussian, the median, the top-hat and the opening.
REACH = 8 + 1 + 14 + 2


def spots(ndi: Any, threshold_of: Any, volume: Any) -> Any:
    return spots_in_smooth(ndi, threshold_of, ndi.gaussian_filter(volume, SIGMA))


def spots_in_smooth(ndi: Any, threshold_of: Any, smooth: Any) -> Any:
    peaks = ndi.white_tophat(ndi.median_filter(smooth, MEDIAN), TOP_HAT)
    threshold = threshold_of(peaks)
    return ndi.binary_opening(peaks > threshold), threshold


def make_volume(path: Path, gigabytes: float) -> None:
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
    reads = collections.Counter[str]()

    async def get(self, key: str, *args: Any, **kwargs: Any) -> Any:
        self.reads[key] += key.startswith("c/")
        return await super().get(key, *args, **kwargs)


def with_headrace(volume: Any, mask: Any, limit: str, device: str) -> Iterator[int | None]:
    """Yields once it is ready to be timed, and then the threshold."""
    import headrace as hr
    from headrace import ndimage as ndi

    run = hr.jit(lambda x: spots(ndi, ndi.threshold_otsu, x), memory_limit=limit, device=device)
    run.explain(volume)  # compiles
    yield None
    yield run(volume, out=(mask, None))[1].item()


def with_dask_image(volume: Any, mask: Any, limit: str, device: str) -> Iterator[int | None]:
    """With no limit: the top-hat stays in memory for its histogram."""
    import dask.array as da
    from dask_image import ndfilters, ndmorph
    from skimage.filters import threshold_otsu

    yield None
    x = da.from_zarr(volume, chunks=2 * CHUNK)
    x = ndfilters.median_filter(ndfilters.gaussian_filter(x, SIGMA), MEDIAN)
    peaks = (x - ndfilters.maximum_filter(ndfilters.minimum_filter(x, TOP_HAT), TOP_HAT)).persist()
    counts = [
        block.map_blocks(counts_of, drop_axis=(1, 2), dtype=int) for block in peaks.blocks.ravel()
    ]
    threshold = threshold_otsu(hist=np.trim_zeros(sum(da.compute(*counts)), "b"))
    da.store(ndmorph.binary_opening(peaks > threshold), mask, lock=False)
    yield int(threshold)


def counts_of(block: Any) -> Any:
    return np.bincount(block.ravel(), minlength=1 << 16)


def measure(contender: Any, source: Path, target: Path, limit: str, device: str) -> dict[str, Any]:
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


def compare_samples(
    source: Path, target: Path, threshold: int, count: int = 12, side: int = 80
) -> dict[str, int]:
    """With SciPy, on two corners and on random blocks.

    A Gaussian of integers may round to another neighbour than SciPy's. So SciPy also takes the
    other four steps from ours, computed in memory, and then no voxel may differ.
    """
    from scipy import ndimage

    from headrace.ndimage import gaussian_filter

    volume, mask = zarr.open_array(source), zarr.open_array(target)
    last = volume.shape[0] - side
    corners = np.random.default_rng(2).integers(last, size=(count, 3))
    corners[:2] = [[0], [last]]
    totals = collections.Counter[str]()
    for corner in corners:
        block = volume[tuple(slice(max(at - REACH, 0), at + side + REACH) for at in corner)]
        inner = tuple(slice(min(at, REACH), min(at, REACH) + side) for at in corner)
        found = mask[tuple(slice(at, at + side) for at in corner)]
        totals.update(sampled=found.size, set=int(found.sum()))
        for name, blur in (("scipy", ndimage.gaussian_filter), ("our_gaussian", gaussian_filter)):
            expected, _ = spots_in_smooth(ndimage, lambda _: threshold, blur(block, SIGMA))
            totals[f"differ_from_{name}"] += int(np.count_nonzero(found != expected[inner]))
    return totals


def apart(function: Any, *arguments: Any) -> Any:
    """A process inherits its parent's peak size, so the parent stays small."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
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
