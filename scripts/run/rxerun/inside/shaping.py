# SPDX-License-Identifier: GPL-2.0
"""The queues of the switch's ports, through which each packet passes once.

A port has three bands. ARP and IPv6's own messages take the first, unharmed,
so that they use up none of the seed's numbers. The second has netem. The third
discards a node's own broadcasts, which a hairpin would hand back to it.
"""

import json
import os
import socket
import struct

from .. import RunError
from ..job import Network
from . import run

NETEM_PARENT, NETEM_HANDLE = 0x10002, 0x20000
# The packets that may wait for a limited rate, beyond those in flight.
QUEUE_PACKETS = 1000
# Otherwise the queue holds all that is delayed, within reason.
MOST_PACKETS = 1 << 20

# linux/netlink.h, linux/rtnetlink.h and linux/pkt_sched.h
RTM_NEWQDISC = 36
CREATE_AND_ACKNOWLEDGE = 0x1 | 0x4 | 0x100 | 0x400
TCA_KIND, TCA_OPTIONS = 1, 2
NETEM_REORDER, NETEM_RATE, NETEM_RATE64 = 3, 6, 8
NETEM_LATENCY64, NETEM_PRNG_SEED = 10, 14
U32_MAX = 0xffffffff

BANDS = """\
qdisc add dev {port} root handle 1: prio bands 3 priomap{all_to_second}
qdisc add dev {port} parent 1:3 pfifo limit 0
{filter} match ether src {mac} match u8 1 1 at -14 flowid 1:3
{filter} match u16 0x0806 0xffff at -2 flowid 1:1
{filter} {ipv6} match u16 0x3aff 0xffff at 6 flowid 1:1
{filter} {ipv6} match u8 0 0xff at 6 flowid 1:1
"""


def _attribute(kind: int, data: bytes) -> bytes:
    return (struct.pack("HH", 4 + len(data), kind) + data
            + bytes(-len(data) % 4))


def _netem(network: Network, seed: int) -> bytes:
    limit, rate = MOST_PACKETS, network.rate // 8
    if rate:
        in_flight = rate * network.delay // 10**9 // min(network.mtu, 1100)
        limit = min(limit, QUEUE_PACKETS + in_flight)
    # struct tc_netem_qopt: latency, limit, loss, gap, duplicate and jitter.
    options = struct.pack("6I", 0, limit, min(network.loss, U32_MAX),
                          bool(network.reorder), 0, 0)
    for kind, data in (
            (NETEM_LATENCY64, struct.pack("q", network.delay)),
            (NETEM_REORDER, struct.pack("II", min(network.reorder, U32_MAX),
                                        0)),
            (NETEM_RATE, struct.pack("4I", min(rate, U32_MAX), 0, 0, 0)),
            (NETEM_RATE64, struct.pack("Q", rate)),
            (NETEM_PRNG_SEED, struct.pack("Q", seed % (1 << 64)))):
        options += _attribute(kind, data)
    return _attribute(TCA_KIND, b"netem\0") + _attribute(TCA_OPTIONS, options)


def _add_netem(port: str, attributes: bytes) -> None:
    """Debian 12's and Ubuntu 24.04's tc cannot give netem a seed."""
    body = struct.pack("B3xiIII", 0, socket.if_nametoindex(port), NETEM_HANDLE,
                       NETEM_PARENT, 0) + attributes
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:
        kernel.send(struct.pack("IHHII", 16 + len(body), RTM_NEWQDISC,
                                CREATE_AND_ACKNOWLEDGE, 1, 0) + body)
        error, = struct.unpack_from("i", kernel.recv(4096), 16)
    if error:
        raise RunError("the guest's kernel cannot shape the network with "
                       f"netem: {os.strerror(-error)}")


def install(network: Network, ports: dict[str, str]) -> None:
    """`ports` has the MAC address of the node behind each."""
    run("tc", "-batch", "-", batch="".join(
        BANDS.format(port=port, mac=mac, all_to_second=" 1" * 16,
                     filter=f"filter add dev {port} parent 1: pref 1 u32",
                     ipv6="match u16 0x86dd 0xffff at -2")
        for port, mac in ports.items()))
    if network.shaped:
        for index, port in enumerate(ports):
            # The kernel folds a seed into 32 bits, so this one is well mixed.
            seed = (network.seed * 256 + index) * 0x9e3779b97f4a7c15
            _add_netem(port, _netem(network, seed))


def drops() -> int:
    qdiscs = json.loads(run("tc", "-json", "-statistics", "qdisc", "show"))
    return sum(qdisc["drops"] for qdisc in qdiscs if qdisc["kind"] == "netem")
