# SPDX-License-Identifier: GPL-2.0
"""Measured values, and the file that keeps them."""
import dataclasses
import json
import time
from pathlib import Path

from . import OUTPUT
from .compare import Spread, spread

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Sample:
    test: str
    contestant: str
    round: int
    size: int
    value: float
    unit: str
    iterations: int | None


@dataclasses.dataclass(frozen=True)
class Failure:
    test: str
    contestant: str
    round: int
    output: str


@dataclasses.dataclass
class Results:
    rounds: int
    kernel: str = ""
    emulated: bool = True
    accelerator: str = ""       # uml, kvm or tcg
    cpus: int = 0
    cpu_model: str = ""
    samples: list[Sample] = dataclasses.field(default_factory=list)
    discarded: int = 0
    failures: list[Failure] = dataclasses.field(default_factory=list)

    def by_round(self, test: str, contestant: str,
                 size: int) -> dict[int, float]:
        return {s.round: s.value for s in self.samples
                if (s.test, s.contestant, s.size) == (test, contestant, size)}

    def value(self, test: str, contestant: str, size: int) -> Spread | None:
        return spread(self.by_round(test, contestant, size))

    def save(self, name: str) -> Path:
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        path = OUTPUT / f"{name}-{stamp}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        record = {"format_version": FORMAT_VERSION, "benchmark": name,
                  **dataclasses.asdict(self)}
        path.write_text(json.dumps(record, indent=1, allow_nan=False) + "\n")
        return path
