# SPDX-License-Identifier: GPL-2.0
"""Seeded repositories with nested merges and unbuildable stretches.

A commit that changes the speed adds a file to cost/, which holds its factor.
A text of None deletes the file.
"""
import random
import subprocess
from dataclasses import dataclass, field

BUILD = ('test ! -e broken && { test ! -e mended || rm -f cost/first; } && '
         'cat cost/* >product')
# 10% noise, and one sample in twenty is off by up to a factor of two. The
# count of samples so far, in $COUNTER, makes a run repeat exactly.
MEASURE = r'''echo >>"$COUNTER"; awk -v n="$(wc -c <"$COUNTER")" '
{ speed = (NR == 1 ? 1 : speed) * $1 }
END {
    srand(ENVIRON["SEED"] * 100003 + n); rand()
    noise = sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand())
    speed *= exp(noise * ("NOISE" in ENVIRON ? ENVIRON["NOISE"] : 0.1))
    if (!("NOISE" in ENVIRON) && rand() < 0.05)
        speed *= exp((rand() < 0.7 ? -1 : 1) * (0.3 + 0.4 * rand()))
    if ("DRIFT_AT" in ENVIRON && n > ENVIRON["DRIFT_AT"] + 0)
        speed *= 0.55
    print "measuring"; print speed
}' product'''
DROP = 1.1 / 1.9


@dataclass
class Commit:
    parents: list
    subject: str
    adds: dict = field(default_factory=dict)
    broken: bool = False
    name: str = ""


def graph(rng, size):
    """Each branch forks from its upstream's past, and may have its own."""
    commits = [Commit([], "Start", {"cost/base": "1.9"})]

    def add(parents, subject):
        adds = {} if parents[1:] else {
            f"{rng.choice(['mm', 'net/core', 'fs/ext4'])}/{len(commits)}": ""}
        commits.append(Commit(parents, f"{subject} {len(commits)}", adds))
        return len(commits) - 1

    def line(start, budget, depth):
        own = [start]
        while budget > 0:
            inner = min(rng.randint(2, 60 >> 2 * depth), budget - 1)
            if depth < 2 and inner > 0 and rng.random() < 0.5 / (depth + 1):
                tip = line(rng.choice(own[-4:]), inner, depth + 1)
                own.append(add([own[-1], tip], "Merge branch"))
                budget -= inner + 1
            else:
                own.append(add([own[-1]], "Patch"))
                budget -= 1
        return own[-1]

    line(0, size, 0)
    return commits


def break_stretches(rng, commits, count):
    """Runs of three to eight patches in a row, never the last commit."""
    for _ in range(count):
        at = rng.randrange(1, len(commits) - 1)
        for _ in range(rng.randint(3, 8)):
            if len(commits[at].parents) != 1:
                break
            commits[at].broken = True
            at = commits[at].parents[0]


def write(path, commits):
    """Tags the first commit "good" and the last "bad"."""
    stream, trees = [], []
    for number, commit in enumerate(commits):
        # A merge takes each file from the parent that changed it last.
        tree = dict(sorted((item for parent in commit.parents
                            for item in trees[parent].items()),
                           key=lambda item: item[1][0])
                    if commit.parents[1:] else
                    trees[commit.parents[0]] if commit.parents else {})
        trees.append(tree | {name: (number, text)
                             for name, text in commit.adds.items()})
        subject = commit.subject.encode(errors="surrogateescape")
        stream += [b"commit refs/heads/main", b"mark :%d" % (number + 1),
                   b"committer Test <test@example.invalid> %d +0000"
                   % (1_700_000_000 + number),
                   b"data %d" % len(subject), subject]
        stream += [b"%s :%d" % (b"merge" if index else b"from", parent + 1)
                   for index, parent in enumerate(commit.parents)]
        had = trees[commit.parents[0]] if commit.parents else {}
        files = {name: text for name, (_, text)
                 in trees[-1].items() - had.items()}
        stream.append(b"D broken")
        for name, text in {**files, **({"broken": ""} if commit.broken
                                       else {})}.items():
            stream += [b"D " + name.encode()] if text is None else [
                b"M 644 inline " + name.encode(),
                b"data %d" % (len(text) + 1), text.encode()]
    stream += [b"reset refs/tags/good", b"from :1", b"reset refs/tags/bad",
               b"from :%d" % len(commits), b""]

    subprocess.run(["git", "init", "-qb", "main", path], check=True)
    marks = path / ".git/marks"
    subprocess.run(["git", "fast-import", "--quiet", f"--export-marks={marks}"
                    ], input=b"\n".join(stream), cwd=path, check=True)
    subprocess.run(["git", "checkout", "-qf", "main"], cwd=path, check=True)
    for line in marks.read_text().splitlines():
        mark, name = line.split()
        commits[int(mark[1:]) - 1].name = name


