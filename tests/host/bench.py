#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The arithmetic of scripts/bench/; nothing is timed here."""
import json
import sys

from testlib import ROOT, equal, main, test

sys.path.insert(0, str(ROOT / "scripts/bench"))
from benchlib import (BenchError, congestion, limits, loopback,  # noqa: E402
                      perftest, repeatability, schedule, uml_profile)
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
def a_start_that_stands_apart_is_counted_in_each_of_its_pairs():
    record = json.loads((SAMPLES / "version-1.json").read_text())
    entry = {**record["results"][0], "cpu_speed": 1000}
    found = repeatability.tally([
        {**record, "results": [{**entry, "samples": [mean - 1, mean + 1] * 5}]}
        for mean in (1000, 1000, 400)])
    equal((found.pairs, found.different, found.undecided), (3, 2, 0))
    equal((round(found.between, 3), round(found.within * 800, 3)),
          (0.433, 0.333))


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


def timeline(seconds, tick, rates, *more):
    """Each of `rates` gives a flow's bytes a second at a time."""
    arrived, lines = [0] * len(rates), []
    for n in range(round(seconds / tick) + 1):
        lines.append(f"at {100 + n * tick:.6f} "
                     + " ".join(str(round(sum_)) for sum_ in arrived))
        arrived = [sum_ + rate((n + 0.5) * tick) * tick
                   for sum_, rate in zip(arrived, rates)]
    return [*lines, "waits" + " 0.1" * len(rates), "dead" + " 0" * len(rates),
            *more]


def verdicts(row, *outputs):
    """Of outputs that are (contestant, round, test, lines)."""
    results = Results(rounds=3)
    for name, number, test_name, lines in outputs:
        job, = (job for job in congestion.jobs(name, [row])
                if job.test == test_name)
        schedule.record(results, number, name, job, lines)
    return {goal.name: (round(goal.measured.median, 3), goal.missed())
            for goal in congestion.row_goals(results, row) if goal.measured}


@test
def a_starved_or_dead_qp_misses_the_incast_goals():
    fair = [lambda time: 25e6 / 8 / 64] * 63
    starved = timeline(6, 1, [*fair, lambda time: 1e6 * (time < 2)])
    dead = [*starved, "dead 1" + " 0" * 63]
    for last, deaths in (starved, (0, False)), (dead, (1, True)):
        equal(verdicts("incast", *(
            ("ours", number, "incast64 write", lines)
            for number, lines in enumerate([starved, starved, last]))),
            {"incast64, write: died": deaths,
             "incast64, write: all / link": (0.984, False),
             "incast64, write: slowest / its share": (0, True)})


@test
def a_death_is_judged_in_every_row():
    lines = timeline(8, 0.5, [lambda time: 1e6], "dead 1")
    equal(verdicts("far", ("ours", 1, "far read", lines)),
          {"far, read: died": (1, True)})


@test
def far_is_judged_against_tcp_in_the_same_round():
    def output(name, number, test_name, rate):
        return name, number, test_name, timeline(8, 0.5, [lambda time: rate])

    equal(verdicts("far", output("ours", 1, "far write", 9e6),
                   output("ours", 2, "far write", 1e6),
                   output("tcp", 2, "far", 2e6)),
          {"far, write / TCP": (0.5, True)})


@test
def longer_takes_the_fifth_second_after_the_change():
    changed = timeline(6.5, 0.05, [lambda t: 9e6 if 5.2 < t < 6.2 else 1e6],
                       "event 101.2")
    new = timeline(5, 0.5, [lambda time: 1e7 if time > 3 else 0])
    equal(verdicts("longer", ("ours", 1, "longer write", changed),
                   ("ours", 1, "rtt40 write", new)),
          {"longer, write / rtt40": (0.9, False)})


@test
def a_wait_is_judged_in_turns_and_a_short_run_proves_nothing():
    for speed, wait, run in ((2, (12, True), (24, False)),
                             (0.5, (3, False), (6, True))):
        lines = timeline(12, 12, [lambda time: speed * perftest.MIB] * 1000,
                         "waits 6" + " 0.5" * 999)
        equal(verdicts("turns", ("ours", 1, "turns read", lines)),
              {"turns, read: longest wait / turn": wait,
               "turns, read: the run / turn": run})


@test
def either_rival_can_miss_its_third():
    lines = timeline(8, 0.5, [lambda time: 4e6, lambda time: 1e6])
    equal(verdicts("rival", ("ours", 1, "rival40 write", lines)),
          {"rival40: QP / link": (0.8, False),
           "rival40: its rival / link": (0.2, True)})


@test
def a_spike_is_judged_by_what_follows_it():
    def rate(time):
        return 1e7 if time < 1.2 else 0 if time < 1.36 else 5e6

    lines = timeline(2.5, 0.01, [rate], "event 101.2",
                     'queue [{"qlen": 200}]', "resent 10")
    equal(verdicts("spike", ("ours", 1, "spike write", lines)),
          {"spike, write: rate after / before": (0.5, True),
           "spike, write: resent / in flight": (0.05, False)})


@test
def a_timeline_that_is_cut_short_is_an_error():
    whole = timeline(6.5, 0.05, [lambda time: 1e6], "event 101")
    for lines in whole[:-3], [*whole, "event 102"], ["at 99", *whole]:
        try:
            verdicts("longer", ("ours", 1, "longer write", lines))
        except BenchError:
            continue
        raise AssertionError(f"no error for {lines[0]} ... {lines[-1]}")


@test
def tcp_is_repeated_only_where_a_goal_needs_it():
    equal([(number, job.test) for number, name, job
           in congestion.plan(["far", "loss1", "loss5", "turns"], 2, 1)
           if name == "tcp"],
          [(1, "far"), (1, "loss0"), (1, "loss1"), (1, "loss5"), (2, "far")])


main()
