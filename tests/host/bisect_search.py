#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""rxe-bisect does not follow noise. SEEDS=100 runs the full trial."""
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from testlib import ROOT, equal, main, test

sys.path.insert(0, str(ROOT / "tests/bisect"))
import generate  # noqa: E402
from generate import Commit  # noqa: E402
from trials import (COMMANDS, PROGRAM, empty_trial, judge,  # noqa: E402
                    last_line, trial, try_seed)

SEEDS = int(os.environ.get("SEEDS", 10))
QUIET = {"NOISE": "0.01"}


def seeds(count, **shape):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        answers, builds, samples = zip(*pool.map(partial(try_seed, **shape),
                                                 range(count)))
    print(f"# {dict(Counter(answers))}; on average {sum(builds) / count:.1f} "
          f"builds and {sum(samples) / count:.0f} samples")
    return Counter(answers), sum(builds) / count


def chain(made, length, changes):
    """A straight history; `changes` maps a position to a Commit's fields."""
    made.commits = [Commit([], "Start", {"cost/base": "1.9"})]
    made.commits += [Commit([index - 1], f"Patch {index}",
                            **changes.get(index, {}))
                     for index in range(1, length)]
    generate.write(made.repository, made.commits)
    return [commit.name for commit in made.commits]


def slows(factor, name="a", **more):
    return {"adds": {f"cost/{name}": str(factor)}, **more}


@test
def a_drop_is_traced_through_merges_breakage_and_noise():
    answers, builds = seeds(SEEDS)
    assert not answers["wrong"] and answers["right"] >= 0.99 * SEEDS, answers
    assert builds <= 16, builds


@test
def a_range_with_no_change_yields_no_culprit():
    answers, _ = seeds(max(SEEDS // 3, 1), drops=())
    assert set(answers) <= {"no regression", "undecided"}, answers


@test
def a_change_among_unbuildable_commits_names_them_all():
    with empty_trial() as made:
        names = chain(made, 12, {4: {"broken": True}, 6: {"broken": True},
                                 5: slows(0.5, broken=True)})
        done = made.run(**QUIET)
        equal((done.returncode, last_line(done)),
              (5, "one of: " + " ".join(names[4:8])))


@test
def commits_that_hang_or_print_no_number_are_skipped():
    with empty_trial() as made:
        names = chain(made, 6, {2: {"adds": {"mode": "hang"}},
                                3: {"adds": {"mode": "talk", "cost/a": ".5"}},
                                4: {"adds": {"mode": "work"}}})
        done = made.tool("run", "good", "bad", "--timeout=1", "--measure", """
            case $(cat mode) in hang) sleep 60 ;; talk) echo 1,5 ;;
            *) cat cost/a || echo 1 ;; esac""")
        equal(last_line(done), "one of: " + " ".join(names[2:5]))
        assert "no end after 1 s" in done.stdout and "'1,5'" in done.stdout


@test
def a_broken_toolchain_is_not_blamed_on_commits():
    with trial(7, size=100, stretches=0) as made:
        words = ["run", "good", "bad", *COMMANDS[2:], "--build",
                 f'{COMMANDS[1]} && test $(wc -c <"$BUILDS") -le $LAST']
        done = made.tool(*words, LAST="3", **QUIET)
        equal((done.returncode, made.state()["state"]["untestable"]), (2, {}))
        assert "the rig is broken" in done.stderr, done.stderr
        equal(judge(made, made.tool(*words, LAST="99", **QUIET)), "right")


@test
def two_steps_are_both_reported():
    with empty_trial() as made:
        names = chain(made, 40, {9: slows(0.75), 31: slows(0.72, "b")})
        done = made.run(NOISE="0.02")
        equal(last_line(done), f"first bad commit: {names[31]}")
        assert "more than one step" in done.stdout, done.stdout
        assert f"from {names[0][:12]} to {names[30][:12]}" in done.stdout


@test
def a_machine_that_drifts_does_not_mislead():
    for when in "9", "14", "22":
        with trial(3, size=60) as made:
            done = made.run(DRIFT_AT=when, NOISE="0.03")
            equal(judge(made, done), "right")
            assert when != "9" or "drifted" in done.stdout, done.stdout


@test
def a_wrong_call_is_found_and_made_again():
    with empty_trial() as made:
        names = chain(made, 17, {13: slows(0.5)})
        # The middle commit is slow for as long as its first call takes.
        measure = f"""test $RXE_BISECT_COMMIT = {names[8]} &&
            echo >>"$COUNTER" && test $(wc -c <"$COUNTER") -le 2 &&
            echo .5 || cat cost/a || echo 1"""
        (made.folder / "counter").touch()
        done = made.tool("run", "good", "bad", "--measure", measure)
        assert "Going back to the weakest call" in done.stdout, done.stdout
        equal(last_line(done), f"first bad commit: {names[13]}")
        assert "Reverting it on the bad end helps" in done.stdout


@test
def too_much_noise_is_undecided():
    with trial(1, size=20, drops=(0.9,)) as made:
        done = made.run("--max-samples", "4", NOISE="0.5")
        equal((done.returncode, last_line(done)), (3, "undecided"))


@test
def a_time_is_better_when_lower():
    with trial(2, size=20, drops=(2,), stretches=0) as made:
        done = made.run(**QUIET)
        equal((done.returncode, last_line(done)), (1, "no regression"))
        assert "--lower-is-better" in done.stdout
        equal(judge(made, made.run("--lower-is-better", **QUIET)), "right")


@test
def ends_with_other_debug_options_are_refused():
    with empty_trial() as made:
        names = chain(made, 4, {2: {"adds": {".config": "CONFIG_KASAN=y",
                                             "cost/a": "0.05"}}})
        done = made.run(**QUIET)
        equal(done.returncode, 4)
        assert "KASAN" in done.stderr, done.stderr
        equal(last_line(made.run("--force", **QUIET)),
              f"first bad commit: {names[2]}")
        assert "CONFIG_KASAN" in made.file("report.md").read_text()


@test
def git_bisect_run_finds_it_with_step():
    with trial(4, size=80) as made:
        equal(made.tool("step", *COMMANDS).returncode, 128)
        made.command("git", "bisect", "start", "bad", "good")
        equal(made.tool("step", "--nonsense").returncode, 128)
        equal(made.tool("step", "--measure", "false").returncode, 128)
        equal(made.tool("step", "--measure", "echo 1").returncode, 128)
        equal(made.tool("step", "--measure", f"""case $RXE_BISECT_COMMIT in
            {made.commits[0].name}) echo 2 ;;
            {made.commits[-1].name}) echo 1 ;; esac""").returncode, 125)
        done = made.command("git", "bisect", "run", PROGRAM, "step", *COMMANDS)
        assert f"{made.culprits[0].name} is the first bad" in done.stdout, done


@test
def a_sweep_marks_its_steps():
    with empty_trial() as made:
        names = chain(made, 5, {2: slows(0.5), 3: {"broken": True}})
        made.command("git", "tag", '`x`"$(y)', names[1])
        plot = made.folder / "a 'plot'.svg"
        done = made.tool("sweep", "good", '`x`"$(y)', *names[2:], *COMMANDS,
                         "--plot", plot, **QUIET)
        equal(done.returncode, 0)
        steps = [line.split()[0] for line in done.stdout.splitlines()
                 if "STEP" in line]
        equal(steps, [names[2]])
        assert f"{names[3]} is left out" in done.stdout
        assert "a step" in plot.read_text() and "$(y)" in plot.read_text()


main()
