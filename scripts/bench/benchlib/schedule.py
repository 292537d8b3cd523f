# SPDX-License-Identifier: GPL-2.0
"""Interleaving the contestants' jobs in one boot."""
import contextlib
import dataclasses
import math
import sys
import time
from collections.abc import Callable

from . import BenchError, compare, guest
from .samples import Failure, Results, Sample

CLOCK, LOADING = "clock", "loading"
FAILED = "#: failed"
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
    zero_counts: bool = False   # a reading of 0 is a result, and no mishap


Plan = list[tuple[int, str, Job]]


def use(driver: str) -> Job:
    return Job(LOADING, f"use {driver}")


def interleave(jobs: dict[str, list[Job]], rounds: int) -> Plan:
    """Reverse the order in every other round, so that none is always first."""
    plan: Plan = []
    for number in range(1, rounds + 1):
        for contestant in list(jobs)[::1 if number % 2 else -1]:
            plan += [(number, contestant, job) for job in jobs[contestant]]
    return plan


def note_failure(results: Results, failure: Failure) -> None:
    print(f"{failure.contestant} failed in {failure.test}:\n{failure.output}",
          file=sys.stderr, flush=True)
    results.failures.append(failure)


def record(results: Results, number: int, contestant: str, job: Job,
           lines: list[str]) -> None:
    if not job.parse:
        return
    if FAILED in lines:
        note_failure(results,
                     Failure(job.test, contestant, number, "\n".join(lines)))
        return
    try:
        readings = job.parse(lines)
        if not readings:
            raise ValueError("it has no figure")
    except (ValueError, KeyError) as error:
        raise BenchError("\n".join([f"no result from '{job.step}': {error}",
                                    *lines])) from None
    for reading in readings:
        # perftest prints 0 or inf when its clock calibration was disturbed.
        if job.zero_counts or 0 < reading.value < math.inf:
            results.samples.append(Sample(job.test, contestant, number,
                                          **dataclasses.asdict(reading)))
        else:
            results.discarded += 1


def boot(results: Results, plan: Plan, done: Plan, machine: guest.Machine,
         driver: str, timeout: int | None = None) -> None:
    """Run the plan in one guest, adding each job to `done` as it ends."""
    steps = ["uname -r", "machine", *(job.step for _, _, job in plan)]
    start = time.monotonic()
    outputs = guest.run_steps(steps, machine, driver,
                              timeout or 120 + ROUND_TIMEOUT * results.rounds)
    with contextlib.closing(outputs):
        results.kernel = next(outputs)[-1]
        results.accelerator, cpus, results.cpu_model = next(outputs)[-3:]
        results.cpus = int(cpus)
        results.emulated = results.accelerator == "tcg"
        for number, contestant, job in plan:
            if job.parse:
                minutes, seconds = divmod(int(time.monotonic() - start), 60)
                print(f"[{minutes}:{seconds:02}] round {number} of "
                      f"{results.rounds}, {contestant}: {job.test}",
                      file=sys.stderr, flush=True)
            lines = next(outputs)
            if job.test == CLOCK and lines:
                print("No time for another round on this machine.",
                      file=sys.stderr)
                results.rounds = number
                break
            record(results, number, contestant, job, lines)
            done.append((number, contestant, job))
        # The launcher's verdict on the kernel log comes last.
        for _ in outputs:
            pass


def measure(jobs: dict[str, list[Job]], rounds: int, machine: guest.Machine,
            driver: str, budget: int | None = None,
            fallible: str | None = None) -> Results:
    """Run each contestant's jobs once a round, showing progress on stderr.

    A round that would end after `budget` seconds is not started. If the guest
    fails while the driver `fallible` is loaded, a second boot runs the rounds
    that had not begun, without that driver.
    """
    compare.build()
    plan = interleave(jobs, rounds)
    if budget:
        length = len(plan) // rounds
        for past in range(rounds - 1, 0, -1):
            check = Job(CLOCK, f"stop_after {budget * past // (past + 1)}")
            plan.insert(past * length, (past, "", check))
    results = Results(rounds)
    done: Plan = []
    try:
        boot(results, plan, done, machine, driver)
    except BenchError as error:
        loaded = [name for _, name, job in done if job.test == LOADING]
        if fallible is None or not loaded:
            raise
        if len(done) == len(plan):
            # The log does not say which driver it was; keep the readings.
            note_failure(results, Failure("its log", "the kernel", rounds,
                                          str(error)))
            return results
        if loaded[-1] != fallible:
            raise
        number, _, job = plan[len(done)]
        note_failure(results, Failure(f"{job.test} (and left the run)",
                                      fallible, number, str(error)))
        rest = [(n, name, job) for n, name, job in plan
                if n > number and name != fallible]
        if rest:
            boot(results, rest, [], machine, driver)
    return results
