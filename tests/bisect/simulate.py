# SPDX-License-Identifier: GPL-2.0
"""A real search of a real repository, whose samples cost no process."""
import io
import math
import random
import sys
import tempfile
from collections import namedtuple
from contextlib import redirect_stdout
from pathlib import Path

import generate

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
sys.dont_write_bytecode = True
sys.path[:0] = [str(SCRIPTS), str(SCRIPTS / "bisect")]
from rxebisect import Untestable, rig  # noqa: E402
from rxebisect.borrowed import Borrowed  # noqa: E402
from rxebisect.git import Repository  # noqa: E402
from rxebisect.history import History  # noqa: E402
from rxebisect.lab import Lab  # noqa: E402
from rxebisect.search import Search  # noqa: E402
from rxebisect.state import Workspace  # noqa: E402

Result = namedtuple("Result", "answer builds samples")


class Unsaved(Workspace):
    def save(self):
        pass


class Rig(rig.Builder, rig.Gauge):
    """As generate.BUILD and generate.MEASURE. Outliers come with 10% noise."""

    def __init__(self, repository, seed, noise):
        self.repository = repository
        self.rng = random.Random(seed)
        self.noise = noise
        self.speeds = {}

    def build(self, subject, keep):
        afresh = subject not in self.speeds
        if afresh:
            files = dict(line.split(":")[1:] for line in self.repository.git(
                "grep", "", subject, "--", "cost", "mended",
                "broken").splitlines())
            if "broken" in files:
                raise Untestable("it does not build")
            if "mended" in files:
                files.pop("cost/first", None)
            self.speeds[subject] = math.prod(
                float(text.split()[0]) for text in files.values() if text)
        return rig.Built(Path(), Path(), {}, afresh)

    def forget(self, subject):
        pass

    def tidy(self):
        pass

    def measure(self, subject, built, describe):
        error = self.rng.gauss(0, self.noise)
        if self.noise >= 0.1 and self.rng.random() < 0.05:
            error += ((-1 if self.rng.random() < 0.7 else 1)
                      * self.rng.uniform(0.3, 0.7))
        return rig.Reading(self.speeds[subject] * math.exp(error))


def _answer(outcome, culprits):
    wanted = {commit.name for commit in culprits}
    sets = [set(fate.drop.suspects) for fate in outcome.culprits]
    if not all(wanted & suspects for suspects in sets):
        return "innocent named"
    if wanted - set().union(*sets):
        return "drop missed"
    return "right" if wanted else outcome.last_line


def search(plan, noise, seed):
    """If it is told how many samples would decide, it takes the advice."""
    with tempfile.TemporaryDirectory() as name, redirect_stdout(io.StringIO()):
        folder = Path(name)
        commits, culprits = generate.repository(folder / "user", seed,
                                                generate.PLANS[plan])
        repository = Borrowed(Repository(folder / "user"), folder / "ours")
        fake = Rig(repository, seed, noise)
        lab = Lab(Unsaved({}, folder / "work", False, ""), fake, fake, 5, 40)
        history = History(repository, commits[0].name, commits[-1].name)
        outcome, then = Search(history, lab).run(False), ""
        if outcome.ends.verdict == "undecided":
            assert f"--max-samples {outcome.ends.needed}" in outcome.reason
            lab.max_samples = outcome.ends.needed
            outcome, then = Search(history, lab).run(False), "advised, then "
        return Result(then + _answer(outcome, culprits), lab.state.builds,
                      len(lab.state.samples))
