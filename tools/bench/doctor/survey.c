// SPDX-License-Identifier: GPL-2.0
/* Which RDMA devices there are, and which of them serve this network namespace. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "doctor.h"
#include "host/machine.h"

static bool has_gid_here(struct ibv_context *context, unsigned int number)
{
	struct ibv_port_attr port;
	struct ibv_gid_entry gid;
	int i;

	if (ibv_query_port(context, number, &port))
		return false;
	for (i = 0; i < port.gid_tbl_len; i++)
		if (!ibv_query_gid_ex(context, number, i, &gid, 0) && netdev_of_gid(context, &gid))
			return true;
	return false;
}

bool port_is_here(const struct rdma_device *rdma, struct ibv_context *context, unsigned int number)
{
	return !rdma->kernel->needs_netdev || rdma->kernel->ports[number - 1].netdev ||
	       (context && netdev_any_lies_elsewhere() && has_gid_here(context, number));
}

static struct ibv_device *find_listed(struct ibv_device **list, const char *name)
{
	while (list && *list && strcmp(ibv_get_device_name(*list), name))
		list++;
	return list ? *list : NULL;
}

/* Returns whether a port that serves this namespace is active. */
static bool survey_device(struct rdma_device *rdma, struct ibv_device **list)
{
	const struct nldev *kernel = rdma->kernel;
	struct ibv_context *context;
	struct ibv_device_attr attr;
	unsigned int number;
	bool works = false;

	rdma->name = kernel->name;
	rdma->netdev = kernel->soft_roce ? netdev_at(kernel->ports[0].netdev) : NULL;
	rdma->listed = find_listed(list, rdma->name);
	context = rdma->listed ? ibv_open_device(rdma->listed) : NULL;
	rdma->open_error = context ? 0 : rdma->listed && errno ? errno : ENODEV;
	for (number = 1; number <= kernel->port_count; number++) {
		if (!port_is_here(rdma, context, number))
			continue;
		rdma->here = true;
		works |= kernel->ports[number - 1].active;
	}
	if (context) {
		rdma->strict = !ibv_query_device(context, &attr) && is_strict(kernel, &attr);
		ibv_close_device(context);
	}
	return works;
}

void survey_devices(struct survey *survey)
{
	/* Without ib_uverbs, asking libibverbs would make the kernel load it. */
	struct ibv_device **list = uverbs_is_loaded() ? ibv_get_device_list(NULL) : NULL;
	const struct nldevs *found = nldevs();
	bool others_work = false;
	size_t i;

	*survey = (struct survey){
		.devices = xcalloc(found->count, sizeof(*survey->devices)),
		.count = found->count,
	};
	for (i = 0; i < survey->count; i++) {
		struct rdma_device *rdma = &survey->devices[i];
		bool works;

		rdma->kernel = &found->all[i];
		works = survey_device(rdma, list);
		if (rdma->kernel->soft_roce)
			survey->soft_links += rdma->here;
		else
			others_work |= works;
	}
	survey->soft_fault = others_work && !survey->soft_links ? WARNING : PROBLEM;
}
