/* SPDX-License-Identifier: GPL-2.0 */
/* Picks a device, a port and a GID that work. */
#ifndef DEVICE_H
#define DEVICE_H

#include <infiniband/verbs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "util.h"

/* -d, -i and -x. NULL, 0 and -1 leave the choice to us. */
struct device_wish {
	const char *name;
	int port;
	int gid_index;
	/* IPv4 is v4-mapped. A GID that equals this wins, and then one of its family. */
	struct in6_addr near;
};

struct device {
	struct ibv_context *context;
	const char *name;
	struct ibv_device_attr attr;
	struct ibv_port_attr port_attr;
	__u8 port;
	bool global;		/* packets carry the GID */
	struct ibv_gid_entry gid;
	char netdev[IF_NAMESIZE];	/* empty if it has none */
};

void device_open(struct device *device, const struct device_wish *wish);
__u32 device_mtu(const struct device *device);
/* The GID as text, in the form of its IP address. */
char *gid_text(const union ibv_gid *gid);
/* Returns false if the GID is no IP address. */
bool device_address(const struct device *device, struct in6_addr *address);
/* Returns the length. A link-local @address is taken to be on @device's netdev. */
socklen_t device_sockaddr(const struct device *device, const struct in6_addr *address,
			  __u16 port, struct sockaddr_storage *result);

#endif
