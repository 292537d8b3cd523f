#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Our packets, as tshark and scapy read them.

A guest captures verbs-peer's traffic. It is decoded here, because both tools
are slow under emulation. The interpreter is Debian's, which has scapy.
"""
import collections
import contextlib
import functools
import subprocess
import tempfile
import zlib

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.utils import RawPcapReader

from testlib import ROOT, equal, main, test

TRAFFIC_CLASS, FLOW_LABEL, MTU, QKEY = 0x68, 0xabcde, 4096, 0x1badcafe
PSNS = 1 << 24
CNP, ECT, CE = 0x81, 2, 3
OPCODES = {"rc": {*range(0x15), 0x16, 0x17, 0x1d, CNP},
           "uc": set(range(0x20, 0x2c)), "ud": {0x64, 0x65}}
READ, ACK, ATOMIC_ACK, CMP_SWAP, FETCH_ADD = 0x0c, 0x11, 0x12, 0x13, 0x14
ATOMIC_WRITE = 0x1d
RESPONSES = range(0x0d, 0x13)
# By the opcode's low five bits.
FIRST, MIDDLE = {0x00, 0x06, 0x0d}, {0x01, 0x07, 0x0e}
LAST = {0x02, 0x03, 0x08, 0x09, 0x0f, 0x16}
NO_PAYLOAD = {READ, ACK, ATOMIC_ACK, CMP_SWAP, FETCH_ADD}

HEADERS = {"deth": 8, "reth": 16, "atomiceth": 28, "aeth": 4,
           "atomicacketh": 8, "immdt": 4, "ieth": 4}
NUMBERS = {
    "udp_length": "udp.length", "sport": "udp.srcport",
    "checksum": "udp.checksum.status", "ip_checksum": "ip.checksum.status",
    "tos": "ip.dsfield", "ttl": "ip.ttl", "df": "ip.flags.df",
    "tclass": "ipv6.tclass", "hlim": "ipv6.hlim", "flow": "ipv6.flow",
    **{field.split(".")[1]: f"infiniband.{field}" for field in (
        "bth.opcode", "bth.padcnt", "bth.tver", "bth.p_key", "bth.destqp",
        "bth.psn", "deth.q_key", "deth.srcqp", "reth.va", "reth.r_key",
        "reth.dmalen", "atomiceth.swapdt", "atomiceth.cmpdt", "aeth.syndrome",
        "atomicacketh.origremdt")}}
TEXTS = {"src": "_ws.col.Source", "dst": "_ws.col.Destination",
         **{name: f"infiniband.{name}" for name in HEADERS}}
Packet = collections.namedtuple("Packet", [*NUMBERS, *TEXTS])
VETH = [f"{link}-{transport}" for link in ("veth", "veth6")
        for transport in OPCODES]
FOLDER = tempfile.TemporaryDirectory()


@functools.cache
def guest():
    """On one CPU, because veth may reorder what a QP sends from two."""
    return subprocess.run(
        ["scripts/vm/run", "--cpus", "1", "--share", FOLDER.name,
         "--timeout", "400", "--",
         "tests/guest/lib/capture-traffic", FOLDER.name, "--mtu", str(MTU),
         "--tclass", str(TRAFFIC_CLASS), "--flow-label", str(FLOW_LABEL)],
        cwd=ROOT, capture_output=True, text=True)


def pcap(name):
    assert guest().returncode == 0, guest().stdout + guest().stderr
    return f"{FOLDER.name}/{name}.pcap"


@functools.cache
def decoded(name):
    command = ["tshark", "-n", "-r", pcap(name), "-Y", "udp.dstport == 4791",
               "-o", "udp.check_checksum:TRUE", "-o", "ip.check_checksum:TRUE",
               "-T", "fields", "-E", "occurrence=f"]
    for field in *NUMBERS.values(), *TEXTS.values():
        command += ["-e", field]
    lines = subprocess.run(command, capture_output=True, text=True,
                           check=True).stdout.splitlines()
    assert lines, f"{name} has no RoCE packet"
    rows = (line.split("\t") for line in lines)
    return [Packet(*(int(x, 0) if x else None for x in row[:len(NUMBERS)]),
                   *row[len(NUMBERS):]) for row in rows]


def datagrams(name):
    """The RoCE packets of a capture, from the IP header on."""
    with contextlib.closing(RawPcapReader(pcap(name))) as reader:
        packets = [frame[14:] for frame, _ in reader
                   if b"end of capture" not in frame]
    equal(len(packets), len(decoded(name)))
    return packets


def payload(packet):
    """What the headers that tshark found leave over."""
    headers = sum(size for name, size in HEADERS.items()
                  if getattr(packet, name))
    return packet.udp_length - 8 - 12 - headers - packet.padcnt - 4


def span(packet):
    return max(1, -(-packet.dmalen // MTU)) if packet.opcode == READ else 1


def requests(name):
    """Each QP's requests, without those that a slow guest has repeated."""
    flows = collections.defaultdict(list)
    for packet in decoded(name):
        if packet.opcode not in (*RESPONSES, CNP):
            flow = flows[packet.dst, packet.destqp]
            due = flow[-1].psn + span(flow[-1]) if flow else packet.psn
            ahead = (packet.psn - due) % PSNS
            assert not 0 < ahead < PSNS // 2, f"a PSN is left out: {packet}"
            if not ahead:
                flow.append(packet)
    return flows.values()


def responses(name):
    """By requester and PSN: verbs-peer gives each QP PSNs of its own."""
    return {(packet.dst, packet.psn): packet
            for packet in reversed(decoded(name))
            if packet.opcode in RESPONSES and packet.opcode != ACK}


