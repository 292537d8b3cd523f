#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""rxe-bench's command line, and the manual and completion that go with it."""
import re
import socket
import subprocess

from testlib import ROOT, equal, main, test

BENCH = ROOT / "build/rxe-bench"
SOURCE = ROOT / "tools/bench"


def run(*arguments):
    return subprocess.run([BENCH, *arguments], capture_output=True, text=True,
                          timeout=20)


def long_options(*command):
    return set(re.findall(r"^  +(?:-\w, )?(--[\w-]+)",
                          run(*command, "--help").stdout, re.MULTILINE))


def complete(*words):
    script = ('. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_rxe_bench; printf "%s\\n" "${COMPREPLY[@]}"')
    return set(subprocess.check_output(
        ["bash", "-c", script, "bash", SOURCE / "completion.sh", BENCH,
         *words], text=True).split())


@test
def a_bad_flag_is_named_with_its_cure():
    for line, complaint in {
        "--nonsense": "--nonsense is not an option: see",
        "-FZ": "-Z is not an option",
        "-s": "-s needs a value",
        "--json": "--json needs a value",
        "-s 0": "-s: '0' is not a whole number from 1 to",
        "-s 4096M": "-s: '4096' is not a whole number from 1 to 2048",
        "-n -5": "-n: '-5' is not",
        "-n 1e3": "-n: '1e3' is not",
        "-n 5 -D 1": "give one",
        "-m 1500": "give 256, 512",
        "-c XRC": "not one of RC, UC, UD",
        "read -c UD": "drop -c",
        "atomic -a": "drop -a",
        "--latency -q 2": "drop -q",
        "-l 200": "raise -t",
        "write -c UC --verify": "cannot be verified",
        "--confidence 100": "--confidence: '100' is not",
        "--confidence nan": "--confidence: 'nan' is not",
        "--runs 5,3": "--runs: '3' is not a whole number from 5",
        "--baseline udp": "not memcpy or tcp",
        "--plot x.pdf": "svg",
        "--json /nonexistent/x.json": "/nonexistent",
        "--server --profile": "for the client",
        "--bind 127.0.0.1": "add --server",
        "--one-thread 127.0.0.1": "no peer",
        "doctor --nonsense": "doctor has no option '--nonsense': see",
        "doctor -a": "doctor has no option '-a'",
        "doctor --help=x": "doctor has no option '--help=x'",
        "doctor rxe0": "takes no argument: drop 'rxe0'",
        "doctor \x1b[2J": "'?[2J'",
        "one two": "give a test",
        "-d \x1b[2J -i 0": "-i: '0' is not",
        "-c \x1b[2J": "'?[2J'",
    }.items():
        done = run(*line.split(" "))
        equal((line, done.returncode, done.stdout), (line, 2, ""))
        assert complaint in done.stderr, (line, done.stderr)


@test
def an_absent_server_is_named():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        done = run("-p", str(bound.getsockname()[1]), "127.0.0.1")
    equal(done.returncode, 1)
    assert "start 'rxe-bench --server' there" in done.stderr, done.stderr


@test
def doctors_help_gives_its_exit_statuses():
    done = run("doctor", "--help")
    equal((done.returncode, done.stderr), (0, ""))
    assert "Exit status: 0" in done.stdout, done.stdout
    assert "rxe-bench doctor" in run("--help").stdout


@test
def the_manual_has_every_option():
    manual = (SOURCE / "rxe-bench.1").read_text().replace("\\-", "-")
    options = long_options() | long_options("compare") | long_options("doctor")
    assert len(options) > 40, options
    equal({option for option in options if option not in manual}, set())


@test
def completion_offers_options_and_their_values():
    equal(complete("--"), long_options())
    equal(complete("compare", "--"), long_options("compare"))
    equal(complete("doctor", "--"), {"--help"})
    equal(complete("do"), {"doctor"})
    equal(complete("wr"), {"write"})
    equal(complete("-c", "U"), {"UC", "UD"})


main()
