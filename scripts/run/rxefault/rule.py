# SPDX-License-Identifier: GPL-2.0
"""From a rule as its user writes it to the line that the driver takes."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from . import FaultError, units, words

DEFAULT_SEED = 1
MAX_RULES = 256
MAX_LENGTH = 900
MAX_SECONDS = 24 * 3600
MAX_QPN = 0xffffff
# What the headers put before the names that we take.
PREFIX = re.compile(r"ibv?_(?:wc_|wr_|event_)?")
# The keys with a quantity, the driver's name for each, and its reader.
QUANTITIES: dict[str, tuple[str, Callable[[str], int]]] = {
    "nth": ("nth", units.number), "every": ("every", units.number),
    "times": ("times", units.number), "bytes": ("bytes", units.size),
    "probability": ("chance", units.chance)}

Value = TypeVar("Value")


def _advice(word: str, known: Iterable[str]) -> str:
    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower(), names, 1):
        return f"did you mean {names[close[0]]}?"
    return "give " + (", ".join(names.values()) if len(names) < 30
                      else "a name such as ENOMEM")


class Rule:
    """`line` is for the driver. Raises FaultError, with the wrong word."""

    def __init__(self, text: str, seed: int = DEFAULT_SEED,
                 in_advance: bool = False) -> None:
        """`in_advance`: no program runs yet that could notice an event."""
        self.text = " ".join(text.split())
        if len(self.text.encode(errors="replace")) > MAX_LENGTH:
            raise FaultError(f"a rule has at most {MAX_LENGTH} characters")
        if not self.text:
            raise FaultError(f"an empty rule: {_advice('', words.ACTIONS)}")
        first, *rest = self.text.split()
        self.action = first.lower()
        if self.action not in words.ACTIONS:
            raise self._refusal(first, _advice(first, words.ACTIONS))
        self._given: dict[str, str] = {}
        self._read(rest)
        self._fields: dict[str, object] = {"do": self.action, "seed": seed}
        self._effect()
        self._victim()
        self._moment(in_advance)
        self.line = " ".join(f"{key}={value}" for key, value
                             in self._fields.items()) + f" -- {self.text}"

    @property
    def device(self) -> str | None:
        return self._value("device") if "device" in self._given else None

    def _refusal(self, word: str, why: str) -> FaultError:
        return FaultError(f"bad word {word!r} in the rule {self.text!r}: "
                          + why)

    def _bad(self, key: str, why: str) -> FaultError:
        return self._refusal(self._given[key], why)

    def _read(self, given: list[str]) -> None:
        needed, allowed = words.ACTIONS[self.action]
        keys = (*needed, *allowed, *words.COMMON_KEYS)
        for word in given:
            key, _, value = word.partition("=")
            key = key.lower()
            if not value or not key or not word.isprintable():
                raise self._refusal(word, "write KEY=VALUE, with no spaces")
            if key not in keys:
                raise self._refusal(word, f"{self.action} has no such key; "
                                    + _advice(key, keys))
            if key in self._given:
                raise self._refusal(word, f"{key} is given twice")
            self._given[key] = word
        for key in needed:
            if key not in self._given:
                raise self._refusal(self.action, f"it needs {key}=")

    def _value(self, key: str) -> str:
        return self._given[key].partition("=")[2]

    def _convert(self, key: str, convert: Callable[[str], int]) -> int:
        try:
            return convert(self._value(key))
        except ValueError as error:
            raise self._bad(key, str(error)) from None

    def _positive(self, key: str, convert: Callable[[str], int]) -> int:
        if value := self._convert(key, convert):
            return value
        raise self._bad(key, "it must be more than 0")

    def _names(self, key: str, synonyms: Mapping[str, str]) -> list[str]:
        names = (PREFIX.sub("", name, 1)
                 for name in self._value(key).lower().split(","))
        return [synonyms.get(name, name) for name in names]

    def _look_up(self, key: str, table: Mapping[str, Value], what: str,
                 synonyms: Mapping[str, str] = {}) -> list[Value]:
        lower = {name.lower(): value for name, value in table.items()}
        names = self._names(key, synonyms)
        for name in names:
            if name not in lower:
                raise self._bad(key, f"that is no {what}; "
                                + _advice(name, table))
        if len(names) > 1 and key not in ("opcode", "verb"):
            raise self._bad(key, "give only one")
        return [lower[name] for name in names]

    def _counts(self, occasion: str, opcodes: Mapping[str, str],
                usual: Mapping[str, str] = {}) -> None:
        """Set what the rule counts: the given opcodes, or the usual ones."""
        kinds = list(usual.values())
        if "opcode" in self._given:
            kinds = self._look_up("opcode", opcodes, "opcode for this rule",
                                  words.OPCODE_SYNONYMS)
        self._fields["on"] = occasion
        if kinds:
            self._fields["kinds"] = ",".join(kinds)

    def _counts_requests(self, receives: bool = False) -> None:
        opcodes = (self._names("opcode", words.OPCODE_SYNONYMS)
                   if "opcode" in self._given else [])
        for alone in "recv", "incoming":
            if alone in opcodes and len(opcodes) > 1:
                raise self._bad("opcode", f"{alone} needs a rule of its own")
        if opcodes == ["incoming"] and self.action != "complete":
            self._counts("recv,request", words.INCOMING)
        elif opcodes == ["recv"] or (receives and not opcodes):
            self._counts("recv", words.RECEIVES)
        else:
            self._counts("send", {**words.REQUESTS, **words.KEY_REQUESTS,
                                  "recv": ""})

    def _effect(self) -> None:
        if self.action in words.PACKET_ACTIONS:
            self._counts("packet", {**words.REQUESTS, **words.RESPONSES},
                         words.REQUESTS)
        elif self.action == "rnr":
            self._counts("recv", words.RECEIVES)
        elif self.action == "fail":
            self._verb()
        elif self.action == "event":
            self._event()
        else:
            self._counts_requests()
        if self.action == "complete":
            recv = self._fields["on"] == "recv"
            self._fields["value"], = self._look_up(
                "status", words.RECV_STATUSES if recv else words.SEND_STATUSES,
                f"error of a {'receive' if recv else 'send queue'}")
        if "for" in self._given:
            self._fields["ns"] = ns = self._positive("for", units.nanoseconds)
            if ns > MAX_SECONDS * 10**9:
                raise self._bad("for", "give at most 24h")

    def _event(self) -> None:
        event, = self._look_up("type", words.EVENTS, "event",
                               words.EVENT_SYNONYMS)
        if "for" in self._given and event not in words.LASTING:
            raise self._bad("for", f"only {' and '.join(words.LASTING)} last")
        self._fields["do"] = event
        self._counts_requests(receives=event == "srq_err")

    def _verb(self) -> None:
        verbs = self._look_up("verb", words.VERBS, "verb that can fail")
        self._fields.update(on="verb", kinds=",".join(verbs))
        if self._value("errno").isdecimal():
            self._fields["value"] = self._convert(
                "errno", lambda text: units.number(text, 1, 133))
        else:
            self._fields["value"], = self._look_up("errno", words.ERRNOS,
                                                   "errno")
        if "opcode" in self._given:
            raise self._bad("opcode", "a verb has none")
        if "bytes" in self._given and verbs != ["reg_mr"]:
            raise self._bad("bytes", "of the verbs, only reg_mr has a size")
        if "qp" in self._given and set(verbs) - set(words.QP_VERBS):
            raise self._bad("qp", f"only {', '.join(words.QP_VERBS)} have one")
        if "post_recv" in verbs and not ("process" in self._given and
                                         self._value("process") == "kernel"):
            raise self._bad("verb", "a program posts a receive without "
                            "calling the driver: give process=kernel, or use "
                            "'complete opcode=recv' or 'rnr'")

    def _victim(self) -> None:
        if self.device:
            if len(self.device.encode()) > 63:
                raise self._bad("device", "no device has so long a name")
            self._fields["device"] = self.device
        if "qp" in self._given:
            self._fields["qp"] = self._convert(
                "qp", lambda text: units.number(text, 1, MAX_QPN))
        if "process" not in self._given:
            return
        process = self._value("process")
        if process == "kernel":
            self._fields["kernel"] = 1
        elif process.isdecimal():
            self._fields["pid"] = self._convert(
                "process", lambda text: units.number(text, 1, 1 << 22))
        else:
            self._fields["comm"] = process.rpartition("/")[2] or process

    def _moment(self, in_advance: bool) -> None:
        for key, (field, convert) in QUANTITIES.items():
            if key in self._given:
                self._fields[field] = self._positive(key, convert)
        if "seed" in self._given:
            self._fields["seed"] = self._convert("seed", units.number)
        if "by" in self._given:
            self._fields["should_fail"], = self._look_up(
                "by", {"should_fail": 1}, "way to choose")

        moment = self._given.keys() & words.MOMENT_KEYS
        event = self.action in ("event", "cut")
        if moment <= {"nth", "bytes"} and (moment or event):
            self._fields.setdefault("times", 1)
        if event and not moment and "opcode" not in self._given:
            self._fields["at_once"] = int(not in_advance)
            if self._fields["do"] in words.OF_A_DEVICE:
                self._fields["on"] = "send,recv,request"
