# SPDX-License-Identifier: GPL-2.0
"""Building the C programs of guest/."""
import os
import shlex
import subprocess
from pathlib import Path

from . import BenchError


def build(program: Path, sources: list[Path], flags: list[str]) -> None:
    program.parent.mkdir(parents=True, exist_ok=True)
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if subprocess.call([*compiler, "-O2", "-Wall", "-Wextra", "-Werror",
                        *flags, "-o", program, *sources, "-libverbs"]):
        raise BenchError(f"cannot build {program.name}: make bench installs "
                         "the compiler and libibverbs-dev")
