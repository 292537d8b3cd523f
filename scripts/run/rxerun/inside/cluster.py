# SPDX-License-Identifier: GPL-2.0
"""The nodes and their switch.

    nodeN: rxeN on eth0, 10.0.0.N -- portN [switch]

Each node is a set of namespaces, and the switch is another. node1 has the
guest's first ones, which are all that the kernel's own RDMA users know.
"""

import os
import shutil
import time

from .. import RunError
from ..job import Network, device_name, node_name
from . import read, run, shaping, write
from .namespaces import FIRST, Namespaces, mount

NODES = "/run/rxe/nodes"
DEVICES = "/sys/class/infiniband"
UNDER_SYS = {"debugfs": "kernel/debug", "tracefs": "kernel/tracing",
             "configfs": "kernel/config", "cgroup2": "fs/cgroup"}
IPV6_MTU = 1280
ROCE_PORT = 4791
READY_SECONDS = 60


def address(node: int) -> str:
    return f"10.0.0.{node}"


def mac(node: int) -> str:
    return f"02:00:00:00:00:{node:02x}"


def link_local(node: int) -> str:
    return f"fe80::ff:fe00:{node:x}"


def _sysctl(name: str, value: int) -> None:
    if os.path.exists(f"/proc/sys/net/{name}"):
        write(f"/proc/sys/net/{name}", str(int(value)))


def _become_host(node: int) -> None:
    """Middleware tells hosts apart by these, and shares memory within one."""
    mount("sysfs", "/sys", "sysfs")
    for kind, place in UNDER_SYS.items():
        if os.path.isdir(f"/sys/{place}"):
            mount("none", f"/sys/{place}", kind)
    mount("tmpfs", "/dev/shm", "tmpfs")
    write(f"{NODES}/{node}/boot_id", read("/proc/sys/kernel/random/uuid"))
    mount(f"{NODES}/{node}/boot_id", "/proc/sys/kernel/random/boot_id")


def _hairpin(node: int, version: int) -> str:
    """Send the RoCE packets for this node's own address to the switch."""
    own = address(node) if version == 4 else link_local(node)
    return f"""\
        route add {own} dev eth0 table 100
        rule add pref 2 table local
        rule add pref 1 iif lo to {own} ipproto 17 dport {ROCE_PORT} table 100
        rule delete pref 0
    """


