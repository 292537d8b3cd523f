# SPDX-License-Identifier: GPL-2.0
"""The report of a search, as Markdown and as a mail for the list."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from vm import VmError

from . import Fatal, Status, bench, contrast, document, evidence, plot
from .document import Part, block, heading, prose, table, tags
from .duel import Duel
from .fate import Fate
from .outcome import Outcome, percent
from .state import replace_file
from .text import complain, count, say


class Report:
    def __init__(self, outcome: Outcome, options: Sequence[str]) -> None:
        self.outcome = outcome
        self.options = options
        self.history = outcome.history
        self.repository = outcome.history.repository
        self.lab = outcome.model.books.lab
        self.state = self.lab.state
        self.ends = self.history.good, self.history.bad
        # Names that mean the same in the reader's clone, unlike HEAD or main.
        self.names = [self.repository.describe(end, "--exact-match")
                      or end[:12] for end in self.ends]

    def _title(self) -> Part:
        outcome, span = self.outcome, "..".join(self.names)
        text = {Status.OK: "A performance regression, bisected",
                Status.ONE_OF: "A performance regression, narrowed down",
                Status.NO_REGRESSION: "No regression",
                Status.UNDECIDED: "Undecided"}[outcome.status]
        if not outcome.culprits:
            return document.title(text, f"{text}: {span}")
        loss = f"{1 - outcome.ends.change.ratio:.0%} slower in {span}"
        if outcome.status == Status.ONE_OF:
            return document.title(text, f"[REGRESSION] {loss}")
        others = len(outcome.culprits) - 1
        subject = self.repository.subject(outcome.culprits[0].drop.commit)
        return document.title(text, f'[REGRESSION][BISECTED] {loss}, by '
                              f'"{subject}"' + f" and {others} more"
                              * bool(others))

    def _figures(self, duel: Duel, names: Sequence[str]) -> list[list[str]]:
        rows = []
        for name, values in zip(names, (duel.old, duel.new)):
            centre, low, high = bench.centre(values, duel.rough.confidence)
            rows.append([name, f"{centre:.5g} {self.lab.gauge.unit}".rstrip()
                         + f" ({low:.5g} to {high:.5g} at "
                         f"{duel.rough.confidence:g}% confidence), "
                         f"{len(values)} samples"])
        return [*rows, ["speed", str(duel.rough)]]

    def _summary(self) -> Iterator[Part]:
        outcome = self.outcome
        yield prose(f"From {self.names[0]} to {self.names[1]}, the speed "
                    f"changes by {outcome.ends.rough}. The figure is "
                    f"{self.lab.gauge.description}.")
        if outcome.reason:
            yield prose(f"The search stopped: {outcome.reason}.")
        if outcome.culprits:
            yield prose(f"It comes from {len(outcome.culprits)} drops:"
                        if outcome.culprits[1:] else "It comes from one drop:")
            yield table([[percent(fate.cost), outcome.cite(fate.drop)]
                         for fate in outcome.culprits])
            yield prose(outcome.explained())
        yield from map(prose, outcome.remarks())
        if outcome.culprits and self.repository.is_kernel(self.history.bad):
            yield prose("For the list regressions@lists.linux.dev:")
        if outcome.culprits:
            # It tracks one regression for each mail.
            drop = outcome.culprits[0].drop
            start = f"{drop.parent[:12]}.." * bool(drop.suspects[1:])
            yield tags([f"#regzbot introduced: {start}{drop.commit[:12]}"])

    def _commit(self, commit: str) -> Part:
        show = self.repository.show
        tag = self.repository.first_tag(commit)
        return table([["commit", self.repository.title(commit)],
                      ["author", show(commit, "%aN <%aE>")],
                      ["date", show(commit, "%as")],
                      *[["first in", tag]] * bool(tag)])

    def _changes(self, where: str, old: str, new: str) -> Iterator[Part]:
        if any(self.state.configs.values()) or self.state.records:
            rows = [*contrast.machine(self.state, old, new),
                    *contrast.config(self.state, old, new)]
            yield prose("What changed in the mitigations, the config and the "
                        f"machine {where}:" + " nothing." * (not rows))
            if rows:
                yield table([["", "before", "after"], *rows])

    def _profile(self, old: str, new: str) -> Iterator[Part]:
        if rows := contrast.functions(self.state, old, new):
            yield prose("The kernel functions that grew, as shares of one "
                        "profile on each side. The growth is in CPU time for "
                        "each byte, of all such time before.")
            yield table([["function", "before", "after", "growth"], *rows])
        elif self.state.profiles:
            yield prose("No kernel function grew, or a profile could not be "
                        "taken.")

    def _drop(self, fate: Fate) -> Iterator[Part]:
        drop = fate.drop
        yield heading(f"The drop at {drop.commit[:12]}")
        if drop.suspects[1:]:
            yield prose("All but the last of these could not be tested. The "
                        "drop comes from one of them:")
        yield from map(self._commit, drop.suspects)
        names = ", ".join(name[:12] for name in drop.before)
        before = (f"{names} before it" if len(drop.before) == 1 else
                  f"what its parents and their base together predict ({names})"
                  )
        yield prose(f"Against {before}, on fresh samples taken in turn:")
        yield table(self._figures(drop.duel, ("before", "after")))
        yield prose(f"It is {self.outcome.share(fate)}. "
                    + fate.evidence.remark)
        if not drop.suspects[1:]:
            yield prose("A fix should carry this line:")
            yield tags([f"Fixes: {self.repository.title(drop.commit)}"])
        yield from self._changes("at this commit", drop.parent, drop.commit)
        yield from self._profile(drop.parent, drop.commit)
        yield prose("The bisection, for git bisect replay" + (
            ". A commit is bad here if it has this drop, whatever others it "
            "has:" if self.outcome.steps[1:] else ":"))
        yield block(evidence.bisection_log(self.history, self.state, drop))

    def _range(self) -> Iterator[Part]:
        yield heading("The range")
        yield table([[which, f"{self.repository.title(end)} "
                      + self.repository.describe(end)]
                     for which, end in zip(("good", "bad"), self.ends)])
        yield table([*self._figures(self.outcome.ends, ("good", "bad")),
                     ["work", f"{count(self.state.builds, 'build')}, "
                      f"{count(len(self.state.samples), 'sample')}"]])
        yield from self._changes("between the ends", *self.ends)

    def _shown(self) -> list[str]:
        """Branches interleave, so those with more steps in them go later."""
        model = self.outcome.model
        return [self.history.good, *sorted(
            model.measured(), key=lambda commit: sum(
                model.has(commit, step) for step in self.outcome.steps))]

    def _steps(self) -> Iterator[Part]:
        levels = self.outcome.model.levels
        yield heading("Steps")
        rows = [[commit[:12], percent(levels.between(self.history.good,
                                                     commit)),
                 str(levels.count(commit)), self.repository.subject(commit)]
                for commit in self._shown()]
        rows += [[commit[:12], "skip", "", self.repository.subject(commit)]
                 for commit in self.history.ordered(self.state.untestable)]
        yield table([["commit", "speed", "samples", "subject"], *rows])

    def _machine(self) -> Iterator[Part]:
        yield heading("The machine")
        if rows := evidence.measured_machine(self.state, self.history.bad):
            yield table(rows)
            yield prose("The search itself ran on:")
        yield table(evidence.own_machine())

    def _parts(self, picture: str) -> Iterator[Part]:
        yield self._title()
        yield from self._summary()
        for fate in self.outcome.culprits:
            yield from self._drop(fate)
        yield from self._range()
        yield from self._steps()
        yield document.picture("The samples of each commit", picture)
        yield from self._machine()
        yield heading("To reproduce")
        yield block([shlex.join(["rxe-bisect", "run", *self.names,
                                 *self.options])])

    def _beside(self, path: Path, suffix: str, mark: str) -> Path:
        """The user has not named this file, so it may be one of theirs."""
        other = path.with_suffix(suffix)
        if other == path or not other.exists() or (
                other.is_file() and mark.encode() in other.read_bytes()):
            return other
        return self.lab.workspace.folder / f"report{suffix}"

    def write(self, path: Path) -> None:
        mail = self._beside(path, ".txt", document.SIGNATURE)
        picture = self._beside(path, ".svg", plot.SIGNATURE)
        parts = list(self._parts(os.path.relpath(picture, path.parent)))
        if mail != path:
            replace_file(path, document.join(part.markdown for part in parts))
            say(f"Report: {path}")
        replace_file(mail, document.join(part.plain for part in parts)
                     + document.SIGNATURE)
        say(f"As a mail: {mail}")

        shown = self._shown()
        try:
            plot.draw(picture, [(commit[:12], self.lab.values(commit))
                                for commit in shown],
                      [shown.index(fate.drop.commit)
                       for fate in self.outcome.culprits],
                      self.lab.gauge.unit or "figure")
        except (Fatal, VmError) as error:
            complain(f"{path} lacks its plot: {error}")
