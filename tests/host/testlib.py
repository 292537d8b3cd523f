# SPDX-License-Identifier: GPL-2.0
"""How a suite in Python chooses its tests and reports them.

main() runs the @test functions; the program's arguments are name globs.
"""
import fnmatch
import sys
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = {}
failures = []


class Skip(Exception):
    """The test cannot run here; the text says why."""


def test(function):
    assert function.__name__ not in TESTS, "two tests have this name"
    TESTS[function.__name__] = function
    return function


def equal(actual, expected):
    assert actual == expected, f"got {actual!r}, expected {expected!r}"


def chosen(name, globs):
    return any(fnmatch.fnmatchcase(name, glob) for glob in globs or ["*"])


def note(text):
    for line in text.splitlines():
        print(f"# {line}", flush=True)


def run(name, function):
    try:
        function()
        print(f"ok {name}", flush=True)
    except Skip as reason:
        print(f"ok {name} # SKIP {reason}", flush=True)
    except Exception:
        failures.append(name)
        print(f"not ok {name}")
        note(traceback.format_exc())


def main():
    for name, function in TESTS.items():
        if chosen(name, sys.argv[1:]):
            run(name, function)
    sys.exit(bool(failures))
