# SPDX-License-Identifier: GPL-2.0
"""rxe-bench beside stock ib_send_bw, on one device and the same settings.

They take turns in one boot. The exit status is 3 if their bandwidths differ by
more than 10%, or if rxe-bench's rate of small messages is the lower. In
User-Mode Linux the system call sets that rate for both, so it gets the 10%.
"""
import argparse

from . import DISTRO, OURS, guest, options, perftest, schedule, table
from .compare import ratio
from .perftest import MIB
from .schedule import Job

STOCK, BENCH = "ib_send_bw", "rxe-bench"
SMALL = 64
# For about a second of traffic.
COUNTS = {OURS: {SMALL: 100000, 65536: 80000, MIB: 25000},
          DISTRO: {SMALL: 50000, 65536: 20000, MIB: 2000}}
EMULATED_COUNTS = {OURS: {SMALL: 70000, 65536: 12000, MIB: 1500},
                   DISTRO: {SMALL: 10000, 65536: 800, MIB: 50}}


def run() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, metavar="N",
                        help="default: 9")
    options.add_common(parser)
    args = parser.parse_args(namespace=argparse.Namespace(only=None))
    options.check_common(parser, args, [])

    driver = args.driver or OURS
    machine = guest.Machine.of(args)
    counts = (EMULATED_COUNTS if machine.emulated else COUNTS)[driver]
    jobs = {}
    # One contestant for each size and tool, so that a pair runs side by side.
    for size, count in counts.items():
        flags = f"-F -s {size} -n {count}"
        jobs[f"{STOCK} {size}"] = [
            Job("up", "rxe-up"),
            perftest.job("send", f"perftest {STOCK} -N {flags}", [size],
                         count)]
        jobs[f"{BENCH} {size}"] = [
            perftest.job("send", f"rxe_bench --runs 1 {flags}", [size], count)]
    results = schedule.measure(jobs, args.rounds, machine, driver)

    rows = []
    agreed = True
    for size in counts:
        stock, bench = (f"{tool} {size}" for tool in (STOCK, BENCH))
        share = ratio(results.by_round("send", bench, size),
                      results.by_round("send", stock, size))
        must_lead = size == SMALL and not machine.is_uml
        met = bool(share and (share.median >= 1 if must_lead
                              else abs(share.median - 1) <= 0.1))
        agreed &= met
        rows.append([table.size_name(size),
                     *table.cells(results.value("send", stock, size)),
                     *table.cells(results.value("send", bench, size)),
                     *table.cells(share, "x"), "met" if met else "MISSED"])
    table.note("In MiB/s.")
    table.show(["size", STOCK, "", BENCH, "", "ratio", "", ""], rows,
               ">><><><<")
    table.show_method(results)
    print(f"Samples: {results.save('agreement')}")
    return 0 if agreed else 3
