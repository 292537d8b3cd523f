# SPDX-License-Identifier: GPL-2.0
"""Processes that leave nothing running behind them."""
import asyncio
import contextlib
import os
import signal
import subprocess

LONGEST_LINE = 1 << 26


def signal_group(process, number):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, number)


def stop(process):
    signal_group(process, signal.SIGTERM)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(10)
    signal_group(process, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def started(command, output=subprocess.PIPE):
    # It has a session of its own, so nothing else stops it if we are killed.
    process = subprocess.Popen(["setpriv", "--pdeathsig", "TERM", *command],
                               stdin=subprocess.DEVNULL, stdout=output,
                               stderr=subprocess.STDOUT,
                               start_new_session=True)
    try:
        yield process
    finally:
        stop(process)


async def follow(process, take_line):
    """Hand over each line of its output, and return its exit status."""
    reader = asyncio.StreamReader(LONGEST_LINE)
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), process.stdout)
    with contextlib.closing(pipe):
        async for line in reader:
            take_line(line.decode(errors="replace").rstrip())
    while process.poll() is None:
        await asyncio.sleep(0.02)
    return process.returncode
