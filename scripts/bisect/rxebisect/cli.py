# SPDX-License-Identifier: GPL-2.0
"""Find the commit that made a kernel, or any project, slower."""

import argparse
import errno
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from vm import VmError

from . import Fatal, Status, Untestable, bisection, patches, step, survey
from .git import RANGE_FORMS, split_range, users_repository
from .text import complain

# git bisect run takes any lower status for a verdict.
ABORT = 128
# Nothing to the reader of a report: where the files went, and what was kept.
PRIVATE = ("work", "report", "keep", "fresh")
EPILOG = ("rxe-bisect(1) has the exit statuses, and Documentation/bisect.md "
          "the method.")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Fatal(f"{message} (see {self.prog} --help)")


def _within(kind: type[float], low: int, high: int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"give {low} to {high}")
        return kind(text)
    return number


def size(text: str) -> int:
    parts = re.fullmatch(r"(\d+)([KM]?)", text.upper())
    value = parts and int(parts[1]) << {"": 0, "K": 10, "M": 20}[parts[2]]
    if not value or value >= 1 << 31:
        raise argparse.ArgumentTypeError("give bytes, such as 64, 4K or 1M")
    return value


def _file(text: str) -> Path:
    return Path(text).absolute()


def _add_rig(parser: Parser) -> None:
    add = parser.add_argument_group("what is measured").add_argument
    add("--test", default="send",
        help="send (default), write, read, atomic, or a perftest program")
    add("--size", type=size, default=1 << 20, metavar="BYTES",
        help="of a message (1M)")
    add("--metric", choices=("time", "instructions"), default="time")
    add("--driver", metavar="ours|REV",
        help="hold the driver still (default: each kernel's own)")
    add("--config", type=_file, metavar="FILE",
        help="the kernel's (default: a small one that boots the guest)")
    add("--append", action="append", default=[], metavar="ARGS",
        help="more for the kernel's command line")
    add("--cpu", default="bench", metavar="MODEL", help="the guest's (bench)")
    add("--host", metavar="root@HOST",
        help="measure there, and restart it by kexec for every sample")
    add("--initrd", default="", metavar="PATH",
        help="on that host (default: made there for each kernel)")
    add = parser.add_argument_group("other projects").add_argument
    add("--build", metavar="CMD", help="run in a checked-out tree")
    add("--measure", metavar="CMD",
        help="likewise; its last line is a number")
    add("--lower-is-better", action="store_true")
    add("--rebuild", action="store_true",
        help="a build leaves its products outside the tree, so keep none")
    add = parser.add_argument_group("how").add_argument
    add("--tolerance", type=_within(float, 0, 99), default=5,
        metavar="PERCENT", help="a loss up to this is none (5)")
    add("--timeout", type=_within(float, 1, 1 << 20), default=600,
        metavar="SECONDS", help="for one sample (600)")
    add("--force", action="store_true",
        help="go on although debug options differ")
    add("--work", type=_file, metavar="DIR",
        help="for state and builds (under ~/.local/state/rxe-bisect)")
    add("--fresh", action="store_true",
        help="start again, whatever an earlier run has stored")
    add("--keep", action="store_true", help="keep the builds at the end")


def _show_patches(args: argparse.Namespace) -> int:
    good, bad, paths = split_range(args.range + args.paths)
    users = users_repository()
    patches.show(users, *users.ends(good, bad), paths, args.oneline)
    return Status.OK


def _parsers() -> tuple[Parser, dict[str, Parser]]:
    top = Parser(prog="rxe-bisect", description=__doc__, epilog=EPILOG)
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    parsers = {}
    for name, handler, text in (
            ("patches", _show_patches, "list the patches between two commits"),
            ("run", bisection.run, "find the commits that made it slower"),
            ("step", step.step, "judge one commit for 'git bisect run'"),
            ("sweep", survey.sweep, "measure and plot a list of kernels"),
            ("ab", survey.ab, "compare two command lines or configs")):
        parsers[name] = commands.add_parser(name, help=text, description=text,
                                            epilog=EPILOG, allow_abbrev=False)
        parsers[name].set_defaults(handler=handler)

    for name in "patches", "run":
        parsers[name].add_argument("range", nargs=1 if name == "patches"
                                   else "+", metavar="RANGE", help=RANGE_FORMS)
    add = parsers["patches"].add_argument
    add("paths", nargs="*", default=[], metavar="PATH")
    add("--oneline", action="store_true", help="only 'HASH subject' lines")
    kernel = "a revision, 6.1 or 6.12 for Debian's, a .deb, or a built folder"
    parsers["sweep"].add_argument("kernels", nargs="+", metavar="KERNEL",
                                  help=kernel)
    add = parsers["ab"].add_argument
    add("kernel", metavar="KERNEL", help=kernel)
    for side in "ab":
        add(f"-{side}", f"--{side}", default="", metavar="ARGS",
            help=f"for {side.upper()}'s command line")
        add(f"--config-{side}", type=_file, metavar="FILE")
    for name in "run", "step":
        parsers[name].add_argument(
            "--report", type=_file, metavar="FILE.md",
            help="its plot and its plain text go beside it")
        parsers[name].add_argument(
            "--max-samples", type=_within(int, 3, 10000), default=40,
            metavar="N", help="of one commit, before it is undecided (40)")
    for name in "sweep", "ab":
        add = parsers[name].add_argument
        add("--rounds", type=_within(int, 2, 10000), default=6, metavar="N",
            help="samples of each (6)")
        add("--plot", type=_file, metavar="FILE.svg|png")
        parsers[name].set_defaults(max_samples=0)
    for name in "run", "step", "sweep", "ab":
        _add_rig(parsers[name])
    return top, parsers


def _options(parser: Parser, args: argparse.Namespace) -> Iterator[str]:
    """Those that repeat the command."""
    for name, value in vars(args).items():
        if name not in (*PRIVATE, "range") and (
                value != parser.get_default(name)):
            flag = "--" + name.replace("_", "-")
            for one in value if isinstance(value, list) else [value]:
                text = f"{one:.12g}" if isinstance(one, float) else str(one)
                yield from ([flag] if one is True else [f"{flag}={text}"]
                            if text.startswith("-") else [flag, text])


def _parse(words: list[str]) -> argparse.Namespace:
    top, parsers = _parsers()
    if not words or words[0] not in parsers:
        return top.parse_args(words)
    args = parsers[words[0]].parse_intermixed_args(words[1:])
    args.options = list(_options(parsers[words[0]], args))
    return args


def main(words: list[str]) -> int:
    stepping = words[:1] == ["step"]
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    status = Status.ERROR
    try:
        args = _parse(words)
        return int(args.handler(args))
    except KeyboardInterrupt:
        complain("interrupted; the same command resumes")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Untestable as error:
        complain(f"a commit that had been measured, or must be, fails: {error}"
                 "; the same command resumes")
    except (Fatal, VmError, OSError) as error:
        full = os.strerror(errno.ENOSPC) in str(error)
        complain(f"{error}" + ("\nthe disk is full: free some space, and the "
                               "same command resumes") * full)
        status = error.status if isinstance(error, Fatal) else status
    except Exception:
        # Python's own status, 1, would mean a verdict.
        traceback.print_exc()
    return ABORT if stepping else status
