# SPDX-License-Identifier: GPL-2.0
"""tcpdump on the switch, where each packet is seen once, before it is lost."""

import os
import re
import signal
import subprocess
import time

from .. import RunError

# The share of the guest's memory for packets that tcpdump has yet to write.
MEMORY_SHARE = 8
MOST_KIB = 1 << 20
DRAIN_SECONDS = 60
COUNTS = re.compile(r"(\d+) packets? captured, (\d+) packets? received by "
                    r"filter, (\d+) packets? dropped")


class Capture:
    def __init__(self, path: str) -> None:
        """The caller is in the switch's namespaces."""
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        # Each packet is written at once, so that a crash loses few.
        with open(path, "wb") as file:
            self._tcpdump = subprocess.Popen(
                ["tcpdump", "-i", "switch", "-n", "-Z", "root", "-U", "-B",
                 str(min(memory // MEMORY_SHARE >> 10, MOST_KIB)), "-w", "-"],
                stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE,
                text=True, errors="replace", start_new_session=True)
        self._await_line("listening on")

    def _await_line(self, pattern: str | re.Pattern[str]) -> re.Match[str]:
        said = ""
        for line in self._tcpdump.stderr or ():
            if found := re.search(pattern, line):
                return found
            said += line
        raise RunError(f"tcpdump has stopped: {said.strip()}")

    def finish(self) -> tuple[int, int]:
        """Return how many packets are in the file, and how many are not."""
        deadline = time.monotonic() + DRAIN_SECONDS
        wanted = None
        # If it were simply stopped, it would drop what it has yet to read.
        while True:
            self._tcpdump.send_signal(signal.SIGUSR1)
            written, seen, dropped = map(int,
                                         self._await_line(COUNTS).groups())
            wanted = seen - dropped if wanted is None else wanted
            if written >= wanted or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        self._tcpdump.terminate()
        written = int(self._await_line(r"(\d+) packets? captured")[1])
        self._tcpdump.wait()
        return written, dropped + max(wanted - written, 0)
