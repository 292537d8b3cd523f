# SPDX-License-Identifier: GPL-2.0
"""Two devices over veth: our driver beside the distribution's, and TCP.

Stock perftest and iperf3 take turns in one boot. Unless --only leaves it out,
the engine then runs in user space on this machine's own CPU. The exit status
is 3 if a goal that must be reached is missed, and 1 if our driver failed. The
samples are kept in build/bench/.
"""
import argparse
import dataclasses
import subprocess

from . import (DISTRO, OURS, ROOT, BenchError, goals, options, paths, perftest,
               schedule, table)
from .goals import Goal
from .paths import BOTTLENECK, SLOWEST, TOTAL
from .perftest import MIB
from .samples import Results, Spread, ratio
from .schedule import Job

TCP = "tcp"
SMALL = 64
FLOWS, FLOW_SECONDS = 8, 2
MANY_QPS, MANY_SIZE, MANY_COUNT = 1000, 32768, 5
ENGINE = ROOT / "build/tests/transport"


@dataclasses.dataclass(frozen=True)
class Bulk:
    """Messages of 1 MiB. The counts make about 0.7 s of traffic."""
    verb: str
    path: str
    count: int
    distro_count: int = 0
    must: float | None = None
    aim: float | None = None


VERBS = ["send", "write", "read"]
BULK = {
    **{verb: Bulk(verb, "jumbo", 160, 50, 2.5) for verb in VERBS},
    **{f"{verb}1500": Bulk(verb, "small", 120, 12, 10) for verb in VERBS},
    "gro": Bulk("write", "gro", 90, 45, 1.5, 3),
    "plain": Bulk("write", "plain", 60, 45, 1, 2),
    "loss0": Bulk("write", "loss0", 50),
    "loss1": Bulk("write", "loss1", 45, must=0.7, aim=0.95),
    "loss5": Bulk("write", "loss5", 25, must=0.3, aim=0.6),
}
LOSSY = ["loss1", "loss5"]
ROWS = [*VERBS, *(f"{verb}1500" for verb in VERBS), "rate", "latency", "gro",
        "plain", *LOSSY, "bottleneck", "qps", "engine"]


def bulk_tests(rows: list[str]) -> dict[str, Bulk]:
    needed = {*rows, "loss0"} if set(rows) & set(LOSSY) else set(rows)
    return {test: bulk for test, bulk in BULK.items() if test in needed}


