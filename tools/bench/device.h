/* SPDX-License-Identifier: GPL-2.0 */
/* Picks a device, a port and a GID that work. */
#ifndef DEVICE_H
#define DEVICE_H

#include <infiniband/verbs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "util.h"

/* The greater, the better. Below ELSEWHERE, they say how far a port got. */
enum rank {
	NO_DEVICE,
	NO_ACCESS,
	NO_PORT,
	OTHER_LINK,
	PORT_DOWN,
	NO_GID,
	ELSEWHERE,	/* usable, but its netdev is in another network namespace */
	USABLE,
	LINK_LOCAL,
	GLOBAL_IPV6,
	IPV4,
	SAME_FAMILY,
	SAME_ADDRESS,
};

/* -d, -i and -x. NULL, 0 and -1 leave the choice to us. */
struct device_wish {
	const char *name;
	int port;
	int gid_index;
	bool ipv6;		/* no IPv4 GID will do */
	__u8 link_layer;	/* only that will do, unless it is 0 */
	/* IPv4 is v4-mapped. A GID that equals this wins, and then one of its family. */
	struct in6_addr near;
	const char *source;	/* of a client's connection to its server, or NULL */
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
/* One port and its best GID, as far as that got. The caller closes any context. */
enum rank device_try(struct device *device, struct ibv_device *listed, int port);
__u32 device_mtu(const struct device *device);
/* The GID as text, in the form of its IP address. */
char *gid_text(const union ibv_gid *gid);
/* Returns false if the GID is no IP address. */
bool device_address(const struct device *device, struct in6_addr *address);
/* Returns the length. A link-local @address is taken to be on @device's netdev. */
socklen_t device_sockaddr(const struct device *device, const struct in6_addr *address,
			  __u16 port, struct sockaddr_storage *result);

#endif
