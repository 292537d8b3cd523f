# SPDX-License-Identifier: GPL-2.0
"""Jobs that run guest/flows/, which keeps QPs and TCP connections busy."""
import dataclasses
from collections.abc import Callable

from . import OUTPUT, ROOT, TCP, programs
from .perftest import MIB
from .schedule import Job, Reading
from .trace import Trace

LIBRARY = ROOT / "tests/verbs/lib"
# In place of a size, this marks the reading that every job has.
DIED = -1


def build() -> None:
    programs.build(OUTPUT / "flows",
                   [*sorted((ROOT / "scripts/bench/guest/flows").glob("*.c")),
                    LIBRARY / "end.c", LIBRARY / "check.c"],
                   ["-D_GNU_SOURCE", "-Wno-unused-parameter", f"-I{LIBRARY}"])


@dataclasses.dataclass(frozen=True)
class Run:
    """`figures` gives its readings, each with a unit."""
    name: str
    path: str
    seconds: float
    figures: Callable[[Trace], list[tuple[float, str]]]
    verb: str = "write"
    flows: int = 1
    rivals: int = 0             # TCP connections beside those
    size: int = MIB
    depth: int = 16
    tick: float = 0.5
    enough: int = 0             # messages for each flow, to end early
    event: str = "none"         # a function of guest/flows.sh
    event_at: float = 0

    def test(self, contestant: str) -> str:
        """TCP has no verbs, so one run of it stands beside both."""
        return self.name if contestant == TCP else f"{self.name} {self.verb}"

    def job(self, contestant: str) -> Job:
        def parse(lines: list[str]) -> list[Reading]:
            trace = Trace.parse(lines)
            return [Reading(DIED, trace.dead, "flows"),
                    *(Reading(n, *figure)
                      for n, figure in enumerate(self.figures(trace)))]

        qps = 0 if contestant == TCP else self.flows
        return Job(self.test(contestant),
                   f"flows {self.path} {self.event} {self.event_at} "
                   f"{self.verb} {qps} {self.flows + self.rivals - qps} "
                   f"{self.size} {self.depth} {self.seconds * 1000:.0f} "
                   f"{self.tick * 1000:.0f} {self.enough}", parse,
                   zero_counts=True)
