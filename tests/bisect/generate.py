# SPDX-License-Identifier: GPL-2.0
"""Seeded repositories with nested merges and unbuildable stretches.

A commit that changes the speed adds a file to cost/, which holds its factor.
"""
import random
import subprocess
from dataclasses import dataclass, field

BUILD = 'test ! -e broken && cat cost/* >product'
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
        tree = {}
        for parent in commit.parents:
            tree |= trees[parent]
        trees.append(tree | commit.adds)
        subject = commit.subject.encode(errors="surrogateescape")
        stream += [b"commit refs/heads/main", b"mark :%d" % (number + 1),
                   b"committer Test <test@example.invalid> %d +0000"
                   % (1_700_000_000 + number),
                   b"data %d" % len(subject), subject]
        stream += [b"%s :%d" % (b"merge" if index else b"from", parent + 1)
                   for index, parent in enumerate(commit.parents)]
        had = trees[commit.parents[0]] if commit.parents else {}
        files = dict(trees[-1].items() - had.items())
        stream.append(b"D broken")
        for name, text in {**files, **({"broken": ""} if commit.broken
                                       else {})}.items():
            stream += [b"M 644 inline " + name.encode(),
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


def repository(path, seed, drops=(DROP,), size=360, stretches=3):
    """Returns the commits, and those that made it slower."""
    rng = random.Random(seed)
    commits = graph(rng, size)
    break_stretches(rng, commits, stretches)
    culprits = rng.sample([commit for commit in commits
                           if len(commit.parents) == 1], len(drops))
    for index, (commit, drop) in enumerate(zip(culprits, drops)):
        commit.adds[f"cost/{index}"] = str(drop)
    write(path, commits)
    return commits, culprits
