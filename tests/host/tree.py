#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The tree itself: copying the driver out of it, and what must agree in it."""
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

from testlib import ROOT, equal, main, test  # noqa: E402

DRIVER = "drivers/infiniband/sw/rxe"


def copy_to(tree):
    return subprocess.run([ROOT / "scripts/copy-to-kernel", tree], text=True,
                          capture_output=True)


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


@test
def copying_into_a_kernel_loses_no_earlier_driver():
    with tempfile.TemporaryDirectory(suffix=" a'b") as name:
        tree = Path(name)
        (tree / DRIVER).mkdir(parents=True)
        (tree / "drivers/infiniband/Kconfig").write_text(
            f'source "{DRIVER}/Kconfig"\n')
        for text in "first", "second":
            (tree / DRIVER / "mine.c").write_text(text)
            equal(copy_to(tree).returncode, 0)
            assert files(tree / DRIVER) == files(ROOT / DRIVER)
        equal(sorted(path.read_text() for path in tree.rglob("mine.c")),
              ["first", "second"])


@test
def copying_into_another_folder_is_refused():
    with tempfile.TemporaryDirectory() as name:
        result = copy_to(name)
        equal(result.returncode, 1)
        assert "not a kernel's source tree" in result.stderr, result.stderr
        equal(list(Path(name).iterdir()), [])


@test
def both_tools_know_the_same_debug_options():
    sys.path[:0] = [str(ROOT / "scripts"), str(ROOT / "scripts/bisect")]
    from rxebisect.lab import DEBUG_OPTIONS

    table = re.findall(r'^\t\{ "\w+", "(\w+)" \},$', (
        ROOT / "tools/bench/host/distortions.c").read_text(), re.MULTILINE)
    # rxe-bench finds SLUB's in another way.
    equal({name.upper().replace("KMEMLEAK", "DEBUG_KMEMLEAK")
           for name in table} | {"SLUB_DEBUG_ON"}, set(DEBUG_OPTIONS))


@test
def targets_that_build_a_kernel_install_its_tools():
    for goal in ("test-debug", "soak", "test-bisect", "test-kernels",
                 "shell KERNEL=debug"):
        plan = subprocess.check_output(
            ["env", "MAKEFLAGS=", "make", "-n", *goal.split()], cwd=ROOT,
            text=True)
        assert re.search(r"^scripts/deps .*\bkernel\b", plan, re.M), goal


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


@test
def links_in_the_manual_lead_somewhere():
    broken, links = [], 0
    for page in ROOT / "README.md", *(ROOT / "Documentation").glob("*.md"):
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)",
                                       page.read_text()):
            target = page.parent / name if name else page
            links += 1
            if not target.exists() or (anchor
                                       and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert links
    equal(broken, [])


main()
