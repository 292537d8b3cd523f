// SPDX-License-Identifier: GPL-2.0
/* Puts a netdev in IP multicast groups, without which the stack would drop their packets. */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include "net.h"

/**
 * rxe_gid_to_addr() - convert a destination GID to an IP address
 * @gid: its 16 bytes
 * @addr: the result, v4-mapped for IPv4
 *
 * The GID of an IPv4 group is its v4-mapped address, or that with a prefix such as ff0e.
 */
void rxe_gid_to_addr(const u8 *gid, struct in6_addr *addr)
{
	memcpy(addr, gid, sizeof(*addr));
	if (ipv6_addr_is_multicast(addr) && !addr->s6_addr32[1] &&
	    addr->s6_addr32[2] == htonl(0xffff) && ipv4_is_multicast(addr->s6_addr32[3]))
		addr->s6_addr32[0] = 0;
}

static int rxe_group_join_ipv4(struct net_device *ndev, struct rxe_group *group)
{
	struct in_device *in_dev = __in_dev_get_rtnl(ndev);
	__be32 addr = group->addr.s6_addr32[3];
	const struct ip_mc_list *entry;

	if (!in_dev)
		return 0;
	/* This does not report a failed allocation, so look for the new entry. */
	ip_mc_inc_group(in_dev, addr);
	entry = rtnl_dereference(in_dev->mc_list);
	while (entry && entry->multiaddr != addr)
		entry = rtnl_dereference(entry->next_rcu);
	if (!entry)
		return -ENOMEM;
	group->ipv4 = in_dev_get(ndev);
	return 0;
}

/**
 * rxe_group_join() - have a port's netdev join a group
 * @port: the port
 * @group: the membership, with its address set
 *
 * A netdev that lacks the group's address family is no error, because the group can still have
 * senders on this device.
 *
 * Context: Takes the RTNL.
 * Return: 0 or -ENOMEM.
 */
int rxe_group_join(struct rxe_port *port, struct rxe_group *group)
{
	int err = 0;

	group->ipv4 = NULL;
	group->ipv6 = NULL;
	rtnl_lock();
	if (ipv6_addr_v4mapped(&group->addr)) {
		err = rxe_group_join_ipv4(port->ndev, group);
	} else if (IS_ENABLED(CONFIG_IPV6)) {
		err = ipv6_dev_mc_inc(port->ndev, &group->addr);
		group->ipv6 = err ? NULL : in6_dev_get(port->ndev);
	}
	rtnl_unlock();
	return err == -ENOMEM ? err : 0;
}

/**
 * rxe_group_leave() - undo rxe_group_join()
 * @port: the port
 * @group: the membership
 *
 * A netdev that has changed namespace has new IP state, whose memberships are not ours to drop.
 *
 * Context: Takes the RTNL.
 */
void rxe_group_leave(struct rxe_port *port, struct rxe_group *group)
{
	rtnl_lock();
	if (group->ipv4) {
		if (group->ipv4 == __in_dev_get_rtnl(port->ndev))
			ip_mc_dec_group(group->ipv4, group->addr.s6_addr32[3]);
		in_dev_put(group->ipv4);
	} else if (IS_ENABLED(CONFIG_IPV6) && group->ipv6) {
		if (group->ipv6 == __in6_dev_get(port->ndev))
			ipv6_dev_mc_dec(port->ndev, &group->addr);
		in6_dev_put(group->ipv6);
	}
	rtnl_unlock();
}
