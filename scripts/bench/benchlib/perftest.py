# SPDX-License-Identifier: GPL-2.0
"""Jobs that run stock perftest programs."""
import math

from . import compare
from .schedule import Job, Reading

MIB = 1 << 20
LIST = 16
SWEEP_SIZES = [1 << shift for shift in range(1, 24)]


def job(test: str, step: str, sizes: list[int], count: int,
        unit: str = "MiB/s") -> Job:
    """A size that perftest could not time reads as 0."""
    def parse(lines: list[str]) -> list[Reading]:
        found = compare.figures(lines)
        return [Reading(size, found.get(size, 0)
                        * (MIB / size if unit == "1/s" else 1), unit, count)
                for size in sizes]

    return Job(test, step, parse)


def bandwidth(test: str, program: str, size: int, count: int,
              qps: int = 1) -> Job:
    """The count is for all the QPs together."""
    flags = f" -q {qps}" if qps > 1 else ""
    return job(test, f"perftest {program}{flags} -F -s {size} "
               f"-n {count // qps}", [size], count)


def bulk(test: str, verb: str, count: int, in_lists: bool) -> Job:
    """Messages of 1 MiB. Lists share a system call, and need whole counts."""
    if not in_lists:
        return bandwidth(test, f"ib_{verb}_bw", MIB, count)
    # A server that gets no CPU must have posted all its receives.
    receives = f" -r {count}" if verb == "send" else ""
    return bandwidth(test, f"ib_{verb}_bw -N -l {LIST}{receives}", MIB, count)


def rate(test: str, program: str, size: int, count: int) -> Job:
    return job(test, f"perftest {program} -F -N -s {size} -n {count}", [size],
               count, "1/s")


def latency(test: str, program: str, size: int, count: int) -> Job:
    return job(test, f"perftest {program} -F -s {size} -n {count}", [size],
               count, "us")


def sweep(test: str, mtu: int = 4096, count: int = 1000, *, above: int = 0,
          until: int | None = None) -> Job:
    """ib_send_bw -F -a, stopped after one size and counted above another."""
    step = f"perftest_until {until}" if until else "perftest"
    step += " ib_send_bw -F -a"
    step += f" -m {mtu}" if mtu != 4096 else ""
    step += f" -n {count}" if count != 1000 else ""
    return job(test, step, [size for size in SWEEP_SIZES
                            if above < size <= (until or math.inf)], count)
