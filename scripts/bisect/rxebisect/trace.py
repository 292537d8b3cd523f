# SPDX-License-Identifier: GPL-2.0
"""Bisects from a commit of unexplained speed back to where that begins."""

import math
import time
from statistics import fmean

from .levels import Estimate, Sum
from .model import Model
from .text import count, duration, say

# The logarithm of the odds at which a commit is called good or bad. A wrong
# call costs only time, as the confirmation finds it.
ODDS = 6
# Where the change is fewer standard deviations than this, samples that stray
# so far are common enough to ask for a second one.
ONE_SAMPLE = 8
# Another step of this part of the change misleads no call, and can wait.
HARMLESS = 0.25
MAX_SAMPLES = 12
RECENT_BAD = 3
# Of the confirmation, in calls.
CONFIRMATION = 3


class Trace:
    """A commit is bad if it has the change that is traced, drop or gain."""

    def __init__(self, model: Model, bad: str, size: float = 0) -> None:
        """The change is that of `bad`, or one of that size which may be."""
        self.model = model
        self.history = model.history
        self.books = model.books
        self.levels = model.levels
        self.lab = model.books.lab
        self.bad = bad
        self.size = size
        self.bads = [] if size else [bad]   # those with the same change
        self.called_good: list[str] = []
        self.seconds: list[float] = []

    @property
    def target(self) -> float:
        return fmean([self.model.estimate(commit).value
                      for commit in self.bads[-RECENT_BAD:]] or [self.size])

    def _surprising(self, rest: Estimate) -> bool:
        """Like neither side: there is more than one step."""
        error = self.model.estimate(self.bad).error
        least = max(self.model.least, abs(self.target) * HARMLESS)
        return (self.model.follows_surprises and rest.differs(0, least)
                and Estimate(rest.value, math.hypot(rest.error, error)
                             ).differs(self.target, least))

    def _odds(self, rest: Estimate) -> float:
        """That it is bad."""
        target = self.target
        return target * (rest.value - target / 2) / max(rest.error, 1e-9) ** 2

    def _verdict(self, commit: str, samples: int) -> bool | None:
        """Whether it is bad; None if that takes more samples."""
        rest = self.model.estimate(commit)
        if self._surprising(rest):
            return True if samples > 1 else None
        odds = self._odds(rest)
        if samples >= min(MAX_SAMPLES, self.lab.max_samples):
            return odds > 0
        if abs(odds) < ODDS or (samples < 2 and abs(self.target)
                                < ONE_SAMPLE * self.levels.noise()):
            return None
        return odds > 0

    def check_base(self, commit: str) -> None:
        """A branch that forked before the good end may be slow from there."""
        base = self.history.base(commit)
        if all(name in self.levels or self.books.read(name) for name in base):
            if self.model.departs(base - Sum({self.history.good: 1})):
                for name in base:
                    if self.levels.count(name) < 2:
                        self.books.read(name)

    def call(self, commit: str) -> bool | None:
        """Whether it is bad; None if it cannot be tested."""
        subject = self.model.subject(commit)
        self.books.control_if_due()
        self.lab.keep = {
            *self.books.ends, *self.called_good[-2:], self.bad, subject or "",
            *(name for step in self.model.steps for name in step.effect)}
        verdict = None
        while verdict is None:
            if subject and (samples := self.levels.count(subject)):
                if self._odds(rest := self.model.estimate(commit)) > 0 or (
                        self._surprising(rest)):
                    self.check_base(commit)
                verdict = self._verdict(commit, samples)
            if verdict is None and not (subject and self.books.read(subject)):
                return None
        if self._surprising(self.model.estimate(commit)):
            self.books.control()
        return verdict

    def describe(self, commit: str, bad: bool | None) -> str:
        subject = self.model.subject(commit)
        title = self.history.repository.title(commit)
        if not subject:
            return f"{title} skipped: the revert does not apply"
        if bad is None:
            return f"{title} skipped: {self.lab.state.untestable[subject]}"
        change = math.expm1(self.model.estimate(commit).value)
        word = "good" if not bad else "bad" if change < 0 else "faster"
        return (f"{title} {word}: {self.lab.values(subject)[-1]:.5g}"
                f"{self.lab.gauge.unit and ' ' + self.lab.gauge.unit}, "
                f"{change:+.1%}"
                f"{' beyond the known steps' * bool(self.model.steps)} from "
                f"{count(self.levels.count(subject), 'sample')}")

    def follow(self, bad: str) -> None:
        same = not self._surprising(self.model.estimate(bad))
        self.bads = [*self.bads * same, bad]
        self.bad = bad

    def judge(self, commit: str) -> bool | None:
        """Makes the call, says it, and follows it."""
        start, samples = time.monotonic(), self.lab.now()
        bad = self.call(commit)
        if self.lab.now() > samples or bad is None:
            say(self.describe(commit, bad))
            self.seconds.append(time.monotonic() - start)
        if bad:
            self.follow(commit)
        elif bad is not None:
            self.called_good.append(commit)
        return bad

    def goods(self) -> list[str]:
        """One that comes after the bad commit may have had the change undone.
        """
        later = self.history.descendants(self.bad)
        return [commit for commit in dict.fromkeys(
                    [*self.model.measured(), *self.called_good])
                if commit not in later and (
                    commit in self.called_good
                    or self._verdict(commit, max(
                        self.levels.count(commit), 2)) is False)]

    def _show_progress(self, suspects: int) -> None:
        steps = math.ceil(math.log2(suspects))
        text = f"{count(suspects, 'commit')}, {count(steps, 'step')}"
        if self.seconds:
            left = (steps + CONFIRMATION) * fmean(self.seconds)
            text += f", about {duration(left)}"
        say(f"Left: {text}")
        self.lab.progress = f"[{text} left] "

    def _choose(self, left: list[str], failed: set[str]) -> str:
        """The best that is not near a failure, which its neighbours share."""
        place = self.history.place
        reach = 2 << min(len(failed), 16)
        return next((commit for commit in left[:len(left) // 2 + 1] if all(
            abs(place[commit] - place[other]) > reach for other in failed)),
            left[len(left) // 2 if failed else 0])

    def narrow(self) -> list[str]:
        """The suspects. The last is bad, and the others cannot be tested."""
        skipped: set[str] = set()
        while True:
            goods = self.goods()
            halves = self.history.halves(goods, self.bad)
            left = [commit for commit in halves if commit not in skipped
                    and commit not in self.lab.state.untestable]
            if not left and not self.books.pardon(halves):
                return self.history.ordered({*halves, self.bad})
            if not left:
                continue
            self._show_progress(len(halves) + 1)
            commit = self._choose(left, set(halves).difference(left))
            if self.judge(commit) is None:
                skipped.add(commit)
