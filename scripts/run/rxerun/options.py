# SPDX-License-Identifier: GPL-2.0
"""The options of rxe-run."""

import argparse
import os
import resource
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

from rxefault import units
from rxefault.rule import DEFAULT_SEED

from . import RunError
from .job import DEFAULT_MTU, MAX_NODES

ROCE_MTUS = (256, 512, 1024, 2048, 4096)
# The headers that the driver leaves room for.
ROCE_OVERHEAD = 80
MAX_DELAY_SECONDS = 10
MAX_CPUS = 16

EPILOG = """\
With no command it opens a shell. The command runs on node1; there,
'rxe-node 2 COMMAND' runs one on node2. 'rxe-fault --help' describes rules.

The exit status is the command's, or 122 if it succeeded but a rule never
fired, 123 for a fault of the guest's kernel, 124 for a timeout, and 125 if the
command could not be run.

  rxe-run --nodes 3 --loss 1% --seed 7 --pcap out.pcap -- ./run-my-tests
"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RunError(f"{message} (see --help)")


def _checked(convert: Callable[[str], int]) -> Callable[[str], int]:
    def check(text: str) -> int:
        try:
            return convert(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None
    return check


def _within(low: int, high: int) -> Callable[[str], int]:
    return _checked(partial(units.number, low=low, high=high))


def _delay(text: str) -> int:
    if (delay := units.nanoseconds(text)) > MAX_DELAY_SECONDS * 10**9:
        raise ValueError(f"give at most {MAX_DELAY_SECONDS}s")
    return delay


def _rate(text: str) -> int:
    if (rate := units.bits_a_second(text)) < 8000:
        raise ValueError("give at least 8kbit")
    return rate


def _mtu(text: str) -> int:
    mtu = units.number(text, 1, 65535)
    if mtu in ROCE_MTUS:
        return mtu + ROCE_OVERHEAD
    if mtu < ROCE_MTUS[0] + ROCE_OVERHEAD:
        raise ValueError("no RoCE packet fits into that")
    return mtu


def _timeout(text: str) -> int:
    return units.nanoseconds(text + "s" if text[-1:].isdigit() else text)


def _memory(text: str) -> int:
    megabytes = (units.size(text) >> 20 if text[-1:].isalpha()
                 else units.number(text))
    if not 256 <= megabytes <= 1 << 24:
        raise ValueError("give at least 256 MiB")
    return megabytes


def _memlock(text: str) -> int:
    return resource.RLIM_INFINITY if text == "unlimited" else units.size(text)


def parser() -> Parser:
    result = Parser(
        prog="rxe-run", usage="%(prog)s [OPTION]... [--] [COMMAND [ARG]...]",
        description="Run a command on a cluster of RDMA hosts, in a guest.",
        epilog=EPILOG, allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    result.add_argument("command", nargs=argparse.REMAINDER,
                        help=argparse.SUPPRESS)

    add = result.add_argument_group("the network").add_argument
    add("--nodes", type=_within(1, MAX_NODES), default=1, metavar="N",
        help="hosts node1 to nodeN, with a device each (1)")
    add("--loss", type=_checked(units.chance), default=0, metavar="P%",
        help="lose this share of the packets")
    add("--delay", type=_checked(_delay), default=0, metavar="TIME",
        help="delay each packet, such as by 5ms")
    add("--rate", type=_checked(_rate), default=0, metavar="RATE",
        help="the speed into each node, such as 100mbit")
    add("--reorder", type=_checked(units.chance), default=0, metavar="P%",
        help="this share of the packets overtakes others")
    add("--mtu", type=_checked(_mtu), default=DEFAULT_MTU, metavar="BYTES",
        help=f"Ethernet's ({DEFAULT_MTU}), or RoCE's: 256, 512 ... 4096")
    add("--pcap", type=Path, metavar="FILE",
        help="capture the packets, for Wireshark")

    add = result.add_argument_group("failures").add_argument
    add("--fault", action="append", default=[], metavar="RULE",
        help="inject a fault; repeatable")
    add("--seed", type=_checked(units.number), default=DEFAULT_SEED,
        metavar="N", help="for loss, reordering and rules (%(default)s)")
    add("--strict", action="store_true",
        help="make the devices as unforgiving as hardware")
    add("--memlock", type=_checked(_memlock), metavar="SIZE",
        help="the limit of locked memory (unlimited; yours with --strict)")

    guest = result.add_argument_group("the guest")
    add = guest.add_mutually_exclusive_group().add_argument
    add("--kernel", default="native",
        help="native (the default), 6.12, 6.1, another series or a folder")
    add("--debug", dest="kernel", action="store_const", const="debug",
        help="a kernel with KASAN and lockdep")
    add = guest.add_argument
    add("--driver", choices=("ours", "distro"), default="ours",
        help="whose rdma_rxe to load (%(default)s)")
    add("--cpus", type=_within(1, MAX_CPUS), metavar="N",
        default=min(max(len(os.sched_getaffinity(0)), 2), MAX_CPUS // 2),
        help="(as many as here, from 2 to 8)")
    add("--memory", type=_checked(_memory), metavar="MB",
        help="(2048, and 32 for each further node)")
    add("--share", action="append", default=[], type=Path, metavar="DIR",
        help="let the command write to this folder too; repeatable")
    add("--timeout", type=_checked(_timeout), default=0, metavar="TIME",
        help="end the command after so many seconds, or such as 10min")
    add("--log", type=Path, metavar="FILE", help="keep the kernel's console")
    add("-q", "--quiet", action="store_true",
        help="leave out the summary")
    return result
