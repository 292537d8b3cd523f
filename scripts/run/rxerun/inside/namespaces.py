# SPDX-License-Identifier: GPL-2.0
"""Sets of namespaces, which last as long as this process.

Only a process with one thread can enter them.
"""

import contextlib
import ctypes
import os
from collections.abc import Iterator

from .. import RunError

# The names in /proc/self/ns, and the flags of clone(2).
KINDS = {"mnt": 0x20000, "uts": 0x4000000, "ipc": 0x8000000, "net": 0x40000000}
MS_BIND = 0x1000

_libc = ctypes.CDLL(None, use_errno=True)


def _check(what: str, result: int) -> None:
    if result:
        raise RunError(f"the guest's kernel cannot {what}: "
                       + os.strerror(ctypes.get_errno()))


def mount(source: str, place: str, kind: str = "") -> None:
    """Without `kind`, bind."""
    _check(f"mount {place}", _libc.mount(
        source.encode(), place.encode(), kind.encode(),
        ctypes.c_ulong(0 if kind else MS_BIND), None))


class Namespaces:
    def __init__(self) -> None:
        """Those that we are in."""
        self._held = {kind: os.open(f"/proc/self/ns/{kind}", os.O_RDONLY)
                      for kind in KINDS
                      if os.path.exists(f"/proc/self/ns/{kind}")}

    def paths(self) -> dict[str, str]:
        """The names by which other processes find them."""
        return {kind: f"/proc/{os.getpid()}/fd/{descriptor}"
                for kind, descriptor in self._held.items()}

    def _enter(self) -> None:
        for descriptor in self._held.values():
            _check("enter a namespace", _libc.setns(descriptor, 0))

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        if self is FIRST:
            yield
            return
        self._enter()
        try:
            yield
        finally:
            FIRST._enter()

    @classmethod
    def new(cls) -> "Namespaces":
        _check("make namespaces", _libc.unshare(sum(KINDS.values())))
        try:
            return cls()
        finally:
            FIRST._enter()


FIRST = Namespaces()
