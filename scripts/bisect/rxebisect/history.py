# SPDX-License-Identifier: GPL-2.0
"""The shape of the range: which commit contains which."""

from collections.abc import Collection, Sequence

from .borrowed import Borrowed
from .levels import Sum

# Git takes a unique prefix, and so do those who cite a commit.
CITED_DIGITS = 7
SHORTEST_SUBJECT = 16
MAX_FILES = 200
NEIGHBOURS = 8


class History:
    def __init__(self, repository: Borrowed, good: str, bad: str) -> None:
        self.repository = repository
        self.good, self.bad = good, bad
        # Of the range alone. Parents come before their children.
        self.parents = {
            commit: parents for commit, *parents in map(
                str.split, repository.git(
                    "rev-list", "--topo-order", "--reverse", "--parents",
                    f"{good}..{bad}", "--").splitlines())}
        self.place = {commit: at for at, commit in enumerate(self.parents)}
        self._descendants: dict[str, set[str]] = {}
        self._bases: dict[str, Sum] = {}

    def descendants(self, commit: str) -> set[str]:
        """Those in the range, and the commit itself."""
        if commit not in self._descendants:
            found = self._descendants[commit] = {commit}
            for other, parents in self.parents.items():
                if not found.isdisjoint(parents):
                    found.add(other)
        return self._descendants[commit]

    def ordered(self, commits: Collection[str]) -> list[str]:
        """Those in the range, parents first."""
        return sorted(self.place.keys() & commits, key=self.place.__getitem__)

    def halves(self, goods: Collection[str], bad: str) -> list[str]:
        """The suspects but `bad`; those that git bisect prefers first."""
        lines = self.repository.git("rev-list", "--bisect-all", bad, "--not",
                                    self.good, *goods, "--").splitlines()
        return [name for line in lines if (name := line.split()[0]) != bad]

    def _merge_bases(self, commits: Sequence[str]) -> list[str]:
        return (self.repository.answer("merge-base", "--all", *commits)
                or "").split()

    def merged(self, commits: Sequence[str]) -> Sum:
        """The level of their merge, if each change costs there what it did.

        What two parents share would count twice, so their base is taken off.
        """
        if len(commits) < 2:
            return Sum(dict.fromkeys(commits, 1))
        *others, last = commits
        bases = self._merge_bases([last, *others])
        # A history with a root of its own is another program.
        return self.merged(others) + (Sum({last: 1}) - self.merged(bases)
                                      if bases else Sum())

    def before(self, suspects: Sequence[str]) -> Sum:
        """The level that the suspects start from."""
        outside = [parent for suspect in reversed(suspects)
                   for parent in self.parents[suspect]
                   if parent not in suspects]
        return self.merged(list(dict.fromkeys(outside)) or [self.good])

    def base(self, commit: str) -> Sum:
        """What it has of the good end: less, if its branch forked earlier."""
        if commit in self.descendants(self.good):
            return Sum({self.good: 1})
        if commit not in self._bases:
            self._bases[commit] = self.merged(
                self._merge_bases([self.good, commit]) or [self.good])
        return self._bases[commit]

    def path(self, commit: str) -> list[str]:
        """From it to the bad end, by first parents where possible."""
        later, path = self.descendants(commit), [self.bad]
        while path[-1] != commit:
            path.append(next(parent for parent in self.parents[path[-1]]
                             if parent in later))
        return path[::-1]

    def neighbours(self, commit: str, tip: str) -> list[list[str]]:
        """Its ancestors, and its descendants but for `tip`'s; nearest first.
        """
        earlier = self.repository.git(
            "rev-list", "--first-parent", "--skip=1",
            f"--max-count={NEIGHBOURS}", commit, "--").split()
        later = self.descendants(commit) - self.descendants(tip) - {commit}
        return [earlier, self.ordered(later)[:NEIGHBOURS]]

    def _later(self, commit: str, *words: str) -> list[str]:
        found = self.repository.git("--literal-pathspecs", "rev-list",
                                    "--no-merges", self.bad, f"^{commit}",
                                    f"^{self.good}", *words).split()
        return self.ordered(self.descendants(commit).intersection(found))

    def citing(self, commit: str) -> list[str]:
        """Later commits that name it, as a revert and a Fixes: line do."""
        subject = self.repository.subject(commit)
        texts = [commit[:CITED_DIGITS], f'Revert "{subject}"',
                 *[f'"{subject}"'] * (len(subject) >= SHORTEST_SUBJECT)]
        return self._later(commit, "--fixed-strings",
                           *(f"--grep={text}" for text in texts), "--")

    def rewrites(self, commit: str, change: str) -> bool:
        """Whether that commit is the one to alter what `change` wrote."""
        revert = self.repository.revert
        earlier = self.descendants(change).intersection(self.parents[commit])
        return (bool(earlier) and not revert(change, commit)
                and all(revert(change, parent) for parent in earlier))

    def touching(self, commit: str) -> list[str]:
        """Later commits that change one of its files."""
        files = self.repository.git("diff-tree", "-r", "-z", "--name-only",
                                    "--no-commit-id", "--root", commit
                                    ).split("\0")[:-1]
        return self._later(commit, "--full-history", "--",
                           *files[:MAX_FILES]) if files else []
