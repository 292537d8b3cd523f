#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""rxe-bench's command line, and the manual and completion that go with it."""
import re
import shutil
import socket
import subprocess
import tempfile

from testlib import ROOT, Skip, equal, main, test

BENCH = ROOT / "build/rxe-bench"
SOURCE = ROOT / "tools/bench"
PERFTEST = [f"ib_{verb}_{kind}" for verb in ("send", "write", "read", "atomic")
            for kind in ("bw", "lat")]
DEBIAN_13 = ROOT / "tests/programs/perftest-flags-debian-13.txt"


def run(*arguments):
    return subprocess.run([BENCH, *arguments], capture_output=True, text=True,
                          timeout=20)


def long_options(*command):
    return set(re.findall(r"^  +(?:-\w, )?(--[\w-]+)",
                          run(*command, "--help").stdout, re.MULTILINE))


def flags_in(text):
    """Pairs of a letter's flag, which may be empty, and its long one."""
    return set(re.findall(r"^[ \t]*(?:(-\w), )?(--[\w-]+)", text, re.M))


def installed_flags():
    if not shutil.which(PERFTEST[0]):
        raise Skip("perftest is not installed")
    return flags_in("".join(
        subprocess.run([program, "--help"], capture_output=True, text=True,
                       timeout=20).stdout for program in PERFTEST))


def refusal_of(flag):
    done = run(flag)
    equal((flag, done.returncode, done.stdout), (flag, 2, ""))
    return done.stderr


def expect_all_known(theirs):
    ours = flags_in(run("--help").stdout)
    manual = (SOURCE / "rxe-bench.1").read_text().replace("\\-", "-")
    refused = manual.split(".SH REFUSED FLAGS")[1].split(".SH")[0].split()
    assert len(theirs) > 70, theirs
    for letter, name in sorted(theirs - ours):
        said = refusal_of(name)
        assert re.search(f"{name} is refused: .{{20}}", said), said
        assert name in refused, f"the manual does not refuse {name}"
        if letter:
            reason = said.split("is refused: ")[1]
            assert refusal_of(letter).endswith(f"is refused: {reason}"), letter


def expect_complaints(complaints):
    for line, complaint in complaints.items():
        done = run(*line.split(" "))
        equal((line, done.returncode, done.stdout), (line, 2, ""))
        assert complaint in done.stderr, (line, done.stderr)


def complete(*words):
    script = ('. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_rxe_bench; printf "%s\\n" "${COMPREPLY[@]}"')
    return set(subprocess.check_output(
        ["bash", "-c", script, "bash", SOURCE / "completion.sh", BENCH,
         *words], text=True).split())


@test
def a_bad_flag_is_named_with_its_cure():
    expect_complaints({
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
        "-c RD": "not one of RC, UC, UD",
        "read -c UD": "drop -c",
        "atomic -a": "drop -a",
        "--latency -q 2": "drop -q",
        "-l 200": "raise -t",
        "write -c UC --verify": "cannot be verified",
        "--confidence 100": "--confidence: '100' is not",
        "--confidence nan": "--confidence: 'nan' is not",
        "--runs 5,3": "--runs: '3' is not a whole number from 5",
        "--baseline udp": "not one of memcpy, tcp",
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
        "--odp=1": "--odp takes no value",
        "-M 10.0.0.1": "no multicast group",
        "-M 0:0:0:0:0:0:0:0:0:0:255:255:224:0:0:256": "-M: '256' is not",
        "--flow_label 1,,2": "--flow_label: '' is not",
        "--flow_label 0x100000": "from 0 to 1048575",
        "--flow_label " + "1," * 64 + "1": "at most 64",
        "--rate_limit 1,5": "--rate_limit: '1,5' is not",
        "--rate_limit 0": "--rate_limit: '0' is not",
        "--mmap x --mmap-offset 100": "multiple of the page size",
        "--out_json_file /nonexistent/x.json": "/nonexistent",
        "--output bandwidth --json -": "would mix",
        "--out_json --json perftest_out.json": "would overwrite",
        "--ipv6-addr 127.0.0.1": "has no IPv6 address",
        "-D 4 -f 2": "leaves nothing of -D 4",
    })


@test
def the_installed_perftests_flags_work_or_are_refused_by_name():
    expect_all_known(installed_flags())


@test
def debian_13s_flags_work_or_are_refused_by_name():
    expect_all_known(flags_in(DEBIAN_13.read_text()))


