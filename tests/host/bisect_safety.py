#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""rxe-bisect's lists, its state, its errors, and the user's own checkout."""
import json
import random
import shutil
import sys

from testlib import ROOT, equal, main, test

sys.path.insert(0, str(ROOT / "tests/bisect"))
import generate  # noqa: E402
from generate import Commit  # noqa: E402
from trials import COMMANDS, empty_trial, judge, last_line, trial  # noqa: E402

QUIET = {"NOISE": "0.01"}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")
            if path.is_file()}


def refuses(done, complaint):
    equal((done.returncode, "Traceback" in done.stderr), (2, False))
    assert complaint in done.stderr, done.stderr


@test
def every_patch_is_listed_once():
    with trial(5) as made:
        for paths in [], ["net"], ["mm", "fs/ext4"]:
            lines = made.tool("patches", "--oneline", "good", "bad",
                              *paths).stdout.splitlines()
            equal(sorted(lines), sorted(
                f"{commit.name[:12]} {commit.subject}"
                for commit in made.commits if len(commit.parents) == 1
                and any(name.startswith(tuple(paths) or "")
                        for name in commit.adds)))


@test
def patches_are_grouped_under_the_merge_that_brought_them():
    with empty_trial() as made:
        commits = [Commit([], "Start"),
                   Commit([0], "a", {"net/core/a": "", "mm/a": ""}),
                   Commit([1], "b", {"net/core/b": ""}),
                   Commit([0], "c", {"Makefile": ""}),
                   Commit([3, 2], "Merge inner"),
                   Commit([0, 1], "Merge first"),
                   Commit([5, 4], "Merge second"),
                   Commit([6], "empty")]
        generate.write(made.repository, commits)
        a, b, c, empty = (commits[index].name[:12] for index in (1, 2, 3, 7))
        equal(made.tool("patches", "good", "bad").stdout.splitlines(),
              ["Merge first (1 patch):", f"    {a} a",
               "Merge second (2 patches):", f"    {c} c",
               "    Merge inner (1 patch):", f"        {b} b",
               f"{empty} empty", "", "4 patches, without 3 merges. "
               "Each counts in every subsystem it touches:",
               "     2 net/core", "     1 (top level)", "     1 mm"])
        only_mm = made.tool("patches", "good", "bad", "mm").stdout
        equal(only_mm.split("\n\n")[0], f"Merge first (1 patch):\n    {a} a")


@test
def subjects_and_paths_stay_text():
    with empty_trial() as made:
        planted = made.folder / "planted"
        subject = f"$(touch {planted}) `touch {planted}` \"' \x1b[2J \udcff"
        commits = generate.graph(random.Random(0), 8)
        for commit in commits:
            commit.subject = subject
        commits[1].adds = {"cost/$(touch planted); x": "0.5"}
        generate.write(made.repository, commits)
        said = made.tool("patches", "good", "bad").stdout
        done = made.run(**QUIET)
        equal(last_line(done), f"first bad commit: {commits[1].name}")
        for text in said, done.stdout, made.file("report.md").read_text():
            assert f"$(touch {planted})" in text and "\x1b" not in text, text
        equal(list(made.folder.rglob("planted")), [])


@test
def the_users_checkout_and_bisection_are_untouched():
    with trial(6, size=40) as made:
        made.command("git", "bisect", "start", "bad", "good")
        (made.repository / "cost/base").write_text("unsaved work\n")
        before = snapshot(made.repository)
        done = made.run(GIT_DIR=str(made.repository / ".git"),
                        GIT_INDEX_FILE=str(made.repository / ".git/index"))
        equal(judge(made, done), "right")
        assert snapshot(made.repository) == before


@test
def the_report_has_the_evidence_and_the_command():
    with trial(6, size=40) as made:
        report = made.folder / "my report.md"
        made.run("--report", report)
        text = report.read_text()
        for part in (f'{made.culprits[0].name[:12]} ("Patch', "% confidence)",
                     "## Steps", "(my%20report.svg)",
                     "    rxe-bisect run good bad --build"):
            assert part in text, (part, text)
        assert str(made.folder) not in text
        assert "</svg>" in report.with_suffix(".svg").read_text()


