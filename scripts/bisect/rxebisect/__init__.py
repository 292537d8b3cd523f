# SPDX-License-Identifier: GPL-2.0
"""rxe-bisect. Documentation/bisect.md describes the method."""

from enum import IntEnum
from pathlib import Path

HOME = Path(__file__).resolve().parent.parent


class Status(IntEnum):
    """The exit statuses of every command but step."""

    OK = 0
    NO_REGRESSION = 1
    ERROR = 2
    UNDECIDED = 3
    NOT_COMPARABLE = 4
    ONE_OF = 5


class Fatal(Exception):
    """Nothing can go on. The text names the cause and the cure."""

    def __init__(self, text: str, status: Status = Status.ERROR) -> None:
        super().__init__(text)
        self.status = status


class Untestable(Exception):
    """One commit does not build, boot or finish; the text says which."""

    subject = ""            # set by the lab
    in_build = False
