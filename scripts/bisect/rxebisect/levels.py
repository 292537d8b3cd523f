# SPDX-License-Identifier: GPL-2.0
"""What the samples so far say of each commit's speed.

A level is the logarithm of a speed, against the good end's. The changes that a
commit contains then add up to its level. These estimates only steer a search:
what it reports is measured afresh, and judged by rxe-bench.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist, fmean, median, variance

# In standard deviations.
OUTLIER = 3
CLEAR = 3
FEW_DIFFERENCES = 8


class Sum(dict[str, int]):
    """Of the levels of commits, each so many times."""

    def __add__(self, other: "Sum") -> "Sum":
        return Sum({name: times for name in {**self, **other}
                    if (times := self.get(name, 0) + other.get(name, 0))})

    def __mul__(self, factor: int) -> "Sum":
        return Sum({name: times * factor for name, times in self.items()})

    def __sub__(self, other: "Sum") -> "Sum":
        return self + other * -1


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    def differs(self, other: float, by: float) -> bool:
        """By more than that, and than noise can explain."""
        return abs(self.value - other) > max(by, CLEAR * self.error)


class Levels:
    def __init__(self, readings: dict[str, list[float]],
                 least_noise: float) -> None:
        self.readings = readings
        self.least_noise = least_noise
        self.caution = 1.0      # grows on a machine that keeps drifting

    def __contains__(self, commit: str) -> bool:
        return commit in self.readings

    def count(self, commit: str) -> int:
        return len(self.readings.get(commit, ()))

    def noise(self) -> float:
        """One sample's standard deviation, pooled over all commits."""
        steps = sorted(abs(new - old) for values in self.readings.values()
                       for old, new in pairwise(values))
        if len(steps) >= FEW_DIFFERENCES:
            usual = steps[len(steps) * 3 // 4] / NormalDist().inv_cdf(7 / 8)
            steps = [step for step in steps if step <= OUTLIER * usual]
        # Few samples may agree by luck.
        square = (fmean(step ** 2 / 2 for step in steps)
                  * (1 + 2 / len(steps)) if steps else 0)
        return max(math.sqrt(square), self.least_noise) * self.caution

    def _centre(self, commit: str, noise: float) -> tuple[float, float]:
        """And its variance."""
        values = self.readings[commit]
        middle = median(values)
        kept = [value for value in values
                if abs(value - middle) <= OUTLIER * noise] or values
        spread = variance(kept) if kept[1:] else 0
        return fmean(kept), max(noise ** 2, spread) / len(kept)

    def of(self, terms: Sum) -> Estimate:
        noise = self.noise()
        value = square = 0.0
        for commit, times in terms.items():
            centre, own = self._centre(commit, noise)
            value += times * centre
            square += times ** 2 * own
        return Estimate(value, math.sqrt(square))

    def between(self, old: str, new: str) -> float:
        return self.of(Sum({new: 1}) - Sum({old: 1})).value
