// SPDX-License-Identifier: GPL-2.0
#include <infiniband/verbs.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "nldev.h"

static struct nldevs known;
static bool listed;

static struct nlattr *attribute(struct nl_msg *answer, int type)
{
	return nlmsg_find_attr(nlmsg_hdr(answer), 0, type);
}

/* These give 0 and "" for one that is absent. */
static __u32 number(struct nl_msg *answer, int type)
{
	struct nlattr *found = attribute(answer, type);

	return !found ? 0 : nla_len(found) == 1 ? nla_get_u8(found) : nla_get_u32(found);
}

static const char *text(struct nl_msg *answer, int type)
{
	struct nlattr *found = attribute(answer, type);

	return found ? nla_get_string(found) : "";
}

static int take_mode(struct nl_msg *answer, void *list)
{
	((struct nldevs *)list)->exclusive = !number(answer, RDMA_NLDEV_SYS_ATTR_NETNS_MODE);
	return NL_OK;
}

static int take_device(struct nl_msg *answer, void *data)
{
	const char *protocol = text(answer, RDMA_NLDEV_ATTR_DEV_PROTOCOL);
	unsigned int ports = number(answer, RDMA_NLDEV_ATTR_PORT_INDEX);
	bool roce = !strcmp(protocol, "roce");
	struct nldevs *list = data;

	list->all = xrealloc(list->all, list->count + 1, sizeof(*list->all));
	list->all[list->count++] = (struct nldev){
		.name = xasprintf("%s", text(answer, RDMA_NLDEV_ATTR_DEV_NAME)),
		.index = number(answer, RDMA_NLDEV_ATTR_DEV_INDEX),
		.needs_netdev = roce || !strcmp(protocol, "iw"),
		/* Only ib_uverbs names the driver. Until it does, this is the best sign. */
		.soft_roce = roce && !attribute(answer, RDMA_NLDEV_ATTR_FW_VERSION),
		.port_count = ports,
		.ports = xcalloc(ports, sizeof(struct nldev_port)),
	};
	return NL_OK;
}

static int take_port(struct nl_msg *answer, void *data)
{
	unsigned int port = number(answer, RDMA_NLDEV_ATTR_PORT_INDEX);
	struct nldev *device = data;

	/* A switch has a port 0. */
	if (port >= 1 && port <= device->port_count)
		device->ports[port - 1] = (struct nldev_port){
			.active = number(answer, RDMA_NLDEV_ATTR_PORT_STATE) == IBV_PORT_ACTIVE,
			.netdev = number(answer, RDMA_NLDEV_ATTR_NDEV_INDEX),
		};
	return NL_OK;
}

static int take_uverbs(struct nl_msg *answer, void *data)
{
	struct nldev *device = data;

	device->uverbs = xasprintf("%s", text(answer, RDMA_NLDEV_ATTR_CHARDEV_NAME));
	device->uverbs_number = nla_get_u64(attribute(answer, RDMA_NLDEV_ATTR_CHARDEV));
	device->soft_roce = number(answer, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID) == RDMA_DRIVER_RXE;
	return NL_OK;
}

/* @device is the subject, or NULL. Returns 0 or an error of libnl. */
static int ask(int command, int flags, const struct nldev *device, nl_recvmsg_msg_cb_t take,
	       void *data)
{
	struct nl_msg *request = nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);
	struct nl_sock *sock = nl_socket_alloc();
	int error = request && sock ? nl_connect(sock, NETLINK_RDMA) : -NLE_NOMEM;

	if (!error && device)
		error = nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, device->index);
	if (!error && command == RDMA_NLDEV_CMD_GET_CHARDEV)
		error = nla_put_string(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
	if (!error) {
		nl_socket_disable_auto_ack(sock);
		nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, take, data);
		error = nl_send_auto(sock, request);
	}
	if (error >= 0)
		error = nl_recvmsgs_default(sock);
	nlmsg_free(request);
	nl_socket_free(sock);
	return error;
}

bool uverbs_is_loaded(void)
{
	return !access("/sys/class/infiniband_verbs", F_OK);
}

static void list_devices(struct nldevs *list)
{
	int error = ask(RDMA_NLDEV_CMD_SYS_GET, 0, NULL, take_mode, list) ?:
		    ask(RDMA_NLDEV_CMD_GET, NLM_F_DUMP, NULL, take_device, list);
	struct nldev *device;

	if (error)
		die(EXIT_FAILURE, "cannot list the RDMA devices: %s: allow netlink sockets here",
		    nl_geterror(error));
	/* These fail for a device that is leaving, which is then one that nothing serves. */
	for (device = list->all; device < list->all + list->count; device++) {
		ask(RDMA_NLDEV_CMD_PORT_GET, NLM_F_DUMP, device, take_port, device);
		if (uverbs_is_loaded())
			ask(RDMA_NLDEV_CMD_GET_CHARDEV, 0, device, take_uverbs, device);
	}
}

const struct nldevs *nldevs(void)
{
	/* The folder comes with ib_core, in every namespace. */
	if (!listed && !access("/sys/class/infiniband", F_OK))
		list_devices(&known);
	listed = true;
	return &known;
}

void nldevs_forget(void)
{
	while (known.count) {
		struct nldev *device = &known.all[--known.count];

		free(device->name);
		free(device->uverbs);
		free(device->ports);
	}
	listed = false;
}

const struct nldev *nldev_named(const char *name)
{
	const struct nldevs *list = nldevs();
	size_t i;

	for (i = 0; i < list->count; i++)
		if (!strcmp(list->all[i].name, name))
			return &list->all[i];
	return NULL;
}
