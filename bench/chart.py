#!/usr/bin/env python3
"""Draws each benchmark row's speed-up beside its target, as SVG on standard output."""

import argparse
import csv
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree as svg

WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT, FAMILY_GAP = 720, 190, 60, 56, 18, 8
MET, MISSED, INK, GRID = "#2b7bba", "#d9822b", "#222", "#ddd"


@dataclass(frozen=True)
class Row:
    name: str
    ratio: float
    target: float


def positive(value: object, what: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 1e-9 < number < 1e9:
        raise ValueError(f"{what} is {value!r}, which is no number from 1e-9 to 1e9")
    return number


def read_targets(file: Path) -> dict[str, float]:
    lines = csv.DictReader(file.read_text("utf-8-sig").splitlines(), delimiter="\t")
    if not {"row", "at_least"} <= set(lines.fieldnames or ()):
        raise ValueError(f"{file} lacks the tab-separated columns 'row' and 'at_least'")
    return {
        line["row"].strip(): positive(line["at_least"], f"{file}: the target of {line['row']}")
        for line in lines
    }


def read_ratios(file: Path) -> dict[str, float]:
    """Of the rows that have both times."""
    try:
        results = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{file} is not JSON: {error}") from error
    if not isinstance(results, dict) or not all(isinstance(r, dict) for r in results.values()):
        raise ValueError(f"{file} is not what bench/run --json writes")
    return {
        name: positive(row["baseline_ms"], f"{file}: baseline_ms of {name}")
        / positive(row["ours_ms"], f"{file}: ours_ms of {name}")
        for name, row in results.items()
        if "baseline_ms" in row and "ours_ms" in row
    }


def add(parent: svg.Element, tag: str, text: str = "", **attributes: float | str) -> None:
    values = {
        key.replace("_", "-"): value if isinstance(value, str) else f"{value:.5g}"
        for key, value in attributes.items()
    }
    # XML has no way to write a control character.
    printable = "".join(c if c.isprintable() else "\ufffd" for c in text)
    svg.SubElement(parent, tag, values).text = printable


def blank_chart(width: int, height: int, title: str) -> svg.Element:
    chart = svg.Element(
        "svg",
        {"font-family": "sans-serif", "font-size": "12", "fill": INK},
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=str(width),
    )
    add(chart, "title", title)
    add(chart, "rect", width=width, height=height, fill="white")
    add(chart, "text", title, x=12, y=22, font_size=15, font_weight="bold")
    return chart


def draw(rows: list[Row], title: str) -> svg.Element:
    """Bars start at a ratio of 1, on a logarithmic axis."""
    doublings = [math.log2(value) for row in rows for value in (row.ratio, row.target, 1)]
    low, high = math.ceil(min(doublings)) - 1, math.floor(max(doublings)) + 1

    def x_of(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(ratio) - low) / (high - low)

    tops = [TOP]
    for before, row in zip(rows, rows[1:], strict=False):
        same_family = before.name.partition("/")[0] == row.name.partition("/")[0]
        tops.append(tops[-1] + ROW_HEIGHT + (0 if same_family else FAMILY_GAP))
    bottom = tops[-1] + ROW_HEIGHT
    height = bottom + 28

    chart = blank_chart(WIDTH, height, title)
    add(chart, "text", "A black mark is the row's target; an orange bar misses it.", x=12, y=40)
    for power in range(low, high + 1):
        x = x_of(2**power)
        add(chart, "line", x1=x, x2=x, y1=TOP - 4, y2=bottom, stroke=GRID if power else "#888")
        add(chart, "text", f"{2**power:g}", x=x, y=bottom + 16, text_anchor="middle")
    for row, top in zip(rows, tops, strict=True):
        left, right = sorted((x_of(1), x_of(row.ratio)))
        mark = x_of(row.target)
        colour = MET if row.ratio >= row.target else MISSED
        add(chart, "text", row.name, x=LEFT - 8, y=top + 12, text_anchor="end")
        add(chart, "rect", x=left, y=top + 2, width=max(right - left, 1), height=12, fill=colour)
        add(chart, "line", x1=mark, x2=mark, y1=top, y2=top + 16, stroke=INK, stroke_width=2)
        add(chart, "text", f"{row.ratio:.2f}", x=max(right, mark) + 5, y=top + 12)
    svg.indent(chart)
    return chart


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", type=Path, help="tab-separated, with 'row' and 'at_least'")
    parser.add_argument("results", type=Path, nargs="+", help="of bench/run; a later file wins")
    parser.add_argument("--title", default="Baseline time / Headrace time")
    arguments = parser.parse_args()
    try:
        targets = read_targets(arguments.targets)
        ratios = {k: v for file in arguments.results for k, v in read_ratios(file).items()}
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"chart.py: {error}")
    rows = [Row(name, ratios[name], target) for name, target in targets.items() if name in ratios]
    if not rows:
        sys.exit("chart.py: no row has both a target and a result")
    sys.stdout.buffer.write(svg.tostring(draw(rows, arguments.title), "utf-8") + b"\n")


if __name__ == "__main__":
    main()
