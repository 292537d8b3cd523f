# SPDX-License-Identifier: GPL-2.0
"""The patches of a range, under the merges that brought them."""

from collections import Counter
from dataclasses import dataclass, field

from .git import Repository
from .text import count, say

# Under these, the subsystem is the next folder.
WIDE_FOLDERS = ("arch", "drivers", "fs", "net", "sound", "tools")


@dataclass
class Commit:
    name: str
    parents: list[str]
    subject: str


@dataclass
class Group:
    """A commit, and for a merge all that it alone brought, oldest first."""

    commit: Commit
    brought: list["Group"] = field(default_factory=list)
    patches: int = 0


def _commits(repository: Repository, span: str) -> dict[str, Commit]:
    listing = repository.git("log", "-z", "--format=%H %P%n%s", span, "--")
    commits = {}
    for entry in filter(None, listing.split("\0")):
        names, _, subject = entry.partition("\n")
        name, *parents = names.split()
        commits[name] = Commit(name, parents, subject)
    return commits


def _files(repository: Repository, span: str,
           paths: list[str]) -> dict[str, list[str]]:
    """Of each patch that touches `paths`, whatever a merge did to it later."""
    listing = repository.git("log", "-z", "--no-merges", "--full-history",
                             "--no-renames", "--name-only", "--format=/%H",
                             span, "--", *paths)
    files: dict[str, list[str]] = {}
    # No path starts with a slash.
    for word in filter(None, listing.split("\0")):
        if word.startswith("/"):
            current = files[word[1:]] = []
        else:
            current.append(word if current else word.removeprefix("\n"))
    return files


def _group(commits: dict[str, Commit], tip: str,
           chosen: dict[str, list[str]]) -> list[Group]:
    """Empties `commits`. Merges may nest deeper than Python recurses."""
    top: list[Group] = []
    merges: list[Group] = []
    lines = [(tip, top)]
    while lines:
        name, into = lines.pop()
        line = []
        while name in commits:
            line.append(Group(commits.pop(name), patches=name in chosen))
            name = (line[-1].commit.parents or [""])[0]
        into += reversed(line)
        # The oldest merge is taken first, and so claims what is shared.
        for group in line:
            if group.commit.parents[1:]:
                merges.append(group)
            lines += [(parent, group.brought)
                      for parent in reversed(group.commit.parents[1:])]
    for group in reversed(merges):
        group.patches = sum(inner.patches for inner in group.brought)
    return top


def subsystem(path: str) -> str:
    folders = path.split("/")[:-1]
    if not folders:
        return "(top level)"
    return "/".join(folders[:2 if folders[0] in WIDE_FOLDERS else 1])


def show(repository: Repository, good: str, bad: str, paths: list[str],
         oneline: bool) -> None:
    commits = _commits(repository, f"{good}..{bad}")
    files = _files(repository, f"{good}..{bad}", paths)
    merges = sum(len(commit.parents) > 1 for commit in commits.values())

    waiting = [(group, 0) for group in reversed(_group(commits, bad, files))]
    while waiting:
        group, depth = waiting.pop()
        commit = group.commit
        indent = "" if oneline else "    " * depth
        if commit.name in files:
            say(f"{indent}{commit.name[:12]} {commit.subject}")
        elif group.patches and not oneline:
            say(f"{indent}{commit.subject} "
                f"({count(group.patches, 'patch', 'patches')}):")
        waiting += [(inner, depth + 1) for inner in reversed(group.brought)]
    if oneline:
        return

    say(f"\n{count(len(files), 'patch', 'patches')}, without "
        f"{count(merges, 'merge')}. Each counts in every subsystem it touches:"
        )
    touched = Counter(name for names in files.values()
                      for name in set(map(subsystem, names)))
    for name, number in sorted(touched.items(), key=lambda x: (-x[1], x[0])):
        say(f"{number:6} {name}")
