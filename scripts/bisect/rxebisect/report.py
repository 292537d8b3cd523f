# SPDX-License-Identifier: GPL-2.0
"""The report of a search: Markdown that also reads well as a plain mail."""

import platform
import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from . import Status, contrast, plot
from .git import Repository
from .lab import Lab
from .search import Outcome
from .state import replace_file
from .text import count, printable


def _block(lines: Sequence[str]) -> str:
    """Indented, others' text stays text."""
    return textwrap.indent(printable("\n".join(lines)), "    ")


def _prose(text: str) -> str:
    return textwrap.fill(re.sub(r"([\\`*<>\[\]])", r"\\\1", printable(text)),
                         72, break_long_words=False, break_on_hyphens=False)


def table(rows: Sequence[Sequence[str]]) -> str:
    # A cell that is wider still, such as a command line, shifts only its row.
    widths = [max((len(cell) for cell in column if len(cell) <= 64), default=0)
              for column in zip(*rows)]
    return _block(["  ".join(map(str.ljust, row, widths)).rstrip()
                   for row in rows])


def _flat(value: object, path: str = "") -> Iterator[list[str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        yield [path, ", ".join(value) or "(none)"]
    elif value not in (None, "Not affected"):
        yield [path, str(value)]


class Report:
    def __init__(self, repository: Repository, lab: Lab, ends: tuple[str, str],
                 outcome: Outcome) -> None:
        self.repository = repository
        self.lab = lab
        self.state = lab.state
        self.ends = ends
        self.outcome = outcome

    def _summary(self) -> Iterator[str]:
        outcome, title = self.outcome, self.repository.title
        gauge = self.lab.gauge
        yield "# " + {Status.OK: "A performance regression, bisected",
                      Status.ONE_OF: "A performance regression, narrowed down",
                      Status.NO_REGRESSION: "No regression",
                      Status.UNDECIDED: "Undecided"}[outcome.status]
        if outcome.reason:
            yield _prose(f"The search stopped: {outcome.reason}.")
        if outcome.suspects:
            yield {Status.OK: "The first bad commit is:",
                   Status.ONE_OF: "All but the last of these could not be "
                   "tested. The first bad\ncommit is one of them:",
                   Status.UNDECIDED: "These commits were left:",
                   }[outcome.status]
            yield _block([title(commit) for commit in outcome.suspects])
        if outcome.effect:
            yield _prose(f"Against {outcome.before[:12]} before it, the speed "
                         f"changes by {outcome.effect}: from "
                         f"{outcome.effect.figures} {gauge.unit}".rstrip()
                         + f", in {outcome.effect.samples} fresh, interleaved "
                         f"samples of each. {outcome.revert}")
        for old, new, change in outcome.other_steps:
            yield _prose(other_step(old, new, str(change)))
        yield "## The range"
        yield table([["good", title(self.ends[0])],
                     ["bad", title(self.ends[1])],
                     ["measured", gauge.description],
                     ["figures", f"{outcome.ends.figures} {gauge.unit}"],
                     ["speed", str(outcome.ends)],
                     ["work", f"{count(self.state.builds, 'build')}, "
                      f"{count(len(self.state.samples), 'sample')}"]])

    def _steps(self) -> Iterator[str]:
        rows = [[commit[:12], "good" if call.good else "bad",
                 f"{call.change.new:.5g}", f"{call.change.ratio - 1:+.1%}",
                 str(call.change.samples), self.repository.subject(commit)]
                for commit, call in self.state.calls.items()]
        rows += [[commit[:12], "skip", "", "", "",
                  self.repository.subject(commit)]
                 for commit in self.state.untestable]
        if rows:
            yield "## Steps"
            yield table([["commit", "call", self.lab.gauge.unit or "figure",
                          "speed", "samples", "subject"], *rows])

    def _changes(self) -> Iterator[str]:
        pairs = {"between the ends": self.ends}
        if self.outcome.before:
            pairs["at the step"] = (self.outcome.before,
                                    self.outcome.suspects[-1])
        if not any(self.state.configs.values()) and not self.state.records:
            return
        yield "## Mitigations, config and machine"
        for where, pair in pairs.items():
            rows = [*contrast.machine(self.state, *pair),
                    *contrast.config(self.state, *pair)]
            yield f"What changed {where}:" + (" nothing." if not rows else "")
            if rows:
                yield table([["", "before", "after"], *rows])

    def _profile(self) -> Iterator[str]:
        if not self.outcome.before or not self.state.profiles:
            return
        rows = contrast.functions(self.state, self.outcome.before,
                                  self.outcome.suspects[-1])
        yield "## Kernel functions that grew"
        if not rows:
            yield "None did, or a profile could not be taken."
            return
        yield _prose("Shares of one profile on each side. The growth is in "
                     "CPU time for each byte, of all such time before.")
        yield table([["function", "before", "after", "growth"], *rows])

    def _machine(self) -> Iterator[str]:
        record = self.state.records.get(self.ends[1])
        yield "## The machine"
        yield table(list(_flat(record["machine"])) if record else
                    [["system", platform.platform()]])

    def _draw(self, path: Path) -> None:
        order = [self.ends[0],
                 *self.repository.between(self.ends[:1], self.ends[1])]
        first_bad = self.outcome.suspects[-1] if self.outcome.before else ""
        # Branches interleave, so those with the culprit in them go last.
        slow = set(first_bad and [first_bad, *self.repository.git(
            "rev-list", "--ancestry-path", f"{first_bad}..{self.ends[1]}",
            "--").split()])
        shown = sorted((commit for commit in order if self.lab.values(commit)),
                       key=lambda commit: commit in slow)
        plot.draw(path, [(commit[:12], self.lab.values(commit))
                         for commit in shown],
                  [shown.index(first_bad)] if first_bad else [],
                  self.lab.gauge.unit or "figure")

    def write(self, path: Path, command: Sequence[str]) -> None:
        picture = path.with_suffix(".svg")
        parts = [*self._summary(), *self._steps(),
                 f"![The samples of each commit]({quote(picture.name)})",
                 *self._changes(), *self._profile(), *self._machine(),
                 "## To reproduce", _block([shlex.join(command)])]
        replace_file(path, "\n\n".join(parts) + "\n")
        self._draw(picture)


def other_step(old: str, new: str, change: str) -> str:
    return (f"The range holds more than one step: the speed also changes by "
            f"{change} from {old[:12]} to {new[:12]}. Search that range next.")