@test
def a_flag_takes_a_value_if_perftests_does():
    def said(program, flag):
        return subprocess.run([program, f"{flag}=1", "--version"], text=True,
                              capture_output=True, timeout=20).stderr

    for flag in long_options() & {name for _, name in installed_flags()}:
        theirs = said(PERFTEST[0], flag)
        # It lists --report-histogram, and then knows only -H.
        if "unrecognized" not in theirs:
            equal((flag, "takes no value" in said(BENCH, flag)),
                  (flag, "allow an argument" in theirs))


@test
def values_that_need_other_hardware_are_refused_by_name():
    expect_complaints({
        "-c XRC": "XRC is refused: soft-RoCE has no XRC",
        "--connection=dc": "DC is refused",
        "-c SRD": "SRD is refused",
        "--rate_limit 1 --rate_limit_type HW": "HW is refused",
        "--rate_limit_type=PP": "PP is refused",
        "--dlid=5": "--dlid is refused",
        "--dlid 5": "--dlid is refused",
        "-FO": "-O (--dualport) is refused",
    })


@test
def a_flag_that_would_have_no_effect_is_refused():
    expect_complaints({
        "--write_with_imm": "is for write",
        "read -A FETCH_AND_ADD": "-A is for atomic",
        "write -g": "only a UD SEND",
        "-g -c RC": "only a UD SEND",
        "-g -q 2": "drop -q",
        "-g -R": "drop -R",
        "--reversed -b": "one direction",
        "-X 0": "add -e",
        "write --use-srq": "use receives",
        "read --recv_post_list 2": "use receives",
        "--mmap x --use_hugepages": "drop --use_hugepages",
        "--mmap-offset 4K": "add --mmap",
        "-c UC -u 14": "only RC repeats",
        "-c UD --retry_count 1": "only RC repeats",
        "--burst_size 2": "add --rate_limit",
        "--rate_units g": "add --rate_limit",
        "--rate_limit_type SW": "add --rate_limit",
        "--latency --rate_limit 1": "use --latency_gap",
        "--latency_gap 5": "is for --latency",
        "-f 1": "add -D",
        "--report-both": "add -b",
        "-C": "add --latency",
        "-H": "add --latency",
        "-U": "add --latency",
        "--output latency": "add --latency",
        "--latency --output bandwidth": "drop --latency",
        "--latency -N": "drop --latency",
        "--latency -w 1": "drop --latency",
        "--latency -y 1": "drop --latency",
        "--run_infinitely -a": "drop -a",
        "--run_infinitely --csv -": "keeps no record",
        "--source_ip 127.0.0.1": "the way to a host",
        "--ipv6-addr": "the way to a host",
        "--server --out_json": "--out_json is for the client",
        "--server -H": "--report-histogram is for the client",
    })


@test
def an_abbreviation_has_one_meaning_or_none():
    names = {name for _, name in flags_in(DEBIAN_13.read_text())}
    names |= long_options()
    starts = {name[:end] for name in names for end in range(3, len(name))}
    for start in starts - names:
        meanings = {name for name in names if name.startswith(start)}
        if len(meanings) > 1:
            said = refusal_of(start)
            assert f"{start} is ambiguous" in said, said
            assert meanings <= set(said.split()), said
    expect_complaints({
        "--conf 100": "--confidence: '100' is not",
        "--dual": "--dualport is refused",
        "--rate=1": "--rate is ambiguous",
    })


@test
def a_bad_payload_file_is_named_with_its_fault():
    for content, complaint in {
        b"": "has no word",
        b"0x1, 10": "word 2, '10', lacks its 0x",
        b"0x123456789": "'0x123456789' is not",
        b"0x1;0x2": "'0x1;0x2' is not",
        "0x1".encode("utf-16"): "save it as ASCII or UTF-8",
    }.items():
        with tempfile.NamedTemporaryFile() as file:
            file.write(content)
            file.flush()
            expect_complaints({f"--payload_file_path {file.name}": complaint})
    expect_complaints({"--payload_file_path /dev/zero": "over 16 MiB",
                       "--payload_file_path /": "read /: Is a directory"})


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
    equal(options - set(re.findall(r"--[\w-]+", manual)), set())


@test
def completion_offers_options_and_their_values():
    equal(complete("--"), long_options())
    equal(complete("compare", "--"), long_options("compare"))
    equal(complete("doctor", "--"), {"--help"})
    equal(complete("do"), {"doctor"})
    equal(complete("wr"), {"write"})
    equal(complete("-c", "U"), {"UC", "UD"})
    equal(complete("atomic", "-A", "C"), {"CMP_AND_SWAP"})
    equal(complete("--output", "m"), {"message_rate"})


main()
