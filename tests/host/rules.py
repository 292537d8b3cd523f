#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The words of rxe-fault's rules and of rxe-run's options. No guest boots."""
import random
import re
import subprocess
import sys

sys.dont_write_bytecode = True

from testlib import ROOT, equal, main, test  # noqa: E402

TOOLS = ROOT / "scripts/run"
sys.path.insert(0, str(TOOLS))

from rxefault import FaultError, units, words  # noqa: E402
from rxefault.rule import Rule  # noqa: E402


def fields(text):
    return dict(word.split("=", 1)
                for word in Rule(text).line.partition(" -- ")[0].split())


def tool(name, *arguments):
    return subprocess.run([TOOLS / name, *arguments], capture_output=True,
                          text=True, stdin=subprocess.DEVNULL, timeout=60)


@test
def a_bad_rule_is_refused_with_its_wrong_word():
    for text, word, advice in (
            ("compleet status=LOC_LEN_ERR", "compleet", "mean complete?"),
            ("complete status=REM_ACCES_ERR", "status=REM_ACCES_ERR",
             "mean REM_ACCESS_ERR?"),
            ("complete status=SUCCESS", "status=SUCCESS", "no error"),
            ("complete opcode=recv status=RETRY_EXC_ERR",
             "status=RETRY_EXC_ERR", "of a receive"),
            ("complete nth=3", "complete", "needs status="),
            ("complete status=LOC_LEN_ERR opcode=ack", "opcode=ack", ""),
            ("complete status=LOC_LEN_ERR opcode=send,recv",
             "opcode=send,recv", "of its own"),
            ("complete status=LOC_LEN_ERR opcode=incoming", "opcode=incoming",
             "no opcode"),
            ("drop nht=3", "nht=3", "mean nth?"),
            ("drop nth = 3", "nth", "no spaces"),
            ("drop nth=0", "nth=0", "more than 0"),
            ("drop nth=-1", "nth=-1", "whole number"),
            ("drop nth=1,000", "nth=1,000", "whole number"),
            ("drop nth=" + "9" * 20, "nth=" + "9" * 20, "whole number"),
            ("drop nth=1 nth=2", "nth=2", "twice"),
            ("drop probability=0.5", "probability=0.5", "its sign"),
            ("drop probability=0,5%", "probability=0,5%", "such as 0.5%"),
            ("drop probability=101%", "probability=101%", "to 100%"),
            ("drop probability=0%", "probability=0%", "more than 0"),
            ("drop status=LOC_LEN_ERR", "status=LOC_LEN_ERR", "no such key"),
            ("drop qp=0x1000000", "qp=0x1000000", "to 16777215"),
            ("delay for=10", "for=10", "its unit"),
            ("delay for=25h", "for=25h", "24h"),
            ("event type=qp_fatal for=1s", "for=1s", "last"),
            ("event type=qp_fatal,cq_err", "type=qp_fatal,cq_err", "one"),
            ("fail verb=reg_mr errno=ENOMEN", "errno=ENOMEN", "mean ENOMEM?"),
            ("fail verb=reg_mr errno=512", "errno=512", "to 133"),
            ("fail verb=create_cq errno=EIO qp=17", "qp=17", "only"),
            ("fail verb=create_cq errno=EIO bytes=1", "bytes=1", "reg_mr"),
            ("fail verb=post_recv errno=EIO", "verb=post_recv", "kernel"),
            ("rnr opcode=read", "opcode=read", "no opcode")):
        try:
            Rule(text)
        except FaultError as error:
            assert f"bad word {word!r}" in str(error), error
            assert advice in str(error).rpartition("': ")[2], error
        else:
            raise AssertionError(f"accepted: {text}")


@test
def a_rule_means_the_same_however_it_is_typed():
    plain = fields("complete opcode=write_imm nth=16 status=REM_ACCESS_ERR")
    equal(plain, dict(do="complete", on="send", kinds="write_imm", value="10",
                      nth="16", times="1", seed="1"))
    for text in (" Complete\tSTATUS=rem_access_err  nth=0x10\r\n"
                 "opcode=WRITE_IMM\n",
                 "complete\u00a0opcode=IBV_WR_RDMA_WRITE_WITH_IMM nth=016 "
                 "status=IBV_WC_REM_ACCESS_ERR"):
        equal(fields(text), plain)
    equal(fields("fail verb=ibv_reg_mr errno=12"),
          fields("fail verb=reg_mr errno=enomem"))
    equal(fields("event type=IBV_EVENT_PORT_ERR"),
          fields("event type=port_down"))


@test
def quantities_are_exact():
    for convert, text, value in (
            (units.nanoseconds, "1.5ms", 1500000),
            (units.nanoseconds, "10 \u00b5s", 10000),
            (units.nanoseconds, ".1s", 10**8), (units.size, "64K", 65536),
            (units.size, "1.5MiB", 3 << 19), (units.chance, "100%", 1 << 32),
            (units.chance, "12.5%", 1 << 29), (units.chance, "0", 0),
            (units.bits_a_second, "2.5Gbit", 25 * 10**8)):
        equal(convert(text), value)


