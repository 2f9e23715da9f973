"""bench/chart.py."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

SCRIPT = Path(__file__).parents[2] / "bench" / "chart.py"
SVG = "{http://www.w3.org/2000/svg}"


def chart(folder: Path, targets: str, results: object) -> subprocess.CompletedProcess[str]:
    (folder / "targets").write_bytes(targets.encode())
    (folder / "results").write_text(json.dumps(results))
    command = [sys.executable, str(SCRIPT), "targets", "results"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_bars_show_the_ratios_and_names_stay_text(tmp_path: Path) -> None:
    odd = "a/<b> & c"
    targets = f"\ufeffrow\tat_least\r\n{odd}\t3\r\na/met\t3\r\na/absent\t1\r\n"
    results = {
        odd: {"ours_ms": 1, "baseline_ms": 2},
        "a/met": {"ours_ms": 2, "baseline_ms": 8},
        "a/absent": {"errors": {}},
    }
    root = ElementTree.fromstring(chart(tmp_path, targets, results).stdout)
    texts = [text.text for text in root.iter(SVG + "text")]
    assert texts[-4:] == [odd, "2.00", "a/met", "4.00"]
    _, missed, met = root.iter(SVG + "rect")
    assert abs(float(met.attrib["width"]) / float(missed.attrib["width"]) - 2) < 1e-3
    assert met.attrib["fill"] != missed.attrib["fill"]


def test_bad_files_are_named(tmp_path: Path) -> None:
    good = "row\tat_least\na\t1\n"
    for targets, results, cause in [
        ("row,at_least\n", {}, "targets lacks"),
        ("row\tat_least\na\n", {}, "the target of a"),
        (good, [], "results is not what"),
        (good, {"a": {"ours_ms": 0, "baseline_ms": 1}}, "ours_ms of a"),
        (good, {}, "no row has both"),
    ]:
        failed = chart(tmp_path, targets, results)
        assert (failed.returncode, failed.stdout) == (1, "")
        assert cause in failed.stderr
