// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "connect.h"
#include "tick.h"

void endpoint_refused(const struct endpoint *end, const char *what, size_t pinned)
{
	int error = errno;
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if ((error == ENOMEM || error == EPERM) && limit.rlim_cur < pinned + MIB)
		die(EXIT_FAILURE, "%s: %zu KiB must be locked, and the memlock limit is %llu KiB: %s",
		    what, pinned / 1024, (__u64)limit.rlim_cur / 1024,
		    "raise it with 'ulimit -l' or in limits.conf, or lower -s or -q");
	die(EXIT_FAILURE, "%s: %s on %s: check -c, and lower -q, -t, -r or -s", what,
	    strerror(error), end->device->name);
}

void endpoint_released(const struct endpoint *end, const char *what, int error)
{
	if (error)
		die(EXIT_FAILURE, "cannot destroy %s: %s on %s: see dmesg", what, strerror(error),
		    end->device->name);
	tick_check();
}

static void create_cq(struct endpoint *end)
{
	const struct settings *s = end->settings;
	const struct device *device = end->device;
	__u64 entries = (__u64)s->qps * (end->active ? s->tx_depth : 1) +
			(__u64)receive_queues(s) * end->receives;

	if (entries > (__u64)device->attr.max_cqe)
		die(EXIT_USAGE, "the queues need a CQ of %llu entries, and %s's limit is %d: %s",
		    entries, device->name, device->attr.max_cqe, "lower -q, -t or -r");
	if (s->events) {
		end->channel = ibv_create_comp_channel(device->context);
		if (!end->channel)
			endpoint_refused(end, "cannot create a completion channel", 0);
	}
	end->cq = ibv_create_cq(device->context, entries, NULL, end->channel, s->comp_vector);
	if (!end->cq)
		endpoint_refused(end, "cannot create the CQ", 0);
}

static struct ibv_qp *create_qp(struct endpoint *end)
{
	const struct settings *s = end->settings;
	struct ibv_qp_init_attr init = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.qp_type = qp_type(s),
		.cap = { end->active ? s->tx_depth : 1, MAX(end->receives, 1), 1, 1,
			 s->inline_size },
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = end->device->port,
		.pkey_index = s->pkey_index,
		.qkey = UD_QKEY,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};
	struct ibv_qp *qp = ibv_create_qp(end->pd, &init);

	if (!qp)
		endpoint_refused(end, "cannot create a QP", 0);
	if (verb_fetches(s))
		attr.qp_access_flags = s->verb == VERB_READ ? IBV_ACCESS_REMOTE_READ :
							      IBV_ACCESS_REMOTE_ATOMIC;
	errno = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX |
			      (s->connection == CONNECTION_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
	if (errno)
		endpoint_refused(end, "cannot initialize a QP", 0);
	return qp;
}

void endpoint_create(struct endpoint *end, const struct device *device,
		     const struct settings *settings, bool is_client)
{
	bool both_ways = both_send(settings);
	bool leads = is_leader(settings, is_client);
	__u32 qp;

	*end = (struct endpoint){
		.device = device,
		.settings = settings,
		.is_client = is_client,
		.active = leads || both_ways,
		.passive = !leads || both_ways,
		.qps = xcalloc(settings->qps, sizeof(*end->qps)),
		.own.gid = device->gid.gid,
		.own.lid = device->port_attr.lid,
		.own.qpns = xcalloc(settings->qps, sizeof(*end->own.qpns)),
	};
	if (getrandom(&end->own.psn, sizeof(end->own.psn), GRND_INSECURE) < 0)
		end->own.psn = getpid();
	end->own.psn &= 0xffffff;

	end->pd = ibv_alloc_pd(device->context);
	if (!end->pd)
		endpoint_refused(end, "cannot allocate a PD", 0);
	if (end->passive && uses_receives(settings))
		end->receives = receive_depth(settings);
	create_cq(end);
	buffers_create(end);
	receives_create(end);
	for (qp = 0; qp < settings->qps; qp++) {
		end->qps[qp] = create_qp(end);
		end->own.qpns[qp] = end->qps[qp]->qp_num;
		if (qp < receive_queues(settings))
			receives_fill(end, qp);
		tick_check();
	}
}

void endpoint_destroy(struct endpoint *end)
{
	__u32 i;

	if (end->group_socket)
		multicast_leave(end);
	for (i = 0; i < end->settings->qps; i++)
		endpoint_released(end, "a QP", ibv_destroy_qp(end->qps[i]));
	for (i = 0; i < end->ah_count; i++)
		endpoint_released(end, "an address handle", ibv_destroy_ah(end->ahs[i]));
	receives_destroy(end);
	buffers_destroy(end);
	endpoint_released(end, "the CQ", ibv_destroy_cq(end->cq));
	if (end->channel)
		endpoint_released(end, "a channel", ibv_destroy_comp_channel(end->channel));
	endpoint_released(end, "the PD", ibv_dealloc_pd(end->pd));
	free(end->qps);
	free(end->ahs);
	free(end->own.qpns);
	free(end->own.rkeys);
	free(end->peer.qpns);
	free(end->peer.rkeys);
	*end = (struct endpoint){ .device = end->device, .settings = end->settings };
}
