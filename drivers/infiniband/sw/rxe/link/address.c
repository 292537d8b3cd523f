// SPDX-License-Identifier: GPL-2.0
/*
 * Which port owns which address. This mirrors ib_core's GID tables, which
 * cannot be searched without a lock that every flow would share.
 */
#include <linux/hashtable.h>
#include <linux/if_vlan.h>
#include "link.h"

static DEFINE_HASHTABLE(addresses, 8);
static DEFINE_SPINLOCK(addresses_lock);	/* writers only */

static void note_change(struct rxe_port *port)
{
	/* Pairs with rxe_local_is_open(), whose search then sees the change. */
	smp_store_release(&port->address_changes, port->address_changes + 1);
}

/* The caller holds @ndev until a grace period after rxe_address_remove(). */
struct rxe_address *rxe_address_add(struct rxe_port *port, struct net_device *ndev,
				    const struct in6_addr *addr)
{
	struct rxe_listener *listener = rxe_listener_get(ndev);
	struct rxe_address *address;

	if (IS_ERR(listener))
		return ERR_CAST(listener);
	address = kmalloc(sizeof(*address), GFP_KERNEL);
	if (!address || (ipv6_addr_v4mapped(addr) && rxe_listener_add_ipv4(listener, port))) {
		kfree(address);
		rxe_listener_put(listener);
		return ERR_PTR(-ENOMEM);
	}
	address->addr = *addr;
	address->ndev = ndev;
	address->port = port;
	address->listener = listener;

	spin_lock(&addresses_lock);
	hash_add_rcu(addresses, &address->node, ipv6_addr_hash(addr));
	note_change(port);
	spin_unlock(&addresses_lock);
	return address;
}

void rxe_address_remove(struct rxe_address *address)
{
	spin_lock(&addresses_lock);
	hash_del_rcu(&address->node);
	note_change(address->port);
	spin_unlock(&addresses_lock);
	rxe_listener_put(address->listener);
	kfree_rcu(address, rcu);
}

static bool is_on(const struct rxe_address *address, const struct net *net,
		  int ifindex)
{
	return net_eq(dev_net(address->ndev), net) &&
	       (!ifindex || READ_ONCE(address->ndev->ifindex) == ifindex);
}

/* A NULL @port or a zero @ifindex matches any. */
struct rxe_address *rxe_address_find(const struct rxe_port *port,
				     const struct net *net, int ifindex,
				     const struct in6_addr *addr)
{
	struct rxe_address *address, *found = NULL;

	hash_for_each_possible_rcu(addresses, address, node, ipv6_addr_hash(addr)) {
		if (!ipv6_addr_equal(&address->addr, addr) ||
		    !is_on(address, net, ifindex) || (port && address->port != port))
			continue;
		/* A link on a bond or bridge itself beats one on a member. */
		if (address->ndev == address->port->ndev)
			return address;
		found = address;
	}
	return found;
}

/* In any namespace. Under RCU. */
bool rxe_address_exists(const struct in6_addr *addr)
{
	const struct rxe_address *address;

	hash_for_each_possible_rcu(addresses, address, node, ipv6_addr_hash(addr))
		if (ipv6_addr_equal(&address->addr, addr))
			return true;
	return false;
}

/* Any address of a netdev: multicast names none of ours. */
struct rxe_address *rxe_address_of_netdev(const struct net *net, int ifindex)
{
	struct rxe_address *address;
	unsigned int bucket;

	hash_for_each_rcu(addresses, bucket, address, node)
		if (is_on(address, net, ifindex))
			return address;
	return NULL;
}

u16 rxe_address_vlan(const struct rxe_address *address)
{
	return is_vlan_dev(address->ndev) ? vlan_dev_vlan_id(address->ndev) :
					    RXE_NO_VLAN;
}
