"""Writes uncompressed TIFF files in the layouts that Pillow cannot."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SUBFILE_TYPE, PHOTOMETRIC, DESCRIPTION, ORIENTATION, EXTRA_SAMPLES = 254, 262, 270, 274, 338


@dataclass
class Page:
    samples: NDArray[Any]
    tags: dict[int, int | str] = field(default_factory=dict)
    tile: int = 0
    planar: bool = False
    bits: int = 0

    def blocks(self, order: str) -> Iterator[bytes]:
        samples = np.atleast_3d(self.samples)
        height, width = (self.tile, self.tile) if self.tile else (2, samples.shape[1])
        if self.tile:
            samples = np.pad(samples, [(0, -n % self.tile) for n in samples.shape[:2]] + [(0, 0)])
        for plane in np.moveaxis(samples, 2, 0) if self.planar else [samples]:
            for top in range(0, plane.shape[0], height):
                for left in range(0, plane.shape[1], width):
                    block = plane[top : top + height, left : left + width]
                    if self.bits:
                        bits = block[..., None] >> np.arange(self.bits)[::-1] & 1
                        block = np.packbits(bits.reshape(len(block), -1), axis=1)
                    yield block.astype(block.dtype.newbyteorder(order)).tobytes()

    def fields(self, offsets: list[int], sizes: list[int]) -> dict[int, Any]:
        rows, columns, channels = np.atleast_3d(self.samples).shape
        kind = self.samples.dtype
        tiles = {322: self.tile, 323: self.tile, 324: offsets, 325: sizes}
        return {
            256: columns,
            257: rows,
            258: self.bits or 8 * kind.itemsize,
            PHOTOMETRIC: 2 if channels > 2 else 1,
            277: channels,
            284: 2 if self.planar else 1,
            339: {"u": 1, "i": 2, "f": 3, "c": 6}[kind.kind],
            **(tiles if self.tile else {273: offsets, 278: 2, 279: sizes}),
            **self.tags,
        }


def save(name: str, *pages: Page, order: str = "<", big: bool = False, listed: int = -1) -> None:
    """All the data comes first. Only so many pages are `listed`."""
    word = order + ("Q" if big else "I")
    width = struct.calcsize(word)
    file = bytearray(b"II" if order == "<" else b"MM")
    file += struct.pack(order + "3H", 43, 8, 0) if big else struct.pack(order + "H", 42)
    link = len(file)
    file += bytes(width)

    def add(data: bytes) -> int:
        file.extend(data)
        return len(file) - len(data)

    directories = []
    for page in pages:
        blocks = list(page.blocks(order))
        directories.append(page.fields([add(b) for b in blocks], [len(b) for b in blocks]))
    for fields in directories if listed < 0 else directories[:listed]:
        entries = struct.pack(order + ("Q" if big else "H"), len(fields))
        for tag, value in sorted(fields.items()):
            is_text = isinstance(value, str)
            data = value.encode() + b"\0" if is_text else np.array(value, order + "u4").tobytes()
            entries += struct.pack(order + "2H", tag, 2 if is_text else 4)
            entries += struct.pack(word, len(data) // (1 if is_text else 4))
            entries += (
                struct.pack(word, add(data)) if len(data) > width else data.ljust(width, b"\0")
            )
        offset = add(entries + bytes(width))
        struct.pack_into(word, file, link, offset)
        link = len(file) - width
    Path(name).write_bytes(file)
