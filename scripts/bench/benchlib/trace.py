# SPDX-License-Identifier: GPL-2.0
"""What the step "flows" of guest/flows.sh prints, and the rates in it."""
import dataclasses
import json


@dataclasses.dataclass
class Trace:
    """Times are in seconds from the start. Lists by flow have QPs first."""
    times: list[float]
    arrived: list[list[int]]    # bytes, by time and then by flow
    waits: list[float]          # each flow's longest
    dead: int
    others: dict[str, str]      # what an event printed, by its first word
    start: float

    @classmethod
    def parse(cls, lines: list[str]) -> "Trace":
        ticks = [line.split()[1:] for line in lines if line.startswith("at ")]
        others = {word: rest for word, _, rest
                  in (line.partition(" ") for line in lines)}
        waits = list(map(float, others["waits"].split()))
        if len(ticks) < 2 or any(len(t) != 1 + len(waits) for t in ticks):
            raise ValueError("its timeline is incomplete")
        start = float(ticks[0][0])
        return cls([float(tick[0]) - start for tick in ticks],
                   [list(map(int, tick[1:])) for tick in ticks], waits,
                   sum(map(int, others["dead"].split())), others, start)

    @property
    def event(self) -> float:
        return float(self.others["event"]) - self.start

    @property
    def queued(self) -> int:
        return int(json.loads(self.others["queue"])[0]["qlen"])

    def rates(self, start: float, end: float | None = None) -> list[float]:
        """Each flow's bytes a second, between the ticks nearest to those."""
        first, last = (min(range(len(self.times)),
                           key=lambda n: abs(self.times[n] - time))
                       for time in (start, end or self.times[-1]))
        if first >= last or (end or 0) > self.times[-1]:
            raise ValueError(f"its timeline lacks the time from {start:.2f} s")
        seconds = self.times[last] - self.times[first]
        return [(after - before) / seconds for before, after
                in zip(self.arrived[first], self.arrived[last])]
