// SPDX-License-Identifier: GPL-2.0
/* Multicast groups of UD QPs. */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include "ah.h"
#include "qp.h"

struct membership {
	struct hlist_node node;
	struct in6_addr group;
	struct rxe_qp *qp;
	/* Held: the netdev's IP state that is in the group on its account, if any. */
	struct in_device *ipv4;
	struct inet6_dev *ipv6;
	struct rcu_head rcu;
};

enum rxe_verdict rxe_mcast_arrive(struct rxe_dev *dev, const struct rxe_path *path,
				  struct rxe_burst *burst)
{
	enum rxe_verdict verdict = RXE_LOST;
	struct membership *member;
	bool wanted = false;

	hash_for_each_possible_rcu(dev->memberships, member, node,
				   ipv6_addr_hash(&path->dest)) {
		enum rxe_verdict one;

		if (!ipv6_addr_equal(&member->group, &path->dest))
			continue;
		wanted = true;
		/* Once one member has it, it must not be sent again. */
		one = rxe_qp_arrive(member->qp, path, burst);
		if (verdict != RXE_DONE)
			verdict = one;
		if (verdict >= RXE_WAIT && burst->sender)
			break;
	}
	if (!wanted && !burst->sender)
		rxe_count(&dev->port.shared, RXE_CNT_DROP_NO_QP);
	return verdict;
}

static int join_ipv4(struct net_device *ndev, struct membership *member)
{
	struct in_device *in_dev = __in_dev_get_rtnl(ndev);
	__be32 group = member->group.s6_addr32[3];
	const struct ip_mc_list *entry;

	if (!in_dev)
		return 0;
	/* It does not say whether it had the memory. */
	ip_mc_inc_group(in_dev, group);
	entry = rtnl_dereference(in_dev->mc_list);
	while (entry && entry->multiaddr != group)
		entry = rtnl_dereference(entry->next_rcu);
	if (!entry)
		return -ENOMEM;
	member->ipv4 = in_dev_get(ndev);
	return 0;
}

/*
 * Packets reach us through the IP stack, so the netdev must be in the group.
 * Where it lacks that family, the group has only this device's own senders.
 */
static int join_ip(struct net_device *ndev, struct membership *member)
{
	int err = 0;

	rtnl_lock();
	if (ipv6_addr_v4mapped(&member->group)) {
		err = join_ipv4(ndev, member);
	} else if (IS_ENABLED(CONFIG_IPV6)) {
		err = ipv6_dev_mc_inc(ndev, &member->group);
		member->ipv6 = err ? NULL : in6_dev_get(ndev);
	}
	rtnl_unlock();
	return err == -ENOMEM ? err : 0;
}

/* A netdev that has been moved has new IP state, whose groups are others'. */
static void leave_ip(struct net_device *ndev, struct membership *member)
{
	rtnl_lock();
	if (member->ipv4) {
		if (member->ipv4 == __in_dev_get_rtnl(ndev))
			ip_mc_dec_group(member->ipv4, member->group.s6_addr32[3]);
		in_dev_put(member->ipv4);
	} else if (IS_ENABLED(CONFIG_IPV6) && member->ipv6) {
		if (member->ipv6 == __in6_dev_get(ndev))
			ipv6_dev_mc_dec(ndev, &member->group);
		in6_dev_put(member->ipv6);
	}
	rtnl_unlock();
}

static struct membership *find(struct rxe_qp *qp, const struct in6_addr *group)
{
	struct membership *member;

	hash_for_each_possible(qp->dev->memberships, member, node, ipv6_addr_hash(group))
		if (member->qp == qp && ipv6_addr_equal(&member->group, group))
			return member;
	return NULL;
}

static int join(struct rxe_qp *qp, const struct in6_addr *group)
{
	struct rxe_dev *dev = qp->dev;
	struct membership *member;
	u32 members = 0;
	int err;

	hash_for_each_possible(dev->memberships, member, node, ipv6_addr_hash(group))
		members += ipv6_addr_equal(&member->group, group);
	if (members == RXE_MAX_GROUP_MEMBERS || dev->nr_memberships == RXE_MAX_MEMBERSHIPS)
		return -ENOMEM;
	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return -ENOMEM;
	member->group = *group;
	member->qp = qp;
	err = join_ip(dev->port.ndev, member);
	if (err) {
		kfree(member);
		return err;
	}
	hash_add_rcu(dev->memberships, &member->node, ipv6_addr_hash(group));
	dev->nr_memberships++;
	return 0;
}

static int attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct rxe_qp *qp = to_rxe_qp(ibqp);
	struct in6_addr group;
	int err;

	rxe_group_address(gid, &group);
	mutex_lock(&qp->dev->lock);
	/* ib_core counts each success, and expects as many detaches. */
	err = find(qp, &group) ? -EEXIST : join(qp, &group);
	mutex_unlock(&qp->dev->lock);
	return err;
}

static int detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct rxe_qp *qp = to_rxe_qp(ibqp);
	struct rxe_dev *dev = qp->dev;
	struct membership *member;
	struct in6_addr group;

	rxe_group_address(gid, &group);
	mutex_lock(&dev->lock);
	member = find(qp, &group);
	if (member) {
		hash_del_rcu(&member->node);
		dev->nr_memberships--;
	}
	mutex_unlock(&dev->lock);
	if (!member)
		return -EINVAL;

	leave_ip(dev->port.ndev, member);
	kfree_rcu(member, rcu);
	return 0;
}

const struct ib_device_ops rxe_mcast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
