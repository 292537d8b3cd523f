# SPDX-License-Identifier: GPL-2.0
"""Drives git bisect to a culprit, and then tries to prove it wrong."""

import math
from dataclasses import dataclass, field

from . import Status, Untestable
from .bench import Change
from .git import Repository
from .judge import Judge, Undecided
from .lab import Lab
from .state import Call
from .text import count, duration, say

CONFIRM_CONFIDENCE = 99.9
# Of the whole drop, on the scale of logarithms.
SMALL_STEP = 0.25


@dataclass
class Outcome:
    status: Status
    ends: Change
    reason: str = ""
    suspects: list[str] = field(default_factory=list)   # the bad one last
    before: str = ""                                    # good, just before
    effect: Change | None = None
    revert: str = ""
    other_steps: list[tuple[str, str, Change]] = field(default_factory=list)

    @property
    def last_line(self) -> str:
        return {Status.OK: "first bad commit: " + " ".join(self.suspects),
                Status.ONE_OF: "one of: " + " ".join(self.suspects),
                Status.NO_REGRESSION: "no regression",
                Status.UNDECIDED: "undecided"}[self.status]


def describe(call: Call | None, lab: Lab, commit: str) -> str:
    if not call:
        return f"skipped: {lab.state.untestable[commit]}"
    return (f"{'good' if call.good else 'bad'}: {call.change.new:.5g}"
            f"{lab.gauge.unit and ' ' + lab.gauge.unit}, "
            f"{call.change.ratio - 1:+.1%} from "
            f"{count(call.change.samples, 'sample')}"
            f"{', between two steps' * call.between}")


