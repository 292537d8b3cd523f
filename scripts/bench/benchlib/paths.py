# SPDX-License-Identifier: GPL-2.0
"""Jobs on the paths between two devices, which guest/paths.sh builds."""
import dataclasses
import json

from . import BenchError
from .perftest import MIB
from .schedule import Job, Reading

PATHS = {
    "jumbo": "a veth pair, Ethernet MTU 9000 and so RoCE MTU 4096",
    "small": "the same at Ethernet MTU 1500, RoCE MTU 1024",
    "macvlan": "two macvlans in bridge mode, at Ethernet MTU 1500",
    "gro": "jumbo, with segmentation offload off and GRO on",
    "plain": "jumbo, with all offloads off",
    "bottleneck": "jumbo, single packets through a bridge: 40 Mbit/s, a queue "
                  "of 50 ms",
    "loss0": "small, single packets through a bridge with netem on its ports; "
             "from Linux 7.3 on, each end has a namespace",
    "loss1": "loss0, losing 1% each way",
    "loss5": "loss0, losing 5% each way",
    "steered": "loss0, where the second CPU receives all packets (RPS), "
               "from a queue of 1,000",
    "incast": "loss0, with 25 Mbit/s, a queue of 64 KiB and a round trip of "
              "0.2 ms",
    "rtt2": "loss0, with 200 Mbit/s, a queue of 20 ms and a round trip of "
            "2 ms",
    "rtt40": "the same with a round trip of 40 ms",
    "ordered": "loss0, with a round trip of 2 ms",
    "reorder": "the same, where 1% of packets each way skip their 1 ms",
    "far": "loss0, with a round trip of 10 ms, losing 0.01% each way",
    "rival100": "loss0, with 100 Mbit/s, a queue of 20 ms and a round trip of "
                "4 ms",
    "rival40": "loss0, with 40 Mbit/s, a queue of 50 ms and a round trip of "
               "0.2 ms",
    "spike": "loss0, with 100 Mbit/s, no limit to the queue and a round trip "
             "of 10 ms",
}
BOTTLENECK = 40e6 / 8 / MIB
ROCE_MTU = 4096
PSN_SPACE = 1 << 24
# In place of a size, these tell a job's two readings apart.
TOTAL, SLOWEST = 0, 1


def over(path: str, job: Job) -> Job:
    return dataclasses.replace(job, step=f"attempt over {path} {job.step}")


def shares(rates: list[float]) -> list[Reading]:
    # A starved flow must count, and a reading of 0 would be discarded.
    return [Reading(TOTAL, max(sum(rates), 1) / MIB, "MiB/s"),
            Reading(SLOWEST, max(min(rates), 1) / MIB, "MiB/s")]


def tcp_rates(lines: list[str]) -> list[float]:
    """Each stream's bytes a second, as its receiver counted them."""
    report = json.loads("\n".join(lines[:-1]))
    if "error" in report:
        raise BenchError(f"iperf3: {report['error']}")
    streams = [stream["receiver"] for stream in report["end"]["streams"]]
    if int(lines[-1]) < sum(stream["bytes"] for stream in streams):
        raise BenchError("TCP did not cross the veth pair")
    return [stream["bits_per_second"] / 8 for stream in streams]


def tcp(path: str) -> Job:
    return Job(path, f"attempt tcp {path} -t 1", lambda lines: [
        Reading(MIB, sum(tcp_rates(lines)) / MIB, "MiB/s")])


def tcp_shares(path: str, flows: int, seconds: int) -> Job:
    return Job(path, f"attempt tcp {path} -P {flows} -t {seconds}",
               lambda lines: shares(tcp_rates(lines)))


def expected_psns(line: str) -> tuple[float, dict[int, int]]:
    time, qps = line.split(maxsplit=1)
    return float(time), {qp["lqpn"]: qp["rq-psn"] for qp in json.loads(qps)
                         if qp["type"] == "RC"}


def qp_shares(path: str, qps: int, seconds: int) -> Job:
    def parse(lines: list[str]) -> list[Reading]:
        (start, before), (end, after) = map(expected_psns, lines)
        if len(before) != qps or before.keys() != after.keys():
            raise BenchError(f"the server did not keep {qps} QPs")
        return shares([(after[qp] - before[qp]) % PSN_SPACE * ROCE_MTU
                       / (end - start) for qp in before])

    return over(path, Job(path, f"watch_qps {seconds} ib_write_bw -F -N "
                          f"-q {qps} -s 65536 -n 100000", parse))


def merging(test: str, path: str) -> Job:
    def parse(lines: list[str]) -> list[Reading]:
        packets, skbs = map(int, lines[-1].split())
        return [Reading(0, packets / skbs, "packets/skb")] if skbs else []

    return over(path, Job(test, "merging", parse))
