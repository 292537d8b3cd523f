# SPDX-License-Identifier: GPL-2.0
"""Printing results."""
import textwrap

from .compare import Spread
from .samples import Results

WHERE = {
    "kvm": "on the real CPU ({}), under KVM.",
    "uml": "on the real CPU ({}), in User-Mode Linux. A system call costs "
           "some 10 us there, which hides what small messages cost.",
    "tcg": "emulated (QEMU TCG): read the ratios, as a real CPU is many times "
           "faster.",
}


def number(value: float) -> str:
    """At least three significant digits, and no exponent."""
    digits = next((n for n in range(6) if value >= 99.95 / 10 ** n),
                  6 if value else 0)
    return f"{value:,.{digits}f}"


def size_name(size: int) -> str:
    for unit, name in (1 << 20, "MiB"), (1 << 10, "KiB"):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size} B"


def median(value: Spread | None, suffix: str = "", scale: float = 1) -> str:
    return number(value.median * scale) + suffix if value else "-"


def cells(value: Spread | None, suffix: str = "",
          scale: float = 1) -> list[str]:
    """Two columns: the median, and the range."""
    if not value or value.lowest == value.highest:
        return [median(value, suffix, scale), ""]
    return [median(value, suffix, scale), f"({number(value.lowest * scale)} "
            f"to {number(value.highest * scale)})"]


def show(header: list[str], rows: list[list[str]], align: str) -> None:
    """align has a "<" or ">" for each column."""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    print()
    for row in header, *rows:
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width
                        in zip(row, align, widths) if width).rstrip())


def note(text: str) -> None:
    print("\n" + textwrap.fill(text, 79))


def show_method(results: Results) -> None:
    text = (f"Linux {results.kernel} with {results.cpus} "
            f"CPU{'s' * (results.cpus > 1)}, "
            + WHERE[results.accelerator].format(results.cpu_model)
            + " Each figure is the median (lowest to highest) of "
            f"{results.rounds} interleaved round{'s' * (results.rounds > 1)} "
            "in one boot; ratios are taken within each round.")
    if results.discarded:
        text += (f" Readings left out because perftest could not calibrate "
                 f"its clock: {results.discarded}.")
    if results.failures:
        text += " These failed, and have no reading: " + "; ".join(
            f"{failure.contestant}, {failure.test}, round {failure.round}"
            for failure in results.failures) + "."
    note(text)
