# SPDX-License-Identifier: GPL-2.0
"""The part of rxe-run that runs in the guest, as root.

It imports little, because an emulated guest takes long over each module.
"""

import subprocess

from .. import RunError


def run(*command: str, batch: str | None = None) -> str:
    """Run a program, and return what it printed."""
    done = subprocess.run(command, input=batch or "", capture_output=True,
                          text=True, errors="replace")
    if done.returncode:
        raise RunError(f"{' '.join(command)} failed in the guest: "
                       + done.stderr.strip())
    return done.stdout


def read(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()


def write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)
