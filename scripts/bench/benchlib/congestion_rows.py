# SPDX-License-Identifier: GPL-2.0
"""The rows on congested, lossy and changing paths: their runs and goals."""
import dataclasses

from .flows import DIED, Run
from .perftest import MIB
from .trace import Trace

VERBS = ["write", "read"]
SMALL = 64 * 1024
INCAST_LINK, RIVAL_LINKS = 25, [100, 40]    # in Mbit/s, as in guest/paths.sh
SETTLE = 5                                  # seconds, on a longer path
# From a spike's start: the time over which the rate after it is taken.
AFTER_SPIKE = (0.16, 0.36)
MOST_TURNS = 10

Figures = list[tuple[float, str]]


@dataclasses.dataclass(frozen=True)
class Line:
    """One reading of a run, or its ratio to the first reading of another."""
    name: str
    run: Run
    reading: int = 0
    over: Run | None = None
    over_tcp: bool = False      # TCP's run of `over`, and not one's own
    must: float | None = None
    aim: float | None = None
    at_most: bool = False
    percent: bool = False


@dataclasses.dataclass(frozen=True)
class Row:
    text: str
    lines: list[Line]
    with_tcp: bool = True
    # Whether its goals hold on a CPU too slow to fill the path.
    any_cpu: bool = False

    def runs(self) -> list[Run]:
        return list(dict.fromkeys(line.run for line in self.lines))


def speed(rate: float) -> tuple[float, str]:
    return rate / MIB, "MiB/s"


def share(rate: float, mbits: float) -> tuple[float, str]:
    return rate * 8 / (mbits * 1e6), "share"


def quotient(top: float, bottom: float) -> float:
    """What is measured against a flow that stood still counts for nothing."""
    return top / bottom if bottom else 0


def steady(name: str, path: str, verb: str, skip: float,
           seconds: float) -> Run:
    return Run(name, path, skip + seconds,
               lambda trace: [speed(trace.rates(skip)[0])], verb)


def rate_line(run: Run) -> Line:
    return Line(f"{run.name}, {run.verb}: MiB/s", run)


def incast(qps: int, verb: str, seconds: int) -> list[Line]:
    def figures(trace: Trace) -> Figures:
        rates = trace.rates(2)
        return [share(sum(rates), INCAST_LINK),
                share(min(rates), INCAST_LINK / len(rates))]

    run = Run(f"incast{qps}", "incast", 2 + seconds, figures, verb, flows=qps,
              size=SMALL, depth=8, tick=1)
    name = f"{run.name}, {verb}"
    return [died(run),
            Line(f"{name}: all / link", run, 0, must=0.8, percent=True),
            Line(f"{name}: slowest / its share", run, 1, must=0.25,
                 percent=True)]


def died(run: Run) -> Line:
    return Line(f"{run.name}, {run.verb}: died", run, DIED, must=0,
                at_most=True)


def longer() -> list[Line]:
    def figures(trace: Trace) -> Figures:
        end = trace.event + SETTLE
        return [speed(trace.rates(end - 1, end)[0])]

    new = steady("rtt40", "rtt40", "write", 3, 2)
    old = Run("longer", "rtt2", SETTLE + 1.5, figures, tick=0.05,
              event="lengthen", event_at=1)
    return [rate_line(new), rate_line(old),
            Line("longer, write / rtt40", old, over=new, must=0.8,
                 percent=True)]


def reorder(verb: str) -> list[Line]:
    ordered, reordered = (steady(path, path, verb, 0.5, 1.5)
                          for path in ("ordered", "reorder"))
    return [rate_line(ordered), rate_line(reordered),
            Line(f"reorder, {verb} / ordered", reordered, over=ordered,
                 must=0.85, percent=True)]


def far(verb: str) -> list[Line]:
    run = steady("far", "far", verb, 2, 6)
    return [rate_line(run),
            Line(f"far, {verb} / TCP", run, over=run, over_tcp=True, must=1)]


LOSS_FREE = steady("loss0", "loss0", "write", 0.5, 1)


