# SPDX-License-Identifier: GPL-2.0
"""Quantities as people write them. Each function raises ValueError, with
advice, for text that is not one."""

import re
from collections.abc import Mapping

LARGEST = (1 << 63) - 1
DURATIONS = {"ns": 1, "us": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": 10**9,
             "min": 60 * 10**9, "h": 3600 * 10**9}
SIZES = {"": 1, "b": 1,
         **{prefix + suffix: 1024 ** power for suffix in ("", "b", "ib")
            for power, prefix in enumerate("kmgt", 1)}}
# In bits a second. tc's "mbps" is megabytes and everybody else's megabits, so
# it is not here.
RATES = {prefix + suffix: 1000 ** power
         for suffix in ("bit", "bit/s", "bits")
         for power, prefix in enumerate(("", "k", "m", "g"))}


def _scaled(text: str, units: Mapping[str, int], advice: str) -> int:
    found = re.fullmatch(r"([0-9]{0,20})(?:\.([0-9]{0,20}))? ?(\S*)",
                         text.casefold())
    if not found or not (found[1] or found[2]) or found[3] not in units:
        raise ValueError(advice)
    decimals = found[2] or ""
    value = int(found[1] + decimals) * units[found[3]]
    scale = int("1" + "0" * len(decimals))
    if 0 < value < scale:
        raise ValueError("that is too small")
    if value // scale > LARGEST:
        raise ValueError("that is too large")
    return value // scale


def number(text: str, low: int = 0, high: int = LARGEST) -> int:
    if re.fullmatch(r"[0-9]{1,20}|0[xX][0-9a-fA-F]{1,16}", text):
        value = int(text, 16 if "x" in text.lower() else 10)
        if low <= value <= high:
            return value
    raise ValueError(f"give a whole number from {low}"
                     + (f" to {high}" if high < LARGEST else " up"))


def nanoseconds(text: str) -> int:
    if text == "0":
        return 0
    return _scaled(text, DURATIONS, "give a time with its unit, such as "
                   "50us, 10ms or 2s")


def size(text: str) -> int:
    return _scaled(text, SIZES, "give a size in bytes, such as 4096, 64K or "
                   "1M")


def bits_a_second(text: str) -> int:
    return _scaled(text, RATES, "give a rate in bits, such as 100mbit or "
                   "10gbit")


def chance(text: str) -> int:
    """A probability, times 2 to the 32nd."""
    advice = "give a percentage from 0% to 100%, with its sign, such as 0.5%"
    value = 0 if text == "0" else _scaled(text, {"%": 1 << 32}, advice) // 100
    if value > 1 << 32:
        raise ValueError(advice)
    return value
