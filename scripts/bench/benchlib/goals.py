# SPDX-License-Identifier: GPL-2.0
"""Ratios, judged against what they must reach and what they aim for."""
import dataclasses

from . import table
from .compare import Spread


@dataclasses.dataclass(frozen=True)
class Goal:
    name: str
    measured: Spread | None
    must: float | None = None
    aim: float | None = None
    percent: bool = False

    def missed(self) -> bool:
        return bool(self.must and self.measured
                    and self.measured.median < self.must)

    def row(self) -> list[str]:
        suffix, scale = ("%", 100) if self.percent else ("x", 1)

        def verdict(bar: float | None) -> str:
            if bar is None:
                return ""
            if not self.measured:
                word = "not measured"
            else:
                word = "met" if self.measured.median >= bar else "MISSED"
            return f"{bar * scale:g}{suffix} {word}"

        return [self.name, *table.cells(self.measured, suffix, scale),
                verdict(self.must), verdict(self.aim)]


def only_shown(goals: list[Goal]) -> list[Goal]:
    """For a guest that cannot tell whether they are met."""
    return [dataclasses.replace(goal, must=None, aim=None) for goal in goals]


def show(goals: list[Goal]) -> None:
    table.show(["goal", "ratio", "", "must reach", "aim"],
               [goal.row() for goal in goals], "<><<<")
