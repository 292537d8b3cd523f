# SPDX-License-Identifier: GPL-2.0
"""Whether a drop's cost is still there at the bad end, on the evidence so far.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from .duel import Duel
from .levels import Sum
from .model import Model, Step

# Of a drop that is one of many commits, the last so many are looked up.
MAX_SUSPECTS = 8
# In standard errors, within which a gain gives back all of a drop.
MATCH = 2.5


@dataclass
class Evidence:
    """What was tried for one drop."""

    revert: Duel | None = None      # from the revert to the bad end
    remark: str = ""
    unclear: str = ""       # why it may be gone, though no gain is found

    @property
    def proven(self) -> bool:
        return bool(self.revert and self.revert.verdict == "slower")

    @property
    def no_help(self) -> bool:
        return bool(self.revert and self.revert.verdict in ("same", "faster"))


@dataclass
class Fate:
    drop: Step
    evidence: Evidence
    left: Sum               # of its effect, after the gains that eased it
    cost: float             # at the bad end, as a level
    shared: bool            # the good end has its change too
    eased_by: list[Step] = field(default_factory=list)
    undone: bool = False
    doubt: str = ""

    @property
    def lasts(self) -> bool:
        return not (self.undone or self.doubt or self.shared)


class Fates:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.history = model.history
        self.repository = model.history.repository
        self.levels = model.levels
        self.evidence: dict[Step, Evidence] = {}
        self.citing = self._for_suspects(self.history.citing)
        self.touching = self._for_suspects(self.history.touching)
        self.shared = cache(self._shared)
        # What each gain has not yet been credited with.
        self._spare: dict[Step, Sum] = {}

    def _for_suspects(self, look_up: Callable[[str], list[str]]
                      ) -> Callable[[Step], list[str]]:
        return cache(lambda drop: self.history.ordered({
            commit for suspect in drop.suspects[-MAX_SUSPECTS:]
            for commit in look_up(suspect) if self.model.has(commit, drop)}))

    def _shared(self, drop: Step) -> bool:
        """As a stable branch has what was backported to it."""
        good = self.history.good
        return (self.history.bad not in self.history.descendants(good)
                and not drop.suspects[1:]
                and self.repository.has_change(good, drop.commit))

    def _rest(self, fate: Fate, gains: list[Step]) -> tuple[Sum, int]:
        """What they leave of it, and whether that is a loss, 0 or a gain."""
        terms = sum((self._spare[gain] for gain in gains), fate.left)
        rest = self.levels.of(terms)
        nothing = max(self.model.books.tolerance, MATCH * rest.error)
        return terms, (rest.value > nothing) - (rest.value < -nothing)

    def _later(self, fate: Fate) -> list[Step]:
        return [gain for gain in self._spare
                if self.model.has(gain.commit, fate.drop)]

    def _credit(self, fate: Fate, gains: list[Step]) -> None:
        """One gain may undo several drops, so its surplus stays spare."""
        if not gains or fate.undone:
            return
        fate.left, sign = self._rest(fate, gains)
        fate.cost = self.levels.of(fate.left).value
        fate.eased_by += gains
        fate.undone = sign >= 0
        for gain in gains:
            del self._spare[gain]
        if sign > 0:
            self._spare[gains[-1]] = fate.left

    def _tie(self, fate: Fate, commits: list[str]) -> None:
        self._credit(fate, [gain for gain in self._later(fate)
                            if set(gain.suspects).intersection(commits)])

    def _matching(self, fate: Fate) -> list[Step]:
        """Gains with no visible tie to it, that may have undone it."""
        gains = self._later(fate)
        for gain in gains:
            if not self._rest(fate, [gain])[1]:
                return [gain]
        return gains if (gains and fate.evidence.no_help
                         and self._rest(fate, gains)[1] >= 0) else []

    def _match(self, fates: list[Fate]) -> None:
        claims = [(fate, self._matching(fate)) for fate in fates]
        for fate, gains in claims:
            rivals = [other for other, theirs in claims
                      if set(theirs).intersection(gains)]
            if rivals[1:] and not fate.evidence.no_help:
                fate.doubt = (f"{gains[0].commit[:12]} gives back as much as "
                              "it cost, and as another drop cost, and no "
                              "revert shows which of them is left")
            elif gains:
                fate.eased_by += gains
                fate.undone = True
            else:
                fate.doubt = fate.evidence.unclear

    def all(self) -> list[Fate]:
        """Gains are credited by their strongest tie, to the latest drop first.
        """
        steps = sorted(self.model.steps,
                       key=lambda step: self.history.place[step.commit])
        # A merge that seems to overlap two drops may have discarded one.
        self._spare = {step: step.effect for step in steps if step.is_gain
                       or step.remark and self.levels.of(step.effect).value > 0
                       }
        fates = [Fate(step, self.evidence.get(step, Evidence()), step.effect,
                      step.duel.size, self.shared(step))
                 for step in reversed(steps) if step.is_drop]
        # A revert also helps if the change was taken out and put in again.
        for fate in fates:
            self._credit(fate, [
                gain for gain in self._later(fate)
                if not fate.drop.suspects[1:]
                and self.history.rewrites(gain.commit, fate.drop.commit)])
        self._spare = {step: effect for step, effect in self._spare.items()
                       if step.is_gain}
        unproven = [fate for fate in fates if not fate.evidence.proven]
        for ties in self.citing, self.touching:
            for fate in unproven * bool(self._spare):
                self._tie(fate, ties(fate.drop))
        self._match([fate for fate in unproven if not fate.undone])

        for fate in fates:
            revert = fate.evidence.revert
            if revert and fate.evidence.proven and self._eased(fate, revert):
                fate.cost = revert.size
        return fates[::-1]

    def _eased(self, fate: Fate, revert: Duel) -> bool:
        """Whether it costs less at the bad end than it did at first."""
        return bool(fate.eased_by) or any(
            step.is_gain and self.model.has(step.commit, fate.drop)
            for step in self.model.steps
            ) and revert.rough.low > fate.drop.duel.rough.high

    def of(self, drop: Step) -> Fate:
        return next(fate for fate in self.all() if fate.drop is drop)
