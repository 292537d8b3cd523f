// SPDX-License-Identifier: GPL-2.0
/* Address handles, and the paths that they and connected QPs stand for. */
#include <net/route.h>
#include <rdma/ib_cache.h>
#include "verbs.h"

#define SL_PRIORITY	7

/* Check @attr, and give its path and the link that it takes. */
int rxe_ah_resolve(struct rxe_engine *engine, const struct rdma_ah_attr *attr,
		   struct rxe_path *path, const struct rxe_link **link)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	struct net_device *ndev;

	if (rdma_ah_get_port_num(attr) != RXE_PORT ||
	    !(rdma_ah_get_ah_flags(attr) & IB_AH_GRH) || !grh->sgid_attr)
		return -EINVAL;

	*path = (struct rxe_path){
		.flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK,
		.hop_limit = grh->hop_limit,
		.traffic_class = grh->traffic_class,
		/* RoCE's SL is an 802.1p priority. Without one, do as IP_TOS does. */
		.priority = rdma_ah_get_sl(attr) & SL_PRIORITY ?:
			    rt_tos2priority(grh->traffic_class),
	};
	memcpy(&path->source, grh->sgid_attr->gid.raw, sizeof(path->source));
	rxe_gid_to_addr(grh->dgid.raw, &path->dest);
	path->ipv4 = ipv6_addr_v4mapped(&path->dest);
	path->multicast = path->ipv4 ? ipv4_is_multicast(path->dest.s6_addr32[3]) :
				       ipv6_addr_is_multicast(&path->dest);
	/* A group of the other family can still have members on this device. */
	if (path->ipv4 != ipv6_addr_v4mapped(&path->source) && !path->multicast)
		return -EINVAL;

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(grh->sgid_attr);
	if (!IS_ERR(ndev)) {
		path->net = dev_net(ndev);
		path->ifindex = READ_ONCE(ndev->ifindex);
		*link = rxe_link_choose(engine, path);
	}
	rcu_read_unlock();
	return PTR_ERR_OR_ZERO(ndev);
}

static int rxe_ah_destroy(struct ib_ah *ibah, u32 how)
{
	struct xarray *table = &to_rxe_engine(ibah->device)->destinations;
	struct rxe_destination *to;
	unsigned long flags;

	xa_lock_irqsave(table, flags);
	to = __xa_erase(table, to_rxe_ah(ibah)->number);
	xa_unlock_irqrestore(table, flags);
	kfree_rcu(to, rcu);
	return 0;
}

static int rxe_ah_create(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	gfp_t gfp = init->flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL_ACCOUNT : GFP_ATOMIC;
	struct rxe_destination *to = kmalloc(sizeof(*to), gfp);
	struct rxe_dev *dev = to_rxe_dev(ibah->device);
	struct rxe_create_ah_resp response = {};
	struct rxe_ah *ah = to_rxe_ah(ibah);
	unsigned long flags;
	int err;

	if (!to)
		return -ENOMEM;
	to->pd = ibah->pd;
	err = rxe_inject_verb(ibah->device, RXE_VERB_CREATE_AH, udata, 0) ?:
	      rxe_ah_resolve(&dev->engine, init->ah_attr, &to->path, &to->link);
	if (!err) {
		xa_lock_irqsave(&dev->engine.destinations, flags);
		/* Number 0 would make the provider put an address in the entry instead. */
		if (__xa_alloc_cyclic(&dev->engine.destinations, &ah->number, to,
				      XA_LIMIT(1, RXE_MAX_OBJECTS), &dev->next_ah, gfp) < 0)
			err = -ENOMEM;
		xa_unlock_irqrestore(&dev->engine.destinations, flags);
	}
	if (err) {
		kfree(to);
		return err;
	}

	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL;
	response.ah_num = ah->number;
	err = rxe_respond(udata, &response, sizeof(response));
	if (err)
		rxe_ah_destroy(ibah, 0);
	return err;
}

static int rxe_ah_query(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_rxe_ah(ibah)->attr;
	return 0;
}

const struct ib_device_ops rxe_ah_ops = {
	.create_ah = rxe_ah_create,
	.create_user_ah = rxe_ah_create,
	.destroy_ah = rxe_ah_destroy,
	.query_ah = rxe_ah_query,
	INIT_RDMA_OBJ_SIZE(ib_ah, rxe_ah, ibah),
};
