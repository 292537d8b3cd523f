#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""rxe-bench compare, and the files that rxe-bench writes.

The samples version-1*.json must stay readable as they are.
"""
import csv
import io
import json
import math
import os
import resource
import sys
from pathlib import Path
from xml.etree import ElementTree

sys.dont_write_bytecode = True

from comparelib import (BANDWIDTH, LATENCY, LIST, PROGRAM,  # noqa: E402
                        RECORD, SAMPLES, SERVER, centres, compare, main,
                        record, report, run, runs, says)
from testlib import ROOT, equal, test  # noqa: E402

WRITER = ROOT / "build/tests/tools/write-record"
AWKWARD = "`touch x` \"'\\n @a $b_{c}^2 <i>&amp; 1 é"


def write(kind, path, data=None, **options):
    return run(WRITER, kind, path, input=json.dumps(data or record()),
               **options)


def svg_texts(path):
    return ["".join(node.itertext()).strip() for node in
            ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@test
def version_1_stays_readable():
    equal(centres(RECORD), {64: 19.9998, 65536: 999.9917})
    whole = (SAMPLES / "version-1-whole.json").read_text()
    equal(centres(whole), {65536: 7220.8493})
    says(compare(whole, whole), 0, " 7220.85     6 ")

    def leaves(value, key):
        if not isinstance(value, dict):
            return set() if value is None else {key}
        return set().union(*(leaves(member, f"{key}.{name}")
                             for name, member in value.items()))

    stored = json.loads(whole)
    bare = dict(stored, settings={}, machine={"debug_options": []})
    equal({item["key"] for item in report(whole, bare)["differences"]},
          (leaves(stored["settings"], "settings")
           | leaves(stored["machine"], "machine")) - {"machine.debug_options"})


@test
def each_verdict_has_its_status_and_the_last_line():
    for scale, status, verdict in ((1, 0, "same"), (1.2, 0, "faster"),
                                   (0.8, 1, "slower"), (0.97, 3, "undecided")):
        done = compare(record(), record(scale))
        says(done, status)
        assert done.stdout.splitlines()[-1].startswith(f"Verdict: {verdict}")


@test
def options_move_the_verdict():
    says(compare(record(), record(0.9), "--tolerance", "20"), 0, "same")
    says(compare(record(), record(0.9), "--confidence", "99.9999"), 3)
    new = record()
    new["results"][0] = record(0.5)["results"][0]
    says(compare(record(), new), 1, "-50.0%", "slower at 1 of 2 sizes")
    says(compare(record(), new, "--size", "65536"), 0)


@test
def json_gives_the_ratio_and_its_interval():
    result = report(record(), record(0.5, kernel="6.13"))
    equal((result["format"], result["version"], result["verdict"]),
          ("rxe-bench-compare", 1, "slower"))
    size = result["sizes"][0]
    assert math.isclose(size["ratio"], 0.5), size
    assert 0.4 < size["low"] < 0.5 < size["high"] < 0.6, size
    equal(result["differences"], [{"key": "machine.kernel", "old": "6.12.0",
                                   "new": "6.13", "blocking": False}])
    says(compare("1\n", "2\n", "--json", "out"), 3, "Verdict")
    equal(json.loads(Path("out").read_text())["sizes"],
          [{"bytes": 0, "old": 1, "new": 2, "ratio": 2, "low": None,
            "high": None, "verdict": "undecided"}])


@test
def json_gives_the_spread_of_the_pairs():
    size, = report("4\n1\n8\n2\n", "4\n5\n16\n6\n", "--paired")["sizes"]
    equal(size["pairs"], {"lowest": 1, "median": 2.5, "highest": 5})


@test
def pairing_cancels_the_drift_that_both_share():
    old, new = "100\n300\n200\n", "80\n241\n159\n"
    says(compare(old, new), 3)
    says(compare(old, new, "--paired"), 1, "-20.1%")
    says(compare("2\n", "1\n", "--paired"), 3, "one sample")
    says(compare("2\n", "1\n", "--paired", "--noise", "5"), 1)
    says(compare(old, new + "1\n", "--paired", "--force"), 4, "--paired")


@test
def debug_options_forbid_a_comparison():
    debug = record(0.05, debug_options=["KASAN", "lockdep"])
    done = compare(record(), debug)
    says(done, 4, "(none) -> KASAN, lockdep", "--force")
    assert "-95" not in done.stdout
    says(compare(record(), debug, "--force"), 1, "-95.0%", "forced")
    says(compare(BANDWIDTH, debug), 4, "KASAN")
    saved = "WARNING: debug options distort timing: lockdep, KASAN\n"
    says(compare(BANDWIDTH, saved + BANDWIDTH), 4, "lockdep, KASAN")
    says(compare(debug, saved + BANDWIDTH, "--force"), 3,
         "distort the timing of both")
    says(compare(record(), dict(record(), peer_machine=debug["machine"])),
         4, "peer_machine.debug_options")
    says(compare(record(0.05, debug_options=["lockdep", "KASAN"]), debug),
         0, "distort the timing of both")


@test
def settings_forbid_a_comparison_and_the_rule_does_not():
    new = record(mitigations={"spectre_v2": "Vulnerable"}, future=[1])
    new["rule"]["width"] = 1
    new["future"] = {"x": 1}
    says(compare(record(), new), 0, "machine.future",
         "machine.mitigations.spectre_v2: Mitigation: Retpolines -> Vuln")
    new["settings"]["tx_depth"] = 1
    says(compare(record(), new), 4, "settings.tx_depth: 128 -> 1")
    del new["settings"]["tx_depth"]
    says(compare(record(), new), 4, "settings.tx_depth")
    for old in record(), BANDWIDTH:
        says(compare(old, BANDWIDTH.replace(": RC", ": UC")), 4, "RC -> UC")
        says(compare(old, BANDWIDTH.replace("Send BW", "RDMA_Write BW")),
             4, "send -> write")
    says(compare(record(), runs(BANDWIDTH, 3)), 4, "rxe-bench -> perftest")
    says(compare(record(), runs(BANDWIDTH, 3), "--force"), 0, "forced")


@test
def some_differences_cannot_be_forced():
    says(compare(record(), LATENCY, "--force"), 4, "latency")
    says(compare(LATENCY, LATENCY.replace(" 64 ", " 32 "), "--force"),
         4, "no size in common")
    says(compare(record(), record(), "--size", "3"), 4, "that size")


@test
def missing_sizes_and_incomplete_records_are_mentioned():
    new = dict(record(), complete=False)
    del new["results"][1]
    says(compare(record(), new), 0, "incomplete", "left out: 65536")


@test
def perftest_tables_are_read_in_every_unit():
    expected = {2: 0.0156, 65536: 1000, 1048576: 72.21}
    equal(centres(BANDWIDTH), expected)
    equal(centres(SERVER), expected)
    equal(centres(BANDWIDTH.replace("MB/", "MiB/")), expected)
    equal(centres(BANDWIDTH.replace("MB/", "Gb/"))[65536], 119209.2896)
    equal(centres(LATENCY), {64: 13.11})
    timed = " #bytes #iterations t_avg[usec] tps average\n 64 9 20.50 24.39\n"
    equal(centres(timed), {64: 20.5})
    says(compare(LATENCY, timed), 4, "median -> mean")
    equal(centres(BANDWIDTH + " size mean\n tcp 64 1.0 2.0 3.0\n"), expected)


@test
def joined_runs_are_samples_and_each_counts_once():
    slow = BANDWIDTH.replace("72.21", "36.10")
    says(compare(runs(BANDWIDTH, 2), runs(slow, 2)), 1)
    says(compare(BANDWIDTH * 2, slow * 2), 3, "counts once")
    says(compare(BANDWIDTH * 2, slow * 2, "--pool"), 1)
    says(compare(BANDWIDTH, slow), 3, "-50.0%", "--noise")
    says(compare(BANDWIDTH, slow, "--noise", "5"), 1)
    says(compare(SERVER + BANDWIDTH, slow + SERVER), 3, "server's results")
    says(compare(BANDWIDTH, BANDWIDTH + slow.replace("4096[", "1024[")),
         2, "mtu is '4096' in the first and '1024'")


@test
def rounded_figures_widen_the_interval():
    table = " #bytes #iterations BW average[MB/sec]\n" + " 2 9 0.02\n" * 3
    says(compare(table, table), 3)


@test
def empty_rows_are_discarded_with_a_note():
    for value in "0.00", "inf", "-nan":
        table = BANDWIDTH.replace("72.21", value).replace("000072", "000000")
        equal(list(centres(table)), [2, 65536])
        says(compare(table, table), 3, "discarded: 1")


@test
def less_time_is_better():
    says(compare(runs(LATENCY, 2),
                 runs(LATENCY.replace("13.11", "26.22"), 2)), 1)
    says(compare("1\n1\n", "2\n2\n"), 0, "faster")
    says(compare("1\n1\n", "2\n2\n", "--lower-is-better"), 1)
    says(compare(record(), record(), "--lower-is-better"), 2, "bandwidth")


@test
def a_list_compares_with_one_size():
    says(compare("6.5\n6.5\n", runs(LATENCY, 2)), 1, "taken to be usec")
    says(compare(LIST, record()), 2, "--size")
    says(compare(LIST, record(), "--size", "65536"), 0)


@test
def the_way_a_file_was_saved_changes_nothing():
    for text in RECORD, BANDWIDTH, LATENCY, LIST:
        expected = centres(text)
        for variant in (text.replace("\n", "\r\n"), "\ufeff" + text,
                        text.encode("utf-16"), text.replace("\n", "\n\n"),
                        ("\ufeff" + text).encode("utf-16-be"), text.rstrip(),
                        "[me@host1 ~]$ run -s 2\n" + text + "me@host1:~$ ",
                        "$ cat x\n" + text + "12:00 root@a:/# ls\n"):
            equal(centres(variant), expected)


@test
def pipes_are_read():
    says(run("bash", "-c", 'echo 1 | "$0" compare --noise 1 <(echo 2) -',
             PROGRAM), 1)


@test
def bad_input_is_named_with_its_line():
    cut = BANDWIDTH.index("0.000072")
    for data, *words in (
            ("", "new: ", "empty"), (b"\x7fELF\0", "binary"),
            ("hello\n", "no result"), ("1\n1,234\n", "new:2:", "ambiguous"),
            ("1\n-2\n", "new:2:", "negative"), ("1\n0\n", "new:2:"),
            ("nan\n", "new:1:"), ("1\n2 3\n", "new:2:"), ("1\n5%\n", "new:2:"),
            ("1\nfailed\n2\n", "new:2:"), ("0x10\n", "new:1:"),
            (RECORD[:300], "truncated"), (RECORD * 2, "two results"),
            (RECORD + "1.5\n", "after the record"),
            (dict(record(), version=2), "version 2", "upgrade"),
            (record(-1), "results[0]"), ({"a": 1}, "not a measurement"),
            (record(debug_options="KASAN"), "debug_options"),
            (BANDWIDTH[:cut], "new:26:", "truncated"),
            (BANDWIDTH[:cut + 6], "new:26:", "truncated"),
            (BANDWIDTH.replace("72.21", "72,21"), "new:26:", "ambiguous"),
            (BANDWIDTH.replace("65536", "65,536"), "new:25:", "ambiguous"),
            (BANDWIDTH.replace("72.21", "-72.21"), "new:26:", "negative"),
            (BANDWIDTH.replace("MB/", "kB/"), "new:22:", "heading"),
            (BANDWIDTH + LATENCY, "mixed"), (LIST.encode("utf-16")[:-1], "16"),
            (write("csv", "-").stdout, "--json")):
        says(compare(LIST, data), 2, *words)
    for path, word in ("/dev/zero", "16 MiB"), (".", "directory"), ("x", "No"):
        says(run(PROGRAM, "compare", "old", path), 2, word)


@test
def bad_usage_is_named():
    for *options, word in (("--bogus", "--bogus"), ("-x", "-x"),
                           ("third", "two files"), ("--noise=x", "--noise"),
                           ("--confidence=100", "--confidence"),
                           ("--labels=a", "--labels"), ("--plot=a.gif", "svg"),
                           ("--json=new", "overwrite"), ("--json=", "--json"),
                           ("--json=a/b", "directory")):
        says(compare(LIST, LIST, *options), 2, word)
    says(run(PROGRAM, "compare", "--help"), 0, "--tolerance")
    with open("/dev/full", "w") as full:
        says(run(PROGRAM, "compare", "old", "new", stdout=full), 2, "No space")


@test
def no_escape_reaches_the_terminal():
    escape = "\x1b[2J\x9b\x07"
    for done in (compare(record(), record(**{escape: escape}),
                         "--labels", f"{escape},b"),
                 compare(LIST, LIST, "--" + escape),
                 run(PROGRAM, "compare", escape, escape)):
        text = done.stdout + done.stderr
        assert "?[2J" in text and not set(text) & set("\x1b\x9b\x07"), text
    says(compare(LIST, "1\n\x1b#8" + escape), 2, "'?#8???'")


@test
def plots_keep_names_and_labels_as_text():
    os.mkdir("plots")
    os.chdir("plots")
    name = "|touch y;`touch z`'\".svg"
    says(compare(record(), record(emulator=AWKWARD), "--plot", name,
                 "--labels", f"{AWKWARD},<b"), 0)
    texts = svg_texts(name)
    for text in AWKWARD, "<b", f"<b: emulated by {AWKWARD}", "tcp", "64 KiB":
        assert text in texts, (text, texts)
    equal(sorted(os.listdir()), ["new", "old", name])
    os.chdir("..")


@test
def any_label_leaves_the_svg_whole():
    for label in ("a]]>b]]]>>", "<![CDATA[x]]>", "&#0;&#x1;&lt;&", "-->--",
                  "{/Bold x}^2_3~a@b", "\\U+221E\\n\\101\\", "%s%n", "';'#"):
        says(compare(record(), record(emulator=label), "--plot", "a.svg",
                     "--labels", f"{label},new"), 0)
        assert {label, f"new: emulated by {label}"} <= set(svg_texts("a.svg"))
    says(compare(record(), record(), "--plot", "a.svg", "--labels",
                 b"a\x01\x7f\xff\xed\xa0\x80b,c\xef\xbf\xbe\nd"), 0)
    assert {"a??????b", "c??? d"} <= set(svg_texts("a.svg"))
    says(write("plot", "a.svg", record(kernel="]]>")), 0)
    assert "RC SEND bandwidth, Linux ]]>" in svg_texts("a.svg")


@test
def a_plot_shows_what_distorts_it():
    says(write("plot", "a.svg", record(debug_options=["KASAN"])), 0)
    assert any("KASAN" in text and "QEMU TCG" in text
               for text in svg_texts("a.svg"))
    says(compare("1\n", "2\n", "--plot", "a.png"), 3)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    says(write("plot", "b.svg", env={"PATH": "/nonexistent"}), 2, "install")
    says(write("plot", "b.svg", dict(record(), results=[], baselines=[])), 0)
    assert not Path("b.svg").exists()


@test
def csv_has_every_row_and_no_formula():
    data = record(kernel="=1+1", cpu='a "b", c\nd', command_line=" @x",
                  debug_options=["KASAN", "lockdep"])
    data["results"][0]["low"] = -1.5
    says(write("csv", "a.csv", data), 0)
    text = Path("a.csv").read_bytes().decode()
    equal(text.count("\r\n"), 4)
    rows = list(csv.DictReader(io.StringIO(text), strict=True))
    equal([(row["name"], row["bytes"]) for row in rows],
          [("rdma", "64"), ("rdma", "65536"), ("tcp", "65536")])
    expected = {"format_version": "1", "kernel": "'=1+1", "low": "-1.5",
                "cpu": 'a "b", c d', "command_line": "' @x",
                "debug_options": "KASAN, lockdep", "cycles_per_message": "",
                "samples": "19.8, 20.0, 20.2, 19.9, 20.1"}
    equal({key: rows[0][key] for key in expected}, expected)


@test
def writing_follows_links_and_keeps_the_mode():
    os.mkdir("links")
    os.symlink("target", "links/link")
    says(write("json", "links/link"), 0)
    os.chmod("links/target", 0o640)
    says(write("json", "links/link", record(2)), 0)
    equal(json.loads(Path("links/target").read_text()), record(2))
    equal(os.stat("links/target").st_mode & 0o777, 0o640)
    equal(sorted(os.listdir("links")), ["link", "target"])
    os.symlink("unused", "links/dangling")
    says(compare("1\n", "", "--json", "links/dangling"), 2, "empty")
    assert not Path("links/unused").exists()
    os.symlink("loop", "loop")
    says(write("json", "loop"), 2, "symbolic links")


@test
def a_failed_write_leaves_the_old_file():
    os.mkdir("full")
    Path("full/a").write_text("before")
    says(write("json", "full/a", preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_FSIZE, (100, 100))), 2, "make room")
    equal(Path("full/a").read_text(), "before")
    equal(os.listdir("full"), ["a"])


@test
def streams_are_written_in_place():
    os.mkfifo("fifo")
    for path in "-", "/dev/stdout", "/dev/null", "fifo", "plain":
        equal(write("stream", path).stdout, "no" if path == "plain" else "yes")
    with open(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)) as fifo:
        says(write("json", "fifo"), 0)
        equal(json.load(fifo), record())
    with open("log", "w") as log:
        print("table", file=log, flush=True)
        write("json", "/dev/stdout", stdout=log)
        write("json", f"/dev/fd/{log.fileno()}", pass_fds=[log.fileno()])
    equal(Path("log").read_text(), "table\n" + write("json", "-").stdout * 2)


main()
