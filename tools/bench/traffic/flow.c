// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "flow.h"
#include "tick.h"

#define POLL_BATCH	32
/* As in perftest, small messages share a completion unless -Q says otherwise. */
#define SMALL_BYTES	8192
#define SMALL_CQ_MOD	100

void flow_init(struct flow *flow, struct endpoint *end)
{
	const struct settings *s = end->settings;

	*flow = (struct flow){
		.end = end,
		.queues = xcalloc(s->qps, sizeof(*flow->queues)),
		.wrs = xcalloc(s->post_list, sizeof(*flow->wrs)),
		.sges = xcalloc(s->post_list, sizeof(*flow->sges)),
	};
	if (s->latency && end->is_client)
		flow->round_trips = xcalloc(MAX_ROUND_TRIPS, sizeof(*flow->round_trips));
	if (end->channel)
		fcntl(end->channel->fd, F_SETFL, O_NONBLOCK);
}

void flow_destroy(struct flow *flow)
{
	free(flow->queues);
	free(flow->wrs);
	free(flow->sges);
	free(flow->round_trips);
	*flow = (struct flow){};
}

__u64 flow_longest_leg(const struct endpoint *end, __u32 bytes)
{
	const struct settings *s = end->settings;
	__u64 count = s->latency ? MAX_ROUND_TRIPS : INT64_MAX / MAX_QPS;

	if (!s->verify)
		return count;
	/* What finds no receive is lost, unless RC repeats it. */
	if (s->connection != CONNECTION_RC)
		count = (receive_depth(s) - (s->recv_post_list - 1)) / (s->srq ? s->qps : 1);
	return MIN(count, end->span / slot_stride(bytes));
}

__u32 flow_cq_mod(const struct settings *s, __u32 bytes)
{
	return s->cq_mod ?: bytes <= SMALL_BYTES && !s->latency ? MIN(SMALL_CQ_MOD, s->tx_depth) : 1;
}

static bool polls_memory(const struct settings *s)
{
	return s->latency && s->verb == VERB_WRITE && !s->immediate;
}

static bool echoes(const struct flow *flow)
{
	return is_ping_pong(flow->end->settings) && !flow->end->is_client;
}

static enum ibv_wr_opcode opcode_of(const struct settings *s)
{
	static const enum ibv_wr_opcode opcodes[] = {
		[VERB_SEND] = IBV_WR_SEND,
		[VERB_WRITE] = IBV_WR_RDMA_WRITE,
		[VERB_READ] = IBV_WR_RDMA_READ,
		[VERB_ATOMIC] = IBV_WR_ATOMIC_FETCH_AND_ADD,
	};

	if (s->immediate)
		return IBV_WR_RDMA_WRITE_WITH_IMM;
	if (s->atomic_type == CMP_AND_SWAP)
		return IBV_WR_ATOMIC_CMP_AND_SWP;
	/* The number tells the receiver which pattern to expect after a loss. */
	if (s->verify && s->connection != CONNECTION_RC)
		return IBV_WR_SEND_WITH_IMM;
	return opcodes[s->verb];
}

static void prepare_requests(struct flow *flow)
{
	const struct settings *s = flow->end->settings;
	__u32 i;

	for (i = 0; i < s->post_list; i++) {
		flow->sges[i] = (struct ibv_sge){ .length = flow->leg.bytes };
		flow->wrs[i] = (struct ibv_send_wr){
			.opcode = opcode_of(s),
			.sg_list = &flow->sges[i],
			.num_sge = 1,
		};
	}
}

static void prepare_queue(struct flow *flow, __u32 qp, __u64 goal)
{
	const struct endpoint *end = flow->end;

	flow->queues[qp] = (struct queue){
		.goal = goal,
		.lkey = end->active ? region_of(end, end->local + qp * end->span)->lkey : 0,
		.rkey = end->peer.rkeys ? end->peer.rkeys[qp] : end->peer.rkey,
		.remote_qpn = sends_to_group(end) ? MULTICAST_QPN : end->peer.qpns[qp],
		.ah = end->ahs ? end->ahs[qp % end->ah_count] : NULL,
	};
	/* So that each comparison holds, and each swap is made. */
	if (end->passive && end->settings->atomic_type == CMP_AND_SWAP)
		*(__u64 *)(end->target + qp * end->span) = flow->leg.first;
}

