# SPDX-License-Identifier: GPL-2.0
"""A newer Debian's programs, for a guest's root or to build with."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from . import apt, cache
from .host import CHECKOUT, PACKAGE, output, program, progress

RELEASES = ("13",)


def _bootstrap(release: str, packages: list[str], into: Path) -> None:
    mirror = apt.archive(release).mirror
    # Through an archive, the files become the caller's, root or not.
    archive = into / "root.tar"
    with progress(f"making a root of Debian {release}, in a few minutes"):
        output("mmdebstrap", "--variant=essential", f"--keyring={apt.KEYRING}",
               f"--include={','.join(packages)}", apt.SUITES[release], archive,
               mirror)
    output("tar", "-C", into, "--no-same-owner", "--exclude=./dev/*",
           "-xf", archive)
    archive.unlink()


def get(release: str) -> Path:
    """It has config/debian-RELEASE.packages, and no kernel."""
    listing = (PACKAGE / f"config/debian-{release}.packages").read_text()
    packages = re.sub("#.*", "", listing).split()
    suite = apt.SUITES[release]
    return cache.entry(f"roots/{suite}-{cache.key(packages)}",
                       partial(_bootstrap, release, packages))


def enter(release: str, mounts: Iterable[tuple[Path, Path]]) -> list[str]:
    """What to put before a command, to run it here with that root's programs.

    It sees the checkout and the cache, and may write to `mounts` alone: each
    is a folder, and where it appears.
    """
    root = get(release)
    words: list[str | Path] = [
        program("bwrap"), "--die-with-parent", "--dev", "/dev",
        "--ro-bind", "/proc", "/proc", "--tmpfs", "/tmp",
        "--setenv", "PATH", "/usr/sbin:/usr/bin", "--setenv", "LC_ALL", "C",
        "--unsetenv", "TMPDIR"]
    for name in "usr", "etc":
        words += ["--ro-bind", root / name, f"/{name}"]
    for name in "bin", "sbin", "lib", "lib64":
        words += ["--symlink", f"usr/{name}", f"/{name}"]
    for folder in CHECKOUT, cache.root():
        words += ["--ro-bind", folder, folder]
    for folder, place in mounts:
        words += ["--bind", folder.resolve(), place.resolve()]
    return [*map(str, words), "--"]
