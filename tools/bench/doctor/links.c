// SPDX-License-Identifier: GPL-2.0
/* Which RDMA devices there are, and where a soft-RoCE link could go. */
#include <glob.h>
#include <ifaddrs.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "host/files.h"
#include "host/machine.h"

#define DEVICES		"/sys/class/infiniband"
#define NEW_NETDEV	"roce0"

static bool has_active_port(const struct rdma_device *rdma)
{
	const char *state;
	int port;

	for (port = 1; (state = first_line("%s/ports/%d/state", rdma->folder, port)); port++)
		if (strstr(state, "ACTIVE"))
			return true;
	return false;
}

void survey_devices(struct survey *survey)
{
	bool others_work = false;
	glob_t folders = {};
	size_t i;

	glob(DEVICES "/*", 0, NULL, &folders);
	*survey = (struct survey){
		.devices = xcalloc(folders.gl_pathc, sizeof(*survey->devices)),
		.count = folders.gl_pathc,
	};
	for (i = 0; i < survey->count; i++) {
		struct rdma_device *rdma = &survey->devices[i];

		rdma->folder = folders.gl_pathv[i];
		rdma->name = basename(rdma->folder);
		rdma->parent = soft_roce_netdev(rdma->folder);
		if (rdma->parent)
			survey->soft_links++;
		else
			others_work |= has_active_port(rdma);
	}
	survey->soft_fault = others_work && !survey->soft_links ? WARNING : PROBLEM;
}

static bool takes_a_link(const struct ifaddrs *netdev)
{
	const struct sockaddr_ll *link = (const struct sockaddr_ll *)netdev->ifa_addr;

	return link && link->sll_family == AF_PACKET && link->sll_hatype == ARPHRD_ETHER &&
	       strcmp(first_line("/sys/class/net/%s/uevent", netdev->ifa_name) ?: "",
		      "DEVTYPE=vlan");
}

static bool is_routable(const struct sockaddr *address)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;

	return address && (address->sa_family == AF_INET ||
			   (address->sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr)));
}

/* A carrier counts most, and then an address. */
static int merit(const struct ifaddrs *netdev, const struct ifaddrs *all)
{
	bool addressed = false;

	for (; all; all = all->ifa_next)
		addressed |= !strcmp(all->ifa_name, netdev->ifa_name) && is_routable(all->ifa_addr);
	return 2 * !!(netdev->ifa_flags & IFF_RUNNING) + addressed;
}

/* The first of the best; NULL if none would do. */
static const char *choose_netdev(void)
{
	struct ifaddrs *all, *this, *best = NULL;

	if (getifaddrs(&all))
		return NULL;
	for (this = all; this; this = this->ifa_next)
		if (takes_a_link(this) && (!best || merit(this, all) > merit(best, all)))
			best = this;
	return best ? best->ifa_name : NULL;
}

static const char *unused_name(void)
{
	int i = 0;

	while (!access(xasprintf(DEVICES "/rxe%d", i), F_OK))
		i++;
	return xasprintf("rxe%d", i);
}

char *add_link_command(const char *name, const char *netdev)
{
	return as_root("rdma link add %s type rxe netdev %s", quoted(name), quoted(netdev));
}

void check_links(const struct survey *survey)
{
	const struct rdma_device *rdma;
	const char *list = "", *netdev;

	for (rdma = survey->devices; rdma < survey->devices + survey->count; rdma++)
		if (rdma->parent)
			list = xasprintf("%s%s%s on %s", list, *list ? ", " : "", rdma->name,
					 rdma->parent);
	if (*list) {
		finding(FINE, "link", NULL, "%s", list);
		return;
	}
	netdev = choose_netdev();
	if (netdev)
		finding(survey->soft_fault, "link", add_link_command(unused_name(), netdev),
			"there is no soft-RoCE link");
	else
		finding(survey->soft_fault, "link",
			then(as_root("ip link add " NEW_NETDEV " up mtu 9000 type dummy"),
			     add_link_command(unused_name(), NEW_NETDEV)),
			"there is no soft-RoCE link, nor an Ethernet netdev: %s",
			"a dummy serves within this machine");
}
