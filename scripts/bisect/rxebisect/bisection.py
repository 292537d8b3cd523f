# SPDX-License-Identifier: GPL-2.0
"""The command run."""

from argparse import Namespace

from . import Fatal, Status
from .git import RANGE_FORMS, Repository, split_range, users_repository
from .history import History
from .lab import Lab
from .outcome import Outcome
from .report import Report
from .search import Search
from .setup import open_lab
from .text import say, status


def open_search(args: Namespace, users: Repository, ends: tuple[str, str],
                bisect_log: str = "") -> Search:
    if not (args.build or args.measure or users.is_kernel(ends[1])):
        raise Fatal("this is no kernel checkout: run it in one, or give "
                    "--measure, and --build if there is something to build")
    if args.report and (args.report.suffix == ".svg" or args.report.is_dir()
                        or not args.report.parent.is_dir()):
        raise Fatal("--report: give a .md or .txt file in a folder that "
                    "exists")
    lab, repository = open_lab(args, users, {
        "repository": str(users.objects()), "good": ends[0], "bad": ends[1]},
        {}, bisect_log)
    assert repository
    return Search(History(repository, *ends), lab)


def _take_profiles(lab: Lab, commits: list[str]) -> None:
    for commit in commits:
        if lab.state.records and commit not in lab.state.profiles:
            built = lab.build(commit)
            status(f"profiling {commit[:12]}")
            lab.state.profiles[commit] = lab.gauge.profile(commit, built)
            lab.workspace.save()


def conclude(args: Namespace, search: Search) -> Outcome:
    """Search to the end, write the report, and say all but the last line."""
    lab = search.lab
    outcome = search.run(args.force)
    for fate in outcome.culprits:
        _take_profiles(lab, [fate.drop.parent, fate.drop.commit])

    Report(outcome, args.options).write(args.report
                                        or lab.workspace.folder / "report.md")
    if outcome.status != Status.UNDECIDED and not args.keep:
        lab.builder.tidy()

    for remark in outcome.remarks():
        say(remark)
    if outcome.reason:
        say(f"Stopped: {outcome.reason}")
    for fate in outcome.culprits:
        for commit in fate.drop.suspects[:-1]:
            say(f"{search.history.repository.title(commit)} cannot be tested")
        say(f"Drop: {outcome.cite(fate.drop)}, {fate.drop.duel.rough}, "
            f"{outcome.share(fate)}")
    if outcome.culprits:
        say(outcome.explained())
    return outcome


def run(args: Namespace) -> int:
    good, bad, others = split_range(args.range)
    if others:
        raise Fatal(f"'{others[0]}' is one word too many: give {RANGE_FORMS}")
    users = users_repository()
    outcome = conclude(args, open_search(args, users, users.ends(good, bad)))
    say(outcome.last_line)
    return outcome.status
