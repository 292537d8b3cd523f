# SPDX-License-Identifier: GPL-2.0
"""Two devices over veth: our driver beside the distribution's.

Stock perftest runs on each in turn, and so does iperf3, except in User-Mode
Linux, which is unfair to TCP. The rows of congestion follow, with a program
of our own and always beside TCP. Unless --only leaves it out, the engine then
runs in user space. The exit status is 3 if a goal that must be reached is
missed, and 1 if our driver failed. The samples are kept in build/bench/.
"""
import argparse
import dataclasses
import subprocess
import textwrap

from . import (DISTRO, OURS, ROOT, TCP, BenchError, congestion,
               congestion_rows, goals, guest, limits, options, paths, perftest,
               schedule, table)
from .compare import Spread, ratio, spread
from .goals import Goal
from .guest import Machine
from .limits import LIMIT
from .paths import BOTTLENECK, SLOWEST, TOTAL
from .perftest import MIB
from .samples import Results
from .schedule import Job

ROUNDS = 5
SMALL = 64
FLOWS, FLOW_SECONDS = 8, 2
MANY_QPS, MANY_SIZE, MANY_COUNT = 1000, 32768, 5
ENGINE = ROOT / "build/tests/transport"


@dataclasses.dataclass(frozen=True)
class Bulk:
    """Messages of 1 MiB. The counts make about 0.7 s of emulated traffic."""
    verb: str
    path: str
    count: int
    distro_count: int
    must: float | None = None
    aim: float | None = None


VERBS = ["send", "write", "read"]
# A real CPU gets this many times the messages.
SCALE = {OURS: 2 * perftest.LIST, DISTRO: perftest.LIST}
BULK = {
    **{verb: Bulk(verb, "jumbo", 160, 50, 4) for verb in VERBS},
    **{f"{verb}1500": Bulk(verb, "small", 120, 12, 8) for verb in VERBS},
    **{f"{verb}-macvlan": Bulk(verb, "macvlan", 120, 12, 8) for verb in VERBS},
    **{"gro" if verb == "write" else f"{verb}-gro":
       Bulk(verb, "gro", 90, 45, 2.5) for verb in VERBS},
    "plain": Bulk("write", "plain", 60, 45, 1, 2),
}
STREAMS = list(BULK)
SMALL_ROWS = ["rate", "latency"]
ROWS = [*STREAMS, *SMALL_ROWS, "bottleneck", "qps", *congestion_rows.ROWS,
        "engine"]


def bulk_tests(rows: list[str]) -> dict[str, Bulk]:
    return {test: bulk for test, bulk in BULK.items() if test in rows}


def driver_jobs(driver: str, rows: list[str], machine: Machine) -> list[Job]:
    fast = driver == OURS
    scale = 1 if machine.emulated else SCALE[driver]
    jobs = [paths.over(bulk.path, perftest.bulk(
                test, bulk.verb,
                (bulk.count if fast else bulk.distro_count) * scale,
                not machine.emulated))
            for test, bulk in bulk_tests(rows).items()]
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
                     test, "ib_write_bw -N", MANY_SIZE,
                     MANY_COUNT * scale * MANY_QPS, qps))
                 for test, qps in (("one-qp", 1), ("qps", MANY_QPS))]
    return [Job(schedule.LOADING, f"load {driver}"), *jobs] if jobs else []


def tcp_jobs(rows: list[str]) -> list[Job]:
    used = dict.fromkeys(bulk.path for bulk in bulk_tests(rows).values())
    jobs = [paths.tcp(path) for path in used]
    if "bottleneck" in rows:
        jobs.append(paths.tcp_shares("bottleneck", FLOWS, FLOW_SECONDS))
    return jobs


def show_figures(results: Results, rows: list[str], with_tcp: bool) -> None:
    figures = [(f"{test}: ib_{bulk.verb}_bw, 1 MiB", test, bulk.path, MIB)
               for test, bulk in bulk_tests(rows).items()]
    figures += [
        ("rate: ib_send_bw, 64 B (1/s)", "rate", "", SMALL),
        ("latency: ib_send_lat, 64 B (us)", "latency", "", SMALL),
        (f"bottleneck: {FLOWS} flows", "bottleneck", "bottleneck", TOTAL),
        ("bottleneck: the slowest", "bottleneck", "bottleneck", SLOWEST),
        (f"qps: 1 QP, {table.size_name(MANY_SIZE)}", "one-qp", "", MANY_SIZE),
        (f"qps: {MANY_QPS:,} QPs", "qps", "", MANY_SIZE)]
    header = ["", OURS, "", DISTRO, "", *([TCP, ""] if with_tcp else [])]
    lines = []
    for name, test, path, size in figures:
        values = [results.value(test, OURS, size),
                  results.value(test, DISTRO, size),
                  results.value(path, TCP, size)]
        if any(values):
            cells = [cell for value in values for cell in table.cells(value)]
            lines.append([name, *cells][:len(header)])
    text = "In MiB/s of payload, unless stated. --help describes the paths."
    if limit := spread(limits.wire_by_round(results, MIB)):
        text += (" The limit, two copies and two CRCs, is "
                 + " ".join(table.cells(limit)).strip() + ".")
    table.note(text)
    table.show(header, lines, "<><><><")


