// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"
#include "host/netdev.h"

struct candidate {
	enum rank rank;
	int error;
	struct ibv_device *listed;
	struct device device;
};

static struct in6_addr address_of(const union ibv_gid *gid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	return address;
}

static enum rank rank_gid(const struct ibv_gid_entry *entry, const struct in6_addr *near)
{
	struct in6_addr address = address_of(&entry->gid);

	if (entry->gid_type != IBV_GID_TYPE_ROCE_V2)
		return USABLE;
	if (IN6_ARE_ADDR_EQUAL(&address, near))
		return SAME_ADDRESS;
	if (IN6_IS_ADDR_LINKLOCAL(&address))
		return LINK_LOCAL;
	if (!IN6_IS_ADDR_UNSPECIFIED(near) &&
	    IN6_IS_ADDR_V4MAPPED(&address) == IN6_IS_ADDR_V4MAPPED(near))
		return SAME_FAMILY;
	return IN6_IS_ADDR_V4MAPPED(&address) ? IPV4 : GLOBAL_IPV6;
}

/* A RoCE port lists a link-local GID even if its netdev lacks that address. */
static bool exists(const struct device *device)
{
	struct in6_addr address = address_of(&device->gid.gid);
	struct sockaddr_storage name;
	bool bound;
	int fd;

	if (device->gid.gid_type != IBV_GID_TYPE_ROCE_V2 || !IN6_IS_ADDR_LINKLOCAL(&address))
		return true;
	fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return false;
	bound = !bind(fd, (struct sockaddr *)&name, device_sockaddr(device, &address, 0, &name));
	close(fd);
	return bound;
}

/* By default, every network namespace sees the links and the GIDs of all. */
static bool is_elsewhere(const struct device *device)
{
	return device->gid.ndev_ifindex && !netdev_of_gid(device->context, &device->gid);
}

static void offer(struct candidate *best, const struct candidate *this, enum rank rank)
{
	if (rank > best->rank) {
		*best = *this;
		best->rank = rank;
	}
}

static void offer_gids(struct candidate *best, struct candidate *this,
		       const struct device_wish *wish)
{
	struct device *device = &this->device;
	size_t room = device->port_attr.gid_tbl_len * device->attr.phys_port_cnt;
	struct ibv_gid_entry *entries = xcalloc(room, sizeof(*entries));
	ssize_t count = ibv_query_gid_table(device->context, entries, room, 0);
	ssize_t i;

	for (i = 0; i < count; i++) {
		struct in6_addr address = address_of(&entries[i].gid);

		device->gid = entries[i];
		if (device->gid.port_num != device->port ||
		    (wish->ipv6 && IN6_IS_ADDR_V4MAPPED(&address)))
			continue;
		if (wish->gid_index < 0 ? exists(device) :
		    device->gid.gid_index == (__u32)wish->gid_index)
			offer(best, this, is_elsewhere(device) ? ELSEWHERE :
					  rank_gid(&device->gid, &wish->near));
	}
	free(entries);
}

static void offer_device(struct candidate *best, struct ibv_device *listed,
			 const struct device_wish *wish)
{
	struct candidate this = { .listed = listed };
	struct device *device = &this.device;
	int port;

	device->name = printable(ibv_get_device_name(listed));
	device->context = ibv_open_device(listed);
	this.error = device->context ? ibv_query_device(device->context, &device->attr) : errno;
	offer(best, &this, device->context && !this.error ? NO_PORT : NO_ACCESS);

	for (port = 1; port <= device->attr.phys_port_cnt; port++) {
		device->port = port;
		if ((wish->port && port != wish->port) ||
		    ibv_query_port(device->context, port, &device->port_attr))
			continue;
		offer(best, &this, OTHER_LINK);
		if (wish->link_layer && device->port_attr.link_layer != wish->link_layer)
			continue;
		offer(best, &this, PORT_DOWN);
		if (device->port_attr.state == IBV_PORT_ACTIVE) {
			offer(best, &this, NO_GID);
			offer_gids(best, &this, wish);
		}
	}
	if (device->context && best->listed != listed)
		ibv_close_device(device->context);
}

