/* SPDX-License-Identifier: GPL-2.0 */
/* A device, and the limits that it advertises. */
#ifndef RXE_DEVICE_H
#define RXE_DEVICE_H

#include <linux/hashtable.h>
#include <linux/rhashtable-types.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>
#include "../link/link.h"

#define RXE_PORT		1
#define RXE_MAX_OBJECTS		(1 << 20)	/* of each kind */
#define RXE_MAX_WR		(1 << 20)
#define RXE_MAX_CQE		(1 << 20)
#define RXE_MAX_FAST_PAGES	4096
#define RXE_MAX_GIDS		1024
#define RXE_MAX_MEMBERSHIPS	8192
#define RXE_MAX_GROUP_MEMBERS	64		/* each gets its copy in one run */

/* The kinds of object that no table of numbers bounds. */
enum rxe_quota {
	RXE_QUOTA_PD,
	RXE_QUOTA_CQ,
	RXE_QUOTA_SRQ,
	RXE_QUOTA_MR,
	RXE_QUOTA_MW,
	RXE_NR_QUOTAS
};

struct rxe_dev {
	struct ib_device ibdev;
	struct rxe_port port;
	struct list_head node;	/* among all devices, for its whole life */
	bool active;		/* as last announced; under the RTNL */
	bool leaving;		/* it is being taken from its users */
	u32 port_caps;		/* that modify_port sets; under lock */
	struct mutex lock;	/* also guards changes to the memberships */
	atomic_t used[RXE_NR_QUOTAS];

	/* The data path reads these under RCU. */
	struct xarray qps;
	struct xarray ahs;
	struct rhashtable keys;
	DECLARE_HASHTABLE(memberships, 6);
	u32 next_qpn;
	u32 next_ah;
	u32 nr_memberships;
};

struct rxe_pd {
	struct ib_pd ibpd;
};

struct rxe_ucontext {
	struct ib_ucontext ibcontext;
};

/* Short work that follows an interrupt or a post, and work that may be long. */
extern struct workqueue_struct *rxe_bh_wq;
extern struct workqueue_struct *rxe_wq;
/* Page faults allocate and may never end, so they share a queue with nothing. */
extern struct workqueue_struct *rxe_paging_wq;

static inline struct rxe_dev *to_rxe_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct rxe_dev, ibdev);
}

static inline int rxe_quota_take(struct rxe_dev *dev, enum rxe_quota kind)
{
	return atomic_add_unless(&dev->used[kind], 1, RXE_MAX_OBJECTS) ? 0 : -ENOMEM;
}

static inline void rxe_quota_give(struct rxe_dev *dev, enum rxe_quota kind)
{
	atomic_dec(&dev->used[kind]);
}

static inline int rxe_respond(struct ib_udata *udata, const void *response,
			      size_t size)
{
	return udata->outlen < size ? -EINVAL :
				      ib_copy_to_udata(udata, (void *)response, size);
}

int rxe_device_add(const char *name, struct net_device *ndev);
void rxe_device_follow_netdev(struct rxe_dev *dev);
void rxe_devices_forget_routes(const struct net *net);

/* Each file supplies the verbs of its own object. */
extern const struct ib_device_ops rxe_ah_ops;
extern const struct ib_device_ops rxe_cq_ops;
extern const struct ib_device_ops rxe_mcast_ops;
extern const struct ib_device_ops rxe_mr_ops;
extern const struct ib_device_ops rxe_mw_ops;
extern const struct ib_device_ops rxe_odp_ops;
extern const struct ib_device_ops rxe_post_ops;
extern const struct ib_device_ops rxe_qp_ops;
extern const struct ib_device_ops rxe_qp_modify_ops;
extern const struct ib_device_ops rxe_qp_query_ops;
extern const struct ib_device_ops rxe_queue_ops;
extern const struct ib_device_ops rxe_srq_ops;
extern const struct ib_device_ops rxe_stats_ops;

#endif
