# SPDX-License-Identifier: GPL-2.0
"""What a reader of the report needs to check it: a log, and the machine."""

import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from .history import History
from .model import Step
from .state import State


def bisection_log(history: History, state: State, drop: Step) -> list[str]:
    """As git bisect log has it, and git bisect replay takes it.

    It has the commits that narrowed the range, in the order of their first
    samples. One is bad if it has this drop, whatever other steps it has.
    """
    def lines(verdict: str, commit: str) -> list[str]:
        return [f"# {verdict}: [{commit}] "
                f"{history.repository.subject(commit)}",
                f"git bisect {verdict} {commit}"]

    goods, bad = [history.good], history.bad
    log = ["git bisect start", *lines("bad", bad), *lines("good", goods[0])]
    left = set(history.parents)
    for commit in dict.fromkeys(name for name, _ in state.samples):
        if commit not in state.levels or commit == bad:
            continue
        if commit in history.descendants(drop.commit):
            if commit not in left:
                continue
            bad = commit
        elif commit not in history.parents or any(
                commit in history.descendants(suspect)
                for suspect in drop.suspects):
            continue
        else:
            goods.append(commit)
        if (fewer := set(history.repository.between(goods, bad))) != left:
            left = fewer
            log += lines("bad" if commit == bad else "good", commit)
    for commit in history.ordered(left.intersection(state.untestable)):
        log += lines("skip", commit)
    return log + [
        f"# {'possible ' * bool(drop.suspects[1:])}first bad commit: "
        f"[{commit}] {history.repository.subject(commit)}"
        for commit in drop.suspects[::-1]]


def _flat(value: object, path: str = "") -> Iterator[list[str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        yield [path, ", ".join(value) or "(none)"]
    elif value not in (None, "Not affected"):
        yield [path, str(value)]


def measured_machine(state: State, commit: str) -> list[list[str]]:
    """The guest or the --host, as that commit's kernel saw it."""
    return list(_flat(state.records.get(commit, {}).get("machine", {})))


def own_machine() -> list[list[str]]:
    model = re.search(r"^model name\s*: (.*)$",
                      Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return [["system", platform.platform()],
            ["cpu", model[1] if model else platform.machine()],
            ["cpus", str(len(os.sched_getaffinity(0)))],
            ["memory", f"{memory / 2 ** 30:.0f} GiB"]]
