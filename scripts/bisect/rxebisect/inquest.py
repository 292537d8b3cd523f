# SPDX-License-Identifier: GPL-2.0
"""Gathers the evidence of whether a drop lasts to the bad end.

A drop may have been reverted or mended, and another have taken its place. The
speed then rose and fell again, perhaps between two commits that were measured.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

from .bookkeeper import Drifted
from .duel import Duel
from .explain import Explainer
from .fate import MAX_SUSPECTS, Fate, Fates
from .levels import Sum
from .model import Step, Without
from .text import say
from .trace import Trace

REVERT_CONFIDENCE = 99
# Where no revert can answer: how many later commits of each kind are measured.
MAX_CITING = 8
MAX_REWRITING = 3
MAX_TOUCHING = 2
MAX_SPREAD = 5
# How many that touch the same files are looked at, which needs no build.
MAX_LOOKED_AT = 200
# How many commits are tried in place of one that cannot be tested.
MAX_DETOUR = 4


class Inquest:
    def __init__(self, explainer: Explainer, fates: Fates) -> None:
        self.explainer = explainer
        self.fates = fates
        self.model = model = explainer.model
        self.history = model.history
        self.repository = model.history.repository
        self.books = model.books
        self.levels = model.levels
        self.lab = model.books.lab

    def _probe(self, commit: str, drop: Step) -> bool:
        """Measure it, as often as would show the drop gone. False: cannot."""
        self.lab.progress = "[is it still there?] "
        if commit in self.lab.state.untestable:
            return False
        trace = Trace(self.model, self.history.bad, -drop.duel.size)
        testable = trace.judge(commit) is not None
        self.explainer.explain()
        return testable

    def _probe_around(self, commit: str, drop: Step) -> None:
        """Its parent too: a later drop between the two would hide a gain."""
        for name in islice(self.history.path(commit), MAX_DETOUR + 1):
            if self._probe(name, drop):
                break
        for parent in self.history.parents[commit]:
            if self.model.has(parent, drop):
                self._probe(parent, drop)

    def _gaps(self, drop: Step) -> Iterator[str]:
        """The middle of the longest stretch not yet measured, again and again.
        """
        path = self.history.path(drop.commit)
        while True:
            known = [index for index, commit in enumerate(path)
                     if commit in self.levels
                     or commit in self.lab.state.untestable]
            start, end = max(pairwise(known), default=(0, 0),
                             key=lambda pair: pair[1] - pair[0])
            if end - start < 2:
                return
            yield path[(start + end) // 2]

    def _look_later(self, fate: Fate) -> None:
        """For a gain: first where its lines changed, and then anywhere."""
        drop = fate.drop
        touching = [commit for suspect in drop.suspects[-MAX_SUSPECTS:]
                    for commit in self.history.touching(suspect)
                    if self.model.has(commit, drop)]
        rewriting = list(islice(
            (commit for commit in touching[:MAX_LOOKED_AT]
             if self.fates.rewrites(commit, drop)), MAX_REWRITING))
        others = [commit for commit in touching if commit not in rewriting]
        for commit in rewriting + others[-MAX_TOUCHING:]:
            if not self.fates.undone(drop):
                self._probe_around(commit, drop)
        for commit in islice(self._gaps(drop), MAX_SPREAD):
            if self.fates.undone(drop):
                break
            self._probe(commit, drop)
        if (any(commit not in self.levels for commit in rewriting)
                and self.repository.lacks(self.history.bad, drop.commit)):
            fate.unclear = ("its change was taken out again, by a commit that "
                            "cannot be tested")

    def _duel(self, before: Sum, commit: str, drop: Step, since: int) -> Duel:
        """For that drop's cost, of which a mere trace counts as none."""
        size = drop.duel.size
        for duel in self.books.duel(before, commit, REVERT_CONFIDENCE,
                                    self.books.first_look(size), since):
            if duel.verdict != "undecided":
                break
            if duel.rules_out(max(-self.books.resolution() * 2, size / 2)):
                return replace(duel, verdict="same")
        return duel

    def _revert(self, fate: Fate) -> None:
        drop, bad = fate.drop, self.history.bad
        if drop.suspects[1:]:
            return
        if drop.commit == bad:
            fate.revert = drop.duel
            fate.remark = "It is the bad end."
            return
        first_parent = self.history.parents[drop.commit][:1]
        if any(self.model.has(drop.commit, other) and not any(
                self.model.has(parent, other) for parent in first_parent)
               for other in self.model.steps if other is not drop):
            fate.remark = "Its revert would take other steps with it."
            return
        reverted = self.repository.revert(drop.commit, bad)
        if not reverted:
            fate.remark = "It does not revert cleanly on the bad end."
            return
        self.lab.progress = "[reverting] "
        self.lab.keep |= {reverted}
        self.books.pardon([reverted])
        since = self.lab.now()
        if not self.books.read(reverted):
            fate.remark = ("Its revert cannot be tested: "
                           f"{self.lab.state.untestable[reverted]}.")
            return
        duel = fate.revert = self._duel(Sum({reverted: 1}), bad, drop, since)
        fate.remark = (
            f"Reverting it on the bad end "
            f"{'helps' if fate.proven else 'does NOT clearly help'}: against "
            f"the revert, the bad end is at {duel.rough}.")

    def _holds(self, without: Without, suspects: list[str]) -> bool:
        """Whether the last costs nothing, but does once the drop is reverted.
        """
        names = self.history.before(suspects) - Sum({suspects[-1]: 1})
        subjects = {without.subject(name) or "": times
                    for name, times in names.items()}
        if "" in subjects or any(step.commit == suspects[-1]
                                 for step in self.model.steps) or not all(
                name in self.levels or self.books.read(name)
                for name in subjects):
            return False
        commit = without.subject(suspects[-1]) or ""
        del subjects[commit]
        return self._duel(Sum(subjects), commit, without.drop,
                          self.lab.now()).verdict == "slower"

    def _follow_the_revert(self, fate: Fate) -> None:
        """To the commit from which the revert no longer helps."""
        drop, without = fate.drop, Without(self.model, fate.drop)
        trace = Trace(without, self.history.bad)
        say(f"Looking for what keeps it slow without {drop.commit[:12]}")
        if trace.judge(drop.commit) is not False:
            fate.revert = None
            fate.remark = ("A revert says nothing here: even on the commit "
                           "itself, it does not bring the speed back.")
            return
        suspects = trace.narrow()
        self.explainer.suspect(suspects, drop.duel.size)
        if self.fates.undone(drop):
            return
        if self._holds(without, suspects):
            fate.remark += (f" From {suspects[-1][:12]} on, it is as slow "
                            "without it, so both may need a fix.")
        else:
            fate.unclear = ("reverting it on the bad end does not help, and "
                            "no later commit is shown to be the reason")

    def _examine(self, fate: Fate) -> None:
        drop = fate.drop
        for commit in self.fates.cites(drop)[:MAX_CITING]:
            if not self.fates.undone(drop):
                self._probe_around(commit, drop)
        if self.fates.undone(drop) and fate.eased_by:
            return
        self._revert(fate)
        if fate.remark:
            say(fate.remark)
        if fate.no_help and not self.fates.undone(drop):
            self._follow_the_revert(fate)
        if not fate.proven:
            self._look_later(fate)

    def examine_one(self) -> bool:
        """False if there is no drop left to examine."""
        for step in self.model.steps:
            if step.is_drop and step not in self.fates.examined:
                fate = self.fates.examined[step] = Fate(step)
                try:
                    self._examine(fate)
                except Drifted:
                    del self.fates.examined[step]
                    raise
                return True
        return False
