# SPDX-License-Identifier: GPL-2.0
"""Runs a command of which nothing outlives the call, or us."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

# Its input ends when we close it, and also when we are killed. It kills the
# whole session, as timeout and ninja start process groups of their own.
GUARD = """read -r session || exit; read -r _; kill -KILL "-$session"
for _ in 1 2 3; do pkill -KILL -s "$session" || break; done"""
# The command names its session itself, so that it never runs unguarded.
ANNOUNCE = 'echo $$ >&0 && exec "$@" </dev/null'


def call(command: Sequence[str | Path], *, env: Mapping[str, str],
         stdout: IO[bytes], stderr: IO[bytes], cwd: Path | None = None,
         timeout: float | None = None) -> int:
    """Returns its status, or raises subprocess.TimeoutExpired."""
    with subprocess.Popen(["sh", "-c", GUARD], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                          start_new_session=True) as guard:
        assert guard.stdin
        process = subprocess.Popen(
            ["sh", "-c", ANNOUNCE, "sh", *command], stdin=guard.stdin,
            stdout=stdout, stderr=stderr, cwd=cwd, env=env,
            start_new_session=True)
        try:
            return process.wait(timeout)
        finally:
            guard.stdin.close()
            process.wait()
