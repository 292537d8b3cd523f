# SPDX-License-Identifier: GPL-2.0
"""Jobs that run stock perftest programs, and the reading of their output."""
import math
import re
from collections.abc import Iterator

from .schedule import Job, Reading

MIB = 1 << 20
LIST = 16
SWEEP_SIZES = [1 << shift for shift in range(1, 24)]
ROW = re.compile(r"\s*(\d+)\s+(\d+)((?:\s+-?(?:\d+\.\d+|inf|nan))+)\s*$")


def rows(lines: list[str]) -> Iterator[tuple[int, int, list[float]]]:
    """Yield the size, the iterations and the other columns of each result."""
    for line in lines:
        if row := ROW.match(line):
            yield int(row[1]), int(row[2]), [float(x) for x in row[3].split()]


def messages_a_second(size: int, columns: list[float]) -> float:
    """Use whichever of the two rounded columns has more digits left."""
    _peak, mib_a_second, millions_a_second = columns
    if size < MIB / 100:
        return millions_a_second * 1e6
    return mib_a_second * MIB / size


def bandwidths(lines: list[str]) -> list[Reading]:
    return [Reading(size, messages_a_second(size, columns) * size / MIB,
                    "MiB/s", count) for size, count, columns in rows(lines)]


def rates(lines: list[str]) -> list[Reading]:
    return [Reading(size, messages_a_second(size, columns), "1/s", count)
            for size, count, columns in rows(lines)]


def typical_latencies(lines: list[str]) -> list[Reading]:
    return [Reading(size, columns[2], "us", count)
            for size, count, columns in rows(lines)]


def bandwidth(test: str, program: str, size: int, count: int) -> Job:
    return Job(test, f"perftest {program} -F -s {size} -n {count}", bandwidths)


def bulk(test: str, verb: str, count: int, in_lists: bool) -> Job:
    """Messages of 1 MiB. Lists share a system call, and need whole counts."""
    if not in_lists:
        return bandwidth(test, f"ib_{verb}_bw", MIB, count)
    # A server that gets no CPU must have posted all its receives.
    receives = f" -r {count}" if verb == "send" else ""
    return bandwidth(test, f"ib_{verb}_bw -N -l {LIST}{receives}", MIB, count)


def rate(test: str, program: str, size: int, count: int) -> Job:
    return Job(test, f"perftest {program} -F -N -s {size} -n {count}", rates)


def latency(test: str, program: str, size: int, count: int) -> Job:
    return Job(test, f"perftest {program} -F -s {size} -n {count}",
               typical_latencies)


def sweep(test: str, options: str = "", *, above: int = 0,
          until: int | None = None) -> Job:
    """ib_send_bw -F -a, stopped after one size and counted above another."""
    def parse(lines: list[str]) -> list[Reading]:
        return [reading for reading in bandwidths(lines)
                if above < reading.size <= (until or math.inf)]

    step = f"perftest_until {until}" if until else "perftest"
    return Job(test, f"{step} ib_send_bw -F -a {options}".strip(), parse)
