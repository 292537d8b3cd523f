# SPDX-License-Identifier: GPL-2.0
"""What a small message costs, in instructions: ours beside the distribution's.

User-Mode Linux makes system calls dear, and an emulator makes branches dear,
so neither times small messages fairly. Here stock perftest runs on Debian's
kernel in a guest whose one CPU takes a nanosecond for each instruction. The
counts are of the whole machine: both ends, kernel and user.
"""
import argparse

from . import DISTRO, OURS, guest, options, paths, perftest, schedule, table
from .samples import Results
from .schedule import Job

SMALL = 64
LINKS = {"local": "one device", "wire": "veth"}
KINDS = {"rate": "a WRITE in a stream", "latency": "a READ's round trip"}


def jobs(driver: str, links: list[str]) -> list[Job]:
    result = [schedule.use(driver)]
    for link in links:
        pair = [perftest.rate(f"{link} rate", "ib_write_bw", SMALL, 5000),
                perftest.latency(f"{link} latency", "ib_read_lat", SMALL, 500)]
        result += [job if link == "local" else paths.over("jumbo", job)
                   for job in pair]
    return result


def instructions(results: Results, test: str, driver: str) -> float | None:
    value = results.value(test, driver, SMALL)
    if not value:
        return None
    return 1e9 / value.median if test.endswith("rate") else 1e3 * value.median


def run() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", metavar="LINK,...",
                        help="some of: " + ", ".join(LINKS))
    args = parser.parse_args(namespace=argparse.Namespace(rounds=1))
    options.check_common(parser, args, list(LINKS))
    links = [link for link in LINKS if link in args.rows]

    results = schedule.measure(
        {driver: jobs(driver, links) for driver in (OURS, DISTRO)}, 1,
        guest.Machine("6.12", 1, emulated=True, counting=True), OURS)
    rows = []
    for link in links:
        for kind, text in KINDS.items():
            ours, distro = (instructions(results, f"{link} {kind}", driver)
                            for driver in (OURS, DISTRO))
            rows.append([
                f"{LINKS[link]}, {text}",
                *(table.number(n) if n else "-" for n in (ours, distro)),
                f"{table.number(distro / ours)}x" if ours and distro else "-"])
    table.note(f"Instructions a message of {SMALL} B, for both ends, kernel "
               f"and user. QEMU counted them, on Linux {results.kernel}.")
    table.show(["", OURS, DISTRO, "ratio"], rows, "<>>>")
    return 1 if results.failures else 0