@test
def tshark_sees_every_opcode():
    for name in VETH:
        equal({packet.opcode for packet in decoded(name)}, OPCODES[name[-2:]])


@test
def wire_loopback_is_captured_and_decoded():
    packets = decoded("wire-rc")
    equal({(p.src, p.dst) for p in packets}, {("10.0.0.1", "10.0.0.1")})
    opcodes = {packet.opcode for packet in packets}
    assert len(opcodes) > 10 and opcodes <= OPCODES["rc"], opcodes


@test
def headers_account_for_every_byte():
    for name in *VETH, "wire-rc":
        for packet in decoded(name):
            kind = packet.opcode & 0x1f
            equal((packet.tver, packet.p_key, packet.udp_length % 4),
                  (0, 0xffff, 0))
            if packet.opcode == CNP:
                equal(payload(packet), 16)
            elif kind == ATOMIC_WRITE:  # its RETH is unknown to tshark 4.0
                equal(packet.udp_length, 8 + 12 + 16 + 8 + 4)
            elif kind in FIRST | MIDDLE:
                equal(payload(packet), MTU)
            elif kind in NO_PAYLOAD:
                equal(payload(packet), 0)
            else:
                assert (kind in LAST) <= payload(packet) <= MTU, packet
            assert not packet.aeth or packet.syndrome < 0x20, packet


@test
def writes_are_as_long_as_their_reth_says():
    for name in "veth-rc", "veth6-rc", "veth-uc", "veth6-uc":
        for flow in requests(name):
            writes = [p for p in flow if 0x06 <= p.opcode & 0x1f <= 0x0b]
            left = 0
            for packet in writes:
                equal(bool(packet.reth), not left)
                left += (packet.dmalen or 0) - payload(packet)
            equal(left, 0)
            # Each QP exposes one region, of 1 MiB.
            reths = [p for p in flow if p.reth and p.opcode != ATOMIC_WRITE]
            equal(len({packet.r_key for packet in reths}), 1)
            assert all(abs(p.va - reths[0].va) < 1 << 20 for p in reths)


@test
def reads_are_answered_with_their_length():
    for name in "veth-rc", "veth6-rc":
        answers = responses(name)
        reads = [p for flow in requests(name) for p in flow
                 if p.opcode == READ]
        assert reads
        for read in reads:
            equal(sum(payload(answers[read.src, (read.psn + i) % PSNS])
                      for i in range(span(read))), read.dmalen)


@test
def atomic_answers_follow_from_their_operands():
    for name in "veth-rc", "veth6-rc":
        answers, changes = responses(name), 0
        for flow in requests(name):
            word = 0
            for packet in flow:
                if packet.opcode not in (CMP_SWAP, FETCH_ADD):
                    continue
                equal(answers[packet.src, packet.psn].origremdt, word)
                changes += word != 0
                if packet.opcode == FETCH_ADD:
                    word = (word + packet.swapdt) % (1 << 64)
                elif packet.cmpdt == word:
                    word = packet.swapdt
        assert changes


@test
def datagrams_name_their_key_and_sender():
    for name in "veth-ud", "veth6-ud":
        packets = decoded(name)
        equal({packet.q_key for packet in packets}, {QKEY})
        equal({(p.src, p.srcqp) for p in packets},
              {(p.dst, p.destqp) for p in packets})


@test
def ip_header_has_class_label_and_the_routes_hop_limit():
    for name in VETH:
        for p in decoded(name):
            if name.startswith("veth6"):
                equal((p.tclass & ~CE, p.flow, p.hlim),
                      (TRAFFIC_CLASS, FLOW_LABEL, 44))
            else:
                equal((p.tos & ~CE, p.ttl, p.df, p.ip_checksum),
                      (TRAFFIC_CLASS, 33, 1, 1))


@test
def only_rc_data_is_ecn_capable_and_only_after_a_cnp():
    for name in VETH:
        answered, seen = set(), set()
        for p in decoded(name):
            bits = (p.tclass if name.startswith("veth6") else p.tos) & CE
            seen.add(bits)
            if p.opcode == CNP:
                answered.add(p.dst)
            if p.opcode in (ACK, ATOMIC_ACK, CNP):
                equal(bits, 0)
            elif bits == ECT and p.opcode not in RESPONSES:
                assert p.src in answered, p
        equal(seen, {0, ECT, CE} if name.endswith("rc") else {0})


@test
def udp_checksum_is_right_or_absent():
    bad, good = 0, 1
    for name in VETH:
        verdicts = {packet.checksum for packet in decoded(name)}
        assert bad not in verdicts, name
        assert good in verdicts or name.endswith("ud"), name
        assert all(packet.sport >= 0xc000 for packet in decoded(name))


@test
def scapy_computes_the_same_icrc_over_ipv4():
    for name in "veth-rc", "veth-uc", "veth-ud", "wire-rc":
        for data in datagrams(name):
            equal(data[-4:], IP(data)[BTH].compute_icrc(b""))


@test
def zlib_computes_the_same_icrc_over_ipv6():
    """scapy 2.5 has no ICRC for IPv6, so the masks are this test's."""
    for name in "veth6-rc", "veth6-uc", "veth6-ud":
        for data in datagrams(name):
            ip, udp = IPv6(data[:40]), UDP(data[40:48])
            ip.tc, ip.fl, ip.hlim, udp.chksum = 0xff, 0xfffff, 0xff, 0xffff
            masked = b"".join([b"\xff" * 8, bytes(ip), bytes(udp), data[48:52],
                               b"\xff", data[53:-4]])
            equal(data[-4:], zlib.crc32(masked).to_bytes(4, "little"))


main()
