# SPDX-License-Identifier: GPL-2.0
"""The host's side of a run: the guest, its input, signals and files."""

import contextlib
import dataclasses
import itertools
import json
import os
import pickle
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import vm

from . import HOME
from .job import Job, Report
from .mailbox import CAPTURE, Mailbox

CHUNK_BYTES = 1 << 20
SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
# The agent ends the command on time. If the guest itself hangs, we allow this
# much more, for the slowest boot and for each node.
BOOT_SECONDS = 120
NODE_SECONDS = 10


def _in_background() -> bool:
    """Reading the terminal would then stop us, and the guest's output too."""
    try:
        return os.tcgetpgrp(0) != os.getpgrp()
    except OSError:
        return False


def _input() -> Iterator[bytes]:
    while True:
        select.select([0], [], [])
        if _in_background():
            time.sleep(0.2)
            continue
        try:
            chunk = os.read(0, CHUNK_BYTES)
        except BlockingIOError:
            continue
        except OSError:
            chunk = b""
        yield chunk
        if not chunk:
            return


def _pass_input(mailbox: Mailbox) -> None:
    # The folder goes when the guest has ended.
    with contextlib.suppress(FileNotFoundError):
        mailbox.send_stream("input", _input())


@contextlib.contextmanager
def _passing_signals(mailbox: Mailbox) -> Iterator[None]:
    """The command gets the first two, and the third ends the guest."""
    count = itertools.count()

    def pass_on(number: int, frame: object) -> None:
        if (nth := next(count)) == 2:
            raise KeyboardInterrupt
        mailbox.put(f"signal.{nth}", b"%d" % number)

    before = {number: signal.signal(number, pass_on) for number in SIGNALS
              if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run(guest: vm.Guest, job: Job,
        pcap: Path | None) -> tuple[vm.Result, Report | None]:
    with tempfile.TemporaryDirectory(prefix="rxe-run-",
                                     ignore_cleanup_errors=True) as folder:
        mailbox = Mailbox(os.path.realpath(folder))
        mailbox.put("job", pickle.dumps(job))
        grace = BOOT_SECONDS + NODE_SECONDS * job.network.nodes
        guest = dataclasses.replace(
            guest, shares=[*guest.shares, Path(folder)],
            command=[sys.executable, "-ISB", f"{HOME}/agent",
                     mailbox.folder],
            interactive=job.caller.terminal,
            timeout=job.timeout and job.timeout + grace)
        if job.caller.has_input and not job.caller.terminal:
            threading.Thread(target=_pass_input, args=[mailbox],
                             daemon=True).start()
        try:
            with _passing_signals(mailbox):
                result = vm.run(guest)
        finally:
            if pcap and os.path.exists(mailbox.path(CAPTURE)):
                with open(mailbox.path(CAPTURE), "rb") as captured, \
                        pcap.open("wb") as kept:
                    shutil.copyfileobj(captured, kept)
        report = mailbox.take("report")
        return result, json.loads(report) if report else None