@test
def any_text_is_a_rule_or_gets_a_message():
    draw = random.Random(1)
    values = [*words.SEND_STATUSES, *words.EVENTS, *words.VERBS, "recv", "ack",
              "1", "0", "5%", "1ms", "", "=", ",", "\u00b2", "\udcff", "--",
              "\0", "1e9", "ENOMEM", "kernel", "/", ".", "9" * 5000]
    keys = ["status", "type", "verb", "errno", "for", *words.COMMON_KEYS]
    accepted = 0
    for _ in range(20000):
        text = " ".join([draw.choice([*words.ACTIONS]), *(
            f"{draw.choice(keys)}={draw.choice(values)}"
            for _ in range(draw.randrange(4)))])
        try:
            line = Rule(text).line
        except FaultError:
            continue
        accepted += 1
        assert line.isprintable() and line.endswith(f" -- {text}"), line
        assert re.fullmatch(r"(\w+=\S+ )+", line.partition(" -- ")[0] + " ")
    assert accepted > 1000


@test
def statuses_have_the_numbers_of_libibverbs():
    header = open("/usr/include/infiniband/verbs.h").read()
    names = re.findall(r"IBV_WC_(\w+)", re.search(
        r"enum ibv_wc_status \{(.*?)\}", header, re.S)[1])
    for name, value in {**words.SEND_STATUSES, **words.RECV_STATUSES}.items():
        equal(names[value], name)


@test
def the_manual_has_every_word_and_option():
    page = (ROOT / "Documentation/faults.md").read_text()
    equal([word for word in (
        *words.ACTIONS, *words.COMMON_KEYS, *words.SEND_STATUSES,
        *words.RECV_STATUSES, *words.EVENTS, *words.VERBS, *words.REQUESTS,
        *words.RESPONSES, *words.INCOMING)
        if not re.search(rf"`{word}\b", page)], [])
    options = set(re.findall(r"--[a-z]+", tool("rxe-run", "--help").stdout))
    assert len(options) > 15
    manual = (TOOLS / "rxe-run.1").read_text().replace("\\", "")
    equal({option for option in options if option not in manual}, {"--help"})


@test
def rxe_fault_tells_a_bad_rule_from_a_missing_driver():
    equal(tool("rxe-fault", "check", "drop", "nth=1").returncode, 0)
    for command in "check", "add":
        result = tool("rxe-fault", command, "drop nth=x")
        equal(result.returncode, 2)
        assert "'nth=x'" in result.stderr, result.stderr


@test
def rxe_run_refuses_bad_options_before_it_boots():
    for arguments, hint in (
            (["--nodes", "0"], "from 1 to 250"), (["--nodes", "251"], "250"),
            (["--loss", "1"], "its sign"), (["--delay", "5"], "its unit"),
            (["--delay", "11s"], "at most"), (["--rate", "10mbps"], "100mbit"),
            (["--mtu", "300"], "fits"), (["--timeout", "soon"], "--timeout"),
            (["--fault", "drop nth=x"], "'nth=x'"),
            (["--nodes", "2", "--fault", "cut device=rxe0"], "rxe1 to rxe2"),
            (["--driver", "distro", "--fault", "drop"], "our driver"),
            (["--driver", "distro", "--strict"], "our driver"),
            (["--driver", "distro", "--loss", "1%"], "--nodes 2"),
            (["--debug", "--kernel", "6.1"], "--debug"),
            (["--kernel", "no-such"], "no-such"),
            (["--pcap", "/no/such/file"], "/no/such/file"),
            (["--share", "/no/such"], "/no/such"),
            (["--node", "2"], "--node")):
        result = tool("rxe-run", *arguments, "--", "true")
        equal(result.returncode, 125)
        assert hint in result.stderr, result.stderr
        equal(result.stderr.count("\n"), 1)


def completions(*typed):
    return subprocess.check_output(
        ["bash", "-c", '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
         'name=${1##*/}; "_${name/-/_}"; echo "${COMPREPLY[@]}"',
         TOOLS / "completion.sh", TOOLS / typed[0], *typed[1:]],
        text=True).split()


@test
def bash_completes_options_and_rules():
    equal(completions("rxe-run", "--re"), ["--reorder"])
    equal(completions("rxe-run", "--driver", ""), ["ours", "distro"])
    equal(completions("rxe-run", "--", "ls", "--n"), [])
    equal(completions("rxe-fault", "add", ""), [*words.ACTIONS])
    equal(completions("rxe-fault", "add", "drop", "pr"),
          ["process=", "probability="])
    equal(completions("rxe-fault", "add", "event", "type", "="),
          [*words.EVENTS])
    equal(completions("rxe-fault", "add", "complete", "status", "=", "GEN"),
          ["GENERAL_ERR"])


main()
