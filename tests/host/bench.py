#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The arithmetic of scripts/bench/; nothing is timed here."""
import sys

from testlib import ROOT, equal, main, test

sys.path.insert(0, str(ROOT / "scripts/bench"))
from benchlib import (BenchError, limits, loopback, perftest,  # noqa: E402
                      schedule, uml_profile)
from benchlib.samples import Results, Sample, Spread, ratio  # noqa: E402

BANDWIDTH = """\
 Mtu             : 4096[B]
 #bytes     #iterations    BW peak[MB/sec]    BW average[MB/sec]   MsgRate
 2          1000             0.02               0.02   \t\t   0.008192
 65536      1000             0.00               0.00   \t\t   0.000000
 8388608    30               45.00              44.00  \t\t   0.000005
""".splitlines()
LATENCY = [" 64  1000  90.10  900.00  180.50  200.00  30.00  400.00  900.00"]


def recorded(job, lines):
    results = Results(rounds=1)
    schedule.record(results, 1, "ours", job, lines)
    return results


@test
def bandwidth_comes_from_the_more_precise_column():
    results = recorded(perftest.sweep("t"), BANDWIDTH)
    equal([(s.size, round(s.value, 6), s.iterations) for s in results.samples],
          [(2, 0.015625, 1000), (8388608, 44, 30)])


@test
def failed_clock_calibration_is_discarded_and_counted():
    equal(recorded(perftest.sweep("t"), BANDWIDTH).discarded, 1)


@test
def split_sweep_takes_each_size_once():
    for job, sizes in ((perftest.sweep("t", until=65536), [2, 65536]),
                       (perftest.sweep("t", above=65536), [8388608])):
        equal([reading.size for reading in job.parse(BANDWIDTH)], sizes)


@test
def latency_is_the_typical_column():
    equal(perftest.typical_latencies(LATENCY)[0].value, 180.5)


@test
def output_without_a_result_is_an_error():
    try:
        recorded(perftest.sweep("t"), ["Couldn't connect"])
    except BenchError as error:
        assert "Couldn't connect" in str(error)
    else:
        raise AssertionError("no error")


@test
def ratios_are_taken_within_a_round():
    equal(ratio({1: 10, 2: 40, 3: 90, 4: 7}, {1: 1, 2: 2, 3: 3}),
          Spread(20, 10, 30))


@test
def contestants_take_turns_to_go_first():
    plan = schedule.interleave({"a": [None], "b": [None]}, 3)
    equal("".join(contestant for _, contestant, _ in plan), "abbaab")


@test
def one_slow_size_misses_the_sweep_goal():
    for speed, missed in (3.0, False), (2.9, True):
        results = Results(rounds=1)
        for size in perftest.SWEEP_SIZES:
            for name, value in (("ours", speed if size == 512 else 20),
                                ("distro", 1)):
                results.samples.append(
                    Sample("sweep1024", name, 1, size, value, "MiB/s", 5))
        equal(loopback.row_goals(results, "sweep1024")[0].missed(), missed)


@test
def the_wires_limit_is_two_copies_and_two_crcs():
    results = Results(rounds=2, samples=[
        Sample("memcpy", "limit", 1, 8, 40, "MiB/s", None),
        Sample("crc", "limit", 1, 8, 10, "MiB/s", None),
        Sample("memcpy", "limit", 2, 8, 40, "MiB/s", None)])
    equal(limits.wire_by_round(results, 8), {1: 4})


@test
def a_sample_goes_to_the_function_that_holds_its_address():
    symbols = uml_profile.Symbols(["64800000 t pack\t[rdma_rxe]",
                                   "60001000 T memcpy", "60001100 T memset"])
    for address, where in ((0x600010ff, ("[kernel]", "memcpy")),
                           (0x64800000, ("[rdma_rxe]", "pack"))):
        equal(symbols.function(address), where)
    for address, where in ((0x400000, "[programs]"),
                           (0x7f << 40, "[programs]"),
                           (0xffffffff81000000, "[host kernel]")):
        equal(symbols.function(address)[0], where)


main()
