#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The arithmetic of scripts/bench/; nothing is timed here."""
import sys

from testlib import ROOT, equal, main, test

sys.path.insert(0, str(ROOT / "scripts/bench"))
from benchlib import (BenchError, limits, loopback, perftest,  # noqa: E402
                      schedule, uml_profile)
from benchlib.compare import Spread, ratio, spread  # noqa: E402
from benchlib.samples import Results, Sample  # noqa: E402

SAMPLES = ROOT / "tests/tools/samples"
HEADING = "#bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]"
UNTIMED = " 4 1000 0.00 0.00 0.000000"
SWEEP = [HEADING, " 2 1000 0.02 0.02 0.008192", UNTIMED,
         " 8 1000 0.50 0.50 0.065536"]


def recorded(job, lines):
    results = Results(rounds=1)
    schedule.record(results, 1, "ours", job, lines)
    return results


def readings(job, lines):
    return [(sample.size, round(sample.value, 6), sample.unit,
             sample.iterations) for sample in recorded(job, lines).samples]


@test
def each_kind_of_job_has_its_unit():
    bandwidth, latency = ((SAMPLES / name).read_text().splitlines()
                          for name in ("ib_send_bw.txt", "ib_send_lat.txt"))
    equal(readings(perftest.bandwidth("t", "p", 65536, 30), bandwidth),
          [(65536, 1000, "MiB/s", 30)])
    equal(readings(perftest.rate("t", "p", 2, 30), bandwidth),
          [(2, 8192, "1/s", 30)])
    equal(readings(perftest.latency("t", "p", 64, 30), latency),
          [(64, 13.11, "us", 30)])


@test
def failed_clock_calibration_is_discarded_and_counted():
    for job, lines, kept in (
            (perftest.sweep("t", until=8), SWEEP, [2, 8]),
            (perftest.rate("t", "p", 4, 1000), [HEADING, UNTIMED], [])):
        results = recorded(job, lines)
        equal(([s.size for s in results.samples], results.discarded),
              (kept, 1))


@test
def split_sweep_takes_each_size_once():
    equal(readings(perftest.sweep("t", until=2), SWEEP),
          [(2, 0.015625, "MiB/s", 1000)])
    equal(readings(perftest.sweep("t", above=2, until=8), SWEEP),
          [(8, 0.5, "MiB/s", 1000)])


@test
def output_without_a_result_is_an_error():
    for lines in ["Couldn't connect"], [HEADING, "Failed status 12"], ["12"]:
        try:
            recorded(perftest.sweep("t"), lines)
        except BenchError as error:
            assert lines[-1] in str(error)
        else:
            raise AssertionError(f"no error for {lines}")


@test
def ratios_are_taken_within_a_round():
    equal(ratio({1: 10, 2: 40, 3: 90, 4: 7}, {1: 1, 2: 2, 3: 3}),
          Spread(20, 10, 30))
    equal(ratio({1: 10}, {2: 10}), None)
    equal(spread({1: 8, 2: 2, 3: 4}, unit=2), Spread(2, 1, 4))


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