def row_goals(results: Results, row: str) -> list[Goal]:
    def against(test: str, contestant: str, size: int = MIB) -> Spread | None:
        return ratio(results.by_round(row, OURS, size),
                     results.by_round(test, contestant, size))

    if row == "rate":
        return [Goal("64 B rate / distro", against(row, DISTRO, SMALL), 2)]
    if row == "latency":
        return [Goal("distro's 64 B latency / ours",
                     ratio(results.by_round(row, DISTRO, SMALL),
                           results.by_round(row, OURS, SMALL)), 2)]
    if row == "bottleneck":
        total, slowest = (results.by_round(row, OURS, size)
                          for size in (TOTAL, SLOWEST))
        return [Goal(f"{FLOWS} QPs / bottleneck", spread(total, BOTTLENECK),
                     0.7, 0.9, percent=True),
                Goal("slowest QP / its share of the bottleneck",
                     spread(slowest, BOTTLENECK / FLOWS), 0.5, percent=True)]
    if row == "qps":
        return [Goal(f"{MANY_QPS:,} QPs / one",
                     against("one-qp", OURS, MANY_SIZE), 0.7, 1, percent=True)]
    bulk = BULK[row]
    judged = [Goal(f"{row} / distro", against(row, DISTRO), bulk.must,
                   bulk.aim)]
    if of_limit := ratio(results.by_round(row, OURS, MIB),
                         limits.wire_by_round(results, MIB)):
        judged.append(Goal(f"{row} / limit", of_limit, aim=0.7, percent=True))
    if bulk.aim is None and (of_tcp := against(bulk.path, TCP)):
        judged.append(Goal(f"{row} / TCP", of_tcp, aim=1))
    if row == "gro":
        judged.append(Goal("gro: packets / skbs received",
                           results.value("merging", OURS, 0), 2))
    return judged


def compare(args: argparse.Namespace, rows: list[str],
            machine: Machine) -> int:
    drivers = [args.driver] if args.driver else [OURS, DISTRO]
    jobs = {driver: driver_jobs(driver, rows, machine) for driver in drivers}
    if not any(jobs.values()):
        return 0
    with_tcp = not args.driver and not machine.is_uml
    # Ours is in the middle, beside those that it is compared with.
    if not machine.emulated and set(rows) & set(STREAMS):
        limits.build()
        jobs = {LIMIT: [limits.speed(what, [MIB])
                        for what in (limits.MEMCPY, limits.CRC)], **jobs}
    if with_tcp:
        jobs = {TCP: tcp_jobs(rows), **jobs}
    results = schedule.measure(jobs, args.rounds or ROUNDS, machine,
                               drivers[0], fallible=DISTRO)
    path = results.save("wire")

    show_figures(results, rows, with_tcp)
    judged = []
    for row in rows:
        distorted = (machine.is_uml and row in SMALL_ROWS
                     or machine.emulated and row in STREAMS)
        found = row_goals(results, row)
        judged += goals.only_shown(found) if distorted else found
    goals.show(judged)
    table.show_method(results)
    print(f"Samples: {path}")
    return goals.status(results, judged)


def run_engine() -> None:
    print("\nThe engine in user space, on the real CPU:", flush=True)
    for command in (["make", "-s", "-C", "tests/transport", f"O={ENGINE}"],
                    [str(ENGINE / "engine-bench")]):
        if status := subprocess.call(command, cwd=ROOT):
            raise BenchError(f"{command[0]} failed with status {status}")


def listing(title: str, texts: dict[str, str]) -> str:
    return "\n".join([f"{title}:", *(
        textwrap.fill(f"  {name:12}{text}", 79, subsequent_indent=" " * 14)
        for name, text in texts.items())])


def run() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=listing("rows of congestion", {
            name: row.text for name, row in congestion_rows.ROWS.items()})
        + "\n\n" + listing("paths", paths.PATHS),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, metavar="N",
                        help=f"default: {ROUNDS}; in the rows of congestion "
                        f"{congestion.ROUNDS}, and 1 for a peer that no goal "
                        "needs")
    parser.add_argument("--only", metavar="ROW,...",
                        help="some of: " + ", ".join(ROWS))
    options.add_common(parser)
    args = parser.parse_args()
    options.check_common(parser, args, ROWS)

    congested = [row for row in args.rows if row in congestion_rows.ROWS]
    rows = [row for row in args.rows if row not in ("engine", *congested)]
    shared = {*STREAMS, *SMALL_ROWS} & {*rows}
    if args.driver == DISTRO and rows and not shared and not congested:
        raise BenchError("the distribution's driver runs in none of the rows")
    boots = guest.by_machine(args, rows, STREAMS)
    statuses = [compare(args, some, machine)
                for machine, some in boots.items()]
    if congested:
        statuses.append(congestion.compare(congested, args.driver, args.rounds,
                                           Machine.of(args)))
    if "engine" in args.rows:
        run_engine()
    return min(filter(None, statuses), default=0)
