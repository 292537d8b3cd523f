// SPDX-License-Identifier: GPL-2.0
/* Connections that come and go through rdma_cm. */
#include <rdma/rdma_cma.h>
#include <unistd.h>

#include "stress.h"

#define CM_PORT		18700
#define WARM_UP		20
/* Far less than the QPs of a short run take, and 0.4 KiB a round of a long one. */
#define SLACK_KIB	2048

struct cm_end {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *id;
	struct end end;
};

static struct rdma_cm_id *await(struct cm_end *cm, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	OK(rdma_get_cm_event(cm->channel, &event));
	if (event->event != type)
		fail("%s (%d), not %s", rdma_event_str(event->event), event->status,
		     rdma_event_str(type));
	id = event->id;
	OK(rdma_ack_cm_event(event));
	return id;
}

/* rdma_cm has a context of its own, which it keeps while the listener lives. */
static void create_qp(struct cm_end *cm, struct ibv_pd *pd)
{
	struct ibv_cq *cq = MUST(ibv_create_cq(pd->context, 4, NULL, NULL, 0));
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC,
	};

	OK(rdma_create_qp(cm->id, pd, &init));
	cm->end = (struct end){ .conf = CONF(), .qp = cm->id->qp, .scq = cq };
}

static void hang_up(struct cm_end *cm)
{
	rdma_destroy_qp(cm->id);
	OK(ibv_destroy_cq(cm->end.scq));
	OK(rdma_destroy_id(cm->id));
}

static void connect_and_write(struct cm_end *client, struct cm_end *server,
			      struct sockaddr *address, struct buf *from, struct buf *to)
{
	struct rdma_conn_param param = { .retry_count = 7 };
	struct wr wr = wr_make(IBV_WR_RDMA_WRITE, from, 0, to, 0, from->len);

	OK(rdma_create_id(client->channel, &client->id, NULL, RDMA_PS_TCP));
	OK(rdma_resolve_addr(client->id, NULL, address, patience_ms));
	await(client, RDMA_CM_EVENT_ADDR_RESOLVED);
	OK(rdma_resolve_route(client->id, patience_ms));
	await(client, RDMA_CM_EVENT_ROUTE_RESOLVED);
	create_qp(client, from->mr->pd);
	OK(rdma_connect(client->id, &param));
	server->id = await(server, RDMA_CM_EVENT_CONNECT_REQUEST);
	create_qp(server, to->mr->pd);
	OK(rdma_accept(server->id, &param));
	await(client, RDMA_CM_EVENT_ESTABLISHED);
	await(server, RDMA_CM_EVENT_ESTABLISHED);

	buf_fill(from, 0, from->len);
	model_copy(to, 0, from, 0, from->len);
	run_wr(&client->end, &wr, IBV_WC_SUCCESS);
	buf_check(to, 0, to->len);

	OK(rdma_disconnect(client->id));
	await(server, RDMA_CM_EVENT_DISCONNECTED);
	OK(rdma_disconnect(server->id));
	await(client, RDMA_CM_EVENT_DISCONNECTED);
	hang_up(client);
	hang_up(server);
}

static long kernel_kib(void)
{
	FILE *file = MUST(fopen("/proc/meminfo", "r"));
	long kib, sum = 0;
	char line[128];

	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "SUnreclaim: %ld", &kib) == 1 ||
		    sscanf(line, "VmallocUsed: %ld", &kib) == 1)
			sum += kib;
	fclose(file);
	return sum;
}

TEST(reconnecting_leaks_nothing)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(CM_PORT) };
	struct cm_end client = { MUST(rdma_create_event_channel()), NULL, {} };
	struct cm_end server = { MUST(rdma_create_event_channel()), NULL, {} };
	struct rdma_cm_id *listener;
	struct buf *from, *to;
	unsigned int round;
	long before = 0;
	__u64 start;

	memcpy(&address.sin_addr, dev_b.gid.raw + 12, sizeof(address.sin_addr));
	OK(rdma_create_id(server.channel, &listener, NULL, RDMA_PS_TCP));
	OK(rdma_bind_addr(listener, (struct sockaddr *)&address));
	OK(rdma_listen(listener, 1));
	from = buf_new(MUST(ibv_alloc_pd(listener->verbs)), 9000);
	to = buf_new(MUST(ibv_alloc_pd(listener->verbs)), 9000);

	for (round = 0; round < WARM_UP + 5 * rounds; round++) {
		doing("round %u", round);
		if (round == WARM_UP)
			before = kernel_kib();
		connect_and_write(&client, &server, (struct sockaddr *)&address, from, to);
	}
	/* KASAN keeps freed memory for a while; that kernel has kmemleak instead. */
	if (!access("/sys/kernel/debug/kmemleak", F_OK))
		return;
	for (start = now_ms(); kernel_kib() - before > SLACK_KIB; settle())
		if (!keep_waiting(start))
			fail("the kernel has grown by %ld KiB", kernel_kib() - before);
}
