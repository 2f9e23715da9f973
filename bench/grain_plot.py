#!/usr/bin/env python3
"""Draws the models/ rows' time against grain, as SVG on standard output."""

import argparse
import json
import math
import sys
from pathlib import Path
from xml.etree import ElementTree as svg

from chart import GRID, INK, add, blank_chart

COLOURS = {"counter": "#d9822b", "timer": "#3a9a5b", "event": "#a24fb0", "ticket": "#2b7bba"}
GRAINS = [1, 2, 4, 8, 16, 32, 64]
COLUMNS, WIDTH, HEIGHT, LEFT, TOP = 4, 180, 190, 40, 64
PLOT_WIDTH, PLOT_HEIGHT, MOST_DOUBLINGS = 140, 132, 6


def add_panel(chart: svg.Element, name: str, row: dict[str, float], place: int) -> None:
    left, top = LEFT + place % COLUMNS * WIDTH, TOP + place // COLUMNS * HEIGHT

    def x_of(grain: int) -> float:
        return left + PLOT_WIDTH * GRAINS.index(grain) / (len(GRAINS) - 1)

    def y_of(ratio: float) -> float:
        return top + PLOT_HEIGHT * (1 - math.log2(ratio) / MOST_DOUBLINGS)

    add(chart, "text", name, x=left, y=top - 8, font_weight="bold")
    for power in range(MOST_DOUBLINGS + 1):
        y = y_of(2**power)
        add(chart, "line", x1=left, x2=left + PLOT_WIDTH, y1=y, y2=y, stroke=GRID if power else INK)
        add(chart, "text", str(2**power), x=left - 5, y=y + 4, text_anchor="end")
    for grain in GRAINS:
        add(chart, "text", str(grain), x=x_of(grain), y=y_of(1) + 16, text_anchor="middle")
    for scheduler, colour in COLOURS.items():
        times = {grain: row.get(f"megakernel, {scheduler}, grain x{grain}") for grain in GRAINS}
        points = " ".join(
            f"{x_of(grain):.1f},{y_of(ms / row['baseline_ms']):.1f}"
            for grain, ms in times.items()
            if ms is not None and ms <= row["baseline_ms"] * 2**MOST_DOUBLINGS
        )
        add(chart, "polyline", points=points, fill="none", stroke=colour, stroke_width=2)


def draw(rows: dict[str, dict[str, float]]) -> svg.Element:
    width, height = LEFT + COLUMNS * WIDTH - 20, TOP + math.ceil(len(rows) / COLUMNS) * HEIGHT - 30
    title = "Megakernel time / kernel-by-kernel time, against unit tasks in a task"
    chart = blank_chart(width, height, title)
    for place, (scheduler, colour) in enumerate(COLOURS.items()):
        add(chart, "text", scheduler, x=12 + 60 * place, y=38, fill=colour, font_weight="bold")
    for place, (name, row) in enumerate(rows.items()):
        add_panel(chart, name.removeprefix("models/"), row, place)
    svg.indent(chart)
    return chart


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="of bench/run --only models/")
    try:
        rows = {
            name: row
            for file in parser.parse_args().results
            for name, row in json.loads(file.read_bytes()).items()
            if name.startswith("models/") and "baseline_ms" in row
        }
    except (OSError, ValueError) as error:
        sys.exit(f"grain_plot.py: {error}")
    if not rows:
        sys.exit("grain_plot.py: the results have no models/ row")
    sys.stdout.buffer.write(svg.tostring(draw(dict(sorted(rows.items()))), "utf-8") + b"\n")


if __name__ == "__main__":
    main()
