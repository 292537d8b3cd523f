# SPDX-License-Identifier: GPL-2.0
"""What is measured on a booted kernel, wherever that runs."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from . import Fatal, Untestable, bench
from .bench import Record
from .kernel import Variant
from .rig import Built, Gauge, Reading

MIB = 1 << 20
COUNTED_BYTES = 16 * MIB


@dataclass(frozen=True)
class Workload:
    verb: str
    latency: bool
    size: int
    instructions: bool

    @classmethod
    def parse(cls, test: str, size: int, metric: str) -> "Workload":
        named = re.fullmatch(
            r"(?:ib_)?(send|write|read|atomic)(?:_(bw|lat))?", test)
        if not named:
            raise Fatal(f"--test: '{test}' is not send, write, read or "
                        "atomic, or a program such as ib_write_lat")
        workload = cls(named[1], named[2] == "lat",
                       8 if named[1] == "atomic" else size,
                       metric == "instructions")
        if workload.instructions and workload.latency:
            raise Fatal("--metric instructions is by the byte: drop _lat")
        return workload

    @property
    def program(self) -> str:
        return f"ib_{self.verb}_{'lat' if self.latency else 'bw'}"

    def rxe_bench(self, name: str, *options: str) -> str:
        """A part for target/measure."""
        return ":".join([name, self.verb, f"-s{self.size}", *options,
                         *["--latency"] * self.latency])

    def sample(self) -> str:
        if self.instructions:
            messages = min(max(COUNTED_BYTES // self.size, 4), 4000)
            # Under some configs the count varies from run to run.
            return self.rxe_bench("count", "--one-thread", f"-n{messages}",
                                  "--confidence=99,0.5", "--runs=3,30")
        size = [] if self.verb == "atomic" else [f"-s{self.size}"]
        return ":".join(["perftest", self.program, *size])


class KernelGauge(Gauge):
    """A boot is a sample."""

    def __init__(self, workload: Workload, variants: Mapping[str, Variant],
                 append: list[str]) -> None:
        self.workload = workload
        self.variants = variants
        self.append = append
        self.lower_is_better = workload.latency or workload.instructions
        self.unit = "usec" if workload.latency else "MiB/s"
        self.description = f"{workload.program} at {workload.size} bytes"
        if workload.instructions:
            self.unit = "instructions a byte"
            self.description = (f"rxe-bench {workload.verb} --one-thread at "
                                f"{workload.size} bytes, under QEMU's icount")

    @abstractmethod
    def boot(self, built: Built, append: list[str], parts: list[str]) -> str:
        """Returns what target/measure prints for `parts`."""

    def _parts(self, subject: str, built: Built,
               parts: list[str]) -> dict[str, str]:
        own = self.variants.get(subject, Variant()).append
        pieces = re.split(r"^#: (\w+)\n",
                          self.boot(built, [*self.append, own], parts),
                          flags=re.MULTILINE)
        return dict(zip(pieces[1::2], pieces[2::2]))

    def measure(self, subject: str, built: Built, describe: bool) -> Reading:
        if self.workload.instructions:
            text = self._parts(subject, built,
                               [self.workload.sample()])["count"]
            # The guest's clock advances a nanosecond for each instruction.
            return Reading(1e9 / MIB / bench.figure(text), json.loads(text))

        record = "record:--one-thread:-s2:-n1:--runs=1"
        said = self._parts(subject, built,
                           [self.workload.sample(), *[record] * describe])
        return Reading(bench.figure(said["perftest"]),
                       json.loads(said["record"]) if describe else None)

    def profile(self, subject: str, built: Built) -> Record | None:
        options = ["--one-thread"] * self.workload.instructions
        part = self.workload.rxe_bench("profile", "--profile", "--runs=3",
                                       *options)
        try:
            record: Record = json.loads(
                self._parts(subject, built, [part])["profile"])
        except Untestable:
            return None
        return record
