# SPDX-License-Identifier: GPL-2.0
"""Ratios, judged against what they must reach and what they aim for."""
import dataclasses

from . import DISTRO, table
from .compare import Spread
from .samples import Results


@dataclasses.dataclass(frozen=True)
class Goal:
    name: str
    measured: Spread | None
    must: float | None = None
    aim: float | None = None
    percent: bool = False
    at_most: bool = False       # less is better
    count: bool = False         # and no ratio

    def misses(self, bar: float | None) -> bool:
        if bar is None or not self.measured:
            return False
        median = self.measured.median
        return median > bar if self.at_most else median < bar

    def missed(self) -> bool:
        return self.misses(self.must)

    def row(self) -> list[str]:
        suffix, scale = (("%", 100) if self.percent
                         else ("" if self.count else "x", 1))

        def verdict(bar: float | None) -> str:
            if bar is None:
                return ""
            if not self.measured:
                word = "not measured"
            else:
                word = "MISSED" if self.misses(bar) else "met"
            side = "at most " if self.at_most else ""
            return f"{side}{bar * scale:.3g}{suffix} {word}"

        return [self.name, *table.cells(self.measured, suffix, scale),
                verdict(self.must), verdict(self.aim)]


def only_shown(goals: list[Goal]) -> list[Goal]:
    """For a guest that cannot tell whether they are met."""
    return [dataclasses.replace(goal, must=None, aim=None) for goal in goals]


def status(results: Results, goals: list[Goal]) -> int:
    """For the exit. That the distribution's driver fails is only a result."""
    if any(failure.contestant != DISTRO for failure in results.failures):
        return 1
    return 3 if any(goal.missed() for goal in goals) else 0


def show(goals: list[Goal]) -> None:
    table.show(["goal", "ratio", "", "must reach", "aim"],
               [goal.row() for goal in goals], "<><<<")