@test
def the_same_command_resumes_after_ctrl_c_or_a_crash():
    for signal, status in ("INT", 130), ("KILL", -9):
        with trial(7, size=100, stretches=0) as made:
            command = ["run", "good", "bad", *COMMANDS[:3], f"""
                test "$(wc -c <"$COUNTER")" != "$STOP_AT" || {{
                    kill -{signal} $PPID; exit 1; }}
                {generate.MEASURE}"""]
            stopped = made.tool(*command, STOP_AT="17", **QUIET)
            equal(stopped.returncode, status)
            calls = made.state()["state"]["calls"]
            assert len(calls) >= 2, calls
            (made.file("history") / ".git/index.lock").touch()

            done = made.tool(*command, **QUIET)
            equal((judge(made, done), done.stdout[:8]), ("right", "Resuming"))
            assert calls.items() <= made.state()["state"]["calls"].items()
            # What is finished is only reported again.
            samples = made.count("counter")
            equal(last_line(made.tool(*command, **QUIET)), last_line(done))
            equal(made.count("counter"), samples)


@test
def a_state_of_version_1_resumes():
    with trial(7, size=100, stretches=0) as made:
        saved = json.loads((ROOT / "tests/bisect/state-1.json").read_text())
        saved["state"]["question"] |= {
            "repository": str((made.repository / ".git/objects").resolve()),
            "build": COMMANDS[1], "measure": COMMANDS[3]}
        work = made.folder / "work"
        work.mkdir()
        (work / "state.json").write_text(json.dumps(saved))
        equal(judge(made, made.run("--work", work, **QUIET)), "right")
        now = json.loads((work / "state.json").read_text())["state"]
        assert saved["state"]["calls"].items() <= now["calls"].items()
        equal(now["samples"][:17], saved["state"]["samples"])


@test
def a_state_that_cannot_be_used_is_left_alone():
    with trial(1, size=5, stretches=0) as made:
        work = made.folder / "work"
        made.run("--work", work, **QUIET)
        state = work / "state.json"
        good = state.read_text()
        refuses(made.run("--work", work, "--lower-is-better"),
                "another lower_is_better")
        for text, complaint in ((good[:99], "damaged"), ("[]", "damaged"),
                                (good.replace('"version": 1', '"version": 9'),
                                 "use the newer rxe-bisect")):
            state.write_text(text)
            refuses(made.run("--work", work), complaint)
            equal(state.read_text(), text)
        refuses(made.run("--work", made.repository), "holds other files")


@test
def a_folder_that_kbuild_would_misread_is_refused():
    with trial(1, size=5, stretches=0) as made:
        for name in "a b", "a=b", "a:b", "a$b":
            refuses(made.tool("ab", "6.12", "--work", made.folder / name),
                    "kbuild cannot work")


@test
def a_bad_range_is_named_with_its_cure():
    with trial(1, size=30) as made:
        for command in ["patches"], ["run", *COMMANDS]:
            refuses(made.tool(*command, "good", "v9.9"), "'v9.9' is no commit")
            refuses(made.tool(*command, "bad", "good"), "swapped")
            refuses(made.tool(*command, "bad", "main"), "the same commit")
        refuses(made.tool("run", "good", "bad"), "no kernel checkout")
        refuses(made.tool("run", "good", "bad", "--measure", "nonesuch"),
                "the good end cannot be tested")
        refuses(made.run("--driver", "ours"), "drop --config, --driver")

        origin = made.folder / "origin"
        made.repository.rename(origin)
        made.repository.mkdir()
        refuses(made.tool("patches", "good", "bad",
                          GIT_CEILING_DIRECTORIES=str(made.folder)),
                "run this in the git checkout")
        made.command("git", "clone", "--depth=3", f"file://{origin}", ".")
        refuses(made.run(), "--unshallow")
        made.command("git", "fetch", "--depth=1", "origin", "tag", "good")
        refuses(made.run(), "shallow")


@test
def a_full_disk_is_not_a_broken_commit():
    with trial(7, size=40, stretches=0) as made:
        full = made.folder / "full"
        command = ["run", "good", "bad", *COMMANDS[2:], "--build", f"""
            if test -e '{full}' -a $(wc -c <"$BUILDS") -ge 3
            then cat cost/base >/dev/full; else {COMMANDS[1]}; fi"""]
        full.touch()
        (made.folder / "builds").touch()
        refuses(made.tool(*command, LC_ALL="C", **QUIET), "the disk is full")
        equal(made.state()["state"]["untestable"], {})
        full.unlink()
        shutil.rmtree(made.file("trees"))
        equal(judge(made, made.tool(*command, **QUIET)), "right")


@test
def a_build_that_installs_elsewhere_works_with_rebuild():
    with trial(8, size=12, stretches=0) as made:
        done = made.tool("run", "good", "bad", "--rebuild", "--build",
                         'cat cost/* | tail -n +2 | wc -l >"$BUILDS"',
                         "--measure", 'echo $((2 - $(cat "$BUILDS")))')
        equal(judge(made, done), "right")


main()
