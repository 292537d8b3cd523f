# SPDX-License-Identifier: GPL-2.0
"""The parts that the benchmarks of scripts/bench/ are made of."""
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
OUTPUT = ROOT / "build/bench"
OURS, DISTRO, TCP = "ours", "distro", "tcp"


class BenchError(Exception):
    """The benchmark cannot go on; the text is for the user."""
