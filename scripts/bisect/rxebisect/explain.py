# SPDX-License-Identifier: GPL-2.0
"""Finds one step after another, until they explain every speed measured."""

import math
from dataclasses import replace

from .duel import Duel
from .levels import Sum
from .model import Model, Step, Without
from .text import say
from .trace import Trace

DROP_CONFIDENCE = 99.9
# For a gain, and for what a revert shows.
OTHER_CONFIDENCE = 99
# In standard errors. Among many commits, some seem to differ by chance, and to
# trace a change that is not there costs far more than to make sure of it.
SURE = 5
MAX_TRACES = 60


class Explainer:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.history = model.history
        self.books = model.books
        self.levels = model.levels
        self.lab = model.books.lab
        self.doubted: set[str] = set()
        self.traces = 0

    @property
    def exhausted(self) -> bool:
        return self.traces >= MAX_TRACES

    def _stand_in(self, commit: str, trace: Trace) -> Sum:
        """For one that cannot be tested: the first good commit after it."""
        later = self.history.descendants(commit)
        other = next((good for good in self.history.ordered(trace.goods())
                      if good in later), self.history.good)
        return (Sum({other: 1}) - self.model.predicted(other)
                + self.model.predicted(commit))

    def _is_bad(self, commit: str, trace: Trace) -> bool | None:
        """None if it cannot be tested."""
        if commit in self.lab.state.untestable:
            return None
        if commit in self.history.parents:
            return trace.judge(commit)
        return (False if commit in self.levels or self.books.read(commit)
                else None)

    def _bad_nearby(self, commit: str, trace: Trace) -> bool:
        """A good commit far from it may have a gain that hides a drop."""
        return any(next((bad for other in side if (bad := self._is_bad(
            other, trace)) is not None), False)
            for side in self.history.neighbours(commit, trace.bad))

    def _before(self, suspects: list[str], trace: Trace) -> Sum | None:
        """What they are measured against; None if that is bad as well."""
        before = Sum()
        for commit, times in self.history.before(suspects).items():
            bad = self._is_bad(commit, trace)
            if bad or bad is None and self._bad_nearby(commit, trace):
                return None
            before += (Sum({commit: 1}) if commit in self.levels
                       else self._stand_in(commit, trace)) * times
        return before

    def _duel(self, before: Sum, commit: str, target: float) -> Duel | None:
        """On fresh samples: those that chose a suspect would flatter it.

        The first time that it looks innocent, a wrong call is more likely than
        a small step, and the search goes back to find it.
        """
        self.lab.progress = "[confirming] "
        doubted = commit in self.doubted
        for duel in self.books.duel(
                before, commit, DROP_CONFIDENCE if target < 0 or doubted
                else OTHER_CONFIDENCE, self.books.first_look(target),
                self.lab.now()):
            refuted = (duel.verdict != ("slower" if target < 0 else "faster")
                       and duel.rules_out(target / 2) and not doubted
                       and not (len(before) > 1 and duel.verdict != "slower"
                                and self.model.departs(Sum({commit: 1})
                                                       - before)))
            if refuted or duel.verdict in ("slower", "faster") or (
                    duel.verdict == "same" and
                    duel.rules_out(math.copysign(self.books.tolerance,
                                                 target))):
                break
        self.books.control()
        self.books.remember(f"{'+'.join(before)}..{commit}", duel.change)
        say(f"{commit[:12]} against what comes before it: {duel.rough}")
        if refuted:
            self.doubted.add(commit)
        return None if refuted else duel

    def _is_real(self, lead: str) -> bool:
        while self.model.departs(terms := self.model.residual(lead)):
            rest = self.levels.of(terms)
            if (abs(rest.value) > SURE * rest.error
                    or not self.books.sharpen(terms)):
                return True
        return False

    def _trace(self, lead: str) -> None:
        # If it is unlike the bad end, it is a surprise and measured again.
        trace = Trace(self.model, self.history.bad)
        trace.check_base(lead)
        trace.call(lead)
        if not self._is_real(lead):
            return
        if self.model.departs(self.model.residual(trace.bad)):
            trace.follow(lead)
        else:
            trace = Trace(self.model, lead)

        self.traces += 1
        before = None
        while before is None:
            suspects = trace.narrow()
            before = self._before(suspects, trace)
        if not self._confirm(suspects, before, trace.target):
            say("Going back, as a call on the way there was wrong")

    def _confirm(self, suspects: list[str], before: Sum,
                 target: float) -> bool:
        commit = suspects[-1]
        if suspects[1:]:
            self.books.check_builds()
        self.lab.keep |= {*before, commit}
        if duel := self._duel(before, commit, target):
            step = Step(suspects, before, duel, Sum({commit: 1}) - before)
            self._excuse(step)
            if not step.is_drop and not step.is_gain:
                step.effect = self.model.residual(commit)
            self.model.steps.append(step)
        return bool(duel)

    def _excuse(self, step: Step) -> None:
        """A merge, or a commit whose parent cannot be tested."""
        own = self.history.before(step.suspects)
        size = self.levels.of(step.effect).value
        if not self.model.departs(step.effect):
            return
        # It must be a step whether or not that commit has the other one.
        unknown = [commit for commit, times in own.items()
                   for other in self.model.steps if commit not in self.levels
                   and self.model.may_have(commit, other) and not (
                       self.model.departs(rest := step.effect
                                          - other.effect * times)
                       and self.levels.of(rest).value * size > 0)]
        if unknown:
            step.duel = replace(step.duel, verdict="same")
            step.remark = (f"its {math.expm1(size):+.1%} may come from "
                           f"{unknown[0][:12]}, which cannot be tested")
        elif len(own) > 1 and step.duel.verdict == "same":
            # Without a drop to combine, all ways to predict it agree.
            own_cost = next(filter(None, (
                self.slower_without(drop, step.suspects, size)
                for drop in self.model.steps if size < 0 and drop.is_drop
                and self.model.has(step.commit, drop)
                and not all(self.model.has(name, drop) for name in own))),
                None)
            if own_cost:
                step.duel = own_cost
            else:
                step.remark = ("the costs of its parents add up or overlap, "
                               "rather than multiply")

    def costs(self, before: Sum, commit: str, size: float, since: int) -> Duel:
        """Whether it costs about that much; a mere trace counts as nothing."""
        for duel in self.books.duel(before, commit, OTHER_CONFIDENCE,
                                    self.books.first_look(size), since):
            if duel.verdict != "undecided":
                break
            if duel.rules_out(max(-self.books.resolution() * 2, size / 2)):
                return replace(duel, verdict="same")
        return duel

    def slower_without(self, drop: Step, suspects: list[str],
                       size: float) -> Duel | None:
        """If they cost about that much even with the drop reverted."""
        subject = Without(self.model, drop).subject
        commit = subject(suspects[-1])
        before = Sum({subject(name) or "": times for name, times
                      in self.history.before(suspects).items()})
        if not commit or "" in before or not all(
                name in self.levels or self.books.read(name)
                for name in (*before, commit)):
            return None
        self.lab.keep |= {*before, commit}
        duel = self.costs(before, commit, size, self.lab.now())
        return duel if duel.verdict == "slower" else None

    def suspect(self, suspects: list[str], size: float) -> None:
        """Try them for a step of that size, though no level points there."""
        commit, before = suspects[-1], None
        # What comes before them may first show another step.
        for _ in range(2):
            if before or any(step.commit == commit for step in self.model.steps
                             ) or Trace(self.model, commit, size).judge(
                                 commit) is None:
                break
            if before := self._before(suspects, Trace(self.model, commit,
                                                      size)):
                self._confirm(suspects, before, size)
            self.explain()

    def explain(self) -> None:
        while not self.exhausted and (lead := self.model.lead()):
            self._trace(lead)
