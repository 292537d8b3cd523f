/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RXE_AH_H
#define RXE_AH_H

#include "device.h"

/* What a datagram's entry names by number. Constant, and freed under RCU. */
struct rxe_destination {
	struct rxe_path path;
	const struct ib_pd *pd;
	struct rcu_head rcu;
};

struct rxe_ah {
	struct ib_ah ibah;
	struct rdma_ah_attr attr;
	u32 number;
};

static inline struct rxe_ah *to_rxe_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct rxe_ah, ibah);
}

int rxe_path_resolve(struct rxe_dev *dev, const struct rdma_ah_attr *attr,
		     struct rxe_path *path);
void rxe_group_address(const union ib_gid *gid, struct in6_addr *addr);

#endif