class Search:
    """`repository` is our own, in which git bisect checks nothing out."""

    def __init__(self, repository: Repository, lab: Lab, good: str,
                 bad: str) -> None:
        self.repository = repository
        self.lab = lab
        self.state = lab.state
        self.ends = good, bad
        self.judge = Judge(lab, good, bad)
        self.goods, self.bad = [good], bad
        self.announced: set[str] = set()

    def _suspects(self) -> list[str]:
        return self.repository.between(self.goods, self.bad)

    def _announce(self, commit: str, call: Call | None) -> None:
        say(f"{self.repository.title(commit)} "
            f"{describe(call, self.lab, commit)}")
        self.announced.add(commit)

    def _show_progress(self, suspects: int) -> None:
        steps = math.ceil(math.log2(suspects))
        times = [call.seconds for call in self.state.calls.values()]
        # The confirmation takes about as long as three steps.
        left = (f", about {duration((steps + 3) * sum(times) / len(times))}"
                if times else "")
        text = f"{count(suspects, 'commit')}, {count(steps, 'step')}{left}"
        say(f"Left: {text}")
        self.lab.progress = f"[{text} left] "

    def _narrow(self) -> None:
        """From the start: calls that were made before cost nothing."""
        git = self.repository.git
        self.judge = Judge(self.lab, *self.ends)
        self.goods, self.bad = [self.ends[0]], self.ends[1]
        git("bisect", "reset")
        git("bisect", "start", "--no-checkout", self.bad, *self.goods)

        while True:
            suspects = self._suspects()
            commit = self.repository.resolve("BISECT_HEAD")
            if commit not in self.announced:
                self._show_progress(len(suspects))
            self.lab.keep = {*self.ends, self.goods[-1], self.bad}
            call = self.judge.call(commit)
            if commit not in self.announced:
                self._announce(commit, call)
            if call and not call.good and commit not in suspects:
                raise Undecided(
                    f"{commit[:12]}, where the two ends part, is slow "
                    "already: the good end has a speed-up that the bad lacks")
            if call:
                self.judge.follow(commit, call)
                if call.good:
                    self.goods.append(commit)
                else:
                    self.bad = commit
            if self._finished():
                return
            git("bisect", "skip" if not call else
                "good" if call.good else "bad", commit)

    def _finished(self) -> bool:
        """Git has already tried every commit that it was told to skip."""
        return all(commit in self.state.untestable
                   for commit in self._suspects()[:-1])

    def _witnesses(self, suspects: list[str]) -> dict[str, str]:
        """Good commits just before the suspects, and the call behind each."""
        witnesses = {}
        for suspect in reversed(suspects):
            for parent in self.repository.parents(suspect):
                if parent in suspects:
                    continue
                vouching = parent if parent in self.goods else next(
                    good for good in reversed(self.goods)
                    if self.repository.is_ancestor(parent, good))
                usable = not suspects[1:] and self._testable(parent)
                witnesses[parent if usable else vouching] = vouching
        return witnesses or {self.goods[-1]: self.goods[-1]}

    def _testable(self, commit: str) -> bool:
        if commit not in self.state.untestable and not self.lab.values(commit):
            try:
                self.lab.sample(commit)
            except Untestable as error:
                self.state.untestable[commit] = str(error)
        return commit not in self.state.untestable

    def _check(self, old: str, new: str, in_doubt: bool = True) -> Change:
        """On fresh samples: those that chose a suspect would flatter it.

        A step that is only being looked for is given up on sooner.
        """
        name = f"{old}..{new}"
        if name in self.state.checks:
            return self.state.checks[name]
        assert self.state.ends
        small = self.state.ends.ratio ** SMALL_STEP
        since = self.lab.now()
        for done in self.lab.interleave([old, new], since, first=4):
            change = self.lab.between(old, new, since, CONFIRM_CONFIDENCE)
            if (change.verdict != "undecided" or change.low > small
                    or (not in_doubt and done > 4 and change.ratio > small)):
                break
        if change.verdict == "slower" or not in_doubt:
            self.state.checks[name] = change
            self.lab.workspace.save()
        return change

    def _revisit(self, commits: list[str]) -> bool:
        """The weakest first. True as soon as one call changes."""
        calls = self.state.calls
        doubtful = [commit for commit in dict.fromkeys(commits)
                    if commit in calls and not calls[commit].firm]
        for commit in sorted(doubtful, key=lambda name: calls[name].margin):
            say(f"Going back to the weakest call, {commit[:12]}")
            before = calls[commit]
            call = Judge(self.lab, *self.ends).call(commit, again=True)
            self._announce(commit, call)
            if not call or call.good != before.good:
                return True
        return False

    def _revert(self, culprit: str) -> tuple[bool, str]:
        """Whether reverting speaks against it, and what came of that."""
        bad = self.ends[1]
        if culprit == bad:
            return False, "It is the bad end, whose revert is its parent."
        reverted = self.repository.revert(culprit, bad)
        if not reverted:
            return False, "It does not revert cleanly on the bad end."
        if not self._testable(reverted):
            return False, ("Its revert cannot be tested: "
                           f"{self.state.untestable[reverted]}.")
        change = self._check(reverted, bad)
        if change.verdict == "slower":
            return False, ("Reverting it on the bad end helps: against the "
                           f"revert, the bad end is at {change}.")
        return True, ("Reverting it on the bad end does NOT help: the bad end "
                      f"is at {change}. A later commit may cost as much.")

    def _other_steps(self, before: str) -> list[tuple[str, str, Change]]:
        """Is either side of the step unlike its end?"""
        pairs = [(old, new) for old, new in ((self.ends[0], before),
                                             (self.bad, self.ends[1]))
                 if old != new]
        steps = []
        for old, new in pairs:
            change = self._check(old, new, in_doubt=False)
            if change.verdict in ("slower", "faster"):
                steps.append((old, new, change))
        return steps

    def _confirm(self, ends: Change) -> Outcome | None:
        """None if a call has changed, and the search must go on."""
        suspects = self._suspects()
        self.lab.progress = "[confirming] "
        self.lab.keep = {*self.ends, self.goods[-1], self.bad}
        witnesses = self._witnesses(suspects)
        for witness, vouching in witnesses.items():
            effect = self._check(witness, self.bad)
            say(f"From {witness[:12]} to {self.bad[:12]}: {effect}")
            if effect.verdict == "slower":
                continue
            if self._revisit([vouching, self.bad]):
                return None
            raise Undecided(f"{self.bad[:12]} is not clearly slower than "
                            f"{witness[:12]}, though the calls hold")

        before = next(iter(witnesses))
        outcome = Outcome(Status.ONE_OF if suspects[1:] else Status.OK, ends,
                          suspects=suspects, before=before,
                          effect=self._check(before, self.bad),
                          other_steps=self._other_steps(before))
        if outcome.status == Status.OK:
            against, outcome.revert = self._revert(self.bad)
            say(outcome.revert)
            if against and self._revisit([*witnesses.values(), self.bad]):
                return None
        return outcome

    def run(self, force: bool) -> Outcome:
        self.lab.progress = "[the two ends] "
        ends = self.judge.measure_ends(force)
        say(f"The ends: {ends.figures} {self.lab.gauge.unit}".rstrip()
            + f", a speed of {ends}")
        if ends.verdict == "undecided":
            return Outcome(Status.UNDECIDED, ends, "the ends are too noisy to "
                           "tell apart: raise --max-samples or --tolerance")
        if ends.verdict != "slower":
            return Outcome(Status.NO_REGRESSION, ends, (
                "the bad end is the faster: for a time, give --lower-is-better"
                if ends.verdict == "faster" else "the bad end is within "
                f"{self.lab.tolerance:g}% of the good one"))

        outcome = None
        try:
            while not outcome:
                if self.repository.between(self.ends[:1], self.ends[1])[1:]:
                    self._narrow()
                outcome = self._confirm(ends)
        except Undecided as error:
            outcome = Outcome(Status.UNDECIDED, ends, f"{error}: raise "
                              "--max-samples, or try a quieter machine",
                              self._suspects())
        return outcome
