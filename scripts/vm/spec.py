# SPDX-License-Identifier: GPL-2.0
"""What a caller asks of a guest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .kernels import Kernel

# Each NIC by the name of its module, and QEMU's device for it.
NICS = {"virtio_net": "virtio-net-pci", "e1000e": "e1000e"}


@dataclass(frozen=True)
class Guest:
    """One boot. The fields are the options of scripts/vm/run."""

    kernel: Kernel
    command: Sequence[str]
    driver: str = "ours"
    module: Path | None = None          # default: build/RELEASE/rdma_rxe.ko
    cpu: str = "max"
    cpus: int = 2
    icount: bool = False                # time is instructions: 1 ns for each
    memory: int = 2048                  # MiB
    append: Sequence[str] = ()
    timeout: float = 900                # seconds, boot included; 0 for none
    shares: Sequence[Path] = ()
    root: Path | None = None
    listen: int | None = None
    connect: int | None = None
    nic: str = "virtio_net"             # one of NICS
    qemu_args: Sequence[str] = ()
    interactive: bool = False
    log: Path | None = None             # default: a new file in the cache
    cwd: Path = field(default_factory=Path.cwd)

    @property
    def shared_folders(self) -> list[Path]:
        """The shares in the order of mounting, so that none hides another."""
        return sorted({path.resolve() for path in self.shares})
