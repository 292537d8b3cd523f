// SPDX-License-Identifier: GPL-2.0
/* The state, GID and MTU of each port, and what its netdev has to do with them. */
#include "doctor.h"
#include "device.h"

/* What any RoCE driver keeps free for headers: 4096 bytes need an MTU of 4200. */
#define HEADROOM	104

struct port {
	const char *name;	/* as 'rdma link' has it */
	const struct netdev *netdev;	/* its own; NULL if it has none here */
	bool netdev_is_elsewhere;
	struct device device;
	enum rank rank;
};

static const char *check_name(const struct port *port, const char *what)
{
	return xasprintf("%s %s", port->name, what);
}

/* @netdev, its veth peer or the netdev below it, if one of them is down; else NULL. */
static const struct netdev *downed_netdev(const struct netdev *netdev)
{
	const struct netdev *linked = netdev_linked(netdev);

	return !netdev->up ? netdev : linked && !linked->up ? linked : NULL;
}

static void check_state(const struct port *port, enum level fault)
{
	const struct netdev *downed = port->netdev ? downed_netdev(port->netdev) : NULL;
	enum ibv_port_state state = port->device.port_attr.state;
	const char *check = check_name(port, "state");

	if (state == IBV_PORT_ACTIVE)
		finding(FINE, check, NULL, "active");
	else if (downed)
		finding(fault, check, as_root("ip link set dev %s up", quoted(downed->name)),
			"down, because %s is", downed->name);
	else if (port->netdev && port->netdev->running)
		finding(fault, check, NULL, "down, though %s works: see dmesg", port->netdev->name);
	else if (port->netdev)
		finding(fault, check, NULL, "down, because %s has no carrier: %s", port->netdev->name,
			port->netdev->link_is_elsewhere ?
			"check what it is joined to, in another network namespace" :
			"check its cable, its peer or the netdevs below it");
	else if (port->netdev_is_elsewhere)
		finding(fault, check, NULL, "down: check its netdev, in another network namespace");
	else if (state == IBV_PORT_INIT || state == IBV_PORT_ARMED)
		finding(fault, check, NULL, "it waits for a subnet manager: start one, such as opensm");
	else
		finding(fault, check, NULL, "down: check its cable and its peer");
}

/* The addresses of a bridge's port or a bond's member belong on the master. */
static char *address_command(const struct netdev *netdev)
{
	if (!netdev)
		return NULL;
	netdev = netdev_at(netdev->master) ?: netdev;
	return as_root("ip address add ADDRESS/PREFIX dev %s", quoted(netdev->name));
}

static void check_gid(const struct port *port, enum level fault)
{
	const struct ibv_gid_entry *gid = &port->device.gid;
	const struct netdev *netdev = netdev_of_gid(port->device.context, gid);
	const char *check = check_name(port, "GID");

	if (port->rank == PORT_DOWN)
		finding(SKIPPED, check, NULL, "the port must be active first");
	else if (port->rank < USABLE)
		finding(fault, check, address_command(port->netdev),
			"none is usable: give the netdev an address");
	else if (port->rank == LINK_LOCAL || gid->gid_type == IBV_GID_TYPE_ROCE_V1)
		finding(WARNING, check, address_command(port->netdev ?: netdev),
			"only %s, which no router forwards: give the netdev an address",
			gid_text(&gid->gid));
	else
		finding(FINE, check, NULL, "%s, at index %u", gid_text(&gid->gid), gid->gid_index);
}

/* A netdev takes no more than the one below. NULL if that is beyond this namespace. */
static char *mtu_command(const struct netdev *netdev, unsigned int mtu)
{
	char *command = NULL, *step;

	for (; netdev && netdev->mtu < mtu; netdev = netdev_linked(netdev)) {
		step = as_root("ip link set dev %s mtu %u", quoted(netdev->name), mtu);
		command = command ? then(step, command) : step;
		if (!netdev_is_stacked(netdev))
			break;
	}
	return netdev ? command : NULL;
}

static void check_mtu(const struct port *port)
{
	__u32 active = device_mtu(&port->device), most = 128U << port->device.port_attr.max_mtu;
	const char *check = check_name(port, "MTU");

	/* iWARP's packets are TCP's. */
	if (active >= most || port->device.context->device->transport_type != IBV_TRANSPORT_IB)
		finding(FINE, check, NULL, "%u", active);
	else if (port->netdev)
		finding(WARNING, check, mtu_command(port->netdev, most + HEADROOM),
			"%u of a possible %u, as %s has MTU %u: raise it if all of its network can",
			active, most, port->netdev->name, port->netdev->mtu);
	else if (port->netdev_is_elsewhere)
		finding(WARNING, check, NULL, "%u of a possible %u: %s", active, most,
			"raise that of its netdev, in another network namespace");
	else
		finding(WARNING, check, NULL, "%u of a possible %u: raise it on the fabric",
			active, most);
}

static void check_port(const struct rdma_device *rdma, struct port *port, enum level fault)
{
	int number = port->device.port;

	if (!port_is_here(rdma, port->device.context, number)) {
		finding(SKIPPED, port->name, NULL,
			"its netdev is in another network namespace: check it from there");
		return;
	}
	port->netdev = netdev_at(rdma->kernel->ports[number - 1].netdev);
	port->netdev_is_elsewhere = rdma->kernel->needs_netdev && !port->netdev;
	/* Many a card has a port that nobody uses. */
	check_state(port, rdma->kernel->soft_roce ? fault : WARNING);
	check_gid(port, fault);
	check_mtu(port);
}

void check_ports(const struct rdma_device *rdma, enum level fault)
{
	unsigned int number;
	struct port port;

	for (number = 1; number <= rdma->kernel->port_count; number++) {
		port.name = xasprintf("%s/%u", rdma->name, number);
		port.rank = device_try(&port.device, rdma->listed, number);
		if (port.rank >= PORT_DOWN)
			check_port(rdma, &port, fault);
		else
			finding(fault, port.name, NULL, "it cannot be queried: see dmesg");
		if (port.device.context)
			ibv_close_device(port.device.context);
	}
}
