# SPDX-License-Identifier: GPL-2.0
"""Debian's kernels and busybox, unpacked and never installed."""

import lzma
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cache
from .host import VmError, output, program, say

# Series, and what its metapackages' names end in.
SERIES = {"6.12": "6.12-amd64", "6.1": "amd64"}

# Two thirds of the modules by size, for hardware that no guest has.
UNUSED_MODULES = ("sound", "drivers/gpu", "drivers/media", "drivers/iio",
                  "drivers/staging", "drivers/comedi", "drivers/usb",
                  "drivers/net/wireless", "drivers/net/ethernet",
                  "drivers/infiniband/hw")

# Our driver is written without sight of these, so the tree that people read
# lacks them.
PEER_DRIVERS = ("drivers/infiniband/sw/rxe", "drivers/infiniband/sw/siw")

APT_ADVICE = ("guest kernels come from Debian 12 and its security updates: "
              "run 'apt-get update', or give --kernel a folder")


def _apt(name: str, *args: str, cwd: Path | None = None) -> str:
    try:
        return output(name, *args, cwd=cwd)
    except VmError as error:
        raise VmError(f"{error}\n{APT_ADVICE}") from None


def _dependency(package: str, pattern: str) -> str:
    listing = _apt("apt-cache", "depends", package)
    found = re.search(rf"Depends: ({pattern})$", listing, re.MULTILINE)
    if not found:
        raise VmError(f"{package} needs nothing like {pattern}\n{APT_ADVICE}")
    return found[1]


def _unpack(packages: list[str], into: Path) -> None:
    say(f"fetching {' '.join(packages)}")
    with tempfile.TemporaryDirectory(dir=into) as downloads:
        _apt("apt-get", "download", *packages, cwd=Path(downloads))
        for deb in Path(downloads).glob("*.deb"):
            output("dpkg-deb", "-x", deb, into)


def _decompress_module(path: Path) -> None:
    path.with_suffix("").write_bytes(lzma.decompress(path.read_bytes()))
    path.unlink()


def _extract_vmlinux(image: Path, target: Path) -> None:
    """QEMU boots the ELF file by PVH, and need not emulate a decompressor."""
    data = image.read_bytes()
    # Documentation/arch/x86/boot.rst: setup_sects, payload_offset and length.
    offset, length = struct.unpack_from("<II", data, 0x248)
    start = (data[0x1f1] + 1) * 512 + offset
    payload = data[start:start + length - 4]    # a size follows the stream
    tool = "xz" if payload.startswith(b"\xfd7zXZ") else "zstd"
    done = subprocess.run([program(tool), "-dc"], input=payload,
                          capture_output=True)
    if done.returncode:
        raise VmError(f"cannot decompress {image}")
    target.write_bytes(done.stdout)


def fetch_kernel(series: str, into: Path) -> None:
    """Fill `into` with boot/, lib/modules/ and usr/src/ of one kernel."""
    headers = _dependency(f"linux-headers-{SERIES[series]}",
                          rf"linux-headers-{re.escape(series)}\.\S+")
    release = headers.removeprefix("linux-headers-")
    common = _dependency(headers, r"linux-headers-\S+-common")
    kbuild = _dependency(headers, r"linux-kbuild-\S+")
    _unpack([f"linux-image-{release}", headers, common, kbuild], into)

    (into / "usr/src" / headers / "Makefile").write_text(
        "include $(dir $(realpath $(lastword $(MAKEFILE_LIST))))"
        f"../{common}/Makefile\n")
    modules = into / "lib/modules" / release
    for link, target in ("build", headers), ("source", common):
        (modules / link).unlink(missing_ok=True)
        (modules / link).symlink_to(f"../../../usr/src/{target}")

    _prepare(into, release)


def _prepare(into: Path, release: str) -> None:
    modules = into / "lib/modules" / release
    for folder in UNUSED_MODULES:
        shutil.rmtree(modules / "kernel" / folder, ignore_errors=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(_decompress_module,
                      list((modules / "kernel").rglob("*.ko.xz"))))
    output("depmod", "-b", into, release)
    _extract_vmlinux(into / f"boot/vmlinuz-{release}",
                     into / f"boot/vmlinux-{release}")


def unpack_image(deb: Path, into: Path) -> None:
    """Fill `into` from a linux-image package, which has no headers."""
    output("dpkg-deb", "-x", deb, into)
    images = list(into.glob("boot/vmlinuz-*"))
    if len(images) != 1:
        raise VmError(f"{deb} holds no kernel: give a linux-image package")
    if not (into / "lib").exists():
        (into / "lib").symlink_to("usr/lib")
    _prepare(into, images[0].name.removeprefix("vmlinuz-"))


def unpack_source(series: str, into: Path, without: Iterable[str]) -> None:
    """Fill `into` with the kernel's source tree, less tar's patterns."""
    package = f"linux-source-{series}"
    with tempfile.TemporaryDirectory(dir=into) as scratch:
        _unpack([package], Path(scratch))
        output("tar", "-I", "xz -T0", "-C", into, "--strip-components=1",
               "--no-same-owner",
               *(f"--exclude={pattern}" for pattern in without),
               "-xf", f"{scratch}/usr/src/{package}.tar.xz")


def fetch_source(series: str, into: Path) -> None:
    """Fill `into` with the kernel's source tree, less PEER_DRIVERS."""
    unpack_source(series, into, (f"*/{driver}/*" for driver in PEER_DRIVERS))
    for driver in PEER_DRIVERS:
        (into / driver).mkdir(exist_ok=True)
        (into / driver / "Kconfig").touch()
        (into / driver / "Makefile").touch()


def package(name: str) -> Path:
    """A package's files, for one whose installation would change the host."""
    return cache.entry(name, lambda into: _unpack([name], into))


def busybox() -> Path:
    """Installing it would replace the host's, and rewrite its initramfs."""
    folder = package("busybox-static")
    usr_merged = folder / "usr/bin/busybox"
    return usr_merged if usr_merged.exists() else folder / "bin/busybox"
