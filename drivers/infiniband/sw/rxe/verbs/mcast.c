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
	bool joined;	/* the netdev is in the IP group on its account */
	struct rcu_head rcu;
};

enum rxe_verdict rxe_mcast_arrive(struct rxe_dev *dev, const struct rxe_path *path,
				  struct rxe_burst *burst)
{
	enum rxe_verdict verdict = RXE_LOST;
	struct membership *member;

	hash_for_each_possible_rcu(dev->memberships, member, node,
				   ipv6_addr_hash(&path->dest)) {
		enum rxe_verdict one;

		if (!ipv6_addr_equal(&member->group, &path->dest))
			continue;
		/* Once one member has it, it must not be sent again. */
		one = rxe_qp_arrive(member->qp, path, burst);
		if (verdict != RXE_DONE)
			verdict = one;
		if (verdict >= RXE_WAIT && burst->sender)
			break;
	}
	return verdict;
}

/*
 * Packets reach us through the IP stack, so the netdev must be in the group.
 * Where it lacks that family, the group has only this device's own senders.
 */
static int set_joined(struct net_device *ndev, struct membership *member, bool join)
{
	const struct in6_addr *group = &member->group;
	struct in_device *in_dev;
	int err = 0;

	rtnl_lock();
	in_dev = __in_dev_get_rtnl(ndev);
	if (!ipv6_addr_v4mapped(group) && IS_ENABLED(CONFIG_IPV6))
		err = join ? ipv6_dev_mc_inc(ndev, group) : ipv6_dev_mc_dec(ndev, group);
	else if (!ipv6_addr_v4mapped(group) || !in_dev)
		err = -EAFNOSUPPORT;
	else if (join)
		ip_mc_inc_group(in_dev, group->s6_addr32[3]);
	else
		ip_mc_dec_group(in_dev, group->s6_addr32[3]);
	rtnl_unlock();
	member->joined = join && !err;
	return err == -ENOMEM ? err : 0;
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
	err = set_joined(dev->port.ndev, member, true);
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

	if (member->joined)
		set_joined(dev->port.ndev, member, false);
	kfree_rcu(member, rcu);
	return 0;
}

const struct ib_device_ops rxe_mcast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
