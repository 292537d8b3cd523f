# SPDX-License-Identifier: GPL-2.0
"""Says whether one commit is good or bad, or that it cannot be told."""

import math
import time

from . import Fatal, Untestable
from .bench import Change
from .lab import Lab
from .state import Call
from .text import say

# A wrong call costs time, as the confirmation finds it. Wrong ends cost more.
CALL_CONFIDENCE = 95
ENDS_CONFIDENCE = 99.5
QUICK_SAMPLES = 6
# After so many failed builds in a row, the good end is built again.
DOUBTFUL_BUILDS = 4
RECENT_SAMPLES = 10


class Undecided(Exception):
    """More samples than are allowed would be needed."""


class Judge:
    """Its references are the ends, until a range proves to hold two steps."""

    def __init__(self, lab: Lab, good: str, bad: str) -> None:
        self.lab = lab
        self.state = lab.state
        self.ends = good, bad
        self.good, self.bad = self.ends

    def measure_ends(self, force: bool) -> Change:
        lab = self.lab
        lab.keep = set(self.ends)
        if self.state.ends:
            return self.state.ends
        since = self.state.trusted_from = lab.now()
        for end, which in zip(self.ends, ("good", "bad")):
            try:
                lab.sample(end)
            except Untestable as error:
                raise Fatal(f"the {which} end cannot be tested: {error}"
                            ) from None
        if not force:
            lab.refuse_debug_differences(*self.ends)

        for _ in lab.interleave(self.ends, since):
            change = lab.between(*self.ends, since, ENDS_CONFIDENCE)
            if change.verdict != "undecided":
                break
        if change.verdict == "slower":
            self.state.ends = change
            lab.workspace.save()
        return change

    def follow(self, commit: str, call: Call) -> None:
        """The larger step is now on one side of `commit`."""
        if call.between and call.good:
            self.good = commit
        elif call.between:
            self.bad = commit

    def _recent(self, subject: str) -> list[float]:
        return self.lab.values(subject,
                               self.state.trusted_from)[-RECENT_SAMPLES:]

    @staticmethod
    def _margin(change: Change, effect: Change) -> float:
        """How far the interval is from halfway, in halves of the effect."""
        half = -math.log(effect.ratio) / 2
        if half <= 0:
            return -math.inf
        return max(math.log(change.low) + half,
                   -half - math.log(change.high)) / half

    @staticmethod
    def _is_good(change: Change, effect: Change) -> bool:
        return change.ratio > math.sqrt(effect.ratio)

    def _steady(self, good: bool, effect: Change) -> bool:
        """Drift would make the other reference look like this commit too."""
        control = self.bad if good else self.good
        halfway = math.sqrt(effect.old * effect.new)
        for _ in range(2):
            self.lab.sample(control)
            like_good = ((self.lab.values(control)[-1] < halfway)
                         == (effect.old < halfway))
            if like_good != good:
                return True
        say("The machine has drifted: measuring the ends again")
        return False

    def _quickly(self, commit: str) -> tuple[Change, Change] | None:
        """Against the references' recent samples."""
        lab = self.lab
        old, new = self._recent(self.good), self._recent(self.bad)
        if min(len(old), len(new)) < 2:
            return None
        effect = lab.change(old, new, CALL_CONFIDENCE)
        since = lab.now()
        lab.sample(commit)
        for _ in range(QUICK_SAMPLES - 1):
            lab.sample(commit)
            change = lab.change(old, lab.values(commit, since),
                                CALL_CONFIDENCE)
            if self._margin(change, effect) > 0:
                steady = self._steady(self._is_good(change, effect), effect)
                return (change, effect) if steady else None
        return None

    def _carefully(self, commit: str) -> tuple[Change, Change, bool]:
        """Interleaved with both. The flag is that it is like neither."""
        lab = self.lab
        since = self.state.trusted_from = lab.now()
        for _ in lab.interleave([commit, self.good, self.bad], since):
            effect = lab.between(self.good, self.bad, since, CALL_CONFIDENCE)
            change = lab.between(self.good, commit, since, CALL_CONFIDENCE)
            if effect.high < 1 and self._margin(change, effect) > 0:
                return change, effect, False
            if all(lab.between(old, new, since, ENDS_CONFIDENCE).verdict
                   == "slower" for old, new in ((self.good, commit),
                                                (commit, self.bad))):
                return change, effect, True
        raise Undecided(f"after {lab.max_samples} samples, {commit[:12]} is "
                        f"at {change}, and the bad end at {effect}")

    def _check_rig(self, error: Untestable) -> None:
        """It must still do for a known commit what it failed to do."""
        if not error.in_build:
            self.lab.sample(self.good)
            return
        doubted = self.state.unbuilt_in_a_row
        doubted.append(error.subject)
        if len(doubted) < DOUBTFUL_BUILDS:
            return
        self.state.unbuilt_in_a_row = []
        self.lab.builder.forget(self.ends[0])
        try:
            self.lab.build(self.ends[0])
        except Untestable:
            for commit in doubted:
                self.state.untestable.pop(commit, None)
            self.lab.workspace.save()
            raise

    def _blame_the_commit(self, commit: str, error: Untestable) -> None:
        try:
            if error.subject != commit:
                raise error
            self._check_rig(error)
        except Untestable as other:
            raise Fatal(f"the rig is broken, as {other.subject[:12]} worked "
                        f"before and now fails: {other}") from None
        self.state.untestable[commit] = str(error)
        self.state.calls.pop(commit, None)
        self.lab.workspace.save()

    def call(self, commit: str, again: bool = False) -> Call | None:
        """None if it cannot be tested. Raises Undecided."""
        if commit in self.state.untestable:
            return None
        if commit in self.state.calls and not again:
            return self.state.calls[commit]

        start = time.monotonic()
        self.lab.keep |= {commit, self.good, self.bad}
        try:
            quick = None if again else self._quickly(commit)
            change, effect, between = ((*quick, False) if quick
                                       else self._carefully(commit))
        except Untestable as error:
            self._blame_the_commit(commit, error)
            return None
        call = Call(self._is_good(change, effect), change,
                    max(self._margin(change, effect), 0), between, again,
                    time.monotonic() - start)
        self.state.calls[commit] = call
        self.state.unbuilt_in_a_row = []
        self.lab.workspace.save()
        return call
