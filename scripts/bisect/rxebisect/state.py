# SPDX-License-Identifier: GPL-2.0
"""All that a search has learned, saved after each thing that it learns."""

import fcntl
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vm import cache

from . import Fatal
from .bench import Change

FORMAT = "rxe-bisect"
VERSION = 1


@dataclass(frozen=True)
class Call:
    """The judgement of one commit."""

    good: bool
    change: Change          # from the good reference
    margin: float           # how clear it was; 0 is not at all
    between: bool           # it is like neither reference
    firm: bool              # it has been made twice
    seconds: float


@dataclass
class State:
    question: dict[str, Any]
    # In the order taken. A subject is a commit, or a name in sweep and ab.
    samples: list[tuple[str, float]] = field(default_factory=list)
    trusted_from: int = 0   # the machine may have drifted since earlier ones
    records: dict[str, Any] = field(default_factory=dict)
    profiles: dict[str, Any] = field(default_factory=dict)
    configs: dict[str, dict[str, str]] = field(default_factory=dict)
    untestable: dict[str, str] = field(default_factory=dict)
    unbuilt_in_a_row: list[str] = field(default_factory=list)
    builds: int = 0
    ends: Change | None = None
    calls: dict[str, Call] = field(default_factory=dict)
    # Of a finished confirmation, by "OLD..NEW".
    checks: dict[str, Change] = field(default_factory=dict)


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


def _parse(data: dict[str, Any]) -> State:
    state = State(**data)
    state.samples = [(subject, float(value))
                     for subject, value in data["samples"]]
    state.ends = Change(**data["ends"]) if data["ends"] else None
    state.calls = {name: Call(change=Change(**call.pop("change")), **call)
                   for name, call in data["calls"].items()}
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
        return _parse(data["state"])
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise Fatal(f"{path} is damaged ({error!r}): move it away to start "
                    "again") from None


class Workspace:
    """A folder that one process at a time uses for one question."""

    def __init__(self, question: dict[str, Any], folder: Path | None) -> None:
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
        self.state = load(self._file) if self.resumed else State(question)
        other = [name for name in {**question, **self.state.question}
                 if question.get(name) != self.state.question.get(name)]
        if other:
            raise Fatal(f"{self.folder} is of a search with another "
                        f"{', '.join(other)}: give --work another folder")
        self.save()

    def save(self) -> None:
        replace_file(self._file, json.dumps(
            {"format": FORMAT, "version": VERSION,
             "state": asdict(self.state)}))
