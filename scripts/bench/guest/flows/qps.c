// SPDX-License-Identifier: GPL-2.0
/*
 * Flows that are RC QPs.
 *
 * All of a QP's messages land in one buffer. They come from a source whose words
 * count upwards, each message from a little further on. So any word of the buffer
 * tells which message wrote it last, and progress is read from the data itself,
 * packet by packet, whatever the driver and the verb.
 */
#include <sys/epoll.h>
#include <sys/mman.h>

#include "end.h"
#include "flows.h"

/* In words. It is odd, so that a misplaced packet does not pass for another message. */
#define SHIFT		17
/* Messages before the source repeats. */
#define PERIOD		1024
#define WORD		sizeof(__u32)
#define BATCH		64
/*
 * Between two looks at the CQ. A driver may move a whole message within the call that
 * posts it, and a long run of posts would then pass for a QP's wait.
 */
#define POSTS		8

struct qp_flow {
	struct flow flow;
	struct end *ends[ENDS];
	__u32 *target;
	__u64 posted;
};

/* A QP is in line once for each free place in its queue. */
static struct {
	struct qp_flow *qps[MAX_FLOWS * MAX_DEPTH];
	__u64 head;
	__u64 tail;
} line;

static struct qp_flow *qps;
static unsigned int qp_count;
static struct ibv_mr *source, *targets;
static struct ibv_comp_channel *channel;
static struct ibv_cq *cqs[ENDS];

/* Messages are numbered from 1, and a buffer starts as if message 0 had come. */
static __u32 *message(__u64 number)
{
	return (__u32 *)source->addr + number % PERIOD * SHIFT;
}

/* The message that wrote @word: the latest that is complete, or one that is outstanding. */
static __u64 writer(const struct qp_flow *qp, size_t word)
{
	__u32 value = __atomic_load_n(&qp->target[word], __ATOMIC_RELAXED);
	__u32 shift = value - word;
	__u64 done = qp->flow.messages;
	__u64 number = done + (shift / SHIFT - done) % PERIOD;

	if (shift % SHIFT || shift / SHIFT >= PERIOD || number > qp->posted)
		fail("wrong data: QP %td has %#x in word %zu after %llu messages",
		     qp - qps, value, word, done);
	return number;
}

/* By the last word of each packet. */
static __u64 progress(struct flow *flow)
{
	__u64 packets = 0;

	for (size_t end = PACKET; end <= settings.size; end += PACKET)
		packets += writer((struct qp_flow *)flow, end / WORD - 1);
	return packets * PACKET;
}

void qps_check(void)
{
	for (unsigned int i = 0; i < qp_count; i++)
		for (size_t word = 0; word < settings.size / WORD; word++)
			writer(&qps[i], word);
}

static void post(struct qp_flow *qp)
{
	uintptr_t from = (uintptr_t)message(++qp->posted), to = (uintptr_t)qp->target;
	struct ibv_sge sge = {
		.addr = settings.read ? to : from,
		.length = settings.size,
		.lkey = (settings.read ? targets : source)->lkey,
	};
	struct ibv_send_wr *bad, wr = {
		.wr_id = qp - qps,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = settings.read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma.remote_addr = settings.read ? from : to,
		.wr.rdma.rkey = (settings.read ? source : targets)->rkey,
	};

	/* The QP may have failed since its last completion was polled. */
	if (ibv_post_send(qp->ends[CLIENT]->qp, &wr, &bad)) {
		CHECK_EQ(end_state(qp->ends[CLIENT]), IBV_QPS_ERR);
		qp->flow.dead = true;
	}
}

static void join_line(struct qp_flow *qp)
{
	line.qps[line.tail++ % ARRAY_SIZE(line.qps)] = qp;
}

bool qps_post(void)
{
	for (int i = 0; i < POSTS && line.head != line.tail; i++) {
		struct qp_flow *qp = line.qps[line.head++ % ARRAY_SIZE(line.qps)];

		if (!qp->flow.dead)
			post(qp);
	}
	return line.head != line.tail;
}

static void complete(const struct ibv_wc *wc)
{
	struct qp_flow *qp = &qps[wc->wr_id];

	if (wc->status != IBV_WC_SUCCESS) {
		qp->flow.dead = true;
		return;
	}
	flow_completed(&qp->flow);
	/* This fails unless all of the message is there. */
	progress(&qp->flow);
	join_line(qp);
}

static void take_completions(struct handler *handler)
{
	struct ibv_wc wcs[BATCH];
	struct ibv_cq *cq;
	void *context;
	int n;

	OK(ibv_get_cq_event(channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	OK(ibv_req_notify_cq(cq, 0));
	while ((n = ibv_poll_cq(cq, BATCH, wcs)) > 0)
		for (int i = 0; i < n; i++)
			complete(&wcs[i]);
	OK(n);
}

static struct ibv_mr *new_region(struct dev *dev, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	CHECK(memory != MAP_FAILED);
	return MUST(ibv_reg_mr(dev->pd, memory, size, IBV_ACCESS_LOCAL_WRITE |
			       IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ));
}

static void connect_qp(struct qp_flow *qp, struct dev *devs)
{
	for (int end = 0; end < ENDS; end++) {
		struct conf conf = {
			.type = IBV_QPT_RC, .mtu = PACKET, .depth = settings.depth, .sges = 1,
			.access = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
			.timeout = 14, .retry = 7, .rnr_retry = FOREVER, .rnr_timer = RNR_640_US,
			.rd_atomic = MAX_DEPTH, .scq = cqs[end], .rcq = cqs[end],
		};

		qp->ends[end] = end_new(&devs[end], conf);
	}
	end_connect(qp->ends[CLIENT], end_address(qp->ends[SERVER]));
	end_connect(qp->ends[SERVER], end_address(qp->ends[CLIENT]));
}

void qps_connect(struct flow **flows, unsigned int count)
{
	static struct handler handler = { take_completions };
	static struct dev devs[ENDS];
	size_t words = settings.size / WORD;

	for (int end = 0; end < ENDS; end++)
		dev_open(&devs[end], dev_find(settings.places[end].device), false);
	channel = MUST(ibv_create_comp_channel(devs[CLIENT].ctx));
	cqs[CLIENT] = MUST(ibv_create_cq(devs[CLIENT].ctx, count * settings.depth, NULL,
					 channel, 0));
	cqs[SERVER] = MUST(ibv_create_cq(devs[SERVER].ctx, 1, NULL, NULL, 0));
	OK(ibv_req_notify_cq(cqs[CLIENT], 0));
	watch(channel->fd, EPOLLIN, &handler);

	source = new_region(&devs[settings.read ? SERVER : CLIENT],
			    (words + PERIOD * SHIFT) * WORD);
	targets = new_region(&devs[settings.read ? CLIENT : SERVER], count * words * WORD);
	for (size_t word = 0; word < source->length / WORD; word++)
		message(0)[word] = word;

	qps = MUST(calloc(count, sizeof(*qps)));
	qp_count = count;
	for (unsigned int i = 0; i < count; i++) {
		qps[i].flow.progress = progress;
		qps[i].target = memcpy((__u32 *)targets->addr + i * words, message(0),
				       settings.size);
		connect_qp(&qps[i], devs);
		flows[i] = &qps[i].flow;
	}
	for (unsigned int i = 0; i < count * settings.depth; i++)
		join_line(&qps[i % count]);
}
