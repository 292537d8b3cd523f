# SPDX-License-Identifier: GPL-2.0
"""Measuring and judging the rows of congestion_rows.py."""
import dataclasses
import statistics

from . import DISTRO, OURS, TCP, BenchError, flows, goals, schedule, table
from .compare import Spread
from .congestion_rows import ROWS, Line, died, quotient
from .goals import Goal
from .guest import Machine
from .samples import Failure, Results
from .schedule import Job, Plan

ROUNDS = 2
DISTRO_TIMEOUT = 180    # for one row, in seconds


def row_lines(rows: list[str]) -> list[Line]:
    return list(dict.fromkeys(line for row in rows
                              for line in ROWS[row].lines))


def jobs(contestant: str, rows: list[str]) -> list[Job]:
    """One for each test: TCP takes the first, which is the WRITE's."""
    found: dict[str, Job] = {}
    for row in rows:
        if contestant != TCP or ROWS[row].with_tcp:
            for run in ROWS[row].runs():
                found.setdefault(run.test(contestant), run.job(contestant))
    load = Job(schedule.LOADING, f"load {contestant}")
    return [*([] if contestant == TCP else [load]), *found.values()]


def plan(rows: list[str], rounds: int, peer_rounds: int) -> Plan:
    """Our driver and TCP, which is in every round where a goal needs it."""
    needed = {line.over.test(TCP) for line in row_lines(rows)
              if line.over and line.over_tcp}
    whole = schedule.interleave(
        {name: jobs(name, rows) for name in (OURS, TCP)}, rounds)
    return [(number, name, job) for number, name, job in whole
            if name == OURS or number <= peer_rounds or job.test in needed]


def measure_distro(results: Results, rows: list[str], rounds: int,
                   machine: Machine) -> None:
    """Each row has a boot, so that a hang or a warning spoils no other."""
    for number in range(1, rounds + 1):
        seen: set[str] = set()
        for row in rows:
            load, *others = jobs(DISTRO, [row])
            steps = [(number, DISTRO, job) for job in [load, *others]
                     if job.test not in seen]
            seen |= {job.test for job in others}
            try:
                schedule.boot(results, steps, [], machine, DISTRO,
                              DISTRO_TIMEOUT)
            except BenchError as error:
                schedule.note_failure(results, Failure(
                    f"{row} (its guest)", DISTRO, number, str(error)))


def value(results: Results, line: Line, contestant: str) -> Spread | None:
    """Unlike a speed of perftest's, any of these can be 0."""
    found = results.by_round(line.run.test(contestant), contestant,
                             line.reading)
    if line.over:
        other = TCP if line.over_tcp else contestant
        base = results.by_round(line.over.test(other), other, 0)
        found = {n: quotient(found[n], base[n]) for n in found.keys() & base}
    if not found:
        return None
    return Spread(statistics.median(found.values()), min(found.values()),
                  max(found.values()))


def shown_lines(results: Results, row: str) -> list[Line]:
    """The row's own, and the deaths in any run that had some."""
    deaths = [line for line in map(died, ROWS[row].runs())
              if any(found.highest for name in (OURS, DISTRO, TCP)
                     if (found := value(results, line, name)))]
    return list(dict.fromkeys([*ROWS[row].lines, *deaths]))


def row_goals(results: Results, row: str) -> list[Goal]:
    judged = []
    for line in shown_lines(results, row):
        found = value(results, line, OURS)
        if found and line.reading == flows.DIED:
            # A death in any round is one too many.
            found = dataclasses.replace(found, median=found.highest)
        if line.must is not None:
            judged.append(Goal(line.name, found, line.must, line.aim,
                               line.percent, line.at_most,
                               count=line.reading == flows.DIED))
    return judged


def show_figures(results: Results, rows: list[str],
                 contestants: list[str]) -> None:
    def cells(line: Line, name: str) -> list[str]:
        return table.cells(value(results, line, name),
                           *(("%", 100) if line.percent else ("", 1)))

    lines = dict.fromkeys(line for row in rows
                          for line in shown_lines(results, row))
    table.note("Rates are of payload that has arrived. TCP is CUBIC, with a "
               "connection for each QP; it has no verbs, so one run stands "
               "beside both. --help describes the rows and the paths.")
    table.show(["", *(cell for name in contestants for cell in (name, ""))],
               [[line.name, *(cell for name in contestants
                              for cell in cells(line, name))]
                for line in lines], "<" + "><" * len(contestants))


def compare(rows: list[str], driver: str | None, rounds: int | None,
            machine: Machine) -> int:
    """Unless `rounds` is given, those that no goal needs run only once."""
    contestants = [driver] if driver else [OURS, DISTRO, TCP]
    results, peer_rounds = Results(rounds or ROUNDS), rounds or 1
    if driver == DISTRO:
        results.rounds = peer_rounds
    flows.build()
    # One driver alone still has TCP where its goal is a ratio to that.
    if driver != DISTRO:
        steps = plan(rows, results.rounds, 0 if driver else peer_rounds)
        schedule.boot(results, steps, [], machine, OURS)
    if DISTRO in contestants:
        measure_distro(results, rows, peer_rounds, machine)
    if not results.accelerator:
        raise BenchError("no guest has booted")
    path = results.save("congestion")

    show_figures(results, rows, contestants)
    judged: list[Goal] = []
    for row in rows if OURS in contestants else []:
        found = row_goals(results, row)
        judged += (goals.only_shown(found)
                   if machine.emulated and not ROWS[row].any_cpu else found)
    if judged:
        goals.show(list(dict.fromkeys(judged)))
    table.show_method(results)
    if not driver:
        table.note("The distribution's driver had boots of its own."
                   + ("" if rounds else " It ran in one round, and so did TCP "
                      "where no goal needs it; --rounds gives them all."))
    print(f"Samples: {path}")
    return goals.status(results, judged)
