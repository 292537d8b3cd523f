# SPDX-License-Identifier: GPL-2.0
"""Whether rxe-bench agrees with itself, as its intervals promise.

It is started again and again in one boot, and "rxe-bench compare" judges every
pair of its results. Nothing has changed, so "slower" and "faster" are both
wrong. The exit status is 3 if over 5% of the pairs get either. That allows for
the few starts, each of which is in many pairs; the promise is 1%.
"""
import argparse
import collections
import dataclasses
import itertools
import json
import math
import statistics
from functools import partial
from pathlib import Path
from typing import Any

from . import OURS, compare, guest, options, schedule, table
from .schedule import Job, Reading

Record = dict[str, Any]
ALLOWED = 0.05
ROWS = {"64K": "rxe_bench -F -s 64K",
        "1M": "rxe_bench -F -s 1M",
        "one-thread": "rxe_bench -F -s 512K --one-thread --baseline memcpy",
        "server": "rxe_bench_apart -F -s 512K --baseline tcp"}


@dataclasses.dataclass
class Tally:
    pairs: int
    different: int
    undecided: int
    between: float      # the standard deviation of the starts' means
    within: float       # what the runs of a start predict for that


def tally(records: list[Record], program: Path = compare.PROGRAM) -> Tally:
    verdicts = collections.Counter(
        compare.run(json.dumps(old), json.dumps(new),
                    program=program)[0]["verdict"]
        for old, new in itertools.combinations(records, 2))
    runs = [record["results"][0]["samples"] for record in records]
    means = [statistics.mean(samples) for samples in runs]
    error = math.sqrt(statistics.mean(
        statistics.variance(samples) / len(samples) for samples in runs))
    return Tally(verdicts.total(), verdicts["slower"] + verdicts["faster"],
                 verdicts["undecided"],
                 statistics.stdev(means) / statistics.mean(means),
                 error / statistics.mean(means))


def keep(records: dict[str, list[Record]], row: str,
         lines: list[str]) -> list[Reading]:
    """A baseline becomes a record of its own."""
    record = json.loads("\n".join(lines))
    for entry in record["results"] + record["baselines"]:
        records.setdefault(entry.get("name", row), []).append(
            {**record, "results": [entry], "baselines": []})
    return [Reading(entry["bytes"], entry["mean"], entry["unit"],
                    entry["iterations"]) for entry in record["results"]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=15, metavar="N",
                        help="default: 15")
    parser.add_argument("--only", metavar="ROW,...",
                        help="some of: " + ", ".join(ROWS))
    parser.add_argument("--beside", type=Path, metavar="PROGRAM",
                        help="another build of rxe-bench, to take turns with")
    options.add_common(parser)
    args = parser.parse_args()
    options.check_common(parser, args, list(ROWS))
    if args.rounds < 2:
        parser.error("--rounds must be at least 2")
    if args.beside and len(str(args.beside.resolve()).split()) > 1:
        parser.error("--beside: copy the program to a path without spaces")
    return args


def run() -> int:
    args = parse_arguments()
    programs = {"this": compare.PROGRAM}
    records: dict[str, dict[str, list[Record]]] = {"this": {}, "other": {}}
    choices = {"this": "use_bench"}
    if args.beside:
        programs["other"] = args.beside.resolve()
        choices["other"] = f"use_bench {programs['other']}"
    jobs = {name: [Job("up", "rxe-up"), Job("choice", choice),
                   *(Job(row, ROWS[row], partial(keep, records[name], row))
                     for row in args.rows)]
            for name, choice in choices.items()}
    results = schedule.measure(jobs, args.rounds, guest.Machine.of(args),
                               args.driver or OURS)

    tallies = {(row, name): tally(records[name][row], program)
               for row in records["this"]
               for name, program in programs.items()}
    table.note("Of all pairs of starts. 'Between' is the standard deviation "
               "of the starts' means, and 'within' is what the runs of a "
               "start predict for it.")
    table.show(["row", "build", "pairs", "different", "undecided", "between",
                "within"],
               [[*key, str(t.pairs), *(f"{share:.1%}" for share in (
                   t.different / t.pairs, t.undecided / t.pairs, t.between,
                   t.within))] for key, t in tallies.items()], "<<>>>>>")
    own = [t for (_, name), t in tallies.items() if name == "this"]
    share = sum(t.different for t in own) / sum(t.pairs for t in own)
    table.note(f"This build called {share:.1%} of all pairs different, on "
               f"Linux {results.kernel} with {results.cpus} CPUs.")
    print(f"Samples: {results.save('repeatability')}")
    return 0 if share <= ALLOWED else 3
