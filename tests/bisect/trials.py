# SPDX-License-Identifier: GPL-2.0
"""Runs rxe-bisect on generated repositories, and judges its answers."""
import json
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import generate
from generate import Commit

PROGRAM = Path(__file__).resolve().parents[2] / "scripts/bisect/rxe-bisect"
COMMANDS = ["--build", 'echo >>"$BUILDS"; ' + generate.BUILD,
            "--measure", generate.MEASURE]
QUIET = {"NOISE": "0.01"}


class Trial:
    def __init__(self, folder, seed):
        self.folder = folder
        self.repository = folder / "a repository"
        self.env = {**os.environ, "SEED": str(seed),
                    "COUNTER": str(folder / "counter"),
                    "BUILDS": str(folder / "builds"),
                    "XDG_STATE_HOME": str(folder / "state")}

    def command(self, *words, **env):
        return subprocess.run(words, cwd=self.repository, text=True,
                              errors="replace", capture_output=True,
                              env={**self.env, **env}, timeout=300)

    def tool(self, *words, **env):
        return self.command(PROGRAM, *words, **env)

    def run(self, *words, **env):
        return self.tool("run", "good", "bad", *COMMANDS, *words, **env)

    def count(self, what):
        """Of "builds", or of samples in "counter"."""
        return (self.folder / what).stat().st_size

    def file(self, name):
        path, = self.folder.glob(f"state/rxe-bisect/*/{name}")
        return path

    def state(self):
        return json.loads(self.file("state.json").read_text())


@contextmanager
def empty_trial(seed=0):
    with tempfile.TemporaryDirectory() as folder:
        yield Trial(Path(folder), seed)


@contextmanager
def trial(seed, **shape):
    with empty_trial(seed) as made:
        made.commits, made.culprits = generate.repository(
            made.repository, seed, **shape)
        yield made


def last_line(done):
    return (done.stdout.splitlines() or [done.stderr])[-1]


def named(done):
    """The last suspect of each drop that is reported, the largest first."""
    return re.findall(r"^Drop: ([0-9a-f]{12}) ", done.stdout, re.MULTILINE)


def judge(made, done):
    """Returns "right", "wrong" or what it said instead. For one culprit."""
    verdict, _, names = last_line(done).partition(": ")
    culprit = made.culprits[0].name if made.culprits else None
    broken = {commit.name for commit in made.commits if commit.broken}
    if verdict == "first bad commit":
        right = names == culprit and done.returncode == 0
    elif verdict == "one of":
        right = (culprit in names.split() and done.returncode == 5
                 and set(names.split()[:-1]) <= broken)
    else:
        return last_line(done) if done.returncode else "wrong"
    return "right" if right and len(named(done)) == 1 else "wrong"


def refuses(done, complaint):
    assert done.returncode == 2 and "Traceback" not in done.stderr, done
    assert complaint in done.stderr, done.stderr


def plant(made, commits):
    made.commits = [Commit([], "Start", {"cost/base": "1.9"}), *commits]
    generate.write(made.repository, made.commits)
    return [commit.name for commit in made.commits]


def chain(made, length, changes):
    """A straight history; `changes` maps a position to a Commit's fields."""
    return plant(made, [Commit(**{"parents": [index - 1],
                                  "subject": f"Patch {index}",
                                  **changes.get(index, {})})
                        for index in range(1, length)])


def slows(factor, name="a", **more):
    return {"adds": {f"cost/{name}": str(factor)}, **more}