void flow_prepare(struct flow *flow, const struct leg *leg)
{
	const struct endpoint *end = flow->end;
	const struct settings *s = end->settings;
	__u64 goal = end->active && !s->latency ? leg->count : 0;
	__u32 qp;

	flow->leg = *leg;
	for (qp = 0; qp < s->qps; qp++)
		prepare_queue(flow, qp, goal);
	flow->goal = goal * s->qps;
	flow->completed = 0;
	flow->received = 0;
	flow->answered = 0;
	flow->ping_ns = 0;
	flow->message_ns = settings_message_ns(s, leg->bytes);
	flow->due_ns = 0;
	flow->released = 0;
	flow->credit = 0;
	flow->cq_mod = flow_cq_mod(s, leg->bytes);
	prepare_requests(flow);

	if (s->verify) {
		verify_prepare(flow);
	} else if (polls_memory(s)) {
		flow->mark = 1;
		flow->awaited = 1;
		end->target[leg->bytes - 1] = 0;
	}
}

static void aim(const struct flow *flow, struct ibv_send_wr *wr, __u32 qp, __u64 index)
{
	const struct endpoint *end = flow->end;
	const struct queue *queue = &flow->queues[qp];
	size_t offset = slot_offset(flow, qp, index);
	__u64 number = flow->leg.first + index;

	wr->sg_list->addr = (uintptr_t)end->local + offset;
	wr->sg_list->lkey = queue->lkey;
	wr->imm_data = htobe32(number);
	if (queue->ah) {
		wr->wr.ud.ah = queue->ah;
		wr->wr.ud.remote_qpn = queue->remote_qpn;
		wr->wr.ud.remote_qkey = UD_QKEY;
	} else if (end->settings->verb == VERB_ATOMIC) {
		wr->wr.atomic.remote_addr = end->peer.target + slot_offset(flow, qp, 0);
		wr->wr.atomic.rkey = queue->rkey;
		wr->wr.atomic.compare_add = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? number : 1;
		wr->wr.atomic.swap = number + 1;
	} else {
		wr->wr.rdma.remote_addr = end->peer.target + offset;
		wr->wr.rdma.rkey = queue->rkey;
	}
}

static void post_list(struct flow *flow, __u32 qp, __u32 count)
{
	const struct settings *s = flow->end->settings;
	int flags = flow->leg.bytes <= s->inline_size ? IBV_SEND_INLINE : 0;
	struct queue *queue = &flow->queues[qp];
	struct ibv_send_wr *wr, *bad;
	int error;

	for (wr = flow->wrs; wr < flow->wrs + count; wr++) {
		bool last = wr + 1 == flow->wrs + count;

		aim(flow, wr, qp, queue->posted++);
		wr->next = last ? NULL : wr + 1;
		wr->wr_id = (__u64)qp << ID_QP_SHIFT | ++queue->unsignaled;
		wr->send_flags = flags;
		/* Only a completion frees room for the next list. */
		if (queue->unsignaled == flow->cq_mod || queue->posted == queue->goal ||
		    (last && queue->unsignaled + s->post_list > s->tx_depth)) {
			wr->send_flags |= IBV_SEND_SIGNALED;
			queue->unsignaled = 0;
		}
	}
	error = ibv_post_send(flow->end->qps[qp], flow->wrs, &bad);
	if (error)
		die(EXIT_FAILURE, "cannot post a request: %s: see dmesg", strerror(error));
}

/* Each QP gets a list in turn, so that all are busy together. */
static bool post_round(struct flow *flow)
{
	const struct settings *s = flow->end->settings;
	bool posted = false;
	__u32 qp;

	for (qp = 0; qp < s->qps; qp++) {
		const struct queue *queue = &flow->queues[qp];
		__u64 count = MIN(queue->goal - queue->posted, s->post_list);

		if (count && queue->posted - queue->completed + count <= s->tx_depth) {
			post_list(flow, qp, count);
			posted = true;
		}
	}
	return posted;
}

