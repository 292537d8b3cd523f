# SPDX-License-Identifier: GPL-2.0
"""Whether a drop's cost is still there at the bad end, on the evidence so far.
"""

from dataclasses import dataclass, field

from .duel import Duel
from .model import Model, Step

# Of a drop that is one of many commits, the last so many are looked up.
MAX_SUSPECTS = 8
# In standard errors, within which a gain gives back all of a drop.
MATCH = 2.5


@dataclass
class Fate:
    drop: Step
    revert: Duel | None = None      # from the revert to the bad end
    remark: str = ""
    unclear: str = ""       # why it may be gone, though no gain is found
    # The rest follows from the gains that have been found.
    undone_by: list[Step] = field(default_factory=list)
    eased_by: list[Step] = field(default_factory=list)
    doubt: str = ""

    @property
    def proven(self) -> bool:
        return bool(self.revert and self.revert.verdict == "slower")

    @property
    def no_help(self) -> bool:
        return bool(self.revert and self.revert.verdict in ("same", "faster"))

    @property
    def lasts(self) -> bool:
        return not self.undone_by and not self.doubt

    @property
    def cost(self) -> float:
        """At the bad end, as a level."""
        if self.revert and self.proven and (
                self.eased_by or self.revert.change.low
                > self.drop.duel.change.high):
            return self.revert.size
        return self.drop.duel.size + sum(gain.duel.size
                                         for gain in self.eased_by)


class Fates:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.history = model.history
        self.repository = model.history.repository
        self.books = model.books
        self.levels = model.levels
        self.examined: dict[Step, Fate] = {}
        self._citing: dict[str, list[str]] = {}

    def cites(self, drop: Step) -> list[str]:
        for suspect in drop.suspects[-MAX_SUSPECTS:]:
            if suspect not in self._citing:
                self._citing[suspect] = self.history.citing(suspect)
        return [commit for suspect in drop.suspects[-MAX_SUSPECTS:]
                for commit in self._citing[suspect]]

    def rewrites(self, commit: str, drop: Step) -> bool:
        """Whether that commit is the one to change what the drop wrote."""
        earlier = [parent for parent in self.history.parents[commit]
                   if self.model.has(parent, drop)]
        return bool(earlier and not drop.suspects[1:]
                    and not self.repository.revert(drop.commit, commit)
                    and all(self.repository.revert(drop.commit, parent)
                            for parent in earlier))

    def _left(self, drop: Step, gains: list[Step]) -> tuple[float, float]:
        """What the gains leave of it, and what would count as nothing."""
        left = self.levels.of(sum((gain.effect for gain in gains),
                                  drop.effect))
        return left.value, max(self.books.tolerance, MATCH * left.error)

    def _related(self, fate: Fate, gains: list[Step]) -> None:
        drop = fate.drop
        rewriting = [gain for gain in gains
                     if self.rewrites(gain.commit, drop)]
        related = [gain for gain in gains if gain in rewriting
                   or set(gain.suspects).intersection(self.cites(drop))]
        # A revert also helps if the change was taken out and put in again.
        undoing = rewriting if fate.proven else related
        left, nothing = self._left(drop, undoing)
        fate.undone_by = undoing if left > -nothing else []
        fate.eased_by = related

    def _matching(self, fate: Fate, gains: list[Step]) -> list[Step]:
        """Gains with no visible tie to it, that may have undone it."""
        gains = [gain for gain in gains if self.model.has(gain.commit,
                                                          fate.drop)]
        for gain in gains:
            left, nothing = self._left(fate.drop, [gain, *fate.eased_by])
            if abs(left) < nothing:
                return [gain]
        left, nothing = self._left(fate.drop, gains + fate.eased_by)
        return gains if fate.no_help and left > -nothing else []

    def all(self) -> list[Fate]:
        steps = self.model.steps
        fates = [self.examined.get(step) or Fate(step)
                 for step in steps if step.is_drop]
        gains = [step for step in steps if step.is_gain]
        for fate in fates:
            self._related(fate, [gain for gain in gains
                                 if self.model.has(gain.commit, fate.drop)])
        free = [gain for gain in gains
                if not any(gain in fate.eased_by for fate in fates)]
        claims = [(fate, self._matching(fate, free)) for fate in fates
                  if not fate.proven and not fate.undone_by]
        for fate in fates:
            fate.doubt = ""
        for fate, matching in claims:
            rivals = [other for other, theirs in claims
                      if set(theirs).intersection(matching)]
            if rivals[1:] and not fate.no_help:
                fate.doubt = (f"{matching[0].commit[:12]} gives back as much "
                              "as it cost, and as another drop cost, and no "
                              "revert shows which of them is left")
            elif matching:
                fate.undone_by = matching
            else:
                fate.doubt = fate.unclear
        return fates

    def undone(self, drop: Step) -> bool:
        return any(fate.drop is drop and fate.undone_by for fate in self.all())