def driver_jobs(driver: str, rows: list[str]) -> list[Job]:
    fast = driver == OURS
    jobs = [paths.over(bulk.path, perftest.bandwidth(
                test, f"ib_{bulk.verb}_bw", MIB, count))
            for test, bulk in bulk_tests(rows).items()
            if (count := bulk.count if fast else bulk.distro_count)]
    small = [perftest.rate("rate", "ib_send_bw", SMALL,
                           40000 if fast else 10000),
             perftest.latency("latency", "ib_send_lat", SMALL,
                              3000 if fast else 1500)]
    jobs += [paths.over("jumbo", job) for job in small if job.test in rows]
    if fast and "gro" in rows:
        jobs.append(paths.merging("merging", "gro"))
    if fast and "bottleneck" in rows:
        jobs.append(paths.qp_shares("bottleneck", FLOWS, FLOW_SECONDS))
    if fast and "qps" in rows:
        jobs += [paths.over("jumbo", perftest.bandwidth(
                     test, f"ib_write_bw -N -q {qps}", MANY_SIZE,
                     MANY_COUNT * MANY_QPS // qps))
                 for test, qps in (("one-qp", 1), ("qps", MANY_QPS))]
    return [Job(schedule.LOADING, f"load {driver}"), *jobs] if jobs else []


def tcp_jobs(rows: list[str]) -> list[Job]:
    used = dict.fromkeys(bulk.path for bulk in bulk_tests(rows).values())
    jobs = [paths.tcp(path) for path in used]
    if "bottleneck" in rows:
        jobs.append(paths.tcp_shares("bottleneck", FLOWS, FLOW_SECONDS))
    return jobs


def show_figures(results: Results, rows: list[str]) -> None:
    figures = [(f"{test}: ib_{bulk.verb}_bw, 1 MiB", test, bulk.path, MIB)
               for test, bulk in bulk_tests(rows).items()]
    figures += [
        ("rate: ib_send_bw, 64 B (1/s)", "rate", "", SMALL),
        ("latency: ib_send_lat, 64 B (us)", "latency", "", SMALL),
        (f"bottleneck: {FLOWS} flows", "bottleneck", "bottleneck", TOTAL),
        ("bottleneck: the slowest", "bottleneck", "bottleneck", SLOWEST),
        (f"qps: 1 QP, {table.size_name(MANY_SIZE)}", "one-qp", "", MANY_SIZE),
        (f"qps: {MANY_QPS:,} QPs", "qps", "", MANY_SIZE)]
    lines = []
    for name, test, path, size in figures:
        values = [results.value(test, OURS, size),
                  results.value(test, DISTRO, size),
                  results.value(path, TCP, size)]
        if any(values):
            lines.append([name, *(cell for value in values
                                  for cell in table.cells(value))])
    table.note("In MiB/s of payload, unless stated. --help describes the "
               "paths.")
    table.show(["", OURS, "", DISTRO, "", TCP, ""], lines, "<><><><")


def row_goals(results: Results, row: str) -> list[Goal]:
    def against(test: str, contestant: str, size: int = MIB) -> Spread | None:
        return ratio(results.by_round(row, OURS, size),
                     results.by_round(test, contestant, size))

    def share(size: int, whole: float) -> Spread | None:
        values = results.by_round(row, OURS, size)
        return ratio(values, dict.fromkeys(values, whole))

    if row == "rate":
        return [Goal("64 B rate / distro", against(row, DISTRO, SMALL), 2)]
    if row == "latency":
        return [Goal("distro's 64 B latency / ours",
                     ratio(results.by_round(row, DISTRO, SMALL),
                           results.by_round(row, OURS, SMALL)), 2)]
    if row == "bottleneck":
        return [Goal(f"{FLOWS} QPs / bottleneck", share(TOTAL, BOTTLENECK),
                     0.7, 0.9, percent=True),
                Goal("slowest QP / its share of the bottleneck",
                     share(SLOWEST, BOTTLENECK / FLOWS), 0.5, percent=True)]
    if row == "qps":
        return [Goal(f"{MANY_QPS:,} QPs / one",
                     against("one-qp", OURS, MANY_SIZE), 0.7, 1, percent=True)]
    bulk = BULK[row]
    if row in LOSSY:
        return [Goal(f"{row} / loss0", against("loss0", OURS), bulk.must,
                     bulk.aim, percent=True)]
    judged = [Goal(f"{row} / distro", against(row, DISTRO), bulk.must,
                   bulk.aim)]
    if bulk.aim is None:
        judged.append(Goal(f"{row} / TCP", against(bulk.path, TCP), aim=1))
    if row == "gro":
        judged.append(Goal("gro: packets / skbs received",
                           results.value("merging", OURS, 0), 2))
    return judged


def compare(args: argparse.Namespace, rows: list[str]) -> int:
    drivers = [args.driver] if args.driver else [OURS, DISTRO]
    jobs = {driver: driver_jobs(driver, rows) for driver in drivers}
    if not args.driver:
        # Ours is in the middle, beside both that it is compared with.
        jobs = {TCP: tcp_jobs(rows), **jobs}
    if not any(jobs.values()):
        raise BenchError("the distribution's driver runs in none of the rows")
    results = schedule.measure(jobs, args.rounds, args.kernel, drivers[0],
                               fallible=DISTRO)
    path = results.save("wire")

    show_figures(results, rows)
    judged = [goal for row in rows for goal in row_goals(results, row)]
    goals.show(judged)
    table.show_method(results)
    print(f"Samples: {path}")
    if any(failure.contestant != DISTRO for failure in results.failures):
        return 1
    return 3 if any(goal.missed() for goal in judged) else 0


def run_engine() -> None:
    print("\nThe engine in user space, not emulated:", flush=True)
    for command in (["make", "-s", "-C", "tests/transport", f"O={ENGINE}"],
                    [str(ENGINE / "engine-bench")]):
        if status := subprocess.call(command, cwd=ROOT):
            raise BenchError(f"{command[0]} failed with status {status}")


def run() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="paths:\n" + "\n".join(f"  {name:12}{text}" for name, text
                                      in paths.PATHS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5, metavar="N",
                        help="default: 5")
    parser.add_argument("--only", metavar="ROW,...",
                        help="some of: " + ", ".join(ROWS))
    options.add_common(parser)
    args = parser.parse_args()
    options.check_common(parser, args, ROWS)

    rows = [row for row in args.rows if row != "engine"]
    status = compare(args, rows) if rows else 0
    if "engine" in args.rows:
        run_engine()
    return status


def main() -> int:
    return options.exit_status("wire", run)
