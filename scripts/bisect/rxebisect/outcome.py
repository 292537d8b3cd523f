# SPDX-License-Identifier: GPL-2.0
"""What a search has found, in sentences and as an exit status."""

import math
from collections.abc import Iterator

from . import Status
from .duel import Duel
from .fate import Fate
from .levels import Sum
from .model import Model, Step


def percent(level: float) -> str:
    return f"{math.expm1(level):+.1%}"


class Outcome:
    def __init__(self, model: Model, ends: Duel, fates: list[Fate],
                 hidden: float, complete: bool) -> None:
        """`hidden` is the largest further drop that the bad end may hold."""
        self.model = model
        self.history = model.history
        self.ends = ends
        self.hidden = hidden
        self.complete = complete
        searched = ends.verdict == "slower"
        self.fates = fates if searched else []
        self.steps = model.steps if searched else []
        # The largest first.
        self.culprits = sorted((fate for fate in self.fates if fate.lasts),
                               key=lambda fate: fate.cost)

    @property
    def status(self) -> Status:
        if self.culprits:
            return (Status.ONE_OF if self.culprits[0].drop.suspects[1:]
                    else Status.OK)
        return (Status.NO_REGRESSION if self.ends.verdict in ("same", "faster")
                else Status.UNDECIDED)

    @property
    def last_line(self) -> str:
        if not self.culprits:
            return {Status.NO_REGRESSION: "no regression",
                    Status.UNDECIDED: "undecided"}[self.status]
        return ("first bad commit: " if self.status == Status.OK
                else "one of: ") + " ".join(self.culprits[0].drop.suspects)

    @property
    def reason(self) -> str:
        """Why nothing is named."""
        tolerance = f"{self.model.books.lab.tolerance:g}%"
        if self.culprits:
            return ""
        if self.ends.verdict == "slower":
            return (f"the bad end is slower, but no commit is shown to cost "
                    f"it more than {tolerance}")
        return {"faster": "the bad end is the faster: for a time, give "
                          "--lower-is-better",
                "same": f"the bad end is no more than {tolerance} slower",
                "undecided": f"the bad end may or may not be more than "
                             f"{tolerance} slower; {self.ends.advice}",
                }[self.ends.verdict]

    def share(self, fate: Fate) -> str:
        text = f"{fate.cost / self.ends.size:.0%} of the loss"
        return (text if fate.cost == fate.drop.duel.size else
                f"down to {percent(fate.cost)} at the bad end, and so {text}")

    def cite(self, step: Step) -> str:
        title = self.history.repository.title(step.commit)
        others = len(step.suspects) - 1
        return title + ("" if not others else
                        " or the untestable commit before it" if others == 1
                        else f" or one of {others} untestable commits before "
                        "it")

    def explained(self) -> str:
        """Shares are of logarithms, in which drops add up."""
        cost = sum(fate.cost for fate in self.culprits)
        who = "Together they explain" if self.culprits[1:] else "It explains"
        text = (f"{who} {cost / self.ends.size:.0%} of the loss: "
                f"{percent(cost)} of {percent(self.ends.size)}.")
        if abs(cost - self.ends.size) > self.model.books.tolerance:
            text += (" The difference is in the other changes." if any(
                self.remarks()) else " The difference is within the noise.")
        if self.hidden > self.model.books.tolerance:
            text += (" The noise could hide a further drop, of up to "
                     f"{-math.expm1(-self.hidden):.1%}; a higher "
                     "--max-samples looks closer.")
        return text

    def _inherited(self) -> Iterator[str]:
        base = self.history.base(self.history.bad)
        gap = base - Sum({self.history.good: 1})
        if gap and all(name in self.model.levels for name in gap) and (
                self.model.departs(gap)):
            yield (f"The ends part at {next(iter(base))[:12]}, which is at "
                   f"{percent(self.model.levels.of(gap).value)} from the "
                   "good end: that much comes from the good end's own branch."
                   )

    def remarks(self) -> Iterator[str]:
        """On everything else that changes the speed."""
        for fate in self.fates:
            cost = (f"{self.cite(fate.drop)} cost "
                    f"{percent(fate.drop.duel.size)}")
            if fate.shared:
                yield f"Not to blame: {cost}, but the good end has it too."
            elif fate.undone:
                yield (f"Not to blame: {cost}, which "
                       f"{' and '.join(map(self.cite, fate.eased_by))} gave "
                       "back.")
            elif fate.doubt:
                yield f"Undecided: {cost}, but {fate.doubt}."
        for step in self.steps:
            if any(step in fate.eased_by and fate.undone
                   for fate in self.fates):
                continue
            if step.is_gain:
                yield f"A gain: {self.cite(step)}, {step.duel.rough}."
            elif step.remark:
                yield f"{self.cite(step)} is not blamed: {step.remark}."
            elif step.duel.verdict == "undecided" and step.duel.size < 0:
                yield (f"Undecided: {self.cite(step)} is at "
                       f"{step.duel.rough}; {step.duel.advice}.")
            elif not step.is_drop and not step.is_gain:
                level = self.model.levels.of(step.effect).value
                yield (f"Changes that are each within the tolerance add up to "
                       f"{percent(level)} by {step.commit[:12]}; a lower "
                       "--tolerance names them.")
        if self.ends.verdict == "slower":
            yield from self._inherited()
        if not self.complete:
            yield ("The speed changes at too many places to follow them all: "
                   "raise --tolerance, or search a shorter range.")
