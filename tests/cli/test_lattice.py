"""The lattice command and its ILDG files."""

import gzip
import struct
import zlib
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pytest
from command import refusal, reports

Links = npt.NDArray[np.complex128]


def random_links() -> Links:
    random = np.random.default_rng(1)
    shape = (6, 2, 3, 4, 4, 3, 3)
    links, _ = np.linalg.qr(random.normal(size=shape) + 1j * random.normal(size=shape))
    return np.asarray(links / np.linalg.det(links)[..., None, None] ** (1 / 3))


LINKS = random_links()


def plaquette(planes: list[tuple[int, int]]) -> float:
    def path(mu: int, nu: int) -> Links:
        return np.asarray(LINKS[..., mu, :, :] @ np.roll(LINKS[..., nu, :, :], -1, axis=3 - mu))

    return float(np.mean([(path(mu, nu) * path(nu, mu).conj()).real for mu, nu in planes]) * 3)


def record(kind: str, data: bytes, length: int | None = None) -> bytes:
    header = struct.pack(">IHHQ128s", 0x456789AB, 1, 0, length or len(data), kind.encode())
    return header + data + bytes(-len(data) % 8)


def format_record(**changes: object) -> bytes:
    fields = {"field": "su3gauge", "precision": 32, "lx": 4, "ly": 3, "lz": 2, "lt": 6, **changes}
    text = "".join(f"\r\n  <{name}> {value} </{name}>" for name, value in fields.items())
    return record("ildg-format", f'<?xml version="1.0"?><ildgFormat>{text}</ildgFormat>\0'.encode())


def data_record(links: Links = LINKS, kind: str = ">c8") -> bytes:
    return record("ildg-binary-data", links.astype(kind).tobytes())


def checksum_record(kind: str = ">c8") -> bytes:
    sums = {29: 0, 31: 0}
    for number, site in enumerate(LINKS.reshape(-1, 36)):
        twice = zlib.crc32(site.astype(kind).tobytes()) * 0x100000001
        for period in sums:
            sums[period] ^= (twice >> (32 - number % period)) & 0xFFFFFFFF
    text = f"<scidacChecksum><suma>{sums[29]:x}</suma><sumb>{sums[31]:x}</sumb></scidacChecksum>"
    return record("scidac-checksum", text.encode())


def with_number(value: float) -> Links:
    links = LINKS.copy()
    links[5, 1, 0, 2, 1, 0, 0] = value
    return links


PLAIN = format_record() + data_record()
FORMS = {
    "plain": PLAIN,
    "gzip, with other records": gzip.compress(
        record("xlf-info", b"plaquette = 1") + PLAIN + checksum_record() + record("empty", b"")
    ),
    "64 bits": format_record(precision=64) + data_record(kind=">c16") + checksum_record(">c16"),
}
DAMAGED = {
    "not an ILDG file": b"BEGIN_HEADER\nDATATYPE = 4D_SU3_GAUGE\n",
    "record 2 (ildg-binary-data): the file is truncated": PLAIN[:-8],
    "record 3: the file is truncated": PLAIN + checksum_record()[:50],
    "record 2: its header is damaged": format_record() + b"\n" + data_record(),
    "no ildg-binary-data": format_record(),
    "no ildg-format": data_record(),
    "more than one configuration": PLAIN + PLAIN,
    "XML is damaged": record("ildg-format", b"<ildgFormat><lx>"),
    "'u1gauge', not su3gauge": format_record(field="u1gauge"),
    "stored as 2 rows": format_record(rows=2),
    "precision is 16": format_record(precision=16),
    "<lx> is missing": format_record(lx=""),
    "<lt> holds '-6'": format_record(lt=-6),
    "0 x 2 x 3 x 4 does not have 1 to": format_record(lt=0),
    "does not have 1 to 1073741824 sites": format_record(lx=2**31, ly=2**31, lz=2**31),
    "6 x 2 x 3 x 4 in 64 bits has 82944": format_record(precision=64) + data_record(),
    "do not have this checksum": format_record() + data_record(LINKS[::-1]) + checksum_record(),
    "along y at [t, z, y, x] = [5, 1, 0, 2]": format_record() + data_record(with_number(np.nan)),
    "not big-endian": format_record() + data_record(kind="<c8"),
    "the limit is 1048576": record("ildg-format", b"", 2**63),
    "the limit is 1073741824": record("other", b"", 2**63),
    "over 4096 records": record("other", b"") * 5000,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_configuration_has_the_plaquettes_that_numpy_finds(form: str) -> None:
    Path("in").write_bytes(FORMS[form])
    [report] = reports("lattice in")
    spatial = plaquette([(0, 1), (0, 2), (1, 2)])
    temporal = plaquette([(0, 3), (1, 3), (2, 3)])
    assert report["shape"] == [6, 2, 3, 4]
    assert report["spatial_plaquette"] == pytest.approx(spatial, abs=1e-7)
    assert report["temporal_plaquette"] == pytest.approx(temporal, abs=1e-7)
    assert report["plaquette"] == pytest.approx((spatial + temporal) / 2, abs=1e-7)


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_file_is_refused_with_the_cause(cause: str) -> None:
    Path("in").write_bytes(DAMAGED[cause])
    assert cause in refusal("lattice in --device cpu", 1)


def test_the_generated_field_passes_the_checks_also_under_a_saved_plan() -> None:
    [report] = reports("lattice --save-plan plan.json")
    [again] = reports("lattice --plan plan.json")
    assert 0.1 < report["plaquette"] == again["plaquette"] < 0.9
    assert all(
        0 < report[f"{name}_error"] < 1e-5 for name in ["gamma5", "covariance", "free_field"]
    )
    assert report["dslash_gflops"] > 0