static bool is_due(struct flow *flow)
{
	if (flow->due_ns && now_ns() < flow->due_ns)
		return false;
	flow->due_ns = 0;
	return true;
}

/*
 * The same under a rate limit. A burst goes when the time for all of it has
 * passed, so that not even a short run exceeds the rate.
 */
static bool post_paced(struct flow *flow)
{
	const struct settings *s = flow->end->settings;
	__u32 tries;

	if (!flow->credit && flow->released < flow->goal) {
		flow->credit = MIN(flow->goal - flow->released, burst_size(s));
		flow->released += flow->credit;
		flow->due_ns = flow->start_ns + (__u64)(flow->released * flow->message_ns);
	}
	if (!flow->credit || !is_due(flow))
		return false;
	for (tries = 0; tries < s->qps; tries++) {
		__u32 qp = flow->next_qp++ % s->qps;
		const struct queue *queue = &flow->queues[qp];
		__u64 count = MIN(MIN(queue->goal - queue->posted, s->post_list), flow->credit);

		if (count && queue->posted - queue->completed + count <= s->tx_depth) {
			post_list(flow, qp, count);
			flow->credit -= count;
			return true;
		}
	}
	return false;
}

/* The time is up. What is unsignaled needs one more request to complete it. */
static void wind_down(struct flow *flow)
{
	__u32 qp;

	flow->leg.limit_ns = 0;
	flow->goal = 0;
	for (qp = 0; qp < flow->end->settings->qps; qp++) {
		struct queue *queue = &flow->queues[qp];

		queue->goal = queue->posted + !!queue->unsignaled;
		flow->goal += queue->goal;
	}
}

static __noreturn void request_failed(const struct ibv_wc *wc)
{
	const char *cure = "see dmesg and 'rdma statistic' on both ends";

	if (wc->status == IBV_WC_RETRY_EXC_ERR)
		cure = "the peer has died, or a firewall (UDP port 4791) or the MTU (-m) stops it";
	die(EXIT_FAILURE, "a %s failed: %s: %s", wc->wr_id & ID_RECEIVE ? "receive" : "request",
	    ibv_wc_status_str(wc->status), cure);
}

static void take_receive(struct flow *flow, __u32 queue, __u32 slot, const struct ibv_wc *wc)
{
	if (flow->end->settings->verify)
		verify_receive(flow, queue, slot, wc);
	flow->received++;
	receives_post(flow->end, queue, slot);
}

static bool take_completions(struct flow *flow)
{
	struct ibv_wc wcs[POLL_BATCH], *wc;
	int count = ibv_poll_cq(flow->end->cq, POLL_BATCH, wcs);

	if (count < 0)
		die(EXIT_FAILURE, "cannot poll the CQ: see dmesg");
	for (wc = wcs; wc < wcs + count; wc++) {
		__u32 qp = (wc->wr_id & ~ID_RECEIVE) >> ID_QP_SHIFT, number = wc->wr_id;

		if (wc->status != IBV_WC_SUCCESS)
			request_failed(wc);
		if (wc->wr_id & ID_RECEIVE) {
			take_receive(flow, qp, number, wc);
		} else {
			flow->queues[qp].completed += number;
			flow->completed += number;
			flow->may_post = true;
		}
	}
	return count;
}

static bool step_bandwidth(struct flow *flow)
{
	int tick = ticks, rounds = POLL_BATCH / flow->end->settings->qps ?: 1;
	bool posted = false;

	if (flow->message_ns) {
		posted = post_paced(flow);
	} else {
		/* Neither receives nor Ctrl-C wait for a deep queue to fill. */
		while (flow->may_post && rounds-- && ticks == tick) {
			flow->may_post = post_round(flow);
			posted |= flow->may_post;
		}
	}
	if (!take_completions(flow) && !posted)
		return false;
	/* A burst has been waited for in full, so all of it goes. */
	if (flow->leg.limit_ns && !flow->credit && now_ns() - flow->start_ns >= flow->leg.limit_ns)
		wind_down(flow);
	return true;
}