def loss(path: str, must: float, aim: float) -> list[Line]:
    run = steady(path, path, "write", 0.5, 1)
    return [rate_line(LOSS_FREE), rate_line(run),
            Line(f"{path} / loss0", run, over=LOSS_FREE, must=must, aim=aim,
                 percent=True)]


def turn_figures(trace: Trace) -> Figures:
    total = sum(trace.rates(0))
    turns_a_second = total / (len(trace.waits) * MIB)
    return [speed(total), (max(trace.waits), "s"),
            (max(trace.waits) * turns_a_second, "turns"),
            (trace.times[-1] * turns_a_second, "turns")]


def turns(verb: str) -> list[Line]:
    """Where the poster's CPU also receives, a post returns only when its
    message has arrived, and the QPs are never busy together."""
    run = Run("turns", "steered", 30, turn_figures, verb, flows=1000, tick=1,
              enough=MOST_TURNS + 1)
    name = f"turns, {verb}"
    return [rate_line(run), Line(f"{name}: longest wait, s", run, 1),
            Line(f"{name}: longest wait / turn", run, 2, must=MOST_TURNS,
                 at_most=True),
            # In a shorter run, no wait could be too long.
            Line(f"{name}: the run / turn", run, 3, must=MOST_TURNS)]


def rival(mbits: int) -> list[Line]:
    run = Run(f"rival{mbits}", f"rival{mbits}", 8,
              lambda trace: [share(rate, mbits) for rate in trace.rates(2)],
              rivals=1)
    return [Line(f"{run.name}: {whose} / link", run, n, must=1 / 3,
                 percent=True) for n, whose in enumerate(["QP", "its rival"])]


def spike_figures(trace: Trace) -> Figures:
    before, after = (trace.rates(trace.event + start, trace.event + end)[0]
                     for start, end in ((-0.5, -0.02), AFTER_SPIKE))
    figures = [speed(before), (quotient(after, before), "share"),
               (trace.queued, "packets")]
    if "resent" in trace.others:
        figures.append((int(trace.others["resent"]) / max(trace.queued, 1),
                        "share"))
    return figures


def spike(verb: str) -> list[Line]:
    run = Run("spike", "spike", 2.5, spike_figures, verb, size=SMALL, depth=4,
              tick=0.01, event="spike", event_at=1)
    name = f"spike, {verb}"
    return [rate_line(run),
            Line(f"{name}: rate after / before", run, 1, must=0.8,
                 percent=True),
            Line(f"{name}: packets in flight", run, 2),
            Line(f"{name}: resent / in flight", run, 3, must=0.1,
                 at_most=True, percent=True)]


ROWS = {
    "incast": Row("64 and 256 QPs of 64 KiB messages, into 25 Mbit/s",
                  [line for qps, seconds in ((64, 4), (256, 10))
                   for verb in VERBS for line in incast(qps, verb, seconds)]),
    "longer": Row("a QP's fifth second after rtt2 has become rtt40, against "
                  "a new QP", longer()),
    "reorder": Row("one QP on the path reorder, against ordered",
                   [line for verb in VERBS for line in reorder(verb)]),
    "far": Row("one QP on the path far, against TCP",
               [line for verb in VERBS for line in far(verb)]),
    "loss1": Row("one QP on the path loss1, against loss0",
                 loss("loss1", 0.8, 0.95), any_cpu=True),
    "loss5": Row("one QP on the path loss5, against loss0",
                 loss("loss5", 0.5, 0.6), any_cpu=True),
    "turns": Row("1,000 QPs on steered, for 11 turns or 30 s; in a turn, "
                 "each could complete one message of 1 MiB",
                 [line for verb in VERBS for line in turns(verb)],
                 with_tcp=False),
    "rival": Row("one QP beside one TCP flow, on rival100 and rival40",
                 [line for mbits in RIVAL_LINKS for line in rival(mbits)]),
    "spike": Row("one QP, whose data is once held up for 150 ms",
                 [line for verb in VERBS for line in spike(verb)]),
}
