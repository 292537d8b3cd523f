# SPDX-License-Identifier: GPL-2.0
"""Debian's packages, of this machine's release or a newer one, as files."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import cache
from .host import VmError, output, say

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# The releases beyond Debian 12 that we fetch from.
SUITES = {"13": "trixie"}

ADVICE = ("guest kernels come from Debian's archive: run 'apt-get update', or "
          "give --kernel a folder")


def mirror() -> str:
    found = output("apt-get", "indextargets", "--format", "$(REPO_URI)",
                   "Label: Debian", "Created-By: Packages").split()
    if not found:
        raise VmError("apt knows no Debian mirror: run 'apt-get update'")
    return found[0]


@dataclass(frozen=True)
class Archive:
    """Without options, it is the one that this machine installs from."""

    options: tuple[str, ...] = ()

    def _run(self, name: str, *args: str, cwd: Path | None = None) -> str:
        try:
            return output(name, *self.options, *args, cwd=cwd)
        except VmError as error:
            raise VmError(f"{error}\n{ADVICE}") from None

    def names(self, prefix: str) -> list[str]:
        return self._run("apt-cache", "pkgnames", prefix).split()

    def dependencies(self, package: str, pattern: str) -> list[str]:
        return re.findall(rf"Depends: ({pattern})$",
                          self._run("apt-cache", "depends", package),
                          re.MULTILINE)

    def dependency(self, package: str, pattern: str) -> str:
        found = self.dependencies(package, pattern)
        if not found:
            raise VmError(f"{package} needs nothing like {pattern}\n{ADVICE}")
        return found[0]

    def unpack(self, packages: list[str], into: Path) -> None:
        say(f"fetching {' '.join(packages)}")
        with tempfile.TemporaryDirectory(dir=into) as downloads:
            self._run("apt-get", "download", *packages, cwd=Path(downloads))
            for deb in Path(downloads).glob("*.deb"):
                output("dpkg-deb", "-x", deb, into)

    def update(self) -> None:
        self._run("apt-get", "update", "--error-on=any")


def newer(release: str) -> Archive:
    """That release and its backports. This machine's apt is left alone."""
    suite = SUITES[release]
    folder = cache.root() / "apt" / suite
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    (folder / "sources.list").write_text("".join(
        f"deb [arch=amd64 signed-by={KEYRING}] {mirror()} {name} main\n"
        for name in (suite, f"{suite}-backports")))
    archive = Archive(tuple(f"-o{setting}" for setting in (
        f"Dir::Etc::SourceList={folder}/sources.list",
        "Dir::Etc::SourceParts=-", f"Dir::State::Lists={folder}/lists",
        "Dir::State::status=/dev/null", f"Dir::Cache={folder}",
        "Dir::Cache::pkgcache=pkgcache.bin", "Acquire::Languages=none",
        "Acquire::GzipIndexes=false")))
    archive.update()
    return archive
