// SPDX-License-Identifier: GPL-2.0
/* The state, GID and MTU of each port, and what its netdev has to do with them. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "doctor.h"
#include "host/files.h"
#include "device.h"

#define NETDEVS		"/sys/class/net"
/* What any RoCE driver keeps free for headers: 4096 bytes need an MTU of 4200. */
#define HEADROOM	104

struct port {
	const char *name;	/* as 'rdma link' has it */
	const char *netdev;	/* NULL if it has none here */
	struct device device;
	enum rank rank;
};

static const char *check_name(const struct port *port, const char *what)
{
	return xasprintf("%s %s", port->name, what);
}

static unsigned long netdev_number(const char *netdev, const char *file)
{
	return strtoul(first_line(NETDEVS "/%s/%s", netdev, file) ?: "0", NULL, 0);
}

static bool is_up(const char *netdev)
{
	return netdev_number(netdev, "flags") & IFF_UP;
}

/* @netdev or its veth peer, if one of them is down; else NULL. */
static const char *downed_netdev(const char *netdev)
{
	char peer[IF_NAMESIZE];

	if (!is_up(netdev))
		return netdev;
	/* The index may be one of another namespace, so it has to point back. */
	if (if_indextoname(netdev_number(netdev, "iflink"), peer) &&
	    netdev_number(peer, "iflink") == if_nametoindex(netdev) && !is_up(peer))
		return xasprintf("%s", peer);
	return NULL;
}

static void check_state(const struct port *port, enum level fault)
{
	const char *check = check_name(port, "state"), *downed;
	enum ibv_port_state state = port->device.port_attr.state;

	downed = port->netdev ? downed_netdev(port->netdev) : NULL;
	if (state == IBV_PORT_ACTIVE)
		finding(FINE, check, NULL, "active");
	else if (downed)
		finding(fault, check, as_root("ip link set dev %s up", quoted(downed)),
			"down, because %s is", downed);
	else if (port->netdev)
		finding(fault, check, NULL, "down, because %s has no carrier: %s", port->netdev,
			"check its cable, its peer or the netdevs below it");
	else if (state == IBV_PORT_INIT || state == IBV_PORT_ARMED)
		finding(fault, check, NULL, "it waits for a subnet manager: start one, such as opensm");
	else
		finding(fault, check, NULL, "down: check its cable and its peer");
}

/* The addresses of a bridge's port or a bond's member belong on the master. */
static char *address_command(const char *netdev)
{
	char master[PATH_MAX];

	if (!netdev)
		return NULL;
	if (realpath(xasprintf(NETDEVS "/%s/master", netdev), master))
		netdev = basename(master);
	return as_root("ip address add ADDRESS/PREFIX dev %s", quoted(netdev));
}

static void check_gid(const struct port *port, enum level fault)
{
	const struct ibv_gid_entry *gid = &port->device.gid;
	const char *check = check_name(port, "GID");

	if (port->rank == PORT_DOWN)
		finding(SKIPPED, check, NULL, "the port must be active first");
	else if (port->rank == NO_GID)
		finding(fault, check, address_command(port->netdev),
			"none is usable: give the netdev an address");
	else if (port->rank == LINK_LOCAL || gid->gid_type == IBV_GID_TYPE_ROCE_V1)
		finding(WARNING, check, address_command(port->netdev),
			"only %s, which no router forwards: give the netdev an address",
			gid_text(&gid->gid));
	else
		finding(FINE, check, NULL, "%s, at index %u", gid_text(&gid->gid), gid->gid_index);
}

static void check_mtu(const struct port *port)
{
	__u32 active = device_mtu(&port->device), most = 128U << port->device.port_attr.max_mtu;
	const char *check = check_name(port, "MTU");

	/* iWARP's packets are TCP's. */
	if (active >= most || port->device.context->device->transport_type != IBV_TRANSPORT_IB)
		finding(FINE, check, NULL, "%u", active);
	else if (port->netdev)
		finding(WARNING, check,
			as_root("ip link set dev %s mtu %u", quoted(port->netdev), most + HEADROOM),
			"%u of a possible %u, as %s has MTU %lu: raise it if all of its network can",
			active, most, port->netdev, netdev_number(port->netdev, "mtu"));
	else
		finding(WARNING, check, NULL, "%u of a possible %u: raise it on the fabric",
			active, most);
}

static void check_port(const struct rdma_device *rdma, struct port *port, enum level fault)
{
	int number = port->device.port;

	port->netdev = rdma->parent ?:
		exact_line(xasprintf("%s/ports/%d/gid_attrs/ndevs/0", rdma->folder, number));
	if (port->netdev && !if_nametoindex(port->netdev)) {
		finding(SKIPPED, port->name, NULL,
			"%s is in another network namespace: check it from there", port->netdev);
		return;
	}
	/* Many a card has a port that nobody uses. */
	check_state(port, rdma->parent ? fault : WARNING);
	check_gid(port, fault);
	check_mtu(port);
}

void check_ports(const struct rdma_device *rdma, struct ibv_device *listed, enum level fault)
{
	struct port port;
	int number = 1;

	do {
		port.name = xasprintf("%s/%d", rdma->name, number);
		port.rank = device_try(&port.device, listed, number);
		if (port.rank >= PORT_DOWN)
			check_port(rdma, &port, fault);
		else
			finding(fault, port.name, NULL, "it cannot be queried: see dmesg");
		if (port.device.context)
			ibv_close_device(port.device.context);
	} while (++number <= port.device.attr.phys_port_cnt);
}
