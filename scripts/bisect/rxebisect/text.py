# SPDX-License-Identifier: GPL-2.0
"""Speaking to the user. Text from a repository never controls a terminal."""

import sys


def printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\n" else "?"
                   for char in text)


def say(text: str) -> None:
    """A finding."""
    status("")
    print(printable(text), flush=True)


def status(text: str) -> None:
    """What is going on now: one line that is rewritten, on a terminal."""
    if sys.stderr.isatty():
        print(f"\033[K{printable(text)[:79]}", end="\r", file=sys.stderr,
              flush=True)


def complain(text: str) -> None:
    status("")
    print(f"rxe-bisect: {printable(text)}", file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"
