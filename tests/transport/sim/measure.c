// SPDX-License-Identifier: GPL-2.0
/* Runs one scenario. Hosts take no time: this measures the protocol alone. */
#include "scenario.h"

#define RD_ATOMICS	16
#define DEPTH		60
#define TCP_HEAD_START	(1000 * MS)

struct sender {
	const struct scenario *scenario;
	struct qp *qp;
	struct region *local, *remote;
	struct timer poll;
	u32 opcode;
	u32 outstanding;
	u64 completed;
	u64 completed_at;
	u64 longest_wait;
	u64 measured_from;
};

static void note_wait(struct sender *sender)
{
	sender->longest_wait = max(sender->longest_wait, rxe_env_now() - sender->completed_at);
	sender->completed_at = rxe_env_now();
}

static void keep_busy(void *context)
{
	struct sender *sender = context;
	u32 length = sender->scenario->message;
	const struct rxe_completion *done;

	while ((done = cq_poll(&sender->qp->send.cq))) {
		sender->outstanding--;
		sender->completed += done->status == IB_WC_SUCCESS;
		note_wait(sender);
	}
	if (sender->qp->conn.state != IB_QPS_RTS)
		return;
	for (; sender->outstanding < DEPTH; sender->outstanding++)
		post_request(sender->qp, sender->opcode, region_sge(sender->local, 0, length),
			     region_sge(sender->remote, 0, length));
	qp_doorbell(sender->qp);
}

static void start_sender(struct sender *sender)
{
	const struct scenario *s = sender->scenario;
	struct qp *qp = qp_create(sender->local->pd->host, RXE_RC);
	struct qp *peer = qp_create(sender->remote->pd->host, RXE_RC);

	qp->conn.mtu_shift = ilog2(s->mtu);
	peer->conn.mtu_shift = ilog2(s->mtu);
	qp_allow_rd_atomics(qp, RD_ATOMICS);
	qp_allow_rd_atomics(peer, RD_ATOMICS);
	if (s->flags & GBN_REQUESTER)
		qp_only_goes_back(qp);
	if (s->flags & GBN_RESPONDER)
		qp_only_goes_back(peer);
	if (s->flags & STRICT)
		qp_is_strict(peer);
	qp_connect(qp, peer, 0);
	qp_connect(peer, qp, 0);
	qp->on_completion = &sender->poll;
	sender->qp = qp;
	sender->completed_at = rxe_env_now();
	sender->poll = (struct timer){ .fire = keep_busy, .context = sender };
	timer_set(&sender->poll, rxe_env_now() + random_below(s->path.delay));
}

static u64 packets_done(const struct sender *sender)
{
	const struct rxe_requester *req = &sender->qp->conn.req;
	u64 packets = sender->completed * (sender->scenario->message / sender->scenario->mtu);

	if (sender->qp->conn.state == IB_QPS_RTS)
		packets += psn_since(req->oldest, req->head_psn);
	return packets;
}

/* Take a counter from all hosts, and clear it. */
static u64 collect(enum rxe_counter id)
{
	u64 sum = 0;

	for (struct qp *qp = all_qps; qp; qp = qp->next) {
		sum += qp->host->counters.value[id];
		qp->host->counters.value[id] = 0;
	}
	return sum;
}

static struct figures sum_up(const struct scenario *s, struct sender *senders)
{
	struct figures figures = { .timeouts = collect(RXE_CNT_ACK_TIMEOUT) };
	double sum = 0, squares = 0, worst = 1e18;
	u64 longest_wait = 0;

	for (struct sender *sender = senders; sender < senders + s->flows; sender++) {
		double packets = max((double)packets_done(sender) - sender->measured_from, 0);

		sum += packets;
		squares += packets * packets;
		worst = min(worst, packets);
		note_wait(sender);
		longest_wait = max(longest_wait, sender->longest_wait);
		figures.dead += sender->qp->conn.state != IB_QPS_RTS;
	}
	if (sum <= 0)
		return figures;
	figures.mbits = sum * s->mtu * 8 * US / s->duration;
	figures.worst = worst * s->flows / sum;
	figures.fairness = sum * sum / (s->flows * squares);
	figures.resent = collect(RXE_CNT_RETRANSMITTED) / sum;
	figures.longest_wait = longest_wait * sum * s->mtu / s->duration / s->flows / s->message;
	return figures;
}

struct figures measure(const struct scenario *s, u32 opcode, u64 seed)
{
	struct sender *senders = world_alloc(s->flows * sizeof(*senders));
	struct host *hub = host_create();
	struct region *local = NULL, *remote = region_create(&hub->pd, s->message, ACCESS_ALL);
	struct figures figures;
	u64 tcp_from;

	random_seed(seed);
	path_install(&s->path, hub);
	if (s->flags & BESIDE_TCP) {
		tcp_start(opcode == IB_WR_RDMA_WRITE);
		world_run_for(TCP_HEAD_START);
	}
	for (u32 i = 0; i < s->flows; i++) {
		if (!local || !(s->flags & ONE_HOST))
			local = region_create(&host_create()->pd, s->message, ACCESS_ALL);
		senders[i] = (struct sender){
			.scenario = s, .local = local, .remote = remote, .opcode = opcode,
		};
		start_sender(&senders[i]);
	}

	/* What a stall at the end of the warm-up causes to be resent is counted. */
	world_run_for(s->warm_up - s->path.stall);
	collect(RXE_CNT_RETRANSMITTED);
	world_run_for(s->path.stall);
	for (u32 i = 0; i < s->flows; i++)
		senders[i].measured_from = packets_done(&senders[i]);
	tcp_from = tcp_bytes();
	world_run_for(s->duration);

	figures = sum_up(s, senders);
	figures.tcp_mbits = 8.0 * (tcp_bytes() - tcp_from) * US / s->duration;
	sim_reset();
	return figures;
}
