# SPDX-License-Identifier: GPL-2.0
"""Jobs that measure the guest itself, with guest/limits.c."""
import os
import shlex
import subprocess

from . import OUTPUT, ROOT, BenchError
from .schedule import Job, Reading

SOURCE = ROOT / "scripts/bench/guest/limits.c"
PROGRAM = OUTPUT / "limits"
MEMCPY = "memcpy"
VERBS_CALL = "verbs-call"


def build() -> None:
    if PROGRAM.exists() and PROGRAM.stat().st_mtime > SOURCE.stat().st_mtime:
        return
    OUTPUT.mkdir(parents=True, exist_ok=True)
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if subprocess.call([*compiler, "-O2", "-Wall", "-Wextra", "-Werror", "-o",
                        str(PROGRAM), str(SOURCE), "-libverbs"]):
        raise BenchError(f"cannot build {SOURCE}: make bench installs the "
                         "compiler and libibverbs-dev")


def memcpy(sizes: list[int]) -> Job:
    def parse(lines: list[str]) -> list[Reading]:
        return [Reading(int(size), float(value), "MiB/s")
                for size, value in map(str.split, lines)]

    words = " ".join(map(str, sizes))
    return Job(MEMCPY, f"{PROGRAM.relative_to(ROOT)} memcpy {words}", parse)


def verbs_call() -> Job:
    return Job(VERBS_CALL, f"{PROGRAM.relative_to(ROOT)} verbs-call",
               lambda lines: [Reading(0, float(lines[-1]), "1/s")])
