# SPDX-License-Identifier: GPL-2.0
"""The driver's rules, through its files in debugfs."""

import contextlib
import errno
import os
from collections.abc import Iterator
from typing import NamedTuple

from . import FaultError

FOLDER = "/sys/kernel/debug/rdma_rxe"
# rxe-run makes this file, to learn of the rules that are deleted in its guest.
DELETED = "/run/rxe/deleted-rules"
REFUSALS = {
    errno.ENOSPC: "the driver has as many rules as it takes: delete some",
    errno.ESRCH: "process= names no process that is running",
    errno.EOPNOTSUPP: "by=should_fail needs a kernel with "
                      "CONFIG_FAULT_INJECTION_DEBUG_FS, as in rxe-run --debug",
    errno.EINVAL: "the driver refuses it, and may be of another version",
}


class Row(NamedTuple):
    id: int
    seen: int
    fired: int
    rule: str


def parse(listing: bytes) -> list[Row]:
    rows = (os.fsdecode(line).split(" ", 3) for line in listing.splitlines())
    return [Row(int(number), int(seen), int(fired), rule)
            for number, seen, fired, rule in rows]


def _absence() -> str:
    if not os.path.exists("/sys/module/rdma_rxe"):
        return "rdma_rxe is not loaded: load it, or use rxe-run --fault"
    if not os.path.exists("/sys/module/rdma_rxe/parameters/strict"):
        return ("the rdma_rxe that is loaded cannot inject faults: "
                "'rxe-bench doctor' says how to load ours")
    return "debugfs is not mounted: mount -t debugfs none /sys/kernel/debug"


@contextlib.contextmanager
def _opened(name: str, mode: int) -> Iterator[int]:
    try:
        descriptor = os.open(f"{FOLDER}/{name}", mode)
    except FileNotFoundError:
        raise FaultError(_absence()) from None
    except PermissionError:
        raise FaultError(
            "only root can see and set rules" if os.geteuid() else
            "debugfs is closed to this root, by a container or by the "
            "lockdown that comes with Secure Boot: use rxe-run") from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _ask(request: str) -> bytes:
    with _opened("control", os.O_RDWR) as control:
        os.write(control, os.fsencode(request))
        return os.read(control, 4096)


def add(line: str) -> Row:
    try:
        return parse(_ask(f"add {line}"))[0]
    except OSError as error:
        why = REFUSALS.get(error.errno or 0, error.strerror)
        raise FaultError(f"cannot add {line.partition(' -- ')[2]!r}: "
                         f"{why}") from None


def delete(number: int) -> None:
    try:
        row = _ask(f"delete {number}")
    except FileNotFoundError:
        raise FaultError(f"there is no rule {number}: see 'rxe-fault "
                         "list'") from None
    if os.path.exists(DELETED):
        with open(DELETED, "ab") as deleted:
            deleted.write(row)


def rules() -> list[Row]:
    with _opened("rules", os.O_RDONLY) as listing:
        return parse(open(listing, "rb", closefd=False).read())
