# SPDX-License-Identifier: GPL-2.0
"""The command line of rxe-fault."""

import argparse
import json
import os
import sys
import textwrap
from typing import NoReturn

from . import FaultError, driver, units, words
from .rule import DEFAULT_SEED, Rule

EXIT_FAILED = 1
EXIT_USAGE = 2

RULES = """\
A rule is an action, and then words of the form KEY=VALUE.

  complete status=STATUS       a work request fails
  event type=EVENT [for=TIME]  an asynchronous event is raised
  fail verb=VERB errno=ERRNO   a verb returns an error
  drop, duplicate, corrupt     that happens to a packet
  delay for=TIME               a packet is held back
  rnr [for=TIME]               a message is answered with RNR NAKs
  cut [for=TIME]               a device's packets are lost, in and out

  victim  device=NAME  qp=NUMBER  process=NAME|PID|kernel  opcode=OPCODE
  moment  nth=N  every=N  bytes=SIZE  probability=P%  seed=N  times=N

{}

  rxe-fault add complete opcode=send nth=100 status=REM_ACCESS_ERR
""".format("\n".join(
    textwrap.fill(", ".join(names), 79, initial_indent=f"  {what:8}",
                  subsequent_indent=" " * 10)
    for what, names in (
        ("STATUS", [*{**words.SEND_STATUSES, **words.RECV_STATUSES}]),
        ("EVENT", [*words.EVENTS]), ("VERB", [*words.VERBS]),
        ("OPCODE", [*words.REQUESTS, "key", "recv", *words.INCOMING,
                    *words.RESPONSES]))))


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_USAGE, f"rxe-fault: {message} (see --help)\n")


def parser() -> Parser:
    result = Parser(prog="rxe-fault", epilog=RULES, allow_abbrev=False,
                    description="Make the soft-RoCE driver fail on demand.",
                    formatter_class=argparse.RawDescriptionHelpFormatter)
    add = result.add_subparsers(dest="command", required=True).add_parser
    for name, purpose in (("add", "put a rule into force, and print its ID"),
                          ("check", "only say whether a rule is well formed")):
        add(name, help=purpose, epilog=RULES,
            formatter_class=result.formatter_class).add_argument(
                "words", nargs="+", metavar="RULE")
    add("list", help="show each rule, and how often it has fired"
        ).add_argument("--json", action="store_true")
    add("delete", aliases=["del"], help="remove rules, and end their outages"
        ).add_argument("ids", nargs="+", type=int, metavar="ID")
    add("clear", help="remove all rules")
    return result


def _rule(text: str) -> Rule:
    """rxe-run passes its --seed on in the environment."""
    seed = os.environ.get("RXE_SEED", str(DEFAULT_SEED))
    try:
        return Rule(text, units.number(seed))
    except ValueError as error:
        raise FaultError(f"RXE_SEED is {seed!r}: {error}") from None


def _list(as_json: bool) -> None:
    rows = driver.rules()
    if as_json:
        print(json.dumps([row._asdict() for row in rows], indent=2))
        return
    for row in ("ID", "SEEN", "FIRED", "RULE"), *rows:
        print("{:>3} {:>10} {:>8}  {}".format(*row))


def _add(rule: Rule) -> None:
    row = driver.add(rule.line)
    # The device may be added later, or be in another namespace.
    if rule.device and not (row.fired or "RXE_NODES" in os.environ or
                            os.path.exists("/sys/class/infiniband/"
                                           + rule.device)):
        print(f"rxe-fault: no device is named {rule.device!r} here yet",
              file=sys.stderr)
    print(row.id)


def main(arguments: list[str]) -> int:
    args = parser().parse_args(arguments)
    status = EXIT_USAGE
    try:
        rule = _rule(" ".join(args.words)) if "words" in args else None
        status = EXIT_FAILED
        if rule and args.command == "add":
            _add(rule)
        elif args.command == "list":
            _list(args.json)
        elif args.command == "clear":
            for row in driver.rules():
                driver.delete(row.id)
        elif "ids" in args:
            for number in args.ids:
                if not 0 < number < 1 << 32:
                    raise FaultError(f"there is no rule {number}")
                driver.delete(number)
    except (FaultError, OSError) as error:
        print(f"rxe-fault: {error}", file=sys.stderr)
        return status
    return 0
