// SPDX-License-Identifier: GPL-2.0
/* Keeps receives posted, on each QP or on an SRQ, in lists of --recv_post_list. */
#include <stdlib.h>
#include <string.h>

#include "endpoint.h"

struct receive {
	struct ibv_recv_wr wr;
	struct ibv_sge sge;
};

/* What waits to be posted to one queue. */
struct receive_list {
	struct receive *receives;
	__u32 count;
};

void receives_create(struct endpoint *end)
{
	const struct settings *s = end->settings;
	struct ibv_srq_init_attr init = { .attr = { .max_wr = end->receives, .max_sge = 1 } };
	size_t length = s->recv_post_list, i;
	struct receive *all;

	if (!end->receives)
		return;
	end->lists = xcalloc(receive_queues(s), sizeof(*end->lists));
	all = xcalloc(receive_queues(s) * length, sizeof(*all));
	for (i = 0; i < receive_queues(s) * length; i++) {
		if (i % length)
			all[i - 1].wr.next = &all[i].wr;
		else
			end->lists[i / length].receives = &all[i];
		all[i].wr.sg_list = &all[i].sge;
		all[i].wr.num_sge = !!end->receive_bytes;
		all[i].sge.length = end->receive_bytes;
	}
	if (s->srq) {
		end->srq = ibv_create_srq(end->pd, &init);
		if (!end->srq)
			endpoint_refused(end, "cannot create the SRQ", 0);
	}
}

void receives_fill(struct endpoint *end, __u32 queue)
{
	__u32 slot;

	for (slot = 0; slot < end->receives; slot++)
		receives_post(end, queue, slot);
}

void receives_post(struct endpoint *end, __u32 queue, __u32 slot)
{
	struct receive_list *list = &end->lists[queue];
	struct receive *receive = &list->receives[list->count++];
	const __u8 *buffer = receive_slot(end, queue, slot);
	struct ibv_recv_wr *bad;
	int error;

	receive->wr.wr_id = ID_RECEIVE | (__u64)queue << ID_QP_SHIFT | slot;
	receive->sge.addr = (uintptr_t)buffer;
	receive->sge.lkey = region_of(end, buffer)->lkey;
	if (receive->wr.next)
		return;
	list->count = 0;
	error = end->srq ? ibv_post_srq_recv(end->srq, &list->receives->wr, &bad) :
			   ibv_post_recv(end->qps[queue], &list->receives->wr, &bad);
	if (error)
		die(EXIT_FAILURE, "cannot post a receive: %s: see dmesg", strerror(error));
}

void receives_destroy(struct endpoint *end)
{
	if (end->srq)
		endpoint_released(end, "the SRQ", ibv_destroy_srq(end->srq));
	if (end->lists)
		free(end->lists->receives);
	free(end->lists);
}
