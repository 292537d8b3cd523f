# SPDX-License-Identifier: GPL-2.0
"""The user's command: its identity, environment, streams and end."""

import contextlib
import os
import resource
import select
import shutil
import signal
import subprocess
import time

from .. import HOME, RunError
from ..job import Caller, Job, device_name, node_name
from ..mailbox import Mailbox
from . import read

BIN = "/run/rxe/bin"
TOOLS = ("guest/rxe-node", "guest/ssh", "rxe-fault")
CAP_IPC_LOCK = 14
EXIT_NOT_FOUND = 127
# Between two looks at the mailbox, and between a timeout's two signals.
LOOK_SECONDS = 0.1
KILL_SECONDS = 2

# Open MPI is told what it cannot find out. The caller's settings go first.
DEFAULTS = {
    # Debian turns its UCX layer off, so that it would use TCP. Open MPI itself
    # keeps that layer for Mellanox devices.
    "OMPI_MCA_pml": "^cm",
    "OMPI_MCA_pml_ucx_devices": "any",
    "OMPI_MCA_pml_ucx_tls": "any",
    # Each node believes that the guest's CPUs are all its own.
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def _encoded(variables: dict[str, str]) -> dict[bytes, bytes]:
    return {name.encode(): text.encode() for name, text in variables.items()}


def _environment(job: Job) -> dict[bytes, bytes]:
    inherited = job.caller.environment
    ours = {"RXE_NODES": str(job.network.nodes), "RXE_NODE": "1",
            "RXE_DEVICE": device_name(1), "RXE_SEED": str(job.network.seed)}
    if b"HOSTNAME" in inherited:
        ours["HOSTNAME"] = node_name(1)
    path = inherited.get(b"PATH", os.defpath.encode())
    return {**_encoded(DEFAULTS), **inherited, **_encoded(ours),
            b"PATH": b":".join((BIN.encode(), path, b"/usr/sbin", b"/sbin"))}


def _as_caller(caller: Caller) -> list[str]:
    """The command is the caller's, so that the caller's files are its own.

    It has root's capabilities, to enter nodes and to set rules, except for
    the one that would lift the limit of locked memory.
    """
    count = int(read("/proc/sys/kernel/cap_last_cap")) + 1
    kept = ",".join(f"+cap_{number}" for number in range(count)
                    if number != CAP_IPC_LOCK)
    words = [shutil.which("setpriv") or "setpriv", "--bounding-set=-ipc_lock",
             f"--regid={caller.gid}",
             f"--groups={','.join(map(str, caller.groups or [caller.gid]))}"]
    if caller.uid:
        words += [f"--reuid={caller.uid}", "--securebits=+no_setuid_fixup",
                  f"--inh-caps={kept}", f"--ambient-caps={kept}"]
    return [*words, "--"]


def _prepare(caller: Caller) -> None:
    for tool in TOOLS:
        os.symlink(f"{HOME}/{tool}", f"{BIN}/{os.path.basename(tool)}")
    # The guest has a /run and a /dev/shm of its own.
    for name in b"XDG_RUNTIME_DIR", b"TMPDIR":
        folder = caller.environment.get(name, b"")
        if folder.startswith(b"/") and not os.path.lexists(folder):
            with contextlib.suppress(OSError):
                os.makedirs(folder, 0o700)
                os.chown(folder, caller.uid, caller.gid)
    os.umask(caller.umask)
    resource.setrlimit(resource.RLIMIT_MEMLOCK,
                       (caller.memlock, resource.RLIM_INFINITY))


def _feed(mailbox: Mailbox, pipe: int) -> None:
    with contextlib.suppress(BrokenPipeError), open(pipe, "wb") as stream:
        for chunk in mailbox.receive_stream("input"):
            stream.write(chunk)
            stream.flush()


def _processes() -> set[int]:
    return {int(name) for name in os.listdir("/proc")
            if name.isdigit() and os.path.exists(f"/proc/{name}/exe")}


class Command:
    def __init__(self, job: Job, mailbox: Mailbox, folder: bytes) -> None:
        self.timed_out = False
        self._job, self._mailbox, self._folder = job, mailbox, folder
        self._others = _processes()

    def _signal_all(self, number: int) -> bool:
        """Reach what it has started too. Return whether there was any."""
        found = _processes() - self._others
        for pid in found:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        return bool(found)

    def _start(self) -> subprocess.Popen[bytes]:
        caller = self._job.caller
        _prepare(caller)
        environment = _environment(self._job)
        program = self._job.command[0]
        if b"/" not in program and not shutil.which(
                program, path=os.fsdecode(environment[b"PATH"])):
            raise RunError(f"{os.fsdecode(program)}: command not found",
                           EXIT_NOT_FOUND)
        stdin = None
        if caller.has_input and not caller.terminal:
            stdin, pipe = os.pipe()
            # A thread would keep us from entering the nodes afterwards.
            if not os.fork():
                os.close(stdin)
                try:
                    _feed(self._mailbox, pipe)
                finally:
                    os._exit(0)
            os.close(pipe)
        # The terminal's keys are for the command.
        for number in signal.SIGINT, signal.SIGQUIT:
            signal.signal(number, lambda number, frame: None)
        process = subprocess.Popen(
            [*map(os.fsencode, _as_caller(caller)), *self._job.command],
            env=environment, cwd=self._folder, stdin=stdin,
            stderr=1 if caller.one_output else None,
            start_new_session=not caller.terminal)
        if stdin is not None:
            os.close(stdin)
        return process

    def run(self) -> int:
        """Return its status as a shell would. Nothing of it is left."""
        process = self._start()
        ended = os.pidfd_open(process.pid)
        deadline = time.monotonic() + (self._job.timeout or float("inf"))
        signals = 0
        while not select.select([ended], [], [], LOOK_SECONDS)[0]:
            if number := self._mailbox.take(f"signal.{signals}"):
                signals += 1
                self._signal_all(int(number))
            if time.monotonic() > deadline:
                self._signal_all(signal.SIGKILL if self.timed_out
                                 else signal.SIGTERM)
                self.timed_out = True
                deadline = time.monotonic() + KILL_SECONDS
        deadline = time.monotonic() + KILL_SECONDS
        while self._signal_all(signal.SIGKILL) and time.monotonic() < deadline:
            time.sleep(0.01)
        status = process.wait()
        return status if status >= 0 else 128 - status
