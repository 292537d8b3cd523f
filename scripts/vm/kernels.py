# SPDX-License-Identifier: GPL-2.0
"""From a kernel's name to its image, modules and headers."""

import re
import shlex
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import cache, debian, kbuild
from .host import PACKAGE, VmError, kvm_works, output, require

DEFAULT = "6.12"
# Those that are built here, each from config/NAME.config, and from what.
CHECKING = ("debug", "kcsan", "rt-debug")
CHECKING_SERIES = "6.12"
# User-Mode Linux. Older ones have no SMP, and far dearer system calls.
UML = "uml"
UML_SERIES = "7.3"
# Whichever runs on the real CPU here: DEFAULT under KVM, or else UML.
NATIVE = "native"
SOURCES = (*debian.SERIES, *CHECKING)
NAMES = (*SOURCES, *debian.FLAVOURS, UML, NATIVE)


@dataclass(frozen=True)
class Kernel:
    """A folder with boot/vmlinuz-RELEASE and lib/modules/RELEASE."""

    root: Path
    release: str
    name: str | None = None  # None for one that was given by its path

    @property
    def image(self) -> Path:
        elf = self.root / f"boot/vmlinux-{self.release}"
        return elf if elf.exists() else elf.with_name(
            f"vmlinuz-{self.release}")

    @property
    def is_uml(self) -> bool:
        return self.name == UML

    @property
    def modules(self) -> Path:
        return self.root / "lib/modules" / self.release

    @property
    def headers(self) -> Path:
        """The KDIR to build a module against."""
        if not (self.modules / "build").exists():
            raise VmError(f"{self.modules}/build leads to no headers")
        return (self.modules / "build").resolve()

    @property
    def make_module(self) -> str:
        """The command that builds ours. A name picks the compiler too."""
        choice = f"KERNEL={self.name}" if self.name else f"KDIR={self.headers}"
        return shlex.join(["make", "module", choice])


def _installed(root: Path, name: str | None = None) -> Kernel:
    images = list(root.glob("boot/vmlinuz-*"))
    if len(images) != 1:
        raise VmError(f"{root} is no kernel: give {', '.join(NAMES)}, a "
                      "built kernel tree, a .deb, or a folder with one "
                      "boot/vmlinuz-RELEASE and its lib/modules/RELEASE")
    return Kernel(root, images[0].name.removeprefix("vmlinuz-"), name)


def _checking(name: str) -> Path:
    settings = kbuild.fragments("base", "tests", name)
    unchecked = {"debug": kbuild.unchecked("debug"),
                 "kcsan": ["KCSAN_SANITIZE=n"]}.get(name, [])

    def fill(into: Path) -> None:
        require(f"building the {name} kernel", kbuild.X86_TOOLS)
        # Kbuild records its own path, so the objects cannot move with `into`.
        # In place they also serve the next build, after an interruption or a
        # new setting, which leaves the previous kernel without its headers.
        objects = cache.root() / "build" / name
        for previous in cache.root().glob(f"kernels/{name}-*"):
            shutil.rmtree(previous)
        kbuild.configure(source(name), objects, settings)
        kbuild.build(source(name), objects, *unchecked)
        kbuild.install(objects, into)

    return cache.entry(f"kernels/{name}-{cache.key(settings, unchecked)}",
                       fill)


def _uml() -> Path:
    settings = kbuild.fragments("base", "tests", UML)
    patch = PACKAGE / "config/uml.patch"

    def unpack(into: Path) -> None:
        debian.unpack_source(debian.served_source(UML_SERIES), into,
                             ["*/drivers/gpu/drm/amd/include"])
        output("patch", "-p1", "-d", into, "-i", patch)

    def fill(into: Path) -> None:
        require("building User-Mode Linux", kbuild.TOOLS)
        # The tree has the kernel's own rxe, so it is not among those to read.
        tree = cache.entry(f"build/uml-source-{cache.key(patch.read_text())}",
                           unpack)
        objects = cache.root() / "build" / UML
        for previous in cache.root().glob(f"kernels/{UML}-*"):
            shutil.rmtree(previous)
        kbuild.configure(tree, objects, settings, "ARCH=um")
        kbuild.build(tree, objects, "ARCH=um", image="vmlinux", files=1450)
        kbuild.install(objects, into, image="vmlinux")

    key = cache.key(settings, patch.read_text())
    return cache.entry(f"kernels/{UML}-{key}", fill)


def _built_tree(objects: Path) -> Path:
    products = [objects / kbuild.IMAGE, *sorted(objects.rglob("*.ko"))]
    key = cache.key(objects, [path.stat().st_mtime_ns for path in products])
    return cache.entry(f"kernels/tree-{key}", partial(kbuild.install, objects))


def resolve(name: str) -> str:
    """The name of the kernel that `name` stands for on this machine."""
    if name != NATIVE:
        return name
    return DEFAULT if kvm_works() else UML


def get(name: str) -> Kernel:
    """One of NAMES, a newer series or a path; fetched or built once."""
    name = resolve(name)
    if name == UML:
        return _installed(_uml(), name)
    if name in (*debian.SERIES, *debian.FLAVOURS) or (
            re.fullmatch(r"\d+\.\d+", name) and not Path(name).exists()):
        root = cache.entry(f"kernels/{name}/{debian.PRUNING}",
                           partial(debian.fetch_kernel, name))
        return _installed(root, name)
    if name in CHECKING:
        return _installed(_checking(name), name)
    folder = Path(name).resolve()
    if folder.suffix == ".deb" and folder.is_file():
        key = cache.key(folder, folder.stat().st_mtime_ns, debian.PRUNING)
        return _installed(cache.entry(f"kernels/deb-{key}",
                                      partial(debian.unpack_image, folder)))
    if (folder / kbuild.IMAGE).exists():
        return _installed(_built_tree(folder))
    return _installed(folder)


def source(name: str) -> Path:
    """The source tree of one of SOURCES."""
    if name not in SOURCES:
        raise VmError(f"no source for {name}: give {', '.join(SOURCES)}")
    series = CHECKING_SERIES if name in CHECKING else name
    return cache.entry(f"source/{series}",
                       partial(debian.fetch_source, series))
