# SPDX-License-Identifier: GPL-2.0
"""Stock perftest on one device: our driver beside the distribution's.

By default this runs ib_send_bw -F -a and prints it by message size; then
rxe-bench plots the same sizes. With --targets it measures the project's speed
goals, and exits with 3 if one that must be reached is missed. The samples and
the plot are kept in build/bench/.
"""
import argparse
import dataclasses
from functools import partial

from . import (DISTRO, OURS, goals, guest, limits, options, perftest, plot,
               schedule, table)
from .compare import Spread, ratio
from .goals import Goal
from .guest import Machine
from .limits import LIMIT
from .perftest import MIB, SWEEP_SIZES
from .samples import Results
from .schedule import Job

SMALL = 64
SMALL_SIZES = 2048
BUDGET_SECONDS = 150
EMULATED_BUDGET_SECONDS = 420
BULK_ROWS = ["send", "write", "read"]


@dataclasses.dataclass(frozen=True)
class Sweep:
    """The slow driver cannot repeat the large sizes as often as ours.

    A few small messages would measure only the start-up, so it runs twice:
    like ours up to the size `split`, then `slow_count` times for the rest.
    With `small_count`, both first repeat the sizes up to SMALL_SIZES that
    often: a few hundred of those are over within one scheduler tick.
    """
    test: str
    mtu: int
    count: int
    split: int
    slow_count: int
    small_count: int = 0

    def jobs(self, driver: str) -> list[Job]:
        job = partial(perftest.sweep, self.test, self.mtu)
        small = SMALL_SIZES if self.small_count else 0
        jobs = [job(self.small_count, until=small)] if small else []
        if driver == OURS or self.slow_count == self.count:
            return [*jobs, job(self.count, above=small)]
        return [*jobs, job(self.count, above=small, until=self.split),
                job(self.slow_count, above=self.split)]


STOCK_SWEEP = Sweep("ib_send_bw -F -a", 4096, 1000, 65536, 1000)
EMULATED_SWEEP = dataclasses.replace(STOCK_SWEEP, slow_count=30)
SWEEPS = [Sweep("sweep4096", 4096, 300, 65536, 5, 5000),
          Sweep("sweep1024", 1024, 300, 16384, 5, 5000)]
ROWS = [*BULK_ROWS, "rate", "latency", *(sweep.test for sweep in SWEEPS)]


def target_jobs(driver: str, rows: list[str], machine: Machine) -> list[Job]:
    """The counts give each driver about a second of traffic."""
    fast = driver == OURS
    count = (1000 if fast else 40) * (1 if machine.emulated else perftest.LIST)
    jobs = [perftest.bulk(row, row, count, not machine.emulated)
            for row in BULK_ROWS]
    jobs += [perftest.rate("rate", "ib_send_bw", SMALL,
                           100000 if fast else 10000),
             perftest.latency("latency", "ib_send_lat", SMALL,
                              10000 if fast else 1000)]
    for sweep in SWEEPS:
        jobs += sweep.jobs(driver)
    return [job for job in jobs if job.test in rows]


def limit_jobs(rows: list[str]) -> list[Job]:
    jobs = ([limits.speed(limits.MEMCPY, [MIB])]
            if set(rows) & set(BULK_ROWS) else [])
    return jobs + ([limits.verbs_call()] if "rate" in rows else [])


def speedup(results: Results, test: str, size: int) -> Spread | None:
    return ratio(results.by_round(test, OURS, size),
                 results.by_round(test, DISTRO, size))


def show_sweep(results: Results, sweep: Sweep, with_memcpy: bool) -> None:
    header = ["size", OURS, "", DISTRO, "", "ratio", ""]
    rows = [[table.size_name(size),
             *table.cells(results.value(sweep.test, OURS, size)),
             *table.cells(results.value(sweep.test, DISTRO, size)),
             *table.cells(speedup(results, sweep.test, size), "x")]
            for size in SWEEP_SIZES]
    if with_memcpy:
        header.append("memcpy")
        for row, size in zip(rows, SWEEP_SIZES):
            row.append(table.median(results.value(limits.MEMCPY, LIMIT, size)))
    small = (f" ({sweep.small_count} up to {table.size_name(SMALL_SIZES)})"
             if sweep.small_count else "")
    fewer = (f" Above {table.size_name(sweep.split)} the distribution's "
             f"driver (distro) gets only {sweep.slow_count}, to save time."
             if sweep.slow_count != sweep.count else "")
    table.note(f"ib_send_bw -F -a at RoCE MTU {sweep.mtu}, in MiB/s "
               f"(perftest's MB/sec), {sweep.count} iterations a size"
               f"{small}.{fewer}")
    table.show(header, rows, ">><><><>")


