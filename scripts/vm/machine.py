# SPDX-License-Identifier: GPL-2.0
"""What QEMU and User-Mode Linux have in common: a process and its channels."""

import os
import socket
import subprocess
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from .host import program
from .spec import Guest

# An oops ends the guest at once.
KERNEL_ARGS = ("loglevel=5 printk.time=1 oops=panic panic=-1 "
               "sysrq_always_enabled rcupdate.rcu_cpu_stall_timeout=60")
# They end in files, which never push back: what a full socket kept waiting
# would be lost when the guest ends.
PORTS = ("stdout", "stderr", "status")


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()     # lets it restore the terminal
    try:
        process.wait(3)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Machine(ABC):
    """It lasts as long as `stack`."""

    ports: dict[str, BinaryIO]
    port_folder: Path | None = None     # if the guest opens them by name
    process: subprocess.Popen[bytes]

    def __init__(self, guest: Guest, stack: ExitStack) -> None:
        self.guest = guest
        self.stack = stack
        self._lent: list[int] = []
        self._until_spawn = stack.enter_context(ExitStack())

    def channel(self) -> tuple[socket.socket, socket.socket]:
        """Our end, and the one to lend."""
        near, far = socket.socketpair()
        return self.stack.enter_context(near), self.stack.enter_context(far)

    def lend(self, end: socket.socket) -> int:
        """Give `end` to the process, as the descriptor that is returned."""
        self._lent.append(self._until_spawn.enter_context(end).fileno())
        return end.fileno()

    def lend_copy(self, descriptor: int) -> int:
        copy = os.dup(descriptor)
        self._until_spawn.callback(os.close, copy)
        self._lent.append(copy)
        return copy

    def spawn(self, command: list[str], output: int | None = None,
              env: dict[str, str] | None = None) -> None:
        """Without `output`, an interactive process gets our terminal. Any
        other is out of reach of the terminal's signals."""
        own = None if self.guest.interactive else subprocess.DEVNULL
        # setpriv has the kernel kill it when we die, however we die.
        self.process = subprocess.Popen(
            [program("setpriv"), "--pdeathsig", "KILL", *command],
            stdin=subprocess.DEVNULL if output else own, stdout=output or own,
            stderr=output, pass_fds=self._lent, env=env,
            start_new_session=not self.guest.interactive)
        self.stack.callback(_stop, self.process)
        self._until_spawn.close()

    @abstractmethod
    def start(self, initramfs: int) -> None:
        """Boot, with the archive in that file."""

    @abstractmethod
    def read_console(self, wait: float) -> bytes:
        """What the kernel has printed, or prints within `wait` seconds."""

    @abstractmethod
    def press_sysrq(self, key: str) -> None:
        """Raises OSError if the machine has gone."""
