# SPDX-License-Identifier: GPL-2.0
"""Interleaving the contestants' jobs in one boot."""
import dataclasses
import math
import sys
import time
from collections.abc import Callable

from . import BenchError, guest
from .samples import Results, Sample

CLOCK = "clock"
ROUND_TIMEOUT = 500


@dataclasses.dataclass(frozen=True)
class Reading:
    size: int
    value: float
    unit: str
    iterations: int | None = None


@dataclasses.dataclass(frozen=True)
class Job:
    """A step for the guest. One without a parser only prepares for others."""
    test: str
    step: str
    parse: Callable[[list[str]], list[Reading]] | None = None


def use(driver: str) -> Job:
    return Job("loading", f"use {driver}")


def interleave(jobs: dict[str, list[Job]],
               rounds: int) -> list[tuple[int, str, Job]]:
    """Reverse the order in every other round, so that none is always first."""
    plan: list[tuple[int, str, Job]] = []
    for number in range(1, rounds + 1):
        for contestant in list(jobs)[::1 if number % 2 else -1]:
            plan += [(number, contestant, job) for job in jobs[contestant]]
    return plan


def record(results: Results, number: int, contestant: str, job: Job,
           lines: list[str]) -> None:
    if not job.parse:
        return
    readings = job.parse(lines)
    if not readings:
        raise BenchError("\n".join([f"no result from '{job.step}'", *lines]))
    for reading in readings:
        # perftest prints 0 or inf when its clock calibration was disturbed.
        if 0 < reading.value < math.inf:
            results.samples.append(Sample(job.test, contestant, number,
                                          **dataclasses.asdict(reading)))
        else:
            results.discarded += 1


def measure(jobs: dict[str, list[Job]], rounds: int, kernel: str, driver: str,
            budget: int | None = None) -> Results:
    """Run each contestant's jobs once a round, showing progress on stderr.

    A round that would end after `budget` seconds is not started.
    """
    plan = interleave(jobs, rounds)
    if budget:
        length = len(plan) // rounds
        for done in range(rounds - 1, 0, -1):
            check = Job(CLOCK, f"stop_after {budget * done // (done + 1)}")
            plan.insert(done * length, (done, "", check))
    steps = ["uname -r", "accelerator", *(job.step for _, _, job in plan)]
    start = time.monotonic()
    outputs = guest.run_steps(steps, kernel, driver,
                              timeout=120 + ROUND_TIMEOUT * rounds)
    results = Results(rounds, kernel=next(outputs)[-1],
                      emulated=next(outputs)[-1] != "kvm")
    for number, contestant, job in plan:
        if job.parse:
            minutes, seconds = divmod(int(time.monotonic() - start), 60)
            print(f"[{minutes}:{seconds:02}] round {number} of {rounds}, "
                  f"{contestant}: {job.test}", file=sys.stderr, flush=True)
        lines = next(outputs)
        if job.test == CLOCK and lines:
            print("No time for another round on this machine.",
                  file=sys.stderr)
            results.rounds = number
            break
        record(results, number, contestant, job, lines)
    # The launcher's verdict on the kernel log comes last.
    for _ in outputs:
        pass
    return results
