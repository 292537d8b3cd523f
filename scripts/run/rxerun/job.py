# SPDX-License-Identifier: GPL-2.0
"""What the host asks of its guest, and what it is told in the end."""

from typing import NamedTuple, TypedDict

# Each node has one address of a /24.
MAX_NODES = 250
DEFAULT_MTU = 9000


class Network(NamedTuple):
    nodes: int = 1
    mtu: int = DEFAULT_MTU
    loss: int = 0           # times 2 to the 32nd, like reorder
    reorder: int = 0
    delay: int = 0          # ns
    rate: int = 0           # bits a second
    seed: int = 1
    capture: bool = False
    # What a node sends to itself crosses the switch too.
    hairpin: bool = False

    @property
    def shaped(self) -> bool:
        return bool(self.loss or self.reorder or self.delay or self.rate)


class Caller(NamedTuple):
    """What the command inherits."""

    environment: dict[bytes, bytes]
    uid: int
    gid: int
    groups: list[int]
    umask: int
    memlock: int            # bytes, or -1 for no limit
    terminal: bool          # its streams are the guest's terminal
    has_input: bool
    one_output: bool        # its output and its errors go to one file


class Job(NamedTuple):
    command: list[bytes]
    caller: Caller
    network: Network
    parameters: list[str]   # of the module
    ours: bool              # the driver is ours, and not the distribution's
    rules: list[str]        # as the driver takes them
    timeout: float          # seconds; 0 for none


class RuleCount(TypedDict):
    rule: str
    seen: int
    fired: int


class Failure(TypedDict):
    device: str
    qp: int
    why: str


class Report(TypedDict):
    timed_out: bool
    counters: dict[str, int]        # summed over all devices
    network_drops: int
    rules: list[RuleCount]
    failures: list[Failure]
    failures_missed: int
    captured: int
    capture_missed: int


def node_name(node: int) -> str:
    return f"node{node}"


def device_name(node: int) -> str:
    return f"rxe{node}"
