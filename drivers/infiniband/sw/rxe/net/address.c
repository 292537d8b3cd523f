// SPDX-License-Identifier: GPL-2.0
/*
 * The table of which port has which address. It mirrors ib_core's GID tables, which cannot be
 * searched without a lock that every flow would share.
 */
#include <linux/hashtable.h>
#include <linux/if_vlan.h>
#include "internal.h"

static DEFINE_HASHTABLE(rxe_addresses, 8);
/* Writers of the table and of a port's address_changes take this lock. Readers use RCU. */
static DEFINE_SPINLOCK(rxe_addresses_lock);

static void rxe_address_note_change(struct rxe_port *port)
{
	lockdep_assert_held(&rxe_addresses_lock);
	/* A reader that acquires the new count also sees the change in the table. */
	smp_store_release(&port->address_changes, port->address_changes + 1);
}

/**
 * rxe_address_hash() - enter an address in the table
 * @address: the address, filled in
 */
void rxe_address_hash(struct rxe_address *address)
{
	spin_lock(&rxe_addresses_lock);
	hash_add_rcu(rxe_addresses, &address->node, ipv6_addr_hash(&address->addr));
	rxe_address_note_change(address->port);
	spin_unlock(&rxe_addresses_lock);
}

/**
 * rxe_address_unhash() - take an address out of the table
 * @address: the address, which readers may see for another grace period
 */
void rxe_address_unhash(struct rxe_address *address)
{
	spin_lock(&rxe_addresses_lock);
	hash_del_rcu(&address->node);
	rxe_address_note_change(address->port);
	spin_unlock(&rxe_addresses_lock);
}

static bool rxe_address_is_on(const struct rxe_address *address, const struct net *net, int ifindex)
{
	return net_eq(dev_net(address->ndev), net) &&
	       (!ifindex || READ_ONCE(address->ndev->ifindex) == ifindex);
}

/**
 * rxe_address_find() - look an address up, under RCU
 * @port: the port that must have it, or NULL for any
 * @net: its namespace
 * @ifindex: its netdev, or 0 for any
 * @addr: the address, v4-mapped for IPv4
 *
 * Return: the address, or NULL.
 */
struct rxe_address *rxe_address_find(const struct rxe_port *port, const struct net *net,
				     int ifindex, const struct in6_addr *addr)
{
	struct rxe_address *address, *found = NULL;

	lockdep_assert(rcu_read_lock_held());
	hash_for_each_possible_rcu(rxe_addresses, address, node, ipv6_addr_hash(addr)) {
		if (!ipv6_addr_equal(&address->addr, addr) ||
		    !rxe_address_is_on(address, net, ifindex) || (port && address->port != port))
			continue;
		/* A port on a bond or bridge itself is preferred to a port on a member. */
		if (address->ndev == address->port->ndev)
			return address;
		found = address;
	}
	return found;
}

/**
 * rxe_address_find_nth() - look an address up in all namespaces, under RCU
 * @addr: the address, v4-mapped for IPv4
 * @nth: how many of the ports that have it to pass over
 *
 * Return: the address, or NULL.
 */
struct rxe_address *rxe_address_find_nth(const struct in6_addr *addr, unsigned int nth)
{
	struct rxe_address *address;

	lockdep_assert(rcu_read_lock_held());
	hash_for_each_possible_rcu(rxe_addresses, address, node, ipv6_addr_hash(addr))
		if (ipv6_addr_equal(&address->addr, addr) && !nth--)
			return address;
	return NULL;
}

/**
 * rxe_address_of_netdev() - find the port for a packet that names no GID, under RCU
 * @net: the namespace where the packet arrived
 * @ifindex: the netdev where it arrived
 *
 * Return: any address on that netdev, or NULL.
 */
struct rxe_address *rxe_address_of_netdev(const struct net *net, int ifindex)
{
	struct rxe_address *address;
	unsigned int bucket;

	lockdep_assert(rcu_read_lock_held());
	hash_for_each_rcu(rxe_addresses, bucket, address, node)
		if (rxe_address_is_on(address, net, ifindex))
			return address;
	return NULL;
}

/**
 * rxe_address_vlan() - tell the VLAN of an address, under RCU
 * @address: the address
 *
 * Return: the VLAN's ID, or RXE_NO_VLAN.
 */
u16 rxe_address_vlan(const struct rxe_address *address)
{
	return is_vlan_dev(address->ndev) ? vlan_dev_vlan_id(address->ndev) : RXE_NO_VLAN;
}
