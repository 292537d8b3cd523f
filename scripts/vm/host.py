# SPDX-License-Identifier: GPL-2.0
"""The host's side of things: its programs, and how we speak to its user."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parent.parent
KVM_CREATE_VM = 0xae01


class VmError(Exception):
    """A failure that the message alone explains to the user."""


def say(message: str) -> None:
    print(f"vm: {message}", file=sys.stderr, flush=True)


def kvm_works() -> bool:
    """/dev/kvm can exist on a machine whose CPU cannot run a guest."""
    if not re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()):
        return False
    try:
        with open("/dev/kvm", "r+b", buffering=0) as kvm:
            os.close(fcntl.ioctl(kvm, KVM_CREATE_VM, 0))
    except OSError:
        return False
    return True


def program(name: str) -> str:
    """Find a program, also in the sbin folders that a user's PATH lacks."""
    path = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    found = shutil.which(name, path=path)
    if not found:
        raise VmError(f"{name} is not installed: install its package (in a "
                      "checkout, with scripts/deps)")
    return found


def output(name: str, *args: str | Path, cwd: Path | None = None) -> str:
    """Run a program and return what it printed."""
    done = subprocess.run([program(name), *args], cwd=cwd, text=True,
                          errors="replace", stdin=subprocess.DEVNULL,
                          capture_output=True,
                          env={**os.environ, "LC_ALL": "C"})
    if done.returncode:
        raise VmError(f"{name} failed: {done.stderr.strip()}")
    return done.stdout
