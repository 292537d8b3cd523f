// SPDX-License-Identifier: GPL-2.0
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <stdlib.h>
#include <string.h>

#include "netdev.h"
#include "nldev.h"

static struct netdev *netdevs;
static size_t netdev_count;
static struct nl_cache *addresses;

static void take_link(struct nl_object *object, void *next)
{
	struct netdev *netdev = (*(struct netdev **)next)++;
	struct rtnl_link *link = (struct rtnl_link *)object;
	__s32 namespace;

	*netdev = (struct netdev){
		.name = xasprintf("%s", rtnl_link_get_name(link)),
		.kind = xasprintf("%s", rtnl_link_get_type(link) ?: ""),
		.index = rtnl_link_get_ifindex(link),
		.master = rtnl_link_get_master(link),
		.link = rtnl_link_get_link(link),
		.link_is_elsewhere = !rtnl_link_get_link_netnsid(link, &namespace),
		.mtu = rtnl_link_get_mtu(link),
		.ethernet = rtnl_link_get_arptype(link) == ARPHRD_ETHER,
		.up = rtnl_link_get_flags(link) & IFF_UP,
		.running = rtnl_link_get_flags(link) & IFF_RUNNING,
	};
}

static void take_address(struct nl_object *object, void *data)
{
	struct rtnl_addr *address = (struct rtnl_addr *)object;
	struct netdev *netdev = data;

	netdev->routable |= rtnl_addr_get_ifindex(address) == netdev->index &&
			    rtnl_addr_get_scope(address) < RT_SCOPE_LINK;
}

static void list_netdevs(void)
{
	struct nl_sock *sock = nl_socket_alloc();
	struct nl_cache *links = NULL;
	struct netdev *netdev;
	int error;

	error = !sock ? -NLE_NOMEM : nl_connect(sock, NETLINK_ROUTE) ?:
				     rtnl_link_alloc_cache(sock, AF_UNSPEC, &links) ?:
				     rtnl_addr_alloc_cache(sock, &addresses);
	if (error)
		die(EXIT_FAILURE, "cannot list the netdevs: %s: allow netlink sockets here",
		    nl_geterror(error));
	netdev_count = nl_cache_nitems(links);
	netdevs = xcalloc(netdev_count, sizeof(*netdevs));
	netdev = netdevs;
	nl_cache_foreach(links, take_link, &netdev);
	for (netdev = netdevs; netdev < netdevs + netdev_count; netdev++)
		nl_cache_foreach(addresses, take_address, netdev);
	nl_cache_free(links);
	nl_socket_free(sock);
}

void netdevs_forget(void)
{
	while (netdev_count) {
		free(netdevs[--netdev_count].name);
		free(netdevs[netdev_count].kind);
	}
	free(netdevs);
	netdevs = NULL;
	nl_cache_free(addresses);
	addresses = NULL;
	nldevs_forget();
}

const struct netdev *netdev_next(const struct netdev *previous)
{
	const struct netdev *next;

	if (!netdevs)
		list_netdevs();
	next = previous ? previous + 1 : netdevs;
	return next < netdevs + netdev_count ? next : NULL;
}

const struct netdev *netdev_at(int index)
{
	const struct netdev *netdev = netdev_next(NULL);

	while (netdev && netdev->index != index)
		netdev = netdev_next(netdev);
	return netdev;
}

bool netdev_is_stacked(const struct netdev *netdev)
{
	static const char * const kinds[] = {
		"vlan", "macvlan", "macvtap", "ipvlan", "ipvtap", "macsec",
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(netdev->kind, kinds[i]))
			return true;
	return false;
}

const struct netdev *netdev_linked(const struct netdev *netdev)
{
	return netdev->link_is_elsewhere ? NULL : netdev_at(netdev->link);
}

static bool has_address(const struct netdev *netdev, const union ibv_gid *gid)
{
	struct nl_object *object;
	struct in6_addr wanted;
	size_t length;

	memcpy(&wanted, gid, sizeof(wanted));
	length = IN6_IS_ADDR_V4MAPPED(&wanted) ? sizeof(struct in_addr) : sizeof(wanted);
	for (object = nl_cache_get_first(addresses); object; object = nl_cache_get_next(object)) {
		struct rtnl_addr *address = (struct rtnl_addr *)object;
		struct nl_addr *local = rtnl_addr_get_local(address);

		if (rtnl_addr_get_ifindex(address) == netdev->index &&
		    local && nl_addr_get_len(local) == length &&
		    !memcmp(nl_addr_get_binary_addr(local), gid->raw + sizeof(*gid) - length, length))
			return true;
	}
	return false;
}

static bool lies_on_another_namespace(const struct netdev *netdev)
{
	for (; netdev && netdev_is_stacked(netdev); netdev = netdev_linked(netdev))
		if (netdev->link_is_elsewhere)
			return true;
	return false;
}

bool netdev_any_lies_elsewhere(void)
{
	const struct netdev *netdev = netdev_next(NULL);

	while (netdev && !lies_on_another_namespace(netdev))
		netdev = netdev_next(netdev);
	return netdev;
}

/*
 * A port has GIDs for its own netdev and for those stacked on it, in any namespace, and a GID
 * gives its netdev's index without the namespace.
 */
const struct netdev *netdev_of_gid(struct ibv_context *context, const struct ibv_gid_entry *gid)
{
	const struct nldev *device = nldev_named(ibv_get_device_name(context->device));
	const struct netdev *netdev = netdev_at(gid->ndev_ifindex);
	int own;

	if (!netdev || !device || !gid->port_num || gid->port_num > device->port_count)
		return NULL;
	own = device->ports[gid->port_num - 1].netdev;
	if (gid->gid_type != IBV_GID_TYPE_ROCE_V2 && netdev->index == own)
		return netdev;
	return has_address(netdev, &gid->gid) && (own || lies_on_another_namespace(netdev)) ?
	       netdev : NULL;
}
