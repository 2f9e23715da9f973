"""Slices a series of tifffile's, which by itself gives only pages."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np


class TiffSeries:
    def __init__(self, series: Any) -> None:
        self.shape, self.dtype, self._series = series.shape, series.dtype, series
        self._file = series.parent.filehandle
        self.path = os.path.realpath(self._file.path)
        self._is_raw = (
            series.dataoffset is not None and series.transform is None and self._file.is_file
        )
        # The axes that count pages.
        self._outer = len(self.shape)
        while self._outer > 0 and math.prod(self.shape[self._outer :]) < series.keyframe.size:
            self._outer -= 1
        self.chunks = (1,) * self._outer + self.shape[self._outer :]
        if self._is_raw:  # any rows will do
            self.chunks = (1,) * (len(self.shape) - 1) + self.shape[-1:]

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        series = self._series
        if self._is_raw:
            # The map ends with this read, so its pages do not stay in the process.
            dtype = self.dtype.newbyteorder(series.parent.byteorder)
            return np.array(np.memmap(self.path, dtype, "r", series.dataoffset, self.shape)[index])
        numbers = np.arange(math.prod(self.shape[: self._outer])).reshape(self.shape[: self._outer])
        wanted = numbers[index[: self._outer]]
        pages = series.parent.asarray(key=np.ravel(wanted).tolist(), series=series)
        return pages.reshape(np.shape(wanted) + self.shape[self._outer :])[
            (..., *index[self._outer :])
        ]
