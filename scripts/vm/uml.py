# SPDX-License-Identifier: GPL-2.0
"""User-Mode Linux: the guest's kernel as a process, on the real CPU."""

import os
import socket
import struct
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from . import cache
from .host import VmError
from .machine import KERNEL_ARGS, PORTS, Machine
from .spec import Guest

# arch/um/drivers/mconsole.h
MCONSOLE_MAGIC = 0xcafebabe
MCONSOLE_VERSION = 2
# What only QEMU can give: the fields of Guest, and their options.
NEEDS_QEMU = {"icount": "--icount", "listen": "--listen",
              "connect": "--connect", "qemu_args": "--qemu-arg"}


def _check(guest: Guest) -> None:
    asked = [option for field, option in NEEDS_QEMU.items()
             if getattr(guest, field)]
    if guest.cpu != Guest.cpu:
        asked.append("--cpu")
    if asked:
        raise VmError(f"User-Mode Linux takes no {asked[0]}: leave it out, "
                      "or give another --kernel")


def cpuinfo(guest: Guest) -> bytes:
    """This machine's /proc/cpuinfo: UML's lacks the model and clock rate."""
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    details = first.partition("\n")[2]
    return "".join(f"processor\t: {number}\n{details}\n\n"
                   for number in range(guest.cpus)).encode()


def _memory_folder(guest: Guest) -> str:
    """UML keeps its memory in a file that it must be able to execute. In a
    container, /dev/shm forbids that and is small."""
    for folder in "/dev/shm", tempfile.gettempdir(), str(cache.root()):
        if os.access(folder, os.W_OK):
            found = os.statvfs(folder)
            if (not found.f_flag & os.ST_NOEXEC
                    and found.f_bavail * found.f_frsize > guest.memory << 20):
                return folder
    raise VmError(f"no folder has room for the guest's {guest.memory} MiB and "
                  "allows execution: set TMPDIR, or give less --memory")


class Uml(Machine):
    port_folder: Path

    def __init__(self, guest: Guest, stack: ExitStack) -> None:
        _check(guest)
        super().__init__(guest, stack)
        # The guest reaches the host's files only by name.
        self.port_folder = Path(stack.enter_context(
            tempfile.TemporaryDirectory(prefix="rxe-uml-")))
        self.ports = {
            name: stack.enter_context((self.port_folder / name).open("w+b"))
            for name in PORTS}
        # UML drops what a full socket refuses, and that may be a splat.
        console = self.port_folder / "console"
        self._console_end = stack.enter_context(console.open("ab"))
        self._console = stack.enter_context(console.open("rb"))

    def start(self, initramfs: int) -> None:
        guest = self.guest
        console = self.lend_copy(self._console_end.fileno())
        terminal = []
        if guest.interactive:
            terminal = [f"con1=fd:{self.lend_copy(0)},fd:{self.lend_copy(1)}"]
        self.spawn(
            [str(guest.kernel.image), f"mem={guest.memory}M",
             f"ncpus={guest.cpus}", "seccomp=auto",
             f"initrd=/proc/self/fd/{self.lend_copy(initramfs)}",
             f"uml_dir={self.port_folder}", "umid=uml", "con=null",
             "con0=null,fd:1", *terminal, "console=tty0",
             *" ".join([KERNEL_ARGS, *guest.append]).split()],
            output=console,
            env={**os.environ, "TMPDIR": _memory_folder(guest)})

    def read_console(self, wait: float) -> bytes:
        if data := self._console.read():
            return data
        time.sleep(wait)
        return self._console.read()

    def press_sysrq(self, key: str) -> None:
        command = f"sysrq {key}".encode()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
            client.bind("")     # any address, for the answer
            client.sendto(struct.pack("III512s", MCONSOLE_MAGIC,
                                      MCONSOLE_VERSION, len(command), command),
                          str(self.port_folder / "uml/mconsole"))
