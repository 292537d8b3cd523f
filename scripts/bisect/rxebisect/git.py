# SPDX-License-Identifier: GPL-2.0
"""Questions to git, never through a shell, and never by reading its files."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from . import Fatal

SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0",
            "maintenance.auto=false", "log.showSignature=false",
            "log.follow=false", "color.ui=false", "diff.relative=false",
            "i18n.logOutputEncoding=UTF-8")
RANGE_FORMS = "GOOD BAD, GOOD..BAD or ^GOOD BAD"


class GitError(Fatal):
    pass


@cache
def clean_environment() -> dict[str, str]:
    """Without GIT_DIR and the like, which would lead to the user's files."""
    if not shutil.which("git"):
        raise Fatal("git is not installed")
    local = subprocess.check_output(["git", "rev-parse", "--local-env-vars"],
                                    text=True).split()
    return {name: value for name, value in os.environ.items()
            if name not in local}


def split_range(words: Sequence[str]) -> tuple[str, str, list[str]]:
    """The names of the good and the bad end, and the words after them."""
    if words and "..." in words[0]:
        raise Fatal(f"'{words[0]}' has three dots, and so no direction: give "
                    f"{RANGE_FORMS}")
    if words and ".." in words[0]:
        good, _, bad = words[0].partition("..")
        return good or "HEAD", bad or "HEAD", list(words[1:])
    if len(words) < 2:
        raise Fatal(f"give both ends, as {RANGE_FORMS}")
    if sum(word.startswith("^") for word in words) > 1 or any(
            word.startswith("^") for word in words[2:]):
        raise Fatal(f"give one good end, as {RANGE_FORMS}")
    good, bad = words[1::-1] if words[1].startswith("^") else words[:2]
    return good.removeprefix("^"), bad, list(words[2:])


class Repository:
    def __init__(self, path: Path, env: Mapping[str, str] | None = None
                 ) -> None:
        self.path = path
        self.env = env or {}
        self._subjects: dict[str, str] = {}

    def git(self, *args: str | Path, data: str = "",
            env: Mapping[str, str] | None = None) -> str:
        done = subprocess.run(
            ["git", *(word for one in SETTINGS for word in ("-c", one)),
             *args], cwd=self.path, input=os.fsencode(data),
            capture_output=True,
            env={**clean_environment(), "LC_ALL": "C",
                 "GIT_OPTIONAL_LOCKS": "0", **self.env, **(env or {})})
        if done.returncode:
            said = os.fsdecode(done.stderr or done.stdout).strip()
            raise GitError(f"git {args[0]} failed: {said}")
        return os.fsdecode(done.stdout)

    def line(self, *args: str | Path) -> str:
        return self.git(*args).removesuffix("\n")

    def answer(self, *args: str) -> str | None:
        """For a question to which git says no by failing."""
        try:
            return self.line(*args)
        except GitError:
            return None

    def succeeds(self, *args: str) -> bool:
        return self.answer(*args) is not None

    def objects(self) -> Path:
        return (self.path / self.line("rev-parse", "--git-path",
                                      "objects")).resolve()

    def find(self, revision: str) -> str | None:
        return self.answer("rev-parse", "--verify", "--quiet",
                           "--end-of-options", f"{revision}^{{commit}}")

    def resolve(self, revision: str) -> str:
        if commit := self.find(revision):
            return commit
        cure = ("git fetch --unshallow --tags" if self.shallow_ends()
                else "git fetch --tags")
        raise Fatal(f"'{revision}' is no commit in {self.path}: check its "
                    f"spelling, or run '{cure}'")

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", commit, of)

    def is_kernel(self, commit: str) -> bool:
        return self.succeeds("cat-file", "-e", f"{commit}:scripts/kconfig")

    def between(self, goods: Iterable[str], bad: str) -> list[str]:
        """Parents before their children."""
        return self.git("rev-list", "--topo-order", "--reverse", bad, "--not",
                        *goods, "--").split()

    def show(self, commit: str, fields: str) -> str:
        return self.line("log", "-1", f"--format={fields}", commit, "--")

    def subject(self, commit: str) -> str:
        if commit not in self._subjects:
            self._subjects[commit] = self.show(commit, "%s")
        return self._subjects[commit]

    def title(self, commit: str) -> str:
        """As the kernel cites a commit."""
        return f'{commit[:12]} ("{self.subject(commit)}")'

    def describe(self, commit: str, *how: str) -> str:
        """By a tag, an annotated one if possible; or empty."""
        return (self.answer("describe", *how, commit)
                or self.answer("describe", "--tags", *how, commit) or "")

    def first_tag(self, commit: str) -> str:
        """The oldest that has it, an annotated one if possible; or empty."""
        return self.line("for-each-ref", "--count=1", "--contains", commit,
                         "--sort=committerdate", "--sort=*committerdate",
                         "--sort=-objecttype", "--format=%(refname:strip=2)",
                         "refs/tags")

    def shallow_ends(self, *tips: str) -> list[str]:
        """The commits whose parents a shallow clone has cut off."""
        if self.line("rev-parse", "--is-shallow-repository") != "true":
            return []
        return [root for root in self.git("rev-list", "--max-parents=0",
                                          *tips or ["--all"], "--").split()
                if "\nparent " in self.git("cat-file", "commit",
                                           root).partition("\n\n")[0]]

    def ends(self, good_name: str, bad_name: str) -> tuple[str, str]:
        """The commits, if the whole range between them is here."""
        good, bad = self.resolve(good_name), self.resolve(bad_name)
        if good == bad:
            raise Fatal(f"{good_name} and {bad_name} are the same commit")
        if self.is_ancestor(bad, good):
            raise Fatal(f"the ends are swapped: {bad_name} is older than "
                        f"{good_name}; give the older, good one first")
        if self.shallow_ends(f"{good}..{bad}"):
            raise Fatal("this clone is shallow, and lacks part of the range: "
                        "run 'git fetch --unshallow'")
        if not self.succeeds("merge-base", good, bad):
            raise Fatal(f"{good_name} and {bad_name} share no history")
        return good, bad


def users_repository() -> Repository:
    here = Repository(Path.cwd())
    try:
        here.git("rev-parse", "--git-dir")
    except GitError as error:
        raise Fatal(f"{error}\nrun this in the git checkout to be searched"
                    ) from None
    return here
