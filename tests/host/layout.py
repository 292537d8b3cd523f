#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The driver's layers: who may include and call whom, and how it is named."""
import graphlib
import re
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from testlib import ROOT, Skip, equal, main, test  # noqa: E402

DRIVER = ROOT / "drivers/infiniband/sw/rxe"
# What each folder may use besides itself. main.c is in ".".
BELOW = {
    ".": {"verbs", "engine", "net"},
    "verbs": {"engine", "inject", "mem", "net", "transport", "compat"},
    "engine": {"inject", "mem", "net", "transport", "compat"},
    "mem": {"transport", "compat"},
    "net": {"inject", "transport", "compat"},
    "inject": {"transport", "compat"},
    "transport": {"compat"},
    "compat": set(),
}
SOURCES = {path.relative_to(DRIVER): path.read_text()
           for path in sorted(DRIVER.rglob("*.[ch]"))}


def code(text):
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


def includes(path):
    """The driver's headers that a file names."""
    found = {(DRIVER / path.parent / name).resolve().relative_to(DRIVER)
             for name in re.findall(r'#include "(.*)"', SOURCES[path])}
    return found & set(SOURCES)


def is_linked(path):
    return path.suffix == ".c" and path.name != "probes.c"


def may_use(path, other):
    return (path.parent == other.parent
            or str(other.parent) in BELOW[str(path.parent)])


@test
def includes_between_folders_run_one_way():
    edges = [(path, other) for path in SOURCES for other in includes(path)]
    assert len(edges) > len(SOURCES) / 2
    equal([edge for edge in edges if not may_use(*edge)], [])
    equal([(path, other) for path, other in edges
           if other.name == "internal.h" and other.parent != path.parent], [])


@test
def mem_net_and_inject_know_no_qp():
    def reached(path):
        return {path}.union(*map(reached, includes(path) - {path}))

    assert Path("transport/conn.h") in reached(Path("engine/task.c"))
    equal([path for path in SOURCES
           if str(path.parent) in ("mem", "net", "inject")
           and Path("transport/conn.h") in reached(path)], [])


@test
def skbs_stay_in_net():
    users = {str(path) for path, text in SOURCES.items()
             if "sk_buff" in code(text)}
    assert "net/tx.c" in users
    # The netlink message in which a QP is described is an skb too.
    equal({name for name in users if not name.startswith(("net/", "compat/"))},
          {"verbs/qp_query.c"})


@test
def only_one_file_chooses_between_the_links():
    equal({str(path) for path, text in SOURCES.items()
           if re.search(r"\brxe_(local|wire)_link\b", code(text))},
          {"engine/link.c", "transport/link.h", "transport/local.c",
           "transport/wire.c"})


def calls():
    """(file, symbol, file that defines it), from the objects for 6.12."""
    release = subprocess.check_output(
        [ROOT / "scripts/vm/kernel", "release", "6.12"], text=True).strip()
    objects = ROOT / "build" / release / "objects"
    defined, used = {}, []
    for path in SOURCES:
        if not is_linked(path):
            continue
        built = objects / path.with_suffix(".o")
        if not built.exists():
            raise Skip("build the objects with: make module KERNEL=6.12")
        for line in subprocess.check_output(["nm", "-gP", built],
                                            text=True).splitlines():
            symbol, kind = line.split()[:2]
            if kind == "U":
                used.append((path, symbol))
            else:
                defined[symbol] = path
    found = [(path, symbol, defined[symbol]) for path, symbol in used
             if symbol.startswith("rxe_") and symbol in defined]
    assert len(found) > 100
    return found


def environment():
    """The functions by which the transport reaches the layers above it."""
    return set(re.findall(r"\b(rxe_env_\w+)\(", code(
        SOURCES[Path("transport/env.h")]
        + SOURCES[Path("transport/memory.h")])))


@test
def calls_go_up_only_through_the_declared_interface():
    keys = set(re.findall(r"\brxe_env_\w+",
                          SOURCES[Path("transport/memory.h")]))
    allowed = {"transport": environment(), "net": keys}
    equal([(path, symbol) for path, symbol, other in calls()
           if not may_use(path, other)
           and symbol not in allowed.get(str(path.parent), ())], [])


@test
def no_files_call_each_other_in_a_circle():
    graph = graphlib.TopologicalSorter()
    for path, symbol, other in calls():
        if may_use(path, other):
            graph.add(path, other)
    graph.prepare()


@test
def static_functions_carry_their_files_prefix():
    prefixes = {"transport/send_queue.c": "sq"}
    names = [(str(path), name, "rxe_" + prefixes.get(str(path), path.stem))
             for path, text in SOURCES.items() if is_linked(path)
             for name in re.findall(r"^static\b[^=;{(]*?(\w+)\([^;{]*\)\n\{",
                                    code(text), re.M)]
    assert len(names) > 200
    # DEVICE_ATTR_RO() dictates the name of an attribute's function.
    equal([(path, name) for path, name, prefix in names
           if not name.startswith(prefix) and not name.endswith("_show")], [])


def members(types):
    """Each struct member of those types, as "struct.member"."""
    return {f"{struct}.{name}" for text in SOURCES.values()
            for struct, body in re.findall(r"struct (\w+) \{(.*?)^\}",
                                           code(text), re.S | re.M)
            for name in re.findall(rf"\t(?:{types}) (\w+);", body)}


@test
def one_header_states_every_lock():
    locks = members("spinlock_t|rwlock_t|local_lock_t|struct mutex")
    for text in SOURCES.values():
        locks.update(re.findall(r"DEFINE_(?:MUTEX|SPINLOCK)\((\w+)\)", text))
    assert len(locks) > 15
    table = SOURCES[Path("engine/engine.h")].split("#ifndef")[0]
    equal(set(re.findall(r"^ \*   (rxe_[\w.]+)", table, re.M)), locks)


@test
def one_header_lists_every_timer():
    timers = members("struct (?:hrtimer|timer_list|delayed_work)")
    assert timers
    equal({name for name in timers
           if name not in SOURCES[Path("transport/timers.h")]}, set())


main()