def later(commits, commit):
    """The patches that contain it."""
    have = {next(at for at, other in enumerate(commits) if other is commit)}
    for at, other in enumerate(commits):
        if have.intersection(other.parents):
            have.add(at)
    return [commits[at] for at in sorted(have)[1:]
            if len(commits[at].parents) == 1]


def patches(commits):
    return [commit for commit in commits if len(commit.parents) == 1]


def drops(*factors):
    """A plan, which changes the commits and returns those to blame."""
    def plan(rng, commits):
        chosen = rng.sample(patches(commits), len(factors))
        for index, (commit, factor) in enumerate(zip(chosen, factors)):
            commit.adds[f"cost/{index}"] = str(factor)
        return [commit for commit, factor in zip(chosen, factors)
                if factor < 0.95]
    return plan


def pair(rng, commits, fits):
    while True:
        first, second = rng.sample(patches(commits), 2)
        if fits(first, second):
            return first, second


def follows(commits, first, second):
    return any(commit is second for commit in later(commits, first))


def parallel(rng, commits):
    """Two drops, neither of which contains the other."""
    chosen = pair(rng, commits, lambda a, b: not (follows(commits, a, b)
                                                  or follows(commits, b, a)))
    for index, commit in enumerate(chosen):
        commit.adds[f"cost/{index}"] = "0.7"
    return list(chosen)


def undone(how):
    """A drop that is taken back, and one of the same size that lasts."""
    def plan(rng, commits):
        first, undoing = pair(rng, commits, lambda a, b: (
            not a.broken and not b.broken and follows(commits, a, b)))
        first.adds["cost/first"] = str(DROP)
        if how == "mended":
            undoing.adds["mended"] = ""
        else:
            undoing.adds["cost/first"] = None
        if how == "reverted":
            undoing.subject = f'Revert "{first.subject}"'
        lasting = rng.choice([commit for commit in patches(commits)
                              if commit is not first
                              and commit is not undoing])
        lasting.adds["cost/lasting"] = str(DROP)
        return [lasting]
    return plan


def reworded(rng, commits):
    """A drop that no longer reverts, as its line is written another way."""
    first, second = pair(rng, commits, lambda a, b: (
        not b.broken and follows(commits, a, b)))
    first.adds["cost/0"] = str(DROP)
    second.adds["cost/0"] = f"{DROP} still"
    return [first]


PLANS = {"one drop": drops(DROP), "no change": drops(),
         "a 40% drop": drops(0.6), "a 4% drop": drops(0.96),
         "two drops": drops(0.6, 0.75), "parallel drops": parallel,
         "a drop beside a gain": drops(0.5, 1.3),
         "a drop that no longer reverts": reworded,
         **{f"a drop that was {how}": undone(how)
            for how in ("reverted", "removed", "mended")}}


def repository(path, seed, plan=PLANS["one drop"], size=360, stretches=3):
    """Returns the commits, and those whose cost is there at the bad end."""
    rng = random.Random(seed)
    commits = graph(rng, size)
    break_stretches(rng, commits, stretches)
    culprits = plan(rng, commits)
    write(path, commits)
    return commits, culprits
