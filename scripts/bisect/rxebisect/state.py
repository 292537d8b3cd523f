# SPDX-License-Identifier: GPL-2.0
"""All that a search has learned, saved after each thing that it learns."""

import fcntl
import json
import math
import os
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from vm import cache

from . import Fatal
from .bench import Change

FORMAT = "rxe-bisect"
VERSION = 2


class Damaged(Fatal):
    pass


@dataclass
class State:
    question: dict[str, Any]
    # In the order taken. A subject is a commit, or a name in sweep and ab.
    samples: list[tuple[str, float]] = field(default_factory=list)
    trusted_from: int = 0   # the first sample of the sweep or ab in hand
    records: dict[str, Any] = field(default_factory=dict)
    profiles: dict[str, Any] = field(default_factory=dict)
    configs: dict[str, dict[str, str]] = field(default_factory=dict)
    untestable: dict[str, str] = field(default_factory=dict)
    unbuilt_in_a_row: list[str] = field(default_factory=list)
    builds: int = 0
    ends: Change | None = None
    # Of each confirmation, by "BEFORE..COMMIT".
    checks: dict[str, Change] = field(default_factory=dict)
    # Each commit's samples, as logarithms of its speed, less `zero`.
    levels: dict[str, list[float]] = field(default_factory=dict)
    zero: float = 0         # the good end's, as the machine is now
    # Whose last levels were taken since the machine was last seen steady.
    unvouched: list[str] = field(default_factory=list)
    bisect_log: str = ""    # the user's, at the last step

    def forget(self) -> None:
        """All conclusions. The samples stay, as a record."""
        self.ends = None
        self.unvouched, self.unbuilt_in_a_row = [], []
        self.checks, self.profiles, self.untestable = {}, {}, {}
        self.levels.clear()


def replace_file(path: Path, text: str) -> None:
    """After a crash it has the old text or the new."""
    new = path.with_name(f".{path.name}.new")
    try:
        with new.open("w", errors="replace") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)


def _from_version_1(data: dict[str, Any]) -> None:
    """Its calls were against the good end, or a commit between two steps."""
    levels = data["levels"] = {}
    reference = 0.0
    for commit, call in data.pop("calls").items():
        levels[commit] = [reference + math.log(call["change"]["ratio"])]
        if call["between"] and call["good"]:
            reference, = levels[commit]


def _parse(data: dict[str, Any]) -> State:
    state = State(**data)
    state.samples = [(subject, float(value))
                     for subject, value in data["samples"]]
    state.ends = Change(**data["ends"]) if data["ends"] else None
    state.levels = {commit: [float(level) for level in levels]
                    for commit, levels in data["levels"].items()}
    state.checks = {name: Change(**check)
                    for name, check in data["checks"].items()}
    return state


def load(path: Path) -> State:
    try:
        data = json.loads(path.read_text())
        if data["format"] != FORMAT:
            raise ValueError("another format")
        if data["version"] > VERSION:
            raise Fatal(f"{path} is of version {data['version']}: use the "
                        "newer rxe-bisect that wrote it")
        if data["version"] == 1:
            _from_version_1(data["state"])
        return _parse(data["state"])
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise Damaged(f"{path} is damaged ({error!r}): give --fresh to start "
                      "again") from None


class Workspace:
    """A folder that one process at a time uses for one question."""

    def __init__(self, question: dict[str, Any], folder: Path | None,
                 fresh: bool, bisect_log: str) -> None:
        base = Path(os.environ.get("XDG_STATE_HOME")
                    or Path.home() / ".local/state", "rxe-bisect")
        key = cache.key(json.dumps(question, sort_keys=True))
        self.folder = (folder or base / key).resolve()
        self._file = self.folder / "state.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Fatal(f"another rxe-bisect is using {self.folder}: wait for "
                        "it, or give --work another folder") from None

        self.resumed = self._file.exists()
        if not self.resumed and set(os.listdir(self.folder)) - {
                ".state.json.new"}:
            raise Fatal(f"{self.folder} holds other files: give --work an "
                        "empty or a new folder")
        self.state = State(question)
        try:
            self.state = load(self._file) if self.resumed else self.state
        except Damaged:
            if not fresh:
                raise
        last = self.state.bisect_log
        # Whether this is a later step of the same git bisect.
        self.goes_on = (bool(last) and bisect_log.startswith(last)
                        and bisect_log != last)
        if self.resumed and fresh and not self.goes_on:
            self._put_aside()
            self.state, self.resumed = State(question), False
        self.state.bisect_log = bisect_log
        other = [name for name in {**question, **self.state.question}
                 if question.get(name) != self.state.question.get(name)]
        if other:
            raise Fatal(f"{self.folder} is of a search with another "
                        f"{', '.join(other)}: give --work another folder")
        self.save()

    def _put_aside(self) -> None:
        shutil.copy(self._file, next(
            path for number in count(1)
            if not (path := self.folder / f"state.{number}.json").exists()))

    def save(self) -> None:
        replace_file(self._file, json.dumps(
            {"format": FORMAT, "version": VERSION,
             "state": self.state}, default=vars))
