// SPDX-License-Identifier: GPL-2.0
/* The group of -g, which on RoCEv2 is an IP group. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "connect.h"

/* 239.192.0.0/14 and ff15::/16 are for an organization's and a site's own use. */
#define IPV4_GROUPS	0xefc00000
#define IPV4_MASK	0x0003ffff
#define IPV6_GROUPS	0xff150000

union ibv_gid multicast_group(const struct endpoint *end)
{
	/* The member's is random, so that two measurements on one network do not meet. */
	__u32 psn = sends_to_group(end) ? end->peer.psn : end->own.psn;
	struct in6_addr own, group = {};
	union ibv_gid gid;
	bool ipv4;

	ipv4 = device_address(end->device, &own) && IN6_IS_ADDR_V4MAPPED(&own);
	if (*end->settings->mgid) {
		inet_pton(AF_INET6, end->settings->mgid, &group);
	} else if (ipv4) {
		group.s6_addr32[2] = htonl(0xffff);
		group.s6_addr32[3] = htonl(IPV4_GROUPS | (psn & IPV4_MASK));
	} else {
		group.s6_addr32[0] = htonl(IPV6_GROUPS);
		group.s6_addr32[3] = htonl(psn);
	}
	memcpy(&gid, &group, sizeof(gid));
	if (IN6_IS_ADDR_V4MAPPED(&group) != ipv4)
		die(EXIT_USAGE, "-M %s and the GID %s are of different IP versions: change -M or -x",
		    gid_text(&gid), gid_text(&end->own.gid));
	return gid;
}

void multicast_join(struct endpoint *end)
{
	struct group_req request = { .gr_interface = end->device->gid.ndev_ifindex };
	union ibv_gid gid = multicast_group(end);
	struct in6_addr group;
	int family, fd;

	memcpy(&group, &gid, sizeof(group));
	device_sockaddr(end->device, &group, 0, &request.gr_group);
	family = request.gr_group.ss_family;
	/* With other drivers, attaching does not join the IP group. */
	fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && !setsockopt(fd, family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6,
				   MCAST_JOIN_GROUP, &request, sizeof(request)))
		errno = ibv_attach_mcast(end->qps[0], &gid, 0);
	if (errno)
		die(EXIT_FAILURE, "%s cannot join the group %s (%m): choose another with -M",
		    end->device->name, gid_text(&gid));
	end->group_socket = fd;
	end->group = gid;
}

void multicast_leave(struct endpoint *end)
{
	errno = ibv_detach_mcast(end->qps[0], &end->group, 0);
	if (errno)
		die(EXIT_FAILURE, "%s cannot leave its group (%m): see dmesg", end->device->name);
	close(end->group_socket);
}
