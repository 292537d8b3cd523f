# SPDX-License-Identifier: GPL-2.0
"""Samples by subject, drawn by gnuplot. Names reach it only as data."""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from vm.host import program

from . import Fatal
from .text import printable

TERMINALS = {".svg": "svg background 'white'", ".png": "pngcairo"}
# Part of the legend, by which a plot is known to be ours.
SIGNATURE = "their median"
SCRIPT = """
set terminal {terminal} size 900,480 noenhanced font 'sans,10'
set output 'plot'
set datafile separator tab
set datafile commentschars ''
set key below
set grid ytics
set xtics rotate by -45 nomirror
set xrange [-0.6:{count} - 0.4]
set yrange [0:*]
set offsets 0, 0, graph 0.1, 0
set ylabel '{unit}'
{marks}
plot 'samples' using 1:2 with points pt 7 ps 0.6 lc '#0072b2' title 'samples',\
 'names' using 1:2:xtic(3) with lines lc '#999999' title '{signature}'\
 {legend}
"""
MARK = "set arrow from {x}, graph 0 to {x}, graph 1 nohead dt 2 lc '#d55e00'"
LEGEND = ", NaN with lines dt 2 lc '#d55e00' title 'a step'"


def check_path(path: Path) -> None:
    if path.suffix not in TERMINALS:
        raise Fatal(f"{path}: a plot's name ends in .svg or .png")


def draw(path: Path, columns: Sequence[tuple[str, Sequence[float]]],
         steps: Sequence[int], unit: str) -> None:
    """A step lies just before the column of that index."""
    def label(name: str) -> str:
        return printable(name).translate(str.maketrans('"\\\n', "'/ "))[-40:]

    files: Mapping[str, list[str]] = {
        "samples": [f"{x}\t{value!r}" for x, (_, values) in enumerate(columns)
                    for value in values],
        "names": [f"{x}\t{median(values)!r}\t{label(name)}"
                  for x, (name, values) in enumerate(columns)]}
    script = SCRIPT.format(
        terminal=TERMINALS[path.suffix], count=len(columns), unit=unit,
        signature=SIGNATURE,
        marks="\n".join(MARK.format(x=index - 0.5) for index in steps),
        legend=LEGEND if steps else "")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        for name, lines in files.items():
            Path(folder, name).write_text("\n".join(lines) + "\n", "utf-8")
        done = subprocess.run([program("gnuplot"), "--default-settings"],
                              input=script, cwd=folder, capture_output=True,
                              text=True, errors="replace")
        if done.returncode:
            raise Fatal(f"gnuplot failed: {done.stderr.strip()}")
        Path(folder, "plot").replace(path)