class Cluster:
    def __init__(self, network: Network, ours: bool) -> None:
        self.network, self._ours = network, ours
        self.nodes = {1: FIRST}
        # This limit is the kernel's, and all nodes share it.
        _sysctl("core/netdev_max_backlog", 1 << 16)
        if network.nodes > 1:
            run("rdma", "system", "set", "netns", "exclusive")
        for node in range(2, network.nodes + 1):
            self.nodes[node] = Namespaces.new()
        self.switch = Namespaces.new()

    def build(self) -> None:
        os.makedirs("/run/netns", exist_ok=True)
        for node in self.nodes:
            self._publish(node)
        os.symlink(shutil.which("nsenter") or "", f"{NODES}/nsenter")
        with open("/etc/hosts", "a") as hosts:
            hosts.writelines(f"{address(node)} {node_name(node)}\n"
                             for node in self.nodes)
        with self.switch.entered():
            self._build_switch()
        for node in self.nodes:
            self._connect(node)
            try:
                self._add_device(node)
            except RunError:
                if self._ours or node == 1:
                    raise
                raise RunError("this kernel's own driver serves only one "
                               "node: give --kernel uml") from None
        for node, spaces in self.nodes.items():
            with spaces.entered():
                self._await_device(node)

    def _publish(self, node: int) -> None:
        os.makedirs(f"{NODES}/{node}")
        paths = self.nodes[node].paths()
        for kind, path in paths.items():
            os.symlink(path, f"{NODES}/{node}/{kind}")
        os.symlink(paths["net"], f"/run/netns/{node_name(node)}")
        with self.nodes[node].entered():
            write("/proc/sys/kernel/hostname", node_name(node))
            if node != 1:
                _become_host(node)
            # An address is ready at once, and an idle node is quiet.
            for name in "accept_dad", "router_solicitations":
                _sysctl(f"ipv6/conf/default/{name}", 0)
            _sysctl("ipv6/conf/default/mldv2_unsolicited_report_interval", 1)
            _sysctl("ipv4/conf/default/accept_local", self.network.hairpin)

    def _build_switch(self) -> None:
        network = self.network
        _sysctl("ipv6/conf/default/disable_ipv6", 1)
        # The switch is to see packets as a wire has them, and not in batches.
        singly = ("gso_max_segs 1" if network.shaped or network.capture
                  else "")
        lines = ["link add switch up type bridge"]
        for node in self.nodes:
            lines.append(
                f"link add port{node} mtu {network.mtu} master switch up "
                f"type veth peer name eth0 mtu {network.mtu} {singly} "
                f"address {mac(node)} netns {node_name(node)}")
            if network.hairpin:
                lines.append(f"link set port{node} type bridge_slave "
                             "hairpin on")
        run("ip", "-batch", "-", batch="\n".join(lines) + "\n")
        if network.shaped or network.hairpin:
            shaping.install(network, {f"port{node}": mac(node)
                                      for node in self.nodes})

    def _connect(self, node: int) -> None:
        hairpin, ipv6 = self.network.hairpin, self.network.mtu >= IPV6_MTU
        # ib_core misses an answer to ARP that comes at once, and then waits
        # for a second or two. So every node knows the others from the start.
        neighbours = "\n".join(
            f"neighbour add {name(other)} lladdr {mac(other)} dev eth0"
            for name in (address, link_local)[:1 + ipv6]
            for other in self.nodes)
        with self.nodes[node].entered():
            run("ip", "-batch", "-", batch=f"""\
                link set lo up
                address add {address(node)}/24 dev eth0
                link set eth0 up
                route add 224.0.0.0/4 dev eth0
                {neighbours}
                {_hairpin(node, 4) if hairpin else ""}\n""")
            if hairpin and ipv6:
                run("ip", "-6", "-batch", "-", batch=_hairpin(node, 6) + "\n")

    def _add_device(self, node: int) -> None:
        device = device_name(node)
        with self.nodes[node].entered():
            run("rdma", "link", "add", device, "type", "rxe", "netdev", "eth0")
        # Most kernels put a new device into the first namespace.
        if node != 1 and os.path.exists(f"{DEVICES}/{device}"):
            run("rdma", "dev", "set", device, "netns", node_name(node))

    def _await_device(self, node: int) -> None:
        port = f"{DEVICES}/{device_name(node)}/ports/1"
        gid = "0000:" * 5 + f"ffff:0a00:{node:04x}\n"
        deadline = time.monotonic() + READY_SECONDS
        while time.monotonic() < deadline:
            try:
                if ("ACTIVE" in read(f"{port}/state")
                        and read(f"{port}/gids/1") == gid):
                    return
            except OSError:
                pass
            time.sleep(0.005)
        raise RunError(f"{device_name(node)} did not become active")

    def counters(self) -> dict[str, int]:
        """The sums of those that the summary shows."""
        sums: dict[str, int] = {}
        for spaces in self.nodes.values():
            with spaces.entered():
                # The command may have deleted devices, and added its own.
                devices = os.listdir(DEVICES) if os.path.isdir(DEVICES) else []
                for device in devices:
                    folder = f"{DEVICES}/{device}/ports/1/hw_counters"
                    for name in os.listdir(folder):
                        if name.startswith(("drop_", "local_", "sent_pkts",
                                            "retransmitted_")):
                            sums[name] = (sums.get(name, 0)
                                          + int(read(f"{folder}/{name}")))
        return sums

    def network_drops(self) -> int:
        if not self.network.shaped:
            return 0
        with self.switch.entered():
            return shaping.drops()
