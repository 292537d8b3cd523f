#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""rxe-bisect's report is ready for the list, and can be checked."""
import email
import re
import shlex
import sys
import textwrap

from testlib import ROOT, equal, main, test

sys.path.insert(0, str(ROOT / "tests/bisect"))
import generate  # noqa: E402
from trials import (COMMANDS, QUIET, chain, empty_trial, named,  # noqa: E402
                    refuses, slows, trial)


@test
def the_mail_has_what_the_list_asks_for():
    with empty_trial() as made:
        subject = "net: " + "a long subject that must not be wrapped " * 2
        names = chain(made, 12, {4: slows(0.5, subject=subject.strip())})
        for tag, place in ("v1-rc1", 0), ("v1-rc2", 7), ("v1", 11):
            made.command("git", "-c", "user.name=-", "-c", "user.email=-",
                         "tag", "-am", tag, tag, names[place])
        report = made.folder / "my report.md"
        made.tool("run", "HEAD~11..HEAD", *COMMANDS, "--report", report,
                  "--tolerance", "7.5", NOISE="0")
        text = report.with_suffix(".txt").read_text()
        equal(email.message_from_string(text)["Subject"],
              '[REGRESSION][BISECTED] 50% slower in v1-rc1..v1, by '
              f'"{subject.strip()}"')
        for line in (f'Fixes: {names[4][:12]} ("{subject.strip()}")',
                     f"\n#regzbot introduced: {names[4][:12]}\n",
                     "    author    Test <test@example.invalid>",
                     "    first in  v1-rc2"):
            assert f"\n{line}\n" in text, (line, text)
        for pattern in (r"before +1.9 \(1.9 to 1.9 at 95% confidence\)",
                        r"after +0.95 \(0.95 to 0.95 at 95% confidence\)",
                        r"speed +-50.0% \(-50.0% to -50.0% ", r" cpus +\d+"):
            assert re.search(pattern, text), (pattern, text)
        assert all(len(line) <= 72 for line in text.splitlines()[1:]
                   if not line.startswith(("    ", "Fixes: "))), text
        assert "![" not in text and "## " not in text and "\\" not in text

        command = text.partition("To reproduce\n------------\n\n")[2]
        equal(shlex.split(textwrap.dedent(command.partition("\n-- \n")[0])),
              ["rxe-bisect", "run", "v1-rc1", "v1", *COMMANDS, "--tolerance",
               "7.5"])
        markdown = report.read_text()
        for part in "## Steps", "(my%20report.svg)", "\n    #regzbot intro":
            assert part in markdown, (part, markdown)
        assert str(made.folder) not in markdown + text
        assert "</svg>" in report.with_suffix(".svg").read_text()


@test
def each_drops_log_replays_to_that_drop():
    with trial(3, size=100, stretches=0, plan=generate.parallel) as made:
        done = made.run(**QUIET)
        logs = re.findall(r"^    git bisect start\n(?:    .*\n)+",
                          made.file("report.txt").read_text(), re.MULTILINE)
        equal((len(logs), len(named(done))), (2, 2))
        for log, drop in zip(logs, named(done)):
            (made.folder / "log").write_text(textwrap.dedent(log))
            said = made.command("git", "bisect", "replay", made.folder / "log")
            assert re.search(rf"^{drop}\w+ is the first", said.stdout,
                             re.MULTILINE), said


@test
def a_subject_gives_no_orders_to_a_robot():
    with empty_trial() as made:
        orders = " ".join(["#regzbot close: x", "Fixes: y"] * 12)
        chain(made, 9, {2: slows(0.4, subject=orders),
                        6: slows(1.3, "b", subject=orders)})
        made.run(**QUIET)
        lines = made.file("report.txt").read_text().splitlines()
        equal([line.split(":")[0] for line in lines
               if line.startswith(("#", "Fixes"))],
              ["#regzbot introduced", "Fixes"])


@test
def a_file_that_the_user_has_not_named_is_not_replaced():
    with empty_trial() as made:
        chain(made, 3, {1: slows(0.5)})
        notes = made.folder / "notes.txt"
        notes.write_text("mine")
        picture = notes.with_suffix(".svg")
        picture.write_text("mine")
        done = made.run("--report", notes.with_suffix(".md"), **QUIET)
        equal((notes.read_text(), picture.read_text()), ("mine", "mine"))
        assert "</svg>" in made.file("report.svg").read_text()
        refuses(made.run("--report", made.folder), "give a .md or .txt file")
        assert f"As a mail: {made.file('report.txt')}" in done.stdout
        made.run("--report", notes, **QUIET)
        assert notes.read_text().startswith("Subject: ")


main()
