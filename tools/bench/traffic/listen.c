// SPDX-License-Identifier: GPL-2.0
/* Where a server waits for its client. */
#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dial.h"
#include "session.h"
#include "tick.h"

struct listeners {
	__u16 port;
	size_t count;
	struct pollfd *fds;
	char **names;
};

static void set_option(int fd, int level, int option, int value)
{
	setsockopt(fd, level, option, &value, sizeof(value));
}

/* One that is @known to be this machine's may still be in IPv6's check for duplicates. */
static void listen_at(struct listeners *all, const struct sockaddr *address, socklen_t length,
		      bool known)
{
	char name[NI_MAXHOST] = "";
	size_t i;
	int fd;

	getnameinfo(address, length, name, sizeof(name), NULL, 0, NI_NUMERICHOST);
	for (i = 0; i < all->count; i++)
		if (!strcmp(all->names[i], name))
			return;

	fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0) {
		set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
		set_option(fd, IPPROTO_IP, IP_FREEBIND, known);
		/* So that "::" takes IPv4 too. */
		if (address->sa_family == AF_INET6)
			set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	}
	if (fd < 0 || bind(fd, address, length) || listen(fd, 1))
		die(EXIT_FAILURE, "cannot listen on port %u of %s (%m): %s", all->port,
		    printable(name), "choose another with -p, or another address with --bind");

	all->fds = xrealloc(all->fds, all->count + 1, sizeof(*all->fds));
	all->names = xrealloc(all->names, all->count + 1, sizeof(*all->names));
	all->fds[all->count] = (struct pollfd){ fd, POLLIN, 0 };
	all->names[all->count++] = printable(name);
}

/* A RoCE GID is one address of its netdev. Any other kind stands for all of them. */
static void listen_at_gid(struct listeners *all, const struct device *device,
			  const struct ifaddrs *interfaces)
{
	struct sockaddr_storage name;
	const struct ifaddrs *at;
	struct in6_addr own;

	for (at = interfaces; at && device->gid.ndev_ifindex; at = at->ifa_next) {
		struct in6_addr address = ip_of(at->ifa_addr);

		if (IN6_IS_ADDR_UNSPECIFIED(&address) ||
		    (device_address(device, &own) && !IN6_ARE_ADDR_EQUAL(&address, &own)) ||
		    if_nametoindex(at->ifa_name) != device->gid.ndev_ifindex)
			continue;
		listen_at(all, (struct sockaddr *)&name,
			  device_sockaddr(device, &address, all->port, &name), true);
	}
}

static void listen_at_port(struct listeners *all, struct device *device,
			   const struct ifaddrs *interfaces)
{
	int i;

	for (i = 0; i < device->port_attr.gid_tbl_len; i++)
		if (!ibv_query_gid_ex(device->context, device->port, i, &device->gid, 0))
			listen_at_gid(all, device, interfaces);
}

static void listen_at_device(struct listeners *all, struct ibv_device *listed,
			     const struct device_wish *wish, const struct ifaddrs *interfaces)
{
	struct device device = { .context = ibv_open_device(listed) };
	int port;

	if (!device.context)
		return;
	if (ibv_query_device(device.context, &device.attr))
		device.attr.phys_port_cnt = 0;
	for (port = 1; port <= device.attr.phys_port_cnt; port++) {
		device.port = port;
		if ((!wish->port || port == wish->port) &&
		    !ibv_query_port(device.context, port, &device.port_attr) &&
		    device.port_attr.state == IBV_PORT_ACTIVE &&
		    (!wish->link_layer || device.port_attr.link_layer == wish->link_layer))
			listen_at_port(all, &device, interfaces);
	}
	ibv_close_device(device.context);
}

/* Without a name, the address that the client calls will choose among the devices. */
static void listen_at_devices(struct listeners *all, const struct device_wish *wish)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **listed;
	struct ifaddrs *interfaces;

	if (!list || getifaddrs(&interfaces))
		die(EXIT_FAILURE, "cannot list the devices' addresses (%m): name one with --bind");
	for (listed = list; *listed; listed++)
		if (!wish->name || !strcmp(wish->name, ibv_get_device_name(*listed)))
			listen_at_device(all, *listed, wish, interfaces);
	freeifaddrs(interfaces);
	ibv_free_device_list(list);
	if (!all->count)
		die(EXIT_FAILURE, "%s has no IP address in this network namespace: %s",
		    wish->name ? printable(wish->name) : "the RDMA device",
		    "name one to listen on with --bind");
}

static int accept_first(const struct listeners *all)
{
	size_t i;
	int fd;

	for (;;) {
		poll(all->fds, all->count, -1);
		tick_check();
		for (i = 0; i < all->count; i++) {
			fd = try_accept(all->fds[i].fd);
			if (fd >= 0)
				return fd;
		}
	}
}

int await_client(const struct device_wish *wish, const char *address, __u16 port)
{
	struct listeners all = { .port = port };
	size_t i;
	int fd;

	if (address) {
		struct addrinfo *found = resolve(address, port);

		listen_at(&all, found->ai_addr, found->ai_addrlen, false);
		freeaddrinfo(found);
	} else {
		listen_at_devices(&all, wish);
	}
	printf("Waiting for a client on port %u of", port);
	for (i = 0; i < all.count; i++)
		printf("%s %s", i ? "," : "", all.names[i]);
	putchar('\n');

	fd = accept_first(&all);
	for (i = 0; i < all.count; i++) {
		close(all.fds[i].fd);
		free(all.names[i]);
	}
	free(all.fds);
	free(all.names);
	return fd;
}
