#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""rxe-bisect step, under the user's own git bisect."""
import os
import sys

from testlib import ROOT, Skip, equal, main, test

sys.path.insert(0, str(ROOT / "tests/bisect"))
from trials import (COMMANDS, PROGRAM, QUIET, chain, empty_trial,  # noqa: E402
                    named, slows, trial)


def bisect(made, *start, commands=COMMANDS, **env):
    made.command("git", "bisect", "reset")
    started = made.command("git", "bisect", "start", *start)
    equal(started.returncode, 0)
    return made.command("git", "bisect", "run", PROGRAM, "step", *commands,
                        **env)


def blamed(done):
    """By git, whose newer releases put the term in quotes."""
    return [line[:40] for line in done.stdout.splitlines()
            if line[40:].startswith(" is the first ")]


@test
def git_bisect_run_finds_it_and_the_last_step_confirms():
    with trial(4, size=80) as made:
        done = bisect(made, "bad", "good")
        equal(blamed(done), [made.culprits[0].name])
        equal(done.stdout.count("That is the last step"), 1)
        equal(named(done), [made.culprits[0].name[:12]])
        assert "Fixes: " in made.file("report.txt").read_text()


@test
def what_is_no_verdict_stops_git_or_is_skipped():
    with trial(4, size=80) as made:
        equal(made.tool("step", *COMMANDS).returncode, 128)
        made.command("git", "bisect", "start", "bad", "good")
        equal(made.tool("step", "--nonsense").returncode, 128)
        equal(made.tool("step", "--measure", "false").returncode, 128)
        equal(made.tool("step", "--measure", "echo 1").returncode, 128)
        equal(made.tool("step", "--measure", f"""case $RXE_BISECT_COMMIT in
            {made.commits[0].name}) echo 2 ;;
            {made.commits[-1].name}) echo 1 ;; esac""").returncode, 125)


def without_a_checkout(made, names):
    done = bisect(made, "--no-checkout", "--term-old=fast", "--term-new=slow",
                  "bad", "good", **QUIET)
    equal(blamed(done), [names[11]])


@test
def other_terms_and_no_checkout_work():
    with empty_trial() as made:
        without_a_checkout(made, chain(made, 16, {11: slows(0.5)}))


@test
def a_reftable_repository_works():
    with empty_trial() as made:
        names = chain(made, 16, {11: slows(0.5)})
        if newer := os.environ.get("RXE_TEST_NEWER_GIT"):
            made.env["PATH"] = f"{newer}:{made.env['PATH']}"
        old = made.repository.rename(made.folder / "old")
        made.repository.mkdir()
        if made.command("git", "clone", "-q", "--ref-format=reftable", old,
                        ".").returncode:
            raise Skip("reftable needs git 2.45: RXE_TEST_NEWER_GIT may name "
                       "its folder")
        without_a_checkout(made, names)


@test
def git_is_stopped_before_it_blames_an_innocent_commit():
    with empty_trial() as made:
        names = chain(made, 20, {3: slows(0.5, "first"), 17: slows(0.5),
                                 16: {"adds": {"cost/first": None}}})
        done = bisect(made, "bad", "good", **QUIET)
        equal((blamed(done), named(done)), ([], [names[17][:12]]))
        assert f"would now blame {names[3][:12]}" in done.stderr, done.stderr


@test
def a_search_by_paths_or_first_parents_is_confirmed_too():
    with empty_trial() as made:
        names = chain(made, 12, {
            **{at: {"adds": {f"net/{at}": ""}} for at in (2, 4, 8, 10)},
            6: slows(0.5)})
        done = bisect(made, "bad", "good", "--", "net", **QUIET)
        equal((blamed(done), named(done)), ([], [names[6][:12]]))
        done = bisect(made, "bad", "good", "--", "net", "cost", **QUIET)
        equal((blamed(done), named(done)), ([names[6]], [names[6][:12]]))
    with trial(2, size=100, stretches=0) as made:
        done = bisect(made, "--first-parent", "bad", "good", **QUIET)
        merge, = blamed(done)
        equal(named(done), [made.culprits[0].name[:12]])
        assert merge != made.culprits[0].name


@test
def a_new_bisection_does_not_replay_an_edited_script():
    with empty_trial() as made:
        names = chain(made, 12, {3: {"adds": {"3": ""}},
                                 9: {"adds": {"9": ""}}})
        for place, more in (3, []), (9, []), (3, ["--fresh"]):
            script = made.folder / "script"
            script.write_text(f"test -e {place} && echo 1 || echo 2")
            done = bisect(made, "bad", "good",
                          commands=["--measure", f"sh {script}", *more])
            equal(blamed(done), [names[place]])
        equal(made.file("state.?.json").name, "state.1.json")


main()
