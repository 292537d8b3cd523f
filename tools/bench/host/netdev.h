/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The netdevs of this network namespace, by netlink, as they were at the first call.
 * /sys/class/net has those of whoever mounted it, and names and indices recur elsewhere.
 */
#ifndef NETDEV_H
#define NETDEV_H

#include <infiniband/verbs.h>

#include "util.h"

struct netdev {
	char *name;
	char *kind;		/* as in 'ip link add type KIND'; "" for a NIC */
	int index;
	int master;
	int link;		/* the index of a veth's peer, or of the netdev below; else 0 */
	bool link_is_elsewhere;	/* that index is one of another namespace */
	unsigned int mtu;
	bool ethernet, up, running;
	bool routable;		/* it has an address that is not link-local */
};

/* The next call asks the kernel again, about the RDMA devices too. */
void netdevs_forget(void);
/* The first if @previous is NULL, and NULL after the last. */
const struct netdev *netdev_next(const struct netdev *previous);
/* NULL if there is none. */
const struct netdev *netdev_at(int index);
/* Whether it lies on another, as a VLAN or a macvlan does. */
bool netdev_is_stacked(const struct netdev *netdev);
/* Its peer, or the one below; NULL if there is none in this namespace. */
const struct netdev *netdev_linked(const struct netdev *netdev);
/* Whether any lies on a netdev of another namespace. */
bool netdev_any_lies_elsewhere(void);
/* The one that has a GID's address; NULL if there is none in this namespace. */
const struct netdev *netdev_of_gid(struct ibv_context *context, const struct ibv_gid_entry *gid);

#endif
