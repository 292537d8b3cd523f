# SPDX-License-Identifier: GPL-2.0
"""The QPs that fail. Most are destroyed at once, so a tracepoint tells us."""

import os
import re

from ..job import Failure
from . import read, write

# An instance of our own leaves the command free to trace.
TRACE = "/sys/kernel/tracing/instances/rxe-run"
BUFFER_KIB = 512


def watch() -> None:
    os.mkdir(TRACE)
    write(f"{TRACE}/buffer_size_kb", str(BUFFER_KIB))
    write(f"{TRACE}/events/rxe/rxe_state/filter", "why != 0")
    write(f"{TRACE}/events/rxe/rxe_state/enable", "1")


def collect() -> tuple[list[Failure], int]:
    """Return them, and the number of those for which there was no room."""
    trace = read(f"{TRACE}/trace")
    found = re.findall(r"rxe_state: (\S+) qpn=(\d+) .* why=(\S+)", trace)
    counts = re.search(r"entries-written: (\d+)/(\d+)", trace)
    return ([Failure(device=device, qp=int(qp), why=why)
             for device, qp, why in found],
            int(counts[2]) - int(counts[1]) if counts else 0)
