# SPDX-License-Identifier: GPL-2.0
"""rxe-bench beside stock ib_send_bw, on one device and the same settings.

They take turns in one boot, on both drivers. The exit status is 3 if their
bandwidths differ by more than 10%, or if rxe-bench's rate of small messages is
the lower. In User-Mode Linux the system call sets that rate for both, so it
gets the 10%.
"""
import argparse

from . import DISTRO, OURS, guest, options, perftest, schedule, table
from .compare import ratio
from .perftest import MIB

STOCK, BENCH = "ib_send_bw", "rxe-bench"
STEPS = {STOCK: f"perftest {STOCK} -N", BENCH: "rxe_bench --runs 1"}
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

    drivers = [args.driver] if args.driver else [OURS, DISTRO]
    machine = guest.Machine.of(args)
    counts = EMULATED_COUNTS if machine.emulated else COUNTS
    cases = [(driver, size) for driver in drivers for size in counts[driver]]
    jobs = {}
    # One contestant for each case and tool, so that a pair runs side by side.
    for driver, size in cases:
        count = counts[driver][size]
        for tool, step in STEPS.items():
            jobs[f"{tool} {driver} {size}"] = [
                schedule.use(driver),
                perftest.job("send", f"{step} -F -s {size} -n {count}", [size],
                             count)]
    results = schedule.measure(jobs, args.rounds, machine, drivers[0])

    rows = []
    agreed = True
    for driver, size in cases:
        stock, bench = (f"{tool} {driver} {size}" for tool in STEPS)
        share = ratio(results.by_round("send", bench, size),
                      results.by_round("send", stock, size))
        must_lead = size == SMALL and not machine.is_uml
        met = bool(share and (share.median >= 1 if must_lead
                              else abs(share.median - 1) <= 0.1))
        agreed &= met
        rows.append([driver, table.size_name(size),
                     *table.cells(results.value("send", stock, size)),
                     *table.cells(results.value("send", bench, size)),
                     *table.cells(share, "x"), "met" if met else "MISSED"])
    table.note("In MiB/s.")
    table.show(["driver", "size", STOCK, "", BENCH, "", "ratio", "", ""], rows,
               "<>><><><<")
    table.show_method(results)
    print(f"Samples: {results.save('agreement')}")
    return 0 if agreed else 3