static __noreturn void explain(const struct candidate *best, const struct device_wish *wish,
			       const char *names)
{
	const struct device *device = &best->device;

	if (best->rank == NO_DEVICE && *names)
		die(EXIT_FAILURE, "no RDMA device is named '%s': give -d one of%s",
		    printable(wish->name), names);
	if (best->rank == NO_DEVICE)
		die(EXIT_FAILURE, "no RDMA device: add one with %s, and install ibverbs-providers",
		    "'rdma link add rxe0 type rxe netdev NETDEV'");
	if (best->rank == NO_ACCESS)
		die(EXIT_FAILURE, "cannot open %s: %s: check the permissions in /dev/infiniband",
		    device->name, strerror(best->error));
	if (best->rank == NO_PORT)
		die(EXIT_FAILURE, "%s has no port %d: give -i from 1 to %d",
		    device->name, wish->port, device->attr.phys_port_cnt);
	if (best->rank == OTHER_LINK)
		die(EXIT_USAGE, "--force-link: %s's link is %s, and no flag changes that: drop it",
		    device->name, wish->link_layer == IBV_LINK_LAYER_ETHERNET ? "IB" : "Ethernet");
	if (best->rank == PORT_DOWN)
		die(EXIT_FAILURE, "port %d of %s is down: %s", device->port, device->name,
		    "bring up the netdev that 'rdma link' names, and check its cable or peer");
	if (wish->ipv6)
		die(EXIT_FAILURE, "%s has no such IPv6 GID: %s", device->name,
		    "give its netdev an IPv6 address, and drop -x; or drop --ipv6");
	if (wish->gid_index >= 0)
		die(EXIT_FAILURE, "%s has no GID %d: drop -x, or pick one from 'ibv_devinfo -v'",
		    device->name, wish->gid_index);
	die(EXIT_FAILURE, "%s has no usable GID: %s", device->name,
	    "give its netdev an address with 'ip address add'");
}

void device_open(struct device *device, const struct device_wish *wish)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **listed;
	struct candidate best = {};
	char *names = "";

	netdevs_forget();
	for (listed = list; listed && *listed; listed++) {
		struct ibv_context *before = best.device.context;

		names = xasprintf("%s %s", names, printable(ibv_get_device_name(*listed)));
		if (!wish->name || !strcmp(wish->name, ibv_get_device_name(*listed)))
			offer_device(&best, *listed, wish);
		if (before && before != best.device.context)
			ibv_close_device(before);
	}
	if (best.rank < ELSEWHERE)
		explain(&best, wish, names);

	*device = best.device;
	device->global = device->port_attr.link_layer == IBV_LINK_LAYER_ETHERNET ||
			 (device->port_attr.flags & IBV_QPF_GRH_REQUIRED) || wish->gid_index >= 0;
	if (best.rank == ELSEWHERE || !if_indextoname(device->gid.ndev_ifindex, device->netdev))
		device->netdev[0] = '\0';
	if (!exists(device))
		die(EXIT_FAILURE, "GID %d of %s is %s, which its netdev lacks: drop -x",
		    wish->gid_index, device->name, gid_text(&device->gid.gid));
	ibv_free_device_list(list);
}

enum rank device_try(struct device *device, struct ibv_device *listed, int port)
{
	struct device_wish wish = { .port = port, .gid_index = -1 };
	struct candidate best = {};

	offer_device(&best, listed, &wish);
	*device = best.device;
	return best.rank;
}

__u32 device_mtu(const struct device *device)
{
	return 128U << device->port_attr.active_mtu;
}

char *gid_text(const union ibv_gid *gid)
{
	struct in6_addr address = address_of(gid);
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(&address))
		inet_ntop(AF_INET, &address.s6_addr32[3], text, sizeof(text));
	else
		inet_ntop(AF_INET6, &address, text, sizeof(text));
	return xasprintf("%s", text);
}

bool device_address(const struct device *device, struct in6_addr *address)
{
	if (device->gid.gid_type == IBV_GID_TYPE_IB)
		return false;
	*address = address_of(&device->gid.gid);
	return true;
}

socklen_t device_sockaddr(const struct device *device, const struct in6_addr *address,
			  __u16 port, struct sockaddr_storage *result)
{
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)result;
	struct sockaddr_in *v4 = (struct sockaddr_in *)result;

	memset(result, 0, sizeof(*result));
	if (IN6_IS_ADDR_V4MAPPED(address)) {
		v4->sin_family = AF_INET;
		v4->sin_port = htons(port);
		v4->sin_addr.s_addr = address->s6_addr32[3];
		return sizeof(*v4);
	}
	v6->sin6_family = AF_INET6;
	v6->sin6_port = htons(port);
	v6->sin6_addr = *address;
	if (IN6_IS_ADDR_LINKLOCAL(address))
		v6->sin6_scope_id = device->gid.ndev_ifindex;
	return sizeof(*v6);
}
