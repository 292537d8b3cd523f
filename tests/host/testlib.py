# SPDX-License-Identifier: GPL-2.0
"""Runs the @test functions of a host suite; its arguments are name globs."""
import fnmatch
import sys
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = []


class Skip(Exception):
    """The test cannot run here; the text says why."""


def test(function):
    TESTS.append(function)
    return function


def equal(actual, expected):
    assert actual == expected, f"got {actual!r}, expected {expected!r}"


def main(tally=False):
    passed = failed = 0
    for function in TESTS:
        name = function.__name__
        if not any(fnmatch.fnmatchcase(name, glob)
                   for glob in sys.argv[1:] or ["*"]):
            continue
        try:
            function()
            passed += 1
            print(f"ok {name}", flush=True)
        except Skip as reason:
            print(f"ok {name} # SKIP {reason}", flush=True)
        except Exception:
            failed += 1
            print(f"not ok {name}")
            for line in traceback.format_exc().splitlines():
                print(f"# {line}", flush=True)
    if tally:
        print(f"{passed} passed, {failed} failed")
    sys.exit(failed > 0 or (tally and not passed))
