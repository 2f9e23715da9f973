"""Writes small valid inputs, a folder for each harness, under the folder that is given."""

import gzip
import io
import struct
import sys
from pathlib import Path

import numpy as np
from PIL import Image

TESTS = Path(__file__).parents[1]

CASCADE = b"""<opencv_storage><cascade><featureType>LBP</featureType>
<height>24</height><width>24</width><stages><_><stageThreshold>-0.5</stageThreshold>
<weakClassifiers><_><internalNodes>0 -1 1 -67 1 2 3 4 5 6 2147483647</internalNodes>
<leafValues>-6.5e-1 0.88</leafValues></_></weakClassifiers></_></stages>
<features><_><rect>0 0 3 5</rect></_><_><rect>6 3 6 7</rect></_></features>
</cascade></opencv_storage>"""

SBML = b"""<sbml level="3"><model><listOfSpecies><species id="a"/>
<species id="b" boundaryCondition="true"/></listOfSpecies>
<listOfParameters><parameter id="p" value="-INF"/></listOfParameters>
<listOfRules><assignmentRule variable="q"><math><cn type="rational">1<sep/>3</cn></math>
</assignmentRule></listOfRules><listOfInitialAssignments><initialAssignment symbol="s">
<math><cn type="e-notation">2<sep/>-3</cn></math></initialAssignment></listOfInitialAssignments>
<fbc:listOfFluxBounds><fbc:fluxBound reaction="r" operation="lessEqual" value="10"/>
</fbc:listOfFluxBounds><listOfReactions>
<reaction id="r" reversible="false" fbc:lowerFluxBound="p" fbc:upperFluxBound="q">
<listOfReactants><speciesReference species="a" stoichiometry="1.5e-1"/>
<speciesReference species="b"/></listOfReactants>
<listOfProducts><speciesReference id="s" species="a"/><speciesReference species="a">
<stoichiometryMath><math><cn>2</cn></math></stoichiometryMath></speciesReference></listOfProducts>
<kineticLaw><listOfParameters><parameter id="LOWER_BOUND" value="0"/></listOfParameters>
</kineticLaw></reaction></listOfReactions></model></sbml>"""

GRIDS = [
    b"# shape 2 x 3\n0\t1.5\n1\t2\n2\t3e2\n3\t4\n4\t5\n5\t-6\n",
    b'\xef\xbb\xbfHeat\r\n"1","2","+3"\r\n\r\n4,5,6\r\n',
    b"1;2;3;4\n",
    b",a,b,c\n0,5,7,1\n1,2,9,4\n2,8,3,6\n3,1,1,2\n",
]

JOBS = [
    b"name,upload,kernel,download,release,due,weight,family,after\n"
    b'a,5,1.5,2,,,,v,\n"b c",1,6,3,1,40,2,i,a\nd,2,4,1,10,50,,i,a; b c\ntotal,8,11.5,6\n',
    b"Jobs\nJob;Upload time (ms);Kernel (ms);Download;Notes\n# none\na;1.234,5;2,5;1 000;x\n",
    b"number of jobs, number of machines :\n3 2 7 9 8\nprocessing times :\n1 2 3\n4 5 6\n",
    b"+++\ninstance a\n2 2\n0 1 1 2\n0 3 1 4\n",
]


def npy(kind: str, shape: tuple[int, ...], fortran: bool = False) -> bytes:
    array = np.arange(np.prod(shape)).reshape(shape).astype(kind)
    file = io.BytesIO()
    np.save(file, np.asfortranarray(array) if fortran else array)
    return file.getvalue()


def picture(mode: str, kind: str, orientation: int = 1) -> bytes:
    image = Image.linear_gradient("L").resize((9, 5)).convert(mode)
    exif = Image.Exif()
    exif[0x112] = orientation
    file = io.BytesIO()
    image.save(file, kind, exif=exif, progressive=orientation > 4)
    return file.getvalue()


def tiff(mode: str, compression: str, pages: int = 1) -> bytes:
    image = Image.linear_gradient("L").resize((9, 5)).convert(mode)
    file = io.BytesIO()
    image.save(
        file,
        "TIFF",
        compression=compression,
        description="ImageJ=1\nimages=2\n" if pages > 1 else "",
        save_all=True,
        append_images=[image] * (pages - 1),
    )
    return file.getvalue()


def ildg(bits: int, checked: bool) -> bytes:
    fields = {"field": "su3gauge", "precision": bits, "lx": 1, "ly": 1, "lz": 1, "lt": 2}
    xml = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    records = {
        b"note": b"unit links",
        b"ildg-format": f"<ildgFormat>{xml}</ildgFormat>".encode(),
        b"ildg-binary-data": np.eye(3, dtype=f">c{bits // 4}").tobytes() * 8,
    }
    if checked:
        records[b"scidac-checksum"] = b"<c><suma>1f</suma><sumb>2e</sumb></c>"
    return b"".join(
        struct.pack(">IHHQ128s", 0x456789AB, 1, 0, len(data), kind) + data + bytes(-len(data) % 8)
        for kind, data in records.items()
    )


def seeds() -> dict[str, list[bytes]]:
    arrays = [npy("u1", (2, 3, 4)), npy(">u2", (3, 2), True), npy("f2", (5,)), npy("f8", (2, 2))]
    pictures = [picture(mode, "PNG") for mode in ("1", "P", "LA", "RGB", "I")]
    pictures += [picture("L", "JPEG", 3), picture("RGB", "JPEG", 6), picture("CMYK", "JPEG")]
    videos = [
        b"YUV4MPEG2 W3 H2 F30000:1001 Ip C" + space + b"\n" + (b"FRAME\n" + bytes(size)) * 2
        for space, size in ((b"420jpeg", 10), (b"mono16", 12), (b"444p10", 36))
    ]
    plans = [path.read_bytes() for path in TESTS.glob("*/version1*.json")]
    bundle = (TESTS / "tune/version1.bundle").read_bytes()
    tuned = b'{"tuned":{"version":1,"pipeline":"","device":"","sizes":"","options":"","speedup":2},'
    return {
        "npy": [*arrays, gzip.compress(arrays[0], mtime=0)],
        "grid": [*GRIDS, arrays[3], gzip.compress(GRIDS[0], mtime=0)],
        "image": [*pictures, arrays[0]],
        "tiff": [
            *(tiff(mode, "raw") for mode in ("1", "P", "RGBA", "CMYK", "F")),
            *(tiff("I", "raw", 2), tiff("L", "tiff_lzw", 2), tiff("YCbCr", "jpeg")),
        ],
        "video": videos,
        "ildg": [ildg(32, False), ildg(64, True)],
        "cascade": [CASCADE],
        "sbml": [SBML],
        "jobs": JOBS,
        "plan": [*plans, *(tuned + plan[1:] for plan in plans)],
        "legality": [bytes(range(1, 64))],
        "bundle": [bundle.partition(b"\n")[2][32:]],
    }


if __name__ == "__main__":
    for harness, files in seeds().items():
        folder = Path(sys.argv[1], harness)
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(files):
            (folder / f"seed{number}").write_bytes(content)
