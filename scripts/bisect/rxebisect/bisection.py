# SPDX-License-Identifier: GPL-2.0
"""The commands run and step."""

import re
from argparse import Namespace

from vm import VmError

from . import Fatal, Status
from .git import Repository, users_repository
from .judge import Judge, Undecided
from .lab import Lab
from .report import Report, other_step
from .search import Search, describe
from .setup import open_lab
from .text import complain, say, status

GOOD, BAD, SKIP = 0, 1, 125


def _open(args: Namespace, users: Repository,
          ends: tuple[str, str]) -> tuple[Lab, Repository]:
    if not (args.build or args.measure or users.succeeds(
            "cat-file", "-e", f"{ends[1]}:scripts/kconfig")):
        raise Fatal("this is no kernel checkout: run it in one, or give "
                    "--measure, and --build if there is something to build")
    lab, repository = open_lab(args, users, {
        "repository": str(users.git_path("objects").resolve()),
        "good": ends[0], "bad": ends[1]}, {})
    assert repository
    return lab, repository


def _take_profiles(lab: Lab, commits: list[str]) -> None:
    for commit in commits:
        if lab.state.records and commit not in lab.state.profiles:
            built = lab.build(commit)
            status(f"profiling {commit[:12]}")
            lab.state.profiles[commit] = lab.gauge.profile(commit, built)
            lab.workspace.save()


def run(args: Namespace) -> int:
    users = users_repository()
    ends = users.ends(args.good, args.bad)
    if args.report and (args.report.suffix == ".svg"
                        or not args.report.parent.is_dir()):
        raise Fatal("--report: give a .md file in a folder that exists")
    lab, repository = _open(args, users, ends)
    # git bisect wants to know where to return to.
    repository.git("update-ref", "--no-deref", "HEAD", ends[1])
    outcome = Search(repository, lab, *ends).run(args.force)
    if outcome.before:
        _take_profiles(lab, [outcome.before, outcome.suspects[-1]])

    path = args.report or lab.workspace.folder / "report.md"
    try:
        Report(repository, lab, ends, outcome).write(path, args.command_line)
        say(f"Report: {path}")
    except (Fatal, VmError) as error:
        complain(f"{path} lacks its plot: {error}")
    if outcome.status != Status.UNDECIDED and not args.keep:
        lab.builder.tidy()

    for old, new, change in outcome.other_steps:
        say(other_step(old, new, str(change)))
    if outcome.reason:
        say(f"Stopped: {outcome.reason}")
    for commit in outcome.suspects if outcome.before else ():
        say(repository.title(commit))
    say(outcome.last_line)
    return outcome.status


def _users_ends(users: Repository) -> tuple[str, str]:
    """The first good and the first bad commit that git bisect was told."""
    log = users.git_path("BISECT_LOG")
    terms = users.git_path("BISECT_TERMS")
    text = log.read_text(errors="replace") if log.exists() else ""
    bad, good = (terms.read_text() if terms.exists() else "bad good").split()
    found = [re.search(rf"^# {re.escape(term)}: \[([0-9a-f]+)\]", text,
                       re.MULTILINE) for term in (good, bad)]
    if not found[0] or not found[1]:
        raise Fatal("no bisection is under way: run 'git bisect start BAD "
                    "GOOD', and then 'git bisect run rxe-bisect step'")
    return users.ends(found[0][1], found[1][1])


def step(args: Namespace) -> int:
    users = users_repository()
    ends = _users_ends(users)
    commit = users.resolve("BISECT_HEAD" if users.git_path(
        "BISECT_HEAD").exists() else "HEAD")
    lab, repository = _open(args, users, ends)
    judge = Judge(lab, *ends)
    change = judge.measure_ends(args.force)
    if change.verdict != "slower":
        raise Fatal(f"the bad end is not clearly slower, at {change}: there "
                    "is nothing to search for")
    if commit in ends:
        return GOOD if commit == ends[0] else BAD

    for earlier in lab.state.calls.items():
        judge.follow(*earlier)
    try:
        call = judge.call(commit)
    except Undecided as error:
        say(f"undecided: {error}")
        return SKIP
    say(f"{repository.title(commit)} {describe(call, lab, commit)}")
    return SKIP if not call else GOOD if call.good else BAD
