# SPDX-License-Identifier: GPL-2.0
"""Fresh samples of a few commits in turn, until they decide a change."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist, median

from .bench import Change
from .lab import Lab
from .levels import Sum

# With which a change must be beyond the tolerance, or within it. That there is
# a change at all takes the caller's confidence.
TOLERANCE_CONFIDENCE = 95
# An estimate of the samples needed allows for this much bad luck, in standard
# errors.
BAD_LUCK = 2


@dataclass(frozen=True)
class Duel:
    verdict: str            # slower, faster, same (no loss) or undecided
    change: Change
    rough: Change           # at TOLERANCE_CONFIDENCE, which is what users see
    old: list[float]
    new: list[float]
    needed: int             # samples of each that would decide

    @property
    def size(self) -> float:
        return math.log(self.change.ratio)

    def rules_out(self, size: float) -> bool:
        """Whether the change is surely smaller than that one."""
        return (self.rough.low > math.exp(size) if math.copysign(1, size) < 0
                else self.rough.high < math.exp(size))

    @property
    def advice(self) -> str:
        return (f"about {self.needed} more samples of each would decide: run "
                f"again with --max-samples {self.needed}")


def _verdict(change: Change, rough: Change, bound: float) -> str:
    if change.high < 1 and rough.high < bound:
        return "slower"
    if change.low > 1 and rough.low > 1 / bound:
        return "faster"
    return "same" if rough.low >= bound else "undecided"


def _needed(change: Change, rough: Change, bound: float) -> int:
    """The truth is taken to lie one standard error further from the bound."""
    quantile = NormalDist().inv_cdf
    tolerated = quantile(0.5 + TOLERANCE_CONFIDENCE / 200)
    error = math.log(rough.high / rough.low) / 2 / tolerated
    if not error:
        return change.samples
    size = math.log(change.ratio)
    factor = (tolerated + BAD_LUCK) / (abs(size - math.log(bound)) / error + 1)
    if change.ratio < bound:
        factor = max(factor, (quantile(0.5 + change.confidence / 200)
                              + BAD_LUCK) / (-size / error + 1))
    return 10 * math.ceil(change.samples * max(factor ** 2, 1.5) / 10)


def _predictions(times: list[int], samples: list[list[float]],
                 lower_is_better: bool) -> Iterator[list[float]]:
    """Costs may multiply, add up in the figure or in its inverse, or overlap.
    """
    rounds = [list(zip(times, values)) for values in zip(*samples)]
    product = [math.prod(value ** n for n, value in one) for one in rounds]
    yield product
    if len(times) == 1:
        return
    for power in 1, -1:
        sums = [sum(n * value ** power for n, value in one) for one in rounds]
        if min(sums) > 0:
            yield [value ** power for value in sums]
    worst = max if lower_is_better else min
    slowest = worst((values for n, values in zip(times, samples) if n > 0),
                    key=median)
    if worst(slowest, product, key=median) is product:
        yield slowest


def _nearest(predictions: list[list[float]], new: list[float]) -> list[float]:
    """Between two predictions, anything is as predicted."""
    low, high = (pick(predictions, key=median) for pick in (min, max))
    middle = min(max(median(new), median(low)), median(high))
    nearest = min(predictions, key=lambda values: abs(median(values) - middle))
    return [value * middle / median(nearest) for value in nearest]


def fight(lab: Lab, before: Sum, commit: str, confidence: float,
          first: int, since: int) -> Iterator[Duel]:
    """Yields the state of things at each look, up to --max-samples.

    In each round, the samples of `before` give one prediction. Where it could
    be made in several ways, the change is from the nearest.
    """
    bound = 1 - lab.tolerance / 100
    for rounds in lab.interleave([*before, commit], since, first):
        # The good end may have had samples for other reasons meanwhile.
        new, *others = (lab.values(name, since)[-rounds:]
                        for name in (commit, *before))
        old = _nearest(list(_predictions(
            list(before.values()), others, lab.gauge.lower_is_better)), new)
        change, rough = (lab.change(old, new, level)
                         for level in (confidence, TOLERANCE_CONFIDENCE))
        yield Duel(_verdict(change, rough, bound), change, rough, old, new,
                   _needed(change, rough, bound))
