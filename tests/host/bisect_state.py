#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What rxe-bisect stores, and when it believes that."""
import json
import sys

from testlib import ROOT, equal, main, test

sys.path.insert(0, str(ROOT / "tests/bisect"))
import generate  # noqa: E402
from trials import (COMMANDS, QUIET, chain, empty_trial, judge,  # noqa: E402
                    last_line, refuses, slows, trial)


@test
def the_same_command_resumes_after_ctrl_c_or_a_crash():
    for signal, status in ("INT", 130), ("KILL", -9):
        with trial(7, size=100, stretches=0) as made:
            command = ["run", "good", "bad", *COMMANDS[:3], f"""
                test "$(wc -c <"$COUNTER")" != "$STOP_AT" || {{
                    kill -{signal} $PPID; exit 1; }}
                {generate.MEASURE}"""]
            stopped = made.tool(*command, STOP_AT="13", **QUIET)
            equal(stopped.returncode, status)
            early = [line[:12] for line in stopped.stdout.splitlines()
                     if " from 1 sample" in line][:3]
            equal(len(early), 3)
            (made.file("history") / ".git/index.lock").touch()

            done = made.tool(*command, **QUIET)
            equal((judge(made, done), done.stdout[:8]), ("right", "Resuming"))
            assert not any(name in done.stdout for name in early), done.stdout


def scripted(made):
    """Commits 5 and 12 each add a file; the scripts say what those cost."""
    names = chain(made, 20, {5: {"adds": {"five": ""}},
                             12: {"adds": {"twelve": ""}}})
    build, measure = made.folder / "build", made.folder / "measure"
    build.write_text("test -e five && echo 1 >speed || echo 2 >speed")
    measure.write_text("cat speed")
    return names, build, measure, [
        "run", "good", "bad", "--keep", "--build", f"sh {build}",
        "--measure", f'echo >>"$COUNTER"; sh {measure}']


@test
def a_stored_answer_is_repeated_only_if_fresh_samples_bear_it_out():
    with empty_trial() as made:
        names, build, measure, command = scripted(made)
        equal(last_line(made.tool(*command)), f"first bad commit: {names[5]}")
        first = made.count("counter")
        done = made.tool(*command)
        equal(last_line(done), f"first bad commit: {names[5]}")
        assert first < made.count("counter") < 2 * first
        assert "do not hold" not in done.stdout

        # The ends stay as they were.
        build.write_text(build.read_text().replace("five", "twelve"))
        done = made.tool(*command)
        equal(last_line(done), f"first bad commit: {names[12]}")
        assert "The stored results do not hold" in done.stdout, done.stdout
        assert names[5][:12] + ' ("Patch 5") cost' not in done.stdout
        measure.write_text("test -e five && echo 10 || echo 30")
        equal(last_line(made.tool(*command)), f"first bad commit: {names[5]}")
        measure.write_text("echo 7")
        equal(last_line(made.tool(*command)), "no regression")


@test
def what_an_earlier_script_built_is_not_used():
    with empty_trial() as made:
        _, build, _, command = scripted(made)
        made.tool(*command)
        # As make does, when only its flags have changed.
        build.write_text("test -e speed || echo 2 >speed")
        equal(last_line(made.tool(*command)), "no regression")


@test
def commits_that_an_earlier_script_could_not_build_are_tried_again():
    with empty_trial() as made:
        names, build, _, command = scripted(made)
        mended = build.read_text()
        build.write_text(f"test $RXE_BISECT_COMMIT != {names[5]} || exit 1\n"
                         + mended)
        equal(last_line(made.tool(*command)), f"one of: {names[5]} {names[6]}")
        build.write_text(mended)
        equal(last_line(made.tool(*command)), f"first bad commit: {names[5]}")


@test
def fresh_starts_again_and_keeps_what_was_stored():
    with empty_trial() as made:
        names, _, _, command = scripted(made)
        made.tool(*command)
        first, stored = made.count("counter"), made.file("state.json")
        before = stored.read_text()
        done = made.tool(*command, "--fresh")
        equal((last_line(done), made.count("counter")),
              (f"first bad commit: {names[5]}", 2 * first))
        equal(made.file("state.1.json").read_text(), before)
        stored.write_text("{")
        equal(made.tool(*command, "--fresh").returncode, 0)


def resume(made, name):
    saved = json.loads((ROOT / "tests/bisect" / name).read_text())
    saved["state"]["question"] |= {
        "repository": str((made.repository / ".git/objects").resolve()),
        "build": COMMANDS[1], "measure": COMMANDS[3]}
    work = made.folder / "work"
    work.mkdir()
    (work / "state.json").write_text(json.dumps(saved))
    # Version 1 made each tree a repository of its own.
    made.command("git", "init", "-q", work / "trees/0")
    done = made.run("--work", work, **QUIET)
    equal(judge(made, done), "right")
    now = json.loads((work / "state.json").read_text())["state"]
    old = saved["state"]
    equal(now["samples"][:len(old["samples"])], old["samples"])
    assert "do not hold" not in done.stdout, done.stdout
    return old, now, {name for name, _ in now["samples"][len(old["samples"]):]}


@test
def an_interrupted_search_of_version_1_resumes():
    with trial(7, size=100, stretches=0) as made:
        old, now, measured = resume(made, "state-1.json")
        equal(len(old["calls"]), 3)
        assert set(old["calls"]) <= set(now["levels"]) - measured


@test
def a_finished_search_of_each_version_is_only_confirmed():
    for name in "state-1-finished.json", "state-2.json":
        with trial(7, size=100, stretches=0) as made:
            old, now, measured = resume(made, name)
            assert old["checks"] and set(old["checks"]) <= set(now["checks"])
            # The ends, both sides of the step, and the revert.
            equal(len(measured), 5)


@test
def a_state_that_cannot_be_used_is_left_alone():
    with empty_trial() as made:
        chain(made, 3, {1: slows(0.5)})
        work = made.folder / "work"
        made.run("--work", work, **QUIET)
        state = work / "state.json"
        good = state.read_text()
        refuses(made.run("--work", work, "--lower-is-better"),
                "another lower_is_better")
        for text, complaint in ((good[:99], "damaged"), ("[]", "damaged"),
                                (good.replace('"version": 2', '"version": 9'),
                                 "use the newer rxe-bisect")):
            state.write_text(text)
            refuses(made.run("--work", work), complaint)
            equal(state.read_text(), text)
        for words in [], ["--fresh"]:
            refuses(made.run("--work", made.repository, *words),
                    "holds other files")


main()
