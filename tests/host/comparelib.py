# SPDX-License-Identifier: GPL-2.0
"""The samples, and running rxe-bench compare on texts."""
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import testlib
from testlib import ROOT

PROGRAM = os.environ.get("RXE_BENCH", ROOT / "build/rxe-bench")
SAMPLES = ROOT / "tests/tools/samples"
RECORD = (SAMPLES / "version-1.json").read_text()
BANDWIDTH = (SAMPLES / "ib_send_bw.txt").read_text()
LATENCY = (SAMPLES / "ib_send_lat.txt").read_text()
LIST = (SAMPLES / "list.txt").read_text()
SERVER = ("\n* Waiting for client to connect... *\n"
          + BANDWIDTH.replace("TX depth", "RX depth"))


def run(*command, stdout=subprocess.PIPE, **options):
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE,
                          timeout=60, encoding="utf-8", **options)


def record(scale=1, **machine):
    result = json.loads(RECORD)
    result["machine"].update(machine)
    for row in result["results"]:
        row["samples"] = [scale * sample for sample in row["samples"]]
    return result


def compare(old, new, *options):
    for name, data in ("old", old), ("new", new):
        if isinstance(data, dict):
            data = json.dumps(data)
        Path(name).write_bytes(data.encode() if isinstance(data, str)
                               else data)
    return run(PROGRAM, "compare", *options, "old", "new")


def report(old, new, *options):
    return json.loads(compare(old, new, "--json", "-", *options).stdout)


def centres(data):
    return {size["bytes"]: round(size["new"], 4)
            for size in report(data, data)["sizes"]}


def says(done, status, *words):
    text = done.stderr if status == 2 else done.stdout
    assert done.returncode == status, done
    for word in words:
        assert word in text, f"no {word!r} in {text!r}"


def rerun(table, number):
    """The same figures from other QPs."""
    return re.sub(r"PSN 0x\w\w", f"PSN 0x{number:02x}", table)


def runs(table, count):
    return "".join(rerun(table, number) for number in range(count))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        testlib.main()
