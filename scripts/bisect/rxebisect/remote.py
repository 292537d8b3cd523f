# SPDX-License-Identifier: GPL-2.0
"""--host: measuring on a test machine, which kexec takes into each kernel."""

import os
import secrets
import shlex
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from . import HOME, Fatal, Untestable, bench
from .guest import kernel_of
from .kernel import HELD_MODULE, Variant
from .rig import Built
from .workload import KernelGauge, Workload

FOLDER = "/var/lib/rxe-bisect"
CONNECT_SECONDS = 30
# A kernel that fails restarts the machine into its usual one.
KERNEL_ARGS = "panic=10 oops=panic"


class HostGauge(KernelGauge):
    def __init__(self, workload: Workload, variants: Mapping[str, Variant],
                 append: list[str], folder: Path, host: str, initrd: str,
                 timeout: float) -> None:
        super().__init__(workload, variants, append)
        self.folder = folder
        self.host = host
        self.initrd = initrd
        self.timeout = timeout
        self.ssh = shlex.split(os.environ.get("RXE_BISECT_SSH", "ssh"))

    def _run(self, *words: str, stdin: IO[bytes] | None = None,
             timeout: float | None = None) -> str:
        """Raises Untestable, which callers may know better about."""
        try:
            done = subprocess.run(
                [*self.ssh, "-o", "BatchMode=yes", "--", self.host,
                 shlex.join(words)], stdin=stdin or subprocess.DEVNULL,
                capture_output=True, text=True, errors="replace",
                timeout=timeout or self.timeout)
        except subprocess.TimeoutExpired:
            raise Untestable(f"{self.host} does not finish") from None
        if done.returncode:
            last = (done.stderr.strip().splitlines() or ["no message"])[-1]
            raise Untestable(f"on {self.host}: {last}")
        return done.stdout

    def _boot_id(self, other_than: str = "") -> str:
        """Waits for the machine to answer."""
        deadline = time.monotonic() + (self.timeout if other_than
                                       else CONNECT_SECONDS)
        why = "it has not restarted"
        while time.monotonic() < deadline:
            try:
                boot = self._run("cat", "/proc/sys/kernel/random/boot_id",
                                 timeout=CONNECT_SECONDS)
                if boot != other_than:
                    return boot
            except Untestable as error:
                why = str(error)
            time.sleep(2)
        raise Fatal(f"{self.host} does not answer ({why}): check that ssh "
                    "reaches it as root without a password, or reset it; the "
                    "same command resumes")

    def _install(self, built: Built) -> None:
        kernel = kernel_of(built)
        files = {"vmlinuz": kernel.image.with_name(
                     f"vmlinuz-{kernel.release}"),
                 "modules": kernel.modules, "rxe-bench": bench.program(),
                 "config": built.folder / ".config",
                 HELD_MODULE: built.folder / HELD_MODULE,
                 **{path.name: path for path in (HOME / "target").iterdir()}}
        with tempfile.TemporaryFile() as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                for name, path in files.items():
                    if path.exists():
                        archive.add(path.resolve(), name)
            file.seek(0)
            self._run("sh", "-c", 'rm -rf "$0" && mkdir -p "$0" && tar -C "$0"'
                      ' -xmof - && "$0/host" install "$1"', FOLDER,
                      kernel.release, stdin=file)

    def boot(self, built: Built, append: list[str], parts: list[str]) -> str:
        mark = f"rxe_bisect.boot={secrets.token_hex(8)}"
        before = self._boot_id()
        # It stays if the machine had to be reset.
        hung = self.folder / f"hung-{built.folder.name}"
        if hung.exists():
            raise Untestable(f"it hung {self.host}; to try again, delete "
                             f"{hung}")
        try:
            self._install(built)
            self._run(f"{FOLDER}/host", "load", kernel_of(built).release,
                      " ".join([mark, KERNEL_ARGS, *append]), self.initrd)
            self._run(f"{FOLDER}/host", "jump")
        except Untestable as error:
            raise Fatal(f"cannot load a kernel {error}: it needs root, "
                        "kexec-tools, CONFIG_KEXEC and free space") from None

        try:
            self._boot_id(other_than=before)
        except Fatal:
            hung.touch()
            raise
        if mark not in self._run("cat", "/proc/cmdline"):
            raise Untestable(f"it does not boot on {self.host}")
        # A diskless machine has forgotten its files.
        if not self._run("sh", "-c", 'ls "$0" 2>&- || :', FOLDER):
            self._install(built)
        self._run(f"{FOLDER}/host", "link")
        return self._run(f"{FOLDER}/measure", f"{FOLDER}/rxe-bench", *parts)
