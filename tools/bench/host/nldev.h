/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RDMA devices that this network namespace sees, by netlink. /sys shows those of
 * whoever mounted it, and libibverbs hides those that it cannot drive.
 */
#ifndef NLDEV_H
#define NLDEV_H

#include <sys/types.h>

#include "util.h"

struct nldev_port {
	bool active;
	int netdev;		/* the index; 0 if it has none in this namespace */
};

struct nldev {
	char *name;
	__u32 index;
	bool needs_netdev;	/* RoCE or iWARP */
	bool soft_roce;
	char *uverbs;		/* its file in /dev/infiniband; NULL if ib_uverbs does not serve it */
	dev_t uverbs_number;
	unsigned int port_count;
	struct nldev_port *ports;	/* ports[0] is port 1 */
};

struct nldevs {
	struct nldev *all;
	size_t count;
	bool exclusive;		/* a device is seen in one namespace only */
};

/* As they were at the first call. It makes the kernel load no module. */
const struct nldevs *nldevs(void);
/* NULL if there is none of that name. */
const struct nldev *nldev_named(const char *name);
/* The next call asks the kernel again. */
void nldevs_forget(void);
bool uverbs_is_loaded(void);

#endif
