# SPDX-License-Identifier: GPL-2.0
"""What differs between two subjects, apart from their speed."""

from . import bench
from .bench import Record
from .state import State

GROWN_FUNCTIONS = 10
# Below this share of the samples, a change is mostly chance.
LEAST_PERCENT = 1.0


def machine(state: State, old: str, new: str) -> list[list[str]]:
    """Rows of what, before and after. Mitigations are among them."""
    if old not in state.records or new not in state.records:
        return []
    return [[item.key.removeprefix("machine."),
             *("(none)" if value is None else str(value)
               for value in (item.old, item.new))]
            for item in bench.differences(state.records[old],
                                          state.records[new])]


def config(state: State, old: str, new: str) -> list[list[str]]:
    before, after = (state.configs.get(name, {}) for name in (old, new))
    return [[f"CONFIG_{name}", before.get(name, "n"), after.get(name, "n")]
            for name in sorted({*before, *after})
            if before.get(name) != after.get(name)]


def _costs(record: Record) -> dict[str, tuple[float, float]]:
    """Each function's share, and its CPU time for a byte in any one unit."""
    profile = record["profile"]
    busy = profile["samples"] / (profile["samples"] + profile["idle_samples"])
    scale = busy / record["results"][0]["mib_per_sec"]
    return {f"{item['function']} {item['object']}":
            (item["percent"], item["percent"] * scale)
            for item in profile["functions"]}


def functions(state: State, old: str, new: str) -> list[list[str]]:
    """The kernel's that grew most: shares, and the growth for each byte."""
    if not state.profiles.get(old) or not state.profiles.get(new):
        return []
    before, after = _costs(state.profiles[old]), _costs(state.profiles[new])
    # A program that polls grows with whatever it waits for.
    kernels = {f"{item['function']} {item['object']}"
               for item in state.profiles[new]["profile"]["functions"]
               if item["kernel"] and item["percent"] >= LEAST_PERCENT}
    total = sum(cost for _, cost in before.values())
    growth = {name: after[name][1] - before.get(name, (0, 0))[1]
              for name in kernels}
    return [[name.removesuffix(" [kernel.kallsyms]"),
             f"{before.get(name, (0, 0))[0]:.1f}%",
             f"{after[name][0]:.1f}%", f"{growth[name] / total:+.1%}"]
            for name in sorted(growth, key=lambda name: -growth[name])
            if growth[name] > 0][:GROWN_FUNCTIONS]
