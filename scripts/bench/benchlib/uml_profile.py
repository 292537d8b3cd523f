# SPDX-License-Identifier: GPL-2.0
"""A flat profile of User-Mode Linux, which has no perf: this machine's does.

guest/profile marks the command's start and end, and then prints its symbols.
"""
import bisect
import collections
import subprocess
import tempfile
import time
from pathlib import Path

from . import BenchError

START, END = "#: start", "#: end"
HOST_KERNEL = 1 << 63
# No function is this long: the address is in a program, or in the C library.
LONGEST_FUNCTION = 1 << 16

Function = tuple[str, str]


class Symbols:
    def __init__(self, kallsyms: list[str]) -> None:
        rows = sorted((int(words[0], 16), words[2:])
                      for words in map(str.split, kallsyms))
        self.addresses = [address for address, _ in rows]
        self.functions = [(words[1] if words[1:] else "[kernel]", words[0])
                          for _, words in rows]

    def function(self, address: int) -> Function:
        if address >= HOST_KERNEL:
            return "[host kernel]", "(UML's system calls and signals)"
        index = bisect.bisect_right(self.addresses, address) - 1
        if index < 0 or address - self.addresses[index] > LONGEST_FUNCTION:
            return "[programs]", "(no symbol)"
        return self.functions[index]


def _record(command: list[str],
            data: Path) -> tuple[int, dict[str, float], list[str]]:
    """Return the exit status, when each mark came, and the symbols."""
    marks: dict[str, float] = {}
    kallsyms = []
    with subprocess.Popen(
            ["perf", "record", "--quiet", "--event", "cpu-clock", "--freq",
             "4999", "--clockid", "CLOCK_MONOTONIC", "--no-buildid",
             "--no-buildid-cache", "--output", str(data), "--", *command],
            stdout=subprocess.PIPE, text=True, errors="replace") as perf:
        assert perf.stdout
        for line in perf.stdout:
            if END in marks:
                kallsyms.append(line)
            elif line.rstrip() in (START, END):
                marks[line.rstrip()] = time.monotonic()
            else:
                print(line, end="", flush=True)
    if END not in marks:
        raise BenchError(f"no profile: perf ended with {perf.returncode}. If "
                         "it was refused, lower kernel.perf_event_paranoid")
    return perf.returncode, marks, kallsyms


def show(command: list[str], lines: int) -> int:
    """Run the launcher's `command`, and return its exit status."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "perf.data")
        status, marks, kallsyms = _record(command, data)
        samples = subprocess.run(
            ["perf", "script", "--input", data, "--fields", "time,ip"],
            stdout=subprocess.PIPE, text=True).stdout.splitlines()

    symbols = Symbols(kallsyms)
    counts = collections.Counter(
        symbols.function(int(address, 16))
        for when, address in (sample.split(":") for sample in samples)
        if marks[START] <= float(when) <= marks[END])
    print(f"\n{'share':>7} {'samples':>8}  {'object':24} function")
    for (where, name), count in counts.most_common(lines):
        print(f"{count / counts.total():7.2%} {count:8}  {where:24} {name}")
    return status