def show_figures(results: Results, rows: list[str]) -> None:
    figures = [(row, f"ib_{row}_bw, 1 MiB (MiB/s)", MIB, limits.MEMCPY, MIB)
               for row in BULK_ROWS]
    figures += [("rate", "ib_send_bw, 64 B (1/s)", SMALL, limits.VERBS_CALL,
                 0),
                ("latency", "ib_send_lat, 64 B (us)", SMALL, "", 0)]
    lines = [[name, *table.cells(results.value(row, OURS, size)),
              *table.cells(results.value(row, DISTRO, size)),
              *table.cells(results.value(limit, LIMIT, limit_size))]
             for row, name, size, limit, limit_size in figures if row in rows]
    if lines:
        table.note("The limits are memcpy, and an empty verbs system call. "
                   "Each driver gets iterations for about a second.")
        table.show(["", OURS, "", DISTRO, "", LIMIT, ""], lines, "<><><><")


def row_goals(results: Results, row: str) -> list[Goal]:
    if row in BULK_ROWS:
        share = ratio(results.by_round(row, OURS, MIB),
                      results.by_round(limits.MEMCPY, LIMIT, MIB))
        return [Goal(f"{row} 1 MiB / distro", speedup(results, row, MIB), 12),
                Goal(f"{row} 1 MiB / memcpy", share, 0.7, 0.9, percent=True)]
    if row == "rate":
        share = ratio(results.by_round(row, OURS, SMALL),
                      results.by_round(limits.VERBS_CALL, LIMIT, 0))
        return [Goal("64 B rate / distro", speedup(results, row, SMALL), 4),
                Goal("64 B rate / empty verbs calls", share, aim=0.5,
                     percent=True)]
    if row == "latency":
        return [Goal("distro's 64 B latency / ours",
                     ratio(results.by_round(row, DISTRO, SMALL),
                           results.by_round(row, OURS, SMALL)), 4, 10)]
    ratios = {size: value for size in SWEEP_SIZES
              if (value := speedup(results, row, size))}
    if len(ratios) < len(SWEEP_SIZES):
        return [Goal(f"{row} / distro, every size", None, 3)]
    worst = min(ratios, key=lambda size: ratios[size].median)
    return [Goal(f"{row} / distro, worst size ({table.size_name(worst)})",
                 ratios[worst], 3)]


def show_targets(results: Results, rows: list[str], machine: Machine) -> bool:
    """Return whether a goal that must be reached was missed."""
    for sweep in SWEEPS:
        if sweep.test in rows:
            show_sweep(results, sweep, with_memcpy=False)
    show_figures(results, rows)
    judged = []
    for row in rows:
        distorted = machine.emulated if row in BULK_ROWS else machine.is_uml
        found = row_goals(results, row)
        judged += goals.only_shown(found) if distorted else found
    goals.show(judged)
    return any(goal.missed() for goal in judged)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", action="store_true",
                        help="measure the speed goals")
    parser.add_argument("--rounds", type=int, metavar="N",
                        help="default: 5 with --targets, else 3 or as many "
                        "as fit in a few minutes")
    parser.add_argument("--only", metavar="ROW,...",
                        help="with --targets, some of: " + ", ".join(ROWS))
    options.add_common(parser)
    args = parser.parse_args()
    args.hurry = args.rounds is None
    if args.rounds is None:
        args.rounds = 5 if args.targets else 3
    if args.only is not None and not args.targets:
        parser.error("--only needs --targets")
    options.check_common(parser, args, ROWS)
    return args


def run_targets(args: argparse.Namespace, drivers: list[str]) -> int:
    missed = False
    for machine, rows in guest.by_machine(args, args.rows, BULK_ROWS).items():
        jobs = {}
        for driver in drivers:
            jobs[driver] = [schedule.use(driver),
                            *target_jobs(driver, rows, machine)]
            # Second, so that it runs beside the driver it is compared with.
            jobs.setdefault(LIMIT, limit_jobs(rows))
        results = schedule.measure(jobs, args.rounds, machine, drivers[0])
        missed |= show_targets(results, rows, machine)
        table.show_method(results)
        print(f"Samples: {results.save('loopback-targets')}")
    return 3 if missed else 0


def run_sweep(args: argparse.Namespace, drivers: list[str]) -> int:
    machine = Machine.of(args)
    sweep, budget = ((EMULATED_SWEEP, EMULATED_BUDGET_SECONDS)
                     if machine.emulated else (STOCK_SWEEP, BUDGET_SECONDS))
    curves = plot.Curves()
    jobs = {}
    for driver in drivers:
        jobs[driver] = [schedule.use(driver), *sweep.jobs(driver),
                        curves.job(driver)]
        jobs.setdefault(LIMIT, [limits.speed(limits.MEMCPY, SWEEP_SIZES)])
    results = schedule.measure(jobs, args.rounds, machine, drivers[0],
                               budget if args.hurry else None)
    path = results.save("loopback")
    show_sweep(results, sweep, with_memcpy=True)
    table.show_method(results)
    print(f"Samples: {path}")
    curves.draw(path.with_suffix(".svg"))
    return 0


def run() -> int:
    args = parse_arguments()
    drivers = [args.driver] if args.driver else [OURS, DISTRO]
    limits.build()
    return (run_targets if args.targets else run_sweep)(args, drivers)
