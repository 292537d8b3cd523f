# SPDX-License-Identifier: GPL-2.0
"""The parts of a report, each as Markdown and as the plain text of a mail."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from .text import printable

MAIL_COLUMNS = 72
SIGNATURE = "\n-- \nMeasured and written by rxe-bisect.\n"


class Part(NamedTuple):
    markdown: str
    plain: str


def _fill(text: str) -> str:
    """No line starts with others' text that a robot or Markdown would obey."""
    glued = re.sub(r" (?=[#>]|[-+=]+( |$)|\d+[.)]( |$)|[\w-]+: )", "\0",
                   printable(text))
    return textwrap.fill(glued, MAIL_COLUMNS, break_long_words=False,
                         break_on_hyphens=False).replace("\0", " ")


def _escape(text: str) -> str:
    return re.sub(r"([\\`*<>\[\]&]|\b_|_\b)", r"\\\1", text)


def title(text: str, subject: str) -> Part:
    return Part(f"# {text}", f"Subject: {printable(subject)}")


def heading(text: str) -> Part:
    return Part(f"## {text}", f"{text}\n{'-' * len(text)}")


def prose(text: str) -> Part:
    return Part(_fill(_escape(text)), _fill(text))


def block(lines: Iterable[str]) -> Part:
    """Indented, others' text stays text."""
    text = textwrap.indent(printable("\n".join(lines)), "    ")
    return Part(text, text)


def tags(lines: Sequence[str]) -> Part:
    """For programs to read: in a mail, they must start their lines."""
    return Part(block(lines).markdown, printable("\n".join(lines)))


def table(rows: Sequence[Sequence[str]]) -> Part:
    # A cell that is wider still, such as a command line, shifts only its row.
    widths = [max((len(cell) for cell in column if len(cell) <= 64), default=0)
              for column in zip(*rows)]
    return block("  ".join(map(str.ljust, row, widths)).rstrip()
                 for row in rows)


def picture(text: str, name: str) -> Part:
    return Part(f"![{text}]({quote(name)})", "")


def join(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts)) + "\n"
