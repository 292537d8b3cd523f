# SPDX-License-Identifier: GPL-2.0
"""--build and --measure: the user's own commands, run in a checked-out tree.

They alone go through a shell. Nothing from the repository is put into them.
"""

import math
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from . import Untestable
from .git import Repository, clean_environment
from .rig import Builder, Built, Gauge, Reading, check_space, read_config

# Both ends, the two bounds and the commit in hand.
TREES = 5
NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
TAIL_BYTES = 4096


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        return file.read().decode(errors="replace")


def run(command: str, cwd: Path, logs: Path, timeout: float | None,
        env: dict[str, str]) -> str:
    """Returns the end of its output. What it leaves running is killed."""
    out, err = (Path(f"{logs}.{name}") for name in ("out", "err"))
    logs.parent.mkdir(exist_ok=True)
    with out.open("wb") as stdout, err.open("wb") as stderr:
        process = subprocess.Popen(
            ["sh", "-c", command], cwd=cwd, stdin=subprocess.DEVNULL,
            stdout=stdout, stderr=stderr, start_new_session=True,
            env={**clean_environment(), "PWD": str(cwd), **env})
    try:
        status = process.wait(timeout)
        how = f"status {status}" if status else ""
    except subprocess.TimeoutExpired:
        how = f"no end after {timeout:g} s"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    if how:
        check_space(cwd, _tail(out) + _tail(err))
        last = (_tail(err).strip().splitlines() or [""])[-1][:200]
        raise Untestable(f"{how}{last and ': ' + last}; see {err}")
    return _tail(out)


class CommandBuilder(Builder):
    """A few trees keep their builds, so that samples can be interleaved."""

    def __init__(self, repository: Repository, folder: Path,
                 command: str | None, trees: int) -> None:
        self.repository = repository
        self.folder = folder
        self.command = command
        self.trees = [folder / "trees" / str(index) for index in range(trees)]

    @staticmethod
    def _holds(tree: Path) -> str:
        stamp = tree / ".git/built"
        return stamp.read_text() if stamp.exists() else ""

    def _least_needed(self, keep: Collection[str]) -> Path:
        """One that has been used is best: it builds incrementally."""
        return min(self.trees, key=lambda tree: (self._holds(tree) in keep,
                                                 not tree.exists()))

    def build(self, subject: str, keep: Collection[str]) -> Built:
        for tree in self.trees:
            if self._holds(tree) == subject:
                return Built(tree, {}, afresh=False)

        tree = self._least_needed(keep)
        checkout = self.repository.lend_to(tree)
        (tree / ".git/built").unlink(missing_ok=True)
        checkout.check_out(subject)
        try:
            if self.command:
                run(self.command, tree,
                    self.folder / "logs" / f"{subject[:12]}-build", None,
                    {"RXE_BISECT_COMMIT": subject})
        except Untestable as error:
            raise Untestable(f"it does not build ({error})") from None
        (tree / ".git/built").write_text(subject)
        return Built(tree, read_config(tree / ".config"), afresh=True)

    def forget(self, subject: str) -> None:
        for tree in self.trees:
            if self._holds(tree) == subject:
                (tree / ".git/built").unlink()

    def tidy(self) -> None:
        shutil.rmtree(self.folder / "trees", ignore_errors=True)


class CommandGauge(Gauge):
    def __init__(self, folder: Path, command: str, timeout: float,
                 lower_is_better: bool) -> None:
        self.logs = folder / "logs"
        self.command = command
        self.timeout = timeout
        self.lower_is_better = lower_is_better
        self.description = "the last line of --measure"

    def measure(self, subject: str, built: Built, describe: bool) -> Reading:
        try:
            output = run(self.command, built.folder,
                         self.logs / f"{subject[:12]}-measure", self.timeout,
                         {"RXE_BISECT_COMMIT": subject})
        except Untestable as error:
            raise Untestable(f"--measure failed ({error})") from None
        last = (output.strip().splitlines() or [""])[-1].strip()
        if not NUMBER.fullmatch(last) or not 0 < float(last) < math.inf:
            raise Untestable(f"--measure's last line is '{last[:80]}', and "
                             "must be one positive number such as 1.9")
        return Reading(float(last))
