# SPDX-License-Identifier: GPL-2.0
"""Git, never through a shell."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from . import Fatal

SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0",
            "log.showSignature=false", "log.follow=false", "color.ui=false",
            "diff.relative=false", "i18n.logOutputEncoding=UTF-8")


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


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._subjects: dict[str, str] = {}

    def git(self, *args: str | Path, data: str = "",
            env: Mapping[str, str] | None = None) -> str:
        done = subprocess.run(
            ["git", *(word for one in SETTINGS for word in ("-c", one)),
             *args], cwd=self.path, input=os.fsencode(data),
            capture_output=True,
            env={**clean_environment(), "LC_ALL": "C",
                 "GIT_OPTIONAL_LOCKS": "0", **(env or {})})
        if done.returncode:
            said = os.fsdecode(done.stderr or done.stdout).strip()
            raise GitError(f"git {args[0]} failed: {said}")
        return os.fsdecode(done.stdout)

    def line(self, *args: str | Path) -> str:
        return self.git(*args).removesuffix("\n")

    def succeeds(self, *args: str) -> bool:
        try:
            self.git(*args)
        except GitError:
            return False
        return True

    def git_path(self, name: str) -> Path:
        return self.path / self.line("rev-parse", "--git-path", name)

    def resolve(self, revision: str) -> str:
        try:
            return self.line("rev-parse", "--verify", "--quiet",
                             "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            cure = ("git fetch --unshallow --tags" if self._shallow_ends()
                    else "git fetch --tags")
            raise Fatal(f"'{revision}' is no commit in {self.path}: check its "
                        f"spelling, or run '{cure}'") from None

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", commit, of)

    def between(self, goods: Iterable[str], bad: str) -> list[str]:
        """Parents before their children."""
        return self.git("rev-list", "--topo-order", "--reverse", bad, "--not",
                        *goods, "--").split()

    def parents(self, commit: str) -> list[str]:
        return self.git("rev-parse", f"{commit}^@").split()

    def subject(self, commit: str) -> str:
        if commit not in self._subjects:
            self._subjects[commit] = self.line("log", "-1", "--format=%s",
                                               commit, "--")
        return self._subjects[commit]

    def title(self, commit: str) -> str:
        """As the kernel cites a commit."""
        return f'{commit[:12]} ("{self.subject(commit)}")'

    def _shallow_ends(self) -> set[str]:
        path = self.git_path("shallow")
        return set(path.read_text().split()) if path.exists() else set()

    def ends(self, good_name: str, bad_name: str) -> tuple[str, str]:
        """The commits, if the whole range between them is here."""
        good, bad = self.resolve(good_name), self.resolve(bad_name)
        if good == bad:
            raise Fatal(f"{good_name} and {bad_name} are the same commit")
        if self.is_ancestor(bad, good):
            raise Fatal(f"the ends are swapped: {bad_name} is older than "
                        f"{good_name}; give the older, good one first")
        if self._shallow_ends().intersection(self.between([good], bad)):
            raise Fatal("this clone is shallow, and lacks part of the range: "
                        "run 'git fetch --unshallow'")
        if not self.succeeds("merge-base", good, bad):
            raise Fatal(f"{good_name} and {bad_name} share no history")
        return good, bad

    def lend_to(self, path: Path) -> "Repository":
        """A repository at `path` that reads our objects, and writes none."""
        if self.succeeds("config", "--get-regexp", r"remote\..*\.promisor"):
            raise Fatal("this is a partial clone, which lacks old files: "
                        "clone again without --filter")
        path.mkdir(parents=True, exist_ok=True)
        other = Repository(path)
        # A crash leaves these, and nobody else works here.
        for lock in path.glob(".git/**/*.lock"):
            lock.unlink()
        other.git("init", "--quiet", "--template=", "--object-format",
                  self.line("rev-parse", "--show-object-format"))
        (path / ".git/objects/info/alternates").write_bytes(
            os.fsencode(self.git_path("objects").resolve()) + b"\n")
        (path / ".git/shallow").unlink(missing_ok=True)
        if shallow := self._shallow_ends():
            (path / ".git/shallow").write_text("\n".join(shallow) + "\n")
        return other

    def check_out(self, commit: str) -> None:
        self.git("checkout", "--quiet", "--force", "--detach", commit)

    def revert(self, commit: str, onto: str) -> str | None:
        """A new commit, always the same one; None if it would conflict."""
        env = {f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER")
               for what, value in (("NAME", "rxe-bisect"), ("EMAIL", "-"),
                                   ("DATE", "1000000000 +0000"))}
        env["GIT_INDEX_FILE"] = str(self.git_path("revert-index"))
        self.git("read-tree", onto, env=env)
        try:
            patch = self.git("diff-tree", "-p", "--binary", "--full-index",
                             commit, f"{commit}^")
            self.git("apply", "--cached", "--3way", data=patch, env=env)
            tree = self.git("write-tree", env=env).strip()
        except GitError:
            return None
        return self.git("commit-tree", "--no-gpg-sign", "-p", onto, tree,
                        data=f"Revert {commit[:12]}\n", env=env).strip()


def users_repository() -> Repository:
    here = Repository(Path.cwd())
    try:
        here.git("rev-parse", "--git-dir")
    except GitError as error:
        raise Fatal(f"{error}\nrun this in the git checkout to be searched"
                    ) from None
    return here
