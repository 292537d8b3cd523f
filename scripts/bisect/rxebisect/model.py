# SPDX-License-Identifier: GPL-2.0
"""The steps in speed that have been found, and what they leave unexplained."""

from dataclasses import dataclass

from .bookkeeper import Bookkeeper
from .duel import Duel
from .history import History
from .levels import Estimate, Sum

# Of the tolerance. A drop just above it must not slip through by chance.
WORTH_TRACING = 0.8
# In standard errors: 90% confidence, on one side.
NO_MORE = 1.3


@dataclass(eq=False)
class Step:
    """A drop, a gain, or where changes too small to name have added up."""

    suspects: list[str]     # all but the last cannot be tested
    before: Sum
    duel: Duel
    effect: Sum
    remark: str = ""        # why it is neither, though the speed changes

    @property
    def commit(self) -> str:
        return self.suspects[-1]

    @property
    def parent(self) -> str:
        """The first, or what was measured in its place."""
        return next(iter(self.before))

    @property
    def is_drop(self) -> bool:
        return self.duel.verdict == "slower"

    @property
    def is_gain(self) -> bool:
        return self.duel.verdict == "faster"


class Model:
    """A commit's level is its base's, and the effects of the steps in it."""

    # Whether a commit that is unlike both sides of a search becomes its aim.
    follows_surprises = True

    def __init__(self, history: History, books: Bookkeeper) -> None:
        self.history = history
        self.books = books
        self.levels = books.levels
        self.least = books.tolerance * WORTH_TRACING
        self.steps: list[Step] = []

    def subject(self, commit: str) -> str | None:
        """What is built and measured for it."""
        return commit

    def has(self, commit: str, step: Step) -> bool:
        return commit in self.history.descendants(step.commit)

    def may_have(self, commit: str, step: Step) -> bool:
        """With only some of the suspects, it may have the step or not."""
        return not self.has(commit, step) and any(
            commit in self.history.descendants(suspect)
            for suspect in step.suspects[:-1])

    def _base(self, commit: str) -> Sum:
        """The good end, until that is seen to be unlike the true base."""
        good = Sum({self.history.good: 1})
        base = (self.history.base(commit) if commit in self.history.parents
                else Sum({commit: 1}))
        known = all(name in self.levels for name in base)
        return base if known and self.departs(base - good) else good

    def predicted(self, commit: str) -> Sum:
        return sum((step.effect for step in self.steps
                    if self.has(commit, step)), self._base(commit))

    def residual(self, commit: str) -> Sum:
        """Its subject must have been measured."""
        subject = self.subject(commit)
        assert subject
        rest = Sum({subject: 1}) - self.predicted(commit)
        for step in self.steps:
            if self.may_have(commit, step):
                rest = min(rest, rest - step.effect,
                           key=lambda terms: abs(self.levels.of(terms).value))
        return rest

    def estimate(self, commit: str) -> Estimate:
        return self.levels.of(self.residual(commit))

    def departs(self, terms: Sum) -> bool:
        return self.levels.of(terms).differs(0, self.least)

    def hidden(self) -> float:
        """The largest further drop that the bad end may hold."""
        rest = self.estimate(self.history.bad)
        return NO_MORE * rest.error - rest.value

    def measured(self) -> list[str]:
        """The commits of the range that have a residual, parents first."""
        return [commit for commit in self.history.ordered(self.levels.readings)
                if self.subject(commit) in self.levels.readings]

    def lead(self) -> str | None:
        """The earliest commit whose speed the known steps do not explain."""
        return next((commit for commit in self.measured()
                     if self.departs(self.residual(commit))), None)


class Without(Model):
    """The same history, with one drop reverted on each commit that has it."""

    follows_surprises = False

    def __init__(self, model: Model, drop: Step) -> None:
        super().__init__(model.history, model.books)
        self.drop = drop
        self.steps = [step for step in model.steps if step is not drop]

    def subject(self, commit: str) -> str | None:
        return (self.history.repository.revert(self.drop.commit, commit)
                if self.has(commit, self.drop) else commit)

    def measured(self) -> list[str]:
        return [commit for commit in super().measured()
                if not self.has(commit, self.drop)]
