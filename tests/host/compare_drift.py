#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What compare allows for, because the samples of one start cannot show it."""
from comparelib import compare, main, record, report, says
from testlib import equal, test


def start(figure, cpu_speed=1000, unit="MiB/s"):
    """One size, whose runs agree perfectly."""
    result = record()
    result["results"] = [{**result["results"][0], "unit": unit,
                          "samples": [figure] * 4, "cpu_speed": cpu_speed}]
    if cpu_speed is None:
        del result["results"][0]["cpu_speed"]
    return result


def outcome(old, new, *options):
    size, = report(old, new, *options)["sizes"]
    return size["verdict"], round(size["low"], 3), round(size["high"], 3)


@test
def two_starts_differ_by_more_than_their_runs_show():
    equal(outcome(start(100), start(100)), ("same", 0.964, 1.037))
    equal(outcome(start(100), start(94)), ("undecided", 0.858, 1.03))
    equal(outcome(start(100), start(90)), ("slower", 0.822, 0.986))
    says(compare(start(100), start(94)), 3, "several times in turns")
    equal(outcome(start(100), start(106))[0], "same")
    equal(outcome(start(100), start(112))[0], "faster")


@test
def noise_states_another_figure_and_pairs_need_none():
    equal(outcome(start(100), start(97), "--noise", "0.1"),
          ("same", 0.966, 0.974))
    equal(outcome(start(100), start(90, 900), "--paired"),
          ("slower", 0.9, 0.9))


@test
def a_slower_cpu_is_no_regression():
    equal(outcome(start(100), start(90, 900)), ("undecided", 0.822, 1.095))
    says(compare(start(100), start(90, 900)), 3,
         "the CPU itself ran up to 10% slower for new")
    equal(outcome(start(90, unit="usec"), start(100, 900, "usec")),
          ("undecided", 0.913, 1.217))
    equal(outcome(start(100), start(80, 900))[0], "slower")


@test
def a_faster_cpu_hides_none():
    equal(outcome(start(100), start(100, 1100)), ("undecided", 0.83, 1.095))


@test
def another_kind_of_cpu_is_what_is_compared():
    other = start(90, 900)
    other["machine"]["cpu"] = "Other"
    equal(outcome(start(100), other), ("slower", 0.822, 0.986))


@test
def runs_that_shared_their_buffers_show_only_a_large_change():
    for figure, verdict in ((80, "slower"), (90, "undecided"), (100, "same"),
                            (110, "same"), (125, "faster")):
        equal(outcome(start(100, None), start(figure, None))[0], verdict)
    done = compare(start(100, None), start(100))
    says(done, 0, "old: an older rxe-bench gave all runs the same buffers")
    assert "new: an older" not in done.stdout


@test
def a_damaged_speed_is_named():
    for speed in 0, -1, "fast", 1e300:
        says(compare(start(100), start(100, speed)), 2, 'wrong "cpu_speed"')


main()
