# SPDX-License-Identifier: GPL-2.0
"""The few lines with which a run ends."""

from collections.abc import Iterator
from pathlib import Path

from .job import Job, Report, RuleCount

# Beyond so many lines, the QPs that failed for one reason share a line.
MOST_LINES = 12
# The second answer to a packet that was sent twice is not missed.
NO_LOSS = ("drop_stale_response",)
REASONS = {
    "LOC_LEN_ERR": "a message or a receive had the wrong length",
    "LOC_QP_OP_ERR": "a work request was not valid",
    "LOC_PROT_ERR": "a local buffer lay outside its region",
    "LOC_ACCESS_ERR": "it refused its peer's key",
    "MW_BIND_ERR": "a memory window could not be bound",
    "BAD_RESP_ERR": "its peer's response was wrong",
    "REM_INV_REQ_ERR": "a request was refused as not valid",
    "REM_ACCESS_ERR": "its peer refused the key",
    "REM_OP_ERR": "its peer could not carry out a request",
    "RETRY_EXC_ERR": "its peer did not answer",
    "RNR_RETRY_EXC_ERR": "its peer had no receive",
    "FATAL_ERR": "its CQ overflowed, or a rule struck it",
    "GENERAL_ERR": "a rule struck it",
}


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def never_fired(report: Report) -> list[RuleCount]:
    return [rule for rule in report["rules"] if not rule["fired"]]


def _traffic(job: Job, report: Report) -> Iterator[str]:
    counters = report["counters"]
    drops = {"the network": report["network_drops"],
             **{name: count for name, count in sorted(counters.items())
                if name.startswith("drop_") and name not in NO_LOSS}}
    why = ", ".join(f"{name} {count:,}" for name, count in drops.items()
                    if count)
    parts = [_count(counters.get("sent_pkts", 0), "packet") + " sent",
             f"{sum(drops.values()):,} dropped" + (f" ({why})" if why else "")]
    if job.ours:
        parts.append(f"{counters.get('retransmitted_pkts', 0):,} "
                     "retransmitted")
    yield f"{_count(job.network.nodes, 'node')}: {', '.join(parts)}"
    if counters.get("local_bursts"):
        yield (f"{_count(counters['local_bytes'], 'byte')} stayed within a "
               "node, and made no packets")


def _failures(report: Report) -> Iterator[str]:
    failures = report["failures"]
    groups: dict[tuple[str, str, int], list[int]] = {}
    for index, failure in enumerate(failures):
        apart = index if len(failures) <= MOST_LINES else 0
        groups.setdefault((failure["device"], failure["why"], apart),
                          []).append(failure["qp"])
    for (device, why, _), numbers in groups.items():
        yield (f"QP{'s' if numbers[1:] else ''} "
               f"{', '.join(map(str, numbers))} of {device} failed: {why}"
               + (f" ({REASONS[why]})" if why in REASONS else ""))
    if report["failures_missed"]:
        yield f"{report['failures_missed']:,} more QPs failed"


def lines(job: Job, report: Report, pcap: Path | None,
          quiet: bool) -> Iterator[str]:
    if not quiet:
        yield from _traffic(job, report)
        for rule in report["rules"]:
            if rule["fired"]:
                yield f"fired {_count(rule['fired'], 'time')}: {rule['rule']}"
        yield from _failures(report)
        if not job.ours:
            yield ("the distribution's driver does not tell of "
                   "retransmissions or failed QPs")
        if pcap:
            yield f"{_count(report['captured'], 'frame')} captured in {pcap}"
    if report["capture_missed"]:
        yield (f"the capture lacks {_count(report['capture_missed'], 'frame')}"
               " that came too fast: give a lower --rate, or more --memory")
    for rule in never_fired(report):
        yield (f"never fired, after {_count(rule['seen'], 'chance')}: "
               f"{rule['rule']}")
    if report["timed_out"]:
        yield f"the command timed out after {job.timeout:g} s"
