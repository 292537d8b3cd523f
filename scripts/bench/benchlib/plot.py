# SPDX-License-Identifier: GPL-2.0
"""rxe-bench's plot of both drivers, with one sample from each round."""
import json
from functools import partial
from pathlib import Path
from typing import Any

from . import DISTRO, OURS, compare
from .schedule import Job, Reading

# A few rounds say little at 99%.
CONFIDENCE = 90
LABELS = {DISTRO: "the distribution's driver", OURS: "this driver"}


class Curves:
    def __init__(self) -> None:
        self.records: dict[str, dict[str, Any]] = {}

    def job(self, driver: str) -> Job:
        baseline = " --baseline memcpy" if driver == OURS else ""
        return Job("rxe-bench -F -a", f"rxe_bench -F -a --runs 1{baseline}",
                   partial(self._add_round, driver))

    def _add_round(self, driver: str, lines: list[str]) -> list[Reading]:
        record = json.loads("\n".join(lines))
        first = self.records.setdefault(driver, record)
        for rows in ("results", "baselines") if first is not record else ():
            for entry, more in zip(first[rows], record[rows], strict=True):
                entry["samples"] += more["samples"]
                rounds = len(entry["samples"])
                entry["cpu_speed"] += (more["cpu_speed"]
                                       - entry["cpu_speed"]) / rounds
        return [Reading(entry["bytes"], entry["mib_per_sec"], "MiB/s",
                        entry["iterations"]) for entry in record["results"]]

    def draw(self, path: Path) -> None:
        if self.records.keys() != LABELS.keys():
            print("No plot: it needs both drivers.")
            return
        old, new = (json.dumps(self.records[driver]) for driver in LABELS)
        compare.run(old, new, f"--plot={path}", f"--confidence={CONFIDENCE}",
                    "--labels", ",".join(LABELS.values()))
        print(f"Plot: {path}")