/* A WRITE announces itself by its last byte. */
static bool take_write(struct flow *flow)
{
	bool verify = flow->end->settings->verify;
	const __u8 *last;
	__u8 byte;

	if (flow->received == flow->leg.count)
		return false;
	last = flow->end->target + slot_offset(flow, 0, flow->received) + flow->leg.bytes - 1;
	byte = __atomic_load_n(last, __ATOMIC_ACQUIRE);
	if (verify ? byte == verify_last_byte(flow, flow->received) : byte != flow->awaited)
		return false;
	flow->awaited++;
	flow->received++;
	return true;
}

/* Returns false if the queue has no room yet. */
static bool post_one(struct flow *flow)
{
	const struct settings *s = flow->end->settings;
	struct queue *queue = flow->queues;

	if (queue->posted - queue->completed == s->tx_depth)
		return false;
	if (polls_memory(s) && !s->verify)
		flow->end->local[flow->leg.bytes - 1] = flow->mark++;
	flow->goal++;
	if (flow->end->is_client)
		flow->ping_ns = now_ns();
	post_list(flow, 0, 1);
	return true;
}

static bool step_latency(struct flow *flow)
{
	const struct settings *s = flow->end->settings;
	__u64 posted = flow->queues->posted, now;
	bool moved = (polls_memory(s) && take_write(flow)) || take_completions(flow);

	if (!flow->end->active)
		return false;
	if (echoes(flow))
		return (posted < flow->received && posted < flow->leg.count && post_one(flow)) ||
		       moved;

	if (flow->ping_ns) {
		if ((verb_fetches(s) ? flow->completed : flow->received) < posted)
			return moved;
		now = now_ns();
		flow->round_trips[flow->answered++] = now - flow->ping_ns;
		flow->ping_ns = 0;
		if (s->latency_gap && posted < flow->leg.count)
			flow->due_ns = now + s->latency_gap * 1000ULL;
		if (flow->leg.limit_ns && now - flow->start_ns >= flow->leg.limit_ns)
			flow->leg.count = posted;
		moved = true;
	}
	return (posted < flow->leg.count && is_due(flow) && post_one(flow)) || moved;
}

void flow_start(struct flow *flow)
{
	flow->may_post = flow->end->active;
	flow->start_ns = now_ns();
}

bool flow_step(struct flow *flow)
{
	return flow->end->settings->latency ? step_latency(flow) : step_bandwidth(flow);
}

bool flow_idle(struct flow *flow, int other_fd)
{
	struct endpoint *end = flow->end;
	struct pollfd fds[] = { { -1, POLLIN, 0 }, { other_fd, POLLIN, 0 } };
	struct timespec wait = {};
	struct ibv_cq *cq;
	void *context;
	__u64 now;

	if (!end->channel)
		return false;
	/* What completed before this raises no event, so the caller looks again. */
	if (!flow->armed) {
		if (ibv_req_notify_cq(end->cq, 0))
			die(EXIT_FAILURE, "cannot ask for CQ events: drop -e");
		flow->armed = true;
		return false;
	}
	fds[0].fd = end->channel->fd;
	now = flow->due_ns ? now_ns() : 0;
	if (now < flow->due_ns)
		wait = (struct timespec){ (flow->due_ns - now) / NSEC_PER_SEC,
					  (flow->due_ns - now) % NSEC_PER_SEC };
	if (ppoll(fds, ARRAY_SIZE(fds), flow->due_ns ? &wait : NULL, NULL) > 0 && fds[0].revents &&
	    !ibv_get_cq_event(end->channel, &cq, &context)) {
		ibv_ack_cq_events(cq, 1);
		flow->armed = false;
	}
	return fds[1].revents;
}

bool flow_done(const struct flow *flow)
{
	if (flow->end->settings->latency && flow->end->is_client &&
	    flow->answered < flow->leg.count)
		return false;
	return flow->completed == flow->goal;
}

bool flow_listens(const struct flow *flow)
{
	return flow->end->receives || echoes(flow);
}
